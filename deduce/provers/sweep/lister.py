"""Lists a sweep's proofs for the readers. A kernel finds them as rows of cells, and this gives their items nodes."""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from deduce.machine.records import Int32, Record, Shared, Struct, Vec, call_kernel, poll, routine
from deduce.provers.sweep.frame import Call
from deduce.readers.items import mixed
from deduce.readers.listing import Lister
from deduce.rules.inputs import WORD

_LN2 = math.log(2)
POSITION_BITS = 16  # the cell of an item in rows has its label, its start and its end
_POSITION_MASK = (1 << POSITION_BITS) - 1
NO_QUESTION = -1
_LEAST_RECENT, _MOST_PACKED_AXES = 1 << 10, 4
GOAL = 1  # its node. The input's words follow it, and then its ends


class Kind(IntEnum):
    """What a factor's cells say."""

    INDEXES = 0  # of a table's or an array's entry
    LABELLED = 1  # an item in rows
    OWN_ENTRY = 2  # the place of a word among the input's words, or of an end among its ends
    FACTS = 3  # the number of an entry in a list of facts or of instances


class Source(Struct):
    """How the cells of one tensor's entries are read."""

    kind: int
    relation: int
    question: int  # that lists an entry's proofs
    first: int  # of its axes, or of its entries' facts
    size: int  # its axes, or the facts in an entry


class Factor(Struct):
    source: int
    cell: int  # its first in the row


class Reading(Struct):
    """How one equation's rows are read."""

    clause: int
    first: int  # of its factors
    past: int


class _Recent(Struct):
    line: int  # its source and all its cells but the last, packed
    last: Int32
    node: Int32


class Legend(Record):
    """What is the same for every input of one kernel."""

    readings: Vec[Reading]
    factors: Vec[Factor]
    sources: Vec[Source]
    axes: Vec[int]  # which range of codes each has, or -1 if its indexes are the arguments themselves
    facts: Vec[Int32]  # the numbers of each entry's facts, or 0
    labels: Vec[Int32]  # [wide label, place]: an item with its positions 0, and then the places of its start and end
    first_narrow: int  # the narrow labels follow the wide
    wide_question: int
    narrow_question: int
    row_width: int
    most_given: int
    parts: int


