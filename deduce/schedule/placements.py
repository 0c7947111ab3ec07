"""The ways in which a rule's items can lie, when the input comes word by word.

All the items that end at one position are a *column*, and those of them that share a start are a *cell*. A column's
cells are finished from short to long, and last the one that lies at a point. A *placement* is a rule with its positions
put in one order, so that it is known of each item whether it is narrow, and whether it is in the head's own cell.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from deduce.rules.clauses import Clause, Pattern, slots_in
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.rules.plan import Plan
from deduce.schedule.equations import NoSweep
from deduce.schedule.forms import Form, equal
from deduce.schedule.labels import Erasure, witness_groups
from deduce.schedule.left_to_right import form_of, position_tests
from deduce.schedule.zones import Zone
from deduce.support.graphs import reachable

MOST_POSITIONS = 8
NOWHERE = -1
_END = Form.of("End")  # of the input, where an item with no positions lies
_Span = tuple[Form, Form]


class Atom(NamedTuple):
    """Its start and its end are ranks among the placement's positions."""

    relation: int
    start: int
    end: int
    is_factor: bool = True

    @property
    def is_narrow(self) -> bool:
        return self.start == self.end


class Gap(NamedTuple):
    """One position less another is at least so much. NOWHERE stands for 0."""

    greater: int
    lesser: int
    least: int


class Placement(NamedTuple):
    name: str
    head: Atom  # its end is the last position
    body: tuple[Atom, ...]  # as the erasure has them. One more, which is the position 0, may follow
    origin: int  # the rank of the position 0, or NOWHERE
    gaps: tuple[Gap, ...]


def closing_relations(plan: Plan) -> set[int]:
    """Gives those that depend on where the input ends, so that their items hold only until the next word."""
    clauses = plan.dynamic.clauses
    return reachable([FINAL], lambda used: [c.head.relation for c in clauses for p in c.body if p.relation == used])


def placements_of(erasure: Erasure, plan: Plan, closing: Collection[int]) -> Iterator[Placement]:
    """Raises NoSweep."""
    clause = erasure.clause
    patterns = [clause.body[place] for place in erasure.labelled]
    _require_plain(erasure, patterns, plan, closing)
    head, *spans = (_span(clause, pattern, plan) for pattern in (clause.head, *patterns))
    tests = [*position_tests(clause), *(test for start, end in spans for test in (start, end - start))]
    at_end = [end for pattern, (_, end) in zip(patterns, spans, strict=True) if pattern.relation in closing]
    tests += [test for end in at_end for test in equal(end, _END)]
    tests += [_END - end for _, end in spans if at_end]
    for pattern, (start, end) in zip(patterns, spans, strict=True):
        tests += equal(end, start + 1) if pattern.relation == WORD else ()
    positions = list(dict.fromkeys(form for span in (head, *spans) for form in span))
    names = {name for form in positions for name in form.names} | {*_END.names}
    if len(positions) > MOST_POSITIONS or any(not t.is_difference or not names.issuperset(t.names) for t in tests):
        raise NoSweep(f"{clause.name} has too many positions, or compares them other than by their differences")
    for sides in product(*_sides_of_inequalities(erasure)):
        for groups, zone in _orders(positions, [], Zone([*tests, *sides])):
            ranks = {form: rank for rank, group in enumerate(groups) for form in group}
            body = [
                Atom(pattern.relation, ranks[start], ranks[end], place < len(clause.factors))
                for place, pattern, (start, end) in zip(erasure.labelled, patterns, spans, strict=True)
            ]
            yield _placement(clause, Atom(clause.head.relation, ranks[head[0]], ranks[head[1]]), body, groups, zone)


