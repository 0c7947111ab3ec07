"""Turns tests and an order of variables into loops that visit just the points that pass.

It works from the innermost variable out, as Fourier and Motzkin's elimination does. Each variable takes the tests that
name it, and hands on what they imply for the outer ones. Then, from the outside in, what is already known is dropped.
"""

import math
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from deduce.provers.sweep.loops.nest import Bounds, Each, For, If, Let, Look, Scope, Take
from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, axis_name, whole
from deduce.schedule.forms import Form, equal, equalities, variables_in
from deduce.schedule.ranks import Ranked
from deduce.schedule.zones import Zone

_MOST_IMPLIED = 12  # tests handed outwards; they only save empty turns of inner loops
_WIDEST_KEY = 1 << 20


@frozen
class Context:
    """What holds at one place in a nest."""

    facts: tuple[Form, ...]
    known: tuple[str, ...] = ()  # the variables that have values
    ranks: tuple[Ranked, ...] = ()

    def at_rank(self, access: Access) -> list[Form]:
        """Gives the tests under which an entry has the ranks of the enclosing loops."""
        pairs = ((Form.of(loop.name), access.placed(loop.forms[access.tensor])) for loop in self.ranks)
        return [test for pair in pairs for test in equal(*pair)]


@frozen
class Loops:
    """`levels[0]` has the tests on what was known before, and each later level binds one step of the order."""

    levels: tuple[tuple[Scope, ...], ...]
    context: Context  # inside them all

    def scopes(self, first: int = 0, past: int | None = None) -> tuple[Scope, ...]:
        return tuple(scope for level in self.levels[first:past] for scope in level)


def loops(
    context: Context, domains: Domains, equation: Equation, order: Sequence[str | Access], more: Sequence[Form] = ()
) -> Loops:
    """Visits the equation's instances and takes its body. The order has the unknown variables, and the body's lists."""
    zone = Zone([*context.facts, *domains.tests(equation), *more])
    known = [name for test in zone.tests for name in test.names if name[0].islower()]
    names = list(dict.fromkeys([*known, *context.known]))
    outer, bound = len(names), []
    for step in order:
        bound.append([step] if isinstance(step, str) else [name for name in step.variables if name not in names])
        names += bound[-1]
    if zone.is_empty:
        return Loops(((If((Form.of(-1),)),), *[()] * len(order)), evolve(context, known=tuple(names[outer:])))
    listed = {name for step, own in zip(order, bound, strict=True) if isinstance(step, Access) for name in own}
    lookups = {
        name: access
        for name, access in equation.lookups.items()
        if name in order and set(names[: names.index(name) + 1]).issuperset(access.variables)
    }
    listed.update(lookups)
    tests, left_over = _eliminate(zone, names, outer, listed)
    facts, seen = list(context.facts), list(names[:outer])
    pending: list[Access | Form] = [*equation.unequal, *(a for a in equation.body if a.tensor.role is not Role.LIST)]

    def ready(guards: Sequence[Form]) -> list[Scope]:
        due = [p for p in pending if set(seen).issuperset(p.names if isinstance(p, Form) else p.variables)]
        pending[:] = [part for part in pending if part not in due]
        kept, unequal = _news(facts, guards), tuple(part for part in due if isinstance(part, Form))
        takes = sorted((part for part in due if isinstance(part, Access)), key=lambda a: a.use is Use.FACTOR)
        within = {a: tuple(_news(list(facts), domains.within(a))) for a in takes if a.use is Use.ABSENT}
        return [If(tuple(kept), unequal)] * bool(kept or unequal) + [Take(a, within.get(a, ())) for a in takes]

    levels = [ready([*left_over, *zone.projected(names[:outer])])]
    for step, own in zip(order, bound, strict=True):
        guards = [test for name in own for test in tests[name]]
        if isinstance(step, Access):
            scope: Scope = _each(step, seen, domains)
            facts += domains.within(step)
        elif step in lookups:
            due = [p for p in pending if isinstance(p, Form) and {*seen, step}.issuperset(p.names)]
            pending[:] = [part for part in pending if part not in due and part != lookups[step]]
            scope, guards = Look(step, lookups[step], tuple(guards), tuple(due)), []
            facts += scope.tests
        else:
            scope, guards = _binding(step, guards, facts)
        seen += own
        levels.append([scope, *ready(guards)])
    inside = evolve(context, facts=tuple(facts), known=tuple(variables_in(map(Form.of, names))))
    return Loops(_with_skips(levels), inside)


def _eliminate(zone: Zone, names: list[str], outer: int, listed: set[str]) -> tuple[dict[str, list[Form]], list[Form]]:
    """Gives the tests that each variable must pass when it is bound, and those that are left for the known ones."""
    tests, others = {}, list(zone.others)
    for depth in reversed(range(outer, len(names))):
        name = names[depth]
        own = list(dict.fromkeys([*zone.bounds(name, names[:depth]), *(t for t in others if t.coefficient(name))]))
        others = [test for test in others if not test.coefficient(name)]
        zeros = [zero for zero in equalities(own) if abs(zero.coefficient(name)) == 1]
        if zeros and name not in listed:
            value = {name: zeros[0].solve(name)}
            others += [test for test in (t.replace(value) for t in own) if zone.least(test) < 0 or test.terms[2:]]
            own = [zeros[0], -zeros[0]]
        else:
            lower, upper = ([test for test in own if test.coefficient(name) == sign] for sign in (1, -1))
            sums = (a + b for a in lower for b in upper if not (a.is_difference and b.is_difference))
            others += [test for test in sums if zone.least(test) < 0][:_MOST_IMPLIED]
        tests[name] = own
    return tests, others


