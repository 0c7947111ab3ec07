"""Carries a semiring's values into an arithmetic and back, for every compiled prover."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from deduce.machine.arithmetic import Arithmetic, Best, Entropy, Floats, Own, Residue, Total
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI, Semiring

_BUILT_IN: dict[Semiring[Any], type[Arithmetic]] = {VITERBI: Best, BOOLEAN: Best, INSIDE: Total, COUNTING: Total}


class Encoding(NamedTuple):
    """A value becomes a *number*, which is a log, a residue or a user's own floats. The arithmetic stores that."""

    semiring: Semiring[Any]
    arithmetic: type[Arithmetic]
    parameter: int = 0  # a modulus, or the address of a user's compiled semiring
    value_of: Callable[[list[float]], Any] = tuple  # makes a user's value from its floats

    @staticmethod
    def built_in(semiring: Semiring[Any]) -> "Encoding | None":
        """Under counting the numbers are the counts' logs, which say how many residues are needed."""
        return Encoding(semiring, _BUILT_IN[semiring]) if semiring in _BUILT_IN else None

    @staticmethod
    def of_residues(modulus: int) -> "Encoding":
        return Encoding(COUNTING, Residue, modulus)

    @property
    def is_own(self) -> bool:
        return issubclass(self.arithmetic, Own)

    @property
    def modulus(self) -> int:
        """Is 0 unless the numbers are residues."""
        return self.parameter if self.arithmetic is Residue else 0

    def numbers(self, values: Iterable[Any]) -> Floats:
        """Takes values that are not zero."""
        if self.semiring in (VITERBI, INSIDE):
            return np.asarray(values if isinstance(values, np.ndarray) else list(values), float)
        if self.arithmetic is Residue:
            return np.array([1 if count == math.inf else (count - 1) % self.parameter + 1 for count in values], float)
        if self.is_own:
            parts = self.arithmetic.parts
            rows = [value if isinstance(value, tuple) else (value,) * parts for value in values]  # a NaN stands alone
            return np.array(rows, float).reshape(-1, parts)
        assert self.semiring.log
        return np.array(list(map(self.semiring.log, values)), float)

    def from_logs(self, logs: Any) -> Floats:
        """Gives the numbers for some positive weights."""
        if self.semiring in (VITERBI, INSIDE):
            return np.asarray(logs, float)
        if not self.is_own:
            return self.numbers([self.semiring.one]).repeat(len(logs))
        return self.numbers(map(self.semiring.from_log, np.asarray(logs).tolist()))

    def stored(self, values: Iterable[Any]) -> Floats:
        return self.arithmetic.stored(self.numbers(values))

    def values(self, numbers: Floats) -> list[Any]:
        """Reverses `numbers`, but leaves the logs and the residues of counts as they are."""
        if not self.is_own:
            return list(numbers.tolist())
        return [parts[0] if math.isnan(parts[0]) else self.value_of(parts) for parts in numbers.tolist()]


OF_SCORES, OF_TOTALS, OF_ENTROPIES = Encoding(VITERBI, Best), Encoding(INSIDE, Total), Encoding(INSIDE, Entropy)
