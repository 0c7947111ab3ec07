"""A large table of facts, coded and weighed as whole columns. `deduce.provers.common.weighing` is the definition."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from deduce.provers.common.weighing import Weigher
from deduce.rules.clauses import Item
from deduce.rules.tables import FactTable
from deduce.semirings import VITERBI, Semiring
from deduce.support.grouping import distinct_rows


@frozen(eq=False)
class CodedTable:
    """It has the rows that the semiring keeps."""

    source: FactTable
    relation: int  # the source's, or the one that `not` reads in its place
    first_number: int  # of the source's rows, among the plan's facts
    rows: NDArray[np.integer]
    columns: list[NDArray[np.int32]]
    scores: NDArray[np.float64]

    @property
    def is_for_negation(self) -> bool:
        """Whether it has every row that is written, with no weights."""
        return self.relation != self.source.relation

    def facts(self) -> Iterator[Item]:
        return zip(repeat(self.relation, len(self.rows)), *(column.tolist() for column in self.columns), strict=True)


def coded(
    table: FactTable,
    relation: int,
    first_number: int,
    codes: Sequence[Sequence[int] | None],
    semiring: Semiring[Any],
    key: int | None,
) -> CodedTable:
    """Takes a built-in semiring, and the codes of each column's symbols.

    Rows that agree in the `key` column are put together, for the join that reads them.
    """
    columns = [np.frombuffer(column, np.int32) for column in table.columns]
    for place, own in enumerate(codes):
        if own is not None:
            columns[place] = np.array(own, np.int32)[columns[place]]
    scores = np.zeros(len(table)) if table.weights is None or relation != table.relation else _scores(table, semiring)
    rows = np.flatnonzero(scores > -np.inf)
    if key is not None:  # with its row in the low bits, each key is distinct, so the quickest sort is stable too
        rows = np.sort(columns[key].take(rows).astype(np.int64) << 32 | rows) & 0xFFFFFFFF
    return CodedTable(table, relation, first_number, rows, [column.take(rows) for column in columns], scores.take(rows))


def has_repeats(lines: Sequence[Item], tables: Sequence[CodedTable]) -> bool:
    """Says whether any fact is written twice, among some tables and some other lines."""
    for relation in {table.relation for table in tables}:
        parts = [table.columns for table in tables if table.relation == relation]
        if own := [fact[1:] for fact in lines if fact[0] == relation]:
            parts.append(list(np.array(own, np.int32).T))
        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        if not columns or len(distinct_rows(*columns)[0]) < len(columns[0]):
            return True
    return len(set(lines)) < len(lines)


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
