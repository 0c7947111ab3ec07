"""Sums over proofs in any arithmetic, one component at a time. `deduce.semirings.sums` is the definition."""

import math

from deduce.machine.cycles import Equations
from deduce.machine.records import Int32, Shared, Vec, routine
from deduce.readers.components import COMPONENT, DONE, FINISHED, Walk
from deduce.readers.listing import Lister


class Sums(Equations):
    """Python gives it the values of the system's facts, and of the input's, which are the first nodes."""

    WORK, DOES_MOST_WORK = "summing proofs", True

    lister: Shared[Lister]
    of_facts: Vec[float]  # by number
    values: Vec[float]  # by node
    roots: Vec[Int32]
    walk: Walk  # a proof is its children and then a 0, among the edges

    @routine
    def sum_roots(self) -> None:
        lister, walk = self.lister, self.walk
        for root in self.roots:
            walk.start(root)
            while (node := walk.advance()) != FINISHED:
                if node == COMPONENT:
                    self._sum_component()
                    walk.leave()
                elif lister.has_proofs(node):
                    self._enter(node)
                else:
                    walk.set_mark(node, DONE)

    def _enter(self, node: int) -> None:
        lister = self.lister
        lister.list_any(node, math.inf)
        for number in range(len(lister.logs)):
            lister.open_proof(number)
            for child in lister.children:
                self.walk.edges.append(child)
            self.walk.edges.append(0)
        self.values.pad((lister.items.count + 1) * self.operations.parts)
        self.walk.enter(node)

    def _sum_component(self) -> None:
        self.gather_component()
        if self.terms:
            self.solve()
        self.store_component()

    def gather_component(self) -> None:
        walk = self.walk
        self.begin(len(walk.frames) - walk.current)
        for unknown in range(self.size):
            frame = walk.frames[walk.current + unknown]
            edge = frame.first
            while edge < frame.past:
                edge = self._add_proof(unknown, edge) + 1

    def store_component(self) -> None:
        walk, operations = self.walk, self.operations
        for unknown in range(self.size):
            node = walk.frames[walk.current + unknown].vertex
            self.copy(operations.at(self.values, node), operations.at(self.constants, unknown))

    def _add_proof(self, head: int, edge: int) -> int:
        """Adds the proof that starts at this edge to its head's constant, or as a term. Gives where it ends."""
        operations, factors = self.operations, len(self.factors)
        product = last = self.one.address
        while child := self.walk.edges[edge]:
            edge += 1
            if (unknown := self.walk.member(child)) >= 0:
                self.factors.append(unknown)
                continue
            if product == self.one.address:
                product = last
            else:
                operations.multiply(self.scratch.address, product, last)
                product = self.scratch.address
            last = operations.at(self.values, child) if child > 0 else operations.at(self.of_facts, -child)
        if len(self.factors) > factors:
            operations.multiply(self.add_term(head), product, last)
        else:
            operations.add_products(operations.at(self.constants, head), product, last, 1)
        return edge
