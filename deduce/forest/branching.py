"""The posterior as a branching process: each item picks one of its proofs, whose children then pick theirs.

Expected uses, their derivatives and those of the entropy are all linear equations over that process.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from deduce.errors import Unanswerable
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.provers.common.unfolded import Unfolded
from deduce.rules.clauses import Item
from deduce.semirings import INSIDE
from deduce.support import clock
from deduce.support.graphs import components

_Floats = NDArray[np.float64]


class Branching:
    """For a chart under inside whose goal has a finite value. Nodes are numbered from the goal, which is 0."""

    def __init__(self, reader: Reader) -> None:
        chart = Unfolded(reader.chart, reader.system, INSIDE)
        nodes: list[Node] = [chart.goal]
        numbers, heads, logs, edges = {chart.goal: 0}, list[int](), list[float](), list[tuple[int, int]]()
        self._leaves: dict[int, Item] = {}
        for number, node in enumerate(nodes):
            clock.check()
            weights, proof, _ = chart.proofs(node)
            if not len(weights):
                self._leaves[number] = chart.item(node)
            for k in range(len(weights)):
                for child in proof(k).children:
                    if numbers.setdefault(child, len(nodes)) == len(nodes):
                        nodes.append(child)
                    edges.append((len(heads), numbers[child]))
                heads.append(number)
            scores = np.asarray(weights, float) - max(weights, default=0.0)
            logs += (scores - np.log(np.exp(scores).sum() or 1)).tolist()
        self._size, self._heads, self._logs = len(nodes), np.array(heads, int), np.array(logs)
        self._chances = np.exp(self._logs)
        self._proofs, self._children = np.array(edges, int).reshape(-1, 2).T
        # How often each node's pick is expected to have each other node as a child.
        self._below: list[dict[int, float]] = [{} for _ in nodes]
        for proof_number, child in edges:
            row = self._below[heads[proof_number]]
            row[child] = row.get(child, 0.0) + self._chances[proof_number]
        self._groups = list(components([0], self._below.__getitem__))
        self._uses = self._downwards(np.eye(1, self._size)[0])

    def uses(self) -> dict[Item, float]:
        """Gives the expected uses of each fact. Each pick is normalised by itself, so large logs leave no rounding."""
        return self._of_leaves(self._uses)

    def curvature(self, direction: Callable[[Item], float]) -> dict[Item, float]:
        """Gives the derivative of the uses as the facts' log weights move in a direction."""
        at_nodes = np.zeros(self._size)
        at_nodes[list(self._leaves)] = list(map(direction, self._leaves.values()))
        return self._covariances(at_nodes, np.zeros(len(self._heads)))

    def entropy_gradient(self) -> dict[Item, float]:
        return self._covariances(np.zeros(self._size), -self._logs)

    def _covariances(self, at_nodes: _Floats, at_proofs: _Floats) -> dict[Item, float]:
        """Gives each fact's covariance with a sum, over a derivation, of amounts at its nodes and proofs."""
        means = self._upwards(at_nodes + np.bincount(self._heads, self._chances * at_proofs, self._size))
        of_proofs = at_proofs + np.bincount(self._proofs, means[self._children], len(self._heads))
        moved = self._uses[self._heads] * self._chances * (of_proofs - means[self._heads])
        return self._of_leaves(
            self._downwards(np.bincount(self._children, moved[self._proofs], self._size).astype(float))
        )

    def _upwards(self, own: _Floats) -> _Floats:
        """Gives each node its own amount and those expected below it."""
        totals = np.zeros(self._size)
        for group in self._groups:
            known = [own[node] + sum(n * totals[child] for child, n in self._below[node].items()) for node in group]
            totals[group] = self._round_cycle(group, known, is_downwards=False)
        return totals

    def _downwards(self, own: _Floats) -> _Floats:
        """Gives each node its own amount and those that the nodes above pass on."""
        totals = own.copy()
        for group in reversed(self._groups):
            solved = self._round_cycle(group, totals[group].tolist(), is_downwards=True)
            for node, total in zip(group, solved, strict=True):
                for child, times in self._below[node].items():
                    totals[child] += times * total
            totals[group] = solved
        return totals

    def _round_cycle(self, group: list[int], known: list[float], *, is_downwards: bool) -> list[float]:
        if len(group) == 1 and group[0] not in self._below[group[0]]:
            return known
        clock.check()
        steps = np.array([[self._below[node].get(child, 0.0) for child in group] for node in group])
        try:
            return list(np.linalg.solve(np.eye(len(group)) - (steps.T if is_downwards else steps), known))
        except np.linalg.LinAlgError:
            raise Unanswerable("the proofs have no mean size, since a cycle is at the edge of diverging") from None

    def _of_leaves(self, amounts: _Floats) -> dict[Item, float]:
        return {item: float(amounts[number]) for number, item in self._leaves.items()}
