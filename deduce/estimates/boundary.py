"""Caraballo and Charniak's (1998) boundary and prefix estimates, with their tables derived from the grammar.

The grammar implies a bigram model of tags. That model weighs the words outside a span, and the tables say
how likely a symbol is after one tag and before another. A priority is then minus the log of a posterior.
"""

import numpy as np

from deduce.estimates.contexts import TOTAL, Contexts
from deduce.estimates.grounding import Array
from deduce.estimates.sides import Emissions
from deduce.estimates.skeleton import EDGE, Skeleton
from deduce.estimates.tagging import Tagger, TagModel
from deduce.provers.common.sentence import Sentence
from deduce.search.outlook import ContextTable, Outlook

_TINY = 1e-30
# Nats for each word outside a span. Without it the search would favour short spans (Charniak, Goldwater and Johnson
# 1998), since the best tagging of some words stands for all their parses.
_HANDICAP = 0.1


def totals_of(skeleton: Skeleton) -> tuple[Contexts, Array, Array]:
    """Inside and outside weights over all sentences. A symbol whose rules weigh more than 1 is scaled down."""
    sums = np.zeros(skeleton.size)
    np.maximum.at(sums, skeleton.heads, skeleton.scores)
    weights = np.exp(skeleton.scores - sums[skeleton.heads])
    weights /= np.maximum(1, np.bincount(skeleton.heads, weights, skeleton.size))[skeleton.heads]
    contexts = Contexts(skeleton, weights, TOTAL)
    inside = contexts.inside(np.arange(skeleton.tags) != EDGE)
    return contexts, inside, contexts.outside(inside)


class Boundary:
    def __init__(self, skeleton: Skeleton) -> None:
        contexts, inside, outside = totals_of(skeleton)
        before, after = contexts.beside(inside, outside)
        self._tags = tags = skeleton.tags
        self.is_dense, self.tagged_labels = skeleton.is_dense, skeleton.tagged_labels
        self.uses = inside * outside  # by symbol: how often a derivation is expected to use it
        counts = np.maximum(outside[:tags], 1e-200)
        counts[EDGE] = max(inside[skeleton.goal], 1e-200)
        starts, ends = before / counts, after / np.maximum(outside, 1e-200)[:, None]
        bigrams = starts[:tags].T + 1e-9
        bigrams[:, EDGE] += ends[:tags, EDGE]
        self.model = TagModel(np.log(bigrams), Emissions(skeleton))
        # The last context says nothing, for an estimate that does not look to the right.
        scores = np.log(np.hstack([starts, ends, np.ones((skeleton.size, 1))]) + _TINY)
        self.table = ContextTable(scores, is_joint=False, columns=skeleton.columns)

    def both_sides(self, sentence: Sentence) -> Outlook:
        (tagger := Tagger.of(self.model)).read(sentence)
        total = tagger.tag(_HANDICAP, True)
        return Outlook(self.table, tagger.sides(), -total)

    def left_side(self, sentence: Sentence) -> Outlook:
        """Divides by the probability of the words up to an item's end, so that all ends can be compared."""
        (tagger := Tagger.of(self.model)).read(sentence)
        tagger.tag(0.0, False)
        sides, prefixes = tagger.sides(), tagger.prefixes.array()
        nothing = np.full((len(prefixes), 1), 2 * self._tags)
        best_end = max(score + prefixes.item(position) for position, score in sentence.finals)
        return Outlook(self.table, sides._replace(right_contexts=nothing, right_scores=-prefixes[:, None]), -best_end)
