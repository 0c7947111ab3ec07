"""Derivations from best to worst, each with its tree, made only as they are asked for."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from deduce.forest.rankings import Rankings, Step
from deduce.forest.reader import Reader
from deduce.forest.structures import StructureBuilder
from deduce.model.tree import Tree
from deduce.provers.common.unfolded import Unfolded
from deduce.rules.clauses import Item
from deduce.semirings import VITERBI
from deduce.support.graphs import components

if TYPE_CHECKING:
    from deduce.provers.common.every_path import EveryPath


class Steps(NamedTuple):
    """One derivation, to be walked from its root. A step is a node of the reader's chart, and a rank."""

    reader: Reader
    root: Step
    children: Callable[[Step], Sequence[Step]]


class KBest:
    def __init__(self, reader: Reader, *, has_facts: bool = False) -> None:
        """With `has_facts`, the facts of a derivation are among its leaves."""
        system, paths = reader.system, None
        if reader.sentence.has_choices:
            from deduce.provers.common.every_path import EveryPath  # it loads the readers of lattices

            paths = EveryPath(reader.chart, reader.sentence)
            reader = Reader(reader.naming, reader.sentence, paths)
        if has_facts or system.has_choices:
            reader = Reader(reader.naming, reader.sentence, Unfolded(reader.chart, system, VITERBI))
        self._reader, self._rankings = reader, Rankings(reader)
        # Nothing here leads back to this object, so that the chart's memory is free as soon as this is.
        self._children = self._rankings.children
        token_of = partial(_token, paths, self._rankings) if paths else None
        self._trees = StructureBuilder[Step](reader, self._children, itemgetter(0), token_of)

    def __iter__(self) -> Iterator[tuple[float, Tree | None]]:
        """Each derivation's log weight and tree."""
        has_trees = self._reader.system.plan.has_structure
        return ((log, self._trees.tree(root) if has_trees else None) for log, root in self._roots())

    def with_steps(self) -> Iterator[tuple[float, Tree | None, Steps]]:
        """Each derivation's log weight, its tree, and its steps."""
        has_trees = self._reader.system.plan.has_structure
        for log, root in self._roots():
            yield log, self._trees.tree(root) if has_trees else None, Steps(self._reader, root, self._children)

    def with_leaves(self) -> Iterator[tuple[float, dict[Item, float]]]:
        """Each derivation's log weight, and how often it uses each item that has no children."""
        for log, root in self._roots():
            uses, leaves = Counter([root]), Counter[Item]()
            # A derivation shares its parts, so each is counted only when all that use it have been.
            for (step,) in reversed(list(components([root], self._children))):
                for child in (children := self._children(step)):
                    uses[child] += uses[step]
                if not children:
                    leaves[self._reader.chart.item(step[0])] += uses[step]
            yield log, dict(leaves)

    def _roots(self) -> Iterator[tuple[float, Step]]:
        goal = self._reader.chart.goal
        best = last = self._reader.chart.values([goal])[0]
        yield best, (goal, 0)
        for rank in count(1):
            if (loss := self._rankings.next_loss(goal)) is None:
                return
            yield (last := min(last, best - loss)), (goal, rank)  # ties may differ by rounding


def _token(paths: "EveryPath", rankings: Rankings, word: Step) -> str:
    proof = rankings.proof(word)
    assert proof is not None
    return paths.token(word[0], proof)
