"""Writes exact best-first search over rows. It pops the same items as the hashed agenda, several times as fast.

Popped items are kept in rows from both their ends, so that one meets a whole row of neighbours on either side a chunk
at a time. Entries wait in buckets of priority, and only the first bucket is kept as a heap.
"""

import math

from deduce.machine.code import LANES, Counter, Integer, Vector
from deduce.machine.views import View
from deduce.provers.sweep.frame import Status
from deduce.provers.sweep.rows.beam import estimate
from deduce.provers.sweep.rows.entries import RowEntries, chunks_in
from deduce.provers.sweep.rows.joins import Guided, Join
from deduce.provers.sweep.rows.state import BUCKETS
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Access, Tensor, Use
from deduce.schedule.schedule import Schedule

_BUCKETS_IN_A_NAT = 8
_GOAL = -1  # in the place of an item's cell
_SIDE_BY_SIDE = 8  # of one bucket's entries, since a list that is scattered over memory is slow to follow


def can_search(schedule: Schedule) -> bool:
    """Says whether every item is wide and has a weight, so that they need no order but that of their costs."""
    rows = schedule.rows
    if not rows or any(tensor.relation is not None for tensor in schedule.definitions if tensor is not schedule.goal):
        return False
    items = [(e.body[0], *(a for a in e.body if a.tensor is rows.wide)) for e in rows.used(rows.equations)]
    return not rows.used(rows.points) and all(access.use is Use.FACTOR for own in items for access in own)


class BestFirst:
    """The joins of a popped item list their *offers*, which then go on the agenda if they are improvements."""

    def __init__(self, entries: RowEntries, goal: Access) -> None:
        self._entries, self._code, self._goal = entries, entries.code, goal
        self._state = entries.state
        self._agenda = entries.state.agenda
        self._pool = entries.pool
        self._offered = entries.values(self._agenda.offered)
        self._offers = Counter(self._code)
        self._heap = _Heap(self._agenda)

    def write(self) -> None:
        code, entries, rows = self._code, self._entries, self._entries.rows
        equations = [e for e in rows.equations if all(a.tensor is not rows.narrow for a in (e.head, *e.body))]
        places = [(e, [k for k, a in enumerate(e.body) if a.tensor is rows.wide]) for e in equations]
        with code.when(self._agenda.pushes == 0):
            entries.store(self._goal, {}, entries.arithmetic.absent())
            for join in (entries.joins.anywhere(equation) for equation, own in places if not own):
                self._meet(Guided(join, None), Point({}), None)
        with code.as_long_as(self._has_next):
            score, item = self._heap.pop()
            place = self._place_of(item)
            is_stale = (score < self._offered[place].get()[0]).any() | entries.is_there(self._pool[place].get())
            with code.when(~is_stale):
                self._agenda.pops += 1
                label, anchor, end = entries.unpacked(item)
                self._enter(rows.wide, label, anchor, end, score)
                self._enter(entries.joins.mirror, label, end, anchor, score)
                given = entries.given_by(item)
                for equation, own in places:
                    for trigger in own:
                        self._meet(entries.joins.guided(equation, trigger), given, score)

    def _place_of(self, item: Integer) -> Integer:
        """Gives an item's place in the pool. Its row must be open."""
        label, anchor, end = self._entries.unpacked(item)
        origin: Integer = self._entries.row(anchor, label).origin
        return origin * LANES + self._entries.along(end)

    def _has_next(self) -> Integer:
        code, agenda = self._code, self._agenda
        with agenda.offers.each(self._offers.now) as offer:
            self._push(offer.item, offer.score)
        self._offers.set(0)
        with code.when(agenda.pops > self._state.pause_at, likely=False):
            code.leave(Status.PAUSED)
        with code.as_long_as(lambda: self._heap.is_empty & (agenda.bucket < BUCKETS - 1)):
            agenda.bucket += 1
            self._open_bucket()
        last_priority: Vector = self._state.outlook.margin - self._entries.value(self._goal, {})[0]
        least_priority: Vector = agenda.heap[1].priority
        return ~self._heap.is_empty & (least_priority < last_priority).any()

    def _open(self, tensor: Tensor, label: Integer, anchor: Integer) -> View:
        """Gives a row, with room for every end."""
        entries, state = self._entries, self._state
        row = entries.row(anchor, label, entries.rows_of(tensor))
        with self._code.when(row.origin == 0, likely=False):
            first, last = (entries.along(anchor, tensor) + 1) // LANES, entries.length // LANES
            origin = state.pool_used - first
            state.pool_used += last + 1 - first
            entries.need_room(state.pool_used, state.pool_room)
            row.origin = origin
            for values in self._pool, self._offered:
                values.chunk(origin + first).clear((last + 1 - first) * LANES)
        return row

    def _enter(self, tensor: Tensor, label: Integer, anchor: Integer, end: Integer, score: Vector) -> None:
        row, along = self._open(tensor, label, anchor), self._entries.along(end, tensor)
        self._pool[row.origin * LANES + along].set((score,))
        row.assign(first=(row.first == 0).choose(along, row.first.least(along)), past=row.past.greatest(along + 1))

    def _meet(self, guided: Guided, given: Point, trigger: Vector | None) -> None:
        code, entries, join, source = self._code, self._entries, guided.join, guided.source
        head = join.equation.head
        with entries.instances(join, given, (trigger,) if trigger else None) as (inner, (weight,)):
            if source is None:
                with code.when(entries.is_there((weight,))):
                    self._offer(join, inner, weight)
                return
            neighbours, far_end = entries.row_of(source, inner.names), source.at[source.tensor.row_axis or 0]
            with code.when(neighbours.past != 0):
                ends = (entries.integer(head.at[axis], inner.names) for axis in (0, 3 - (head.tensor.row_axis or 0)))
                origin = self._open(head.tensor, *ends).origin
                with chunks_in(neighbours) as chunk:
                    others, offered = self._pool.chunk(neighbours.origin + chunk), self._offered.chunk(origin + chunk)
                    is_better = others.get(LANES)[0] + weight > offered.get(LANES)[0]
                    with code.each_bit(Counter(code, is_better.bits())) as lane:
                        score = others.chunk(0, lane).get()[0] + weight
                        if head.tensor is not entries.rows.wide:  # so the mirror's best may lag, but never lead
                            offered.chunk(0, lane).set((score,))
                        end = entries.along(chunk * LANES + lane, head.tensor) - far_end.constant
                        self._offer(join, inner.binding(far_end.names[0], end), score)

    def _offer(self, join: Join, point: Point, score: Vector) -> None:
        entries, head = self._entries, join.equation.head
        entries.need_room(self._offers.now + 1, self._agenda.room)
        item = entries.cells_of(head, point.names)[0] if head.at else _GOAL
        self._agenda.offers[self._offers.take()].assign(item=item, score=score)

    def _push(self, item: Integer, score: Vector) -> None:
        code, entries, agenda = self._code, self._entries, self._agenda
        with code.when(item == _GOAL, likely=False):
            entries.store(self._goal, {}, entries.arithmetic.plus((score,), entries.value(self._goal, {})))
        with code.when(item != _GOAL):
            label, anchor, end = entries.unpacked(item)
            offered = self._offered[self._open(entries.rows.wide, label, anchor).origin * LANES + entries.along(end)]
            with code.when((score > (old := offered.get()[0])).any()):
                offered.set((score,))
                self._state.items += (old == -math.inf).bits()
                agenda.pushes += 1
                priority = (score + estimate(entries, label, *entries.in_order(anchor, end), is_joint=True)) * -1
                bucket = (priority * _BUCKETS_IN_A_NAT).at_least(0).at_most(BUCKETS - 1).as_integer()
                number = self._place_after(newest := agenda.buckets[bucket])
                (entry := agenda.entries[number]).assign(priority=priority, score=score, item=item, older=newest)
                agenda.buckets[bucket] = number
                with code.when(bucket <= agenda.bucket):
                    self._heap.push(entry)

    def _place_after(self, newest: Integer) -> Integer:
        """Gives the number for a bucket's next entry."""
        agenda, is_full = self._agenda, newest % _SIDE_BY_SIDE == 0
        used = agenda.entries_used
        agenda.entries_used = used + is_full.choose(_SIDE_BY_SIDE, 0)
        self._entries.need_room(agenda.entries_used, agenda.room)
        return is_full.choose(used, newest) + 1

    def _open_bucket(self) -> None:
        """Makes a heap of the entries that have not been bettered."""
        code, agenda = self._code, self._agenda
        number = Counter(code, agenda.buckets[agenda.bucket])
        with code.as_long_as(lambda: number.now != 0):
            entry = agenda.entries[number.now]
            (best,) = self._offered[place := self._place_of(entry.item)].get()
            # The entries that come next, and this item's place for when it is popped, are fetched meanwhile.
            first = (number.now - 1) // _SIDE_BY_SIDE * _SIDE_BY_SIDE + 1
            agenda.entries[agenda.entries[first].older - (number.now - first)].address.prefetch()
            self._pool[place].prefetch()
            with code.when((entry.score >= best).any()):
                self._heap.push(entry)
            number.set(entry.older)


