"""What `deduce check` says about how a deduction system will be run."""

import contextlib

from deduce.errors import LimitError
from deduce.provers.common.system import System
from deduce.rules.complexity import power
from deduce.rules.plan import Plan
from deduce.rules.report import cost_report
from deduce.schedule.costs import Extent
from deduce.schedule.equations import LENGTHS, NoSweep, Role, whole
from deduce.schedule.ranks import Ranked
from deduce.schedule.schedule import Schedule, in_time, scheduled
from deduce.search.policy import Policy
from deduce.support import clock
from deduce.support.cache import remembered

_OTHERWISE = "the agenda under a priority or an agenda's beam"


def rules_report(plan: Plan) -> str:
    return "\n".join([cost_report(plan), *_schedule_lines(plan)])


def schedule_of(plan: Plan) -> Schedule:
    """Schedules rules with no grammar at hand. Raises NoSweep."""
    return scheduled(System(plan, None, None, Policy()))


def is_said_to_sweep(plan: Plan, deadline: clock.Deadline) -> bool:
    """Says whether `check` names the sweep for these rules, or would take too long to tell."""

    def can_be_swept() -> bool:
        with in_time(deadline), contextlib.suppress(NoSweep):
            schedule_of(plan)
            return True
        return False

    try:
        return remembered(("has-sweep", plan.digest), can_be_swept, worth_keeping=0.02)
    except LimitError:
        return True


def _schedule_lines(plan: Plan) -> list[str]:
    try:
        schedule = schedule_of(plan)
    except NoSweep as cause:
        return [f"schedule: the agenda; it cannot be swept, since {cause}"]
    if schedule.rows:
        direction = "left to right" if schedule.rows.is_mirrored else "right to left"
        terms = ", or if the terms are too many to list" * plan.has_terms
        return [f"schedule: the sweep, from {direction}; {_OTHERWISE}{terms}"]
    lines = [f"schedule: the sweep; {_OTHERWISE}"]
    lines += [
        f"  {line}" for step in schedule.steps if isinstance(step, Ranked) for line in _order(step, schedule, "by")
    ]
    parts = {e.name for e in schedule.equations if e.head.tensor.role is Role.PART and len(e.body) > 1}
    cycles = {e.name for e in schedule.equations if e.head.tensor.role is Role.CLOSURE}
    lines += [f"  {name} is a cycle within one cell, which is solved by elimination" for name in sorted(cycles)]
    if "m" in _polynomial(schedule.work) or any(size for tensor in schedule.definitions for size in tensor.sizes):
        kept = [schedule.space(tensor)[tensor in schedule.passing :] for tensor in schedule.definitions]
        split = f", with {', '.join(sorted(parts - cycles))} split" * bool(parts - cycles)
        lines.append(
            f"  with m labels and f facts: time {_polynomial(schedule.work)} and space {_polynomial(kept)}{split}"
        )
        lines[-1] = lines[-1] if "f" in _polynomial(schedule.work) else lines[-1].replace(" and f facts", "", 1)
    return lines


def _order(step: Ranked, schedule: Schedule, opening: str) -> list[str]:
    """Describes a loop by the ranks that it gives the user's own relations."""
    ranks = []
    for tensor, form in step.forms.items():
        if tensor.role is Role.RELATION and not tensor.name.startswith("%"):
            entry = whole(max((e.head for e in schedule.definitions[tensor]), key=lambda head: len(head.variables)))
            ranks.append(f"{entry.placed(form)} in {entry}")
    inner = [line for other in step.steps if isinstance(other, Ranked) for line in _order(other, schedule, "then by")]
    return [f"{opening} {', '.join(ranks)}"] * bool(ranks) + [f"  {line}" for line in inner]


def _polynomial(counts: list[list[Extent]]) -> str:
    """Gives the terms that no other term outgrows, as in n³m² + n²m³."""
    terms = set()
    for factors in counts:
        names = [factor for factor in factors if isinstance(factor, str)]
        lengths, facts = sum(name in LENGTHS for name in names), sum(name.startswith("entries") for name in names)
        terms.add((lengths, len(names) - lengths - facts, facts))
    greatest = [t for t in terms if not any(o != t and all(a <= b for a, b in zip(t, o, strict=True)) for o in terms)]
    shown = (
        "".join(power(exponent).replace("n", letter) for letter, exponent in zip("nmf", term, strict=True) if exponent)
        for term in sorted(greatest, reverse=True)
    )
    return " + ".join(term or "1" for term in shown)
