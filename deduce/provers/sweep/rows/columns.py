"""Writes the forward pass over wide items. A *column* is all of those at one anchor.

They gather in a work area that has room for every label. Its spans are finished from short to long, and then each
label's items move to a row of the pool, which leaves the work area empty for the next anchor.
"""

from enum import Enum

from deduce.machine.arithmetic import Value
from deduce.machine.code import LANES, WORD, Counter, Integer
from deduce.provers.sweep.frame import Fixed
from deduce.provers.sweep.rows.beam import Beam
from deduce.provers.sweep.rows.cycles import Cycle
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.joins import ANCHOR
from deduce.provers.sweep.rows.live import LabelList, Live, extent
from deduce.provers.sweep.rows.moves import Mover
from deduce.provers.sweep.rows.registers import BLOCK, Register
from deduce.provers.sweep.rows.work import Cell, Work
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Access
from deduce.schedule.rows import WITH_EDGES


class Pruning(Enum):
    NONE = "every item is kept"
    BEAM = "a span beam"
    SURVIVORS = "only the items that a beam has kept"


class Columns:
    def __init__(self, entries: RowEntries, pruning: Pruning) -> None:
        self._entries, self._code, self._pruning = entries, entries.code, pruning
        joins, rows = entries.joins, entries.rows
        self._edges, self._loops = (list(map(joins.triggered, group)) for group in (rows.edges, rows.loops))
        self._work, self._furthest = Work(entries), Counter(self._code)

    def write(self) -> None:
        code, entries = self._code, self._entries
        with code.loop(entries.read(Register.ANCHOR), entries.read(Register.LAST_ANCHOR), -1) as start:
            self._column(start)
            entries.count(Register.ANCHOR, -1)
            entries.pause_if_due()

    def _column(self, start: Integer) -> None:
        code, entries, anchor = self._code, self._entries, self._entries.along(start)
        self._furthest.set(start)
        for seed in map(entries.joins.at_anchor, entries.rows.seeds):
            with entries.instances(seed, Point({ANCHOR: anchor})) as (inner, product):
                self._add(anchor, seed.equation.head, inner, product)
        along = Counter(code, start + 1)
        with code.as_long_as(lambda: along.now.compare("<=", self._furthest.now)):
            cell = Cell(entries, anchor, along.take())
            if self._pruning is Pruning.BEAM:
                Beam(entries, cell, [*self._edges, *self._loops]).prune()
            else:
                self._finish(cell)
            with (live := Live(entries, cell)).blocks() as (block, bits):
                (entries.array(Register.IN_COLUMN) + block * WORD).add_bits(bits)
            entries.count(Register.ITEMS, live.count)
            with code.when(live.count.compare(">", 0) & cell.along.compare("<", entries.length)):
                with code.counted_as(live.count * (entries.length - cell.along)):
                    self._extend(cell, live)
        entries.count(Register.EFFORT, (along.now - start) * entries.blocks)
        self._store(anchor, start)
        self._work.clear_block_flags(start, self._furthest.now)

    def _add(self, anchor: Integer, head: Access, point: Point, product: Value) -> None:
        entries = self._entries
        cell = Cell(entries, anchor, entries.end(head, point.names))
        is_there = cell.add(entries.integer(head.at[0], point.names), product)
        self._furthest.set(self._furthest.now.greatest(cell.along * is_there))

    def _finish(self, cell: Cell) -> None:
        """Goes through a span's labels that have edges, in the order of those."""
        code, entries = self._code, self._entries
        block, waiting, solved = (Counter(code) for _ in range(3))
        unfinished = Counter(code, -1)  # the labels of the next block that are still to do
        past = entries.labels if self._pruning is Pruning.SURVIVORS else entries.frame.integer(Fixed.SIZE, WITH_EDGES)
        with code.as_long_as(lambda: (block.now * BLOCK).compare("<", past)):
            first = block.now * BLOCK
            with code.when(cell.may_have(block.take())):
                waiting.set(cell.flagged(first // BLOCK) & unfinished.now & (past - first).low_bits())
            unfinished.set(-1)
            with code.each_bit(waiting) as bit:
                label, in_block = first + bit, (first + BLOCK).least(past)
                if not self._loops:
                    self._finish_item(cell, label, in_block, waiting)
                else:
                    is_unsolved = entries.is_in_cycle(label) & label.compare(">=", solved.now)
                    with code.either(is_unsolved) as (then, otherwise):
                        with then:
                            cycle = Cycle(entries, label)
                            cycle.solve(cell, self._loops, has_survivors=self._pruning is Pruning.SURVIVORS)
                            solved.set(cycle.first + cycle.size)
                            block.set(cycle.first // BLOCK)
                            unfinished.set(code.integer(-1) << (cycle.first % BLOCK))
                            waiting.set(0)
                        with otherwise:
                            self._finish_item(cell, label, in_block, waiting)

    def _finish_item(self, cell: Cell, label: Integer, past: Integer, waiting: Counter) -> None:
        """The heads of its edges join those that are waiting, if their labels come before `past`."""
        code, entries, arithmetic = self._code, self._entries, self._entries.arithmetic
        if self._pruning is Pruning.SURVIVORS:
            with code.when(~cell.survives(label)):
                cell[label].set(arithmetic.absent())
        value = cell[label].get()
        with code.either(entries.is_there(value)) as (then, otherwise):
            with then, code.when(label.compare("<", entries.frame.integer(Fixed.SIZE, WITH_EDGES))):
                value = arithmetic.settled(value)
                for edge in self._edges:
                    with entries.instances(edge, cell.point(label), value) as (inner, product):
                        head = entries.integer(edge.equation.head.at[0], inner.names)
                        is_in_block = cell.add(head, product) & head.compare("<", past).widened()
                        waiting.set(waiting.now | (is_in_block << (head % BLOCK)))
            with otherwise:
                cell.unflag(label)

    def _extend(self, cell: Cell, live: Live) -> None:
        entries, arithmetic = self._entries, self._entries.arithmetic
        for number, join in enumerate(map(entries.joins.triggered, entries.rows.extensions)):
            if arithmetic.has_lanes and (moves := entries.joins.moves(join)):
                Mover(entries, join, moves, number).extend(cell, live)
            else:
                with live.labels(Register.ALIVE).each() as label:
                    trigger = arithmetic.settled(cell[label].get())
                    with entries.instances(join, cell.point(label), trigger) as (inner, product):
                        self._add(cell.anchor, join.equation.head, inner, product)
        reach = (entries.array(Register.REACHES) + cell.along * WORD).integer()
        self._furthest.set(self._furthest.now.greatest(reach))

    def _store(self, anchor: Integer, start: Integer) -> None:
        code, entries = self._code, self._entries
        pool, opened = entries.values(Register.POOL), LabelList(entries, Register.OPENED)
        with code.loop(0, entries.blocks - 1) as block:
            opened.extend(block, (place := entries.array(Register.IN_COLUMN) + block * WORD).integer())
            place.store(0)
        used = Counter(code, before := entries.read(Register.POOL_USED))
        with opened.each() as label:
            extent(entries, label, row := entries.row(anchor, label), start + 1, self._furthest.now)
            chunks = entries.chunks_kept(row, start, (entries.array(Register.IS_SOURCE) + label).short(1))
            origin = used.take(chunks[1] + 1 - chunks[0]) - chunks[0]
            entries.need_room(used.now, Register.POOL_ROOM)
            row.move_to(origin)
            with code.when(entries.is_short):
                place = entries.array(Register.ROW_FLAGS) + (origin + chunks[0]) * WORD
                place.store(self._work.flags(code.integer(0), label).integer())
            self._work.unload(label, *chunks, pool.chunk(origin))
        entries.register(Register.POOL_USED).store(used.now)
        entries.count(Register.EFFORT, (used.now - before) * LANES)
