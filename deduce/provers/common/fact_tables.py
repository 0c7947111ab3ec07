"""A large table of facts, coded and weighed as whole columns. `deduce.provers.common.weighing` is the definition."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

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
    own_values: list[Any] | None  # under a user's semiring. A built-in one takes its values from the scores

    @property
    def is_for_negation(self) -> bool:
        """Whether it has every row that is written, with no weights."""
        return self.relation != self.source.relation

    def facts(self) -> Iterator[Item]:
        return zip(repeat(self.relation, len(self.rows)), *(column.tolist() for column in self.columns), strict=True)


class Weights(NamedTuple):
    """By a table's row. One that the semiring does not keep has the score -inf."""

    scores: NDArray[np.float64]
    own_values: list[Any] | None


def coded(
    table: FactTable,
    relation: int,
    first_number: int,
    codes: Sequence[Sequence[int] | None],
    weights: Weights,
    key: int | None,
) -> CodedTable:
    """Takes the codes of each column's symbols.

    Rows that agree in the `key` column are put together, for the join that reads them.
    """
    columns = [np.frombuffer(column, np.int32) for column in table.columns]
    for place, own in enumerate(codes):
        if own is not None:
            columns[place] = np.array(own, np.int32)[columns[place]]
    rows = np.flatnonzero(weights.scores > -np.inf)
    if key is not None:  # with its row in the low bits, each key is distinct, so the quickest sort is stable too
        rows = np.sort(columns[key].take(rows).astype(np.int64) << 32 | rows) & 0xFFFFFFFF
    values = None if weights.own_values is None else list(map(weights.own_values.__getitem__, rows.tolist()))
    columns = [column.take(rows) for column in columns]
    return CodedTable(table, relation, first_number, rows, columns, weights.scores.take(rows), values)


def unweighted(table: FactTable, semiring: Semiring[Any]) -> Weights:
    return Weights(np.zeros(len(table)), None if semiring.scale else [semiring.one] * len(table))


def weighed(table: FactTable, weigher: Weigher) -> Weights:
    if table.weights is None or np.isnan(weights := np.frombuffer(table.weights, float)).all():
        return unweighted(table, weigher.semiring)
    if weigher.semiring.scale is None:
        return _weighed_by_user(table, weights, weigher)
    return Weights(_scores(table, weights, weigher), None)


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


def _scores(table: FactTable, weights: NDArray[np.float64], weigher: Weigher) -> NDArray[np.float64]:
    semiring, sizes = weigher.semiring, np.abs(weights)
    # A semiring refuses a weight for its sign or its size, so the extremes stand for all.
    extremes = np.nanargmin(weights), np.nanargmax(sizes), np.where(sizes > 0, sizes, np.inf).argmin()
    for row in extremes:
        weigher.fact(table.fact(int(row)))
    with np.errstate(divide="ignore"):
        scores: NDArray[np.float64] = (
            np.log(weights) if semiring.scale == VITERBI.scale else semiring.sign * weights + 0.0
        )
    scores[np.isnan(weights)] = 0.0
    return scores


def _weighed_by_user(table: FactTable, weights: NDArray[np.float64], weigher: Weigher) -> Weights:
    semiring, name = weigher.semiring, weigher.relations[table.relation].name.removeprefix("%")

    def value(weight: float, *source: object) -> Any:
        return semiring.one if math.isnan(weight) else semiring.written_value(weight, *source)

    sources = [zip(repeat(name), *table.arguments())] if semiring.sees_sources else []
    values = list(map(value, weights.tolist(), *sources))
    is_kept = np.array([value is not semiring.zero for value in values]) | np.isnan(weights)
    for row in np.flatnonzero(is_kept & (weights <= 0))[-1:].tolist():
        weigher.unscored = table.fact(row).weights[0].number
    return Weights(np.where(is_kept, np.log(np.where(weights > 0, weights, 1)), -np.inf), values)
