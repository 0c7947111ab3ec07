"""Ranks each node's derivations, only as far as is asked (Jiménez and Marzal 2000; Huang and Chiang 2005).

A node's next derivation needs only the successors of the parts of its last one. Those parts are smaller, so this
holds on cycles too.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from deduce.forest.best import Best
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node, Proof
from deduce.semirings.viterbi import ties
from deduce.support import clock

# One derivation of a node: the node, and how many of its derivations come before.
Step = tuple[Node, int]


class _Candidate(NamedTuple):
    loss: float  # how far it falls below the node's best derivation
    serial: int
    proof: Proof
    steps: list[Step]
    rising: int  # the first child whose rank a successor may raise, so that no derivation is made twice


class _Ranking:
    """One node's derivations so far, and those that may come next."""

    def __init__(self, best: float, first: _Candidate, others: list[_Candidate]) -> None:
        self.best = best
        self.found = [first]
        self.heap = sorted(others)
        self.is_finished = False


class Rankings:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._best, self._serials = reader, Best(reader), count()
        self._rankings: dict[Node, _Ranking | None] = {}  # None for an input fact

    def children(self, step: Step) -> Sequence[Step]:
        node, rank = step
        ranking = self._rankings.get(node)
        return ranking.found[rank].steps if ranking else [(child, 0) for child in self._best.children(node)]

    def proof(self, step: Step) -> Proof | None:
        node, rank = step
        ranking = self._rankings.get(node)
        return ranking.found[rank].proof if ranking else self._best.proof(node)

    def next_loss(self, root: Node) -> float | None:
        """Finds a node's next derivation, and gives how far it falls below the best. None if there are no more."""
        if not (top := self._ranking(root)):
            return None
        pending = [(root, len(top.found) - 1)]
        while pending:
            clock.check()
            ranking = self._ranking(pending[-1][0])
            if not ranking or not self._lacks_successor(pending[-1]):
                pending.pop()
                continue
            last = ranking.found[-1]
            if waiting := [step for step in last.steps[last.rising :] if self._lacks_successor(step)]:
                pending += waiting
            else:
                self._offer_successors(ranking, last)
                self._take_next(ranking)
        return None if top.is_finished else top.found[-1].loss

    def _ranking(self, node: Node) -> _Ranking | None:
        if node not in self._rankings:
            self._rankings[node] = (first := self._best.proof(node)) and self._begun(node, first)
        return self._rankings[node]

    def _begun(self, node: Node, first: Proof) -> _Ranking:
        logs, proof, _ = self._reader.chart.proofs(node)
        best, others = float(max(logs)), []
        for number, log in enumerate(logs):
            own = proof(number)
            others.append(_Candidate(best - log, next(self._serials), own, [(child, 0) for child in own.children], 0))
        others.remove(chosen := min(candidate for candidate in others if candidate.proof == first))
        return _Ranking(best, chosen._replace(loss=0.0), others)

    def _lacks_successor(self, step: Step) -> bool:
        ranking = self._ranking(step[0])
        return ranking is not None and not ranking.is_finished and len(ranking.found) == step[1] + 1

    def _offer_successors(self, ranking: _Ranking, last: _Candidate) -> None:
        for place in range(last.rising, len(last.steps)):
            node, rank = last.steps[place]
            if (child := self._ranking(node)) and rank + 1 < len(child.found):
                loss = last.loss + (child.found[rank + 1].loss - child.found[rank].loss)
                steps = [*last.steps[:place], (node, rank + 1), *last.steps[place + 1 :]]
                heappush(ranking.heap, _Candidate(loss, next(self._serials), last.proof, steps, place))

    def _take_next(self, ranking: _Ranking) -> None:
        heap = ranking.heap
        if not heap:
            ranking.is_finished = True
            return
        tied = [heappop(heap)]
        while heap and ties(ranking.best - heap[0].loss, ranking.best - tied[0].loss):
            tied.append(heappop(heap))
        ranking.found.append(chosen := min(tied, key=self._order_of_tied) if len(tied) > 1 else tied[0])
        for candidate in tied:
            if candidate is not chosen:
                heappush(heap, candidate)

    def _order_of_tied(self, candidate: _Candidate) -> tuple[object, ...]:
        """Low ranks come first, so that a cycle of weight one cannot keep other derivations waiting for ever."""
        ranks = [rank for _, rank in candidate.steps]
        return sum(ranks), self._reader.content(candidate.proof), ranks
