"""Which characters belong to a word, where Python's own idea of letters and spaces does not fit a notation."""

import re
import unicodedata

from deduce.errors import JOINERS

_UNUSUAL = re.compile(r"[^\w\s\x00-\x7f]")
_SPACE = re.compile(r"\s")
_RARE_LETTERS = range(0x20000, 0x2A000)  # old Chinese characters, which have no case


def as_letters(text: str) -> str:
    """Puts a letter for each vowel sign, accent and joiner, so that `\\w+` matches a whole word of any script.

    Every character keeps its place, and different signs get different letters.
    """
    return text if text.isascii() else _UNUSUAL.sub(_as_letter, text)


def _as_letter(found: re.Match[str]) -> str:
    if found[0] in JOINERS or unicodedata.category(found[0]).startswith("M"):
        return chr(_RARE_LETTERS[ord(found[0]) % len(_RARE_LETTERS)])
    return found[0]


def with_ascii_separators(line: str) -> str:
    """Prepares a line whose fields are parted by tabs and ASCII spaces alone, so that a word may hold other spaces.

    A line with neither was copied from a page, and its other spaces are then what parts its fields.
    """
    return line if " " in line or "\t" in line else _SPACE.sub(" ", line)
