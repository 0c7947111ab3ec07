"""Writes the code that packs dense operands, and multiplies them in blocks that stay in registers.

Under `Total`, the labels of a packed cell share its greatest exponent, so a term costs one multiplication and one
addition. An entry far below that exponent is raised to a floor and never to zero. So a result is zero only if it is
absent, and one that is well above the floor has lost nothing. Any other is computed again, term by term.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from typing import NamedTuple

from attrs import evolve

from deduce.machine.arithmetic import Total, Value, power_of_two
from deduce.machine.code import LANES, WORD, Address, Counter, Integer, Variable, Vector
from deduce.provers.sweep.loops.nest import Pack, Packed, Product, Take, has_loop
from deduce.provers.sweep.tables.emit import Emitter, Point
from deduce.provers.sweep.tables.entries import Names
from deduce.provers.sweep.tables.layout import LINE
from deduce.provers.sweep.tables.vectors import transposed

_FLOOR = -300  # so that a product of three is still a normal double
_LEAST_SURE = 2.0**-200
_ROWS, _VECTORS_IN_A_ROW = 3, 4  # whose sums leave four of sixteen registers
_MOST_FACTORS = 256  # that are kept on the stack


class _Rows(NamedTuple):
    """The values of a second label that one block has."""

    label: str
    first: Integer
    last: Integer


def block_size(lanes: int) -> int:
    """Gives the labels in a block: enough for its sums to keep the processor's multipliers busy."""
    return 8 if lanes > 1 else 4 * LANES


def pack(emitter: Emitter, statement: Pack, point: Point) -> None:
    code, entries, target = emitter.code, emitter.entries, statement.target
    is_narrow, is_scaled = entries.width_of(target.value.tensor) == 1, isinstance(emitter.arithmetic, Total)
    *outer, last = statement.labels
    along, end = evolve(last, is_spread=is_narrow), emitter.ends(last, point)[1]
    top = _nothing(emitter)
    if is_scaled and not statement.finds_exponent:
        top = entries.place(target.exponent, point.names).vector(entries.width_of(target.exponent.tensor))
    elif is_scaled:
        tops = Variable(code, [code.constant(-math.inf, LANES)])
        with emitter.inside([*outer, along], point) as inner:
            exponent = entries.value(statement.source, inner.names)[1]
            if is_narrow:  # the padding may hold anything
                lanes = code.gathered([code.constant(lane).scalar() for lane in range(LANES)])
                exponent = lanes.compare("<=", (end - inner.names[last.name]).as_float()).choose(exponent, -math.inf)
            tops.set([exponent.at_least(tops.get()[0])])
        top = reduce(Vector.at_least, map(tops.get()[0].lane, range(LANES))) if is_narrow else tops.get()[0]
        entries.store(target.exponent, point.names, (top,))
    with emitter.inside(outer, point) as row:
        with emitter.inside([along], row) as inner:
            value = entries.value(statement.source, inner.names)
            if is_scaled:
                scaled = value[0] * power_of_two((value[1] - top).at_least(_FLOOR))
                value = (emitter.arithmetic.is_present(value).choose(scaled, 0),)
            entries.store(target.value, inner.names, value)
        if panel := entries.shapes[target.value.tensor].panel:
            with code.loop(end + 1, end + (panel - 1) - end % panel) as padding:
                entries.store(target.value, row.binding(last.name, padding).names, (_nothing(emitter),))


def multiply(emitter: Emitter, product: Product, point: Point) -> None:
    _Multiplication(emitter, product).write(point)


def _nothing(emitter: Emitter) -> Vector:
    return emitter.code.constant(0 if isinstance(emitter.arithmetic, Total) else -math.inf)


def _has_doubt(sums: Sequence[Vector]) -> Integer:
    """Taking one from its bits makes a 0 into a NaN, which a minimum passes over."""
    least = sums[0].code.constant(1)
    for vector in sums:
        least = vector.with_bits(("sub", 1)).at_most(least)
    return (least < _LEAST_SURE).any()


