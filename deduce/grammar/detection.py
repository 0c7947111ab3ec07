"""Decides, once for a whole file with arrows, where its weights stand. Where two readings are possible it says so."""

import re
from collections.abc import Set
from typing import NamedTuple

from deduce.errors import Diagnostic, SourceError
from deduce.grammar.dialects import NOTATIONS
from deduce.grammar.terminals import WEIGHT_AFTER, WORD, rule_opening
from deduce.support.source import Source

_MARKED = ("parentheses", "semicolon", "colon", "hash")
_BRACKETED_WEIGHT = re.compile(r"[^#]*\[\s*[-+−]?[\d.][^\[\]]*\]\s*(?:[|#]|$)")
_LAST_NUMBER = re.compile(
    r"""[^#\[\]]*?(?:(?P<mark>[{<@=])\s*|(?<![^\s|,]))(?P<number>\d+(?:\.\d+)?(?:[eE]-?\d+)?)[^\w'"’”#\]]*(?:#|$)"""
)


class Verdict(NamedTuple):
    notation: str
    notes: tuple[str, ...] = ()  # another reading that is possible, though unlikely


class _Ending(NamedTuple):
    """An alternative whose end could be a weight."""

    line: int
    before: str
    weight: str

    @property
    def is_whole(self) -> bool:
        return not re.search(r"[.,/%eE]", self.weight)


def detect_notation(source: Source, tags: Set[str]) -> Verdict:
    """`tags` are the categories that a lexicon defines."""
    rule = re.compile(rf"\s*(?:\||{rule_opening()})")
    rules: dict[int, re.Match[str]] = {}
    for number, line in enumerate(source.lines, 1):
        if opening := rule.match(line):
            # A number in brackets has no other reading, so an ordinary file is decided at its first rule.
            if not opening["leading"] and _BRACKETED_WEIGHT.match(line, opening.end()):
                return Verdict("pcfg")
            rules[number] = opening
    if any(opening["leading"] for opening in rules.values()):
        return Verdict("weight-first")
    bodies = {number: opening.string[opening.end() :] for number, opening in rules.items()}
    return _by_endings(bodies, {opening["head"] for opening in rules.values()}.union(tags), source)


def _by_endings(bodies: dict[int, str], heads: set[str], source: Source) -> Verdict:
    if not any(re.search(r"\d", body) for body in bodies.values()):
        return Verdict("pcfg")
    endings = {notation: _endings(bodies, notation, heads) for notation in (*_MARKED, "weight-last")}
    for notation, (found, lacking) in endings.items():
        if found and (not lacking or notation == "parentheses"):
            return _unanimous(notation, found, heads, source)
    for notation, (found, lacking) in endings.items():
        # A whole number, or a number alone, is an everyday word: Digit -> 0 | 1.
        likely = [e for e in found if not e.is_whole and (notation in _MARKED or e.before)]
        is_usual = len(found) > len(lacking)
        if likely and is_usual:
            raise _missing_weight(notation, lacking, source)
        if likely or (notation in _MARKED and is_usual):
            line, _, weight = (likely or found)[0]
            return _plain_with_note(line, weight, f"say --dialect {notation}", source)
    return _by_last_numbers(bodies, source)


def _by_last_numbers(bodies: dict[int, str], source: Source) -> Verdict:
    """Weights in no notation that deduce knows, such as {0.5}, would otherwise pass for words."""
    numbers = {line: found for line, body in bodies.items() if (found := _LAST_NUMBER.match(body))}
    marked = [line for line, found in numbers.items() if found["mark"]]
    is_fractional = any("." in found["number"] for found in numbers.values())
    if len(numbers) == len(bodies) and (is_fractional or len(marked) == len(bodies)):
        raise _unknown_notation(next(iter(bodies)), source)
    for line in marked:
        if "." in numbers[line]["number"]:
            return _plain_with_note(line, numbers[line]["number"], "write it in [brackets]", source)
    return Verdict("pcfg")


def _plain_with_note(line: int, number: str, remedy: str, source: Source) -> Verdict:
    note = f"{number} is not read as a weight; {remedy} if it is one, or else say --dialect plain"
    return Verdict("pcfg", (f"{source.file}:{line}: warning: {note}",))


