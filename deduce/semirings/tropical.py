"""The least and the greatest sum of weights: `min-plus` and `max-plus`.

Both are Viterbi over other scores. A weight's score is the weight itself under `max-plus`, and its negation under
`min-plus`. So the provers need not know of them, and whatever reads a Viterbi chart reads theirs.
"""

import operator
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from deduce.semirings.base import Semiring, Weighed
from deduce.semirings.builtin import BuiltIn
from deduce.semirings.viterbi import VITERBI

# Scores are floats. This leaves room for a sum of 1e18 of them.
_MAX_EXPONENT = 290


class Tropical(BuiltIn[float]):
    """`sign` times a weight is its score."""

    def __init__(self, name: str, sign: int) -> None:
        super().__init__(
            name=name,
            summary=f"The {'greatest' if sign > 0 else 'least'} sum of a proof's weights, which may be 0 or negative.",
            zero=VITERBI.zero,
            one=VITERBI.one,
            plus=max,
            times=operator.add,
            from_log=float,
            log=float,
            shown=self._sum_of_weights,
            solve_cycle=VITERBI.solve_cycle,
        )
        self.sign, self.scale = sign, name
        self.weight = lambda weight: sign * weight

    @property
    def proved_in(self) -> Semiring[Any]:
        return VITERBI

    def from_written(self, weight: Decimal) -> Weighed[float]:
        if weight and not -_MAX_EXPONENT <= weight.adjusted() < _MAX_EXPONENT:
            raise ValueError(f"{self.name} takes 0, and weights of a size from 1e-{_MAX_EXPONENT} to 1e{_MAX_EXPONENT}")
        score = self.sign * float(weight) + 0.0
        return Weighed(score, score)

    def merged(self, weights: Sequence[Decimal]) -> Sequence[Decimal]:
        return [max(weights) if self.sign > 0 else min(weights)]

    def _sum_of_weights(self, score: float) -> float:
        """Provers add in different orders, so the digits that only rounding sets are left out."""
        total = self.sign * float(score) + 0.0
        return total if total.is_integer() else float(f"{total:.15g}")


MIN_PLUS, MAX_PLUS = Tropical("min-plus", -1), Tropical("max-plus", 1)
