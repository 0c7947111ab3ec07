"""Answers for a batch from the sweep's kernels, which take several inputs at once."""

import contextlib
import math
import weakref
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import attrgetter, iadd, or_
from typing import Any, Self

import numpy as np

from deduce.api.arrays.batch import PerArray, Pullback, Ranked, scaled
from deduce.api.arrays.charted import Charted, put_within
from deduce.api.arrays.found import Draws
from deduce.api.arrays.losses import as_scores
from deduce.api.arrays.shapes import Array, stays_single
from deduce.errors import GivesUp, LimitError
from deduce.forest.item_trees import shown_in
from deduce.machine.arithmetic import Arithmetic, Best, Entropy, Slope, Total
from deduce.machine.code import LANES
from deduce.machine.compiler import address_of
from deduce.machine.differences import IS_LOST, Difference, paired
from deduce.machine.encoding import Encoding
from deduce.model.weights import out_of_range
from deduce.provers.common.array_facts import is_there, tests_vanishing_weights
from deduce.provers.sweep.frame import INPUT_ROW, MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Kind, Status
from deduce.provers.sweep.kernel import Task, Variant
from deduce.provers.sweep.lists import Scale
from deduce.provers.sweep.runs import DOUBTFUL_CYCLE, VANISHING_WEIGHT
from deduce.provers.sweep.runtime import Fitted, Loan, Prepared, strides_of, with_room
from deduce.readers.best import NoWayOut
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI

_LN2 = math.log(2)
_FLAGGED, _NO_ROOM, _VALUE = int(Status.FLAGGED), int(Status.NO_ROOM), Task.VALUE
_STRIDES = attrgetter("strides")
_MOST_PREPARED, _FIRST_STACK = 1024, 1 << 12
_LEAST_FOR_PRODUCTS = 1 << 12  # entries in one input's largest array
_MOST_PLAIN = 1 << 14  # entries in an array that is quickly checked at each call


