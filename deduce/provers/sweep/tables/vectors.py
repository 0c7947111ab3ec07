"""Moves values between the lanes of several vectors."""

from collections.abc import Sequence

from deduce.machine.code import LANES, Vector


def joined(vectors: Sequence[Vector], width: int) -> Vector:
    """Lays a power of two of them end to end, each at this width."""
    parts = [vector.widened(width) for vector in vectors]
    while len(parts) > 1:
        parts = [a.picked(range(2 * a.width), b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def cut(vector: Vector, width: int) -> list[Vector]:
    """Gives LANES vectors of this width, as `joined` would take them."""
    whole = vector.widened(LANES * width)
    return [whole.picked(range(first, first + width)) for first in range(0, whole.width, width)]


def transposed(rows: Sequence[Vector]) -> list[Vector]:
    """Turns a square of vectors about its diagonal, by swapping ever larger blocks across it."""
    turned, size = list(rows), 1
    while size < LANES:
        upper = [LANES + lane - size if lane & size else lane for lane in range(LANES)]
        for row in (row for row in range(LANES) if not row & size):
            first, second = turned[row], turned[row + size]
            turned[row] = first.picked(upper, second)
            turned[row + size] = first.picked([lane + size for lane in upper], second)
        size *= 2
    return turned
