"""Arrays of values in chunks, as NumPy sees them: [chunk, part, lane]."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from deduce.machine.arithmetic import Arithmetic
from deduce.machine.code import LANES
from deduce.provers.sweep.rows.registers import FIRST_UNIT, FIXED_CHUNKS
from deduce.provers.sweep.rows.tables import Array


@cache
def empty_chunk(arithmetic: type[Arithmetic]) -> Array:
    return arithmetic.nothing()[:, np.newaxis].repeat(LANES, axis=1)


@cache
def fixed_chunks(arithmetic: type[Arithmetic]) -> Array:
    """Gives an empty chunk, and for an arithmetic with lanes, one with the value one in each lane."""
    chunks = np.array([empty_chunk(arithmetic)] * FIXED_CHUNKS)
    for lane in range(LANES if arithmetic.has_lanes else 0):
        chunks[FIRST_UNIT + lane, :, lane] = arithmetic.stored(np.zeros(1))
    return chunks


def point_of(points: Array, position: int, length: int) -> Array:
    size = len(points) // (length + 1)
    return points[position * size : (position + 1) * size]


def entries_at(chunks: Array, indexes: Array) -> Array:
    return chunks[indexes // LANES, :, indexes % LANES]


def store_at(chunks: Array, indexes: Sequence[int], stored: Array) -> None:
    places = np.array(indexes, np.int64)
    chunks[places // LANES, :, places % LANES] = stored
