"""Orders the items so that none is finished before one that it needs.

Tensors that depend on one another get a *rank*: for each, a sum of its ordered axes with coefficients -1, 0 and 1, plus
a constant. No item has a lower rank than one in its body. Among the items of one rank the same is done again, until
what is left can be finished tensor by tensor, or is a cycle.
"""

import math
from collections import defaultdict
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
_CHOICES_FOR_A_START, _MOST_DEAD_ENDS = 8, 20_000
_FEW_FORMS = 9  # a tensor with more left would be slow to narrow its neighbours' by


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
    """No rank separates these tensors' items; or none that was tried does, if the search `gave_up`."""

    def __init__(self, dependencies: Sequence[Dependency], *, gave_up: bool = False) -> None:
        self.dependencies, self.gave_up = dependencies, gave_up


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


def fused(loop: Ranked, equations: Sequence[Equation], domains: Domains) -> Ranked:
    """Finishes a row of a grid in one inner loop, where some tensor must go along it cell by cell anyway."""
    inner = [step for step in loop.steps if isinstance(step, Ranked)]
    directions = {c for step in inner for form in step.forms.values() for _, c in form.terms}
    is_grid = all(len(t.sizes) == len(t.ordered) == 2 and len(form.terms) == 1 for t, form in loop.forms.items())
    has_sums = any(set(e.variables) - {*e.head.variables, *e.lookups} for e in equations)
    if not is_grid or has_sums or len(directions) != 1:
        return loop
    (sign,) = directions
    forms = {
        tensor: Form(tuple((name, sign) for name in map(axis_name, tensor.ordered) if not form.coefficient(name)))
        for tensor, form in loop.forms.items()
    }
    in_row = _level([d for d in _dependencies(equations, domains) if d.access.tensor in forms], loop.forms)
    groups = list(_groups(list(forms), _level(in_row, forms)))
    if any(inside for _, inside in groups) or any(
        d.zone.least(d.gap(forms[d.head], forms[d.access.tensor])) < 0 for d in in_row
    ):
        return loop
    return evolve(loop, steps=(Ranked(inner[0].name, forms, tuple(group[0] for group, _ in groups)),))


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
        if depth > 1 + max(len(tensor.ordered) for tensor in group):
            raise Cycle(inside)
        search = _RankSearch(group, inside)
        if not (choices := [(forms, _level(inside, forms)) for forms in search.ranks()]):
            raise Cycle(inside, gave_up=search.gave_up)
        wants_width = any(set(d.access.variables) - set(d.equation.head.variables) for d in inside)
        forms, level = min(choices, key=lambda choice: _demerit(group, *choice, wants_width=wants_width))
        steps.append(Ranked(f"rank{depth}", forms, _steps(group, level, depth + 1)))
    return tuple(steps)


def _groups(
    tensors: Sequence[Tensor], dependencies: Sequence[Dependency]
) -> Iterator[tuple[list[Tensor], list[Dependency]]]:
    """Gives the tensors that depend on one another, with those dependencies, each group after all that it needs."""
    needs: dict[Tensor, list[Tensor]] = defaultdict(list)
    for dependency in dependencies:
        needs[dependency.head].append(dependency.access.tensor)
    groups = list(components(tensors, needs.__getitem__))
    numbers = {tensor: number for number, group in enumerate(groups) for tensor in group}
    inside: list[list[Dependency]] = [[] for _ in groups]
    for dependency in dependencies:
        if numbers[dependency.head] == numbers[dependency.access.tensor]:
            inside[numbers[dependency.head]].append(dependency)
    return zip(groups, inside, strict=True)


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


