"""Solves a large, sparse, linear cycle by going round it, where elimination would fill in a dense matrix.

Each sweep passes on what has reached each unknown, so the sweeps' amounts are a series b + Gb + G²b + …. Each answer
is proved:

- In any semiring, if the second half of the sweeps leaves the sum of the first as it was, so do all the rest.
- Totals have no negative term. So if one run of sweeps gives each unknown from r to R times what the run before gave
  it, so does every later run (Collatz 1942). The rest of the series then lies between two geometric ones, which soon
  agree, even where the cycle's weight is near one. If r is above one, it diverges.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Floats, Total
from deduce.machine.encoding import Encoding
from deduce.machine.operations import Operations
from deduce.machine.records import Int32, Record, Vec, poll, routine

_LAST_SHARE = 2.0**-50  # of a total, that may be left in doubt
# Ratios that agree to the first of these differ by rounding. If they are the second below one, ten digits are sure.
_SAME_RATIO, _CLEARLY_BELOW_ONE = 2.0**-44, 2.0**-10
_GREATEST_EXPONENT = 2.0**40  # beside a far greater one, the shares have no digits left


class Edges(NamedTuple):
    sources: NDArray[np.integer]
    heads: NDArray[np.integer]
    weights: Floats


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


def summed_series(encoding: Encoding, constants: Floats, edges: Edges, most_sweeps: int, doubt: float) -> Floats | None:
    """Takes and gives values as they are stored. Gives None if so many sweeps do not decide the sum.

    Floats cannot decide a total if a sweep multiplies the amounts by a number whose log is within `doubt` of 0.
    """
    series = _series_of(encoding, constants, edges)
    totals, latest, done = series.totals.borrowed, series.latest.borrowed, 2
    series.sweep(done)
    while 2 * done <= most_sweeps:
        first_half, run = totals.copy(), done // 2
        series.sweep(run)
        earlier = latest.copy()
        series.sweep(run)
        done *= 2
        if encoding.is_own:
            if np.isnan(totals).any() or np.isinf(totals[first_half != totals]).any():
                return None  # the user's star has the say
            if np.array_equal(totals, first_half):
                return totals
        elif abs(totals[totals[:, 1] > -math.inf, 1]).max(initial=0) > _GREATEST_EXPONENT:
            return None
        elif (whole := _with_the_rest(totals, earlier, latest, run * doubt)) is not None:
            return whole
    return None


def _series_of(encoding: Encoding, constants: Floats, edges: Edges) -> _Series:
    size, by_source, arithmetic = len(constants), np.argsort(edges.sources, kind="stable"), encoding.arithmetic
    series = _Series(
        order=np.arange(size)[:: 1 if np.mean(edges.sources < edges.heads) > 0.5 else -1],  # with the flow, if any
        firsts=edges.sources[by_source].searchsorted(np.arange(size + 1)),
        heads=edges.heads[by_source],
        weights=edges.weights[by_source],
        waiting=constants.copy(),
        totals=np.tile(arithmetic.nothing(), (size, 1)),
        latest=np.empty((size, arithmetic.parts)),
        scratch=np.empty((2, arithmetic.parts)),
    )
    series.operations.use(arithmetic, encoding.parameter or 1)
    return series


def _with_the_rest(totals: Floats, earlier: Floats, later: Floats, doubt: float) -> Floats | None:
    """Adds to some totals all that is still to come, if their last two runs of sweeps decide that."""
    is_moving = np.maximum(earlier[:, 1], later[:, 1]) > -math.inf
    if not is_moving.any():
        return totals
    ratios, shares = _ratios(later[is_moving], earlier[is_moving]), _ratios(later[is_moving], totals[is_moving])
    least, greatest = float(ratios.min()), float(ratios.max())
    if least > 1 and math.log(least) > doubt and is_moving.sum() == (totals[:, 1] > -math.inf).sum():
        return Total.stored(np.full(len(totals), math.inf))
    if greatest >= math.exp(-doubt):
        return None
    low, high = least / (1 - least), greatest / (1 - greatest)  # the sums of their powers
    is_steady = greatest - least < _SAME_RATIO and greatest < 1 - _CLEARLY_BELOW_ONE
    if not is_steady and (high - low) * shares.max() > _LAST_SHARE:
        return None
    mantissas, exponents = np.frexp(totals[is_moving, 0] * (1 + shares * (low + high) / 2))
    totals[is_moving, 0] = mantissas
    totals[is_moving, 1] += exponents
    return totals


def _ratios(some: Floats, others: Floats) -> Floats:
    """Divides totals without taking their logs, which would lose digits."""
    with np.errstate(over="ignore"):
        ratios: Floats = some[:, 0] / others[:, 0] * np.exp2(some[:, 1] - others[:, 1])
    return ratios
