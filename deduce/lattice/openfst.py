"""The reader of OpenFst's text format, on which Kaldi's and k2's are built.

An arc is `FROM TO WORD [COST]` in an acceptor and `FROM TO INPUT OUTPUT [COST]` in a transducer. A final state
is `STATE [COST]`. OpenFst is told which kind it has by a flag; here the arcs themselves may show it.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from deduce.lattice.columns import Column, Table
from deduce.lattice.graph import Arcs, WrittenArcs, WrittenGraph
from deduce.lattice.groups import Flags, Floats, first_row, grouped
from deduce.lattice.reading import EMPTY_LABELS, KINDS, Reading


class Layout(NamedTuple):
    """The columns of an arc that hold its word and its weight, counted from 0."""

    word: int
    weight: int


ACCEPTOR, TRANSDUCER = Layout(2, 3), Layout(3, 4)
_NUMBERED_ACCEPTOR = Layout(2, 4)
# Wider than a number, so that a mistyped cost is reported and does not turn the file into a transducer.
_COST_OPENING = re.compile(r"[-+−]?[.,]?\d")
_COST_NAME = re.compile(r"[-+−]?(?:inf|infinity|nan|badnumber|∞)", re.IGNORECASE)
_LAYOUT = "a line is FROM TO WORD [COST], FROM TO INPUT OUTPUT [COST], or STATE [COST]"
_SETTLE = "say --lattice-format acceptor or --lattice-format transducer"


def read_openfst(rows: Table, reading: Reading) -> WrittenGraph:
    check_rows(rows)
    arcs = arcs_of(rows)
    notes: list[str] = []
    if reading.format in KINDS:
        layout = ACCEPTOR if reading.format == "acceptor" else TRANSDUCER
        if odd := arcs[(arcs.widths <= layout.word) | (arcs.widths > layout.weight + 1)]:
            raise odd.last.field(0).error(
                f"no arc of this kind, {reading.format}, has {odd.widths[0]} columns", _LAYOUT
            )
    elif _outputs_number_the_inputs(arcs, reading):
        if reading.symbols is None:
            remedy = "--symbols confirms it; if not, " + _SETTLE
            notes.append(arcs.field(0, 3).note(f"the fourth column is read as the numbers of the words; {remedy}"))
        layout = _NUMBERED_ACCEPTOR
    else:
        layout = _layout_of(arcs, notes)
    return graph_of(rows, layout, reading, notes=notes)


def check_rows(rows: Table) -> None:
    """Refuses the first line that can be neither an arc nor a final state."""
    wide = first_row(rows.widths > 5)
    _states((rows if wide is None else rows[: wide + 1]).column(0))
    if wide is not None:
        raise rows.field(wide, 5).error(f"this line has {rows.widths[wide]} columns, and the most is 5", _LAYOUT)


def arcs_of(rows: Table) -> Table:
    return rows[rows.widths > 2]


def graph_of(
    rows: Table,
    layout: Layout,
    reading: Reading,
    score: Callable[[Column], Floats] | None = None,
    empty: str | None = None,
    notes: Sequence[str] = (),
) -> WrittenGraph:
    """Builds the graph whose arcs have this layout. `score` reads weights, by default as single costs.

    `empty` is one more label that is no word.
    """
    is_arc, notes = rows.widths > 2, list(notes)
    is_weighted = rows.widths == np.where(is_arc, layout.weight + 1, 2)
    if score is None and is_weighted.any():
        refuse_scales(rows, reading)
    arcs, sources = rows[is_arc], rows.column(0)
    labels = arcs.column(layout.word).distinct
    words = _words(labels.fields, reading, empty, notes)
    names, states = _states(sources + arcs.column(1)).distinct
    starts, ends = states[: len(rows)], states[len(rows) :]
    scores = np.zeros(len(rows))
    scores[is_weighted] = (score or _costs)(rows[is_weighted].last)
    finals: dict[int, float] = {}
    final_rows = (~is_arc).nonzero()[0].tolist()
    for row, state, final in zip(final_rows, starts[~is_arc].tolist(), scores[~is_arc].tolist(), strict=True):
        if finals.setdefault(state, final) != final:
            message = f"state {sources.text(row)} is already final, with another cost"
            raise sources.field(row).error(message, "keep one of the lines")
    if not finals:
        raise rows.field(-1, 1).error("the lattice has no final state", "put each final state on a line of its own")
    columns = Arcs.of(words, labels.numbers, starts[is_arc], ends, scores[is_arc])
    written = WrittenArcs(columns, list(names), lambda arc: arcs.field(arc, 0).place)
    return WrittenGraph(int(starts[0]), written, finals, sources.field(0).place, notes)


def refuse_scales(rows: Table, reading: Reading) -> None:
    if {reading.acoustic_scale, reading.lm_scale} - {None, 1}:
        hint = "leave out --acoustic-scale and --lm-scale"
        raise rows.field(0, 0).error("this lattice's arcs have one weight each, not two that could be scaled", hint)


def _states(column: Column) -> Column:
    return column.digits("a state", _LAYOUT)


def _costs(column: Column) -> Floats:
    comma_hint = "write one number, with a decimal point; or for Kaldi's two costs, say --lattice-format kaldi"
    return column.bounded(0.0 - column.numbers("a cost", comma_hint))


def _outputs_number_the_inputs(arcs: Table, reading: Reading) -> bool:
    """Tells what `fstprint` makes of an acceptor that has a symbol table: each word, and then its number."""
    if (arcs.widths < 4).any():
        return False
    inputs, outputs = arcs.column(2), arcs.column(3)
    if not outputs.is_whole_number.all() or inputs.is_whole_number.all():
        return False
    outputs = outputs.digits("a label")
    unlike = grouped(inputs.distinct.numbers, outputs.distinct.numbers).leaders
    pairs = list(zip(inputs[unlike], outputs[unlike], strict=True))
    if reading.symbols is not None:
        return all(reading.symbols.get(number) == word for word, number in pairs)
    is_table = len(inputs.distinct.fields) == len(outputs.distinct.fields) == len(pairs)
    # People type whole costs too, but seldom with tabs, and never before a further column.
    is_printed = bool((arcs.widths == 5).any() or inputs.lines.partition("\t").found.all())
    return is_table and is_printed and all((w.casefold() in EMPTY_LABELS) == (n == "0") for w, n in pairs)


def _layout_of(arcs: Table, notes: list[str]) -> Layout:
    """Decides for the whole file whether a fourth column holds costs or output labels."""
    short, long = arcs[arcs.widths == 3], arcs[arcs.widths == 5]
    if short and long:
        message = f"this arc has 3 columns, as in an acceptor, but line {long.field(0, 0).line} has 5"
        raise short.field(0, 2).error(f"{message}, as in a transducer", _LAYOUT)
    if short or not arcs:
        return ACCEPTOR
    doubtful = arcs[arcs.widths == 4]
    third, fourth = doubtful.column(2), doubtful.column(3)
    # A whole number may be either, and so may a copy of the third column.
    is_telling, is_copy = ~fourth.is_whole_number, third.equals(fourth)
    is_cost = _is_meant_as_cost(fourth)
    label, cost = fourth.first(is_telling & ~is_cost), fourth.first(is_telling & is_cost & ~is_copy)
    if long:
        if cost and not label:
            message = f"this arc has 5 columns, as in a transducer, but line {cost.line} ends in the cost {cost.text}"
            hint = f"a word cannot hold a space; if {cost.text} is a word, say --lattice-format transducer"
            raise long.field(0, 3).error(message, hint)
        return TRANSDUCER
    if label and cost:
        message = f"the fourth column holds the word {label.text!r} here, but the cost {cost.text} on line {cost.line}"
        raise label.error(message, "correct the cost, or say --lattice-format transducer")
    if label or is_copy.all():
        return TRANSDUCER
    if cost or all(text == "0" for text in fourth):  # as output labels, these would leave no word at all
        return ACCEPTOR
    if (third.is_whole_number | is_copy).all():
        raise fourth.field(0).error("the fourth column could hold an acceptor's costs or a transducer's words", _SETTLE)
    notes.append(
        fourth.field(0).note(f"the whole numbers in the fourth column are read as costs; to be sure, {_SETTLE}")
    )
    return ACCEPTOR


def _is_meant_as_cost(column: Column) -> Flags:
    # Costs may all differ, but their first three characters seldom do.
    is_cost = Column(column.passage, column.starts, np.minimum(column.starts + 3, column.ends)).where(
        _COST_OPENING.match
    )
    is_cost[~is_cost] = column[~is_cost].where(_COST_NAME.fullmatch)
    return is_cost


def _words(labels: Column, reading: Reading, empty: str | None, notes: list[str]) -> list[str | None]:
    """Gives each label its word. If all are numbers, 0 is the empty one; among spelt labels, a number is a word."""
    texts = list(labels)
    real = labels[np.array([text != empty for text in texts], bool)]
    spelt = dict(zip(real, _spelt_numbers(real, reading, notes), strict=True)) if real.is_whole_number.all() else {}
    return [None if text == empty else reading.word_of(spelt.get(text, text)) for text in texts]


def _spelt_numbers(labels: Column, reading: Reading, notes: list[str]) -> list[str]:
    symbols = reading.symbols
    if symbols is None and labels:
        remedy = "--symbols names their table; if they are the words, add an <eps> arc"
        notes.append(labels.field(0).note(f"every label is a number, so 0 is read as empty; {remedy}"))
    spelt = []
    for row, (text, number) in enumerate(zip(labels, labels.digits("a label"), strict=True)):
        if number == "0":
            spelt.append("")
        elif symbols is None or number in symbols:
            spelt.append(text if symbols is None else symbols[number])
        else:
            raise labels.field(row).error(f"the symbol table has no label {number}", "give the lattice's own table")
    return spelt
