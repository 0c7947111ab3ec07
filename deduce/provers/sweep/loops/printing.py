"""A deduction system's loops, for people to read."""

from collections.abc import Iterable
from textwrap import indent

from deduce.errors import DeduceError
from deduce.machine.arithmetic import Products
from deduce.provers.sweep.loops.nest import Assign, Block, Take, Term, text_of
from deduce.provers.sweep.loops.passes import Passes
from deduce.provers.sweep.rows.joins import ANCHOR, END, LABEL, Join, Joins
from deduce.rules.plan import Plan
from deduce.schedule.equations import NoSweep, Role, Use
from deduce.schedule.report import schedule_of
from deduce.schedule.schedule import Schedule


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
        return "\n".join([forward] * (len(nest.tables) > 1) + [_loops_in_rows(schedule)])
    if not arrays:
        return forward
    backward = text_of(Passes(schedule, (), arrays, Products.SCALED).nest.backward)
    return f"{forward}\n\n# The backward pass, where an array's entry gathers its expected uses.\n{backward}"


def _loops_in_rows(schedule: Schedule) -> str:
    joins = Joins(schedule)
    rows = joins.rows
    anchors, ends = ("0 to n", f"{ANCHOR} - 1 down to 0") if rows.is_mirrored else ("n down to 0", f"{ANCHOR} + 1 to n")
    each_item = f"    for each label {LABEL} of an item with those ends"
    extensions = list(map(joins.triggered, rows.extensions))
    parts = [
        f"for {ANCHOR} from {anchors}:",
        _section("  until nothing changes:", map(joins.at_anchor, rows.points)),
        _section("", map(joins.at_anchor, rows.seeds), "  "),
        f"  for {END} from {ends}:",
        _section(
            f"{each_item}, in order, solving any cycles:", map(joins.triggered, (*rows.loops, *rows.edges)), " " * 6
        ),
        _section(f"{each_item}, as moves that all anchors share:", filter(joins.in_moves, extensions), " " * 6),
        _section(f"{each_item}:", (join for join in extensions if not joins.in_moves(join)), " " * 6),
        _section("", map(joins.anywhere, rows.goals), ""),
    ]
    return "\n".join(filter(None, parts))


def _section(heading: str, joins: Iterable[Join], margin: str = "    ") -> str:
    blocks = []
    for join in joins:
        trigger = (Take(join.trigger),) if join.trigger and join.trigger.use is Use.FACTOR else ()
        blocks.append(
            Block(trigger, (Assign(join.equation.head, (Term(join.equation.name, join.scopes),), adds=True),))
        )
    return "\n".join(filter(None, [heading, indent(text_of(blocks), margin)])) if blocks else ""
