"""A large table of facts, coded and weighed as whole columns. `deduce.provers.common.weighing` is the definition."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from deduce.provers.common.weighing import Weigher
from deduce.rules.clauses import Item, Text
from deduce.rules.tables import FactTable
from deduce.semirings import VITERBI, Semiring


@frozen(eq=False)
class CodedTable:
    """It has the rows that the semiring keeps."""

    source: FactTable
    first_number: int  # of the source's rows, among the plan's facts
    rows: NDArray[np.integer]
    columns: list[NDArray[np.int32]]
    scores: NDArray[np.float64]

    def facts(self) -> Iterator[Item]:
        return zip(
            repeat(self.source.relation, len(self.rows)), *(column.tolist() for column in self.columns), strict=True
        )


def coded(
    table: FactTable, first_number: int, code: Callable[[int | Text], int], semiring: Semiring[Any]
) -> CodedTable:
    """Takes a built-in semiring."""
    columns = [np.frombuffer(column, np.int32) for column in table.columns]
    for place, texts in enumerate(table.texts):
        if texts is not None:
            columns[place] = np.array(list(map(code, texts)), np.int32)[columns[place]]
    rows, scores = np.arange(len(table)), np.zeros(len(table))
    if table.weights is not None:
        scores = _scores(table, semiring)
        if not (is_kept := scores > -np.inf).all():
            rows, scores, columns = rows[is_kept], scores[is_kept], [column[is_kept] for column in columns]
    return CodedTable(table, first_number, rows, columns, scores)


def _scores(table: FactTable, semiring: Semiring[Any]) -> NDArray[np.float64]:
    assert table.weights is not None
    weights = np.frombuffer(table.weights, float)
    is_bare, sizes = np.isnan(weights), np.abs(weights)
    if is_bare.all():
        return np.zeros(len(weights))
    # A semiring refuses a weight for its sign or its size, so the extremes stand for all.
    extremes = np.nanargmin(weights), np.nanargmax(sizes), np.where(sizes > 0, sizes, np.inf).argmin()
    for row in extremes:
        Weigher(semiring).fact(table.fact(int(row)))
    with np.errstate(divide="ignore"):
        scores: NDArray[np.float64] = (
            np.log(weights) if semiring.scale == VITERBI.scale else semiring.sign * weights + 0.0
        )
    scores[is_bare] = 0.0
    return scores
