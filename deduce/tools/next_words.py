"""The distribution of the next word. It is sorted, and its logs become probabilities, only when it is read."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, cast

from deduce.grammar.patterns import Pattern
from deduce.model.weights import from_log
from deduce.support.lazy import LazyMapping, lazy

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Column = NDArray[Any]

Key = str | Pattern | None
_TIES = 1e10  # logs that are the same once they are multiplied by this and rounded go in the order of their words
_GREATEST_LOG, _LEAST_ROUNDED = 600, 1e-3


class Vocabulary:
    """Ranks some keys in alphabetical order. Each is given under a number of the caller's."""

    def __init__(self, numbered: Mapping[int, Key]) -> None:
        self.keys = sorted(set(numbered.values()), key=lambda key: (str(key or ""), isinstance(key, Pattern)))
        self.rank_of = {key: rank for rank, key in enumerate(self.keys)}
        self.ranks = [self.rank_of.get(numbered.get(number), 0) for number in range(1 + max(numbered, default=0))]

    @lazy
    def in_arrays(self) -> "tuple[Column, Column]":
        import numpy as np  # it is slow to import

        return np.fromiter(self.keys, object, len(self.keys)), np.array(self.ranks)


class NextWords(LazyMapping[Key, float | Decimal]):
    """From each word or pattern that can follow, and None for the end, to its probability. The likeliest is first."""

    def __init__(self, vocabulary: Vocabulary, rows: Sequence[Any], is_first: bool) -> None:
        """A row begins with a log weight and a key's number. A first word's is its own, as the empty prefix is 1."""
        self._vocabulary = vocabulary
        self._rows = rows
        self._is_first = is_first

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Key]:
        keys = self._vocabulary.keys
        return iter([keys[rank] for _, rank, _ in self._ranked()])

    def to_columns(self) -> "tuple[Column, Column]":
        """Gives a NumPy array of the keys, and one of the probabilities, in this mapping's order."""
        import numpy as np

        from deduce.forest.answer_columns import value_column

        return np.fromiter(self._dict, object, len(self)), value_column(list(self.values()))

    def _ranked(self) -> list[tuple[int, int, float]]:
        ranks = self._vocabulary.ranks
        return sorted([(-round(row[0] * _TIES), ranks[row[1]], row[0]) for row in self._rows])

    def _made(self) -> dict[Key, float | Decimal]:
        keys, ranked, total = self._vocabulary.keys, self._ranked(), 0.0
        if ranked and not self._is_first:
            best = ranked[0][2]
            total = best + math.log(math.fsum([math.exp(log - best) for _, _, log in ranked]))
        return {keys[rank]: from_log(log - total) for _, rank, log in ranked}


class ManyNextWords(NextWords):
    """The same with no step of Python for each word. Its rows are a NumPy array of records."""

    _rows: Any

    def __iter__(self) -> Iterator[Key]:
        keys: list[Key] = self._vocabulary.in_arrays[0][self._ranks[self._order()]].tolist()
        return iter(keys)

    def __getitem__(self, key: Key) -> float | Decimal:
        if not (chance := self._by_rank.item(self._vocabulary.rank_of[key])):
            raise KeyError(key)
        return cast(float | Decimal, chance)

    def to_columns(self) -> "tuple[Column, Column]":
        ranks = self._ranks[self._order()]
        return self._vocabulary.in_arrays[0][ranks], self._by_rank[ranks]

    @lazy
    def _ranks(self) -> "Column":
        return cast("Column", self._vocabulary.in_arrays[1][self._rows["label"]])

    @lazy
    def _by_rank(self) -> "Column":
        """The probability of each of the vocabulary's keys."""
        import numpy as np

        logs = self._rows["log"]
        best = logs.max()
        logs = logs - (0.0 if self._is_first else best + math.log(np.exp(logs - best).sum()))
        if abs(logs).max() < _GREATEST_LOG:
            chances = np.exp(logs)
            chances = np.where(chances > _LEAST_ROUNDED, chances.round(15), chances)  # so that 0.02 shows no noise
        else:
            chances = np.array(list(map(from_log, logs.tolist())), object)
        by_rank = np.zeros(len(self._vocabulary.keys), chances.dtype)
        by_rank[self._ranks] = chances
        return by_rank

    def _order(self) -> "Column":
        import numpy as np

        rounded, count = np.rint(self._rows["log"] * _TIES), len(self._vocabulary.keys)
        losses = rounded.max() - rounded
        if losses.max() * count < 2**62:
            return np.argsort(losses.astype(np.int64) * count + self._ranks)  # several times as quick as two sorts
        return np.lexsort([self._ranks, losses])

    def _made(self) -> dict[Key, float | Decimal]:
        keys, chances = self.to_columns()
        return dict(zip(keys.tolist(), chances.tolist(), strict=True))
