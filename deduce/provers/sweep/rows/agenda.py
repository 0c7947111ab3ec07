"""Writes exact best-first search over rows. It pops the same items as the hashed agenda, several times as fast.

Popped items are kept in rows from both their ends, so that one meets a whole row of neighbours on either side a chunk
at a time. Entries wait in buckets of priority, and only the first bucket is kept as a heap.
"""

import math

from deduce.machine.code import LANES, WORD, Address, Counter, Integer, Variable, Vector
from deduce.provers.sweep.frame import Status
from deduce.provers.sweep.rows.entries import Row, RowEntries
from deduce.provers.sweep.rows.estimates import estimate
from deduce.provers.sweep.rows.joins import ANCHOR, END, LABEL, Guided, Join
from deduce.provers.sweep.rows.registers import BUCKETS, Register
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Access, Tensor, Use
from deduce.schedule.schedule import Schedule

_BUCKETS_IN_A_NAT = 8
_GOAL = -1  # in the place of an item's cell
# An entry is one vector: its priority in nats, its score, its node, and in a bucket the number of the next.
ENTRY_BYTES, _SCORE, _NODE, _NEXT = LANES * WORD, 1, 2, 3
_SIDE_BY_SIDE = 8  # of one bucket's entries, since a list that is scattered over memory is slow to follow


def can_search(schedule: Schedule) -> bool:
    """Says whether every item is wide and has a weight, so that they need no order but that of their costs."""
    rows = schedule.rows
    if not rows or any(tensor.relation is not None for tensor in schedule.definitions if tensor is not schedule.goal):
        return False
    items = [(e.body[0], *(a for a in e.body if a.tensor is rows.wide)) for e in rows.used(rows.equations)]
    return not rows.used(rows.points) and all(access.use is Use.FACTOR for own in items for access in own)


