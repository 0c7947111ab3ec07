"""Items as rows of integers, each stored once. The number of an item's row, from 1, is its *node*."""

from deduce.machine.records import Int32, Record, Vec, poll, prefetch, routine

# A bucket has 28 bits of its key's hash, the number of an index in 8, and a node in 28. Index 0 finds whole items.
_NODE_BITS, _INDEX_BITS, _HASH_BITS = 28, 8, 28
_NODE_MASK = (1 << _NODE_BITS) - 1
_BELOW_HASH = _NODE_BITS + _INDEX_BITS
_GOLDEN = 0x9E3779B97F4A7C15
_LEAST_BUCKETS, _FEW_BUCKETS = 1 << 9, 1 << 18
_MOSTLY_EMPTY = 64  # buckets for each key
AHEAD = 12  # items, whose buckets are fetched while one is entered
WHOLE = -1  # the mask that has every place of an item


def mixed(state: int, cell: int) -> int:
    """Adds one more place of a key to its hash."""
    return (state + cell) * _GOLDEN


def tag_of(state: int, index: int) -> int:
    """Gives what a bucket holds beside its node."""
    hashed = (state ^ state >> 32) * _GOLDEN + index * _GOLDEN
    return hashed >> _BELOW_HASH << _BELOW_HASH | index << _NODE_BITS


class Items(Record):
    """An item is its relation and then its arguments, padded with zeros. A mask has a bit for each of those places."""

    width: int
    count: int
    cells: Vec[Int32]  # [node, place]
    buckets: Vec[int]
    buckets_used: int
    old_buckets: Vec[int]
    given: Vec[Int32]  # items that Python wants entered
    nodes: Vec[Int32]  # and their nodes

    def cell(self, node: int, place: int) -> int:
        return self.cells[node * self.width + place]

    def row(self, node: int) -> tuple[int, ...]:
        """Gives Python an item, with its padding."""
        return self.cells.part(node * self.width, self.width)

    def draft(self) -> int:
        """Makes a blank row past the last item, and gives the place of its first cell."""
        first = (self.count + 1) * self.width
        self.cells.stretch(first + self.width)
        for place in range(first, first + self.width):
            self.cells[place] = 0
        return first

    def enter_draft(self) -> int:
        """Gives the node of the item in that row, which is new if it is `count`."""
        self.reserve(1)
        tag = self.tag(self.cells, (self.count + 1) * self.width, WHOLE, 0)
        bucket = self.probe(tag, self.cells, (self.count + 1) * self.width, WHOLE)
        if not self.node_in(bucket):
            self.count += 1
            self.fill(bucket, tag, self.count)
        return self.node_in(bucket)

    @routine
    def enter_given(self) -> None:
        self.nodes.clear()
        self.reserve(len(self.given) // self.width)
        self.cells.pad(self.width)  # row 0 is blank, for readers that take it in the place of a fact
        self.cells.stretch((self.count + 2) * self.width + len(self.given))  # at once, so that they move only once
        for first in range(0, len(self.given), self.width):
            if (later := first + AHEAD * self.width) < len(self.given):
                self.fetch(self.tag(self.given, later, WHOLE, 0))
            row = self.draft()
            for place in range(self.width):
                self.cells[row + place] = self.given[first + place]
            self.nodes.append(self.enter_draft())
            poll(1)

    def find(self, cells: Vec[Int32], first: int, mask: int) -> int:
        """Gives the node of the item that has these cells under the mask, and zeros elsewhere; or 0."""
        return self.node_in(self.probe(self.tag(cells, first, mask, 0), cells, first, mask))

    def forget(self) -> None:
        """Keeps its buckets, unless they were mostly empty, so that it takes no longer than the entries did."""
        size = len(self.buckets) if len(self.buckets) <= max(_LEAST_BUCKETS, _MOSTLY_EMPTY * self.buckets_used) else 0
        self.count = self.buckets_used = 0
        self.buckets.clear()
        self.buckets.pad(size)

    # The hash table.

    def tag(self, cells: Vec[Int32], first: int, mask: int, index: int) -> int:
        state = 0
        for place in range(self.width):
            state = mixed(state, cells[first + place] if mask >> place & 1 else 0)
        return tag_of(state, index)

    def home(self, tag: int) -> int:
        return (tag >> _BELOW_HASH & (1 << _HASH_BITS) - 1) * len(self.buckets) >> _HASH_BITS

    def fetch(self, tag: int) -> None:
        prefetch(self.buckets.address + self.home(tag) * self.buckets.EACH)

    def seek(self, tag: int, bucket: int) -> int:
        """Gives the first bucket from this one on that is empty or has the tag."""
        while (content := self.buckets[bucket & len(self.buckets) - 1]) and content & ~_NODE_MASK != tag:
            bucket += 1
        return bucket & len(self.buckets) - 1

    def probe(self, tag: int, cells: Vec[Int32], first: int, mask: int) -> int:
        """Gives the bucket that has this key, or would take it."""
        bucket = self.seek(tag, self.home(tag))
        while node := self.node_in(bucket):
            is_same = True
            for place in range(self.width):
                is_same &= not mask >> place & 1 or self.cell(node, place) == cells[first + place]
            if is_same:
                break
            bucket = self.seek(tag, bucket + 1)
        return bucket

    def node_in(self, bucket: int) -> int:
        return self.buckets[bucket] & _NODE_MASK

    def fill(self, bucket: int, tag: int, node: int) -> None:
        self.buckets_used += not self.buckets[bucket]
        self.buckets[bucket] = tag | node

    def reserve(self, more: int) -> None:
        """Makes sure of room for more keys. Buckets that were found before are then stale."""
        if 2 * (self.buckets_used + more) >= len(self.buckets):
            self._rehash(2 * (self.buckets_used + more))

    def _rehash(self, least: int) -> None:
        size = max(_LEAST_BUCKETS, len(self.buckets) * (4 if len(self.buckets) < _FEW_BUCKETS else 2))
        while size <= least:
            size *= 2
        self.old_buckets.stretch(self.buckets_used + 1)
        kept = 0
        for content in self.buckets:
            self.old_buckets[kept] = content
            kept += content != 0
        self.buckets.clear()
        self.buckets.pad(size)
        for place in range(kept):
            bucket = self.home(self.old_buckets[place])
            while self.buckets[bucket]:
                bucket = bucket + 1 & size - 1
            self.buckets[bucket] = self.old_buckets[place]
        self.old_buckets.release()
