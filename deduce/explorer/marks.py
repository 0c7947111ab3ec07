"""Arcs and tags for the page: those of its parses, and other likely arcs."""

import math

from deduce.explorer.cells import Cells
from deduce.explorer.data import Data, share, shown
from deduce.forest.mark_counts import arc_counts, tag_counts
from deduce.forest.marks import MarkReader
from deduce.forest.reader import Reader
from deduce.model.annotation import Annotation, Arc, Tag
from deduce.provers.common.chart import Node

_LEAST_RIVAL = 0.02


class Marks:
    """A parse names an arc or a tag by its number in one list. Several items may stand for one of them."""

    def __init__(self, viterbi: Reader, inside: Reader, cells: Cells) -> None:
        self._cells, self._length = cells, viterbi.sentence.length
        has_shares = math.isfinite(cells.total)
        self._arc_shares = arc_counts(inside) if has_shares else {}
        self._tag_shares = tag_counts(inside) if has_shares else {}
        reader = MarkReader(viterbi)
        self._likeliest: dict[Arc | Tag, Node] = {
            m: node for node in reversed(cells.weighed) for m in reader.of(viterbi.chart.item(node))
        }
        self._arcs: dict[Arc, int] = {}
        self._tags: dict[Tag, int] = {}

    def of(self, annotation: Annotation) -> Data:
        return {
            "arcs": [self._arcs.setdefault(arc, len(self._arcs)) for arc in annotation.arcs or ()],
            "tags": [self._tags.setdefault(tag, len(self._tags)) for tag in annotation.tagged or ()],
        }

    def data(self) -> Data:
        """Is called after `of` has seen every parse, and before the chart takes the room that is left."""
        for arc, posterior in self._arc_shares.items():
            if posterior >= _LEAST_RIVAL and 0 <= arc.head <= self._length and 0 < arc.dependent <= self._length:
                self._arcs.setdefault(arc, len(self._arcs))
        return {
            "arcs": [self._mark(arc, self._arc_shares.get(arc, 0)) for arc in self._arcs],
            "tags": [self._mark(tag, self._tag_shares.get(tag, 0)) for tag in self._tags],
            "leastRival": _LEAST_RIVAL,
        }

    def _mark(self, mark: Arc | Tag, posterior: float) -> Data:
        """An entry of a mask has no item."""
        item = {"item": self._cells.listed(self._likeliest[mark])} if mark in self._likeliest else {}
        return mark._asdict() | {"label": shown(mark.label or ""), "posterior": share(posterior)} | item
