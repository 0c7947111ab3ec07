"""Reads the plain facts of a file into tables, far faster than the reader of rules can.

A fact is plain if its arguments are integers and strings, and it has at most one weight, which a float can hold.
The reader of rules is the definition. Each doubtful statement is left for it, so no error is found here.
"""

import math
import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from deduce.errors import Place
from deduce.model.symbols import LARGEST_NUMBER
from deduce.model.weights import read_signed_weight
from deduce.rules.syntax import Excerpt
from deduce.rules.tables import GREATEST_FLOAT, LEAST_FLOAT, Constants, Places, Reading, Table, encoded, fits_a_float
from deduce.support.cache import digest
from deduce.support.files import tidied

NAME = r"[^\W\d_A-Z]\w*"
NOT_IN_STRINGS = r"\n\r\x00\udc80-\udcff"

_STRING = rf'"[^"\\{NOT_IN_STRINGS}]*(?:\\[^{NOT_IN_STRINGS}][^"\\{NOT_IN_STRINGS}]*)*"'
_CONSTANT = rf"-?(?:[0-9]{{1,{len(str(LARGEST_NUMBER - 1))}}}|{LARGEST_NUMBER})(?![0-9])|{_STRING}"
_WEIGHT = r"-?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?:\s*/\s*[0-9]+(?:\.[0-9]+)?)?%?"
# A % is surely a comment only if what follows is unlike any directive, well or badly spelt.
_COMMENT = r"""(?:\#|%(?!\w+(?:[^\S\n]|[:"'<])|[^\S\n]*(?i:tree|fact|array|import|include)))[^\n]*"""
_STATEMENT = re.compile(
    rf"""
    \s* (?: {_COMMENT} \s* )*
    (?:
        (?P<name> {NAME} ) \s*
        (?: \( (?P<arguments> (?: \s* (?:{_CONSTANT}) \s* (?: ,(?!\s*\)) | (?=\)) ) )* ) \) \s* )?
        (?: \+= \s* (?P<weight> {_WEIGHT} ) \s* )?
        \. (?![0-9])
    |
        # Anything else, up to a full stop that surely ends a statement. None does on the rest of a line in doubt.
        (?P<other> (?: [^."\#%“”„]+ | \.[0-9] | "(?:\\.|[^"\\\n])*" | ["\#%“”„][^\n]* )* \.? )
    )
    """,
    re.VERBOSE,
)
# These two look only at what the above has found to be constants.
_TOKEN = re.compile(r'-?[0-9]+|"[^"\\]*(?:\\.[^"\\]*)*"')
_ESCAPE = re.compile(r'\\(["\\])')


class _Rows:
    """The facts of one table, as they are found."""

    def __init__(self) -> None:
        self.starts: list[int] = []
        self.tokens: list[str] = []  # the arguments of one row after another
        self.weights: list[float] = []
        self.has_strings = False


@lru_cache(maxsize=8)
def read_facts(written: str, file: str) -> Reading:
    text = tidied(written)
    found: dict[tuple[str, int], _Rows] = defaultdict(_Rows)
    others: list[tuple[int, int]] = []
    for statement in _STATEMENT.finditer(text):
        name, arguments, weight_text, other = statement.groups()
        weight = math.nan if weight_text is None else _float_of(weight_text)
        if name is None or weight is None:
            if other != "":
                others.append(statement.span())
            continue
        if arguments and '"' in arguments:
            tokens = _TOKEN.findall(arguments)
            rows = found[name, len(tokens)]
            rows.has_strings = True
        else:
            tokens = arguments.split(",") if arguments else []
            rows = found[name, len(tokens)]
        rows.starts.append(statement.start("name"))
        rows.tokens += tokens
        rows.weights.append(weight)
    source = _Text(text, file)
    tables = tuple(_table(name, arity, rows, source) for (name, arity), rows in found.items())
    return Reading(tables, Excerpt(file, written, _masked(text, others)) if others else Excerpt(file))


