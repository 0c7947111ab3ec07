"""Writes the code for a nest's statements."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from itertools import permutations
from typing import TypeGuard

from attrs import evolve, frozen

from deduce.machine.arithmetic import Best, Value
from deduce.machine.code import LANES, WORD, Integer, Variable, Vector
from deduce.machine.differences import Difference
from deduce.provers.sweep.frame import Fixed, Kind, ListPart
from deduce.provers.sweep.loops.nest import (
    Assign,
    Block,
    Bounds,
    Each,
    For,
    If,
    Interior,
    Let,
    Look,
    Scope,
    Statement,
    Take,
    Term,
    has_loop,
    parts_of,
)
from deduce.provers.sweep.tables.entries import Entries, Names, in_lane, is_by_lane, name_in_lane
from deduce.schedule.equations import Access, Role, Tensor, Use
from deduce.schedule.forms import Form

_Taker = Callable[[Value], None]


@frozen
class Point:
    """What the enclosing scopes have gathered."""

    names: Names
    product: Value | None = None  # None for one
    entries: Mapping[Access, Integer] = {}  # the number of the entry that each list is at
    carried: Mapping[Access, Variable] = {}  # entries that are in registers, under each name that they have
    looked: Mapping[Look, tuple[Sequence[Integer], Value]] = {}  # before a loop in which they stay the same

    def binding(self, name: str, value: Integer) -> "Point":
        return evolve(self, names={**self.names, name: value})


class Emitter:
    """`others` writes the statements that are not blocks or assignments."""

    def __init__(self, entries: Entries, others: Callable[["Emitter", Statement, Point], None]) -> None:
        self.entries, self.code, self.arithmetic, self._others = entries, entries.code, entries.arithmetic, others
        self._memos: dict[Look, Tensor] = {}

    def remember(self, look: Look, memo: Tensor) -> None:
        """Makes a lookup at every place of its array, so that the loops need only read the outcome."""
        entries, place = self.entries, look.access.at[:1]
        with self.code.loop(0, entries.integer(Form.of(look.access.tensor.shape[0]) - 1, {})) as turn:
            point = Point({place[0].names[0]: turn})
            values, passes = self._in_each_lane(look, point)
            integers = entries.integers_at(Access(memo, place), point.names)
            for lane, value in enumerate(values):
                (integers + lane * WORD).store(value)
            entries.store(Access(memo, place), point.names, passes)
        self._memos[look] = memo

    def statements(self, statements: Sequence[Statement], point: Point) -> None:
        for statement in statements:
            if isinstance(statement, Block):
                with self.inside(statement.scopes, point) as inner:
                    self.statements(statement.body, inner)
            elif isinstance(statement, Assign):
                self.put(statement, point, self.total(statement, point))
            elif isinstance(statement, Interior):
                self._interior(statement, point)
            else:
                self._others(self, statement, point)

    @contextmanager
    def inside(self, scopes: Sequence[Scope], point: Point) -> Iterator[Point]:
        with ExitStack() as opened:
            for scope in scopes:
                point = self._enter(scope, point, opened)
            yield point

    def product_at(self, point: Point) -> Value:
        return point.product or self.arithmetic.one()

    def total(self, assign: Assign, point: Point) -> list[Value]:
        """Gives values whose sum is that of the assignment's terms. Those with loops are already added up as one."""
        width, values = self.entries.width_at(assign.target), []
        plain = [term for term in assign.terms if not has_loop(term.scopes)]
        while isinstance(self.arithmetic, Best) and (found := _common_factor(plain)):
            common, others = found
            greatest = reduce(self.arithmetic.plus, (self._read(other, point) for other in others.values()))
            values.append(self._times(point, self.arithmetic.times(self._read(common, point), greatest)))
            plain = [term for term in plain if term not in others]
        for term in plain:
            value = Variable(self.code, self.arithmetic.absent(width))
            with self.inside(term.scopes, point) as inner:
                value.set(self.product_at(inner))
            values.append(value.get())

        def terms(take: _Taker) -> None:
            for value in values:
                take(value)
            for term in (term for term in assign.terms if has_loop(term.scopes)):
                self._summands(term.scopes, point, take)

        return [self.arithmetic.sum(width, terms)] if any(has_loop(term.scopes) for term in assign.terms) else values

    def _summands(self, scopes: Sequence[Scope], point: Point, take: _Taker) -> None:
        """Takes the product inside the scopes. A maximum may take its terms in any order, and more than once."""
        last = max(place for place, scope in enumerate(scopes) if isinstance(scope, For | Each))
        loop, rest = scopes[last], scopes[last + 1 :]
        reads = [scope.access for scope in rest if isinstance(scope, Take) and scope.access.use is not Use.ABSENT]
        if isinstance(loop, For) and len(reads) == len(rest) and self.arithmetic.is_idempotent:
            if all(access.tensor.is_derived for access in reads) and not self.entries.is_abreast:
                return self._from_both_ends(scopes[:last], loop, rest, point, take)
            if (
                all(Form.of(loop.name) in a.labels and not a.tensor.is_derived and not a.tensor.is_index for a in reads)
                and self.entries.has_spare_lanes
            ):
                return self._along_lanes(scopes[:last], loop, rest, point, take)
        with self.inside(scopes, point) as inner:
            return take(self.product_at(inner))

    def _from_both_ends(
        self, before: Sequence[Scope], loop: For, after: Sequence[Scope], point: Point, take: _Taker
    ) -> None:
        """Takes two terms in each turn, and so needs half the turns and no remainder."""
        with self.inside(before, point) as outer:
            first, last = self.ends(loop, outer)
            with self.code.when(first.compare("<=", last)), self.code.loop(0, (last - first) >> 1) as step:
                for turn in first + step, last - step:
                    with self.inside(after, outer.binding(loop.name, turn)) as inner:
                        take(self.product_at(inner))

    def _along_lanes(
        self, before: Sequence[Scope], loop: For, after: Sequence[Scope], point: Point, take: _Taker
    ) -> None:
        def terms(take_lanes: _Taker) -> None:
            with self.inside(before, point) as outer:
                with self.entries.spread(loop.name, *self.ends(loop, outer), may_overlap=True) as turn:
                    with self.inside(after, outer.binding(loop.name, turn)) as inner:
                        take_lanes(self.product_at(inner))

        totals = self.arithmetic.sum(LANES, terms)
        for lane in range(LANES):
            take(tuple(part.lane(lane) for part in totals))

    def put(self, assign: Assign, point: Point, values: Sequence[Value], *, are_settled: bool = False) -> None:
        """Stores the sum of some values as the assignment says."""
        entries, target, arithmetic = self.entries, assign.target, self.arithmetic
        width = entries.width_at(target)
        if assign.adds and target.tensor.is_derived:
            values = [entries.value(target, point.names), *values]
        if len(values) > 1:
            value = arithmetic.sum(width, lambda take: _take_all(take, values))
        elif not values:
            value = arithmetic.absent(width)
        else:
            is_ready = are_settled or not target.tensor.is_derived or any(has_loop(t.scopes) for t in assign.terms)
            value = values[0] if is_ready else arithmetic.settled(values[0])
        if target.tensor.is_derived:
            entries.store(target, point.names, value)
            if target in point.carried:
                point.carried[target].set(value)
        elif target.tensor.role is Role.ARRAY:
            entries.add_uses(target, point.names, value)
        else:
            entries.tally([entries.frame.address(Kind.USES, target.tensor) + point.entries[target] * WORD], value)

    def ends(self, loop: For, point: Point) -> tuple[Integer, Integer]:
        def bound(bounds: Bounds, tightest: Callable[..., Integer], widest: Callable[..., Integer]) -> Integer:
            groups = ([self.entries.integer(form, point.names) for form in group] for group in bounds)
            return reduce(widest, [reduce(tightest, group) for group in groups])

        ends = bound(loop.firsts, Integer.greatest, Integer.least), bound(loop.lasts, Integer.least, Integer.greatest)
        return self.entries.clipped(loop, point.names, *ends)

    def _interior(self, interior: Interior, point: Point) -> None:
        code, entries, name = self.code, self.entries, interior.loop.name
        first, last = self.ends(interior.loop, point)
        starts, ends = ([t.solve(name) for t in interior.tests if t.coefficient(name) == sign] for sign in (1, -1))
        start = reduce(Integer.greatest, [entries.integer(form, point.names) for form in starts], first)
        end = reduce(Integer.least, [entries.integer(form, point.names) for form in ends], last)
        holds = self._passes([test for test in interior.tests if not test.coefficient(name)], (), point)
        holds &= (start + (LANES - 1) * interior.loop.is_spread).compare("<=", end)
        left = Variable(code, [last - first + 1])
        with code.while_positive(left) as turns:
            turn = last + 1 - turns
            with code.either(holds & turn.compare("==", start)) as (then, otherwise):
                with then:
                    stretch = self._in_lanes if interior.loop.is_spread else self._in_turn
                    left.set([last - stretch(interior, point, start, end)])
                with otherwise:
                    self.statements([interior.otherwise], point.binding(name, turn))
                    left.set([turns - 1])

    def _in_turn(self, interior: Interior, point: Point, first: Integer, last: Integer) -> Integer:
        """Takes an interior's turns, and gives the last that it took."""
        code, name = self.code, interior.loop.name
        names = point.binding(name, first).names
        kept = {new: Variable(code, self.entries.value(old, names)) for new, old in interior.carried.items()}
        varying = {name, *(part.name for part in parts_of(interior.body) if isinstance(part, Look | For))}
        looks = [scope for scope in _sure_scopes(interior.body) if isinstance(scope, Look)]
        for look in looks if self.entries.width > 1 else ():
            forms = (*look.access.at, *look.tests, *look.unequal)
            if all(varying.intersection(form.names) <= {look.name} for form in forms):
                point = evolve(point, looked={**point.looked, look: self._in_each_lane(look, point)})
        fixed = {
            access: Variable(code, self.entries.value(access, names))
            for access in _sure_factors(interior.body)
            if all(varying.isdisjoint(index.names) for index in access.at)
        }
        with code.loop(first, last) as turn:
            earlier = {interior.carried[new]: Variable(code, kept[new].get()) for new in kept}
            self.statements([interior.body], evolve(point.binding(name, turn), carried=fixed | kept | earlier))
        return last

    def _in_lanes(self, interior: Interior, point: Point, first: Integer, last: Integer) -> Integer:
        """The same, in full vectors. The last overlaps the one before it, unless the turns add to what is there."""
        if any(isinstance(part, Assign) and part.adds for part in parts_of(interior.body)):
            last -= (last - first + 1) % LANES
        name, is_abreast = interior.loop.name, interior.is_abreast
        with self.entries.spread(name, first, last, may_overlap=True, is_full=True, is_abreast=is_abreast) as turn:
            self.statements([interior.body], point.binding(name, turn))
        return last

    def _enter(self, scope: Scope, point: Point, opened: ExitStack) -> Point:
        code = self.code
        match scope:
            case For():
                first, last = self.ends(scope, point)
                if scope.is_spread:
                    return point.binding(scope.name, opened.enter_context(self.entries.spread(scope.name, first, last)))
                counting = code.loop(last, first, -1) if scope.is_reversed else code.loop(first, last)
                return point.binding(scope.name, opened.enter_context(counting))
            case Each():
                return self._each(scope, point, opened)
            case Let(name, value):
                self.entries.let(name, value, point.names, opened)
                return point.binding(name, self.entries.integer(value, point.names))
            case Look():
                return self._look(scope, point, opened)
            case If(tests, unequal) if any(is_by_lane(form, point.names) for form in (*tests, *unequal)):
                return self._masked(point, [self._passes(tests, unequal, own) for own in self._lanes(point)])
            case If(tests, unequal):
                opened.enter_context(code.when(self._passes(tests, unequal, point)))
                return point
            case Take():
                point = evolve(point, product=self._taken(scope, point))
                if scope.skips and point.product:
                    opened.enter_context(code.when(self.arithmetic.is_present(point.product).any()))
                return point

    def _look(self, look: Look, point: Point, opened: ExitStack) -> Point:
        entries, forms = self.entries, (*look.access.at, *look.tests, *look.unequal)
        if entries.width_of_array(look.access.tensor) == 1 and not any(is_by_lane(f, point.names) for f in forms):
            (entry,) = entries.integers(look.access, point.names)
            point = point.binding(look.name, entry - look.access.at[-1].constant)
            opened.enter_context(self.code.when(self._passes(look.tests, look.unequal, point)))
            return point
        values, passes = point.looked.get(look) or self._in_each_lane(look, point)
        for lane, value in enumerate(values):
            point = point.binding(name_in_lane(look.name, lane), value)
        return evolve(point, product=self._times(point, passes))

    def _in_each_lane(self, look: Look, point: Point) -> tuple[Sequence[Integer], Value]:
        """Gives each input's entry, and one where it passes. The other lanes have 0, which is safe to index by."""
        code, entries, place = self.code, self.entries, look.access.at[:1]
        if (memo := self._memos.get(look.general)) and not is_by_lane(place[0], point.names):
            row = entries.integers_at(Access(memo, place), point.names)
            return list(map(row.integer, range(entries.width))), entries.value(Access(memo, place), point.names)
        values = [entry - look.access.at[-1].constant for entry in entries.integers(look.access, point.names)]
        values *= entries.width // len(values)
        pairs = zip(self._lanes(point), values, strict=True)
        truths = [self._passes(look.tests, look.unequal, own.binding(look.name, value)) for own, value in pairs]
        places, passes = Variable(code, values), Variable(code, [code.constant(1, entries.width)])
        with code.when(reduce(Integer.__and__, truths).choose(0, 1).compare("!=", 0), likely=False):
            places.set([truth.choose(value, 0) for truth, value in zip(truths, values, strict=True)])
            passes.set([code.gathered([truth.value for truth in truths]).choose(1, 0)])
        mask, visible = passes.get()[0].compare(">", 0), entries.visible(look.access, point.names)
        return places.get(), self.arithmetic.only(mask & visible if visible else mask, self.arithmetic.one())

    def _lanes(self, point: Point) -> list[Point]:
        return [evolve(point, names=in_lane(point.names, lane)) for lane in range(self.entries.width)]

    def _masked(self, point: Point, truths: Sequence[Integer]) -> Point:
        mask = self.code.gathered([truth.value for truth in truths])
        return evolve(point, product=self.arithmetic.only(mask, self.product_at(point)))

    def _passes(self, tests: Sequence[Form], unequal: Sequence[Form], point: Point) -> Integer:
        truths = [self.entries.integer(test, point.names).compare(">=", 0) for test in tests]
        truths += [self.entries.integer(form, point.names).compare("!=", 0) for form in unequal]
        return reduce(Integer.__and__, truths, self.code.integer(0).compare("==", 0))

    def _times(self, point: Point, value: Value) -> Value:
        return self.arithmetic.times(point.product, value) if point.product else value

    def _read(self, access: Access, point: Point) -> Value:
        return point.carried[access].get() if access in point.carried else self.entries.value(access, point.names)

    def _taken(self, take: Take, point: Point) -> Value | None:
        entries, access = self.entries, take.access
        if access in point.carried:
            return self._times(point, self._read(access, point))
        if access.use is Use.STAR:
            loop = entries.value(access, point.names)
            if is_in_doubt := self.arithmetic.is_in_doubt(loop):
                entries.doubt.set([is_in_doubt.choose(1, entries.doubt.get()[0])])
            return self._times(point, self.arithmetic.star(loop))
        is_condition = access.use is not Use.FACTOR or access.tensor.is_boolean
        if isinstance(self.arithmetic, Difference) and is_condition and not entries.is_mask(access.tensor):
            return self._times(point, self._condition(self.arithmetic, take, point))
        if access.use is Use.FACTOR and not entries.is_mask(access.tensor):
            return self._times(point, entries.value(access, point.names))
        mask = self._absence(take, point) if access.use is Use.ABSENT else entries.presence(access, point.names)
        return self.arithmetic.only(mask, self.product_at(point)) if mask else point.product

    def _condition(self, arithmetic: Difference, take: Take, point: Point) -> Value:
        if take.access.use is not Use.ABSENT:
            return arithmetic.of_condition(self.entries.value(take.access, point.names), is_negated=False)
        value = Variable(self.code, arithmetic.absent(self._width_of(take)))
        with self.code.when(self._passes(take.within, (), point)):
            value.set(self.entries.value(take.access, point.names))
        return arithmetic.of_condition(value.get(), is_negated=True)

    def _width_of(self, take: Take) -> int:
        tensor, entries = take.access.tensor, self.entries
        return entries.width_of(tensor) if tensor.is_derived else entries.width_of_array(tensor)

    def _absence(self, take: Take, point: Point) -> Vector:
        missing = Variable(self.code, [self.code.constant(1, self._width_of(take))])
        with self.code.when(self._passes(take.within, (), point)):
            present = self.entries.presence(take.access, point.names)
            missing.set([present.choose(0, 1) if present else self.code.constant(0)])
        return missing.get()[0].compare(">", 0)  # type: ignore[no-any-return]

    def _each(self, each: Each, point: Point, opened: ExitStack) -> Point:
        code, entries, access = self.code, self.entries, each.access
        rows, firsts, weights = (entries.frame.address(Fixed.LIST, access.tensor, each.key, part) for part in ListPart)
        key = 0 if each.key is None else entries.integer(access.at[each.key], point.names)
        place = opened.enter_context(code.loop(firsts.integer(key), firsts.integer(key + 1) - 1))
        row = rows + place * ((len(access.at) + 1) * WORD)
        for axis in each.binds:
            point = point.binding(access.at[axis].names[0], row.integer(axis) - access.at[axis].constant)
        for axis, index in enumerate(access.at):
            if axis != each.key and axis not in each.binds:
                opened.enter_context(code.when(row.integer(axis).compare("==", entries.integer(index, point.names))))
        number = row.integer(len(access.at))
        point = evolve(point, entries={**point.entries, access: number})
        if access.use is not Use.FACTOR or access.tensor.is_boolean:
            return point
        return evolve(point, product=self._times(point, entries.weight(access.tensor, weights, place)))


