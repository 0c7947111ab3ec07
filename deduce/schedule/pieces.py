"""Writes each clause whose labels are listed as an equation over one list: that of its instances."""

import numpy as np

from deduce.provers.common.system import System
from deduce.rules.clauses import Item, Pattern
from deduce.schedule.equations import Access, Equation, NoSweep, Role, Tensor, Use, unused
from deduce.schedule.forms import Form
from deduce.schedule.labels import Erasure, Labels
from deduce.schedule.rows import WIDE_LABELS, Instances, Piece
from deduce.schedule.translation import Translator, with_witnesses_apart


def as_pieces(translator: Translator, labels: Labels, system: System) -> tuple[list[Piece], list[Equation], list[Item]]:
    """Gives a piece for each clause, the equations of any parts that they need, and the labels by their numbers."""
    numbers: dict[Item, int] = {}
    for instances in labels.instances:
        for instance in instances:
            numbers.setdefault(instance.head, len(numbers))
    facts = {fact: number for number, fact in enumerate(system.facts.scores, 1)}
    pieces, parts = [], list[Equation]()
    for erasure, instances in zip(labels.erasures, labels.instances, strict=True):
        *own_parts, equation = with_witnesses_apart(_equation(translator, erasure, system))
        items, listed = len(erasure.labelled), equation.body[0]
        if listed.tensor.role is not Role.LIST or any(a.tensor.relation is None for a in equation.body[1 : 1 + items]):
            raise NoSweep(f"{equation.name} has a side condition that cannot be tested apart from its factors")
        codes = [[numbers[head], *map(numbers.__getitem__, body), *carried] for head, body, carried, _ in instances]
        weights = [list(map(facts.__getitem__, instance.facts)) for instance in instances]
        tables = (
            np.array(rows, np.int64).reshape(len(instances), width)
            for rows, width in ((codes, len(listed.at)), (weights, erasure.facts))
        )
        pieces.append(Piece(equation, Instances(*tables), items, listed.use is not Use.FACTOR))
        parts += own_parts
    return pieces, parts, list(numbers)


def _equation(translator: Translator, erasure: Erasure, system: System) -> Equation:
    clause, relations = erasure.clause, system.plan.relations
    own, is_boolean = translator.clause(clause), relations[clause.head.relation].boolean
    names = list(own.names.values())

    def use_of(place: int) -> Use:
        return Use.FACTOR if place < len(clause.factors) else Use.PRESENT

    def item(pattern: Pattern, use: Use) -> Access:
        """Its label is one variable, named for all that the rule writes there."""
        relation = relations[pattern.relation]
        written = "".join(own.names.get(pattern.slots[column], "") for column in relation.labels).strip("_'")
        names.append(unused(written or "Label", [*names[len(own.names) :], *positions]))
        if pattern.relation == system.plan.goal:
            return Access(translator.tensor(pattern.relation), ())
        tensor = Tensor(
            relation.name,
            (WIDE_LABELS, *[None] * len(relation.positions)),
            Role.RELATION,
            relation.boolean,
            pattern.relation,
        )
        return Access(tensor, (Form.of(names[-1]), *(own.form(pattern.slots[c]) for c in relation.positions)), use)

    left = [own.access(clause.body[place], use_of(place)) for place in erasure.left]
    left += [own.access(pattern, Use.ABSENT) for pattern in erasure.negations]
    positions = [name for slot, name in own.names.items() if clause.slots[slot].is_position or slot in erasure.carried]
    positions += [name for access in left for name in access.variables]
    head, *items = item(clause.head, Use.FACTOR), *(item(clause.body[k], use_of(k)) for k in erasure.labelled)
    carried = [translator.size_of(clause, slot) for slot in erasure.carried]
    if None in carried:
        raise NoSweep(f"{clause.name} does arithmetic on a label and a position together")
    sizes = (WIDE_LABELS,) * (1 + len(items)) + tuple(carried)
    at = (*map(Form.of, names[len(own.names) :]), *map(own.form, erasure.carried))
    listed = Access(
        Tensor(clause.name.replace(" ", "_"), sizes, Role.LIST, is_boolean),
        at,
        Use.PRESENT if is_boolean else Use.FACTOR,
    )
    return own.equation(head, [listed, *items, *left], erasure.tests)
