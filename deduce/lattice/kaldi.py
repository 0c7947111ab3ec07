"""The reader of Kaldi's text archives: a key on a line of its own, a lattice, and a blank line, again and again.

A lattice is OpenFst text whose costs are pairs. A compact one is an acceptor with GRAPH,ACOUSTIC,ALIGNMENT; the other
kind is a transducer from transition ids to words, with GRAPH,ACOUSTIC. Archives of plain FSTs have single costs.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from deduce.lattice.fields import Field, content
from deduce.lattice.graph import WrittenGraph
from deduce.lattice.openfst import ACCEPTOR_WORD, TRANSDUCER_WORD, Row, graph_of, read_openfst, row_of
from deduce.lattice.reading import KINDS, Reading

_ALIGNMENT = re.compile(r"(?:\d++(?:_\d++)*+)?")
_LAYOUTS = {
    ACCEPTOR_WORD: "an arc of a compact lattice is FROM TO WORD GRAPH,ACOUSTIC,ALIGNMENT",
    TRANSDUCER_WORD: "an arc of this kind of lattice is FROM TO ID WORD GRAPH,ACOUSTIC",
}


def is_kaldi(opening: Sequence[Field]) -> bool:
    """Tells whether the first line is a key. A number there may also be OpenFst's start state, if that is final."""
    (key, *more), *rows = (line.split() for line in content(opening))
    if more or not rows:
        return False
    if any(row[0] == key and len(row) > 2 for row in rows) and not any("," in row[-1] for row in rows):
        hint = "say --lattice-format kaldi if it is a key, or --lattice-format openfst if it is a final start state"
        raise next(content(opening)).error(f"this file has two readings: {key} may be a key or a state", hint)
    return True


def kaldi_lattices(lines: Iterable[Field]) -> Iterator[list[Field]]:
    """Splits an archive at its blank lines."""
    for is_blank, group in groupby(lines, lambda line: not line.text.strip()):
        if not is_blank and (entry := list(content(group))):
            yield entry


def key_of(entry: Sequence[Field]) -> Field | None:
    """Returns the key, which a lattice that was cut out of its archive may lack."""
    columns = entry[0].columns()
    return columns[0] if len(columns) == 1 else None


def read_kaldi(lines: Sequence[Field], reading: Reading) -> WrittenGraph:
    """Reads the lines after the key."""
    rows = [row_of(line) for line in lines]
    widths, arcs = set(map(len, rows)), [row for row in rows if len(row) > 2]
    with_pairs = [row for row in rows if len(row) in (2, 4, 5) and _is_pair(row)]
    if not with_pairs:
        # Kaldi itself writes single costs only in transducers, whose labels are numbers.
        is_kaldis = arcs and all(len(row) > 3 and row[2].is_whole_number and row[3].is_whole_number for row in arcs)
        if is_kaldis and reading.format not in KINDS:
            return graph_of(rows, TRANSDUCER_WORD, reading)
        return read_openfst(lines, reading)
    is_compact = 5 not in widths and any(len(row) == 4 or row[-1].text.count(",") == 2 for row in with_pairs)
    column = ACCEPTOR_WORD if is_compact else TRANSDUCER_WORD
    if short := next((row for row in arcs if len(row) <= column), None):
        raise short[-1].error("this arc has too few columns", _LAYOUTS[column])
    return graph_of(rows, column, reading, partial(_score, column=column, reading=reading))


def _is_pair(row: Row) -> bool:
    first, comma, _ = row[-1].text.partition(",")
    return bool(comma) and row[-1].part(0, first).is_number


def _score(field: Field, column: int, reading: Reading) -> float:
    texts = field.text.split(",")
    if len(texts) != (3 if column == ACCEPTOR_WORD else 2):
        raise field.error(f"expected Kaldi's two costs, not {field.text!r}", _LAYOUTS[column])
    if texts[2:] and not _ALIGNMENT.fullmatch(texts[2]):
        alignment = field.part(len(field.text) - len(texts[2]), texts[2])
        raise alignment.error("an alignment is whole numbers with _ between", _LAYOUTS[column])
    graph = field.part(0, texts[0]).number("the graph cost")
    acoustic = field.part(len(texts[0]) + 1, texts[1]).number("the acoustic cost")
    if math.inf in (graph, acoustic):  # no scale brings such an arc back
        return -math.inf
    scaled = (graph, reading.lm_scale), (acoustic, reading.acoustic_scale)
    return field.bounded(0.0 - sum(cost if scale is None else cost * scale for cost, scale in scaled))
