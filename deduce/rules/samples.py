"""Chooses the few facts that stand for a table before the checks and the lowering."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count

from attrs import evolve

from deduce.errors import Place
from deduce.model.weights import ONE, Weight
from deduce.rules.clauses import MOST_FACTS_AS_RULES
from deduce.rules.syntax import Atom, Constant, Excerpt, Rule
from deduce.rules.tables import Reading, Table, values_at

_MOST_ALIKE = 20  # a mistake that more facts share is reported for these, and the last


def excerpts(readings: Sequence[Reading], sampled: Collection[int]) -> tuple[Excerpt, ...]:
    """Gives real facts for the tables whose numbers are `sampled`, and a blank for each other one."""
    numbers, found = count(), []
    for reading in readings:
        facts = list(reading.rest.facts)
        for table, number in zip(reading.tables, numbers, strict=False):
            facts += _samples(table, number) if number in sampled else [_blank(table, number)]
        found.append(reading.rest._replace(facts=tuple(facts)))
    return tuple(found)


def _blank(table: Table, number: int) -> Rule:
    """Makes up a fact that has all that a plan takes from a table, so that one plan serves all tables of its shape."""
    first = table.origin.places(0).name
    place = Place(first.file, first.line, first.column)
    # Constants that are equal and have the same place would tie their columns' kinds together.
    arguments = tuple(
        Constant(0 if constants is None else "", Place(f"<table {number}>", 1, column))
        for column, constants in enumerate(table.constants)
    )
    weights = () if table.weights is None else (Weight(ONE, place),)
    stands_for = min(table.length, MOST_FACTS_AS_RULES + 1)
    return Rule(None, Atom(table.name, arguments, place), weights, table=number, stands_for=stands_for)


def _samples(table: Table, number: int) -> list[Rule]:
    """The checks tell two facts of a table apart only by which of their arguments are strings."""
    seen: Counter[tuple[type, ...]] = Counter()
    rows = []
    for row in range(table.length):
        types = tuple(map(type, values_at(row, table.columns, table.constants)))
        seen[types] += 1
        if seen[types] <= _MOST_ALIKE or row == table.length - 1:
            rows.append(row)
    facts = [evolve(table.fact(row), table=number) for row in rows]
    facts[-1] = evolve(facts[-1], stands_for=1 + table.length - len(rows))
    return facts
