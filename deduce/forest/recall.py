"""The tree with the most expected correct constituents (Goodman 1996). The grammar need not derive it.

Each span of a binary bracketing takes its likeliest label, and any other that is more likely than not. Without
that second condition every span would take every label, since recall has no price for a wrong one.
"""

from collections import defaultdict
from itertools import islice

import numpy as np

from deduce.forest.marginals import Marginals
from deduce.forest.nesting import Nesting
from deduce.forest.reader import Reader
from deduce.model.tree import Tree
from deduce.rules.inputs import FINAL, WORD
from deduce.rules.syntax import GOAL

Span = tuple[int, int]


def has_constituents(reader: Reader) -> bool:
    """Whether the trees bracket the words under a grammar's categories, so that any bracketing is of their kind."""
    plan = reader.system.plan
    are_spans = all(len(plan.relations[pattern.relation].positions) == 2 for pattern in plan.trees)
    return reader.system.reads_grammar and are_spans and reader.naming.is_in_order and not plan.marks


def max_recall_tree(reader: Reader, marginals: Marginals) -> Tree:
    length = reader.sentence.length
    ranked: dict[Span, list[tuple[float, str]]] = defaultdict(list)
    for (label, start, end), minus in zip(marginals, (-np.round(list(marginals.values()), 12)).tolist(), strict=True):
        if start < end or not end:
            ranked[start, end].append((minus, label))
    gains = np.zeros((length + 1, length + 1))
    for span, labels in ranked.items():
        labels.sort()
        gains[span] = -sum(minus for minus, _ in _taken(labels))
    words = _likeliest_words(reader)
    best, as_a_word = np.full((2, *gains.shape), -np.inf)
    for span in words:
        as_a_word[span] = 0.0
    best[0, 0] = gains[0, 0]
    for width in range(1, length + 1):
        starts = np.arange(length - width + 1)[:, None]
        middles, ends = starts + np.arange(1, width), starts + width
        splits = (best[starts, middles] + best[middles, ends]).max(axis=1, initial=-np.inf, keepdims=True)
        best[starts, ends] = gains[starts, ends] + np.maximum(splits, as_a_word[starts, ends])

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
        names = [label for _, label in _taken(ranked[span])]
        if span not in halves and not any(nesting.is_lowest(name, span) for name in names):  # a word keeps a tag
            names += islice((label for _, label in ranked[span] if nesting.is_lowest(label, span)), 1)
        for name in nesting.upwards(names, span):
            below = (Tree(name, below),)
        parts[span] = below
    top = parts[root]
    return top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(GOAL, top)


def _taken(labels: list[tuple[float, str]]) -> list[tuple[float, str]]:
    return labels[:1] + [entry for entry in labels[1:] if entry[0] < -0.5]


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
