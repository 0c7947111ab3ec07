"""The exact syntax of plain rules with arrows. A statement takes one line, and is one of these:

    %start NAME
    Grammar with 9 productions (start state = NAME)
    NAME [; 1.0]
    %induced TEXT
    [WEIGHT] HEAD ARROW alternative (| alternative)*
    (| alternative)+                                     which continues the rule above

An alternative is any number of names and words, and then perhaps a weight. A dialect chooses the terminals.
The patterns expect a line to end in its newline.
"""

import re
from functools import cache
from typing import NamedTuple

from deduce.grammar.dialects import Dialect

ARROW = r"(?:-->|->|→|=>|::=)"
_GAP = r"[^\S\n]*+"

# Only at the end of an alternative is a number a weight.
_NUMBER = r"[-+−]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?(?:/[\d.]+)?(?:[^\S\n]?%)?"
_END = rf"(?={_GAP}[|#\n])"
_BRACKETS = r"\[[^\]\n]*\]"
WEIGHT_AFTER = {
    "pcfg": _BRACKETS,
    "plain": _BRACKETS,
    "weight-last": _NUMBER + _END,
    "parentheses": rf"\({_GAP}{_NUMBER}{_GAP}\){_END}",
    "semicolon": f";{_GAP}{_NUMBER}{_END}",
    "colon": f":{_GAP}{_NUMBER}{_END}",
    "hash": f"#{_GAP}{_NUMBER}{_END}",
}
WEIGHT_BEFORE = {
    "pcfg": rf"\[{_GAP}[-+−]?[\d.][^\[\]\n]*+\](?=[^\S\n]++(?!{ARROW})\S+?{_GAP}{ARROW})",
    "weight-first": rf"[\[(]?{_NUMBER}(?:[\])]|(?=\s))(?:{_GAP}[;:](?=\s))?(?!{_GAP}{ARROW})",
}
_MAY_TOUCH_A_NAME = ("parentheses", "semicolon", "colon")

# Whatever stands before an arrow. A spaced arrow wins, since a name such as PRN|<-RRB-> holds one.
# Of names that open with #, only # and its annotated forms count: #S -> NP VP is a comment.
HEAD = (
    r"(?:(?:[^\s#|]\S*|#[|^]\S*)(?=[^\S\n]+(?:->|→))"
    r"|(?![^\s<]*(?:->|→))(?:[^\s#|]\S*|#[|^]\S*)(?=[^\S\n]+(?:-->|=>|::=))"
    rf"|(?:-\w+-(?=->)|[^\s#|]\S*?|#)(?={_GAP}{ARROW}))"
)
# A bar inside a name is split off later, unless the whole name has rules. Other odd names, such as # and '', are
# names only if they have rules. The repeats are possessive, or a failed match would try every way to cut a name.
_NAME = r"""(?!->|→)[^\s'"‘’“”„#|\[\]](?:[^\s#|\[\]]++|\|(?=[^\s'"‘’“”„#|\[\]]))*+"""
_BARE_NAME = (
    r"(?!->|→)(?:[^\s#|\[\]](?:[^\s#|\[\]]++|\|(?=[^\s#|\[\]]))*+"
    r"|\](?=\s)|\[(?=\s)(?!\s*[\d.]+\s*\]))"
)
# A word in curly quotes may hold more of them, but never runs past a place where the next word opens.
WORD = (
    r"""(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
    r"|[‘’](?:[^\n‘’]|(?<![\s|])[‘’])*?[’‘]|[“”„](?:[^\n“”„]|(?<![\s|])[“”„])*?[”“])"
    r"(?=[\s|\[#]|[;:(]\s*[\d.])"
)
_NLTK_NAME = r"[\w/][\w/^<>-]*+"
_NLTK_WORD = r"""'[^'\n]*'|"[^"\n]*\""""
_NLTK_WEIGHT = r"\[(?:\d++\.?\d*+|\.\d+)\]"


class Terminals(NamedTuple):
    """What may come at each point of a line. The name of the last group that matches says what was found."""

    opening: re.Pattern[str]  # of a statement, as far as its symbols
    category: re.Pattern[str]
    before_weight: re.Pattern[str]
    after_weight: re.Pattern[str]
    has_odd_names: bool  # which are names only because they have rules


@cache
def terminals_of(dialect: Dialect) -> Terminals:
    notation = dialect.notation or "plain"
    name = _BARE_NAME if dialect.words == "bare" else _NAME
    word = _NLTK_WORD if dialect.escapes == "nltk-names" else WORD
    weight, parts = WEIGHT_AFTER.get(notation), {"NAME": name}
    if notation in _MAY_TOUCH_A_NAME:  # which must then stop short
        parts["NAME"] = rf"""(?={name})(?:[^\s#|]|\|(?![|'"‘’“”„]))+?(?={weight})|{name}"""
    if weight == _BRACKETS:  # a [ with a space after it may be a bare word
        parts["WEIGHT"] = weight
    elif weight:
        parts = {"WEIGHT": weight, **parts}
    if dialect.words != "bare":
        parts["WORD"] = word
    openings = {
        "start": rf"%{_GAP}start\b(?!{_GAP}{ARROW})",
        "recipe": r"%induced\b[^\n#]*",
        "header": r"Grammar\s+with\s+\d+\s+productions\s+\(start\s+state\s+=",
        "rule": rule_opening(WEIGHT_BEFORE.get(notation)),
        "continuation": r"\|",
        "lone_start": rf"(?P<name>[^\s#|%;]++){_GAP}(?P<weight>;[^\n#]*)?(?=[#\n])",
        "comment": r"[#\n]",
        "lone_weight": WEIGHT_BEFORE["weight-first"] if notation == "weight-first" else "(?!)",
    }
    ends = {"BAR": r"\|", "END": r"[#\n]"}
    return Terminals(
        _any_of(openings), _any_of({"NAME": name}), _any_of(parts | ends), _any_of(ends), has_odd_names=True
    )


@cache
def nltk_terminals() -> Terminals:
    """NLTK has few kinds of name, so symbols need no space between them, and a weight may stand anywhere."""
    openings = {"start": r"%\s*start(?=\s)", "rule": rf"(?P<head>{_NLTK_NAME})\s*->"}
    parts = {"NAME": _NLTK_NAME, "WORD": _NLTK_WORD, "BAR": r"\|", "END": r"\n"}
    category, with_weight = _any_of({"NAME": _NLTK_NAME}), _any_of(parts | {"WEIGHT": _NLTK_WEIGHT})
    return Terminals(_any_of(openings), category, with_weight, _any_of(parts), has_odd_names=False)


def rule_opening(weight: str | None = WEIGHT_BEFORE["weight-first"]) -> str:
    """Gives the pattern for a rule as far as its arrow. It has the groups `head` and `leading`, for the weight."""
    return rf"(?:(?P<leading>{weight or '(?!)'}){_GAP})?(?P<head>{HEAD}){_GAP}{ARROW}{_GAP}"


def _any_of(patterns: dict[str, str]) -> re.Pattern[str]:
    return re.compile(_GAP + "(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items()) + ")")
