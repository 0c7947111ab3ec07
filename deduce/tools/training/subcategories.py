"""A grammar whose categories have hidden subcategories, as arrays.

A *production* is a rule of the trees, such as NP -> DT NN. A *row* is a production with a subcategory for each child,
and has a weight for each subcategory of the parent. Most choices of children never occur, and have no row.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from deduce.grammar.model import Rule
from deduce.model.symbols import Word, content_order
from deduce.model.tree import Production
from deduce.model.weights import log_of
from deduce.treebank.annotation import unsplit

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Row = tuple[Production, int, int]  # with the subcategories of the categories in its body

NO_CHILD = 0  # the number of a category that stands for a child that is not there. It has one subcategory


class Productions:
    """Numbers some productions, those of one category together. None has more than two categories in its body."""

    def __init__(self, productions: Iterable[Production]) -> None:
        self.all = sorted(set(productions), key=lambda own: (own[0], [*map(content_order, own[1])]))
        self.numbers = {production: number for number, production in enumerate(self.all)}
        named = [[category, *_children(body)] for category, body in self.all]
        self.categories = sorted({"", *(name for names in named for name in names)})
        self.category_numbers = {name: number for number, name in enumerate(self.categories)}
        table = np.array([[self.category_numbers[name] for name in names] for names in named], np.int64)
        self.parent, self.left, self.right = table.reshape(-1, 3).T


def _children(body: Sequence[str | Word]) -> list[str]:
    """Gives the two categories in a body, and an empty name for each that it lacks."""
    return [*(symbol for symbol in body if isinstance(symbol, str)), "", ""][:2]


@frozen(eq=False)
class Rows:
    """The rows are in the order of their productions, and each production has some."""

    productions: Productions
    sizes: Integers  # each category's number of subcategories
    production: Integers
    on_left: Integers
    on_right: Integers

    @staticmethod
    def unsplit(productions: Productions) -> "Rows":
        numbers = np.arange(len(productions.all))
        zeros = np.zeros_like(numbers)
        return Rows(productions, np.ones(len(productions.categories), np.int64), numbers, zeros, zeros)

    @staticmethod
    def of(productions: Productions, sizes: Integers, *columns: Integers) -> "tuple[Rows, Integers]":
        """Takes the three columns in any order of rows, and with repeats. Also gives the row that each has become."""
        shape = (len(productions.all), sizes.max(), sizes.max())
        keys, places = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
        return Rows(productions, sizes, *np.unravel_index(keys, shape)), places

    def __len__(self) -> int:
        return len(self.production)

    @property
    def shape(self) -> tuple[int, int]:
        """That of the weights: [row, the parent's subcategory]."""
        return len(self), int(self.sizes.max())

    @property
    def parent(self) -> Integers:
        return self.productions.parent[self.production]

    @property
    def starts(self) -> Integers:
        """Each production's first row, and then the number of rows."""
        return self.production.searchsorted(np.arange(len(self.productions.all) + 1))

    @property
    def is_subcategory(self) -> NDArray[np.bool_]:
        """Tells the places that are not padding: [category, subcategory]."""
        return np.arange(self.shape[1]) < self.sizes[:, None]

    def totals(self, counts: Floats) -> Floats:
        """Sums the rows of each category: [category, subcategory]."""
        parents, starts = np.unique(self.parent, return_index=True)
        totals = np.zeros(self.is_subcategory.shape)
        totals[parents] = np.add.reduceat(counts, starts)
        return totals

    def only(self, is_kept: NDArray[np.bool_]) -> "Rows":
        columns = (column[is_kept] for column in (self.production, self.on_left, self.on_right))
        return Rows(self.productions, self.sizes, *columns)

    def each(self) -> Iterator[Row]:
        productions = map(self.productions.all.__getitem__, self.production.tolist())
        return zip(productions, self.on_left.tolist(), self.on_right.tolist(), strict=True)


class SplitGrammar:
    """The rules of a grammar that `induce --split-merge` made, as rows. Its weights may have changed since."""

    def __init__(self, rules: Sequence[Rule], start: str) -> None:
        # No binarised tree can use a longer rule, which only an edit of the file could add.
        self._numbers = [k for k, rule in enumerate(rules) if sum(isinstance(s, str) for s in rule.body) <= 2]
        fitting = [rules[number] for number in self._numbers]
        named = [[rule.category, *_children(rule.body)] for rule in fitting]
        plain = {name: unsplit(name) for name in dict.fromkeys(name for names in named for name in names)}
        own = [(plain[r.category], tuple([plain[s] if isinstance(s, str) else s for s in r.body])) for r in fitting]
        productions = Productions(own)
        sizes, subcategories = np.zeros(len(productions.categories), np.int64), dict[str, int]()
        for name, category in ({"": ""} | plain).items():
            subcategories[name] = int(sizes[productions.category_numbers[category]])
            sizes[productions.category_numbers[category]] += 1
        table = np.array([[subcategories[name] for name in names] for names in named], np.int64).reshape(-1, 3)
        numbers = np.array([productions.numbers[production] for production in own], np.int64)
        self.rows, rows = Rows.of(productions, sizes, numbers, table[:, 1], table[:, 2])
        self.start = subcategories.get(start, -1)  # its number among its category's
        self._places, self._count = (rows, table[:, 0]), len(rules)

    def logs(self, rules: Sequence[Rule]) -> Floats:
        """Takes the same rules with any weights, and gives the logs of those in the rows' shape."""
        logs, weights = np.full(self.rows.shape, -np.inf), (rules[number].weight for number in self._numbers)
        logs[self._places] = [log_of(weight) if weight else -np.inf for weight in weights]
        return logs

    def by_rule(self, counts: Floats) -> Floats:
        listed = np.zeros(self._count)
        listed[self._numbers] = counts[self._places]
        return listed
