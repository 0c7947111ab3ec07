"""The formats of grammar files. Each has one test of whether a file is its own, and one reader.

A file that no test claims has arrows. Where its weights stand is then a matter for detection.py.
"""

import re
from collections.abc import Callable, Set
from typing import NamedTuple

from attrs import evolve

from deduce.errors import DeduceError, Diagnostic, SourceError
from deduce.grammar import berkeley, columns, doubts
from deduce.grammar.columns import Table
from deduce.grammar.detection import Verdict, detect_notation
from deduce.grammar.dialects import NOTATIONS, Dialect
from deduce.grammar.draft import Draft, Reading
from deduce.grammar.language import scanning
from deduce.grammar.nltk_text import parse_nltk
from deduce.grammar.quotes import read_arrows, settle_column_quotes
from deduce.support.source import Source


class Format(NamedTuple):
    owns: Callable[[Table], bool]
    parse: Callable[[Source, Set[str]], Draft]  # given the categories that a lexicon defines
    has_words: bool = True
    check: Callable[[Draft, Set[str], str], None] = doubts.refuse_odd_first_column  # unless the user names the format


FORMATS = {
    "tabs": Format(columns.is_tabs, columns.parse_tabs),
    "no-arrow": Format(columns.is_no_arrow, columns.parse_no_arrow, check=doubts.refuse_unlike_rules),
    "weight-second": Format(columns.is_weight_second, columns.parse_weight_second, check=doubts.refuse_unlike_rules),
    "disco-dop": Format(columns.is_disco_dop, lambda source, _: columns.parse_disco_dop(source), has_words=False),
    "berkeley": Format(
        lambda table: berkeley.is_grammar(table.source),
        lambda source, _: berkeley.parse_grammar(source),
        has_words=False,
    ),
}


def format_of(source: Source) -> str | None:
    """Names the format that claims a file, or returns None if it has arrows or is in no format at all."""
    table = Table(source)
    owners = [name for name, each in FORMATS.items() if each.owns(table)]
    if len(owners) > 1:
        readings = " or ".join(f"--dialect {name} ({NOTATIONS[name]})" for name in owners)
        raise DeduceError(f"{source.file}: this file has two readings; say {readings}")
    return owners[0] if owners else None


def read_rules(source: Source, dialect: Dialect, tags: Set[str]) -> Reading | None:
    """Parses a file and settles what `dialect` leaves open. Returns None if it needs the whole grammar language."""
    notation = dialect.notation or format_of(source)
    if notation in FORMATS:
        reading = _read_format(notation, source, dialect, tags)
    elif draft := _parse_if_nltk(source, dialect, tags):
        return Reading(draft, evolve(dialect, notation="pcfg", words="quoted"))
    elif scanning.needs_language(source, dialect, tags):
        return None
    else:
        verdict = Verdict(notation) if notation else detect_notation(source, tags)
        reading = Reading(*read_arrows(source, evolve(dialect, notation=verdict.notation), tags), verdict.notes)
    heads = reading.draft.heads() | tags
    if dialect.words is None:
        doubts.refuse_column_of_numbers(reading.draft, heads)
        if reading.dialect.notation not in ("disco-dop", "berkeley"):
            doubts.refuse_column_after_tab(reading.draft, heads)
    if dialect.notation is None:
        doubts.refuse_weights_inside_rules(reading.draft, heads)
    return reading


def _read_format(notation: str, source: Source, dialect: Dialect, tags: Set[str]) -> Reading:
    chosen = FORMATS[notation]
    if not chosen.has_words and not tags:
        raise DeduceError(f"{source.file}: these are {notation} rules, which have no words; add --lexicon FILE")
    draft, settled = chosen.parse(source, tags), evolve(dialect, notation=notation)
    if not chosen.has_words:
        return Reading(draft, settled)
    if dialect.notation is None:
        chosen.check(draft, tags, notation)
    return Reading(draft, settle_column_quotes(draft, settled, tags))


def _parse_if_nltk(source: Source, dialect: Dialect, tags: Set[str]) -> Draft | None:
    may_be = dialect.notation in (None, "pcfg", "plain") and dialect.words != "bare"
    return parse_nltk(source, tags) if may_be and not scanning.declares_features(source, dialect) else None


def without_dialect_line(source: Source) -> tuple[Source, Dialect]:
    """Takes out what a file says of its own dialect, which must be known before it is parsed."""
    is_printed = re.match(r"\s*Grammar\s+with\s+\d+\s+productions", source.text)
    line = re.search(r"(?m)^[^\S\n]*(?:%dialect\b|# %dialect(?= nltk-names))([^\n#]*)", source.text)
    if line is None:
        return source, Dialect(escapes="nltk-printed" if is_printed else None)
    try:
        dialect = Dialect.named(line[1])
    except DeduceError as error:
        raise SourceError(Diagnostic(source.place_of(line.start(1), len(line[1])), str(error))) from None
    text = source.text[: line.start()] + source.text[line.end() :]
    if dialect.escapes == "nltk-names":  # NLTK refuses directives that it does not know, so they are in comments
        text = text.replace("\n# %induced", "\n%induced")
    return source.edited(text), dialect
