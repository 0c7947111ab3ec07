"""Tells a file's format from its opening lines, and splits it into lattices, one at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from attrs import evolve

from deduce.errors import DeduceError
from deduce.lattice.columns import Table
from deduce.lattice.fields import Field, Passage, fields_in, has_content, unmarked
from deduce.lattice.graph import WrittenGraph
from deduce.lattice.k2 import read_k2, refuse_k2
from deduce.lattice.kaldi import is_kaldi, kaldi_lattices, read_kaldi
from deduce.lattice.openfst import read_openfst
from deduce.lattice.reading import KINDS, Reading
from deduce.lattice.slf import read_slf
from deduce.lattice.slf_records import header_of, is_from_srilm, is_slf, slf_lattices, utterance_of


class Entry(NamedTuple):
    """One lattice of a file, not yet read. An archive may have a key with no lattice, and so nothing to `read`."""

    name: str
    first: Field
    read: Callable[[], WrittenGraph] | None


def entries_in(texts: Iterable[str], file: str, reading: Reading) -> Iterator[Entry]:
    """Takes lines only as they are needed, so that an archive need not fit in memory."""
    rest, chosen = unmarked(texts), reading.format
    opening = _up_to(has_content, rest)
    if not any(map(has_content, opening)):
        raise DeduceError(f"{file}: the lattice is empty")
    if chosen in ("htk", "srilm") or (chosen is None and is_slf(opening[-1])):
        yield from _slf_entries(chain(opening, rest), file, reading)
        return
    if may_be_key := chosen in (None, *KINDS) and len(fields_in(opening[-1])) == 1:
        opening += _up_to(has_content, rest) + _up_to(str.isspace, rest)
    if chosen == "kaldi" or (may_be_key and is_kaldi(Passage(opening, file))):
        yield from _kaldi_entries(chain(opening, rest), file, reading)
        return
    whole = Passage(chain(opening, rest), file)
    rows = Table.of(whole)
    if chosen is None:
        refuse_k2(rows)
    yield Entry(file, whole.first_content(), partial(read_k2 if chosen == "k2" else read_openfst, rows, reading))


def _up_to(is_last: Callable[[str], bool], lines: Iterator[str]) -> list[str]:
    """Takes lines up to the first that passes the test, and that one too."""
    taken = []
    for line in lines:
        taken.append(line)
        if is_last(line):
            break
    return taken


def _slf_entries(lines: Iterable[str], file: str, reading: Reading) -> Iterator[Entry]:
    lattices = slf_lattices(lines, file)
    if not (first_two := list(islice(lattices, 2))):
        raise DeduceError(f"{file}: the lattice is empty")
    for own in chain(first_two, lattices):
        header, first = header_of(own), own.first_content()
        dialect = evolve(reading, format=reading.format or ("srilm" if is_from_srilm(header) else "htk"))
        name = file if len(first_two) == 1 else utterance_of(header) or f"{file}:{first.line}"
        yield Entry(name, first, partial(read_slf, own, dialect))


def _kaldi_entries(lines: Iterable[str], file: str, reading: Reading) -> Iterator[Entry]:
    for number, own in enumerate(kaldi_lattices(lines, file)):
        rows = Table.of(own)
        if rows.widths[0] == 1:
            key = rows.field(0, 0)
            yield Entry(key.text, key, partial(read_kaldi, rows[1:], reading) if len(rows) > 1 else None)
        elif number:
            hint = "in Kaldi's archives a blank line ends a lattice"
            raise own.first_content().error("expected a key on a line of its own", hint)
        else:  # a lattice that was cut out of its archive may lack its key
            yield Entry(file, own.first_content(), partial(read_kaldi, rows, reading))
