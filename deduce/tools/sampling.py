"""Draws trees from a grammar's distribution."""

import logging
import math
import random
from bisect import bisect_right
from collections.abc import Callable
from decimal import Decimal
from itertools import accumulate

from attrs import evolve

from deduce.errors import DeduceError, printable
from deduce.grammar.model import Grammar, Rule
from deduce.grammar.patterns import Pattern
from deduce.grammar.rule_book import RuleBook
from deduce.grammar.totals import children, productive_rules, tree_totals
from deduce.model.symbols import Word
from deduce.model.tree import Tree
from deduce.model.weights import log_of
from deduce.treebank.adapter import Adapter

MAX_NODES = 10_000
MOST_FAILURES_IN_A_ROW = 1_000
_ROUNDING = 1e-6  # sums this near to 1 need no note

_log = logging.getLogger("deduce")


class Sampler:
    """`Sampler(grammar, seed=1).draw()`.

    Each category's weights are scaled to sum to 1. A draw that cannot finish is given up and made again, so the
    distribution is that of the trees within `max_nodes`. With features, trees are drawn in proportion to their weights,
    which are scaled only if their total is infinite.
    """

    def __init__(
        self, grammar: Grammar, *, seed: int | None = None, start: str | None = None, max_nodes: int = MAX_NODES
    ) -> None:
        if type(max_nodes) is not int or max_nodes < 1:
            raise DeduceError(f"max-nodes must be a whole number of at least 1, not {max_nodes!r}")
        if seed is not None and (type(seed) is not int or seed < 0):
            raise DeduceError(f"seed must be a whole number of at least 0, not {seed!r}")
        grammar = grammar if start is None else grammar.starting_at(start)
        self._start, self._labeller = grammar.start, grammar.labeller
        self._max_nodes, self._rule_book = max_nodes, RuleBook(grammar)
        self._adapter, self._random = Adapter(grammar), random.Random(seed)
        self._choices = {
            category: _Choices(possible)
            for category, rules in _probabilities(grammar).items()
            if (possible := [rule for rule in rules if rule.weight])
        }
        self._too_large = 0
        self._dead_ends: dict[str, int] = {}
        self._examples: dict[Pattern, str] = {}

    @property
    def given_up(self) -> int:
        return self._too_large + sum(self._dead_ends.values())

    def why_given_up(self) -> str:
        causes = [f"{self._too_large:,} grew past --max-nodes {self._max_nodes}"] * bool(self._too_large)
        if self._dead_ends:
            example = next(iter(self._dead_ends))
            causes.append(
                f"{sum(self._dead_ends.values()):,} reached a category with no usable rule, such as {example}"
            )
        return "; ".join(causes)

    def draw(self) -> Tree:
        """A tree. That of an induced grammar is in the treebank's labels."""
        for _ in range(MOST_FAILURES_IN_A_ROW):
            if derivation := self._derivation():
                tree = _tree(derivation, self._token, self._rule_book)
                tree = self._labeller.tree(tree) if self._labeller else tree
                return self._adapter.tree(tree, tree.leaves())
        summary = f"no tree from {self._start} after {MOST_FAILURES_IN_A_ROW:,} draws in a row"
        raise DeduceError(f"{summary}; of all those given up, {self.why_given_up()}")

    def _token(self, word: Word) -> str:
        if not isinstance(word, Pattern):
            return word.text
        if word not in self._examples:
            self._examples[word] = (example := word.example()) or str(word)
            if example is None:
                _log.warning("%s", printable(f"note: cannot invent a word for {word}, so it stands for itself"))
        return self._examples[word]

    def _derivation(self) -> list[Rule] | None:
        """The rules of a leftmost derivation, or None if it is given up."""
        derivation, pending, nodes = [], [self._start], 1
        while pending:
            category = pending.pop()
            if (choices := self._choices.get(category)) is None:
                self._dead_ends[category] = self._dead_ends.get(category, 0) + 1
                return None
            chosen = bisect_right(choices.bounds, self._random.random())
            nodes += len(choices.reversed_children[chosen])
            if nodes > self._max_nodes:
                self._too_large += 1
                return None
            derivation.append(choices.rules[chosen])
            pending += choices.reversed_children[chosen]
        return derivation


class _Choices:
    """One category's rules. The last has no upper bound, so rounding cannot leave a gap below 1."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        self.bounds = list(accumulate(float(rule.weight) for rule in rules[:-1]))
        self.reversed_children = [children(rule)[::-1] for rule in rules]


def _tree(derivation: list[Rule], token: Callable[[Word], str], book: RuleBook) -> Tree:
    finished: list[Tree] = []
    for rule in reversed(derivation):
        below = tuple(token(symbol) if isinstance(symbol, Word) else finished.pop() for symbol in rule.body)
        finished.append(Tree(rule.category, below, None, (book.making, (rule.category, *rule.body))))
    return finished[0]


def _probabilities(grammar: Grammar) -> dict[str, list[Rule]]:
    """Gives each category's rules the chances with which they are drawn."""
    if grammar.has_features and (rules := _in_proportion(grammar)):
        return rules
    scaled = grammar.normalized()
    _note_sums_that_are_not_one(grammar)
    return (_in_proportion(scaled) if grammar.has_features else None) or scaled.categories


def _in_proportion(grammar: Grammar) -> dict[str, list[Rule]] | None:
    """Weighs each rule by all the trees below it, since some fail to unify. None if their total is infinite."""
    productive = productive_rules(grammar.rules)
    if grammar.start not in productive:
        raise DeduceError(f"{grammar.start} has no tree whose features unify; try deduce check")
    totals = tree_totals([grammar.start], productive)

    def share(rule: Rule) -> Decimal:
        below = math.fsum(totals[child] for child in children(rule))
        return Decimal(math.exp(log_of(rule.weight) + below - totals[rule.category]))

    if totals[grammar.start] == math.inf:
        return None
    return {category: [evolve(rule, weight=share(rule)) for rule in productive[category]] for category in totals}


def _note_sums_that_are_not_one(grammar: Grammar) -> None:
    totals = grammar.outline.sums
    if scaled := [category for category, total in totals.items() if total and abs(total - 1) > _ROUNDING]:
        others = f", and so are those of {len(scaled) - 1} more" * (len(scaled) > 1)
        note = f"note: the weights of {scaled[0]} sum to {totals[scaled[0]]:.7g}; they are scaled to sum to 1{others}"
        _log.warning(printable(note))
