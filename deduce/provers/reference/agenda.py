"""The items that have a proof and are waiting to enter the chart, and the beams that drop some of them."""

import math
from typing import NamedTuple

from sortedcontainers import SortedList

from deduce.provers.common.chart import Action, Event, Stats
from deduce.rules.clauses import Item
from deduce.search.policy import Order, Policy
from deduce.search.priorities import NATS_IN_A_BIT, Ranking

# A clause's number and its factors, for the trace.
Origin = tuple[int, tuple[Item, ...]]


class _Entry(NamedTuple):
    """Ties go to the lower cost, then to the item that was found first."""

    key: float
    minus_score: float
    number: int
    item: Item


class Agenda:
    def __init__(self, policy: Policy, ranking: Ranking, stats: Stats) -> None:
        self.events: list[Event] = []
        self._policy, self._ranking, self._stats = policy, ranking, stats
        self._has_beam = policy.beam > 0 or policy.beam_delta < math.inf
        self._numbers: dict[Item, int] = {}
        self._waiting: dict[Item, _Entry] = {}
        self._by_priority: SortedList[_Entry] = SortedList()
        self._by_merit: SortedList[_Entry] = SortedList()
        self._best_in_span: dict[tuple[int, int], float] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def best_priority(self) -> float:
        return self._by_priority[0].key

    def discover(self, item: Item) -> bool:
        """Numbers the item. Returns whether it is new."""
        count = len(self._numbers)
        return self._numbers.setdefault(item, count + 1) > count

    def offer(self, item: Item, score: float, origin: Origin) -> None:
        """Takes a proof of a discovered item that is not in the chart. A dropped item is forgotten."""
        old, policy, number = self._waiting.get(item), self._policy, self._numbers[item]
        if old and score <= -old.minus_score:
            self.record(Action.LOSE, item, score, math.nan, origin)
            return
        entry = _Entry(self._ranking.priority(item, score, number), -score, number, item)
        merit = self._merit(entry)
        is_full = not old and 0 < policy.beam == len(self._waiting)
        is_far = not old and bool(self._by_merit) and merit.key > self._by_merit[0].key + policy.beam_delta
        if self._is_far_in_its_span(item, score) or is_far or (is_full and merit > self._by_merit[-1]):
            self._stats.pruned += 1
            self.record(Action.PRUNE, item, score, entry.key, origin)
            return
        if old:
            self._remove(item)
        elif is_full:
            self._drop(self._by_merit[-1].item)
        self._stats.pushes += 1
        self.record(Action.PUSH, item, score, entry.key, origin)
        self._waiting[item] = entry
        self._by_priority.add(entry)
        if self._has_beam:
            self._by_merit.add(merit)
            while self._by_merit[-1].key > self._by_merit[0].key + policy.beam_delta:
                self._drop(self._by_merit[-1].item)

    def pop(self) -> tuple[Item, float] | None:
        """The first item and its score, or None if the span beam has overtaken it since it was pushed."""
        priority, minus_score, _, item = self._by_priority[0]
        if self._is_far_in_its_span(item, -minus_score):
            self._drop(item)
            return None
        self._remove(item)
        self.record(Action.POP, item, -minus_score, priority)
        return item, -minus_score

    def record(self, action: Action, item: Item, score: float, priority: float, origin: Origin = (0, ())) -> None:
        if len(self.events) < self._policy.events and (self._policy.records_losers or action < Action.LOSE):
            self.events.append(Event(action, item, score, priority, *origin))

    def _merit(self, entry: _Entry) -> _Entry:
        return entry._replace(key=entry.minus_score / NATS_IN_A_BIT) if self._policy.order < Order.COST else entry

    def _is_far_in_its_span(self, item: Item, score: float) -> bool:
        if self._policy.span_beam == math.inf or not (judged := self._ranking.in_span(item, score)):
            return False
        span, merit = judged
        best = self._best_in_span[span] = max(merit, self._best_in_span.get(span, merit))
        return merit < best - self._policy.span_beam * NATS_IN_A_BIT

    def _drop(self, item: Item) -> None:
        entry = self._remove(item)
        self._stats.pruned += 1
        self.record(Action.PRUNE, item, -entry.minus_score, entry.key)

    def _remove(self, item: Item) -> _Entry:
        entry = self._waiting.pop(item)
        self._by_priority.remove(entry)
        if self._has_beam:
            self._by_merit.remove(self._merit(entry))
        return entry