def _binding(name: str, tests: list[Form], facts: list[Form]) -> tuple[Scope, list[Form]]:
    """Gives the scope that binds a variable, and the tests that are not bounds. Adds the bounds to the facts."""
    zone = Zone(facts)
    lower, upper = (_tightest([test for test in tests if test.coefficient(name) == sign], zone) for sign in (1, -1))
    facts += [*lower, *upper]
    firsts, lasts = (tuple(test.solve(name) for test in side) for side in (lower, upper))
    scope = Let(name, firsts[0]) if len(firsts) == 1 and firsts == lasts else For(name, (firsts,), (lasts,))
    return scope, [test for test in tests if abs(test.coefficient(name)) != 1]


def _tightest(bounds: list[Form], zone: Zone) -> list[Form]:
    kept = list(dict.fromkeys(bounds))
    for bound in kept[::-1]:
        if any(other != bound and zone.implies(bound - other) for other in kept):
            kept.remove(bound)
    return kept


def _news(facts: list[Form], tests: Sequence[Form]) -> list[Form]:
    """Keeps the tests that the facts do not imply, and adds them to the facts."""
    kept: list[Form] = []
    zone = None
    for test in sorted(tests, key=lambda test: -len(test.terms)):
        zone = zone or Zone(facts)
        zeros = [
            (name, zero) for zero in equalities(zone.others) for name in test.names if abs(zero.coefficient(name)) == 1
        ]
        if not any(map(zone.implies, [test, *(test.replace({name: zero.solve(name)}) for name, zero in zeros)])):
            kept.append(test)
            facts.append(test)
            zone = None
    return kept


def _each(access: Access, known: Sequence[str], domains: Domains) -> Each:
    """Looks a list up by a known index: a position if there is one, or else the last label, which may be a word."""
    tensor, cell = access.tensor, Zone(domains.cells[access.tensor])
    keys = [axis for axis in (*tensor.ordered, *tensor.labels[::-1]) if set(known).issuperset(access.at[axis].names)]
    spreads = {a: cell.greatest(Form.of(axis_name(a))) - cell.least(Form.of(axis_name(a))) for a in tensor.ordered}
    key = next((axis for axis in keys if not _WIDEST_KEY < spreads.get(axis, 0) < math.inf), None)
    binds = {index.names[0]: axis for axis, index in reversed(list(enumerate(access.at))) if axis not in keys}
    return Each(access, key, tuple(sorted(binds.values())))


def _with_skips(levels: list[list[Scope]]) -> tuple[tuple[Scope, ...], ...]:
    """Tests the product for absence where that may save a loop."""
    last_loop = max(
        (depth for depth, level in enumerate(levels) if depth and isinstance(level[0], For | Each)), default=0
    )
    for level in levels[:last_loop]:
        if level and isinstance(level[-1], Take):
            level[-1] = evolve(level[-1], skips=True)
    return tuple(map(tuple, levels))


def rank_loop(context: Context, loop: Ranked, cells: Mapping[Tensor, Sequence[Form]]) -> tuple[For, Context]:
    """Gives a loop over all the ranks that the tensors can have, and what holds inside it."""
    inside, rank, zones = evolve(context, ranks=(*context.ranks, loop)), Form.of(loop.name), []
    for tensor, form in loop.forms.items():
        entry = whole(tensor)
        zone = Zone([*context.facts, *map(entry.placed, cells[tensor]), *inside.at_rank(entry)])
        known = list(dict.fromkeys(n for test in zone.tests for n in test.names if n[0].islower() and n != loop.name))
        if not zone.is_empty:
            zones.append((zone, [*zone.bounds(loop.name, known), *_widest(rank, entry.placed(form), zone, known)]))
    sides: list[Bounds] = []
    for sign in 1, -1:
        groups = [[test for test in tests if test.coefficient(loop.name) == sign] for _, tests in zones]
        slack = {test: min(zone.least(test) for zone, _ in zones) for group in groups for test in group}
        common = [test - int(least) for test, least in slack.items() if least > -math.inf]
        groups = [_tightest(group, Zone(context.facts)) for group in ([common] if common else groups)]
        inside = evolve(inside, facts=(*inside.facts, *(groups[0] if common else ())))
        sides.append(tuple(dict.fromkeys(tuple(test.solve(loop.name) for test in group) for group in groups)))
    return For(loop.name, sides[0] or ((Form.of(1),),), sides[1] or ((Form(),),)), inside


def _widest(rank: Form, form: Form, zone: Zone, known: Sequence[str]) -> list[Form]:
    """Bounds a rank by taking each of its axes to one end."""

    def end(name: str, sign: int) -> Form:
        return next(test for test in zone.bounds(name, known) if test.coefficient(name) == sign).solve(name)

    least, greatest = (form.replace({name: end(name, sign * c) for name, c in form.terms}) for sign in (1, -1))
    return [rank - least, greatest - rank]
