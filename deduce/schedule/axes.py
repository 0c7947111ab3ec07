"""Sorts a plan's columns and variables into *ranges*: the sets that must take their values from one numbering."""

from collections.abc import Hashable, Iterator

from attrs import define, field

from deduce.rules.clauses import Clause, Pattern, Test
from deduce.rules.inputs import WORD
from deduce.rules.plan import Plan
from deduce.support.graphs import components


@define(eq=False)
class Range:
    slots: list[tuple[Clause, int]] = field(factory=list)
    array_axes: list[tuple[int, int]] = field(factory=list)  # each a relation and a column, and none a position
    has_arithmetic: bool = False  # it holds positions, or numbers that are added or ordered
    has_words: bool = False  # of the input


class Ranges:
    """Columns of facts and words tie nothing together: each use of those gets a list of its own."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        links: dict[Hashable, list[Hashable]] = {}
        for one, other in self._ties():
            links.setdefault(one, []).append(other)
            links.setdefault(other, []).append(one)
        self._range_of: dict[Hashable, Range] = {}
        self.all: list[Range] = []
        for members in components(links, links.__getitem__):
            self.all.append(Range())
            self._range_of |= dict.fromkeys(members, self.all[-1])
        for clause in plan.dynamic.clauses:
            self._describe(clause)
        for relation, array in plan.arrays.items():
            for column, sequence in enumerate(array.sequences):
                if sequence is None:
                    self.of_column(relation, column).array_axes.append((relation, column))
                else:
                    self.of_column(relation, column).has_arithmetic = True
        for relation, array in plan.arrays.items():
            if array.is_index:  # only an axis that they index can say how many values its entries have
                entries = self.of_column(relation, len(array.axes))
                entries.has_arithmetic |= not entries.array_axes

    def of_slot(self, clause: Clause, slot: int) -> Range:
        return self._range_of["slot", clause.number, slot]

    def of_column(self, relation: int, column: int) -> Range:
        """For a relation that the rules derive for each input, or an array."""
        return self._range_of["column", relation, column]

    def _ties(self) -> Iterator[tuple[Hashable, Hashable]]:
        plan = self._plan
        for relation in (*plan.arrays, *sorted(plan.dynamic.derived)):
            yield from ((("column", relation, column),) * 2 for column in range(plan.relations[relation].arity))
        for clause in plan.dynamic.clauses:
            slots = [("slot", clause.number, slot) for slot in range(len(clause.slots))]
            yield from zip(slots, slots, strict=True)
            for pattern in patterns_of(clause):
                if pattern.relation in plan.arrays or pattern.relation in plan.dynamic.derived:
                    yield from ((slots[s], ("column", pattern.relation, c)) for c, s in enumerate(pattern.slots))
            yield from ((slots[t.slots[0]], slots[t.slots[1]]) for t in clause.tests if _only_matches(t))

    def _describe(self, clause: Clause) -> None:
        counted = {slot for test in clause.tests if not _only_matches(test) for slot in test.slots}
        words = {pattern.slots[0] for pattern in patterns_of(clause) if pattern.relation == WORD}
        for number, slot in enumerate(clause.slots):
            held = self.of_slot(clause, number)
            held.slots.append((clause, number))
            held.has_arithmetic |= slot.is_position or number in counted
            held.has_words |= number in words


def patterns_of(clause: Clause) -> tuple[Pattern, ...]:
    return (clause.head, *clause.body, *clause.negations)


def _only_matches(test: Test) -> bool:
    """Whether the test says only that two things are the same, or that they differ."""
    return test.operator in ("=", "!=") and sorted(coefficient for coefficient, _ in test.terms) == [-1, 1]
