"""The chart of a sweep in rows, and its outside weights. Both are read from the arrays of a finished run."""

import math
from collections.abc import Mapping

import numpy as np

from deduce.machine.arithmetic import Floats, Total
from deduce.machine.code import LANES
from deduce.provers.common.chart import Namer, OutsideWeights, Stats
from deduce.provers.compiled.chart import ListedOutside
from deduce.provers.compiled.columns import Nodes
from deduce.provers.compiled.span_table import SpanTable
from deduce.provers.sweep.chart import SweepChart, SweptOutside
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.rows.kernel import BackwardKernel, SurvivorBackwardKernel
from deduce.provers.sweep.rows.runs import WORK_BETWEEN_PAUSES, RowRun
from deduce.provers.sweep.rows.state import Array, Step, empty_chunk, entries_at, point_of, store_at
from deduce.provers.sweep.runs import Run
from deduce.rules.clauses import Item
from deduce.schedule.equations import Tensor, Use
from deduce.support import clock


class RowChart(SweepChart):
    run: RowRun
    storage = "rows"

    def _stats(self, in_tables: int) -> Stats:
        items = in_tables + self.run.state.items
        return Stats(items, items, items, (self.run.survivors or self.run).state.pruned)

    def _of_derived(self, run: Run, relation: int, nodes: Nodes) -> Floats:
        if relation in self._tensors:
            return super()._of_derived(run, relation, nodes)
        assert isinstance(run, RowRun)
        return _values_at(run, self.lister.first_cells(nodes), run.pool, run.points)

    def outside(self) -> OutsideWeights:
        rows = self.run.tables.rows
        factors = {a.tensor for equation in rows.equations for a in equation.body if a.use is Use.FACTOR}
        if any(tensor.is_derived for tensor in factors - {rows.wide, rows.narrow}):
            return ListedOutside(self)
        return RowOutside(self, self.run)

    def _nodes_of(self, relation: int, name: Namer | None, spans: Array | None = None) -> Nodes:
        if relation in self._tensors or relation not in self.system.plan.dynamic.derived:
            return super()._nodes_of(relation, name)
        tables = self.run.tables
        wanted = {tensor: own == relation for tensor, own in tables.relations.items()}
        for tensor, numbers in tables.names(name)[1].items() if name else ():
            wanted[tensor] &= numbers >= 0
        packed = _packed_in(self.run, wanted)
        if spans is not None:
            packed = packed[spans[_unpacked(packed)[1:]]]
        return self.nodes_at(tables.rows.wide, packed[:, np.newaxis])

    def nodes_over(self, relation: int, name: Namer, spans: Array) -> Nodes:
        return self._nodes_of(relation, name, spans)

    def term(self, code: int) -> Item:
        assert self._schedule.labels
        return self._schedule.labels.terms[code]


class SearchChart(RowChart):
    """The chart of the items that exact best-first search has popped."""

    schedule = "agenda"

    def _stats(self, in_tables: int) -> Stats:
        agenda = self.run.state.agenda
        self.ran_to_the_end = not agenda.in_heap
        return Stats(in_tables + self.run.state.items, in_tables + agenda.pushes, in_tables + agenda.pops)


