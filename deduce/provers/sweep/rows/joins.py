"""Turns the equations over rows into nests. A *join* visits an equation's instances, given some part of them."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve, frozen

from deduce.provers.sweep.loops.lowering import bound_by, with_lists
from deduce.provers.sweep.loops.nest import For, Scope, Take
from deduce.provers.sweep.loops.scopes import Context, loops
from deduce.schedule.domains import Domains
from deduce.schedule.equations import LENGTHS, Access, Equation, Role, Tensor, Use, whole
from deduce.schedule.forms import Form, variables_in
from deduce.schedule.rows import Rows, anchor_of, end_of
from deduce.schedule.schedule import Schedule
from deduce.schedule.zones import Zone

# What a join may be given: the label, the anchor and the end of its trigger or of its head.
LABEL, ANCHOR, END = GIVEN = "Given", "Anchor", "End"
_N = Form.of(LENGTHS[0])


@frozen
class Join:
    """The scopes take the whole body but for the trigger."""

    equation: Equation
    scopes: tuple[Scope, ...]
    trigger: Access | None = None

    @property
    def serial(self) -> Form:
        """The number of an edge in a cycle, or of a term of a narrow item."""
        return self.equation.body[0].at[-1]


@frozen
class Extension:
    """An extension, split so that the part which does not depend on the anchor is done once for all anchors.

    For a trigger's label and end, that part is a list of *moves*. Each adds one finished row or a single value,
    times a weight, to a row of the head. What depends on the anchor has no labels, and is done once for a whole span.
    """

    near: tuple[Scope, ...]  # on the trigger's own span
    far: tuple[Scope, ...]  # on the head's end too; if there are any, they visit each such end
    listing: tuple[Scope, ...]
    source: Access | None  # the row, which the listing does not take
    is_reversible: bool  # its only factors are the instance, the trigger and the row


@frozen
class Guided:
    """A join from any wide item, for the agenda. Its scopes leave out `source`, a row that ends with the head."""

    join: Join
    source: Access | None


class Joins:
    def __init__(self, schedule: Schedule) -> None:
        assert schedule.rows
        self.rows: Rows = schedule.rows
        rows, self._nothing = self.rows, Access(schedule.goal, ())
        # The same items in rows from their other ends, which only the agenda keeps.
        self.mirror = evolve(rows.wide, row_axis=2 if rows.is_mirrored else 1)
        cells = {**schedule.domains.cells, self.mirror: schedule.domains.cells[rows.wide]}
        self._domains: Domains = evolve(schedule.domains, cells=cells)

    def given(self, tensor: Tensor) -> Access:
        """Gives the item whose indexes a join is given."""
        return Access(tensor, tuple(map(Form.of, _in_order(whole(tensor)))))

    def at_anchor(self, equation: Equation) -> Join:
        equation = _named(equation, {ANCHOR: anchor_of(equation.head)})
        return Join(equation, self._scopes(equation, self._context(ANCHOR)))

    def anywhere(self, equation: Equation) -> Join:
        return Join(equation, self._scopes(equation, self._context()))

    def of_head(self, equation: Equation) -> Join:
        equation = _named(equation, _indexes(equation.head))
        return Join(equation, self._scopes(equation, self._context(item=equation.head)))

    def triggered(self, equation: Equation, place: int | None = None) -> Join:
        """The trigger is the item at this place in the body, or else the wide one at the head's anchor."""
        place = place or equation.body.index(self.rows.at_anchor(equation, self.rows.wide)[0])
        equation, trigger = _with_trigger(equation, place)
        rest = evolve(equation, body=equation.body[:place] + equation.body[place + 1 :])
        return Join(equation, self._scopes(rest, self._context(item=trigger)), trigger)

    def in_moves(self, extension: Join) -> Extension | None:
        """Is None if the anchor has a say in which labels are joined."""
        equation, trigger, domains = extension.equation, extension.trigger, self._domains
        assert trigger
        context, body = self._context(item=trigger), _without(equation.body, trigger)
        tests = self._needed(evolve(equation, body=body), context)
        far_end = [name for name in end_of(equation.head).names if name not in GIVEN]
        rest = _Parts(body, tests, equation.unequal)
        near, rest = rest.divided([ANCHOR, END])
        if source := self._sole_row(rest.divided([ANCHOR, END, *far_end])[1], equation.head, far_end):
            far, rest = evolve(rest, body=_without(rest.body, source)).divided([ANCHOR, END, *far_end])
        else:
            far, rest = rest.divided([ANCHOR, END, *far_end], needs=ANCHOR)
        listing = rest.equation(self._nothing).having(*_anchored(source))
        if ANCHOR in listing.variables or ANCHOR in end_of(equation.head).names:
            return None
        # All that a move reads must be finished when the first anchor asks for it.
        zone = Zone([*context.facts, *near.tests, *domains.tests(listing)])
        forwards = -1 if self.rows.is_mirrored else 1
        items = [access for access in body if access.tensor in (self.rows.wide, self.rows.narrow)]
        if not all(
            zone.implies(Form.sum([(forwards, anchor_of(a) - ANCHOR)], -1)) for a in items if a not in near.body
        ):
            return None
        ends = Context((*domains.given, Form.of(END), _N - END, *domains.within(trigger)[-2:]), (LABEL, END))
        if not source:  # the tests that were dropped still say where the head can end
            listing = listing.having(end_of(equation.head), _N - end_of(equation.head))
        far_head = evolve(equation.head, at=(Form.of(LABEL), *equation.head.at[1:]))
        far_loop = far.equation(far_head).having(Form.sum([(forwards, end_of(equation.head) - END)], -1))
        factors = [
            a for a in body[1:] if a.use is Use.FACTOR and a is not source and a.tensor.role is not Role.POSITION
        ]
        return Extension(
            self._scopes(near.equation(self._nothing), context),
            self._scopes(far_loop, context) if far.body or far.tests or far.unequal else (),
            self._scopes(listing, ends),
            source,
            not factors and trigger.use is Use.FACTOR,
        )

    def guided(self, equation: Equation, place: int) -> Guided:
        """Reads each other item from whichever of its ends is known first."""
        equation, trigger = _with_trigger(equation, place)
        context, body = self._context(item=trigger), list(_without(equation.body, trigger))
        known = bound_by(
            _order(evolve(equation, body=tuple(a for a in body if a.tensor.row_axis is None)), context, ()), context
        )
        waiting = [k for k, access in enumerate(body) if access.tensor.row_axis]
        while waiting:
            k = max(waiting, key=lambda k: any(known.issuperset(end.names) for end in body[k].at[1:]))
            if not known.issuperset(anchor_of(body[k]).names):
                body[k] = evolve(body[k], tensor=self.mirror)
            known.update(body[k].variables)
            waiting.remove(k)
        rest = evolve(equation, body=tuple(body))
        parts = _Parts(rest.body, self._needed(rest, context), rest.unequal)
        for tensor in (self.rows.wide, self.mirror) if equation.head.at else ():
            head = evolve(equation.head, tensor=tensor)
            far_end = [name for name in end_of(head).names if name not in (*GIVEN, *anchor_of(head).names)]
            if source := self._sole_row(parts, head, far_end):
                listing = evolve(parts, body=_without(parts.body, source)).equation(self._nothing)
                listing = listing.having(*_anchored(source), *_anchored(head))
                return Guided(Join(evolve(equation, head=head), self._scopes(listing, context), trigger), source)
        return Guided(Join(equation, self._scopes(rest, context), trigger), None)

    def _sole_row(self, parts: "_Parts", head: Access, far_end: Sequence[str]) -> Access | None:
        """Finds a wide factor that ends where the head does, if nothing else depends on that end."""
        users = [access for access in parts.body if not set(far_end).isdisjoint(access.variables)]
        if len(users) != 1 or not set(far_end).isdisjoint(variables_in([*parts.tests, *parts.unequal])):
            return None
        (row,) = users
        is_aligned = row.tensor is head.tensor and end_of(row) == end_of(head)
        return row if is_aligned and row.use is Use.FACTOR and set(far_end).isdisjoint(anchor_of(row).names) else None

    def _needed(self, equation: Equation, context: Context) -> tuple[Form, ...]:
        """Gives the tests that do not follow from the others, once the body's entries exist."""
        given = [*context.facts, *self._domains.tests(evolve(equation, head=self._nothing, tests=()))]
        tests = sorted(equation.tests, key=lambda test: ANCHOR not in test.names)
        for test in tests.copy():
            if Zone([*given, *(other for other in tests if other != test)]).implies(test):
                tests.remove(test)
        return tuple(tests)

    def _context(self, *positions: str, item: Access | None = None) -> Context:
        known = _indexes(item) if item else {name: Form.of(name) for name in positions}
        facts = (
            self._domains.within(self.given(item.tensor))
            if item
            else [t for p in positions for t in (Form.of(p), _N - p)]
        )
        return Context((*self._domains.given, *facts), tuple(known))

    def _scopes(self, equation: Equation, context: Context) -> tuple[Scope, ...]:
        order = _order(equation, context, equation.variables)
        return _along_rows(loops(context, self._domains, equation, order).scopes(), order, context)


