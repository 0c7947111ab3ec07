"""How a rule's work grows with the sentence: the number of its positions that can vary freely."""

from collections.abc import Collection, Sequence

from deduce.rules.clauses import Clause, Relation
from deduce.rules.inputs import FINAL, WORD
from deduce.rules.spans import position_slots
from deduce.support.graphs import components

_FIXED = -1  # the class of the positions that cannot vary


def narrow_relations(clauses: Sequence[Clause], relations: Sequence[Relation]) -> set[int]:
    """Those in which one position settles the others, as a word's start settles its end."""
    narrow = {WORD}
    heads = {clause.head.relation for clause in clauses}
    while found := {
        relation
        for relation in heads - narrow
        if all(degree(c, relations, narrow, c.head.slots) <= 1 for c in clauses if c.head.relation == relation)
    }:
        narrow |= found
    return narrow


def degree(
    clause: Clause, relations: Sequence[Relation], narrow: Collection[int], among: Collection[int] | None = None
) -> int:
    """The power of n that bounds the clause's instances; or their distinct values of some slots."""
    variables, classes = _positions(clause), tied_positions(clause, relations, narrow)
    used = {slot for pattern in (clause.head, *clause.body) for slot in pattern.slots} if among is None else set(among)
    varying = [set(members) for members in classes if _FIXED not in members and used & variables & set(members)]
    for pattern in clause.conditions:
        if (array := relations[pattern.relation].array) and array.is_index:
            *place, entry = pattern.slots  # the place settles the entry
            if used.issuperset(place):
                varying = [members for members in varying if entry not in members or not members.isdisjoint(place)]
    free = len(varying)
    return max(0, free - sum(len(equation) > 2 and used.issuperset(equation) for equation in _equations(clause)))


def tied_positions(clause: Clause, relations: Sequence[Relation], narrow: Collection[int]) -> list[list[int]]:
    """The clause's positions, in classes in which any one settles the others."""
    slots = clause.slots
    tied = [position_slots(pattern, relations) for pattern in clause.body if pattern.relation in narrow]
    tied += [[_FIXED, *pattern.slots] for pattern in clause.body if pattern.relation == FINAL]
    tied += [[_FIXED, number] for number, slot in enumerate(slots) if slot.constant is not None and slot.is_position]
    tied += [equation + [_FIXED] * (len(equation) == 1) for equation in _equations(clause) if len(equation) <= 2]
    nodes = [_FIXED, *_positions(clause)]
    return list(components(nodes, lambda slot: [other for group in tied if slot in group for other in group]))


def _positions(clause: Clause) -> set[int]:
    return {number for number, slot in enumerate(clause.slots) if slot.is_position and slot.constant is None}


def _equations(clause: Clause) -> list[list[int]]:
    """The positions of each equation whose other variables are labels of items, and so do not grow with the input."""
    positions, labels = _positions(clause), {slot for pattern in clause.body for slot in pattern.slots}
    equations = [[s for s in t.slots if clause.slots[s].constant is None] for t in clause.tests if t.operator == "="]
    tying = [equation for equation in equations if (positions | labels).issuperset(equation)]
    return [[slot for slot in equation if slot in positions] for equation in tying if positions.intersection(equation)]


def power(exponent: int) -> str:
    return {0: "1", 1: "n"}.get(exponent) or "n" + str(exponent).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
