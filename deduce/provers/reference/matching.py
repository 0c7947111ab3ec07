"""Runs the plan's joins over stores of items."""

import operator
from collections.abc import Iterator, Mapping, Sequence

from deduce.model.symbols import FIRST_TERM, LARGEST_NUMBER, number_too_large
from deduce.provers.common.store import Store
from deduce.provers.common.terms import Terms
from deduce.rules.clauses import Item, Pattern, Test
from deduce.rules.joins import Absent, Assign, Fork, Join, Match, Pack, Step, Unpack, Witness, searches
from deduce.support import clock

_OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def instance(pattern: Pattern, values: list[int]) -> Item:
    return (pattern.relation, *[values[slot] for slot in pattern.slots])


class Matcher:
    """`stores` has the store of each relation, and `constants` the starting slots of each clause."""

    def __init__(self, stores: Sequence[Store], constants: Mapping[int, Sequence[int]], terms: Terms) -> None:
        self.stores, self.terms = stores, terms
        self.steps_taken = 0
        self._constants = constants

    def solutions(self, join: Join, item: Item = ()) -> Iterator[list[int]]:
        """The slots' values for each way to complete the join. The same list is used again each time."""
        values = list(self._constants[join.clause.number])
        if join.entry is None or _unify(join.entry, item, values):
            for _ in self._run(join.steps, 0, values):
                yield values

    def _run(self, steps: Sequence[Step], depth: int, values: list[int]) -> Iterator[bool]:
        self.steps_taken += 1
        if not self.steps_taken & 1023:
            clock.check()
        if depth == len(steps):
            yield True
            return
        step = steps[depth]
        if isinstance(step, Match):
            # Newest first, as in the compiled agenda's lists, so that a beam drops the same items in both.
            items = reversed(self._search(step, values))
            for item in {item[step.binds[0] + 1]: item for item in items}.values() if step.distinct else items:
                if _unify(step, item, values):
                    yield from self._run(steps, depth + 1, values)
        elif isinstance(step, Fork):
            branch = min(step.branches, key=lambda steps: len(self._search(next(searches(steps)), values)))
            yield from self._run(branch, 0, values)
        elif self._holds(step, values):
            yield from self._run(steps, depth + 1, values)

    def _holds(self, step: Absent | Assign | Test | Pack | Unpack | Witness, values: list[int]) -> bool:
        if isinstance(step, Pack):
            values[step.slot] = self.terms.code(instance(step.pattern, values))
            return True
        if isinstance(step, Unpack):
            term = self.terms[values[step.slot]] if values[step.slot] > FIRST_TERM else (-1,)
            return term[0] == step.match.pattern.relation and _unify(step.match, term, values)
        if isinstance(step, Witness):
            return any(self._run(step.steps, 0, values))
        if isinstance(step, Absent):
            return not self._search(step, values)
        total = sum(coefficient * values[slot] for coefficient, slot in step.terms)
        if isinstance(step, Test):
            return bool(_OPERATORS[step.operator](total, 0))
        if step.may_overflow and abs(total) > LARGEST_NUMBER:
            raise number_too_large()
        values[step.slot] = total
        return True

    def _search(self, step: Match | Absent, values: list[int]) -> Sequence[Item]:
        pattern = step.pattern
        store = self.stores[pattern.relation]
        if len(step.key) == len(pattern.slots):
            item = instance(pattern, values)
            return (item,) if item in store.scores else ()
        return store.search(pattern.relation, step.key, tuple([values[pattern.slots[c]] for c in step.key]))


def _unify(match: Match, item: Item, values: list[int]) -> bool:
    slots = match.pattern.slots
    for column in match.binds:
        values[slots[column]] = item[column + 1]
    return not match.checks or all(values[slots[column]] == item[column + 1] for column in match.checks)
