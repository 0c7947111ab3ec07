"""The things that an item's arguments name, and the integers that stand for them in the provers."""

import json
from collections.abc import Iterable

from attrs import field, frozen

from deduce.errors import LimitError, in_quotes

# An argument is one 32-bit integer. Numbers stand for themselves; symbols lie above them, and terms above those.
LARGEST_NUMBER = 1_000_000_000
FIRST_SYMBOL = 1 << 30
FIRST_TERM = FIRST_SYMBOL + (1 << 29)
_SYMBOLS_SHOWN = 8
_quoted = json.JSONEncoder(ensure_ascii=False).encode


@frozen
class Word:
    """A word. A category is a plain string, so the two differ even when they are spelt alike."""

    text: str

    def __str__(self) -> str:
        return in_quotes(self.text)


@frozen
class Prefix:
    """The first `length` symbols of a rule: a piece of a binarised rule, or with a category a dotted rule.

    It never shows in a tree. Its number is its identity, so that a long rule costs no more than its length.
    """

    number: int
    category: str | None
    body: tuple[str | Word, ...] = field(eq=False)
    length: int = field(eq=False)

    def __str__(self) -> str:
        first = max(0, self.length - _SYMBOLS_SHOWN)
        seen = ["…"] * (first > 0) + [str(symbol) for symbol in self.body[first : self.length]]
        return "<" + " ".join(seen if self.category is None else [self.category, "->", *seen, "."]) + ">"


Symbol = str | Word | Prefix
Argument = Symbol | int


def number_too_large() -> LimitError:
    return LimitError(f"the rules computed an integer past the limit of {LARGEST_NUMBER:,}")


def content_order(symbol: Symbol) -> tuple[int, str, int]:
    if isinstance(symbol, str):
        return 0, symbol, 0
    if isinstance(symbol, Prefix):
        return 1, symbol.category or "", symbol.number
    return 2, symbol.text, 0


def as_written(argument: Argument) -> str:
    """An argument in the notation of rule files."""
    return str(argument) if isinstance(argument, int) else _quoted(plain_text(argument))


def plain_text(argument: Argument) -> str:
    return argument.text if isinstance(argument, Word) else str(argument)


class SymbolTable:
    """Numbers symbols in order of content, so that comparing two items never depends on a file's order."""

    def __init__(self, symbols: Iterable[Symbol], base: "SymbolTable | None" = None) -> None:
        self._base = base
        self._first: int = FIRST_SYMBOL if base is None else base._first + len(base.symbols)
        self.symbols: list[Symbol] = sorted({s for s in symbols if base is None or s not in base}, key=content_order)
        self._codes = {symbol: code for code, symbol in enumerate(self.symbols, self._first)}

    def __contains__(self, symbol: Symbol) -> bool:
        return symbol in self._codes or (self._base is not None and symbol in self._base)

    def is_symbol(self, code: int) -> bool:
        return FIRST_SYMBOL <= code < self._first + len(self.symbols)

    def encode(self, argument: Argument) -> int:
        if isinstance(argument, int):
            return argument
        if self._base is not None and argument in self._base:
            return self._base.encode(argument)
        return self._codes[argument]

    def decode(self, code: int) -> Argument:
        if code >= self._first:
            return self.symbols[code - self._first]
        return code if self._base is None else self._base.decode(code)


def rule_text(category: str, body: Iterable[object]) -> str:
    """A grammar's rule without its weight."""
    return " ".join([category, "->", *map(str, body)])


def name_text(name: str | None) -> str:
    """A rule's name as it follows the rule's body, or nothing."""
    return "" if name is None else f" {{{name}}}"
