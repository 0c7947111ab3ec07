"""Lists a pruned forest's proofs for the readers. Its items are given nodes only as they are met."""

import math

from deduce.machine.records import Int32, Shared, Vec, poll, routine
from deduce.provers.pruned.forest import Forest
from deduce.readers.listing import Lister
from deduce.rules.inputs import FINAL, POSITION, WORD


class PrunedLister(Lister):
    """The first nodes are the input's words, its ends and its positions."""

    forest: Shared[Forest]
    cells: Vec[Int32]  # these two are as `Tables` has them
    rule_facts: Vec[Int32]
    facts_in_a_rule: int

    scores: Vec[float]  # by node
    fact_scores: Vec[float]
    nodes: Vec[Int32]  # by the forest's item, or 0
    places: Vec[Int32]  # by node: its item in the forest
    first_proof: int  # of those that were last listed
    entered: Vec[Int32]
    outsides: Vec[float]  # by the forest's item: the best score of all round it

    _grown: object  # which keeps the next input out of the forest

    @routine
    def begin(self) -> int:
        """Gives the goal's node, or 0."""
        arcs, items = self.forest.tagger.arcs, self.items
        self.nodes.pad(len(self.forest.items))
        self.scores.append(0.0)
        items.reserve(len(arcs.words))
        for arc in range(len(arcs.words)):
            row = items.draft()
            items.cells[row], items.cells[row + 1] = WORD, arcs.codes[arcs.words[arc]]
            items.cells[row + 2], items.cells[row + 3] = arcs.starts[arc], arcs.ends[arc]
            self._enter(arcs.scores[arc], 0)
        for final in range(len(arcs.finals)):
            row = items.draft()
            items.cells[row], items.cells[row + 1] = FINAL, arcs.finals[final]
            self._enter(arcs.final_scores[final], 0)
        for position in range(arcs.length + 1):
            row = items.draft()
            items.cells[row], items.cells[row + 1] = POSITION, position
            self._enter(0.0, 0)
        return self._node(self.forest.goal) if self.forest.goal else 0

    @routine
    def enter_relation(self, relation: int) -> None:
        self.entered.clear()
        for place in range(1, len(self.forest.items)):
            if self.cells[self.forest.items[place].label * (self.items.width + 2)] == relation:
                self.entered.append(self._node(place))
            poll(1)

    @routine
    def find_outsides(self, reach: float) -> None:
        """Also enters the items of the parses that are within this reach of the best."""
        forest, place = self.forest, self.forest.goal
        least = forest.items[place].score - reach
        for _ in range(len(forest.items)):
            self.outsides.append(-math.inf)
        self.outsides[place] = 0.0
        while place:
            place = self._pass_down(place) if self.outsides[place] + forest.items[place].score >= least else place - 1
            poll(1)
        self.entered.clear()
        for place in range(1, forest.goal):
            if self.outsides[place] + forest.items[place].score >= least:
                self.entered.append(self._node(place))

    def _pass_down(self, place: int) -> int:
        """Gives the item to take next. A unary rule's child may have been taken already, and is then taken again."""
        forest, item, following = self.forest, self.forest.items[place], place - 1
        for number in range(item.first, item.past):
            proof = forest.proofs[number]
            if forest.first_lexical <= proof.rule < forest.first_goal:
                continue
            of_left = above = self.outsides[place] + forest.rules[proof.rule].score
            if proof.rule < forest.first_unary:
                of_left += forest.items[proof.right].score
                self.outsides[proof.right] = max(self.outsides[proof.right], above + forest.items[proof.left].score)
            elif proof.rule >= forest.first_goal:
                of_left += forest.tagger.arcs.final_scores[proof.right]
            if of_left > self.outsides[proof.left]:
                self.outsides[proof.left], following = of_left, max(following, proof.left)
        return following

    def list_proofs(self, node: int, margin: float) -> None:
        item = self.forest.items[self.places[node]]
        self.first_proof = item.first
        for number in range(item.past - item.first):
            self.open_proof(number)
            log = 0.0
            for child in self.children:
                log += self.scores[child] if child > 0 else self.fact_scores[-child]
            self.logs.append(log)

    def open_proof(self, number: int) -> None:
        forest, proof = self.forest, self.forest.proofs[self.first_proof + number]
        self.clause = forest.rules[proof.rule].clause
        self.children.clear()
        if forest.first_lexical <= proof.rule < forest.first_goal:
            self.children.append(1 + proof.left)
        else:
            self.children.append(self._node(proof.left))
        if proof.rule < forest.first_unary:
            self.children.append(self._node(proof.right))
        elif proof.rule >= forest.first_goal:
            self.children.append(1 + len(forest.tagger.arcs.words) + proof.right)
        for place in range(proof.rule * self.facts_in_a_rule, (proof.rule + 1) * self.facts_in_a_rule):
            if self.rule_facts[place]:
                self.children.append(-self.rule_facts[place])

    def _node(self, place: int) -> int:
        return self.nodes[place] if self.nodes[place] else self._new_node(place)

    def _new_node(self, place: int) -> int:
        items, item = self.items, self.forest.items[place]
        row, first = items.draft(), item.label * (items.width + 2)
        for column in range(items.width):
            items.cells[row + column] = self.cells[first + column]
        if place != self.forest.goal:
            items.cells[row + self.cells[first + items.width]] = item.start
            items.cells[row + self.cells[first + items.width + 1]] = item.end
        self.nodes[place] = node = self._enter(item.score, place)
        return node

    def _enter(self, score: float, place: int) -> int:
        node = self.items.enter_draft()
        self.scores.pad(node + 1)
        self.places.pad(node + 1)
        self.scores[node], self.places[node] = score, place
        return node