class SweepLister(Lister):
    legend: Shared[Legend]
    function: int
    fixed: Vec[int]  # the kernel's two blocks
    block: Vec[int]
    codes: Vec[Int32]  # of the labels of all the ranges
    first_codes: Vec[int]  # by range
    first_end: int  # the node of the input's first end
    places: Vec[int]  # [node]: its question, and then its cells
    rows: Vec[int]
    weights: Vec[float]
    bounds: Vec[float]
    entered: Vec[Int32]
    recent: Vec[_Recent]  # for readers of whole forests, which meet each item many times. Its size is a power of two

    def list_proofs(self, node: int, margin: float) -> None:
        legend, place = self.legend, node * (1 + self.legend.most_given)
        if self.places[place] == NO_QUESTION:
            return
        if margin == math.inf and len(self.recent) < 2 * self.items.count:
            size = max(_LEAST_RECENT, 4 * len(self.recent))
            self.recent.clear()
            self.recent.pad(size)
        self.bounds.stretch(2)
        self.bounds[0] = margin
        self.block[Call.QUESTION], self.block[Call.BOUNDS] = self.places[place], self.bounds.address
        self.block[Call.GIVEN] = self.places.address + (place + 1) * self.places.EACH
        room = 256
        while True:
            room = max(room, len(self.weights) // legend.parts)
            self.rows.stretch(room * legend.row_width)
            self.weights.stretch(room * legend.parts)
            self.block[Call.ROWS], self.block[Call.VALUES] = self.rows.address, self.weights.address
            self.block[Call.ROOM] = room
            if (count := call_kernel(self.function, self.fixed.address, self.block.address)) <= room:
                break
            room = 2 * count
        self.next_log = self.bounds[1]
        self.logs.stretch(count)
        for number in range(count):
            if legend.parts == 1:
                self.logs[number] = self.weights[number]
            else:
                self.logs[number] = math.log(self.weights[2 * number]) + self.weights[2 * number + 1] * _LN2

    def open_proof(self, number: int) -> None:
        legend, row = self.legend, number * self.legend.row_width
        reading = legend.readings[self.rows[row]]
        self.clause = reading.clause
        self.children.clear()
        for place in range(reading.first, reading.past):
            factor = legend.factors[place]
            source, cell = legend.sources[factor.source], row + factor.cell
            if source.kind == Kind.OWN_ENTRY:
                self.children.append(self.rows[cell] + (GOAL + 1 if source.relation == WORD else self.first_end))
            elif source.kind == Kind.FACTS:
                first = source.first + self.rows[cell] * source.size
                for fact in range(first, first + source.size):
                    if legend.facts[fact]:
                        self.children.append(-legend.facts[fact])
            else:
                self.children.append(self._recent_node(factor.source, cell))

    def _recent_node(self, number: int, cell: int) -> int:
        """Looks among the recent nodes first, where neighbours along the last axis lie together."""
        source = self.legend.sources[number]
        if not self.recent or source.size > _MOST_PACKED_AXES:
            return self.node_at(source, cell)
        if source.kind == Kind.LABELLED:
            line, last = ~(self.rows[cell] >> POSITION_BITS), self.rows[cell] & _POSITION_MASK
        else:
            line, last = number + 1, self.rows[cell + source.size - 1] if source.size else 0
            for axis in range(source.size - 1):
                if self.rows[cell + axis] & ~_POSITION_MASK:
                    return self.node_at(source, cell)
                line = line << POSITION_BITS | self.rows[cell + axis]
        recent = self.recent[(mixed(0, line) >> 32) + last & len(self.recent) - 1]
        if recent.line != line or recent.last != last:
            recent.node = self.node_at(source, cell)
            recent.line, recent.last = line, last
        return recent.node

    def forget(self) -> None:
        """Makes ready for another input that has no words."""
        relation = self.items.cell(GOAL, 0)
        self.items.forget()
        self.items.cells[self.items.draft()] = relation
        self.items.enter_draft()
        self.listed = 0
        self.recent.clear()

    def first_cells(self, nodes: Any) -> Any:
        """Tells Python where some items in rows are."""
        return self.places.view()[nodes * np.int64(1 + self.legend.most_given) + 1]

    @routine
    def enter_given(self) -> None:
        """Calls the items' own routine, which then need not be compiled apart."""
        self.items.enter_given()

    @routine
    def enter_rows(self, source: int, width: int) -> None:
        """Finds the node for each of the rows that Python has given, which hold one entry's cells each."""
        self.entered.clear()
        self.listed = 0
        for row in range(0, len(self.rows), width):
            self.entered.append(self.node_at(self.legend.sources[source], row))
            poll(1)

    def node_at(self, source: Source, cell: int) -> int:
        items, legend = self.items, self.legend
        draft, known = items.draft(), items.count
        question, cells = source.question, source.size
        if source.kind == Kind.LABELLED:
            packed, cells = self.rows[cell], 1
            start, end = packed >> POSITION_BITS & _POSITION_MASK, packed & _POSITION_MASK
            question = legend.narrow_question if start == end else legend.wide_question
            label = ((packed >> 2 * POSITION_BITS) + (legend.first_narrow if start == end else 0)) * (items.width + 2)
            for place in range(items.width):
                items.cells[draft + place] = legend.labels[label + place]
            items.cells[draft + legend.labels[label + items.width]] = start
            items.cells[draft + legend.labels[label + items.width + 1]] = end
        else:
            items.cells[draft] = source.relation
            for axis in range(source.size):
                index, codes = self.rows[cell + axis], legend.axes[source.first + axis]
                items.cells[draft + 1 + axis] = index if codes < 0 else self.codes[self.first_codes[codes] + index]
        node = items.enter_draft()
        if node > known:
            place = node * (1 + legend.most_given)
            self.places.stretch(place + 1 + legend.most_given)
            self.places[place] = question
            for axis in range(cells):
                self.places[place + 1 + axis] = self.rows[cell + axis]
        return node
