"""Reads single derivations from a chart: the best, the next best in turn, and samples.

`Derivations` is the definition, in Python. A compiled prover's chart has the same read in machine code.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from deduce.forest.best import Best
from deduce.forest.kbest import KBest
from deduce.forest.reader import Reader
from deduce.forest.structures import StructureBuilder
from deduce.forest.trees import words_in_order
from deduce.model.tree import Tree
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.support.clock import Deadline
from deduce.support.graphs import reachable

if TYPE_CHECKING:
    from deduce.forest.decoding import Gains


class BestParse(NamedTuple):
    tree: Tree
    words: list[str] | None  # of a lattice


class Derivations:
    """For a chart whose goal has a finite value: under inside for samples, and otherwise under Viterbi."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def best(self, node: Node | None = None) -> BestParse:
        """Gives the best derivation of a node, which by default is the goal."""
        reader, children = self._reader, Best(self._reader).children
        root = reader.chart.goal if node is None else node
        tree = StructureBuilder(reader, children).tree(root)
        if reader.sentence.lattice is None:
            return BestParse(tree, None)
        return BestParse(tree, words_in_order(reader, reachable([root], children)))

    def most_gaining(self, gains: "Gains", deadline: Deadline) -> tuple[Tree, list[str]]:
        """Gives the tree and the words of the derivation whose nodes gain most. The chart is under inside."""
        from deduce.forest.decoding import max_recall_children  # NumPy is slow to import

        reader, goal = self._reader, self._reader.chart.goal
        children = max_recall_children(reader, gains, deadline).__getitem__
        return StructureBuilder(reader, children).tree(goal), words_in_order(reader, reachable([goal], children))

    def max_rule(self, codes: Sequence[int]) -> tuple[Tree, list[str]]:
        """Gives the max-rule tree and its words. Symbols with the same code count as one. The chart is under inside."""
        from deduce.forest.max_rule import max_rule_children  # NumPy is slow to import

        reader, goal = self._reader, self._reader.chart.goal
        children = max_rule_children(reader, codes).__getitem__
        return StructureBuilder(reader, children).tree(goal), words_in_order(reader, reachable([goal], children))

    def ranked(self) -> Iterator[tuple[float, Tree | None]]:
        """Yields each derivation's log weight and tree."""
        return iter(KBest(self._reader))

    def ranked_uses(self) -> Iterator[tuple[float, dict[Item, float]]]:
        """Yields each derivation's log weight, and how often it uses each fact."""
        return KBest(self._reader, has_facts=self._reader.system.reads_grammar).with_leaves()

    def samples(self, chance: random.Random) -> Iterator[Tree]:
        from deduce.forest.sampling import sampled_trees  # NumPy is slow to import

        return sampled_trees(self._reader, chance)

    def sampled_leaves(self, chance: random.Random) -> Iterator[tuple[list[Node], float]]:
        """Makes the same draws. Yields the nodes that have no children, and the log of the derivation's chance."""
        from deduce.forest.sampling import sampled_leaves

        return sampled_leaves(self._reader, chance)


def derivations_of(reader: Reader) -> Derivations:
    return Derivations(reader) if (chart := reader.chart.compiled) is None else _compiled()(reader, chart)


@cache
def _compiled() -> Callable[[Reader, Any], Derivations]:
    from deduce.forest.compiled import CompiledDerivations

    return CompiledDerivations
