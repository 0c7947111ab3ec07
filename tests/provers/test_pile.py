"""The agenda's pile gives its entries from best to worst, however puts and pops are mixed."""

import heapq
import math
import random
import sys

import pytest

from deduce.machine.records import Record, routine
from deduce.provers.agenda.pile import Pile


class Trial(Record):
    pile: Pile
    score: float  # of the last that was popped

    @routine
    def put(self, score: float, node: int) -> None:
        self.pile.put(score, node)

    @routine
    def pop(self) -> int:
        node, self.score = self.pile.top().node, self.pile.top().score
        self.pile.remove_top()
        return node


SCORES = {
    "falling": lambda chance, last, _: last - chance.expovariate(1),
    "tied": lambda chance, last, _: last - chance.randrange(3),
    "starting again": lambda chance, last, _: chance.choice([0.0, last - chance.random()]),
    "rising": lambda chance, _, step: step if chance.random() < 0.99 else 0.0,
    "neighbours": lambda chance, last, _: math.nextafter(last, chance.choice([-1.0, 1.0])),
    "extreme": lambda chance, *_: chance.choice([math.inf, -sys.float_info.max, sys.float_info.max, 5e-324, 0.0]),
}


@pytest.mark.parametrize("kind", SCORES)
def test_a_pile_pops_the_same_scores_as_a_heap(kind):
    chance, trial, heap, scores = random.Random(0), Trial(), [], {}
    for step in range(6000):
        if step < 4000 and (not heap or chance.random() < 0.7):
            scores[step] = SCORES[kind](chance, trial.score, step)
            trial.put(scores[step], step)
            heapq.heappush(heap, -scores[step])
        elif heap:
            assert scores.pop(trial.pop()) == trial.score == -heapq.heappop(heap)
    assert not scores and not trial.pile.entries and not trial.pile.fences
