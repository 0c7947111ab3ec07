"""Solves the equations of a cycle in machine code. `Semiring.solve_cycle` is the definition.

It leaves to that definition what is at the edge: a sum that nearly diverges, a system too large for a dense matrix
whose series is slow to settle, and a user's semiring that may never settle.
"""

import logging
import math
from enum import IntEnum
from typing import Any

import numpy as np

from deduce.machine.arithmetic import Best, Residue, Total
from deduce.machine.encoding import Encoding
from deduce.machine.operations import Operations
from deduce.machine.records import Int32, Record, Struct, Vec, hook, poll
from deduce.semirings import COUNTING
from deduce.semirings.inside import NEAREST_CYCLE
from deduce.semirings.viterbi import ROUNDING, cycle_noise

LARGEST_DENSE = 1500  # unknowns
_LEAST_SWEEPS, _MOST_SWEEPS = 16, 1 << 14  # of a series
_CUBED_SIZE_FOR_AN_EDGE = 32  # elimination takes the cube of the size, and a sweep this much of that for each edge
_MOST_STEPS = 40
_ROUNDS_FOR_A_LOOK = 8
_CLEAR_GAIN = 1e-8  # of a score. Rounding cannot make so much on one turn of a cycle
_LAST_STEP = 2.0**-25  # Newton's steps square, so the next would be below rounding
_SLOW_SHRINKING = 0.25  # steps that shrink less, once they are small, lead to a double root
_SMALL_STEP = 1e-3
_LN2 = math.log(2)
_log = logging.getLogger("deduce")


class Method(IntEnum):
    RELAXING = 0  # for the best score
    NEWTON = 1  # for totals
    ELIMINATION = 2  # for a user's semiring
    ENDLESS = 3  # for counts
    ANY_VALUE = 4  # for residues, which are taken only of counts whose proofs have no cycle


class Matrix(IntEnum):
    """When a linear system is solved by elimination."""

    IF_QUICKER = 0  # than a series
    ALWAYS = 1  # so that the eliminated matrix can be used again


class _Layout(IntEnum):
    DENSE = 0
    BY_FACTOR = 1


class Term(Struct):
    """A coefficient times some unknowns, which are in `factors` from `first` to below `past`."""

    head: Int32
    first: Int32
    past: Int32


