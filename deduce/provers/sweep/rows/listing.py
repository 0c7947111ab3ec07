"""The loops over rows, for people to read."""

from collections.abc import Iterable
from textwrap import indent

from deduce.provers.sweep.loops.nest import Assign, Block, Take, Term, text_of
from deduce.provers.sweep.rows.joins import ANCHOR, END, LABEL, Join, Joins
from deduce.schedule.equations import Use
from deduce.schedule.schedule import Schedule


def loops_in_rows(schedule: Schedule) -> str:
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
        _section(f"{each_item}, as moves that all anchors share:", filter(joins.moves, extensions), " " * 6),
        _section(f"{each_item}:", (join for join in extensions if not joins.moves(join)), " " * 6),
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
