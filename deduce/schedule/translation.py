"""Turns a plan's clauses into equations between tensors.

Symbols become small numbers, each use of facts or words becomes a list of just the entries and columns that it needs,
and a side condition with variables of its own becomes a boolean part.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from deduce.model.symbols import FIRST_TERM, as_written
from deduce.provers.common.system import System
from deduce.rules.clauses import Clause, Item, Pattern, Test
from deduce.rules.inputs import FINAL, POSITION, SECOND_POSITION, WORD
from deduce.schedule.axes import Range, Ranges, patterns_of
from deduce.schedule.domains import Domains
from deduce.schedule.equations import (
    LENGTHS,
    Access,
    Equation,
    NoSweep,
    Role,
    Tensor,
    Use,
    axis_name,
    part_of,
    unused,
)
from deduce.schedule.forms import Form, equal, variables_in
from deduce.schedule.splitting import Copies
from deduce.schedule.zones import Zone
from deduce.support.graphs import components


@frozen
class Numbering:
    """How the values of one range of labels are numbered from 0."""

    codes: tuple[int, ...] = ()  # the values that every input has, in the order of their numbers
    takes_words: bool = False  # an input's other words follow them
    array_axis: tuple[int, int] | None = None  # or else: numbers stand for themselves, and this axis gives the size
    least_size: int = 1

    def size_in(self, shapes: Mapping[int, Sequence[int]]) -> int:
        """Gives the size of a range that has an `array_axis`. `shapes` has one input's arrays, by relation."""
        assert self.array_axis
        relation, axis = self.array_axis
        return max(shapes[relation][axis], self.least_size)


@frozen
class Selection:
    """The entries of a list: the facts of a relation that have certain constants, cut down to certain columns."""

    relation: int
    required: tuple[tuple[int, int], ...]  # each a column and a code
    columns: tuple[int, ...]
    sizes: tuple[str | None, ...]
    is_distinct: bool  # as a side condition needs

    def of(self, facts: Sequence[Item]) -> list[Item]:
        return [fact for fact in facts if all(fact[1 + column] == code for column, code in self.required)]


@frozen
class Translation:
    equations: tuple[Equation, ...]
    inputs: Domains
    tensors: Mapping[int, Tensor]  # by relation: the arrays, and what is derived for each input
    selections: Mapping[Tensor, Selection]
    numberings: Mapping[str, Numbering]  # by the name of the size