class _Multiplication:
    """A block is the sums for a few labels and for every input. Its vectors run along whichever needs fewer loads."""

    def __init__(self, emitter: Emitter, product: Product) -> None:
        self._emitter, self._product, self._code, self._entries = emitter, product, emitter.code, emitter.entries
        self._is_scaled, self._label = isinstance(emitter.arithmetic, Total), product.labels[product.blocked].name
        self._inputs = self._entries.width_of(product.assign.target.tensor)
        self._block = block_size(self._entries.width)
        self._row_bytes = self._block * self._inputs * WORD
        blocked = [operand.value.tensor for operand in product.operands if self._label in operand.value.variables]
        has_factor = any(isinstance(scope, Take) for scope in product.cells) or self._scales_cells
        is_shared = all(self._entries.width_of(tensor) == 1 for tensor in blocked)
        self._is_along_labels = self._inputs == 1 or (is_shared and not has_factor)
        # An outer product summed over all cells outgrows the cache, so its blocks have rows that share their loads.
        *others, innermost = product.labels
        is_outer = bool(others) and innermost.name == self._label and self._are_apart(others[-1].name, self._label)
        is_long = self._scales_cells and not product.assign.target.cell
        self._across = others[-1] if is_outer and is_long else None

    def _are_apart(self, one: str, other: str) -> bool:
        """Says whether each operand has one of these labels."""
        has = [[name in operand.value.variables for name in (one, other)] for operand in self._product.operands]
        return sorted(has) == [[False, True], [True, False]]

    @property
    def _scales_cells(self) -> bool:
        """Whether the terms come from several pairs of cells, whose exponents differ."""
        return self._is_scaled and has_loop(self._product.cells)

    def write(self, point: Point) -> None:
        emitter, code, product, inputs = self._emitter, self._code, self._product, self._inputs
        top = Variable(code, [code.constant(-math.inf, inputs)])
        if self._is_scaled:
            with emitter.inside(product.cells, point) as cell:
                top.set([self._exponent(cell).at_least(top.get()[0])])
        if self._scales_cells:
            self._keep_factors(point, top.get()[0])
        self._results = code.buffer(_ROWS * self._block * inputs)
        self._exponents = code.buffer(self._block * inputs)  # of one row's results, or else first that of them all
        self._exponents.store(top.get()[0].widened(LANES))
        last = emitter.ends(product.labels[product.blocked], point)[1]
        outer, inner = product.labels[: product.blocked], product.labels[product.blocked + 1 :]
        with emitter.inside(outer[:-1] if self._across else outer, point) as around, self._rows(around) as rows:
            with code.loop(0, last, self._block) as start, emitter.inside(inner, around) as row:
                block = row.binding(self._label, start)
                if inner:
                    self._fetch_next(block, inner[-1].name)
                self._write_block(block, rows, last.least(start + (self._block - 1)), top.get()[0])

    @contextmanager
    def _rows(self, point: Point) -> Iterator[_Rows | None]:
        if self._across is None:
            yield None
            return
        last = self._emitter.ends(self._across, point)[1]
        with self._code.loop(0, last, _ROWS) as first:
            yield _Rows(self._across.name, first, last.least(first + (_ROWS - 1)))

    def _write_block(self, point: Point, rows: _Rows | None, end: Integer, top: Vector) -> None:
        code, start, inputs = self._code, point.names[self._label], self._inputs
        has_doubt = self._fill(point, rows, top)
        with code.loop(rows.first, rows.last) if rows else nullcontext(code.integer(0)) as number:
            row = point.binding(rows.label, number) if rows else point
            results = self._results + (number - rows.first) * self._row_bytes if rows else self._results
            if self._is_scaled:
                with code.when(has_doubt, likely=False):
                    self._mend(results, row, end, top)
            with code.loop(start, end) if inputs > 1 else self._entries.spread(self._label, start, end) as label:
                offset = (label - start) * (inputs * WORD)
                value: Value = ((results + offset).vector(LANES),)
                if self._is_scaled:
                    value = self._unpacked(value[0], (self._exponents + offset * has_doubt.widened()).vector(LANES))
                self._emitter.put(self._product.assign, row.binding(self._label, label), [value], are_settled=True)
        if self._is_scaled:
            with code.when(has_doubt, likely=False):
                self._exponents.store(top.widened(LANES))

    def _fill(self, point: Point, rows: _Rows | None, top: Vector) -> Integer:
        """Stores a block's sums, and says whether any is in doubt. One that has rows takes a few labels at a time."""
        doubts = Counter(self._code)
        code, start, vectors = self._code, point.names[self._label], self._row_bytes // (LANES * WORD)
        names = [{rows.label: rows.last.least(rows.first + k)} for k in range(_ROWS)] if rows else [{}]
        at_once = min(vectors, _VECTORS_IN_A_ROW) if rows else vectors
        with code.loop(0, vectors - 1, at_once) if at_once < vectors else nullcontext(code.integer(0)) as first:
            sums = self._sums(point.binding(self._label, start + first), names, at_once, top)
            offsets = (
                k * self._row_bytes + number * LANES * WORD for k in range(len(names)) for number in range(at_once)
            )
            for offset, vector in zip(offsets, sums, strict=True):
                (self._results + first * (LANES * WORD) + offset).store(vector)
            if self._is_scaled:
                doubts.set(_has_doubt(sums).choose(1, doubts.now))
        return doubts.now != 0

    def _keep_factors(self, point: Point, top: Vector) -> None:
        """Every block has the same ones, so the first few are worked out once."""
        code, count = self._code, Counter(self._code)
        self._factors = code.buffer(_MOST_FACTORS * self._inputs)
        with (
            self._emitter.inside(self._product.cells, point) as cell,
            code.when((number := count.take()) < _MOST_FACTORS),
        ):
            (self._factors + number * (self._inputs * WORD)).store(self._scale(cell, top).widened(self._inputs))

    def _mend(self, results: Address, row: Point, end: Integer, top: Vector) -> None:
        """Gives each result an exponent, and computes those in doubt term by term, a few labels at once.

        The others stay as they are, so that no input's last digits depend on the inputs beside it.
        """
        code, emitter, start = self._code, self._emitter, row.names[self._label]
        width = LANES * self._inputs
        with self._entries.spread(self._label, start, end, is_abreast=self._inputs > 1) as label:
            mantissas, exponents = (own + (label - start) * (self._inputs * WORD) for own in (results, self._exponents))
            exponents.store(top.widened(width))
            parts = [(mantissas + number * LANES * WORD).vector(LANES) for number in range(self._inputs)]
            with code.when(_has_doubt(parts)):
                with code.without_looking():
                    value = emitter.total(self._product.assign, row.binding(self._label, label))[0]
                mantissa, exponent = emitter.arithmetic.settled(value)
                sums = mantissas.vector(width)
                is_doubtful = (sums > 0) & (sums < _LEAST_SURE)
                mantissas.store(is_doubtful.choose(mantissa, sums))
                exponents.store(is_doubtful.choose(exponent, top))

    def _fetch_next(self, point: Point, name: str) -> None:
        """Blocks that are written in turn lie far apart, so the processor cannot foresee the next."""
        target, names = self._product.assign.target, point.binding(name, point.names[name] + 1).names
        place = self._entries.place(target, names)
        for offset in range(0, self._block * self._entries.shapes[target.tensor].entry_bytes, LINE):
            (place + offset).prefetch()

    def _exponent(self, cell: Point) -> Vector:
        places = [(self._entries.place(x.exponent, cell.names), x.exponent.tensor) for x in self._product.operands]
        a, b = (place.vector(self._entries.width_of(tensor)) for place, tensor in places)
        return a + b + cell.product[1] if cell.product else a + b

    def _sums(self, point: Point, rows: Sequence[Names], count: int, top: Vector) -> Sequence[Vector]:
        """Gives the first vectors of each row, which has the labels in order, and the inputs in order within each."""
        emitter, product = self._emitter, self._product
        sums = Variable(self._code, [_nothing(emitter).widened(LANES)] * (len(rows) * count))
        cells = Counter(self._code)
        with self._code.without_looking(), emitter.inside(product.cells, point) as cell:
            factor = self._factor(cell, top, cells.take())
            with emitter.inside(product.summed, cell) as inner:
                a, b = sorted(
                    (self._in_rows(operand, inner, rows, count) for operand in product.operands),
                    key=lambda v: len(set(v)),
                )
                if factor:
                    scaled = {x: x * factor if self._is_scaled else x + factor for x in dict.fromkeys(a)}
                    a = [scaled[x] for x in a]
                terms = zip(a, b, sums.get(), strict=True)
                if self._is_scaled:
                    sums.set([x.times_plus(y, old) for x, y, old in terms])
                else:
                    sums.set([x.plus_on_multipliers(y).at_least(old) for x, y, old in terms])
        vectors = sums.get()
        if self._inputs == 1 or not self._is_along_labels:
            return vectors
        return [row for first in range(0, len(vectors), LANES) for row in transposed(vectors[first : first + LANES])]

    def _factor(self, cell: Point, top: Vector, number: Integer) -> Vector | None:
        """Gives what all the terms from one pair of cells are multiplied by."""
        if not self._scales_cells:
            return cell.product[0] if cell.product else None
        factor = Variable(self._code, [self._code.constant(0, self._inputs)])
        with self._code.either(number < _MOST_FACTORS, likely=True) as (then, otherwise):
            with then:
                factor.set([(self._factors + number * (self._inputs * WORD)).vector(self._inputs)])
            with otherwise:
                factor.set([self._scale(cell, top)])
        return factor.get()[0]  # type: ignore[no-any-return]

    def _scale(self, cell: Point, top: Vector) -> Vector:
        scale = power_of_two((self._exponent(cell) - top).at_least(_FLOOR))
        if not cell.product:
            return scale
        return self._emitter.arithmetic.is_present(cell.product).choose(scale * cell.product[0], 0)

    def _in_rows(self, operand: Packed, point: Point, rows: Sequence[Names], count: int) -> list[Vector]:
        def in_row(names: Names) -> list[Vector]:
            return self._operand(operand, evolve(point, names={**point.names, **names}))[:count]

        if rows[0].keys().isdisjoint(operand.value.variables):
            return in_row({}) * len(rows)
        return [vector for names in rows for vector in in_row(names)]

    def _operand(self, operand: Packed, point: Point) -> list[Vector]:
        """Gives its vector for each of the block's sums. Those that are the same are loaded once."""
        place, width = self._entries.place(operand.value, point.names), self._entries.width_of(operand.value.tensor)
        is_blocked, groups = self._label in operand.value.variables, self._block // LANES
        if not self._is_along_labels and is_blocked:
            return [(place + label * width * WORD).vector(width) for label in range(self._block)]
        if not self._is_along_labels:
            return [place.vector(width)] * self._block
        if is_blocked:
            rows = [(place + group * LANES * WORD).vector(LANES) for group in range(groups)]
            return [row for row in rows for _ in range(self._inputs)]
        return [(place + lane * WORD).vector() for lane in range(width)] * (groups * self._inputs // width)

    def _unpacked(self, result: Vector, exponent: Vector) -> Value:
        """A value that is to be added to another need not be normalised first."""
        arithmetic = self._emitter.arithmetic
        assert isinstance(arithmetic, Total)
        value = (result, exponent) if self._product.assign.adds else arithmetic.normalised((result, exponent))
        return arithmetic.only(result > 0, value)
