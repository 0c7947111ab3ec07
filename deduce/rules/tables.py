"""Facts as columns: all the plain facts of one name and arity, from one file or one call of `Facts.from_columns`.

    road("Oslo", 7) += 0.5.     columns    [0, 1, 0]          [7, 9, 9]
    road("Voss", 9).            constants  ("Oslo", "Voss")   None
    road("Oslo", 9) += 2.       weights    [0.5, NaN, 2.0]

A `Table` is what was given. A `FactTable` is that table in one plan, which gives its relation and its strings' kinds.
"""

import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import repeat
from typing import NamedTuple, Protocol

from deduce.errors import Place
from deduce.model.symbols import Argument, Word
from deduce.model.weights import ONE, Weight, read_signed_weight
from deduce.rules.clauses import Binding, Text, WrittenFact
from deduce.rules.syntax import Atom, Constant, Excerpt, Rule

Value = int | str
Constants = tuple[Value, ...] | None  # what a column's entries index; None if they are the integers themselves

LEAST_FLOAT, GREATEST_FLOAT = sys.float_info.min, sys.float_info.max  # of those that have all their digits


class Places(NamedTuple):
    """Where the parts of one fact are written."""

    name: Place
    arguments: tuple[Place, ...]
    weight: Place | None


class Origin(Protocol):
    """Where the rows of a table came from. It finds what floats and integers do not hold, when that is asked for."""

    @property
    def digest(self) -> str: ...

    def places(self, row: int) -> Places: ...

    def weight_text(self, row: int) -> str | None: ...


class Table:
    """Nothing may change its arrays, since plans share them."""

    def __init__(
        self,
        name: str,
        length: int,
        columns: "tuple[array[int], ...]",
        constants: tuple[Constants, ...],
        weights: "array[float] | None",
        origin: Origin,
    ) -> None:
        self.name = name
        self.length = length
        self.columns = columns
        self.constants = constants
        self.weights = weights  # None if all the facts are bare, and else NaN for each one that is
        self.origin = origin

    def weight(self, row: int) -> Decimal | None:
        """Gives a fact's weight exactly as it was written."""
        text = self.origin.weight_text(row)
        return None if text is None else read_signed_weight(text)

    def fact(self, row: int) -> Rule:
        """Gives what the reader of rules would make of a row."""
        places, weight = self.origin.places(row), self.weight(row)
        arguments = tuple(map(Constant, values_at(row, self.columns, self.constants), places.arguments))
        weights = () if weight is None or places.weight is None else (Weight(weight, places.weight),)
        return Rule(None, Atom(self.name, arguments, places.name), weights)


class Reading(NamedTuple):
    """A file of facts, divided into its tables and the rest."""

    tables: tuple[Table, ...]
    rest: Excerpt


class FactTable:
    """The facts of a table, as facts of one of a plan's relations. Several tables may have the same relation."""

    def __init__(self, table: Table, binding: Binding) -> None:
        self.relation = binding.relation
        self.columns = table.columns
        self.constants = table.constants
        self.weights = table.weights
        self._table = table
        self._binding = binding

    def __len__(self) -> int:
        return self._table.length

    @property
    def digest(self) -> str:
        """Of the file or the columns that it came from."""
        return self._table.origin.digest

    def symbols(self, meaning: Callable[[Text], Argument]) -> list[Sequence[Argument] | None]:
        """Gives, for each column, what its entries index, or None if they are the integers themselves."""
        return [None if own is None else self._symbols(k, own, meaning) for k, own in enumerate(self.constants)]

    def arguments(self) -> list[Iterable[Value]]:
        """Gives each column as it was written."""
        pairs = zip(self.columns, self.constants, strict=True)
        return [column if own is None else map(own.__getitem__, column) for column, own in pairs]

    def decimals(self) -> list[Decimal]:
        """Gives each weight exactly as it was written, and 1 for a bare fact."""
        return [ONE if weight is None else weight for weight in map(self._table.weight, range(len(self)))]

    def place(self, row: int) -> Place:
        """Gives the place of a fact's weight, or of its name if it is bare."""
        places = self._table.origin.places(row)
        return places.weight or places.name

    def facts(self) -> Iterator[WrittenFact]:
        return map(self.fact, range(len(self)))

    def fact(self, row: int) -> WrittenFact:
        fact = self._table.fact(row)
        constants = (term for term in fact.head.arguments if isinstance(term, Constant))
        arguments = (self._constant(column, term.value, term.place) for column, term in enumerate(constants))
        return WrittenFact(self.relation, tuple(arguments), fact.weights)

    def _symbols(self, column: int, values: Sequence[Value], meaning: Callable[[Text], Argument]) -> Sequence[Argument]:
        """Only where words and categories meet may a string be blamed, and so need its place."""
        if column not in self._binding.word_columns:
            return values
        if column not in self._binding.category_columns:
            return [value if isinstance(value, int) else Word(value) for value in values]
        last_rows = {entry: row for row, entry in enumerate(self.columns[column])}
        places = (self._table.origin.places(last_rows[entry]).arguments[column] for entry in range(len(values)))
        constants = map(self._constant, repeat(column), values, places)
        return [constant if isinstance(constant, int) else meaning(constant) for constant in constants]

    def _constant(self, column: int, value: Value, place: Place) -> int | Text:
        if isinstance(value, int):
            return value
        return Text(value, column in self._binding.word_columns, column in self._binding.category_columns, place)


def encoded(values: Sequence[Value]) -> "tuple[array[int], Constants]":
    """Makes a column. If it has a string, its constants are numbered in the order in which they first appear."""
    try:
        return array("i", values), None  # type: ignore[arg-type]
    except TypeError:
        numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
        return array("i", list(map(numbers.__getitem__, values))), tuple(numbers)


def values_at(row: int, columns: "Sequence[array[int]]", constants: Sequence[Constants]) -> list[Value]:
    return [column[row] if own is None else own[column[row]] for column, own in zip(columns, constants, strict=True)]


def fits_a_float(weight: Decimal) -> bool:
    return not weight or LEAST_FLOAT <= abs(float(weight)) <= GREATEST_FLOAT
