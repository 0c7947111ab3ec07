"""Derives nests from a schedule: the forward pass, and from its equations the backward pass and the lists of proofs."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from attrs import evolve

from deduce.machine.arithmetic import Products
from deduce.provers.sweep.loops.lowering import Lowerer, primed, shared_tensors
from deduce.provers.sweep.loops.nest import Block, Nest, Question, Statement, Table, Yield
from deduce.provers.sweep.loops.scopes import Context, loops, rank_loop
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, by_head, whole
from deduce.schedule.forms import Form, variables_in
from deduce.schedule.ranks import Ranked, Step, finished_in
from deduce.schedule.schedule import Schedule
from deduce.support.graphs import reachable


class Passes:
    """Builds one nest. `wanted` has the tensors whose outside weights, or whose expected uses, are asked for."""

    def __init__(
        self,
        schedule: Schedule,
        shared: Collection[Tensor],
        wanted: Collection[Tensor] | None,
        products: Products,
        *,
        keeps_chart: bool = True,
    ) -> None:
        """Unless it `keeps_chart`, only the goal's value is there at the end."""
        self._schedule, self._top = schedule, Context(schedule.domains.given)
        tensors = [tensor for step in schedule.steps for tensor in finished_in(step)]
        self._definitions = {tensor: schedule.definitions.get(tensor, []) for tensor in tensors}
        same = shared_tensors(self._definitions, shared) - {schedule.goal}
        tables = {t: Table(schedule.domains.cells[t], t in same, schedule.passing.get(t, ())) for t in tensors}
        windows = {} if keeps_chart else schedule.windows
        tables |= {tensor: evolve(tables[tensor], window=window) for tensor, window in windows.items()}
        # These add to the goal at each rank, since the entries that they read do not last.
        self._early = [
            (equation, access)
            for equation in self._definitions.get(schedule.goal, ())
            for access in equation.body
            if access.tensor in windows
        ]
        self._lower = Lowerer(schedule.domains, tables, products)
        self._outside: dict[Tensor, Tensor] = {}
        self._adjoints = {} if wanted is None else self._adjoint_equations(wanted)
        self._pulled = self._pulled_adjoints()
        self._lower.expect(equation for own in self._pulled.values() for equation in own)
        self._lower.expect([*schedule.equations, *(a for group in self._adjoints.values() for a, _ in group)])
        once: list[Step] = []
        for step in schedule.steps:
            if isinstance(step, Tensor) and step in same and not step.ordered:
                read = [access.tensor for equation in self._definitions[step] for access in equation.body]
                once += [step] * all(not t.ordered and (t in once or not t.is_derived) for t in read)
        shared_part = tuple(self._forward(once, self._top))
        forward = tuple(self._forward([step for step in schedule.steps if step not in once], self._top))
        if self._early:
            forward = (self._lower.finish(schedule.goal, (), self._top), *forward)
        backward = () if wanted is None else tuple(self._backward())
        self.nest = Nest(tables, schedule.goal, shared_part, forward, backward, self._outside)

    def _forward(self, steps: Sequence[Step], context: Context) -> Iterator[Statement]:
        for step in steps:
            if isinstance(step, Ranked):
                loop, inside = rank_loop(context, step, self._schedule.domains.cells)
                body = list(self._forward(step.steps, inside))
                for equation, access in self._early if not context.ranks else ():
                    if access.tensor in step.forms:
                        body.append(self._lower.add(equation, inside, inside.at_rank(access)))
                yield Block((loop,), tuple(body))
                continue
            if step is self._schedule.goal and self._early:
                early = [equation for equation, _ in self._early]
                yield from (self._lower.add(e, context) for e in self._definitions[step] if e not in early)
                continue
            yield self._lower.finish(step, self._definitions[step], context)
            if step.role is Role.CLOSURE:
                yield self._closing(step, context)
            yield from self._lower.packs(step, context)

    def _closing(self, paths: Tensor, context: Context) -> Block:
        """Kleene's algorithm: for each label in turn, adds the paths that go through it."""
        lower, entry = self._lower, whole(paths)
        cell, (heads, sources) = lower.cell_loops(entry, context), _halves(entry)
        pivot = primed(heads, entry.variables)
        sizes, table = paths.sizes[len(paths.sizes) - len(heads) :], Table((), lower.tables[paths].is_shared)
        column, row = (lower.table(Tensor(name, sizes, Role.PART), table) for name in ("%column", "%row"))

        def path(to: tuple[Form, ...], start: tuple[Form, ...], use: Use = Use.FACTOR) -> Access:
            return Access(paths, entry.cell + to + start, use)

        pivots = loops(cell.context, lower.domains, Equation("", Access(row, pivot), ()), variables_in(pivot))
        onward = Equation("", Access(column, heads), (path(heads, pivot), path(pivot, pivot, Use.STAR)))
        arriving = Equation("", Access(row, sources), (path(pivot, sources),))
        through = Equation("", entry, (onward.head, arriving.head))
        body = lower.over_labels(pivots.context, onward, arriving, adds=False)
        body.append(lower.add(through, pivots.context))
        return Block((*cell.scopes(), *pivots.scopes()), tuple(body), "the paths of a cycle")

    def _adjoint_equations(self, wanted: Collection[Tensor]) -> dict[Tensor, list[tuple[Equation, Access]]]:
        """By each head, the equations that pass its outside weight on, each with the head's entry.

        A factor's outside weight is its head's times the other factors. An input's uses are that times its own weight.
        """
        equations, goal = self._schedule.equations, self._schedule.goal
        factors = [(e.head.tensor, a.tensor) for e in equations for a in e.body if a.use is Use.FACTOR]
        below = reachable([goal], lambda head: [factor for user, factor in factors if user is head])
        above = reachable(wanted, lambda tensor: [user for user, factor in factors if factor is tensor]) | {goal}
        for tensor in self._definitions:
            if tensor in below and tensor in above:
                self._outside[tensor] = self._lower.twin(tensor, f"outside {tensor.name}")
        adjoints: dict[Tensor, list[tuple[Equation, Access]]] = {tensor: [] for tensor in self._outside}
        for equation in (equation for equation in equations if equation.head.tensor in self._outside):
            head = evolve(equation.head, tensor=self._outside[equation.head.tensor])
            for place, access in enumerate(equation.body):
                others = equation.body[:place] + equation.body[place + 1 :]
                if access.use is Use.FACTOR and access.tensor in self._outside:
                    adjoint = evolve(equation, head=evolve(access, tensor=self._outside[access.tensor]))
                    adjoints[equation.head.tensor].append((evolve(adjoint, body=(head, *others)), equation.head))
                elif access.use is Use.FACTOR and access.tensor in wanted and not access.tensor.is_derived:
                    adjoint = evolve(equation, head=access, body=(head, *equation.body))
                    adjoints[equation.head.tensor].append((adjoint, equation.head))
        return adjoints

    def _pulled_adjoints(self) -> dict[Tensor, list[Equation]]:
        """Takes out the equations of each outside weight that can be set as one sum, and not added to term by term.

        They run at that tensor's own turn, so all that they read must still be there.
        """
        pulled = {}
        for tensor, outside in self._outside.items():
            uses = [(user, p) for user, pairs in self._adjoints.items() for p in pairs if p[0].head.tensor is outside]
            equations = [adjoint for _, (adjoint, _) in uses]
            are_kept = all(self._is_kept(access) for equation in equations for access in equation.body)
            if len(uses) == 1:
                is_pulled = are_kept or tensor in self._schedule.passing
            else:
                is_pulled = are_kept and bool(uses) and all(map(_has_only_positions, equations))
            # An entry whose place is found in an index array would need a search.
            if is_pulled and all(equation.found.isdisjoint(equation.head.variables) for equation in equations):
                pulled[tensor] = equations
                for user, pair in uses:
                    self._adjoints[user].remove(pair)
        return pulled

    def _backward(self) -> Iterator[Statement]:
        schedule = self._schedule
        for tensor, outside in self._outside.items():
            if tensor is not schedule.goal and tensor not in schedule.passing and tensor not in self._pulled:
                yield self._lower.finish(outside, (), self._top)
        for step in reversed(schedule.steps):
            # What leaves a loop's own tensors waits until the loop is over, when it can be summed in the best order.
            own = {self._outside.get(tensor) for tensor in finished_in(step)} if isinstance(step, Ranked) else None
            leaving = [
                adjoint
                for tensor in (finished_in(step) if own else ())
                for adjoint, _ in self._adjoints.get(tensor, ())
                if adjoint.head.tensor not in (own or ()) and all(map(self._is_kept, adjoint.body))
            ]
            yield from self._reversed([step], self._top, leaving)
            yield from (self._lower.add(adjoint, self._top) for adjoint in leaving)

    def _is_kept(self, access: Access) -> bool:
        return not access.tensor.is_derived or not self._lower.tables[access.tensor].ranks

    def _reversed(self, steps: Sequence[Step], context: Context, left_out: Sequence[Equation]) -> Iterator[Statement]:
        for step in reversed(steps):
            if isinstance(step, Ranked):
                if any(tensor in self._outside for tensor in step.forms):
                    loop, inside = rank_loop(context, step, self._schedule.domains.cells)
                    passing = [s for s in step.steps if isinstance(s, Tensor) and s in self._schedule.passing]
                    body = list(self._forward(passing, inside))
                    body += [
                        self._lower.finish(self._outside[t], (), inside, t)
                        for t in passing
                        if t in self._outside and t not in self._pulled
                    ]
                    body += self._reversed(step.steps, inside, left_out)
                    yield Block((evolve(loop, is_reversed=True),), tuple(body))
            elif step in self._outside:
                if step in self._pulled:
                    yield self._lower.finish(self._outside[step], self._pulled[step], context, step)
                if step.role is Role.CLOSURE:
                    yield self._opening(step, context)
                yield from self._lower.packs(self._outside[step], context, step)
                for adjoint, head in self._adjoints[step]:
                    if not any(adjoint is other for other in left_out):
                        first = variables_in(head.cell) if context.ranks else []
                        yield self._lower.add(adjoint, context, context.at_rank(head), first)

    def _opening(self, paths: Tensor, context: Context) -> Block:
        """From the outside weights of paths to those of single steps, which any paths may precede and follow."""
        lower, entry, outside = self._lower, whole(paths), self._outside[paths]
        cell, (heads, sources) = lower.cell_loops(entry, context), _halves(entry)
        other = primed(heads, entry.variables)
        half = lower.table(Tensor("%half", paths.sizes[len(entry.cell) :], Role.PART), Table((), False))
        own, followed = Access(outside, entry.at), Access(half, heads + sources)
        later = Access(paths, entry.cell + other + heads), Access(outside, entry.cell + other + sources)
        earlier = Access(half, heads + other), Access(paths, entry.cell + sources + other)
        body = []
        for target, source, more in (followed, own, later), (own, followed, earlier):
            body += lower.over_labels(cell.context, Equation("", target, (source,)), adds=False)
            body += lower.over_labels(cell.context, Equation("", target, more), adds=True)
        return Block(cell.scopes(), tuple(body), "the steps of a cycle")

    def with_proofs(self, equations: Sequence[Equation]) -> Nest:
        """Adds, for each weighted head of these equations, the question of one item's proofs."""
        questions = {}
        for tensor, own in by_head(equations).items():
            if not tensor.is_boolean:
                head = whole(own[0].head)
                context = Context((*self._top.facts, *self._lower.domains.within(head)), tuple(head.variables))
                placed = [equation.with_head_at(head.at) for equation in own]
                body = (Block(self._lower.term(e, context).scopes, (Yield(e),), e.name) for e in placed)
                questions[tensor] = Question(context.known, tuple(body))
        return evolve(self.nest, proofs=questions)

    def items(self, tensors: Sequence[Tensor]) -> Mapping[Tensor, Question]:
        """Gives, for each tensor, the question of all its items."""
        questions = {}
        for tensor in tensors:
            listing = Equation("", whole(tensor), (whole(tensor),))
            questions[tensor] = Question((), (Block(self._lower.term(listing, self._top).scopes, (Yield(listing),)),))
        return questions


def without_passing_parts(schedule: Schedule) -> list[Equation]:
    """Gives the equations with each part that is not kept written out again, so that they read only what is."""
    done, pending = [], [equation for equation in schedule.equations if equation.head.tensor not in schedule.passing]
    while pending:
        equation = pending.pop(0)
        place = next((k for k, access in enumerate(equation.body) if access.tensor in schedule.passing), None)
        if place is None:
            done.append(equation)
        else:
            pending += [equation.unfolded(place, part) for part in schedule.definitions[equation.body[place].tensor]]
    return done


def _has_only_positions(equation: Equation) -> bool:
    """Says whether it has no lists, and no labels but those that are looked up."""
    return not equation.lists and equation.sizes.keys() <= equation.lookups.keys()


def _halves(entry: Access) -> tuple[tuple[Form, ...], tuple[Form, ...]]:
    """Divides a closure's labels into those where a path ends and those where it starts."""
    labels = entry.labels
    return labels[: len(labels) // 2], labels[len(labels) // 2 :]
