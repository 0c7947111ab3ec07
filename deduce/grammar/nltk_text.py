"""Decides whether a file keeps to the notation of NLTK's `CFG.fromstring` and `PCFG.fromstring`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set

from lark import Token

from deduce.errors import SourceError
from deduce.grammar.arrows import Line, parse_lines
from deduce.grammar.draft import Alternative, Draft
from deduce.grammar.terminals import nltk_terminals
from deduce.support.source import Source

_WEIGHT_OR_PATTERN = re.compile(r"[\d/]+(?:[eE]-?\d+)?|/.+/")
_TOLERANCE = 0.01  # NLTK's, on the sum of a category's weights


def parse_nltk(source: Source, tags: Set[str]) -> Draft | None:
    """Parses the file, or returns None unless NLTK accepts it and no other dialect has a likelier reading."""
    try:
        draft = parse_lines(_statements(source), source, nltk_terminals(), tags)
    except SourceError:
        return None
    draft.starts = draft.starts[-1:]
    if not _quotes_its_words(draft, draft.heads() | tags):
        return None
    return draft if all(map(_has_weight_last, draft.alternatives)) or _sums_to_one(draft) else None


def _statements(source: Source) -> Iterator[Line]:
    """Joins the lines that a backslash continues, and leaves out comments, which are whole lines."""
    text, offsets, origins = "", [], []
    for number, line in enumerate([*source.lines, ""], 1):
        bare = line.strip()
        if not text and (not bare or bare[0] == "#"):
            continue
        offsets.append(len(text))
        origins.append((min(number, len(source.lines)), len(line) - len(line.lstrip()) + 1))
        if bare.endswith("\\"):
            text += bare[:-1].rstrip() + " "
        else:
            yield Line(text + bare + "\n", offsets, origins)
            text, offsets, origins = "", [], []


def _has_weight_last(alternative: Alternative) -> bool:
    _, symbols, weight, _ = alternative
    return weight is None or not symbols or (symbols[-1].line, symbols[-1].column) < (weight.line, weight.column)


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
