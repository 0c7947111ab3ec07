"""Writes the code that estimates an item's outside weight, and that finishes one span under a span beam.

Values are scores, and no weight is above 1.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from deduce.machine.code import Counter, Integer, Variable, Vector
from deduce.machine.views import View
from deduce.provers.sweep.frame import Fixed
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.joins import Join
from deduce.provers.sweep.rows.state import BLOCK
from deduce.provers.sweep.rows.work import Cell
from deduce.schedule.rows import WITH_EDGES


class Pruner:
    def __init__(self, entries: RowEntries, cell: Cell, edges: Sequence[Join]) -> None:
        self._entries, self._code, self._cell, self._edges = entries, entries.code, cell, edges
        self._state = entries.state
        self._labels = entries.state.work.alive
        self._candidates = entries.state.beam.candidates
        self._admitted, self._pushed = Counter(self._code), Counter(self._code)
        self._best = Variable(self._code, [self._code.constant(-math.inf)])

    def prune(self) -> None:
        """Leaves only the items that are kept. Whatever a kept item's best proof uses is kept too."""
        self._admit()
        self._follow_edges()
        self._keep()

    def _admit(self) -> None:
        code, cell, found = self._code, self._cell, Counter(self._code)
        with cell.blocks() as (block, bits), code.each_bit(Counter(code, bits)) as bit:
            cell.unflag(label := block * BLOCK + bit)
            with code.when(self._entries.is_there(value := cell[label].get())):
                self._compete(value[0], self._estimate(label))
                self._labels[found.take()] = label
        with self._labels.each(found.now) as label:
            is_admitted = self._is_inside(label, score := cell[label].get()[0])
            cell[label].set((is_admitted.choose(score, -math.inf),))
            self._labels[self._admitted.take(is_admitted.bits())] = label
        self._state.pruned += found.now - self._admitted.now

    def _follow_edges(self) -> None:
        code, entries, cell, beam = self._code, self._entries, self._cell, self._state.beam
        with self._labels.each(self._admitted.now) as label:
            self._candidates[label].source = 0
            self._push(label)
        popped = Counter(code)
        with code.as_long_as(lambda: popped.now < self._pushed.now):
            label = beam.queue[popped.take() & beam.queue_mask]
            self._candidates[label].is_waiting = False
            value = cell[label].get()
            for edge in self._edges:
                with entries.instances(edge, cell.point(label), value) as (inner, (score,)):
                    self._improve(entries.integer(edge.equation.head.at[0], inner.names), score, label)

    def _keep(self) -> None:
        code, cell, alive = self._code, self._cell, Counter(self._code)
        with self._labels.each(self._admitted.now) as label:
            needed = Counter(code, (label + 1) * self._is_inside(label, cell[label].get()[0]).bits())
            with code.as_long_as(lambda: needed.now != 0):
                candidate = self._candidates[needed.now - 1]
                needed.set((candidate.is_kept == 0).choose(candidate.source, 0))
                candidate.is_kept = True
        with self._labels.each(self._admitted.now) as label:
            is_kept = self._candidates[label].is_kept
            self._candidates[label].is_kept = False
            cell[label].set(((is_kept.as_float() > 0).choose(cell[label].get()[0], -math.inf),))
            cell.flag(label, is_kept)
            alive.take(is_kept)
        self._state.pruned += self._admitted.now - alive.now

    def _estimate(self, label: Integer) -> Vector:
        start, end = self._entries.in_order(self._cell.anchor, self._cell.end)
        self._candidates[label].estimate = outside = estimate(self._entries, label, start, end, is_joint=False)
        return outside

    def _compete(self, score: Vector, outside: Vector) -> None:
        (best,) = self._best.get()
        self._best.set([(outside < math.inf).choose((score + outside).at_least(best), best)])

    def _is_inside(self, label: Integer, score: Vector) -> Vector:
        merit: Vector = score + self._candidates[label].estimate
        is_inside: Vector = merit >= self._best.get()[0] - self._state.outlook.margin
        return is_inside

    def _push(self, label: Integer) -> None:
        candidate, beam = self._candidates[label], self._state.beam
        has_edges = label < self._entries.frame.integer(Fixed.SIZE, WITH_EDGES)
        with self._code.when(has_edges & (candidate.is_waiting == 0)):
            beam.queue[self._pushed.take() & beam.queue_mask] = label
            candidate.is_waiting = True

    def _improve(self, head: Integer, score: Vector, source: Integer) -> None:
        code, (old,) = self._code, self._cell[head].get()
        with code.when((score > old).any()):
            is_admitted = Counter(code, 1)
            with code.when((old == -math.inf).any()):
                self._estimate(head)
                is_admitted.set(self._is_inside(head, score).bits())
                self._labels[self._admitted.take(is_admitted.now)] = head
                self._state.pruned += is_admitted.now ^ 1
            with code.when(is_admitted.now != 0):
                self._cell[head].set((score,))
                self._candidates[head].source = source + 1
                self._compete(score, self._candidates[head].estimate)
                self._push(head)


def estimate(entries: RowEntries, label: Integer, start: Integer, end: Integer, *, is_joint: bool) -> Vector:
    """Gives what `deduce.search.outlook.outside_score` does. It is infinite if the label has no estimate."""
    code, outlook = entries.code, entries.state.outlook
    own = outlook.labels[label]
    scores = outlook.scores + own.first
    bests = [Variable(code, [code.constant(-math.inf)]) for _ in range(1 if is_joint else 2)]

    def offer(best: Variable, context: Integer, score: Vector) -> None:
        best.set([(score + scores[context * outlook.context_step]).at_least(best.get()[0])])

    if is_joint:
        with _contexts(outlook.left, start) as left, _contexts(outlook.right, end) as right:
            offer(bests[0], left[0] + right[0], left[1] + right[1])
    else:
        for best, side, position in zip(bests, (outlook.left, outlook.right), (start, end), strict=True):
            with _contexts(side, position) as (context, score):
                offer(best, context, score)
    offset: Vector = own.offset
    return (offset < math.inf).choose(sum((best.get()[0] for best in bests), offset), offset)


@contextmanager
def _contexts(side: View, position: Integer) -> Iterator[tuple[Integer, Vector]]:
    """Visits a position's likeliest contexts, as far as any score of minus infinity."""
    code, width = position.code, side.width
    place, past = Counter(code, position * width), (position + 1) * width
    with code.as_long_as(lambda: (side.scores[place.now.least(past - 1)] > -math.inf).any() & (place.now < past)):
        yield side.contexts[place.now], side.scores[place.now]
        place.take()
