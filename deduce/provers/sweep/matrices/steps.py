"""Lays a plan's tables out for a batch, and writes down each step of its passes, so that taking one costs little."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import accumulate, permutations
from typing import Any, NamedTuple

import numpy as np

from deduce.provers.sweep.matrices.contractions import Array, Named
from deduce.provers.sweep.matrices.plans import HEADS, INPUTS, TERMS, Cells, Finish, MatrixPlan, Product, has_values
from deduce.provers.sweep.matrices.tiles import FIRST, SECOND, TARGET, Axis, tiled
from deduce.schedule.equations import Tensor
from deduce.support import clock

# BLAS is quicker for matrices that are at least this long each way, or too large for the processor's caches.
_LEAST_SIDE, _MOST_BYTES = 64, 1 << 23
_MOST_READ_ACROSS = 1 << 20  # the bytes of a matrix that can be read quickly against the way that it lies


class Part(Enum):
    VALUES = "[cell, input, *labels]. An array that the inputs share has no axis for them"
    SLOPES = "of each input's log total in the values, and shaped like them"
    TURNED = "the values with their last two axes swapped"
    WEIGHTS = "[term, input], for the terms of all products in turn"
    ONE = "that number"

    __hash__ = object.__hash__  # an enum's own is slow


Key = tuple[Part, Tensor | None]
WEIGHTS_KEY, ONE_KEY = (Part.WEIGHTS, None), (Part.ONE, None)


class View(NamedTuple):
    """Some of a table's entries, wherever that lies."""

    table: Key
    offset: int
    axes: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def among(self, tables: Mapping[Key, Array]) -> Named:
        table = tables[self.table]
        return Named(self.axes, np.ndarray(self.shape, table.dtype, table, self.offset, self.strides))


class Step(NamedTuple):
    """Adds the product of the weights and the operands to the target, summed along the axes that it lacks."""

    target: View
    weights: View
    operands: tuple[View, ...]
    function: Callable[..., None] | None = None  # that does so in tiles, from the addresses of these views:
    arguments: tuple[View, ...] = ()


class Stage(NamedTuple):
    """The steps of one finish. Its scales and weights are rows, with a column for each input."""

    values: View
    slopes: View
    scales: slice
    weights: slice
    factors: Array  # [factor, term]: the rows of scales that add up to a term's
    heads: Array  # of each term, counted from the first
    by_head: Array  # the terms in order of their heads
    firsts: Array  # of each head's terms, in that order
    summands: int  # of an entry, at most
    forward: list[Step]
    backward: list[Step]


