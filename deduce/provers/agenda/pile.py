"""A queue of nodes, best score first, for a search that does not mind the order of ties and never drops an entry.

It is a quicksort that goes only as far as the next pop needs, so it reads memory in order, where a heap would jump.
"""

import math

from deduce.machine.records import Struct, Vec, poll

_MOST_FENCES = 128  # each may cost a new entry one move. Only scores that keep rising can leave so many


class Scored(Struct):
    score: float
    node: int


class Fence(Struct):
    """The entries from this place on score more than this, and those before it do not."""

    place: int
    score: float


class Pile(Struct):
    entries: Vec[Scored]
    fences: Vec[Fence]  # in rising order
    ceiling: float  # no entry scores more

    def put(self, score: float, node: int) -> None:
        """A node that improves is put again. Its old entry stays, and comes out later."""
        free = len(self.entries)
        if free and score > self.ceiling:
            self._add_fence(free, self.ceiling)  # so that what is known of the others is not lost
        self.ceiling = max(self.ceiling, score)
        self.entries.stretch(free + 1)
        for number in range(len(self.fences) - 1, -1, -1):
            if score > (fence := self.fences[number]).score:
                break
            self.entries[free] = self.entries[fence.place]
            free = fence.place
            fence.place += 1
        self.entries[free] = Scored(score=score, node=node)

    def top(self) -> Scored:
        while self.entries.last().score < self.ceiling:
            self._split()
        return self.entries.last()

    def remove_top(self) -> None:
        self.entries.pop()
        if self.fences and self.fences.last().place == len(self.entries):
            self.ceiling = self.fences.pop().score

    def _split(self) -> None:
        """Halves the range of the scores past the last fence, with another fence."""
        entries, least, greatest = self.entries, math.inf, -math.inf
        lower = first = self.fences.last().place if self.fences else 0
        for place in range(first, len(entries)):
            least, greatest = min(least, entries[place].score), max(greatest, entries[place].score)
        self.ceiling = greatest
        if least == greatest:
            return
        middle = least / 2 + greatest / 2
        middle = middle if least <= middle < greatest else least
        for place in range(first, len(entries)):  # every entry is swapped, since a branch could not be foreseen
            score, node = entries[place].score, entries[place].node
            entries[place] = entries[lower]
            entries[lower] = Scored(score=score, node=node)
            lower += score <= middle
        self._add_fence(lower, middle)
        poll(len(entries) - first)

    def _add_fence(self, place: int, score: float) -> None:
        if len(self.fences) >= _MOST_FENCES:
            self.fences.cut(_MOST_FENCES // 2)
        self.fences.append(Fence(place=place, score=score))
