"""The expected counts of arcs and tags. They stay in arrays until they are read."""

from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from deduce.forest.counts import arguments_of, node_counts, uses_of
from deduce.forest.marks import sorted_arcs, sorted_tags
from deduce.forest.reader import Reader
from deduce.model.annotation import ROOT, Arc, Tag
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Mark
from deduce.support.lazy import LazyMapping

Found = TypeVar("Found", Arc, Tag)
Column = NDArray[Any]


class _Marked(NamedTuple):
    """The items of one `%arc` or `%tag` line that are in proofs."""

    firsts: Column  # each word by its end
    lasts: Column
    label_columns: list[Column]
    texts: dict[int, str]  # of their codes
    relation: str
    counts: Column

    def labels(self) -> Iterator[str]:
        columns = [map(self.texts.__getitem__, column.tolist()) for column in self.label_columns]
        return map(":".join, zip(*columns, strict=True)) if columns else repeat("", len(self.counts))


class _Counts(LazyMapping[Found, float]):
    def __init__(self, parts: list[_Marked], keys_of: Callable[[_Marked], Iterator[Found]], in_order: Any) -> None:
        self._parts, self._in_order = parts, in_order
        self._keys_of: Callable[[_Marked], Iterator[Found]] = keys_of

    def _made(self) -> dict[Found, float]:
        totals: dict[Found, float] = {}
        for part in self._parts:
            for key, count in zip(self._keys_of(part), part.counts.tolist(), strict=True):
                totals[key] = totals.get(key, 0.0) + count
        return {key: totals[key] for key in self._in_order(totals)}


def arc_counts(reader: Reader) -> Mapping[Arc, float]:
    return _Counts([_marked(reader, mark) for mark in reader.system.plan.marks if mark.is_arc], _arcs, sorted_arcs)


def tag_counts(reader: Reader) -> Mapping[Tag, float]:
    return _Counts([_marked(reader, mark) for mark in reader.system.plan.marks if not mark.is_arc], _tags, sorted_tags)


def expected_right(reader: Reader) -> dict[Node, float]:
    """For each marked item in a proof, how many of its arcs and tags are expected to be right."""
    gains, arcs, tags = dict[Node, float](), arc_counts(reader), tag_counts(reader)
    for mark in reader.system.plan.marks:
        nodes = list(node_counts(reader, list(reader.chart.nodes(mark.relation))))
        # Each item's place among those takes the place of its count.
        part = _marked(reader, mark, (arguments_of(reader, nodes, mark.relation), np.arange(len(nodes))))
        counts = map(arcs.get, _arcs(part)) if mark.is_arc else map(tags.get, _tags(part))
        for node, count in zip(map(nodes.__getitem__, part.counts.tolist()), counts, strict=True):
            gains[node] = gains.get(node, 0.0) + (count or 0.0)
    return gains


def _marked(reader: Reader, mark: Mark, items: tuple[list[Column], Column] | None = None) -> _Marked:
    columns, counts = items or uses_of(reader, mark.relation)
    for column, constant in mark.required:
        is_kept = columns[column] == reader.system.code(constant)
        columns, counts = [own[is_kept] for own in columns], counts[is_kept]
    firsts = columns[mark.first.column] + mark.first.is_start if mark.first else np.full(len(counts), ROOT)
    labels = [columns[column] for column in mark.label]
    texts = {code: reader.plain(code) for column in labels for code in np.unique(column).tolist()}
    name = reader.system.plan.relations[mark.relation].name.removesuffix("?")
    return _Marked(firsts, columns[mark.last.column] + mark.last.is_start, labels, texts, name, counts)


def _arcs(part: _Marked) -> Iterator[Arc]:
    return map(Arc, part.firsts.tolist(), part.lasts.tolist(), (label or None for label in part.labels()))


def _tags(part: _Marked) -> Iterator[Tag]:
    return map(
        Tag, (label or part.relation for label in part.labels()), (part.firsts - 1).tolist(), part.lasts.tolist()
    )