def _float_of(text: str) -> float | None:
    """Gives None for a weight that is in error, or that a float would spoil."""
    try:
        if LEAST_FLOAT <= abs(rough := float(text)) <= GREATEST_FLOAT:
            return rough
    except ValueError:
        pass
    return _unusual_float(text)


@lru_cache(maxsize=1024)
def _unusual_float(text: str) -> float | None:
    """Reads a zero, a fraction, a percentage or a decimal comma."""
    try:
        weight = read_signed_weight(text)
    except ValueError:
        return None
    return float(weight) if fits_a_float(weight) else None


def _table(name: str, arity: int, rows: _Rows, source: "_Text") -> Table:
    pairs = [_column(rows.tokens[column::arity], rows.has_strings) for column in range(arity)]
    columns, constants = tuple(column for column, _ in pairs), tuple(own for _, own in pairs)
    weights = None if all(map(math.isnan, rows.weights)) else array("d", rows.weights)
    return Table(name, len(rows.starts), columns, constants, weights, _InText(source, array("q", rows.starts)))


def _column(tokens: list[str], may_have_strings: bool) -> "tuple[array[int], Constants]":
    if not may_have_strings:
        return encoded(list(map(int, map(str.strip, tokens))))
    values = {token: _value(token) for token in set(tokens)}
    return encoded(list(map(values.__getitem__, tokens)))


def _value(token: str) -> int | str:
    if token[0] != '"':
        return int(token.strip())
    return _ESCAPE.sub(r"\1", token[1:-1]) if "\\" in token else token[1:-1]


def _masked(text: str, kept: Sequence[tuple[int, int]]) -> str:
    """Turns all but these stretches into white space, so that each keeps its offset, its line and its column."""
    parts, done = [], 0
    for start, end in kept:
        breaks = text.count("\n", done, start)
        indent = start - 1 - text.rfind("\n", done, start) if breaks else 0
        parts += [" " * (start - done - breaks - indent), "\n" * breaks, " " * indent, text[start:end]]
        done = end
    return "".join(parts)


def places_in(line: Place) -> Places:
    """Finds the parts of the plain fact that is all of this line."""
    return _Text(line.line_text, line.file, line.line).places(0)


class _Text:
    """A file, or some lines of one."""

    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        self._text = text
        self._file = file
        self._first_line = first_line

    @cached_property
    def digest(self) -> str:
        return digest(self._text)

    def statement(self, start: int) -> re.Match[str]:
        statement = _STATEMENT.match(self._text, start)
        assert statement
        return statement

    def places(self, start: int) -> Places:
        fact = self.statement(start)
        tokens = _TOKEN.finditer(self._text, *fact.span("arguments")) if fact["arguments"] else ()
        # The place of a negative number is that of its sign.
        arguments = [
            self._place(token.start(), token.start() + 1 if token[0][0] == "-" else token.end()) for token in tokens
        ]
        weight = self._place(*fact.span("weight")) if fact["weight"] else None
        return Places(self._place(*fact.span("name")), tuple(arguments), weight)

    def _place(self, start: int, end: int) -> Place:
        lines, starts = self._lines
        line = bisect_right(starts, start) - 1
        return Place(self._file, self._first_line + line, start - starts[line] + 1, end - start, lines[line])

    @cached_property
    def _lines(self) -> "tuple[list[str], array[int]]":
        """The lines, and the offset at which each starts."""
        lines = self._text.split("\n")
        return lines, array("q", accumulate([len(line) + 1 for line in lines], initial=0))


class _InText:
    """The origin of a table that was read from a text: the offset of each row."""

    def __init__(self, text: _Text, starts: Sequence[int]) -> None:
        self._text = text
        self._starts = starts

    @property
    def digest(self) -> str:
        return self._text.digest

    def places(self, row: int) -> Places:
        return self._text.places(self._starts[row])

    def weight_text(self, row: int) -> str | None:
        return self._text.statement(self._starts[row])["weight"]
