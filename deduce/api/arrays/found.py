"""Proofs that a kernel has found, as it lists them: a row for each item that one uses.

A row has the proof's place among the scores, laid flat, and then the item. An item comes before its parts.
"""

import math
from functools import lru_cache

import numpy as np

from deduce.api.arrays.batch import Batch, Ranked, UsedEntries
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.shown import ShownItems
from deduce.errors import LimitError
from deduce.forest.item_trees import shown_in
from deduce.machine.compiler import address_of
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.runtime import Prepared
from deduce.rules.plan import Plan

_USUAL_ROWS = 8  # that a draw lists for each word


@lru_cache(64)
def noted_relations(plan: Plan) -> Array:
    """Says for each relation whether its items need rows."""
    return np.isin(np.arange(len(plan.relations)), [*plan.arrays, *shown_in(plan)])


def found(batch: Batch, scores: Array, rows: Array, counts: Array | None, *, wants_uses: bool = True) -> Ranked:
    """With no `counts`, an item has a row for each use."""
    uses: list[UsedEntries | None] = []
    kinds = zip(batch.program.plan.arrays, batch.own_shapes, batch.shapes.is_mask, strict=True)
    for relation, shape, is_mask in kinds if wants_uses else ():
        chosen = np.flatnonzero(rows[:, 1] == relation)
        own, places = rows.take(chosen, axis=0), rows[:, 0].take(chosen).astype(np.int64)
        for axis, size in enumerate(shape):
            places = places * size + own[:, 2 + axis]
        if counts is None:
            places, times = np.unique(places, return_counts=True)
        else:
            order = places.argsort()  # so that sums over them are the same in every run
            places, times = places.take(order), counts.take(chosen.take(order))
        uses.append(None if is_mask else UsedEntries((*scores.shape, *shape), places, times))
    return Ranked(scores, uses, ShownItems(batch.program, batch.lengths, scores > -np.inf, rows))


class Draws:
    """Gathers the rows that `Descent` lists. Each thread's share of the inputs has a list of its own."""

    def __init__(self, batch: Batch, count: int) -> None:
        self._batch, self._count = batch, count
        self._shares: dict[int, Array] = {}

    def read(self, prepared: Prepared, block: list[int], results: Array) -> int:
        kernel, program, lengths = prepared.kernel, self._batch.program, self._batch.lengths
        width, most_bytes = 2 + kernel.row_width, program.options.max_memory << 20
        room = min(self._count * block[Call.COUNT] * _USUAL_ROWS * (1 + sum(lengths.longest)), most_bytes // 8 // width)
        while True:
            listed = np.empty(2 + room * width, np.int64)
            listed[:2], block[Call.GIVEN] = (0, room), address_of(listed)
            if (status := prepared.call(block)) == Status.NO_ROOM:
                return status
            if listed[0] <= room:
                break
            if (room := int(listed[0])) * width * 8 > most_bytes:
                raise LimitError(
                    f"{self._count:,} structures would take {room * width >> 17:,} MB, which is past the limit of "
                    f"{most_bytes >> 20:,} MB; max_memory raises it"
                )
        drawn = listed[2 : 2 + listed[0] * width].reshape(-1, width)
        rows = np.zeros((len(drawn), 1 + program.plan.width), np.int64)
        rows[:, 0] = drawn[:, 1] * lengths.count + drawn[:, 0]
        is_noted, is_kept = noted_relations(program.plan), np.zeros(len(drawn), bool)
        for number, tensor in enumerate((*kernel.nest.proofs, *kernel.arrays)):
            if tensor.relation is not None and is_noted[tensor.relation]:
                own = np.flatnonzero(drawn[:, 2] == number)
                is_kept[own], rows[own, 1] = True, tensor.relation
                rows[own, 2 : 2 + len(tensor.sizes)] = program.arguments(tensor, drawn[own, 3:])
        self._shares[block[Call.INPUTS]] = rows[is_kept]
        return status

    def ranked(self, scores: Array) -> Ranked:
        scores = np.where(np.isnan(scores), -math.inf, scores)
        return found(self._batch, scores, np.concatenate(list(self._shares.values())), None)
