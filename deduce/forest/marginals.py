"""The expected count of each tree node, by its label and its place in the input."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from deduce.forest.counts import Column, only_used, uses_of
from deduce.forest.reader import Reader
from deduce.rules.paths import stretches_of
from deduce.rules.plan import Plan
from deduce.support.grouping import distinct_rows
from deduce.support.lazy import LazyMapping

# A label, then a start and an end; or, for a node that is no plain span, all its positions.
Marginals = Mapping[tuple[Any, ...], float]


class Placed(NamedTuple):
    """The keys of some items among the marginals, as columns that broadcast together."""

    names: Column  # their numbers, or -1 for an item that is no node of a tree
    positions: list[Column]


class _ByPlace(LazyMapping[tuple[Any, ...], float]):
    def __init__(self, names: list[str], parts: list[tuple[Placed, Column]]) -> None:
        self._names, self._parts = names, parts

    def _made(self) -> dict[tuple[Any, ...], float]:
        totals: dict[tuple[Any, ...], float] = {}
        for (names, positions), counts in self._parts:
            (names, *positions), counts = only_used([names, *positions], np.where(names < 0, 0, counts))
            labels = map(self._names.__getitem__, names.tolist())
            keys = zip(labels, *(column.tolist() for column in positions), strict=True)
            for key, count in zip(keys, counts.tolist(), strict=True):
                totals[key] = totals.get(key, 0.0) + count
        return totals


def marginals_of(reader: Reader) -> Marginals:
    relations = tree_relations(reader.system.plan)
    if reader.naming.is_in_order and reader.system.plan.arrays.keys().isdisjoint(relations):
        return cast(Marginals, reader.outside.marginals(reader.name))  # all are spans, which the prover may have ready
    names, parts = dict[str, int](), []
    for relation in relations:
        columns, counts = uses_of(reader, relation)
        parts.append((placed(reader, relation, columns, names), counts))
    return _ByPlace(list(names), parts)


def tree_relations(plan: Plan) -> list[int]:
    """Lists those whose items, or whose array's entries, may be nodes."""
    return sorted({pattern.relation for pattern in plan.trees} & {*plan.dynamic.derived, *plan.arrays})


def placed(reader: Reader, relation: int, columns: Sequence[Column], names: dict[str, int]) -> Placed:
    """Takes a column for each argument of some of a relation's items. New names are added to those given."""
    plan = reader.system.plan
    labels = np.broadcast_arrays(relation, *(columns[column] for column in plan.relations[relation].labels))
    firsts, distinct = distinct_rows(*(column.ravel() for column in labels))
    texts = map(reader.name, zip(*(column.ravel()[firsts].tolist() for column in labels), strict=True))
    numbers = np.array([-1 if text is None else names.setdefault(text, len(names)) for text in texts], int)

    places = plan.relations[relation].positions
    is_span = stretches_of(plan).get(relation) == [places] or (relation in plan.arrays and len(places) == 2)
    positions = [columns[column] for column in (places if is_span else sorted(places))]  # only a span has a start
    if len(positions) < 2:
        positions = positions * 2 or [np.array(0), np.array(reader.sentence.length)]
    return Placed(numbers[distinct].reshape(labels[0].shape), positions)
