"""The best derivation, with its ties broken by content. `deduce.forest.best` is the definition."""

import math

from deduce.machine.records import Int32, Struct, Vec, hook, poll, routine
from deduce.readers.components import COMPONENT, DONE, FINISHED, Walk
from deduce.readers.derivations import Deriver
from deduce.semirings.viterbi import noise

UNKNOWN, NO_MORE = 0, -1  # of a derivation's successor
_OPEN, _NO_PROOF = -2, -1  # in the place of a clause: the proof is not chosen yet, or the node is a fact


class NoWayOut(Exception):
    """Large scores have cancelled, and their rounding has put a cycle of weight one alone in first place."""


class Derivation(Struct):
    """A proof, with one derivation of each child. Those are in `parts`, from `first` to below `past`."""

    head: Int32
    clause: Int32
    first: Int32
    past: Int32
    loss: float  # how far it falls below its head's best
    # The rest is for ranking.
    rank: Int32
    rising: Int32  # the first part that a successor may change, so that none is made twice
    successor: Int32
    left: Int32
    right: Int32


class Head(Struct):
    """What is known of one node."""

    node: Int32
    best: Int32  # its first derivation
    first_tied: Int32  # its best proofs are in `tied`
    past_tied: Int32
    chosen: Int32  # the one of those that its first derivation is a copy of
    is_listed: bool
    is_ranked: bool
    candidates: Int32  # the top of a heap of derivations that may come next
    log: float  # of its best proof
    floor: float  # every proof whose log is at least this has been opened
    next_log: float  # the greatest below that


class _Wait(Struct):
    """A proof that waits for one of its children. It is in that child's list."""

    proof: Int32
    following: Int32


class _Use(Struct):
    node: Int32
    count: float


