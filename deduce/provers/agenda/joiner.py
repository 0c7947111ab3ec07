"""What a plan's generated joins stand on: items with their indexes, and the place where proofs are noted."""

import math
import sys

from deduce.machine.records import Int32, Shared, Struct, Vec, hook, poll, routine, virtual
from deduce.model.symbols import number_too_large
from deduce.readers.items import Items
from deduce.readers.listing import Lister
from deduce.search.policy import Policy

# A score that has underflowed must not pass for minus infinity, which means that there is no proof.
_LEAST_SCORE = -sys.float_info.max
NO_CLAUSE = -1


class Link(Struct):
    """One item's place in one index."""

    older: Int32  # the last node that had the same key, or 0
    count: Int32  # of the nodes with that key, up to this one


class Indexed(Items):
    """The bucket for a key has the newest node with it that is in the chart. Indexes are numbered from 1."""

    indexes: int  # the most that a relation has
    masks: Vec[int]  # [relation, index - 1]: the places in the key, or 0 past the relation's last index
    links: Vec[Link]  # [node, index - 1]
    is_in_chart: Vec[bool]

    def make_room(self) -> None:
        """Lengthens the lists by node, some way past the last."""
        if self.count >= len(self.is_in_chart):
            self.is_in_chart.pad(self.count + 1024)
            self.links.pad(len(self.is_in_chart) * self.indexes)

    def enter_chart(self, node: int) -> None:
        """Lets joins find an item."""
        self.is_in_chart[node] = True
        self.reserve(self.indexes)
        for place in range(self.indexes):
            if not (mask := self.masks[self.cell(node, 0) * self.indexes + place]):
                break
            tag = self.tag(self.cells, node * self.width, mask, 1 + place)
            bucket = self.probe(tag, self.cells, node * self.width, mask)
            older = self.node_in(bucket)
            count = self.links[older * self.indexes + place].count + 1
            self.links[node * self.indexes + place] = Link(older=older, count=count)
            self.fill(bucket, tag, node)

    @routine
    def enter_all(self) -> None:
        self.make_room()
        self.reserve(0)
        for node in range(1, self.count + 1):
            self.enter_chart(node)
            poll(1)


class Joiner(Lister):
    """Each plan has a generated subclass. A proof that it finds is a row of `found`, with a score in `logs`.

    The row has the clause's number, and the nodes of its factors padded with zeros. Going forwards, the head is last.
    """

    WORK = "joining items"

    chart: Shared[Indexed]  # the same as `items`
    given: Shared[Indexed]  # the same as `facts`
    scores: Vec[float]  # by node: of its best proof so far, or -inf
    fact_scores: Vec[float]
    texts: Vec[Int32]  # the codes of the rules' strings, so that the source is the same whatever they say
    found: Vec[Int32]
    row_width: int  # of a proof, without its head
    notes_losers: bool  # proofs that are no better than one that their head has
    input_facts: int  # the first nodes
    terms: int  # which lie among the items
    most_items: int

    _policy: Policy
    _rule_names: dict[int, str]

    @virtual
    def find_consequences(self, node: int) -> None:
        """Notes the proofs that use a new item of the chart; or for 0, those that need none."""
        raise NotImplementedError

    def open_proof(self, number: int) -> None:
        first = number * self.row_width
        self.clause = self.found[first]
        self.children.clear()
        for place in range(first + 1, first + self.row_width):
            if child := self.found[place]:
                self.children.append(child)

    def note(self, score: float, cells: int) -> int:
        """Adds a proof, and gives the place of its row's first cell."""
        self.logs.append(max(score, _LEAST_SCORE))
        self.found.stretch(len(self.found) + cells)
        return len(self.found) - cells

    def discover(self, clause: int) -> int:
        """Enters the chart's draft, which is a new item or, with no clause, a new term."""
        node = self.chart.enter_draft()
        self.chart.make_room()
        while node >= len(self.scores):
            self.scores.append(-math.inf)
        self.terms += clause == NO_CLAUSE
        if node - self.input_facts - self.terms > self.most_items or self.terms > 4 * self.most_items + 4096:
            self.pass_limit(clause)
        return node

    @hook
    def pass_limit(self, clause: int) -> None:
        raise self._policy.past_limit(self.most_items, self._rule_names.get(clause))

    @hook
    def refuse_number(self) -> None:
        raise number_too_large()
