"""Ranks each node's derivations, only as far as is asked (Jiménez and Marzal 2000; Huang and Chiang 2005).

A node's next derivation needs only the successors of the parts of its last one. Those parts are smaller, so this
holds on cycles too. Most nodes only ever offer their second derivation, so where the chart knows that one's loss, it is
not made until it is chosen.
"""

import math
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Final

import numpy as np

from deduce.forest.best import Best
from deduce.forest.reader import Reader
from deduce.prover.chart import Node, Proof, Proofs
from deduce.semirings.viterbi import ROUNDING, noise, ties
from deduce.support import clock

# One derivation of a node: the node, and how many of its derivations come before.
Step = tuple[Node, int]
# How far a derivation falls below the best; a serial number; its proof; its children's steps; and the first child
# whose rank may rise. That is the last one that has risen, so no derivation is made twice. A named tuple is slower.
_Candidate = tuple[float, int, Proof, list[Step], int]
_LOSS: Final = 0
_PROOF: Final = 2
_STEPS: Final = 3
_RISING: Final = 4
_PICKED_UNSORTED = 8  # most nodes need only a few of their proofs
_NEAR = 1 + 4 * ROUNDING  # with a ranking's slack, a quick bound on the losses that may tie with a given one


class _Ranking:
    """One node's derivations so far, those that may come next, and the proofs that are in neither."""

    def __init__(self, node: Node, first: Proof, two_best: tuple[float, float] | None) -> None:
        """With `two_best`, its proofs need not be listed until the second of them is wanted."""
        self.node, self.is_listed, self.is_finished = node, False, False
        self.found: list[_Candidate] = [(0.0, 0, first, _best_steps(first.children), 0)]
        self.heap: list[_Candidate] = []
        self.first: Proof | None = first  # until it has been met among the proofs
        self.best, self.log = two_best or (0.0, math.inf)
        self.number, self.slack = 0 if self.log > -math.inf else -1, 4 * noise(self.best)

    def take(self, proofs: Proofs) -> None:
        self.proof, self.is_listed = proofs.proof, True
        self._logs, self._left = np.array(proofs.logs, float), len(proofs.logs)
        self._order: list[int] = []
        self.advance()
        self.best, self.slack = self.log, 4 * noise(self.log)

    def advance(self) -> None:
        """Moves `number` and `log` on to the best proof that is left. Past the last, the number is -1."""
        logs, left = self._logs, self._left
        if not left:
            self.number, self.log = -1, -math.inf
            return
        if len(logs) - left == _PICKED_UNSORTED:
            self._order = np.argsort(-logs, kind="stable")[left - 1 :: -1].tolist()
        self.number = number = self._order.pop() if self._order else int(logs.argmax())
        self.log, logs[number], self._left = logs.item(number), -math.inf, left - 1


