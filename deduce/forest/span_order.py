"""Puts each node's children in the order of their spans, for rules whose proofs do not give them so.

`TreeBuilder` is the definition. This works on a derivation's words and nodes as `Deriver.write_tree` lists them.
"""

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.model.flat_tree import CLOSE, LEAF
from deduce.model.symbols import FIRST_SYMBOL
from deduce.provers.compiled.columns import Cells, Nodes, shapes_of
from deduce.rules.plan import Plan


class Written(NamedTuple):
    """A flat tree's arrays."""

    marks: bytes
    proved: bytes
    leaf_starts: bytes


def spans_of(cells: Cells, plan: Plan, length: int) -> tuple[Nodes, Nodes]:
    """Gives the starts and ends of some items, as `span_of` does."""
    masks = shapes_of(plan)["positions"][cells[:, :1]]
    is_position = (masks >> np.arange(cells.shape[1]) & 1).astype(bool)
    most, is_placed = np.iinfo(np.int32).max, masks[:, 0] != 0
    starts, ends = np.where(is_position, cells, most).min(axis=1), np.where(is_position, cells, -most).max(axis=1)
    return starts * is_placed, np.where(is_placed, ends, length)


def by_span(written: Written, proved: NDArray[np.void], starts: Nodes, ends: Nodes) -> Written:
    """Takes a tree with no hidden category, and the span of each of its words and nodes."""
    pasts = proved["step"].searchsorted(proved["past"])
    keys = np.append((starts.astype(np.int64) << 32) + ends, np.iinfo(np.int64).max)
    if (keys[pasts] >= keys[:-1]).all():  # each comes before all that follows it, and so before its next sibling
        return written
    symbols, sizes, own_starts = proved["symbol"].tolist(), (pasts - np.arange(len(pasts))).tolist(), starts.tolist()
    children = _children(pasts.tolist(), np.argsort(keys[:-1], kind="stable").tolist())
    marks, rows, leaf_starts, pending = array("i"), array("i"), array("i"), children[-1][::-1]
    while pending:
        if (entry := pending.pop()) < 0:
            marks.append(CLOSE)
            continue
        rows.extend((symbols[entry], place := len(rows) // 3, place + sizes[entry]))
        if symbols[entry] >= FIRST_SYMBOL:
            marks.append(LEAF)
            leaf_starts.append(own_starts[entry])
        else:
            marks.append(symbols[entry])
            pending += -1, *reversed(children[entry])
    return Written(marks.tobytes(), rows.tobytes(), leaf_starts.tobytes())


def _children(pasts: list[int], order: list[int]) -> list[list[int]]:
    """Lists each entry's children in this order, and last the entries that have no parent."""
    parents, above = [], list[int]()
    for entry in range(len(pasts)):
        while above and pasts[above[-1]] <= entry:
            above.pop()
        parents.append(above[-1] if above else -1)
        above.append(entry)
    children: list[list[int]] = [[] for _ in range(len(pasts) + 1)]
    for entry in order:
        children[parents[entry]].append(entry)
    return children
