"""The best proofs of a batch, from the compiled ranker. Each thread's share of the inputs has a ranker of its own."""

from collections.abc import Sequence

import numpy as np

from deduce.api.arrays.batch import Batch, Ranked
from deduce.api.arrays.found import found, noted_relations
from deduce.api.arrays.shapes import Array
from deduce.provers.sweep.batches import BatchRanker
from deduce.provers.sweep.frame import Call
from deduce.provers.sweep.runtime import Prepared


class Ranking:
    def __init__(self, batch: Batch, count: int, *, wants_uses: bool) -> None:
        self._batch, self._count, self._wants_uses = batch, count, wants_uses
        self._scores = np.full((count, batch.lengths.count), -np.inf)
        self._shares: list[tuple[Array, Array]] = []

    def read(self, prepared: Prepared, block: list[int], results: Array) -> int:
        """Sweeps the block's inputs a few at a time, and ranks their proofs. Returns the worst status."""
        ranker, worst = self._ranker(prepared, block, results), 0
        rows, lanes = block[Call.COUNT], prepared.kernel.variant.lanes
        for first in range(0, rows, lanes):
            block[_FIRST], block[_COUNT] = first, (past := min(rows, first + lanes))
            worst = min(worst, prepared.call(block))
            ranker.rank_lanes(first, past)
        self._shares.append((ranker.noted.array(), ranker.counts.array()))
        return worst

    def ranked(self, best: Array) -> Ranked:
        self._scores[:1] = best
        rows, counts = (np.concatenate(parts) for parts in zip(*self._shares, strict=True))
        rows = rows.reshape(-1, 1 + self._batch.program.plan.width)
        return found(self._batch, self._scores, rows, counts, wants_uses=self._wants_uses)

    def _ranker(self, prepared: Prepared, block: Sequence[int], results: Array) -> BatchRanker:
        program, lengths = self._batch.program, self._batch.lengths
        lister = program.key(prepared.kernel).lister(program.lists, prepared.fixed, block, None)
        return BatchRanker(
            lister=lister,
            swept=lister,
            inputs=lengths.rows_from(block[Call.INPUTS]),
            results=results,
            ranks=self._count,
            batch=lengths.count,
            scores=self._scores,
            counts_items=True,
            is_noted=noted_relations(program.plan) if self._wants_uses else (),
        )


_FIRST, _COUNT = int(Call.FIRST), int(Call.COUNT)  # an enum is slow to read
