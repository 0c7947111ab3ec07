"""Pushes and pops, in the same order as the reference prover's `Deduction` and `Agenda`, which are the definition."""

import math
from collections.abc import Callable

from deduce.errors import GivesUp
from deduce.machine.records import Int32, Record, Shared, Struct, Vec, hook, poll, routine
from deduce.provers.agenda.heap import Heap
from deduce.provers.agenda.joiner import Joiner
from deduce.provers.agenda.lookahead import Lookahead
from deduce.provers.agenda.pile import Pile
from deduce.provers.agenda.ranking import Ranking
from deduce.provers.common.chart import Action
from deduce.search.policy import TIE_MARGIN, Order
from deduce.search.priorities import NATS_IN_A_BIT
from deduce.semirings.viterbi import noise

_NO_PROOF = -1


class Event(Struct):
    action: Int32
    node: Int32
    score: float
    priority: float


class Search(Record):
    WORK, DOES_MOST_WORK = "searching", True

    joiner: Shared[Joiner]
    ranking: Ranking
    lookahead: Lookahead
    goal: int  # its relation
    is_boolean: Vec[bool]  # by relation
    beam: int
    beam_delta: float
    overparse: float
    first_is_best: bool
    keeps_best_proofs: bool
    most_proofs: int  # or 0

    by_priority: Heap
    worst_first: Heap  # by merit, for either beam
    best_first: Heap  # by merit, for the beam of bits
    at_once: Vec[Int32]  # the boolean items, which have no cost and are popped first
    pile: Pile  # in the place of all the heaps, if there is no beam and nobody minds the order of ties
    uses_pile: bool
    last_pop: float
    last_priority: float

    goal_node: int
    pushes: int
    pops: int
    pruned: int
    left_out: int  # by the lookahead
    has_late_proofs: bool

    most_events: int
    records_losers: bool
    events: Vec[Event]
    origins: Vec[Int32]  # for each event, a row as the joiner has it

    _explain_priority: Callable[[int, float], None]

    @routine
    def run(self) -> None:
        """Searches until the policy says to stop."""
        joiner, node, proofs = self.joiner, 0, 0
        self.last_pop, self.last_priority = math.inf, -math.inf
        while True:
            joiner.logs.clear()
            joiner.found.clear()
            joiner.find_consequences(node)
            for proof in range(len(joiner.logs)):
                self._offer(proof)
            poll(16 + len(joiner.logs))
            proofs += len(joiner.logs)
            if 0 < self.most_proofs < proofs:
                self.give_up()
            if node := self._pop():
                self.pops += 1
                joiner.chart.enter_chart(node)
            elif self.has_entries() or joiner.stage == joiner.last_stage:
                return
            else:
                joiner.stage += 1

    @hook
    def give_up(self) -> None:
        raise GivesUp("the chart is not sparse")

    def has_entries(self) -> bool:
        return len(self.by_priority.entries) + len(self.pile.entries) > 0

    def _offer(self, proof: int) -> None:
        joiner = self.joiner
        node, score = joiner.found[(proof + 1) * (joiner.row_width + 1) - 1], joiner.logs[proof]
        best, is_boolean = joiner.scores[node], self.is_boolean[joiner.items.cell(node, 0)]
        if self.keeps_best_proofs:
            joiner.keep_if_best(proof, node)
        if score <= best:
            if not is_boolean:
                self._record(Action.LOSE, node, score, math.nan, proof)
        elif joiner.chart.is_in_chart[node]:
            is_late = score - best > noise(best)
            self.has_late_proofs |= is_late
            self._record(Action.LATE if is_late else Action.LOSE, node, score, math.nan, proof)
        elif is_boolean:
            joiner.scores[node] = 0.0
            self.at_once.append(node)
            self.pushes += 1
            self._record(Action.PUSH, node, score, -math.inf, proof)
        elif best == -math.inf and self.lookahead.is_used and not self.lookahead.allows(joiner, node):
            joiner.scores[node] = math.inf  # so that its other proofs all lose
            self.left_out += 1
        elif self.uses_pile:
            joiner.scores[node] = score
            self.pile.put(score, node)
            self.pushes += 1
        else:
            self._push(node, score, proof)

    def _push(self, node: int, score: float, proof: int) -> None:
        priority = self.ranking.priority(self.joiner, node, score)
        if math.isnan(priority):
            self.joiner.scores[node] = score
            self.fail_on_priority(node)
        merit = priority if self.ranking.order >= Order.COST else score / -NATS_IN_A_BIT
        is_new = not self.by_priority.has(node)
        is_full = is_new and 0 < self.beam == len(self.by_priority.entries)
        if (
            self.ranking.is_far_in_its_span(self.joiner, node, score)
            or (is_new and self._is_far(merit))
            or (is_full and not self.worst_first.top().precedes(-merit, score, -node))
        ):
            self.pruned += 1
            self._record(Action.PRUNE, node, score, priority, proof)
            return
        if is_full:
            self._drop(-self.worst_first.top().node)
        self.pushes += 1
        self._record(Action.PUSH, node, score, priority, proof)
        self.joiner.scores[node] = score
        self.by_priority.put(priority, -score, node)
        if self.beam or self.beam_delta < math.inf:
            self.worst_first.put(-merit, score, -node)
        if self.beam_delta < math.inf:
            self.best_first.put(merit, -score, node)
            while self._is_far(-self.worst_first.top().key):
                self._drop(-self.worst_first.top().node)

    @hook
    def fail_on_priority(self, node: int) -> None:
        self._explain_priority(node, float(self.joiner.scores.view()[node]))

    def _is_far(self, merit: float) -> bool:
        return len(self.best_first.entries) > 0 and merit > self.best_first.top().key + self.beam_delta

    def _pop(self) -> int:
        """Gives the next item for the chart, or 0 if the search is over."""
        if self.at_once:
            self._record(Action.POP, self.at_once.last(), 0.0, -math.inf, _NO_PROOF)
            return self.at_once.pop()
        return self._pop_pile() if self.uses_pile else self._pop_heap()

    def _pop_pile(self) -> int:
        while self.pile.entries:
            top = self.pile.top()
            node, priority = top.node, top.score / -NATS_IN_A_BIT
            is_stale = self.joiner.chart.is_in_chart[node]
            if not is_stale and self._is_over(priority):
                break
            self.pile.remove_top()
            if not is_stale:
                self._note_if_goal(node, priority)
                return node
        return 0

    def _pop_heap(self) -> int:
        while self.by_priority.entries:
            top = self.by_priority.top()
            node, score, priority = top.node, -top.minus_score, top.key
            if self._is_over(priority):
                break
            if self.ranking.is_far_in_its_span(self.joiner, node, score):
                self._drop(node)
                continue
            self._remove(node)
            self._note_if_goal(node, priority)
            self._record(Action.POP, node, score, priority, _NO_PROOF)
            return node
        return 0

    def _is_over(self, priority: float) -> bool:
        return self.pops >= self.last_pop and priority >= self.last_priority

    def _note_if_goal(self, node: int, priority: float) -> None:
        if self.joiner.items.cell(node, 0) == self.goal:
            self.goal_node, self.last_pop = node, self.overparse * (self.pops + 1)
            if self.first_is_best:
                self.last_priority = priority + TIE_MARGIN  # proofs that tie must be in the chart too

    def _drop(self, node: int) -> None:
        """A dropped item is forgotten."""
        self._record(Action.PRUNE, node, self.joiner.scores[node], self.by_priority.entry_of(node).key, _NO_PROOF)
        self._remove(node)
        self.joiner.scores[node] = -math.inf
        self.pruned += 1

    def _remove(self, node: int) -> None:
        self.by_priority.remove(node)
        if self.worst_first.entries:
            self.worst_first.remove(node)
        if self.best_first.entries:
            self.best_first.remove(node)

    def _record(self, action: int, node: int, score: float, priority: float, proof: int) -> None:
        if len(self.events) < self.most_events and (self.records_losers or action < Action.LOSE):
            self.events.append(Event(action=action, node=node, score=score, priority=priority))
            width = self.joiner.row_width
            for place in range(width):
                self.origins.append(0 if proof == _NO_PROOF else self.joiner.found[proof * (width + 1) + place])
