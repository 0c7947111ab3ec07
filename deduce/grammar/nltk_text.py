"""Reads a file that keeps to the notation of NLTK's `CFG.fromstring` and `PCFG.fromstring`.

That notation has few kinds of name, so symbols need no space between them, and a weight may stand anywhere.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from lark import Token

from deduce.grammar.draft import Alternative, Draft
from deduce.support.source import Source

_NAME = r"[\w/][\w/^<>-]*+"
_KINDS = {"NAME": _NAME, "WORD": r"""'[^']*'|"[^"]*\"""", "BAR": r"\|", "PCFG": r"\[(?:\d++\.?\d*+|\.\d+)\]"}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_SYMBOLS = rf"(?:\s|{_NAME}|{_KINDS['WORD']})*+"
_ALTERNATIVE = rf"{_SYMBOLS}(?:{_KINDS['PCFG']}{_SYMBOLS})?+"  # NLTK would drop all weights but the last
_RULE = re.compile(rf"(?P<head>{_NAME})\s*->(?P<body>{_ALTERNATIVE}(?:\|{_ALTERNATIVE})*+)")
_START = re.compile(rf"%\s*start\s+({_NAME})\s*")
_WEIGHT_OR_PATTERN = re.compile(r"[\d/]+(?:[eE]-?\d+)?|/.+/")
_TOLERANCE = 0.01  # NLTK's, on the sum of a category's weights


class _Line(NamedTuple):
    """One statement, joined from the lines that a backslash continues."""

    text: str
    offsets: list[int]  # where each of those lines begins in the text
    origins: list[tuple[int, int]]  # and its line and column in the file

    def token(self, kind: str, found: re.Match[str], group: int | str = 0) -> Token:
        part = bisect_right(self.offsets, start := found.start(group)) - 1
        line, column = self.origins[part]
        return Token(kind, found[group], line=line, column=column + start - self.offsets[part])


def parse_nltk(source: Source, tags: Set[str]) -> Draft | None:
    """Parses the file, or returns None unless NLTK accepts it and no other dialect has a likelier reading."""
    draft, is_regular = Draft(source), True
    for line in _statements(source):
        if start := _START.fullmatch(line.text):
            draft.starts[:] = [line.token("NAME", start, 1)]
        elif rule := _RULE.fullmatch(line.text):
            is_regular &= _add_alternatives(line, rule, draft)
        else:
            return None
    if not _quotes_its_words(draft, draft.heads() | tags):
        return None
    return draft if is_regular or _sums_to_one(draft) else None


def _statements(source: Source) -> Iterator[_Line]:
    text, offsets, origins = "", [], []
    for number, line in enumerate([*source.lines, ""], 1):
        bare = line.strip()
        if not text and (not bare or bare[0] == "#"):
            continue
        offsets.append(len(text))
        origins.append((number, len(line) - len(line.lstrip()) + 1))
        if bare.endswith("\\"):
            text += bare[:-1].rstrip() + " "
        else:
            yield _Line(text + bare, offsets, origins)
            text, offsets, origins = "", [], []


def _add_alternatives(line: _Line, rule: re.Match[str], draft: Draft) -> bool:
    """Adds one rule's alternatives to the draft, and tells whether each weight ends its alternative."""
    head = opening = line.token("HEAD", rule, "head")
    symbols: list[Token] = []
    weight, is_regular = None, True
    for found in _TOKEN.finditer(line.text, rule.start("body")):
        token = line.token(str(found.lastgroup), found)
        if token.type == "BAR":
            draft.alternatives.append(Alternative(head, symbols, weight, symbols[0] if symbols else weight or opening))
            symbols, weight = [], None
            continue
        is_regular &= weight is None
        if token.type == "PCFG":
            weight = token
        else:
            symbols.append(token)
    draft.alternatives.append(Alternative(head, symbols, weight, symbols[0] if symbols else weight or opening))
    return is_regular


def _quotes_its_words(draft: Draft, heads: Set[str]) -> bool:
    """Tells quoted words from the apostrophes of bare ones, and categories from weights and patterns."""
    symbols = {token.value: token for alternative in draft.alternatives for token in alternative.symbols}.values()
    undefined = [token for token in symbols if token.type == "NAME" and token.value not in heads]
    words = [token for token in symbols if token.type == "WORD"]
    if any(map(_WEIGHT_OR_PATTERN.fullmatch, undefined)):
        return False
    if not undefined:
        return bool(words)
    return any(len(word) > 2 and _stands_apart(word, draft.source) for word in words)


def _stands_apart(word: Token, source: Source) -> bool:
    place = source.place(word)
    line, start = f" {place.line_text} ", place.column
    return not line[start - 1].isalnum() and not line[start + len(word) : start + len(word) + 1].isalnum()


def _sums_to_one(draft: Draft) -> bool:
    sums: dict[str, float] = defaultdict(float)
    for head, _, weight, _ in draft.alternatives:
        sums[head.value] += 0 if weight is None else float(weight[1:-1])
    return all(abs(total - 1) < _TOLERANCE for total in sums.values())
