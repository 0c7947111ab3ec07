"""The machine code for small products, against `einsum`."""

import numpy as np
import pytest

from deduce.machine.compiler import address_of
from deduce.provers.sweep.matrices.tiles import Axis, tiled

# The axes of the target, the weights and the two operands.
PRODUCTS = ["hbn,hb,hbk,kn", "hbn,hb,hbk,nk", "mn,hb,hbm,hbn", "hbn,hkb,hkbn,hkbn", "hkbm,hkb,hkbn,hbmn", "hn,h,,hn"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("product", PRODUCTS)
def test_a_product_is_added_to_its_target_and_to_nothing_else(product, kind):
    chance, names = np.random.default_rng(0), product.split(",")
    for last in 8, 9, 23, 25, 33:
        sizes = {"h": int(chance.integers(1, 8)), "b": 3, "k": 41 - last, "m": 7, "n": last}
        rooms = [chance.random([sizes[axis] + 2 for axis in own] or [3]).astype(kind) for own in names]
        arrays = [room[(slice(1, -1),) * room.ndim] for room in rooms]
        expected = rooms[0].copy()
        operands = (array if own else array[0] for array, own in zip(arrays[1:], names[1:], strict=True))
        expected[(slice(1, -1),) * expected.ndim] += np.einsum(f"{','.join(names[1:])}->{names[0]}", *operands)
        strides = [dict(zip(own, array.strides, strict=False)) for own, array in zip(names, arrays, strict=True)]
        axes = [Axis(sizes[a], tuple(own.get(a, 0) for own in strides)) for a in sizes if a in product]
        tiled(axes, arrays[0].itemsize)(*map(address_of, arrays))
        np.testing.assert_allclose(rooms[0], expected, rtol=100 * np.finfo(kind).eps)


def test_a_product_with_no_axis_in_one_piece_is_left_to_numpy():
    assert tiled([Axis(9, (8, 0, 72, 0)), Axis(9, (0, 0, 8, 72)), Axis(9, (72, 0, 0, 8))], 8) is None
