"""An upper bound on outside weights, after Klein and Manning (2003), for exact best-first search.

The bound on a span's context is the best structure that has given tags on both sides of it, times the best
weight of each word outside it. Alone, that would pick a structure with few words. So each tag is given a
*bonus* in the structure, and is charged as much wherever the sentence uses it. Any bonuses leave the bound
true, and large ones make it tight: they charge each word for the least structure that its tag needs.
"""

import numpy as np

from deduce.estimates.boundary import totals_of
from deduce.estimates.contexts import BEST, Contexts
from deduce.estimates.grounding import Array
from deduce.estimates.sides import CONTEXTS_KEPT, FLOOR, Emissions
from deduce.estimates.skeleton import EDGE, Skeleton
from deduce.provers.common.sentence import Sentence
from deduce.search.outlook import ContextTable, Outlook, Sides

_STEPS = (0.25, 0.0625)
_GREATEST_BONUS = 8.0
_ROUNDS = 100  # a bonus under which the best weights rise for longer is taken to make a cycle gain


class AStar:
    """No rule may weigh more than 1. `totals` is the same skeleton with its words' weights summed."""

    def __init__(self, skeleton: Skeleton, totals: Skeleton) -> None:
        self._tags = tags = skeleton.tags
        contexts = Contexts(skeleton, skeleton.scores, BEST)
        self._bonuses = _bonuses(skeleton, contexts, totals_of(totals)[2])
        inside = contexts.inside(self._bonuses)
        # One more context on each side stands for any tag.
        table = np.empty((skeleton.size, tags + 1, tags + 1))
        np.maximum(contexts.between(inside, contexts.outside(inside)), FLOOR, out=table[:, :tags, :tags])
        table[:, tags, :tags] = table[:, 1:tags, :tags].max(axis=1, initial=FLOOR)
        table[:, :, tags] = table[:, :, 1:tags].max(axis=2, initial=FLOOR)
        self._table = ContextTable(table.reshape(skeleton.size, -1), is_joint=True, columns=skeleton.columns)
        self._emissions = Emissions(skeleton)

    def outlook(self, sentence: Sentence) -> Outlook:
        scores = self._emissions.of_arcs(sentence)
        scores[:, 1:] -= self._bonuses[1:]
        arcs = list(zip(sentence.arcs, scores, strict=True))
        left, right = np.full((2, sentence.length + 1, self._tags), FLOOR)
        left[0, EDGE] = 0
        for (_, start, end, _), emission in arcs:
            left[end] = np.maximum(left[end], left[start].max() + emission)
        for position, score in sentence.finals:
            right[position, EDGE] = score
        for (_, start, end, _), emission in reversed(arcs):
            right[start] = np.maximum(right[start], right[end].max() + emission)
        (left_tags, left), (right_tags, right) = self._bounded(left), self._bounded(right)
        return Outlook(self._table, Sides(left_tags * (self._tags + 1), left, right_tags, right), 0.0)

    def _bounded(self, scores: Array) -> tuple[Array, Array]:
        """The likeliest tags, the last of which stands for all the rest. The edge is never among the rest."""
        merits = scores.copy()
        merits[scores[:, EDGE] > FLOOR / 2, EDGE] = np.inf
        tags = np.ascontiguousarray(np.argsort(-merits, axis=1, kind="stable")[:, :CONTEXTS_KEPT])
        kept = np.take_along_axis(scores, tags, axis=1)
        kept[:, 1:][np.take_along_axis(merits, tags[:, 1:], axis=1) < FLOOR / 2] = -np.inf
        if self._tags > CONTEXTS_KEPT:
            tags[:, -1] = self._tags
        return tags, kept


def _bonuses(skeleton: Skeleton, contexts: Contexts, counts: Array) -> Array:
    """Raises each tag's bonus in turn, while that tightens the bound on an average sentence."""
    best_leaf = np.full(skeleton.size, -np.inf)
    np.maximum.at(best_leaf, skeleton.lefts, skeleton.scores)
    inside = contexts.inside(np.where(np.arange(skeleton.tags) == EDGE, -np.inf, -best_leaf[: skeleton.tags]))
    if inside[skeleton.goal] == -np.inf:
        return inside[: skeleton.tags]
    for step in _STEPS:
        rising = [tag for tag in np.argsort(-counts[: skeleton.tags], kind="stable").tolist() if tag != EDGE]
        while rising:
            for tag in list(rising):
                raised = _raised(contexts, inside, tag, step)
                loss = np.inf if raised is None else raised[skeleton.goal] - inside[skeleton.goal]
                if loss > counts[tag] * step or inside[tag] + best_leaf[tag] > _GREATEST_BONUS:
                    rising.remove(tag)
                else:
                    inside = raised
    return inside[: skeleton.tags]


def _raised(contexts: Contexts, inside: Array, tag: int, step: float) -> Array:
    inside = inside.copy()
    inside[tag] += step
    for _ in range(_ROUNDS):
        if BEST.settled(inside, raised := contexts.raised(inside, inside)):
            return inside
        inside = raised
    return None
