"""Learns hidden subcategories from trees (Petrov, Barrett, Thibaux and Klein 2006).

Each round splits every subcategory in two, fits the weights by EM, merges back the half of the pairs that help the
likelihood least, and fits them again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from deduce.model.symbols import Word
from deduce.model.tree import Production, Tree
from deduce.tools.training.given_trees import GivenTrees, expected_counts, nodes_of
from deduce.tools.training.subcategories import NO_CHILD, Floats, Productions, Rows
from deduce.treebank.annotation import subcategory
from deduce.treebank.smoothing import leaning_on_classes
from deduce.treebank.transforms import TOP

_AFTER_SPLIT, _AFTER_MERGE = 20, 8  # iterations of EM
_STRIDE = 1.8  # each iteration goes this many times as far as EM would (Salakhutdinov and Roweis 2003)
_NOISE = 0.1  # by which the halves of a weight may differ at first
_MERGED_SHARE = 0.5
_PHRASE_SMOOTHING, _WORD_SMOOTHING = 0.01, 0.1  # the share of a weight that comes from its category's mean
_LEAST_COUNT = 0.01  # of a row that is kept, unless even the best of its production's is under one
_LEAST_WEIGHT = 1e-30  # so that every subcategory derives all that its category does


def steps_in(rounds: int) -> int:
    return rounds * (_AFTER_SPLIT + _AFTER_MERGE)


def split_and_merge(
    trees: Iterable[Tree], rounds: int, seed: int, *, smooth: bool, on_step: Callable[[], None]
) -> dict[Production, float]:
    """Takes binarised trees, and gives the expected count of each rule over subcategories."""
    learner, chance = _Learner(trees, smooth), np.random.default_rng(seed)
    for _ in range(rounds):
        learner.split(chance)
        learner.fit(_AFTER_SPLIT, on_step)
        learner.merge()
        learner.fit(_AFTER_MERGE, on_step)
    return learner.rule_counts()


class _Learner:
    """All that it has learnt is in the rows and their expected counts, from which the weights follow."""

    def __init__(self, trees: Iterable[Tree], smooth: bool) -> None:
        parts = nodes_of(trees)
        used = [production for nodes in parts for production in nodes.productions]
        self._productions = productions = Productions(used)
        self._parts = [GivenTrees(nodes, productions) for nodes in parts]
        self._rows = Rows.unsplit(productions)
        self._counts: Floats = np.bincount([productions.numbers[own] for own in used])[:, None].astype(float)
        self._smooth = smooth
        self._is_split = np.array([name not in ("", TOP) for name in productions.categories])

    def split(self, chance: np.random.Generator) -> None:
        """Subcategory k becomes 2k and 2k + 1, which share its counts almost evenly."""
        rows, productions = self._rows, self._productions
        ways = 1 + self._is_split
        source, on_left, on_right = np.indices((len(rows), 2, 2)).reshape(3, -1)
        production = rows.production[source]
        left_ways, right_ways = ways[productions.left[production]], ways[productions.right[production]]
        columns = (
            production,
            rows.on_left[source] * left_ways + on_left % left_ways,
            rows.on_right[source] * right_ways + on_right % right_ways,
        )
        self._rows, places = Rows.of(productions, rows.sizes * ways, *columns)
        counts = np.zeros(self._rows.shape)
        np.add.at(counts, places, self._counts[source][:, np.arange(counts.shape[1]) // 2] / 8)
        counts *= chance.uniform(1 - _NOISE, 1 + _NOISE, counts.shape)
        self._counts = counts * self._rows.is_subcategory[self._rows.parent]

    def fit(self, iterations: int, on_step: Callable[[], None]) -> None:
        weights = self._weights()
        for _ in range(iterations):
            self._counts = expected_counts(self._parts, self._rows, _logs(weights))
            weights = weights[self._drop_rare_rows()]
            fitted = self._weights()
            growth = np.divide(fitted, weights, out=np.zeros_like(fitted), where=weights > 0)
            weights = self._normalised(fitted * growth.clip(0.5, 2) ** (_STRIDE - 1))
            on_step()

    def merge(self) -> None:
        rows, productions = self._rows, self._productions
        losses = self._merging_losses()
        pairs = np.flatnonzero(rows.is_subcategory[:, 1::2])
        cheapest = pairs[losses.take(pairs).argsort(kind="stable")[: int(len(pairs) * _MERGED_SHARE)]]
        is_kept = rows.is_subcategory
        is_kept[:, 1::2].flat[cheapest] = False
        renumbered = is_kept.cumsum(axis=1) - 1
        columns = (
            rows.production,
            renumbered[productions.left[rows.production], rows.on_left],
            renumbered[productions.right[rows.production], rows.on_right],
        )
        self._rows, places = Rows.of(productions, is_kept.sum(axis=1), *columns)
        counts = np.zeros(self._rows.shape)
        np.add.at(counts, (places[:, None], renumbered[rows.parent]), self._counts)
        self._counts = counts

    def rule_counts(self) -> dict[Production, float]:
        rows = self._rows
        counts = self._weights() * rows.totals(self._counts)[rows.parent]
        named = list(zip(rows.each(), counts, strict=True))
        if self._smooth:
            named = _leaning(named)
        names = {
            name: [name] if name == TOP else [subcategory(name, k) for k in range(size)]
            for name, size in zip(self._productions.categories, rows.sizes.tolist(), strict=True)
        }
        result = {}
        for ((category, body), below), own in named:
            remaining = iter(below)
            body = tuple(names[symbol][next(remaining)] if isinstance(symbol, str) else symbol for symbol in body)
            result |= {(name, body): count for name, count in zip(names[category], own.tolist(), strict=False)}
        return result

    def _weights(self) -> Floats:
        weights, rows = self._normalised(self._counts), self._rows
        if not self._smooth:
            return weights
        has_children = self._productions.left[rows.production] != NO_CHILD
        shares = np.where(has_children, _PHRASE_SMOOTHING, _WORD_SMOOTHING)[:, None]
        means = weights.sum(axis=1, keepdims=True) / rows.sizes[rows.parent, None]
        return (weights + shares * (means - weights)) * rows.is_subcategory[rows.parent]

    def _normalised(self, counts: Floats) -> Floats:
        rows = self._rows
        parent = rows.parent
        counts = np.maximum(counts, _LEAST_WEIGHT)
        return counts * (rows.is_subcategory / np.maximum(rows.totals(counts), _LEAST_WEIGHT))[parent]

    def _drop_rare_rows(self):
        rows, totals = self._rows, self._counts.sum(axis=1)
        best = np.maximum.reduceat(totals, rows.starts[:-1])[rows.production]
        is_kept = totals >= _LEAST_COUNT * np.minimum(best, 1)
        self._rows, self._counts = rows.only(is_kept), self._counts[is_kept]
        return is_kept

    def _merging_losses(self) -> Floats:
        """Estimates what each pair adds to the log likelihood, by merging it at one node at a time: [category, pair]."""
        rows, logs = self._rows, _logs(self._weights())
        totals = np.maximum(rows.totals(self._counts), _LEAST_WEIGHT).reshape(len(rows.sizes), -1, 2)
        shares, losses = totals / totals.sum(axis=2, keepdims=True), np.zeros(totals.shape[:2])
        for part in self._parts:
            found = part.under(rows, logs)
            insides, posteriors = (own["inside"].reshape(-1, *totals.shape[1:]) for own in (found.inside, found.posteriors))
            nodes, pairs = np.nonzero(rows.is_subcategory[part.categories, 1::2])
            categories, posteriors, insides = part.categories[nodes], posteriors[nodes, pairs], insides[nodes, pairs]
            insides = np.exp(insides - insides.max(axis=1, keepdims=True))
            merged = (shares[categories, pairs] * insides).sum(axis=1) * (posteriors / insides).sum(axis=1)
            others = np.maximum(1 - posteriors.sum(axis=1), 0)
            np.subtract.at(losses, (categories, pairs), np.log(others + merged))
        return losses


def _logs(weights: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(weights)


def _leaning(named):
    words = {(c, b[0].text): own for ((c, b), _), own in named if len(b) == 1 and isinstance(b[0], Word)}
    rest = [x for x in named if not (len(x[0][0][1]) == 1 and isinstance(x[0][0][1][0], Word))]
    return rest + [(((c, (Word(w),)), []), own) for (c, w), own in leaning_on_classes(words).items()]
