"""A lattice's text, and the place of a field in it. The readers work on columns, and make a Field to say something."""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from deduce.errors import Diagnostic, Place, SourceError
from deduce.lattice.groups import Ints, members
from deduce.support.characters import with_ascii_separators
from deduce.support.files import ENCODING_HINT, composed, require_text
from deduce.support.lazy import lazy

OTHER = 0xFF  # the code of a character that a byte cannot hold, and of NUL
KEY_BYTES = 8

_BINARY_HINT = "; print a binary lattice first, with fstprint or with lattice-copy ark:FILE ark,t:-"
_FIELD = re.compile(r"[^ \t\n]+")


class Field(NamedTuple):
    """Some text, and where it stands."""

    text: str
    file: str
    line: int
    column: int
    line_text: str

    @property
    def place(self) -> Place:
        return Place(self.file, self.line, self.column, len(self.text), self.line_text)

    def part(self, offset: int, text: str) -> "Field":
        return Field(text, self.file, self.line, self.column + offset, self.line_text)

    def error(self, message: str, hint: str = "") -> SourceError:
        return SourceError(Diagnostic(self.place, message, hint))

    def note(self, message: str) -> str:
        return f"{self.place}: note: {message}"

    def checked(self) -> "Field":
        """The field, which must have been decoded whole."""
        require_text(self.text, self.place, ENCODING_HINT + _BINARY_HINT)
        return self


class Passage:
    """Some whole lines of a file, which are counted from 0. `codes` has a byte for each character of `text`."""

    def __init__(self, lines: Iterable[str], file: str, first_line: int = 1) -> None:
        text = composed("".join(lines)) + "\n"
        self.text = text if text.isascii() else "\n".join(map(with_ascii_separators, text.split("\n")))
        self.file = file
        self.first_line = first_line
        padded = self.text + " " * KEY_BYTES
        self._encoding, width = ("ascii", "u1") if padded.isascii() else ("utf-32-le", "<u4")
        self._characters = np.frombuffer(padded.encode(self._encoding, "surrogatepass"), width)
        codes = self._characters.astype(np.uint8)
        codes[(self._characters > OTHER) | (self._characters == 0)] = OTHER
        self.codes = codes[: len(self.text)]
        # For each offset, the codes from there on as one integer.
        self.windows = np.ndarray(len(self.text), "<u8", codes, strides=(1,))
        self.line_ends = self.offsets_of("\n")
        self.line_starts = np.concatenate([[0], self.line_ends[:-1] + 1])

    def offsets_of(self, character: str) -> Ints:
        offsets: Ints = (self.codes == ord(character)).nonzero()[0]
        return offsets

    @lazy
    def non_digits(self) -> Ints:
        """For each offset, how many characters before it are not digits. Only differences count, so it may wrap."""
        counts = np.zeros(len(self.codes) + 1, np.uint32)
        counts[1:] = self.codes - np.uint8(ord("0")) > 9
        return counts.cumsum(out=counts)

    @property
    def is_text(self) -> bool:
        """Whether it is sure to hold no bytes that could not be decoded."""
        try:
            return b"\0" not in self.text.encode()
        except UnicodeEncodeError:
            return False

    def joined(self, starts: Ints, ends: Ints) -> str:
        """Puts these parts of the text on a line each, without making a string of each."""
        lengths = ends - starts + 1
        characters = self._characters[members(starts, lengths)]
        characters[lengths.cumsum() - 1] = ord("\n")
        return characters.tobytes().decode(self._encoding, "surrogatepass")

    def line_text(self, line: int) -> str:
        return self.text[self.line_starts[line] : self.line_ends[line]]

    def line(self, line: int) -> Field:
        text = self.line_text(line)
        return Field(text, self.file, self.first_line + line, 1, text)

    def first_content(self) -> Field:
        """The first line that is neither blank nor a comment. There must be one."""
        return self.line(next(line for line in range(len(self.line_ends)) if has_content(self.line_text(line))))

    def field(self, start: int, end: int) -> Field:
        line = int(self.line_ends.searchsorted(start))
        return self.line(line).part(start - int(self.line_starts[line]), self.text[start:end])


def has_content(line: str) -> bool:
    """Tells whether a line is neither blank nor a comment."""
    return line.lstrip()[:1] not in ("", "#")


def fields_in(line: str) -> list[str]:
    """Splits one line, as a Table splits many."""
    return _FIELD.findall(with_ascii_separators(line))


def unmarked(lines: Iterable[str]) -> Iterator[str]:
    """Drops a byte order mark from any line, since files may have been joined."""
    return map(str.removeprefix, lines, repeat("\ufeff"))
