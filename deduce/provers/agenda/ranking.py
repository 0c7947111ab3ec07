"""An entry's priority, and its standing in its span. `deduce.search.priorities` is the definition."""

import math

from deduce.machine.records import Record, Shared, Struct, Vec, call_for_float
from deduce.provers.agenda.joiner import Joiner
from deduce.readers.items import WHOLE, Items
from deduce.search.policy import Order
from deduce.search.priorities import NATS_IN_A_BIT


class Estimates(Record):
    """A `ContextTable`. Its labels are items whose positions are 0."""

    labels: Shared[Items]
    symbols: Vec[int]  # by label
    offsets: Vec[float]
    scores: Vec[float]  # [symbol, context]
    contexts: int
    is_joint: bool


class Side(Struct):
    """[position, k]: the likeliest contexts on one side of a span. A score of -inf ends a position's list."""

    contexts: Vec[int]
    scores: Vec[float]
    width: int

    def best(self, position: int, scores: Vec[float], first: int, other_side: float) -> float:
        best = -math.inf
        for place in range(position * self.width, (position + 1) * self.width):
            if self.scores[place] == -math.inf:
                break
            best = max(best, other_side + self.scores[place] + scores[first + self.contexts[place]])
        return best


class Guide(Struct):
    """An `Outlook`."""

    is_used: bool
    table: Shared[Estimates]
    left: Side
    right: Side
    of_goal: float
    known: Shared[Items]
    known_scores: Vec[float]  # by those items, less 1
    penalty: float

    def estimate(self, joiner: Joiner, node: int) -> float:
        if self.known_scores and (known := self.known.find(joiner.items.cells, node * joiner.items.width, WHOLE)):
            return self.known_scores[known - 1]
        return self._by_contexts(joiner, node) - self.penalty

    def _by_contexts(self, joiner: Joiner, node: int) -> float:
        table, items = self.table, joiner.items
        positions = joiner.shapes[items.cell(node, 0)].positions
        if not (label := table.labels.find(items.cells, node * items.width, ~positions)):
            return 0.0
        start, end, first = joiner.start_of(node), joiner.end_of(node), table.symbols[label] * table.contexts
        if not table.is_joint:
            sides = self.left.best(start, table.scores, first, 0.0) + self.right.best(end, table.scores, first, 0.0)
            return table.offsets[label] + sides
        best = -math.inf
        for place in range(start * self.left.width, (start + 1) * self.left.width):
            if (score := self.left.scores[place]) == -math.inf:
                break
            best = max(best, self.right.best(end, table.scores, first + self.left.contexts[place], score))
        return table.offsets[label] + best


class Ranking(Struct):
    order: int
    own_priority: int  # the address of the user's
    label_places: Vec[int]  # by relation: where its first label is in an item, or 0
    for_priority: Guide

    span_beam: float
    for_spans: Guide
    spans: Shared[Items]  # each a start and an end
    best_in_span: Vec[float]

    def priority(self, joiner: Joiner, node: int, score: float) -> float:
        cost = score / -NATS_IN_A_BIT
        if self.order == Order.COST and not self.for_priority.is_used:
            return cost
        if self.order < Order.WIDTH:
            return node - joiner.input_facts if self.order == Order.FIFO else joiner.input_facts - node
        relation = joiner.items.cell(node, 0)
        if self.order == Order.COST:
            has_span = joiner.shapes[relation].positions != 0
            estimate = self.for_priority.estimate(joiner, node) if has_span else self.for_priority.of_goal
            return (score + estimate) / -NATS_IN_A_BIT
        start, end = joiner.start_of(node), joiner.end_of(node)
        if self.order == Order.WIDTH:
            return end - start
        if self.order == Order.PER_WORD:
            return cost / max(1, end - start)
        label = joiner.items.cell(node, place) if (place := self.label_places[relation]) else 0
        return call_for_float(self.own_priority, relation, label, start, end, cost, joiner.length)

    def is_far_in_its_span(self, joiner: Joiner, node: int, score: float) -> bool:
        if self.span_beam == math.inf or not joiner.shapes[joiner.items.cell(node, 0)].positions:
            return False
        start, end = joiner.start_of(node), joiner.end_of(node)
        if not 0 <= start < end <= joiner.length:
            return False
        merit = score + (self.for_spans.estimate(joiner, node) if self.for_spans.is_used else 0.0)
        row = self.spans.draft()
        self.spans.cells[row], self.spans.cells[row + 1] = start, end
        span = self.spans.enter_draft() - 1
        if span == len(self.best_in_span):
            self.best_in_span.append(merit)
        self.best_in_span[span] = max(self.best_in_span[span], merit)
        return merit < self.best_in_span[span] - self.span_beam * NATS_IN_A_BIT
