"""What each way of searching saves and what it loses, against an exact run of the same rules."""

import itertools
import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from attrs import frozen

from deduce.api.intake import Input, lasting, refuse_one_string
from deduce.api.options import LIMITS, WIDTHS, Options
from deduce.api.parser import Parser
from deduce.errors import DeduceError, NotCompilable
from deduce.grammar.model import Grammar
from deduce.model.tree import Tree
from deduce.provers.common.chart import Stats
from deduce.search.priorities import NATS_IN_A_BIT, PRIORITIES
from deduce.semirings import VITERBI
from deduce.support.notes import Once
from deduce.treebank.evaluation import evaluate
from deduce.treebank.projection import Projection
from deduce.treebank.reader import Trees, entries

Setting = Mapping[str, Any]  # keywords of Parser

_SAME_WEIGHT = 1e-9  # relative; two orders of multiplying differ by far less
_log = logging.getLogger("deduce")


@frozen(kw_only=True)
class Measurement:
    """One setting's totals over all the sentences. Shares run from 0 to 1, and are None where nothing counts."""

    name: str
    engine: str
    sentences: int
    judged: int  # the sentences that the exact run parsed
    pops: int
    pushes: int
    seconds: float
    parsed: float  # of all the sentences
    best: float | None  # of those judged
    loss: float | None  # in bits, the mean over those that were both judged and parsed
    f1: float | None = None  # of labelled brackets, from 0 to 100, if there are gold trees


def combinations(**choices: Any) -> list[Setting]:
    """Every way to take one value for each option. A single value is one choice, and None leaves the option out."""
    lists = (c if isinstance(c, Iterable) and not isinstance(c, str) else [c] for c in choices.values())
    rows = itertools.product(*lists)
    return [{key: value for key, value in zip(choices, row, strict=True) if value is not None} for row in rows]


def describe(setting: Setting) -> str:
    """Such as `cky, boundary, beam 100`."""
    options = Options.of(dict(setting))
    parts = [Path(options.rules_name).name.removesuffix(".rules")]
    if (priority := options.priority) is not None:
        parts.append(Path(priority).name if isinstance(priority, str) else getattr(priority, "__name__", "own"))
    widths = {name.replace("_", "-"): getattr(options, name) for name in WIDTHS}
    parts += [f"{name} {width:.12g}" for name, width in widths.items() if width is not None]
    if options.widen:
        parts.append("widen")
    return ", ".join(parts if options.decode == "best" else [*parts, options.decode])


def compare(
    grammar: Grammar | None,
    sentences: Iterable[Input],
    settings: Iterable[Setting] | Mapping[str, Setting],
    *,
    gold: Trees | None = None,
    progress: Callable[[int], None] = lambda _total: None,
    **shared: Any,
) -> list[Measurement]:
    """Finds best parses under each setting, in order. A mapping gives the settings their names.

    `shared` has options for every run, and overrides the settings. `progress` is called after each parse,
    with the number of parses in all. `gold` has a tree for each sentence, against which F1 is scored.
    """
    refuse_one_string(sentences)
    given = list(settings.values() if isinstance(settings, Mapping) else settings)
    if not given or not all(isinstance(setting, Mapping) for setting in given):
        raise DeduceError("compare takes one or more settings, each a dict of options such as {'beam': 100}")
    runs = [{**setting, **shared} for setting in given]
    names = list(settings) if isinstance(settings, Mapping) else [describe(run) for run in runs]
    engine, tasks = _engine_asked_for(runs), [_task(run) for run in runs]
    with Once():  # Every parser repeats the grammar's warnings.
        # A mistake should show before the long wait. No parser is kept, since its tables may be large.
        for name, run in zip(names, runs, strict=True):
            if Parser(grammar, **run).semiring is not VITERBI:
                raise DeduceError(f"compare judges best parses, so the semiring must be viterbi, but is not in {name}")
        corpus = list(map(lasting, sentences))
        if not corpus:
            raise DeduceError("there are no sentences to compare on")
        trees = None if gold is None else list(entries(gold))
        if trees is not None and len(trees) != len(corpus):
            raise DeduceError(
                f"the gold trees number {len(trees):,} and the sentences {len(corpus):,}; give one for each"
            )
        total = len(corpus) * (len(runs) + len(set(tasks)))
        bench = _Bench(grammar, corpus, trees, lambda: progress(total))
        limits = {key: shared[key] for key in ("jobs", *LIMITS) if key in shared}
        truths = {task: bench.best_weights(dict(task) | limits | {"engine": engine}) for task in dict.fromkeys(tasks)}
        engine = bench.one_engine(runs) if engine == "auto" else engine
        rows = zip(names, runs, tasks, strict=True)
        return [bench.measure(name, run | {"engine": engine}, truths[task]) for name, run, task in rows]


