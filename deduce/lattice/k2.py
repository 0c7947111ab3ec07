"""The reader of k2's text form. It looks like OpenFst's, but has scores for costs, and ends each path with -1."""

from collections.abc import Sequence

from deduce.lattice.fields import Field, content
from deduce.lattice.graph import WrittenGraph
from deduce.lattice.openfst import ACCEPTOR_WORD, TRANSDUCER_WORD, graph_of, refuse_scales, row_of
from deduce.lattice.reading import Reading

_END = "-1"


def refuse_k2(lines: Sequence[Field]) -> None:
    """Refuses OpenFst text that may be k2's, since the two readings give each weight opposite signs."""
    *arcs, last = content(lines)
    final = last.split()
    entering = [arc for arc in arcs if len(row := arc.split()) > 2 and row[1:2] == final]
    if entering and all(arc.split()[2] == _END for arc in entering):
        message = "this looks like k2's form, in which -1 ends each path and the last column is a score, not a cost"
        hint = "say --lattice-format k2 if it is, or --lattice-format openfst if -1 is a word"
        raise entering[0].columns()[2].error(message, hint)


def read_k2(lines: Sequence[Field], reading: Reading) -> WrittenGraph:
    refuse_scales(lines[0], reading)
    rows = [row_of(line) for line in lines]
    width = max(map(len, rows))
    for row in rows:
        if len(row) not in (1, max(width, 4)):
            hint = "each arc is FROM TO LABEL SCORE, or each is FROM TO INPUT OUTPUT SCORE"
            raise row[-1].error(f"this line has {len(row)} columns", hint)
    column = TRANSDUCER_WORD if width == 5 else ACCEPTOR_WORD
    return graph_of(rows, column, reading, lambda field: field.bounded(field.number("a score")), _END)
