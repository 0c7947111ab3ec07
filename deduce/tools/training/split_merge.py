"""Learns hidden subcategories from trees (Petrov, Barrett, Thibaux and Klein 2006).

Each round splits every subcategory in two, fits the weights by EM, merges back the half of the pairs that help the
likelihood least, and fits them again.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.model.symbols import Word
from deduce.model.tree import Production, Tree
from deduce.tools.training.given_trees import GivenTrees, expected_counts, nodes_of
from deduce.tools.training.subcategories import NO_CHILD, Floats, Productions, Row, Rows
from deduce.treebank.annotation import subcategory
from deduce.treebank.smoothing import known_class, leaning_tags
from deduce.treebank.transforms import TOP

_UNSMOOTHED, _BEFORE_MERGE, _AFTER_MERGE, _TEMPERED = 10, 10, 8, 3  # iterations of EM
_STRIDE = 1.8  # an iteration goes this many times as far as EM's would (Salakhutdinov and Roweis 2003)
_LONGEST_STRETCH = 2  # the most by which a weight's change is multiplied again for that
_LEAST_NOISE, _MOST_NOISE = 0.1, 0.5  # the share by which each new count is moved at random, so that the halves differ
_MERGED_SHARE, _DIGITS_OF_A_LOSS = 0.5, 6
_LEAST_COUNT = 0.01  # of a row that is kept, or its share of the best row of its production if that has under one
_LEAST_WEIGHT = 1e-30  # so that a subcategory still derives all that its category does


class _Smoothing(NamedTuple):
    """The share of a weight that comes from the mean of its row."""

    of_phrases: float
    of_words: float


_NONE, _IN_EM, _AT_LAST = _Smoothing(0, 0), _Smoothing(0.01, 0.1), _Smoothing(0.01, 0.2)
_TEMPERING = 0.8  # the power of the weights in the last iterations, which makes the counts less sure (Hofmann 1999)
_CLASS_STRENGTH = 6  # the occurrences that a word's class is worth, in choosing among a tag's subcategories
_LEAST_TAG_SHARE = 0.1  # of a class, for its rare words to get the tag. Each gets a rule for every subcategory


def split_and_merge(
    trees: Iterable[Tree], rounds: int, seed: int, *, smooth: bool, on_step: Callable[[int], None]
) -> dict[Production, float]:
    """Takes binarised trees, and gives each rule's expected count. `on_step` is given the number of steps in all."""
    tempered = _TEMPERED if smooth and rounds else 0
    steps = rounds * (_UNSMOOTHED + _BEFORE_MERGE + _AFTER_MERGE) + tempered
    learner, chance = Learner(trees, smooth, lambda: on_step(steps)), np.random.default_rng(seed)
    for _ in range(rounds):
        learner.split(chance)
        learner.fit(_UNSMOOTHED, _NONE)  # smoothing would pull the halves together before they had parted
        learner.fit(_BEFORE_MERGE)
        learner.merge()
        learner.fit(_AFTER_MERGE)
    for _ in range(tempered):
        learner.count(learner.weights() ** _TEMPERING)
    return learner.rule_counts()