class Steps:
    """`shared` has the arrays with no axis for the inputs."""

    def __init__(self, plan: MatrixPlan, count: int, kind: np.dtype[Any], shared: frozenset[Tensor]) -> None:
        self.plan, self.count, self.kind, self.shared = plan, count, kind, shared
        cells = {tensor: math.prod(extents) for tensor, extents in plan.extents.items()}
        self.shapes = {t: (n, *[count] * (t not in shared), *plan.labels[t]) for t, n in cells.items()}
        # Row 0 of the scales is 0, for a factor that a term lacks.
        *firsts, self.scale_rows = accumulate(cells.values(), initial=1)
        self.scales = {t: slice(first, first + cells[t]) for t, first in zip(cells, firsts, strict=True)}
        self.turned: set[Tensor] = set()
        self.terms = 0
        self.to_arrays: dict[Tensor, list[Step]] = {tensor: [] for tensor in cells if not tensor.is_derived}
        # A factor that is the same in every product of an equation has one product for them all.
        self.gathered: dict[tuple[int, Cells], list[Step]] = {}
        self.stages = list(map(self._stage, plan.finishes))
        # Slopes are cleared just before the backward pass first adds to them, so that they are still in the cache.
        self.cleared: list[list[View]] = [[] for _ in self.stages]
        last_readers = np.zeros(self.scale_rows, int)
        for number, stage in enumerate(self.stages):
            last_readers[stage.factors] = number
        for stage in self.stages[:-1]:
            self.cleared[last_readers[stage.scales].max()].append(stage.slopes)

    def _stage(self, finish: Finish) -> Stage:
        clock.check()
        first_term, forward, backward = self.terms, [], []
        most = max(len(product.factors) for product in finish.products)
        factors, heads = [], []
        for product in finish.products:
            down, across = np.indices(product.shape, np.int32).reshape(2, -1)
            factors.append(rows := np.zeros((most, len(down)), np.int32))
            for row, factor in zip(rows, product.factors, strict=False):
                steps = dict(zip(factor.axes, factor.steps, strict=True))
                row += down * steps.get(HEADS, 0) + across * steps.get(TERMS, 0)
                row += self.scales[factor.tensor].start + factor.first
            heads.append(down + product.heads.start)
            own, *adjoints = self._steps(finish, product)
            forward.append(own)
            backward += adjoints
            self.terms += len(down)
        all_heads, cells = np.concatenate(heads), finish.cells
        by_head = np.argsort(all_heads, kind="stable").astype(np.int32)
        first, step = self.scales[cells.tensor].start + cells.first, cells.steps[0] or 1
        return Stage(
            self._rows(Part.VALUES, cells),
            self._rows(Part.SLOPES, cells),
            slice(first, first + step * (cells.counts[0] - 1) + 1, step),
            slice(first_term, self.terms),
            np.concatenate(factors, axis=1),
            all_heads,
            by_head,
            all_heads[by_head].searchsorted(np.arange(cells.counts[0])),
            sum(product.summands for product in finish.products),
            forward,
            backward,
        )

    def _steps(self, finish: Finish, product: Product) -> Iterator[Step]:
        """Yields a product's step forwards, and then those back to items. It notes those back to arrays."""
        cells, (heads, terms), size = finish.cells, product.shape, self.kind.itemsize
        head = cells._replace(
            first=cells.first + product.heads.start * cells.steps[0], counts=(heads,), labels=product.labels
        )
        axes = HEADS + TERMS if terms > 1 else HEADS
        shape = *product.shape[: len(axes)], self.count
        weights = View(WEIGHTS_KEY, self.terms * self.count * size, axes + INPUTS, shape, _strides(shape, size))
        factors = [factor for factor in product.factors if has_values(factor.tensor)]
        values = [self._view(Part.VALUES, factor) for factor in factors]
        yield self._tiled(Step(self._view(Part.VALUES, head), weights, tuple(values)))
        for place, factor in enumerate(factors):
            operands = self._view(Part.SLOPES, head), *values[:place], *values[place + 1 :]
            step = Step(self._view(Part.SLOPES, factor), weights, operands)
            if factor.tensor.is_derived:
                yield self._tiled(step)
            elif not factor.axes and len(operands) == 2 and step.target.size > max(own.size for own in operands):
                self.gathered.setdefault((product.equation, factor), []).append(step)
            else:
                self.to_arrays[factor.tensor].append(self._tiled(step))

    def _view(self, part: Part, cells: Cells) -> View:
        shape, inputs = self.shapes[cells.tensor], "" if cells.tensor in self.shared else INPUTS
        stride, *strides = _strides(shape, self.kind.itemsize)
        return View(
            (part, cells.tensor),
            cells.first * stride,
            cells.axes + inputs + cells.labels,
            (*cells.counts, *shape[1:]),
            (*(step * stride for step in cells.steps), *strides),
        )

    def _rows(self, part: Part, cells: Cells) -> View:
        """Gives a view with one axis for all the labels."""
        view, labels = self._view(part, cells), math.prod(self.plan.labels[cells.tensor])
        return view._replace(shape=(*view.shape[:2], labels), strides=(*view.strides[:2], self.kind.itemsize))

    def _tiled(self, step: Step) -> Step:
        """Tiles read their second operand a few columns at a time, which suits the larger one."""
        if not step.operands:
            return step
        small, large = [View(ONE_KEY, 0, "", (), ()), *sorted(step.operands, key=lambda view: view.size)][-2:]
        orders = list(permutations([small, large]))
        if turned := self._turned(large, step.target):
            orders.insert(0, (small, turned))
        for operands in orders:
            views = step.target, step.weights, *operands
            sizes = {axis: size for view in views for axis, size in zip(view.axes, view.shape, strict=True)}
            strides = [dict(zip(view.axes, view.strides, strict=True)) for view in views]
            axes = [Axis(size, tuple(own.get(name, 0) for own in strides)) for name, size in sizes.items()]
            if self._suits_blas(axes):
                break
            if function := tiled(axes, self.kind.itemsize):
                self.turned.update(tensor for part, tensor in [operands[1].table] if part is Part.TURNED and tensor)
                return step._replace(function=function, arguments=views)
        return step

    def _turned(self, matrix: View, target: View) -> View | None:
        """Gives a view of a copy of a large shared matrix, if that has the axis that is summed in one piece."""
        tensor, size = matrix.table[1], self.kind.itemsize
        if tensor not in self.shared or len(matrix.axes) != 2 or matrix.size * size <= _MOST_READ_ACROSS:
            return None
        if (
            self.shapes[tensor][1:] != matrix.shape
            or matrix.axes[0] in target.axes
            or matrix.axes[1] not in target.axes
        ):
            return None
        return matrix._replace(table=(Part.TURNED, tensor), strides=(size, matrix.shape[0] * size))

    def _suits_blas(self, axes: Sequence[Axis]) -> bool:
        rows, columns, terms = (math.prod(a.size for a in axes if not a.is_in(k)) for k in (SECOND, FIRST, TARGET))
        is_large = columns * terms * self.kind.itemsize > _MOST_BYTES
        return min(rows, columns, terms) >= _LEAST_SIDE or (is_large and min(rows, columns) > 1)


def _strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
