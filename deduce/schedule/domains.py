"""Finds the cells in which each tensor can have items, as tests on differences such as 0 <= I < J <= n.

*Supply* runs from the inputs up, and bounds what can be proved. *Demand* runs down, and bounds what is needed. It is
applied only to the parts of rules, and to relations that supply leaves without end, so a chart holds every item of the
user's own relations that it can.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from attrs import evolve, frozen

from deduce.schedule.equations import LEAST_LENGTHS, Access, Equation, NoSweep, Role, Tensor, Use, axis_name, placed
from deduce.schedule.forms import Form, variables_in
from deduce.schedule.zones import Zone

# A bound that has moved this often is taken to move for ever. Later rounds win back what that gives away.
_MOVES_BEFORE_WIDENING, _NARROWING_ROUNDS = 4, 3


@frozen
class Domains:
    """`cells` has the tests on each tensor's ordered axes. A tensor that it lacks has no items."""

    parameters: tuple[str, ...]  # the lengths and sizes that those tests may name
    given: tuple[Form, ...]  # what holds of all lengths and sizes
    cells: Mapping[Tensor, tuple[Form, ...]]
    partial: frozenset[Tensor] = frozenset()  # those that have only the cells that are needed

    def within(self, access: Access) -> list[Form]:
        """Gives the tests under which an entry lies inside its tensor."""
        tensor = access.tensor
        return list(_within(access.at, self.cells[tensor], tensor.sizes, tensor.shape, tensor.role is Role.FINAL))

    def tests(self, equation: Equation) -> list[Form]:
        """Gives all the tests that an instance of the equation must pass."""
        needed = [equation.head, *(access for access in equation.body if access.use is not Use.ABSENT)]
        return [*equation.tests, *(test for access in needed for test in self.within(access))]

    def zone(self, equation: Equation) -> Zone:
        return Zone([*self.given, *self.tests(equation)])

    def pruned(self, equations: Iterable[Equation]) -> list[Equation]:
        """Drops the equations that have no instances, and the negations of tensors that have no items."""
        kept = []
        for equation in equations:
            body = tuple(a for a in equation.body if a.use is not Use.ABSENT or a.tensor in self.cells)
            equation = evolve(equation, body=body)
            has_items = all(access.tensor in self.cells for access in (equation.head, *body))
            if has_items and Form() not in equation.unequal and not self.zone(equation).is_empty:
                kept.append(equation)
        return kept


@lru_cache(4096)
def _within(
    at: tuple[Form, ...], cell: tuple[Form, ...], sizes: tuple[str | None, ...], shape: tuple[str, ...], is_final: bool
) -> tuple[Form, ...]:
    tests = [placed(test, at) for test in cell]
    for index, size in zip(at, sizes, strict=True):
        tests += [index, Form.of(size) - 1 - index] if size else []
    tests += [Form.of(size) - 1 - index for index, size in zip(at, shape, strict=False)]
    if is_final:
        tests += [index - least for index, least in zip(at, LEAST_LENGTHS, strict=False)]
    return tuple(tests)


def extended(known: Domains, equations: Sequence[Equation], query: Tensor | None = None) -> Domains:
    """Adds the domains of the tensors that the equations define. Raises NoSweep if one has no end.

    All of a query's items are needed, though no rule reads them.
    """
    unknown = [equation for equation in equations if equation.head.tensor not in known.cells]
    supply = _least_solution(known, lambda cells: _supplied(evolve(known, cells=cells), unknown))
    is_whole = {tensor: tensor.role is Role.RELATION and is_bounded(tensor, cell) for tensor, cell in supply.items()}
    roots = evolve(known, cells={**known.cells, **{t: cell for t, cell in supply.items() if is_whole[t]}})
    wanted = {tensor: cell for tensor, cell in supply.items() if not is_whole[tensor]}
    if query is not None and query in wanted:
        raise NoSweep("nothing bounds the numbers in the query's answers")
    demand = _least_solution(roots, lambda cells: _demanded(evolve(known, cells=cells), wanted, equations))
    for equation in unknown:
        tensor = equation.head.tensor
        if tensor in demand and not is_bounded(tensor, demand[tensor]):
            raise NoSweep(f"nothing bounds the numbers in {tensor.name}, which {equation.name} proves")
    return evolve(known, cells={**roots.cells, **demand}, partial=known.partial.union(wanted))


