"""Writes the statements that compute equations. The forward and the backward pass are both made of these."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from deduce.machine.arithmetic import Products
from deduce.provers.sweep.loops.nest import (
    Assign,
    Block,
    For,
    Pack,
    Packed,
    Product,
    Scope,
    Statement,
    Table,
    Take,
    Term,
)
from deduce.provers.sweep.loops.scopes import Context, Loops, loops
from deduce.schedule.costs import extents, usual_count
from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, unused, whole
from deduce.schedule.forms import Form, variables_in


class _Order(NamedTuple):
    """How an operand's packed copy is laid out."""

    labels: tuple[int, ...]
    has_panels: bool  # blocks run along the last label


class _Blocking(NamedTuple):
    label: str  # of the head, along which blocks run
    operands: tuple[Access, Access]
    orders: tuple[_Order, ...]


class Lowerer:
    """`products` says how the arithmetic multiplies in blocks."""

    def __init__(self, domains: Domains, tables: dict[Tensor, Table], products: Products) -> None:
        self.tables, self._products = tables, products
        self._cells = dict(domains.cells)
        self.domains = evolve(domains, cells=self._cells)
        self._packed: dict[Tensor, dict[_Order, tuple[Tensor, Tensor]]] = {}

    def twin(self, tensor: Tensor, name: str, *, is_shared: bool = False) -> Tensor:
        """Makes a table of the same shape as another."""
        return self.table(evolve(tensor, name=name, role=Role.PART), evolve(self.tables[tensor], is_shared=is_shared))

    def table(self, tensor: Tensor, table: Table) -> Tensor:
        self.tables[tensor], self._cells[tensor] = table, table.cell
        return tensor

    def expect(self, equations: Iterable[Equation]) -> None:
        """Notes which packed copies these will read, so that each is filled as soon as its tensor is finished."""
        for blocking in filter(None, map(self._blocking, equations)):
            for access, order in zip(blocking.operands, blocking.orders, strict=True):
                copies = self._packed.setdefault(access.tensor, {})
                copies[order] = copies.get(order) or self._packed_tables(access.tensor, order)

    def finish(
        self, tensor: Tensor, equations: Sequence[Equation], context: Context, like: Tensor | None = None
    ) -> Block:
        """Sets each entry at the context's ranks to the sum of the equations. It has the ranks of the tensor `like`."""
        head = whole(max((e.head for e in equations), key=lambda a: len(a.variables), default=tensor))
        cell = self.cell_loops(head, context, like)
        placed = [equation.with_head_at(head.at) for equation in equations]
        if len(placed) == 1 and (blocking := self._blocking(placed[0])) and self._copies_exist(blocking):
            return Block(cell.scopes(), (self._product(placed[0], blocking, cell.context, adds=False),))
        later = [e for e in placed if self._blocking(e) or _binds_label_of_head(e)]
        labels = loops(cell.context, self.domains, Equation("", head, ()), variables_in(head.labels))
        terms = tuple(self.term(equation, labels.context) for equation in placed if equation not in later)
        first = Block(labels.scopes(), (Assign(head, terms, adds=False),))
        return Block(cell.scopes(), (first, *(self.add(equation, cell.context) for equation in later)))

    def cell_loops(self, entry: Access, context: Context, like: Tensor | None = None) -> Loops:
        """Visits a tensor's cells at the context's ranks."""
        cell = evolve(entry.tensor, sizes=(None,) * len(entry.cell))
        self._cells[cell] = ()
        tests = [
            *map(entry.placed, self._cells[entry.tensor]),
            *context.at_rank(Access(like or entry.tensor, entry.at)),
        ]
        return loops(context, self.domains, Equation("", Access(cell, entry.cell), ()), variables_in(entry.cell), tests)

    def term(self, equation: Equation, context: Context) -> Term:
        """Sums an equation's instances, given its head."""
        order = _completed([], equation, context)
        return Term(equation.name, loops(context, self.domains, equation, order).scopes())

    def add(self, equation: Equation, context: Context, more: Sequence[Form] = (), first: Sequence[str] = ()) -> Block:
        """Adds an equation's instances to its head. `more` has further tests, and `first` the outermost variables."""
        head, blocking = equation.head, self._blocking(equation)
        positions = variables_in([*map(Form.of, () if blocking else first), *head.cell])
        # The head may be at a place that is looked up. It is then found, and not searched for.
        if not (found := equation.found).isdisjoint(head.variables):
            order: list[str | Access] = _completed(
                [n for n in positions if n not in (*context.known, *found)], equation, context
            )
            nest, depth = loops(context, self.domains, equation, order, more), len(order)
            while head.tensor.is_derived and depth and bound_by(order[: depth - 1], context).issuperset(head.variables):
                depth -= 1
            term = Term("", nest.scopes(depth + 1))
            return Block(nest.scopes(0, depth + 1), (Assign(head, (term,), adds=True),), equation.name)
        order = [name for name in positions if name not in context.known]
        if blocking and self._copies_exist(blocking):
            rest = [name for name in equation.variables if name not in (*order, *context.known)]
            bare = evolve(equation, body=tuple(a for a in equation.body if a not in blocking.operands))
            cell = loops(context, self.domains, bare, [*order, *rest], [*more, *self.domains.tests(equation)])
            known = (*context.known, *positions)
            inside = Context((*context.facts, *_enforced(cell.scopes(0, len(order) + 1))), known)
            scopes = tuple(scope for scope in cell.scopes(0, len(order) + 1) if not isinstance(scope, Take))
            return Block(scopes, (self._product(equation.having(*more), blocking, inside, adds=True),))
        order = _through_lists(order, equation, context)
        if _binds_label_of_head(equation) or head.tensor.role is Role.LIST:
            order = with_lists(order, equation, context)
        order += [name for name in variables_in(head.labels) if name not in bound_by(order, context)]
        nest = loops(context, self.domains, equation, _completed(order, equation, context), more)
        term = Term("", nest.scopes(len(order) + 1))
        return Block(nest.scopes(0, len(order) + 1), (Assign(head, (term,), adds=True),), equation.name)

    def packs(self, tensor: Tensor, context: Context, like: Tensor | None = None) -> list[Statement]:
        """Fills the packed copies of a tensor's entries at the context's ranks."""
        entry, body = whole(tensor), list[Statement]()
        for order in (order for order, copy in self._packed.get(tensor, {}).items() if copy[0] is not tensor):
            labels = tuple(_label_loop(entry.at[axis].names[0], tensor.sizes[axis]) for axis in order.labels)
            body.append(Pack(entry, self._packed_entry(entry, order), labels, order.has_panels, not body))
        return [Block(self.cell_loops(entry, context, like).scopes(), tuple(body))] if body else []

    def over_labels(self, context: Context, *equations: Equation, adds: bool) -> list[Statement]:
        """Computes equations within one known cell, entry by entry."""
        blocks: list[Statement] = []
        for equation in equations:
            order = [name for name in variables_in(equation.head.labels) if name not in context.known]
            labels = loops(context, self.domains, Equation("", equation.head, ()), order)
            blocks.append(
                Block(labels.scopes(), (Assign(equation.head, (self.term(equation, labels.context),), adds),))
            )
        return blocks

    def _product(self, equation: Equation, blocking: _Blocking, context: Context, *, adds: bool) -> Product:
        sizes, of_head = equation.sizes, variables_in(equation.head.labels)
        # The operand with fewer labels is the one to read again for each block, as it is likelier to stay in the cache.
        small, large = sorted(blocking.operands, key=lambda access: len(access.labels))
        is_reread = len(small.labels) < len(large.labels) and blocking.label not in small.variables
        inner = [name for name in of_head if is_reread and name not in large.variables]
        of_head.sort(key=lambda name: (name in inner, name == blocking.label))
        summed = [name for name in equation.variables if name in sizes and name not in of_head]
        positions = [name for name in equation.variables if name not in sizes and name not in context.known]
        labels = tuple(_label_loop(name, sizes[name]) for name in of_head)
        inside = Context((*context.facts, *_enforced(labels)), (*context.known, *of_head))
        nest = loops(inside, self.domains, equation, [*positions, *summed])
        cells = nest.scopes(0, len(positions) + 1)
        first, second = map(self._packed_entry, blocking.operands, blocking.orders)
        return Product(
            Assign(equation.head, (Term(equation.name, nest.scopes()),), adds),
            labels,
            of_head.index(blocking.label),
            tuple(scope for scope in cells if not isinstance(scope, Take) or scope.access not in blocking.operands),
            tuple(_label_loop(name, sizes[name]) for name in summed),
            (first, second),
        )

    def _blocking(self, equation: Equation) -> _Blocking | None:
        """Finds a label to block by, if the equation multiplies two tables whose entries are each used many times."""
        sizes, head = equation.sizes, equation.head
        operands = [access for access in equation.body if access.labels]
        if self._products is Products.NONE or len(operands) != 2 or not head.tensor.is_derived or equation.lookups:
            return None
        are_tables = all(access.tensor.is_derived and access.use is Use.FACTOR for access in operands)
        tests_labels = not sizes.keys().isdisjoint(variables_in([*equation.tests, *equation.unequal]))
        if not are_tables or equation.lists or tests_labels or len(variables_in(head.labels)) < len(head.labels):
            return None
        zone = self.domains.zone(equation)
        names = [equation.variables, head.variables, *(access.variables for access in operands)]
        points = [usual_count(extents(own, equation, zone)) for own in names]
        uses = {name: [a.at.count(Form.of(name)) for a in operands] for name in variables_in(head.labels)[::-1]}
        candidates = sorted((name for name in uses if max(uses[name]) == 1), key=lambda name: sum(uses[name]))
        has_offsets = any(index.terms and index.constant for a in (head, *operands) for index in a.labels)
        if not candidates or has_offsets or points[0] <= max(points[1:]):
            return None
        label = Form.of(candidates[0])

        def order(access: Access) -> _Order:
            """What one block's sum reads lies together."""
            axes = sorted(access.tensor.labels, key=lambda k: (access.at[k] == label, access.at[k] not in head.labels))
            return _Order(tuple(axes), label in access.at)

        return _Blocking(candidates[0], (operands[0], operands[1]), tuple(map(order, operands)))

    def _copies_exist(self, blocking: _Blocking) -> bool:
        pairs = zip(blocking.operands, blocking.orders, strict=True)
        return all(order in self._packed.get(access.tensor, ()) for access, order in pairs)

    def _packed_tables(self, tensor: Tensor, order: _Order) -> tuple[Tensor, Tensor]:
        if self._products is Products.PLAIN and order == (tuple(tensor.labels), False):
            return tensor, tensor
        table, cell_sizes = self.tables[tensor], (None,) * len(tensor.ordered)
        moved = {f"#{axis}": Form.of(f"#{place}") for place, axis in enumerate(tensor.ordered)}
        ranks = tuple(rank.replace(moved) for rank in table.ranks)
        table = Table(tuple(test.replace(moved) for test in table.cell), table.is_shared, ranks, is_packed=True)
        values = Tensor(
            f"packed {tensor.name}", cell_sizes + tuple(tensor.sizes[axis] for axis in order.labels), Role.PART
        )
        # All the copies of a tensor share their exponents.
        earlier = next((own for copy, own in self._packed[tensor].values() if copy is not tensor), None)
        exponents = earlier or self.table(Tensor(f"exponent {tensor.name}", cell_sizes, Role.PART), table)
        return self.table(values, evolve(table, has_panels=order.has_panels)), exponents

    def _packed_entry(self, access: Access, order: _Order) -> Packed:
        values, exponents = self._packed[access.tensor][order]
        if values is access.tensor:
            return Packed(access, access)
        labels = tuple(access.at[axis] for axis in order.labels)
        return Packed(Access(values, access.cell + labels), Access(exponents, access.cell))


