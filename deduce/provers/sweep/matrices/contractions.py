"""Sums of products of arrays whose axes are named by letters, as in `einsum`, but sure to use BLAS where it serves."""

import math
from collections.abc import Sequence
from functools import cache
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
        order, index = _rearrangement(self.axes, axes)
        return self.array.transpose(order)[index]  # type: ignore[no-any-return]

    def size_of(self, axes: str) -> int:
        return math.prod(self.array.shape[self.axes.index(axis)] for axis in axes)


@cache
def _rearrangement(own: str, wanted: str) -> tuple[list[int], Any]:
    order = [own.index(axis) for axis in wanted if axis in own]
    return order, (*(slice(None) if axis in own else None for axis in wanted), ...)


@cache
def _among(axes: str, others: str) -> str:
    return "".join(axis for axis in axes if axis in others)


@cache
def _without(axes: str, others: str) -> str:
    return "".join(axis for axis in axes if axis not in others)


def _times(one: Named, other: Named) -> Named:
    axes = _without(one.axes, other.axes) + other.axes
    return Named(axes, one.along(axes) * other.along(axes))


def contracted(weights: Named, operands: Sequence[Named], kept: str, size: int) -> Array:
    """Sums the product of small weights and at most two operands, to about this size, along all axes but those kept."""
    if len(operands) < 2:
        return _contracted(weights, operands[0] if operands else Named("", np.ones((), weights.array.dtype)), kept)
    first, second = sorted(operands, key=lambda own: (bool(_without(weights.axes, own.axes)), own.array.size))
    if not _without(weights.axes, kept) and (size < first.array.size or _without(weights.axes, first.axes)):
        return _contracted(first, second, kept) * weights.along(kept)
    return _contracted(_times(weights, first), second, kept)


def _contracted(one: Named, other: Named, kept: str) -> Array:
    one, other = _without_lone_axes(one, other.axes + kept), _without_lone_axes(other, one.axes + kept)
    if one.array.size > other.array.size:  # the larger keeps the order of its axes, and so needs no copy
        one, other = other, one
    summed, both = _without(_among(other.axes, one.axes), kept), _among(_among(kept, one.axes), other.axes)
    rows, columns = _without(one.axes, other.axes), _without(other.axes, one.axes)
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
    if not (lone := _without(own.axes, others)):
        return own
    return Named(_among(own.axes, others), np.asarray(own.array.sum(tuple(map(own.axes.index, lone)))))
