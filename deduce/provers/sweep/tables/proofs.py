"""Writes the function that lists an item's proofs, for tables and for rows. `deduce.provers.sweep.lister` calls it.

A proof is a row: the number of its equation, and then its factors. A list's entry and an item in rows take one cell
each, and any other factor takes one for each index.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from deduce.machine.arithmetic import Best, Value
from deduce.machine.code import WORD, Address, Counter, Integer, Variable
from deduce.provers.sweep.frame import Call
from deduce.provers.sweep.loops.nest import Block, Question, Yield
from deduce.provers.sweep.tables.emit import Emitter, Point
from deduce.provers.sweep.tables.entries import Entries
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use

_SLACK = 1e-9  # a score this near to the best, in proportion, may be a tie

# Given an item's cells, visits the instances of one equation that prove it.
Instances = Callable[[Address], AbstractContextManager[tuple[Point, Value]]]


class Listing(NamedTuple):
    """The equations of a tensor's proofs."""

    tensor: Tensor
    equations: list[Equation]


def children_of(equation: Equation) -> list[Access]:
    return [a for a in equation.body if a.use is Use.FACTOR and a.tensor.role is not Role.POSITION]


def yielded(question: Question) -> Iterator[tuple[Block, Equation]]:
    for block in question.body:
        if isinstance(block, Block):
            yield from ((block, statement.equation) for statement in block.body if isinstance(statement, Yield))


def in_tables(entries: Entries, question: Question) -> list[tuple[Equation, Instances]]:
    emitter = Emitter(entries, lambda *_: None)

    def instances_of(block: Block) -> Instances:
        @contextmanager
        def instances(cells: Address) -> Iterator[tuple[Point, Value]]:
            given = Point({name: cells.integer(place) for place, name in enumerate(question.given)})
            with emitter.inside(block.scopes, given) as inner:
                yield inner, emitter.product_at(inner)

        return instances

    return [(equation, instances_of(block)) for block, equation in yielded(question)]


def write_listings(entries: Entries, questions: Sequence[Sequence[tuple[Equation, Instances]]], width: int) -> None:
    """Answers the question that the call names. It returns the number of proofs, even if there is no room for them.

    The call's bounds are a margin and a place for a score. Under `Best`, a proof is left out if it is further than
    that margin below one that has been met, and the greatest such score is stored.
    """
    code, frame = entries.code, entries.frame
    count, bounds, serial = Counter(code), frame.address(Call.BOUNDS), 0
    floor, next_best = (Variable(code, [code.constant(-math.inf)]) for _ in range(2))
    margin = bounds.vector()

    @contextmanager
    def when_wanted(weight: Value) -> Iterator[None]:
        if not isinstance(entries.arithmetic, Best):
            with code.when(entries.arithmetic.is_present(weight).any()):
                yield
            return
        (score,) = weight
        with code.when(score.compare(">", next_best.get()[0]).any(), likely=False):
            with code.either(score.compare("<", floor.get()[0]).any()) as (then, otherwise):
                with then:
                    next_best.set(weight)
                with otherwise:
                    floor.set([(score - margin - (score.call("fabs") + 1) * _SLACK).at_least(floor.get()[0])])
                    yield

    for number, equations in enumerate(questions):
        with code.when(frame.integer(Call.QUESTION).compare("==", number)):
            for equation, instances in equations:
                with instances(frame.address(Call.GIVEN)) as (point, weight), when_wanted(weight):
                    cells = [code.integer(serial)]
                    for child in children_of(equation):
                        cells += (
                            [point.entries[child]] if child in point.entries else entries.cells_of(child, point.names)
                        )
                    store_row(entries, count.take(), cells, weight, width)
                serial += 1
    (bounds + WORD).store(next_best.get()[0])
    code.leave(count.now)


def store_row(entries: Entries, row: Integer, cells: Sequence[Integer], weight: Value, width: int) -> None:
    frame = entries.frame
    with entries.code.when(row.compare("<", frame.integer(Call.ROOM))):
        store_cells(frame.address(Call.ROWS) + row * (width * WORD), cells)
        for part, vector in enumerate(weight):
            (frame.address(Call.VALUES) + (row * len(weight) + part) * WORD).store(vector)


def store_cells(row: Address, cells: Sequence[Integer]) -> None:
    for column, cell in enumerate(cells):
        (row + column * WORD).store(cell)
