"""Says where the entries of the cycles' matrices lie, as `Cycles` has them."""

from typing import Any

import numpy as np

from deduce.machine.code import LANES
from deduce.machine.records import dtype_of
from deduce.provers.sweep.rows.state import Array, CycleOfLabel, Edge, chunks_of
from deduce.schedule.rows import Rows


class CycleLayout:
    """With `is_reversed`, it is that of the transposed matrices."""

    def __init__(self, rows: Rows, is_reversed: bool) -> None:
        firsts, sizes, first_edges, past_edges = rows.cycles.T
        widest, labels = chunks_of(int(sizes.max(initial=1))) + 1, np.arange(len(firsts))

        def ends_of(pairs: Array) -> Array:
            return pairs.T[:: -1 if is_reversed else 1].astype(np.int64)

        def keys_of(sources: Array, heads: Array) -> Array:
            """They order the chunks by row, then by their side of the diagonal, and then by column."""
            keys: Array = (2 * sources + (heads > sources)) * widest + (heads - firsts[sources]) // LANES
            return keys

        keys, _ = np.unique(keys_of(*ends_of(rows.cycle_entries)), return_counts=True)  # or it imports numpy.ma
        self.columns = (keys % widest).astype(np.uint32)

        room = 3 * chunks_of(sizes) + 2 * chunks_of(past_edges - first_edges)
        memories = len(keys) + np.cumsum(room * (firsts == labels)) - room
        self.chunks = int((memories + room).max(initial=0))
        parts = (keys.searchsorted((2 * labels + side) * widest) for side in range(3))
        self.of_labels = _as_structs(CycleOfLabel, [*rows.cycles.T, memories, *parts])

        sources, heads = ends_of(rows.loop_ends)
        members = heads - firsts[heads]
        off_diagonal = keys.searchsorted(keys_of(sources, heads)) * LANES + members % LANES
        places = np.where(sources == heads, memories[heads] * LANES + members, off_diagonal)
        self.edges = _as_structs(Edge, [members, places])


def _as_structs(kind: Any, columns: list[Array]) -> Array:
    """Takes an integer column for each field."""
    return np.ascontiguousarray(np.column_stack(columns), np.int64).reshape(-1).view(dtype_of(kind))