class Equations(Record):
    """Each unknown is its constant plus its terms. Under Viterbi, terms come in the order of their heads."""

    operations: Operations
    method: int
    may_sum_series: bool
    size: int
    terms: Vec[Term]
    factors: Vec[Int32]
    coefficients: Vec[float]
    constants: Vec[float]  # and then the solution
    matrix: Vec[float]  # [source, head]
    slopes: Vec[float]  # the same entries for a series, by place in `factors`
    has_summed_series: bool
    point: Vec[float]
    gained_from: Vec[Int32]  # by unknown: 1 + a factor of the term that last raised its score, if clearly
    reached_from: Vec[Int32]
    step: Vec[float]
    scratch: Vec[float]
    one: Vec[float]
    is_in_doubt: bool  # an infinite value then stands for one that floats could not give

    def use(self, encoding: Encoding, definition: Any = None) -> None:
        """Python calls this first. `definition` is the semiring that solves what machine code leaves."""
        self._encoding, self._definition = encoding, definition or encoding.semiring
        arithmetic = encoding.arithmetic
        self.operations.use(arithmetic, encoding.parameter or 1)
        self.may_sum_series = arithmetic is Total or (encoding.is_own and encoding.semiring.star is not None)
        if encoding.is_own:
            self.method = Method.ELIMINATION
        elif encoding.semiring is COUNTING:
            self.method = Method.ANY_VALUE if arithmetic is Residue else Method.ENDLESS
        else:
            self.method = Method.RELAXING if arithmetic is Best else Method.NEWTON

    def begin(self, size: int) -> None:
        self.size = size
        self.terms.clear()
        self.factors.clear()
        self._blank(self.constants, size)
        if not self.one:
            self._blank(self.scratch, 5)
            self._blank(self.one, 1)
            self.operations.set_one(self.one.address)

    def add_term(self, head: int) -> int:
        """Makes a term of the factors that were added since the last. Gives the place for its coefficient."""
        first = self.terms.last().past if self.terms else 0
        self.terms.append(Term(head=head, first=first, past=len(self.factors)))
        self.coefficients.stretch(len(self.terms) * self.operations.parts)
        return self.operations.at(self.coefficients, len(self.terms) - 1)

    def copy(self, target: int, source: int) -> None:
        self.operations.multiply(target, source, self.one.address)

    def solve(self) -> None:
        if self.method == Method.RELAXING:
            self._solve_for_best()
        elif self.method == Method.ENDLESS or self.method == Method.ANY_VALUE:
            self.scratch[0] = math.inf if self.method == Method.ENDLESS else 1.0
            for unknown in range(self.size):
                self.operations.set_number(self.operations.at(self.constants, unknown), self.scratch.address)
        elif not self._solve_by_newton(Matrix.IF_QUICKER):
            self.solve_by_definition()

    @hook
    def solve_by_definition(self) -> None:
        encoding, arithmetic = self._encoding, self._encoding.arithmetic
        if self.size > LARGEST_DENSE:
            cause = "its sum is slow to settle"
            if encoding.is_own and not self._is_linear():
                cause = "it is not linear, and the semiring is a user's own"
            _log.warning("note: a cycle of %s items is summed in Python, since %s", f"{self.size:,}", cause)

        def numbers(stored: Vec[float]) -> Any:
            return arithmetic.numbers(stored.view().reshape(-1, arithmetic.parts))

        constants, factors = numbers(self.constants), self.factors.tolist()
        is_present = (constants != arithmetic.absent_number).reshape(self.size, -1)[:, 0].tolist()
        pairs = zip(encoding.values(constants), is_present, strict=True)
        equations: list[list[tuple[Any, list[int]]]] = [[(value, [])] if is_there else [] for value, is_there in pairs]
        coefficients = encoding.values(numbers(self.coefficients))
        for (head, first, past), coefficient in zip(self.terms.tolist(), coefficients, strict=True):
            equations[head].append((coefficient, factors[first:past]))
        solution = encoding.numbers(self._definition.solve_cycle(equations))
        if not encoding.is_own and np.isnan(solution).any():
            self.is_in_doubt, solution = True, np.where(np.isnan(solution), math.inf, solution)
        self.constants.view()[:] = arithmetic.stored(solution).ravel()

    def _blank(self, values: Vec[float], count: int) -> None:
        values.stretch(count * self.operations.parts)
        self.operations.clear(values.address, count)

    def _is_linear(self) -> bool:
        return len(self.factors) == len(self.terms)

    def _gains(self) -> float:
        """Gives what `viterbi.gains_of` does, from the last part of each coefficient: its score, or its exponent."""
        gains, greatest, head, parts = 0.0, 0.0, 0, self.operations.parts
        for number in range(len(self.terms)):
            if self.terms[number].head != head:
                gains, greatest, head = gains + greatest, 0.0, self.terms[number].head
            greatest = max(greatest, self.coefficients[(number + 1) * parts - 1])
        return gains + greatest

    # The best score. A value is one float.

    def _solve_for_best(self) -> None:
        gains = self._gains()
        is_bounded = gains < math.inf
        for constant in self.constants:
            is_bounded &= constant < math.inf
        # Whether a linear cycle gains is decided from its edges alone, so the rounding of what enters it has no say.
        if is_bounded and gains > 0 and self._is_linear():
            self.point.clear()
            self.point.pad(self.size)
            is_bounded = self._relax(self.point, cycle_noise(gains))
        is_bounded = is_bounded and self._relax(self.constants, cycle_noise(gains))
        for unknown in range(0 if is_bounded else self.size):
            self.constants[unknown] = math.inf

    def _relax(self, best: Vec[float], least_gain: float) -> bool:
        """Runs Bellman and Ford's rounds, and says whether they settle. A best proof repeats no unknown."""
        count = len(self.terms)
        self.gained_from.clear()
        self.gained_from.pad(self.size)
        for turn in range(self.size + 1):
            has_gained = False
            poll(count)
            for place in range(count):
                number = count - 1 - place if turn % 2 else place  # a long path may run either way
                term, score = self.terms[number], 0.0
                for factor in range(term.first, term.past):
                    score += best[self.factors[factor]]
                score, old = self.coefficients[number] + score, best[term.head]
                if score > old and (old == -math.inf or score - old > least_gain + ROUNDING * abs(old)):
                    best[term.head], has_gained = score, True
                    is_clear = score - old > least_gain + _CLEAR_GAIN * (1 + abs(old))
                    self.gained_from[term.head] = 1 + self.factors[term.first] if is_clear else 0
            if not has_gained:
                return True
            if turn % _ROUNDS_FOR_A_LOOK == _ROUNDS_FOR_A_LOOK - 1 and self._gains_lead_round():
                return False
        return False

    def _gains_lead_round(self) -> bool:
        """Says whether some unknown owes its last gain to itself. Then it will gain for ever."""
        self.reached_from.clear()
        self.reached_from.pad(self.size)
        for first in range(1, self.size + 1):
            place = first
            while place and not self.reached_from[place - 1]:
                self.reached_from[place - 1] = first
                place = self.gained_from[place - 1]
            if place and self.reached_from[place - 1] == first:
                return True
        return False

    # Newton's method with no subtraction, as in deduce.semirings.newton. Its first step solves a linear system.

    def _solve_by_newton(self, matrix: int) -> bool:
        """Says whether it has found the solution. If not, the constants are as they were."""
        operations, size, last_change = self.operations, self.size, math.inf
        if self.method == Method.ELIMINATION and not self._is_linear():
            return False
        if self.method == Method.NEWTON:  # large logs that cancel leave their rounding behind
            operations.parameter = 1 + int(min(self._gains(), 1 / NEAREST_CYCLE))
        self._blank(self.point, size)
        self._blank(self.step, 2 * size)
        residuals = operations.at(self.step, size)
        operations.add_products(residuals, self.one.address, self.constants.address, size)
        for _ in range(_MOST_STEPS):
            operations.clear(self.step.address, size)
            operations.add_products(self.step.address, self.one.address, residuals, size)
            if not self._solve_for_step(matrix):
                return False
            self._fill_residuals()
            operations.add_products(self.point.address, self.one.address, self.step.address, size)
            change = 0.0 if self._is_linear() else self._greatest_change()
            if math.isnan(change) or _SLOW_SHRINKING * last_change < change < _SMALL_STEP:
                return False
            if change < _LAST_STEP:
                operations.clear(self.constants.address, size)
                operations.add_products(self.constants.address, self.one.address, self.point.address, size)
                return True
            last_change = change
        return False

    def _solve_for_step(self, matrix: int) -> bool:
        """Solves the linear system at the point, whose constants are in `step`. Says whether it could."""
        if self.may_sum_series and matrix == Matrix.IF_QUICKER and (sweeps := self._sweeps_to_try()) >= _LEAST_SWEEPS:
            self._blank(self.slopes, len(self.factors))
            self._fill_jacobian(_Layout.BY_FACTOR)
            self.sum_series(sweeps)
            if self.has_summed_series:
                return True
        if self.size > LARGEST_DENSE:
            return False
        self._blank(self.matrix, self.size * self.size)
        self._fill_jacobian(_Layout.DENSE)
        if not self._eliminate():
            return False
        self._substitute(self.step)
        return True

    def _sweeps_to_try(self) -> int:
        """They take no longer than elimination might."""
        as_long = float(self.size) * self.size * self.size / (_CUBED_SIZE_FOR_AN_EDGE * len(self.factors))
        return int(min(as_long, float(_MOST_SWEEPS)))

    @hook
    def sum_series(self, most_sweeps: int) -> None:
        from deduce.machine.series import Edges, summed_series  # few jobs have so large a cycle

        parts, terms = self.operations.parts, self.terms.view()
        step, slopes = self.step.view().reshape(-1, parts)[: self.size], self.slopes.view().reshape(-1, parts)
        heads = terms["head"].repeat(terms["past"] - terms["first"])
        doubt = 2 * self.operations.parameter * NEAREST_CYCLE
        totals = summed_series(self._encoding, step, Edges(self.factors.view(), heads, slopes), most_sweeps, doubt)
        self.has_summed_series = totals is not None
        if totals is not None:
            step[:] = totals

    def _greatest_change(self) -> float:
        """Gives the greatest share of a total that the last step made. A total is a mantissa and an exponent."""
        greatest = 0.0
        for place in range(0, len(self.point), self.operations.parts):
            if self.point[place + 1] == math.inf:
                return math.nan
            if self.step[place + 1] > -math.inf:
                scale = math.exp((self.step[place + 1] - self.point[place + 1]) * _LN2)
                greatest = max(greatest, self.step[place] / self.point[place] * scale)
        return greatest

    def _fill_jacobian(self, layout: int) -> None:
        operations, is_dense = self.operations, layout == _Layout.DENSE
        poll(len(self.factors))
        for number in range(len(self.terms)):
            term = self.terms[number]
            for place in range(term.first, term.past):
                slope, last = operations.at(self.coefficients, number), self.one.address
                for other in range(term.first, term.past):
                    if other != place and last != self.one.address:
                        operations.multiply(self.scratch.address, slope, last)
                        slope = self.scratch.address
                    if other != place:
                        last = operations.at(self.point, self.factors[other])
                entry = self._entry(self.factors[place], term.head) if is_dense else operations.at(self.slopes, place)
                operations.add_products(entry, slope, last, 1)

    def _fill_residuals(self) -> None:
        """Sums, for each head, the part of its terms at the point plus the step that has two or more steps in it."""
        operations = self.operations
        operations.clear(operations.at(self.step, self.size), self.size)
        with_none, with_one = operations.at(self.scratch, 0), operations.at(self.scratch, 1)
        with_more, earlier = operations.at(self.scratch, 2), operations.at(self.scratch, 3)
        for number in range(len(self.terms)):
            term, coefficient = self.terms[number], operations.at(self.coefficients, number)
            if term.past - term.first < 2:
                continue
            residual, first = operations.at(self.step, self.size + term.head), self.factors[term.first]
            operations.multiply(with_one, coefficient, operations.at(self.step, first))
            if term.past - term.first == 2:
                operations.add_products(residual, with_one, operations.at(self.step, self.factors[term.past - 1]), 1)
                continue
            operations.multiply(with_none, coefficient, operations.at(self.point, first))
            operations.clear(with_more, 1)
            for place in range(term.first + 1, term.past):
                old, step = (
                    operations.at(self.point, self.factors[place]),
                    operations.at(self.step, self.factors[place]),
                )
                self.copy(earlier, with_more)
                operations.multiply(with_more, earlier, old)
                operations.add_products(with_more, earlier, step, 1)
                operations.add_products(with_more, with_one, step, 1)
                operations.multiply(with_one, with_one, old)
                operations.add_products(with_one, with_none, step, 1)
                operations.multiply(with_none, with_none, old)
            operations.add_products(residual, self.one.address, with_more, 1)

    def _entry(self, source: int, head: int) -> int:
        return self.operations.at(self.matrix, source * self.size + head)

    def _eliminate(self) -> bool:
        """Gaussian elimination in place. Says whether floats can give every star."""
        operations, size = self.operations, self.size
        for pivot in range(size):
            star = self._entry(pivot, pivot)
            if operations.take_star(star):
                return False
            for head in range(pivot + 1, size):
                operations.multiply(self._entry(pivot, head), self._entry(pivot, head), star)
            for source in range(pivot + 1, size):
                if operations.is_present(weight := self._entry(source, pivot)):
                    rest = size - pivot - 1
                    operations.add_products(self._entry(source, pivot + 1), weight, self._entry(pivot, pivot + 1), rest)
                    poll(rest)
        return True

    def _substitute(self, values: Vec[float]) -> None:
        """Adds to each value all that reaches it along the edges of the eliminated matrix."""
        operations, size = self.operations, self.size
        for pivot in range(size):
            value, later = operations.at(values, pivot), operations.at(values, pivot + 1)
            operations.add_products(later, value, self._entry(pivot, pivot + 1), size - pivot - 1)
        for pivot in range(size - 1, -1, -1):
            value = operations.at(values, pivot)
            operations.multiply(value, value, self._entry(pivot, pivot))
            operations.add_products(values.address, value, self._entry(pivot, 0), pivot)
