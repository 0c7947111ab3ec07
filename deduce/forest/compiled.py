"""Drives the compiled readers of derivations, and gives their arrays of steps to the user as trees."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from deduce.forest.derivations import BestParse, Derivations
from deduce.forest.reader import Reader
from deduce.forest.sampling import token_drawer
from deduce.forest.structures import StructureBuilder
from deduce.forest.trees import words_in_order
from deduce.model.flat_tree import FlatTree, Leaves, Makings, Marks
from deduce.model.tree import Tree
from deduce.provers.common.chart import Node
from deduce.provers.compiled.chart import CompiledChart
from deduce.provers.compiled.unfolding import Unfolding
from deduce.readers.best import Best, NoWayOut
from deduce.readers.derivations import Deriver, Labels
from deduce.readers.listing import Cycles, Lister
from deduce.readers.ranks import Ranker
from deduce.readers.samples import Sampler
from deduce.rules.clauses import Item
from deduce.rules.syntax import GOAL

AnyDeriver = TypeVar("AnyDeriver", bound=Deriver)
T = TypeVar("T")
# From a word's node, and the number of the proof that it has if it is unfolded, to the user's token.
_Tokens = Callable[[int, int], str]


class CompiledDerivations(Derivations):
    """The definition serves only where rounding has left a cycle with no way out, which it knows how to mend."""

    def __init__(self, reader: Reader, chart: CompiledChart) -> None:
        super().__init__(reader)
        self._chart, self._goal = chart, chart.goal or 0
        self._last_starts, self._last_leaves = b"", Leaves([])
        self._labelled: tuple[Deriver | None, Marks | None] = None, None  # the last to be given labels, and theirs

    def best(self, node: Node | None = None) -> BestParse:
        best = self._deriver(Best, self._chart.lister)
        try:
            best.derive(self._goal if node is None else node)
        except NoWayOut:
            return super().best(node)
        tree = self._tree(best, None)
        if self._reader.sentence.lattice is None:
            return BestParse(tree, None)
        if isinstance(tree, FlatTree):
            return BestParse(tree, tree.leaves())
        return BestParse(tree, words_in_order(self._reader, best.steps.view()["node"].tolist()))

    def ranked(self) -> Iterator[tuple[float, Tree | None]]:
        ranker, tokens = self._ranker(keeps_facts=False)
        if not self._reader.system.plan.has_structure:
            return self._in_turn(ranker, ranker.advance, lambda: None, super().ranked)
        return self._in_turn(ranker, ranker.derive_next, partial(self._tree, ranker, tokens), super().ranked)

    def ranked_uses(self) -> Iterator[tuple[float, dict[Item, float]]]:
        ranker, _ = self._ranker(keeps_facts=self._reader.system.reads_grammar)

        def uses() -> dict[Item, float]:
            totals: dict[Item, float] = {}
            for node, count in ranker.uses.tolist():
                item = self._chart.item(node)
                totals[item] = totals.get(item, 0.0) + count
            return totals

        return self._in_turn(ranker, ranker.count_next, uses, super().ranked_uses)

    def samples(self, chance: random.Random) -> Iterator[Tree]:
        draw_token = token_drawer(self._reader, chance)
        sampler = self._deriver(Sampler, self._chart.lister)
        sampler._chance = chance
        while True:
            sampler.derive(self._goal)
            yield self._tree(sampler, draw_token and (lambda node, _: draw_token(node)))

    def _deriver(self, kind: type[AnyDeriver], lister: Lister) -> AnyDeriver:
        if self._reader.naming.is_in_order and lister.cycles == Cycles.ANY:
            lister.cycles = Cycles.IN_ITS_SPAN
        deriver = kind(lister=lister)
        deriver._text_of_term = self._reader.written
        return deriver

    def _ranker(self, *, keeps_facts: bool) -> tuple[Ranker, _Tokens | None]:
        """Facts are kept if they are wanted, or if they have derivations of their own."""
        reader, chart = self._reader, self._chart
        keeps_facts = keeps_facts or reader.system.has_choices
        lister, tokens = chart.lister_with_facts() if keeps_facts else chart.lister, None
        if reader.system.has_choices or reader.sentence.has_choices:
            lister = unfolding = Unfolding(chart, lister)
            tokens = unfolding.token if reader.sentence.has_choices else None
        ranker = self._deriver(Ranker, lister)
        ranker.keeps_facts = keeps_facts
        return ranker, tokens

    def _in_turn(
        self,
        ranker: Ranker,
        advance: Callable[[int], bool],
        read: Callable[[], T],
        by_definition: Callable[[], Iterator[tuple[float, T]]],
    ) -> Iterator[tuple[float, T]]:
        best, last, count = self._chart.values([self._goal])[0], math.inf, 0
        try:
            while advance(self._goal):
                yield (last := min(last, best - ranker.loss)), read()  # ties may differ by rounding
                count += 1
        except NoWayOut:
            yield from islice(by_definition(), count, None)

    def _tree(self, deriver: Deriver, tokens: _Tokens | None) -> Tree:
        """Gives the tree of the steps that a deriver has just written."""
        reader, plan = self._reader, self._reader.system.plan
        if plan.marks or not reader.naming.is_in_order:
            nodes, children = _steps_of(deriver)
            clauses = deriver.steps.view()["clause"].tolist()
            token_of = None if tokens is None else lambda step: tokens(nodes[step], clauses[step])
            return StructureBuilder(reader, children.__getitem__, nodes.__getitem__, token_of).tree(0)
        labels, marks = self._labels()
        if self._labelled[0] is not deriver or self._labelled[1] is not marks:
            deriver.labels, deriver._mark_of_label = labels, partial(_mark_of, reader, marks)
            self._labelled = deriver, marks
        has_one_root = deriver.write_tree()
        makings = Makings(deriver.proved.tobytes(), marks, reader.naming.rule_book.making)
        tree = FlatTree.of(
            deriver.marks.tobytes(), marks, self._leaves(deriver, tokens), makings, None if has_one_root else GOAL
        )
        return reader.naming.labeller.tree(tree) if reader.naming.labeller else tree

    def _labels(self) -> tuple[Labels, Marks]:
        """A thread keeps them from sentence to sentence, unless their names depend on the sentence."""
        reader = self._reader
        keeper: Any = reader.naming.per_thread if reader.has_usual_names else self
        if not hasattr(keeper, "labels"):
            keeper.labels = Labels(width=reader.system.plan.width), Marks()
        labels: tuple[Labels, Marks] = keeper.labels
        return labels

    def _leaves(self, deriver: Deriver, tokens: _Tokens | None) -> Leaves:
        source = self._reader.sentence.source
        if not isinstance(source, Sequence):
            words = deriver.steps.view()[deriver.leaves.view()].tolist()
            return Leaves([tokens(node, clause) if tokens else self._reader.word(node) for node, clause, _ in words])
        if (starts := deriver.leaf_starts.tobytes()) != self._last_starts:
            self._last_starts, self._last_leaves = (
                starts,
                Leaves(list(map(source.__getitem__, memoryview(starts).cast("i")))),
            )
        return self._last_leaves


def _mark_of(reader: Reader, marks: Marks, node: int) -> int:
    if (category := reader.category(label := reader.chart.label(node))) is None:
        return 0
    return marks.of(category, category if reader.naming.labeller else reader.name(label))


def _steps_of(deriver: Deriver) -> tuple[list[int], list[list[int]]]:
    """Gives each step's node, and the steps of its children. The system's facts are left out."""
    steps = deriver.steps.view()
    nodes, pasts, children = steps["node"].tolist(), steps["past"].tolist(), []
    for step, past in enumerate(pasts):
        own, child = [], step + 1
        while child < past:
            if nodes[child] > 0:
                own.append(child)
            child = pasts[child]
        children.append(own)
    return nodes, children
