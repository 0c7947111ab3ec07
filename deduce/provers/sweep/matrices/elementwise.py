"""Adds weighted products of rows to other rows, in one pass where NumPy would take three and two scratch arrays."""

import ctypes
import math
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from llvmlite import ir
from numpy.typing import NDArray

from deduce.machine.compiler import address_of, library_of
from deduce.support import clock

OUTER_AXES = 4
_ARRAYS = 4  # the target, the weights and two operands
_VECTOR_BYTES = 32
_BLOCK = struct.Struct(f"{_ARRAYS + 1 + OUTER_AXES * (1 + _ARRAYS)}q")
_WORD = ir.IntType(64)


def add_products(arrays: Sequence[NDArray[Any]], shape: Sequence[int]) -> None:
    """Does `target += weights * first * second` over a shape, to which each of the four is broadcast.

    Along the last axis the target and the second lie in one piece, and the weights are the same. The first is either.
    """
    block = [*map(address_of, arrays), shape[-1]]
    for axis in range(-1 - OUTER_AXES, -1):
        if -axis > len(shape):
            block += [1, *[0] * _ARRAYS]
        else:
            block += [shape[axis], *[own.strides[axis] if own.shape[axis] > 1 else 0 for own in arrays]]
    _function(arrays[0].itemsize, arrays[2].shape[-1] > 1)(_BLOCK.pack(*block))


@cache
def _function(float_bytes: int, has_two_rows: bool) -> Callable[[bytes], None]:
    with clock.paused():
        library = library_of(_text(float_bytes, has_two_rows))
    function: Any = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(library.address("add_products"))
    function.library = library
    return function  # type: ignore[no-any-return]


def _text(float_bytes: int, has_two_rows: bool) -> str:
    """`Code` has only doubles, so this is written with LLVM's own builder."""
    module, number = ir.Module(), ir.FloatType() if float_bytes == 4 else ir.DoubleType()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_WORD.as_pointer()]), "add_products")
    builder = ir.IRBuilder(function.append_basic_block())
    block = [builder.load(builder.gep(function.args[0], [_WORD(place)])) for place in range(_BLOCK.size // 8)]

    def loop(first: Any, past: Any, step: int, write: Callable[[Any], None]) -> None:
        before, test, body, after = builder.block, *(function.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        turn = builder.phi(_WORD)
        builder.cbranch(builder.icmp_signed("<", turn, past), body, after)
        builder.position_at_end(body)
        write(turn)
        turn.add_incoming(first, before)
        turn.add_incoming(builder.add(turn, _WORD(step)), builder.block)
        builder.branch(test)
        builder.position_at_end(after)

    def place(address: Any, column: Any, lanes: int) -> Any:
        offset = builder.mul(column, _WORD(float_bytes))
        return builder.inttoptr(builder.add(address, offset), ir.VectorType(number, lanes).as_pointer())

    def load(address: Any, column: Any, lanes: int) -> Any:
        return builder.load(place(address, column, lanes), align=float_bytes)

    def row(target: Any, weights: Any, first: Any, second: Any) -> None:
        factor, done = load(weights, _WORD(0), 1), _WORD(0)
        if not has_two_rows:
            factor = builder.fmul(factor, load(first, _WORD(0), 1))
        most = _VECTOR_BYTES // float_bytes
        for lanes in (most >> halvings for halvings in range(1 + int(math.log2(most)))):
            spread = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), lanes)(None))

            def add(column: Any, lanes: int = lanes, spread: Any = spread) -> None:
                scale = builder.fmul(spread, load(first, column, lanes)) if has_two_rows else spread
                term = builder.fmul(scale, load(second, column, lanes), flags=["contract"])
                total = builder.fadd(load(target, column, lanes), term, flags=["contract"])
                builder.store(total, place(target, column, lanes), align=float_bytes)

            loop(done, done := builder.and_(block[_ARRAYS], _WORD(-lanes)), lanes, add)

    def outer(axis: int, addresses: list[Any]) -> None:
        if axis == OUTER_AXES:
            return row(*addresses)
        size, *strides = block[_ARRAYS + 1 + axis * (1 + _ARRAYS) :][: 1 + _ARRAYS]

        def inner(turn: Any) -> None:
            steps = zip(addresses, strides, strict=True)
            outer(axis + 1, [builder.add(address, builder.mul(turn, stride)) for address, stride in steps])

        return loop(_WORD(0), size, 1, inner)

    outer(0, block[:_ARRAYS])
    builder.ret_void()
    return str(module)
