"""What the readers of all formats share: lines, and the fields on them."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from deduce.errors import Diagnostic, Place, SourceError
from deduce.lattice.graph import LARGEST_SCORE
from deduce.support.characters import with_ascii_separators
from deduce.support.files import ENCODING_HINT, composed, require_text

_COLUMN = re.compile(r"[^\t ]+")  # as in OpenFst, a label may hold any other space
_BINARY_HINT = "; print a binary lattice first, with fstprint or with lattice-copy ark:FILE ark,t:-"
_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+−]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)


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

    @property
    def is_whole_number(self) -> bool:
        return self.text.isascii() and self.text.isdigit()

    @property
    def is_number(self) -> bool:
        return _NUMBER.fullmatch(self.text) is not None

    @property
    def has_content(self) -> bool:
        """Tells whether this line is neither blank nor a comment."""
        return self.text.lstrip()[:1] not in ("", "#")

    def part(self, offset: int, text: str) -> "Field":
        return Field(text, self.file, self.line, self.column + offset, self.line_text)

    def split(self) -> list[str]:
        """The texts of the line's columns."""
        return _COLUMN.findall(self.text)

    def columns(self) -> list["Field"]:
        return [self.part(found.start(), found[0]) for found in _COLUMN.finditer(self.checked().text)]

    def error(self, message: str, hint: str = "") -> SourceError:
        return SourceError(Diagnostic(self.place, message, hint))

    def note(self, message: str) -> str:
        return f"{self.place}: note: {message}"

    def checked(self) -> "Field":
        """The field, which must have been decoded whole."""
        if not self.text.isprintable():
            require_text(self.text, self.place, ENCODING_HINT + _BINARY_HINT)
        return self

    def digits(self, what: str, hint: str = "") -> str:
        """A whole number without its leading zeros. It is only compared, so it can stay text of any length."""
        if not self.is_whole_number:
            raise self.error(f"{what} must be a whole number, not {self.text!r}", hint)
        return self.text.lstrip("0") or "0"

    def number(self, what: str) -> float:
        if not self.is_number:
            hint = "write one number, with a decimal point" if "," in self.text else ""
            raise self.error(f"{what} must be a number, not {self.text!r}", hint)
        return float(self.text.replace("−", "-"))

    def bounded(self, score: float) -> float:
        """The score that this field gives, which must be that of a finite probability."""
        if score != -math.inf and not abs(score) <= LARGEST_SCORE:
            raise self.error(f"the weight is out of range: its log must be within ±{LARGEST_SCORE:g}")
        return score


def numbered_lines(texts: Iterable[str], file: str) -> Iterator[Field]:
    """Gives each line its place, as it is read, so that an archive need not fit in memory."""
    for number, text in enumerate(texts, 1):
        text = with_ascii_separators(composed(text.removeprefix("\ufeff").removesuffix("\n")))
        yield Field(text, file, number, 1, text)


def content(lines: Iterable[Field]) -> Iterator[Field]:
    return (line for line in lines if line.has_content)
