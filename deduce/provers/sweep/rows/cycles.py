"""Writes the code that solves a cycle of labels over one span, by Gaussian elimination.

A cycle's matrix is eliminated again only when the weight of one of its edges has changed.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from deduce.machine.arithmetic import Best, Value
from deduce.machine.code import LANES, Counter, Integer, Variable, Vector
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
        self._unknowns = entries.values(self._cycles.matrices).chunk(about.memory)
        self._old = self._row(self.size)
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

    def _row(self, source: Integer) -> Values:
        return self._unknowns.chunk((source + 1) * chunks_of(self.size))

    def _eliminate(self) -> None:
        code, entries, arithmetic, size = self._code, self._entries, self._arithmetic, self.size
        self._row(code.integer(0)).clear(size * chunks_of(size) * LANES)
        with code.loop(0, self._edges - 1) as edge:
            ends = self._cycles.edges[self._first_edge + edge]
            source, head = (ends.head, ends.source) if self._is_reversed else (ends.source, ends.head)
            self._row(source)[head].add(self._new[edge].get())
        rounding = self._gains() * ROUNDING if isinstance(arithmetic, Best) else None
        with code.loop(0, size - 1) as pivot:
            row = self._row(pivot)
            loop = arithmetic.settled(row[pivot].get())
            if rounding:
                loop = (loop[0] - rounding,)
            elif is_in_doubt := arithmetic.is_in_doubt(loop):
                self._cycles.doubts += is_in_doubt.bits()
            row[pivot].set(arithmetic.one())
            with code.when(entries.is_there(loop)):
                row[pivot].set(arithmetic.star(loop))
                with code.loop(pivot + 1, size - 1) as head:
                    row[head].set(arithmetic.times(row[head].get(), row[pivot].get()))
            with code.loop(0, chunks_of(size) - 1) as chunk:
                row.chunk(chunk).set(arithmetic.settled(row.chunk(chunk).get(LANES)), LANES)
            with code.loop(pivot + 1, size - 1) as source:
                self._add_multiple(self._row(source), row, self._row(source)[pivot].get(), pivot + 1, size)

    def _gains(self) -> Vector:
        """Adds up the greatest positive score of an edge into each member, as `viterbi.cycle_noise` takes it."""
        code = self._code
        total = Variable(code, [code.constant(0)])
        with code.loop(0, self.size - 1) as head:
            greatest = Variable(code, [code.constant(0)])
            with code.loop(0, self.size - 1) as source:
                (score,) = self._row(source)[head].get()
                greatest.set([(score < math.inf).choose(score, 0).at_least(greatest.get()[0])])
            total.set([total.get()[0] + greatest.get()[0]])
        gains: Vector = total.get()[0]
        return gains

    def _substitute(self) -> None:
        code, arithmetic, unknowns = self._code, self._arithmetic, self._unknowns
        with code.loop(0, self.size - 2) as pivot:
            self._add_multiple(unknowns, self._row(pivot), unknowns[pivot].get(), pivot + 1, self.size)
        with code.loop(self.size - 1, 0, -1) as pivot:
            value = arithmetic.settled(arithmetic.times(unknowns[pivot].get(), self._row(pivot)[pivot].get()))
            unknowns[pivot].set(value)
            self._add_multiple(unknowns, self._row(pivot), value, code.integer(0), pivot)

    def _add_multiple(self, target: Values, source: Values, weight: Value, first: Integer, past: Integer) -> None:
        code, arithmetic = self._code, self._arithmetic
        with code.when(self._entries.is_there(weight)):
            weight = arithmetic.settled(weight)
            if not arithmetic.has_lanes:
                with code.loop(first, past - 1) as place:
                    target[place].add(arithmetic.times(source[place].get(), weight))
                return
            lanes = code.gathered([code.constant(lane).scalar() for lane in range(LANES)])
            with code.loop(first // LANES, chunks_of(past) - 1) as chunk:
                places = lanes + (chunk * LANES).as_float()
                is_inside = (places >= first.as_float()) & (places < past.as_float())
                product = arithmetic.times(source.chunk(chunk).get(LANES), weight)
                target.chunk(chunk).add(arithmetic.only(is_inside, product), LANES)


@contextmanager
def _only_survivors(cell: Cell, label: Integer, has_survivors: bool) -> Iterator[None]:
    with label.code.when(cell.survives(label) if has_survivors else label == label):
        yield
