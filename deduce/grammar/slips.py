"""Habits from other notations, whose signs would otherwise pass for words."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import pairwise

from attrs import evolve
from lark import Token

from deduce.errors import Diagnostic, SourceError
from deduce.grammar.dialects import NOTATIONS, Dialect
from deduce.grammar.draft import Draft
from deduce.grammar.faults import EMPTY_LOOKALIKES

_NUMBER = re.compile(r"[({<;:]?[-+]?(?:\d+(?:[.,/]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?%?[)}>]?")
_QUOTED = r"""(?:'[^']+'|"[^"]+"|[‘“„][^’”“]+[’”“])"""
_QUOTED_THEN_SIGN = re.compile(rf"""{_QUOTED}([,;.])(?=[\s|\['"‘“„]|$)""")
_WEIGHT_THEN_REMARK = re.compile(rf"[^#|]*#\s*(?>{_NUMBER.pattern})\s*(\S+)")
_REMEDIES = {
    ",": "put only spaces between symbols",
    ";": "a rule ends with its line, and needs no ;",
    ".": "a rule ends with its line, and needs no full stop",
}


def refuse_stray_weights(draft: Draft, dialect: Dialect, heads: Set[str]) -> None:
    """In a file that has weights, a number that ends a rule with none may be a weight in a second notation."""
    if dialect.notation == "hash":
        _refuse_weights_in_comments(draft)
    if dialect.notation in ("weight-last", "parentheses", "semicolon", "colon"):
        _refuse_remarks(draft, heads)
    ends = [a.symbols[-1] for a in draft.alternatives if a.weight is None and a.symbols]
    if not ends or all(a.weight is None for a in draft.alternatives):
        return
    numbers = [end for end in ends if _NUMBER.fullmatch(end) and is_loose(end, heads)]
    example = NOTATIONS["pcfg" if dialect.notation == "plain" else str(dialect.notation)]
    remedy = "give the rule a weight too" if dialect.words == "bare" else "quote it"
    hint = f"if it is the weight, write it as in {example}; if it is a word, {remedy}"
    if numbers:
        message = "this rule has no weight in the file's notation, but ends in"
        raise SourceError(*(Diagnostic(draft.source.place(n), f"{message} {n}", hint) for n in numbers[:10]))


def _refuse_weights_in_comments(draft: Draft) -> None:
    """Refuses `A -> B # 0.5 remark`, whose weight would pass for the opening of a comment."""
    for _, symbols, weight, mark in draft.alternatives:
        if weight is None:
            last = draft.source.place(symbols[-1] if symbols else mark)
            if found := _WEIGHT_THEN_REMARK.match(last.line_text, last.column - 1 + last.length):
                place = evolve(last, column=found.start(1) + 1, length=len(found[1]))
                raise SourceError(Diagnostic(place, "text after a weight", "open a remark with a second #"))


def _refuse_remarks(draft: Draft, heads: Set[str]) -> None:
    """Refuses `A -> B (0.5) remark`, whose weight and remark would both pass for words."""
    for rule in draft.alternatives:
        for token, following in pairwise(rule.symbols if rule.weight is None else ()):
            if is_fraction(token) and is_loose(token, heads):
                hint = f"open a remark with #; if {token} is a word, give the rule a weight too"
                raise draft.source.error(following, "text after a weight", hint)


def blaming_punctuation(error: SourceError) -> SourceError:
    """The quotes of `'a',` do match: the fault is in what follows them."""
    place = error.diagnostics[0].place
    if not (found := _QUOTED_THEN_SIGN.match(place.line_text, place.column - 1)):
        return error
    sign = evolve(place, column=found.start(1) + 1, length=1)
    return SourceError(Diagnostic(sign, f"a quoted word has {found[1]!r} after it", _REMEDIES[found[1]]))


def slip_notes(draft: Draft, dialect: Dialect, heads: Set[str], spellings: Iterable[Token]) -> Iterator[str]:
    """At most a warning for each kind. `spellings` has the first use of each different symbol."""
    if dialect.notation in ("tabs", "no-arrow", "weight-second", "disco-dop", "berkeley"):  # programs write these
        return
    loose = [token for token in spellings if is_loose(token, heads)]
    kind = "word" if dialect.words == "bare" else "category"

    def warning(token: Token, offset: int, message: str) -> str:
        place = draft.source.place(token)
        return f"{evolve(place, column=place.column + offset)}: warning: {message}"

    signs = ((token, offset) for token in loose if (offset := _stray_sign(token.value, heads)))
    if found := next(signs, None) or _common_terminator(draft, heads):
        token, offset = found
        sign = token[offset]
        yield warning(token, offset, f"this {sign!r} is read as part of the {kind} {token} ({_REMEDIES[sign]})")
    repeated = (token for token in loose if token[-1] in "?*+" and token[0].isupper() and token[:-1] in heads)
    if kind == "word" and (word := next(repeated, None)):
        yield warning(word, 0, f"{word} is read as a word; for {word[-1]} to be an operator, quote the file's words")
    if kind == "word" and not EMPTY_LOOKALIKES.isdisjoint(loose):
        alone = (a.symbols[0] for a in draft.alternatives if len(a.symbols) == 1)
        if word := next((t for t in alone if t in EMPTY_LOOKALIKES and is_loose(t, heads)), None):
            yield warning(word, 0, f"{word} is read as a word; the empty string is ε (U+03B5), or nothing at all")


def is_number(text: str) -> bool:
    """Tells whether a symbol looks like a weight in some notation."""
    return bool(_NUMBER.fullmatch(text))


def is_fraction(text: str) -> bool:
    return is_number(text) and bool(re.search(r"[./]\d|[eE%]", text))


def is_loose(token: Token, heads: Set[str]) -> bool:
    """Tells whether a symbol is neither marked as a word nor defined as a category."""
    return token.value not in heads and token.type not in ("WORD", "LEXEME")


def _stray_sign(text: str, heads: Set[str]) -> int | None:
    """The offset of punctuation that follows a category or a quoted word."""
    if found := _QUOTED_THEN_SIGN.match(text):
        return found.start(1)
    first, comma, rest = text.partition(",")
    if comma and first in heads and (not rest or rest.partition(",")[0] in heads):
        return len(first)
    # A letter with a full stop is an everyday word: an initial.
    if (text.endswith(";") or (text.endswith(".") and len(text) > 2)) and text[:-1] in heads:
        return len(text) - 1
    return None


def _common_terminator(draft: Draft, heads: Set[str]) -> tuple[Token, int] | None:
    """The first of the semicolons, if one ends the rules of every category."""
    final = draft.alternatives[-1].symbols
    if not final or not final[-1].endswith(";"):
        return None
    ends = {a.head.value: a.symbols[-1:] for a in draft.alternatives}
    tokens = [end[0] for end in ends.values() if end and end[0].endswith(";") and is_loose(end[0], heads)]
    return (tokens[0], len(tokens[0]) - 1) if len(tokens) == len(ends) > 1 else None
