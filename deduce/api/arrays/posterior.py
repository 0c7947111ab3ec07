"""The distribution over a batch's proofs, in NumPy: compound answers, built from those of either schedule."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from deduce.api.arrays.batch import Batch, PerArray, Pullback, scaled
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError, GivesUp, Unanswerable
from deduce.provers.common.array_facts import is_there
from deduce.support import clock
from deduce.support.lazy import lazy

T = TypeVar("T")
GREATEST_LOG = 1e13


class Posterior:
    """Every answer has a batch axis."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def with_arrays(self, arrays: Sequence[Array]) -> "Posterior":
        return Posterior(self.batch.with_arrays(arrays))

    def ask(self, question: Callable[[Batch], T]) -> T:
        batch, timeout = self.batch, self.batch.program.options.timeout
        try:
            if timeout is None:
                return question(batch)
            with clock.running_to(clock.Deadline(timeout)):
                return question(batch)
        except GivesUp as cause:
            batch.program.engines.leave_sweep(str(cause), clock.Deadline(timeout))
            self.batch = Charted(batch.program, batch.shapes, batch.arrays, batch.lengths, is_trial=batch.is_trial)
            return self.ask(question)

    def normalised(self, question: Callable[[Batch], tuple[Array, T]]) -> T:
        """Asks what is divided by the totals that come with it."""
        totals, answer = self.ask(question)
        require_divisor(totals)
        return answer

    @property
    def has_gradient(self) -> bool:
        """Whether it has been taken already."""
        return "gradient" in vars(self)

    @lazy
    def totals(self) -> Array:
        if self.has_gradient:
            return self.gradient[0]
        return summed[0] if (summed := vars(self).get("_summed")) else self.ask(lambda batch: batch.totals())

    def expect_gradient(self) -> None:
        """Takes the gradient now, since its kernel gives the totals too."""
        _ = self._summed or self.gradient

    @lazy
    def _summed(self) -> tuple[Array, Pullback] | None:
        return None if self.has_gradient else self.ask(lambda batch: batch.summed_gradient())

    def pullback(self, weights: Array) -> PerArray:
        """Gives the gradient of a weighted sum of the totals, as `Pullback` says."""
        if summed := self._summed:
            require_divisor(summed[0])
            return summed[1](weights)
        return scaled(weights, self.marginals)

    @lazy
    def gradient(self) -> tuple[Array, PerArray]:
        """The totals and the marginals. They are kept, so they must not be handed to the user."""
        return self.ask(lambda batch: batch.marginals())

    @property
    def marginals(self) -> PerArray:
        require_divisor(self.gradient[0])
        return self.gradient[1]

    def new_marginals(self, *, are_kept: bool) -> PerArray:
        """Gives arrays that the user may have. The totals come with them."""
        if are_kept or self.has_gradient:
            return [uses if uses is None else uses.copy() for uses in self.marginals]
        totals, marginals = self.ask(lambda batch: batch.marginals())
        require_divisor(vars(self).setdefault("totals", totals))
        return marginals

    def curvature(self, directions: PerArray) -> PerArray:
        """What a direction holds for an entry that is never used, which may be NaN, is left out."""
        pairs = zip_longest(self.marginals, directions)
        kept = [uses if uses is None else np.where(uses > 0, 0 if way is None else way, 0.0) for uses, way in pairs]
        return self.ask(lambda batch: batch.curvature(kept))

    def divergence(self, other: "Posterior") -> tuple[Array, PerArray]:
        """Gives KL(self ‖ other), and by how much each entry that matters scores more here than there."""
        self._require_comparable(other)
        uses, (totals, _) = self.marginals, self.gradient
        require_divisor(other.totals)
        our_facts, their_facts = (list(map(is_there, side.batch.arrays)) for side in (self, other))
        is_lost = self.ask(lambda batch: batch.loses_proofs(our_facts, their_facts))
        expected, gaps = np.zeros(len(totals)), PerArray()
        for own, ours, theirs in zip(uses, self.batch.arrays, other.batch.arrays, strict=True):
            if own is None:
                gaps.append(None)
                continue
            axes, is_shared = tuple(range(1, own.ndim)), np.isfinite(ours) & np.isfinite(theirs)
            gap = np.where(is_shared, ours, 0) - np.where(is_shared, theirs, 0)
            gaps.append(np.where(own > 0, gap, 0))
            expected += (own * gaps[-1]).sum(axis=axes)
        is_proved = totals > -np.inf
        is_finite = is_proved & ~is_lost & (other.totals > -np.inf)
        nats = expected - (np.where(is_finite, totals, 0) - np.where(is_finite, other.totals, 0))
        return np.where(is_finite, np.maximum(nats, 0), np.where(is_proved, np.inf, 0)), gaps

    def _require_comparable(self, other: "Posterior") -> None:
        ours, theirs = self.batch, other.batch
        if ours.program.texts != theirs.program.texts:
            raise DeduceError("the two distributions must have the same rules and facts, and any grammar and sentences")
        if (ours.shapes.own, ours.shapes.is_mask) != (theirs.shapes.own, theirs.shapes.is_mask):
            raise DeduceError(
                f"the two distributions' arrays must be alike, but one has {ours.shapes} and one {theirs.shapes}"
            )
        if len(ours.lengths.batch + theirs.lengths.batch) > 2 and ours.lengths.batch != theirs.lengths.batch:
            raise DeduceError("the two distributions must have the same batch axes")
        if not np.array_equal(ours.lengths.table, theirs.lengths.table):
            raise DeduceError("the two distributions must have the same lengths")
        for declared, our, their in zip(ours.program.plan.arrays.values(), ours.arrays, theirs.arrays, strict=True):
            if declared.is_index and (our != their).any():
                raise DeduceError(f"the two distributions must have the same index array {declared.name}")


def require_finite(values: Array) -> None:
    if (infinite := np.argwhere(values == np.inf)).size:
        raise Unanswerable(
            f"a cycle gives input {infinite[0, -1]} an infinite weight, so its proofs have no distribution"
        )


def require_divisor(totals: Array) -> None:
    """Refuses a total so far from one that rounding its exponent would spoil the shares of it."""
    if (far := np.flatnonzero((np.abs(totals) > GREATEST_LOG) & (totals > -np.inf))).size:
        require_finite(totals)
        raise Unanswerable(
            f"the log total of input {far[0]} is {totals[far[0]]:.3g}, which leaves its probabilities no digits; "
            "to rule an entry out, give it -inf and not a huge negative score"
        )
