"""Rules that are ready for arrays. One is kept for each rule file, so that a new Distribution plans nothing again."""

import os
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from deduce.api.arrays.shapes import Array, Shapes
from deduce.api.engines import Engines, compiled_static
from deduce.api.options import Options
from deduce.errors import DeduceError, unknown_choice
from deduce.forest.reader import Naming
from deduce.provers.common import static
from deduce.provers.common.array_facts import Readings, readings_of
from deduce.provers.common.system import System
from deduce.provers.sweep.kernel import Kernel
from deduce.provers.sweep.legends import Key
from deduce.provers.sweep.lists import FactSources, Lists
from deduce.provers.sweep.runtime import Sweeper
from deduce.rules.facts import Facts
from deduce.rules.inputs import WORD
from deduce.rules.plan import Plan
from deduce.rules.rule_file import Rules, locate_rules
from deduce.schedule.axes import patterns_of
from deduce.schedule.equations import Tensor
from deduce.search.policy import Policy
from deduce.support.clock import Deadline
from deduce.support.files import locate
from deduce.support.lazy import lazy

OPTIONS = ("facts", "params", "engine", "schedule", "jobs", "max_memory", "max_items", "timeout")
_PLAIN = frozenset({int, float, str, type(None)})
GRAMMAR = "grammar"  # the name of the array that has the log weights of a grammar's rules


@frozen
class Source:
    """All that a program is made from, with no need of any file."""

    rules: Rules
    facts: tuple[Facts, ...]
    options: tuple[tuple[str, Any], ...]
    has_grammar: bool


@frozen(slots=False, eq=False)
class Program:
    source: Source
    plan: Plan
    texts: tuple[object, ...]  # of the rules, and of each file of facts
    options: Options
    prepared: dict[Any, Any] = field(factory=dict)  # the sweep's kernels, by the sizes that they were made ready for
    # By some arrays and the sizes of all labels: the lengths at which every proof is known to use equally many of their
    # entries, or None if there is one at which they do not.
    even_lengths: dict[Any, set[tuple[int, ...]] | None] = field(factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return _planned, (self.source,)

    @lazy
    def readings(self) -> Readings:
        return readings_of(self.plan)

    @property
    def has_weights(self) -> bool:
        """Whether a proof may have weight from anything but the arrays, or be told from another by a line of a file."""
        return not self.system.is_unweighted or bool(self.system.repeated)

    @lazy
    def system(self) -> System:
        return _system(self.plan, compiled_static(self.plan, self.options.engine))

    @lazy
    def sweeper(self) -> Sweeper | None:
        """Is None if these rules run on the agenda."""
        return self.engines.sweeper_of_batches(Deadline(self.options.timeout))

    @lazy
    def _sources(self) -> FactSources:
        assert self.sweeper
        return FactSources(self.system, self.sweeper.schedule, by_lines=True)

    @lazy
    def lists(self) -> Lists:
        return Lists(self._sources, None)

    def arguments(self, tensor: Tensor, indexes: Array) -> Array:
        """Gives the arguments of some of a tensor's items, from a row of a kernel's indexes for each."""
        arguments = indexes[:, : len(tensor.sizes)].copy()
        for axis, size in enumerate(tensor.sizes if tensor.is_derived else ()):
            if size in self.lists.codes:
                arguments[:, axis] = np.take(self.lists.codes[size], arguments[:, axis])
        return arguments

    @lazy
    def key(self) -> Callable[[Kernel], Key]:
        return cache(lambda kernel: Key(kernel, self.plan, self._sources))

    @lazy
    def naming(self) -> Naming:
        return Naming(self.system, lambda name: name)

    @lazy
    def engines(self) -> Engines:
        return _engines(self.plan, self.options.engine, self.options.schedule, self.options.timeout)

    @lazy
    def shapes(self) -> Callable[..., Shapes]:
        return lru_cache(maxsize=256)(partial(Shapes, self.plan))


def program_of(rules: Any, options: dict[str, Any], has_grammar: bool = False) -> Program:
    """Takes a path, a shipped name or a Rules. A file is read again only once it has changed."""
    facts: Any = ()
    key: Any = ()
    params: tuple[tuple[str, str], ...] = ()
    if options:
        for name in options:
            if name not in OPTIONS:
                raise unknown_choice("option", name, OPTIONS)
        # Checking takes longer than a small sweep, so plain values are checked once, when their program is made.
        if "facts" in options or not _PLAIN.issuperset(map(type, options.values())):
            facts = tuple((f, None if isinstance(f, Facts) else _stamp(f, ".facts")) for f in Options.of(options).facts)
        if "params" in options:
            params = tuple((name, str(value)) for name, value in Options.of(options).params.items())
        key = tuple([(name, value, type(value)) for name, value in options.items() if name not in ("facts", "params")])
    if isinstance(rules, Rules):
        return _program(rules, params, facts, key, has_grammar)
    if not isinstance(rules, str) and not isinstance(rules, os.PathLike):
        raise DeduceError(f"the rules are a path, a shipped name or a Rules, not {type(rules).__name__}")
    return _program(_read(rules), params, facts, key, has_grammar)


_read_last: dict[Any, tuple[Rules, list[tuple[Any, tuple[int, ...]]]]] = {}  # with each file's name and stamp


def _read(name: Any) -> Rules:
    """Reads a file again only if it, or one that it includes, has changed."""
    if last := _read_last.get(name):
        try:
            for file, stamp in last[1]:
                if _stamp(file, ".rules") != stamp:
                    break
            else:
                return last[0]
        except DeduceError:
            pass  # reading it again will say which file is gone
    locate_rules(name)
    stamp, rules = _stamp(name, ".rules"), Rules.of(name)
    _read_last[name] = rules, [(name, stamp), *((own.file, _stamp(own.file, ".rules")) for own in rules.included)]
    return rules


_located: dict[tuple[Any, str], str] = {}


def _stamp(name: Any, suffix: str) -> tuple[int, ...]:
    """Gives a file's identity, size and times. Finding it takes longer than a small sweep, so its place is kept."""
    try:
        status = os.stat(_located[name, suffix])
    except (KeyError, OSError):
        _located[name, suffix] = str(locate(name, suffix))
        status = os.stat(_located[name, suffix])
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=64)
def _program(
    rules: Rules,
    params: tuple[tuple[str, str], ...],
    facts: tuple[Any, ...],
    options: tuple[Any, ...],
    has_grammar: bool,
) -> Program:
    Options.of({name: value for name, value, _ in options})  # a Source takes True for 1, so it cannot check them
    rules = Rules.of(rules, dict(params))
    files = tuple(Facts.load(given) for given, _ in facts)
    return _planned(Source(rules, files, tuple(option[:2] for option in options), has_grammar))


