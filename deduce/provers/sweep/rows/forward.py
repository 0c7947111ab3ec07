"""Writes the forward pass. A *column* is all the wide items at one anchor, and a *point* all the narrow ones.

Wide items gather in a work area that has room for every label. Its spans are finished from short to long, and then
each label's items move to a row of the pool, which leaves the work area empty for the next anchor.
"""

from enum import Enum

from attrs import evolve

from deduce.machine.arithmetic import Value
from deduce.machine.code import LANES, Counter, Integer
from deduce.provers.sweep.frame import Fixed
from deduce.provers.sweep.rows.beam import Pruner
from deduce.provers.sweep.rows.cycles import Cycle
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.joins import ANCHOR, LABEL, Join, as_conditions
from deduce.provers.sweep.rows.moves import Mover
from deduce.provers.sweep.rows.state import BLOCK
from deduce.provers.sweep.rows.work import Cell, LabelList, Live, Work
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Access, Equation, Use
from deduce.schedule.rows import TERMS, WITH_EDGES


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
        with code.loop(entries.state.anchor, entries.state.last_anchor, -1) as start:
            self._column(start)
            entries.state.anchor -= 1
            entries.pause_if_due()

    def _column(self, start: Integer) -> None:
        code, entries, anchor = self._code, self._entries, self._entries.along(start)
        self._furthest.set(start)
        for seed in map(entries.joins.at_anchor, entries.rows.seeds):
            with entries.instances(seed, Point({ANCHOR: anchor})) as (inner, product):
                self._add(anchor, seed.equation.head, inner, product)
        along = Counter(code, start + 1)
        with code.as_long_as(lambda: along.now <= self._furthest.now):
            cell = Cell(entries, anchor, along.take())
            if self._pruning is Pruning.BEAM:
                Pruner(entries, cell, [*self._edges, *self._loops]).prune()
            else:
                self._finish(cell)
            with (live := Live(entries, cell)).blocks() as (block, bits):
                entries.state.work.in_column[block] |= bits
            entries.state.items += live.count
            with code.when((live.count > 0) & (cell.along < entries.length)):
                with code.counted_as(live.count * (entries.length - cell.along)):
                    self._extend(cell, live)
        entries.state.effort += (along.now - start) * entries.blocks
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
        with code.as_long_as(lambda: block.now * BLOCK < past):
            first = block.now * BLOCK
            with code.when(cell.may_have(block.take())):
                waiting.set(cell.flagged(first // BLOCK) & unfinished.now & (past - first).low_bits())
            unfinished.set(-1)
            with code.each_bit(waiting) as bit:
                label, in_block = first + bit, (first + BLOCK).least(past)
                if not self._loops:
                    self._finish_item(cell, label, in_block, waiting)
                else:
                    is_unsolved = entries.is_in_cycle(label) & (label >= solved.now)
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
            with then, code.when(label < entries.frame.integer(Fixed.SIZE, WITH_EDGES)):
                value = arithmetic.settled(value)
                for edge in self._edges:
                    with entries.instances(edge, cell.point(label), value) as (inner, product):
                        head = entries.integer(edge.equation.head.at[0], inner.names)
                        is_in_block = cell.add(head, product) & (head < past).widened()
                        waiting.set(waiting.now | (is_in_block << (head % BLOCK)))
            with otherwise:
                cell.unflag(label)

    def _extend(self, cell: Cell, live: Live) -> None:
        entries, arithmetic = self._entries, self._entries.arithmetic
        for number, join in enumerate(map(entries.joins.triggered, entries.rows.extensions)):
            if arithmetic.has_lanes and (extension := entries.joins.in_moves(join)):
                Mover(entries, join, extension, number).extend(cell, live)
            else:
                with live.labels().each() as label:
                    trigger = arithmetic.settled(cell[label].get())
                    with entries.instances(join, cell.point(label), trigger) as (inner, product):
                        self._add(cell.anchor, join.equation.head, inner, product)
        self._furthest.set(self._furthest.now.greatest(entries.state.moves.reaches[cell.along]))

    def _store(self, anchor: Integer, start: Integer) -> None:
        code, entries, state = self._code, self._entries, self._entries.state
        opened = LabelList(state.work.opened)
        with code.loop(0, entries.blocks - 1) as block:
            opened.extend(block, state.work.in_column[block])
            state.work.in_column[block] = 0
        used = Counter(code, before := state.pool_used)
        with opened.each() as label:
            self._work.fit(row := entries.row(anchor, label), label, start + 1, self._furthest.now)
            first, last = entries.chunks_kept(row, start, state.moves.is_source[label])
            origin = used.take(last + 1 - first) - first
            entries.need_room(used.now, state.pool_room)
            row.origin = origin
            with code.when(entries.is_short):
                state.row_flags[origin + first] = self._work.flags(code.integer(0))[label]
            self._work.unload(label, first, last, entries.pool.chunk(origin))
        state.pool_used = used.now
        state.effort += (used.now - before) * LANES


def prove_point(entries: RowEntries) -> Integer:
    """Finds the narrow items of one position, and gives their number.

    It sums the part of each one's equation that needs no other at the same point. What is left may be of any degree,
    and `deduce.provers.sweep.rows.terms` solves it.
    """
    code, arithmetic, rows = entries.code, entries.arithmetic, entries.rows
    anchor = entries.along(entries.state.anchor)
    point, constants = entries.point(anchor), entries.values(entries.state.work.constants)
    coefficients = entries.values(entries.state.work.coefficients)
    point.clear(entries.narrow_labels)
    constants.clear(entries.narrow_labels)
    coefficients.clear(entries.frame.integer(Fixed.SIZE, TERMS))
    count = _mark(entries, anchor)
    for equation in (equation for equation in rows.points if equation.body[0].use is Use.FACTOR):
        own = [access for access in rows.at_anchor(equation, rows.narrow) if access.use is Use.FACTOR]
        join = entries.joins.at_anchor(as_conditions(equation, own))
        with entries.instances(join, Point({ANCHOR: anchor})) as (inner, product):
            sums, index = (coefficients, join.serial) if own else (constants, join.equation.head.at[0])
            sums[entries.integer(index, inner.names)].add(product)
    with entries.state.work.alive.each(count) as label:
        with code.when(entries.is_there(value := constants[label].get())):
            point[label].set(arithmetic.settled(value))
    return count


def _mark(entries: RowEntries, anchor: Integer) -> Integer:
    """Gives the value one to each item that has a proof, and lists their labels."""
    code, rows, joins = entries.code, entries.rows, entries.joins
    point, labels = entries.point(anchor), entries.state.work.alive
    found, done = Counter(code), Counter(code)

    def fire(join: Join, given: Point) -> None:
        with entries.instances(join, given) as (inner, product):
            head = entries.integer(join.equation.head.at[0], inner.names)
            with code.when(entries.is_there(product) & ~entries.is_there(point[head].get())):
                point[head].set(entries.arithmetic.one())
                labels[found.take()] = head

    equations = [(_unless_proved(equation), rows.at_anchor(equation, rows.narrow)) for equation in rows.points]
    for equation, own in equations:
        if not own:
            fire(joins.at_anchor(equation), Point({ANCHOR: anchor}))
    with code.as_long_as(lambda: done.now < found.now):
        given = Point({ANCHOR: anchor, LABEL: labels[done.take()]})
        for (equation, own), written in zip(equations, rows.points, strict=True):
            for access in own:
                fire(joins.triggered(equation, written.body.index(access)), given)
    return found.now


def _unless_proved(equation: Equation) -> Equation:
    equation = as_conditions(equation, equation.body)
    return evolve(equation, body=(*equation.body, evolve(equation.head, use=Use.ABSENT)))
