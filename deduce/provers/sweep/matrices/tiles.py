"""Machine code for `target += weights * first * second`, summed along the axes that the target lacks.

It works in place on arrays with any strides, a *tile* of sums at a time, which stay in registers. BLAS would need its
operands weighed and copied first, and that takes longer than a product of small matrices.
"""

import ctypes
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum
from functools import cache, partial
from itertools import permutations
from typing import Any, NamedTuple

from llvmlite import ir

from deduce.machine.code import LANES, WORD
from deduce.machine.compiler import library_of
from deduce.support import clock

TARGET, WEIGHTS, FIRST, SECOND = ARRAYS = range(4)
_OUTER_LOOPS, _INNER_LOOPS = 4, 2
_SHAPES = (4, 3), (3, 4), (6, 2)  # rows and columns that leave registers for the operands, out of 16
_LEAST_LANES = 4
_INTEGER, _LANE = ir.IntType(64), ir.IntType(32)


class Axis(NamedTuple):
    size: int
    strides: tuple[int, ...]  # in each of the arrays, or 0 where it lacks the axis

    def is_in(self, array: int) -> bool:
        return self.strides[array] != 0


_NO_AXIS = Axis(1, (0,) * len(ARRAYS))


class Vectors(Enum):
    """What runs along the lanes."""

    COLUMNS = "the target's columns, in the second operand"
    BOTH = "the same, in both operands"
    TERMS = "a sum, in both operands"


class Tile(NamedTuple):
    vectors: Vectors
    float_bytes: int
    lanes: int
    rows: int  # along an axis that the second operand lacks
    columns: int  # each of which is a vector, unless the terms are
    weighs_terms: bool  # or else the weights are the same for all of a sum's terms


def tiled(axes: Sequence[Axis], float_bytes: int) -> Callable[..., None] | None:
    """Gives a function of the four arrays' addresses, or None if no axis lies in one piece where vectors need it to."""
    axes = _merged([axis for axis in axes if axis.size > 1])
    kinds = {(1, 0, 0, 1): Vectors.COLUMNS, (1, 0, 1, 1): Vectors.BOTH, (0, 0, 1, 1): Vectors.TERMS}
    by_strides = {tuple(float_bytes * step for step in steps): kind for steps, kind in kinds.items()}
    along = next((axis for axis in axes if axis.strides in by_strides and axis.size >= _LEAST_LANES), None)
    if along is None:
        return None
    vectors, lanes = by_strides[along.strides], min(LANES * WORD // float_bytes, 1 << along.size.bit_length() - 1)
    axes.remove(along)

    def take(count: int, test: Callable[[Axis], bool]) -> list[Axis]:
        """Removes the longest axes that pass, and gives them with the very longest last."""
        chosen = sorted(filter(test, axes))[::-1][:count]
        for axis in chosen:
            axes.remove(axis)
        return [*[_NO_AXIS] * (count - len(chosen)), *chosen[::-1]]

    sums = [axis for axis in axes if not axis.is_in(TARGET)]
    weighs_terms = vectors is not Vectors.TERMS and bool(sums) and all(axis.is_in(WEIGHTS) for axis in sums)
    inner = take(_INNER_LOOPS - (vectors is Vectors.TERMS), lambda a: a in sums and a.is_in(WEIGHTS) == weighs_terms)
    (rows,) = take(1, lambda a: a.is_in(TARGET) and not a.is_in(SECOND) and not (weighs_terms and a.is_in(WEIGHTS)))
    if vectors is Vectors.TERMS:
        (columns,) = take(1, lambda axis: axis.is_in(TARGET) and not axis.is_in(FIRST))
        inner, across = [*inner, along], columns.size
    else:
        columns, across = along, -(-along.size // lanes)
    if len(axes) > _OUTER_LOOPS:
        return None
    outer = [*[_NO_AXIS] * (_OUTER_LOOPS - len(axes)), *sorted(axes, key=lambda axis: -abs(axis.strides[TARGET]))]
    shapes = _SHAPES if rows.size > 1 else ((1, 4), (1, 2))
    shape = min(shapes, key=lambda own: math.prod(n + -n % k for n, k in zip((rows.size, across), own, strict=True)))
    words = [word for axis in (*outer, columns, rows, *inner) for word in (axis.size, *axis.strides)]
    function = _function(Tile(vectors, float_bytes, lanes, *shape, weighs_terms))
    return partial(function, struct.pack(f"{len(words)}q", *words))


def _merged(axes: list[Axis]) -> list[Axis]:
    """Makes one axis of two where, in every array, the outer only goes on from the inner."""
    for outer, inner in permutations(axes, 2):
        if outer.strides == tuple(stride * inner.size for stride in inner.strides):
            axes.remove(outer)
            axes.remove(inner)
            return _merged([*axes, Axis(outer.size * inner.size, inner.strides)])
    return axes


@cache
def _function(tile: Tile) -> Callable[..., None]:
    with clock.paused():
        library = library_of(_Writer(tile).text())
    function: Any = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_int64] * len(ARRAYS))(library.address())
    function.library = library
    return function  # type: ignore[no-any-return]


