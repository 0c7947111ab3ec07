"""Sums of products of arrays whose axes are named by letters, as in `einsum`, but sure to use BLAS where it serves."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Named(NamedTuple):
    axes: str
    array: Array

    def along(self, axes: str) -> Array:
        """Gives a view with these axes, which must include its own. Any other has the size 1."""
        if axes == self.axes:
            return self.array
        ordered = self.array.transpose([self.axes.index(axis) for axis in axes if axis in self.axes])
        return ordered[(*(slice(None) if axis in self.axes else None for axis in axes), ...)]

    def size_of(self, axes: str) -> int:
        return math.prod(self.array.shape[self.axes.index(axis)] for axis in axes)


def times(one: Named, other: Named) -> Named:
    axes = "".join(axis for axis in one.axes if axis not in other.axes) + other.axes
    return Named(axes, one.along(axes) * other.along(axes))


def contracted(weights: Named, operands: Sequence[Named], kept: str, size: int) -> Array:
    """Sums the product of small weights and at most two operands, to about this size, along all axes but those kept."""
    if len(operands) < 2:
        return _contracted(weights, operands[0] if operands else Named("", np.ones((), weights.array.dtype)), kept)
    first, second = sorted(operands, key=lambda own: (not set(weights.axes) <= set(own.axes), own.array.size))
    if set(weights.axes) <= set(kept) and (size < first.array.size or not set(weights.axes) <= set(first.axes)):
        return _contracted(first, second, kept) * weights.along(kept)
    return _contracted(times(weights, first), second, kept)


def _contracted(one: Named, other: Named, kept: str) -> Array:
    one, other = _without_lone_axes(one, other.axes + kept), _without_lone_axes(other, one.axes + kept)
    if one.array.size > other.array.size:  # the larger keeps the order of its axes, and so needs no copy
        one, other = other, one
    summed = "".join(axis for axis in other.axes if axis in one.axes and axis not in kept)
    both = "".join(axis for axis in kept if axis in one.axes and axis in other.axes)
    rows, columns = ("".join(axis for axis in own.axes if axis not in summed + both) for own in (one, other))
    if not summed:
        return one.along(kept) * other.along(kept)
    if not rows and not columns:
        return Named(both, np.einsum(f"{one.axes},{other.axes}->{both}", one.array, other.array)).along(kept)
    if rows and columns and kept.index(rows[-1]) > kept.index(columns[-1]):  # so that the result lies as it is kept
        one, other, rows, columns = other, one, columns, rows
    left, right = one.along(both + rows + summed), other.along(both + summed + columns)
    stack, inner = left.shape[: len(both)], one.size_of(summed)
    product = left.reshape(*stack, -1, inner) @ right.reshape(*stack, inner, -1)
    shape = left.shape[: len(both + rows)] + right.shape[len(both + summed) :]
    return Named(both + rows + columns, product.reshape(shape)).along(kept)


def _without_lone_axes(own: Named, others: str) -> Named:
    lone = tuple(place for place, axis in enumerate(own.axes) if axis not in others)
    return Named("".join(axis for axis in own.axes if axis in others), np.asarray(own.array.sum(lone))) if lone else own