class Learner:
    """All that it has learnt is in `rows` and their expected `counts`, from which the weights follow."""

    def __init__(self, trees: Iterable[Tree], smooth: bool, on_step: Callable[[], None]) -> None:
        parts = nodes_of(trees)
        self._seen = Counter(production for nodes in parts for production in nodes.productions)
        self._productions = Productions(self._seen)
        self._parts = [GivenTrees(nodes, self._productions) for nodes in parts]
        self._smooth = smooth
        self._on_step = on_step
        self.rows = Rows.unsplit(self._productions)
        self.counts: Floats = np.array([[self._seen[production]] for production in self._productions.all], float)

    def split(self, chance: np.random.Generator) -> None:
        """Subcategory k becomes 2k and 2k + 1, which share its counts almost evenly."""
        rows, productions = self.rows, self._productions
        ways = np.array([1 if name in ("", TOP) else 2 for name in productions.categories])
        source, left_half, right_half = np.indices((len(rows), 2, 2)).reshape(3, -1)
        production = rows.production[source]
        left_ways, right_ways = ways[productions.left[production]], ways[productions.right[production]]
        on_left = rows.on_left[source] * left_ways + left_half % left_ways
        on_right = rows.on_right[source] * right_ways + right_half % right_ways
        self.rows, places = Rows.of(productions, rows.sizes * ways, production, on_left, on_right)
        counts = np.zeros(self.rows.shape)
        np.add.at(counts, places, self.counts[source][:, np.arange(counts.shape[1]) // 2] / 8)
        # Small differences let EM find the best way to part, but with few rules it may then find none in time.
        spread = np.clip(3 / np.sqrt(len(self.rows)), _LEAST_NOISE, _MOST_NOISE)
        noise = chance.uniform(1 - spread, 1 + spread, counts.shape)
        self.counts = counts * noise * self.rows.is_subcategory[self.rows.parent]

    def fit(self, iterations: int, smoothing: _Smoothing = _IN_EM) -> None:
        weights = self.weights(smoothing)
        for _ in range(iterations):
            self.count(weights)
            before = weights[self._drop_rare_rows()]
            after = self.weights(smoothing)
            change = (after / np.maximum(before, _LEAST_WEIGHT)).clip(1 / _LONGEST_STRETCH, _LONGEST_STRETCH)
            weights = self._normalised(after * change ** (_STRIDE - 1))

    def count(self, weights: Floats) -> None:
        self.counts = expected_counts(self._parts, self.rows, _logs(weights))
        self._on_step()

    def merge(self) -> None:
        rows, productions = self.rows, self._productions
        is_kept = rows.is_subcategory
        categories, pairs = np.nonzero(is_kept[:, 1::2])
        if not len(pairs):
            return
        # Many pairs are worth nothing, and the processor's last digits must not choose among those.
        losses = self.merging_losses()[categories, pairs].round(_DIGITS_OF_A_LOSS)
        cheapest = losses.argsort(kind="stable")[: int(len(pairs) * _MERGED_SHARE)]
        is_kept[categories[cheapest], 2 * pairs[cheapest] + 1] = False
        renumbered = is_kept.cumsum(axis=1) - 1
        on_left = renumbered[productions.left[rows.production], rows.on_left]
        on_right = renumbered[productions.right[rows.production], rows.on_right]
        self.rows, places = Rows.of(productions, is_kept.sum(axis=1), rows.production, on_left, on_right)
        counts = np.zeros(self.rows.shape)
        np.add.at(counts, (places[:, None], renumbered[rows.parent]), self.counts)
        self.counts = counts

    def merging_losses(self) -> Floats:
        """Estimates the log likelihood that each pair is worth, by merging it at a node at a time: [category, pair]."""
        rows, logs = self.rows, _logs(self.weights())
        in_pairs = (-1, rows.shape[1] // 2, 2)
        totals = np.maximum(rows.totals(self.counts), _LEAST_WEIGHT).reshape(in_pairs)
        shares, losses = totals / totals.sum(axis=2, keepdims=True), np.zeros(totals.shape[:2])
        for part in self._parts:
            found = part.under(rows, logs)
            nodes, pairs = np.nonzero(rows.is_subcategory[part.categories, 1::2])
            posteriors = found.posteriors["inside"].reshape(in_pairs)[nodes, pairs]
            insides = found.inside["inside"].reshape(in_pairs)[nodes, pairs]
            insides = np.exp(insides - insides.max(axis=1, keepdims=True))
            # At that node, the pair has the mean of its inside weights and the sum of its outside weights.
            places = part.categories[nodes], pairs
            merged = (shares[places] * insides).sum(axis=1) * (posteriors / insides).sum(axis=1)
            np.subtract.at(losses, places, np.log(np.maximum(1 - posteriors.sum(axis=1), 0) + merged))
        return losses

    def weights(self, smoothing: _Smoothing = _IN_EM) -> Floats:
        weights, rows = self._normalised(self.counts), self.rows
        if not self._smooth:
            return weights
        is_word = self._productions.left[rows.production] == NO_CHILD
        shares = np.where(is_word, smoothing.of_words, smoothing.of_phrases)[:, None]
        means = weights.sum(axis=1, keepdims=True) / rows.sizes[rows.parent, None]
        smoothed: Floats = (weights + shares * (means - weights)) * rows.is_subcategory[rows.parent]
        return smoothed

    def rule_counts(self) -> dict[Production, float]:
        rows, categories = self.rows, self._productions.categories
        totals = np.maximum(rows.totals(self.counts), _LEAST_WEIGHT)
        by_row = dict(zip(rows.each(), self.weights(_AT_LAST) * totals[rows.parent], strict=True))
        if self._smooth:
            shares = totals / totals.sum(axis=1, keepdims=True)
            by_row |= _words_leaning_on_classes(self._seen, by_row, dict(zip(categories, shares, strict=True)))
        names = {
            name: [name] if name == TOP else [subcategory(name, number) for number in range(size)]
            for name, size in zip(categories, rows.sizes.tolist(), strict=True)
        }
        by_rule: dict[Production, float] = {}
        for ((category, body), *subcategories), counts in by_row.items():
            below = iter(subcategories)
            body = tuple(names[symbol][next(below)] if isinstance(symbol, str) else symbol for symbol in body)
            by_rule |= {(name, body): count for name, count in zip(names[category], counts.tolist(), strict=False)}
        return by_rule

    def _normalised(self, counts: Floats) -> Floats:
        rows, counts = self.rows, np.maximum(counts, _LEAST_WEIGHT)
        scales = rows.is_subcategory / np.maximum(rows.totals(counts), _LEAST_WEIGHT)
        return counts * scales[rows.parent]

    def _drop_rare_rows(self) -> NDArray[np.bool_]:
        """Gives the mask of those that are kept. A row so rare would seldom recover, and the passes go by rows."""
        rows, totals = self.rows, self.counts.sum(axis=1)
        best = np.maximum.reduceat(totals, rows.starts[:-1])[rows.production]
        is_kept: NDArray[np.bool_] = totals >= _LEAST_COUNT * np.minimum(best, 1)
        self.rows, self.counts = rows.only(is_kept), self.counts[is_kept]
        return is_kept


def _logs(weights: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(weights)


def _words_leaning_on_classes(
    seen: Counter[Production], by_row: dict[Row, Floats], shares: dict[str, Floats]
) -> dict[Row, Floats]:
    """A word leans towards its class, in its tags and in their subcategories. `shares` has each tag's own."""
    tags_of: dict[str, Counter[str]] = defaultdict(Counter)
    for (tag, body), count in seen.items():
        if len(body) == 1 and isinstance(body[0], Word):
            tags_of[body[0].text][tag] = count

    def row(tag: str, word: str) -> Row:
        return (tag, (Word(word),)), 0, 0

    leaning = {}
    for word in tags_of:
        name = known_class(word, tags_of)
        for tag, total in leaning_tags(word, tags_of, _LEAST_TAG_SHARE).items():
            wider = shares[tag] + (by_row.get(row(tag, name), 0) if name else 0)
            counts = by_row.get(row(tag, word), 0) + wider * (_CLASS_STRENGTH / wider.sum())
            leaning[row(tag, word)] = counts * (total / counts.sum())
    return leaning