def _is_weight_in_table(scope: Scope) -> TypeGuard[Take]:
    if not isinstance(scope, Take):
        return False
    return scope.access.use is Use.FACTOR and scope.access.tensor.is_derived and not scope.access.tensor.is_boolean


def _common_factor(terms: Sequence[Term]) -> tuple[Access, dict[Term, Access]] | None:
    """Finds a factor that several terms of two factors have, and gives the other one of each."""
    others: dict[Access, dict[Term, Access]] = {}
    for term in terms:
        factors = [scope.access for scope in term.scopes if _is_weight_in_table(scope)]
        for factor, other in permutations(factors) if len(factors) == len(term.scopes) == 2 else ():
            others.setdefault(factor, {})[term] = other
    return next((pair for pair in others.items() if len(pair[1]) > 1), None)


def _sure_scopes(statement: Statement) -> Iterator[Scope]:
    """Yields those that no test guards, so that it is safe to do their work early."""
    if isinstance(statement, Block) and not statement.scopes:
        yield from (scope for inner in statement.body for scope in _sure_scopes(inner))
    elif isinstance(statement, Assign):
        for term in statement.terms:
            first = next((k for k, scope in enumerate(term.scopes) if not isinstance(scope, Take)), len(term.scopes))
            yield from term.scopes[: first + 1]


def _sure_factors(body: Block) -> list[Access]:
    """Lists such factors, from the tables that the body does not write."""
    written = {part.target.tensor for part in parts_of(body) if isinstance(part, Assign)}
    factors = (scope.access for scope in _sure_scopes(body) if _is_weight_in_table(scope))
    return [access for access in factors if access.tensor not in written]


def _take_all(take: _Taker, values: Sequence[Value]) -> None:
    for value in values:
        take(value)
