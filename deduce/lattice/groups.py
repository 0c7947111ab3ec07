"""Sorting, grouping and joining the rows of NumPy columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Selection = Ints | Flags | slice


class Groups(NamedTuple):
    """`order` lists rows so that those with equal keys lie together. `firsts` has where in it each group begins."""

    order: Ints
    firsts: Ints

    @property
    def leaders(self) -> Ints:
        """The first row of each group."""
        return self.order[self.firsts]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.firsts, append=len(self.order))

    @property
    def has_ties(self) -> bool:
        return len(self.firsts) < len(self.order)

    def first_repeat(self) -> tuple[int, int] | None:
        """Finds the first row whose keys are those of an earlier one. Returns the earlier row, and that one."""
        if not self.has_ties:
            return None
        tied = self.firsts[self.sizes > 1]
        first = tied[self.order[tied + 1].argmin()]
        return int(self.order[first]), int(self.order[first + 1])


def grouped(*keys: Ints) -> Groups:
    """Sorts rows by the first key, then by the next, and then by their own numbers. No key is negative."""
    packed = keys[0].astype(np.int64)
    for key in keys[1:]:
        span = int(key.max(initial=0)) + 1
        if (int(packed.max(initial=0)) + 1) * span >= 1 << 63:
            packed = np.unique(packed, return_inverse=True)[1]
        packed = packed * span + key
    order = packed.argsort(kind="stable")
    return Groups(order, changes(packed[order]))


def changes(values: Ints) -> Ints:
    """Finds where each run of equal values begins."""
    is_new = np.ones(len(values), bool)
    is_new[1:] = values[1:] != values[:-1]
    return is_new.nonzero()[0]


def members(firsts: Ints, counts: Ints) -> Ints:
    """Lists the integers in some ranges, one range after another."""
    listed: Ints = (firsts + counts - counts.cumsum()).repeat(counts)
    listed += np.arange(len(listed))
    return listed


def spread(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Lists the members of some ranges. Returns the number of each member's range, and the member."""
    return np.arange(len(counts)).repeat(counts), members(firsts, counts)


def numbering(chosen: Ints, size: int) -> Ints:
    """Gives each number below `size` its index in `chosen`, or -1."""
    numbers = np.full(size, -1)
    numbers[chosen] = np.arange(len(chosen))
    return numbers


def first_row(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None
