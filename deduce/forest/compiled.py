"""Drives the compiled readers of derivations, and gives their arrays of steps to the user as trees."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from deduce.forest.derivations import BestParse, Derivations
from deduce.forest.reader import Reader
from deduce.forest.sampling import token_drawer
from deduce.forest.stepped_trees import Tokens, tree_maker
from deduce.forest.trees import words_in_order
from deduce.machine.records import dtype_of
from deduce.model.flat_tree import FlatTree
from deduce.model.tree import Tree
from deduce.provers.common.chart import Node
from deduce.provers.compiled.chart import CompiledChart, CompiledOutside
from deduce.provers.compiled.unfolding import Unfolding
from deduce.readers.best import Best, NoWayOut
from deduce.readers.derivations import Deriver
from deduce.readers.items import Items
from deduce.readers.listing import Cycles, Lister
from deduce.readers.max_rule import FIRST_CHILD, LEAST_POSTERIOR, Head, MaxRule
from deduce.readers.ranks import Ranker
from deduce.readers.recall import Recall
from deduce.readers.samples import Sampler
from deduce.rules.clauses import Item
from deduce.rules.inputs import WORD
from deduce.support import clock
from deduce.support.clock import Deadline

if TYPE_CHECKING:
    from deduce.forest.decoding import Gains

AnyDeriver = TypeVar("AnyDeriver", bound=Deriver)
T = TypeVar("T")


class CompiledDerivations(Derivations):
    """The definition serves only for two cases with cycles: max-recall, and where rounding has left no way out."""

    def __init__(self, reader: Reader, chart: CompiledChart) -> None:
        super().__init__(reader)
        self._chart, self._goal = chart, chart.goal or 0

    def best(self, node: Node | None = None) -> BestParse:
        best = self._deriver(Best, self._chart.lister)
        try:
            best.derive(self._goal if node is None else node)
        except NoWayOut:
            return super().best(node)
        tree = tree_maker(self._reader, best)()
        _ = tree.annotation  # so that a mistake in an %arc or %tag line is reported now
        if self._reader.sentence.lattice is None:
            return BestParse(tree, None)
        if isinstance(tree, FlatTree):
            return BestParse(tree, tree.leaves())
        return BestParse(tree, self._words(best))

    def most_gaining(self, gains: "Gains", deadline: Deadline) -> tuple[Tree, list[str]]:
        recall = self._deriver(Recall, self._chart.lister)
        recall.set_gains(*gains)
        with clock.running_to(deadline):
            if not recall.derive(self._goal):
                return super().most_gaining(gains, deadline)
        return tree_maker(self._reader, recall)(), self._words(recall)

    def max_rule(self, codes: Sequence[int]) -> tuple[Tree, list[str]]:
        reader, chart, plan = self._reader, self._chart, self._reader.system.plan
        weighted = [relation for relation in sorted(plan.dynamic.derived) if not plan.relations[relation].boolean]
        nodes = np.concatenate(list(map(chart.node_array, weighted)))
        assert isinstance(reader.outside, CompiledOutside)
        uses = reader.outside.log_uses(nodes)
        nodes, uses = nodes[uses > math.log(LEAST_POSTERIOR)], uses[uses > math.log(LEAST_POSTERIOR)]
        heads = np.zeros(len(nodes), dtype_of(Head))
        heads["node"], heads["uses"], heads["outside"] = nodes, np.exp(uses), uses - chart.numbers(nodes)
        decoder = self._deriver(MaxRule, chart.lister)
        decoder.codes.borrow(codes)
        decoder.heads.borrow(heads)
        decoder.coarse = Items(width=plan.width)
        decoder.distinct = Items(width=FIRST_CHILD + max(len(clause.factors) for clause in plan.dynamic.clauses))
        decoder.derive(self._goal)
        tree = tree_maker(reader, decoder)()
        if isinstance(tree, FlatTree) and reader.naming.is_in_order:
            return tree, tree.leaves()
        return tree, words_in_order(reader, decoder.steps.view()["node"].tolist())

    def ranked(self) -> Iterator[tuple[float, Tree | None]]:
        ranker, tokens = self._ranker(keeps_facts=False)
        if not self._reader.system.plan.has_structure:
            return self._in_turn(ranker, ranker.advance, lambda: None, super().ranked)
        return self._in_turn(ranker, ranker.derive_next, tree_maker(self._reader, ranker, tokens), super().ranked)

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
        sampler = self._sampler(chance)
        tree = tree_maker(self._reader, sampler, draw_token and (lambda node, _: draw_token(node)))
        while True:
            sampler.derive(self._goal)
            yield tree()

    def sampled_leaves(self, chance: random.Random) -> Iterator[tuple[list[Node], float]]:
        token_drawer(self._reader, chance)  # takes the same from the chance as `samples` does
        sampler = self._sampler(chance)
        while True:
            sampler.derive(self._goal)
            steps = sampler.steps.view()
            is_leaf = steps["past"] == np.arange(len(steps)) + 1  # it ends at the very next step
            yield steps["node"][is_leaf].tolist(), sampler.log_chance

    def _words(self, deriver: Deriver) -> list[str]:
        """Gives those of its last derivation, in the order of the input."""
        nodes = deriver.steps.view()["node"]
        nodes = nodes[nodes > 0]
        return words_in_order(self._reader, nodes[self._chart.cells[nodes, 0] == WORD].tolist())

    def _sampler(self, chance: random.Random) -> Sampler:
        sampler = self._deriver(Sampler, self._chart.lister)
        sampler._chance = chance
        return sampler

    def _deriver(self, kind: type[AnyDeriver], lister: Lister) -> AnyDeriver:
        if self._reader.naming.is_in_order and lister.cycles == Cycles.ANY:
            lister.cycles = Cycles.IN_ITS_SPAN
        deriver = kind(lister=lister)
        deriver._text_of_term = self._reader.written
        return deriver

    def _ranker(self, *, keeps_facts: bool) -> tuple[Ranker, Tokens | None]:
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