def _label_loop(name: str, size: str | None) -> For:
    assert size
    return For(name, ((Form(),),), ((Form.of(size) - 1,),))


def _enforced(scopes: Iterable[Scope]) -> list[Form]:
    """Lists some of the tests that hold inside these scopes."""
    loops_ = [scope for scope in scopes if isinstance(scope, For)]
    lower = [Form.of(loop.name) - first for loop in loops_ for first in loop.firsts[0]]
    return lower + [last - loop.name for loop in loops_ for last in loop.lasts[0]]


def _binds_label_of_head(equation: Equation) -> bool:
    """Whether it is quicker to go through a list and add to each head than to search the list for each head."""
    labels = set(variables_in(equation.head.labels))
    return any(not labels.isdisjoint(access.variables) for access in equation.lists)


def bound_by(order: Sequence[str | Access], context: Context) -> set[str]:
    return {*context.known, *(name for step in order for name in ([step] if isinstance(step, str) else step.variables))}


def _through_lists(positions: Sequence[str | Access], equation: Equation, context: Context) -> list[str | Access]:
    """Where a list leads to a position from one that is known, as a lattice's arcs do, it takes the loop's place."""
    order: list[str | Access] = []
    for name in positions:
        if name not in (bound := bound_by(order, context)):
            keyed = (access for access in equation.lists if not bound.isdisjoint(variables_in(access.cell)))
            order.append(next((access for access in keyed if name in access.variables), name))
    return order


