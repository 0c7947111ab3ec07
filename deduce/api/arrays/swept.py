"""Answers for a batch from the sweep's kernels, which take several inputs at once."""

import contextlib
import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np

from deduce.api.arrays.batch import PerArray, Ranked
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.losses import as_scores
from deduce.api.arrays.shapes import Array
from deduce.errors import GivesUp, LimitError
from deduce.machine.arithmetic import Arithmetic, Best, Entropy, Slope, Total
from deduce.machine.code import LANES
from deduce.machine.compiler import address_of
from deduce.machine.differences import IS_LOST, Difference, paired
from deduce.machine.encoding import Encoding
from deduce.model.weights import out_of_range
from deduce.provers.common.array_facts import is_there, tests_vanishing_weights
from deduce.provers.sweep.frame import MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Kind, Status
from deduce.provers.sweep.kernel import Task, Variant
from deduce.provers.sweep.lists import Scale
from deduce.provers.sweep.runs import DOUBTFUL_CYCLE, VANISHING_WEIGHT
from deduce.provers.sweep.runtime import Fitted, Prepared, strides_of, with_room
from deduce.readers.best import NoWayOut
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI

_LN2 = math.log(2)
_FLAGGED, _NO_ROOM, _VALUE = int(Status.FLAGGED), int(Status.NO_ROOM), Task.VALUE
_STRIDES = attrgetter("strides")
_MOST_PREPARED, _FIRST_STACK = 1024, 1 << 12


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

        if not self.program.system.has_choices and not self.program.plan.has_terms:
            self.require_room_for(count, are_dense=False)
            ranking = Ranking(self, count, wants_uses=wants_uses)
            with contextlib.suppress(NoWayOut):
                return ranking.ranked(self._run(Task.CHART, Best, read=ranking.read)[:, 0])
        return super().kbest(count)

    def samples(self, count: int, seed: int) -> tuple[Array, Ranked]:
        if self._has_cycles:
            return super().samples(count, seed)
        results, chances, uses = self._draw(count, seed)
        totals = _logs(results)
        return totals, Ranked.of(totals + Total.numbers(chances).T, uses)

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

    def _draw(self, draws: int, seed: int) -> Any:
        """Gives the rows of results, each draw's probability by input and draw, and the uses."""
        found: list[Any] = []

        def attempt(room: int) -> int:
            uses, chances = self._blank(np.zeros, draws), np.zeros((self.lengths.count, draws, Total.parts))
            settings = {Call.DRAWS: draws, Call.SEED: seed, Call.ROOM: room, Call.VALUES: address_of(chances)}
            found[:] = self._run(Task.DRAW, Total, uses, settings=settings), chances, uses
            return self._status

        with_room(attempt, _FIRST_STACK)
        return found

    def _check_infinities(self, logs: Array, arithmetic: type[Arithmetic]) -> None:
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
    ) -> Array:
        """Gives each input's row of results. It sweeps only these rows of the lengths, if it is given any."""
        lengths, program = self.lengths, self.program
        if program.readings.tested and tests_vanishing_weights(
            program.plan, dict(zip(program.plan.arrays, self.arrays, strict=True))
        ):
            raise GivesUp(VANISHING_WEIGHT)
        key: tuple[Any, ...] = id(task), arithmetic, is_counting, self.shapes, lengths.longest, lengths.count > 1
        key += (*map(_STRIDES, self.arrays),)
        if uses:
            key += tuple([a if a is None else a.strides for a in (*uses, *directions)])
        if (prepared := program.prepared.get(key)) is None:
            kinds = (Kind.GIVEN, self.arrays), (Kind.USES, uses), (Kind.DIRECTION, directions)
            prepared = self._prepare(key, task, arithmetic, is_counting, kinds)
        results = np.zeros((lengths.count, RESULT_ROW))
        block = prepared.block(lengths.rows if rows is None else rows, results, self.arrays)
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
                self._check_infinities(logs, arithmetic)
        return results

    def _prepare(self, key: Any, task: Task, arithmetic: type[Arithmetic], is_counting: bool, kinds: Any) -> Prepared:
        program, shapes, sweeper = self.program, self.shapes, self.program.sweeper
        assert sweeper
        tensors = list(sweeper.arrays.values())
        own = {n: a.shape[b:] for n, a, b in zip(sweeper.arrays, self.arrays, shapes.is_batched, strict=True)}
        sizes = sweeper.sizes(program.lists, self.lengths.longest, own)
        strides = {
            (kind, tensor): strides_of(array, len(tensor.shape))
            for kind, arrays in kinds
            for tensor, array in zip(tensors, arrays, strict=False)
            if array is not None
        }
        masks = frozenset(tensor for tensor, is_mask in zip(tensors, shapes.is_mask, strict=True) if is_mask)
        # A direction differs from input to input, even for an array that they share.
        shared = frozenset(
            t for t, b in zip(tensors, shapes.is_batched, strict=True) if not b and arithmetic is not Slope
        )
        scale = Scale(program.system, Encoding(COUNTING if is_counting else INSIDE, Total), by_lines=True)
        most = program.options.max_memory << 20
        for lanes in (LANES, 1)[self.lengths.count < 2 or not sweeper.schedule.takes_lanes :]:
            variant = Variant(task, arithmetic, lanes, shared if lanes > 1 else frozenset(), masks)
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


def _logs(results: Array) -> Array:
    if len(results) == 1:  # NumPy would take longer than a small sweep
        return np.array([math.log(results.item(0)) + results.item(1) * _LN2])
    return np.add(list(map(math.log, results[:, 0].tolist())), results[:, 1] * _LN2)
