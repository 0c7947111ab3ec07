"""The structures that a Distribution finds. Two proofs may use the same entries, so each also knows its own weight."""

import math
from collections.abc import Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import frozen

from deduce.api.arrays.batch import Batch, PerArray, Ranked, UsedEntries
from deduce.api.arrays.batch_axes import nested
from deduce.api.arrays.gold import most_uses
from deduce.api.arrays.libraries import Form, outside_any_graph
from deduce.api.arrays.losses import as_scores
from deduce.api.arrays.posterior import GREATEST_LOG, Posterior, require_divisor
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.shown import Shown
from deduce.errors import DeduceError, LimitError, unknown_choice
from deduce.provers.common.array_facts import is_there
from deduce.support.lazy import lazy


@frozen(eq=False)
class Origin:
    """What must be the same in two Distributions for a proof of one to mean anything in the other."""

    texts: tuple[object, ...]
    names: list[str]
    shapes: list[tuple[int, ...]]
    is_mask: list[bool]
    is_shared: list[bool]  # so that its uses are larger than itself
    batch: tuple[int, ...]
    lengths: list[list[int]]
    # Which facts there are, in each array whose uses do not show all that a proof needs of it.
    conditions: PerArray
    max_memory: int

    @staticmethod
    def of(batch: Batch) -> "Origin":
        readings, shapes = batch.program.readings, batch.shapes
        conditions = [
            is_there(array) if is_mask or relation in readings.tested else None
            for relation, array, is_mask in zip(readings.arrays, batch.arrays, shapes.is_mask, strict=True)
        ]
        texts, most, table = batch.program.texts, batch.program.options.max_memory, batch.lengths.table.tolist()
        is_shared = [not is_batched for is_batched in shapes.is_batched]
        return Origin(
            texts, shapes.names, shapes.own, shapes.is_mask, is_shared, batch.lengths.batch, table, conditions, most
        )

    def fits(self, batch: Batch) -> bool:
        theirs = batch.program.texts, batch.shapes.own, batch.shapes.is_mask, batch.lengths.table.tolist()
        return (self.texts, self.shapes, self.is_mask, self.lengths) == theirs and self.batch == batch.lengths.batch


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

    @staticmethod
    def all_of(batch: Batch, origin: Origin, ranked: Ranked) -> "list[Proofs]":
        parts = [own.split() if own else None for own in ranked.uses]
        return [
            Proofs.of(batch, origin, row, [own[k] if own else None for own in parts])
            for k, row in enumerate(ranked.scores)
        ]

    def filled(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Makes the arrays of a structure that have not been read."""
        return {name: self.dense(self.origin.names.index(name)) if own is ... else own for name, own in given.items()}

    def dense(self, place: int) -> Array:
        """Gives the uses of one array in the user's shape. An empty axis was given one entry, which is cut off."""
        uses, shape = self.uses[place], self.origin.shapes[place]
        assert uses
        if self.origin.is_shared[place] and (size := 8 * math.prod(uses.shape)) > self.origin.max_memory << 20:
            raise LimitError(
                f"a structure's {self.origin.names[place]} would take {size >> 20:,} MB, which is past the limit of "
                f"{self.origin.max_memory:,} MB; max_memory raises it, and its indices take far less"
            )
        return uses.dense()[(slice(None), *map(slice, shape))].reshape(self.origin.batch + shape)

    def are_shown_by(self, given: Mapping[str, Any]) -> bool:
        """Says whether the arrays are still as they were handed out."""
        own = zip(self.origin.names, self.origin.shapes, self.uses, strict=True)
        expected = {name: (shape, uses) for name, shape, uses in own if uses is not None}
        if given.keys() != expected.keys():
            return False
        for name, (shape, uses) in expected.items():
            if (array := given[name]) is not ...:
                if array.shape != (*self.origin.batch, *shape) or np.count_nonzero(array != 0) != len(uses.places):
                    return False
                if not np.array_equal(array.take(uses.places), uses.counts):
                    return False
        return True


if TYPE_CHECKING:
    _Dict = dict[str, Any]
else:

    class _Dict(MutableMapping, dict):
        """A dict that reads every value through `__getitem__`, as a plain one does not."""

        __getitem__, __setitem__, __delitem__ = dict.__getitem__, dict.__setitem__, dict.__delitem__
        __contains__, __len__, __reversed__, keys = dict.__contains__, dict.__len__, dict.__reversed__, dict.keys

        def __iter__(self):
            """Python copies a dict as it is held, unless this is its own."""
            return dict.__iter__(self)

        def __repr__(self):
            return repr(dict(self))


class Structure(_Dict):
    """By the name of each array that is not a mask, the number of times that a proof uses each entry.

    An array is made when it is first read. Until then the dict holds `...` in its place.
    """

    def __init__(self, proofs: Proofs, shown: Shown, rank: int, form: Form, held: Mapping[str, Any]) -> None:
        super().__init__(held)
        self.proofs, self._shown, self._rank, self._form = proofs, shown, rank, form

    @staticmethod
    def all_of(batch: Batch, ranked: Ranked, form: Form) -> "list[Structure]":
        origin = Origin.of(batch)
        unread = {name: ... for name, own in zip(origin.names, ranked.uses, strict=True) if own is not None}
        proofs = Proofs.all_of(batch, origin, ranked)
        return [Structure(own, ranked.shown, rank, form, unread) for rank, own in enumerate(proofs)]

    @lazy
    @outside_any_graph
    def trees(self) -> Any:
        """Each input's tree, or None if it has no proof."""
        return nested(self._shown.trees(self._rank), self.proofs.origin.batch)

    @lazy
    def heads(self) -> Any:
        """Each word's head: [batch, length]. It is 0 for the root, and -1 for none."""
        return self._by_word(is_arc=True)

    @lazy
    def tags(self) -> Any:
        """Each word's tag: [batch, length]. It is -1 for none."""
        return self._by_word(is_arc=False)

    @outside_any_graph
    def indices(self, name: str) -> Any:
        """Gives, for each input, the entries that its proof uses, in order and as often as each is: [uses, axes]."""
        own = {name: uses for name, uses in zip(self.proofs.origin.names, self.proofs.uses, strict=True) if uses}
        if name not in own:
            raise unknown_choice("array of floats", str(name), own)
        return nested(list(map(self._form.integers, own[name].indexes())), self.proofs.origin.batch)

    @outside_any_graph
    def _by_word(self, *, is_arc: bool) -> Any:
        table = self._shown.by_word(self._rank, is_arc=is_arc)
        return self._form.integers(table.reshape(*self.proofs.origin.batch, table.shape[1]))

    @property
    def held(self) -> dict[str, Any]:
        return dict(dict.items(self))

    @outside_any_graph
    def __getitem__(self, name: str) -> Any:
        if dict.__getitem__(self, name) is ...:
            self[name] = self._form.floats(self.proofs.dense(self.proofs.origin.names.index(name)))
        return dict.__getitem__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Structure, (self.proofs, self._shown, self._rank, self._form, self.held)


class OneProof(Posterior):
    """Some proofs as the only ones of a batch, whose arrays may not be those that they were found under."""

    def __init__(self, whole: Posterior, proofs: Proofs) -> None:
        super().__init__(batch := whole.batch)
        require_divisor(whole.totals)
        if np.isnan(proofs.constants).any():
            raise DeduceError(
                f"this structure was found at a score past ±{GREATEST_LOG:g}, so its weight has no digits"
            )
        self._uses, self.totals = proofs.uses, _scores(batch, proofs.uses) + proofs.constants
        if any(facts is not None for facts in proofs.origin.conditions):
            self.totals[_are_ruled_out(whole, proofs.origin, self.marginals, self.totals > -np.inf)] = -np.inf

    @property
    def marginals(self) -> PerArray:
        return [uses and uses.dense() for uses in self._uses]

    def expect_gradient(self) -> None:
        pass

    def pullback(self, weights: Array) -> PerArray:
        pairs = zip(self._uses, self.batch.shapes.is_batched, strict=True)
        return [
            uses and uses._replace(shape=(1, *uses.shape)).weighed_sum(weights, over_batch=not is_batched)
            for uses, is_batched in pairs
        ]

    def curvature(self, directions: PerArray) -> PerArray:
        return [uses and np.zeros(uses.shape) for uses in self._uses]


def _scores(batch: Batch, uses: Sequence[UsedEntries | None]) -> Array:
    """Gives the log weight that each input's proof has from the arrays."""
    parts = (own.weighed(array) for array, own in zip(batch.arrays, uses, strict=True) if own is not None)
    return sum(parts, np.zeros(batch.lengths.count))


def _are_ruled_out(whole: Posterior, origin: Origin, uses: PerArray, has_entries: Array) -> Array:
    """Says for each input whether its proof fails a side condition here, or a mask that is a factor."""
    batch = whole.batch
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
