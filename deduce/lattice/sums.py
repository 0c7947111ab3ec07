"""Sums and products of whole columns of a semiring's values, and a record of such steps that any semiring can replay.

A column is an array of numbers where NumPy has the semiring's operations, and otherwise an array of objects.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.lattice.groups import Floats, Groups, Ints
from deduce.lattice.stretches import MIXING, mixed_runs
from deduce.semirings import INSIDE, VITERBI, Semiring
from deduce.support import clock

Values = NDArray[Any]
SumOfRuns = Callable[[Values, Ints], Values]  # of some terms, and the first of each run

ONE = 0  # the slot of a circuit that holds the semiring's one
_SUMS_OF_RUNS: dict[Semiring[Any], SumOfRuns] = {
    VITERBI: np.maximum.reduceat,
    INSIDE: np.logaddexp.reduceat,
    MIXING: mixed_runs,
}


def sum_of_runs(semiring: Semiring[Any]) -> SumOfRuns | None:
    """Gives the semiring's sum over whole arrays, if its values are scores and its product adds them."""
    return _SUMS_OF_RUNS.get(semiring.proved_in)


def objects(values: Iterable[Any]) -> Values:
    return np.fromiter(_timed(values), object)


def sums(semiring: Semiring[Any], terms: Values, firsts: Ints) -> Values:
    """Sums runs of terms, which begin at these indexes."""
    if len(firsts) == len(terms):
        return terms
    if plus := sum_of_runs(semiring):
        return plus(terms, firsts)
    totals, stops = terms[firsts], np.append(firsts[1:], len(terms))
    for run in (stops - firsts > 1).nonzero()[0].tolist():
        total, *others = terms[firsts[run] : stops[run]]
        for term in _timed(others):
            total = semiring.plus(total, term)
        totals[run] = total
    return totals


def _products(semiring: Semiring[Any], left: Values, right: Values) -> Values:
    return left + right if sum_of_runs(semiring) else objects(map(semiring.times, left, right))


def _timed(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        clock.check()
        yield value


class _Step(NamedTuple):
    """Each term is the product of two slots. Each run of terms is summed into a new slot."""

    left: Ints
    right: Ints
    firsts: Ints
    first_slot: int


class Circuit:
    """Numbered slots of values. After ONE come those of the given scores, and each step fills some more."""

    def __init__(self, scores: Floats) -> None:
        self._scores = scores
        self._steps: list[_Step] = []
        self.inputs: Ints = np.arange(1, len(scores) + 1)
        self.slots = len(scores) + 1
        self.terms = 0
        self.has_sums = False

    def add(self, left: Ints, right: Ints, groups: Groups | None = None) -> Ints:
        """Multiplies pairs of slots, and sums the products in each group, if any. Returns the slots of the results."""
        order, firsts = groups or Groups(np.arange(len(left)), np.arange(len(left)))
        self._steps.append(_Step(left[order], right[order], firsts, self.slots))
        self.slots += len(firsts)
        self.terms += len(order)
        self.has_sums |= len(firsts) < len(order)
        return np.arange(self.slots - len(firsts), self.slots)

    def values(self, semiring: Semiring[Any]) -> Values:
        """Computes the value in every slot."""
        is_number = sum_of_runs(semiring) is not None
        values = np.empty(self.slots, np.result_type(float, semiring.one) if is_number else object)
        values[ONE] = semiring.one
        values[self.inputs] = self._scores if is_number else objects(map(semiring.from_log, self._scores.tolist()))
        for left, right, firsts, slot in _timed(self._steps):
            terms = _products(semiring, values[left], values[right])
            values[slot : slot + len(firsts)] = sums(semiring, terms, firsts)
        return values

    def on_demand(self, semiring: Semiring[Any]) -> Callable[[int], Any]:
        """Gives the function from a slot to its value. One that is an object is made only if it is needed."""
        if sum_of_runs(semiring):
            return self.values(semiring).item
        known = {ONE: semiring.one}

        def value_in(wanted: int) -> Any:
            pending = [wanted]
            while pending:
                clock.check()
                if (slot := pending.pop()) in known:
                    continue
                if slot <= len(self._scores):
                    known[slot] = semiring.from_log(self._scores.item(slot - 1))
                elif unknown := [part for term in self._terms_of(slot) for part in term if part not in known]:
                    pending += [slot, *unknown]
                else:
                    products = (semiring.times(known[left], known[right]) for left, right in self._terms_of(slot))
                    known[slot] = reduce(semiring.plus, products)
            return known[wanted]

        return value_in

    def _terms_of(self, slot: int) -> Iterator[tuple[int, int]]:
        step = self._steps[bisect_right(self._steps, slot, key=lambda step: step.first_slot) - 1]
        run = slot - step.first_slot
        terms = slice(step.firsts[run], step.firsts[run + 1] if run + 1 < len(step.firsts) else None)
        return zip(step.left[terms].tolist(), step.right[terms].tolist(), strict=True)
