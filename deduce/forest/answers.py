"""A query's answers. They are kept as columns of codes, and an item's text is made only if it is read."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from deduce.forest.reader import Reader, TermFinder
from deduce.model.symbols import FIRST_SYMBOL, FIRST_TERM, Argument, as_written, plain_text
from deduce.semirings import Semiring
from deduce.support.lazy import LazyMapping

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Column = NDArray[Any]


class Spelling(NamedTuple):
    """What the codes that are no numbers stand for. It holds nothing of the chart, which may be large."""

    symbols: dict[int, Argument]
    terms: dict[int, str]

    @staticmethod
    def of(codes: Sequence[int], reader: Reader, term: TermFinder | None = None) -> "Spelling":
        decode = reader.sentence.symbols.decode
        symbols = {code: decode(code) for code in codes if FIRST_SYMBOL <= code < FIRST_TERM}
        return Spelling(symbols, {code: reader.written(code, term) for code in codes if code >= FIRST_TERM})

    def written(self) -> dict[int, str]:
        return {code: as_written(symbol) for code, symbol in self.symbols.items()} | self.terms

    def plain(self) -> dict[int, str]:
        return {code: plain_text(symbol) for code, symbol in self.symbols.items()} | self.terms

    def ranks(self) -> dict[int, int]:
        """Puts them after the numbers, in the order of their texts, with "a2" before "a10"."""
        texts = self.written()
        keys = dict(zip(texts, _padded(texts.values()), strict=False))
        return dict(zip(sorted(keys, key=keys.__getitem__), count(FIRST_SYMBOL)))


class Answers(LazyMapping[str, Any]):
    """From the text of each item that matches the query to its value, in order of the items' arguments."""

    def __init__(self, name: str, arguments: Any, variables: Any, values: Any, spelling: Spelling) -> None:
        """`arguments` and `variables` are columns of codes, with a row for each value."""
        self._name, self._arguments, self._variables = name, arguments, variables
        self._values, self._spelling = values, spelling

    def __len__(self) -> int:
        return len(self._values)

    def to_columns(self) -> "tuple[tuple[Column, ...], Column]":
        """Gives a NumPy array for each variable of the query, and one of the values, all in this mapping's order.

        A column of integers is int64, and one of floats or booleans has that type. Any other holds Python's objects.
        """
        from deduce.forest.answer_columns import decoded, value_column  # NumPy is slow to import

        variables, values = self._sorted_columns()
        return tuple(decoded(codes, self._spelling) for codes in variables), value_column(values)

    def _made(self) -> dict[str, Any]:
        arguments, values = self._sorted_arguments()
        texts = self._spelling.written()
        columns = [[texts.get(code) or str(code) for code in column] for column in arguments]
        keys = (
            map(f"{self._name}({{}})".format, map(", ".join, zip(*columns, strict=True))) if columns else [self._name]
        )
        return dict(zip(keys, values, strict=False))

    def _sorted_arguments(self) -> tuple[list[list[int]], list[Any]]:
        order = self._order()
        return [[column[row] for row in order] for column in self._arguments], [self._values[row] for row in order]

    def _sorted_columns(self) -> tuple[Sequence[Any], Any]:
        order = self._order()
        return [[column[row] for row in order] for column in self._variables], [self._values[row] for row in order]

    def _order(self) -> Any:
        ranks = self._spelling.ranks()
        return sorted(range(len(self)), key=lambda row: [ranks.get(c[row], c[row]) for c in self._arguments])


def answers_of(reader: Reader, semiring: Semiring[Any]) -> Answers:
    """The chart is of `semiring.proved_in`."""
    chart, plan = reader.chart, reader.system.plan
    assert plan.query is not None
    relation = plan.relations[plan.query]
    name = relation.name.removesuffix("?")
    if chart.compiled is not None:
        from deduce.forest.answer_columns import compiled_answers

        if (answers := compiled_answers(name, reader, semiring)) is not None:
            return answers
    nodes = list(chart.nodes(plan.query))
    items = list(map(chart.item, nodes))
    arguments = [[item[1 + column] for item in items] for column in range(relation.arity)]
    variables = [list(map(partial(within, chart.term, path), arguments[column])) for column, *path in plan.asked]
    codes = list({code for column in (*arguments, *variables) for code in column})
    return Answers(name, arguments, variables, shown(chart.values(nodes), semiring), Spelling.of(codes, reader))


def shown(values: Sequence[Any], semiring: Semiring[Any]) -> list[Any]:
    return list(map(semiring.shown, map(semiring.proved_in.checked, values)))


def within(term: Callable[[int], Sequence[int]], path: Sequence[int], code: int) -> int:
    """Follows a path of arguments into a nested term."""
    for column in path:
        code = term(code)[1 + column]
    return code


def _padded(texts: Iterable[str]) -> list[str]:
    """Gives the numbers in each text one width, and a mark that sorts first. Written texts have no line break."""
    parts = re.split(r"(\d{1,18})", "\n".join(texts))
    parts[1::2] = map("\0{:018}".format, map(int, parts[1::2]))
    return "".join(parts).split("\n")
