"""Whether rules can take their input word by word: no item may be proved from one that ends after it."""

from collections.abc import Iterator, Mapping
from itertools import permutations

from deduce.rules.clauses import Clause, Pattern
from deduce.rules.inputs import FINAL, WORD
from deduce.rules.plan import Plan
from deduce.rules.printing import pattern_text, slot_names
from deduce.schedule.forms import Form, equal
from deduce.schedule.translation import at_least_zero
from deduce.schedule.zones import Zone

_ZERO = -1  # stands for the position 0 among a relation's columns

# By relation: the pairs of columns of which, in all its items, the first is at most the second.
_Orders = Mapping[int, set[tuple[int, int]]]


def obstacle(plan: Plan) -> str | None:
    """Names the rule that is in the way, if there is one."""
    if plan.arrays:
        return f"they read the array {next(iter(plan.arrays.values()))}"
    if plan.relations[FINAL].arity > 1:
        return "they read two sequences"
    orders = _orders(plan)
    for clause in plan.dynamic.clauses:
        for atom in _later_atoms(clause, plan, orders):
            names = slot_names(clause, plan.relations)
            head, later = (pattern_text(pattern, names, plan.relations) for pattern in (clause.head, atom))
            return f"the rule {clause.name.removeprefix('rule ')} proves {head} from {later}, which may end after it"
    return None


def form_of(clause: Clause, slot: int) -> Form:
    constant = clause.slots[slot].constant
    return Form.of(constant if isinstance(constant, int) else f"P{slot}")


def position_tests(clause: Clause) -> Iterator[Form]:
    """Yields the comparisons of positions, other than `!=`."""
    for test in clause.tests:
        if any(clause.slots[slot].is_position for slot in test.slots):
            yield from at_least_zero(test, Form.sum((times, form_of(clause, slot)) for times, slot in test.terms))


def _later_atoms(clause: Clause, plan: Plan, orders: _Orders) -> Iterator[Pattern]:
    """An item with no positions concerns the whole input, so it ends last."""
    heads = [form_of(clause, clause.head.slots[column]) for column in plan.relations[clause.head.relation].positions]
    if not heads:
        return
    zone = _zone(clause, orders)
    for atom in (*clause.body, *clause.negations):
        if not (relation := plan.relations[atom.relation]).static:
            known = zone.having(*_known(clause, atom, orders))
            positions = [form_of(clause, atom.slots[column]) for column in relation.positions]
            if not positions or not all(any(known.implies(head - own) for head in heads) for own in positions):
                yield atom


def _orders(plan: Plan) -> _Orders:
    """Supposes every order, and gives up those that some rule may break."""
    orders = {
        number: set(permutations((_ZERO, *relation.positions), 2))
        if number in plan.dynamic.derived
        else {(_ZERO, column) for column in relation.positions if not relation.static}
        for number, relation in enumerate(plan.relations)
    }
    count = None
    while count != (count := sum(map(len, orders.values()))):
        for clause in plan.dynamic.clauses:
            zone, head = _zone(clause, orders), clause.head
            orders[head.relation] = {pair for pair in orders[head.relation] if zone.implies(_gap(clause, head, *pair))}
    return orders


def _zone(clause: Clause, orders: _Orders) -> Zone:
    return Zone([*position_tests(clause), *(test for atom in clause.body for test in _known(clause, atom, orders))])


def _known(clause: Clause, atom: Pattern, orders: _Orders) -> Iterator[Form]:
    yield from (_gap(clause, atom, *pair) for pair in orders[atom.relation])
    if atom.relation == WORD:
        yield from equal(_gap(clause, atom, 1, 2), Form.of(1))


def _gap(clause: Clause, atom: Pattern, first: int, second: int) -> Form:
    start, end = (Form() if column == _ZERO else form_of(clause, atom.slots[column]) for column in (first, second))
    return end - start
