"""Rewrites a cycle that stays within one cell, such as one of unary rules, as equations with no cycle.

This is Gaussian elimination on rules. For x = base + step * x, a closure tensor sums the paths of steps, and then
x = base + closure * base. That solution is put in the place of x in the other tensors of the cycle, one after another.
"""

from collections.abc import Collection, Iterator, Sequence

from attrs import evolve

from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, NoSweep, Role, Tensor, Use, unused, whole
from deduce.schedule.forms import Form, equal, variables_in
from deduce.schedule.ranks import Cycle

_MOST_EQUATIONS = 200


def without_cycle(equations: Sequence[Equation], cycle: Cycle, domains: Domains) -> list[Equation]:
    """Raises NoSweep unless the cycle is linear and keeps to one cell."""
    for dependency in cycle.dependencies:
        equation, access = dependency.equation, dependency.access
        cells = equation.head.cell, access.cell
        tests = [test for pair in zip(*cells, strict=False) for test in equal(*pair)]
        if len(cells[0]) != len(cells[1]) or not all(map(dependency.zone.implies, tests)):
            if cycle.gave_up:
                raise NoSweep(f"the search for an order of the items of {equation.name} and the rules it needs gave up")
            raise NoSweep(
                f"no order of positions finishes {access} before {equation.head} in {equation.name}; "
                "a test such as I < J may give one"
            )
        if access.use is not Use.FACTOR and not access.tensor.is_boolean:
            raise NoSweep(f"{equation.name} has the side condition {access}, which depends on its own head")
    members = list(dict.fromkeys(dependency.head for dependency in cycle.dependencies))
    done = [equation for equation in equations if equation.head.tensor not in members]
    pending = [p for e in equations if e.head.tensor in members for p in _pieces(e, members, domains)]
    for piece in pending:
        places = [place for member in members for place in _in_own_cell(piece, member)]
        if len(places) > 1:
            raise NoSweep(f"{piece.name} can join two items of its head's own cell, so its cycle is not linear")
        if places and piece.body[places[0]].use is not Use.FACTOR and not piece.head.tensor.is_boolean:
            raise NoSweep(f"{piece.name} has the side condition {piece.body[places[0]]}, which depends on its own head")
    for member in members:
        added, solution = _solved(member, [piece for piece in pending if piece.head.tensor is member], domains)
        done += added
        others, pending = [piece for piece in pending if piece.head.tensor is not member], []
        for piece in others:
            places = _in_own_cell(piece, member)
            pending += [piece.unfolded(places[0], definition) for definition in solution] if places else [piece]
        if len(pending) > _MOST_EQUATIONS:
            raise NoSweep(f"the cycle through {pending[0].name} has too many rules to solve")
    return done


def base_name(tensor: Tensor) -> str:
    return f"%{tensor.name}_base"


def _in_own_cell(equation: Equation, tensor: Tensor) -> list[int]:
    return [
        k for k, access in enumerate(equation.body) if access.tensor is tensor and access.cell == equation.head.cell
    ]


def _pieces(equation: Equation, members: Collection[Tensor], domains: Domains, first: int = 0) -> Iterator[Equation]:
    """Divides an equation's instances, so that each member in a body is always in the head's cell, or never."""
    if domains.zone(equation).is_empty:
        return
    place = next((k for k in range(first, len(equation.body)) if equation.body[k].tensor in members), None)
    if place is None:
        yield equation.simplified()
        return
    for ours, theirs in zip(equation.head.cell, equation.body[place].cell, strict=True):
        for differs in ours - theirs - 1, theirs - ours - 1:
            yield from _pieces(equation.having(differs), members, domains, place + 1)
        equation = equation.having(*equal(ours, theirs))
    yield from _pieces(equation, members, domains, place + 1)


def _solved(tensor: Tensor, pieces: Sequence[Equation], domains: Domains) -> tuple[list[Equation], list[Equation]]:
    """Gives the equations that compute the tensor, and its solution in terms of the members that are left."""
    steps = [piece for piece in pieces if _in_own_cell(piece, tensor)]
    others = [piece for piece in pieces if piece not in steps]
    if not steps:
        return others, others
    by_cell = any(_varies_with_cell(step, tensor) for step in steps)
    label_sizes = tuple(tensor.sizes[axis] for axis in tensor.labels)
    cell_sizes = (None,) * (len(tensor.ordered) * by_cell)
    closure = Tensor(f"%{tensor.name}_paths", cell_sizes + label_sizes * 2, Role.CLOSURE, tensor.is_boolean)
    base = Tensor(base_name(tensor), tensor.sizes, Role.PART, tensor.is_boolean)
    added = [evolve(piece, head=evolve(piece.head, tensor=base)) for piece in others]
    for step in steps:
        place = _in_own_cell(step, tensor)[0]
        head = Access(closure, step.head.cell * by_cell + step.head.labels + step.body[place].labels)
        bounds = map(step.head.placed, domains.cells[tensor] * by_cell)
        added.append(evolve(step, head=head, body=step.body[:place] + step.body[place + 1 :]).having(*bounds))

    head = whole(steps[0].head)
    primed: dict[str, Form] = {}
    for name in variables_in(head.labels):
        primed[name] = Form.of(unused(name, [*head.variables, *variables_in(primed.values())]))
    source = Access(base, head.replace(primed).at)
    path = Access(closure, head.cell * by_cell + head.labels + source.labels)
    through = Equation(steps[0].name, head, (path, source))
    added += [Equation(steps[0].name, head, (Access(base, head.at),)), through]
    return added, [*others, *(through.unfolded(1, piece) for piece in others)]


def _varies_with_cell(step: Equation, tensor: Tensor) -> bool:
    cell, place = variables_in(step.head.cell), _in_own_cell(step, tensor)[0]
    rest = [index for k, access in enumerate(step.body) if k != place for index in access.at]
    return len(cell) < len(step.head.cell) or not set(cell).isdisjoint(
        variables_in([*rest, *step.tests, *step.unequal])
    )
