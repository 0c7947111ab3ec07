"""The distribution over a batch's proofs, in NumPy: compound answers, built from those of either schedule."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from deduce.api.arrays.batch import Batch, PerArray
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError, GivesUp, Unanswerable, did_you_mean, printable
from deduce.support import clock
from deduce.support.lazy import lazy

T = TypeVar("T")
_GREATEST_LOG = 1e13


class Posterior:
    """Every answer has a batch axis."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def ask(self, question: Callable[[Batch], T]) -> T:
        batch, timeout = self.batch, self.batch.program.options.timeout
        try:
            if timeout is None:
                return question(batch)
            with clock.running_to(clock.Deadline(timeout)):
                return question(batch)
        except GivesUp as cause:
            if batch.program.options.schedule == "sweep":
                raise DeduceError(f"this batch cannot be swept, since {cause}") from None
            batch.program.engines.note_no_sweep(str(cause), clock.Deadline(timeout))
            self.batch = Charted(batch.program, batch.shapes, batch.arrays, batch.lengths)
            return self.ask(question)

    def finite(self, question: Callable[[Batch], tuple[Array, T]]) -> tuple[Array, T]:
        """Asks what has an answer only where the values that come with it are not infinite."""
        values, answer = self.ask(question)
        require_finite(values)
        return values, answer

    def normalised(self, question: Callable[[Batch], tuple[Array, T]]) -> T:
        """Asks what is divided by the totals that come with it."""
        totals, answer = self.ask(question)
        require_divisor(totals)
        return answer

    @lazy
    def totals(self) -> Array:
        return self.gradient[0] if "gradient" in vars(self) else self.ask(lambda batch: batch.totals())

    @lazy
    def gradient(self) -> tuple[Array, PerArray]:
        """The totals and the marginals. They are kept, so they must not be handed to the user."""
        return self.ask(lambda batch: batch.marginals())

    @property
    def marginals(self) -> PerArray:
        require_divisor(self.gradient[0])
        return self.gradient[1]

    def curvature(self, directions: PerArray) -> PerArray:
        """What a direction holds for an entry that is never used, which may be NaN, is left out."""
        pairs = zip(self.marginals, directions, strict=True)
        kept = [uses if uses is None else np.where(uses > 0, 0 if way is None else way, 0.0) for uses, way in pairs]
        return self.ask(lambda batch: batch.curvature(kept))

    def restricted(self, gold: Mapping[str, Array]) -> "Posterior":
        """Keeps the proofs that use, of each array that is named, only entries that are not 0 there."""
        batch, plan = self.batch, self.batch.program.plan
        shapes, arrays = batch.shapes, list(batch.arrays)
        negated = {pattern.relation for clause in plan.dynamic.clauses for pattern in clause.negations}
        for name, allowed in gold.items():
            if name not in shapes.names:
                hint = did_you_mean(str(name), shapes.names) or f"they declare {', '.join(shapes.names) or 'none'}"
                raise DeduceError(f"gold has {printable(str(name))}, which is not one of the rules' arrays; {hint}")
            place = shapes.names.index(name)
            fitting = [shapes.own[place], *[(batch.lengths.count, *shapes.own[place])] * batch.lengths.has_batch_axis]
            if allowed.shape not in fitting or allowed.dtype.kind not in "biuf":
                wanted = " or ".join(map(str, fitting))
                raise DeduceError(f"gold's {name} has shape {allowed.shape}, but must be numbers of shape {wanted}")
            if list(plan.arrays)[place] in negated:
                raise DeduceError(f"gold has {name}, but the rules negate it, so a proof does not just use its entries")
            if allowed.size:
                arrays[place] = _only(arrays[place], allowed != 0)
        require_divisor(self.totals)
        return Posterior(self.batch.with_arrays(arrays))

    def divergence(self, other: "Posterior") -> tuple[Array, PerArray]:
        """Gives KL(self ‖ other), and by how much each entry that matters scores more here than there."""
        self._require_comparable(other)
        uses, (totals, _) = self.marginals, self.gradient
        require_divisor(other.totals)
        is_lost, expected, gaps = self._loses_proofs(other), np.zeros(len(totals)), PerArray()
        for own, ours, theirs in zip(uses, self.batch.arrays, other.batch.arrays, strict=True):
            if own is None:
                gaps.append(None)
                continue
            axes, is_shared = tuple(range(1, own.ndim)), np.isfinite(ours) & np.isfinite(theirs)
            is_lost |= ((own > 0) & ~is_shared).any(axis=axes)
            gap = np.where(is_shared, ours, 0) - np.where(is_shared, theirs, 0)
            gaps.append(np.where(own > 0, gap, 0))
            expected += (own * gaps[-1]).sum(axis=axes)
        is_proved = totals > -np.inf
        is_finite = is_proved & ~is_lost & (other.totals > -np.inf)
        nats = expected - (np.where(is_finite, totals, 0) - np.where(is_finite, other.totals, 0))
        return np.where(is_finite, np.maximum(nats, 0), np.where(is_proved, np.inf, 0)), gaps

    def _loses_proofs(self, other: "Posterior") -> Array:
        """Says for each input whether the other lacks one of its proofs, even one whose weight is too small to show."""
        clauses, common = self.batch.program.plan.dynamic.clauses, list(self.batch.arrays)
        needed = {pattern.relation for clause in clauses for pattern in clause.body}
        negated = {pattern.relation for clause in clauses for pattern in clause.negations}
        differs = False
        for place, (relation, theirs) in enumerate(
            zip(self.batch.program.plan.arrays, other.batch.arrays, strict=True)
        ):
            ours = common[place]
            if relation in needed | negated and (_is_there(ours) != _is_there(theirs)).any():
                differs = True
                common[place] = _only(ours, _is_there(theirs)) if relation in needed else ours | theirs
        if not differs:
            return np.zeros(self.batch.lengths.count, bool)
        shared = Posterior(self.batch.with_arrays(common))
        counts = [posterior.ask(lambda batch: batch.counts())[1] for posterior in (self, shared)]
        return (counts[0] != counts[1]) | ((counts[0] == np.inf) & (self.totals != shared.totals))  # type: ignore[no-any-return]

    def _require_comparable(self, other: "Posterior") -> None:
        ours, theirs = self.batch, other.batch
        if ours.program.texts != theirs.program.texts:
            raise DeduceError("the two distributions must have the same rules and facts, and any grammar and sentences")
        if (ours.shapes.own, ours.shapes.is_mask) != (theirs.shapes.own, theirs.shapes.is_mask):
            raise DeduceError(
                f"the two distributions' arrays must be alike, but one has {ours.shapes} and one {theirs.shapes}"
            )
        if not np.array_equal(ours.lengths.table, theirs.lengths.table):
            raise DeduceError("the two distributions must have the same lengths")


def require_finite(values: Array) -> None:
    if (infinite := np.argwhere(values == np.inf)).size:
        raise Unanswerable(
            f"a cycle gives input {infinite[0, -1]} an infinite weight, so its proofs have no distribution"
        )


def require_divisor(totals: Array) -> None:
    """Refuses a total so far from one that rounding its exponent would spoil the shares of it."""
    if (far := np.flatnonzero((np.abs(totals) > _GREATEST_LOG) & (totals > -np.inf))).size:
        require_finite(totals)
        raise Unanswerable(
            f"the log total of input {far[0]} is {totals[far[0]]:.3g}, which leaves its probabilities no digits; "
            "to rule an entry out, give it -inf and not a huge negative score"
        )


def _is_there(array: Array) -> Array:
    return array if array.dtype == bool else np.isfinite(array)


def _only(array: Array, kept: Array) -> Array:
    return np.where(kept, array, False if array.dtype == bool else -np.inf)
