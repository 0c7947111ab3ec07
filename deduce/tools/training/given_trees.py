"""Runs given_trees.rules: the inside and outside passes over trees whose nodes have hidden subcategories."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from deduce.api.arrays.distribution import Distribution
from deduce.model.tree import Production, Tree
from deduce.tools.own_rules import own_rules
from deduce.tools.training.subcategories import NO_CHILD, Floats, Productions, Rows

_MOST_NODES = 1 << 16  # in one sweep, so that the chart's memory does not grow with the treebank


class Nodes:
    """The nodes of some binarised trees, each after its children. The lists start with a node 0 that is no child."""

    def __init__(self) -> None:
        self.productions: list[Production] = []  # from node 1 on
        self.left, self.right, self.roots = [0], [0], list[int]()

    def add(self, tree: Tree) -> None:
        open_nodes: list[tuple[Tree, list[int]]] = []
        for step in tree.walk():
            if isinstance(step, Tree):
                open_nodes.append((step, []))
            elif step is None:
                node, children = open_nodes.pop()
                (open_nodes[-1][1] if open_nodes else self.roots).append(len(self.left))
                left, right, *_ = *children, 0, 0
                self.productions.append(node.top_rule())
                self.left.append(left)
                self.right.append(right)


def nodes_of(trees: Iterable[Tree]) -> list[Nodes]:
    """Divides the trees among sweeps."""
    parts = [Nodes()]
    for tree in trees:
        if len(parts[-1].productions) >= _MOST_NODES:
            parts.append(Nodes())
        parts[-1].add(tree)
    return parts


class GivenTrees:
    """The trees of one sweep. Their roots have the subcategory `start`. The options are a Distribution's."""

    def __init__(self, nodes: Nodes, productions: Productions, start: int = 0, **options: Any) -> None:
        self._production = np.array([0, *map(productions.numbers.__getitem__, nodes.productions)])
        self._roots, self._start, self._options = nodes.roots, start, options
        is_root = np.zeros(len(self._production), bool)
        is_root[nodes.roots] = True
        self._links = {"left": np.array(nodes.left), "right": np.array(nodes.right), "is_root": is_root}
        self.categories = productions.parent[self._production]  # of each node
        self.categories[0] = NO_CHILD

    def under(self, rows: Rows, logs: Floats) -> Distribution:
        """Gives the distribution over the subcategories of all the nodes, with these log weights for the rows."""
        starts, subcategories = rows.starts, np.arange(rows.shape[1])
        arrays = {
            "weight": logs,
            "on_left": rows.on_left,
            "on_right": rows.on_right,
            "nothing": subcategories == 0,
            "at_root": subcategories == self._start,
            "first_row": starts[self._production],
            "last_row": starts[self._production + 1] - 1,
        }
        rules = own_rules("training/given_trees.rules")
        return Distribution(rules, arrays | self._links, len(self._production) - 1, copy=False, **self._options)

    def logs(self, rows: Rows, logs: Floats) -> list[float]:
        """Gives the log weight of each tree."""
        totals: list[float] = self.under(rows, logs).inside["inside"][self._roots, self._start].tolist()
        return totals


def expected_counts(parts: Iterable[GivenTrees], rows: Rows, logs: Floats) -> Floats:
    """Gives how often each weight is expected to be used in the trees. Each tree must have some weight."""
    counts = np.zeros(rows.shape)
    for part in parts:
        counts += part.under(rows, logs).marginals["weight"]
    return counts