class _RankSearch:
    """Gives a group's tensors their forms one at a time, and backtracks. Each choice narrows the choices that are left.

    `gave_up` says that some ranks were not tried.
    """

    def __init__(self, group: Sequence[Tensor], dependencies: Sequence[Dependency]) -> None:
        self._dependencies = dependencies
        self._least_gap = cache(lambda d, head_form, body_form: d.zone.least(d.gap(head_form, body_form)))
        self._links: dict[Tensor, list[Dependency]] = {tensor: [] for tensor in group}
        for dependency in dependencies:
            for tensor in {dependency.head, dependency.access.tensor}:
                self._links[tensor].append(dependency)
        self._candidates = {tensor: self._own_forms(tensor) for tensor in group}
        first = min(group, key=lambda tensor: len(self._candidates[tensor]) / 3 ** len(tensor.ordered))
        self._sequence = _connected(group, self._links, first)
        self._dead_ends = 0
        self.gave_up = any(len(tensor.ordered) > _MOST_AXES for tensor in group)

    def ranks(self) -> Iterator[dict[Tensor, Form]]:
        """Yields ranks under which no item needs a later one, and some item needs an earlier one."""
        for start in self._candidates[self._sequence[0]]:
            yield from islice(self._completions(start), _CHOICES_FOR_A_START)

    def _own_forms(self, tensor: Tensor) -> list[Form]:
        own = [d for d in self._links[tensor] if d.head is d.access.tensor]
        return [form for form in _forms(tensor) if all(self._least_gap(d, form, form) >= 0 for d in own)]

    def _completions(self, start: Form) -> Iterator[dict[Tensor, Form]]:
        # Each entry has the forms that are left, the offsets of the tensors that are settled, and the next one's form.
        pending = [(self._candidates, dict[Tensor, int](), start)]
        while pending:
            clock.check()
            if self._dead_ends > _MOST_DEAD_ENDS:
                self.gave_up = True
                return
            left, known, form = pending.pop()
            tensor = self._sequence[len(known)]
            narrowed = self._narrowed(left | {tensor: [form]}, tensor)
            if narrowed is None or (offsets := self._offsets(narrowed, known, tensor)) is None:
                self._dead_ends += 1
            elif len(offsets) < len(self._sequence):
                pending += [(narrowed, offsets, other) for other in reversed(narrowed[self._sequence[len(offsets)]])]
            else:
                forms = {settled: narrowed[settled][0] + offset for settled, offset in offsets.items()}
                if any(d.zone.greatest(d.gap(forms[d.head], forms[d.access.tensor])) > 0 for d in self._dependencies):
                    yield forms
                else:
                    self._dead_ends += 1

    def _narrowed(self, left: dict[Tensor, list[Form]], chosen: Tensor) -> dict[Tensor, list[Form]] | None:
        """Drops each form that no offset could reconcile with any of a neighbour's. Is None if that leaves none."""

        def fits(dependency: Dependency, tensor: Tensor, own: Form, others: Form) -> bool:
            pair = (own, others) if dependency.head is tensor else (others, own)
            return bool(self._least_gap(dependency, *pair) > -math.inf)

        changed = [chosen]
        for tensor in changed:
            for dependency in self._links[tensor]:
                if (other := _other_end(dependency, tensor)) is tensor:
                    continue
                kept = [form for form in left[other] if any(fits(dependency, tensor, f, form) for f in left[tensor])]
                if not kept:
                    return None
                if len(kept) < len(left[other]) and len(kept) <= _FEW_FORMS:
                    changed.append(other)
                left[other] = kept
        return left

    def _offsets(
        self, forms: Mapping[Tensor, list[Form]], known: Mapping[Tensor, int], new: Tensor
    ) -> dict[Tensor, int] | None:
        """Finds the least constants that make every gap zero or more, given those that did before one more tensor."""
        offsets = {**known, new: 0}

        def needed(dependency: Dependency) -> int:
            head, body = dependency.head, dependency.access.tensor
            return offsets[body] - int(self._least_gap(dependency, forms[head][0], forms[body][0]))

        offsets[new] = max([0, *(needed(d) for d in self._links[new] if d.head is new and d.access.tensor in known)])
        raised = [new]
        for tensor in raised:
            for dependency in self._links[tensor]:
                head = dependency.head
                if dependency.access.tensor is tensor and head in offsets and needed(dependency) > offsets[head]:
                    if head is new:  # the gaps round some cycle add up to less than zero
                        return None
                    offsets[head] = needed(dependency)
                    raised.append(head)
        return offsets


def _other_end(dependency: Dependency, tensor: Tensor) -> Tensor:
    return dependency.access.tensor if dependency.head is tensor else dependency.head


def _forms(tensor: Tensor) -> list[Form]:
    """Lists the simplest first, but the constant last."""
    names = [axis_name(axis) for axis in tensor.ordered[:_MOST_AXES]]
    forms = [Form.sum(zip(signs, map(Form.of, names), strict=True)) for signs in product((1, 0, -1), repeat=len(names))]
    return sorted(forms, key=lambda form: len(form.terms) or math.inf)


def _connected(group: Sequence[Tensor], links: Mapping[Tensor, Sequence[Dependency]], first: Tensor) -> list[Tensor]:
    """Orders a group so that each tensor is tied by as many dependencies as can be to those before it."""
    sequence, ties = [first], {tensor: 0 for tensor in group if tensor is not first}
    while ties:
        for dependency in links[sequence[-1]]:
            if (other := _other_end(dependency, sequence[-1])) in ties:
                ties[other] += 1
        sequence.append(max(ties, key=ties.__getitem__))
        del ties[sequence[-1]]
    return sequence


def finished_in(step: Step) -> list[Tensor]:
    return [step] if isinstance(step, Tensor) else list(step.forms)