class Rankings:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._best, self._serials = reader, Best(reader), count(1)
        self._rankings: dict[Node, _Ranking | None] = {}  # None for an input fact
        self._second_losses: dict[Node, float] = {}  # 0 where it is not known

    def children(self, step: Step) -> Sequence[Step]:
        node, rank = step
        ranking = self._rankings.get(node)
        return ranking.found[rank][_STEPS] if ranking else _best_steps(self._best[node])

    def proof(self, step: Step) -> Proof | None:
        node, rank = step
        ranking = self._rankings.get(node)
        return ranking.found[rank][_PROOF] if ranking else self._best.proof(node)

    def next_loss(self, root: Node) -> float | None:
        """Finds a node's next derivation, and gives how far it falls below the best. None if there are no more."""
        if not (top := self._ranking(root)):
            return None
        clock.check()
        rankings, serials, pending = self._rankings, self._serials, [(top, top.found[-1][_RISING])]
        second_losses = self._second_losses
        while pending:
            ranking, first = pending.pop()
            loss, _, proof, steps, _ = ranking.found[-1]
            for place in range(first, len(steps)):
                node, rank = steps[place]
                more = 0.0 if rank else second_losses[node] if node in second_losses else self._second_loss(node)
                if not more:
                    if not (child := rankings[node] if node in rankings else self._ranking(node)):
                        continue
                    if rank + 1 < len(found := child.found):
                        more = found[rank + 1][_LOSS] - found[rank][_LOSS]
                    elif child.is_finished:
                        continue
                    else:
                        pending += (ranking, place), (child, found[-1][_RISING])
                        break
                if more < math.inf:
                    raised = [*steps]
                    raised[place] = node, rank + 1
                    heappush(ranking.heap, (loss + more, next(serials), proof, raised, place))
            else:
                if (taken := self._take_next(ranking)) and taken[_STEPS]:
                    node, rank = taken[_STEPS][taken[_RISING]]
                    if rank == 1 and (child := self._ranking(node)) and len(child.found) == 1:
                        pending.append((child, 0))
        return None if top.is_finished else top.found[-1][_LOSS]

    def _ranking(self, node: Node) -> _Ranking | None:
        if node not in self._rankings:
            clock.check()
            first = self._best.proof(node)
            self._rankings[node] = first and _Ranking(node, first, self._best.two_best(node))
        return self._rankings[node]

    def _second_loss(self, root: Node) -> float:
        """Gives the least that a node's best derivation can lose by a change at any one of its nodes, or 0."""
        losses, two_best, pending = self._second_losses, self._best.two_best, [root]
        while pending:
            children = self._best[node := pending[-1]]
            if (scores := two_best(node)) is None:
                losses[pending.pop()] = 0.0 if self._ranking(node) else math.inf
            elif unknown := [child for child in children if child not in losses]:
                pending += unknown
            else:
                losses[pending.pop()] = min([scores[0] - scores[1], *map(losses.__getitem__, children)])
        return losses[root]

    def _take_next(self, ranking: _Ranking) -> _Candidate | None:
        heap = ranking.heap
        while ranking.number >= 0:
            loss = ranking.best - ranking.log
            if heap and loss > heap[0][_LOSS] * _NEAR + ranking.slack:
                break
            if not ranking.is_listed:
                ranking.take(self._reader.chart.proofs(ranking.node))
                continue
            if (proof := ranking.proof(ranking.number)) == ranking.first:
                ranking.first = None
            else:
                heappush(heap, (loss, next(self._serials), proof, _best_steps(proof.children), 0))
            ranking.advance()
        if not heap:
            ranking.is_finished = True
            return None
        least = heappop(heap)
        may_tie = heap and heap[0][_LOSS] <= least[_LOSS] * _NEAR + ranking.slack
        ranking.found.append(taken := self._first_of_tied(ranking, least) if may_tie else least)
        return taken

    def _first_of_tied(self, ranking: _Ranking, least: _Candidate) -> _Candidate:
        """Low ranks come first, so that a cycle of weight one cannot keep other derivations waiting for ever."""
        clock.check()
        tied, heap = [least], ranking.heap
        while heap and ties(ranking.best - heap[0][_LOSS], ranking.best - least[_LOSS]):
            tied.append(heappop(heap))
        ranks = [[rank for _, rank in steps] for _, _, _, steps, _ in tied]
        lowest = min(map(sum, ranks))
        rivals = [k for k, own in enumerate(ranks) if sum(own) == lowest]
        if len({id(tied[k][_PROOF]) for k in rivals}) > 1:
            chosen = min(rivals, key=lambda k: (self._reader.content(tied[k][_PROOF]), ranks[k]))
        else:
            chosen = min(rivals, key=ranks.__getitem__)
        for candidate in tied[:chosen] + tied[chosen + 1 :]:
            heappush(heap, candidate)
        return tied[chosen]


def _best_steps(children: Sequence[Node]) -> list[Step]:
    return [(child, 0) for child in children]
