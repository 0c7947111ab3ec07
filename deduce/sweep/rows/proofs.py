"""Writes the code that lists a node's proofs.

A row of the answer has its equation's number, its head's node, and its factors: the number of a list's entry, the node
of a labelled item, or the indexes of anything else. That of a sole best proof ends with the score of the next best.
"""

import math

from deduce.machine.code import WORD, Counter, Integer, Variable
from deduce.schedule.equations import Access, Equation, Role, Use
from deduce.schedule.rows import Rows
from deduce.sweep.answers import children_of, store_cells
from deduce.sweep.arithmetic import Best
from deduce.sweep.emit import Point
from deduce.sweep.entries import Names
from deduce.sweep.frame import Call
from deduce.sweep.rows.entries import RowEntries
from deduce.sweep.rows.joins import ANCHOR, END, LABEL, Join
from deduce.sweep.rows.registers import GOAL, Register

_SLACK = 1e-9  # a score this near to the best, in proportion, may be a tie
_FOLLOWED_FOR_A_WORD = 16  # a best proof with more steps is listed in parts
FOLLOWED_PLACES, _SCATTER = 1 << 11, 0x1E37_79B9_7F4A_7C15


def with_proofs(rows: Rows) -> list[Equation]:
    return [equation for equation in rows.equations if equation.body[0].use is Use.FACTOR]


def cells_of(child: Access, rows: Rows) -> int:
    return 1 if child.tensor.role is Role.LIST or child.tensor in (rows.wide, rows.narrow) else len(child.at)


def proof_width(rows: Rows) -> int:
    return 3 + max((sum(cells_of(child, rows) for child in children_of(e)) for e in with_proofs(rows)), default=0)


def node_of(entries: RowEntries, access: Access, names: Names) -> Integer:
    if not access.at:
        return entries.code.integer(GOAL)
    label, start, end = (entries.integer(access.at[axis], names) for axis in (0, 1, -1))
    return (label << 32) | (start << 16) | end


def given_by(entries: RowEntries, node: Integer) -> Point:
    ends = (node >> 16) & 0xFFFF, node & 0xFFFF
    return Point(
        dict(zip((LABEL, ANCHOR, END), (node >> 32, *ends[:: -1 if entries.rows.is_mirrored else 1]), strict=True))
    )


class Lister:
    """Gives the number of rows, even if there is no room for them all."""

    def __init__(self, entries: RowEntries, goal: Access, width: int, wants_best: Integer) -> None:
        self._entries, self._code, self._goal, self._width = entries, entries.code, goal, width
        self._wants_best, self._count, self._depth, self._pushed = wants_best, *(Counter(self._code) for _ in range(3))
        self._stack, self._followed = entries.array(Register.PENDING), entries.array(Register.FOLLOWED)

    def write(self) -> Integer:
        code, entries, rows, depth = self._code, self._entries, self._entries.rows, self._depth
        joins = list(enumerate(map(entries.joins.of_head, with_proofs(rows))))
        self._stack.store(root := entries.read(Register.NODE))
        with code.when(root.compare("==", GOAL) & self._wants_best):
            self._followed.clear(code.integer(FOLLOWED_PLACES * WORD))
        depth.set(1)
        with code.as_long_as(lambda: depth.now.compare(">", 0)):
            node, before = self._stack.integer(depth.take(-1) - 1), self._count.now
            given = given_by(entries, node)
            is_goal, is_narrow = node.compare("==", GOAL), given.names[ANCHOR].compare("==", given.names[END])
            kinds = {self._goal.tensor: is_goal, rows.narrow: is_narrow & ~is_goal, rows.wide: ~is_narrow}
            is_wanted = self._is_new(node) | before.compare("==", 0)
            for tensor, is_meant in kinds.items():
                with code.when(is_meant & is_wanted):
                    self._list([pair for pair in joins if pair[1].equation.head.tensor is tensor], node, given)
            goes_on = self._count.now.compare("==", before + 1) & self._wants_best
            goes_on &= self._count.now.compare("<", (entries.length + 1) * _FOLLOWED_FOR_A_WORD)
            depth.take(goes_on.choose(self._pushed.now, 0))
        return self._count.now

    def _is_new(self, node: Integer) -> Integer:
        """Notes a node whose best proofs are wanted. A wrong answer costs only time, as any node can be a root."""
        place = self._followed + (node * _SCATTER >> 32) % FOLLOWED_PLACES * WORD
        place.store(self._wants_best.choose(node, earlier := place.integer()))
        return earlier.compare("!=", node)

    def _list(self, joins: list[tuple[int, Join]], node: Integer, given: Point) -> None:
        code, entries, frame = self._code, self._entries, self._entries.frame
        floor, runner_up = code.constant(-math.inf), Variable(code, [code.constant(-math.inf)])
        first = self._count.now
        if joins and isinstance(entries.arithmetic, Best):
            (best,) = entries.value(entries.joins.given(joins[0][1].equation.head.tensor), given.names)
            is_best = self._wants_best.widened().as_float().compare(">", 0)
            floor = is_best.choose(best - (best.call("fabs") + 1) * _SLACK, floor)
        for number, join in joins:
            with entries.instances(join, given) as (inner, weight):
                is_wanted = entries.arithmetic.is_present(weight)
                if isinstance(entries.arithmetic, Best):
                    is_wanted &= ~(is_worse := weight[0].compare("<", floor))
                    runner_up.set([is_worse.choose(weight[0], -math.inf).at_least(runner_up.get()[0])])
                with code.when(is_wanted.any()):
                    row, cells, below = self._count.take(), [code.integer(number), node], []
                    for child in children_of(join.equation):
                        if child in inner.entries:
                            cells.append(inner.entries[child])
                        elif entries.is_labelled(child.tensor):
                            cells.append(node_of(entries, child, inner.names))
                            below += cells[-1:] * (child.tensor is entries.rows.wide)
                        else:
                            cells += [entries.integer(index, inner.names) for index in child.at]
                    store_cells(self._stack + self._depth.now * WORD, below)
                    self._pushed.set(len(below))
                    with code.when(row.compare("<", frame.integer(Call.ROOM))):
                        padding = [code.integer(0)] * (self._width - len(cells))
                        store_cells(frame.address(Call.ROWS) + row * (self._width * WORD), cells + padding)
                        for part, vector in enumerate(weight):
                            (frame.address(Call.VALUES) + (row * len(weight) + part) * WORD).store(vector)
        with code.when(self._count.now.compare("==", first + 1) & first.compare("<", frame.integer(Call.ROOM))):
            (frame.address(Call.ROWS) + ((first + 1) * self._width - 1) * WORD).store(runner_up.get()[0])


def stack_size(length: int, width: int) -> int:
    return ((length + 1) * _FOLLOWED_FOR_A_WORD + 1) * width
