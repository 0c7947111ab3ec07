"""Ranks the proofs of a batch's inputs, while the tables of a few of them are in the lanes of a kernel."""

import math

from deduce.machine.records import Int32, Shared, Struct, Vec, routine
from deduce.provers.sweep.frame import INPUT_ROW, RESULT_ROW, Call
from deduce.provers.sweep.lister import GOAL, SweepLister
from deduce.readers.ranks import Ranker

NO_ARRAY = -1


class EntryUse(Struct):
    """How often one proof uses one entry."""

    array: Int32
    rank: Int32
    place: int  # in the uses of that array by all inputs, laid flat
    count: float


class BatchRanker(Ranker):
    swept: Shared[SweepLister]  # the same as `lister`
    inputs: Vec[int]  # as the kernel has them
    results: Vec[float]
    ranks: int  # that are wanted of each input
    scores: Vec[float]  # [input, rank]
    arrays: Vec[int]  # by relation: its number, if its uses are wanted
    steps_along: Vec[int]  # [relation, place]: in its uses, along the batch and then along each axis
    entries: Vec[EntryUse]

    @routine
    def rank_lanes(self, first: int, past: int) -> None:
        """Takes the rows of the inputs that have just been swept."""
        for row in range(first, past):
            number = self.inputs[row * INPUT_ROW]
            if abs(best := self.results[number * RESULT_ROW]) < math.inf:
                self.swept.block[Call.FIRST], self.swept.block[Call.LANE] = first, row - first
                self.swept.length = self.inputs[row * INPUT_ROW + 1]
                self.swept.forget()
                self.forget()
                self._rank(number, best)

    def _rank(self, number: int, best: float) -> None:
        self.last, score = 0, best
        for rank in range(self.ranks):
            if not self.advance(GOAL):
                return
            self.scores[number * self.ranks + rank] = score = min(
                score, best - self.loss
            )  # ties may differ by rounding
            if self.arrays:
                self._note_uses(number, rank)

    def _note_uses(self, number: int, rank: int) -> None:
        items = self.lister.items
        self.count_uses(self.last)
        for use in self.uses:
            relation = items.cell(use.node, 0)
            if self.arrays[relation] != NO_ARRAY:
                place = number * self.steps_along[relation * items.width]
                for axis in range(1, items.width):
                    place += items.cell(use.node, axis) * self.steps_along[relation * items.width + axis]
                self.entries.append(EntryUse(array=self.arrays[relation], rank=rank, place=place, count=use.count))
