"""Decides whether a file quotes its words or leaves them bare."""

import re
from collections.abc import Set

from attrs import evolve
from lark import Token

from deduce.errors import SourceError
from deduce.grammar.arrows import UNMATCHED_QUOTES, parse_arrows
from deduce.grammar.dialects import Dialect
from deduce.grammar.draft import Draft
from deduce.grammar.slips import blaming_punctuation
from deduce.grammar.terminals import WORD
from deduce.support.source import Source

_QUOTES = tuple("'\"‘’“”„")


def settle_column_quotes(draft: Draft, dialect: Dialect, tags: Set[str]) -> Dialect:
    """Marks the quoted words of a file in columns, which is quoted only if all its words are."""
    heads = draft.heads() | tags
    words = [token for a in draft.alternatives for token in a.symbols if token.value not in heads]
    quoted = [token for token in words if (found := re.match(WORD, token + " ")) and found[0] == token]
    if dialect.words == "quoted" or (dialect.words is None and 0 < len(quoted) == len(words)):
        for token in quoted:
            token.type = "WORD"
        return evolve(dialect, words="quoted")
    return dialect if dialect.words else _with_no_quotes(dialect, tags)


def read_arrows(source: Source, dialect: Dialect, tags: Set[str]) -> tuple[Draft, Dialect]:
    """Parses a file with arrows, and returns its dialect with the question of quotes settled."""
    try:
        draft = parse_arrows(source, dialect, tags)
    except SourceError as error:
        if dialect.words or not (bare := _parse_as_bare(error, source, dialect, tags)):
            raise blaming_punctuation(error) from None
        return bare, evolve(dialect, words="bare")
    if dialect.words:
        return draft, dialect
    if not any(token.type == "WORD" for a in draft.alternatives for token in a.symbols):
        return draft, _with_no_quotes(dialect, tags)
    if dialect.notation not in ("pcfg", "plain"):
        quoted, unquoted = _quoted_and_bare(draft, tags)
        if len(unquoted) > len(quoted):
            if not quoted:
                return read_arrows(source, evolve(dialect, words="bare"), tags)
            message = f"this file has two readings: it quotes this word, but not {unquoted[0]} and others"
            raise source.error(
                quoted[0], message, "say --dialect bare if the quotes are part of it, or --dialect quoted"
            )
    return draft, evolve(dialect, words="quoted")


def _parse_as_bare(error: SourceError, source: Source, dialect: Dialect, tags: Set[str]) -> Draft | None:
    """Words such as 's and [ are no mistake in a file that has bare words and quotes none."""
    place, message = error.diagnostics[0].place, error.diagnostics[0].message
    is_bracket = place.line_text[place.column - 1 :].split()[:1] in (["["], ["]"])
    if message != UNMATCHED_QUOTES and not (is_bracket and dialect.notation not in ("pcfg", "plain")):
        return None
    try:
        draft = parse_arrows(source, evolve(dialect, words="bare"), tags)
    except SourceError as later:
        if later.diagnostics[0].place.line > place.line:
            raise later from None
        return None
    quoted, unquoted = _quoted_and_bare(draft, tags)
    return draft if unquoted and not quoted else None


def _quoted_and_bare(draft: Draft, tags: Set[str]) -> tuple[list[Token], list[Token]]:
    """The different symbols with no rules that are in quotes, and those that open with none. '' may be either."""
    heads = draft.heads() | tags
    others = {token.value: token for a in draft.alternatives for token in a.symbols if token.value not in heads}
    quoted = [t for t in others.values() if len(t) > 2 and t.startswith(_QUOTES) and t.endswith(_QUOTES)]
    return quoted, [token for token in others.values() if not token.startswith(_QUOTES)]


def _with_no_quotes(dialect: Dialect, tags: Set[str]) -> Dialect:
    """Beside a lexicon, a name with no rules is a tag that the lexicon lacks, and no word."""
    return dialect if tags else evolve(dialect, words="bare")
