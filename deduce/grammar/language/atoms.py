"""A feature's atom is a string in one canonical spelling. This gives that spelling, and the atom's value."""

import re
from typing import Any

from deduce.errors import in_quotes
from deduce.grammar.escapes import unescape_word
from deduce.support.characters import as_letters

_BARE = re.compile(r"(?!(?:-?\d+|True|False|None)$)-?\w[\w-]*")
_MEMBER = re.compile(r"""'[^']*'|"[^"]*"|[^\s'",/(){}]+""")
_CONSTANTS = {"True": True, "False": False, "None": None}
_LONGEST_NUMBER = 4000  # Python refuses to read much longer ones


def atom_of(text: str) -> str:
    """Gives a written atom's one spelling: `'sg'` is `sg`, but `'3'` is not the number 3."""
    if text[0] in "({":
        parts = [atom_of(part) for part in _MEMBER.findall(text)]
        return f"({','.join(parts)})" if text[0] == "(" else "{" + ",".join(sorted(set(parts))) + "}"
    if quoted := re.fullmatch(r"""[uU]?[rR]?['"‘“„](.*).""", text):
        return spelling_of(unescape_word(quoted[1], "nltk-printed"))
    return re.sub(r"^(-?)0+(?=\d+$)", r"\1", text)


def value_of(atom: str) -> Any:
    """Gives the string, number, truth value, tuple or frozenset that an atom stands for."""
    if atom[0] in "({":
        members = map(value_of, _MEMBER.findall(atom))
        return tuple(members) if atom[0] == "(" else frozenset(members)
    if atom[0] in "'\"":
        return unescape_word(atom[1:-1], "nltk-printed")
    if re.fullmatch(r"-?\d+", atom) and len(atom) <= _LONGEST_NUMBER:
        return int(atom)
    return _CONSTANTS.get(atom, atom)


def spelling_of(value: Any) -> str:
    """Writes a value as a grammar would. Any other object than those of `value_of` is one of NLTK's expressions."""
    if isinstance(value, str):
        return value if _BARE.fullmatch(as_letters(value)) else in_quotes(value)
    if isinstance(value, tuple):
        return f"({','.join(map(spelling_of, value))})"
    if isinstance(value, frozenset):
        return "{" + ",".join(sorted(map(spelling_of, value))) + "}"
    return str(value) if value is None or isinstance(value, int) else f"<{value}>"
