"""Cuts a schedule, at given sizes, into products of whole blocks of cells, in the order in which to take them.

A tensor's cells are numbered as in a rectangular array. A *product* has some instances of one equation: the same number
of *terms* for each of some *heads*, such that each factor's cells are evenly spaced along both. A factor is then a view
of its table, and nothing is ever gathered.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, axis_name
from deduce.schedule.forms import Form, variables_in
from deduce.schedule.ranks import Ranked, Step
from deduce.schedule.schedule import Schedule
from deduce.schedule.zones import Zone
from deduce.support import clock

Integers = NDArray[Any]

# In the subscripts of a product, the labels are capitals.
HEADS, TERMS, INPUTS = "h", "k", "b"
_MOST_POINTS = 1 << 23  # that are tried for the positions of one equation


class Unsuited(Exception):
    """The kernels serve these rules, or these sizes, better."""


class Cells(NamedTuple):
    """Evenly spaced cells of one tensor, with a count and a step along each of some axes."""

    tensor: Tensor
    first: int
    axes: str
    counts: tuple[int, ...]
    steps: tuple[int, ...]
    labels: str


class Product(NamedTuple):
    equation: int
    heads: slice  # among the cells that are finished together
    shape: tuple[int, int]  # the numbers of heads and of terms
    labels: str  # of the head
    factors: tuple[Cells, ...]
    summands: int  # of each entry of a head


class Finish(NamedTuple):
    """Some cells that need none of each other, and all that adds to them."""

    cells: Cells
    products: tuple[Product, ...]


class _Instances(NamedTuple):
    number: int
    equation: Equation
    cells: Integers  # [the head and then each factor, instance]


class MatrixPlan:
    """Raises Unsuited."""

    def __init__(self, schedule: Schedule, sizes: Mapping[str, int]) -> None:
        if schedule.has_cycles or schedule.rows or any(tensor.is_index for tensor in schedule.source.tensors.values()):
            raise Unsuited
        self._schedule, self._sizes, self.goal = schedule, sizes, schedule.goal
        self._copied = {t: own[0].body[0].tensor for t, own in schedule.definitions.items() if _is_copy(t, own)}
        equations = [equation for equation in schedule.equations if equation.head.tensor not in self._copied]
        points = [self._points(equation) for equation in equations]
        self.extents: dict[Tensor, tuple[int, ...]] = {}  # along the ordered axes
        for equation, own in zip(equations, points, strict=True):
            for access in equation.head, *equation.body:
                self._make_room(access, own)
        self.labels = {t: tuple(sizes[size] for size in t.sizes if size) for t in self.extents}
        instances = [
            _Instances(number, equation, np.stack([self._cells(a, own) for a in (equation.head, *equation.body)]))
            for number, (equation, own) in enumerate(zip(equations, points, strict=True))
        ]
        self.multiplications = self.entries_read = 0  # for one input
        self.finishes = [finish for group in self._needed(instances) for finish in self._finishes(*group)]
        if not self.finishes:
            raise Unsuited

    def _points(self, equation: Equation) -> dict[str, Integers]:
        """Gives the positions in each of an equation's instances."""
        labels, accesses = equation.sizes, (equation.head, *equation.body)
        valued = [access for access in equation.body if has_values(access.tensor)]
        if (
            any(access.use is not Use.FACTOR or access.tensor.role is Role.LIST for access in equation.body)
            or any(list(access.labels) != list(map(Form.of, variables_in(access.labels))) for access in accesses)
            or not labels.keys().isdisjoint(variables_in([*equation.tests, *equation.unequal]))
            or (not equation.head.cell and len(equation.head.labels) > 1)  # it may be the same for every input
            or equation.head.tensor.is_boolean
            or len(valued) > 2
        ):
            raise Unsuited
        known = {name: Form.of(size) for name, size in self._sizes.items()}
        tests = [t.replace(known) for t in self._schedule.domains.tests(equation) if labels.keys().isdisjoint(t.names)]
        names, zone = [name for name in equation.variables if name not in labels], Zone(tests)
        ends = [(0, -1) if zone.is_empty else (zone.least(Form.of(n)), zone.greatest(Form.of(n))) for n in names]
        if math.prod(last - first + 1 for first, last in ends) > _MOST_POINTS or any(first < 0 for first, _ in ends):
            raise Unsuited
        axes = [np.arange(int(first), int(last) + 1) for first, last in ends]
        grid: dict[str, Any] = dict(zip(names, np.ix_(*axes), strict=True))
        passes = np.ones([*map(len, axes)] or [1], bool)
        for test in tests:
            passes &= test.value(grid) >= 0
        for form in equation.unequal:
            passes &= form.replace(known).value(grid) != 0
        places = np.nonzero(passes)
        return {"": places[0]} | {name: axis[own] for name, axis, own in zip(names, axes, places, strict=False)}

    def _make_room(self, access: Access, points: Mapping[str, Any]) -> None:
        tensor = self._copied.get(access.tensor, access.tensor)
        if tensor.role is Role.ARRAY:
            shape = [self._sizes[name] for name in tensor.shape]
            if any(size and self._sizes[size] != own for size, own in zip(tensor.sizes, shape, strict=True)):
                raise Unsuited
            self.extents[tensor] = tuple(shape[axis] for axis in tensor.ordered)
            return
        indexes = [index.value(points) for index in access.cell]
        if any(np.min(own, initial=0) < 0 for own in indexes):
            raise Unsuited
        ends = [1 + int(np.max(own, initial=0)) for own in indexes]
        self.extents[tensor] = tuple(map(max, ends, self.extents.get(tensor, ends)))

    def _cells(self, access: Access, points: Mapping[str, Any]) -> Integers:
        cells = np.zeros(len(points[""]), np.int64)
        for index, extent in zip(access.cell, self.extents[self._source(access)], strict=True):
            cells = cells * extent + index.value(points)
        return cells

    def _source(self, access: Access) -> Tensor:
        return self._copied.get(access.tensor, access.tensor)

    def _needed(self, instances: Sequence[_Instances]) -> list[tuple[Tensor, list[_Instances]]]:
        """Groups the instances by the turn at which their heads are finished, and keeps those in proofs of the goal."""
        turns: dict[tuple[int, ...], tuple[Tensor, list[_Instances]]] = {}
        paths = dict(_paths(self._schedule.steps))
        for own in (own for own in instances if own.cells.size):
            tensor = own.equation.head.tensor
            indexes = np.unravel_index(own.cells[0], self.extents[tensor] or 1)
            names: dict[str, Any] = {**self._sizes, **dict(zip(map(axis_name, tensor.ordered), indexes, strict=False))}
            keys = np.stack([form.value(names) + np.zeros_like(own.cells[0]) for form in paths[tensor]])
            order = np.lexsort((own.cells[0], *keys[::-1]))
            for part in np.split(order, 1 + np.flatnonzero(np.diff(keys[:, order]).any(axis=0))):
                turn = turns.setdefault(tuple(keys[:, part[0]].tolist()), (tensor, []))
                turn[1].append(own._replace(cells=own.cells[:, part]))
        groups = [turns[key] for key in sorted(turns)]
        is_proved = {t: np.full(math.prod(extents), not t.is_derived) for t, extents in self.extents.items()}
        for tensor, group in groups:
            clock.check()
            for place, own in enumerate(group):
                has_factors = np.ones(own.cells.shape[1], bool)
                for access, cells in zip(own.equation.body, own.cells[1:], strict=True):
                    has_factors &= is_proved[self._source(access)][cells]
                group[place] = own._replace(cells=own.cells[:, has_factors])
                is_proved[tensor][group[place].cells[0]] = True
        is_needed = {t: np.full(math.prod(extents), t is self.goal) for t, extents in self.extents.items()}
        for tensor, group in reversed(groups):
            group[:] = [own._replace(cells=own.cells[:, is_needed[tensor][own.cells[0]]]) for own in group]
            for own in group:
                for access, cells in zip(own.equation.body, own.cells[1:], strict=True):
                    is_needed[self._source(access)][cells] = True
        return [(tensor, kept) for tensor, group in groups if (kept := [own for own in group if own.cells.size])]

    def _finishes(self, tensor: Tensor, group: Sequence[_Instances]) -> Iterator[Finish]:
        clock.check()
        heads = np.unique(np.concatenate([own.cells[0] for own in group]))
        while len(heads):
            gaps = np.diff(heads)
            count = 1 + (int(np.argmax(gaps != gaps[:1])) or len(gaps)) if len(gaps) else 1
            run, heads = heads[:count], heads[count:]
            products = []
            for own in group:
                cells = own.cells[:, (own.cells[0] >= run[0]) & (own.cells[0] <= run[-1])]
                products += [self._product(own, block, run) for block in _blocks(cells, run)]
            cells_of_run = Cells(tensor, int(run[0]), HEADS, (count,), (int(gaps[0]) if count > 1 else 0,), "")
            yield Finish(cells_of_run, tuple(products))

    def _product(self, own: _Instances, block: Integers, run: Integers) -> Product:
        equation, (_, heads, terms) = own.equation, block.shape
        letters = dict(zip(equation.sizes, ascii_uppercase, strict=False))
        size = {letters[name]: self._sizes[size] for name, size in equation.sizes.items()}

        def labels_of(access: Access) -> str:
            return "".join(letters[index.names[0]] for index in access.labels)

        factors = []
        for access, cells in zip(equation.body, block[1:], strict=True):
            along = zip((HEADS, TERMS), (heads, terms), _steps(cells), strict=True)
            axes, counts, steps = zip(*([own for own in along if own[2]] or [("", 1, 0)]), strict=True)
            names = "".join(axes)
            factors.append(
                Cells(
                    self._source(access),
                    int(cells[0, 0]),
                    names,
                    counts[: len(names)],
                    steps[: len(names)],
                    labels_of(access),
                )
            )
            self.entries_read += (
                math.prod(counts) * math.prod(map(size.__getitem__, labels_of(access))) * bool(names or access.cell)
            )
        first, labels = int(run.searchsorted(block[0, 0, 0])), labels_of(equation.head)
        self.multiplications += heads * terms * math.prod(size.values())
        summands = terms * math.prod(size[letter] for letter in size if letter not in labels)
        return Product(own.number, slice(first, first + heads), (heads, terms), labels, tuple(factors), summands)


