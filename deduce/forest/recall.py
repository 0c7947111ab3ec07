"""The tree with the most expected correct constituents (Goodman 1996). The grammar need not derive it.

Each span of a binary bracketing takes its likeliest label, and any other that is more likely than not. Without
that second condition every span would take every label, since recall has no price for a wrong one.
"""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.forest.marginals import Marginals
from deduce.forest.nesting import Nesting
from deduce.forest.reader import Reader
from deduce.model.tree import Tree
from deduce.provers.compiled.span_table import SpanTable
from deduce.rules.inputs import FINAL, WORD
from deduce.rules.syntax import GOAL
from deduce.support import clock, limits

Span = tuple[int, int]
_BYTES_FOR_A_SPAN = 56


def has_constituents(reader: Reader) -> bool:
    """Whether the trees bracket the words under a grammar's categories, so that any bracketing is of their kind."""
    plan = reader.system.plan
    are_spans = all(len(plan.relations[pattern.relation].positions) == 2 for pattern in plan.trees)
    return reader.system.reads_grammar and are_spans and reader.naming.is_in_order and not plan.marks


class _Ranked:
    """Each span's labels, from the likeliest down, and in alphabetical order where they tie."""

    def __init__(self, marginals: Marginals, length: int) -> None:
        names, numbers, starts, ends, values = SpanTable.columns_of(marginals)
        self._names, self._side = sorted(names), length + 1
        numbers = np.array(list(map({name: k for k, name in enumerate(self._names)}.get, names)), int)[numbers]
        kept = np.flatnonzero((starts < ends) | (ends == 0))
        spans, numbers, values = (starts * self._side + ends)[kept], numbers[kept], np.round(values[kept], 12)
        order = np.lexsort((numbers, -values, spans))
        self._spans, self._numbers, self._values = spans[order], numbers[order], values[order]
        self._is_taken = (np.diff(self._spans, prepend=-1) > 0) | (self._values > 0.5)
        self._firsts = self._spans.searchsorted(np.arange(self._side**2 + 1))

    def gains(self) -> NDArray[Any]:
        """By start and end: the sum of the marginals that a span takes."""
        return np.bincount(self._spans, self._values * self._is_taken, self._side**2).reshape(self._side, -1)

    def labels(self, span: Span) -> list[str]:
        return [self._names[number] for number in self._numbers[self._places(span)].tolist()]

    def taken(self, span: Span) -> list[str]:
        return self.labels(span)[: self._is_taken[self._places(span)].sum()]

    def _places(self, span: Span) -> slice:
        number = span[0] * self._side + span[1]
        return slice(self._firsts[number], self._firsts[number + 1])


def max_recall_tree(reader: Reader, marginals: Marginals) -> Tree:
    length = reader.sentence.length
    limits.in_force().check_bytes(_BYTES_FOR_A_SPAN * (length + 1) ** 2, "finding the tree with the best recall")
    ranked = _Ranked(marginals, length)
    gains = ranked.gains()
    words = _likeliest_words(reader)
    as_a_word = np.full(gains.shape, -np.inf)
    for span in words:
        as_a_word[span] = 0.0
    best = _best_sums(gains, as_a_word)

    root = 0, max(_ends_of_parses(reader), key=lambda end: round(best[0, end], 12))
    order, halves = [root], {}
    for start, end in order:
        splits = np.round(best[start, start + 1 : end] + best[start + 1 : end, end], 12)
        if splits.max(initial=-np.inf) > as_a_word[start, end]:
            middle = start + 1 + int(splits.argmax())
            halves[start, end] = (start, middle), (middle, end)
            order += halves[start, end]
    nesting = Nesting(reader, set(order))
    parts: dict[Span, tuple[Tree | str, ...]] = {}
    for span in reversed(order):
        below = (*parts[halves[span][0]], *parts[halves[span][1]]) if span in halves else words.get(span, ())
        names = ranked.taken(span)
        if span not in halves and not any(nesting.is_lowest(name, span) for name in names):  # a word keeps a tag
            names += islice((label for label in ranked.labels(span) if nesting.is_lowest(label, span)), 1)
        for name in nesting.upwards(names, span):
            below = (Tree(name, below),)
        parts[span] = below
    top = parts[root]
    return top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(GOAL, top)


def _best_sums(gains: NDArray[Any], as_a_word: NDArray[Any]) -> NDArray[Any]:
    """Gives each span's greatest sum over a bracketing. All three are by start and end."""
    side = len(gains)
    best = np.full((side, side), -np.inf)
    # The same sums as [start, width] and as [end, width], so that all the splits of one width are slices.
    by_start, by_end = best.copy(), best.copy()
    best[0, 0] = gains[0, 0]
    for width in range(1, side):
        clock.check()
        count = side - width
        splits = (by_start[:count, 1:width] + by_end[width:, width - 1 : 0 : -1]).max(axis=1, initial=-np.inf)
        sums = gains.diagonal(width) + np.maximum(splits, as_a_word.diagonal(width))
        by_start[:count, width] = by_end[width:, width] = best[np.arange(count), np.arange(width, side)] = sums
    return best


def _likeliest_words(reader: Reader) -> dict[Span, tuple[Tree | str, ...]]:
    nodes = list(reader.chart.nodes(WORD))
    logs = zip(reader.outside.logs(nodes), reader.chart.values(nodes), nodes, strict=True)
    ranked = sorted(
        (round(outside + inside, 10), reader.word(node), reader.span(node)) for outside, inside, node in logs
    )
    words: dict[Span, tuple[Tree | str, ...]] = {span: (word,) for log, word, span in ranked if log > -np.inf}
    if reader.sentence.lattice is None:  # a word that the rules only test is no leaf, but a tree may cover it
        return {(start, start + 1): words.get((start, start + 1), ()) for start in range(reader.sentence.length)}
    return words


def _ends_of_parses(reader: Reader) -> list[int]:
    nodes = list(reader.chart.nodes(FINAL))
    pairs = zip(nodes, reader.outside.logs(nodes), strict=True)
    return sorted(reader.span(node)[1] for node, log in pairs if log > -np.inf) or [reader.sentence.length]
