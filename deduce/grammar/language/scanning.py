"""A rough pass over a file's lines, before its notation is known: which notation it needs, and which names to mask."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from deduce.errors import Diagnostic, SourceError
from deduce.grammar.dialects import Dialect
from deduce.grammar.terminals import ARROW, rule_opening
from deduce.support.characters import as_letters
from deduce.support.source import Source

_HAS_ARROW = re.compile(ARROW).search
_INCLUDE = re.compile(rf"(?m)^[^\S\n]*%[^\S\n]*include\b(?![^\S\n]*{ARROW})")
_MAY_HAVE_A_SIGN = re.compile(r"[?*+(/\\{]|\[[^\]\[]*=|\[\s*-[^\d.]|[^\s=-]>['\"]|['\"]<").search
_ORDINARY_NAME = re.compile(r"[^\W\d]\w*|<[^<>\s]+>").fullmatch
_NAME_BEFORE_FEATURES = re.compile(rf"\s*(?:[\d.]\S*\s+)?([^\s\[/|]+?)\s*(?:[\[/]|{ARROW})")
_AFTER_A_NAME = re.compile(rf"[\s|\[)/]|$|(?<=>)[<'\"]|[?*+](?![\w$])|{ARROW}").match
_PATTERN = re.compile(r"/(?:\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\\s])*+\]|[^/\\\s\[])++/(?![^\s|\[#)?*+;:])")
_IS_REGULAR = re.compile(r"\\[wWdDpP]|[\w.)][*+{]|\w\|\w").search  # unlike /a/ or /a?/, which may be phonemes
_FORMULA = re.compile(r"<.*?(?<!-)>")
_RUN, _ENDS_A_NAME = re.compile(r"\S+").match, re.compile(r"[\w\]]").match
_PART = re.compile(
    r"""(?P<word>(?<![\w'])(?:'(?:\\.|[^'\\])++'|"(?:\\.|[^"\\])++"|[‘“„][^’”“‘]++[’”“‘])(?!\w))"""
    r"|(?P<comment>#.*)"
    r"|(?P<rule_name>(?<!\\u)\{\s*[^\W\d][\w-]*\s*\}(?![^\s|\[#)]))"
    r"|(?P<weight>[\[(]\s*+[-+−]?[\d.][-+\d.,/eE%\s]*+[\])]|(?<=\s)\[-[Ii]nf(?:inity)?\])"
    rf"|(?P<gap>(?:\s|\||{ARROW})+|\()"
    r"|(?P<other>\w+|.)"
)
# These read a line in which words, patterns, weights and names that have rules are replaced by their marks.
_VARIABLE = re.compile(r"\[[^\]\[]*?[=\[,]\s*\?[^\W\d]|=\s*\?\w+\s*[,\]]|[\w\]]/\?[^\W\d]")
_FEATURE = re.compile(r"\[[^\]\[]*?\w\s*=|[\[,]\s*[-+][^\W\d]\w*\s*[,\]]")
_OPERATOR = re.compile(r"ⓡ|[ⓦⓟⓝⓧ)][?*+](?![\w$])|\s\\\s*$|ⓦⓝ|ⓝⓦ")
_GROUP = re.compile(r"(?<![^\s|(>→=ⓦⓟ])\([^()]*\)")
_BUNDLE = re.compile(r"(?<=[^\s'\"’”)?*+])\[(?!\s*[-+−]?[\d.])(?:[^\[\]]|\[[^\[\]]*+\])*+\]")
_MARKS = {"word": "ⓦ", "pattern": "ⓟ", "name": "ⓝ", "weight": " ⓧ", "rule_name": "ⓡ", "formula": "x", "comment": ""}


class Signs(NamedTuple):
    """What a file needs beyond plain rules."""

    features: bool = False
    operators: bool = False  # or patterns, rules' names, continued lines, or words that touch names


def needs_language(source: Source, dialect: Dialect, tags: Set[str]) -> bool:
    """Tells whether a file has features, includes, operators or patterns. `tags` are a lexicon's categories."""
    if declares_features(source, dialect) or ("include" in source.text and _INCLUDE.search(source.text)):
        return True
    if dialect.words == "bare":
        return False
    return any(signs_in(source, tags, is_quoted=bool(tags or dialect.words)))


def declares_features(source: Source, dialect: Dialect) -> bool:
    if dialect.features is None:
        return source.file.lower().endswith((".fcfg", ".fcfg.gz"))
    return dialect.features == "features"


def is_like_features(name: str) -> bool:
    return "[" in name and bool(_FEATURE.search(as_letters(name)))


def has_variable(name: str) -> bool:
    return "?" in name and bool(_VARIABLE.search(as_letters(name)))


def has_arrows(source: Source) -> bool:
    """Tells a file of rules with arrows, or of none at all, from one in columns."""
    lines = [line for line in source.lines if line.strip()[:1] not in ("", "#", "%", "|")]
    return 2 * sum(bool(_HAS_ARROW(line)) for line in lines) >= len(lines) or any(map(_is_continued, lines))


def heads_of(source: Source, *, has_features: bool) -> set[str]:
    """Finds the names that have rules. With features a name stops at its brackets or its slash."""
    if has_features:
        lines = (line for line, follows in _lines(source) if not follows and _HAS_ARROW(line))
        found = (_NAME_BEFORE_FEATURES.match(line) for line in lines if not line.lstrip().startswith("#"))
        return {name[1] for name in found if name}
    return {found["head"] for found in re.finditer(rf"(?m)^[^\S\n]*{rule_opening()}", source.text)}


def signs_in(source: Source, others: Set[str], *, is_quoted: bool) -> Signs:
    """Looks for what no plain grammar has. `others` are the names that have rules in other files."""
    lines = [line for line, follows in _lines(source) if _MAY_HAVE_A_SIGN(line) and (follows or _is_rule(line))]
    if not lines or not has_arrows(source):
        return Signs()
    scanner = Scanner(heads_of(source, has_features=False) | others)
    operators, patterns = False, []
    for line in lines:
        parts = list(scanner.parts(line))
        marked = as_letters("".join(_MARKS.get(kind, text) for kind, text in parts))
        with_names = "".join(text if kind == "name" else _MARKS.get(kind, text) for kind, text in parts)
        if _FEATURE.search(marked) or has_variable(with_names):
            return Signs(features=True, operators=True)
        operators = operators or "ⓟ" in marked or bool(_OPERATOR.search(marked) or _GROUP.search(marked))
        patterns += [text for kind, text in parts if kind == "pattern"]
    is_quoted = is_quoted or any("[" in text for text in patterns)  # no bare word holds a square bracket
    if operators and not is_quoted:
        is_quoted = any(kind == "word" for line in source.lines if _is_rule(line) for kind, _ in scanner.parts(line))
    if not is_quoted and (regular := next((text for text in patterns if _IS_REGULAR(as_letters(text))), None)):
        _refuse_pattern_among_bare_words(regular, source, scanner)
        is_quoted = True
    return Signs(operators=operators and is_quoted)


def _refuse_pattern_among_bare_words(written: str, source: Source, scanner: "Scanner") -> None:
    """A file that quotes no word has patterns only if all its other symbols have rules."""
    rules = [(number, list(scanner.parts(line))) for number, line in enumerate(source.lines, 1) if _is_rule(line)]
    if any(kind == "other" and text[0].isalpha() for _, parts in rules for kind, text in parts):
        line = next((number for number, parts in rules if ("pattern", written) in parts), rules[0][0])
        place = source.place_at(line, max(source.lines[line - 1].find(written), 0) + 1, len(written))
        hint = "quote the other words if it is a pattern, or say --dialect bare if it is not"
        raise SourceError(Diagnostic(place, "this file has two readings: it has a pattern, but bare words", hint))


class Scanner:
    """Cuts lines into words, patterns, formulas, weights, comments, the names that have rules, and the rest."""

    def __init__(self, names: Set[str]) -> None:
        self._names = set(map(as_letters, names))
        self._lengths: dict[str, list[int]] = {}  # of the names with each initial, longest first
        for length, initial in sorted({(len(name), name[0]) for name in self._names if name}, reverse=True):
            self._lengths.setdefault(initial, []).append(length)

    def parts(self, line: str) -> Iterator[tuple[str, str]]:
        written, line = line, as_letters(line)
        at, depth, kind, last = 0, 0, "gap", ""
        last_closing = line.replace("->", "--").rfind(">")  # no formula opens after it
        patternless = 0  # where a run that is no pattern ends; trying each of its slashes would take quadratic time
        while at < len(line):
            is_remark = line[at] == "#" and (last == "weight" or not (last or _is_rule(line)))
            may_open_name = kind == "gap" or line[at] == "<"
            may_open_pattern = line[at] == "/" and at >= patternless and not _ENDS_A_NAME(line[at - 1 : at])
            if may_open_name and not depth and not is_remark and (name := self._name_at(line, at)):
                kind, text = "name", name
            elif depth and line[at] == "<" and at < last_closing and (found := _FORMULA.match(line, at)):
                kind, text = "formula", found[0]
            elif may_open_pattern and (found := _PATTERN.match(line, at)):
                kind, text = "pattern", found[0]
            else:
                if may_open_pattern and (run := _RUN(line, at)):
                    patternless = run.end()
                found = _PART.match(line, at)
                assert found is not None
                kind, text = str(found.lastgroup), found[0]
                depth = max(0, depth + (text == "[") - (text == "]"))
            yield kind, written[at : at + len(text)]
            at += len(text)
            last = last if text.isspace() else kind

    def masked(self, source: Source) -> str:
        """Overwrites each use of an odd name with as many letters, so that every token keeps its place."""
        if all(map(_ORDINARY_NAME, self._names)):
            return source.text

        def mask(kind: str, text: str) -> str:
            return "x" * len(text) if kind == "name" and not _ORDINARY_NAME(as_letters(text)) else text

        return "\n".join("".join(mask(*part) for part in self.parts(line)) for line in source.lines)

    def without_signs(self, source: Source) -> Source:
        """Gives a copy in which nothing in a group, a pattern or a bundle can pass for a weight."""

        def simplified(line: str) -> str:
            kept, depth = [], 0
            for kind, text in self.parts(line):
                depth += text == "(" and kind != "name"
                kept.append("" if depth or kind in ("rule_name", "formula") else "'x'" if kind == "pattern" else text)
                if depth and text == ")" and kind != "name":
                    kept[-1], depth = "'x'" * (depth == 1), depth - 1
            return _BUNDLE.sub("", "".join(kept))

        return source.edited("\n".join(simplified(line) if _MAY_HAVE_A_SIGN(line) else line for line in source.lines))

    def _name_at(self, line: str, at: int) -> str | None:
        ends = (at + length for length in self._lengths.get(line[at], ()) if at + length <= len(line))
        return next((line[at:end] for end in ends if _AFTER_A_NAME(line, end) and line[at:end] in self._names), None)


def _lines(source: Source) -> Iterator[tuple[str, bool]]:
    """Yields each line, and whether it follows one that ends in a backslash."""
    follows = False
    for line in source.lines:
        yield line, follows
        follows = _is_continued(line) and (follows or _is_rule(line))


def _is_continued(line: str) -> bool:
    return line.rstrip().endswith("\\")


def _is_rule(line: str) -> bool:
    opening = line.lstrip()
    if opening.startswith("#"):
        return bool(re.match(rf"#(?:[|^]\S*)?\s*{ARROW}", opening))
    return opening.startswith("|") or bool(_HAS_ARROW(line))
