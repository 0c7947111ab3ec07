"""The expected counts of arcs and tags. They stay in arrays until they are read."""

from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from deduce.forest.counts import Column, Used, only_used, uses_of
from deduce.forest.marks import sorted_arcs, sorted_tags
from deduce.forest.reader import Reader
from deduce.model.annotation import ROOT, Arc, Tag
from deduce.model.symbols import FIRST_SYMBOL
from deduce.rules.clauses import Mark
from deduce.support.grouping import distinct_rows
from deduce.support.lazy import LazyMapping

Found = TypeVar("Found", Arc, Tag)


class _Marked(NamedTuple):
    """The items of one `%arc` or `%tag` line. Its columns broadcast against its counts, until it is laid flat."""

    firsts: Column  # each word by its end
    lasts: Column
    label_columns: list[Column]
    texts: dict[int, str]  # of their codes, but for numbers
    relation: str
    counts: Column

    def flat(self) -> "_Marked":
        """Keeps those that are in proofs."""
        (firsts, lasts, *labels), counts = only_used([self.firsts, self.lasts, *self.label_columns], self.counts)
        return _Marked(firsts, lasts, labels, self.texts, self.relation, counts)

    def labels(self) -> Iterator[str]:
        columns = [map(self._text, column.tolist()) for column in self.label_columns]
        return map(":".join, zip(*columns, strict=True)) if columns else repeat("", len(self.counts))

    def _text(self, code: int) -> str:
        return self.texts[code] if code >= FIRST_SYMBOL else str(code)


class _Counts(LazyMapping[Found, float]):
    def __init__(self, parts: list[_Marked], keys_of: Callable[[_Marked], Iterator[Found]], in_order: Any) -> None:
        self._parts, self._in_order = parts, in_order
        self._keys_of: Callable[[_Marked], Iterator[Found]] = keys_of

    def _made(self) -> dict[Found, float]:
        totals: dict[Found, float] = {}
        for part in map(_Marked.flat, self._parts):
            for key, count in zip(self._keys_of(part), part.counts.tolist(), strict=True):
                totals[key] = totals.get(key, 0.0) + count
        return {key: totals[key] for key in self._in_order(totals)}


def arc_counts(reader: Reader) -> Mapping[Arc, float]:
    return _Counts(_all_marked(reader, are_arcs=True), _arcs, sorted_arcs)


def tag_counts(reader: Reader) -> Mapping[Tag, float]:
    return _Counts(_all_marked(reader, are_arcs=False), _tags, sorted_tags)


def marked_keys(reader: Reader, mark: Mark, used: Used, names: dict[str, int]) -> list[Column]:
    """Gives columns that tell the items' arcs or tags apart. The first has -1 for an item that has none."""
    marked = _marked(reader, mark, used.columns, np.ones(len(used.counts)))
    firsts, distinct = distinct_rows(marked.counts.astype(int), *marked.label_columns)
    labels = marked._replace(label_columns=[column[firsts] for column in marked.label_columns], counts=firsts).labels()
    unnamed = "" if mark.is_arc else marked.relation
    numbers = np.array([names.setdefault(label or unnamed, len(names)) for label in labels], int)
    return [np.where(marked.counts, numbers[distinct], -1), np.array(mark.is_arc), marked.firsts, marked.lasts]


def _all_marked(reader: Reader, *, are_arcs: bool) -> list[_Marked]:
    marks = [mark for mark in reader.system.plan.marks if mark.is_arc == are_arcs]
    return [_marked(reader, mark, *uses_of(reader, mark.relation)) for mark in marks]


def _marked(reader: Reader, mark: Mark, columns: list[Column], counts: Column) -> _Marked:
    for column, constant in mark.required:
        counts = np.where(columns[column] == reader.system.code(constant), counts, 0)
    firsts = columns[mark.first.column] + mark.first.is_start if mark.first else np.array(ROOT)
    labels = [columns[column] for column in mark.label]
    texts = {code: reader.plain(code) for column in labels for code in set(column[column >= FIRST_SYMBOL].tolist())}
    name = reader.system.plan.relations[mark.relation].name.removesuffix("?")
    return _Marked(firsts, columns[mark.last.column] + mark.last.is_start, labels, texts, name, counts)


def _arcs(part: _Marked) -> Iterator[Arc]:
    return map(Arc, part.firsts.tolist(), part.lasts.tolist(), (label or None for label in part.labels()))


def _tags(part: _Marked) -> Iterator[Tag]:
    return map(
        Tag, (label or part.relation for label in part.labels()), (part.firsts - 1).tolist(), part.lasts.tolist()
    )
