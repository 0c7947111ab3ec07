"""Finds the stretch of a loop in which its tests come out as they typically do, and writes its body without them."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from deduce.provers.sweep.loops.nest import (
    Assign,
    Block,
    For,
    If,
    Interior,
    Let,
    Look,
    Scope,
    Statement,
    Take,
    Term,
    parts_of,
)
from deduce.schedule.equations import Access
from deduce.schedule.forms import Form

Typical = Mapping[str, int]
_TYPICAL_SIZE = 1000


def with_typical_values(scopes: Sequence[Scope], typical: Typical) -> dict[str, int]:
    """Gives each variable the value that it has in the middle of a long input."""
    values = dict(typical)
    for scope in scopes:
        if isinstance(scope, For):
            first, last = ([_at(form, values) for form in bounds[0]] for bounds in (scope.firsts, scope.lasts))
            values[scope.name] = (max(first) * 4 + min(last) * 3) // 7
        elif isinstance(scope, Let):
            values[scope.name] = _at(scope.value, values)
    return values


def _at(form: Form, values: Typical) -> int:
    return form.value({name: values.get(name, _TYPICAL_SIZE) for name in form.names})


def interior_of(loop: For, inside: Block, typical: Typical) -> Interior | None:
    """An inner loop whose range moves with this one counts from this one's variable, so that its range is fixed."""
    for part in parts_of(inside):
        is_plain_loop = isinstance(part, For) and len(part.firsts) == len(part.lasts) == 1 and part.name[0].isupper()
        if not is_plain_loop and not isinstance(part, Block | Assign | Let | Look | If | Take):
            return None
    looked_up = {part.name for part in parts_of(inside) if isinstance(part, Look)}
    if any(not looked_up.isdisjoint(form.names) for part in parts_of(inside) for form in _steering(part)):
        return None
    rewriter = _Rewriter(loop.name, typical)
    body = Block((), tuple(rewriter.statements(inside, _Place({}, ()), is_sure=True)))
    return Interior(loop, tuple(dict.fromkeys(rewriter.holding)), body, inside, _carried(loop, body, rewriter.stored))


def _steering(part: Scope | Statement) -> tuple[Form, ...]:
    """Gives the forms on which the way through a scope depends."""
    if isinstance(part, For):
        return (*part.firsts[0], *part.lasts[0])
    if isinstance(part, Let):
        return (part.value,)
    return part.tests if isinstance(part, If) else ()


class _Place:
    """What the enclosing scopes have bound: each name's value in the new body, and the loops that it has kept."""

    def __init__(self, values: Mapping[str, Form], loops: Sequence[For]) -> None:
        self.values, self.loops = dict(values), list(loops)

    def copy(self) -> "_Place":
        return _Place(self.values, self.loops)

    def least(self, form: Form) -> Form:
        """Gives a bound below the form, for every turn of the kept loops."""
        for loop in reversed(self.loops):
            form = form.replace({loop.name: (loop.firsts if form.coefficient(loop.name) > 0 else loop.lasts)[0][0]})
        return form


class _Rewriter:
    def __init__(self, name: str, typical: Typical) -> None:
        self._name, self._typical = name, typical
        self.holding: list[Form] = []  # the tests under which the new body does what the old one does
        self.stored: list[Access] = []  # the entries that every turn sets

    def statements(self, statement: Statement, place: _Place, *, is_sure: bool) -> Iterator[Statement]:
        if isinstance(statement, Assign):
            rewritten = ((term.rule, self._scopes(term.scopes, place.copy())) for term in statement.terms)
            terms = [Term(rule, scopes) for rule, scopes in rewritten if scopes is not None]
            target = statement.target.replace(place.values)
            self.stored += [target] * (is_sure and not statement.adds)
            yield Assign(target, tuple(terms), statement.adds)
        elif isinstance(statement, Block) and (scopes := self._scopes(statement.scopes, place)) is not None:
            is_sure = is_sure and not scopes
            inner = (s for one in statement.body for s in self.statements(one, place.copy(), is_sure=is_sure))
            yield Block(scopes, tuple(inner))

    def _scopes(self, scopes: Sequence[Scope], place: _Place) -> tuple[Scope, ...] | None:
        """Puts the loop's own variable in the place of those that follow from it. None is for scopes never entered."""
        kept: list[Scope] = []
        for scope in scopes:
            if isinstance(scope, Let):
                place.values[scope.name] = scope.value.replace(place.values)
            elif isinstance(scope, For):
                kept.append(self._loop(scope, place))
            elif isinstance(scope, Look):
                own, unequal = (tuple(f.replace(place.values) for f in fs) for fs in (scope.tests, scope.unequal))
                kept.append(Look(scope.name, scope.access.replace(place.values), own, unequal))
            elif isinstance(scope, If):
                tests = [test.replace(place.values) for test in scope.tests]
                if any(self._assumes(-test - 1, place) for test in tests):
                    return None
                unequal = tuple(form.replace(place.values) for form in scope.unequal)
                left = If(tuple(test for test in tests if not self._assumes(test, place)), unequal)
                kept += [left] * bool(left.tests or left.unequal)
            else:
                assert isinstance(scope, Take)
                within = tuple(test.replace(place.values) for test in scope.within)
                kept.append(Take(scope.access.replace(place.values), within, scope.skips))
        return tuple(kept)

    def _loop(self, loop: For, place: _Place) -> For:
        sides = []
        for (bounds,), sign in (loop.firsts, 1), (loop.lasts, -1):
            tightest, *others = sorted(
                (bound.replace(place.values) for bound in bounds), key=lambda b: -sign * _at(b, self._typical)
            )
            gaps = {other: Form.sum([(sign, tightest - other)]) for other in others}
            sides.append([tightest, *(other for other, gap in gaps.items() if not self._assumes(gap, place))])
        if all(bound.coefficient(self._name) == 1 for side in sides for bound in side):
            sides = [[bound - self._name for bound in side] for side in sides]
            place.values[loop.name] = Form.of(loop.name) + self._name
        place.loops.append(kept := evolve(loop, firsts=(tuple(sides[0]),), lasts=(tuple(sides[1]),)))
        return kept

    def _assumes(self, test: Form, place: _Place) -> bool:
        """Narrows the stretch to where a test always passes, if it typically does."""
        least = place.least(test)
        if is_typical := abs(least.coefficient(self._name)) <= 1 and _at(least, self._typical) >= 0:
            self.holding.append(least)
        return is_typical


def _carried(loop: For, body: Block, stored: Sequence[Access]) -> dict[Access, Access]:
    """Finds what one turn stores and the next reads, which can stay in a register."""
    assigns = [part for part in parts_of(body) if isinstance(part, Assign)]
    writes, terms = [assign.target.tensor for assign in assigns], [term for assign in assigns for term in assign.terms]
    read = {
        s.access for t in terms if all(isinstance(s, Take) for s in t.scopes) for s in t.scopes if isinstance(s, Take)
    }
    before = {target: target.replace({loop.name: Form.of(loop.name) - 1}) for target in stored}
    return {new: old for new, old in before.items() if old in read and new != old and writes.count(new.tensor) == 1}
