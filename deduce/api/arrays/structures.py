"""The structures that a Distribution finds. Two proofs may use the same entries, so each also knows its own weight."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from deduce.api.arrays.batch import Batch, PerArray, UsedEntries
from deduce.api.arrays.gold import most_uses
from deduce.api.arrays.losses import as_scores
from deduce.api.arrays.posterior import GREATEST_LOG, Posterior, require_divisor
from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError
from deduce.provers.common.array_facts import is_there


@frozen(eq=False)
class Origin:
    """What must be the same in two Distributions for a proof of one to mean anything in the other."""

    texts: tuple[str, ...]
    shapes: list[tuple[int, ...]]
    is_mask: list[bool]
    lengths: list[list[int]]
    # Which facts there are, in each array whose uses do not show all that a proof needs of it.
    conditions: PerArray

    @staticmethod
    def of(batch: Batch) -> "Origin":
        readings, shapes = batch.program.readings, batch.shapes
        conditions = [
            is_there(array) if is_mask or relation in readings.tested else None
            for relation, array, is_mask in zip(readings.arrays, batch.arrays, shapes.is_mask, strict=True)
        ]
        return Origin(batch.program.texts, shapes.own, shapes.is_mask, batch.lengths.table.tolist(), conditions)

    def fits(self, batch: Batch) -> bool:
        theirs = batch.program.texts, batch.shapes.own, batch.shapes.is_mask, batch.lengths.table.tolist()
        return (self.texts, self.shapes, self.is_mask, self.lengths) == theirs


@frozen(eq=False)
class Proofs:
    """One proof of each input."""

    origin: Origin
    uses: list[UsedEntries | None]
    constants: Array  # the log weight that each has from facts and rules; -inf for no proof, and NaN if it is unknown

    @staticmethod
    def of(batch: Batch, origin: Origin, scores: Array, uses: list[UsedEntries | None]) -> "Proofs":
        constants = np.where(scores > -np.inf, 0.0, -np.inf)
        if batch.program.has_weights:
            is_precise = np.abs(scores) < GREATEST_LOG
            constants[constants == 0] = np.nan
            constants[is_precise] = scores[is_precise] - _scores(batch, uses)[is_precise]
        return Proofs(origin, uses, constants)

    def are_shown_by(self, batch: Batch, given: Mapping[str, Array]) -> bool:
        """Says whether the arrays are still as they were handed out, and the batch is of the proofs' own kind."""
        if not self.origin.fits(batch):
            return False
        batch_axis = (batch.lengths.count,) if batch.lengths.has_batch_axis else ()
        own = zip(batch.shapes.names, batch.shapes.own, self.uses, strict=True)
        expected = {name: (shape, uses) for name, shape, uses in own if uses is not None}
        if given.keys() != expected.keys():
            return False
        for name, (shape, uses) in expected.items():
            array = given[name]
            if array.shape != (*batch_axis, *shape) or np.count_nonzero(array != 0) != len(uses.places):
                return False
            if not np.array_equal(array.take(uses.places), uses.counts):
                return False
        return True


class Structure(dict[str, Any]):
    """By the name of each array that is not a mask, the number of times that a proof uses each entry."""

    proofs: Proofs | None = None


class OneProof(Posterior):
    """Some proofs as the only ones of a batch, whose arrays may not be those that they were found under."""

    def __init__(self, whole: Posterior, proofs: Proofs) -> None:
        super().__init__(batch := whole.batch)
        require_divisor(whole.totals)
        if np.isnan(proofs.constants).any():
            raise DeduceError(
                f"this structure was found at a score past ±{GREATEST_LOG:g}, so its weight has no digits"
            )
        dense = [uses if uses is None else uses.dense() for uses in proofs.uses]
        self.totals = _scores(batch, proofs.uses) + proofs.constants
        self.totals[_are_ruled_out(whole, proofs.origin, dense, self.totals > -np.inf)] = -np.inf
        self.gradient = self.totals, dense

    @property
    def marginals(self) -> PerArray:
        return self.gradient[1]

    def curvature(self, directions: PerArray) -> PerArray:
        return [uses if uses is None else np.zeros_like(uses) for uses in self.marginals]


def _scores(batch: Batch, uses: Sequence[UsedEntries | None]) -> Array:
    """Gives the log weight that each input's proof has from the arrays."""
    parts = (own.weighed(array) for array, own in zip(batch.arrays, uses, strict=True) if own is not None)
    return sum(parts, np.zeros(batch.lengths.count))


def _are_ruled_out(whole: Posterior, origin: Origin, uses: PerArray, has_entries: Array) -> Array:
    """Says for each input whether its proof fails a side condition here, or a mask that is a factor."""
    batch = whole.batch
    if all(facts is None for facts in origin.conditions):
        return np.zeros(len(has_entries), bool)
    then, now = list[Array](), list[Array]()
    for array, facts, used in zip(batch.arrays, origin.conditions, uses, strict=True):
        then.append(np.asarray(used, bool) if facts is None else facts)
        now.append(then[-1] if facts is None else is_there(array))
    is_in_doubt = has_entries & whole.ask(lambda batch: batch.loses_proofs(then, now))
    if is_in_doubt.any():
        # Some proof from these entries is lost. It is this one if none is left that uses as many of them.
        used_here = {place: own > 0 for place, own in enumerate(uses) if own is not None}
        sizes = sum(own.reshape(len(own), -1).sum(axis=1) for own in uses if own is not None)
        left = most_uses(batch.with_arrays(as_scores(now, batch.shapes.is_mask)), used_here)
        if (is_unknown := is_in_doubt & (left >= sizes)).any():
            raise DeduceError(
                f"the structure of input {is_unknown.argmax()} was found under other side conditions, and these "
                "rule out some of the proofs that use its entries; to sum over the rest, give dict(structure) as gold"
            )
    return is_in_doubt
