"""Writes the code that reads an outlook, as `deduce.search.outlook.outside_score` does."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from deduce.machine.code import WORD, Counter, Integer, Variable, Vector
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.registers import Register


class Side(NamedTuple):
    contexts: Register
    scores: Register
    width: Register


LEFT = Side(Register.LEFT_CONTEXTS, Register.LEFT_SCORES, Register.LEFT_WIDTH)
RIGHT = Side(Register.RIGHT_CONTEXTS, Register.RIGHT_SCORES, Register.RIGHT_WIDTH)


def estimate(entries: RowEntries, label: Integer, start: Integer, end: Integer, *, is_joint: bool) -> Vector:
    """Gives an item's estimated outside score, which is infinite if its label has none."""
    code, column = entries.code, entries.array(Register.COLUMNS) + label * (2 * WORD)
    scores = entries.array(Register.SCORES) + column.integer()
    bests = [Variable(code, [code.constant(-math.inf)]) for _ in range(2 - is_joint)]

    def offer(best: Variable, context: Integer, score: Vector) -> None:
        best.set([(score + (scores + context * entries.read(Register.CONTEXT_STEP)).vector()).at_least(best.get()[0])])

    if is_joint:
        with _contexts(entries, LEFT, start) as left, _contexts(entries, RIGHT, end) as right:
            offer(bests[0], left[0] + right[0], left[1] + right[1])
    else:
        for best, side, position in zip(bests, (LEFT, RIGHT), (start, end), strict=True):
            with _contexts(entries, side, position) as (context, score):
                offer(best, context, score)
    offset = (column + WORD).vector()
    outside: list[Vector] = [best.get()[0] for best in bests]
    return offset.compare("<", math.inf).choose(sum(outside, offset), offset)


@contextmanager
def _contexts(entries: RowEntries, side: Side, position: Integer) -> Iterator[tuple[Integer, Vector]]:
    """Visits a position's likeliest contexts, as far as any score of minus infinity."""
    code, width = entries.code, entries.read(side.width)
    place, past = Counter(code, position * width), (position + 1) * width

    def score() -> Vector:
        return (entries.array(side.scores) + place.now.least(past - 1) * WORD).vector()

    with code.as_long_as(lambda: score().compare(">", -math.inf).any() & place.now.compare("<", past)):
        yield entries.array(side.contexts).integer(place.now), score()
        place.take()