def has_values(tensor: Tensor) -> bool:
    """Any other tensor's entries are only there or not."""
    return tensor.role not in (Role.POSITION, Role.FINAL)


def _is_copy(tensor: Tensor, equations: Sequence[Equation]) -> bool:
    """The kernels read an array from a table of their own, which is not needed here."""
    if tensor.role is not Role.PART or len(equations) != 1 or len(equations[0].body) != 1:
        return False
    equation, (source,) = equations[0], equations[0].body
    is_whole = list(source.at) == list(map(Form.of, source.variables)) and not (equation.tests or equation.unequal)
    return source.tensor.role is Role.ARRAY and source.use is Use.FACTOR and source.at == equation.head.at and is_whole


def _paths(steps: Sequence[Step]) -> Iterator[tuple[Tensor, tuple[Form, ...]]]:
    """Gives each tensor the forms in whose order its cells are finished: places in lists of steps, and ranks."""
    for place, step in enumerate(steps):
        if isinstance(step, Ranked):
            yield from ((t, (Form.of(place), step.forms[t], *rest)) for t, rest in _paths(step.steps))
        else:
            yield step, (Form.of(place),)


def _blocks(cells: Integers, run: Integers) -> Iterator[Integers]:
    """Cuts some instances, which are in order of their heads, into products: [head and factors, heads, terms]."""
    if not cells.size:
        return
    heads, counts = np.unique(cells[0], return_counts=True)
    first = run.searchsorted(heads[0])
    if (counts == counts[0]).all() and np.array_equal(heads, run[first : first + len(heads)]):
        block = cells.reshape(len(cells), len(heads), counts[0])
        if all(map(_is_view, block[1:])):
            yield block
            return
    middle = counts[: len(heads) // 2].sum() if len(heads) > 1 else counts[0] // 2
    yield from _blocks(cells[:, :middle], run)
    yield from _blocks(cells[:, middle:], run)


def _steps(cells: Integers) -> tuple[int, int]:
    heads, terms = cells.shape
    return int(cells[min(1, heads - 1), 0] - cells[0, 0]), int(cells[0, min(1, terms - 1)] - cells[0, 0])


def _is_view(cells: Integers) -> bool:
    """Says whether they are evenly spaced, and no two are the same unless all along an axis are."""
    (down, across), (heads, terms) = _steps(cells), cells.shape
    if (cells != cells[0, 0] + down * np.arange(heads)[:, None] + across * np.arange(terms)).any():
        return False
    common = math.gcd(down, across)
    return not (down and across) or abs(across) // common >= heads or abs(down) // common >= terms
