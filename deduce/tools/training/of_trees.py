"""The expected counts of a grammar's rules in given trees. Only subcategories are hidden, if the grammar has them."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from deduce.api.options import Options
from deduce.errors import DeduceError
from deduce.grammar.model import Grammar
from deduce.model.tree import Tree
from deduce.model.weights import log_of
from deduce.tools.scoring import NO_SUBCATEGORIES, Score, Scorer
from deduce.tools.training.given_trees import GivenTrees, expected_counts, nodes_of
from deduce.tools.training.of_grammar import reweighted
from deduce.tools.training.subcategories import Floats
from deduce.tools.training.tally import Tally
from deduce.treebank.reader import Entry

_FOR_SENTENCES = ("rules", "facts", "params", "tagged")
_FOR_THE_ENGINE = ("engine", "max_memory", "max_items", "timeout")


class TreeModel:
    """The trees are read as `score` reads them."""

    def __init__(self, grammar: Grammar, options: Mapping[str, Any], entries: Sequence[Entry]) -> None:
        chosen = Options.of(dict(options))
        for name in (name for name in _FOR_SENTENCES if options.get(name)):
            raise DeduceError(f"--{name} is for parsing sentences, and trees need no parsing; leave it out")
        if grammar.expansion or grammar.patterns or grammar.guesses:
            cause = "a tree does not show which operators, patterns and features built it"
            raise DeduceError(f"{cause}, so trees train only plain rules; train this grammar on sentences")
        grammar = grammar.starting_at(chosen.start or grammar.start)
        self._grammar = grammar.normalized() if chosen.normalize else grammar
        self._scorer = Scorer(self._grammar, unk=chosen.unk)
        self._engine = {name: options[name] for name in _FOR_THE_ENGINE if name in options}
        self._trees: dict[int, Tree] = {}
        self._left_out: dict[int, str] = {}
        for index, entry in enumerate(entries):
            if isinstance(found := self._scorer.matched(entry.tree), Score):
                self._left_out[index] = str(found.reason)
            else:
                self._trees[index] = found
        self._parts: list[GivenTrees] = []

    def tally(self, on_tree: Callable[[], None]) -> Tally:
        tally = Tally(self._grammar)
        if self._trees:
            tally.logs, counts = self._over_subcategories() if self._scorer.split else self._as_they_are()
            tally.add_by_number(np.arange(len(counts)), counts)
        tally.left_out |= self._left_out
        for _ in range(len(self._trees) + len(self._left_out)):
            on_tree()
        return tally

    def fit(self, counts: Mapping[Any, float], smoothing: float | None) -> None:
        self._grammar = reweighted(self._grammar, counts, smoothing)

    def state(self) -> dict[str, Any]:
        return {"grammar": self._grammar}

    def _as_they_are(self) -> tuple[list[float], Floats]:
        """Gives each tree's log weight, and each rule's count."""
        rules = self._grammar.rules
        numbers = {(rule.category, rule.body): number for number, rule in enumerate(rules)}
        logs, counts = [], np.zeros(len(rules))
        for tree in self._trees.values():
            uses = [(numbers[production], count) for production, count in self._scorer.uses(tree)]
            logs.append(math.fsum(count * log_of(rules[number].weight) for number, count in uses))
            for number, count in uses:
                counts[number] += count
        return logs, counts

    def _over_subcategories(self) -> tuple[list[float], Floats]:
        split = self._scorer.split
        assert split
        rows, weights = split.rows, split.logs(self._grammar.rules)
        if not self._parts:
            parts = nodes_of(self._trees.values())
            self._parts = [GivenTrees(nodes, rows.productions, split.start, **self._engine) for nodes in parts]
        logs = dict(zip(self._trees, (log for part in self._parts for log in part.logs(rows, weights)), strict=True))
        if impossible := [index for index, log in logs.items() if log == -math.inf]:
            for index in impossible:  # it would take the counts of all the other trees in its sweep with it
                del self._trees[index]
                self._left_out[index] = NO_SUBCATEGORIES
            self._parts = []
            return self._over_subcategories() if self._trees else ([], np.zeros(0))
        return list(logs.values()), split.by_rule(expected_counts(self._parts, rows, weights))
