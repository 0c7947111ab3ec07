"""The best proofs of a batch, from the compiled ranker. Each thread's share of the inputs has a ranker of its own."""

import math
from collections.abc import Sequence

import numpy as np

from deduce.api.arrays.batch import Batch, Ranked, UsedEntries
from deduce.api.arrays.shapes import Array
from deduce.machine.records import dtype_of
from deduce.provers.compiled.columns import cells_from, entered, shapes_of
from deduce.provers.sweep.batches import NO_ARRAY, BatchRanker, EntryUse
from deduce.provers.sweep.frame import INPUT_ROW, Call
from deduce.provers.sweep.runtime import Prepared
from deduce.readers.items import Items
from deduce.readers.listing import Cycles


class Ranking:
    def __init__(self, batch: Batch, count: int, *, wants_uses: bool) -> None:
        self._batch, self._count, self._wants_uses = batch, count, wants_uses
        self._scores = np.full((batch.lengths.count, count), -np.inf)
        self._entries = [np.zeros(0, dtype_of(EntryUse))]

    def read(self, prepared: Prepared, block: list[int], results: Array) -> int:
        """Sweeps the block's inputs a few at a time, and ranks their proofs. Returns the worst status."""
        ranker, worst = self._ranker(prepared, block, results), 0
        rows, lanes = block[Call.COUNT], prepared.kernel.variant.lanes
        for first in range(0, rows, lanes):
            block[_FIRST], block[_COUNT] = first, (past := min(rows, first + lanes))
            worst = min(worst, prepared.call(block))
            ranker.rank_lanes(first, past)
        self._entries.append(ranker.entries.array())
        return worst

    def ranked(self, best: Array) -> Ranked:
        scores, batch = self._scores.T, self._batch
        scores[:1] = best
        if not self._wants_uses:
            return Ranked(scores, [])
        entries, uses = np.concatenate(self._entries), list[UsedEntries | None]()
        for array, (shape, is_mask) in enumerate(zip(batch.own_shapes, batch.shapes.is_mask, strict=True)):
            own, whole = entries[entries["array"] == array], (batch.lengths.count, *shape)
            places = own["rank"] * np.int64(math.prod(whole)) + own["place"]
            order = places.argsort()  # so that sums over them are the same in every run
            uses.append(None if is_mask else UsedEntries((self._count, *whole), places[order], own["count"][order]))
        return Ranked(scores, uses)

    def _ranker(self, prepared: Prepared, block: Sequence[int], results: Array) -> BatchRanker:
        program, sweeper = self._batch.program, self._batch.program.sweeper
        assert sweeper
        plan, rows = program.plan, self._batch.lengths.rows
        lister = program.key(prepared.kernel).lister(program.lists, {}, prepared.fixed, block)
        lister.items = entered(Items(width=plan.width), cells_from(plan.goal, (), 1, plan.width))
        lister.cycles = Cycles.ANY if sweeper.schedule.has_cycles else Cycles.NONE
        lister.shapes.borrow(shapes_of(plan))
        first = (block[Call.INPUTS] - rows.ctypes.data) // (INPUT_ROW * rows.itemsize)
        ranker = BatchRanker(
            lister=lister, swept=lister, inputs=rows[first:], results=results, ranks=self._count, scores=self._scores
        )
        if self._wants_uses:
            self._place_arrays(ranker)
        return ranker

    def _place_arrays(self, ranker: BatchRanker) -> None:
        batch, plan = self._batch, self._batch.program.plan
        arrays, steps = [NO_ARRAY] * len(plan.relations), np.zeros((len(plan.relations), plan.width), np.int64)
        for array, (relation, shape) in enumerate(zip(plan.arrays, batch.own_shapes, strict=True)):
            arrays[relation] = NO_ARRAY if batch.shapes.is_mask[array] else array
            steps[relation, : 1 + len(shape)] = [math.prod(shape[axis:]) for axis in range(1 + len(shape))]
        ranker.arrays.borrow(arrays)
        ranker.steps_along.borrow(steps)


_FIRST, _COUNT = int(Call.FIRST), int(Call.COUNT)  # an enum is slow to read
