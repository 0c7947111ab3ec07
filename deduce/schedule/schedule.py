"""The schedule: a program as equations over bounded tensors, with an order in which to finish them."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import cast

from attrs import evolve, frozen

from deduce.provers.common.system import System
from deduce.rules.inputs import FINAL
from deduce.schedule.bands import within_bands
from deduce.schedule.costs import Extent, close_bounds, extents, usual_count
from deduce.schedule.cycles import base_name, without_cycle
from deduce.schedule.domains import Domains, extended
from deduce.schedule.equations import (
    LENGTHS,
    Equation,
    NoSweep,
    Role,
    Tensor,
    Use,
    axis_name,
    by_head,
    tensors_in,
    whole,
)
from deduce.schedule.forms import Form, equal, variables_in
from deduce.schedule.labels import Labels, joins_spans, labelled_relations, listed, with_witnesses_apart
from deduce.schedule.pieces import as_pieces
from deduce.schedule.ranks import Cycle, Ranked, Step, cell_by_cell, finished_in, fused, order
from deduce.schedule.row_labels import in_rows
from deduce.schedule.rows import Rows
from deduce.schedule.splitting import Copies, split, with_tables
from deduce.schedule.translation import Translation, Translator
from deduce.support import clock
from deduce.support.lazy import lazy

_DENSE = 1 / 4  # facts that fill this share of their table are kept in it, and not as a list
_WIDEST_WINDOW = 64  # ranks
_LEAST_SECONDS = 2  # of an allowance, so that a tight limit on each input does not keep ordinary rules from the sweep
SLOW_TO_SCHEDULE = "the search for an order of its items gave up at the time limit, which --timeout raises"


@frozen(slots=False, eq=False)
class Schedule:
    source: Translation
    goal: Tensor
    written: tuple[Equation, ...]  # one for each of the plan's clauses, which is how a chart lists proofs
    equations: tuple[Equation, ...]  # as they are computed: split, and with no cycles
    domains: Domains
    steps: tuple[Step, ...]
    # Where labels are listed: their items, which are proved after those steps and then add to the goal.
    rows: Rows | None = None
    labels: Labels | None = None
    # Solving a cycle bypasses some uses of its items. If it has one relation, that one's *base* has their true outside
    # weights. If it has several, the backward pass cannot give them.
    bases: Mapping[Tensor, Tensor] = {}
    bypassed: frozenset[int] = frozenset()

    @lazy
    def definitions(self) -> dict[Tensor, list[Equation]]:
        return {self.goal: []} | by_head(self.equations)

    @lazy
    def has_cycles(self) -> bool:
        return any(tensor.role is Role.CLOSURE for tensor in self.definitions)

    @lazy
    def takes_lanes(self) -> bool:
        """Whether inputs can be swept side by side. Their index arrays' entries must then not steer the loops."""
        for equation in (*self.equations, *self.written):
            own = set(equation.lookups)
            for access in (a for a in (equation.head, *equation.body) if not own.isdisjoint(a.variables)):
                if access.tensor.role is not Role.ARRAY or access.use is Use.ABSENT:
                    return False
                if any(index.constant for index in access.at if not own.isdisjoint(index.names)):
                    return False
            if any(not own.isdisjoint(t.names) and not own >= set(variables_in([t])) for t in equation.tests):
                return False
        return True

    @lazy
    def work(self) -> list[list[Extent]]:
        """The number of instances of each equation, and of the steps that close each closure."""
        return [bounds[0] for bounds in self.bounds_on_work]

    @lazy
    def bounds_on_work(self) -> list[list[list[Extent]]]:
        """For each count in `work`, that count first, and then bounds that may be closer for a long input."""
        counts = [close_bounds(equation, self.domains.zone(equation)) for equation in self.equations]
        for tensor in self.definitions:
            if tensor.role is Role.CLOSURE:
                sizes = [size for size in tensor.sizes if size]
                counts.append([[*self.space(tensor), *sizes[: len(sizes) // 2]]])
        return counts

    def space(self, tensor: Tensor) -> list[Extent]:
        """Bounds the number of a tensor's entries."""
        filling = Equation(tensor.name, whole(tensor), ())
        return extents(filling.variables, filling, self.domains.zone(filling))

    @lazy
    def passing(self) -> Mapping[Tensor, tuple[Form, ...]]:
        """The parts that are larger than any relation and are read only at their own ranks, each with those ranks.

        Their memory is used again for the next rank, and the backward pass computes them anew.
        """
        sizes = {tensor: usual_count(self.space(tensor)) for tensor in self.definitions}
        largest = max(size for tensor, size in sizes.items() if tensor.role is Role.RELATION)
        found = {}
        for step in (step for step in self.steps if isinstance(step, Ranked)):
            loops = [step, *(inner for inner in step.steps if isinstance(inner, Ranked) and len(step.steps) == 1)]
            for tensor in (tensor for tensor in loops[-1].steps if isinstance(tensor, Tensor)):
                if sizes.get(tensor, 0) > largest and all(self._is_read_at_own_rank(tensor, loop) for loop in loops):
                    found[tensor] = tuple(loop.forms[tensor] for loop in loops)
        return found

    @lazy
    def for_goal(self) -> "Schedule":
        """The same, for a job that lists no items, so that its tables may lack some that the goal does not need."""
        return self if self.rows else evolve(self, domains=within_bands(self.equations, self.domains, drops_items=True))

    @lazy
    def narrowed(self) -> frozenset[Tensor]:
        """The tensors of which a chart needs only a band, unless all their items are to be listed."""
        if self.has_cycles:  # whose written rules may read items that their solved equations do not
            return frozenset()
        return frozenset(t for t, cell in self.domains.cells.items() if cell != self.for_goal.domains.cells[t])

    def may_narrow(self, listed: int | None = None) -> bool:
        """Says whether a chart would gain by that, and still have all the items of one relation."""
        return bool(self.narrowed) and all(listed is None or tensor.relation != listed for tensor in self.narrowed)

    @lazy
    def windows(self) -> Mapping[Tensor, tuple[int, int]]:
        """The tensors of which the goal's value needs only the last few ranks, each with its axis and that number.

        The goal must then take its share of each rank before that is written over.
        """
        found = {}
        is_goal_last = not self.rows and all(a.tensor is not self.goal for e in self.equations for a in e.body)
        for place, loop in enumerate(self.steps if is_goal_last else ()):
            later = {tensor for step in self.steps[place:] for tensor in finished_in(step)}
            for tensor, form in loop.forms.items() if isinstance(loop, Ranked) else ():
                if len(form.terms) == 1 and tensor not in self.passing:
                    lag = max(self._lags(tensor, cast(Ranked, loop), later), default=0)
                    if lag < _WIDEST_WINDOW:
                        axis = next(axis for axis in tensor.ordered if form.coefficient(axis_name(axis)))
                        found[tensor] = axis, 1 << int(lag).bit_length()
        return found

    def _lags(self, tensor: Tensor, loop: Ranked, later: set[Tensor]) -> Iterator[float]:
        """Says, for each use of a tensor, how many ranks may have passed since the entry was finished."""
        for equation in self.equations:
            head, waiting = equation.head, [access for access in equation.body if access.tensor in later]
            for access in (access for access in waiting if access.tensor is tensor):
                if head.tensor in loop.forms:
                    gap = head.placed(loop.forms[head.tensor]) - access.placed(loop.forms[tensor])
                    yield max(0, self.domains.zone(equation).greatest(gap))
                elif head.tensor is not self.goal or len(waiting) > 1 or access.use is not Use.FACTOR:
                    yield math.inf

    @lazy
    def by_cell(self) -> "Schedule":
        """The same, but finishing one cell of a rank at a time where that keeps what it needs close at hand.

        The backward pass does not use this, since it gains more by summing a shared array's uses over a whole rank.
        """
        steps = list(self.steps)
        for place, step in enumerate(steps):
            if isinstance(step, Ranked) and all(isinstance(inner, Tensor) for inner in step.steps):
                own = [equation for tensor in step.forms for equation in self.definitions.get(tensor, ())]
                if not self.passing.keys().isdisjoint(step.forms):
                    steps[place] = cell_by_cell(step, own, self.domains)
            elif isinstance(step, Ranked) and self.passing.keys().isdisjoint(step.forms):
                own = [equation for tensor in step.forms for equation in self.definitions.get(tensor, ())]
                steps[place] = fused(step, own, self.domains)
        return evolve(self, steps=tuple(steps))

    def _is_read_at_own_rank(self, tensor: Tensor, loop: Ranked) -> bool:
        for equation in self.equations:
            for access in (access for access in equation.body if access.tensor is tensor):
                if access.use is not Use.FACTOR or equation.head.tensor not in loop.forms:
                    return False
                tests = equal(equation.head.placed(loop.forms[equation.head.tensor]), access.placed(loop.forms[tensor]))
                if not all(map(self.domains.zone(equation).implies, tests)):
                    return False
        return bool(loop.forms[tensor].terms)


def scheduled(system: System, *, has_lattice: bool = False, may_have_rows: bool = True) -> Schedule:
    """Raises NoSweep, with the rule that is the cause, or LimitError at the thread's deadline."""
    if not may_have_rows:
        return _in_tables(system, has_lattice)
    plan, causes = system.plan, {}
    has_sparse_labels = system.reads_grammar or plan.has_terms or (joins_spans(plan) and not plan.arrays)
    for build in (_in_rows, _in_tables) if has_sparse_labels else (_in_tables, _in_rows):
        try:
            return build(system, has_lattice)
        except NoSweep as cause:
            causes[build] = cause
    raise causes[_in_rows if system.reads_grammar else _in_tables]


def in_time(deadline: clock.Deadline) -> AbstractContextManager[None]:
    """Scheduling is on no input's clock, but has an allowance of its own that is as long as this deadline's."""
    return clock.running_to(deadline.anew(at_least=_LEAST_SECONDS))


def table_domains(system: System, has_lattice: bool) -> tuple[Translation, Domains]:
    source = Translator(system, has_lattice).translation(system.plan.dynamic.clauses)
    return source, extended(source.inputs, source.equations, _query(source, system))


def _in_tables(system: System, has_lattice: bool) -> Schedule:
    schedule = _with_steps(*table_domains(system, has_lattice), system)
    return evolve(schedule, domains=within_bands(schedule.equations, schedule.domains, drops_items=False))


def _in_rows(system: System, has_lattice: bool) -> Schedule:
    system = with_witnesses_apart(system)
    plan, labelled = system.plan, labelled_relations(system.plan)
    for clause in plan.dynamic.clauses:
        relation = plan.relations[clause.head.relation]
        if clause.head.relation in labelled - {plan.goal} and len(relation.positions) not in (1, 2):
            raise NoSweep(f"{clause.name} proves {relation.name}, which has labels but not one position or two")
        for pattern in (pattern for pattern in clause.negations if pattern.relation in labelled):
            raise NoSweep(f"{clause.name} negates {plan.relations[pattern.relation].name}, whose labels are listed")
        if any(pattern.relation == plan.goal for pattern in clause.body) or plan.relations[FINAL].arity > 1:
            raise NoSweep(f"{clause.name} has labels, and uses the goal or a second sequence")
    translator = Translator(system, has_lattice)
    with clock.paused():  # these are the grammar's tables, and take a time in proportion to it
        labels = listed(system, labelled)
        pieces, parts, numbered = as_pieces(translator, labels, system)
    source = translator.translation([c for c in plan.dynamic.clauses if c.head.relation not in labelled], parts)
    # The tables of the input are needed wherever a labelled item may lie.
    users = [piece.equation for piece in pieces]
    bounds = {access.tensor: _anywhere(access.tensor) for piece in pieces for access in piece.labelled}
    bounds |= {equation.body[0].tensor: () for equation in users}
    inputs = evolve(source.inputs, cells={**source.inputs.cells, **bounds})
    domains = extended(inputs, [*source.equations, *users], _query(source, system))
    domains = evolve(domains, cells={t: cell for t, cell in domains.cells.items() if t not in bounds or not t.sizes})
    schedule = _with_steps(source, domains, system)
    known = schedule.domains.cells
    pieces = [
        evolve(
            p,
            equation=evolve(
                p.equation, body=tuple(a for a in p.equation.body if a.use is not Use.ABSENT or a.tensor in known)
            ),
        )
        for p in pieces
        if all(a.tensor in known or a.use is Use.ABSENT for a in p.equation.body[1 + p.items :])
    ]
    with clock.paused():
        rows, domains = in_rows(pieces, numbered, schedule.domains)
    return evolve(schedule, domains=domains, rows=rows, labels=evolve(labels, instances=()))


def _query(source: Translation, system: System) -> Tensor | None:
    return None if system.plan.query is None else source.tensors.get(system.plan.query)


def _anywhere(tensor: Tensor) -> tuple[Form, ...]:
    positions = [Form.of(axis_name(axis)) for axis in tensor.ordered]
    return tuple(test for position in positions for test in (position, Form.of(LENGTHS[0]) - position))


def _with_steps(source: Translation, domains: Domains, system: System) -> Schedule:
    goal = source.tensors[system.plan.goal]
    domains = evolve(domains, cells={**domains.cells, goal: ()})
    written = domains.pruned(source.equations)
    equations, domains = _settled(_with_dense_facts(written, source, system), domains)
    cycles: list[set[Tensor]] = []
    while True:
        try:
            _ordered(equations, domains, goal)
            break
        except Cycle as cycle:
            if any(dependency.head.role is Role.CLOSURE for dependency in cycle.dependencies):
                raise NoSweep(f"the cycle through {cycle.dependencies[0].equation.name} cannot be solved") from None
            cycles.append({dependency.head for dependency in cycle.dependencies})
            equations, domains = _settled(without_cycle(equations, cycle, domains), domains)
    # A part may have no bounds or no rank of its own. The rules then run as they were written.
    with contextlib.suppress(Cycle, NoSweep):
        parts, part_domains = _settled(split(equations, domains), domains)
        _ordered(parts, part_domains, goal)
        equations, domains = parts, part_domains
    equations, domains = _settled(with_tables(equations, domains), domains)
    domains = _within_arrays(equations, domains)
    schedule = Schedule(source, goal, tuple(written), tuple(equations), domains, _ordered(equations, domains, goal))
    return _with_bases(schedule, cycles) if cycles else schedule


def _with_bases(schedule: Schedule, cycles: Sequence[set[Tensor]]) -> Schedule:
    members = [tensor for cycle in cycles for tensor in cycle]
    by_name = {tensor.name: tensor for tensor in schedule.definitions if tensor not in schedule.passing}
    alone = [tensor for tensor in members if {tensor} in cycles and members.count(tensor) == 1]
    names = [tensor.name for tensor in schedule.definitions]
    bases = {t: by_name[base_name(t)] for t in alone if base_name(t) in by_name and names.count(base_name(t)) == 1}
    bypassed = frozenset(t.relation for t in members if t not in bases and t.relation is not None)
    return evolve(schedule, bases=bases, bypassed=bypassed)


def _settled(equations: Sequence[Equation], known: Domains) -> tuple[list[Equation], Domains]:
    domains = extended(known, equations)
    return domains.pruned(equations), domains


def _ordered(equations: Sequence[Equation], domains: Domains, goal: Tensor) -> tuple[Step, ...]:
    tensors = [tensor for tensor in dict.fromkeys([*tensors_in(equations), *domains.cells, goal]) if tensor.is_derived]
    return order(tensors, equations, domains)


def _with_dense_facts(equations: Sequence[Equation], source: Translation, system: System) -> list[Equation]:
    """Reads facts from a table where they fill much of it, so that their rules can be split and vectorised."""
    dense, copies = set(), Copies()
    for tensor, selection in source.selections.items():
        numberings = [source.numberings[size] for size in tensor.sizes if size]
        is_fixed = system.plan.relations[selection.relation].static and not any(n.takes_words for n in numberings)
        if is_fixed and not tensor.ordered:
            room = math.prod(max(len(numbering.codes), numbering.least_size) for numbering in numberings)
            if len(selection.of(system.facts_of(selection.relation))) >= _DENSE * room:
                dense.add(tensor)
    done = []
    for equation in equations:
        is_copy = equation.head.tensor.role is Role.PART and len(equation.body) == 1
        body = (copies.of(a, equation.name) if a.tensor in dense and not is_copy else a for a in equation.body)
        done.append(evolve(equation, body=tuple(body)))
    return [*copies.equations.values(), *done]


def _within_arrays(equations: Sequence[Equation], domains: Domains) -> Domains:
    """Ends each part where its arrays do, so that its own loops need no tests."""
    cells = dict(domains.cells)
    for tensor, own in by_head(equations).items():
        if tensor.role is Role.PART and len(own) == 1:
            axes = {
                index.names[0]: Form.of(axis_name(axis)) - index.constant
                for axis, index in enumerate(own[0].head.at)
                if index.terms and axis in tensor.ordered
            }
            arrays = [access for access in own[0].body if access.use is not Use.ABSENT]
            ends = [
                Form.of(size) - 1 - index for a in arrays for index, size in zip(a.at, a.tensor.shape, strict=False)
            ]
            cells[tensor] += tuple(end.replace(axes) for end in ends if not axes.keys().isdisjoint(end.names))
    return evolve(domains, cells=cells)