class Translator:
    def __init__(self, system: System, has_lattice: bool) -> None:
        self._system, self._plan, self._has_lattice = system, system.plan, has_lattice
        self._ranges = Ranges(system.plan)
        self._numberings: dict[str, Numbering] = {}
        self._sizes: dict[Range, str | None] = {}  # None for an ordered range
        self._given_sizes: dict[Range, str] = {}  # of the arrays' own axes
        self._tensors: dict[int, Tensor] = {}
        self._lists: dict[Selection, Tensor] = {}
        self._cells: dict[Tensor, tuple[Form, ...]] = {}
        self._copies = Copies()

    def translation(self, clauses: Sequence[Clause], others: Sequence[Equation] = ()) -> Translation:
        """Translates these clauses. The other equations were made with `clause`."""
        plan, equations = self._plan, list[Equation]()
        for clause in clauses:
            if clause.structures:
                raise NoSweep(f"{clause.name} has a term, and terms cannot be numbered in advance")
        for relation in (*plan.arrays, plan.goal, *sorted({clause.head.relation for clause in clauses})):
            self.tensor(relation)
        for clause in clauses:
            own = self.clause(clause)
            groups = (clause.factors, Use.FACTOR), (clause.conditions, Use.PRESENT), (clause.negations, Use.ABSENT)
            body = [own.access(pattern, use) for patterns, use in groups for pattern in patterns]
            equations += with_witnesses_apart(own.equation(own.access(clause.head, Use.FACTOR), body, clause.tests))
        lengths = LENGTHS[: plan.relations[FINAL].arity]
        ordered_sizes = [size for held, size in self._given_sizes.items() if self._sizes[held] is None]
        given = [*map(Form.of, lengths), *(Form.of(size) - n.least_size for size, n in self._numberings.items())]
        arrays_first = sorted(self._tensors.items(), key=lambda pair: (pair[1].role is not Role.ARRAY, pair[0]))
        return Translation(
            (*self._copies.equations.values(), *equations, *others),
            Domains((*lengths, *ordered_sizes), tuple(given), self._cells),
            {number: tensor for number, tensor in arrays_first if tensor.role in (Role.ARRAY, Role.RELATION)},
            {tensor: selection for selection, tensor in self._lists.items()},
            self._numberings,
        )

    def clause(self, clause: Clause) -> "ClauseTranslator":
        return ClauseTranslator(self, clause, self._system.constants[clause.number])

    def size_of(self, clause: Clause, slot: int) -> str | None:
        return self._size(self._ranges.of_slot(clause, slot))

    def number_of(self, code: int, size: str | None) -> int:
        numbering = self._numberings.get(size or "")
        return numbering.codes.index(code) if numbering and numbering.codes else code

    def listed(self, selection: Selection, at: tuple[Form, ...], use: Use, rule: str) -> Access:
        """A list cannot say what it lacks, so `not` reads a table."""
        entry = Access(self._list(selection), at, use)
        return self._copies.of(entry, rule) if use is Use.ABSENT else entry

    def is_listed(self, relation: int) -> bool:
        return self._plan.relations[relation].static or relation == WORD or (relation == FINAL and self._has_lattice)

    def tensor(self, number: int) -> Tensor:
        if number in self._tensors:
            return self._tensors[number]
        relation = self._plan.relations[number]
        lengths: tuple[str | None, ...]
        limits: tuple[str | None, ...]
        if number in (POSITION, FINAL) or relation.name == SECOND_POSITION:
            lengths = limits = LENGTHS[1:] if relation.name == SECOND_POSITION else LENGTHS[: relation.arity]
            role = Role.FINAL if number == FINAL else Role.POSITION
            tensor = Tensor(relation.name, (None,) * relation.arity, role, True, number, lengths)
        else:
            ranges = [self._ranges.of_column(number, column) for column in range(relation.arity)]
            tensor = Tensor(relation.name, tuple(map(self._size, ranges)), Role.RELATION, relation.boolean, number)
            tensor = evolve(tensor, constants=tuple(map(self._constants, tensor.sizes)))
            lengths = limits = ()
        if array := relation.array:
            lengths = tuple(None if sequence is None else LENGTHS[sequence] for sequence in array.sequences)
            pairs = enumerate(zip(ranges, lengths, strict=False))
            shape = tuple(f"size({array.name}, {axis})" if n else self._given_sizes[held] for axis, (held, n) in pairs)
            tensor = evolve(tensor, role=Role.ARRAY, lengths=lengths, shape=shape)
        if not tensor.is_derived:
            axes = [axis for axis in tensor.ordered if axis < len(lengths)]
            lasts = [Form.of(limits[a]) if limits else Form.of(lengths[a] or tensor.shape[a]) for a in axes]
            self._cells[tensor] = tuple(
                test
                for axis, last in zip(axes, lasts, strict=True)
                for test in (Form.of(axis_name(axis)), last - (not lengths[axis]) - axis_name(axis))
            )
            # An index array's entries have no greatest value.
            self._cells[tensor] += tuple(Form.of(axis_name(axis)) for axis in tensor.ordered if axis not in axes)
        self._tensors[number] = tensor
        return tensor

    def _constants(self, size: str | None) -> tuple[str, ...]:
        numbering = self._numberings.get(size or "", Numbering())
        return tuple(map(self._written, numbering.codes[: numbering.least_size]))

    def _written(self, code: int) -> str:
        return as_written(self._system.symbols.decode(code)) if code < FIRST_TERM else "…"

    def _list(self, selection: Selection) -> Tensor:
        if selection not in self._lists:
            relation = self._plan.relations[selection.relation]
            name = self._plan.relations[relation.written_of or selection.relation].name.lstrip("%")
            shown = {column: self._written(code) for column, code in selection.required}
            arguments = tuple(None if c in selection.columns else shown.get(c, "_") for c in range(relation.arity))
            tensor = Tensor(
                name, selection.sizes, Role.LIST, selection.is_distinct, selection.relation, arguments=arguments
            )
            self._lists[selection], self._cells[tensor] = tensor, self._cell_of(selection)
        return self._lists[selection]

    def _cell_of(self, selection: Selection) -> tuple[Form, ...]:
        axes = {c: axis_name(axis) for axis, c in enumerate(selection.columns) if selection.sizes[axis] is None}
        if selection.relation not in (WORD, FINAL):
            facts = selection.of(self._system.facts_of(selection.relation)) if axes else []
            spans = [(name, [fact[1 + column] for fact in facts] or [0]) for column, name in axes.items()]
            return tuple(t for name, seen in spans for t in (Form.of(name) - min(seen), Form.of(max(seen)) - name))
        fixed = {column: Form.of(code) for column, code in selection.required}
        columns = (1, 2) if selection.relation == WORD else (0, 0)
        start, end = (fixed.get(column, Form.of(axes.get(column, f"Column{column}"))) for column in columns)
        tests = [start, Form.of(LENGTHS[0]) - end]
        if selection.relation == WORD:
            tests += [end - start - 1] if self._has_lattice else equal(end, start + 1)
        zone = Zone(tests)
        return (Form.of(-1),) if zone.is_empty else zone.projected([LENGTHS[0], *axes.values()])

    def _size(self, held: Range) -> str | None:
        """Numbers a range's values when it is first met."""
        if held in self._sizes:
            return self._sizes[held]
        constants = [self._system.constants[c.number][s] for c, s in held.slots if c.slots[s].constant is not None]
        name = f"m{len(self._numberings) + 1}"
        self._sizes[held] = None if held.has_arithmetic else name
        if held.array_axes:
            others = [*constants, *self._values_in_facts(held)]
            self._given_sizes[held], self._numberings[name] = name, Numbering(array_axis=held.array_axes[0])
            if min(others, default=0) < 0:
                self._sizes[held] = None
            elif max(others, default=0) > 0 and not held.has_arithmetic:
                self._sizes[held] = name = f"m{len(self._numberings) + 1}"
                self._numberings[name] = Numbering(array_axis=held.array_axes[0], least_size=max(others) + 1)
        elif not held.has_arithmetic:
            listed = [] if self._is_of_the_input(held) else sorted(self._values_in_facts(held))
            codes = tuple(dict.fromkeys([*constants, *listed]))
            self._numberings[name] = Numbering(codes, held.has_words, least_size=max(1, len(set(constants))))
        return self._sizes[held]

    def _values_in_facts(self, held: Range) -> set[int]:
        columns = {
            (pattern.relation, column)
            for clause, slot in held.slots
            for pattern in patterns_of(clause)
            for column, other in enumerate(pattern.slots)
            if other == slot and self._plan.relations[pattern.relation].static
        }
        return {fact[1 + column] for relation, column in columns for fact in self._system.facts_of(relation)}

    def _is_of_the_input(self, held: Range) -> bool:
        """Says whether only the input's own words and the rules' constants can ever be values of the range."""
        return held.has_words and all(
            clause.slots[slot].constant is not None
            or any(slot in p.slots and not self._plan.relations[p.relation].static for p in clause.body)
            for clause, slot in held.slots
        )


