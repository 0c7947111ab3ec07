"""Solves a large, sparse, linear cycle of totals by going round it, where elimination would fill in a dense matrix.

Each sweep passes on what has reached each unknown, so the sweeps' amounts are a series b + Gb + G²b + …, with no
negative term. If x is the sum of the first k, the next k add Gᵏx. When that is at most εx for every unknown, all the
rest add at most about ε²x. When it is at least 2x for every unknown, the series diverges. So each answer is proved.
"""

import math

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Floats, Total
from deduce.machine.operations import Operations
from deduce.machine.records import Int32, Record, Vec, poll, routine

_LOG_OF_LAST_SHARE, _LOG_OF_DIVERGING_SHARE = math.log(2.0**-25), math.log(2 / 3)
_GREATEST_EXPONENT = 2.0**40  # beside a far greater one, the shares have no digits left


class _Series(Record):
    WORK = "summing a cycle"

    operations: Operations
    order: Vec[Int32]  # of the unknowns in a sweep
    firsts: Vec[Int32]  # by unknown: of the edges that leave it
    heads: Vec[Int32]  # by edge
    weights: Vec[float]
    waiting: Vec[float]  # by unknown: what it has yet to pass on
    totals: Vec[float]
    latest: Vec[float]  # what the last call added to those
    scratch: Vec[float]

    @routine
    def sweep(self, times: int) -> None:
        operations, size = self.operations, len(self.order)
        one, amount = operations.at(self.scratch, 0), operations.at(self.scratch, 1)
        operations.set_one(one)
        operations.clear(self.latest.address, size)
        for _ in range(times):
            poll(size + len(self.heads))
            for source in self.order:
                operations.multiply(amount, operations.at(self.waiting, source), one)
                operations.clear(operations.at(self.waiting, source), 1)
                operations.add_products(operations.at(self.latest, source), amount, one, 1)
                for edge in range(self.firsts[source], self.firsts[source + 1]):
                    head = operations.at(self.waiting, self.heads[edge])
                    operations.add_products(head, amount, operations.at(self.weights, edge), 1)
        operations.add_products(self.totals.address, one, self.latest.address, size)


def summed_series(
    constants: Floats, sources: NDArray[np.integer], heads: NDArray[np.integer], weights: Floats, most_sweeps: int
) -> Floats | None:
    """Takes and gives values as `Total` stores them. Gives None if so many sweeps do not decide the sum."""
    size, by_source = len(constants), np.argsort(sources, kind="stable")
    totals, latest = np.tile(Total.nothing(), (size, 1)), np.empty((size, Total.parts))
    series = _Series(
        order=np.arange(size)[:: 1 if np.mean(sources < heads) > 0.5 else -1],  # with the flow, where there is one
        firsts=sources[by_source].searchsorted(np.arange(size + 1)),
        heads=heads[by_source],
        weights=weights[by_source],
        waiting=constants.copy(),
        totals=totals,
        latest=latest,
        scratch=np.empty((2, Total.parts)),
    )
    series.operations.use(Total, 1)
    series.sweep(done := 1)
    while 2 * done <= most_sweeps:
        series.sweep(done)
        done *= 2
        if (totals[:, 1] == math.inf).any():
            return None
        is_reached = totals[:, 1] > -math.inf
        shares = Total.numbers(latest[is_reached]) - Total.numbers(totals[is_reached])
        if shares.max(initial=-math.inf) < _LOG_OF_LAST_SHARE:
            return totals
        if shares.min() > _LOG_OF_DIVERGING_SHARE and abs(totals[is_reached, 1]).max() < _GREATEST_EXPONENT:
            return Total.stored(np.full(size, math.inf))
    return None
