"""Splits equations where that saves work, and gives a table of its own to each input that is read many times.

A split computes some of a body's items apart, as a *part*, and sums out the variables that only they have. So a dense
grammar costs n³m² + n²m³, and a span's labels are summed outside the loop over its split points.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, count

from attrs import evolve

from deduce.schedule.costs import extents, usual_count
from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, part_of, whole
from deduce.schedule.forms import Form, variables_in
from deduce.support import clock

# Of storing an entry of a part, in units of reading one item of a body. One that lies in its head's own cell is used
# at once, and any other must be kept.
_COST_OF_PASSING, _COST_OF_KEEPING = 3, 6
_MOST_ITEMS_TO_SEARCH = 6  # a longer body is split by pairs, greedily


def split(equations: Sequence[Equation], domains: Domains) -> list[Equation]:
    serials = count(1)
    done = []
    for equation in equations:
        done += [equation] if equation.lists else _Splitter(equation, domains, serials).equations()
    return done


class _Splitter:
    def __init__(self, written: Equation, domains: Domains, serials: Iterator[int]) -> None:
        self._written, self._serials = written, serials
        zone, order = domains.zone(written), written.variables
        self._points = cache(lambda names: usual_count(extents([v for v in order if v in names], written, zone)))
        self._cheapest: dict[tuple[object, ...], int] = {}

    def equations(self) -> list[Equation]:
        done, pending = [], [self._written]
        masks = [access for access in self._written.body if _is_mask(access) and access.variables]
        while pending:
            equation = pending.pop()
            cost, chosen = self._best_split(equation)
            if chosen is None or cost >= self._unsplit_cost(equation):
                # A mask on a part's cell is repeated in it, so that a cell that the mask closes costs nothing.
                cell = set(variables_in(equation.head.cell))
                more = [mask for mask in masks if cell.issuperset(mask.variables) and mask not in equation.body]
                done.append(evolve(equation, body=(*equation.body, *more)))
            else:
                name = f"%{equation.name.replace(' ', '_')}.{next(self._serials)}"
                pending += self._divided(equation, chosen, name) or ()
        return done

    def _unsplit_cost(self, equation: Equation) -> int:
        reads = sum(access.tensor.role not in (Role.POSITION, Role.FINAL) for access in equation.body)
        return self._points(frozenset(equation.variables)) * max(1, reads)

    def _cost(self, equation: Equation) -> int:
        if len(equation.body) > _MOST_ITEMS_TO_SEARCH:
            return self._unsplit_cost(equation)
        key = frozenset(equation.head.variables), *sorted(tuple(sorted(a.variables)) for a in equation.body)
        if key not in self._cheapest:
            cost, chosen = self._best_split(equation)
            self._cheapest[key] = min(cost, self._unsplit_cost(equation)) if chosen else self._unsplit_cost(equation)
        return self._cheapest[key]

    def _best_split(self, equation: Equation) -> tuple[int, tuple[int, ...] | None]:
        size = len(equation.body)
        best: tuple[int, tuple[int, ...] | None] = 0, None
        for length in range(1, size if size <= _MOST_ITEMS_TO_SEARCH else 3):
            for chosen in combinations(range(size), length):
                clock.check()
                if pair := self._divided(equation, chosen, ""):
                    entry = pair[0].head
                    is_passing = set(variables_in(entry.cell)) <= set(equation.head.variables)
                    storing = self._points(frozenset(entry.variables)) * (
                        _COST_OF_PASSING if is_passing else _COST_OF_KEEPING
                    )
                    cost = self._cost(pair[0]) + storing + self._cost(pair[1])
                    best = (cost, chosen) if best[1] is None or cost < best[0] else best
        return best

    def _divided(self, equation: Equation, chosen: Sequence[int], name: str) -> tuple[Equation, Equation] | None:
        """Gives the part's equation and what is left of the whole, unless these items cannot be computed apart."""
        inside = [equation.body[k] for k in chosen]
        outside = [access for k, access in enumerate(equation.body) if k not in chosen]
        held = {name for access in inside if access.use is not Use.ABSENT for name in access.variables}
        if not held or any(not held.issuperset(access.variables) for access in inside):
            return None

        def is_inner(form: Form) -> bool:
            return held.issuperset(form.names)

        forms = [index for access in (equation.head, *outside) for index in access.at]
        needed = variables_in([*forms, *(f for f in (*equation.tests, *equation.unequal) if not is_inner(f))])
        kept = [name for name in needed if name in held]
        found = equation.found.difference(equation.head.variables)
        if (len(inside) == 1 and len(kept) == len(held)) or not found.isdisjoint(kept):
            return None
        entry = part_of(equation, name, kept, is_boolean=equation.head.tensor.is_boolean)
        inner = Equation(
            equation.name,
            entry,
            tuple(inside),
            tuple(filter(is_inner, equation.tests)),
            tuple(filter(is_inner, equation.unequal)),
        )
        outer = evolve(
            equation,
            body=(entry, *outside),
            tests=tuple(test for test in equation.tests if not is_inner(test)),
            unequal=tuple(form for form in equation.unequal if not is_inner(form)),
        )
        return inner, outer


def _is_mask(access: Access) -> bool:
    tensor = access.tensor
    return tensor.role is Role.ARRAY and not tensor.is_index and (access.use is not Use.FACTOR or tensor.is_boolean)


def with_tables(equations: Sequence[Equation], domains: Domains) -> list[Equation]:
    """Reads each array that an equation visits many times from a table, which is converted once."""
    copies = Copies()
    done = []
    for equation in equations:
        zone = domains.zone(equation)
        points = usual_count(extents(equation.variables, equation, zone))
        looked_up = equation.lookups.keys() - equation.head.variables
        body = [
            copies.of(access, equation.name)
            if access.tensor.role is Role.ARRAY
            and not access.tensor.is_index
            and looked_up.isdisjoint(access.variables)
            and usual_count(extents(access.variables, equation, zone)) < points
            else access
            for access in equation.body
        ]
        done.append(evolve(equation, body=tuple(body)))
    return [*copies.equations.values(), *done]


class Copies:
    """Dense tables of inputs, each with the equation that fills it."""

    def __init__(self) -> None:
        self.equations: dict[tuple[Tensor, tuple[Form | None, ...]], Equation] = {}

    def of(self, access: Access, rule: str) -> Access:
        """Gives the same entry in its tensor's copy. Of an array's labels, a copy may need only one constant."""
        tensor, entry = access.tensor, whole(access)
        may_slice = tensor.role is Role.ARRAY and tensor.ordered and access.use is not Use.ABSENT
        fixed = tuple(
            i if may_slice and size and not i.terms else None for i, size in zip(access.at, tensor.sizes, strict=True)
        )
        kept = [axis for axis, index in enumerate(fixed) if index is None]
        if (tensor, fixed) not in self.equations:
            copy = evolve(tensor, name=f"%{tensor.name}", role=Role.PART, relation=None, lengths=(), shape=())
            if len(kept) < len(fixed):
                copy = evolve(copy, sizes=tuple(tensor.sizes[axis] for axis in kept), constants=())
            source = Access(tensor, tuple(index or own for index, own in zip(fixed, entry.at, strict=True)))
            self.equations[tensor, fixed] = Equation(rule, Access(copy, tuple(entry.at[a] for a in kept)), (source,))
        return Access(self.equations[tensor, fixed].head.tensor, tuple(access.at[axis] for axis in kept), access.use)
