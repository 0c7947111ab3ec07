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

_TOP = -1  # the parent of the entries that have none, whose children are listed last
_END_OF_NODE = -1  # waits below a node's children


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
    children = _children(pasts.tolist(), np.argsort(keys[:-1], kind="stable").tolist())
    sizes = pasts - np.arange(len(pasts))
    return _in_preorder(children, proved["symbol"].tolist(), sizes.tolist(), starts.tolist())


def _in_preorder(children: list[list[int]], symbols: list[int], sizes: list[int], starts: list[int]) -> Written:
    """Writes the tree anew. An entry's size counts it and all the entries below it."""
    marks, proved, leaf_starts = array("i"), array("i"), array("i")
    pending = children[_TOP][::-1]
    step = 0
    while pending:
        if (entry := pending.pop()) == _END_OF_NODE:
            marks.append(CLOSE)
            continue
        proved.extend((symbols[entry], step, step + sizes[entry]))
        step += 1
        if symbols[entry] >= FIRST_SYMBOL:
            marks.append(LEAF)
            leaf_starts.append(starts[entry])
        else:
            marks.append(symbols[entry])
            pending += _END_OF_NODE, *reversed(children[entry])
    return Written(marks.tobytes(), proved.tobytes(), leaf_starts.tobytes())


def _children(pasts: list[int], order: list[int]) -> list[list[int]]:
    """Lists each entry's children in this order, and last the entries that have no parent."""
    parents, above = [], list[int]()
    for entry in range(len(pasts)):
        while above and pasts[above[-1]] <= entry:
            above.pop()
        parents.append(above[-1] if above else _TOP)
        above.append(entry)
    children: list[list[int]] = [[] for _ in range(len(pasts) + 1)]
    for entry in order:
        children[parents[entry]].append(entry)
    return children