def _endings(bodies: dict[int, str], notation: str, heads: set[str]) -> tuple[list[_Ending], list[_Ending]]:
    """The alternatives that end in this notation's weight, and those that do not."""
    weight = WEIGHT_AFTER[notation]
    space = r"(?<!\S)" if notation == "weight-last" else ""
    ending = re.compile(rf"{space}(?:{weight})\s*(?:#.*)?\n")
    word_or_hash = re.compile(rf"(?<![^\s|])(?P<word>{WORD})|(?<!\S)\S*#\S*")

    def simplified(body: str) -> str:
        """With no comment, and no bar or # inside a word or a name."""
        hidden = word_or_hash.sub(lambda found: "''" if found["word"] else "x" if is_name(found) else found[0], body)
        return re.sub(rf"(?=#)(?!{weight}).*", "", hidden)

    def is_name(found: re.Match[str]) -> bool:
        return found[0] in heads and not ending.match(found.string, found.start())

    endings, lacking = [], []
    for line, body in bodies.items():
        if "#" in body or ("|" in body and re.search(r"""['"‘’“”„]""", body)):
            body = simplified(body + "\n")
        for alternative in re.split(r"\s\||\|\s", body.rstrip("\n")):
            if found := ending.search(alternative + "\n"):
                endings.append(_Ending(line, alternative[: found.start()].strip(), found[0].strip()))
            else:
                lacking.append(_Ending(line, alternative.strip(), ""))
    return endings, lacking


def _unanimous(notation: str, endings: list[_Ending], heads: set[str], source: Source) -> Verdict:
    """Every rule has the weight, or the notation is one that nobody writes by chance."""
    if notation == "weight-last":
        if all(ending.weight in heads for ending in endings):
            return Verdict("pcfg")
        last = {ending.before.split()[-1] if ending.before else "" for ending in endings}
        if len(endings) > 1 and len(last) == 1 and re.fullmatch(r"""[^\w'"‘’“”„]+""", last.pop()):
            raise _unknown_notation(endings[0].line, source)
    could_be_plain = {
        "hash": True,
        "weight-last": not any(re.search(r"""['"’”]$""", ending.before) for ending in endings),
        "colon": all(ending.before[-1:].isdigit() for ending in endings),
    }
    if could_be_plain.get(notation) and all(ending.is_whole for ending in endings):
        raise _two_readings(notation, endings[0], "every rule ends in a whole number", source)
    if notation == "weight-last" and not any(ending.before for ending in endings):
        raise _two_readings(notation, endings[0], "every rule is a number alone", source)
    return Verdict(notation)


def _two_readings(notation: str, ending: _Ending, cause: str, source: Source) -> SourceError:
    other = "comments" if notation == "hash" else "words"
    column = max(source.lines[ending.line - 1].rfind(ending.weight), 0) + 1
    place = source.place_at(ending.line, column, len(ending.weight))
    hint = f"say --dialect {notation} if they are weights, or --dialect plain if they are {other}"
    return SourceError(Diagnostic(place, f"this file has two readings: {cause}", hint))


def _missing_weight(notation: str, lacking: list[_Ending], source: Source) -> SourceError:
    rule = next((each for each in lacking if re.search(r"\d[.,/]\d", each.before)), lacking[0])  # a mistyped weight
    other = "comments" if notation == "hash" else "words"
    column = source.lines[rule.line - 1].rfind(rule.before) + 1
    place = source.place_at(rule.line, column, len(rule.before)) if column else source.place_at(rule.line)
    hint = f"add one, or say --dialect {notation} if it needs none, or --dialect plain if those numbers are {other}"
    message = f"this rule has no weight, but most rules have one, as in {NOTATIONS[notation]}"
    return SourceError(Diagnostic(place, message, hint))


def _unknown_notation(line: int, source: Source) -> SourceError:
    hint = f"write them as in {NOTATIONS['pcfg']}, or say --dialect plain if they are words"
    message = "every rule seems to end in a weight, in a notation that deduce does not read"
    return SourceError(Diagnostic(source.place_at(line), message, hint))
