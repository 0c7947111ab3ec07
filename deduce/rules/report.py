"""What `deduce check` says about a deduction system's cost."""

from deduce.rules.complexity import degree, narrow_relations, power
from deduce.rules.growth import growing_rules
from deduce.rules.plan import Plan
from deduce.rules.printing import clause_text


def exponents(plan: Plan) -> dict[int, tuple[int, int]]:
    """By clause number: the powers of the sentence's length that bound its time, and its heads."""
    narrow = narrow_relations(plan.dynamic.clauses, plan.relations)
    return {
        clause.number: (
            degree(clause, plan.relations, narrow),
            degree(clause, plan.relations, narrow, clause.head.slots),
        )
        for clause in plan.dynamic.clauses
    }


def cost_report(plan: Plan) -> str:
    costs, clauses = exponents(plan), {clause.number: clause for clause in plan.dynamic.clauses}
    rows = [("rule", "time", "space")]
    rows += [(clause.name, "once", "") for clause in plan.static.clauses]
    rows += [(clauses[number].name, power(time), power(space)) for number, (time, space) in costs.items()]
    width = max(len(name) for name, _, _ in rows)
    lines = [f"{name:<{width}}  {time:<5} {space}".rstrip() for name, time, space in rows]
    time, space = (max(column) for column in zip(*costs.values(), strict=True))
    lines += ["", f"time {power(time)} and space {power(space)} in the sentence's length n"]
    if any(clause.structures for clause in clauses.values()):
        lines[-1] += ", for a fixed set of terms; terms that grow with the sentence cost more"
    if growing := growing_rules(plan):
        lines += [f"it may never end, since {' and '.join(growing)} can build larger terms without reading a word"]
    for fold in (fold for fold in plan.folds if fold.number in costs):
        after = max(costs[number][0] for number in (fold.number, *fold.parts))
        lines += [
            f"{clauses[fold.number].name} is split, which takes it from {power(fold.exponent)} to {power(after)}:"
        ]
        lines += [f"  {clause_text(clauses[number], plan.relations)}" for number in (*fold.parts, fold.number)]
    lines += [f"unused, since the goal does not need it: {name}" for name in plan.unused]
    return "\n".join(lines)