class Swept(Charted):
    """Each method may raise GivesUp. What is read one proof at a time comes from the sweep's chart of each input."""

    @property
    def schedule(self) -> str:
        return "sweep"

    def totals(self) -> Array:
        return _logs(self._run(_VALUE, Total))

    def best(self) -> Array:
        return self._run(_VALUE, Best)[:, 0]

    def counts(self) -> Array:
        self.check_entries()
        results = self._unweighted()._run(_VALUE, Total, is_counting=True)
        self._require_room(results[:, 1] == -np.inf)
        with np.errstate(over="ignore"):
            return np.rint(results[:, 0] * np.exp2(results[:, 1]))  # type: ignore[no-any-return]

    def marginals(self) -> tuple[Array, PerArray]:
        return _logs(self._run(Task.USES, Total, uses := self._blank(np.empty))), uses

    def summed_gradient(self) -> tuple[Array, Pullback] | None:
        if max(map(math.prod, self.own_shapes), default=0) >= _LEAST_FOR_PRODUCTS and self.lengths.count:
            from deduce.api.arrays.multiplied import multiplied  # few jobs are so large

            if found := multiplied(self):
                return found
        return self._summed_by_kernel() if self.shares_much or any(map(stays_single, self.given)) else None

    def _summed_by_kernel(self) -> tuple[Array, Pullback]:
        """Most losses weigh their inputs alike, so the gradient for equal weights is taken with the totals."""
        loan = Loan()
        totals, plain = self._summed_uses(np.zeros(self.lengths.count), self.lengths.rows, loan)

        def pullback(weights: Array) -> PerArray:
            proved = weights[totals > -np.inf]
            if (proved == proved[:1]).all() or not np.isfinite(proved).all() or not self._shares_scores:
                shared = [None if b else own for b, own in zip(self.shapes.is_batched, plain, strict=True)]
                sums = scaled(np.array([proved.mean() if len(proved) else 0.0]), shared)
            else:  # a kernel has no negative numbers
                with np.errstate(divide="ignore"):
                    logs, rows = np.log(np.abs(weights)), self.lengths.rows
                sums = self._summed_uses(logs, rows[weights[rows[:, 0]] > 0], Loan())[1]
                if (proved < 0).any():
                    others = self._summed_uses(logs, rows[weights[rows[:, 0]] < 0], Loan())[1]
                    sums = [a if a is None or b is None else a - b for a, b in zip(sums, others, strict=True)]
            apart = zip(self.shapes.is_batched, plain, sums, strict=True)
            kind = np.float32 if self.is_single else float
            return [scaled(weights, [own], kind)[0] if is_batched else summed for is_batched, own, summed in apart]

        weakref.finalize(pullback, loan.end)
        return totals, pullback

    @property
    def _shares_scores(self) -> bool:
        return not all(map(or_, self.shapes.is_batched, self.shapes.is_mask))

    def _summed_uses(self, logs: Array, rows: Array, loan: Loan) -> tuple[Array, PerArray]:
        """Sweeps some inputs, each with a log weight. To the kernel, their uses of a shared array lie in one place."""
        count, sums_by_share = self.lengths.count, dict[int, PerArray]()
        kinds = list(zip(self.own_shapes, self.shapes.is_mask, self.shapes.is_batched, strict=True))
        self.require_room_for(1, are_dense=False)

        def new_sums() -> PerArray:
            return [None if is_mask or is_batched else np.zeros((1, *shape)) for shape, is_mask, is_batched in kinds]

        def call(prepared: Prepared, block: list[int], results: Array) -> int:
            sums_by_share[block[Call.INPUTS]] = own = new_sums()  # threads must not add to the same ones
            prepared.point_at(block, Kind.USES, own)
            return prepared.call(block)

        uses = [
            None if is_mask else loan.empty([(count, *shape)])[0] if is_batched else _in_one_place(count, shape)
            for shape, is_mask, is_batched in kinds
        ]
        results = self._run(Task.USES, Total, uses, settings={Call.VALUES: address_of(logs)}, rows=rows, read=call)
        shares = [own for _, own in sorted(sums_by_share.items())]
        for place, (_, is_mask, is_batched) in enumerate(kinds):
            if not is_mask and not is_batched:
                uses[place] = reduce(iadd, [own[place] for own in shares])
        return _logs(results) if len(rows) == count else results[:0], uses

    def item_logs(self, relation: int, shape: tuple[int, ...]) -> Array:
        logs = np.full((self.lengths.count, *shape), -np.inf)

        def call(prepared: Prepared, block: list[int], results: Array) -> int:
            kernel, worst = prepared.kernel, 0
            tensor = kernel.schedule.source.tensors.get(relation)
            rows, values = np.empty((0, kernel.row_width), np.int64), np.empty((0, Total.parts))
            first = block[Call.INPUTS]
            for place in range(block[Call.COUNT] if tensor in kernel.nest.items else 0):
                assert tensor
                block[Call.INPUTS], block[Call.COUNT], block[Call.QUESTION] = first + place * INPUT_ROW * 8, 1, 0
                worst = min(worst, prepared.call(block))
                block[Call.QUESTION] = kernel.question_numbers[id(kernel.nest.items[tensor])]
                while (count := prepared.call(block)) > len(rows):
                    rows, values = np.empty((count, kernel.row_width), np.int64), np.empty((count, Total.parts))
                    block[Call.ROWS], block[Call.VALUES], block[Call.ROOM] = address_of(rows), address_of(values), count
                number = self.lengths.rows_from(block[Call.INPUTS])[0, 0]
                arguments = self.program.arguments(tensor, rows[:count])
                put_within(logs[number, ...], arguments, Total.numbers(values[:count]))
            return worst

        self._run(Task.CHART, Total, read=call, most_lanes=1, listed=relation)
        return logs

    def entropies(self) -> tuple[Array, Array]:
        results = self._run(_VALUE, Entropy)
        return _logs(results), Entropy.nats(results)

    def entropy_gradient(self) -> PerArray:
        self._run(Task.USES, Entropy, slopes := self._blank(np.empty))
        return [slope if slope is None else np.subtract(0, slope, out=slope) for slope in slopes]

    def curvature(self, directions: PerArray) -> PerArray:
        self._run(Task.USES, Slope, slopes := self._blank(np.empty), directions)
        return slopes

    def kbest(self, count: int, *, wants_uses: bool = True) -> Ranked:
        from deduce.api.arrays.ranked import Ranking  # few jobs need the readers

        if not self.program.system.has_choices and self._lists_all_that_shows:
            self.require_room_for(count, are_dense=False)
            ranking = Ranking(self, count, wants_uses=wants_uses)
            with contextlib.suppress(NoWayOut):
                return ranking.ranked(self._run(Task.CHART, Best, read=ranking.read)[:, 0])
        return super().kbest(count)

    def samples(self, count: int, seed: int) -> tuple[Array, Ranked]:
        if self._has_cycles or not self._lists_all_that_shows:
            return super().samples(count, seed)
        self.require_room_for(count, are_dense=False)
        draws, chances = Draws(self, count), np.zeros((self.lengths.count, count, Total.parts))
        results = np.zeros(0)

        def attempt(room: int) -> int:
            nonlocal results
            settings = {Call.DRAWS: count, Call.SEED: seed, Call.ROOM: room, Call.VALUES: address_of(chances)}
            results = self._run(Task.DRAW, Total, settings=settings, read=draws.read)
            return self._status

        with_room(attempt, _FIRST_STACK)
        totals = _logs(results)
        return totals, draws.ranked(totals + Total.numbers(chances).T)

    @property
    def _lists_all_that_shows(self) -> bool:
        """Of a proof, the kernels list neither the written facts nor the parts of terms."""
        plan = self.program.plan
        is_listed = all(relation in plan.arrays or relation in plan.dynamic.derived for relation in shown_in(plan))
        return is_listed and not plan.has_terms

    def _compare(self, ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
        both = self.with_arrays(
            [our if our.dtype.kind == "i" else paired(our, their) for our, their in zip(ours, theirs, strict=True)]
        )
        return both._run(_VALUE, Difference, is_counting=True)[:, IS_LOST] > 0

    @property
    def _has_cycles(self) -> bool:
        return bool(self.program.sweeper and self.program.sweeper.schedule.has_cycles)

    def _unweighted(self) -> Self:
        return self.with_arrays(as_scores(list(map(is_there, self.arrays)), self.shapes.is_mask))

    def check_infinities(self, logs: Array, arithmetic: type[Arithmetic]) -> None:
        """A kernel gives the same for a log that overflows as for no proof, or for a sum that diverges."""
        is_best = arithmetic is Best
        if (is_absent := logs == -np.inf).any():
            rows = self.lengths.rows[is_absent[self.lengths.rows[:, 0]]]
            unweighted = self._unweighted()._run(_VALUE, Best if is_best else Total, is_counting=True, rows=rows)
            if (is_lost := is_absent & (unweighted[:, 0 if is_best else 1] > -np.inf)).any():
                raise LimitError(
                    f"input {is_lost.argmax()} has proofs, but {out_of_range()}; "
                    "to rule an entry out, give it -inf and not a huge negative score"
                )
            self._require_room(is_absent)
        semiring = VITERBI if is_best else INSIDE
        for number in np.flatnonzero(logs == np.inf).tolist():
            if not self._has_cycles:
                raise LimitError(f"in input {number}, {out_of_range()}")
            self._reader(self._facts(number), semiring).total(semiring)

    def _require_room(self, is_unproved: Array) -> None:
        if self.is_trial:
            return
        one_of_each_length = {tuple(self.lengths.table[n]): n for n in np.flatnonzero(is_unproved).tolist()}
        for number in one_of_each_length.values():
            self._facts(number).require_room(lambda facts: self._reader(facts, BOOLEAN).chart.goal is not None)

    def _run(
        self,
        task: Task,
        arithmetic: type[Arithmetic],
        uses: Sequence[Array | None] = (),
        directions: Sequence[Array | None] = (),
        settings: dict[Call, int] | None = None,
        is_counting: bool = False,
        rows: Array | None = None,
        read: Callable[..., int] | None = None,
        most_lanes: int = LANES,
        listed: int | None = None,
    ) -> Array:
        """Gives each input's row of results. It sweeps only these rows of the lengths, if it is given any.

        A chart has all the items of the relation that is `listed`, and of the others those that the goal may need.
        """
        lengths, program = self.lengths, self.program
        lanes = most_lanes if lengths.count > 1 else 1
        if program.readings.tested and self._tests_vanishing_weights():
            raise GivesUp(VANISHING_WEIGHT)
        key: tuple[Any, ...] = id(task), arithmetic, is_counting, self.shapes, lengths.longest, lanes, listed
        key += (*map(_STRIDES, self.given), self._plain_places)
        if uses:
            key += tuple([a if a is None else a.strides for a in (*uses, *directions)])
        if (prepared := program.prepared.get(key)) is None:
            kinds = (Kind.GIVEN, self.given), (Kind.USES, uses), (Kind.DIRECTION, directions)
            is_narrowed = task is Task.CHART and bool(program.sweeper and program.sweeper.schedule.may_narrow(listed))
            prepared = self._prepare(key, Variant(task, arithmetic, lanes, is_narrowed=is_narrowed), is_counting, kinds)
        results = np.zeros((lengths.count, RESULT_ROW))
        block = prepared.block(lengths.rows if rows is None else rows, results, self.given)
        if uses:
            prepared.point_at(block, Kind.USES, uses)
            prepared.point_at(block, Kind.DIRECTION, directions)
        if settings:
            for place, value in settings.items():
                block[place] = value
        call = read and partial(read, prepared, results=results)
        self._status: int = prepared.sweep(block, program.options.jobs, call)
        if self._status == _FLAGGED:
            if results[:, MET_DOUBTFUL_CYCLE].any():
                raise GivesUp(DOUBTFUL_CYCLE)
            self.check_entries()
        # A trial's best scores only count uses, and a draw that had no room has left some inputs out.
        if not (is_counting or (self.is_trial and arithmetic is Best) or self._status == _NO_ROOM):
            logs = results[:, 0 if arithmetic is Best else 1]
            if not math.isfinite(sum(logs.tolist())):
                self.check_infinities(logs, arithmetic)
        return results

    def _tests_vanishing_weights(self) -> bool:
        """No 32-bit float is so low."""
        arrays = (np.zeros(0) if array.dtype == np.float32 else array for array in self.given)
        return tests_vanishing_weights(self.program.plan, dict(zip(self.program.plan.arrays, arrays, strict=True)))

    @property
    def _plain_places(self) -> tuple[int, ...]:
        """Finds the small arrays that a kernel may read with no care. That pays where entries are looked up."""
        if not self.program.sweeper or not self.program.sweeper.has_indexes:
            return ()
        places = []
        for place, array in enumerate(self.given):
            is_small = not self.shapes.is_batched[place] and array.ndim > 0 and array.size <= _MOST_PLAIN
            if is_small and array.dtype.kind == "f" and array.flags.c_contiguous and array.max() < np.inf:
                places.append(place)
        return tuple(places)

    def _prepare(self, key: Any, wanted: Variant, is_counting: bool, kinds: Any) -> Prepared:
        program, shapes, sweeper = self.program, self.shapes, self.program.sweeper
        assert sweeper
        tensors = list(sweeper.arrays.values())
        own = {n: a.shape[b:] for n, a, b in zip(sweeper.arrays, self.given, shapes.is_batched, strict=True)}
        sizes = sweeper.sizes(program.lists, self.lengths.longest, own)
        strides = {
            (kind, tensor): strides_of(array, len(tensor.shape))
            for kind, arrays in kinds
            for tensor, array in zip(tensors, arrays, strict=False)
            if array is not None
        }
        masks = frozenset(tensor for tensor, is_mask in zip(tensors, shapes.is_mask, strict=True) if is_mask)
        singles = frozenset(t for t, array in zip(tensors, self.given, strict=True) if array.dtype == np.float32)
        plain = frozenset(tensors[place] for place in self._plain_places)
        # A direction differs from input to input, even for an array that they share.
        shared = frozenset(
            t for t, b in zip(tensors, shapes.is_batched, strict=True) if not b and wanted.arithmetic is not Slope
        )
        scale = Scale(program.system, Encoding(COUNTING if is_counting else INSIDE, Total), by_lines=True)
        most = program.options.max_memory << 20
        for lanes in dict.fromkeys([wanted.lanes if sweeper.schedule.takes_lanes else 1, 1]):
            variant = wanted._replace(
                lanes=lanes, shared=shared if lanes > 1 else frozenset(), masks=masks, singles=singles, plain=plain
            )
            fitted = Fitted(sweeper.kernel(variant), sizes, strides, program.lists, scale, sweeper.work(sizes))
            prepared = Prepared(fitted, program.lists, scale, {})
            if prepared.bytes <= most:
                if len(program.prepared) > _MOST_PREPARED:
                    program.prepared.clear()
                program.prepared[key] = prepared
                return prepared
        length = ", ".join(map(str, self.lengths.longest))
        raise LimitError(
            f"the chart for a length of {length} would take {prepared.bytes / 2**20:,.0f} MB, which is past the "
            f"limit of {most >> 20:,} MB; max_memory raises it. The arrays are {shapes}"
        )


def _in_one_place(count: int, shape: tuple[int, ...]) -> Array:
    """Gives an array with the strides of sums that a batch shares."""
    return np.lib.stride_tricks.as_strided(sums := np.empty(shape), (count, *shape), (0, *sums.strides))


def _logs(results: Array) -> Array:
    if len(results) == 1:  # NumPy would take longer than a small sweep
        return np.array([math.log(results.item(0)) + results.item(1) * _LN2])
    return np.add(list(map(math.log, results[:, 0].tolist())), results[:, 1] * _LN2)
