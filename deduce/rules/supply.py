"""Finds a program that can prove nothing until it is given facts."""

from deduce.rules.inputs import SECOND_POSITION
from deduce.rules.plan import Plan


def missing_facts(plan: Plan) -> list[str]:
    """The declared relations that have no facts, if for want of them the goal has no proof on any input."""
    clauses = plan.static.clauses + plan.dynamic.clauses
    filled = set(plan.filled_relations) | {
        number for number, r in enumerate(plan.relations) if r.is_input or r.name == SECOND_POSITION or r.array
    }
    empty = (
        {p.relation for clause in clauses for p in clause.body} - filled - plan.static.derived - plan.dynamic.derived
    )
    while found := {c.head.relation for c in clauses if all(p.relation in filled for p in c.body)} - filled:
        filled |= found
    return [] if plan.goal in filled else [plan.relations[number].name for number in sorted(empty)]
