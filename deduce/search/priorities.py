"""The agenda orders by name, and how the Python prover ranks an item under each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from deduce.errors import DeduceError
from deduce.model.symbols import SymbolTable, plain_text
from deduce.rules.clauses import Item, Relation, label_of, span_of
from deduce.search.policy import Order, OwnPriority, Policy

NATS_IN_A_BIT = math.log(2)


class Priority(NamedTuple):
    """`overparse` is the default under Viterbi."""

    summary: str
    order: Order
    overparse: float = math.inf
    is_admissible: bool = False
    has_estimate: bool = False


PRIORITIES = {
    "fifo": Priority("first found, first popped", Order.FIFO),
    "lifo": Priority("last found, first popped", Order.LIFO),
    "width": Priority("narrow spans first", Order.WIDTH),
    "inside": Priority("least cost first; exact", Order.COST, is_admissible=True),
    "per-word": Priority("least cost for each word first", Order.PER_WORD, 1),
    "left-outside": Priority("cost, with an estimate of all to the left", Order.COST, 1, has_estimate=True),
    "boundary": Priority("cost, with an estimate from the tags on both sides", Order.COST, 6, has_estimate=True),
    "astar": Priority("cost, with a bound on the rest; exact", Order.COST, is_admissible=True, has_estimate=True),
}
OWN_PRIORITY = Priority("the user's own", Order.OWN, 1)


class Ranking:
    def __init__(self, policy: Policy, relations: Sequence[Relation], symbols: SymbolTable, length: int) -> None:
        self._policy, self._relations, self._symbols, self._length = policy, relations, symbols, length

    def priority(self, item: Item, score: float, number: int) -> float:
        """`number` counts the items in order of discovery."""
        policy, cost = self._policy, score / -NATS_IN_A_BIT
        if policy.order is Order.COST and policy.outlook is None:
            return cost
        if policy.order in (Order.FIFO, Order.LIFO):
            return number if policy.order is Order.FIFO else -number
        start, end = span_of(item, self._relations, self._length)
        if policy.order is Order.WIDTH:
            return end - start
        if policy.order is Order.PER_WORD:
            return cost / max(1, end - start)
        if policy.own_priority is not None:
            return self.own(policy.own_priority, item, cost)
        assert policy.outlook is not None
        if not self._relations[item[0]].positions:
            return (score + policy.outlook.of_goal) / -NATS_IN_A_BIT
        return (score + policy.outlook.score(item, label_of(item, self._relations), start, end)) / -NATS_IN_A_BIT

    def own(self, function: OwnPriority, item: Item, cost: float) -> float:
        relation, (start, end) = self._relations[item[0]], span_of(item, self._relations, self._length)
        code = item[1 + relation.labels[0]] if relation.labels else 0
        label = plain_text(self._symbols.decode(code)) if self._symbols.is_symbol(code) else ""
        arguments = relation.name, label, start, end, cost, self._length
        try:
            priority = float(function(*arguments))
        except Exception as error:
            raise DeduceError(f"the priority function failed on {arguments}: {error!r}") from error
        if math.isnan(priority):
            raise DeduceError(f"the priority function gave nan for {arguments}")
        return priority

    def in_span(self, item: Item, score: float) -> tuple[tuple[int, int], float] | None:
        """The item's span and its merit there, if a span beam applies to it."""
        start, end = span_of(item, self._relations, self._length)
        if not self._relations[item[0]].positions or not 0 <= start < end <= self._length:
            return None
        outlook = self._policy.span_outlook
        estimate = outlook.score(item, label_of(item, self._relations), start, end) if outlook else 0.0
        return (start, end), score + estimate
