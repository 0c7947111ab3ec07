"""Takes a plan's products forwards for the totals, and backwards for their gradient.

A cell's labels are plain floats of at most 1, and share a log *scale* for each input. So a weight far below the
greatest in its cell could be lost. Each sum is therefore raised by the most that it can have lost, which makes every
value an upper bound. The backward pass then shows what share of the total those raises are, and if it is not
negligible there is no answer from here.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from deduce.machine.compiler import address_of
from deduce.provers.sweep.matrices.contractions import Array, Named, contracted
from deduce.provers.sweep.matrices.plans import HEADS, INPUTS, TERMS, MatrixPlan
from deduce.provers.sweep.matrices.steps import ONE_KEY, WEIGHTS_KEY, Key, Part, Stage, Step, Steps
from deduce.provers.sweep.runtime import Loan
from deduce.schedule.equations import LENGTHS, Role, Tensor
from deduce.support import clock

# By the bytes of a float: the log below which a factor is taken as 0, and the share of a total that may be in doubt.
_LEAST_LOG = {4: -38.0, 8: -300.0}
_MOST_DOUBT = {4: 1e-6, 8: 1e-15}
_FACTORS = 3  # of a summand that may have been taken as 0: two operands, and their scale
_ROWS_TURNED = 16  # at once, so that both sides stay in the cache
_steps_of = lru_cache(64)(Steps)


def bytes_for(plan: MatrixPlan, count: int, kind: Any) -> int:
    """Gives the room for the items and their gradients."""
    entries = (math.prod((*extents, *plan.labels[t])) for t, extents in plan.extents.items() if t.is_derived)
    return 2 * count * sum(entries) * int(np.dtype(kind).itemsize)


class Passes:
    """`arrays` hold floats or booleans, with a batch axis or not, and no NaN or +inf. Each input has its lengths."""

    def __init__(
        self, plan: MatrixPlan, arrays: Mapping[Tensor, Array], lengths: Array, kind: Any, temperature: float = 1
    ) -> None:
        """All scores are divided by the temperature."""
        self._loan, self._temperature = Loan(), temperature
        self._plan, self._lengths, self._kind, self._count = plan, lengths, np.dtype(kind), len(lengths)
        self._least_log = _LEAST_LOG[self._kind.itemsize]
        shared = frozenset(tensor for tensor, array in arrays.items() if array.ndim == len(tensor.sizes))
        self._steps = steps = _steps_of(plan, self._count, self._kind, shared)
        shapes: dict[Key, tuple[int, ...]] = {WEIGHTS_KEY: (steps.terms, self._count)}
        for tensor, shape in steps.shapes.items():
            shapes |= {(part, tensor): shape for part in (Part.VALUES, Part.SLOPES)[: 1 + tensor.is_derived]}
        shapes |= {(Part.TURNED, tensor): steps.shapes[tensor] for tensor in steps.turned}
        self._tables = dict(zip(shapes, self._loan.empty(list(shapes.values()), kind), strict=True))
        self._tables[ONE_KEY] = np.ones(1, kind)
        self._starts = {key: address_of(table) for key, table in self._tables.items()}
        self._scales = np.zeros((steps.scale_rows, self._count))
        for tensor in (tensor for tensor in plan.extents if not tensor.is_derived):
            self._scales[steps.scales[tensor]] = self._visible(tensor)
            if tensor.role is Role.ARRAY:
                self._read(tensor, arrays[tensor])
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows leaves all in doubt
            raises = list(map(self._forward, steps.stages))
            self.totals: Array = self._scales[steps.scales[plan.goal].start].copy()
            doubts = self._backward(raises)
        self.is_sure = self._are_negligible(doubts) and bool((self.totals < math.inf).all())

    def __del__(self) -> None:
        self._loan.end()

    def _are_negligible(self, doubts: Array) -> bool:
        return bool((doubts < _MOST_DOUBT[self._kind.itemsize]).all())

    def gradient(self, weights: Array, arrays: Sequence[Tensor]) -> list[Array]:
        """Gives that of a weighted sum of the totals. A shared array's has a batch axis of size 1."""
        by_input = np.where(self.totals > -math.inf, weights, 0).astype(self._kind)
        tables = self._tables | {WEIGHTS_KEY: self._tables[WEIGHTS_KEY] * by_input}
        for (_, factor), steps in self._steps.gathered.items():
            if factor.tensor in arrays:
                self._add_at_once(steps, tables)
        for tensor in arrays:
            if (Part.SLOPES, tensor) not in tables:
                tables[Part.SLOPES, tensor] = np.zeros(self._steps.shapes[tensor], self._kind)
        starts = {key: address_of(table) for key, table in tables.items()}
        _take((step for tensor in arrays for step in self._steps.to_arrays[tensor]), tables, starts)
        for tensor in arrays:  # from the gradient in its values to that in their logs
            tables[Part.SLOPES, tensor] *= tables[Part.VALUES, tensor]
        return [self._as_given(tensor, tables[Part.SLOPES, tensor]) for tensor in arrays]

    def _add_at_once(self, steps: Sequence[Step], tables: dict[Key, Array]) -> None:
        """Takes steps that have one target as one product, whose operands have a first axis for all their terms."""
        loan, target, ends = Loan(), steps[0].target, np.cumsum([step.weights.size // self._count for step in steps])
        first, second = steps[0].operands
        axes = [first.axes.lstrip(HEADS + TERMS), second.axes.lstrip(HEADS + TERMS)]
        shapes = [
            (int(ends[-1]), *view.shape[len(view.axes) - len(own) :])
            for view, own in zip((first, second), axes, strict=True)
        ]
        operands = loan.empty(shapes, self._kind)
        for step, end in zip(steps, ends.tolist(), strict=True):
            weights = step.weights.among(tables)
            terms = weights.along(HEADS + TERMS + INPUTS).shape[:2]
            heads, others = (own[end - math.prod(terms) : end].reshape(*terms, *own.shape[1:]) for own in operands)
            slopes = step.operands[0].among(tables).along(HEADS + TERMS + axes[0])
            np.multiply(slopes, weights.along(HEADS + TERMS + axes[0]), out=heads)
            others[...] = step.operands[1].among(tables).along(HEADS + TERMS + axes[1])
        weighed, rest = (Named(HEADS + own, array) for own, array in zip(axes, operands, strict=True))
        part, tensor = contracted(weighed, [rest], target.axes, target.size), target.table[1]
        assert tensor
        shape = self._steps.shapes[tensor]
        if target.table not in tables and part.size == math.prod(shape):
            tables[target.table] = np.ascontiguousarray(part).reshape(shape)
        else:
            tables.setdefault(target.table, np.zeros(shape, self._kind))
            target.among(tables).array[...] += part
        loan.end()

    def _visible(self, tensor: Tensor) -> Array:
        """Gives the scale -inf to what is past an input's length, and 0 to the rest."""
        extents = self._plan.extents[tensor]
        scales = np.zeros((*extents, self._count))
        lengths = [tensor.lengths[axis] for axis in tensor.ordered] if tensor.lengths else []
        for indexes, name in zip(np.indices((*extents, 1), sparse=True), lengths, strict=False):
            if name:
                ends = self._lengths[:, LENGTHS.index(name)]
                scales = np.where(indexes == ends if tensor.role is Role.FINAL else indexes <= ends, scales, -math.inf)
        return scales.reshape(-1, self._count)

    def _read(self, tensor: Tensor, array: Array) -> None:
        array = array[None] if tensor in self._steps.shared else array
        logs = (np.where(array, 0.0, -math.inf) if array.dtype == bool else array).transpose(table_axes(tensor))
        tops = logs.max(axis=tuple(range(1 + len(tensor.ordered), logs.ndim)), keepdims=True)
        values, kind = self._tables[Part.VALUES, tensor], np.result_type(logs, self._kind)
        with np.errstate(over="ignore"):
            np.subtract(logs, np.where(tops > -math.inf, tops, 0), out=values.reshape(logs.shape), dtype=kind)
        self._exp(values if self._temperature == 1 else np.multiply(values, 1 / self._temperature, out=values))
        self._scales[self._steps.scales[tensor]] += tops.reshape(-1, len(array)).astype(float) / self._temperature
        if tensor in self._steps.turned:
            cells, rows, columns = values.shape
            turned = self._tables[Part.TURNED, tensor].reshape(cells, columns, rows)
            for first in range(0, rows, _ROWS_TURNED):
                turned[..., first : first + _ROWS_TURNED] = values[:, first : first + _ROWS_TURNED].swapaxes(1, 2)

    def _as_given(self, tensor: Tensor, table: Array) -> Array:
        shape = *self._plan.extents[tensor], -1, *self._plan.labels[tensor]
        return table.reshape(shape).transpose(np.argsort(table_axes(tensor)))

    def _exp(self, logs: Array) -> Array:
        """Works in place. Floats that are too small to be normal would make the products very slow."""
        if logs.min() >= self._least_log:
            return np.exp(logs, out=logs)
        is_kept = logs >= self._least_log
        return np.multiply(np.exp(np.fmax(logs, self._least_log, out=logs), out=logs), is_kept, out=logs)

    def _forward(self, stage: Stage) -> Array:
        """Gives the raise of each cell's entries."""
        logs = self._scales.take(stage.factors, axis=0).sum(axis=0)
        tops = np.maximum.reduceat(logs.take(stage.by_head, axis=0), stage.firsts)
        is_proved, weights = tops > -math.inf, self._tables[WEIGHTS_KEY][stage.weights]
        self._exp(np.subtract(logs, np.where(is_proved, tops, 0).take(stage.heads, axis=0), out=weights))
        rows, lost = stage.values.among(self._tables).array, _FACTORS * math.exp(self._least_log) * stage.summands
        rows.fill(lost)
        _take(stage.forward, self._tables, self._starts)
        inverses = 1 / rows.max(axis=2)
        rows *= inverses[..., None]
        weights *= inverses.take(stage.heads, axis=0)
        self._scales[stage.scales] = tops - np.log(inverses, dtype=float)
        return np.where(is_proved, lost * inverses, 0)

    def _backward(self, raises: Sequence[Array]) -> Array:
        """Gives the share of each total that is in doubt."""
        doubts = np.zeros(self._count)
        self._tables[Part.SLOPES, self._plan.goal][0] = self.totals > -math.inf
        for stage, own, cleared in reversed(list(zip(self._steps.stages, raises, self._steps.cleared, strict=True))):
            for slopes in cleared:
                slopes.among(self._tables).array.fill(0)
            doubts += (np.einsum("hbl->hb", stage.slopes.among(self._tables).array) * own).sum(axis=0)
            _take(stage.backward, self._tables, self._starts)
        return doubts


def _take(steps: Iterable[Step], tables: Mapping[Key, Array], starts: Mapping[Key, int]) -> None:
    for step in steps:
        clock.check()
        if step.function:
            step.function(*[starts[view.table] + view.offset for view in step.arguments])
        else:
            target, weights, *operands = (view.among(tables) for view in (step.target, step.weights, *step.operands))
            target.array[...] += contracted(weights, operands, target.axes, target.array.size)


def table_axes(tensor: Tensor) -> list[int]:
    """Gives a table's axes among those of a batch of its array."""
    return [*(1 + axis for axis in tensor.ordered), 0, *(1 + axis for axis in tensor.labels)]
