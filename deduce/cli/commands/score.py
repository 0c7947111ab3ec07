"""`deduce score`."""

from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import grammar_file_flags, switch, unk_flag
from deduce.cli.output import bits, strict_json
from deduce.cli.tree_flags import tree_file_flags, tree_files_argument
from deduce.errors import printable
from deduce.tools.scoring import Score, Scorer
from deduce.treebank.formats import PLAIN
from deduce.treebank.reader import read_treebank


@click.command()
@click.argument("grammar")
@tree_files_argument("trees")
@click.option("--start", metavar="SYMBOL", help="The category at each tree's root.")
@click.option("--fragments", is_flag=True, help="Allow any root, and leave a node such as (NP) unexpanded.")
@switch("normalize", "Scale each category's weights to sum to 1.")
@unk_flag
@click.option("--format", metavar="NAME", help="text or json.  [default: text]")
@grammar_file_flags
@tree_file_flags
def score(
    grammar: str, trees: tuple[str, ...], fragments: bool, tree_format: str | None, skip_bad: bool, **flags: Any
) -> None:
    """Give the probability under GRAMMAR of each of TREES (files, folders, or - for standard input), and of them all.

    \b
    Examples:
      deduce score wsj.pcfg held-out.mrg
      deduce sample english --format brackets | deduce score english -
    """
    settings = Settings.of(flags, ["text", "json"])
    scorer = Scorer(settings.grammar(grammar), fragments=fragments, **settings.only(["start", "normalize", "unk"]))
    show = _as_json if settings.format == "json" else _as_text
    scores = []
    if fragments:  # here (.) and (NN (x)) are nodes to be expanded, not words
        tree_format = tree_format or PLAIN
    for entry in read_treebank(*trees, encoding=settings.encoding, tree_format=tree_format, skip_bad=skip_bad):
        scores.append(scorer.score(entry.tree))
        click.echo(show(entry.where, scores[-1]))
    click.echo(show("corpus", Score.product(scores)))
    possible = [score for score in scores if score.reason is None]
    if 0 < len(possible) < len(scores):
        click.echo(show("the rest", Score.product(possible)))


def _as_json(what: str, score: Score) -> str:
    log_value = None if score.reason else score.log_value
    return strict_json({"of": what, "value": score.value, "log_value": log_value, "reason": score.reason})


def _as_text(what: str, score: Score) -> str:
    if score.reason:
        return printable(f"{what}: probability 0: {score.reason}")
    name = "probability" if score.value <= 1 else "weight"
    return printable(f"{what}: {name} {score.value:.6g}, cost {bits(score.log_value)} bits")
