"""Errors that a user can cause, and the places in files that they point to."""

import difflib
import re
from collections.abc import Iterable
from types import UnionType

from attrs import field, frozen

JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of ordinary Persian and Hindi words

_EXCERPT_MARGIN = 60
_LONGEST_TYPED = 200


class DeduceError(Exception):
    """A mistake in a file, an option or an input. Its message is written for the user."""


class LimitError(DeduceError):
    """One sentence needs more than a stated limit. The parser reports it as that sentence's reason."""


class Unanswerable(DeduceError):
    """One sentence has no answer: its weights are infinite, say, so that it has no best parses or no posterior."""


class BadScores(DeduceError):
    """A proof uses an entry that is NaN or +inf. `inputs` has the index in the batch of each input that has one."""

    def __init__(self, message: str, inputs: Iterable[int | tuple[int, ...]] = ()) -> None:
        super().__init__(message)
        self.inputs = list(inputs)


class NotCompilable(DeduceError):
    """The user's own priority or semiring cannot run natively."""


class GivesUp(Exception):
    """A prover leaves one input to the next prover. The message says why."""


@frozen
class Place:
    """A stretch of one line of a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int = 1
    length: int = 1
    line_text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@frozen
class Diagnostic:
    """Where a mistake is, what it is, and what to do about it."""

    place: Place
    message: str
    hint: str = ""

    def __str__(self) -> str:
        column = self.place.column - 1
        start = max(0, column - _EXCERPT_MARGIN)
        excerpt = self.place.line_text[start : column + 2 * _EXCERPT_MARGIN].replace("\t", " ")
        indent = len(printable(excerpt[: column - start]))
        pointer = " " * indent + "^" * max(1, min(self.place.length, _EXCERPT_MARGIN))
        return (
            f"{self.place}: error: {printable(self.message)}\n"
            f"    {printable(excerpt)}\n    {pointer} {printable(self.hint)}"
        ).rstrip()


class SourceError(DeduceError):
    """Mistakes in the text of a file, in the order in which they stand."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        self.diagnostics = sorted(
            set(diagnostics), key=lambda d: (d.place.file, d.place.line, d.place.column, d.message)
        )
        super().__init__(*self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes spelt out, so that a terminal only shows it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in JOINERS else ascii(c)[1:-1] for c in text)


def in_quotes(text: str) -> str:
    """The text as `repr` writes it, but with its joiners as they are."""
    return re.sub(r"\\\\|\\u(200[cd])", lambda found: chr(int(found[1], 16)) if found[1] else found[0], repr(text))


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A suggestion of the nearest known name, or nothing if none is near."""
    if len(name) > _LONGEST_TYPED:  # the comparison is quadratic
        return ""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known) if candidate != name}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean {by_folded[nearest[0]]}?" if nearest else ""


def require_type(value: object, kind: type | UnionType, expected: str) -> None:
    """Refuses an argument of the wrong type. `expected` says what to pass, as in "a Grammar"."""
    if not isinstance(value, kind):
        raise DeduceError(f"expected {expected}, not {'None' if value is None else type(value).__name__}")


def unknown_choice(what: str, name: str, choices: Iterable[str]) -> DeduceError:
    choices = list(choices)
    hint = did_you_mean(name, choices)
    return DeduceError(f"unknown {what} {name!r}; {hint or 'choose from ' + ', '.join(choices)}")