@lru_cache(maxsize=64)
def _planned(source: Source) -> Program:
    rules, file, has_grammar = source.rules, source.rules.file, source.has_grammar
    chosen = Options.of({**dict(source.options), "facts": list(source.facts)})
    plan = Plan.load(rules, source.facts)
    if has_grammar:
        if any(relation.name == GRAMMAR for relation in plan.relations):
            raise DeduceError(f"{file} has a relation {GRAMMAR}, and that is the name of the grammar's array")
        plan = Plan.load(evolve(rules, text=f"{rules.text}\n%array {GRAMMAR}(Rule)\n"), source.facts)
    read = {p.relation for clause in plan.static.clauses + plan.dynamic.clauses for p in patterns_of(clause)}
    for number in () if has_grammar else sorted(read):
        relation = plan.relations[number]
        if number == WORD or (relation.static and relation.is_input):
            what = "words" if number == WORD else f"a grammar, through {relation.name}"
            raise DeduceError(
                f"{file} reads {what}; give grammar= and sentences=, or use Parser(...).parse(words, arrays=...)"
            )
    return Program(source, plan, (*rules.content, *(own.content for own in source.facts)), chosen)


@lru_cache(maxsize=64)
def _system(plan: Plan, compiled: static.Compiled | None) -> System:
    return System(plan, None, None, Policy(), compiled=compiled)


@lru_cache(maxsize=64)
def _engines(plan: Plan, engine: str, schedule: str, timeout: float | None) -> Engines:
    """Programs that differ in other options share their kernels. The timeout may decide whether there is a sweep."""
    return Engines(_system(plan, compiled_static(plan, engine)), engine, schedule, takes_batches=True)