class RowOutside(SweptOutside):
    """For a chart under inside whose goal has a finite value. The pass is run when something is first asked."""

    def __init__(self, chart: SweepChart, run: RowRun) -> None:
        super().__init__(chart)
        self._run = run
        self._has_run = self._has_uses = False

    def _sweep_back(self, *, wants_uses: bool = False) -> None:
        """Counting the uses of each instance of a rule takes time, so they are counted only if wanted."""
        if self._has_run and (self._has_uses or not wants_uses):
            return
        run, rows, outside = self._run, self._run.tables.rows, self._run.state.outside
        run.is_clean, self._counts, empty = False, run.no_uses(), empty_chunk(Total)
        kernel = run.input.sweeper.kernel(
            run.kernel.variant, SurvivorBackwardKernel if run.survivors else BackwardKernel
        )
        self._prepared, self._block = run.prepare_beside(kernel, self._counts)
        run.storage.lend(outside, np.zeros_like(empty), pool=len(run.pool), points=len(run.points))
        self._pool, self._points = outside.pool.borrowed, outside.points.borrowed
        self._points[:] = empty
        run.lend_cycles(run.state, is_reversed=True)
        outside.wants_uses = wants_uses
        self._call(Step.GOAL)
        if not run.tables.has_points:
            self._columns(0, run.length)
        for start in range(run.length + 1) if run.tables.has_points else ():
            # A point has factors among its column's items only if they read none of its own.
            if len(rows.read_at_anchor):
                self._columns(start, start)
            self._point(start)
            if not len(rows.read_at_anchor):
                self._columns(start, start)
        run.is_clean, self._has_run, self._has_uses = True, True, wants_uses

    def _call(self, step: Step) -> int:
        self._block[Call.QUESTION] = step
        return self._prepared.call(self._block)

    def _columns(self, first: int, last: int) -> None:
        state = self._run.state
        state.anchor, state.last_anchor = first, last
        while self._call(Step.COLUMNS) == Status.PAUSED:
            clock.check()
            state.pause_at = state.items + state.effort + WORK_BETWEEN_PAUSES

    def _point(self, start: int) -> None:
        run = self._run
        if solution := run.solutions.get(start):
            point, labels = point_of(self._points, run.anchor_at(start), run.length), np.array(list(solution.terms))
            direct = zip(labels.tolist(), Total.numbers(entries_at(point, labels)).tolist(), strict=True)
            logs = solution.outside({label: log for label, log in direct if log > -math.inf})
            store_at(point, list(logs), Total.stored(np.array(list(logs.values()), float)))
        run.state.anchor = start
        self._call(Step.POINT)

    def _uses(self, *, of_facts: bool) -> Mapping[Tensor, Floats]:
        self._sweep_back(wants_uses=of_facts)
        return self._counts

    def _of_derived(self, relation: int, nodes: Nodes) -> Floats:
        chart = self._chart
        if relation in self._run.input.sweeper.schedule.source.tensors:  # the goal, or a side condition
            return np.full(len(nodes), 0.0 if relation == chart.system.plan.goal else -math.inf)
        self._sweep_back()
        logs = _values_at(self._run, chart.lister.first_cells(nodes), self._pool, self._points)
        with np.errstate(invalid="ignore"):  # an item that is in no proof may diverge
            return np.where(logs > -math.inf, logs + chart.numbers(nodes), -math.inf)

    def marginals(self, name: Namer) -> SpanTable:
        self._sweep_back()
        run, rows = self._run, self._run.tables.rows
        names, numbers = run.tables.names(name)
        shape = max(1, len(names)), run.length + 1, run.length + 1
        outside, room = run.state.outside, run.state.pool_used * LANES
        outside.names.borrow(numbers[rows.wide])
        run.storage.lend(outside, keys=room, posteriors=room)
        keys, posteriors = outside.keys.borrowed, outside.posteriors.borrowed
        count = self._call(Step.POSTERIORS)
        labels, positions, places = _narrow_items(run, numbers[rows.narrow] >= 0, self._points)
        logs = Total.numbers(entries_at(run.points, places)) + Total.numbers(entries_at(self._points, places))
        return SpanTable(
            names,
            shape,
            np.append(keys[:count], np.ravel_multi_index((numbers[rows.narrow][labels], positions, positions), shape)),
            np.append(posteriors[:count], np.exp(logs)),
            may_repeat=any(np.bincount(own[own >= 0], minlength=1).max() > 1 for own in numbers.values()),
        )


def _unpacked(items: Array) -> tuple[Array, Array, Array]:
    """Gives their labels, starts and ends."""
    return items >> 32, items >> 16 & 0xFFFF, items & 0xFFFF


def _values_at(run: RowRun, packed: Array, pool: Array, points: Array) -> Array:
    """Gives the numbers for some items."""
    labels, starts, ends = _unpacked(packed)
    anchors, along = (ends, run.length - starts) if run.tables.rows.is_mirrored else (starts, ends)
    stored, is_wide = np.empty((len(packed), run.arithmetic.parts)), starts < ends
    origins = run.rows["origin"][anchors[is_wide], labels[is_wide]].astype(np.int64)
    stored[is_wide] = entries_at(pool, origins * LANES + along[is_wide])
    step = len(points) // (run.length + 1) * LANES
    stored[~is_wide] = entries_at(points, starts[~is_wide] * step + labels[~is_wide])
    return run.numbers(stored)


def _packed_in(run: RowRun, wanted: Mapping[Tensor, Array]) -> Array:
    """Lists the wide and then the narrow items of some labels."""
    rows, labels = run.tables.rows, np.flatnonzero(wanted[run.tables.rows.wide])
    anchors, columns = np.nonzero((own := run.rows.take(labels, axis=1))["past"])
    own = own[anchors, columns]
    sizes = (own["past"] - own["first"]).astype(np.int64)
    row = np.repeat(np.arange(len(own)), sizes)
    along = np.arange(len(row)) + (own["first"] - (np.cumsum(sizes) - sizes))[row]
    is_there = _is_there(run, run.pool, own["origin"].astype(np.int64)[row] * LANES + along)
    row, along = row[is_there], along[is_there]
    starts, ends = (run.length - along, anchors[row]) if rows.is_mirrored else (anchors[row], along)
    narrow, positions, _ = _narrow_items(run, wanted[rows.narrow], run.points)
    packed = labels[columns][row] << 32 | starts << 16 | ends, narrow << 32 | positions << 16 | positions
    return np.concatenate(packed)


def _narrow_items(run: RowRun, wanted: Array, points: Array) -> tuple[Array, Array, Array]:
    """Lists the narrow entries of some labels: label, position and place."""
    labels, step = np.flatnonzero(wanted), len(points) // (run.length + 1) * LANES
    places = np.arange(run.length + 1)[:, None] * step + labels
    positions, columns = np.nonzero(_is_there(run, points, places))
    return labels[columns], positions, places[positions, columns]


def _is_there(run: RowRun, chunks: Array, places: Array) -> Array:
    marks: Array = chunks[places // LANES, -1, places % LANES] != run.arithmetic.absent_number
    return marks
