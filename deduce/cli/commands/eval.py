"""`deduce eval`."""

from typing import Any

import click
from attrs import asdict

from deduce.cli.config import Settings
from deduce.cli.output import strict_json
from deduce.cli.tree_flags import tree_file_flags, tree_files_argument
from deduce.errors import DeduceError
from deduce.treebank.evaluation import Evaluation, SentenceScore, gold_words, score_sentences, total
from deduce.treebank.formats import PLAIN
from deduce.treebank.parameters import COLLINS, read_parameters
from deduce.treebank.reader import Treebank, read_treebank

_COUNTS = ["sentences", "unparsed", "left_out"]
_MEASURES = ["precision", "recall", "f1", "exact_match", "tag_accuracy"]
_CROSSING = ["average_crossing", "no_crossing", "up_to_2_crossing"]
_UNLABELLED = ["unlabelled_precision", "unlabelled_recall", "unlabelled_f1"]
_COLUMNS = {
    "recall": "recall",
    "precision": "precision",
    "matched": "matched_brackets",
    "gold": "gold_brackets",
    "parsed": "parsed_brackets",
    "crossing": "crossing_brackets",
    "words": "words",
    "tags": "matched_tags",
}


@click.command()
@tree_files_argument("files", "GOLD... PARSED")
@click.option("--prm", metavar="FILE", help="EVALB's parameter file.  [default: as COLLINS.prm]")
@click.option("--cutoff", type=click.IntRange(1), metavar="N", help="For the second column.  [default: 40, or --prm's]")
@click.option("--crossing", is_flag=True, help="Add the figures for crossing brackets.")
@click.option("--unlabelled", "--unlabeled", is_flag=True, help="Add the scores of spans, whatever their labels.")
@click.option("--per-sentence", is_flag=True, help="Add a row for each sentence.")
@click.option(
    "--score-all/--no-score-all",
    default=True,
    help="Score every sentence, or leave out those that EVALB does, such as unparsed ones.  [default: score all]",
)
@click.option("--words", is_flag=True, help="Take no PARSED, and print the sentences of GOLD for a parser to read.")
@click.option("--format", metavar="NAME", help="text or json.  [default: text]")
@click.option("--encoding", metavar="NAME", help="Of the trees.  [default: utf-8]")
@click.option("--parsed-encoding", metavar="NAME", help="Of PARSED, if it differs: deduce writes utf-8.")
@tree_file_flags
def eval(files: tuple[str, ...], tree_format: str | None, skip_bad: bool, score_all: bool, **flags: Any) -> None:
    """Compare PARSED trees with GOLD ones by EVALB's measures, for all sentences and for those up to a cutoff length.

    Each is a file, a folder, or - for standard input.

    \b
    Example:
      deduce eval --words gold.mrg | deduce parse wsj.pcfg --format brackets > parsed.txt
      deduce eval gold.mrg parsed.txt
    """
    settings = Settings.of({name: flags[name] for name in ("format", "encoding")}, ["text", "json"])
    gold_files = files if flags["words"] else files[:-1]
    gold = read_treebank(*gold_files, encoding=settings.encoding, tree_format=tree_format, skip_bad=skip_bad)
    if flags["words"]:
        for entry in gold:
            click.echo(" ".join(gold_words(entry)))
        return
    if not gold_files:
        raise DeduceError("eval takes the gold trees, then the parsed ones: deduce eval GOLD PARSED")
    parameters = COLLINS if flags["prm"] is None else read_parameters(flags["prm"])
    # A wrong guess at the parses' format cannot pass unseen, since their words are checked against the gold ones.
    parsed = Treebank(files[-1:], flags["parsed_encoding"] or settings.encoding, None, skip_bad, tree_format or PLAIN)
    scores = score_sentences(gold, parsed, parameters, skip_bad)
    cutoff = flags["cutoff"] or parameters.cutoff
    whole, short = total(scores, score_all), total(scores, score_all, cutoff)
    if settings.format == "json":
        record: dict[str, Any] = {"all": _record(whole), "cutoff": cutoff, "short": _record(short)}
        if flags["per_sentence"]:
            record["per_sentence"] = [
                {"gold": score.where, "length": score.length, "reason": score.reason} | _record(score.counts(score_all))
                for score in scores
            ]
        click.echo(strict_json(record))
    else:
        if flags["per_sentence"]:
            _print_sentences(scores, score_all)
        names = _COUNTS + _MEASURES + _CROSSING * flags["crossing"] + _UNLABELLED * flags["unlabelled"]
        _print_summary(names, whole, short, cutoff)
    if left_out := total(scores, score_all=False).left_out:
        flag, other = "--no-score-all" if score_all else "--score-all", total(scores, not score_all)
        cause = f"EVALB leaves out {left_out:,} of {whole.sentences:,} sentences"
        click.echo(f"note: {cause}; with {flag}, F1 is {other.f1:.2f}", err=True)


def _record(counts: Evaluation) -> dict[str, Any]:
    return asdict(counts) | {name: getattr(counts, name) for name in _MEASURES + _CROSSING + _UNLABELLED}


def _cell(counts: Evaluation, name: str, width: int) -> str:
    value = getattr(counts, name)
    return f"{value:>{width}{'d' if isinstance(value, int) else '.2f'}}"


def _print_summary(names: list[str], whole: Evaluation, short: Evaluation, cutoff: int) -> None:
    width = max(map(len, names))
    click.echo(f"{'all':>{width + 8}}{f'up to {cutoff} words':>18}")
    for name in names:
        title = name.replace("_", " ").replace("f1", "F1")
        click.echo(f"{title:<{width}}{_cell(whole, name, 8)}{_cell(short, name, 18)}")


def _print_sentences(scores: list[SentenceScore], score_all: bool) -> None:
    click.echo("sentence  length" + "".join(f"  {title:>6}" for title in _COLUMNS))
    for number, score in enumerate(scores, 1):
        counts = score.counts(score_all)
        cells = [_cell(counts, name, max(6, len(title))) for title, name in _COLUMNS.items() if not counts.left_out]
        click.echo("  ".join([f"{number:>8}", f"{score.length:>6}", *cells, *filter(None, [score.reason])]))
    click.echo()
