"""Finds the equal rows of some columns of integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def distinct_rows(*columns: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Numbers the different rows of some columns. Gives the last place of each number, and each row's number."""
    keys, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        least = int(column.min(initial=0))
        step = int(column.max(initial=0)) - least + 1
        if size * step >= 1 << 62:
            keys, size = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, size = keys * step + column - least, size * step
    distinct, numbers = np.unique(keys, return_inverse=True)
    places = np.zeros(len(distinct), np.int64)
    places[numbers] = np.arange(len(keys))
    return places, numbers
