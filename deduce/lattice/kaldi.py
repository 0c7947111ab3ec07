"""The reader of Kaldi's text archives: a key on a line of its own, a lattice, and a blank line, again and again.

A lattice is OpenFst text whose costs are pairs. A compact one is an acceptor with GRAPH,ACOUSTIC,ALIGNMENT; the other
kind is a transducer from transition ids to words, with GRAPH,ACOUSTIC. Archives of plain FSTs have single costs.
"""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

import numpy as np

from deduce.lattice.columns import Column, Table, is_number
from deduce.lattice.fields import Passage, has_content
from deduce.lattice.graph import WrittenGraph
from deduce.lattice.groups import Floats
from deduce.lattice.openfst import ACCEPTOR, TRANSDUCER, Layout, arcs_of, check_rows, graph_of, read_openfst
from deduce.lattice.reading import KINDS, Reading

_ALIGNMENT = re.compile(r"(?:\d++(?:_\d++)*+)?")
_LAYOUTS = {
    ACCEPTOR: "an arc of a compact lattice is FROM TO WORD GRAPH,ACOUSTIC,ALIGNMENT",
    TRANSDUCER: "an arc of this kind of lattice is FROM TO ID WORD GRAPH,ACOUSTIC",
}


def is_kaldi(opening: Passage) -> bool:
    """Tells whether the lone field on the first line is a key. A number may also be OpenFst's start state, if final."""
    rows = Table.of(opening)
    key, rest = rows.column(0).text(0), rows[1:]
    if not any("," in text for text in rest.last) and key in arcs_of(rest).column(0):
        hint = "say --lattice-format kaldi if it is a key, or --lattice-format openfst if it is a final start state"
        raise opening.first_content().error(f"this file has two readings: {key} may be a key or a state", hint)
    return bool(rest)


def kaldi_lattices(lines: Iterable[str], file: str) -> Iterator[Passage]:
    """Splits an archive at its blank lines."""
    first_line = 1
    for _, group in groupby(lines, str.isspace):
        own = list(group)
        if any(map(has_content, own)):
            yield Passage(own, file, first_line)
        first_line += len(own)


def read_kaldi(rows: Table, reading: Reading) -> WrittenGraph:
    """Reads the lines after the key."""
    check_rows(rows)
    arcs, weighted = arcs_of(rows), rows[(rows.widths == 2) | (rows.widths > 3)]
    first, has_comma, rest = weighted.last.partition(",")
    if not any(map(is_number, first[has_comma])):
        # Kaldi itself writes single costs only in transducers, whose labels are numbers.
        is_kaldis = arcs and (arcs.widths > 3).all() and (arcs.column(2) + arcs.column(3)).is_whole_number.all()
        if is_kaldis and reading.format not in KINDS:
            return graph_of(rows, TRANSDUCER, reading)
        return read_openfst(rows, reading)
    _, has_second, alignment = rest.partition(",")
    looks_compact = has_comma & ((weighted.widths == 4) | (has_second & ~alignment.partition(",").found))
    layout = ACCEPTOR if rows.widths.max() < 5 and any(map(is_number, first[looks_compact])) else TRANSDUCER
    if short := arcs[arcs.widths <= layout.word]:
        raise short.last.field(0).error("this arc has too few columns", _LAYOUTS[layout])
    return graph_of(rows, layout, reading, partial(_scores, layout=layout, reading=reading))


def _scores(weights: Column, layout: Layout, reading: Reading) -> Floats:
    first, has_comma, rest = weights.partition(",")
    second, has_second, alignment = rest.partition(",")
    is_right = has_second & ~alignment.partition(",").found if layout == ACCEPTOR else has_comma & ~has_second
    if odd := weights.first(~is_right):
        raise odd.error(f"expected Kaldi's two costs, not {odd.text!r}", _LAYOUTS[layout])
    if odd := alignment.first(~alignment.where(_ALIGNMENT.fullmatch)):
        raise odd.error("an alignment is whole numbers with _ between", _LAYOUTS[layout])
    graph, acoustic = first.numbers("the graph cost"), second.numbers("the acoustic cost")
    lm_scale = 1 if reading.lm_scale is None else reading.lm_scale
    acoustic_scale = 1 if reading.acoustic_scale is None else reading.acoustic_scale
    with np.errstate(over="ignore", invalid="ignore"):  # `bounded` refuses what these give
        scores = 0.0 - (graph * lm_scale + acoustic * acoustic_scale)
    scores[(graph == math.inf) | (acoustic == math.inf)] = -math.inf  # no scale brings such an arc back
    return weights.bounded(scores)