class _Writer:
    """`Code` has only doubles, so this uses LLVM's own builder.

    A tile that would pass the end of an axis repeats its last row or column. All of a tile's entries are read before
    any is written, so a repeat only writes the same again.
    """

    def __init__(self, tile: Tile) -> None:
        self._tile, self._module = tile, ir.Module()
        self._float = ir.FloatType() if tile.float_bytes == 4 else ir.DoubleType()
        self._vector = ir.VectorType(self._float, tile.lanes)
        kind = ir.FunctionType(ir.VoidType(), [_INTEGER.as_pointer(), *[_INTEGER] * len(ARRAYS)])
        self._function = ir.Function(self._module, kind, "kernel")
        self._builder = ir.IRBuilder(self._function.append_basic_block())
        self._sums = {(r, c): self._builder.alloca(self._vector) for r in range(tile.rows) for c in range(tile.columns)}

    def text(self) -> str:
        builder, tile, (block, *starts) = self._builder, self._tile, self._function.args
        width = 1 + len(ARRAYS)
        words = [
            builder.load(builder.gep(block, [_INTEGER(k)])) for k in range((_OUTER_LOOPS + 2 + _INNER_LOOPS) * width)
        ]
        axes = [Axis(words[first], tuple(words[first + 1 : first + width])) for first in range(0, len(words), width)]
        *outer, columns, rows, middle, innermost = axes
        with ExitStack() as opened:
            for axis in outer:
                starts = self._moved(starts, axis, opened.enter_context(self._loop(axis.size)))
            lanes = 1 if tile.vectors is Vectors.TERMS else tile.lanes
            by_column = opened.enter_context(self._tiles(columns.size, tile.columns, lanes))
            by_row = opened.enter_context(self._tiles(rows.size, tile.rows, 1))
            places = {
                (r, c): self._moved(self._moved(starts, rows, by_row[r]), columns, by_column[c]) for r, c in self._sums
            }
            for total in self._sums.values():
                builder.store(self._vector(None), total)
            with self._loop(middle.size) as turn:
                self._add_terms(places, self._moved([_INTEGER(0)] * len(ARRAYS), middle, turn), innermost)
            self._store(places)
        builder.ret_void()
        return str(self._module)

    def _add_terms(self, places: dict[tuple[int, int], list[Any]], offsets: list[Any], axis: Axis) -> None:
        builder, lanes = self._builder, self._tile.lanes
        if self._tile.vectors is not Vectors.TERMS:
            with self._loop(axis.size) as turn:
                self._add_term(places, self._moved(offsets, axis, turn))
            return
        with self._loop(whole := builder.and_(axis.size, _INTEGER(-lanes)), lanes) as turn:
            self._add_term(places, self._moved(offsets, axis, turn))
        with builder.if_then(builder.icmp_signed("<", whole, axis.size)):
            last = builder.sub(axis.size, _INTEGER(lanes))
            repeats = self._spread(builder.trunc(builder.sub(whole, last), _LANE))
            are_new = builder.icmp_signed(">=", repeats.type(list(range(lanes))), repeats)
            self._add_term(places, self._moved(offsets, axis, last), are_new)

    def _add_term(self, places: dict[tuple[int, int], list[Any]], offsets: list[Any], are_new: Any = None) -> None:
        builder, tile = self._builder, self._tile

        @cache
        def operand(array: int, row: int, column: int) -> Any:
            is_scalar = array == WEIGHTS or (array == FIRST and tile.vectors is Vectors.COLUMNS)
            value = self._load(builder.add(places[row, column][array], offsets[array]), is_scalar)
            if array != (FIRST if tile.rows < tile.columns and tile.vectors is not Vectors.BOTH else SECOND):
                return self._spread(value) if is_scalar else value
            value = self._spread(value) if is_scalar else value
            value = builder.fmul(value, operand(WEIGHTS, 0, 0)) if tile.weighs_terms else value
            return value if are_new is None else builder.select(are_new, value, self._vector(None))

        # The shorter side's operands stay in registers while the longer side's pass through.
        for row, column in sorted(self._sums, key=lambda place: place[tile.rows < tile.columns]):
            first = operand(FIRST, row, column if tile.vectors is Vectors.BOTH else 0)
            total = self._sums[row, column]
            builder.store(self._times_plus(first, operand(SECOND, 0, column), builder.load(total)), total)

    def _store(self, places: dict[tuple[int, int], list[Any]]) -> None:
        builder, is_scalar, news = self._builder, self._tile.vectors is Vectors.TERMS, []
        for (row, column), addresses in places.items():
            total, weights = builder.load(self._sums[row, column]), places[row, column if is_scalar else 0][WEIGHTS]
            weight = self._float(1) if self._tile.weighs_terms else self._load(weights, True)
            total, weight = (self._across(total), weight) if is_scalar else (total, self._spread(weight))
            news.append(self._times_plus(total, weight, self._load(addresses[TARGET], is_scalar)))
        for new, addresses in zip(news, places.values(), strict=True):
            builder.store(new, builder.inttoptr(addresses[TARGET], new.type.as_pointer()), align=1)

    def _across(self, vector: Any) -> Any:
        """Adds up its lanes."""
        builder = self._builder
        while (half := vector.type.count // 2) > 0:
            masks = (ir.VectorType(_LANE, half)(list(range(first, first + half))) for first in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))
        return builder.extract_element(vector, _LANE(0))

    def _times_plus(self, a: Any, b: Any, addend: Any) -> Any:
        return self._builder.fadd(self._builder.fmul(a, b, flags=["contract"]), addend, flags=["contract"])

    def _load(self, address: Any, is_scalar: bool) -> Any:
        kind = self._float if is_scalar else self._vector
        return self._builder.load(self._builder.inttoptr(address, kind.as_pointer()), align=1)

    def _spread(self, scalar: Any) -> Any:
        builder, lanes = self._builder, self._tile.lanes
        vector = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _LANE(0))
        return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, lanes)(None))

    def _moved(self, addresses: Sequence[Any], axis: Axis, index: Any) -> list[Any]:
        pairs = zip(addresses, axis.strides, strict=True)
        return [self._builder.add(address, self._builder.mul(index, stride)) for address, stride in pairs]

    def _least(self, a: Any, b: Any) -> Any:
        return self._builder.select(self._builder.icmp_signed("<", a, b), a, b)

    @contextmanager
    def _tiles(self, size: Any, count: int, lanes: int) -> Iterator[list[Any]]:
        """Gives each tile's indexes along an axis. The last tile but one leaves the last at least a whole vector."""
        builder = self._builder

        def end_of(start: Any) -> Any:
            full = builder.add(start, _INTEGER(count * lanes))
            early = self._least(full, builder.sub(size, _INTEGER(lanes)))
            return builder.select(builder.icmp_signed("<", full, size), early, size)

        with self._loop(size, end_of) as start:
            last = builder.sub(end_of(start), _INTEGER(lanes))
            yield [self._least(builder.add(start, _INTEGER(k * lanes)), last) for k in range(count)]

    @contextmanager
    def _loop(self, past: Any, step: int | Callable[[Any], Any] = 1) -> Iterator[Any]:
        """Counts from 0, and takes at least one turn. The step may be a function that gives the next."""
        builder = self._builder
        before, body, after = builder.block, *(self._function.append_basic_block() for _ in range(2))
        builder.branch(body)
        builder.position_at_end(body)
        turn = builder.phi(_INTEGER)
        yield turn
        following = builder.add(turn, _INTEGER(step)) if isinstance(step, int) else step(turn)
        turn.add_incoming(_INTEGER(0), before)
        turn.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, past), body, after)
        builder.position_at_end(after)
