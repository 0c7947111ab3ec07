"""What a plan's generated joins stand on: items with their indexes, and the place where proofs are noted."""

import math
import sys
from collections.abc import Callable

from deduce.machine.records import Int32, Shared, Struct, Vec, hook, poll, routine, virtual
from deduce.model.symbols import number_too_large
from deduce.readers.items import AHEAD, Items
from deduce.readers.listing import Lister
from deduce.rules.inputs import POSITION
from deduce.search.policy import Policy
from deduce.semirings.viterbi import noise

# A score that has underflowed must not pass for minus infinity, which means that there is no proof.
_LEAST_SCORE = -sys.float_info.max
NO_CLAUSE = -1
_CLEAR_LEAD = 16  # times the noise in a score. A proof that is further below the best cannot tie with it


def may_tie(score: float, best: float) -> bool:
    return not score < best - _CLEAR_LEAD * noise(best)


class Link(Struct):
    """One item's place in one index."""

    older: Int32  # the last node that had the same key, or 0
    count: Int32  # of the nodes with that key, up to this one


class Indexed(Items):
    """The bucket for a key has the newest node with it that is in the chart. Indexes are numbered from 1.

    Those that serve only to list proofs come last, and are filled only if they come to be needed.
    """

    indexes: int  # the most that a relation has
    masks: Vec[int]  # [relation, index - 1]: the places in the key, or 0 past the relation's last index
    early: Vec[int]  # by relation: how many of its indexes are filled from the start
    is_complete: bool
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
        self._index(node, 0, self.early[self.cell(node, 0)])

    @routine
    def enter_all(self) -> None:
        self.make_room()
        self.reserve(0)
        for node in range(1, self.count + 1):
            if node + AHEAD <= self.count:
                self._fetch_keys(node + AHEAD)
            self.enter_chart(node)
            poll(1)

    @routine
    def complete(self) -> None:
        for node in range(1, 0 if self.is_complete else self.count + 1):
            if self.is_in_chart[node]:
                self._index(node, self.early[self.cell(node, 0)], self.indexes)
        self.is_complete = True

    def _fetch_keys(self, node: int) -> None:
        for place in range(self.early[self.cell(node, 0)]):
            mask = self.masks[self.cell(node, 0) * self.indexes + place]
            self.fetch(self.tag(self.cells, node * self.width, mask, 1 + place))

    def _index(self, node: int, first: int, past: int) -> None:
        self.reserve(past - first)
        for place in range(first, past):
            if not (mask := self.masks[self.cell(node, 0) * self.indexes + place]):
                break
            tag = self.tag(self.cells, node * self.width, mask, 1 + place)
            bucket = self.probe(tag, self.cells, node * self.width, mask)
            older = self.node_in(bucket)
            count = self.links[older * self.indexes + place].count + 1
            self.links[node * self.indexes + place] = Link(older=older, count=count)
            self.fill(bucket, tag, node)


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
    notes_losers: bool  # proofs that are worse than one that their head has
    input_facts: int  # the first nodes
    terms: int  # which lie among the items
    most_items: int
    stage: int  # of the plan's stratum
    last_stage: int

    # By node, while the scores are those of the search: the row of its best proof, or a clause of -1 if that has a tie.
    best_proofs: Vec[Int32]

    _policy: Policy
    _complete_facts: Callable[[], Indexed]
    _rule_names: dict[int, str]
    _at_limit: "Callable[[Joiner], None] | None" = None  # in the place of the policy's error. It may raise the limit

    @virtual
    def find_consequences(self, node: int) -> None:
        """Notes the proofs that use a new item of the chart; or for 0, those that open the stage."""
        raise NotImplementedError

    @virtual
    def find_proofs(self, node: int) -> None:
        """Notes all of an item's proofs."""
        raise NotImplementedError

    def list_proofs(self, node: int, margin: float) -> None:
        self.found.clear()
        first = node * self.row_width
        if not margin and first < len(self.best_proofs) and self.best_proofs[first] != NO_CLAUSE:
            self.next_log = self.scores[node] - _CLEAR_LEAD * noise(self.scores[node])
            self.note(self.scores[node], self.row_width)
            for place in range(self.row_width):
                self.found[place] = self.best_proofs[first + place]
            return
        if not self.chart.is_complete:
            self.complete_indexes()
        self.find_proofs(node)

    @hook
    def complete_indexes(self) -> None:
        self.chart.complete()
        self.facts = self.given = self._complete_facts()

    def keep_if_best(self, proof: int, node: int) -> None:
        """Takes a proof that has just been found, before its head's score is changed."""
        first, score, best = node * self.row_width, self.logs[proof], self.scores[node]
        self.best_proofs.stretch(max(len(self.best_proofs), first + self.row_width))
        if not may_tie(best, score):
            for place in range(self.row_width):
                self.best_proofs[first + place] = self.found[proof * (self.row_width + 1) + place]
        elif may_tie(score, best):
            self.best_proofs[first] = NO_CLAUSE

    def open_proof(self, number: int) -> None:
        first = number * self.row_width
        self.clause = self.found[first]
        self.children.clear()
        for place in range(first + 1, first + self.row_width):
            if (child := self.found[place]) > 0 and self.chart.cell(child, 0) != POSITION:
                self.children.append(child)
        for place in range(first + 1, first + self.row_width):
            if (child := self.found[place]) < 0:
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
        if self._at_limit is None:
            raise self._policy.past_limit(self.most_items, self._rule_names.get(clause))
        self._at_limit(self)

    @hook
    def refuse_number(self) -> None:
        raise number_too_large()