@frozen
class _Parts:
    body: tuple[Access, ...]
    tests: tuple[Form, ...]
    unequal: tuple[Form, ...]

    def divided(self, names: Sequence[str], needs: str | None = None) -> tuple["_Parts", "_Parts"]:
        """Gives the parts that have only these variables, and then the others."""

        def fits(part: Access | Form) -> bool:
            own = part.variables if isinstance(part, Access) else variables_in([part])
            return set(names).issuperset(own) and (needs is None or needs in own)

        def side(wanted: bool) -> _Parts:
            tests, unequal = (tuple(t for t in group if fits(t) == wanted) for group in (self.tests, self.unequal))
            return _Parts(tuple(access for access in self.body if fits(access) == wanted), tests, unequal)

        return side(True), side(False)

    def equation(self, head: Access) -> Equation:
        return Equation("", head, self.body, self.tests, self.unequal)


def as_conditions(equation: Equation, accesses: Iterable[Access]) -> Equation:
    """Asks of these factors only that they are present."""
    weighted = [access for access in accesses if access.use is Use.FACTOR]
    return evolve(equation, body=tuple(evolve(a, use=Use.PRESENT) if a in weighted else a for a in equation.body))


def _in_order(item: Access) -> tuple[str, ...]:
    """Names an item's indexes."""
    return (LABEL, END, ANCHOR) if item.tensor.row_axis == 1 else GIVEN[: len(item.at)]


