"""Gives the agendas the bounds that let a sweep end.

A rule such as `gap(K) += gap(I) * extend if K = I + 1` makes items for ever, and only the goal says which are needed. A
sweep keeps to those, since its tables end there. An agenda does so once each such rule has its table's bounds as
comparisons. No proof of the goal is lost or gained.
"""

import copy
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from deduce.provers.common.system import System
from deduce.rules.clauses import Clause, Pattern, Slot, Test
from deduce.rules.inputs import FINAL
from deduce.rules.plan import Stratum
from deduce.schedule.equations import LENGTHS, NoSweep, axis_name
from deduce.schedule.forms import Form
from deduce.schedule.schedule import table_domains
from deduce.schedule.translation import Numbering
from deduce.support.cache import digest

_NEVER = (Form.of(-1),)


@frozen(eq=False)
class Bounds:
    """By relation, the tests that its needed items pass. They name its axes, the input's lengths and arrays' sizes."""

    cells: Mapping[int, tuple[Form, ...]]
    numberings: Mapping[str, Numbering]  # of those sizes

    @staticmethod
    def of(system: System) -> "Bounds":
        """Has none for rules that tables cannot hold. Those that rows can hold have an end already."""
        try:
            # What holds for a lattice holds for a sentence too.
            source, domains = table_domains(system, has_lattice=system.plan.relations[FINAL].arity == 1)
        except NoSweep:
            return Bounds({}, {})
        tensors = {n: tensor for n, tensor in source.tensors.items() if n in system.plan.dynamic.derived}
        cells = {n: domains.cells.get(tensor, _NEVER) for n, tensor in tensors.items() if tensor in domains.partial}
        names = {name for cell in cells.values() for test in cell for name in test.names}
        return Bounds(cells, {name: numbering for name, numbering in source.numberings.items() if name in names})

    def sizes(self, shapes: Mapping[int, Sequence[int]]) -> tuple[int, ...]:
        """Gives the sizes that the tests name, from the shapes of one input's arrays."""
        return tuple(numbering.size_in(shapes) for numbering in self.numberings.values())

    def applied(self, system: System, sizes: Sequence[int]) -> System:
        """Gives a system with the same relations, clause numbers and factors, for any input that has these sizes."""
        plan, bounded = system.plan, copy.copy(system)
        known = {name: Form.of(size) for name, size in zip(self.numberings, sizes, strict=True)}
        bounded.constants, clauses = dict(system.constants), []
        for clause in plan.dynamic.clauses:
            if tests := [test.replace(known) for test in self.cells.get(clause.head.relation, ())]:
                clause = _with_tests(clause, tests, LENGTHS[: plan.relations[FINAL].arity])
                codes = system.constants[clause.number]
                added = [slot.constant if isinstance(slot.constant, int) else 0 for slot in clause.slots[len(codes) :]]
                bounded.constants[clause.number] = [*codes, *added]
            clauses.append(clause)
        stated = repr([self.cells, known])
        dynamic = Stratum.of(clauses, plan.relations)
        bounded.plan = evolve(plan, dynamic=dynamic, outline_digest=digest(plan.outline_digest, stated))
        bounded.digest = digest(system.digest, stated)
        return bounded


def _with_tests(clause: Clause, tests: Sequence[Form], lengths: Sequence[str]) -> Clause:
    """The lengths come from a side condition on `final`. A lattice has several ends, but its length is one of them."""
    slots, conditions = list(clause.slots), clause.conditions
    places = {axis_name(column): slot for column, slot in enumerate(clause.head.slots)}

    def new(slot: Slot) -> int:
        slots.append(slot)
        return len(slots) - 1

    if any(name in lengths for test in tests for name in test.names):
        places |= {name: new(Slot(name.upper(), is_position=True)) for name in lengths}
        conditions += (Pattern(FINAL, tuple(places[name] for name in lengths)),)
    comparisons = []
    for test in tests:
        terms = [(coefficient, places[name]) for name, coefficient in test.terms]
        comparisons.append(Test(">=", (*terms, (1, new(Slot(str(test.constant), test.constant))))))
    return evolve(clause, slots=tuple(slots), conditions=conditions, tests=(*clause.tests, *comparisons))
