"""Keeps the elimination of each linear cycle, since the same one comes again in cell after cell."""

import math

from deduce.machine.arithmetic import Entropy
from deduce.machine.cycles import LARGEST_DENSE, Matrix, Method
from deduce.machine.records import Int32, Struct, Vec, hook, memmove, poll
from deduce.readers.sums import Sums
from deduce.support.limits import Limits

_MOST_KEPT, _MOST_KEPT_FLOATS = 256, 1 << 23
_FLOAT = 8  # bytes


class Kept(Struct):
    size: int
    terms: int
    ends: int  # where its terms' heads and factors are
    floats: int  # where its coefficients are, and then its matrix


class KeptCycles(Sums):
    kept: Vec[Kept]
    kept_ends: Vec[Int32]
    kept_floats: Vec[float]

    _limits: Limits

    def sum_component_again(self) -> None:
        self.gather_component()
        eliminates = self.method == Method.NEWTON or self.method == Method.ELIMINATION
        if self.terms and eliminates and self._is_linear() and self.size <= LARGEST_DENSE:
            self._solve_linear()
        elif self.terms:
            self.solve()
        self.store_component()

    def _solve_linear(self) -> None:
        for kept in self.kept:
            if kept.size == self.size and kept.terms == len(self.terms) and self._is_same(kept):
                self.matrix.stretch(self.size * self.size * self.operations.parts)
                matrix = self.kept_floats.address + (kept.floats + len(self.coefficients)) * _FLOAT
                memmove(self.matrix.address, matrix, len(self.matrix) * _FLOAT)
                self._substitute(self.constants)
                poll(len(self.matrix))
                return
        if self._solve_by_newton(Matrix.ALWAYS):
            self._keep()
        else:
            self.solve_by_definition()

    def _is_same(self, kept: Kept) -> bool:
        is_same = True
        for number in range(kept.terms):
            is_same &= self.kept_ends[kept.ends + 2 * number] == self.terms[number].head
            is_same &= self.kept_ends[kept.ends + 2 * number + 1] == self.factors[number]
        for place in range(len(self.coefficients)):
            is_same &= self.kept_floats[kept.floats + place] == self.coefficients[place]
        return is_same

    def _keep(self) -> None:
        if len(self.kept) == _MOST_KEPT or len(self.kept_floats) > _MOST_KEPT_FLOATS:
            self.kept.clear()
            self.kept_ends.clear()
            self.kept_floats.clear()
        self.kept.append(
            Kept(size=self.size, terms=len(self.terms), ends=len(self.kept_ends), floats=len(self.kept_floats))
        )
        for number in range(len(self.terms)):
            self.kept_ends.append(self.terms[number].head)
            self.kept_ends.append(self.factors[number])
        for part in self.coefficients:
            self.kept_floats.append(part)
        for part in self.matrix:
            self.kept_floats.append(part)

    @hook
    def solve_by_definition(self) -> None:
        """No semiring defines entropies. Infinite ones tell the caller to ask a chart."""
        if self._encoding.arithmetic is Entropy:
            self.constants.view()[:] = math.inf
            return
        with self._limits.applied():
            super().solve_by_definition()
