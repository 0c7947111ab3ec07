"""The derivation whose nodes have the greatest total gain. `deduce.forest.decoding` is the definition."""

import math

import numpy as np
from numpy.typing import NDArray

from deduce.machine.records import Int32, Struct, Vec, dtype_of, routine
from deduce.readers.components import COMPONENT, DONE, FINISHED, Walk
from deduce.readers.derivations import Deriver

_LOG_UNITS = 1e9  # logs that are the same in these units are equally heavy


class _Proof(Struct):
    """Its children are in a list of nodes, from `first` to below `past`."""

    log: float  # in whole units
    clause: Int32
    first: Int32
    past: Int32


class _Choice(Struct):
    total: int  # a node's own gain, and then that with those below it
    first_waiting: int  # of its proofs, until it has chosen
    proof: _Proof


class Recall(Deriver):
    """For a chart under inside, below a node whose value is finite."""

    WORK, DOES_MOST_WORK = "finding the tree with the best recall", True

    choices: Vec[_Choice]  # by node
    children: Vec[Int32]  # of the chosen proofs
    waiting: Vec[_Proof]  # a stack, with the proofs of each node that the walk is in
    waiting_children: Vec[Int32]
    walk: Walk

    def set_gains(self, nodes: NDArray[np.integer], gains: NDArray[np.integer]) -> None:
        """Python calls this first."""
        choices = np.zeros(self.lister.items.count + 1, dtype_of(_Choice))
        np.add.at(choices["total"], nodes, gains)
        self.choices.borrow(choices)

    @routine
    def derive(self, root: int) -> bool:
        """Writes the steps, unless the proofs have a cycle."""
        lister, walk = self.lister, self.walk
        walk.start(root)
        while (node := walk.advance()) != FINISHED:
            if node == COMPONENT:
                if len(walk.frames) - walk.current > 1 or not self._choose(walk.frames[walk.current].vertex):
                    return False
                walk.leave()
            elif lister.has_proofs(node):
                self._enter(node)
            else:
                walk.set_mark(node, DONE)
        self.begin_steps(root)
        while node := self.next_part():
            proof = self.choices[node].proof
            self.add_step(node, proof.clause, self.children, proof.first, proof.past)
        return True

    def _enter(self, node: int) -> None:
        lister, first_waiting = self.lister, len(self.waiting)
        lister.list_all(node)
        for number in range(len(lister.logs)):
            lister.open_proof(number)
            first = len(self.waiting_children)
            for child in lister.children:
                if child > 0:
                    self.walk.edges.append(child)
                    self.waiting_children.append(child)
            log = math.floor(lister.logs[number] * _LOG_UNITS + 0.5)
            self.waiting.append(_Proof(log=log, clause=lister.clause, first=first, past=len(self.waiting_children)))
        self.choices.pad(lister.items.count + 1)
        self.choices[node].first_waiting = first_waiting
        self.walk.enter(node)

    def _choose(self, node: int) -> bool:
        """Takes the node's proofs off the stack. Says whether none of them uses the node itself."""
        choice, most = self.choices[node], -1
        best = first = choice.first_waiting
        for number in range(first, len(self.waiting)):
            proof, gain = self.waiting[number], 0
            for place in range(proof.first, proof.past):
                if self.waiting_children[place] == node:
                    return False
                gain += self.choices[self.waiting_children[place]].total
            if gain > most or (gain == most and self._comes_first(proof, self.waiting[best])):
                most, best = gain, number
        if most >= 0:
            choice.total += most
            self._keep(self.waiting[best], choice.proof)
            self.waiting_children.cut(self.waiting[first].first)
            self.waiting.cut(first)
        return True

    def _keep(self, proof: _Proof, kept: _Proof) -> None:
        kept.clause, kept.first = proof.clause, len(self.children)
        for place in range(proof.first, proof.past):
            self.children.append(self.waiting_children[place])
        kept.past = len(self.children)

    def _comes_first(self, one: _Proof, other: _Proof) -> bool:
        """Of two proofs with the same gain the heavier does, and then the first by content."""
        if one.log != other.log:
            return one.log > other.log
        if one.clause != other.clause:
            return one.clause < other.clause
        children = self.waiting_children
        for place in range(one.past - one.first):
            if order := self.compare_nodes(children[one.first + place], children[other.first + place]):
                return order < 0
        return False
