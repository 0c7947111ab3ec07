"""Writes the code that solves a cycle of labels over one span, by Gaussian elimination.

A cycle's matrix is eliminated again only when the weight of one of its edges has changed. It keeps only the chunks in
which the schedule has found that an entry may arise, so a sparse cycle may have thousands of labels.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from deduce.machine.arithmetic import Best, Value
from deduce.machine.code import LANES, Counter, Integer, Variable, Vector
from deduce.machine.views import View
from deduce.provers.sweep.rows.entries import RowEntries, Values
from deduce.provers.sweep.rows.joins import Join
from deduce.provers.sweep.rows.state import chunks_of
from deduce.provers.sweep.rows.work import Cell
from deduce.semirings.viterbi import ROUNDING


class Cycle:
    """The one that a label is in. With `is_reversed`, its edges are followed from head to source."""

    def __init__(self, entries: RowEntries, label: Integer, *, is_reversed: bool = False) -> None:
        self._entries, self._code, self._arithmetic = entries, entries.code, entries.arithmetic
        self._cycles, self._is_reversed = entries.state.cycles, is_reversed
        about = self._cycles.of_label[label]
        self.first, self.size = about.first, about.size
        self._first_edge, self._edges = about.first_edge, about.past_edge - about.first_edge
        self._matrices = entries.values(self._cycles.matrices)
        self._diagonal = self._matrices.chunk(about.memory)
        self._unknowns = self._diagonal.chunk(chunks_of(self.size))
        self._spare = self._unknowns.chunk(chunks_of(self.size))
        self._old = self._spare.chunk(chunks_of(self.size))
        self._new = self._old.chunk(chunks_of(self._edges))

    @contextmanager
    def members(self) -> Iterator[Integer]:
        with self._code.loop(self.first, self.first + self.size - 1) as label:
            yield label

    def solve(self, cell: Cell, loops: Sequence[Join], *, has_survivors: bool) -> None:
        """Adds to each member's value in the cell all that reaches it round the cycle."""
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        self._new.clear(self._edges)
        self._unknowns.clear(self.size)
        with self.members() as label, _only_survivors(cell, label, has_survivors):
            self._unknowns[label - self.first].set(cell[label].get())
            for loop in loops:
                with entries.instances(loop, cell.point(label)) as (inner, weight):
                    head = entries.integer(loop.equation.head.at[0], inner.names)
                    with _only_survivors(cell, head, has_survivors):
                        self._new[entries.integer(loop.serial, inner.names) - self._first_edge].add(weight)
        changed = Counter(code)
        with code.loop(0, chunks_of(self._edges) - 1) as chunk:
            new, old = self._new.chunk(chunk).get(LANES), self._old.chunk(chunk)
            same = reduce(Vector.__and__, [a == b for a, b in zip(new, old.get(LANES), strict=True)])
            changed.set(changed.now | (~same).bits())
            old.set(new, LANES)
        with code.when(changed.now != 0, likely=False):
            self._eliminate()
        self._substitute()
        with self.members() as label:
            cell[label].set(value := self._unknowns[label - self.first].get())
            if not self._is_reversed:
                cell.flag(label, arithmetic.is_present(value).bits())

    def _row(self, member: Integer) -> View:
        row: View = self._cycles.of_label[self.first + member]
        return row

    def _eliminate(self) -> None:
        """Finishes one row after another, each spread out in the spare one."""
        code, arithmetic, spare = self._code, self._arithmetic, self._spare
        rounding = self._gains() * ROUNDING if isinstance(arithmetic, Best) else None
        first = self._row(code.integer(0)).first_lower
        self._matrices.chunk(first).clear((self._row(self.size - 1).past_upper - first) * LANES)
        self._diagonal.clear(self.size)
        spare.clear(self.size)
        with code.loop(0, self._edges - 1) as edge:
            self._matrices[self._cycles.edges[self._first_edge + edge].place].add(self._new[edge].get())
        with code.loop(0, self.size - 1) as source:
            row = self._row(source)
            self._add_multiple(spare, row.first_lower, row.past_upper, arithmetic.one())
            spare[source].set(self._diagonal[source].get())
            with self._places(row.first_lower, row.first_upper) as (entry, pivot), code.when(pivot < source):
                entry.set(weight := self._taken(pivot))
                self._add_multiple(spare, self._row(pivot).first_upper, self._row(pivot).past_upper, weight)
            self._set_star(source, self._taken(source), rounding)
            with self._places(row.first_upper, row.past_upper) as (entry, head), code.when(head > source):
                entry.set(arithmetic.settled(arithmetic.times(self._taken(head), self._diagonal[source].get())))

    def _taken(self, member: Integer) -> Value:
        """Takes an entry out of the spare row."""
        value = self._arithmetic.settled(self._spare[member].get())
        self._spare[member].set(self._arithmetic.absent())
        return value

    def _set_star(self, member: Integer, loop: Value, rounding: Vector | None) -> None:
        if rounding:
            loop = (loop[0] - rounding,)
        elif is_in_doubt := self._arithmetic.is_in_doubt(loop):
            self._cycles.doubts += is_in_doubt.bits()
        self._diagonal[member].set(self._arithmetic.one())
        with self._code.when(self._entries.is_there(loop)):
            self._diagonal[member].set(self._arithmetic.settled(self._arithmetic.star(loop)))

    def _gains(self) -> Vector:
        """Adds up the greatest positive score of an edge into each member, as `viterbi.cycle_noise` takes it."""
        code, greatest = self._code, self._spare
        greatest.clear(self.size)
        with code.loop(0, self._edges - 1) as edge:
            (score,) = self._new[edge].get()
            greatest[self._cycles.edges[self._first_edge + edge].head].add(((score < math.inf).choose(score, 0),))
        total = Variable(code, [code.constant(0)])
        with code.loop(0, self.size - 1) as head:
            total.set([total.get()[0] + greatest[head].get()[0].at_least(code.constant(0))])
        gains: Vector = total.get()[0]
        return gains

    def _substitute(self) -> None:
        code, arithmetic, unknowns = self._code, self._arithmetic, self._unknowns
        with code.loop(0, self.size - 2) as pivot:
            row = self._row(pivot)
            self._add_multiple(unknowns, row.first_upper, row.past_upper, unknowns[pivot].get())
        with code.loop(self.size - 1, 0, -1) as pivot:
            value, row = arithmetic.times(unknowns[pivot].get(), self._diagonal[pivot].get()), self._row(pivot)
            unknowns[pivot].set(value := arithmetic.settled(value))
            self._add_multiple(unknowns, row.first_lower, row.first_upper, value)

    def _add_multiple(self, target: Values, first: Integer, past: Integer, weight: Value) -> None:
        """Adds some chunks of the matrix, times a weight, to the places that they lie under."""
        code, arithmetic = self._code, self._arithmetic
        with code.when(self._entries.is_there(weight)):
            weight = arithmetic.settled(weight)
            if arithmetic.has_lanes:
                with code.loop(first, past - 1) as chunk:
                    product = arithmetic.times(self._matrices.chunk(chunk).get(LANES), weight)
                    target.chunk(self._cycles.columns[chunk]).add(product, LANES)
            else:
                with self._places(first, past) as (entry, member):
                    target[member].add(arithmetic.times(entry.get(), weight))

    @contextmanager
    def _places(self, first: Integer, past: Integer) -> Iterator[tuple[Values, Integer]]:
        """Visits each lane of some chunks of the matrix, with the member that it lies under."""
        with self._code.loop(first * LANES, past * LANES - 1) as place:
            yield self._matrices[place], self._cycles.columns[place // LANES] * LANES + place % LANES


@contextmanager
def _only_survivors(cell: Cell, label: Integer, has_survivors: bool) -> Iterator[None]:
    with label.code.when(cell.survives(label) if has_survivors else label == label):
        yield
