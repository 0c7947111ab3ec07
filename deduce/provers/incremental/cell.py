"""The work area, in which the items of one cell are summed and finished in the order of their labels."""

from deduce.machine.records import Int32, Shared, Vec, call_for_int, poll
from deduce.provers.incremental.cycles import KeptCycles
from deduce.provers.incremental.firing import Bases
from deduce.provers.incremental.tables import ALWAYS, IN_CELL, Index, Instance, Tables
from deduce.readers.components import COMPONENT, FINISHED, UNSEEN

_ALTERNATE_BITS, _ALTERNATE_PAIRS, _ALTERNATE_NIBBLES = 0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F
_EVERY_BYTE = 0x0101010101010101


def _lowest_bit(bits: int) -> int:
    """Counts the zeros below it, in the way that LLVM knows to be one instruction."""
    below = bits - 1 & ~bits
    below -= below >> 1 & _ALTERNATE_BITS
    below = (below & _ALTERNATE_PAIRS) + (below >> 2 & _ALTERNATE_PAIRS)
    return (below + (below >> 4) & _ALTERNATE_NIBBLES) * _EVERY_BYTE >> 56


class Cell(KeptCycles):
    """Its `values` are by label."""

    tables: Shared[Tables]
    weights: Vec[float]
    kernel: int  # the address of the firing kernel
    bases: Vec[Bases]
    found: Vec[int]  # by place: the address of an item's value, or 0
    marks: Vec[int]  # a bit for each label that has a proof and is not finished
    finished: Vec[Int32]

    def prepare(self) -> None:
        labels = len(self.tables.labels)
        self.begin(0)
        self._blank(self.values, labels)
        self.marks.pad(labels // 64 + 1)
        self.found.pad(self.tables.places)
        self.found[ALWAYS] = self.one.address
        self.bases.append(
            Bases(
                values=self.values.address,
                weights=self.weights.address,
                found=self.found.address,
                marks=self.marks.address,
                rests=self.tables.rests.address,
                parameter=self.operations.parameter,
            )
        )

    def add_axiom(self, label: int) -> None:
        if label:
            self.operations.set_one(self.value_of(label))
            self.marks[label >> 6] |= 1 << (label & 63)

    def fire(self, index: Index, first_key: int, keys: int, count: int, value: int, stride: int) -> None:
        """Takes the address of some keys, which count from the first, and that of their values."""
        firsts = index.firsts.address + first_key * index.firsts.EACH
        call_for_int(self.kernel, 0, self.bases.address, firsts, index.entries.address, keys, count, value, stride)

    def finish(self) -> None:
        """Lists in `finished` all that follows in the cell, in order."""
        word, edges = 0, self.tables.edges
        while word < len(self.marks):
            if not (bits := self.marks[word]):
                word += 1
                continue
            label, first = word * 64 + _lowest_bit(bits), len(self.finished)
            if past := self.tables.labels[label].cycle:
                self._finish_cycle(label, past)
            else:
                self._finish_together(word, self.tables.labels[label].past_peers)
            keys = self.finished.address + first * self.finished.EACH
            self.fire(edges, 0, keys, len(self.finished) - first, 0, 0)
        poll(len(self.marks) + len(self.finished))

    def _finish_together(self, first_word: int, past: int) -> None:
        """Takes all the marked labels before this one. None of them is proved from another."""
        for word in range(first_word, (past + 63) >> 6):
            bits = self.marks[word] & (-1 if word < past >> 6 else (1 << (past & 63)) - 1)
            self.marks[word] ^= bits
            while bits:
                self._reach(word * 64 + _lowest_bit(bits))
                bits &= bits - 1

    def empty(self) -> None:
        labels, parts = len(self.tables.labels), self.operations.parts
        for label in self.finished:
            self.found[IN_CELL + label] = self.found[IN_CELL + labels + label] = 0
            for part in range(parts):
                self.values[label * parts + part] = self.values[part]  # no label is 0, so that stays absent
        self.finished.clear()

    def value_of(self, label: int) -> int:
        return self.operations.at(self.values, label)

    def _is_whole(self, instance: Instance) -> bool:
        rest = instance.rest
        while self.tables.rests[rest] and self.found[self.tables.rests[rest]]:
            rest += 1
        return not self.tables.rests[rest] and self.found[instance.first] != 0 and self.found[instance.second] != 0

    def _reach(self, label: int) -> None:
        self.finished.append(label)
        self.found[IN_CELL + label] = self.value_of(label)
        self.found[IN_CELL + len(self.tables.labels) + label] = self.one.address

    # A cycle of labels. The items that are there may form smaller cycles, or none.

    def _finish_cycle(self, entry: int, past: int) -> None:
        first, walk = len(self.finished), self.walk
        least = self._reach_cycle(entry, past)
        self.of_facts.stretch(self.operations.parts)
        for root in range(least, past):  # in one order, wherever it was entered, so that its equations look the same
            if self.found[IN_CELL + root] and walk.mark(root) == UNSEEN:
                walk.start(root)
                while (label := walk.advance()) != FINISHED:
                    if label == COMPONENT:
                        self.sum_component_again()
                        walk.leave()
                    else:
                        self._list_loops(label, past)
        self.finished.cut(first)
        for label in range(least, past):
            if self.found[IN_CELL + label]:
                walk.set_mark(label, UNSEEN)
                self.finished.append(label)

    def _reach_cycle(self, entry: int, past: int) -> int:
        """Finds the cycle's items, and gives the least label among them."""
        place, loops, least = len(self.finished), self.tables.loops_from, entry
        for label in range(entry, past):
            if self.marks[label >> 6] >> (label & 63) & 1:
                self.marks[label >> 6] ^= 1 << (label & 63)
                self._reach(label)
        while place < len(self.finished):
            label = self.finished[place]
            least, place = min(least, label), place + 1
            for number in range(loops.firsts[label], loops.firsts[label + 1]):
                loop = loops.entries[number]
                if not self.found[IN_CELL + loop.head] and self._is_whole(loop):
                    self._reach(loop.head)
        return least

    def _list_loops(self, label: int, past: int) -> None:
        """Lists an item's proofs as `Sums` takes them. All that is known of one is a single fact."""
        loops = self.tables.loops_to
        if self.operations.is_present(self.value_of(label)):
            self._begin_proof(self.value_of(label))
            self.walk.edges.append(0)
        for number in range(loops.firsts[label], loops.firsts[label + 1]):
            loop = loops.entries[number]
            if self._is_whole(loop):
                known, rest = self._begin_proof(self.operations.at(self.weights, loop.weight)), loop.rest
                self._add_child(loop.first, known, past)
                self._add_child(loop.second, known, past)
                while place := self.tables.rests[rest]:
                    self._add_child(place, known, past)
                    rest += 1
                self.walk.edges.append(0)
        poll(1 + loops.firsts[label + 1] - loops.firsts[label])
        self.walk.enter(label)

    def _begin_proof(self, value: int) -> int:
        fact = len(self.of_facts) // self.operations.parts
        self.of_facts.stretch(len(self.of_facts) + self.operations.parts)
        self.copy(self.operations.at(self.of_facts, fact), value)
        self.walk.edges.append(-fact)
        return self.operations.at(self.of_facts, fact)

    def _add_child(self, place: int, known: int, past: int) -> None:
        label = place - IN_CELL
        if 0 < label < past and self.tables.labels[label].cycle == past:
            self.walk.edges.append(label)
        elif self.found[place] != self.one.address:
            self.operations.multiply(known, known, self.found[place])
