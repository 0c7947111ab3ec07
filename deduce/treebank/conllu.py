"""Reads CoNLL-U. The conllu library reads each line's fields, and this checks that the lines fit together."""

from collections.abc import Iterable, Iterator
from typing import Any

from deduce.errors import Diagnostic, Place, SourceError, in_quotes
from deduce.model.conllu import BLANK, ConlluSentence, Row
from deduce.support.files import (
    ENCODING_HINT,
    STANDARD_INPUT,
    PathName,
    composed,
    read_lines,
    require_path,
    require_text,
)

_LONGEST_NUMBER = 20
_WIDTH = len(Row._fields)
_FIELDS = (*Row._fields, "extra")


def read_conllu(*paths: PathName, encoding: str = "utf-8") -> Iterator[ConlluSentence]:
    """Reads the sentences in CoNLL-U files, as they are asked for. `-` is standard input."""
    for path in paths:
        require_path(path)
        file, name = (STANDARD_INPUT, "<stdin>") if path == "-" else (path, str(path))
        yield from sentences_in(read_lines(file, encoding), name)


def sentences_in(lines: Iterable[str], file: str) -> Iterator[ConlluSentence]:
    """Comments that a blank line sets off go with the next sentence."""
    reader = _Reader(file)
    for number, line in enumerate(map(_bare, lines), 1):
        if line:
            reader.add(Place(file, number, line_text=line))
        elif reader.rows:
            yield reader.finish()
    if reader.rows:
        yield reader.finish()


def _bare(line: str) -> str:
    """Files that were joined by `cat` have byte order marks inside, and a spreadsheet pads short lines with tabs."""
    return composed(line.removeprefix("\ufeff").strip())


class _Reader:
    """Gathers the lines of one sentence after another."""

    def __init__(self, file: str) -> None:
        from conllu import parser  # only this format needs it

        self._library = parser
        self._file = file
        self._begin()

    def _begin(self) -> None:
        self.rows: list[Row] = []
        self._comments: list[str] = []
        self._first_line = 0
        self._words = 0
        self._empty_nodes = 0  # since the last word
        self._token: Row | None = None  # the latest multiword token
        self._token_words = range(0)

    def add(self, place: Place) -> None:
        line = place.line_text
        require_text(line, place, ENCODING_HINT)
        if not line.startswith("#"):
            self._first_line = self._first_line or place.line
            self.rows.append(self._row(place))
            self._count(self.rows[-1])
        elif self.rows:
            raise SourceError(Diagnostic(place, "a comment among a sentence's words", "put a blank line before it"))
        else:
            key, _, value = line[1:].partition("=")
            if key.strip() == "global.columns" and tuple(value.lower().split()) != Row._fields:
                hint = "keep just these, in this order: " + " ".join(Row._fields).upper()
                raise SourceError(Diagnostic(place, "this is CoNLL-U Plus, with columns of its own", hint))
            self._comments.append(line)

    def finish(self) -> ConlluSentence:
        sentence = self._sentence()
        if self._token and self._token_words[-1] > self._words:
            raise sentence.mistake(self._token, "id", f"the sentence ends at word {self._words}, inside this token")
        if not self._words:
            raise sentence.mistake(self.rows[0], "id", "this sentence has no words")
        for row in sentence.word_rows:
            head = self._parsed(self._library.parse_int_value, row.head)
            if row.head != BLANK and (head is None or not 0 <= head <= self._words):
                hint = f"a head is a word from 1 to {self._words}, or 0 for the root, or _"
                raise sentence.mistake(row, "head", f"{in_quotes(row.head)} is no word of this sentence", hint)
        self._begin()
        return sentence

    def _sentence(self) -> ConlluSentence:
        return ConlluSentence(tuple(self.rows), tuple(self._comments), self._file, self._first_line)

    def _row(self, place: Place) -> Row:
        # No field is converted, so that each is written back as it was read.
        as_written = {"id": lambda fields, index: fields[index]}
        try:
            fields = list(self._library.parse_line(place.line_text, _FIELDS, as_written).values())
        except self._library.ParseException:  # type: ignore[attr-defined]
            fields = [place.line_text]
        if len(fields) != _WIDTH:
            count = f"more than {_WIDTH}" if len(fields) > _WIDTH else str(len(fields))
            message = f"this line has {count} column{'s' * (count != '1')}, but CoNLL-U has {_WIDTH}"
            hint = (
                "part them by tabs, and write _ in an empty one; for a sentence on each line, say --input-format text"
            )
            raise SourceError(Diagnostic(place, message, hint))
        if not fields[1].strip():
            raise SourceError(Diagnostic(place, "this line has no word in its second column"))
        return Row(*(field.strip() or BLANK for field in fields))

    def _count(self, row: Row) -> None:
        """Checks that the row comes in its turn."""
        following, empty_node = self._words + 1, self._empty_nodes + 1
        match self._parsed(self._library.parse_id_value, row.id):
            case int(number) if number == following:
                self._words, self._empty_nodes = number, 0
                return
            case first, "-", last if first == following and first not in self._token_words:
                self._token, self._token_words = row, range(first, last + 1)
                return
            case word, ".", number if (word, number) == (self._words, empty_node):
                if self._token_words.start != following:
                    self._empty_nodes = number
                    return
        is_restart = self._words and row.id.partition("-")[0] == "1"
        hint = (
            "put a blank line between sentences" if is_restart else "words count from 1, with no blank line among them"
        )
        raise self._sentence().mistake(row, "id", f"expected word {following}, not {in_quotes(row.id)}", hint)

    def _parsed(self, parse: Any, field: str) -> Any:
        try:
            return parse(field) if len(field) <= _LONGEST_NUMBER else None
        except self._library.ParseException:  # type: ignore[attr-defined]
            return None
