"""Derivations drawn from the posterior. `deduce.forest.sampling` is the definition, and makes the same draws."""

import math
from random import Random

from deduce.machine.records import Int32, Struct, Vec, hook, poll, routine
from deduce.readers.derivations import Deriver
from deduce.semirings.inside import SAME_LOG

_AT_ONCE = 256  # random numbers


class _Ticket(Struct):
    """One proof. Its children are in `children`, unless it has not been opened and `first` is -1."""

    log: float
    above: float  # its weight and that of all the proofs after it
    number: Int32  # in the listing
    clause: Int32
    first: Int32
    past: Int32


class _Lottery(Struct):
    """A node's tickets. Those from `sorted` on are in order of weight and content, and the others are still a heap.

    A few proofs have most of the weight, so most tickets are never sorted or opened.
    """

    first: int
    sorted: int
    past: int
    best: float
    total: float


class Sampler(Deriver):
    """For a chart under inside, below a node whose value is finite."""

    WORK, DOES_MOST_WORK = "drawing a sample", True

    lotteries: Vec[_Lottery]
    lottery_of_node: Vec[Int32]  # its number, from 1
    tickets: Vec[_Ticket]
    spare: _Ticket
    children: Vec[Int32]
    uniforms: Vec[float]  # the next is the last
    log_chance: float  # of the last derivation

    _chance: Random

    @routine
    def derive(self, root: int) -> None:
        self.begin_steps(root)
        self.log_chance = 0.0
        while node := self.next_part():
            if self.lister.has_proofs(node):
                ticket = self.tickets[self._draw(node)]
                self.add_step(node, ticket.clause, self.children, ticket.first, ticket.past)
            else:
                self.add_step(node, 0, self.children, 0, 0)

    @hook
    def draw_uniforms(self) -> None:
        self.uniforms = [self._chance.random() for _ in range(_AT_ONCE)][::-1]  # type: ignore[assignment]

    def _draw(self, node: int) -> int:
        number = self._lottery_of(node)
        if not self.uniforms:
            self.draw_uniforms()
        lottery = self.lotteries[number]
        wanted = (1 - self.uniforms.pop()) * lottery.total
        while lottery.sorted > lottery.first and self._weight_sorted(lottery) < wanted:
            self._sort_more(lottery, node)
        low, high = lottery.sorted, lottery.past - 1
        while low < high:
            middle = (low + high + 1) // 2
            if self.tickets[middle].above >= wanted:
                low = middle
            else:
                high = middle - 1
        self._open(low, node)
        self.log_chance += self.tickets[low].log - lottery.best - math.log(lottery.total)
        return low

    def _weight_sorted(self, lottery: _Lottery) -> float:
        return self.tickets[lottery.sorted].above if lottery.sorted < lottery.past else 0.0

    def _lottery_of(self, node: int) -> int:
        if node >= len(self.lottery_of_node):
            self.lottery_of_node.pad(node + 1 + node // 4)
        if not self.lottery_of_node[node]:
            self.lister.list_all(node)
            logs, first, best, total = self.lister.logs, len(self.tickets), -math.inf, 0.0
            for number in range(len(logs)):
                best = max(best, logs[number])
                self.tickets.append(_Ticket(log=logs[number], number=number, first=-1))
            for log in logs:
                total += math.exp(log - best)
            for place in range(len(logs) // 2 - 1, -1, -1):
                self._sift(first, len(logs), place)
            past = len(self.tickets)
            self.lotteries.append(_Lottery(first=first, sorted=past, past=past, best=best, total=total))
            self.lottery_of_node[node] = len(self.lotteries)
        return self.lottery_of_node[node] - 1

    def _sort_more(self, lottery: _Lottery, node: int) -> None:
        """Takes the heaviest ticket off the heap, with all that tie with it."""
        past, above = lottery.sorted, self._weight_sorted(lottery)
        while lottery.sorted == past or (
            lottery.sorted > lottery.first
            and self.tickets[lottery.sorted].log - self.tickets[lottery.first].log <= SAME_LOG
        ):
            lottery.sorted -= 1
            self._swap(lottery.first, lottery.sorted)
            self._sift(lottery.first, lottery.sorted - lottery.first, 0)
            poll(16)
        if past - lottery.sorted > 1:
            self._sort_by_content(lottery.sorted, past, node)
        for place in range(past - 1, lottery.sorted - 1, -1):
            self.tickets[place].above = above = above + math.exp(self.tickets[place].log - lottery.best)

    def _sift(self, first: int, size: int, place: int) -> None:
        while (child := 2 * place + 1) < size:
            child += child + 1 < size and self.tickets[first + child + 1].log > self.tickets[first + child].log
            if self.tickets[first + child].log <= self.tickets[first + place].log:
                break
            self._swap(first + place, first + child)
            place = child

    def _swap(self, one: int, other: int) -> None:
        self.spare = self.tickets[one]
        self.tickets[one] = self.tickets[other]
        self.tickets[other] = self.spare

    def _sort_by_content(self, first: int, past: int, node: int) -> None:
        """This is Shell's sort."""
        for place in range(first, past):
            self._open(place, node)
        gap = past - first
        while gap > 1:
            gap = gap * 4 // 9 if gap > 2 else 1
            for last in range(first + gap, past):
                place = last
                while place - gap >= first and self._precedes(place, place - gap):
                    self._swap(place, place - gap)
                    place -= gap
                poll(4)

    def _precedes(self, one: int, other: int) -> bool:
        ours, theirs = self.tickets[one], self.tickets[other]
        if ours.clause != theirs.clause:
            return ours.clause < theirs.clause
        for place in range(ours.past - ours.first):
            if order := self.compare_nodes(self.children[ours.first + place], self.children[theirs.first + place]):
                return order < 0
        return False

    def _open(self, place: int, node: int) -> None:
        ticket = self.tickets[place]
        if ticket.first < 0:
            self.lister.open_of(node, ticket.number)
            first = len(self.children)
            for child in self.lister.children:
                if child > 0 or self.keeps_facts:
                    self.children.append(child)
            ticket.clause, ticket.first, ticket.past = self.lister.clause, first, len(self.children)
