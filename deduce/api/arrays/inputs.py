"""One Distribution's rules, arrays and lengths, checked, and in the form that its sweeps read."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from deduce.api.arrays.batch_axes import Axes, axes_of_lengths, batch_of, folded, leading_axes, summed_to
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.parsed import GrammarProgram, Parsed, checked_lengths
from deduce.api.arrays.posterior import Posterior
from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array, Lengths, Shapes, Signature, in_doubles, stays_single, whole_numbers
from deduce.api.arrays.swept import Swept
from deduce.errors import DeduceError
from deduce.rules.plan import Plan


class Inputs:
    """`batch` is the shape of the user's batch. It is found from the arrays and the lengths, unless it is given."""

    def __init__(self, program: Program, arrays: Mapping[str, Array], lengths: Any, batch: Axes | None = None) -> None:
        signature = _signature(arrays)
        self._leading, are_plain = _leading_axes(program.plan, signature)
        if batch is None and not are_plain:
            batch = _batch_to_fold(program, self._leading, lengths)
        if batch:
            arrays = {name: folded(array, self._leading[name], batch) for name, array in arrays.items()}
            signature = _signature(arrays)
        self.shapes = shapes = program.shapes(signature)
        doubles = list(map(arrays.__getitem__, shapes.names))
        if not shapes.are_ready:
            doubles = [a if stays_single(a) else in_doubles(a, own) for a, own in zip(doubles, shapes.own, strict=True)]
        if isinstance(program, GrammarProgram):
            if batch and batch != (len(program.sentences),):
                raise DeduceError(f"there are {len(program.sentences)} sentences for a batch of shape {batch}")
            self.posterior = Posterior(Parsed(program, shapes, doubles, known := checked_lengths(program, shapes)))
        else:
            known = _folded_lengths(program.plan, shapes, lengths, batch) if batch else shapes.lengths(lengths)
            self.posterior = Posterior((Swept if program.sweeper else Charted)(program, shapes, doubles, known))
        self.program, self.lengths, self.batch = program, known, known.batch

    @property
    def weighted(self) -> list[int]:
        """The places of the arrays that are not masks."""
        return [place for place, is_mask in enumerate(self.shapes.is_mask) if not is_mask]

    @property
    def given_lengths(self) -> Array:
        table = self.lengths.table
        return table.reshape((*self.batch, 2) if table.shape[1] == 2 else self.batch)

    def given_shape(self, name: str) -> tuple[int, ...]:
        return (*self._leading[name], *self.shapes.own[self.shapes.names.index(name)])

    def cut(self, place: int, entries: Array) -> Array:
        """An array with an empty axis was given one entry along it, which this cuts off a batch of its entries."""
        return entries[(slice(None), *map(slice, self.shapes.own[place]))]

    def gradient_in(self, name: str, gradient: Array) -> Array:
        """Gives a batch's gradient the shape of the user's array."""
        return summed_to(self.cut(self.shapes.names.index(name), gradient), self._leading[name], self.batch)

    def direction_in(self, name: str, direction: Array) -> Array | None:
        """Does the reverse. The batch axis is left out if the array is shared."""
        return folded(direction, self._leading[name], self.batch) if direction.size else None


def _signature(arrays: Mapping[str, Array]) -> Signature:
    return tuple([(name, array.shape, array.dtype) for name, array in arrays.items()])


@lru_cache(maxsize=256)
def _leading_axes(plan: Plan, signature: Signature) -> tuple[dict[str, Axes], bool]:
    """Also says whether it is plain from them alone that nothing needs folding."""
    leading = leading_axes(plan, {name: shape for name, shape, _ in signature})
    return leading, all(len(axes) < 2 and axes != (1,) for axes in leading.values())


def _batch_to_fold(program: Program, leading: Mapping[str, Axes], lengths: Any) -> Axes | None:
    of_lengths: Axes = ()
    if isinstance(program, GrammarProgram):
        of_lengths = (len(program.sentences),)
    elif lengths is not None and type(lengths) is not int:
        of_lengths = axes_of_lengths(program.plan, whole_numbers(lengths).shape)
    batch = batch_of(leading, of_lengths)
    return None if batch == (1,) else batch


def _folded_lengths(plan: Plan, shapes: Shapes, given: Any, batch: Axes) -> Lengths:
    numbers = whole_numbers(0 if given is None else given)
    if (axes := axes_of_lengths(plan, numbers.shape)) and (len(axes) > 1 or axes != batch):
        one = numbers.shape[len(axes) :]
        given = np.broadcast_to(numbers, (*batch, *one)).reshape(math.prod(batch), *one)
    table = shapes.lengths(given).table
    return Lengths(np.broadcast_to(table, (math.prod(batch), table.shape[1])), True, batch)
