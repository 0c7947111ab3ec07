"""Questions about a relation's items become questions about an array, in rules that have been given one more.

An array of ones that weighs each item has the items' expected uses as its marginals. One that weighs the items in a
new goal has a total whose gradient is that of their inside weights.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from attrs import evolve

from deduce.api.arrays.batch import Batch
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.parsed import GrammarProgram
from deduce.api.arrays.posterior import Posterior
from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.swept import Swept
from deduce.errors import DeduceError, unknown_choice
from deduce.rules import clauses
from deduce.rules.clauses import Clause, Pattern, Relation, Slot
from deduce.rules.inputs import FINAL
from deduce.rules.plan import Plan, Stratum
from deduce.schedule.axes import Range, Ranges, patterns_of
from deduce.support.cache import digest


class Probe(NamedTuple):
    """An array with an axis for each of some arguments of a relation."""

    relation: int
    columns: tuple[int, ...]


class _Axis(NamedTuple):
    """Where an axis has its size from. It has one of these."""

    sequence: int | None = None
    array_axis: tuple[int, int] | None = None
    size: int = 0


def item_relations(plan: Plan) -> dict[str, int]:
    """Gives, by name, the relations that the user's rules prove for each input, and that have weights."""
    relations = ((number, plan.relations[number]) for number in sorted(plan.dynamic.derived))
    return {own.name: number for number, own in relations if not own.boolean and not own.name.startswith("%")}


def probe_of(program: Program, name: str) -> Probe:
    if name not in (relations := item_relations(program.plan)):
        raise unknown_choice("relation of weighted items", str(name), relations)
    return Probe(relations[name], tuple(range(program.plan.relations[relations[name]].arity)))


def shape_of(program: Program, probe: Probe, own: Sequence[Sequence[int]], longest: Sequence[int]) -> tuple[int, ...]:
    """Takes the shapes of one input's arrays, and the greatest lengths."""
    if isinstance(program, GrammarProgram):
        raise DeduceError(
            "items make arrays only in rules with no grammar; for a grammar's items, use a Parser's forest"
        )
    shapes = dict(zip(program.plan.arrays, own, strict=True))
    return tuple(
        shapes[axis.array_axis[0]][axis.array_axis[1]]
        if axis.array_axis
        else axis.size or longest[axis.sequence or 0] + 1
        for axis in _axes(program.plan, probe)
    )


def weighing(batch: Batch, probes: Sequence[Probe]) -> Posterior:
    """Gives the same distribution with two more arrays for each probe: the items' weights, all one, and a mask."""
    shapes = [shape_of(batch.program, probe, batch.shapes.own, batch.lengths.longest) for probe in probes]
    ones = [(np.broadcast_to(0.0, (batch.lengths.count, *shape)), np.broadcast_to(True, shape)) for shape in shapes]
    return _with_more(batch, _weighing(batch.program, tuple(probes)), [array for pair in ones for array in pair])


def summing(batch: Batch, probe: Probe, weights: Array) -> Posterior:
    """Gives the distribution whose goal is the sum of a relation's items, each times its entry of one more array."""
    return _with_more(batch, _summing(batch.program, probe), [weights])


def _with_more(batch: Batch, program: Program, more: Sequence[Array]) -> Posterior:
    arrays, names = [*batch.arrays, *more], [array.name for array in program.plan.arrays.values()]
    shapes = program.shapes(tuple((n, a.shape, a.dtype) for n, a in zip(names, arrays, strict=True)), is_trial=True)
    return Posterior((Swept if program.sweeper else Charted)(program, shapes, arrays, batch.lengths))


@lru_cache(64)
def _weighing(program: Program, probes: tuple[Probe, ...]) -> Program:
    """An item that lies outside the array, as one past the last position does, keeps the weight that it has."""
    plan = program.plan
    relations, rules = list(plan.relations), list(plan.dynamic.clauses)
    for probe in probes:
        bare, weights, within = range(len(relations), len(relations) + 3)
        relations.append(evolve(plan.relations[probe.relation], name=f"%bare{bare}"))
        relations += [_array(plan, probe, f"%weights{bare}"), _array(plan, probe, f"%within{bare}")]
        rules = [
            evolve(r, head=evolve(r.head, relation=bare)) if r.head.relation == probe.relation else r for r in rules
        ]
        rule = _over_items(plan, probe, rules)
        item = evolve(rule.head, relation=bare)
        rules.append(evolve(rule, factors=(item, Pattern(weights, probe.columns))))
        rules.append(evolve(rule, number=rule.number + 1, factors=(item,), negations=(Pattern(within, probe.columns),)))
    return _with_rules(program, relations, rules, plan.goal, f"weighing {probes}")


