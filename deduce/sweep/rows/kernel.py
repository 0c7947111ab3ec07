"""The kernels for a schedule with rows. Each also has the code of the schedule's tables, which are filled first."""

from collections.abc import Callable
from functools import cached_property, reduce

from deduce.machine.code import Integer
from deduce.schedule.equations import Access
from deduce.sweep.answers import row_width
from deduce.sweep.arithmetic import Arithmetic
from deduce.sweep.emit import Point
from deduce.sweep.frame import Call, Status
from deduce.sweep.kernel import Kernel
from deduce.sweep.rows.agenda import Search
from deduce.sweep.rows.backward import Backward
from deduce.sweep.rows.columns import Columns, Pruning
from deduce.sweep.rows.entries import RowEntries
from deduce.sweep.rows.joins import Joins
from deduce.sweep.rows.points import prove_point
from deduce.sweep.rows.proofs import Lister, proof_width
from deduce.sweep.rows.registers import Step


class RowKernel(Kernel):
    pruning = Pruning.NONE

    @cached_property
    def row_width(self) -> int:
        assert self.schedule.rows
        return max(row_width(self.questions), proof_width(self.schedule.rows))

    def _write(self, arithmetic: Arithmetic) -> None:
        goal = Access(self.schedule.goal, ())
        entries = RowEntries(self._frame, arithmetic, self._shapes, self.variant.masks, Joins(self.schedule))
        self._write_steps(entries, goal)
        wants_best = self._frame.integer(Call.QUESTION).compare("==", Step.BEST_PROOFS)
        _step(entries, lambda: Lister(entries, goal, self.row_width, wants_best).write(), Step.BEST_PROOFS, Step.PROOFS)
        super()._write(arithmetic)

    def _write_steps(self, entries: RowEntries, goal: Access) -> None:
        def prove_goal() -> None:
            for join in map(entries.joins.anywhere, entries.rows.goals):
                with entries.instances(join, Point({})) as (_, product):
                    entries.store(goal, {}, entries.arithmetic.plus(product, entries.value(goal, {})))

        _step(entries, lambda: Columns(entries, self.pruning).write(), Step.COLUMNS)
        if entries.rows.points:
            _step(entries, lambda: prove_point(entries), Step.POINT)
        _step(entries, prove_goal, Step.GOAL)


class BeamKernel(RowKernel):
    pruning = Pruning.BEAM


class SurvivorKernel(RowKernel):
    pruning = Pruning.SURVIVORS


class SearchKernel(RowKernel):
    def _write_steps(self, entries: RowEntries, goal: Access) -> None:
        _step(entries, lambda: Search(entries, goal).write(), Step.SEARCH)


class BackwardKernel(RowKernel):
    """Works on the memory that a forward kernel has filled."""

    def _write(self, arithmetic: Arithmetic) -> None:
        entries = RowEntries(self._frame, arithmetic, self._shapes, self.variant.masks, Joins(self.schedule))
        backward = Backward(entries, has_survivors=self.pruning is Pruning.SURVIVORS)
        _step(entries, lambda: backward.goal(Access(self.schedule.goal, ())), Step.GOAL)
        _step(entries, backward.point, Step.POINT)
        _step(entries, backward.columns, Step.COLUMNS)
        _step(entries, backward.posteriors, Step.POSTERIORS)
        arithmetic.code.leave(Status.DONE)


class SurvivorBackwardKernel(BackwardKernel):
    pruning = Pruning.SURVIVORS


def _step(entries: RowEntries, write: Callable[[], Integer | None], *steps: Step) -> None:
    """Writes what the kernel does when a call asks for one of these steps. It returns a count, if it has one."""
    asked = entries.frame.integer(Call.QUESTION)
    with entries.code.when(reduce(Integer.__or__, [asked.compare("==", step) for step in steps])):
        entries.begin_step()
        entries.code.leave(write() or Status.DONE)
