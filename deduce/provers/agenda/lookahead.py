"""Tells the agenda whether an item's neighbours let it be in a proof of the goal."""

from collections.abc import Mapping, Sequence

import numpy as np

from deduce.machine.records import Int32, Shared, Struct, Vec
from deduce.provers.agenda.joiner import Joiner
from deduce.provers.common.sentence import Sentence
from deduce.provers.compiled.columns import Nodes, array_of
from deduce.readers.items import Items


class Border(Struct):
    """The words on one side of each position. They are numbered as the input has them, and its edge comes last."""

    firsts: Vec[int]  # by position, among the words
    words: Vec[Int32]
    sets: Vec[int]  # by label: where its set of words is among the members

    def allows(self, label: int, position: int, members: Vec[bool]) -> bool:
        for place in range(self.firsts[position], self.firsts[position + 1]):
            if members[self.sets[label] + self.words[place]]:
                return True
        return False

    def set_words(self, words: Nodes, positions: Nodes, length: int) -> None:
        """Python calls this."""
        order = positions.argsort(kind="stable")
        self.words.borrow(words[order])
        self.firsts.borrow(np.append(0, np.bincount(positions, minlength=length + 1).cumsum()))


class Lookahead(Struct):
    is_used: bool
    labels: Shared[Items]  # each an item whose positions are 0
    members: Vec[bool]  # [set, word]
    before: Border
    after: Border

    def allows(self, joiner: Joiner, node: int) -> bool:
        items = joiner.items
        label = self.labels.find(items.cells, node * items.width, ~joiner.shapes[items.cell(node, 0)].positions)
        return not label or (
            self.before.allows(label, joiner.start_of(node), self.members)
            and self.after.allows(label, joiner.end_of(node), self.members)
        )

    def use(self, labels: Items, sets: Sequence[tuple[int, int]], bits: Mapping[int, int], sentence: Sentence) -> None:
        """Python calls this, with the parts of a `Neighbours`. Any item may stand beside an unknown word."""
        arcs = sentence.columns
        places = [*map(bits.get, arcs.codes), 0]
        distinct = {words: k * len(places) for k, words in enumerate({words for pair in sets for words in pair})}
        self.is_used, self.labels = True, labels
        self.members.borrow([[place is None or words >> place & 1 for place in places] for words in distinct])
        edges = [0], [position for position, _ in sentence.finals]
        for side, (border, positions) in enumerate([(self.before, arcs.ends), (self.after, arcs.starts)]):
            words = np.append(array_of(arcs.words), [len(arcs.codes)] * len(edges[side]))
            border.set_words(words, np.append(array_of(positions), edges[side]).astype(int), sentence.length)
            border.sets.borrow([0, *(distinct[pair[side]] for pair in sets)])