def _require_plain(erasure: Erasure, patterns: Sequence[Pattern], plan: Plan, closing: Collection[int]) -> None:
    clause, relations = erasure.clause, plan.relations
    if erasure.negations:
        raise NoSweep(f"{clause.name} negates what depends on the input")
    if erasure.left or erasure.carried:
        raise NoSweep(f"{clause.name} has a fact with positions, or compares a label with a position")
    is_closing = clause.head.relation in closing or not relations[clause.head.relation].positions
    if is_closing and not any(pattern.relation in closing for pattern in patterns):
        raise NoSweep(f"{clause.name} does not say that its head lies at the input's end, as `final` would")
    in_facts = slots_in(*(pattern for pattern in clause.body if relations[pattern.relation].static))
    words = {pattern.slots[0] for pattern in patterns if pattern.relation == WORD}
    if any(clause.slots[slot].constant is None for slot in words - in_facts):
        raise NoSweep(f"{clause.name} takes any word, even one that no fact has")
    varying = slots_in(*(pattern for pattern in patterns if pattern.relation != WORD)) | words
    if not relations[clause.head.relation].boolean and any(own & varying for own in witness_groups(clause)):
        raise NoSweep(f"{clause.name} has a side condition that cannot be tested apart from its factors")


def _span(clause: Clause, pattern: Pattern, plan: Plan) -> _Span:
    relation = plan.relations[pattern.relation]
    if len(relation.positions) > 2:
        raise NoSweep(f"{clause.name} has {relation.name}, whose items have more than two positions")
    forms = [form_of(clause, pattern.slots[column]) for column in relation.positions] or [_END]
    return forms[0], forms[-1]


def _sides_of_inequalities(erasure: Erasure) -> Iterator[tuple[Form, Form]]:
    for test in (test for test in erasure.tests if test.operator == "!="):
        total = Form.sum((times, form_of(erasure.clause, slot)) for times, slot in test.terms)
        if not total.is_difference:
            raise NoSweep(f"{erasure.clause.name} compares positions other than by their differences")
        yield total - 1, -total - 1


def _orders(waiting: list[Form], groups: list[list[Form]], zone: Zone) -> Iterator[tuple[list[list[Form]], Zone]]:
    """Yields each order that the zone allows, as groups of equal positions from the least up."""
    if zone.is_empty:
        return
    if not waiting:
        yield groups, zone
        return
    form, *rest = waiting
    for place, group in enumerate(groups):
        joined = [*groups[:place], [*group, form], *groups[place + 1 :]]
        yield from _orders(rest, joined, zone.having(*equal(form, group[0])))
    for place in range(len(groups) + 1):
        apart = [*groups[:place], [form], *groups[place:]]
        yield from _orders(rest, apart, zone.having(*(upper[0] - lower[0] - 1 for lower, upper in pairwise(apart))))


def _placement(clause: Clause, head: Atom, body: list[Atom], groups: list[list[Form]], zone: Zone) -> Placement:
    forms, last = [group[0] for group in groups], len(groups) - 1
    origin = next((rank for rank, form in enumerate(forms) if zone.least(form) == zone.greatest(form) == 0), NOWHERE)
    if not body and origin == last:
        body = [Atom(POSITION, last, last)]
    if head.start > head.end or head.end != last or all(atom.end != last for atom in body):
        raise NoSweep(f"the head of {clause.name} may not end where its body does")
    # Each position must be found by going leftwards from the end, from the end of an item to its start.
    known = reachable({last, origin} - {NOWHERE}, lambda end: [atom.start for atom in body if atom.end == end])
    if len(known) < len(groups):
        raise NoSweep(f"{clause.name} has a position that is not the start of one of its items")
    ranked = {NOWHERE: Form(), **dict(enumerate(forms))}
    bounds = ((upper, lower, zone.least(ranked[upper] - ranked[lower])) for upper, lower in product(ranked, repeat=2))
    gaps = tuple(Gap(upper, lower, int(least)) for upper, lower, least in bounds if upper != lower and least > -(2**31))
    return Placement(clause.name, head, tuple(body), origin, gaps)
