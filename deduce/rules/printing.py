"""Clauses, joins and plans as text."""

from collections.abc import Iterator, Sequence

from deduce.rules.clauses import WEIGHTS, Clause, Pattern, Relation, Test
from deduce.rules.joins import Absent, Assign, Fork, Join, Match, Pack, Step, Unpack, Witness
from deduce.rules.plan import Plan
from deduce.rules.syntax import term_text


def pattern_text(pattern: Pattern, names: Sequence[str], relations: Sequence[Relation]) -> str:
    relation = relations[pattern.relation]
    name = relation.name if relation.written_of is None else relations[relation.written_of].name
    if relation.array and relation.array.is_index:
        *places, entry = (names[slot] for slot in pattern.slots)
        return f"{entry} = {term_text(name, places)}"
    if name == WEIGHTS:
        return names[pattern.slots[0]]
    return term_text(name, [names[slot] for slot in pattern.slots])


def slot_names(clause: Clause, relations: Sequence[Relation]) -> list[str]:
    """A nested term is written in place of its slot."""
    names = [slot.name for slot in clause.slots]
    for structure in clause.structures:
        names[structure.slot] = pattern_text(structure.pattern, names, relations)
    return names


def clause_text(clause: Clause, relations: Sequence[Relation]) -> str:
    names = slot_names(clause, relations)
    factors = [pattern_text(pattern, names, relations) for pattern in clause.factors]
    conditions = [pattern_text(pattern, names, relations) for pattern in clause.conditions]
    conditions += [f"not {pattern_text(pattern, names, relations)}" for pattern in clause.negations]
    conditions += [test_text(test, names) for test in clause.tests]
    product, side = " * ".join(factors), ", ".join(conditions)
    return f"{pattern_text(clause.head, names, relations)}{product and ' += ' + product}{side and ' if ' + side}."


def test_text(test: Test, names: Sequence[str]) -> str:
    left, right = ([(abs(c), slot) for c, slot in test.terms if c * sign > 0] for sign in (1, -1))
    return f"{_sum_text(left, names)} {test.operator} {_sum_text(right, names)}"


def _sum_text(terms: Sequence[tuple[int, int]], names: Sequence[str]) -> str:
    parts = [f"{'-' if c < 0 else '+'} {'' if abs(c) == 1 else f'{abs(c)} * '}{names[slot]}" for c, slot in terms if c]
    return " ".join(parts).removeprefix("+ ") or "0"


def step_text(step: Step, names: Sequence[str], relations: Sequence[Relation]) -> str:
    match step:
        case Match():
            return pattern_text(step.pattern, names, relations)
        case Absent():
            return f"not {pattern_text(step.pattern, names, relations)}"
        case Assign():
            return f"{names[step.slot]} = {_sum_text(step.terms, names)}"
        case Test():
            return test_text(step, names)
        case Pack():
            return f"make {pattern_text(step.pattern, names, relations)}"
        case Unpack():
            return f"{names[step.slot]} = {pattern_text(step.match.pattern, names, relations)}"
        case Witness():
            return f"any of ({_steps_text(step.steps, names, relations)})"
        case Fork():
            return "the shorter of " + " and ".join(f"({_steps_text(b, names, relations)})" for b in step.branches)


def _steps_text(steps: Sequence[Step], names: Sequence[str], relations: Sequence[Relation]) -> str:
    def described(step: Step) -> str:
        text = step_text(step, names, relations)
        if isinstance(step, Match) and step.distinct:
            text = f"each {names[step.pattern.slots[step.binds[0]]]} of {text}"
        if isinstance(step, Match) and 0 < len(step.key) < len(step.pattern.slots):
            return f"{text} by {' '.join(names[step.pattern.slots[column]] for column in step.key)}"
        return text

    return "; ".join(map(described, steps)) or "done"


def plan_text(plan: Plan) -> str:
    return "\n".join(_plan_lines(plan))


def _plan_lines(plan: Plan) -> Iterator[str]:
    relations = plan.relations
    for title, stratum in ("once for the grammar", plan.static), ("for each sentence", plan.dynamic):
        joins: list[tuple[str, Join]] = [("at the start", join) for join in stratum.seeds]
        joins += [("on", join) for group in stratum.triggers.values() for join in group]
        joins += [("proofs of", join) for group in stratum.proofs.values() for join in group]
        if stratum.clauses:
            yield f"{title}:"
        for clause in stratum.clauses:
            names = [slot.name for slot in clause.slots]
            yield f"  {clause.name}: {clause_text(clause, relations)}"
            for kind, join in joins:
                if join.clause is clause:
                    entry = f" {step_text(join.entry, names, relations)}" if join.entry else ""
                    yield f"    {kind}{entry}: {_steps_text(join.steps, names, relations)}"
    yield "relations:"
    for number, relation in enumerate(relations):
        keys = [key for indexed, key in plan.dynamic.indexes() if indexed == number]
        notes = [f"positions at {_columns(relation.positions)}"] * bool(relation.positions) + [
            "boolean"
        ] * relation.boolean
        notes += [f"indexed by {_columns(key) or 'nothing'}" for key in keys] + ["functor"] * relation.is_functor
        yield f"  {relation.name}/{relation.arity}" + (f": {'; '.join(notes)}" if notes else "")


def _columns(columns: Sequence[int]) -> str:
    return ", ".join(str(column + 1) for column in columns)