class _Heap:
    """A binary heap of entries. Place 0 has a priority that nothing is less than."""

    def __init__(self, agenda: View) -> None:
        self._agenda = agenda
        self._heap = agenda.heap
        self._code = self._heap.address.code
        self._heap[0].priority = self._code.constant(-math.inf)

    @property
    def is_empty(self) -> Integer:
        size: Integer = self._agenda.in_heap
        return size == 0

    def push(self, entry: View) -> None:
        heap, priority = self._heap, entry.priority
        self._agenda.in_heap += 1
        place = Counter(self._code, self._agenda.in_heap)
        with self._code.as_long_as(lambda: (priority < heap[place.now >> 1].priority).any()):
            heap[place.now] = heap[place.now >> 1]
            place.set(place.now >> 1)
        heap[place.now] = entry

    def pop(self) -> tuple[Vector, Integer]:
        """Gives the first entry's score and item."""
        code, heap, last = self._code, self._heap, self._agenda.in_heap
        first, priority = (heap[1].score, heap[1].item), heap[last].priority
        self._agenda.in_heap = last - 1
        place, child = Counter(code, 1), Counter(code)

        def sinks() -> Integer:
            left = (place.now * 2).least(last)
            right = (left + 1).least(last)
            child.set((heap[right].priority < heap[left].priority).any().choose(right, left))
            is_lower: Vector = heap[child.now].priority < priority
            return is_lower.any()

        with code.as_long_as(sinks):
            heap[place.now] = heap[child.now]
            place.set(child.now)
        heap[place.now] = heap[last]
        return first