def is_bounded(tensor: Tensor, cell: Sequence[Form]) -> bool:
    """Says whether every ordered axis has both ends, once the lengths and sizes are known."""
    zone = Zone(cell)
    parameters = list(dict.fromkeys(name for test in cell for name in test.names if name[0].islower()))
    names = map(axis_name, tensor.ordered)
    return all(len({test.coefficient(name) for test in zone.bounds(name, parameters)}) == 2 for name in names)


_Cells = Mapping[Tensor, tuple[Form, ...]]
_Images = Iterator[tuple[Access, Zone]]


def _supplied(domains: Domains, equations: Sequence[Equation]) -> _Images:
    for equation in equations:
        if (zone := _body_zone(domains, domains.cells, equation, ())) is not None:
            yield equation.head, zone


def _demanded(domains: Domains, supply: _Cells, equations: Sequence[Equation]) -> _Images:
    cells = {**domains.cells, **supply}
    for equation in equations:
        head, wanted = equation.head, [access for access in equation.body if access.tensor in supply]
        if wanted and head.tensor in domains.cells:
            zone = _body_zone(domains, cells, equation, map(head.placed, domains.cells[head.tensor]))
            for access in wanted if zone is not None else ():
                assert zone is not None
                is_negated = access.use is Use.ABSENT
                yield access, zone.having(*map(access.placed, supply[access.tensor])) if is_negated else zone


def _body_zone(domains: Domains, cells: _Cells, equation: Equation, more: Iterable[Form]) -> Zone | None:
    needed = [access for access in equation.body if access.use is not Use.ABSENT]
    if any(access.tensor not in cells for access in needed):
        return None
    tests = [access.placed(test) for access in needed for test in cells[access.tensor]]
    return Zone([*domains.given, *equation.tests, *tests, *more], [*domains.parameters, *equation.variables])


def _least_solution(known: Domains, images: Callable[[_Cells], _Images]) -> dict[Tensor, tuple[Form, ...]]:
    """Grows the unknown domains until each holds all its images."""
    parameters = [Form.of(0), *map(Form.of, known.parameters)]
    tables: dict[Tensor, Any] = {}
    cells: dict[Tensor, tuple[Form, ...]] = {}

    def hulls() -> dict[Tensor, Any]:
        found: dict[Tensor, Any] = {}
        for access, zone in images({**known.cells, **cells}):
            if not zone.is_empty:
                table = Zone(zone.tests, [*known.parameters, *access.variables]).differences(
                    [*parameters, *access.cell]
                )
                found[access.tensor] = np.maximum(found.get(access.tensor, table), table)
        return found

    def keep(tensor: Tensor, table: Any) -> None:
        names = [*known.parameters, *map(axis_name, tensor.ordered)]
        tests = Zone.tabulated(names, table).projected(names)
        tables[tensor], cells[tensor] = table, tuple(test for test in tests if variables_in([test]))

    moves: Counter[Tensor] = Counter()
    while grown := {t: table for t, table in hulls().items() if t not in tables or (table > tables[t]).any()}:
        for tensor, table in grown.items():
            moves[tensor] += 1
            before = tables.get(tensor, table)
            keep(
                tensor, np.where(table > before, math.inf if moves[tensor] > _MOVES_BEFORE_WIDENING else table, before)
            )
    for _ in range(_NARROWING_ROUNDS * any(count > _MOVES_BEFORE_WIDENING for count in moves.values())):
        for tensor, table in hulls().items():
            keep(tensor, np.minimum(table, tables[tensor]))
    return cells