@lru_cache(64)
def _summing(program: Program, probe: Probe) -> Program:
    plan = program.plan
    goal, weights = len(plan.relations), len(plan.relations) + 1
    relations = [*plan.relations, Relation("%sum", 0), _array(plan, probe, "%weights")]
    rule = _over_items(plan, probe, plan.dynamic.clauses)
    rule = evolve(rule, head=Pattern(goal, ()), factors=(rule.head, Pattern(weights, probe.columns)))
    return _with_rules(program, relations, [*plan.dynamic.clauses, rule], goal, f"summing {probe}")


def _over_items(plan: Plan, probe: Probe, rules: Sequence[Clause]) -> Clause:
    """Begins a rule whose head is any item of the relation."""
    relation = plan.relations[probe.relation]
    slots = tuple(Slot(f"X{column}", is_position=column in relation.positions) for column in range(relation.arity))
    number = 1 + max(clause.number for clause in (*plan.static.clauses, *rules))
    return Clause(number, f"the items of {relation.name}", slots, Pattern(probe.relation, tuple(range(len(slots)))))


def _array(plan: Plan, probe: Probe, name: str) -> Relation:
    sequences = tuple(axis.sequence for axis in _axes(plan, probe))
    positions = tuple(axis for axis, sequence in enumerate(sequences) if sequence is not None)
    array = clauses.Array(name, tuple(f"X{column}" for column in probe.columns), sequences)
    return Relation(name, len(sequences), positions, array=array)


def _with_rules(program: Program, relations: list[Relation], rules: list[Clause], goal: int, change: str) -> Program:
    plan = evolve(
        program.plan,
        relations=tuple(relations),
        goal=goal,
        dynamic=Stratum.of(rules, relations),
        outline_digest=digest(program.plan.outline_digest, change),
    )
    return evolve(program, plan=plan, prepared={}, even_lengths={})


@lru_cache(256)
def _axes(plan: Plan, probe: Probe) -> tuple[_Axis, ...]:
    ranges, relation, axes = Ranges(plan), plan.relations[probe.relation], []
    for column in probe.columns:
        held = ranges.of_column(probe.relation, column)
        axis = _position_axis(plan, held) if column in relation.positions else _label_axis(plan, held)
        if axis is None:
            raise DeduceError(
                f"the items of {relation.name} make no array, since its argument {column + 1} has no size: it must "
                "be a position in one sequence, a label that some array has, or a choice among whole numbers"
            )
        axes.append(axis)
    return tuple(axes)


def _position_axis(plan: Plan, held: Range) -> _Axis | None:
    if plan.relations[FINAL].arity == 1:
        return _Axis(sequence=0)
    sequences = set[int | None]()
    for clause, slot in held.slots:
        for pattern in patterns_of(clause):
            array = plan.arrays.get(pattern.relation)
            by_column = array.sequences if array else (0, 1) if pattern.relation == FINAL else ()
            sequences.update(own for own, other in zip(by_column, pattern.slots, strict=False) if other == slot)
    sequences.discard(None)
    return _Axis(sequence=sequences.pop()) if len(sequences) == 1 else None


def _label_axis(plan: Plan, held: Range) -> _Axis | None:
    if held.array_axes and not held.has_arithmetic:
        return _Axis(array_axis=held.array_axes[0])
    is_from_facts = any(
        slot in pattern.slots and plan.relations[pattern.relation].static
        for clause, slot in held.slots
        for pattern in clause.body
    )
    constants = [own for clause, slot in held.slots if (own := clause.slots[slot].constant) is not None]
    numbers = [own for own in constants if isinstance(own, int) and own >= 0]
    is_listed = numbers and numbers == constants and not is_from_facts and not held.has_arithmetic
    return _Axis(size=1 + max(numbers)) if is_listed else None