class Search:
    """The joins of a popped item list their *offers*, which then go on the agenda if they are improvements."""

    def __init__(self, entries: RowEntries, goal: Access) -> None:
        self._entries, self._code, self._goal = entries, entries.code, goal
        self._pool, self._offered = entries.values(Register.POOL), entries.values(Register.OFFERED)
        self._offers, self._heap = Counter(self._code), _Heap(entries)

    def write(self) -> None:
        code, entries, rows = self._code, self._entries, self._entries.rows
        equations = [e for e in rows.equations if all(a.tensor is not rows.narrow for a in (e.head, *e.body))]
        places = [(e, [k for k, a in enumerate(e.body) if a.tensor is rows.wide]) for e in equations]
        with code.when(entries.read(Register.PUSHES).compare("==", 0)):
            entries.store(self._goal, {}, entries.arithmetic.absent())
            for join in (entries.joins.anywhere(equation) for equation, own in places if not own):
                self._meet(Guided(join, None), Point({}), None)
        with code.as_long_as(self._has_next):
            score, node = self._heap.pop()
            given = entries.given_by(node)
            label, anchor, end = (given.names[name] for name in (LABEL, ANCHOR, END))
            place = entries.row(anchor, label).origin * LANES + entries.along(end)
            is_stale = score.compare("<", self._offered[place].get()[0]).any() | entries.is_there(
                self._pool[place].get()
            )
            with code.when(~is_stale):
                entries.count(Register.POPS)
                self._enter(rows.wide, label, anchor, end, score)
                self._enter(entries.joins.mirror, label, end, anchor, score)
                for equation, own in places:
                    for trigger in own:
                        self._meet(entries.joins.guided(equation, trigger), given, score)

    def _has_next(self) -> Integer:
        code, entries = self._code, self._entries
        with code.loop(0, self._offers.now - 1) as number:
            offer = entries.array(Register.OFFERS) + number * (2 * WORD)
            self._push(offer.integer(), (offer + WORD).vector())
        self._offers.set(0)
        with code.when(entries.read(Register.POPS).compare(">", entries.read(Register.PAUSE_AT)), likely=False):
            code.leave(Status.PAUSED)
        with code.as_long_as(lambda: self._heap.is_empty & entries.read(Register.BUCKET).compare("<", BUCKETS - 1)):
            self._open_bucket(entries.count(Register.BUCKET) + 1)
        last_priority = entries.register(Register.MARGIN).vector() - entries.value(self._goal, {})[0]
        return ~self._heap.is_empty & self._heap.least_priority.compare("<", last_priority).any()

    def _open(self, tensor: Tensor, label: Integer, anchor: Integer) -> Row:
        """Gives a row, with room for every end."""
        code, entries = self._code, self._entries
        row = entries.row(anchor, label, Register.ROWS if tensor is entries.rows.wide else Register.MIRROR_ROWS)
        with code.when(row.origin.compare("==", 0), likely=False):
            first, last = (entries.along(anchor, tensor) + 1) // LANES, entries.length // LANES
            origin = entries.count(Register.POOL_USED, last + 1 - first) - first
            entries.need_room(entries.read(Register.POOL_USED), Register.POOL_ROOM)
            row.move_to(origin)
            for values in self._pool, self._offered:
                values.chunk(origin + first).clear((last + 1 - first) * LANES)
        return row

    def _enter(self, tensor: Tensor, label: Integer, anchor: Integer, end: Integer, score: Vector) -> None:
        row, along = self._open(tensor, label, anchor), self._entries.along(end, tensor)
        self._pool[row.origin * LANES + along].set((score,))
        row.extend(row.first.compare("==", 0).choose(along, row.first.least(along)), row.past.greatest(along + 1))

    def _meet(self, guided: Guided, given: Point, trigger: Vector | None) -> None:
        code, entries, join, source = self._code, self._entries, guided.join, guided.source
        head = join.equation.head
        with entries.instances(join, given, (trigger,) if trigger else None) as (inner, (weight,)):
            if source is None:
                with code.when(entries.is_there((weight,))):
                    self._offer(join, inner, weight)
                return
            neighbours, (far_end,) = entries.row_of(source, inner.names), source.at[source.tensor.row_axis or 0].names
            with code.when(neighbours.past.compare("!=", 0)):
                ends = (entries.integer(head.at[axis], inner.names) for axis in (0, 3 - (head.tensor.row_axis or 0)))
                origin = self._open(head.tensor, *ends).origin
                with neighbours.chunks() as chunk:
                    others, offered = self._pool.chunk(neighbours.origin + chunk), self._offered.chunk(origin + chunk)
                    is_better = (others.get(LANES)[0] + weight).compare(">", offered.get(LANES)[0])
                    with code.each_bit(Counter(code, is_better.bits())) as lane:
                        score = others.chunk(0, lane).get()[0] + weight
                        if head.tensor is not entries.rows.wide:  # so the mirror's best may lag, but never lead
                            offered.chunk(0, lane).set((score,))
                        end = (
                            entries.along(chunk * LANES + lane, head.tensor)
                            - source.at[source.tensor.row_axis or 0].constant
                        )
                        self._offer(join, inner.binding(far_end, end), score)

    def _offer(self, join: Join, point: Point, score: Vector) -> None:
        entries = self._entries
        entries.need_room(self._offers.now + 1, Register.ENTRIES_ROOM)
        offer = entries.array(Register.OFFERS) + self._offers.take() * (2 * WORD)
        offer.store(entries.cells_of(head, point.names)[0] if (head := join.equation.head).at else _GOAL)
        (offer + WORD).store(score)

    def _push(self, node: Integer, score: Vector) -> None:
        code, entries = self._code, self._entries
        with code.when(node.compare("==", _GOAL), likely=False):
            entries.store(self._goal, {}, entries.arithmetic.plus((score,), entries.value(self._goal, {})))
        with code.when(node.compare("!=", _GOAL)):
            label, anchor, end = (entries.given_by(node).names[name] for name in (LABEL, ANCHOR, END))
            offered = self._offered[self._open(entries.rows.wide, label, anchor).origin * LANES + entries.along(end)]
            with code.when(score.compare(">", old := offered.get()[0]).any()):
                offered.set((score,))
                entries.count(Register.ITEMS, old.compare("==", -math.inf).bits())
                entries.count(Register.PUSHES)
                priority = (score + estimate(entries, label, (node >> 16) & 0xFFFF, node & 0xFFFF, is_joint=True)) * -1
                bucket = (priority * _BUCKETS_IN_A_NAT).at_least(0).at_most(BUCKETS - 1).as_integer()
                newest = entries.array(Register.BUCKETS) + bucket * WORD
                number = self._place_after(newest.integer())
                entry = entries.array(Register.ENTRIES) + number * ENTRY_BYTES
                fields: list[Vector | Integer] = [priority, score, node, newest.integer()]
                for field, value in enumerate(fields):
                    (entry + field * WORD).store(value)
                newest.store(number)
                with code.when(bucket.compare("<=", entries.read(Register.BUCKET))):
                    self._heap.push(entry)

    def _place_after(self, newest: Integer) -> Integer:
        """Gives the number for a bucket's next entry. Numbers start at 1."""
        entries, is_full = self._entries, (newest % _SIDE_BY_SIDE).compare("==", 0)
        used = entries.count(Register.ENTRIES_USED, is_full.choose(_SIDE_BY_SIDE, 0))
        entries.need_room(entries.read(Register.ENTRIES_USED), Register.ENTRIES_ROOM)
        return is_full.choose(used, newest) + 1

    def _open_bucket(self, bucket: Integer) -> None:
        """Makes a heap of the entries that have not been bettered."""
        code, entries = self._code, self._entries
        number = Counter(code, entries.array(Register.BUCKETS).integer(bucket))
        with code.as_long_as(lambda: number.now.compare("!=", 0)):
            entry = entries.array(Register.ENTRIES) + number.now * ENTRY_BYTES
            label, anchor, end = (entries.given_by(entry.integer(_NODE)).names[name] for name in (LABEL, ANCHOR, END))
            place = entries.row(anchor, label).origin * LANES + entries.along(end)
            (best,) = self._offered[place].get()
            # The entries that come next, and this item's place for when it is popped, are fetched meanwhile.
            first = (number.now - 1) // _SIDE_BY_SIDE * _SIDE_BY_SIDE + 1
            earlier = (entries.array(Register.ENTRIES) + first * ENTRY_BYTES).integer(_NEXT) - (number.now - first)
            (entries.array(Register.ENTRIES) + earlier * ENTRY_BYTES).prefetch()
            self._pool[place].prefetch()
            with code.when((entry + _SCORE * WORD).vector().compare(">=", best).any()):
                self._heap.push(entry)
            number.set(entry.integer(_NEXT))


