"""An arithmetic that sweeps two sets of facts at once, to find whether the second lacks a proof that the first has.

Totals and counts cannot say so, since one lost proof among very many changes neither in floats.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Arithmetic, Floats, Value
from deduce.machine.code import Vector

_IN_BOTH, _ONLY_OURS, _ONLY_THEIRS = 0.0, 1.0, 2.0
IS_LOST = 2  # the place of that part in a value


def paired(ours: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> Floats:
    """Gives the entries that `Difference` reads, for two masks that say which facts each side has."""
    return np.where(ours, np.where(theirs, _IN_BOTH, _ONLY_OURS), np.where(theirs, _ONLY_THEIRS, -math.inf))


class Difference(Arithmetic):
    """Each part is 0 or 1: whether we prove an item, whether they do, and whether they lack one of our proofs of it."""

    parts = 3

    def absent(self, width: int = 1) -> Value:
        return (self.code.constant(0, width),) * self.parts

    def one(self) -> Value:
        return self.code.constant(1), self.code.constant(1), self.code.constant(0)

    def is_present(self, value: Value) -> Vector:
        return value[0] + value[1] > 0

    def only(self, mask: Vector, value: Value) -> Value:
        return tuple(mask.choose(part, 0) for part in value)

    def of_fact(self, number: Vector) -> Value:
        return self.only(number > -math.inf, self.one())

    def of_entry(self, number: Vector, direction: Callable[[], Vector]) -> Value:
        both, ours, theirs = ((number == code).choose(1, 0) for code in (_IN_BOTH, _ONLY_OURS, _ONLY_THEIRS))
        return both + ours, both + theirs, ours

    def of_condition(self, value: Value, *, is_negated: bool) -> Value:
        """Gives a side condition as a factor. It is lost only if it fails for them, whatever its witnesses are."""
        one = self.code.constant(1)
        ours, theirs = (one - part if is_negated else part for part in value[:IS_LOST])
        return ours, theirs, ours * (one - theirs)

    def times(self, a: Value, b: Value) -> Value:
        return a[0] * b[0], a[1] * b[1], (a[IS_LOST] * b[0]).at_least(a[0] * b[IS_LOST])

    def plus(self, term: Value, total: Value) -> Value:
        return tuple(map(Vector.at_least, term, total))

    def star(self, value: Value) -> Value:
        return *self.one()[:IS_LOST], value[IS_LOST]
