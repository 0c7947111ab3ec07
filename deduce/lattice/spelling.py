"""Puts a grammar's words in the place of a lattice's tokens, and remembers which token each stands for."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from attrs import evolve

from deduce.lattice.facts import LatticeFacts
from deduce.lattice.graph import sorted_vocabulary
from deduce.lattice.groups import Ints, grouped, numbering, spread
from deduce.lattice.sums import objects, sums
from deduce.semirings import VITERBI, Semiring

# From a token, and whether it is the first of its sentence, to the grammar's words: one, unless patterns match it.
Speller = Callable[[str, bool], Sequence[str]]
WordSpan = tuple[str, int, int]


class Respelt(Mapping[WordSpan, str]):
    """The user's token for a word, its start and its end, where the two differ. It searches the facts' own columns."""

    def __init__(self, facts: LatticeFacts, rows: Ints, vocabulary: Sequence[str], tokens: Ints) -> None:
        """`rows` are those of the facts that differ, in order. `tokens` has the index of each in the vocabulary."""
        self._facts = facts
        self._rows = rows
        self._vocabulary = vocabulary
        self._tokens = tokens

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[WordSpan]:
        return ((word, start, end) for start, end, word in map(self._sort_key, range(len(self))))

    def __getitem__(self, key: WordSpan) -> str:
        word, start, end = key
        index = bisect_left(range(len(self)), (start, end, word), key=self._sort_key)
        if index == len(self) or self._sort_key(index) != (start, end, word):
            raise KeyError(key)
        return self._vocabulary[self._tokens.item(index)]

    def _sort_key(self, index: int) -> tuple[int, int, str]:
        facts, row = self._facts, self._rows.item(index)
        return facts.starts.item(row), facts.ends.item(row), facts.vocabulary[facts.words.item(row)]


def rows_spelt(facts: LatticeFacts, spell: Speller, word: str, start: int, end: int) -> list[int]:
    """Gives the rows, best first, of the arcs between two positions whose tokens are read as this word."""
    first, past = bisect_left(facts.starts, start), bisect_right(facts.starts, start)
    rows = range(bisect_left(facts.ends, end, first, past), bisect_right(facts.ends, end, first, past))
    spelt = (row for row in rows if word in spell(facts.vocabulary[facts.words[row]], start == 0))
    return sorted(spelt, key=lambda row: -facts.scores[row])


def respelt(facts: LatticeFacts, spell: Speller, semiring: Semiring[Any]) -> tuple[LatticeFacts, Respelt]:
    """Tokens that become one word between two positions are summed, and the best of them stands for all.

    The facts have no empty arcs, so the arcs from position 0 are just the first words of the paths.
    """
    opening = bisect_left(facts.starts, 1)
    first_tokens = sorted(set(facts.words[:opening].tolist()))
    tokens = facts.vocabulary + [facts.vocabulary[token] for token in first_tokens]
    spelt = [spell(token, False) for token in facts.vocabulary]
    spelt += [spell(token, True) for token in tokens[len(spelt) :]]
    words = list(chain.from_iterable(spelt))
    if words == tokens and all(spelt):
        return facts, Respelt(facts, facts.words[:0], (), facts.words[:0])
    uses = facts.words.copy()  # indexes in `tokens`
    uses[:opening] = len(facts.vocabulary) + numbering(np.array(first_tokens), len(facts.vocabulary))[uses[:opening]]
    counts = np.array([len(own) for own in spelt])
    rows, labels = spread((counts.cumsum() - counts)[uses], counts[uses])
    return _merged(facts, rows, *sorted_vocabulary(words, labels), semiring)


def _merged(
    facts: LatticeFacts, rows: Ints, vocabulary: list[str], words: Ints, semiring: Semiring[Any]
) -> tuple[LatticeFacts, Respelt]:
    """Gives some rows of the facts these words, and sums the rows that are then alike."""
    groups = grouped(facts.starts[rows], facts.ends[rows], words)
    words, rows, firsts = words[groups.leaders], rows[groups.order], groups.firsts
    scores = sums(VITERBI, facts.scores[rows], firsts)
    if isinstance(facts.values, list):
        values = sums(semiring, objects(facts.values)[rows], firsts).tolist()
    else:
        values = sums(semiring, facts.values[rows], firsts)
    # Among tokens that tie, the first in the vocabulary is the best.
    as_good = (facts.scores[rows] == scores.repeat(groups.sizes)).nonzero()[0]
    best = rows[as_good[as_good.searchsorted(firsts)]]
    merged = evolve(
        facts,
        vocabulary=vocabulary,
        words=words,
        starts=facts.starts[best],
        ends=facts.ends[best],
        scores=scores,
        values=values,
        has_choices=facts.has_choices or groups.has_ties,
    )
    number = {word: index for index, word in enumerate(vocabulary)}
    tokens = facts.words[best]
    changed = (np.array([number.get(token, -1) for token in facts.vocabulary])[tokens] != words).nonzero()[0]
    return merged, Respelt(merged, changed, facts.vocabulary, tokens[changed])
