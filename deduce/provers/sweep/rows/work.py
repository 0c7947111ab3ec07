"""Writes the code for the work area, where the items of the anchor at hand gather. It has room for every label.

A span's labels are handled 64 at a time, so an item that leads nowhere costs very little.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from deduce.machine.arithmetic import Value
from deduce.machine.code import LANES, Counter, Integer
from deduce.machine.views import Many, View
from deduce.provers.sweep.rows.entries import RowEntries, Values, item_in
from deduce.provers.sweep.rows.joins import ANCHOR, END, LABEL
from deduce.provers.sweep.rows.state import BLOCK, CHUNKS_IN_A_PAGE, PAGE, chunks_of
from deduce.provers.sweep.tables.emit import Point

LISTED_AT_ONCE = 4  # so a list of labels needs this many places past its end


class Work:
    """Each page of each label has a number, its values, and a word of flags that says which of them are items."""

    def __init__(self, entries: RowEntries) -> None:
        self._entries = entries
        self._area = entries.state.work
        # In chunks. An odd number keeps the pages from crowding into a few sets of the cache.
        self.page_size: Integer = chunks_of(entries.length + 1).least(CHUNKS_IN_A_PAGE) | 1

    def number(self, page: Integer, label: Integer | int) -> Integer:
        return page * self._entries.blocks * BLOCK + label

    def page(self, number: Integer) -> Values:
        return self._entries.values(self._area.values).chunk(number * self.page_size)

    def flags(self, page: Integer) -> Many:
        """By label."""
        flags: Many = self._area.flags
        return flags + self.number(page, 0)

    def block_flags(self, page: Integer) -> Many:
        flags: Many = self._area.block_flags
        return flags + page * self._entries.blocks

    def add_flags(self, number: Integer, flags: Integer) -> None:
        self._area.flags[number] |= flags
        self._area.block_flags[number // BLOCK] |= flags

    def clear_block_flags(self, first: Integer, last: Integer) -> None:
        """Clears them between two positions along a row."""
        self.block_flags(first // PAGE).clear((last // PAGE - first // PAGE + 1) * self._entries.blocks)

    def fit(self, row: View, label: Integer, first: Integer, last: Integer) -> None:
        """Makes a row reach from the first to the last of a label's flags between two positions."""
        code = self._entries.code
        earliest, past = Counter(code, last), Counter(code)
        with code.loop(first // PAGE, last // PAGE) as page:
            flags = self.flags(page)[label]
            is_flagged = flags != 0
            earliest.set(is_flagged.choose(earliest.now.least(page * PAGE + flags.lowest_bit()), earliest.now))
            past.set(is_flagged.choose(page * PAGE + flags.bit_length(), past.now))
        row.assign(first=earliest.now, past=past.now)

    def unload(self, label: Integer, first: Integer, last: Integer, row: Values) -> None:
        """Moves some of a label's chunks to a row, and leaves their pages empty."""
        entries, arithmetic = self._entries, self._entries.arithmetic
        with entries.pages(first, last) as (page, start, end):
            self.flags(page)[label] = 0
            values = self.page(self.number(page, label))
            with entries.code.loop(start, end) as chunk:
                source = values.chunk(chunk % CHUNKS_IN_A_PAGE)
                row.chunk(chunk).set(arithmetic.settled(source.get(LANES)), LANES)
                source.set(arithmetic.absent(), LANES)


class Cell:
    """One span of the anchor at hand, whose items are still in the work area."""

    def __init__(self, entries: RowEntries, anchor: Integer, along: Integer) -> None:
        self._entries = entries
        self._work = Work(entries)
        self.anchor, self.along, self.end = anchor, along, entries.along(along)
        self._page, self._bit = along // PAGE, along % PAGE
        self.values = self._work.page(self._work.number(self._page, 0))[self._bit]
        self._flags = self._work.flags(self._page)

    def __getitem__(self, label: Integer) -> Values:
        return self.values.chunk(label * self._work.page_size)

    def point(self, label: Integer | None = None) -> Point:
        return Point({ANCHOR: self.anchor, END: self.end} | ({LABEL: label} if label else {}))

    def add(self, label: Integer, value: Value) -> Integer:
        """Gives 1 if the value was present, and else 0."""
        self[label].add(value)
        self.flag(label, is_there := self._entries.arithmetic.is_present(value).bits())
        return is_there

    def flag(self, label: Integer, bit: Integer) -> None:
        self._work.add_flags(self._work.number(self._page, label), bit << self._bit)

    def unflag(self, label: Integer) -> None:
        self._flags[label] &= ~(self._entries.code.integer(1) << self._bit)

    def flagged(self, block: Integer) -> Integer:
        return (self._flags + block * BLOCK).address.having(self._bit)

    def may_have(self, block: Integer) -> Integer:
        flags: Integer = self._work.block_flags(self._page)[block]
        return (flags >> self._bit & 1) != 0

    @contextmanager
    def blocks(self) -> Iterator[tuple[Integer, Integer]]:
        """Visits the blocks that may have items, each with a bit for every item."""
        code, entries = self._entries.code, self._entries
        with code.loop(0, entries.blocks - 1, BLOCK) as first:
            wanted = (self._work.block_flags(self._page) + first).address.having(self._bit)
            with code.each_bit(Counter(code, wanted & (entries.blocks - first).low_bits())) as bit:
                yield first + bit, self.flagged(first + bit)

    def inside(self, label: Integer) -> Value:
        """Gives an item's value in a backward pass, when the work area has outside weights."""
        return item_in(self._entries.row(self.anchor, label), self._entries.pool, self.along).get()

    def survives(self, label: Integer) -> Integer:
        """Says whether the beam of an earlier pass kept this item."""
        entries, beam = self._entries, self._entries.state.beam
        row, pool = entries.row(self.anchor, label, beam.kept_rows), entries.values(beam.kept_pool, parts=1)
        return (item_in(row, pool, self.along).get()[0] > -math.inf).any()


class Live:
    """The items of one finished span: the blocks of labels that have any, each with a bit for every item."""

    def __init__(self, entries: RowEntries, cell: Cell) -> None:
        self._area = entries.state.work
        blocks, items = Counter(entries.code), Counter(entries.code)
        with cell.blocks() as (block, labels):
            self._area.live[blocks.take((labels != 0).widened())].assign(block=block, labels=labels)
            items.take(labels.count_bits())
        self._blocks, self.count = blocks.now, items.now

    @contextmanager
    def blocks(self) -> Iterator[tuple[Integer, Integer]]:
        """Visits each block's number and bits."""
        with self._area.live.each(self._blocks) as live:
            yield live.block, live.labels

    def labels(self) -> "LabelList":
        labels = LabelList(self._area.alive)
        with self.blocks() as (block, bits):
            labels.extend(block, bits)
        return labels


class LabelList:
    """Labels in rising order."""

    def __init__(self, labels: Many) -> None:
        self._code = labels.address.code
        self._labels = labels
        self._count = Counter(self._code)

    def extend(self, block: Integer, bits: Integer) -> None:
        """Writes a few labels in each turn, wanted or not, since a branch for each could not be foreseen."""
        left, place = Counter(self._code, bits), Counter(self._code, self._count.take(bits.count_bits()))
        with self._code.until(lambda: left.now == 0):
            for _ in range(LISTED_AT_ONCE):
                self._labels[place.take()] = block * BLOCK + left.now.lowest_bit()
                left.set(left.now & (left.now - 1))

    def add_if(self, is_wanted: Integer, label: Integer) -> None:
        self._labels[self._count.take(is_wanted.widened())] = label

    @contextmanager
    def each(self) -> Iterator[Integer]:
        with self._labels.each(self._count.now) as label:
            yield label

    @contextmanager
    def backwards(self) -> Iterator[tuple[Integer, Integer]]:
        """Visits each label with the one before it, or with -1."""
        with self._code.loop(self._count.now - 1, 0, -1) as place:
            yield self._labels[place], (place == 0).choose(-1, self._labels[(place - 1).greatest(0)])
