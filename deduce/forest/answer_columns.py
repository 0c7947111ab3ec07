"""A query's answers in NumPy's arrays, with no step of Python for each."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.forest.answers import Answers, Spelling, shown, within
from deduce.forest.reader import Reader
from deduce.model.symbols import FIRST_SYMBOL
from deduce.provers.compiled.chart import CompiledChart
from deduce.semirings import BOOLEAN, INSIDE, VITERBI, Semiring

Column = NDArray[Any]
_MOST_DIGITS = 15
_LARGEST_POWER = 290  # of ten whose inverse has room for the digits of two doubles
_HEAD_BITS = 26


class _AnswersInArrays(Answers):
    def _sorted_arguments(self) -> tuple[list[list[int]], list[Any]]:
        order = self._order()
        return [column[order].tolist() for column in self._arguments], self._values[order].tolist()

    def _sorted_columns(self) -> tuple[Sequence[Any], Any]:
        order = self._order()
        return [column[order] for column in self._variables], self._values[order]

    def _order(self) -> Column:
        ranks = self._spelling.ranks()
        keys = [_replaced(column, ranks, np.int64) for column in self._arguments]
        if not keys or not len(self):
            return np.arange(len(self))
        keys = [key - key.min() for key in keys]
        if math.prod(sizes := [int(key.max()) + 1 for key in keys]) < 2**63:
            return np.argsort(np.ravel_multi_index(keys, sizes))  # several times as quick as a sort for each column
        return np.lexsort(keys[::-1])


def compiled_answers(name: str, reader: Reader, semiring: Semiring[Any]) -> Answers | None:
    """Gives None if some value is in doubt, and must be summed again in decimals."""
    chart: CompiledChart = reader.chart.compiled
    plan = reader.system.plan
    assert plan.query is not None
    nodes = chart.node_array(plan.query)
    if semiring is BOOLEAN or not len(nodes):
        values = np.ones(len(nodes), bool)
    elif semiring.proved_in in (VITERBI, INSIDE):
        if np.isnan(logs := chart.numbers(nodes)).any():
            return None
        values = _shown_logs(logs, semiring)
    else:
        values = value_column(shown(chart.values(nodes), semiring))
    arguments = list(chart.cells[nodes, 1 : 1 + plan.relations[plan.query].arity].T)
    variables = [_within(chart, path, arguments[column]) for column, *path in plan.asked]
    codes = [np.unique(column[column >= FIRST_SYMBOL]).tolist() for column in (*arguments, *variables)]
    return _AnswersInArrays(name, arguments, variables, values, Spelling.of(list(set().union(*codes)), reader))


def decoded(codes: Sequence[int] | Column, spelling: Spelling) -> Column:
    column = np.asarray(codes, np.int64)
    return _replaced(column, spelling.plain(), object) if column.max(initial=0) >= FIRST_SYMBOL else column


def value_column(values: Sequence[Any] | Column) -> Column:
    if isinstance(values, np.ndarray):
        return values
    kinds = set(map(type, values))
    fits = kinds <= {float} or kinds == {bool} or (kinds == {int} and max(map(abs, values)) < 2**63)
    return np.array(values) if fits else np.fromiter(values, object, len(values))


def _replaced(codes: Column, table: dict[int, Any], dtype: type) -> Column:
    """Puts the table's entries in place of the codes that are no numbers."""
    column: Column = codes.astype(dtype)
    if table:
        keys, is_listed = sorted(table), codes >= FIRST_SYMBOL
        column[is_listed] = np.array([table[key] for key in keys], dtype)[np.searchsorted(keys, codes[is_listed])]
    return column


def _within(chart: CompiledChart, path: Sequence[int], codes: Column) -> Column:
    return np.array([within(chart.term, path, code) for code in codes.tolist()], np.int32) if path else codes


def _shown_logs(logs: Column, semiring: Semiring[Any]) -> Column:
    """Rounds as `semiring.shown` does, which is left only the values that are too great or small for this."""
    with np.errstate(all="ignore"):
        if semiring is semiring.proved_in:
            values, digits = np.exp(logs), _MOST_DIGITS - np.floor(np.log10(np.maximum(abs(logs), 0.1)) + 1)
        else:
            values, digits = semiring.sign * logs + 0.0, _MOST_DIGITS
        pending = np.flatnonzero(~np.isfinite(logs) | (values != np.rint(values)) | (semiring is semiring.proved_in))
        powers = np.broadcast_to(digits, logs.shape)[pending] - 1 - np.floor(np.log10(abs(values[pending])))
    is_in_range = abs(powers) <= _LARGEST_POWER
    values[pending[is_in_range]] = _rounded(values[pending[is_in_range]], powers[is_in_range].astype(int))
    left = pending[~is_in_range]
    others = value_column(shown(logs[left].tolist(), semiring))
    column = values.astype(others.dtype, copy=False)
    column[left] = others
    return column


def _rounded(values: Column, places: Column) -> Column:
    """Rounds to some decimal places. Few powers of ten are doubles, so each is taken in two parts."""
    least = int(places.min(initial=0))
    parts = np.array([_inverse_power(place) for place in range(least, int(places.max(initial=0)) + 1)])
    heads, tails = parts[places - least].T
    digits = np.rint(values * 10.0**places)
    high = digits.astype(np.float32).astype(float)  # its product with a head is exact
    rounded: Column = high * heads + ((digits - high) * heads + digits * tails)
    return rounded


@cache
def _inverse_power(place: int) -> tuple[float, float]:
    """Gives its first bits, and the rest."""
    mantissa, exponent = math.frexp(power := Fraction(10) ** -place)
    head = math.ldexp(math.floor(math.ldexp(mantissa, _HEAD_BITS)), exponent - _HEAD_BITS)
    return head, float(power - Fraction(head))
