"""Drives the backward pass over rows, and reads outside weights and expected counts from it."""

import math
from collections.abc import Mapping

import numpy as np

from deduce.machine.arithmetic import Floats, Total
from deduce.machine.code import LANES
from deduce.provers.common.chart import Namer
from deduce.provers.compiled.columns import Nodes
from deduce.provers.compiled.span_table import SpanTable
from deduce.provers.sweep.chart import SweepChart, SweptOutside
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.rows.chunks import empty_chunk, entries_at, point_of, store_at
from deduce.provers.sweep.rows.items import narrow_items, values_at
from deduce.provers.sweep.rows.kernel import BackwardKernel, SurvivorBackwardKernel
from deduce.provers.sweep.rows.registers import Register, Step
from deduce.provers.sweep.rows.runs import WORK_BETWEEN_PAUSES, RowRun
from deduce.schedule.equations import Tensor
from deduce.support import clock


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
        run, rows, registers = self._run, self._run.tables.rows, self._run.registers
        run.is_clean, self._counts, empty = False, run.no_uses(), empty_chunk(Total)
        kernel = run.input.sweeper.kernel(
            run.kernel.variant, SurvivorBackwardKernel if run.survivors else BackwardKernel
        )
        self._prepared, self._block = run.prepare_beside(kernel, self._counts)
        self._pool = run.chunks(Register.OUTSIDE_POOL, len(run.pool), np.zeros_like(empty))
        self._points = run.chunks(Register.OUTSIDE_POINTS, len(run.points))
        self._points[:] = empty
        run.lend(
            Register.MATRICES, run.storage.array("reversed matrices", run.tables.matrix_chunks, float, empty * math.nan)
        )
        registers[Register.WANTS_USES] = wants_uses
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
        registers = self._run.registers
        registers[Register.ANCHOR], registers[Register.LAST_ANCHOR] = first, last
        while self._call(Step.COLUMNS) == Status.PAUSED:
            clock.check()
            registers[Register.PAUSE_AT] = registers[Register.ITEMS] + registers[Register.EFFORT] + WORK_BETWEEN_PAUSES

    def _point(self, start: int) -> None:
        run = self._run
        if solution := run.solutions.get(start):
            point, labels = point_of(self._points, run.anchor_at(start), run.length), np.array(list(solution.terms))
            direct = zip(labels.tolist(), Total.numbers(entries_at(point, labels)).tolist(), strict=True)
            logs = solution.outside({label: log for label, log in direct if log > -math.inf})
            store_at(point, list(logs), Total.stored(np.array(list(logs.values()), float)))
        run.registers[Register.ANCHOR] = start
        self._call(Step.POINT)

    def _uses(self, *, of_facts: bool) -> Mapping[Tensor, Floats]:
        self._sweep_back(wants_uses=of_facts)
        return self._counts

    def _of_derived(self, relation: int, nodes: Nodes) -> Floats:
        chart = self._chart
        if relation in self._run.input.sweeper.schedule.source.tensors:  # the goal, or a side condition
            return np.full(len(nodes), 0.0 if relation == chart.system.plan.goal else -math.inf)
        self._sweep_back()
        logs = values_at(self._run, chart.lister.first_cells(nodes), self._pool, self._points)
        with np.errstate(invalid="ignore"):  # an item that is in no proof may diverge
            return np.where(logs > -math.inf, logs + chart.numbers(nodes), -math.inf)

    def marginals(self, name: Namer) -> SpanTable:
        self._sweep_back()
        run, rows = self._run, self._run.tables.rows
        names, numbers = run.tables.names(name)
        shape = max(1, len(names)), run.length + 1, run.length + 1
        room = int(run.registers[Register.POOL_USED]) * LANES
        run.lend(Register.NAMES, numbers[rows.wide])
        keys = run.lend(Register.KEYS, run.storage.array(Register.KEYS, room, np.int64))
        posteriors = run.lend(Register.POSTERIORS, run.storage.array(Register.POSTERIORS, room, float))
        count = self._call(Step.POSTERIORS)
        labels, positions, places = narrow_items(run, numbers[rows.narrow] >= 0, self._points)
        logs = Total.numbers(entries_at(run.points, places)) + Total.numbers(entries_at(self._points, places))
        return SpanTable(
            names,
            shape,
            np.append(keys[:count], np.ravel_multi_index((numbers[rows.narrow][labels], positions, positions), shape)),
            np.append(posteriors[:count], np.exp(logs)),
            may_repeat=any(np.bincount(own[own >= 0], minlength=1).max() > 1 for own in numbers.values()),
        )
