"""A deduction system's loops, for people to read."""

from deduce.errors import DeduceError
from deduce.machine.arithmetic import Products
from deduce.provers.sweep.loops.nest import text_of
from deduce.provers.sweep.loops.passes import Passes
from deduce.provers.sweep.rows.listing import loops_in_rows
from deduce.rules.plan import Plan
from deduce.schedule.equations import NoSweep, Role
from deduce.schedule.report import schedule_of


def loops_of(plan: Plan) -> str:
    """Gives the forward pass, and the backward pass if there are arrays to pass a gradient to."""
    try:
        schedule = schedule_of(plan)
    except NoSweep as cause:
        raise DeduceError(f"these rules have no loops, since {cause}") from None
    arrays = [tensor for tensor in schedule.source.tensors.values() if tensor.role is Role.ARRAY]
    nest = Passes(schedule.by_cell, (), None, Products.SCALED).nest
    forward = text_of([*nest.shared, *nest.forward])
    if schedule.rows:
        return "\n".join([forward] * (len(nest.tables) > 1) + [loops_in_rows(schedule)])
    if not arrays:
        return forward
    backward = text_of(Passes(schedule, (), arrays, Products.SCALED).nest.backward)
    return f"{forward}\n\n# The backward pass, where an array's entry gathers its expected uses.\n{backward}"
