"""The chart for the page: each cell's likeliest items, with their weights and best proofs."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from deduce.explorer.data import Data, number, share, shown, size_of
from deduce.explorer.sheets import Sheets
from deduce.forest.best import Best
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.rules.printing import clause_text
from deduce.semirings import VITERBI
from deduce.semirings.viterbi import ties

_MOST_BYTES = 1_800_000


class Weighed(NamedTuple):
    """`node` is in the Viterbi chart. `posterior` is the expected number of uses, and 0 for an item in no parse."""

    node: Node
    label: str | None
    inside: float
    outside: float
    posterior: float


class Cells:
    """The items that the page holds, in a list. Proofs, cells and trees name an item by its number there."""

    def __init__(self, viterbi: Reader, inside: Reader, sheets: Sheets) -> None:
        self._reader, self._sheets, self._best, goal = viterbi, sheets, Best(viterbi), inside.chart.goal
        self.total: float = -math.inf if goal is None else inside.chart.values([goal])[0]
        likeliest_first = sorted(
            _weighed(viterbi, inside, self.total), key=lambda w: (-round(w.posterior, 9), w.label is None, -w.inside)
        )
        self.weighed = {entry.node: entry for entry in likeliest_first}
        self._by_cell: dict[int, list[Weighed]] = defaultdict(list)
        for entry in likeliest_first:
            self._by_cell[self.cell(entry.node)].append(entry)
        self._items: list[Data] = []
        self._numbers: dict[Node, int] = {}
        self._unproved: list[Node] = []
        self._bytes = 0
        self._goal = None if viterbi.chart.goal is None else self.listed(viterbi.chart.goal)

    def cell(self, node: Node) -> int:
        return self._sheets.cell(self._reader, self._reader.chart.item(node))

    def listed(self, root: Node) -> int:
        """Lists an item, with its whole proof if there is room, and gives its number."""
        self._number(root)
        while self._unproved and self._bytes <= _MOST_BYTES:
            node = self._unproved.pop()
            proof = self._items[self._numbers[node]]["proof"] = self._proof(node)
            self._bytes += size_of(proof)
        return self._numbers[root]

    def likeliest(self, label: str, start: int, end: int) -> Node | None:
        """Finds the constituent of this name and span, for a tree that was not made from one proof."""
        entries = self._by_cell.get(start * (self._reader.sentence.length + 1) + end, ())
        return next((entry.node for entry in entries if entry.label == label), None)

    def data(self, notes: list[str]) -> Data:
        """Fills the room that is left, a rank at a time, so that every cell has its likeliest items."""
        plan, numbers = self._reader.system.plan, self._numbers
        faces = [_face(entries) for entries in self._by_cell.values()]
        for rank in faces, *zip_longest(*self._by_cell.values()):
            for entry in filter(None, rank):
                if self._bytes <= _MOST_BYTES:
                    self.listed(entry.node)
        if self.total == math.inf:
            notes.append("The parses' total weight is infinite, so there are no outside weights or posteriors.")
        if (kept := sum(node in numbers for node in self.weighed)) < len(self.weighed):
            listed = f"{kept:,} of its {len(self.weighed):,} items"
            notes.append(f"The chart lists {listed}: each cell's likeliest, and their proofs.")
        if conditions := sorted(plan.relations[r].name for r in plan.dynamic.derived if plan.relations[r].boolean):
            notes.append(f"Items of {', '.join(conditions)} have no weight, so only the agenda shows them.")
        return {
            "total": number(self.total),
            "goal": self._goal,
            "cells": {cell: self._cell_data(entries) for cell, entries in self._by_cell.items()},
            "items": self._items,
            "rules": {c.number: [c.name, shown(clause_text(c, plan.relations))] for c in plan.dynamic.clauses},
        }

    def _cell_data(self, entries: list[Weighed]) -> Data:
        """A span is shaded by its likeliest constituent, and a cell of a grid by all its items together."""
        face, is_span = _face(entries), self._sheets.is_span(self._reader.chart.item(entries[0].node))
        posterior = face.posterior if face.label or not self._reader.system.plan.trees else 0
        return {
            "count": len(entries),
            "label": shown(face.label) if face.label and is_span else None,
            "posterior": share(posterior if is_span else sum(entry.posterior for entry in entries)),
            "items": [self._numbers[entry.node] for entry in entries if entry.node in self._numbers],
        }

    def _number(self, node: Node) -> int:
        if node not in self._numbers:
            reader, self._numbers[node] = self._reader, len(self._items)
            item, best = reader.chart.item(node), reader.chart.values([node])[0]
            data: Data = {"text": shown(reader.text(item)), "best": number(best)}
            if entry := self.weighed.get(node):
                data |= {
                    "short": self._sheets.short_text(reader, item),
                    "cell": self.cell(node),
                    "inside": number(entry.inside),
                    "outside": number(entry.outside),
                    "posterior": share(entry.posterior),
                }
                self._unproved += [node] * math.isfinite(best)
            self._items.append(data)
            self._bytes += size_of(data)
        return self._numbers[node]

    def _proof(self, node: Node) -> Data | None:
        """Is None for an entry of an array."""
        if not (chosen := self._best.proof(node)):
            return None
        logs, proof, facts = self._reader.chart.proofs(node)
        top, scores = max(logs), self._reader.system.values(VITERBI)
        tied = (k for k, log in enumerate(logs) if ties(log, top))
        used = next((facts(k) for k in tied if proof(k) == chosen), ())
        return {
            "rule": chosen.clause,
            "facts": [[shown(self._reader.text(fact)), number(scores[fact])] for fact in used],
            "children": [self._number(child) for child in chosen.children],
        }


def _face(entries: list[Weighed]) -> Weighed:
    return next((entry for entry in entries if entry.label), entries[0])


def _weighed(viterbi: Reader, inside: Reader, total: float) -> Iterator[Weighed]:
    """Lists the weighted items, and the entries of arrays other than masks."""
    plan, chart, arrays = inside.system.plan, inside.chart, inside.sentence.arrays
    relations = [r for r in sorted(plan.dynamic.derived) if not plan.relations[r].boolean]
    relations += [r for r, scores in arrays.scores.items() if scores.dtype.kind == "f"] if arrays else []

    def identified(reader: Reader) -> dict[Item | str, Node]:
        """Each chart has its own numbers for nodes and for nested terms."""
        pairs = ((reader.chart.item(node), node) for r in relations for node in reader.chart.nodes(r))
        return {reader.text(item) if plan.has_terms else item: node for item, node in pairs}

    twins, found = identified(viterbi), identified(inside)
    keys = sorted(found.keys() & twins.keys())
    nodes = [found[key] for key in keys]
    outsides = inside.outside.logs(nodes) if math.isfinite(total) else [-math.inf] * len(nodes)
    for key, node, below, above in zip(keys, nodes, chart.values(nodes), outsides, strict=True):
        posterior = math.exp(below + above - total) if above > -math.inf else 0.0
        yield Weighed(twins[key], inside.name(chart.label(node)), below, above, posterior)
