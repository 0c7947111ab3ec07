"""The user's choices about how lattices are read, and what they make of a label."""

import math
import re
from collections.abc import Collection, Mapping
from os import PathLike
from typing import Any

from attrs import fields_dict, frozen

from deduce.errors import DeduceError, require_type, unknown_choice
from deduce.lattice.columns import Table
from deduce.lattice.fields import Passage, unmarked
from deduce.support.files import PathName, composed, read_lines

KINDS = ("acceptor", "transducer")  # of FST, alone or in Kaldi's archive
FORMATS = ("openfst", *KINDS, "kaldi", "k2", "htk", "srilm")
EMPTY_LABELS = frozenset({"<eps>", "<epsilon>", "ε", "@0@", "@_epsilon_symbol_@", "!null"})

_SENTENCE_MARKERS = frozenset({"<s>", "</s>", "!sent_start", "!sent_end", "sent-start", "sent-end", "!enter", "!exit"})
_NOISES = "sil|silence|noise|spoken_noise|speech|laughter|vocalized-noise"
# Only labels that are marked as no ordinary word: a bare sil may be one.
_FILLER = re.compile(rf"<(?:{_NOISES})>|\[(?:{_NOISES})\]|!sil|-pau-|\+\+\w+\+\+")
_NO_FILLERS = "none"


@frozen(kw_only=True)
class Reading:
    """None leaves a choice to the file."""

    encoding: str = "utf-8"
    format: str | None = None
    symbols: Mapping[str, str] | None = None  # each label's word, by its number without leading zeros
    acoustic_scale: float | None = None
    lm_scale: float | None = None
    fillers: Collection[str] | None = ()  # beside the usual ones. With None there are none at all

    @staticmethod
    def of(encoding: str, options: dict[str, Any]) -> "Reading":
        """Checks the keywords of `Lattice.load`, and reads the symbol table."""
        for name in options:
            if name not in fields_dict(Reading):
                raise unknown_choice("option", name, fields_dict(Reading))
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("format", FORMATS[0]) not in FORMATS:
            raise unknown_choice("lattice format", str(given["format"]), FORMATS)
        for name in "acoustic_scale", "lm_scale":
            if type(scale := given.get(name, 1)) not in (int, float) or not 0 <= scale < math.inf:
                raise DeduceError(f"{name.replace('_', '-')} must be a number, 0 or more, not {scale!r}")
        if "symbols" in given:
            require_type(given["symbols"], str | PathLike, "the path of a symbol table")
            given["symbols"] = _read_symbols(given["symbols"], encoding)
        if "fillers" in given:
            require_type(text := given["fillers"], str, "fillers with commas between, such as 'sil,sp'")
            given["fillers"] = None if text == _NO_FILLERS else frozenset(composed(text).replace(",", " ").split())
        return Reading(encoding=encoding, **given)

    def word_of(self, label: str) -> str | None:
        """Returns the word that a label gives to the parser, if any."""
        folded = label.casefold()
        if not label or folded in EMPTY_LABELS or is_sentence_marker(label):
            return None
        return None if self.fillers is not None and (label in self.fillers or _FILLER.fullmatch(folded)) else label


def is_sentence_marker(label: str) -> bool:
    return label.casefold() in _SENTENCE_MARKERS


def _read_symbols(path: PathName, encoding: str) -> dict[str, str]:
    """Reads OpenFst's symbol table, which is Kaldi's words.txt. It has no comments: #0 is a symbol."""
    rows = Table.of(Passage(unmarked(read_lines(path, encoding)), str(path)), has_comments=False)
    layout = "a line of a symbol table is WORD NUMBER"
    if odd := rows[rows.widths != 2]:
        raise odd.last.field(0).error(f"this line has {odd.widths[0]} column{'s' if odd.widths[0] > 1 else ''}", layout)
    symbols: dict[str, str] = {}
    words, numbers = rows.column(0), rows.column(1)
    for row, (word, number) in enumerate(zip(words, numbers.digits("a label's number", layout), strict=True)):
        if (known := symbols.setdefault(number, word)) != word:
            message = f"{numbers.text(row)} is already the number of {known!r}"
            raise numbers.field(row).error(message, "keep one of the lines")
    if not symbols:
        raise DeduceError(f"{path}: the symbol table is empty; {layout}")
    return symbols
