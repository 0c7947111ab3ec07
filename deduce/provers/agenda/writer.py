"""Builds indented source text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from textwrap import dedent


class Writer:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._depth = 0

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def line(self, *lines: str) -> None:
        self._lines += [("    " * self._depth + line).rstrip() for line in lines]

    def text(self, text: str) -> None:
        """Several lines from a triple-quoted string."""
        self.line(*dedent(text).removeprefix("\n").splitlines())

    def open(self, header: str) -> None:
        """Start a block that lasts to the end of the enclosing scope."""
        self.line(header)
        self._depth += 1

    @contextmanager
    def scope(self, header: str | None = None, *opening: str) -> Iterator[None]:
        depth = self._depth
        if header:
            self.open(header)
        self.line(*opening)
        yield
        self._depth = depth


def linear_sum(terms: Iterable[tuple[int, str]]) -> str:
    """`a - 2 * b`, from coefficients and names."""
    parts = [f"{'-' if c < 0 else '+'} {f'{abs(c)} * ' * (abs(c) != 1)}{name}" for c, name in terms if c]
    return " ".join(parts).removeprefix("+ ") or "0"


def comparison(operator: str, terms: Iterable[tuple[int, str]]) -> str:
    """`a + 1 < b`, from terms whose sum is compared with zero."""
    terms = list(terms)
    left, right = linear_sum(t for t in terms if t[0] > 0), linear_sum((-c, n) for c, n in terms if c < 0)
    return f"{left} {'==' if operator == '=' else operator} {right}"
