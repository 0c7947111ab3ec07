"""Writes the code for the work area, where the items of the anchor at hand gather. It has room for every label."""

from collections.abc import Iterator
from contextlib import contextmanager

from deduce.machine.arithmetic import Value
from deduce.machine.code import LANES, WORD, Address, Counter, Integer
from deduce.provers.sweep.rows.entries import RowEntries, Values, chunks_for
from deduce.provers.sweep.rows.joins import ANCHOR, END, LABEL
from deduce.provers.sweep.rows.registers import BLOCK, CHUNKS_IN_A_PAGE, PAGE, Register
from deduce.provers.sweep.tables.emit import Point


class Work:
    """Each page of each label has its values, and a word of flags that says which of them are items."""

    def __init__(self, entries: RowEntries) -> None:
        self._entries = entries
        # In chunks. An odd number keeps the pages from crowding into a few sets of the cache.
        self.page_size = chunks_for(entries.length + 1).least(CHUNKS_IN_A_PAGE) | 1

    def number(self, page: Integer, label: Integer | int) -> Integer:
        return page * self._entries.blocks * BLOCK + label

    def page(self, number: Integer) -> Values:
        return self._entries.values(Register.WORK).chunk(number * self.page_size)

    def flags(self, page: Integer, label: Integer | int) -> Address:
        return self._entries.array(Register.FLAGS) + self.number(page, label) * WORD

    def add_flags(self, number: Integer, flags: Integer) -> None:
        (self._entries.array(Register.FLAGS) + number * WORD).add_bits(flags)
        (self._entries.array(Register.BLOCK_FLAGS) + number // BLOCK * WORD).add_bits(flags)

    def block_flags(self, page: Integer) -> Address:
        return self._entries.array(Register.BLOCK_FLAGS) + page * self._entries.blocks * WORD

    def clear_block_flags(self, first: Integer, last: Integer) -> None:
        """Clears them between two positions along a row."""
        self.block_flags(first // PAGE).clear((last // PAGE - first // PAGE + 1) * self._entries.blocks * WORD)

    def unload(self, label: Integer, first: Integer, last: Integer, row: Values) -> None:
        """Moves some of a label's chunks to a row, and leaves their pages empty."""
        entries, arithmetic = self._entries, self._entries.arithmetic
        with entries.pages(first, last) as (page, start, end):
            self.flags(page, label).store(0)
            values = self.page(self.number(page, label))
            with entries.code.loop(start, end) as chunk:
                source = values.chunk(chunk % CHUNKS_IN_A_PAGE)
                row.chunk(chunk).set(arithmetic.settled(source.get(LANES)), LANES)
                source.set(arithmetic.absent(), LANES)


class Cell:
    """One span of the anchor at hand, whose items are still in the work area."""

    def __init__(self, entries: RowEntries, anchor: Integer, along: Integer) -> None:
        self._entries, self._work, self.anchor, self.along = entries, Work(entries), anchor, along
        self.end, self._bit = entries.along(along), along % PAGE
        self.values = self._work.page(self._work.number(along // PAGE, 0))[self._bit]
        self._flags = self._work.flags(along // PAGE, 0)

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
        self._work.add_flags(self._work.number(self.along // PAGE, label), bit << self._bit)

    def unflag(self, label: Integer) -> None:
        (self._flags + label * WORD).store(self._flags.integer(label) & ~(self._entries.code.integer(1) << self._bit))

    def flagged(self, block: Integer) -> Integer:
        return (self._flags + block * (BLOCK * WORD)).having(self._bit)

    def may_have(self, block: Integer) -> Integer:
        return (self._work.block_flags(self.along // PAGE).integer(block) >> self._bit & 1).compare("!=", 0)

    @contextmanager
    def blocks(self) -> Iterator[tuple[Integer, Integer]]:
        """Visits the blocks that may have items, each with a bit for every item."""
        code, entries = self._entries.code, self._entries
        with code.loop(0, entries.blocks - 1, BLOCK) as first:
            wanted = (self._work.block_flags(self.along // PAGE) + first * WORD).having(self._bit)
            with code.each_bit(Counter(code, wanted & (entries.blocks - first).low_bits())) as bit:
                yield first + bit, self.flagged(first + bit)

    def survives(self, label: Integer) -> Integer:
        """Says whether the beam of an earlier pass kept this item."""
        entries = self._entries
        row, pool = entries.row(self.anchor, label, Register.SURVIVOR_ROWS), entries.values(Register.SURVIVOR_POOL, 1)
        return row.entry(pool, self.along).get()[0].compare(">", float("-inf")).any()
