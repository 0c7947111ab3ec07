"""Writes the backward pass over rows. It takes the forward pass's joins in the reverse order.

Each instance has a *share* of the total: its head's outside weight times its own product. That is how often each of its
facts is used, and over any factor's value it adds to that factor's outside weight.
"""

from deduce.machine.arithmetic import Total, Value
from deduce.machine.code import LANES, WORD, Counter, Integer
from deduce.provers.sweep.frame import Fixed, Kind
from deduce.provers.sweep.rows.cycles import Cycle
from deduce.provers.sweep.rows.entries import RowEntries, chunks_in
from deduce.provers.sweep.rows.joins import ANCHOR, Join
from deduce.provers.sweep.rows.moves import Mover
from deduce.provers.sweep.rows.state import BLOCK, CHUNKS_IN_A_PAGE
from deduce.provers.sweep.rows.work import Cell, LabelList, Live, Work
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Access, Equation, Role, Use
from deduce.schedule.rows import WITH_EDGES


class Backward:
    """The work area holds the outside weights of the column at hand."""

    def __init__(self, entries: RowEntries, *, has_survivors: bool) -> None:
        assert isinstance(entries.arithmetic, Total)
        self._entries, self._code, self._arithmetic = entries, entries.code, entries.arithmetic
        self._joins, self._rows, self._has_survivors = entries.joins, entries.rows, has_survivors

    def goal(self, goal: Access) -> None:
        self._entries.outside_pool.clear(self._entries.state.pool_used * LANES)
        above = self._arithmetic.inverse(self._entries.value(goal, {}))
        for join in map(self._joins.anywhere, self._rows.goals):
            with self._entries.instances(join, Point({})) as (inner, product):
                self._credit(join, inner, self._arithmetic.times(above, product))

    def point(self) -> None:
        """The outside weights at this point are whole already, so they pass only to what lies elsewhere."""
        entries = self._entries
        given = Point({ANCHOR: entries.along(entries.state.anchor)})
        for join in map(self._joins.at_anchor, _weighted(self._rows.points)):
            with entries.instances(join, given) as (inner, product):
                above = entries.item(join.equation.head, inner.names, is_outside=True).get()
                done = self._rows.at_anchor(join.equation, self._rows.narrow)
                self._credit(join, inner, self._arithmetic.times(above, product), *done)

    def columns(self) -> None:
        code, entries = self._code, self._entries
        with code.loop(entries.state.anchor, entries.state.last_anchor) as start:
            self._column(start)
            entries.state.anchor += 1
            entries.pause_if_due()

    def posteriors(self) -> Integer:
        """Lists and counts the named wide items that are in proofs of the goal. It writes one place past those."""
        code, entries, arithmetic, points = self._code, self._entries, self._arithmetic, self._entries.length + 1
        pool, outside = entries.pool, entries.outside_pool
        listed, count = entries.state.outside, Counter(code)
        with code.loop(0, entries.length) as anchor, code.loop(0, entries.labels - 1) as label:
            name, row = listed.names[label], entries.row(anchor, label)
            with code.when(name >= 0), chunks_in(row) as chunk:
                share = arithmetic.times(*(values.chunk(row.origin + chunk).get(LANES) for values in (pool, outside)))
                lanes, reals = arithmetic.is_present(share).bits(), arithmetic.real(share)
                for lane in range(LANES):
                    start, end = entries.in_order(anchor, entries.along(chunk * LANES + lane))
                    place = count.take(lanes >> lane & 1)
                    listed.keys[place] = (name * points + start) * points + end
                    listed.posteriors[place] = reals.lane(lane)
        return count.now

    def _column(self, start: Integer) -> None:
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        anchor, furthest, work = entries.along(start), Counter(code, start), Work(entries)
        pool, outside = entries.pool, entries.outside_pool
        opened = LabelList(entries.state.work.opened)
        with code.loop(0, entries.labels - 1) as label:
            opened.add_if(entries.row(anchor, label).past != 0, label)
        with opened.each() as label:
            row = entries.row(anchor, label)
            furthest.set(furthest.now.greatest(row.past - 1))
            with entries.pages(*entries.chunks_kept(row, start, is_source=0)) as (page, first, last):
                work.add_flags(work.number(page, label), entries.row_flags(row.origin, first, last))
                values, origin = work.page(work.number(page, label)), row.origin
                with code.loop(first, last) as chunk:
                    is_there = arithmetic.is_present(pool.chunk(origin + chunk).get(LANES))
                    above = arithmetic.only(is_there, arithmetic.settled(outside.chunk(origin + chunk).get(LANES)))
                    values.chunk(chunk % CHUNKS_IN_A_PAGE).set(above, LANES)
        with code.loop(furthest.now, start + 1, -1) as along:
            self._span(Cell(entries, anchor, along))
        for seed in map(self._joins.at_anchor, _weighted(self._rows.seeds)):
            self._pass_down(seed, anchor, Point({ANCHOR: anchor}))
        with opened.each() as label:
            row = entries.row(anchor, label)
            work.unload(label, *entries.chunks_kept(row, start, is_source=0), outside.chunk(row.origin))
        work.clear_block_flags(start, furthest.now)

    def _span(self, cell: Cell) -> None:
        code, entries, rows = self._code, self._entries, self._rows
        live = Live(entries, cell)
        entries.state.effort += live.count + entries.blocks
        with code.when((live.count > 0) & (cell.along < entries.length)):
            for number, equation in enumerate(rows.extensions):
                join = self._joins.triggered(equation)
                if (extension := self._joins.in_moves(join)) and extension.is_reversible:
                    Mover(entries, join, extension, number).pull(cell, live)
                elif _weighted([equation]):
                    with live.labels().each() as label:
                        self._pass_down(join, cell.anchor, cell.point(label), cell)
                        cell[label].set(self._arithmetic.settled(cell[label].get()))
        labels, with_edges = LabelList(entries.state.work.alive), entries.frame.integer(Fixed.SIZE, WITH_EDGES)
        with live.blocks() as (block, bits):
            labels.extend(block, bits & (with_edges - block * BLOCK).greatest(0).low_bits())
        with labels.backwards() as (label, before):
            for edge in map(self._joins.triggered, _weighted(rows.edges)):
                self._pass_down(edge, cell.anchor, cell.point(label), cell)
            if rows.loops:
                with code.when(entries.is_in_cycle(label)):
                    cycle = Cycle(entries, label, is_reversed=True)
                    with code.when(before < cycle.first):
                        self._solve(cycle, cell)
            cell[label].set(self._arithmetic.settled(cell[label].get()))

    def _solve(self, cycle: Cycle, cell: Cell) -> None:
        loops = list(map(self._joins.triggered, self._rows.loops))
        cycle.solve(cell, loops, has_survivors=self._has_survivors)
        with cycle.members() as label:
            cell[label].set(self._arithmetic.only(self._arithmetic.is_present(cell.inside(label)), cell[label].get()))
        with cycle.members() as label:
            for loop in (loop for loop in loops if _weighted([loop.equation])):
                self._pass_down(loop, cell.anchor, cell.point(label))

    def _pass_down(self, join: Join, anchor: Integer, given: Point, cell: Cell | None = None) -> None:
        """Credits the factors of a join's instances. Only if its cell is given is the trigger among them."""
        entries, arithmetic, head = self._entries, self._arithmetic, join.equation.head
        trigger = entries.value(join.trigger, given.names) if join.trigger else None
        with self._code.when(entries.is_there(trigger or arithmetic.one())):
            with entries.instances(join, given, trigger) as (inner, product):
                above = Cell(entries, anchor, entries.end(head, inner.names))[entries.integer(head.at[0], inner.names)]
                share = arithmetic.times(above.get(), product)
                if cell and trigger and join.trigger and join.trigger.use is Use.FACTOR:
                    label = entries.integer(join.trigger.at[0], inner.names)
                    cell[label].add(arithmetic.times(share, arithmetic.inverse(trigger)))
                self._credit(join, inner, share, *filter(None, [join.trigger]))

    def _credit(self, join: Join, point: Point, share: Value, *done: Access) -> None:
        entries, arithmetic = self._entries, self._arithmetic
        with self._code.when(entries.is_there(share)):
            for access in join.equation.body:
                is_position = access.tensor.role in (Role.POSITION, Role.FINAL)
                if access.use is not Use.FACTOR or is_position or any(access is a for a in done):
                    continue
                if access.tensor.role is Role.LIST:
                    entries.tally(
                        [entries.frame.address(Kind.USES, access.tensor) + point.entries[access] * WORD], share
                    )
                elif access.tensor.role is Role.ARRAY:
                    entries.tally(entries.uses(access, point.names), share)
                else:
                    above = arithmetic.times(share, arithmetic.inverse(entries.value(access, point.names)))
                    entries.item(access, point.names, is_outside=True).add(above)


def _weighted(equations: tuple[Equation, ...] | list[Equation]) -> list[Equation]:
    return [equation for equation in equations if equation.body[0].use is Use.FACTOR]
