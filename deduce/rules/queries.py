"""Removes a query's rule where it would copy a whole relation.

The query `far(X, Y)` becomes the rule `far?(X, Y) += far(X, Y)`, which doubles the items. The answers can be read from
`far` itself.
"""

from collections.abc import Sequence

from attrs import evolve

from deduce.rules.clauses import Clause, Relation


def without_whole_copy(
    clauses: Sequence[Clause], relations: Sequence[Relation], query: int
) -> tuple[list[Clause], int]:
    """Gives the clauses, and the relation whose items are the answers."""
    copy, *others = (clause for clause in clauses if clause.head.relation == query)
    readers = [clause for clause in clauses if any(factor.relation == query for factor in clause.factors)]
    # Only a goal that was made from the query reads it. A program's own goal may need less than the whole relation.
    if others or not readers or not _copies_all(copy):
        return list(clauses), query
    asked = copy.factors[0].relation
    if relations[asked].static or all(clause.head.relation != asked for clause in clauses):
        return list(clauses), query  # a chart does not list facts

    def reading_asked(clause: Clause) -> Clause:
        factors = (evolve(f, relation=asked) if f.relation == query else f for f in clause.factors)
        return evolve(clause, factors=tuple(factors))

    return [reading_asked(clause) for clause in clauses if clause is not copy], asked


def _copies_all(clause: Clause) -> bool:
    slots = clause.head.slots
    return (
        [factor.slots for factor in clause.factors] == [slots]
        and not (clause.conditions or clause.negations or clause.tests or clause.structures)
        and len(set(slots)) == len(slots)
        and all(clause.slots[slot].constant is None for slot in slots)
    )
