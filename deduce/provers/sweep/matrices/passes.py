"""Takes a plan's products forwards for the totals, and backwards for their gradient.

A cell's labels are plain floats of at most 1, and share a log *scale* for each input. So a weight far below the
greatest in its cell could be lost. Each sum is therefore raised by the most that it can have lost, which makes every
value an upper bound. The backward pass then shows what share of the total those raises are, and if it is not
negligible there is no answer from here.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deduce.provers.sweep.matrices.contractions import Array, Named, add_to, contracted, times
from deduce.provers.sweep.matrices.plans import HEADS, INPUTS, TERMS, Cells, Finish, MatrixPlan, Product, has_values
from deduce.provers.sweep.runtime import Memory
from deduce.schedule.equations import LENGTHS, Role, Tensor
from deduce.support import clock

# By the bytes of a float: the log below which a factor is taken as 0, and the share of a total that may be in doubt.
_LEAST_LOG = {4: -38.0, 8: -300.0}
_MOST_DOUBT = {4: 1e-6, 8: 1e-15}
_FACTORS = 3  # of a summand that may have been taken as 0: two operands, and their scale
_ALL = HEADS + TERMS + INPUTS


def bytes_for(plan: MatrixPlan, count: int, kind: Any) -> int:
    """Gives the room for the items and their gradients."""
    entries = (math.prod((*extents, *plan.labels[t])) for t, extents in plan.extents.items() if t.is_derived)
    return 2 * count * sum(entries) * int(np.dtype(kind).itemsize)


class Passes:
    """`arrays` hold doubles or booleans, with a batch axis or not, and no NaN or +inf. Each input has its lengths."""

    def __init__(self, plan: MatrixPlan, arrays: Mapping[Tensor, Array], lengths: Array, kind: Any) -> None:
        self._plan, self._lengths, self._kind, self._count = plan, lengths, np.dtype(kind), len(lengths)
        self._least_log = _LEAST_LOG[self._kind.itemsize]
        # Each table is [cell, input, *labels]. An array that the inputs share has no axis for them.
        self._values: dict[Tensor, Array] = {}
        self._slopes: dict[Tensor, Array] = {}  # of each input's log total, in the values
        self._scales: dict[Tensor, Array] = {}  # [cell, input]
        self._shared: set[Tensor] = set()
        self._memory = Memory.borrow(size := bytes_for(plan, self._count, kind))
        free = self._memory.bytes[:size].view(kind)
        for tensor, extents in plan.extents.items():
            self._scales[tensor] = self._visible(tensor)
            if tensor.role is Role.ARRAY:
                self._read(tensor, arrays[tensor])
            for tables in (self._values, self._slopes) if tensor.is_derived else ():
                shape = math.prod(extents), self._count, *plan.labels[tensor]
                tables[tensor], free = free[: math.prod(shape)].reshape(shape), free[math.prod(shape) :]
        self._weights: list[tuple[Finish, list[Named], Array]] = []  # of each product's terms; and each cell's raise
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows leaves all in doubt
            for finish in plan.finishes:
                self._forward(finish)
            self.totals: Array = self._scales[plan.goal][0]
            doubts = self._backward()
        self.is_sure = bool((doubts < _MOST_DOUBT[self._kind.itemsize]).all() and (self.totals < math.inf).all())

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self._memory.give_back()

    def gradient(self, weights: Array, arrays: Sequence[Tensor]) -> list[Array]:
        """Gives that of a weighted sum of the totals. A shared array's has a batch axis of size 1."""
        by_input = np.where(self.totals > -math.inf, weights, 0).astype(self._kind)
        sums: dict[Tensor, Array] = {}
        # A factor that is the same in every product of an equation has one product for them all.
        gathered: dict[tuple[int, Cells], list[tuple[Named, Named]]] = {}
        for finish, terms, _ in self._weights:
            clock.check()
            for product, own in zip(finish.products, terms, strict=True):
                for factor, operands in self._adjoints(finish, product, arrays):
                    weighed, entries = Named(own.axes, own.array * by_input), self._view(self._values, factor)
                    if not factor.axes and len(operands) == 2 and entries.array.size > operands[1].array.size:
                        pair = times(weighed, operands[0]), operands[1]
                        gathered.setdefault((product.equation, factor), []).append(_by_instance(pair, product.shape))
                        continue
                    if factor.tensor not in sums:
                        sums[factor.tensor] = np.zeros_like(self._values[factor.tensor])
                    add_to(self._view(sums, factor), weighed, operands)
        for (_, factor), pairs in gathered.items():
            operands = [Named(own[0].axes, np.concatenate([a for _, a in own])) for own in zip(*pairs, strict=True)]
            entries, values = self._view(self._values, factor), self._values[factor.tensor]
            part = contracted(operands[0], operands[1:], entries.axes, entries.array.size)
            if factor.tensor not in sums and part.size == values.size:
                sums[factor.tensor] = np.ascontiguousarray(part).reshape(values.shape)
            else:
                self._view({factor.tensor: sums.setdefault(factor.tensor, np.zeros_like(values))}, factor).array[
                    ...
                ] += part
        return [self._as_given(tensor, sums.get(tensor)) for tensor in arrays]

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
        if array.ndim == len(tensor.sizes):
            self._shared.add(tensor)
            array = array[None]
        logs = (np.where(array, 0.0, -math.inf) if array.dtype == bool else array).transpose(_order(tensor))
        tops = logs.max(axis=tuple(range(1 + len(tensor.ordered), logs.ndim)), keepdims=True)
        with np.errstate(over="ignore"):
            values = np.subtract(logs, np.where(tops > -math.inf, tops, 0), out=np.empty(logs.shape, self._kind))
        inputs = () if tensor in self._shared else (self._count,)
        self._values[tensor] = self._exp(values).reshape(-1, *inputs, *self._plan.labels[tensor])
        self._scales[tensor] += tops.reshape(-1, len(array))

    def _as_given(self, tensor: Tensor, slopes: Array | None) -> Array:
        """Gives the gradient in an array's logs, from that in its values."""
        values = self._values[tensor]
        uses = np.zeros_like(values) if slopes is None else np.multiply(slopes, values, out=slopes)
        shape = *self._plan.extents[tensor], -1, *self._plan.labels[tensor]
        return uses.reshape(shape).transpose(np.argsort(_order(tensor)))

    def _exp(self, logs: Array) -> Array:
        """Works in place. Floats that are too small to be normal would make the products very slow."""
        if logs.min() >= self._least_log:
            return np.exp(logs, out=logs)
        is_kept = logs >= self._least_log
        return np.multiply(np.exp(np.fmax(logs, self._least_log, out=logs), out=logs), is_kept, out=logs)

    def _forward(self, finish: Finish) -> None:
        clock.check()
        sums, scales = self._view(self._values, finish.cells).array, _cells_of(self._scales, finish.cells)
        tops, logs = np.full(scales.shape, -math.inf), []
        for product in finish.products:
            logs.append(own := np.zeros((*product.shape, self._count)))
            for factor in product.factors:
                own += Named(factor.axes + INPUTS, _cells_of(self._scales, factor)).along(_ALL)
            np.maximum(tops[product.heads], own.max(axis=1), out=tops[product.heads])
        lost = _FACTORS * math.exp(self._least_log) * sum(product.summands for product in finish.products)
        sums[...], finite_tops, terms = lost, np.where(tops > -math.inf, tops, 0)[:, None], []
        for product, own in zip(finish.products, logs, strict=True):
            shares = self._exp((own - finite_tops[product.heads]).astype(self._kind))
            terms.append(Named(_ALL, shares) if product.shape[1] > 1 else Named(HEADS + INPUTS, shares[:, 0]))
            operands = [self._view(self._values, factor) for factor in product.factors if has_values(factor.tensor)]
            add_to(Named(HEADS + INPUTS + product.labels, sums[product.heads]), terms[-1], operands)
        rows = sums.reshape(*scales.shape, -1)
        inverses = 1 / rows.max(axis=2)
        rows *= inverses[..., None]
        scales[...] = tops - np.log(inverses, dtype=float)
        for product, own_terms in zip(finish.products, terms, strict=True):
            own_terms.array[...] *= Named(HEADS + INPUTS, inverses[product.heads]).along(own_terms.axes)
        self._view(self._slopes, finish.cells).array[...] = 0
        self._weights.append((finish, terms, np.where(tops > -math.inf, lost * inverses, 0)))

    def _backward(self) -> Array:
        """Gives the share of each total that is in doubt."""
        doubts, derived = np.zeros(self._count), list(self._slopes)
        self._slopes[self._plan.goal][0] = self.totals > -math.inf
        for finish, terms, raises in reversed(self._weights):
            clock.check()
            slopes = self._view(self._slopes, finish.cells).array
            doubts += (slopes.reshape(*raises.shape, -1).sum(axis=2) * raises).sum(axis=0)
            for product, own in zip(finish.products, terms, strict=True):
                for factor, operands in self._adjoints(finish, product, derived):
                    add_to(self._view(self._slopes, factor), own, operands)
        return doubts

    def _adjoints(self, finish: Finish, product: Product, wanted: Sequence[Tensor]) -> list[tuple[Cells, list[Named]]]:
        """Gives each factor that is wanted, with the operands whose product is its gradient."""
        factors = [factor for factor in product.factors if has_values(factor.tensor)]
        head = Named(HEADS + INPUTS + product.labels, _cells_of(self._slopes, finish.cells)[product.heads])
        return [
            (factor, [head, *(self._view(self._values, other) for other in factors if other is not factor)])
            for factor in factors
            if factor.tensor in wanted
        ]

    def _view(self, tables: Mapping[Tensor, Array], cells: Cells) -> Named:
        inputs = "" if cells.tensor in self._shared else INPUTS
        return Named(cells.axes + inputs + cells.labels, _cells_of(tables, cells))


def _cells_of(tables: Mapping[Tensor, Array], cells: Cells) -> Array:
    table = tables[cells.tensor]
    shape, (stride, *strides) = (*cells.counts, *table.shape[1:]), table.strides
    steps = [step * stride for step in cells.steps]
    return np.ndarray(shape, table.dtype, table, cells.first * stride, (*steps, *strides))


def _order(tensor: Tensor) -> list[int]:
    """Gives a table's axes among those of a batch of its array."""
    return [*(1 + axis for axis in tensor.ordered), 0, *(1 + axis for axis in tensor.labels)]


def _by_instance(pair: tuple[Named, Named], shape: tuple[int, int]) -> tuple[Named, Named]:
    """Gives two operands one first axis for all their heads and terms."""
    flat = []
    for own in pair:
        rest = own.axes.replace(HEADS, "").replace(TERMS, "")
        array = own.along(HEADS + TERMS + rest)
        flat.append(
            Named(HEADS + rest, np.broadcast_to(array, (*shape, *array.shape[2:])).reshape(-1, *array.shape[2:]))
        )
    return flat[0], flat[1]
