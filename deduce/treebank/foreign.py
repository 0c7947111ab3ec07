"""Notations for trees that deduce does not read. A file in one is refused by the notation's name."""

import re

from attrs import frozen

from deduce.errors import Diagnostic, SourceError
from deduce.support.source import Source
from deduce.treebank.brackets import EXAMPLE

_SEARCHED = 100_000  # characters, which leaves room for any header


@frozen
class _Notation:
    name: str
    opening: str  # of a line that only this notation has
    has_brackets: bool = False  # then it can be read as plain trees, with its marks taken for words


_NOTATIONS = (
    _Notation("NEGRA's export format", r"#BOS [0-9].*\n(?:%%.*\n)*+(?:\S++[\t ]++){4,5}[0-9]++(?=\s)"),
    _Notation("the columns of CoNLL", r"1\t(?:[^\t\n]++\t){5}(?:[0-9]++|_)\t"),
    _Notation("TIGER-XML", r"[\t ]*+<terminals>"),
    _Notation("Alpino's XML", r"[\t ]*+<alpino_ds\b"),
    _Notation(
        "PENMAN, the notation of CGELBank and AMR", r'\((?:\w++ / )?[\w+-]++\s++:[A-Za-z][\w/+-]*+\s++[("]', True
    ),
    _Notation("CCGbank's AUTO format", r"\(<T \S++ [01] [12]>", True),
)


def refuse_foreign(source: Source, *, takes_any_brackets: bool) -> None:
    for notation in _NOTATIONS:
        if notation.has_brackets and takes_any_brackets:
            continue
        if found := re.search(f"(?m)^{notation.opening}", source.text[:_SEARCHED]):
            message = f"this is in {notation.name}, but here deduce reads only trees in the Penn Treebank's brackets"
            hint = f"convert the file; {EXAMPLE}"
            if notation.has_brackets:
                hint += "; if it is such a tree, say --tree-format plain"
            raise SourceError(Diagnostic(source.place_of(found.start(), 1), message, hint))
