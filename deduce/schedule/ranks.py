"""Orders the items so that none is finished before one that it needs.

Tensors that depend on one another get a *rank*: for each, a sum of its ordered axes with coefficients -1, 0 and 1, plus
a constant. No item has a lower rank than one in its body. Among the items of one rank the same is done again, until
what is left can be finished tensor by tensor, or is a cycle.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, product

from attrs import evolve, frozen

from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, Tensor, axis_name
from deduce.schedule.forms import Form, equal
from deduce.schedule.zones import Zone
from deduce.support import clock
from deduce.support.graphs import components

_MOST_AXES = 6  # of a tensor that a rank may use; each triples the search
_CHOICES_FOR_A_START, _MOST_TRIES = 8, 20_000


@frozen(eq=False)
class Ranked:
    """A loop over a rank. Each step finishes the items of that rank."""

    name: str
    forms: Mapping[Tensor, Form]
    steps: tuple["Step", ...]


Step = Tensor | Ranked


@frozen(eq=False)
class Dependency:
    """The instances of an equation in which one item of the body has, so far, the same ranks as the head."""

    equation: Equation
    access: Access
    zone: Zone

    @property
    def head(self) -> Tensor:
        return self.equation.head.tensor

    def gap(self, head_form: Form, body_form: Form) -> Form:
        return self.equation.head.placed(head_form) - self.access.placed(body_form)


class Cycle(Exception):
    """No rank separates these tensors' items."""

    def __init__(self, dependencies: Sequence[Dependency]) -> None:
        self.dependencies = dependencies


def order(tensors: Sequence[Tensor], equations: Sequence[Equation], domains: Domains) -> tuple[Step, ...]:
    """Gives the steps that finish all these tensors. Raises Cycle."""
    return _steps(tensors, _dependencies(equations, domains), 1)


def cell_by_cell(loop: Ranked, equations: Sequence[Equation], domains: Domains) -> Ranked:
    """Adds an inner loop over each tensor's first position, if items of one rank need only others that share it."""
    if any(len(form.terms) < 2 for form in loop.forms.values()):
        return loop
    forms = {tensor: Form.of(axis_name(tensor.ordered[0])) for tensor in loop.forms}
    for dependency in _level([d for d in _dependencies(equations, domains) if d.access.tensor in forms], loop.forms):
        gap = dependency.gap(forms[dependency.head], forms[dependency.access.tensor])
        if not all(map(dependency.zone.implies, equal(gap, Form()))):
            return loop
    return evolve(loop, steps=(Ranked("rank2", forms, loop.steps),))


def _dependencies(equations: Sequence[Equation], domains: Domains) -> list[Dependency]:
    dependencies = []
    for equation in equations:
        zone = domains.zone(equation)
        dependencies += [Dependency(equation, access, zone) for access in equation.body if access.tensor.is_derived]
    return dependencies


def _steps(tensors: Sequence[Tensor], dependencies: Sequence[Dependency], depth: int) -> tuple[Step, ...]:
    steps: list[Step] = []
    for group, inside in _groups(tensors, dependencies):
        if not inside:
            steps += group
            continue
        has_room = depth <= 1 + max(len(tensor.ordered) for tensor in group)
        choices = [(forms, _level(inside, forms)) for forms in _ranks(group, inside)] if has_room else []
        if not choices:
            raise Cycle(inside)
        wants_width = any(set(d.access.variables) - set(d.equation.head.variables) for d in inside)
        forms, level = min(choices, key=lambda choice: _demerit(group, *choice, wants_width=wants_width))
        steps.append(Ranked(f"rank{depth}", forms, _steps(group, level, depth + 1)))
    return tuple(steps)


def _groups(
    tensors: Sequence[Tensor], dependencies: Sequence[Dependency]
) -> Iterator[tuple[list[Tensor], list[Dependency]]]:
    """Yields the tensors that depend on one another, with those dependencies, each group after all that it needs."""
    for group in components(tensors, lambda head: [d.access.tensor for d in dependencies if d.head is head]):
        yield group, [d for d in dependencies if d.head in group and d.access.tensor in group]


def _level(dependencies: Sequence[Dependency], forms: Mapping[Tensor, Form]) -> list[Dependency]:
    """Keeps the dependencies between items of the same rank."""
    kept = []
    for dependency in dependencies:
        gap = dependency.gap(forms[dependency.head], forms[dependency.access.tensor])
        if dependency.zone.least(gap) <= 0 and not (zone := dependency.zone.having(*equal(gap, Form()))).is_empty:
            kept.append(evolve(dependency, zone=zone))
    return kept


