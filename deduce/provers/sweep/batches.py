"""Ranks the proofs of a batch's inputs, while the tables of a few of them are in the lanes of a kernel."""

import math

from deduce.machine.records import Int32, Shared, Vec, routine
from deduce.provers.sweep.frame import INPUT_ROW, RESULT_ROW, Call
from deduce.provers.sweep.lister import GOAL, SweepLister
from deduce.readers.ranks import Ranker


class BatchRanker(Ranker):
    swept: Shared[SweepLister]  # the same as `lister`
    inputs: Vec[int]  # as the kernel has them
    results: Vec[float]
    ranks: int  # that are wanted of each input
    batch: int  # the number of inputs
    scores: Vec[float]  # [rank, input]
    is_noted: Vec[bool]  # by relation. It is empty if only the scores are wanted
    noted: Vec[Int32]  # a row for each such item that a proof uses: the proof's place in the scores, and the item
    counts: Vec[float]  # how often it does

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
            score = min(score, best - self.loss)  # ties may differ by rounding
            self.scores[rank * self.batch + number] = score
            if self.is_noted:
                self._note_uses(rank * self.batch + number)

    def _note_uses(self, proof: int) -> None:
        items = self.lister.items
        self.count_uses(self.last)
        for use in self.uses:
            if self.is_noted[items.cell(use.node, 0)]:
                self.counts.append(use.count)
                self.noted.append(proof)
                for place in range(items.width):
                    self.noted.append(items.cell(use.node, place))
