"""A batch may have any number of axes. Everything below a Distribution sees them folded into one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError
from deduce.rules.inputs import FINAL
from deduce.rules.plan import Plan

Axes = tuple[int, ...]


def leading_axes(plan: Plan, shapes: Mapping[str, Sequence[int]]) -> dict[str, Axes]:
    """Gives the axes that each array has before those that the rules declare."""
    declared = {array.name: len(array.axes) for array in plan.arrays.values()}
    return {name: tuple(shape[: max(0, len(shape) - declared.get(name, len(shape)))]) for name, shape in shapes.items()}


def axes_of_lengths(plan: Plan, shape: Sequence[int]) -> Axes:
    return tuple(shape[:-1] if plan.relations[FINAL].arity == 2 else shape)


def batch_of(leading: Mapping[str, Axes], lengths: Axes) -> Axes:
    """Gives the batch's shape. Whatever has batch axes must have them all, so that none is matched by a guess."""
    given = {name: axes for name, axes in leading.items() if axes}
    count = max([1, *map(len, given.values())])
    if lengths:
        given["lengths"] = lengths
    batch = [1] * count if given else []
    for axes in given.values():
        if len(axes) != count or any(
            size != 1 and known != 1 and size != known for size, known in zip(axes, batch, strict=False)
        ):
            found = ", ".join(f"{name} has {own}" for name, own in given.items())
            raise DeduceError(
                f"the batch axes disagree: {found}; each must have all of them or none, and a size of 1 is shared"
            )
        batch = [known if size == 1 else size for size, known in zip(axes, batch, strict=True)]
    return tuple(batch)


def folded(array: Array, leading: Axes, batch: Axes) -> Array:
    """Gives an array with one batch axis, or with none if every input has the same."""
    own = array.shape[len(leading) :]
    if math.prod(leading) == 1:
        return array.reshape(own)
    return np.broadcast_to(array, (*batch, *own)).reshape(math.prod(batch), *own)


def summed_to(gradient: Array, leading: Axes, batch: Axes) -> Array:
    """Takes a gradient with one batch axis, and sums it along the axes that its array shares."""
    own = gradient.shape[1:]
    if len(gradient) == math.prod(leading):
        return gradient.reshape((*leading, *own))
    shared = tuple(axis for axis in range(len(batch)) if not leading or leading[axis] == 1)
    return np.reshape(gradient.reshape(*batch, *own).sum(axis=shared), (*leading, *own))


def nested(values: list[Any], batch: Axes) -> Any:
    """Gives lists within lists, in the shape of the batch."""
    if len(batch) < 2:
        return values if batch else values[0]
    step = math.prod(batch[1:])
    return [nested(values[k * step : (k + 1) * step], batch[1:]) for k in range(batch[0])]
