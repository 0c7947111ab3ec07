"""The sentences that a command is given: as arguments, as lattices, in a file, or on standard input."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import tee
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from deduce.api.arrays import with_arrays
from deduce.api.intake import Input
from deduce.errors import DeduceError, Place, printable
from deduce.grammar.model import Grammar, Rule
from deduce.model.weights import ONE
from deduce.support.files import ENCODING_HINT, STANDARD_INPUT, name_of, read_lines, require_text
from deduce.support.lazy import lazy
from deduce.support.ledger import will_read
from deduce.treebank.detection import is_conllu

if TYPE_CHECKING:
    from deduce.model.conllu import ConlluSentence


class Layout(NamedTuple):
    """The flags that say how sentences are written. `tokenized` ones are given as lists, to be taken as they are."""

    tokenized: bool
    tagged: bool
    input_format: str | None
    column: str | None
    tag_column: str | None


class ConlluWords(list[str]):
    """The tokens of a sentence in CoNLL-U. The whole `sentence` goes with them, to be written out with the parse."""

    sentence: "ConlluSentence"


class Sentences:
    """Read as they are needed, so a corpus of any length takes no memory.

    A blank line is the empty sentence if the grammar has that sentence. Otherwise it is layout, and is skipped.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        file: str | None,
        lattices: Sequence[str],
        encoding: str,
        reading: dict[str, Any],
        *,
        layout: Layout,
        arrays: str | None = None,
        length: Any = None,
        grammar: Grammar | None = None,
        start: str | None = None,
    ) -> None:
        """`reading` has the options for lattices."""
        if layout.tag_column and not layout.tagged:
            raise DeduceError("--tag-column needs --tagged; to read tags in place of the words, use --column")
        self._reading, self._layout, self.arrays, self._length = reading, layout, None, length
        if arrays is not None:
            from deduce.api.arrays.beside import load_arrays  # NumPy is slow to import

            self.arrays = load_arrays(arrays)
        self._arguments, self._lattices, self._encoding = arguments, lattices, encoding
        self._file = STANDARD_INPUT if file == "-" or (file is None and not arguments and not lattices) else file
        self._grammar, self._start = grammar, start
        for path in lattices:  # these are opened only after the first results have been written
            will_read(path)
        if self._file is not None:
            will_read(self._file, name_of(self._file))

    def __iter__(self) -> Iterator[Input]:
        return (with_arrays(words, self.arrays, self._length) for words in self._words())

    def _words(self) -> Iterator[Input]:
        for number, argument in enumerate(self._arguments, 1):
            # In an ASCII locale, Python hands over the bytes of a UTF-8 argument undecoded.
            sentence = argument.encode(errors="surrogateescape").decode(errors="surrogateescape")
            require_text(sentence, Place("<sentences>", number, line_text=sentence), "pass it as UTF-8")
            if "." in sentence and len(sentence.split()) == 1 and os.path.isfile(sentence):
                print(printable(f"note: {sentence} is taken as a sentence; --input reads a file"), file=sys.stderr)
            yield sentence.split() if self._layout.tokenized else sentence
        if self._lattices:
            from deduce.lattice import Lattice

            for lattice in Lattice.load_all(*self._lattices, encoding=self._encoding, **self._reading):
                for note in lattice.notes:
                    print(printable(note), file=sys.stderr)
                yield lattice
        if self._file is not None:
            yield from self._in_file(self._file)

    def _in_file(self, file: str | int) -> Iterator[Input]:
        layout, name = self._layout, file if isinstance(file, str) else "<stdin>"
        has_columns, lines = self._opened(file)
        if has_columns:
            from deduce.treebank.conllu import sentences_in  # text does without it

            yield from map(self._conllu_words, sentences_in(lines, name))
        elif layout.column not in (None, "form") or layout.tag_column:
            flag = "--tag-column" if layout.tag_column else "--column"
            raise DeduceError(f"{flag} picks a column of CoNLL-U, but {name} has a sentence on each line")
        else:
            yield from (line.split() if layout.tokenized else line for line in self._sentence_lines(file, name, lines))

    def _opened(self, file: str | int) -> tuple[bool, Iterator[str]]:
        """Tells whether the file is CoNLL-U, and gives its lines. Those typed at a terminal are answered at once."""
        # Files that were joined by `cat` have byte order marks inside.
        lines = (line.removeprefix("\ufeff") for line in read_lines(file, self._encoding))
        if self._layout.input_format or _is_terminal(file):
            return self._layout.input_format == "conllu", lines
        opening, whole = tee(lines)
        return is_conllu(str(file), opening), whole

    def _conllu_words(self, sentence: "ConlluSentence") -> ConlluWords:
        words = ConlluWords(sentence.words(self._layout.column or "form"))
        if self._layout.tagged:
            from deduce.api.tagged import joined

            words = ConlluWords(map(joined, words, sentence.column(self._layout.tag_column or "upos")))
        words.sentence = sentence
        return words

    def _sentence_lines(self, file: str | int, name: str, lines: Iterator[str]) -> Iterator[str]:
        skipped, first_skipped, is_out_of_step = 0, 0, False
        for number, line in enumerate(lines, 1):
            require_text(line, Place(name, number, line_text=line.rstrip("\n")), ENCODING_HINT)
            if self._is_sentence(line):
                is_out_of_step = skipped > 0
                yield line
            else:
                skipped, first_skipped = skipped + 1, first_skipped or number
        if is_out_of_step and not _is_terminal(file):
            note = f"note: skipped {skipped:,} blank line{'s' * (skipped > 1)}, starting at {name}:{first_skipped}"
            click.echo(printable(note), err=True)

    def _is_sentence(self, line: str) -> bool:
        return bool(line.strip()) or self._has_empty_sentence

    @lazy
    def _has_empty_sentence(self) -> bool:
        if self._grammar is None:
            return False
        from deduce.grammar.totals import empty_rules  # most inputs have no blank line

        grammar = self._grammar if self._start is None else self._grammar.starting_at(self._start)
        # Only the rules' shapes count: under min-plus a weight may be 0 or negative.
        return grammar.start in empty_rules(Rule(rule.category, rule.body, ONE) for rule in grammar.rules)

    def count(self) -> int | None:
        """How many there are, if that can be known without using them up."""
        if self._lattices:  # a file may hold any number
            return None
        given = len(self._arguments)
        if self._file is None:
            return given
        if isinstance(self._file, str) and os.path.isfile(self._file):
            has_columns, lines = self._opened(self._file)
            return given + sum(map(_is_first_word if has_columns else self._is_sentence, lines))
        return None


def _is_terminal(file: str | int) -> bool:
    return file == STANDARD_INPUT and os.isatty(STANDARD_INPUT)


def _is_first_word(line: str) -> bool:
    return line.split(maxsplit=1)[:1] == ["1"]
