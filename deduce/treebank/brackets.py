"""Finds the bracketed trees in a text, as they are written, and the stretches that are malformed.

The text is cut before each line that starts at the left margin, and each block is read by itself. So a tree that
lacks a ) cannot swallow its neighbours, and reading can go on after it. A line that no sentence would start with is not
cut off from a tree that it completes.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from attrs import frozen

from deduce.errors import Diagnostic, SourceError
from deduce.model.tree import Tree
from deduce.support.files import ENCODING_HINT, require_text
from deduce.support.source import Source
from deduce.treebank.transforms import ROOTS

EXAMPLE = "a tree looks like (S (NP John) (VP sleeps))"

_PLAIN_ATOM = r"[^\s()]"
# A bracket is part of a word after a backslash, and in Sejong's morphemes (/SS and )/SS.
_ESCAPED_ATOM = r"(?:\\[()]|[^\s()])"
_SEJONG_ATOM = r"(?:(?<=[\s+])[()](?=/S[A-Z]\b)|[^\s()])"
_SEJONG_BRACKET = re.compile(r"/S[A-Z]\b(?<=[\s+][()]/S[A-Z])")
_BETWEEN_TREES = re.compile(
    r"""
      (?P<blank>^[^\S\n]*+\n)
    | [^\S\n]++ | \n | \ufeff                           # files joined by `cat` have byte order marks inside
    | (?P<no_parse>
          \(\s*+\) | \(\s*+[^\s()]*+\s*+\(\s*+\)\s*+\)
        | ^(?:NONE|SENTENCE_SKIPPED_OR_UNPARSABLE|No\ parse\ for:.*)[^\S\n]*+$
      )
    | (?:\#|;|\*x\*).*                                  # comments; Sejong gives each sentence after a ;
    | ^(?:C[FP][0-9]++-[0-9]|Sentence\ skipped:).*      # Floresta's headers, and the Stanford parser's excuse
    | <[A-Za-z][^<>\n]*+>[^<(\n]*+</[^<>\n]*+>          # an SGML element that holds no tree
    | <[A-Za-z/!?][^<>\n]*+>
    | -?[0-9][\w.:+-]*+[^\S\n]*+(?=\()                  # a sentence's number or score
    """,
    re.VERBOSE | re.MULTILINE,
)
_TEI_HEADER = re.compile(r"<teiHeader\b.*?(?:</teiHeader>|\Z)", re.DOTALL)
_INDENT = re.compile(r"\n([^\S\n]*+)[(0-9]")
_LABEL = re.compile(r"\(\s*+([^\s()]*+)")
_TAG = re.compile(r"\s*+\([^()]*+\)")


@frozen
class Found:
    """A tree, the line that it starts on, and its text. The tree is None for a mark that there is no parse."""

    tree: Tree | None
    line: int
    text: str


@frozen
class Blank:
    """An empty line between trees."""

    line: int


@frozen
class Malformed:
    """The lines from `line` to `last_line`, which hold a mistake."""

    line: int
    last_line: int
    mistake: Diagnostic


def scan(source: Source) -> list[Found | Blank | Malformed]:
    """Reads a file. A mistake is raised only where there is no telling where the next tree starts."""
    text = _TEI_HEADER.sub(lambda header: re.sub(r"[^\n]", " ", header[0]), source.text)
    scanner = _Scanner(source, text, _atom_of(text))
    parts = list(scanner.blocks())
    if not any(isinstance(part, Malformed) for part in parts):
        return parts
    unbroken: list[Found | Blank | Malformed] = []
    try:
        for part in scanner.read(0, len(text), 1):
            unbroken.append(part)
    except _Mistake as mistake:
        if scanner.continues_at_margin(unbroken):
            raise SourceError(mistake.diagnostic) from None
        return parts
    return unbroken if scanner.continues_at_margin(unbroken) else parts


def scan_as_printed(source: Source) -> list[Found]:
    """Reads trees as `str(tree)` prints them, however they are laid out, and raises the first mistake."""
    try:
        parts = list(_Scanner(source, source.text, _PLAIN_ATOM).read(0, len(source.text), 1))
    except _Mistake as mistake:
        raise SourceError(mistake.diagnostic) from None
    return [part for part in parts if isinstance(part, Found)]


def _atom_of(text: str) -> str:
    """The pattern for one character of a word. `(SYM \\)` is a backslash unless the file's brackets say otherwise."""
    if "\\(" in text or 0 < text.count("\\)") == text.count(")") - text.count("("):
        return _ESCAPED_ATOM
    return _SEJONG_ATOM if _SEJONG_BRACKET.search(text) else _PLAIN_ATOM


class _Mistake(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


class _Scanner:
    def __init__(self, source: Source, text: str, atom: str) -> None:
        self._source = source
        self._text = text
        self._has_escapes = atom == _ESCAPED_ATOM
        opening = rf"(?!{atom})\(" if atom == _SEJONG_ATOM else r"\("
        # A tag over its word is one token, which saves most of the work.
        self._token = re.compile(rf"{opening}\s*+([^\s()]*+)(?:\s++({atom}++)\s*+\))?|{atom}++|\)")
        margin = 0 if text.startswith("(") or "\n(" in text else min(map(len, _INDENT.findall("\n" + text)), default=0)
        self._at_margin = re.compile(rf"\n(?=[^\S\n]{{0,{margin}}}[^\s)])")

    def blocks(self) -> Iterator[Found | Blank | Malformed]:
        line = 1
        for start, end in pairwise(self._cuts()):
            try:
                yield from list(self.read(start, end, line))
            except _Mistake as mistake:
                last_line = line + self._text[start:end].rstrip().count("\n")
                yield Malformed(line, last_line, mistake.diagnostic)
                yield from map(Blank, range(last_line + 1, line + self._text.count("\n", start, end)))
            line += self._text.count("\n", start, end)

    def _cuts(self) -> Iterator[int]:
        """Gives the offsets at which blocks start, and the end of the text."""
        text = self._text
        margins = [0, *(found.end() for found in self._at_margin.finditer(text)), len(text)]
        doubtful: list[int] = []  # the lines that are part of the open tree, if they close it
        root, depth = None, 0
        for start, end in pairwise(margins):
            piece = text[start:end]
            if depth > 0 and _is_inner(piece, root):
                doubtful.append(start)
            else:
                yield from (*doubtful, start)
                doubtful, root, depth = [], _label_of(piece), 0
            depth += piece.count("(") - piece.count(")")
            if depth == 0:
                doubtful = []
        yield from (*doubtful, len(text))

    def continues_at_margin(self, parts: list[Found | Blank | Malformed]) -> bool:
        """Says whether these trees, matched by brackets alone, come from a file that does not indent its trees.

        If only a few have lines at the margin, or those lines all start as the tree does, they are trees that ran
        together: one lacks a ) and a later one has one too many.
        """
        trees = [part.text for part in parts if isinstance(part, Found)]
        wrapped = sum(len({_label_of(block) for block in self._at_margin.split(tree)}) > 1 for tree in trees)
        return 0 < len(trees) <= 2 * wrapped

    def read(self, position: int, end: int, line: int) -> Iterator[Found | Blank]:
        """Reads a stretch that starts on this line, outside any tree."""
        text = self._text
        while position < end:
            if between := _BETWEEN_TREES.match(text, position, end):
                after = between.end()
                if between.lastgroup:
                    yield Blank(line) if between["blank"] else Found(None, line, between[0])
            elif text[position] == "(":
                tree, after = self._tree(position, end, line)
                self._require_decoded(line, text[position:after])
                yield Found(tree, line, text[position:after])
            elif text[position] == ")":
                raise self._mistake(position, line, "this ) closes nothing", "remove it, or add the missing (")
            else:
                raise self._mistake(position, line, "text outside a tree", f"{EXAMPLE}; a comment starts with #")
            line += text.count("\n", position, after)
            position = after

    def _tree(self, start: int, end: int, line: int) -> tuple[Tree, int]:
        """Reads the tree that opens here, and says where it ends."""
        open_nodes: list[tuple[str, list[Tree | str]]] = []
        for token in self._token.finditer(self._text, start, end):
            label, word = token.groups()
            if word is not None:
                node = Tree(label, (_unescaped(word) if self._has_escapes else word,))
            elif label is not None:
                if not label and open_nodes:
                    hint = f"if it starts a tree, the one on line {line} lacks a )"
                    line += self._text.count("\n", start, token.start())
                    raise self._mistake(token.start(), line, "a bracket with no label inside a tree", hint)
                open_nodes.append((label, []))
                continue
            elif not open_nodes:
                raise self._mistake(start, line, "text outside a tree", EXAMPLE)
            elif token[0] == ")":
                label, children = open_nodes.pop()
                node = Tree(label, tuple(children))
            else:
                open_nodes[-1][1].append(_unescaped(token[0]) if self._has_escapes else token[0])
                continue
            if not open_nodes:
                return node, token.end()
            open_nodes[-1][1].append(node)
        hint = f"it lacks {len(open_nodes)} )"
        if end < len(self._text):
            next_line = line + self._text.count("\n", start, end)
            hint += f" before line {next_line}; indent that line if it is part of the tree"
        raise self._mistake(start, line, "this tree is never closed", hint)

    def _mistake(self, offset: int, line: int, message: str, hint: str) -> _Mistake:
        """Describes a mistake. The wrong encoding is a fault of the whole file, so that is raised at once."""
        place = self._source.place_at(line, offset - self._text.rfind("\n", 0, offset))
        require_text(place.line_text, self._source.place_at(line), ENCODING_HINT)
        return _Mistake(Diagnostic(place, message, hint))

    def _require_decoded(self, first_line: int, text: str) -> None:
        if not text.isascii() or "\0" in text:
            for number, line in enumerate(text.split("\n"), first_line):
                if not line.isprintable():
                    column = self._source.lines[number - 1].find(line) + 1
                    require_text(line, self._source.place_at(number, column), ENCODING_HINT)


def _label_of(block: str) -> str | None:
    found = _LABEL.search(block)
    return found and found[1]


def _is_inner(piece: str, root: str | None) -> bool:
    """Says whether a piece starts as no sentence would: with a tag, or without the wrapper that the open tree has."""
    if not piece.lstrip().startswith("(") or _label_of(piece) in ROOTS:
        return False
    return root in ROOTS or bool(_TAG.match(piece))


def _unescaped(word: str) -> str:
    return word.replace("\\(", "(").replace("\\)", ")")
