"""The one way in which a compiled prover lists an item's proofs.

A node above 0 is one of the chart's items, or one of the input's facts. A node below 0 is minus the number of one of
the system's facts.
"""

import math
from enum import IntEnum

from deduce.machine.records import Int32, Record, Shared, Struct, Vec, poll, routine, virtual
from deduce.readers.items import Items


class Cycles(IntEnum):
    """Which of an item's children may have proofs that use the item."""

    NONE = 0
    IN_ITS_SPAN = 1
    ANY = 2


class Shape(Struct):
    """What the readers need to know of a relation."""

    positions: int  # a mask of the places in its items
    is_derived: bool
    may_be_shown: bool  # in a tree


class Lister(Record):
    """A prover's subclass defines the two virtual methods."""

    items: Shared[Items]
    facts: Shared[Items]  # only a reader that keeps them needs this
    shapes: Vec[Shape]  # by relation
    length: int
    cycles: int
    unfolds_facts: bool  # so that they may have proofs too

    listed: int  # the node, if all its proofs are listed
    logs: Vec[float]  # of the weights of the proofs that were last listed
    next_log: float  # the greatest of those that were left out
    clause: int  # of the proof that was last opened
    children: Vec[Int32]  # its nodes as they are written, but with the system's facts last, and with no positions

    @virtual
    def list_proofs(self, node: int, margin: float) -> None:
        """Lists at least those of a derived item's proofs whose logs are within the margin of the best."""
        raise NotImplementedError

    @virtual
    def open_proof(self, number: int) -> None:
        """Opens one of those, which may add to the items."""
        raise NotImplementedError

    def list_any(self, node: int, margin: float) -> None:
        """Takes any node. A fact has no proofs."""
        self.logs.clear()
        self.listed, self.next_log = 0, -math.inf
        if self.has_proofs(node):
            self.list_proofs(node, margin)
        self.listed = node if margin == math.inf else 0
        poll(8 + len(self.logs))

    def has_proofs(self, node: int) -> bool:
        return self.shapes[self.items.cell(node, 0)].is_derived if node > 0 else self.unfolds_facts

    def cell(self, node: int, place: int) -> int:
        return self.items.cell(node, place) if node > 0 else self.facts.cell(-node, place)

    def start_of(self, node: int) -> int:
        return start_of(self.items, node, self.shapes[self.items.cell(node, 0)].positions)

    def end_of(self, node: int) -> int:
        return end_of(self.items, node, self.shapes[self.items.cell(node, 0)].positions, self.length)

    def may_lead_back(self, node: int, child: int) -> bool:
        if not self.has_proofs(child) or (self.cycles == Cycles.NONE and child > 0):
            return False
        if self.cycles == Cycles.ANY or child < 0:
            return True
        return self.start_of(node) == self.start_of(child) and self.end_of(node) == self.end_of(child)

    @routine
    def list_all(self, node: int) -> None:
        self.list_any(node, math.inf)

    @routine
    def open_of(self, node: int, number: int) -> None:
        """Opens a proof by its number among all of a node's, whatever has been listed since."""
        if self.listed != node:
            self.list_all(node)
        self.open_proof(number)


def start_of(items: Items, node: int, positions: int) -> int:
    """Gives an item's least position. One that has none concerns the whole input."""
    start = 1 << 62 if positions else 0
    for place in range(1, items.width):
        if positions >> place & 1:
            start = min(start, items.cell(node, place))
    return start


def end_of(items: Items, node: int, positions: int, length: int) -> int:
    end = -(1 << 62) if positions else length
    for place in range(1, items.width):
        if positions >> place & 1:
            end = max(end, items.cell(node, place))
    return end
