"""Writes the code that reads rows and points."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from deduce.machine.arithmetic import Arithmetic, Value
from deduce.machine.code import LANES, WORD, Address, Counter, Integer
from deduce.machine.views import Many, View
from deduce.provers.sweep.frame import Call, Fixed, Status
from deduce.provers.sweep.lister import POSITION_BITS
from deduce.provers.sweep.loops.nest import For
from deduce.provers.sweep.rows.joins import GIVEN, Join, Joins
from deduce.provers.sweep.rows.state import BLOCK, CHUNKS_IN_A_PAGE, PAGE, State, chunks_of
from deduce.provers.sweep.tables.emit import Emitter, Point
from deduce.provers.sweep.tables.entries import Entries, Frame, Names
from deduce.provers.sweep.tables.layout import Shape
from deduce.schedule.equations import LENGTHS, Access, Tensor, Use
from deduce.schedule.rows import NARROW_LABELS, WIDE_LABELS, anchor_of, end_of


class Values:
    """An array of values in chunks."""

    def __init__(self, arithmetic: Arithmetic, start: Address, parts: int | None = None) -> None:
        self._arithmetic, self._start, self._parts = arithmetic, start, parts or arithmetic.parts

    def chunk(self, number: Integer | int, lane: Integer | int = 0) -> "Values":
        """Gives the array that starts at one lane of one chunk."""
        return Values(self._arithmetic, self._start + number * (self._parts * LANES * WORD) + lane * WORD, self._parts)

    def __getitem__(self, index: Integer) -> "Values":
        return self.chunk(index // LANES, index % LANES)

    def get(self, width: int = 1) -> Value:
        return tuple((self._start + part * LANES * WORD).vector(width) for part in range(self._parts))

    def set(self, value: Value, width: int = 1) -> None:
        for number, part in enumerate(value):
            (self._start + number * LANES * WORD).store(part.widened(width))

    def add(self, value: Value, width: int = 1) -> None:
        self.set(self._arithmetic.plus(value, self._arithmetic.loaded(self.get(width))), width)

    def prefetch(self) -> None:
        self._start.prefetch()

    def clear(self, count: Integer) -> None:
        with self._arithmetic.code.loop(0, chunks_of(count) - 1) as number:
            self.chunk(number).set(self._arithmetic.absent(), LANES)


def item_in(row: View, pool: Values, along: Integer) -> Values:
    """Gives an item's place, which is in the empty chunk if it lies outside the row."""
    is_inside = (along >= row.first) & (along < row.past)
    return pool.chunk(is_inside.choose(row.origin + along // LANES, 0), along % LANES)


def chunks_in(row: View) -> AbstractContextManager[Integer]:
    first: Integer = row.first
    return first.code.loop(first // LANES, chunks_of(row.past) - 1)


class RowEntries(Entries):
    def __init__(
        self,
        frame: Frame,
        arithmetic: Arithmetic,
        shapes: Mapping[Tensor, Shape],
        masks: Collection[Tensor],
        joins: Joins,
    ) -> None:
        super().__init__(frame, arithmetic, shapes, [arithmetic.code.integer(0)], (), masks)
        self.joins, self.rows, self.length = joins, joins.rows, self.sizes[LENGTHS[0]]
        self.labels, self.narrow_labels = (frame.integer(Fixed.SIZE, size) for size in (WIDE_LABELS, NARROW_LABELS))
        self.blocks = (self.labels + (BLOCK - 1)) // BLOCK
        self.is_short = self.length < PAGE
        self.emitter = Emitter(self, lambda *_: None)
        place = frame.integer(Call.STATE)
        with self.code.at_entry():
            start = self.code.address(place)
        self.state = View(State, start, early=lambda: self.code.builder.goto_block(self._start_of_step))

    def begin_step(self) -> None:
        """A step loads the addresses of its arrays here, once."""
        builder = self.code.builder
        self._start_of_step, rest = builder.block, builder.append_basic_block()
        builder.branch(rest)
        builder.position_at_end(rest)

    def values(self, chunks: Many, parts: int | None = None) -> Values:
        return Values(self.arithmetic, chunks.address, parts)

    @property
    def pool(self) -> Values:
        return self.values(self.state.pool)

    @property
    def outside_pool(self) -> Values:
        return self.values(self.state.outside.pool)

    def need_room(self, used: Integer, room: Integer) -> None:
        with self.code.when(used > room, likely=False):
            self.code.leave(Status.NO_ROOM)

    def pause_if_due(self) -> None:
        with self.code.when(self.state.items + self.state.effort > self.state.pause_at, likely=False):
            self.code.leave(Status.PAUSED)

    def in_order(self, anchor: Integer, end: Integer) -> tuple[Integer, Integer]:
        """Gives a span's two positions from left to right. Doing so twice gives them back."""
        return (end, anchor) if self.rows.is_mirrored else (anchor, end)

    def along(self, position: Integer, tensor: Tensor | None = None) -> Integer:
        """Counts a position in the direction of a tensor's rows. Doing so twice gives the position back."""
        return self.length - position if (tensor or self.rows.wide).row_axis == 1 else position

    def end(self, access: Access, names: Names) -> Integer:
        return self.along(self.integer(end_of(access), names), access.tensor)

    def rows_of(self, tensor: Tensor) -> Many:
        rows: Many = self.state.rows if tensor is self.rows.wide else self.state.agenda.mirror_rows
        return rows

    def row(self, anchor: Integer, label: Integer, rows: Many | None = None) -> View:
        row: View = (rows or self.state.rows)[anchor * self.labels + label]
        return row

    def row_of(self, access: Access, names: Names) -> View:
        anchor, label = self.integer(anchor_of(access), names), self.integer(access.at[0], names)
        return self.row(anchor, label, self.rows_of(access.tensor))

    def point(self, position: Integer, *, is_outside: bool = False) -> Values:
        points = self.state.outside.points if is_outside else self.state.points
        return self.values(points).chunk(position * chunks_of(self.narrow_labels))

    def item(self, access: Access, names: Names, *, is_outside: bool = False) -> Values:
        """Gives the place of a finished item's value, or of its outside weight."""
        if access.tensor is self.rows.narrow:
            point = self.point(self.integer(access.at[1], names), is_outside=is_outside)
            return point[self.integer(access.at[0], names)]
        pool = self.outside_pool if is_outside else self.pool
        return item_in(self.row_of(access, names), pool, self.end(access, names))

    def is_labelled(self, tensor: Tensor) -> bool:
        return tensor is self.rows.narrow or tensor.row_axis is not None

    def value(self, access: Access, names: Names) -> Value:
        return self.item(access, names).get() if self.is_labelled(access.tensor) else super().value(access, names)

    def cells_of(self, access: Access, names: Names) -> list[Integer]:
        if not self.is_labelled(access.tensor):
            return super().cells_of(access, names)
        label, start, end = (self.integer(access.at[axis], names) for axis in (0, 1, -1))
        return [(label << POSITION_BITS | start) << POSITION_BITS | end]

    def instances_of_item(self, join: Join, cells: Address) -> AbstractContextManager[tuple[Point, Value]]:
        """Visits the instances whose head has these cells."""
        return self.instances(join, self.given_by(cells.integer()))

    def unpacked(self, cell: Integer) -> tuple[Integer, Integer, Integer]:
        """Gives the label, the anchor and the end of the item with this cell."""
        mask = (1 << POSITION_BITS) - 1
        return cell >> 2 * POSITION_BITS, *self.in_order(cell >> POSITION_BITS & mask, cell & mask)

    def given_by(self, cell: Integer) -> Point:
        return Point(dict(zip(GIVEN, self.unpacked(cell), strict=True)))

    def width_of(self, tensor: Tensor) -> int:
        return 1

    def weight(self, tensor: Tensor, weights: Address, place: Integer) -> Value:
        if tensor not in self.rows.lists:
            return super().weight(tensor, weights, place)
        parts = self.arithmetic.parts
        return tuple((weights + (place * parts + part) * WORD).vector() for part in range(parts))

    def clipped(self, loop: For, names: Names, first: Integer, last: Integer) -> tuple[Integer, Integer]:
        for access in loop.along:
            row = self.row_of(access, names)
            ends = [self.along(end, access.tensor) - end_of(access).constant for end in (row.first, row.past - 1)]
            least, greatest = ends[::-1] if access.tensor.row_axis == 1 else ends
            first, last = first.greatest(least), last.least(greatest)
        return first, last

    def is_in_cycle(self, label: Integer) -> Integer:
        flag: Integer = self.state.cycles.has_label[label]
        return flag != 0

    def chunks_kept(self, row: View, start: Integer, is_source: Integer | int) -> tuple[Integer, Integer]:
        """Gives the first and last chunk that the pool has for a row, whose anchor is this far along.

        Where a chunk costs less than a wrong guess at a loop's end, a short input's sources of moves are kept whole.
        """
        is_whole = self.is_short & (self.code.integer(is_source if self.arithmetic.parts == 1 else 0) != 0)
        return is_whole.choose(start + 1, row.first) // LANES, is_whole.choose(self.length, row.past - 1) // LANES

    @contextmanager
    def pages(self, first: Integer, last: Integer) -> Iterator[tuple[Integer, Integer, Integer]]:
        """Divides some chunks into pages, and visits each one's number with its first and last chunk."""
        with self.code.loop(first // CHUNKS_IN_A_PAGE, last // CHUNKS_IN_A_PAGE) as page:
            start = page * CHUNKS_IN_A_PAGE
            yield page, first.greatest(start), last.least(start + (CHUNKS_IN_A_PAGE - 1))

    def row_flags(self, origin: Integer, first: Integer, last: Integer) -> Integer:
        """Gives the flags of some chunks of a finished row, which lie in one page."""
        flags, row = Counter(self.code), self.pool.chunk(origin)
        with self.code.either(self.is_short) as (then, otherwise):
            with then:
                flags.set(self.state.row_flags[origin + first])
            with otherwise, self.code.loop(first, last) as chunk:
                lanes = self.arithmetic.is_present(row.chunk(chunk).get(LANES)).bits()
                flags.set(flags.now | lanes << (chunk * LANES % PAGE))
        return flags.now

    def is_there(self, value: Value) -> Integer:
        return self.arithmetic.is_present(value).any()

    @contextmanager
    def instances(self, join: Join, point: Point, trigger: Value | None = None) -> Iterator[tuple[Point, Value]]:
        """Visits a join's instances, and gives each one's product, which may be absent."""
        is_factor = join.trigger is not None and join.trigger.use is Use.FACTOR
        with self.emitter.inside(join.scopes, Point(point.names, trigger if is_factor else None)) as inner:
            yield inner, self.emitter.product_at(inner)
