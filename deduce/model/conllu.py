"""A sentence in CoNLL-U, the format of Universal Dependencies: comments, and then a row of ten fields for each token.

The format is described at https://universaldependencies.org/format.html.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import evolve, frozen

from deduce.errors import DeduceError, Diagnostic, Place, SourceError, printable, unknown_choice
from deduce.support.files import composed

BLANK = "_"

_BREAKS = re.compile(r"[\x00-\x1f\x85\u2028\u2029]")


class Row(NamedTuple):
    """A word, a multiword token (whose id is like 1-2) or an empty node (1.1). Each field is as the file has it."""

    id: str
    form: str
    lemma: str = BLANK
    upos: str = BLANK
    xpos: str = BLANK
    feats: str = BLANK
    head: str = BLANK
    deprel: str = BLANK
    deps: str = BLANK
    misc: str = BLANK

    @property
    def is_word(self) -> bool:
        return self.id.isdecimal()

    def __str__(self) -> str:
        """Only a word's form and lemma, and the last field, may hold spaces."""
        spaced = ("misc",) if "-" in self.id else ("form", "lemma", "misc")
        return "\t".join(_field(text, name in spaced) for name, text in zip(self._fields, self, strict=True))


def _field(text: str, may_hold_spaces: bool) -> str:
    """A tab or a line's end would break the table. Joiners and the like are part of a word, so they stay."""
    if text.isascii() and text.isalnum():
        return text
    text = composed(_BREAKS.sub(lambda found: printable(found[0]), text)).strip()
    return (re.sub(r"\s{2,}", " ", text) if may_hold_spaces else "_".join(text.split())) or BLANK


@frozen
class ConlluSentence:
    """`comments` are whole lines. A sentence that was read knows its `file`, and the `line` of its first row."""

    rows: tuple[Row, ...]
    comments: tuple[str, ...] = ()
    file: str = "<conllu>"
    line: int = 1

    @staticmethod
    def of(words: Iterable[str]) -> "ConlluSentence":
        return ConlluSentence(tuple(Row(str(number), word) for number, word in enumerate(words, 1)))

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def word_rows(self) -> list[Row]:
        return [row for row in self.rows if row.is_word]

    def column(self, name: str) -> list[str]:
        """Gives one field of each word, with `_` where it has none."""
        if name not in Row._fields:
            raise unknown_choice("column", str(name), Row._fields)
        return [getattr(row, name) for row in self.word_rows]

    def words(self, column: str = "form") -> list[str]:
        """Gives the tokens for a parser: the words, or one of their other columns, which must then be filled."""
        if self.comment("no_words"):
            return []
        words = self.column(column)
        if column != "form" and BLANK in words:
            for row in self.word_rows:
                if getattr(row, column) == BLANK and not (column == "lemma" and row.form == BLANK):
                    raise self.mistake(row, column, f"this word has no {column.upper()}", "choose another --column")
        return words

    def mistake(self, row: Row, column: str, message: str, hint: str = "") -> DeduceError:
        """Points at one field of the row, which is that very object."""
        line = self.line + next(number for number, other in enumerate(self.rows) if other is row)
        index = Row._fields.index(column)
        start = sum(map(len, row[:index])) + index + 1
        return SourceError(Diagnostic(Place(self.file, line, start, len(row[index]), "\t".join(row)), message, hint))

    def comment(self, key: str) -> str | None:
        """Gives the value in the line `# key = value`."""
        return next((line.partition("=")[2].strip() for line in self.comments if _key(line) == key), None)

    def with_comments(self, values: Mapping[str, str | None]) -> "ConlluSentence":
        """Replaces or adds the line of each key, or with None removes it."""
        lines = {key: f"# {key} = {' '.join(value.split())}" for key, value in values.items() if value is not None}
        kept = [lines.pop(key, None) if (key := _key(line)) in values else line for line in self.comments]
        return evolve(self, comments=(*filter(None, kept), *lines.values()))

    def with_columns(self, columns: Mapping[str, Iterable[str]]) -> "ConlluSentence":
        """Gives the words new fields in these columns. All else stays."""
        values = {name: iter(column) for name, column in columns.items()}
        rows = (
            row._replace(**{name: next(column) for name, column in values.items()}) if row.is_word else row
            for row in self.rows
        )
        return evolve(self, rows=tuple(rows))

    def __str__(self) -> str:
        """Its lines, but for the blank one that ends it in a file."""
        return "".join(f"{line}\n" for line in (*map(composed, self.comments), *self.rows))


def _key(comment: str) -> str:
    return comment[1:].partition("=")[0].strip()
