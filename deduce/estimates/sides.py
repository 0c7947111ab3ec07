"""What both kinds of estimate need for each sentence: its words' tags."""

import numpy as np

from deduce.estimates.grounding import Array
from deduce.estimates.skeleton import Skeleton
from deduce.model.symbols import FIRST_SYMBOL
from deduce.provers.common.sentence import Sentence
from deduce.support.lazy import lazy

CONTEXTS_KEPT = 8
# A score below any real one. It stands for "impossible", where minus infinity would make sums NaN.
FLOOR = -1e9


class Emissions:
    """The score with which each tag emits each word. A word has a row of those, and row 0 is for any that has none."""

    def __init__(self, skeleton: Skeleton) -> None:
        codes, tags, scores = skeleton.emissions
        words, firsts = np.unique(codes - FIRST_SYMBOL, return_index=True)
        self.rows = np.zeros(words.max(initial=0) + 1, np.int32)  # by symbol
        self.rows[words] = np.arange(1, len(words) + 1)
        self.firsts = np.append(0, skeleton.tags + np.append(firsts, len(codes))).astype(np.int32)
        self.tags = np.append(np.arange(skeleton.tags), tags).astype(np.int32)
        self.scores = np.append(np.full(skeleton.tags, FLOOR), scores)

    def of_arcs(self, sentence: Sentence) -> Array:
        """[arc, tag], with the arcs' own scores."""
        arcs = sentence.columns
        symbols = np.array(arcs.codes, int)[np.asarray(arcs.words, int)] - FIRST_SYMBOL
        rows = np.where(symbols < len(self.rows), self.rows.take(symbols, mode="clip"), 0)
        return self._table[rows] + np.reshape(arcs.scores, (-1, 1))

    @lazy
    def _table(self) -> Array:
        sizes = np.diff(self.firsts)
        table = np.full((len(sizes), sizes[0]), FLOOR)
        table[np.repeat(np.arange(len(sizes)), sizes), self.tags] = self.scores
        return table
