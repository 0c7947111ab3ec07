"""Parses plain rules with arrows, in every dialect and in NLTK's notation. The syntax is in terminals.py.

Which symbols are names depends on which have rules, so the lines' openings are matched first, and then their bodies.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from lark import Token

from deduce.errors import SourceError
from deduce.grammar.dialects import Dialect
from deduce.grammar.draft import WEIGHT_HINT, Alternative, Draft
from deduce.grammar.terminals import Terminals, terminals_of
from deduce.support.source import Source

UNMATCHED_QUOTES = "this word's quotes do not match"
NO_WEIGHT_IN_BRACKETS = "these brackets hold no weight"
NOT_A_RULE = "expected a rule: one category, then an arrow", "as in S -> NP VP [1]"
SECOND_ARROW = "a second arrow on one line", "put each rule on a line of its own"
_TEXT_AFTER_START = "expected the end of the line", "%start takes one category"
_ANGLED = re.compile(r"<[^<>]+>")
_AFTER_A_NAME = re.compile(r"[\s|\[]")
_HEADER_NAME = re.compile(r"\s*(\S+)\)")
_SPACES = re.compile(r"[^\S\n]*")


class Line(NamedTuple):
    """One statement with its newline. It may be joined from several lines of the file."""

    text: str
    offsets: Sequence[int]  # where each of those lines begins in the text
    origins: Sequence[tuple[int, int]]  # and its line and column in the file

    def token(self, kind: str, start: int, end: int) -> Token:
        part = bisect_right(self.offsets, start) - 1
        line, column = self.origins[part]
        return Token(kind, self.text[start:end], None, line, column + start - self.offsets[part])


def parse_arrows(source: Source, dialect: Dialect, tags: Set[str]) -> Draft:
    """Parses a file with arrows. `tags` are the categories that a lexicon defines."""
    lines = (Line(text + "\n", (0,), ((number, 1),)) for number, text in enumerate(source.lines, 1))
    return parse_lines(lines, source, terminals_of(dialect), tags)


def parse_lines(lines: Iterable[Line], source: Source, terminals: Terminals, tags: Set[str]) -> Draft:
    statements = [(line, terminals.opening.match(line.text)) for line in lines]
    heads = {opening["head"] for _, opening in statements if opening and opening.lastgroup == "rule"}.union(tags)
    parser = _Parser(source, terminals, heads)
    for line, opening in statements:
        parser.add(line, opening)
    return parser.draft


class _Parser:
    """Adds statements to a draft. `heads` are all the names that have rules."""

    def __init__(self, source: Source, terminals: Terminals, heads: Set[str]) -> None:
        self.draft = Draft(source)
        self._terminals, self._heads = terminals, heads
        self._widths = sorted({head.count("|") + 1 for head in heads}, reverse=True)
        self._has_angled_names = any(map(_ANGLED.fullmatch, heads))
        # A pattern that listed the odd names would cost their number at each token, and a binarised grammar has
        # thousands. These are the lengths of those with each initial, longest first.
        self._odd_names = {head for head in heads if terminals.has_odd_names and _is_odd(head, terminals)}
        self._odd_lengths: dict[str, list[int]] = {}
        for length, initial in sorted({(len(name), name[0]) for name in self._odd_names}, reverse=True):
            self._odd_lengths.setdefault(initial, []).append(length)

    def add(self, line: Line, opening: re.Match[str] | None) -> None:
        if opening is None or opening.lastgroup == "lone_weight":
            raise self._error(line, opening.end() if opening else 0, *NOT_A_RULE)
        match opening.lastgroup:
            case "rule":
                head = line.token("HEAD", *opening.span("head"))
                self._add_alternatives(line, opening.end(), head, head, _leading_weight(line, opening))
            case "continuation":
                bar = line.token("BAR", *opening.span("continuation"))
                if not self.draft.alternatives:
                    raise self.draft.source.error(bar, "this | continues no rule", "begin with a category and an arrow")
                self._add_alternatives(line, opening.end(), self.draft.alternatives[-1].head, bar, None)
            case "start":
                kind, start, end = self._part(line, opening.end(), self._terminals.category)
                if kind != "NAME":
                    raise self._error(line, start, "expected a category after %start", "as in %start S")
                self._add_start(line, line.token(kind, start, end), end)
            case "header":
                if not (name := _HEADER_NAME.match(line.text, opening.end())):
                    raise self._error(line, opening.end(), *_TEXT_AFTER_START)
                self._add_start(line, line.token("NAME", *name.span(1)), name.end())
            case "lone_start":
                weight = line.token("WEIGHT", *opening.span("weight")) if opening["weight"] else None
                self._add_lone_start(line.token("NAME", *opening.span("name")), weight)
            case "recipe":
                self.draft.recipes.append(opening["recipe"].removeprefix("%induced").strip())

    def _add_start(self, line: Line, name: Token, end: int) -> None:
        if self._part(line, end, self._terminals.after_weight)[0] != "END":
            raise self._error(line, end, *_TEXT_AFTER_START)
        self.draft.starts.append(name)

    def _add_lone_start(self, name: Token, weight: Token | None) -> None:
        source = self.draft.source
        if self.draft.alternatives or (name not in self._heads and not re.match(r";\s*[\d.]", weight or "")):
            source.checked(name)
            raise source.error(name, *NOT_A_RULE)
        if weight and not re.fullmatch(r";\s*(?:1(?:[.,]0*)?|100\s?%)\s*", weight):
            hint = f"for several, add a rule such as TOP -> {name} with that weight"
            raise source.error(weight, "a grammar has one start symbol, of weight 1", hint)
        self.draft.starts.append(name)

    def _add_alternatives(self, line: Line, at: int, head: Token, opening: Token, leading: Token | None) -> None:
        """Reads the rest of a line. A `leading` weight is that of its first alternative."""
        kind = None
        while kind != "END":
            symbols, weight, kind, at = self._alternative(line, at)
            for body in (bodies := _split_at_bars(symbols, self._heads, self._widths)):
                own = weight if body is bodies[-1] else None
                if own and leading:
                    raise self.draft.source.error(own, "this rule has a weight on each side", "keep one")
                own, leading = leading or own, None
                if self._has_angled_names:
                    body = [piece for token in body for piece in _unglued(token, self._heads)]
                self.draft.alternatives.append(Alternative(head, body, own, body[0] if body else own or opening))

    def _alternative(self, line: Line, at: int) -> tuple[list[Token], Token | None, str, int]:
        """Reads symbols and any weight, up to a BAR or the END. Also gives which of those it was, and where it ends."""
        symbols, weight, expected = [], None, self._terminals.before_weight
        while True:
            kind, start, at = self._part(line, at, expected)
            if kind == "NAME" or kind == "WORD":
                symbols.append(line.token(kind, start, at))
            elif kind == "WEIGHT":
                weight, expected = line.token(kind, start, at), self._terminals.after_weight
            elif kind is None:
                raise self._error(line, start, *_explain(line.text[start:], is_after_weight=weight is not None))
            else:
                return symbols, weight, kind, at

    def _part(self, line: Line, at: int, expected: re.Pattern[str]) -> tuple[str | None, int, int]:
        """Gives the kind, start and end of what comes next. The kind is None if nothing that is expected matches."""
        if found := expected.match(line.text, at):
            kind, start, end = found.lastgroup, found.start(found.lastgroup or 0), found.end()
        else:
            kind = None
            start = end = _skipping_spaces(line, at)
        # After a weight, # always opens a comment.
        if not self._odd_names or kind == "BAR" or expected is self._terminals.after_weight:
            return kind, start, end
        # A weight wins over a name such as #, but a category called [ opens none.
        if kind == "WEIGHT" and not (line.text[start] == "[" and line.text[start + 1].isspace()):
            return kind, start, end
        for stop in (start + length for length in self._odd_lengths.get(line.text[start], ())):
            if _AFTER_A_NAME.match(line.text, stop) and line.text[start:stop] in self._odd_names:
                return "NAME", start, stop
        if kind == "NAME" and line.text[end] in self._odd_lengths:  # an odd name may end a longer one, as in C#
            following, _, stop = self._part(line, end, expected)
            return kind, start, stop if following == "NAME" else end
        return kind, start, end

    def _error(self, line: Line, at: int, message: str, hint: str) -> SourceError:
        start = _skipping_spaces(line, at)
        place = self.draft.source.place(line.token("", start, start))
        if message != NOT_A_RULE[0] and line.text.startswith(("->", "→"), start):
            message, hint = SECOND_ARROW
        return self.draft.source.error_at(place.line, place.column, message, hint)


def _is_odd(head: str, terminals: Terminals) -> bool:
    # Where fullmatch fails, it first tries every way to cut the name into runs.
    return not (found := terminals.category.match(head)) or found.end() < len(head)


def _skipping_spaces(line: Line, at: int) -> int:
    spaces = _SPACES.match(line.text, at)
    return spaces.end() if spaces else at


def _leading_weight(line: Line, opening: re.Match[str]) -> Token | None:
    if "leading" not in opening.re.groupindex or opening["leading"] is None:
        return None
    return line.token("WEIGHT", *opening.span("leading"))


def _explain(rest: str, *, is_after_weight: bool) -> tuple[str, str]:
    if is_after_weight:
        return "text after a weight", "a weight ends its alternative; put | before the next"
    if re.match(r"\[\s*[^\W\d][^\]]*\]", rest):
        return NO_WEIGHT_IN_BRACKETS, "put no brackets round symbols"
    if rest.startswith("[") and "]" in rest:
        return "a weight in brackets, in a file whose others are not", "write all the weights alike"
    if rest.startswith("["):
        return "this weight has no closing ]", WEIGHT_HINT
    if rest.startswith("]"):
        return "this ] has no opening [", WEIGHT_HINT
    return UNMATCHED_QUOTES, "close it before a space; inside it, write a quote as \\'; or try --dialect bare"


def _unglued(token: Token, heads: Set[str]) -> list[Token]:
    """Splits BNF's `<digit><number>` at the names in angle brackets that have rules."""
    if "<" not in token or token.type == "WORD" or token.value in heads:
        return [token]
    cuts = {0, len(token)}.union(*(name.span() for name in _ANGLED.finditer(token) if name[0] in heads))
    line, column = token.line, token.column or 1
    return [Token(token.type, token[i:j], line=line, column=column + i) for i, j in pairwise(sorted(cuts))]


def _split_at_bars(tokens: list[Token], heads: Set[str], widths: list[int]) -> list[list[Token]]:
    """Makes `A|B` two alternatives, except where a name with the bar in it has rules.

    `widths` are the numbers of pieces that such names have, greatest first.
    """
    if "|" not in "".join(tokens):
        return [tokens]
    alternatives: list[list[Token]] = [[]]
    for token in tokens:
        if "|" not in token or token.type == "WORD" or token.value in heads:
            alternatives[-1].append(token)
            continue
        pieces, done = token.split("|"), 0
        while done < len(pieces):
            ends = (done + width for width in widths if done + width <= len(pieces))
            end = next((end for end in ends if "|".join(pieces[done:end]) in heads), done + 1)
            alternatives[-1].append(token.update(value="|".join(pieces[done:end])))
            done = end
            if done < len(pieces):
                alternatives.append([])
    return alternatives
