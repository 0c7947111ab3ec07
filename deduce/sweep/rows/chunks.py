"""Arrays of values in chunks, as NumPy sees them: [chunk, part, lane]."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from deduce.machine.code import LANES
from deduce.sweep.arithmetic import Arithmetic
from deduce.sweep.rows.registers import FIRST_UNIT, FIXED_CHUNKS
from deduce.sweep.rows.tables import Array


@cache
def empty_chunk(arithmetic: type[Arithmetic]) -> Array:
    return arithmetic.stored(np.full(LANES, arithmetic.absent_number)).T


@cache
def fixed_chunks(arithmetic: type[Arithmetic]) -> Array:
    """Only arithmetics with lanes, whose one is the number 0, use those after the first."""
    numbers = np.full((FIXED_CHUNKS, LANES), arithmetic.absent_number)
    np.fill_diagonal(numbers[FIRST_UNIT:], 0.0)
    return arithmetic.stored(numbers).swapaxes(1, 2)


def point_of(points: Array, position: int, length: int) -> Array:
    size = len(points) // (length + 1)
    return points[position * size : (position + 1) * size]


def entries_at(chunks: Array, indexes: Array) -> Array:
    return chunks[indexes // LANES, :, indexes % LANES]


def store_at(chunks: Array, numbers: Mapping[int, Any], arithmetic: type[Arithmetic]) -> None:
    indexes = np.array(list(numbers), np.int64)
    chunks[indexes // LANES, :, indexes % LANES] = arithmetic.stored(np.array(list(numbers.values()), float))
