"""Answers for a batch from the sweep's kernels, which take several inputs at once."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from deduce.api.arrays.batch import PerArray
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.shapes import Array
from deduce.errors import GivesUp, LimitError
from deduce.machine.arithmetic import Arithmetic, Best, Entropy, Slope, Total
from deduce.machine.code import LANES
from deduce.machine.encoding import Encoding
from deduce.semirings import COUNTING, INSIDE
from deduce.sweep.frame import MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Kind, Status
from deduce.sweep.kernel import Task, Variant
from deduce.sweep.lists import Scale
from deduce.sweep.runs import DOUBTFUL_CYCLE
from deduce.sweep.runtime import Fitted, Prepared, strides_of, with_room

_LN2 = math.log(2)
_FLAGGED, _VALUE = int(Status.FLAGGED), Task.VALUE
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

    def counts(self) -> tuple[Array, Array]:
        self.check_entries()
        ones = self.with_arrays([a if a.dtype == bool else np.where(np.isfinite(a), 0.0, -np.inf) for a in self.arrays])
        results = ones._run(_VALUE, Total, is_counting=True)
        with np.errstate(over="ignore"):
            return np.rint(results[:, 0] * np.exp2(results[:, 1])), _logs(results)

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

    def argmax(self) -> tuple[Array, PerArray]:
        if self._has_cycles:  # a cycle of weight one ties with leaving it, which the chart's reader knows how to do
            return super().argmax()
        results, uses = self._draw(Best, 1, 0)
        return results[:, 0], [own if own is None else own[0] for own in uses]

    def samples(self, count: int, seed: int) -> tuple[Array, PerArray]:
        if self._has_cycles:
            return super().samples(count, seed)
        results, uses = self._draw(Total, count, seed)
        return _logs(results), uses

    @property
    def _has_cycles(self) -> bool:
        return bool(self.program.sweeper and self.program.sweeper.schedule.has_cycles)

    def _draw(self, arithmetic: type[Arithmetic], draws: int, seed: int) -> Any:
        found: list[Any] = []

        def attempt(room: int) -> int:
            uses, settings = self._blank(np.zeros, draws), {Call.DRAWS: draws, Call.SEED: seed, Call.ROOM: room}
            found[:] = self._run(Task.DRAW, arithmetic, uses, settings=settings), uses
            return self._status

        with_room(attempt, _FIRST_STACK)
        return found

    def _run(
        self,
        task: Task,
        arithmetic: type[Arithmetic],
        uses: Sequence[Array | None] = (),
        directions: Sequence[Array | None] = (),
        settings: dict[Call, int] | None = None,
        is_counting: bool = False,
    ) -> Array:
        """Gives each input's row of results."""
        lengths, program = self.lengths, self.program
        key: tuple[Any, ...] = id(task), arithmetic, is_counting, self.shapes, lengths.longest, lengths.count > 1
        key += (*map(_STRIDES, self.arrays),)
        if uses:
            key += tuple([a if a is None else a.strides for a in (*uses, *directions)])
        if (prepared := program.prepared.get(key)) is None:
            kinds = (Kind.GIVEN, self.arrays), (Kind.USES, uses), (Kind.DIRECTION, directions)
            prepared = self._prepare(key, task, arithmetic, is_counting, kinds)
        results = np.zeros((lengths.count, RESULT_ROW))
        block = prepared.block(lengths.rows, results, self.arrays)
        if uses:
            prepared.point_at(block, Kind.USES, uses)
            prepared.point_at(block, Kind.DIRECTION, directions)
        if settings:
            for place, value in settings.items():
                block[place] = value
        self._status: int = prepared.sweep(block, program.options.jobs)
        if self._status == _FLAGGED:
            if results[:, MET_DOUBTFUL_CYCLE].any():
                raise GivesUp(DOUBTFUL_CYCLE)
            self.check_entries()
        return results

    def _prepare(self, key: Any, task: Task, arithmetic: type[Arithmetic], is_counting: bool, kinds: Any) -> Prepared:
        program, shapes, sweeper = self.program, self.shapes, self.program.sweeper
        assert sweeper
        tensors = list(sweeper.arrays.values())
        own = {n: a.shape[b:] for n, a, b in zip(sweeper.arrays, self.arrays, shapes.is_batched, strict=True)}
        sizes = sweeper.sizes(program.lists, self.lengths.longest, own)
        strides = {
            (kind, tensor): strides_of(array, len(tensor.sizes))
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
        for lanes in (LANES, 1)[self.lengths.count < 2 :]:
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
