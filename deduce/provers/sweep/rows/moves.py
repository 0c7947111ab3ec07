"""Writes the code that lists an extension's moves once and replays them at every anchor. Most time is spent here."""

from collections.abc import Iterator
from contextlib import contextmanager

from deduce.machine.arithmetic import Total, Value
from deduce.machine.code import LANES, WORD, Address, Counter, Integer, Variable
from deduce.provers.sweep.frame import Kind
from deduce.provers.sweep.rows.entries import RowEntries, Values
from deduce.provers.sweep.rows.joins import END, LABEL, Join, Moves
from deduce.provers.sweep.rows.live import LabelList, Live
from deduce.provers.sweep.rows.registers import BLOCK, CHUNKS_IN_A_PAGE, FIRST_UNIT, PAGE, Register
from deduce.provers.sweep.rows.work import Cell, Work
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Use
from deduce.schedule.rows import anchor_of

SCRIPTED_AT_ONCE = 8
LEAST_MOVE_WORDS = 4
_LOW_HALF = 0xFFFF_FFFF
# A move has its weight and its flags, and then in 4 bytes each: its first chunk in the work area and in the pool, its
# page's number, and how many more chunks it has. If they are needed, its instance and its place along the row follow.
_TARGET, _SOURCE, _PAGE, _MORE, _INSTANCE, _CHUNK = range(6)


class _Move:
    """Adds one page of a row, times a weight, to the work area. Its flags are the positions that it fills."""

    def __init__(self, entries: RowEntries, place: Integer) -> None:
        self._parts = entries.arithmetic.parts
        self._start = entries.array(Register.MOVES) + place * WORD

    def write(self, weight: Value, flags: Integer, *fields: Integer) -> None:
        for part, vector in enumerate(weight):
            (self._start + part * WORD).store(vector)
        (self._start + self._parts * WORD).store(flags)
        for number, field in enumerate(fields):
            self._place_of(number).store_short(4, field)

    def __getitem__(self, field: int) -> Integer:
        return self._place_of(field).short(4)

    def _place_of(self, field: int) -> Address:
        return self._start + ((self._parts + 1) * WORD + 4 * field)

    @property
    def weight(self) -> Value:
        return tuple((self._start + part * WORD).vector() for part in range(self._parts))

    @property
    def flags(self) -> Integer:
        return self._start.integer(self._parts)


