"""Sets of integer points, known by the most that each name can exceed each other one.

A *test* is a form that must be zero or more. Tests on a difference, such as J - I <= 8, are kept exactly. Any other
test only tightens the differences, so a zone may hold more points than its tests allow, and never fewer.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deduce.schedule.forms import Form
from deduce.support import clock

_ZERO = ""  # the name of the constant 0
_MOST_TO_PAIR = 16


def _is_steep(form: Form) -> bool:
    """Whether its coefficients are too great for its names to be paired one by one."""
    return sum(abs(coefficient) for _, coefficient in form.terms) > max(_MOST_TO_PAIR, 2 * len(form.terms))


class Zone:
    """`most[i][j]` is the greatest value of the i-th name less the j-th."""

    def __init__(self, tests: Iterable[Form], names: Iterable[str] = ()) -> None:
        clock.check()  # every search of the scheduler's makes zones or pairs names
        self.tests = tuple(dict.fromkeys(tests))
        self.others = [test for test in self.tests if not test.is_difference]
        mentioned = (name for test in self.tests for name, _ in test.terms)
        self._numbers = {name: k for k, name in enumerate(dict.fromkeys([_ZERO, *names, *mentioned]))}
        matrix = np.full((len(self._numbers),) * 2, math.inf)
        np.fill_diagonal(matrix, 0)
        for test in self.tests:
            if test.is_difference:
                (added,), (taken,) = self._sides(test)
                matrix[taken, added] = min(matrix[taken, added], test.constant)
        self._close(matrix)
        for _ in range(2):
            if not self.is_empty and self._tighten(matrix):
                self._close(matrix)

    def having(self, *tests: Form) -> "Zone":
        return Zone((*self.tests, *tests))

    def greatest(self, form: Form) -> float:
        """Bounds the form from above, by pairing each name that it adds with one that it subtracts."""
        if any(name not in self._numbers for name, _ in form.terms):
            return math.inf
        opposite = tuple((name, -coefficient) for name, coefficient in form.terms)
        stated = (test.constant for test in self.others if test.terms == opposite)
        if _is_steep(form):
            ends = (
                c * self.most[self._numbers[n]][0] if c > 0 else -c * self.most[0][self._numbers[n]]
                for n, c in form.terms
            )
            return form.constant + min([sum(ends), *stated])
        return form.constant + min([self._cheapest_pairing(*self._sides(form)), *stated])

    def least(self, form: Form) -> float:
        return -self.greatest(-form)

    def implies(self, test: Form) -> bool:
        return self.is_empty or self.least(test) >= 0

    def bounds(self, name: str, earlier: Sequence[str]) -> list[Form]:
        """Gives the tests that hold a name within the zone, provided that the earlier names are within it."""
        if name not in self._numbers:
            return []
        own, most, tests = self._numbers[name], self.most, []
        others = {self._numbers[other]: other for other in (_ZERO, *earlier) if other in self._numbers}
        for sign, table in (1, [list(column) for column in zip(*most, strict=True)]), (-1, most):
            kept = [k for k in others if table[own][k] < math.inf]
            for k in kept[::-1]:
                if any(table[own][via] + table[via][k] <= table[own][k] for via in kept if via != k):
                    kept.remove(k)
            for k in kept:
                tests.append(Form.sum([(sign, Form.of(name) - (others[k] or 0))], int(table[own][k])))
        return tests

    def projected(self, names: Sequence[str]) -> tuple[Form, ...]:
        """Gives a short list of tests that say all that the zone does about these names."""
        return tuple(test for k, name in enumerate(names) for test in self.bounds(name, names[:k]))

    def differences(self, forms: Sequence[Form]) -> Any:
        """Tabulates the most that each form exceeds each other. Each is a constant, or a name plus a constant."""
        numbers = [self._numbers[form.terms[0][0] if form.terms else _ZERO] for form in forms]
        constants = np.array([form.constant for form in forms])
        return np.array(self.most)[np.ix_(numbers, numbers)] + constants[:, None] - constants

    @staticmethod
    def tabulated(names: Sequence[str], differences: Any) -> "Zone":
        """Makes the zone with these greatest differences between 0 and the names, in that order."""
        forms = [Form.of(0), *map(Form.of, names)]
        rows, columns = np.nonzero(differences < math.inf)
        pairs = zip(rows.tolist(), columns.tolist(), strict=True)
        return Zone((forms[j] - forms[i] + int(differences[i, j]) for i, j in pairs if i != j), names)

    def _close(self, matrix: Any) -> None:
        for via in range(len(matrix)):
            np.minimum(matrix, matrix[:, via, None] + matrix[via], out=matrix)
        self.most: list[list[float]] = matrix.tolist()
        self.is_empty = bool(matrix.trace() < 0) or any(self.greatest(test) < 0 for test in self.others)

    def _tighten(self, matrix: Any) -> bool:
        """A test bounds each difference in it by the greatest value of the rest."""
        before = matrix.copy()
        for test in self.others:
            if _is_steep(test):
                self._tighten_by_ends(test, matrix)
                continue
            added, taken = ([*side, 0] for side in self._sides(test))
            for i in range(len(added)):
                for j in range(len(taken)):
                    rest = self._cheapest_pairing(added[:i] + added[i + 1 :], taken[:j] + taken[j + 1 :])
                    matrix[taken[j], added[i]] = min(matrix[taken[j], added[i]], test.constant + rest)
        return bool((matrix < before).any())

    def _tighten_by_ends(self, test: Form, matrix: Any) -> None:
        for name, coefficient in test.terms:
            rest = self.greatest(Form.sum([(1, test), (-coefficient, Form.of(name))]))
            if rest < math.inf:
                place = (0, self._numbers[name]) if coefficient > 0 else (self._numbers[name], 0)
                matrix[place] = min(matrix[place], rest // abs(coefficient))

    def _sides(self, form: Form) -> tuple[list[int], list[int]]:
        """Lists what the form adds and what it subtracts, padded with 0 to one length."""
        added = [self._numbers[name] for name, coefficient in form.terms for _ in range(coefficient)]
        taken = [self._numbers[name] for name, coefficient in form.terms for _ in range(-coefficient)]
        size = max(1, len(added), len(taken))
        return added + [0] * (size - len(added)), taken + [0] * (size - len(taken))

    def _cheapest_pairing(self, added: list[int], taken: list[int]) -> float:
        costs = {tuple(sorted(taken)): 0.0}  # by what is still unpaired
        for one in added:
            clock.check()
            row, before = self.most[one], costs
            costs = {}
            for left, cost in before.items():
                for k, other in enumerate(left):
                    rest = left[:k] + left[k + 1 :]
                    if cost + row[other] < costs.get(rest, math.inf):
                        costs[rest] = cost + row[other]
        return costs.get((), math.inf)
