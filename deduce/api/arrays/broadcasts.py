"""An array that is broadcast may stand for far more entries than memory holds, and a copy of it would need them all."""

from collections.abc import Sequence

from deduce.api.arrays.shapes import Array, Shapes
from deduce.errors import LimitError


def refuse_large_broadcasts(shapes: Shapes, arrays: Sequence[Array], max_memory: int) -> None:
    """The limit is in megabytes. An array that the user holds in full has none."""
    for name, array in zip(shapes.names, arrays, strict=True):
        if (size := 8 * array.size) > max_memory << 20 and _is_broadcast(array):
            raise LimitError(
                f"{name} is broadcast, and would take {size >> 20:,} MB in full, which is past the limit of "
                f"{max_memory:,} MB; max_memory raises it. The arrays are {shapes}"
            )


def _is_broadcast(array: Array) -> bool:
    return any(stride == 0 and size > 1 for stride, size in zip(array.strides, array.shape, strict=True))
