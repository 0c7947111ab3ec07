"""Items with their scores, found whole or by some of their columns."""

import copy
from collections import defaultdict
from collections.abc import Sequence

from deduce.rules.clauses import Item

_Index = dict[tuple[int, ...], list[Item]]


def _no_items() -> dict[tuple[int, ...], _Index]:
    return {(): {(): []}}


class Store:
    """A score is the natural log of the weight of the item's best known proof."""

    def __init__(self) -> None:
        self.scores: dict[Item, float] = {}
        self._indexes: dict[int, dict[tuple[int, ...], _Index]] = defaultdict(_no_items)

    def add(self, item: Item, score: float) -> None:
        if item not in self.scores:
            for columns, index in self._indexes[item[0]].items():
                index.setdefault(tuple([item[column + 1] for column in columns]), []).append(item)
        self.scores[item] = score

    def copy(self) -> "Store":
        """Gives a store whose scores may change. It shares the indexes, so neither may gain an item."""
        other = copy.copy(self)
        other.scores = self.scores.copy()
        return other

    def items(self, relation: int) -> list[Item]:
        return self._indexes[relation][()][()]

    def search(self, relation: int, columns: tuple[int, ...], key: tuple[int, ...]) -> Sequence[Item]:
        """The items with this key in these columns, oldest first. An index is built on first use."""
        index = self._indexes[relation].get(columns)
        if index is None:
            index = {}
            for item in self.items(relation):
                index.setdefault(tuple([item[column + 1] for column in columns]), []).append(item)
            self._indexes[relation][columns] = index
        return index.get(key, ())
