"""The weight of a given tree under the written rules: the sum over all the derivations that show as that tree."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from deduce.errors import DeduceError
from deduce.grammar.language.clashes import described
from deduce.grammar.language.matching import Constituent, Leaf, Matcher, Point, above, constituents
from deduce.grammar.language.parsing import parse_category
from deduce.grammar.language.reading import as_written
from deduce.grammar.language.syntax import Category, has_meaning, walk
from deduce.grammar.language.unification import (
    NO_FEATURES,
    Frozen,
    built,
    frozen,
    frozen_cell,
    label_of,
    thawed,
    thawed_bindings,
    unify,
)
from deduce.grammar.model import Grammar
from deduce.model.symbols import Word
from deduce.model.tree import Production, Tree, printed
from deduce.model.weights import log_of
from deduce.semirings.inside import INSIDE
from deduce.semirings.sums import sum_proofs


class _Whole(NamedTuple):
    """A node's derivations that give it these features from below, and those `in_tree` once all is unified."""

    node: Constituent
    features: Frozen
    in_tree: Frozen | None  # None where labels are not compared


class _Part(NamedTuple):
    """The ways to a point in a rule whose variables, once all is unified, have these values."""

    node: Constituent
    point: Point
    in_tree: Frozen | None


class TreeWeight(NamedTuple):
    log_value: float
    reason: str | None = None
    missing: tuple[Production, ...] = ()


class WrittenScorer:
    def __init__(self, grammar: Grammar, *, fragments: bool) -> None:
        self._written, self._fragments = as_written(grammar), fragments
        self._start, self._matcher = (
            self._written.start or Category(grammar.start),
            Matcher(self._written, grammar.knows),
        )
        self.category = cache(self._category)
        items = (item for rule in self._written.rules for item in walk([rule.head, *rule.body]))
        self._has_meanings = any(has_meaning(item.bundle) for item in items if isinstance(item, Category))

    def _category(self, label: str) -> Category:
        if not (self._written.has_features and ("[" in label or "/" in label)):
            return Category(label)
        return parse_category(label.replace("-LRB-", "(").replace("-RRB-", ")")) or Category(label.partition("[")[0])

    def weigh(self, tree: Tree, tokens: list[str]) -> TreeWeight:
        """Sums the derivations that have just these labels. Failing that, a tree with no features stands for all.

        The tree has the grammar's words, and `tokens` are those that they stand for.
        """
        labels = {part.label: self.category(part.label) for part in tree.walk() if isinstance(part, Tree)}
        if self._has_meanings and any("[" in label for label in labels):
            raise DeduceError("meanings in a tree's labels cannot be scored; give the tree with no features")
        nodes = constituents(
            tree, {label: category.name for label, category in labels.items()}, map(Leaf, tokens, tree.leaves())
        )
        top, start = above(nodes[-1], labels[tree.label] if self._fragments else self._start)
        for node in [*nodes, top]:
            rules = [start] if node is top else self._matcher.rules_for(node)
            if self._is_open(node):
                node.ends[frozen_cell(built(labels[node.tree.label].bundle, {}))] = []
            else:
                self._matcher.match(node, rules)
            if not node.ends:
                self._matcher.match(node, rules, is_lenient=True)
                return _refusal(node)
        total = self._total(top, NO_FEATURES if self._written.has_features else None)
        if total == -math.inf and self._written.has_features and (any_labels := self._total(top, None)) > -math.inf:
            if any(category.bundle.features for category in labels.values()):
                return TreeWeight(total, "the labels do not show the features that the rules give this tree")
            total = any_labels
        return TreeWeight(total, "each derivation of the tree has a weight of 0" if total == -math.inf else None)

    def _is_open(self, node: Constituent) -> bool:
        return self._fragments and not node.children

    def _total(self, top: Constituent, in_tree: Frozen | None) -> float:
        root: _Whole | _Part = _Whole(top, NO_FEATURES, in_tree)
        return sum_proofs([root], self._terms, INSIDE)[root]

    def _terms(self, unknown: _Whole | _Part) -> Iterator[tuple[float, Sequence[_Whole | _Part]]]:
        return self._part_terms(*unknown) if isinstance(unknown, _Part) else self._whole_terms(*unknown)

    def _whole_terms(
        self, node: Constituent, features: Frozen, in_tree: Frozen | None
    ) -> Iterator[tuple[float, Sequence[_Part]]]:
        if self._is_open(node):
            yield 0.0, ()
        if in_tree is not None and not self._shows(node, in_tree):
            return
        for point in node.ends[features]:
            bindings = thawed_bindings(point.bindings)
            if in_tree is not None:
                unify(built(point.rule.head.bundle, bindings), thawed(in_tree))
            yield 0.0, [_Part(node, point, None if in_tree is None else frozen(bindings))]

    def _part_terms(
        self, node: Constituent, point: Point, in_tree: Frozen | None
    ) -> Iterator[tuple[float, Sequence[_Whole | _Part]]]:
        for before, weight, wanted, features, _ in node.moves[point]:
            factors: list[_Whole | _Part] = [] if before is None else [_Part(node, before, in_tree)]
            if wanted is not None and isinstance(child := node.children[point.done - 1], Constituent):
                cell = thawed(features)
                if in_tree is not None:
                    unify(cell, built(wanted.bundle, thawed_bindings(in_tree)))
                factors.append(_Whole(child, features, None if in_tree is None else frozen_cell(cell)))
            if weight != 0:
                yield 0.0 if weight is None else log_of(weight), factors

    def _shows(self, node: Constituent, features: Frozen) -> bool:
        label, given = label_of(node.name, thawed(features)), node.tree.label
        return printed(label) == printed(given) or label == label_of(node.name, built(self.category(given).bundle, {}))


def _refusal(node: Constituent) -> TreeWeight:
    if node.ends:
        return TreeWeight(-math.inf, described(node))
    body = tuple(Word(child.word) if isinstance(child, Leaf) else child.name for child in node.children)
    rule = " ".join([node.name, "->", *map(str, body or ["ε"])])
    return TreeWeight(-math.inf, f"no rule of the grammar matches {rule}", ((node.name, body),))
