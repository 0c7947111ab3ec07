"""Writes the code that handles a span's labels 64 at a time, so an item that leads nowhere costs very little."""

from collections.abc import Iterator
from contextlib import contextmanager

from deduce.machine.code import WORD, Address, Counter, Integer
from deduce.provers.sweep.rows.entries import Row, RowEntries
from deduce.provers.sweep.rows.registers import BLOCK, PAGE, Register
from deduce.provers.sweep.rows.work import Cell, Work

_LISTED_AT_ONCE = 4
LIST_SLACK = _LISTED_AT_ONCE  # the places that a list of labels needs past its end


class Live:
    """The items of one finished span: the blocks of labels that have any, each with a bit for every item."""

    def __init__(self, entries: RowEntries, cell: Cell) -> None:
        code, self._entries, self._table = entries.code, entries, entries.array(Register.LIVE)
        blocks, items = Counter(code), Counter(code)
        with cell.blocks() as (block, bits):
            place = self._table + blocks.take(bits.compare("!=", 0).widened()) * (2 * WORD)
            place.store(block)
            (place + WORD).store(bits)
            items.take(bits.count_bits())
        self._blocks, self.count = blocks.now, items.now

    @contextmanager
    def blocks(self) -> Iterator[tuple[Integer, Integer]]:
        """Visits each block's number and bits."""
        with self._entries.code.loop(0, self._blocks - 1) as place:
            yield self._table.integer(place * 2), self._table.integer(place * 2 + 1)

    def labels(self, name: Register) -> "LabelList":
        labels = LabelList(self._entries, name)
        with self.blocks() as (block, bits):
            labels.extend(block, bits)
        return labels


class Labels:
    """A list of labels."""

    def __init__(self, start: Address) -> None:
        self._start = start

    def __getitem__(self, place: Integer) -> Integer:
        return (self._start + place * 4).short(4)

    def __setitem__(self, place: Integer, label: Integer) -> None:
        (self._start + place * 4).store_short(4, label)

    @contextmanager
    def each(self, count: Integer) -> Iterator[Integer]:
        with self._start.code.loop(0, count - 1) as place:
            yield self[place]


class LabelList:
    """Labels in rising order, in the array that a register names."""

    def __init__(self, entries: RowEntries, name: Register) -> None:
        self._code, self._labels, self._count = entries.code, Labels(entries.array(name)), Counter(entries.code)

    def extend(self, block: Integer, bits: Integer) -> None:
        """Writes a few labels in each turn, wanted or not, since a branch for each could not be foreseen."""
        left, place = Counter(self._code, bits), Counter(self._code, self._count.take(bits.count_bits()))
        with self._code.until(lambda: left.now.compare("==", 0)):
            for _ in range(_LISTED_AT_ONCE):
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
            yield self._labels[place], place.compare("==", 0).choose(-1, self._labels[(place - 1).greatest(0)])


def extent(entries: RowEntries, label: Integer, row: Row, first: Integer, last: Integer) -> None:
    """Makes a row reach from the first to the last of a label's flags between two positions."""
    code, work = entries.code, Work(entries)
    earliest, past = Counter(code, last), Counter(code)
    with code.loop(first // PAGE, last // PAGE) as page:
        flags = work.flags(page, label).integer()
        is_flagged = flags.compare("!=", 0)
        earliest.set(is_flagged.choose(earliest.now.least(page * PAGE + flags.lowest_bit()), earliest.now))
        past.set(is_flagged.choose(page * PAGE + flags.bit_length(), past.now))
    row.extend(earliest.now, past.now)
