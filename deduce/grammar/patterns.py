"""Terminals that are regular expressions. RE2 matches them, in time linear in the token."""

import re
import struct
import sys
from functools import cache, lru_cache
from typing import Any

from attrs import frozen

from deduce.errors import printable
from deduce.model.symbols import Word

# RE2's own classes know only ASCII. Each of these opens and ends with a class, so that no - beside it makes a range.
_CLASSES = {"w": r"\pL_\x{200c}\x{200d}\pM\pN", "d": r"\p{Nd}", "s": r"\s\v\x{85}\pZ"}
_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|[pP].|x..|[0-7]{1,3}|.)"
_PART = re.compile(
    r"(?P<syntax>\(\?(?:P?<\w*>|[\w-]*[:)])|[()|*+?^$]|\{\d+(?:,\d*)?\}|\\[AzbB])"
    r"|\\Q(?P<literal>.*?)(?:\\E|$)"
    rf"|(?P<set>\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*+\])|{_ESCAPE}|.",
    re.ASCII,
)
_LONGEST_EXAMPLE = 40
_GUESS = "/(?unknown)"  # opens a pattern for unknown words


@frozen
class Pattern(Word):
    """A pattern is one more word of the grammar, which a sentence offers beside each token that it matches.

    Its text ends in a space, so that it is neither a token nor a word that is spelt with slashes.
    """

    @staticmethod
    def of(written: str) -> "Pattern":
        """Makes a pattern from `/[0-9]+/`. Raises ValueError with the cause."""
        _compiled(_expression(written))  # as it stands, so that a complaint quotes the user's own text
        _for_all_scripts(written, is_framed=_tests_boundaries(written))
        return Pattern(written + " ")

    def __str__(self) -> str:
        return self.text[:-1]

    @property
    def is_guess(self) -> bool:
        """Whether it is offered only for tokens that are no words, and that no other kind of pattern matches."""
        return self.text.startswith(_GUESS)

    def matches(self, token: str) -> bool:
        if _tests_boundaries(str(self)):
            return _matches(_for_all_scripts(str(self), is_framed=True), "".join(map(_framed, token)))
        return _matches(_for_all_scripts(str(self)), token)

    def example(self) -> str | None:
        """Invents a token that the pattern matches, if the first or last in alphabetical order will do."""
        import re2

        try:
            bounds = _for_all_scripts(str(self)).possiblematchrange(_LONGEST_EXAMPLE)
        except re2.error:
            return None
        tokens = (bound.decode(errors="surrogateescape") for bound in bounds)
        return next((t for t in tokens if printable(t) == t and t.split() == [t] and self.matches(t)), None)


def _expression(written: str) -> str:
    return written[len(_GUESS) if written.startswith(_GUESS) else 1 : -1]


def _compiled(expression: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        return re2.compile(expression.encode(), options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None


def _matches(compiled: Any, text: str) -> bool:
    return bool(compiled.fullmatch(text.encode(errors="replace")))


@lru_cache(maxsize=4096)
def _for_all_scripts(written: str, *, is_framed: bool = False) -> Any:
    """Compiles a pattern with its classes widened. A framed one is for a token whose characters are `_framed`."""

    def character(expression: str) -> str:
        return f"(?:[_ ]{expression}[_ ])" if is_framed else expression

    def rewritten(part: re.Match[str]) -> str:
        if part["syntax"]:
            return part[0]
        if part["literal"] is not None:
            return "".join(character(rf"\x{{{ord(letter):x}}}") for letter in part["literal"])
        if part["set"]:
            return character(re.sub(r"\\.", lambda escape: _members(escape[0]) or escape[0], part[0]))
        if part[0] in (r"\W", r"\D", r"\S"):
            return character(f"[^{_CLASSES[part[0][1].lower()]}]")
        return character(f"[{members}]" if (members := _members(part[0])) else part[0])

    return _compiled(_PART.sub(rewritten, _expression(written)))


@lru_cache(maxsize=4096)
def _tests_boundaries(written: str) -> bool:
    return any(part[0] in (r"\b", r"\B") for part in _PART.finditer(written[1:-1]))


def _framed(character: str) -> str:
    """RE2 has no lookaround, and its `\\b` sees only ASCII. So a character goes between two ASCII ones of its kind."""
    frame = "_" if _matches(_for_all_scripts(r"/\w/"), character) else " "
    return frame + character + frame


def _members(escape: str) -> str | None:
    """Gives what stands for `\\w`, `\\W` and their like between brackets, or None for any other text."""
    if escape[0] != "\\" or escape[1:].lower() not in _CLASSES:
        return None
    return _CLASSES[escape[1]] if escape[1].islower() else _complement(escape[1].lower())


@cache
def _complement(name: str) -> str:
    """Lists the characters outside a class, since RE2 cannot negate one part of a set. Its own tables decide."""
    codes = [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]
    every_character = struct.pack(f"<{len(codes)}I", *codes).decode("utf-32-le").encode()
    runs = [run.decode() for run in _compiled(f"[^{_CLASSES[name]}]+").findall(every_character)]
    ranges = "".join(rf"\x{{{ord(run[0]):x}}}-\x{{{ord(run[-1]):x}}}" for run in runs)
    return rf"\p{{Cs}}{ranges}\p{{Cs}}"  # surrogates are in no text; they keep a - from making a range
