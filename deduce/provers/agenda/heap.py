"""A binary heap of nodes that knows where each one is, so that any can be moved or removed in logarithmic time."""

from deduce.machine.records import Int32, Struct, Vec


class Entry(Struct):
    """The least comes first. To have the greatest first, negate all three fields."""

    key: float
    minus_score: float
    node: int

    def precedes(self, key: float, minus_score: float, node: int) -> bool:
        if self.key != key:
            return self.key < key
        return self.minus_score < minus_score or (self.minus_score == minus_score and self.node < node)


class Heap(Struct):
    entries: Vec[Entry]
    places: Vec[Int32]  # by node: 1 more than the place of its entry, or 0

    def has(self, node: int) -> bool:
        return node < len(self.places) and self.places[node] != 0

    def top(self) -> Entry:
        return self.entries[0]

    def entry_of(self, node: int) -> Entry:
        return self.entries[self.places[node] - 1]

    def put(self, key: float, minus_score: float, node: int) -> None:
        """Adds an entry, or changes the one that its node has."""
        if abs(node) >= len(self.places):
            self.places.pad(abs(node) + 1024)
        if not self.places[abs(node)]:
            self.entries.stretch(len(self.entries) + 1)
            self.places[abs(node)] = len(self.entries)
        self._settle(self.places[abs(node)] - 1, key, minus_score, node)

    def remove(self, node: int) -> None:
        place, last = self.places[node] - 1, self.entries.pop()
        self.places[node] = 0
        if place < len(self.entries):
            self._settle(place, last.key, last.minus_score, last.node)

    def _settle(self, place: int, key: float, minus_score: float, node: int) -> None:
        """Puts an entry where it belongs, starting from a free place."""
        while place and not self.entries[(parent := place - 1 >> 1)].precedes(key, minus_score, node):
            self._move(parent, place)
            place = parent
        while (child := 2 * place + 1) < len(self.entries):
            if child + 1 < len(self.entries):
                left = self.entries[child]
                child += self.entries[child + 1].precedes(left.key, left.minus_score, left.node)
            if not self.entries[child].precedes(key, minus_score, node):
                break
            self._move(child, place)
            place = child
        self.entries[place] = Entry(key=key, minus_score=minus_score, node=node)
        self.places[abs(node)] = place + 1

    def _move(self, source: int, target: int) -> None:
        self.entries[target] = self.entries[source]
        self.places[abs(self.entries[target].node)] = target + 1
