"""Names for new words and labels, the numbers that a column may hold, and weights."""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from string import ascii_lowercase, ascii_uppercase

from deduce.verification.inputs.sorts import Sort, Sorts
from deduce.verification.subject import Key

_LARGEST_INDEX = 2002  # along an axis, whatever number the rules name


class Namer:
    """Gives values that no rule names: a, b, c for words, S, A, B for categories, A, B, C for other symbols,
    and 0, 1, 2 for numbers.
    """

    def __init__(self, sorts: Sorts) -> None:
        self._sorts = sorts
        self._words, self._labels = self._names(ascii_lowercase), self._names(ascii_uppercase)
        self._categories = self._names("S" + ascii_uppercase.replace("S", ""))
        self._numbers: dict[Sort, Iterator[int]] = defaultdict(count)

    def fresh(self, sort: Sort) -> int | str:
        if sort.is_number:
            return next(number for number in self._numbers[sort] if number not in sort.constants)
        if sort is self._sorts.words:
            return next(self._words)
        return next(self._categories if sort is self._sorts.categories else self._labels)

    def _names(self, letters: str) -> Iterator[str]:
        names = (f"{letter}{turn or ''}" for turn in count() for letter in letters)
        return (name for name in names if name not in self._sorts.strings)


def numbers(sorts: Sorts, key: Key, column: int, lengths: tuple[int, ...]) -> list[int]:
    """Lists what a counted column of facts or of an array may hold."""
    sequence, longest = sorts.sequence_of(key, column), max(lengths)
    if sequence is not None:
        return list(range(lengths[sequence] + 1))
    if sorts.of_fact(key)[column].is_position:  # only an array that is cut short hides what lies past the end
        return list(range(longest + 2))
    near = {threshold + step for threshold in sorts.thresholds for step in (-1, 0, 1)}
    found = sorted(near.union(range(-max(longest, 2), max(longest, 2) + 1)))
    return [number for number in found if fits(sorts, key, number)]


def fits(sorts: Sorts, key: Key, value: object) -> bool:
    return key not in sorts.arrays or (isinstance(value, int) and 0 <= value <= _LARGEST_INDEX)


def weight(chance: random.Random) -> float:
    """Has three digits, so that two different products are seldom equal."""
    return chance.randrange(101, 900) / 1000
