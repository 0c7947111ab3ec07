"""An estimate of outside weights for one sentence, in the one form that every prover reads."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from attrs import field, frozen

from deduce.rules.clauses import Item

Array = Any


@frozen(eq=False)
class ContextTable:
    """`scores[symbol, context]`. A joint table has a context for each pair of tags, and any other for each tag."""

    scores: Array
    is_joint: bool
    columns: dict[Item, tuple[int, float]]  # by label: its symbol, and a score to add


class Sides(NamedTuple):
    """[position, k]: the likeliest contexts of a span that starts or ends there, with the score of that side.

    A score of minus infinity ends a position's list.
    """

    left_contexts: Array
    left_scores: Array
    right_contexts: Array
    right_scores: Array


@frozen(eq=False)
class Outlook:
    table: ContextTable
    sides: Sides
    of_goal: float
    known: Mapping[Item, float] = field(factory=dict)  # the outside scores that a first pass has found
    penalty: float = 0.0  # for any other item

    def score(self, item: Item, label: Item, start: int, end: int) -> float:
        return self.known[item] if item in self.known else self._by_contexts(label, start, end) - self.penalty

    def _by_contexts(self, label: Item, start: int, end: int) -> float:
        if label not in self.table.columns:
            return 0.0
        symbol, offset = self.table.columns[label]
        return offset + float(outside_score(self.table.scores, self.table.is_joint, self.sides, symbol, start, end))


def outside_score(scores: Array, is_joint: bool, sides: Sides, symbol: int, start: int, end: int) -> Any:
    best_left = best_right = -math.inf
    for left in range(sides.left_scores.shape[1]):
        context, score = sides.left_contexts[start, left], sides.left_scores[start, left]
        if score == -math.inf:
            break
        if not is_joint:
            best_left = max(best_left, score + scores[symbol, context])
        if is_joint or not left:
            for right in range(sides.right_scores.shape[1]):
                other, other_score = sides.right_contexts[end, right], sides.right_scores[end, right]
                if other_score == -math.inf:
                    break
                if is_joint:
                    best_right = max(best_right, score + other_score + scores[symbol, context + other])
                else:
                    best_right = max(best_right, other_score + scores[symbol, other])
    return best_right if is_joint else best_left + best_right
