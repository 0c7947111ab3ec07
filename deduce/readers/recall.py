"""The derivation whose nodes have the greatest total gain. `deduce.forest.decoding` is the definition."""

import math

import numpy as np

from deduce.machine.records import Int32, Struct, Vec, dtype_of, routine
from deduce.readers.components import COMPONENT, DONE, FINISHED, Walk
from deduce.readers.derivations import Deriver

_LOG_UNITS = 1e9  # logs that are the same in these units are equally heavy


class _Choice(Struct):
    """A node's chosen proof. Its children are in `children`, from `first` to below `past`."""

    total: int  # its own gain, and then that with those below it
    clause: Int32
    first: Int32
    past: Int32


class Recall(Deriver):
    """For a chart under inside, below a node whose value is finite."""

    WORK, DOES_MOST_WORK = "finding the tree with the best recall", True

    choices: Vec[_Choice]  # by node
    children: Vec[Int32]
    pending: Vec[Int32]
    walk: Walk

    def set_gains(self, gains: dict[int, int]) -> None:
        """Python calls this first."""
        choices = np.zeros(self.lister.items.count + 1, dtype_of(_Choice))
        choices["total"][list(gains)] = list(gains.values())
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
        self._write_steps(root)
        return True

    def _enter(self, node: int) -> None:
        lister = self.lister
        lister.list_all(node)
        for number in range(len(lister.logs)):
            lister.open_proof(number)
            for child in lister.children:
                if child > 0:
                    self.walk.edges.append(child)
        self.choices.pad(lister.items.count + 1)
        self.walk.enter(node)

    def _choose(self, node: int) -> bool:
        """Of two proofs with the same gain it takes the heavier. Says whether none of them uses the node itself."""
        lister, most, heaviest = self.lister, -1, -math.inf
        lister.list_all(node)
        for number in range(len(lister.logs)):
            lister.open_proof(number)
            gain, log = 0, math.floor(lister.logs[number] * _LOG_UNITS + 0.5)
            for child in lister.children:
                if child == node:
                    return False
                gain += self.choices[child].total if child > 0 else 0
            if gain > most or (gain == most and (log > heaviest or (log == heaviest and self._comes_first(node)))):
                most, heaviest = gain, log
                self._take_open_proof(self.choices[node])
        self.choices[node].total += most
        return True

    def _take_open_proof(self, choice: _Choice) -> None:
        choice.clause, choice.first = self.lister.clause, len(self.children)
        for child in self.lister.children:
            if child > 0:
                self.children.append(child)
        choice.past = len(self.children)

    def _comes_first(self, node: int) -> bool:
        """Compares the open proof with the chosen one, by their content."""
        chosen = self.choices[node]
        if self.lister.clause != chosen.clause:
            return self.lister.clause < chosen.clause
        for place in range(chosen.past - chosen.first):
            if order := self.compare_nodes(self.lister.children[place], self.children[chosen.first + place]):
                return order < 0
        return False

    def _write_steps(self, root: int) -> None:
        """Among the pending, minus a step's place stands below its children, so that its end can be noted."""
        self.begin_steps()
        self.pending.append(root)
        while self.pending:
            if (node := self.pending.pop()) <= 0:
                self.steps[-node].past = len(self.steps)
                continue
            choice = self.choices[node]
            self.pending.append(-len(self.steps))
            self.add_step(node, choice.clause)
            for place in range(choice.past - 1, choice.first - 1, -1):
                self.pending.append(self.children[place])
