"""Divides clauses into pieces, until all the instances of each are of one kind: seeds, say, or extensions."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import product

import numpy as np
from attrs import evolve

from deduce.schedule.domains import Domains
from deduce.schedule.equations import LENGTHS, Access, Equation, NoSweep, Tensor, Use
from deduce.schedule.forms import Form, equal
from deduce.schedule.rows import Integers, Piece, anchor_of, end_of
from deduce.schedule.zones import Zone


class Kind(Enum):
    SEED = auto()
    EDGE = auto()
    LOOP = auto()  # an edge that stays in a cycle of labels. Those are set apart once the labels have an order
    EXTENSION = auto()
    POINT = auto()
    GOAL = auto()


class Divider:
    """With `keeps_all`, even the pieces that have no instances are kept."""

    def __init__(self, wide: Tensor, narrow: Tensor, domains: Domains, labels: int, *, keeps_all: bool) -> None:
        self._wide = wide
        self._narrow = narrow
        self._domains = domains
        self._labels = labels
        self._keeps_all = keeps_all
        self._forwards = 1 if wide.row_axis == 1 else -1  # the way that the anchor moves

    def by_kind(self, clauses: Sequence[Piece]) -> dict[Kind, list[Piece]]:
        """Raises NoSweep."""
        kinds: dict[Kind, list[Piece]] = {kind: [] for kind in Kind}
        for usable in self._usable([piece for clause in clauses for piece in self._by_width(clause)]):
            for piece in self._by_anchor(usable):
                kinds[self._kind(piece)].append(piece)
        return kinds

    def _by_width(self, piece: Piece) -> Iterator[Piece]:
        """Divides a clause by which of its items are narrow."""
        equation = piece.equation
        instances, others = equation.body[0], equation.body[1 + piece.items :]
        for chosen in product(*map(self._widths, piece.labelled[1:])):
            body = evolve(equation, body=(instances, *(access for access, _ in chosen), *others))
            body = body.having(*(test for _, tests in chosen for test in tests))
            self._require_head_inside(body)
            for head, tests in self._widths(equation.head):
                if self._is_possible(divided := evolve(body, head=head).having(*tests)):
                    yield evolve(piece, equation=divided.simplified())

    def _widths(self, item: Access) -> list[tuple[Access, tuple[Form, ...]]]:
        """Gives an item as each tensor may have it, with the tests that put it there."""
        if not item.at:
            return [(item, ())]
        narrow = Access(self._narrow, item.at[:2], item.use)
        if len(item.at) == 2:
            return [(narrow, ())]
        _, start, end = item.at
        return [(evolve(item, tensor=self._wide), (end - start - 1,)), (narrow, equal(start, end))]

    def _require_head_inside(self, equation: Equation) -> None:
        zone, ends = self._zone(equation, ()), equation.head.at[1:]
        inside = [ends[0], ends[-1] - ends[0], Form.of(LENGTHS[0]) - ends[-1]] if ends else []
        if not zone.is_empty and not all(map(zone.implies, inside)):
            raise NoSweep(f"the head of {equation.name} may end before it starts, or lie outside the input")

    def _usable(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Keeps the instances whose items can all be as wide or as narrow as their piece says."""
        can_be = {tensor: np.zeros(self._labels, bool) for tensor in (self._wide, self._narrow)}

        def possible(piece: Piece) -> Integers:
            codes = piece.instances.codes
            columns = [can_be[item.tensor][codes[:, column]] for column, item in enumerate(piece.labelled[1:], 1)]
            return np.logical_and.reduce([np.ones(len(codes), bool), *columns])

        known = -1
        while known < (known := sum(int(marks.sum()) for marks in can_be.values())):
            for piece in pieces:
                if piece.equation.head.at:
                    can_be[piece.equation.head.tensor][piece.instances.codes[possible(piece), 0]] = True
        return [piece.only(chosen) for piece in pieces if (chosen := possible(piece)).any() or self._keeps_all]

    def _by_anchor(self, piece: Piece, place: int = 1) -> Iterator[Piece]:
        """Divides a piece, so that each item always has the head's anchor or never, and likewise the head's span."""
        equation, head = piece.equation, piece.equation.head
        if place > piece.items or not head.at:
            yield evolve(piece, equation=equation.simplified())
            return
        item, cases = equation.body[place], []
        leads = [anchor_of(head) - anchor_of(item)]  # by how much the item is finished before the head
        if item.tensor is head.tensor is self._wide:
            leads.append(end_of(item) - end_of(head))
        for lead in (Form.sum([(self._forwards, lead)]) for lead in leads):
            if self._is_possible(equation.having(-lead - 1)):
                raise NoSweep(f"no order of spans finishes all the items of {equation.name} before its head")
            cases.append(equation.having(lead - 1))
            equation = equation.having(*equal(lead, Form()))
        for case in filter(self._is_possible, (*cases, equation)):
            yield from self._by_anchor(evolve(piece, equation=case), place + 1)

    def _kind(self, piece: Piece) -> Kind:
        head = piece.equation.head
        if head.tensor is not self._wide:
            return Kind.POINT if head.tensor is self._narrow else Kind.GOAL
        match piece.at_anchor(self._wide):
            case []:
                return Kind.SEED
            case [trigger]:
                return Kind.EDGE if end_of(piece.labelled[trigger]) == end_of(head) else Kind.EXTENSION
        raise NoSweep(f"{piece.equation.name} joins two spans that share an end with its head")

    def _is_possible(self, equation: Equation) -> bool:
        return not self._zone(equation, [equation.head]).is_empty

    def _zone(self, equation: Equation, also: Sequence[Access]) -> Zone:
        """Gives what is known where the body's items exist, and these too."""
        present = [*also, *(access for access in equation.body[1:] if access.use is not Use.ABSENT)]
        bounds = (test for access in present for test in self._domains.within(access))
        return _zone_of((*self._domains.given, *equation.tests, *bounds))


@lru_cache(4096)
def _zone_of(tests: tuple[Form, ...]) -> Zone:
    return Zone(tests)
