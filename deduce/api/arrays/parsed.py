"""Answers for a batch of sentences under a grammar whose rules' log weights are one more array."""

import math
import os
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from deduce.api.arrays import with_arrays
from deduce.api.arrays.batch import PerArray
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.program import GRAMMAR, Program
from deduce.api.arrays.shapes import Array, Lengths, Shapes
from deduce.api.intake import lasting, refuse_one_string
from deduce.api.parser import Parser
from deduce.errors import BadScores, DeduceError, require_type
from deduce.forest.counts import all_fact_counts
from deduce.forest.reader import Reader
from deduce.grammar.model import Grammar
from deduce.provers.common.array_facts import Readings, readings_of
from deduce.provers.common.system import System
from deduce.rules.clauses import Item
from deduce.semirings import INSIDE, Semiring
from deduce.support.lazy import lazy


@frozen(slots=False, eq=False, kw_only=True)
class GrammarProgram(Program):
    """Its plan has the grammar's array too, which no rule reads."""

    origin: Program
    rules: Any
    grammar: Grammar
    sentences: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return with_grammar, (self.origin, self.rules, self.grammar, self.sentences, None)

    @cached_property
    def readings(self) -> Readings:
        """The grammar's array is read through the facts that it weighs."""
        plan, own = self.plan, readings_of(self.plan)
        weights = frozenset(relation for relation, array in plan.arrays.items() if array.name == GRAMMAR)
        conditions = (p.relation for clause in plan.static.clauses + plan.dynamic.clauses for p in clause.conditions)
        is_tested = plan.weighs_conditions or any(plan.relations[relation].static for relation in conditions)
        tested = own.tested | weights if is_tested else own.tested
        return evolve(own, factors=own.factors | weights, needed=own.needed | weights, tested=tested)

    @property
    def has_weights(self) -> bool:
        return True


def with_grammar(program: Program, rules: Any, grammar: Any, sentences: Any, lengths: Any) -> GrammarProgram:
    require_type(grammar, Grammar, "a Grammar, to go with the sentences")
    require_type(sentences, Iterable, "a list of sentences, to go with the grammar")
    require_type(rules, str | os.PathLike, "a path or a shipped name for rules that go with a grammar")
    refuse_one_string(sentences)
    if lengths is not None:
        raise DeduceError("sentences have lengths of their own, so give none")
    listed = tuple(map(lasting, sentences))
    texts = (*program.texts, grammar.digest, repr(listed))
    return GrammarProgram(
        program.source,
        program.plan,
        texts,
        program.options,
        origin=program,
        rules=rules,
        grammar=grammar,
        sentences=listed,
    )


def checked_lengths(program: GrammarProgram, shapes: Shapes) -> Lengths:
    """The sentences have their own lengths, so these only count them."""
    place, count = shapes.names.index(GRAMMAR), len(program.grammar.rules)
    if shapes.own[place] != (count,) or shapes.is_mask[place]:
        given = "booleans" if shapes.is_mask[place] else f"shape {shapes.whole[place]}"
        raise DeduceError(f"the array {GRAMMAR} needs a log weight for each of the {count:,} rules, but has {given}")
    if shapes.batch not in (None, len(program.sentences)):
        raise DeduceError(f"there are {len(program.sentences)} sentences for a batch of {shapes.batch}: {shapes}")
    return Lengths(np.zeros((len(program.sentences), 1), np.int64), has_batch_axis=True)


@frozen
class _Same:
    """A grammar that is compared by its digest, which is far quicker than by its rules."""

    digest: str
    grammar: Grammar = field(eq=False)


class Parsed(Charted):
    program: GrammarProgram

    @property
    def schedule(self) -> str:
        """The first sentence's."""
        return next((reader.chart.schedule for reader in self._readers(INSIDE)), "agenda")

    def _add_marginals(self, uses: PerArray, number: int, reader: Reader) -> None:
        super()._add_marginals(uses, number, reader)
        self._add(uses, (number,), all_fact_counts(reader).items())

    def _add(self, uses: PerArray, where: tuple[int, ...], amounts: Iterable[tuple[Item, float]]) -> None:
        system, by_name = self._parsers[where[-1]].system, dict(zip(self.shapes.names, uses, strict=True))
        of_rules = by_name[GRAMMAR]
        assert of_rules is not None
        own = of_rules[where]
        for fact, amount in amounts:
            if (number := system.rule_numbers.get(fact)) is not None:
                own[number] += amount
            elif fact[0] in system.plan.arrays and (array := by_name[system.plan.arrays[fact[0]].name]) is not None:
                array[(*where, *fact[1:])] += amount

    @lazy
    def _parsers(self) -> list[Parser]:
        program, weights = self.program, self.arrays[self.shapes.names.index(GRAMMAR)]
        if (bad := np.argwhere(~(weights < math.inf))).size:
            inputs = np.unique(bad[:, 0]).tolist() if weights.ndim > 1 else range(self.lengths.count)
            raise BadScores(f"{GRAMMAR}{bad[0].tolist()} is {weights[tuple(bad[0])]}, which is no log weight", inputs)

        def parser(logs: Array) -> Parser:
            present = np.isfinite(logs).tobytes()
            return _parser(
                program.origin, program.rules, _Same(program.grammar.digest, program.grammar), present
            ).reweighted(logs.tolist())

        return list(map(parser, weights)) if weights.ndim > 1 else [parser(weights)] * self.lengths.count

    def _readers(self, semiring: Semiring[Any]) -> Iterator[Reader]:
        shapes, messages = self.shapes, {}
        for number, (sentence, parser) in enumerate(zip(self.program.sentences, self._parsers, strict=True)):
            arrays = zip(shapes.names, self.arrays, shapes.is_batched, strict=True)
            own = {name: a[number, ...] if is_batched else a for name, a, is_batched in arrays if name != GRAMMAR}
            try:
                reader = parser.job(with_arrays(sentence, own or None, None)).reader(semiring)
            except BadScores as error:
                messages[number] = f"in input {number}, {error}"
            if not messages:
                yield reader
        if messages:
            raise BadScores(next(iter(messages.values())), messages)


@lru_cache(maxsize=8)
def _parser(program: Program, rules: Any, same: _Same, present: bytes) -> Parser:
    """Compiles the rules of the grammar that are present, each with the weight one."""
    grammar = same.grammar
    pairs = zip(grammar.rules, present, strict=True)
    plain = tuple(evolve(rule, weight=Decimal(is_there), repeats=(), is_free=False) for rule, is_there in pairs)
    chosen = program.options
    options = {
        name: getattr(chosen, name) for name in ("facts", "params", "schedule", "max_memory", "max_items", "timeout")
    }
    engine = "python" if chosen.engine == "python" else "native"
    parser = Parser(evolve(grammar, rules=plain), rules=rules, semiring="inside", engine=engine, **options)
    _check(parser.system)
    return parser


def _check(system: System) -> None:
    if not system.reads_grammar:
        raise DeduceError("these rules read none of a grammar's rules, so give them no grammar")
    if not system.repeated.keys().isdisjoint(system.rule_numbers):
        raise DeduceError("a fact of the grammar is written among the facts too, so its uses cannot be told apart")
