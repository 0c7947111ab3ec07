"""Tells CoNLL-U from text and from bracketed trees. Every input is tested, so this loads nothing of the reader."""

import re
from collections.abc import Iterable

_ENDINGS = (".conllu", ".conllx", ".conll")
_HEADING = r"#\s*+(?:sent_id|global\.columns)\s*+="
_ID = r"[0-9]++(?:[.-][0-9]++)?"
_GAP = r"(?:\t|  ++)"  # an editor may have turned the tabs into spaces
_ROW = rf"{_ID}(?:{_GAP}(?:[^\t ]| (?! ))*+){{5}}{_GAP}(?:[0-9]++|_)(?:\s|$)"
_ROW_AFTER_HEADING = rf"{_ID}\s++[^(]"  # bracketed trees may have such a heading too, and a number


def is_conllu(file: str, lines: Iterable[str]) -> bool:
    """Tells by the file's name, or else by its lines up to the first that is neither blank nor a comment."""
    if file.lower().removesuffix(".gz").endswith(_ENDINGS):
        return True
    has_heading = False
    for line in filter(None, map(str.strip, lines)):
        if not line.startswith("#"):
            return line[0].isdigit() and bool(
                re.match(_ROW, line) or (has_heading and re.match(_ROW_AFTER_HEADING, line))
            )
        has_heading = has_heading or bool(re.match(_HEADING, line))
    return False