class _Bench:
    def __init__(
        self, grammar: Grammar | None, corpus: Sequence[Input], gold: Trees | None, advance: Callable[[], None]
    ) -> None:
        self._grammar, self._corpus, self._gold, self._advance = grammar, corpus, gold, advance
        self._is_large = False

    def best_weights(self, options: Setting) -> list[float | None]:
        """The log weight of each sentence's best parse, if it has one and the limits let it be found."""
        weights = []
        for number, result in enumerate(Parser(self._grammar, **options).parse_many(self._corpus), 1):
            weights.append(result.log_value if result.parsed else None)
            if not result.exact:
                _log.warning("note: sentence %d is not judged, as its exact run %s", number, result.reason)
            self._is_large |= result.engine == "native"
            self._advance()
        return weights

    def one_engine(self, runs: Iterable[Setting]) -> str:
        """Native if an exact run needed it, unless some priority of the user's cannot be compiled."""
        if not self._is_large:
            return "python"
        try:
            for run in runs:
                if run.get("priority") not in (None, *PRIORITIES):
                    Parser(self._grammar, **{**run, "engine": "native"}).parse(self._corpus[0])
        except NotCompilable:
            _log.warning("note: Numba cannot compile a priority, so every setting runs in Python")
            return "python"
        return "native"

    def measure(self, name: str, options: Setting, truths: Sequence[float | None]) -> Measurement:
        parser, work, parsed, losses = Parser(self._grammar, **options), Stats(), 0, []
        trees = []
        parser.parse(self._corpus[0])  # or the first row alone would pay for late imports
        for result, truth in zip(parser.parse_many(self._corpus), truths, strict=True):
            work.pops += result.stats.pops
            work.pushes += result.stats.pushes
            work.seconds += result.stats.seconds
            parsed += result.parsed
            trees.append(result.tree if self._gold is not None else None)
            if result.parsed and result.log_value is not None and truth is not None:
                is_best = math.isclose(result.log_value, truth, rel_tol=1e-12, abs_tol=_SAME_WEIGHT)
                losses.append(0.0 if is_best else (truth - result.log_value) / NATS_IN_A_BIT)
            self._advance()
        judged = sum(truth is not None for truth in truths)
        return Measurement(
            name=name,
            engine=options["engine"],
            sentences=len(truths),
            judged=judged,
            pops=work.pops,
            pushes=work.pushes,
            seconds=work.seconds,
            parsed=parsed / len(truths),
            best=losses.count(0.0) / judged if judged else None,
            loss=fmean(losses) if losses else None,
            f1=None if self._gold is None else evaluate(self._gold, _in_treebank_labels(parser, trees)).f1,
        )


def _in_treebank_labels(parser: Parser, trees: list[Tree | None]) -> list[Tree | None]:
    if parser.options.decode == "max-rule":
        return trees
    projection = Projection(parser.grammar)
    return [tree and projection.tree(tree) for tree in trees]


def _task(run: Setting) -> tuple[tuple[str, Any], ...]:
    """The options that decide which parse is best. Settings that agree on them share an exact run."""
    options = Options.of(dict(run))
    names = "rules", "start", "normalize", "unk"
    return ("facts", tuple(options.facts)), *((name, getattr(options, name)) for name in names)


def _engine_asked_for(runs: Iterable[Setting]) -> str:
    engines = {Options.of(dict(run)).engine for run in runs} - {"auto"}
    if len(engines) > 1:
        raise DeduceError("the settings ask for both engines, but their times must compare; choose with --engine")
    return engines.pop() if engines else "auto"