class ClauseTranslator:
    def __init__(self, program: Translator, clause: Clause, codes: Sequence[int]) -> None:
        self._program, self._clause, self._codes = program, clause, codes
        self.names: dict[int, str] = {}
        for number, slot in enumerate(clause.slots):
            if slot.constant is None:
                self.names[number] = unused(slot.name, self.names.values())
        self._uses = Counter(slot for pattern in patterns_of(clause) for slot in pattern.slots)
        self._uses.update(slot for test in clause.tests for slot in test.slots)
        self._uses.update(slot for structure in clause.structures for slot in structure.pattern.slots)

    def form(self, slot: int) -> Form:
        if slot in self.names:
            return Form.of(self.names[slot])
        return Form.of(self._program.number_of(self._codes[slot], self._program.size_of(self._clause, slot)))

    def access(self, pattern: Pattern, use: Use) -> Access:
        program, slots = self._program, pattern.slots
        if not program.is_listed(pattern.relation):
            return Access(program.tensor(pattern.relation), tuple(map(self.form, slots)), use)
        required = tuple((column, self._codes[slot]) for column, slot in enumerate(slots) if slot not in self.names)
        kept = {c: s for c, s in enumerate(slots) if s in self.names and (use is Use.FACTOR or self._uses[s] > 1)}
        sizes = tuple(program.size_of(self._clause, slot) for slot in kept.values())
        selection = Selection(pattern.relation, required, tuple(kept), sizes, use is not Use.FACTOR)
        return program.listed(selection, tuple(map(self.form, kept.values())), use, self._clause.name)

    def equation(self, head: Access, body: Sequence[Access], written: Sequence[Test]) -> Equation:
        tests, unequal = list[Form](), list[Form]()
        for test in written:
            total = Form.sum((coefficient, self.form(slot)) for coefficient, slot in test.terms)
            tests += at_least_zero(test, total)
            unequal += [total] * (test.operator == "!=")
        clause = self._clause
        return Equation(clause.name, head, tuple(body), tuple(tests), tuple(unequal), clause.number).simplified()


