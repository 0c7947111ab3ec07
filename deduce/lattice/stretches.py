"""Semirings that remember the stretches of path behind each of a lattice's facts.

A prover takes a fact as one number, though empty and parallel arcs may give many ways to read its word. A count has
each of them, so a k-best list and an entropy must too.
"""

import math
import operator
from itertools import count

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from deduce.lattice.groups import Ints
from deduce.semirings import Semiring
from deduce.support import limits

_BYTES_FOR_A_CHOICE = 400


@frozen(eq=False)
class Stretches:
    """A set of stretches, packed. Each way has its best score and its parts; a single stretch has no ways."""

    score: float
    ways: "tuple[tuple[float, tuple[Stretches, ...]], ...]" = ()


class Packing(Semiring[Stretches]):
    """Its values hold every choice that was made, so each use takes a new one, which watches the limit on memory."""

    def __init__(self) -> None:
        zero, one = Stretches(-math.inf), Stretches(0.0)
        super().__init__(zero=zero, one=one, plus=self._either, times=_both, weight=lambda w: Stretches(math.log(w)))
        self._choices = count()

    def from_log(self, log_weight: float) -> Stretches:
        return Stretches(log_weight)

    def _either(self, first: Stretches, second: Stretches) -> Stretches:
        limits.in_force().check_bytes(next(self._choices) * _BYTES_FOR_A_CHOICE, "listing the lattice's paths")
        return Stretches(max(first.score, second.score), ((first.score, (first,)), (second.score, (second,))))


def _both(first: Stretches, second: Stretches) -> Stretches:
    score, parts = first.score + second.score, tuple(part for part in (first, second) if part.ways)
    return Stretches(score, ((score, parts),) if parts else ())


def mixed_runs(terms: NDArray[np.complex128], firsts: Ints) -> NDArray[np.complex128]:
    """Sums each run under MIXING. It adds only what is positive, so no entropy loses digits to a large log."""
    sizes = np.diff(firsts, append=len(terms))
    heaviest = np.maximum.reduceat(terms.real, firsts)
    losses = heaviest.repeat(sizes) - terms.real
    odds = np.exp(-losses)
    ties = np.add.reduceat(losses == 0, firsts, dtype=int) - 1
    others = ties + np.add.reduceat(odds * (losses > 0), firsts)  # the odds of all but one of the heaviest
    within = np.add.reduceat(odds * (terms.imag + losses), firsts) / (1 + others)
    totals: NDArray[np.complex128] = heaviest + np.log1p(others) + 1j * (np.log1p(others) + within)
    return totals


# A value is the log of some stretches' total weight, and the entropy in nats of a choice among them. A product adds
# both, so they are the two parts of a complex number, and a column of them is a plain array.
MIXING = Semiring[complex](
    zero=complex(-math.inf),
    one=0j,
    plus=lambda first, second: mixed_runs(np.array([first, second]), np.array([0])).item(),
    times=operator.add,
    weight=lambda weight: complex(math.log(weight)),
)
