"""Totals and their gradient for scores too far apart for plain floats, where a few terms decide each total.

The products are taken with all scores divided by a *temperature* t, which brings them into range. The terms whose share
of that total passes a bar are then followed down from the goal, and only they are summed at the true scores, as logs.
A sum of t-th powers is at most the t-th power of the sum, and that bounds the weight of all the proofs left out.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from deduce.provers.sweep.matrices.contractions import Array
from deduce.provers.sweep.matrices.passes import Passes, table_axes
from deduce.provers.sweep.matrices.plans import INPUTS, MatrixPlan
from deduce.provers.sweep.matrices.steps import Part, Step, View
from deduce.schedule.equations import Tensor
from deduce.support import clock

_SAMPLE, _LEAST_SAMPLE = 4096, 256  # entries of an array, from which its spread is judged
_TEMPERED_SPREAD = 30
# The log of the share of a total that one dropped term may have, and a guess at how much a stage adds to the log of a
# tempered total through terms that nearly tie.
_LEAST_LOG, _TIES_IN_A_STAGE = -50, 0.04
_HIGHEST_BAR = 0.01
# A term that is looked at is charged as so many of a product's, and one that is kept as so many that are looked at.
_COST_OF_A_TERM, _COST_OF_KEEPING = 16, 16
_LEAST_ALLOWANCE, _MOST_TERMS_AT_ONCE = 1 << 12, 1 << 23


def spreads(arrays: Mapping[Tensor, Array]) -> Iterator[float]:
    """Estimates each large array's standard deviation from its highest scores, since a mask may lower the others."""
    large = [array for array in arrays.values() if array.dtype != bool and array.size >= _LEAST_SAMPLE]
    for array in large or [np.zeros(1)]:
        sample = np.sort(array.flat[:: array.size // _SAMPLE | 1])[::-1]
        lower = float(sample[len(sample) // 64])
        yield float(sample[len(sample) // 1024]) - lower if lower > -math.inf else 0


class _Entries(NamedTuple):
    tensor: Tensor
    places: Array  # in its table


class _Terms(NamedTuple):
    """Some terms of one product."""

    inputs: Array
    heads: _Entries
    factors: list[_Entries]


class DecisivePasses(Passes):
    def __init__(self, plan: MatrixPlan, arrays: Mapping[Tensor, Array], lengths: Array) -> None:
        self._arrays = arrays
        self._uses: list[tuple[_Terms, Array]] = []
        super().__init__(plan, arrays, lengths, np.float64, max(2, max(spreads(arrays)) / _TEMPERED_SPREAD))

    def gradient(self, weights: Array, arrays: Sequence[Tensor]) -> list[Array]:
        found = []
        for tensor in arrays:
            table = np.zeros(math.prod(self._steps.shapes[tensor]), np.result_type(self._arrays[tensor], np.float32))
            for terms, uses in self._uses:
                for factor in (factor for factor in terms.factors if factor.tensor is tensor):
                    np.add.at(table, factor.places, (uses * weights[terms.inputs]).astype(table.dtype))
            found.append(self._as_given(tensor, table))
        return found

    def _backward(self, raises: Sequence[Array]) -> Array:
        """Replaces the tempered totals with the true ones."""
        power, is_proved = self._temperature, self.totals > -math.inf
        bounds, excess = self.totals[is_proved] * power, _TIES_IN_A_STAGE * len(raises) * power
        doubts = np.full(self._count, math.inf)
        for _ in range(2):
            bar = min(_HIGHEST_BAR, math.exp((_LEAST_LOG - excess) / (power - 1)))
            if not bar or (followed := self._followed(raises, is_proved, bar)) is None:
                break
            kept, logs_dropped = followed
            self.totals = self._summed(kept)
            excesses = bounds - self.totals[is_proved]
            doubts = np.exp(logs_dropped[is_proved] + excesses)
            if excesses.max(initial=0) <= excess or self._are_negligible(doubts):
                break
            excess = excesses.max()
        return doubts

    def _followed(self, raises: Sequence[Array], is_proved: Array, bar: float) -> tuple[list[_Terms], Array] | None:
        """Gives the terms that pass, from the goal down, and bounds the rest as a share of each total's bound.

        The bounds are logs. It is None if so many terms pass that the kernels would be quicker.
        """
        tables, kept, raised, shares_seen = self._tables, [], np.zeros(self._count), 0.0
        self._fill_slopes(0)[self._plan.goal][: self._count] = is_proved
        allowance = self._plan.multiplications * self._count / _COST_OF_A_TERM + _LEAST_ALLOWANCE
        for stage, own in zip(self._steps.stages[::-1], raises[::-1], strict=True):
            clock.check()
            raised += (np.einsum("hbl->hb", stage.slopes.among(tables).array) * own).sum(axis=0)
            for step in stage.forward:
                slopes = step.target._replace(table=(Part.SLOPES, step.target.table[1])).among(tables).array
                heads = np.unravel_index(np.flatnonzero(slopes != 0), slopes.shape)
                if not len(heads[0]):
                    continue
                if len(heads[0]) * stage.summands > min(allowance, _MOST_TERMS_AT_ONCE):
                    return None
                summed, shares = self._shares(step, heads, slopes[heads])
                passed = np.flatnonzero(shares > bar)
                allowance -= shares.size + _COST_OF_KEEPING * len(passed)
                if allowance < 0:
                    return None
                kept.append(self._kept(step, heads, summed, shares, passed))
                shares_seen += shares.sum()
        with np.errstate(divide="ignore"):
            dropped = (self._temperature - 1) * math.log(bar) + math.log1p(shares_seen)
            return kept, np.logaddexp(dropped, self._temperature * np.log(raised))

    def _shares(self, step: Step, heads: Sequence[Array], slopes: Array) -> tuple[str, Array]:
        """Gives the axes that are summed, and the tempered share of each term of these heads: [head, *those axes]."""
        views, kept = (step.weights, *step.operands), step.target.axes
        summed = "".join(dict.fromkeys(axis for view in views for axis in view.axes if axis not in kept))
        shares = slopes.reshape(-1, *[1] * len(summed))
        for view in views:
            index = tuple(own if axis in view.axes else 0 for axis, own in zip(kept, heads, strict=True))
            shares = shares * view.among(self._tables).along(kept + summed)[index]
        return summed, shares

    def _kept(self, step: Step, heads: Sequence[Array], summed: str, shares: Array, passed: Array) -> _Terms:
        """Gives the terms at some flat places among the shares, and adds to the slopes of their factors."""
        rows, *others = np.unravel_index(passed, shares.shape)
        indexes = dict(zip(step.target.axes + summed, [*(own[rows] for own in heads), *others], strict=True))

        def entries(view: View) -> _Entries:
            offsets = np.dot(view.strides, [indexes[axis] for axis in view.axes]) if view.axes else 0 * rows
            assert view.table[1]
            return _Entries(view.table[1], (view.offset + offsets) // self._kind.itemsize)

        factors = list(map(entries, step.operands))
        for tensor, places in (factor for factor in factors if factor.tensor.is_derived):
            slopes = shares.take(passed) / self._tables[Part.VALUES, tensor].take(places)
            np.add.at(self._tables[Part.SLOPES, tensor].reshape(-1), places, slopes)
        return _Terms(indexes[INPUTS], entries(step.target), factors)

    def _summed(self, kept: Sequence[_Terms]) -> Array:
        """Gives the totals of the proofs that have only these terms, and notes the expected uses of each term."""
        logs, products = self._fill_slopes(-math.inf), []
        for terms in reversed(kept):
            factors = (logs[t][places] if t in logs else self._scores(t, places) for t, places in terms.factors)
            products.append(sum(factors, np.zeros(len(terms.inputs))))
            np.logaddexp.at(logs[terms.heads.tensor], terms.heads.places, products[-1])
        totals = logs[self._plan.goal][: self._count].copy()
        shares = [
            np.where(own > -math.inf, np.exp(own - logs[terms.heads.tensor][terms.heads.places]), 0)
            for terms, own in zip(kept, reversed(products), strict=True)
        ]
        uses, self._uses = self._fill_slopes(0), []
        uses[self._plan.goal][: self._count] = 1
        for terms, own in zip(kept, shares, strict=True):
            own *= uses[terms.heads.tensor][terms.heads.places]
            self._uses.append((terms, own))
            for tensor, places in (factor for factor in terms.factors if factor.tensor.is_derived):
                np.add.at(uses[tensor], places, own)
        return totals

    def _scores(self, tensor: Tensor, places: Array) -> Any:
        array = self._arrays[tensor]
        if array.dtype == bool:  # a term that passed has only true entries
            return 0
        ordered = (array[None] if tensor in self._steps.shared else array).transpose(table_axes(tensor))
        return ordered[np.unravel_index(places, ordered.shape)]

    def _fill_slopes(self, value: float) -> dict[Tensor, Array]:
        """Gives their tables, each with one axis. They serve in turn for slopes, logs and uses."""
        tables = {t: table.reshape(-1) for (part, t), table in self._tables.items() if part is Part.SLOPES and t}
        for table in tables.values():
            table.fill(value)
        return tables
