"""Reads a grammar's second file, of words: in columns of its own, in the Berkeley parser's form, or as rules."""

import re

from attrs import evolve

from deduce.errors import DeduceError, SourceError
from deduce.grammar import berkeley, columns
from deduce.grammar.columns import Table
from deduce.grammar.dialects import Dialect
from deduce.grammar.draft import Reading
from deduce.grammar.formats import format_of, read_rules, without_dialect_line
from deduce.support.source import Source


def read_lexicon(lexicon: Source, grammar: Source, dialect: Dialect) -> Reading | None:
    """Parses a lexicon, given its grammar's dialect. Returns None if it needs the whole grammar language."""
    lexicon, declared = without_dialect_line(lexicon)
    own = declared.over(Dialect(lexicon=dialect.lexicon, weights=dialect.weights, features=dialect.features))
    if own.notation == "berkeley" or (own.lexicon is None and berkeley.is_lexicon(lexicon)):
        reading = Reading(berkeley.parse_lexicon(lexicon), evolve(own, notation="berkeley"))
    elif own.notation or (own.lexicon is None and _has_arrows(lexicon)):
        return _read_as_rules(lexicon, own, dialect)
    elif own.lexicon is None and (notation := _columns_of(lexicon, grammar)):
        return _read_as_rules(lexicon, evolve(own, notation=notation), dialect)
    else:
        reading = _read_entries(lexicon, grammar, evolve(own, escapes=dialect.escapes))
    if not reading.draft.alternatives:
        raise DeduceError(f"{lexicon.file}: the lexicon has no words; write one such as NN dog 0.5")
    return reading


def _has_arrows(lexicon: Source) -> bool:
    is_empty = all(line.lstrip()[:1] in ("", "#") for line in lexicon.lines)
    return not is_empty and not Table(lexicon).rows


def _columns_of(lexicon: Source, grammar: Source) -> str | None:
    """Names the grammar's notation in columns that a lexicon is in, if it is not in a lexicon's own."""
    table = Table(lexicon.edited(columns.with_whole_words(lexicon)))
    strays = [row for row in table.rows if not columns.is_entry(row)]
    if 2 * len(strays) > len(table.rows) and (notation := format_of(lexicon)) in ("tabs", "weight-second"):
        return notation
    # TAG New York 0.5 is a rule with no arrow, and so then are the lines of one word.
    used = set(re.findall(r"\S+", grammar.text)) | set(re.findall(r"\w+", grammar.text))
    return "no-arrow" if strays and all(row[0] in used and columns.is_phrase_entry(row) for row in strays) else None


def _read_entries(lexicon: Source, grammar: Source, own: Dialect) -> Reading:
    rows = columns.lexicon_rows(lexicon)
    order = own.lexicon or columns.lexicon_order(rows, grammar)
    if rows and not order:
        hint = "say --dialect tag-first or --dialect word-first"
        raise lexicon.error(rows[0][0], "this lexicon has two readings: either column could hold the tags", hint)
    return Reading(columns.parse_lexicon(rows, lexicon, order), evolve(own, notation="no-arrow", lexicon=order))


def _read_as_rules(lexicon: Source, own: Dialect, dialect: Dialect) -> Reading | None:
    """The lexicon's notation is its own. The one named for the grammar serves where the lexicon's is in doubt."""
    if re.search(r"(?m)^[^\S\n]*%[^\S\n]*include\s", lexicon.text):
        raise DeduceError(f"{lexicon.file}: a lexicon cannot include files; put its %include lines in the grammar")
    try:
        reading = read_rules(lexicon, own, set())
    except SourceError as error:
        if "--dialect" not in str(error) or not (dialect.notation or dialect.words):
            raise
        reading = read_rules(lexicon, own.over(Dialect(dialect.notation, dialect.words)), set())
    if reading and reading.dialect.words == "bare":
        _make_words(reading, is_certain="bare" in (own.words, dialect.words))
    return reading


def _make_words(reading: Reading, *, is_certain: bool) -> None:
    """Takes every symbol for a word. One that is another tag's name may have been meant as that tag."""
    tags = reading.draft.heads()
    for head, symbols, _, _ in reading.draft.alternatives:
        for position, token in enumerate(symbols):
            if not is_certain and token.value in tags and token.value != head.value and token[0].isalpha():
                hint = "say --dialect bare if it is a word; a rule over categories belongs in the grammar"
                raise reading.draft.source.error(token, f"in a lexicon, {token} may be a word or a category", hint)
            symbols[position] = token if token == "ε" else token.update("LEXEME")
