"""Parses a command's inputs and prints each result, for `parse` and `run`."""

import gc
import json
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from deduce.api.intake import Input
from deduce.api.parser import Parser
from deduce.cli.output import as_json, as_text, verdict
from deduce.cli.progress import Progress
from deduce.cli.sentences import Sentences
from deduce.errors import DeduceError, LimitError, Unanswerable, printable
from deduce.forest.result import Result
from deduce.model.tree import Tree

if TYPE_CHECKING:
    from deduce.cluster import Cluster

_TREE_FORMATS: dict[str, Callable[[Tree], str]] = {"brackets": str, "svg": Tree.to_svg, "latex": Tree.to_latex}
FORMATS = ["text", "json", *_TREE_FORMATS, "conllu", "forest", "dot"]


def print_results(parser: Parser, sentences: Sentences, form: str, cluster: "Cluster | None" = None) -> None:
    _check_format(parser, form)
    gc.freeze()  # the grammar lives to the end, so the collector need not scan it again and again
    with Progress("parsing", sentences.count) as progress:
        if form in ("forest", "dot"):
            _print_forests(parser, sentences, form, progress, cluster)
            return
        waiting: deque[Input] = deque()
        inputs = _noted(sentences, waiting)
        results = cluster.parse_many(parser, inputs) if cluster else parser.parse_many(inputs)
        for number, result in enumerate(results, 1):
            given = waiting.popleft()
            progress.advance()
            if form == "json":
                print(as_json(result), flush=True)
            elif form == "text":
                print("\n" * (number > 1) + as_text(result, parser), flush=True)
            else:
                trees, several = _trees(result, parser), bool(parser.options.kbest or parser.options.samples)
                if form != "conllu":
                    print("\n".join(map(_TREE_FORMATS[form], trees or [Tree("")])) + "\n" * several, flush=True)
                else:
                    from deduce.cli.conllu import as_conllu  # few runs need it

                    print(as_conllu(number, given, result, trees, parser), flush=True)
                value, *doubts = verdict(result, parser.semiring.name)
                for note in [value] * (not result.parsed or not (trees or doubts)) + doubts:
                    click.echo(printable(f"sentence {number}: {note}"), err=True)


def _noted(sentences: Sentences, waiting: deque[Input]) -> Iterator[Input]:
    """Keeps each input until its result comes. Another thread may read them, so `itertools.tee` would not do."""
    for sentence in sentences:
        waiting.append(sentence)
        yield sentence


def _check_format(parser: Parser, form: str) -> None:
    """Only text and JSON can hold all that may be asked for."""
    options = parser.options
    trees = [name for name in ("kbest", "samples") if getattr(options, name)] + ["decode"] * (options.decode != "best")
    others = [
        name for name in ("marginals", "rule_counts", "fact_counts", "entropy", "query") if getattr(options, name)
    ]
    has_trees = form in (*_TREE_FORMATS, "conllu")
    if form not in ("text", "json") and (lost := others + trees[has_trees:]):
        beside = f" beside --{trees[0]}" if has_trees and not others else ""
        raise DeduceError(f"the {form} format has no place for --{lost[0].replace('_', '-')}{beside}; use text or json")
    if form == "conllu" and not parser.plan.marks:
        raise DeduceError(f"the conllu format prints arcs and tags, but {options.rules} has no %arc or %tag line")
    if has_trees and not parser.builds_trees and not trees:
        needs = "the viterbi semiring, min-plus or max-plus" + ", and a %tree line" * (not parser.plan.marks)
        raise DeduceError(f"the {form} format prints trees, which need {needs}")


def _trees(result: Result, parser: Parser) -> list[Tree]:
    if parser.options.samples:  # if none was drawn, the best tree must not pass for one
        return result.samples or []
    trees = [derivation.tree for derivation in result.kbest or ()] or [result.tree]
    return [tree for tree in trees if tree]


def _print_forests(
    parser: Parser, sentences: Sentences, form: str, progress: Progress, cluster: "Cluster | None"
) -> None:
    from deduce.forest.export import as_dot

    forests = cluster.map(parser, _forest, sentences) if cluster else (_forest(parser, one) for one in sentences)
    for number, (text, data, reason) in enumerate(forests, 1):
        progress.advance()
        print(as_dot(data) if form == "dot" else json.dumps({"input": text, **data}, ensure_ascii=False), flush=True)
        if not data["nodes"] or not data["exact"]:
            note = "not exact: pruning may have changed this forest" if data["nodes"] else reason
            click.echo(f"sentence {number}: {note}", err=True)


def _forest(parser: Parser, sentence: Input) -> tuple[str, dict[str, Any], str]:
    """The sentence's text, its forest, and the reason in case that is empty."""
    from deduce.forest.export import empty_data

    job = parser.job(sentence)
    try:
        with job.limits.applied():
            data = job.forest().to_data()
    except (LimitError, Unanswerable) as error:
        return job.sentence.text, empty_data(is_exact=False), str(error)
    return job.sentence.text, data, "no parse" if data["exact"] else "no parse within the beam"
