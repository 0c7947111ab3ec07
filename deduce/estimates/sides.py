"""What both kinds of estimate need for each sentence: its words' tags."""

from functools import cached_property

import numpy as np

from deduce.estimates.skeleton import Array, Skeleton
from deduce.provers.common.sentence import Sentence

CONTEXTS_KEPT = 8
# A score below any real one. It stands for "impossible", where minus infinity would make sums NaN.
FLOOR = -1e9


class Emissions:
    """The score with which each tag emits each word."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._rows = {word: row for row, word in enumerate(skeleton.emissions, 1)}
        self._scores = np.full((1 + len(self._rows), skeleton.tags), FLOOR)
        for word, tags in skeleton.emissions.items():
            self._scores[self._rows[word], list(tags)] = list(tags.values())

    def of_arcs(self, sentence: Sentence) -> Array:
        """[arc, tag], with the arcs' own scores."""
        rows = [self._rows.get(arc[0], 0) for arc in sentence.arcs]
        return self._scores[rows] + np.array([arc[3] for arc in sentence.arcs]).reshape(-1, 1)

    def arcs(self, sentence: Sentence) -> list[tuple[int, int, int, float]]:
        """Gives each arc's row of `weights`, its start and end, and the score that the row leaves out."""
        rows, bests = self._rows, self._bests
        return [(row := rows.get(word, 0), i, j, score + bests[row]) for word, i, j, score in sentence.arcs]

    @cached_property
    def weights(self) -> Array:
        """[row, tag], scaled so that each row's best is 1."""
        return np.exp(self._scores - self._scores.max(axis=1, keepdims=True))

    @cached_property
    def _bests(self) -> list[float]:
        return list(self._scores.max(axis=1).tolist())