class _Heap:
    """A binary heap of entries, from place 1. Place 0 has a priority that nothing is less than."""

    def __init__(self, entries: RowEntries) -> None:
        self._entries, self._code = entries, entries.code
        self._at(0).store(self._code.constant(-math.inf))

    def _at(self, place: Integer | int) -> Address:
        return self._entries.array(Register.HEAP) + place * ENTRY_BYTES

    @property
    def is_empty(self) -> Integer:
        return self._entries.read(Register.IN_HEAP).compare("==", 0)

    @property
    def least_priority(self) -> Vector:
        return self._at(1).vector()

    def push(self, entry: Address) -> None:
        place, priority = Counter(self._code, self._entries.count(Register.IN_HEAP) + 1), entry.vector()
        with self._code.as_long_as(lambda: priority.compare("<", self._at(place.now >> 1).vector()).any()):
            self._at(place.now).store(self._at(place.now >> 1).vector(LANES))
            place.set(place.now >> 1)
        self._at(place.now).store(entry.vector(LANES))

    def pop(self) -> tuple[Vector, Integer]:
        """Gives the first entry's score and node."""
        code, first = self._code, ((self._at(1) + _SCORE * WORD).vector(), self._at(1).integer(_NODE))
        size = self._entries.count(Register.IN_HEAP, -1)
        last, place, child = Variable(code, [self._at(size).vector(LANES)]), Counter(code, 1), Counter(code)

        def sinks() -> Integer:
            left = (place.now * 2).least(size)
            right = (left + 1).least(size)
            child.set(self._at(right).vector().compare("<", self._at(left).vector()).any().choose(right, left))
            return self._at(child.now).vector().compare("<", last.get()[0].lane(0)).any()

        with code.as_long_as(sinks):
            self._at(place.now).store(self._at(child.now).vector(LANES))
            place.set(child.now)
        self._at(place.now).store(last.get()[0])
        return first