class Mover:
    """For one extension, which has this number among those that are made of moves."""

    def __init__(self, entries: RowEntries, join: Join, moves: Moves, number: int) -> None:
        self._entries, self._code, self._arithmetic = entries, entries.code, entries.arithmetic
        self._work, self._join, self._moves, self._number = Work(entries), join, moves, number
        self._has_more = bool(moves.far) or isinstance(entries.arithmetic, Total)
        self._words = entries.arithmetic.parts + 3 + self._has_more

    def extend(self, cell: Cell, live: Live) -> None:
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        is_weighted = self._join.trigger is not None and self._join.trigger.use is Use.FACTOR
        with self._span(cell) as near:
            self._list_new(cell, live)
            with code.loop(0, self._write_script(cell, self._triggers(cell, live)) - 1) as number:
                line = entries.array(Register.SCRIPT) + number * WORD
                move = _Move(entries, line.short(4))
                trigger = cell.values.chunk((line + 4).short(4)).get() if is_weighted else arithmetic.one()
                weight = arithmetic.times(arithmetic.times(trigger, near) if near else trigger, move.weight)
                flags = move.flags
                if self._moves.far:
                    flags &= entries.array(Register.FAR_FLAGS).integer(move[_CHUNK] // CHUNKS_IN_A_PAGE)
                self._work.add_flags(move[_PAGE], flags)
                source = entries.values(Register.POOL).chunk(move[_SOURCE])
                target, far = entries.values(Register.WORK).chunk(move[_TARGET]), self._far(move)
                with code.loop(0, move[_MORE]) as chunk:
                    product = arithmetic.times(source.chunk(chunk).get(LANES), weight)
                    product = arithmetic.times(product, far.chunk(chunk).get(LANES)) if far else product
                    target.chunk(chunk).add(product, LANES)

    def _far(self, move: _Move) -> Values | None:
        return self._entries.values(Register.FAR_FACTORS).chunk(move[_CHUNK]) if self._moves.far else None

    def _write_script(self, cell: Cell, triggers: LabelList) -> Integer:
        """Lists the places of all the triggers' moves, so that one loop can replay them."""
        code, script, count = self._code, self._entries.array(Register.SCRIPT), Counter(self._code)
        with triggers.each() as label:
            if self._arithmetic.parts > 1:
                cell[label].set(self._arithmetic.settled(cell[label].get()))
            first, past = self._places(cell, label)
            place, line = Counter(code, first), Counter(code, count.take((past - first) // self._words))
            with code.until(lambda: place.now.compare(">=", past)):
                series = (label * self._work.page_size << 32) | place.take(SCRIPTED_AT_ONCE * self._words)
                (script + line.take(SCRIPTED_AT_ONCE) * WORD).store_series(series, self._words, SCRIPTED_AT_ONCE)
        return count.now

    def pull(self, cell: Cell, live: Live) -> None:
        """The reverse of `extend`, where the work area has outside weights. The moves are listed already."""
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        with self._span(cell), self._triggers(cell, live).each() as label:
            trigger = entries.row(cell.anchor, label).entry(entries.values(Register.POOL), cell.along).get()
            total, (first, past) = Variable(code, arithmetic.absent(LANES)), self._places(cell, label)
            with code.loop(first, past - 1, self._words) as place:
                self._pull(_Move(entries, place), trigger, total)
            sums = total.get()
            for order in (2, 3, 0, 1), (1, 0, 3, 2):
                sums = arithmetic.plus(tuple(part.picked(order) for part in sums), sums)
            cell[label].set(arithmetic.settled(arithmetic.plus(tuple(p.lane(0) for p in sums), cell[label].get())))

    def _pull(self, move: _Move, trigger: Value, total: Variable) -> None:
        code, entries, arithmetic = self._code, self._entries, self._arithmetic
        assert isinstance(arithmetic, Total)
        weight = move.weight
        source, outside = (entries.values(name).chunk(move[_SOURCE]) for name in (Register.POOL, Register.OUTSIDE_POOL))
        target, far = entries.values(Register.WORK).chunk(move[_TARGET]), self._far(move)
        wants_uses = entries.read(Register.WANTS_USES).compare("!=", 0)
        with code.loop(0, move[_MORE]) as chunk:
            above = arithmetic.times(target.chunk(chunk).get(LANES), weight)
            above = arithmetic.times(above, far.chunk(chunk).get(LANES)) if far else above
            share = arithmetic.times(above, source.chunk(chunk).get(LANES))
            total.set(arithmetic.plus(share, total.get()))
            outside.chunk(chunk).add(arithmetic.times(above, trigger), LANES)
            with code.when(wants_uses):
                flows = arithmetic.real(arithmetic.times(share, trigger))
                place = entries.frame.address(Kind.USES, self._join.equation.body[0].tensor) + move[_INSTANCE] * WORD
                place.store(sum((flows.lane(lane) for lane in range(LANES)), place.vector()))

    def _list_new(self, cell: Cell, live: Live) -> None:
        """Lists the moves of the span's labels that no other anchor has had."""
        entries, table = self._entries, self._listed(cell)
        new = LabelList(entries, Register.BUSY)
        with live.blocks() as (block, bits):
            listed = table + block * (2 * WORD)
            new.extend(block, bits & ~listed.integer())
            listed.add_bits(bits)
        reach = entries.array(Register.REACHES) + cell.along * WORD
        used, furthest = Counter(self._code, entries.read(Register.MOVES_USED)), Counter(self._code, reach.integer())
        with new.each() as label:
            first = used.now
            self._list(cell, label, used, furthest)
            self._listing(cell, label).store((used.now << 32) | first)
            with_moves = table + label // BLOCK * (2 * WORD) + WORD
            with_moves.add_bits(first.compare("<", used.now).widened() << (label % BLOCK))
        entries.register(Register.MOVES_USED).store(used.now)
        reach.store(furthest.now)

    def _triggers(self, cell: Cell, live: Live) -> LabelList:
        """Gives the span's labels that have moves."""
        busy, table = LabelList(self._entries, Register.BUSY), self._listed(cell)
        with live.blocks() as (block, bits):
            busy.extend(block, bits & table.integer(block * 2 + 1))
        return busy

    @contextmanager
    def _span(self, cell: Cell) -> Iterator[Value | None]:
        """Does what depends on the anchor, and gives the factor that all the span's moves share."""
        code, entries = self._code, self._entries
        with entries.emitter.inside(self._moves.near, cell.point()) as near:
            with code.when(entries.is_there(entries.emitter.product_at(near))):
                if self._moves.far:
                    factors, flags = entries.values(Register.FAR_FACTORS), entries.array(Register.FAR_FLAGS)
                    factors.clear(entries.length + 1)
                    flags.clear((entries.length // PAGE + 1) * WORD)
                    with entries.emitter.inside(self._moves.far, cell.point(code.integer(0))) as far:
                        along = entries.end(self._join.equation.head, far.names)
                        factors[along].add(factor := entries.emitter.product_at(far))
                        (flags + along // PAGE * WORD).add_bits(entries.is_there(factor).widened() << (along % PAGE))
                yield near.product

    def _table(self, cell: Cell) -> Integer:
        return cell.along * len(self._entries.rows.extensions) + self._number

    def _listed(self, cell: Cell) -> Address:
        return self._entries.array(Register.LISTED) + self._table(cell) * self._entries.blocks * (2 * WORD)

    def _listing(self, cell: Cell, label: Integer) -> Address:
        return self._entries.array(Register.LISTINGS) + (self._table(cell) * self._entries.labels + label) * WORD

    def _places(self, cell: Cell, label: Integer) -> tuple[Integer, Integer]:
        """Gives the place of a trigger's first move, and that past its last."""
        listing = self._listing(cell, label).integer()
        return listing & _LOW_HALF, listing >> 32

    def _list(self, cell: Cell, label: Integer, used: Counter, furthest: Counter) -> None:
        code, entries, equation = self._code, self._entries, self._join.equation

        def record(inner: Point, chunk: Integer, source: Integer, more: Integer, flags: Integer) -> None:
            entries.need_room(used.now + self._words, Register.MOVES_ROOM)
            weight, head = entries.emitter.product_at(inner), entries.integer(equation.head.at[0], inner.names)
            page = self._work.number(chunk // CHUNKS_IN_A_PAGE, head)
            fields = [page * self._work.page_size + chunk % CHUNKS_IN_A_PAGE, source, page, more]
            fields += [inner.entries[equation.body[0]], chunk] * self._has_more
            _Move(entries, used.take(self._words)).write(weight, flags, *fields)

        with entries.emitter.inside(self._moves.listing, Point({LABEL: label, END: cell.end})) as inner:
            is_there = entries.is_there(entries.emitter.product_at(inner))
            if source := self._moves.source:
                row = entries.row_of(source, inner.names)
                with code.when(row.past.compare("!=", 0)), code.when(is_there):
                    furthest.set(furthest.now.greatest(row.past - 1))
                    start, origin = entries.along(entries.integer(anchor_of(source), inner.names)), row.origin
                    with entries.pages(*entries.chunks_kept(row, start, is_source=1)) as (_, first, last):
                        record(inner, first, origin + first, last - first, entries.row_flags(origin, first, last))
            else:
                with code.when(is_there):
                    furthest.set(furthest.now.greatest(along := entries.end(equation.head, inner.names)))
                    flags = code.integer(1) << (along % PAGE)
                    record(inner, along // LANES, along % LANES + FIRST_UNIT, code.integer(0), flags)
