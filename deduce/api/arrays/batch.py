"""A batch of inputs, and the questions that either schedule can answer about it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from deduce.api.arrays.broadcasts import refuse_large_broadcasts
from deduce.api.arrays.faults import refuse_bad_entries
from deduce.api.arrays.losses import loses_proofs
from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array, Lengths, Shapes
from deduce.api.arrays.shown import Shown
from deduce.errors import LimitError
from deduce.support.lazy import lazy

# For each of the plan's arrays, something shaped like a batch of it. A mask has None.
PerArray = list[Array | None]
# From a weight for each input to the gradient of their weighted sum. That in a shared array may have been summed over
# the batch, whose axis then has the size 1.
Pullback = Callable[[Array], PerArray]

_BYTES_OF_A_STRUCTURE = 2048  # as Python's objects, with none of its arrays
_MOST_KEPT_APART = 1 << 22  # the bytes of a shared array's gradient for each input, past which it is summed


class UsedEntries(NamedTuple):
    """The entries that are not 0 in a batch of uses of one array. A few proofs use few, so this is far smaller."""

    shape: tuple[int, ...]  # of the uses, with the batch first
    places: Array  # in them, laid flat, in order
    counts: Array

    @staticmethod
    def of(uses: Array) -> "UsedEntries":
        places = np.flatnonzero(uses != 0)
        return UsedEntries(uses.shape, places, uses.take(places))

    def dense(self) -> Array:
        uses = np.zeros(self.shape)
        uses.put(self.places, self.counts)
        return uses

    def split(self) -> "list[UsedEntries]":
        """Parts them along their first axis."""
        size = math.prod(shape := self.shape[1:])
        ends = self.places.searchsorted(np.arange(self.shape[0] + 1) * size).tolist()
        return [
            UsedEntries(shape, self.places[first:past] - k * size, self.counts[first:past])
            for k, (first, past) in enumerate(pairwise(ends))
        ]

    def indexes(self) -> list[Array]:
        """Gives each input's entries in order, as often as each is used: [uses, axes]."""
        places = self.places.repeat(self.counts.astype(np.int64))
        inputs, *columns = np.unravel_index(places, self.shape)
        rows = np.stack(columns, axis=1) if columns else np.zeros((len(places), 0), np.int64)
        return [rows[first:past] for first, past in pairwise(inputs.searchsorted(np.arange(self.shape[0] + 1)))]

    def weighed_sum(self, weights: Array, *, over_batch: bool) -> Array:
        """Adds them up along their first axis, each times a weight for its places on the first two."""
        size, shape = math.prod(self.shape[2:]), (1 if over_batch else self.shape[1], *self.shape[2:])
        amounts = weights.take(self.places // size) * self.counts
        return np.bincount(self.places % max(1, math.prod(shape)), amounts, math.prod(shape)).reshape(shape)

    def picked(self, array: Array) -> Array:
        """Gives what an array has at these entries. It may lack the batch axis."""
        if array.flags.c_contiguous:
            return array.take(self.places % max(1, array.size))
        return array[np.unravel_index(self.places, self.shape)[len(self.shape) - array.ndim :]]

    def sums(self, values: Array) -> Array:
        """Adds up, for each input, a value for each of these entries."""
        return np.bincount(self.places // math.prod(self.shape[1:]), values, self.shape[0])

    def weighed(self, scores: Array) -> Array:
        """Gives the log weight of each input's uses. It is -inf if one of the entries is no fact."""
        own = self.picked(scores)
        return self.sums(np.where(own < np.inf, own, -np.inf) * self.counts)


class Ranked(NamedTuple):
    """Some proofs of each input. The scores and the uses have an axis for the proofs before that for the batch."""

    scores: Array  # -inf where there is no proof
    uses: list[UsedEntries | None]
    shown: Shown

    @staticmethod
    def of(scores: Array, dense: PerArray, shown: Shown) -> "Ranked":
        return Ranked(scores, [own if own is None else UsedEntries.of(own) for own in dense], shown)


def scaled(weights: Array, gradients: PerArray, kind: type = float) -> PerArray:
    """Weighs each input's gradient. A 0 stays 0 even under NaN, the weight of an entropy per word with no words."""
    is_plain, weighed = np.isfinite(weights).all(), PerArray()
    for own in gradients:
        column = weights.reshape(-1, *[1] * (0 if own is None else own.ndim - 1))
        factors = column if is_plain or own is None else np.where(own != 0, column, 0)
        weighed.append(own if own is None else np.multiply(factors, own, dtype=kind, casting="same_kind"))
    return weighed


class Batch(ABC):
    """The arrays hold doubles or booleans, in the plan's order. Every answer has a batch axis."""

    def __init__(
        self, program: Program, shapes: Shapes, arrays: Sequence[Array], lengths: Lengths, *, is_trial: bool = False
    ) -> None:
        """A trial's arrays were made up to answer some question about the user's, and so have no slips to look for."""
        self.program, self.shapes, self.given, self.lengths = program, shapes, arrays, lengths
        self.is_trial = self._is_checked = is_trial
        if not is_trial:
            shapes.check_indexes(arrays)
        self.is_single = False  # the user's floats and answers have no more digits than float32, so products need none

    @lazy
    def arrays(self) -> Sequence[Array]:
        """Those given, of which only the sweep can read any that hold 32-bit floats."""
        return [array.astype(float) if array.dtype == np.float32 else array for array in self.given]

    @property
    def shares_much(self) -> bool:
        """Whether the arrays that the batch shares are too large for each input to have a gradient of its own."""
        pairs = zip(self.given, self.shapes.is_batched, strict=True)
        size = sum(8 * array.size for array, is_batched in pairs if not is_batched and array.dtype.kind == "f")
        return size * self.lengths.count > _MOST_KEPT_APART

    def with_arrays(self, arrays: Sequence[Array], lengths: Lengths | None = None) -> Self:
        """Gives a trial."""
        signature = tuple((name, a.shape, a.dtype) for name, a in zip(self.shapes.names, arrays, strict=True))
        shapes = self.program.shapes(signature, is_trial=True)
        trial = type(self)(self.program, shapes, arrays, lengths or self.lengths, is_trial=True)
        trial.is_single = self.is_single
        return trial

    @property
    def own_shapes(self) -> list[tuple[int, ...]]:
        """Those of one input's arrays, in which no axis is empty."""
        return [array.shape[is_batched:] for array, is_batched in zip(self.given, self.shapes.is_batched, strict=True)]

    def check_entries(self) -> None:
        """Comes before any work on whole arrays, so it also refuses those that would not fit in memory."""
        refuse_large_broadcasts(self.shapes, self.given, self.program.options.max_memory)
        if not self._is_checked:
            refuse_bad_entries(self.program.plan, self.given, self.loses_proofs, self.lengths.batch)
            self._is_checked = True

    def loses_proofs(self, ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
        """Takes two masks of facts for each array, and says for each input whether theirs lack a proof of ours."""
        readings, is_mask = self.program.readings, self.shapes.is_mask
        is_lost = loses_proofs(readings, is_mask, ours, theirs, lambda a: self.with_arrays(a).best(), self._compare)
        return np.broadcast_to(is_lost, self.lengths.count)

    @abstractmethod
    def _compare(self, ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
        """Does as `loses_proofs` does, whatever the masks differ in."""

    @property
    @abstractmethod
    def schedule(self) -> str: ...

    @abstractmethod
    def totals(self) -> Array:
        """Gives the log of each input's total weight."""

    @abstractmethod
    def best(self) -> Array: ...

    @abstractmethod
    def counts(self) -> Array:
        """Gives the numbers of proofs."""

    @abstractmethod
    def marginals(self) -> tuple[Array, PerArray]:
        """Gives the totals, and their gradient."""

    def summed_gradient(self) -> tuple[Array, Pullback] | None:
        """Gives the totals and their gradient, if it can sum that in a shared array as it goes."""
        return None

    @abstractmethod
    def item_logs(self, relation: int, shape: tuple[int, ...]) -> Array:
        """Gives the log of each item's total weight, for those whose arguments are within a shape."""

    @abstractmethod
    def entropies(self) -> tuple[Array, Array]:
        """Gives the totals and the entropies."""

    @abstractmethod
    def entropy_gradient(self) -> PerArray: ...

    @abstractmethod
    def curvature(self, directions: PerArray) -> PerArray:
        """Gives the derivative of the marginals as the arrays move in these directions."""

    def best_uses(self) -> PerArray:
        return [own if own is None else own.dense()[0] for own in self.kbest(1).uses]

    @abstractmethod
    def samples(self, count: int, seed: int) -> tuple[Array, Ranked]:
        """Gives the totals, and the draws."""

    @abstractmethod
    def kbest(self, count: int, *, wants_uses: bool = True) -> Ranked:
        """Gives the best proofs in order. Ties are broken by content."""

    def require_room_for(self, *draws: int, are_dense: bool = True, are_listed: bool = False) -> None:
        """Refuses too many uses. What is no larger than the array itself has no limit."""
        shapes = [(*draws, self.lengths.count, *shape) for shape in self.own_shapes]
        kinds = zip(shapes, self.shapes.is_mask, self.shapes.is_batched, strict=True)
        limited = [shape for shape, is_mask, is_batched in kinds if not is_mask and (draws or not is_batched)]
        size = 8 * sum(map(math.prod, [*limited * are_dense, (*draws, self.lengths.count)]))
        size += _BYTES_OF_A_STRUCTURE * sum(draws) * are_listed
        if size > (most := self.program.options.max_memory) << 20:
            what = f"{draws[0]:,} structures" if draws else f"the marginals of {self.lengths.count:,} inputs"
            raise LimitError(
                f"{what} would take {size >> 20:,} MB, which is past the limit of {most:,} MB; "
                f"max_memory raises it. The arrays are {self.shapes}"
            )
        refuse_large_broadcasts(self.shapes, self.given, most)