class Best(Deriver):
    """For a chart under Viterbi, below a node whose value is finite. Heads and derivations are numbered from 1."""

    heads: Vec[Head]
    head_of_node: Vec[Int32]
    head_of_fact: Vec[Int32]
    derivations: Vec[Derivation]
    parts: Vec[Int32]
    tied: Vec[Int32]
    opened: Vec[Int32]  # the proofs that the last listing added

    walk: Walk  # over heads, along their tied proofs
    waits: Vec[_Wait]
    first_wait: Vec[Int32]  # by member of a component
    level: Vec[Int32]
    blocked: Vec[Int32]  # by place in `tied`: how many of a proof's children are waiting

    uses: Vec[_Use]  # of the facts in a derivation
    counts_items: bool  # among those too, each before its parts
    order: Vec[Int32]
    times_used: Vec[float]  # by derivation

    @routine
    def derive(self, node: int) -> None:
        self.write_steps(self.best_of(node))

    def best_of(self, node: int) -> int:
        """Gives a node's first derivation, whose proof is chosen only when it is needed."""
        if not self.heads:
            self.heads.append(Head())
            self.derivations.append(Derivation())
        known, place = self.head_of_node if node > 0 else self.head_of_fact, abs(node)
        if place >= len(known):
            known.pad(place + 1 + place // 4)
        if not known[place]:
            known[place] = len(self.heads)
            self.heads.append(Head(node=node, best=len(self.derivations), floor=math.inf))
            if self.lister.has_proofs(node):
                self.derivations.append(Derivation(head=known[place], clause=_OPEN))
            else:
                self.derivations.append(Derivation(head=known[place], clause=_NO_PROOF, successor=NO_MORE))
        return self.heads[known[place]].best

    def forget(self) -> None:
        """Makes ready for another chart."""
        self.heads.clear()
        self.head_of_node.clear()
        self.head_of_fact.clear()
        self.derivations.clear()
        self.parts.clear()
        self.tied.clear()
        self.blocked.clear()
        self.walk.marks.clear()

    def node_of(self, derivation: int) -> int:
        return self.heads[self.derivations[derivation].head].node

    def settle(self, derivation: int) -> None:
        """Makes sure that a derivation has its proof."""
        if self.derivations[derivation].clause == _OPEN:
            self._choose_from(self.derivations[derivation].head)

    def write_steps(self, root: int) -> None:
        self.begin_steps(root)
        while number := self.next_part():
            self.settle(number)
            derivation = self.derivations[number]
            self.add_step(self.node_of(number), derivation.clause, self.parts, derivation.first, derivation.past)

    def count_uses(self, root: int) -> None:
        """Lists the facts of a derivation. It shares its parts, so it may be far too large to write out."""
        self.uses.clear()
        self.order.clear()
        self.pending.clear()
        self.pending.append(root)
        while self.pending:
            number = self.pending.pop()
            self.times_used.pad(len(self.derivations))
            if number < 0:
                self.order.append(-number)
            elif not self.times_used[number]:
                self.times_used[number] = -1.0  # it has been met
                self.settle(number)
                self.pending.append(-number)
                for place in range(self.derivations[number].first, self.derivations[number].past):
                    self.pending.append(self.parts[place])
        for number in self.order:
            self.times_used[number] = number == root
        while self.order:
            number = self.order.pop()
            derivation, count = self.derivations[number], self.times_used[number]
            self.times_used[number] = 0.0
            for place in range(derivation.first, derivation.past):
                self.times_used[self.parts[place]] += count
            if (node := self.node_of(number)) < 0 or self.counts_items or not self.lister.has_proofs(node):
                self.uses.append(_Use(node=node, count=count))
            poll(1)

    def open_within(self, head: int, margin: float) -> None:
        """Opens those of a head's proofs that are within a margin of the best, or tie with it, and were not open."""
        lister, ceiling = self.lister, self.heads[head].floor
        lister.list_any(self.heads[head].node, margin)
        best, next_log = -math.inf, lister.next_log
        for log in lister.logs:
            best = max(best, log)
        floor = best - max(margin, 2 * noise(best))
        self.opened.clear()
        for number in range(len(lister.logs)):
            if (log := lister.logs[number]) < floor:
                next_log = max(next_log, log)
            elif log < ceiling:
                lister.open_proof(number)
                first = len(self.parts)
                for child in lister.children:
                    if child > 0 or self.keeps_facts:
                        self.parts.append(self.best_of(child))
                self.opened.append(len(self.derivations))
                self.derivations.append(
                    Derivation(head=head, clause=lister.clause, first=first, past=len(self.parts), loss=best - log)
                )
        known = self.heads[head]
        known.log, known.floor, known.next_log = best, floor, next_log

    def compare_proofs(self, one: int, other: int) -> int:
        """Gives -1, 0 or 1, by the clauses of two derivations and then by their children."""
        ours, theirs = self.derivations[one], self.derivations[other]
        if ours.clause != theirs.clause:
            return -1 if ours.clause < theirs.clause else 1
        for place in range(min(ours.past - ours.first, theirs.past - theirs.first)):
            child = self.node_of(self.parts[ours.first + place])
            if order := self.compare_nodes(child, self.node_of(self.parts[theirs.first + place])):
                return order
        return 0

    def _choose_from(self, root: int) -> None:
        """A cycle of weight one ties with leaving it, so the heads on such a cycle choose together."""
        walk = self.walk
        walk.start(root)
        while (head := walk.advance()) != FINISHED:
            if head == COMPONENT:
                self._choose_in_component()
                walk.leave()
            elif self._list_tied(head):
                walk.enter(head)
            else:
                self._choose(head)
                walk.set_mark(head, DONE)

    def _list_tied(self, head: int) -> bool:
        """Adds an edge for each child that may lead back, and says whether there is any."""
        if not self.heads[head].is_listed:
            self.open_within(head, 0.0)
            known = self.heads[head]
            known.first_tied, known.past_tied = len(self.tied), len(self.tied) + len(self.opened)
            for number in self.opened:
                self.tied.append(number)
                self.blocked.append(0)
            known.is_listed = True
        known, edges = self.heads[head], len(self.walk.edges)
        for place in range(known.first_tied, known.past_tied):
            proof = self.derivations[self.tied[place]]
            for part in range(proof.first, proof.past):
                child = self.derivations[self.parts[part]]
                if child.clause == _OPEN and self.lister.may_lead_back(known.node, self.heads[child.head].node):
                    self.walk.edges.append(child.head)
        return len(self.walk.edges) > edges

    def _choose(self, head: int) -> None:
        """Takes the first of a head's tied proofs, among those that wait for no child."""
        known, chosen = self.heads[head], 0
        for place in range(known.first_tied, known.past_tied):
            if self.blocked[place]:
                continue
            if not chosen or self.compare_proofs(self.tied[place], chosen) < 0:
                chosen = self.tied[place]
        known.chosen = chosen
        best, proof = self.derivations[known.best], self.derivations[chosen]
        best.clause, best.first, best.past = proof.clause if chosen else _NO_PROOF, proof.first, proof.past

    def _choose_in_component(self) -> None:
        """Gives each member the first proof that leaves the component soonest."""
        walk, size = self.walk, len(self.walk.frames) - self.walk.current
        self.first_wait.clear()
        self.first_wait.pad(size)
        self.waits.clear()
        self.waits.append(_Wait())
        self.level.clear()
        for member in range(size):
            self._note_waits(walk.frames[walk.current + member].vertex)
        chosen = first = 0
        while first < (past := len(self.level)):
            newly_chosen = first
            for place in range(first, past):
                if self.derivations[self.heads[head := self.level[place]].best].clause == _OPEN:
                    self._choose(head)
                    self.level[newly_chosen] = head
                    newly_chosen += 1
            for place in range(first, newly_chosen):
                self._end_waits(walk.member(self.level[place]))
            chosen, first = chosen + newly_chosen - first, past
        if chosen < size:
            self.give_up()

    def _note_waits(self, head: int) -> None:
        for place in range(self.heads[head].first_tied, self.heads[head].past_tied):
            proof = self.derivations[self.tied[place]]
            self.blocked[place] = 0
            for part in range(proof.first, proof.past):
                child = self.derivations[self.parts[part]].head
                if self.walk.mark(child) >= self.walk.current:
                    self.waits.append(_Wait(proof=place, following=self.first_wait[self.walk.member(child)]))
                    self.first_wait[self.walk.member(child)] = len(self.waits) - 1
                    self.blocked[place] += 1
            if not self.blocked[place]:
                self.level.append(head)

    def _end_waits(self, member: int) -> None:
        wait = self.first_wait[member]
        while wait:
            place, wait = self.waits[wait].proof, self.waits[wait].following
            self.blocked[place] -= 1
            if not self.blocked[place]:
                self.level.append(self.derivations[self.tied[place]].head)

    @hook
    def give_up(self) -> None:
        raise NoWayOut
