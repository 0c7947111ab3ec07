"""Finds the rules that may build ever larger terms without moving through the input, and so may never end."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from deduce.rules.clauses import Clause, Pattern
from deduce.rules.plan import Plan
from deduce.rules.spans import position_slots
from deduce.support.graphs import components


def growing_rules(plan: Plan) -> list[str]:
    """Names each rule that can enlarge a term on a cycle of rules that keep their positions.

    Whether it does so for ever depends on the facts: a grammar with no left recursion lets top-down parsing end.
    """
    steps = [(c, p) for c in plan.static.clauses + plan.dynamic.clauses for p in _in_place(c, plan)]
    needs: dict[int, list[int]] = defaultdict(list)
    for clause, pattern in steps:
        needs[clause.head.relation].append(pattern.relation)
    names: dict[str, None] = {}
    for group in components(list(needs), needs.__getitem__):
        cycle = [(c, p) for c, p in steps if c.head.relation in group and p.relation in group]
        if any(_wraps(clause, pattern) for clause, pattern in cycle):
            names |= {clause.name: None for clause, pattern in cycle if _may_grow(clause, pattern)}
    return list(names)


def _in_place(clause: Clause, plan: Plan) -> Iterator[Pattern]:
    own = set(position_slots(clause.head, plan.relations))
    return (pattern for pattern in clause.body if own <= set(position_slots(pattern, plan.relations)))


def _parts(clause: Clause, slots: Collection[int]) -> list[int]:
    """Lists the slots of some arguments at every depth, with repeats."""
    inside = {structure.slot: structure.pattern.slots for structure in clause.structures}
    found = list(slots)
    for slot in found:
        found += inside.pop(slot, ())
    return found


def _wraps(clause: Clause, pattern: Pattern) -> bool:
    """Whether the head has a new term around a part of the body's item."""
    old = set(_parts(clause, pattern.slots))
    new = [own for own in clause.structures if own.slot in clause.head.slots and own.slot not in old]
    return any(not old.isdisjoint(_parts(clause, own.pattern.slots)) for own in new)


def _may_grow(clause: Clause, pattern: Pattern) -> bool:
    """Whether the head has more functors than the body's item, or takes a part of any size from elsewhere."""
    functors = {structure.slot for structure in clause.structures if structure.pattern.slots}
    fixed = {structure.slot for structure in clause.structures}
    fixed.update(number for number, slot in enumerate(clause.slots) if slot.constant is not None or slot.is_position)
    new, old = (_parts(clause, own.slots) for own in (clause.head, pattern))
    return sum(slot in functors for slot in new) > sum(slot in functors for slot in old) or bool(
        {*new} - {*old} - fixed
    )
