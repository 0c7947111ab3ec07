"""Solves the equations among the narrow items of one point, once a kernel has found which of their terms hold.

They may be of any degree, so Python solves them. Most programs have the same ones at every position.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from deduce.semirings import Semiring
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs
from deduce.support.graphs import reachable

_MOST_KNOWN = 256
_Terms = Mapping[int, list[tuple[Any, Sequence[int]]]]


class Solution(NamedTuple):
    terms: _Terms  # by label
    values: Mapping[int, Any]

    def outside(self, direct: Mapping[int, float]) -> dict[int, float]:
        """Gives the labels' whole outside weights, from those that they have by uses elsewhere. All are logs."""
        needed = reachable(direct, lambda label: [x for _, factors in self.terms.get(label, ()) for x in factors])
        uses: dict[int, list[tuple[float, Sequence[int]]]] = {label: [] for label in needed}
        for label, log in direct.items():
            uses[label].append((log, ()))
        for head in sorted(needed):
            for coefficient, factors in self.terms.get(head, ()):
                for place, factor in enumerate(factors):
                    others = (self.values[other] for k, other in enumerate(factors) if k != place)
                    uses[factor].append((math.fsum([coefficient, *others]), [head]))
        return sum_proofs(sorted(needed), uses.__getitem__, ROUGH_INSIDE)


class Solved(NamedTuple):
    """A solution as a kernel stores it. There is none where no term holds."""

    solution: Solution | None
    labels: Any
    stored: Any
    is_in_doubt: bool


class TermSolver:
    def __init__(self, terms: Sequence[tuple[int, Sequence[int]]]) -> None:
        self._terms = terms
        self.labels = sorted({label for head, factors in terms for label in (head, *factors)})
        self.known: dict[Hashable, Solved] = {}  # by an encoding, and the bytes of the constants and coefficients

    def remember(self, key: Hashable, solved: Solved) -> Solved:
        if len(self.known) >= _MOST_KNOWN:
            self.known.clear()
        return self.known.setdefault(key, solved)

    def solve(
        self, semiring: Semiring[Any], constants: Sequence[tuple[int, Any]], coefficients: Sequence[tuple[int, Any]]
    ) -> Solution:
        """Each constant comes with its label, and each coefficient with its term's number."""
        terms: dict[int, list[tuple[Any, Sequence[int]]]] = defaultdict(list)
        for label, constant in constants:
            terms[label].append((constant, ()))
        for number, coefficient in coefficients:
            head, factors = self._terms[number]
            terms[head].append((coefficient, factors))
        return Solution(terms, sum_proofs(list(terms), terms.__getitem__, semiring))