def with_lists(order: Sequence[str | Access], equation: Equation, context: Context) -> list[str | Access]:
    """Extends an order by the lists, taking first whichever can be looked up, and best of all by a position."""
    order, waiting = list(order), equation.lists
    for step in order:
        if isinstance(step, Access):
            waiting.remove(step)
    while waiting:
        bound = bound_by(order, context)
        keyed = [[not bound.isdisjoint(variables_in(at)) for at in (access.cell, access.at)] for access in waiting]
        order.append(waiting.pop(keyed.index(max(keyed))))
    return order


def _completed(order: Sequence[str | Access], equation: Equation, context: Context) -> list[str | Access]:
    """Extends an order by the lists, then the remaining positions, and last the labels, which lie together."""
    ends = [access for access in equation.body if access.tensor.role is Role.FINAL]
    order = [*order, *(v for v in variables_in(i for a in ends for i in a.at) if v not in bound_by(order, context))]
    order = with_lists(order, equation, context)
    bound = bound_by(order, context)
    lookups = {name: access for name, access in equation.lookups.items() if name not in bound}
    sizes, ranges = equation.sizes, equation.ranges
    left = [name for name in equation.variables if name not in (*bound, *lookups)]
    left.sort(key=lambda name: (name in sizes, name in ranges))
    # An entry is looked up as soon as its place is known, but after the positions whose loops it does not bound.
    while left or lookups:
        known = bound_by(order, context)
        ready = [name for name, access in lookups.items() if known.union([name]).issuperset(access.variables)]
        if ready and (not left or left[0] in (*sizes, *ranges)):
            del lookups[ready[0]]
            order.append(ready[0])
        else:
            order.append(left.pop(0))
    return order


def primed(labels: Sequence[Form], taken: Iterable[str]) -> tuple[Form, ...]:
    """Gives new variables for some labels."""
    names = list(taken)
    for label in labels:
        names.append(unused(label.names[0], names))
    return tuple(map(Form.of, names[len(names) - len(labels) :]))


def shared_tensors(definitions: Mapping[Tensor, Sequence[Equation]], shared_arrays: Iterable[Tensor]) -> set[Tensor]:
    """Finds the derived tensors that are the same for every input of a batch."""
    inputs = {tensor for tensor in shared_arrays if not any(tensor.lengths)}
    shared = set(definitions)

    def is_shared(tensor: Tensor) -> bool:
        return tensor in shared or tensor in inputs or tensor.role is Role.LIST

    while varying := {t for t in shared if not all(is_shared(a.tensor) for e in definitions[t] for a in e.body)}:
        shared -= varying
    return shared