def at_least_zero(test: Test, total: Form) -> tuple[Form, ...]:
    tests = {"=": (total, -total), "<": (-total - 1,), "<=": (-total,), ">": (total - 1,), ">=": (total,), "!=": ()}
    return tests[test.operator]


def with_witnesses_apart(equation: Equation) -> Iterator[Equation]:
    """A side condition's own variables mean "there is one", so they must not add to the number of instances."""
    body = list(equation.body)
    bound = {name for access in (equation.head, *body) if access.use is not Use.ABSENT for name in access.variables}
    for place, access in enumerate(body):
        if not bound.issuperset(access.variables) and (own := set(access.variables) - _computed(equation, bound)):
            name = f"%{equation.name.replace(' ', '_')}.not{place}"
            entry = part_of(equation, name, [v for v in access.variables if v not in own], is_boolean=True)
            yield Equation(equation.name, entry, (evolve(access, use=Use.PRESENT),))
            body[place] = evolve(entry, use=Use.ABSENT)
    equation = evolve(equation, body=tuple(body))
    settled = variables_in(i for access in (equation.head, *body) if access.use is Use.FACTOR for i in access.at)
    # An entry has one value, so it adds no instances. It stays if it leads to a settled variable.
    leading = equation.sources([*settled, *(end for name in settled for end in equation.ranges.get(name, ()))])
    for name, access in equation.lookups.items():
        if name in leading and {name, *settled}.issuperset(access.variables):
            settled.append(name)
    own = set() if equation.head.tensor.is_boolean else set(equation.variables) - set(settled)
    mentions = [access.variables for access in body] + [form.names for form in (*equation.tests, *equation.unequal)]

    def neighbours(name: str) -> list[str]:
        return [other for names in mentions if name in names for other in names if other in own]

    for number, group in enumerate(map(set, components(sorted(own), neighbours)), 1):
        inside = [access for access in equation.body if not group.isdisjoint(access.variables)]
        tests, unequal = ([f for f in fs if not group.isdisjoint(f.names)] for fs in (equation.tests, equation.unequal))
        shared = variables_in([*(index for access in inside for index in access.at), *tests, *unequal])
        name = f"%{equation.name.replace(' ', '_')}.if{number}"
        entry = part_of(equation, name, [v for v in shared if v not in group], is_boolean=True)
        yield Equation(equation.name, entry, tuple(inside), tuple(tests), tuple(unequal))
        equation = evolve(
            equation,
            body=(*(access for access in equation.body if access not in inside), evolve(entry, use=Use.PRESENT)),
            tests=tuple(test for test in equation.tests if test not in tests),
            unequal=tuple(form for form in equation.unequal if form not in unequal),
        )
    yield equation


def _computed(equation: Equation, bound: set[str]) -> set[str]:
    """Adds the variables that only a test sets. All others under `not` are wildcards."""
    return bound | set(variables_in(equation.tests))
