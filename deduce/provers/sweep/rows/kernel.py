"""The kernels for a schedule with rows. Each also has the code of the schedule's tables, which are filled first."""

from collections.abc import Callable
from functools import partial

from deduce.machine.arithmetic import Arithmetic
from deduce.machine.code import Integer
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.kernel import Kernel
from deduce.provers.sweep.rows.agenda import BestFirst
from deduce.provers.sweep.rows.backward import Backward
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.forward import Columns, Pruning, prove_point
from deduce.provers.sweep.rows.joins import Joins
from deduce.provers.sweep.rows.state import Step
from deduce.provers.sweep.tables.emit import Point
from deduce.provers.sweep.tables.entries import Entries, Frame
from deduce.provers.sweep.tables.proofs import Instances, Listing
from deduce.schedule.equations import Access, Equation, Tensor, Use
from deduce.support.lazy import lazy


class RowKernel(Kernel):
    pruning = Pruning.NONE

    def is_labelled(self, tensor: Tensor) -> bool:
        assert self.schedule.rows
        return tensor in (self.schedule.rows.wide, self.schedule.rows.narrow)

    @lazy
    def listings(self) -> list[Listing]:
        """The goal's proofs are all among the equations over rows."""
        assert self.schedule.rows
        rows, goal = self.schedule.rows, self.schedule.goal
        weighted = [equation for equation in rows.equations if equation.body[0].use is Use.FACTOR]
        own = [Listing(t, [e for e in weighted if e.head.tensor is t]) for t in (goal, rows.wide, rows.narrow)]
        return [listing for listing in self.listings_in_tables if listing.tensor is not goal] + own

    def _entries(self, frame: Frame, arithmetic: Arithmetic) -> RowEntries:
        return RowEntries(frame, arithmetic, self._shapes, self.variant.masks, Joins(self.schedule))

    def _write(self, frame: Frame, arithmetic: Arithmetic) -> None:
        self._write_steps(self._entries(frame, arithmetic), Access(self.schedule.goal, ()))
        super()._write(frame, arithmetic)

    def _instances(self, entries: Entries, listing: Listing) -> list[tuple[Equation, Instances]]:
        if not self.is_labelled(listing.tensor) and listing.tensor is not self.schedule.goal:
            return super()._instances(entries, listing)
        assert isinstance(entries, RowEntries)
        joins = map(entries.joins.of_head, listing.equations)
        return [(join.equation, partial(entries.instances_of_item, join)) for join in joins]

    def _listing_entries(self, frame: Frame, arithmetic: Arithmetic) -> Entries:
        (entries := self._entries(frame, arithmetic)).begin_step()
        return entries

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
        _step(entries, lambda: BestFirst(entries, goal).write(), Step.SEARCH)


class BackwardKernel(RowKernel):
    """Works on the memory that a forward kernel has filled."""

    lists_proofs = False

    def _write(self, frame: Frame, arithmetic: Arithmetic) -> None:
        entries = self._entries(frame, arithmetic)
        backward = Backward(entries, has_survivors=self.pruning is Pruning.SURVIVORS)
        _step(entries, lambda: backward.goal(Access(self.schedule.goal, ())), Step.GOAL)
        _step(entries, backward.point, Step.POINT)
        _step(entries, backward.columns, Step.COLUMNS)
        _step(entries, backward.posteriors, Step.POSTERIORS)
        arithmetic.code.leave(Status.DONE)


class SurvivorBackwardKernel(BackwardKernel):
    pruning = Pruning.SURVIVORS


def _step(entries: RowEntries, write: Callable[[], Integer | None], step: Step) -> None:
    """Writes what the kernel does when a call asks for this step. It returns a count, if it has one."""
    asked = entries.frame.integer(Call.QUESTION)
    with entries.code.when(asked == step):
        entries.begin_step()
        entries.code.leave(write() or Status.DONE)