def _indexes(item: Access) -> dict[str, Form]:
    return dict(zip(_in_order(item), item.at, strict=True))


def _named(equation: Equation, indexes: Mapping[str, Form]) -> Equation:
    """Makes these indexes equal to variables that are given from outside."""
    frame = Access(Tensor("", (None,) * len(indexes), Role.PART), tuple(indexes.values()))
    framed = evolve(equation, head=frame, body=(equation.head, *equation.body))
    placed = framed.with_head_at(list(map(Form.of, indexes)), GIVEN)
    return evolve(placed, head=placed.body[0], body=placed.body[1:])


def _with_trigger(equation: Equation, place: int) -> tuple[Equation, Access]:
    equation = _named(equation, _indexes(equation.body[place]))
    trigger = evolve(equation.body[place], at=tuple(map(Form.of, _in_order(equation.body[place]))))
    return evolve(equation, body=(*equation.body[:place], trigger, *equation.body[place + 1 :])), trigger


def _without(body: Sequence[Access], one: Access) -> tuple[Access, ...]:
    return tuple(access for access in body if access is not one)


def _anchored(row: Access | None) -> list[Form]:
    return [anchor_of(row), _N - anchor_of(row)] if row else []


def _order(equation: Equation, context: Context, names: Sequence[str]) -> list[str | Access]:
    """Takes the input's end, then the lists, and then the named variables, each if it can be along a known row."""
    finals = variables_in(index for access in equation.body if access.tensor.role is Role.FINAL for index in access.at)
    order = with_lists([name for name in finals if name not in context.known], equation, context)
    rows = [access for access in equation.body if access.tensor.row_axis]
    while waiting := [name for name in names if name not in bound_by(order, context)]:
        known = bound_by(order, context)
        ends = variables_in(end_of(access) for access in rows if known.issuperset(anchor_of(access).names))
        order.append(max(waiting, key=ends.__contains__))
    return order


def _along_rows(scopes: Sequence[Scope], order: Sequence[str | Access], context: Context) -> tuple[Scope, ...]:
    """Tells each loop over the end of a known row to keep to that row's extent."""
    taken = [s.access for s in scopes if isinstance(s, Take) and s.access.tensor.row_axis]

    def along(loop: For) -> For:
        known = bound_by(order[: order.index(loop.name)], context)
        rows = [a for a in taken if known.issuperset(variables_in([a.at[0], anchor_of(a)]))]
        return evolve(loop, along=tuple(access for access in rows if end_of(access).names == [loop.name]))

    return tuple(along(scope) if isinstance(scope, For) else scope for scope in scopes)
