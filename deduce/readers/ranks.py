"""Ranks each node's derivations, only as far as is asked. `deduce.forest.rankings` is the definition."""

import math

from deduce.machine.records import Int32, Vec, poll, routine
from deduce.readers.best import NO_MORE, UNKNOWN, Best, Derivation
from deduce.semirings.viterbi import noise, ties

_WIDENING = 4  # a head's proofs are listed again with this many times the margin that the next one needs


class Ranker(Best):
    """A derivation's successor is the next of the same node. Each head's candidates are a skew heap."""

    WORK, DOES_MOST_WORK = "ranking derivations", True

    last: int  # the derivation that was last written
    loss: float  # its own
    wanted: Vec[Int32]
    rivals: Vec[Int32]

    @routine
    def derive_next(self, root: int) -> bool:
        """Writes the steps of the root's next derivation, or says that there is none."""
        if not self.advance(root):
            return False
        self.write_steps(self.last)
        return True

    @routine
    def count_next(self, root: int) -> bool:
        """The same, but lists the uses of its facts."""
        if not self.advance(root):
            return False
        self.count_uses(self.last)
        return True

    @routine
    def advance(self, root: int) -> bool:
        """The same, but finds only its loss."""
        following = self._successor(self.last) if self.last else self.best_of(root)
        if following == NO_MORE:
            return False
        self.last, self.loss = following, self.derivations[following].loss
        return True

    def _successor(self, root: int) -> int:
        """It needs only the successors of its parts. Those are smaller, so this ends on cycles too."""
        self.wanted.clear()
        self.wanted.append(root)
        while self.wanted:
            number, waiting = self.wanted.last(), len(self.wanted)
            if self.derivations[number].successor != UNKNOWN:
                self.wanted.pop()
                continue
            self.settle(number)
            derivation = self.derivations[number]
            for place in range(derivation.first + derivation.rising, derivation.past):
                if self.derivations[self.parts[place]].successor == UNKNOWN:
                    self.wanted.append(self.parts[place])
            if len(self.wanted) == waiting:
                self._offer_successors(number)
                following = self._take_next(self.derivations[number].head)
                self.derivations[number].successor = following
                if following != NO_MORE:
                    self.derivations[following].rank = self.derivations[number].rank + 1
            poll(8)
        return self.derivations[root].successor

    def _offer_successors(self, number: int) -> None:
        """Makes the candidates in which one part gives way to its own successor."""
        head, first, past = self.derivations[number].head, self.derivations[number].first, self.derivations[number].past
        if not self.heads[head].is_ranked:
            self.heads[head].is_ranked = True
            for place in range(self.heads[head].first_tied, self.heads[head].past_tied):
                if self.tied[place] != self.heads[head].chosen:
                    self._offer(self.tied[place])
        for place in range(first + self.derivations[number].rising, past):
            part = self.derivations[self.parts[place]]
            if (raised := part.successor) == NO_MORE:
                continue
            loss = self.derivations[number].loss + (self.derivations[raised].loss - part.loss)
            for other in range(first, past):
                self.parts.append(raised if other == place else self.parts[other])
            end, clause = len(self.parts), self.derivations[number].clause
            self.derivations.append(
                Derivation(
                    head=head, clause=clause, first=end - (past - first), past=end, loss=loss, rising=place - first
                )
            )
            self._offer(len(self.derivations) - 1)

    def _take_next(self, head: int) -> int:
        while self._may_need_more(head):
            known = self.heads[head]
            self.open_within(head, _WIDENING * (known.log - known.next_log))
            for proof in self.opened:
                self._offer(proof)
        if not self.heads[head].candidates:
            return NO_MORE
        best, chosen = self.heads[head].log, self._pop(head)
        least = self.derivations[chosen].loss
        self.rivals.clear()
        while (top := self.heads[head].candidates) and ties(best - self.derivations[top].loss, best - least):
            rival = self._pop(head)
            if self._precedes(rival, chosen):
                rival, chosen = chosen, rival
            self.rivals.append(rival)
            poll(8)
        for rival in self.rivals:
            self._offer(rival)
        return chosen

    def _may_need_more(self, head: int) -> bool:
        """Says whether a proof that is not open may come next, or tie with what does."""
        known = self.heads[head]
        if known.next_log == -math.inf or not known.candidates:
            return known.next_log > -math.inf
        log = known.log - self.derivations[known.candidates].loss
        return known.next_log >= log - 4 * (noise(log) + noise(known.log))

    def _precedes(self, one: int, other: int) -> bool:
        """Low ranks come first, so that a cycle of weight one cannot keep other derivations waiting for ever."""
        if order := self._sum_of_ranks(one) - self._sum_of_ranks(other):
            return order < 0
        if order := self.compare_proofs(one, other):
            return order < 0
        ours, theirs = self.derivations[one], self.derivations[other]
        for place in range(min(ours.past - ours.first, theirs.past - theirs.first)):
            if order := self._rank_at(ours.first + place) - self._rank_at(theirs.first + place):
                return order < 0
        return False

    def _sum_of_ranks(self, number: int) -> int:
        total = 0
        for place in range(self.derivations[number].first, self.derivations[number].past):
            total += self._rank_at(place)
        return total

    def _rank_at(self, place: int) -> int:
        return self.derivations[self.parts[place]].rank

    def _offer(self, number: int) -> None:
        candidate = self.derivations[number]
        candidate.left = candidate.right = 0
        self.heads[candidate.head].candidates = self._merged(self.heads[candidate.head].candidates, number)

    def _pop(self, head: int) -> int:
        top = self.heads[head].candidates
        self.heads[head].candidates = self._merged(self.derivations[top].left, self.derivations[top].right)
        return top

    def _merged(self, one: int, other: int) -> int:
        """Merges two heaps down their right sides, and swaps the children on the way. Derivation 0 holds the top."""
        above = self.derivations[0]
        while one and other:
            if self.derivations[other].loss < self.derivations[one].loss:
                one, other = other, one
            above.left = one
            above = self.derivations[one]
            one, above.right = above.right, above.left
        above.left = one + other
        return self.derivations[0].left
