"""How a file spells characters that its notation cannot hold as they are."""

import re
import sys
from collections.abc import Callable

from deduce.errors import printable
from deduce.support.files import composed

_CODE = r"\\u\{(?P<code>[0-9a-fA-F]{0,6})\}"
_QUOTE = r"""\\(?P<itself>['"\\])"""
_PYTHON = r"\\(?P<control>[nrt])|\\[xuU](?P<code>(?<=x)[0-9a-f]{2}|(?<=u)[0-9a-f]{4}|(?<=U)[0-9a-f]{8})"
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
NLTK_CODE = r"_u(?P<code>[0-9a-f]{0,6})_"

# For each style of escape: those in names, and those between quotes.
_STYLES: dict[str | None, tuple[str | None, str | None]] = {
    None: (None, _QUOTE),
    "escaped": (_CODE, f"{_QUOTE}|{_CODE}"),
    "nltk-printed": (None, f"{_QUOTE}|{_PYTHON}"),
    "nltk-names": (NLTK_CODE, None),
}


def unescape_name(text: str, style: str | None) -> str:
    pattern = _STYLES[style][0]
    return re.sub(pattern, _character, text) if pattern else text


def unescape_word(text: str, style: str | None) -> str:
    pattern = _STYLES[style][1]
    return re.sub(pattern, _character, text) if pattern and "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    part = escape[escape.lastgroup or 0]
    if escape.lastgroup != "code":
        return _CONTROLS.get(part, part)
    if not part:
        return ""
    return chr(int(part, 16)) if int(part, 16) <= sys.maxunicode else escape[0]


def survives(text: str) -> bool:
    """Whether the text comes back from a line of a file as it went in."""
    return bool(text) and printable(text) == text and composed(text) == text


def escape(text: str, is_safe: Callable[[str], bool], form: str = "\\u{{{}}}") -> str:
    """The text with each unsafe character as its code point. The empty text is an escape with no digits."""
    is_composed = composed(text) == text
    kept = (printable(c) == c and (is_composed or c.isascii()) and is_safe(c) for c in text)
    return "".join(
        c if keep else form.format(f"{ord(c):x}") for c, keep in zip(text, kept, strict=True)
    ) or form.format("")
