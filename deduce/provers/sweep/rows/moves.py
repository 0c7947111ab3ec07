"""Writes the code that lists an extension's moves once and replays them at every anchor. Most time is spent here."""

from collections.abc import Iterator
from contextlib import contextmanager

from deduce.machine.arithmetic import Total, Value
from deduce.machine.code import LANES, WORD, Counter, Integer, Variable
from deduce.machine.views import Many, View
from deduce.provers.sweep.frame import Kind
from deduce.provers.sweep.rows.entries import RowEntries, Values
from deduce.provers.sweep.rows.joins import END, LABEL, Extension, Join
from deduce.provers.sweep.rows.state import BLOCK, CHUNKS_IN_A_PAGE, FIRST_UNIT, PAGE, Move, TracedMove
from deduce.provers.sweep.rows.work import Cell, LabelList, Live, Work
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Use
from deduce.schedule.rows import anchor_of

SCRIPTED_AT_ONCE = 8
LEAST_MOVE_WORDS = Move.BYTES // WORD + 1


class Mover:
    """For one extension, which has this number among those that are made of moves."""

    def __init__(self, entries: RowEntries, join: Join, extension: Extension, number: int) -> None:
        self._entries, self._code, self._arithmetic = entries, entries.code, entries.arithmetic
        self._join, self._extension, self._number = join, extension, number
        self._work = Work(entries)
        self._moves = entries.state.moves
        self._kind = TracedMove if extension.far or isinstance(entries.arithmetic, Total) else Move
        self._words = self._kind.BYTES // WORD + entries.arithmetic.parts

    # Forwards.

    def extend(self, cell: Cell, live: Live) -> None:
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        is_weighted = self._join.trigger is not None and self._join.trigger.use is Use.FACTOR
        with self._span(cell) as near:
            self._list_new(cell, live)
            with self._moves.script.each(self._write_script(cell, self._triggers(cell, live))) as line:
                move = self._move_at(line.move)
                trigger = cell.values.chunk(line.trigger).get() if is_weighted else arithmetic.one()
                weight = arithmetic.times(arithmetic.times(trigger, near) if near else trigger, self._weight_of(move))
                flags = move.flags
                if self._extension.far:
                    flags &= self._moves.far_flags[move.chunk // CHUNKS_IN_A_PAGE]
                self._work.add_flags(move.page, flags)
                source, target, far = entries.pool.chunk(move.source), self._target_of(move), self._far(move)
                with code.loop(0, move.more) as chunk:
                    product = arithmetic.times(source.chunk(chunk).get(LANES), weight)
                    if far:
                        product = arithmetic.times(product, far.chunk(chunk).get(LANES))
                    target.chunk(chunk).add(product, LANES)

    def _write_script(self, cell: Cell, triggers: LabelList) -> Integer:
        """Lists the places of all the triggers' moves, so that one loop can replay them. Gives their number."""
        code, count = self._code, Counter(self._code)
        with triggers.each() as label:
            if self._arithmetic.parts > 1:
                cell[label].set(self._arithmetic.settled(cell[label].get()))
            listing = self._listing(cell, label)
            first, past = listing.first, listing.past
            place, line = Counter(code, first), Counter(code, count.take((past - first) // self._words))
            with code.until(lambda: place.now >= past):
                # A line is one word, with its move in the lower half, so several can be stored as a series.
                first_line = (label * self._work.page_size << 32) | place.take(SCRIPTED_AT_ONCE * self._words)
                lines = self._moves.script + line.take(SCRIPTED_AT_ONCE)
                lines.address.store_series(first_line, self._words, SCRIPTED_AT_ONCE)
        return count.now

    def _list_new(self, cell: Cell, live: Live) -> None:
        """Lists the moves of the span's labels that no other anchor has had."""
        moves, blocks = self._moves, self._blocks(cell)
        new = LabelList(moves.triggers)
        with live.blocks() as (block, labels):
            new.extend(block, labels & ~blocks[block].listed)
            blocks[block].listed |= labels
        used, furthest = Counter(self._code, moves.used), Counter(self._code, moves.reaches[cell.along])
        with new.each() as label:
            first = used.now
            self._list(cell, label, used, furthest)
            self._listing(cell, label).assign(first=first, past=used.now)
            blocks[label // BLOCK].with_moves |= (first < used.now).widened() << (label % BLOCK)
        moves.used = used.now
        moves.reaches[cell.along] = furthest.now

    def _list(self, cell: Cell, label: Integer, used: Counter, furthest: Counter) -> None:
        code, entries, equation = self._code, self._entries, self._join.equation

        def record(inner: Point, chunk: Integer, source: Integer, more: Integer | int, flags: Integer) -> None:
            entries.need_room(used.now + self._words, self._moves.room)
            weight, head = entries.emitter.product_at(inner), entries.integer(equation.head.at[0], inner.names)
            page = self._work.number(chunk // CHUNKS_IN_A_PAGE, head)
            target, move = page * self._work.page_size + chunk % CHUNKS_IN_A_PAGE, self._move_at(used.take(self._words))
            move.assign(flags=flags, target=target, source=source, page=page, more=more)
            if self._kind is TracedMove:
                move.assign(instance=inner.entries[equation.body[0]], chunk=chunk)
            for part, vector in enumerate(weight):
                self._parts_of(move)[part] = vector

        with entries.emitter.inside(self._extension.listing, Point({LABEL: label, END: cell.end})) as inner:
            is_there = entries.is_there(entries.emitter.product_at(inner))
            if source := self._extension.source:
                row = entries.row_of(source, inner.names)
                with code.when(row.past != 0), code.when(is_there):
                    furthest.set(furthest.now.greatest(row.past - 1))
                    start, origin = entries.along(entries.integer(anchor_of(source), inner.names)), row.origin
                    with entries.pages(*entries.chunks_kept(row, start, is_source=1)) as (_, first, last):
                        record(inner, first, origin + first, last - first, entries.row_flags(origin, first, last))
            else:
                with code.when(is_there):
                    furthest.set(furthest.now.greatest(along := entries.end(equation.head, inner.names)))
                    record(inner, along // LANES, along % LANES + FIRST_UNIT, 0, code.integer(1) << (along % PAGE))

    # Backwards.

    def pull(self, cell: Cell, live: Live) -> None:
        """The reverse of `extend`, where the work area has outside weights. The moves are listed already."""
        code, arithmetic = self._code, self._arithmetic
        with self._span(cell), self._triggers(cell, live).each() as label:
            trigger, listing = cell.inside(label), self._listing(cell, label)
            total = Variable(code, arithmetic.absent(LANES))
            with code.loop(listing.first, listing.past - 1, self._words) as place:
                self._pull(self._move_at(place), trigger, total)
            cell[label].set(arithmetic.settled(arithmetic.plus(self._sum_of_lanes(total.get()), cell[label].get())))

    def _pull(self, move: View, trigger: Value, total: Variable) -> None:
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        assert isinstance(arithmetic, Total)
        weight, target, far = self._weight_of(move), self._target_of(move), self._far(move)
        source, outside = entries.pool.chunk(move.source), entries.outside_pool.chunk(move.source)
        wants_uses = entries.state.outside.wants_uses != 0
        with code.loop(0, move.more) as chunk:
            above = arithmetic.times(target.chunk(chunk).get(LANES), weight)
            if far:
                above = arithmetic.times(above, far.chunk(chunk).get(LANES))
            share = arithmetic.times(above, source.chunk(chunk).get(LANES))
            total.set(arithmetic.plus(share, total.get()))
            outside.chunk(chunk).add(arithmetic.times(above, trigger), LANES)
            with code.when(wants_uses):
                flows = arithmetic.real(arithmetic.times(share, trigger))
                uses = Many(float, entries.frame.address(Kind.USES, self._join.equation.body[0].tensor))
                uses[move.instance] = sum(map(flows.lane, range(LANES)), uses[move.instance])

    def _sum_of_lanes(self, sums: Value) -> Value:
        distance = LANES
        while distance := distance // 2:
            partners = [lane ^ distance for lane in range(LANES)]
            sums = self._arithmetic.plus(tuple(part.picked(partners) for part in sums), sums)
        return tuple(part.lane(0) for part in sums)

    # Both ways.

    def _triggers(self, cell: Cell, live: Live) -> LabelList:
        """Gives the span's labels that have moves."""
        triggers, blocks = LabelList(self._moves.triggers), self._blocks(cell)
        with live.blocks() as (block, labels):
            triggers.extend(block, labels & blocks[block].with_moves)
        return triggers

    @contextmanager
    def _span(self, cell: Cell) -> Iterator[Value | None]:
        """Does what depends on the anchor, and gives the factor that all the span's moves share."""
        code, entries = self._code, self._entries
        with entries.emitter.inside(self._extension.near, cell.point()) as near:
            with code.when(entries.is_there(entries.emitter.product_at(near))):
                if self._extension.far:
                    factors, flags = entries.values(self._moves.far_factors), self._moves.far_flags
                    factors.clear(entries.length + 1)
                    flags.clear(entries.length // PAGE + 1)
                    with entries.emitter.inside(self._extension.far, cell.point(code.integer(0))) as far:
                        along = entries.end(self._join.equation.head, far.names)
                        factors[along].add(factor := entries.emitter.product_at(far))
                        flags[along // PAGE] |= entries.is_there(factor).widened() << (along % PAGE)
                yield near.product

    def _table(self, cell: Cell) -> Integer:
        return cell.along * len(self._entries.rows.extensions) + self._number

    def _blocks(self, cell: Cell) -> Many:
        blocks: Many = self._moves.blocks + self._table(cell) * self._entries.blocks
        return blocks

    def _listing(self, cell: Cell, label: Integer) -> View:
        listing: View = self._moves.listings[self._table(cell) * self._entries.labels + label]
        return listing

    def _move_at(self, place: Integer) -> View:
        return View(self._kind, (self._moves.words + place).address)

    def _parts_of(self, move: View) -> Many:
        return Many(float, move.address + self._kind.BYTES)

    def _weight_of(self, move: View) -> Value:
        return tuple(self._parts_of(move)[part] for part in range(self._arithmetic.parts))

    def _target_of(self, move: View) -> Values:
        return self._entries.values(self._entries.state.work.values).chunk(move.target)

    def _far(self, move: View) -> Values | None:
        return self._entries.values(self._moves.far_factors).chunk(move.chunk) if self._extension.far else None