def _demerit(
    group: Sequence[Tensor], forms: Mapping[Tensor, Form], level: Sequence[Dependency], *, wants_width: bool
) -> tuple[int, ...]:
    """Ranks of one axis walk along memory. But where items are sums, wide ranks let many of those overlap."""
    unsolved = sum(len(inside) for _, inside in _groups(group, level))
    terms = [term for form in forms.values() for term in form.terms]
    axes = max(len(form.terms) for form in forms.values())
    backwards = sum(coefficient < 0 for _, coefficient in terms)
    offsets = sum(form.constant != 0 for form in forms.values())
    return (unsolved, axes, offsets, backwards) if wants_width else (axes, unsolved, offsets, backwards)


def _ranks(group: Sequence[Tensor], dependencies: Sequence[Dependency]) -> Iterator[dict[Tensor, Form]]:
    """Yields ranks under which no item needs a later one, and some item needs an earlier one."""

    @cache
    def least_gap(dependency: Dependency, head_form: Form, body_form: Form) -> float:
        return dependency.zone.least(dependency.gap(head_form, body_form))

    candidates = {}
    for tensor in group:
        own = [d for d in dependencies if d.head is tensor is d.access.tensor]
        candidates[tensor] = [form for form in _forms(tensor) if all(least_gap(d, form, form) >= 0 for d in own)]
    sequence = _connected(group, dependencies, min(group, key=lambda t: len(candidates[t]) / 3 ** len(t.ordered)))
    tries = iter(range(_MOST_TRIES))

    def completions(forms: dict[Tensor, Form]) -> Iterator[dict[Tensor, Form]]:
        clock.check()
        settled = [d for d in dependencies if d.head in forms and d.access.tensor in forms]
        gaps = {d: least_gap(d, forms[d.head], forms[d.access.tensor]) for d in settled}
        if next(tries, None) is None or (offsets := _offsets(list(forms), gaps)) is None:
            return
        if len(forms) < len(sequence):
            for form in candidates[tensor := sequence[len(forms)]]:
                yield from completions(forms | {tensor: form})
            return
        forms = {tensor: form + offsets[tensor] for tensor, form in forms.items()}
        if any(d.zone.greatest(d.gap(forms[d.head], forms[d.access.tensor])) > 0 for d in dependencies):
            yield forms

    for start in candidates[sequence[0]]:
        yield from islice(completions({sequence[0]: start}), _CHOICES_FOR_A_START)


def _forms(tensor: Tensor) -> list[Form]:
    """Lists the simplest first, but the constant last."""
    names = [axis_name(axis) for axis in tensor.ordered[:_MOST_AXES]]
    forms = [Form.sum(zip(signs, map(Form.of, names), strict=True)) for signs in product((1, 0, -1), repeat=len(names))]
    return sorted(forms, key=lambda form: len(form.terms) or math.inf)


def _connected(group: Sequence[Tensor], dependencies: Sequence[Dependency], first: Tensor) -> list[Tensor]:
    """Orders a group so that each tensor is tied by as many dependencies as can be to those before it."""
    sequence = [first]

    def ties(tensor: Tensor) -> int:
        clock.check()
        ends = [(d.head, d.access.tensor) for d in dependencies]
        return sum(tensor in pair and any(end in sequence for end in pair) for pair in ends)

    while len(sequence) < len(group):
        sequence.append(max((tensor for tensor in group if tensor not in sequence), key=ties))
    return sequence


def _offsets(tensors: Sequence[Tensor], gaps: Mapping[Dependency, float]) -> dict[Tensor, int] | None:
    """Finds the least constants that make every gap zero or more, by Bellman and Ford's rounds."""
    if -math.inf in gaps.values():
        return None
    offsets = dict.fromkeys(tensors, 0)
    for _ in range(len(tensors) + 1):
        before = dict(offsets)
        for dependency, gap in gaps.items():
            offsets[dependency.head] = max(offsets[dependency.head], offsets[dependency.access.tensor] - int(gap))
        if offsets == before:
            return offsets
    return None


def finished_in(step: Step) -> list[Tensor]:
    return [step] if isinstance(step, Tensor) else list(step.forms)
