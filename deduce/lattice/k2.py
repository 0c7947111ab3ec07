"""The reader of k2's text form. It looks like OpenFst's, but has scores for costs, and ends each path with -1."""

import numpy as np

from deduce.lattice.columns import Table
from deduce.lattice.graph import WrittenGraph
from deduce.lattice.openfst import ACCEPTOR, TRANSDUCER, arcs_of, check_rows, graph_of, refuse_scales
from deduce.lattice.reading import Reading

_END = "-1"


def refuse_k2(rows: Table) -> None:
    """Refuses OpenFst text that may be k2's, since the two readings give each weight opposite signs."""
    if rows.widths[-1] > 1:
        return
    arcs = arcs_of(rows)
    final = rows[-1:].column(0)[np.zeros(len(arcs), int)]
    entering = arcs[arcs.column(1).equals(final)].column(2)
    if entering and all(label == _END for label in entering):
        message = "this looks like k2's form, in which -1 ends each path and the last column is a score, not a cost"
        hint = "say --lattice-format k2 if it is, or --lattice-format openfst if -1 is a word"
        raise entering.field(0).error(message, hint)


def read_k2(rows: Table, reading: Reading) -> WrittenGraph:
    refuse_scales(rows, reading)
    check_rows(rows)
    layout = TRANSDUCER if rows.widths.max() == 5 else ACCEPTOR
    if odd := rows[(rows.widths != 1) & (rows.widths != layout.weight + 1)]:
        hint = "each arc is FROM TO LABEL SCORE, or each is FROM TO INPUT OUTPUT SCORE"
        raise odd.last.field(0).error(f"this line has {odd.widths[0]} columns", hint)
    return graph_of(rows, layout, reading, lambda column: column.bounded(column.numbers("a score")), _END)
