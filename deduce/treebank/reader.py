"""Reads files and folders of bracketed trees: treebanks, and what parsers print."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from attrs import evolve, frozen

from deduce.errors import DeduceError, Diagnostic, SourceError, printable, require_type
from deduce.model.conllu import ConlluSentence
from deduce.model.tree import Tree
from deduce.support.files import ENCODING_HINT, STANDARD_INPUT, PathName, is_stream, read_text, require_path
from deduce.support.ledger import will_read
from deduce.support.source import Source
from deduce.treebank.brackets import EXAMPLE, Blank, Found, Malformed, scan, scan_as_printed
from deduce.treebank.conllu import sentences_in
from deduce.treebank.crossing import with_positions
from deduce.treebank.detection import is_conllu
from deduce.treebank.foreign import refuse_foreign
from deduce.treebank.formats import PLAIN, Format, NotInFormat, format_named, possible_formats

_POSITION = re.compile(r"=(?<=[0-9]=)")  # spares most trees a look at each word
_log = logging.getLogger("deduce")


@frozen
class Entry:
    """A tree and where it starts. The tree is None for a sentence with no parse."""

    tree: Tree | None
    where: str


@frozen
class Gap:
    """A place that may stand for a sentence but has no tree: a skipped tree, or with no `reason` a blank line."""

    where: str
    reason: str | None = None


Trees = Iterable[Entry | Tree | None]


def entries(trees: Trees) -> Iterator[Entry]:
    """Gives trees that came from no file their number as a place."""
    require_type(trees, Iterable, "a list of trees")
    for number, tree in enumerate(trees, 1):
        if not isinstance(tree, Entry | Tree | None):
            raise DeduceError("expected trees; make them with read_treebank or Tree.from_string")
        yield tree if isinstance(tree, Entry) else Entry(tree, f"tree {number}")


class Treebank:
    """The trees of some files. Each pass reads them from the start, as they are asked for.

    `skipped` lists the malformed ones that the latest pass has met so far.
    A file whose format is in doubt is taken to be in `if_unsure`, or without that is refused.
    """

    def __init__(
        self,
        paths: Iterable[PathName],
        encoding: str,
        tree_format: str | None,
        skip_bad: bool,
        if_unsure: str | None = None,
    ) -> None:
        self.skipped: list[Gap] = []
        self._paths = list(paths)
        self._encoding = encoding
        self._format = None if tree_format is None else format_named(tree_format)
        self._if_unsure = None if if_unsure is None else format_named(if_unsure)
        self._skip_bad = skip_bad
        self._streams: dict[PathName, Source] = {}  # these can be read only once

    def __iter__(self) -> Iterator[Entry]:
        return (part for part in self._parts(blanks_suffice=False) if isinstance(part, Entry))

    def with_gaps(self, *, blanks_suffice: bool = False) -> list[Entry | Gap]:
        """Reads the trees and the gaps. With `blanks_suffice`, a file that has only gaps is no error."""
        return list(self._parts(blanks_suffice=blanks_suffice))

    def is_conllu(self) -> bool:
        """Tells whether the first file is CoNLL-U, and so has no bracketed trees."""
        sources = (self._source(file) for _, files in self._listed() for file in files)
        return any(is_conllu(source.file, source.lines) for source in islice(sources, 1))

    def as_conllu(self) -> Iterator[ConlluSentence]:
        for path, files in self._listed():
            is_empty = True
            for source in map(self._source, files):
                for sentence in sentences_in(source.lines, source.file):
                    is_empty = False
                    yield sentence
            if is_empty:
                raise DeduceError(f"there are no sentences in {'standard input' if path == '-' else path}")

    def _listed(self) -> list[tuple[PathName, list[PathName]]]:
        """Gives each path with the files that it stands for."""
        listed = [(path, _files_in(Path(path)) if os.path.isdir(path) else [path]) for path in self._paths]
        for _, files in listed:
            for file in files:
                will_read(file)
        return listed

    def _parts(self, *, blanks_suffice: bool) -> Iterator[Entry | Gap]:
        skipped: list[Gap] = []
        self.skipped = skipped
        for path, files in self._listed():
            has_trees, skipped_before = False, len(skipped)
            for file in files:
                for part in self._read_file(self._source(file)):
                    has_trees = has_trees or blanks_suffice or isinstance(part, Entry)
                    if isinstance(part, Gap) and part.reason:
                        skipped.append(part)
                    yield part
            if not has_trees:
                bad = skipped[skipped_before:]
                cause = f"all are malformed, as at {bad[0].where}: {bad[0].reason}" if bad else EXAMPLE
                raise DeduceError(f"there are no trees in {'standard input' if path == '-' else path}; {cause}")
        report_skipped(skipped, "malformed tree")

    def _source(self, file: PathName) -> Source:
        if file in self._streams:
            return self._streams[file]
        text = read_text(STANDARD_INPUT if file == "-" else file, self._encoding)  # type: ignore[arg-type]
        source = Source(text, "<stdin>" if file == "-" else str(file), ENCODING_HINT)
        if file == "-" or is_stream(file):
            self._streams[file] = source
        return source

    def _read_file(self, source: Source) -> Iterator[Entry | Gap]:
        refuse_foreign(source, takes_any_brackets=bool(self._format or self._if_unsure))
        parts = scan(source)
        tree_format = self._format or self._format_of(source, [part for part in parts if isinstance(part, Found)])
        for part in parts:
            where = f"{source.file}:{part.line}"
            if isinstance(part, Blank):
                yield Gap(where)
            elif isinstance(part, Malformed):
                yield self._skip(source, part)
            elif part.tree is None:
                yield Entry(None, where)
            else:
                try:
                    tree = part.tree
                    if _POSITION.search(part.text):
                        hint = f"if its words hold no positions, say --tree-format {PLAIN}"
                        tree = with_positions(tree, only_as_printed=self._format == format_named(PLAIN))
                    hint = f"the file is read as --tree-format {tree_format.name}"
                    if converted := tree_format.converted(tree):
                        yield Entry(converted, where)
                except NotInFormat as error:
                    mistake = Diagnostic(source.place_at(part.line), str(error), hint)
                    yield self._skip(source, Malformed(part.line, part.line + part.text.count("\n"), mistake))

    def _format_of(self, source: Source, trees: list[Found]) -> Format:
        formats = possible_formats("\n".join(found.text for found in trees))
        if len(formats) == 1:
            return formats[0]
        if self._if_unsure:
            return self._if_unsure
        names = " or ".join(each.name for each in formats)
        hint = "say which, as in --tree-format " + formats[0].name
        raise SourceError(Diagnostic(source.place_at(trees[0].line), f"these trees' format may be {names}", hint))

    def _skip(self, source: Source, bad: Malformed) -> Gap:
        if not self._skip_bad:
            raise SourceError(evolve(bad.mistake, hint=f"{bad.mistake.hint}; --skip-bad skips malformed trees"))
        lines = f"{bad.line}-{bad.last_line}" if bad.last_line > bad.line else bad.line
        return Gap(f"{source.file}:{lines}", bad.mistake.message)


def read_treebank(
    *paths: PathName, encoding: str = "utf-8", tree_format: str | None = None, skip_bad: bool = False
) -> Treebank:
    """Reads the trees in files and folders, in order. `-` is standard input."""
    for path in paths:
        require_path(path)
    return Treebank(paths, encoding, tree_format, skip_bad)


def report_skipped(skipped: list[Gap], noun: str) -> None:
    """Logs how many things were skipped, and each one's place and fault."""
    if skipped:
        places = "".join("\n  " + printable(f"{gap.where}: {gap.reason}") for gap in skipped)
        _log.warning("note: skipped %s %s%s%s", f"{len(skipped):,}", noun, "s" * (len(skipped) > 1), places)


def read_tree(text: str) -> Tree:
    require_type(text, str, "the text of a tree")
    trees = [found.tree for found in scan_as_printed(Source(text, "<tree>", ENCODING_HINT))]
    if len(trees) != 1 or trees[0] is None:
        raise DeduceError(f"expected one tree, not {sum(tree is not None for tree in trees)}; {EXAMPLE}")
    return with_positions(trees[0], only_as_printed=True) if _POSITION.search(text) else trees[0]


def _files_in(folder: Path) -> list[PathName]:
    def refuse(error: OSError) -> None:
        raise DeduceError(f"cannot read {error.filename}: {error.strerror}")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.upper().startswith((".", "README", "LICEN"))]
    kinds = ([file for file in files if suffix in file.name.lower()] for suffix in (".mrg", ".conllu"))
    return [*sorted(next(filter(None, kinds), files))]
