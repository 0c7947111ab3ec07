"""Fields of text in columns, each of which is checked and converted as a whole."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from deduce.lattice.fields import KEY_BYTES, OTHER, Field, Passage, has_content
from deduce.lattice.graph import LARGEST_SCORE
from deduce.lattice.groups import Flags, Floats, Ints, Selection, changes, first_row, numbering
from deduce.support.lazy import lazy

_NUMBER = r"[-+−]?+(?:(?:\d++(?:\.\d*+)?+|\.\d++)(?:[eE][-+−]?\d++)?+|(?i:inf(?:inity)?+))"
_NUMBER_LINES = re.compile(rf"(?:{_NUMBER}\n)*+", re.ASCII)
_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(KEY_BYTES + 1)], np.uint64)
_NOT_ASCII = np.uint64(0x8080_8080_8080_8080)
_NUMBERED = np.uint64(1 << 63)


def is_number(text: str) -> bool:
    return _NUMBER_LINES.fullmatch(text + "\n") is not None


class Distinct(NamedTuple):
    """`fields` has the first use of each text in a column, in order. `numbers` tells which of them each row has."""

    fields: "Column"
    numbers: Ints


class Partition(NamedTuple):
    """Where the separator is not found, `before` is the whole field and `after` is empty."""

    before: "Column"
    found: Flags
    after: "Column"


class Column:
    """Fields of a passage, each known by the offsets at which it starts and ends. Iteration gives their texts."""

    def __init__(self, passage: Passage, starts: Ints, ends: Ints) -> None:
        self.passage = passage
        self.starts = starts
        self.ends = ends

    @staticmethod
    def between(passage: Passage, is_gap: Flags) -> "Column":
        """Splits a passage at the characters that are flagged, of which the last must be one."""
        edges = np.diff(is_gap, prepend=True).nonzero()[0]
        return Column(passage, edges[::2], edges[1::2])

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        text = self.passage.text
        return (text[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True))

    def __getitem__(self, rows: Selection) -> "Column":
        return Column(self.passage, self.starts[rows], self.ends[rows])

    def __add__(self, other: "Column") -> "Column":
        starts, ends = np.concatenate([self.starts, other.starts]), np.concatenate([self.ends, other.ends])
        return Column(self.passage, starts, ends)

    def text(self, row: int) -> str:
        return self.passage.text[self.starts[row] : self.ends[row]]

    def field(self, row: int) -> Field:
        return self.passage.field(int(self.starts[row]), int(self.ends[row]))

    def first(self, flags: Flags) -> Field | None:
        row = first_row(flags)
        return None if row is None else self.field(row)

    @property
    def line_numbers(self) -> Ints:
        return self.passage.line_ends.searchsorted(self.starts)

    @property
    def lines(self) -> "Column":
        """The whole line of each field."""
        return Column(self.passage, self.passage.line_starts, self.passage.line_ends)[self.line_numbers]

    @lazy
    def distinct(self) -> Distinct:
        keys = self._keys()
        order = keys.argsort()
        runs = changes(keys[order])
        firsts = np.minimum.reduceat(order, runs)
        by_use = firsts.argsort()
        numbers = np.empty(len(self), np.intp)
        numbers[order] = numbering(by_use, len(runs)).repeat(np.diff(runs, append=len(self)))
        return Distinct(self[firsts[by_use]], numbers)

    def _keys(self) -> Ints:
        """Gives equal texts equal integers. Short ASCII text is its own key, and any other is numbered."""
        lengths = self.ends - self.starts
        keys: Ints = self.passage.windows[self.starts] & _FIRST_BYTES[np.minimum(lengths, KEY_BYTES)]
        others = ((lengths > KEY_BYTES) | (keys & _NOT_ASCII != 0)).nonzero()[0]
        numbers: dict[str, int] = {}
        keys[others] = np.fromiter(map(numbers.setdefault, self[others], count()), np.uint64, len(others)) | _NUMBERED
        return keys

    def where(self, test: Callable[[str], object]) -> Flags:
        """Tests each different text once."""
        fields, numbers = self.distinct
        return np.fromiter(map(bool, map(test, fields)), bool, len(fields))[numbers]

    def equals(self, other: "Column") -> Flags:
        is_same: Flags = self.ends - self.starts == other.ends - other.starts
        keys, other_keys = np.split((self[is_same] + other[is_same])._keys(), 2)
        is_same[is_same] = keys == other_keys
        return is_same

    def partition(self, separator: str) -> Partition:
        """Splits each field at the first use of an ASCII character."""
        offsets = np.append(self.passage.offsets_of(separator), len(self.passage.text))
        at = np.minimum(offsets[offsets.searchsorted(self.starts)], self.ends)
        found = at < self.ends
        return Partition(Column(self.passage, self.starts, at), found, Column(self.passage, at + found, self.ends))

    @property
    def is_whole_number(self) -> Flags:
        before = self.passage.non_digits
        is_whole: Flags = (before[self.starts] == before[self.ends]) & (self.starts < self.ends)
        return is_whole

    def digits(self, what: str, hint: str = "") -> "Column":
        """Whole numbers without their leading zeros. They are only compared, so they can stay text of any length."""
        if odd := self.first(~self.is_whole_number):
            raise odd.error(f"{what} must be a whole number, not {odd.text!r}", hint)
        starts, codes = self.starts.copy(), self.passage.codes
        rows = (codes[starts] == ord("0")).nonzero()[0]
        while len(rows := rows[(codes[starts[rows]] == ord("0")) & (starts[rows] + 1 < self.ends[rows])]):
            starts[rows] += 1
        return Column(self.passage, starts, self.ends)

    def numbers(self, what: str, comma_hint: str = "write one number, with a decimal point") -> Floats:
        lines = self.passage.joined(self.starts, self.ends)
        found = _NUMBER_LINES.match(lines)
        assert found
        if found.end() < len(lines):
            odd = self.field(lines.count("\n", 0, found.end()))
            raise odd.error(f"{what} must be a number, not {odd.text!r}", comma_hint if "," in odd.text else "")
        return np.fromstring(lines.replace("−", "-"), sep="\n")

    def bounded(self, scores: Floats) -> Floats:
        """The scores that these fields give, which must be those of finite probabilities."""
        if odd := self.first((scores != -math.inf) & ~(np.abs(scores) <= LARGEST_SCORE)):
            raise odd.error(f"the weight is out of range: its log must be within ±{LARGEST_SCORE:g}")
        return scores


class Table:
    """A row for each line that has fields. `firsts` has the index of each row's first field."""

    def __init__(self, fields: Column, firsts: Ints, widths: Ints) -> None:
        self._fields = fields
        self._firsts = firsts
        self.widths = widths

    @staticmethod
    def of(passage: Passage, *, has_comments: bool = True) -> "Table":
        """Splits lines at spaces and tabs alone, as OpenFst does, so a word may hold any other kind of space."""
        codes = passage.codes
        fields = Column.between(passage, (codes == ord(" ")) | (codes == ord("\t")) | (codes == ord("\n")))
        stops = fields.starts.searchsorted(passage.line_ends)
        widths = np.diff(stops, prepend=0)
        is_row = widths > 0
        # A line that opens with a digit, as most do, is sure to have content.
        opening = codes[passage.line_starts]
        for line in (is_row & ((opening < ord("0")) | (opening > ord("9")))).nonzero()[0].tolist():
            text = passage.line_text(line)
            is_row[line] = has_content(text) if has_comments else not text.isspace()
        if not passage.is_text:
            doubtful = np.unique(passage.line_ends.searchsorted(passage.offsets_of(chr(OTHER))))
            for line in doubtful[is_row[doubtful]].tolist():
                passage.line(line).checked()
        return Table(fields, stops - widths, widths)[is_row]

    def __len__(self) -> int:
        return len(self.widths)

    def __getitem__(self, rows: Selection) -> "Table":
        return Table(self._fields, self._firsts[rows], self.widths[rows])

    def column(self, number: int | Ints) -> Column:
        """One field of each row, counted from 0. Every row must be wide enough."""
        return self._fields[self._firsts + number]

    @property
    def last(self) -> Column:
        return self.column(self.widths - 1)

    def field(self, row: int, column: int) -> Field:
        return self._fields.field(int(self._firsts[row]) + column)
