"""The trees of a sentence, listed from the definition of a derivation. It shares no code with the provers."""

import math
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import NamedTuple

from deduce.model.symbols import Word
from deduce.verification.inputs.model import Fact, Input

Span = tuple[object, int, int]  # a category or a word, its start and its end
Expansions = dict[Span, list[tuple[Fact, tuple[Span, ...]]]]

MOST_TREES = 50


class Expected(NamedTuple):
    """`trees` has each tree, in brackets, with its weight. It is None where they are too many to list."""

    total: float
    trees: dict[str, float] | None


def expected(given: Input) -> Expected:
    root: Span = given.start, 0, len(given.words)
    expansions = _expansions(given)
    if root not in expansions:
        return Expected(0, {})
    below: dict[Span, list[Span]] = {}
    pending = [root]
    while pending:
        if (span := pending.pop()) not in below:
            parts = (child for _, children in expansions[span] for child in children)
            below[span] = [child for child in parts if not isinstance(child[0], Word)]
            pending += below[span]
    try:
        order = list(TopologicalSorter(below).static_order())
    except CycleError:
        return Expected(math.inf, None)

    counts: dict[Span, int] = {}
    for span in order:
        counts[span] = sum(math.prod(counts.get(child, 1) for child in children) for _, children in expansions[span])
    if counts[root] > MOST_TREES:
        return Expected(counts[root], None)
    trees: dict[Span, list[tuple[str, float]]]
    trees = {(Word(word), i, i + 1): [(word, 1.0)] for i, word in enumerate(given.words)}
    for span in order:
        trees[span] = [
            (_bracketed(span[0], [text for text, _ in parts]), given.facts[rule] * math.prod(w for _, w in parts))
            for rule, children in expansions[span]
            for parts in product(*(trees[child] for child in children))
        ]
    return Expected(counts[root], dict(trees[root]))


def _bracketed(category: object, children: list[str]) -> str:
    return f"({' '.join([str(category), *children])})"


def _expansions(given: Input) -> Expansions:
    """For each span that has a tree, every way in which a rule divides it among spans that have one too."""
    found: Expansions = {(Word(word), i, i + 1): [] for i, word in enumerate(given.words)}

    def divisions(body: Sequence[object], start: int) -> Iterator[tuple[int, tuple[Span, ...]]]:
        if not body:
            yield start, ()
            return
        for middle in range(start, len(given.words) + 1):
            if (first := (body[0], start, middle)) in found:
                yield from ((end, (first, *rest)) for end, rest in divisions(body[1:], middle))

    while True:
        again: Expansions = {}
        for rule, start in product(given.productions, range(len(given.words) + 1)):
            for end, children in divisions(rule.arguments[1:], start):
                again.setdefault((rule.arguments[0], start, end), []).append((rule, children))
        if again.keys() <= found.keys():
            return again
        found |= again
