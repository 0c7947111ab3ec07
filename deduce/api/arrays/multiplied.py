"""Chooses matrix products for a batch's totals and their gradient, where those are quicker than the kernels."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from deduce.api.arrays.batch import PerArray, Pullback
from deduce.api.arrays.shapes import Array
from deduce.machine.arithmetic import Total
from deduce.provers.sweep.matrices.decisive import DecisivePasses, spreads
from deduce.provers.sweep.matrices.passes import Passes, bytes_for
from deduce.provers.sweep.matrices.plans import MatrixPlan, Unsuited
from deduce.provers.sweep.runtime import Sweeper
from deduce.schedule.equations import LEAST_LENGTHS, Tensor

if TYPE_CHECKING:
    from deduce.api.arrays.swept import Swept

# The least numbers of multiplications that pay for calling NumPy for a product, and for reading an entry for it.
FOR_A_PRODUCT, FOR_AN_ENTRY = 200_000, 8
_WIDEST_FOR_SINGLES, _WIDEST_FOR_DOUBLES = 12, 60  # standard deviations of scores


def multiplied(batch: "Swept") -> tuple[Array, Pullback] | None:
    """Gives None if the kernels should be used."""
    program, lengths, sweeper = batch.program, batch.lengths, batch.program.sweeper
    assert sweeper
    sizes = sweeper.sizes(program.lists, lengths.longest, dict(zip(sweeper.arrays, batch.own_shapes, strict=True)))
    least_products = len(sweeper.arrays) + max(lengths.longest)
    if sweeper.work(sizes) * lengths.count <= FOR_A_PRODUCT * least_products:
        return None
    sizes |= dict.fromkeys(LEAST_LENGTHS, 0)  # so that many batches share a plan
    if (plan := _plan(sweeper, tuple(sizes.items()))) is None:
        return None
    products = sum(len(finish.products) for finish in plan.finishes)
    if plan.multiplications < max(FOR_A_PRODUCT * products / lengths.count, FOR_AN_ENTRY * plan.entries_read):
        return None
    batch.check_entries()
    tensors = list(sweeper.arrays.values())
    arrays = {tensor: _without_faults(array) for tensor, array in zip(tensors, batch.given, strict=True)}
    if (passes := next((own for own in _attempts(batch, plan, arrays) if own.is_sure), None)) is None:
        return None
    batch.check_infinities(passes.totals, Total)
    wanted = [t for t, is_mask in zip(tensors, batch.shapes.is_mask, strict=True) if not is_mask and t in plan.extents]

    def pullback(weights: Array) -> PerArray:
        found = dict(zip(wanted, passes.gradient(weights, wanted), strict=True))
        kinds = zip(tensors, batch.own_shapes, batch.shapes.is_mask, batch.shapes.is_batched, strict=True)
        return [
            found[t] if t in found else None if is_mask else np.zeros((lengths.count if is_batched else 1, *shape))
            for t, shape, is_mask, is_batched in kinds
        ]

    return passes.totals, pullback


def _attempts(batch: "Swept", plan: MatrixPlan, arrays: Mapping[Tensor, Array]) -> Iterator[Passes]:
    """The likeliest to serve quickly comes first. One widely spread array need not put the products out of range."""
    lengths, most = batch.lengths.table, batch.program.options.max_memory << 20
    if (
        batch.is_single
        and bytes_for(plan, len(lengths), np.float32) <= most
        and any(s < _WIDEST_FOR_SINGLES for s in spreads(arrays))
    ):
        yield Passes(plan, arrays, lengths, np.float32)
    if bytes_for(plan, len(lengths), np.float64) <= most:
        suits_doubles = (all if batch.is_single else any)(s < _WIDEST_FOR_DOUBLES for s in spreads(arrays))
        if suits_doubles:
            yield Passes(plan, arrays, lengths, np.float64)
        yield DecisivePasses(plan, arrays, lengths)
        if not suits_doubles:
            yield Passes(plan, arrays, lengths, np.float64)


@lru_cache(256)
def _plan(sweeper: Sweeper, sizes: tuple[tuple[str, int], ...]) -> MatrixPlan | None:
    try:
        return MatrixPlan(sweeper.schedule, dict(sizes))
    except Unsuited:
        return None


def _without_faults(array: Array) -> Array:
    """No proof uses a NaN or a +inf that is left, so it is as if it were no fact."""
    return array if array.dtype == bool or array.max() < np.inf else np.where(array < np.inf, array, -np.inf)
