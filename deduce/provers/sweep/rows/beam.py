"""Writes the code that finishes one span under a span beam. Values are scores, and no weight is above 1."""

import math
from collections.abc import Sequence

from deduce.machine.code import WORD, Address, Counter, Integer, Variable, Vector
from deduce.provers.sweep.frame import Fixed
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.estimates import estimate
from deduce.provers.sweep.rows.joins import Join
from deduce.provers.sweep.rows.live import Labels
from deduce.provers.sweep.rows.registers import BLOCK, Register
from deduce.provers.sweep.rows.work import Cell
from deduce.schedule.rows import WITH_EDGES

# A label's state in the span at hand: its estimate, one more than the label that its best proof uses here, and flags.
CANDIDATE_BYTES, _SOURCE, _IS_WAITING, _IS_KEPT = 2 * WORD, WORD, WORD + 4, WORD + 5


class Beam:
    def __init__(self, entries: RowEntries, cell: Cell, edges: Sequence[Join]) -> None:
        self._entries, self._code, self._cell, self._edges = entries, entries.code, cell, edges
        self._labels, self._queue = Labels(entries.array(Register.ALIVE)), Labels(entries.array(Register.QUEUE))
        self._admitted, self._pushed = Counter(self._code), Counter(self._code)
        self._best = Variable(self._code, [self._code.constant(-math.inf)])

    def prune(self) -> None:
        """Leaves only the items that are kept. Whatever a kept item's best proof uses is kept too."""
        code, entries, cell = self._code, self._entries, self._cell
        found = Counter(code)
        with cell.blocks() as (block, bits), code.each_bit(Counter(code, bits)) as bit:
            cell.unflag(label := block * BLOCK + bit)
            with code.when(entries.is_there(value := cell[label].get())):
                self._compete(value[0], self._estimate(label))
                self._labels[found.take()] = label
        with self._labels.each(found.now) as label:
            is_admitted = self._is_inside(label, score := cell[label].get()[0])
            cell[label].set((is_admitted.choose(score, -math.inf),))
            self._labels[self._admitted.take(is_admitted.bits())] = label
        entries.count(Register.PRUNED, found.now - self._admitted.now)
        with self._labels.each(self._admitted.now) as label:
            (self._candidate(label) + _SOURCE).store_short(4, 0)
            self._push(label)
        popped = Counter(code)
        with code.as_long_as(lambda: popped.now.compare("<", self._pushed.now)):
            label = self._queue[popped.take() & entries.read(Register.QUEUE_MASK)]
            (self._candidate(label) + _IS_WAITING).store_short(1, 0)
            value = cell[label].get()
            for edge in self._edges:
                with entries.instances(edge, cell.point(label), value) as (inner, (score,)):
                    self._improve(entries.integer(edge.equation.head.at[0], inner.names), score, label)
        self._keep()

    def _candidate(self, label: Integer) -> Address:
        return self._entries.array(Register.CANDIDATES) + label * CANDIDATE_BYTES

    def _estimate(self, label: Integer) -> Vector:
        ends = self._cell.anchor, self._cell.end
        outside = estimate(
            self._entries, label, *(ends[::-1] if self._entries.rows.is_mirrored else ends), is_joint=False
        )
        self._candidate(label).store(outside)
        return outside

    def _compete(self, score: Vector, outside: Vector) -> None:
        (best,) = self._best.get()
        self._best.set([outside.compare("<", math.inf).choose((score + outside).at_least(best), best)])

    def _is_inside(self, label: Integer, score: Vector) -> Vector:
        floor = self._best.get()[0] - self._entries.register(Register.MARGIN).vector()
        return (score + self._candidate(label).vector()).compare(">=", floor)

    def _push(self, label: Integer) -> None:
        entries, is_waiting = self._entries, self._candidate(label) + _IS_WAITING
        has_edges = label.compare("<", entries.frame.integer(Fixed.SIZE, WITH_EDGES))
        with self._code.when(has_edges & is_waiting.short(1).compare("==", 0)):
            self._queue[self._pushed.take() & entries.read(Register.QUEUE_MASK)] = label
            is_waiting.store_short(1, 1)

    def _improve(self, head: Integer, score: Vector, source: Integer) -> None:
        code, (old,) = self._code, self._cell[head].get()
        with code.when(score.compare(">", old).any()):
            is_admitted = Counter(code, 1)
            with code.when(old.compare("==", -math.inf).any()):
                self._estimate(head)
                is_admitted.set(self._is_inside(head, score).bits())
                self._labels[self._admitted.take(is_admitted.now)] = head
                self._entries.count(Register.PRUNED, is_admitted.now ^ 1)
            with code.when(is_admitted.now.compare("!=", 0)):
                self._cell[head].set((score,))
                (self._candidate(head) + _SOURCE).store_short(4, source + 1)
                self._compete(score, self._candidate(head).vector())
                self._push(head)

    def _keep(self) -> None:
        code, cell, alive = self._code, self._cell, Counter(self._code)
        with self._labels.each(self._admitted.now) as label:
            needed = Counter(code, (label + 1) * self._is_inside(label, cell[label].get()[0]).bits())
            with code.as_long_as(lambda: needed.now.compare("!=", 0)):
                candidate = self._candidate(needed.now - 1)
                needed.set((candidate + _IS_KEPT).short(1).compare("==", 0).choose((candidate + _SOURCE).short(4), 0))
                (candidate + _IS_KEPT).store_short(1, 1)
        with self._labels.each(self._admitted.now) as label:
            is_kept = (self._candidate(label) + _IS_KEPT).short(1)
            (self._candidate(label) + _IS_KEPT).store_short(1, 0)
            cell[label].set((is_kept.as_float().compare(">", 0).choose(cell[label].get()[0], -math.inf),))
            cell.flag(label, is_kept)
            alive.take(is_kept)
        self._entries.count(Register.PRUNED, self._admitted.now - alive.now)
