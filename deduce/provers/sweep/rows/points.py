"""Writes the code that proves the narrow items of one position.

It finds which there are, and the part of each one's equation that needs no other at the same point. What is left may
be of any degree, and `deduce.provers.sweep.rows.terms` solves it.
"""

from attrs import evolve

from deduce.machine.code import Counter, Integer
from deduce.provers.sweep.frame import Fixed
from deduce.provers.sweep.rows.entries import RowEntries
from deduce.provers.sweep.rows.joins import ANCHOR, LABEL, Join, as_conditions
from deduce.provers.sweep.rows.live import Labels
from deduce.provers.sweep.rows.registers import Register
from deduce.provers.sweep.tables.emit import Point
from deduce.schedule.equations import Equation, Use
from deduce.schedule.rows import TERMS


def prove_point(entries: RowEntries) -> Integer:
    """Gives the number of items."""
    code, arithmetic, rows = entries.code, entries.arithmetic, entries.rows
    anchor = entries.along(entries.read(Register.ANCHOR))
    point, constants = entries.point(anchor), entries.values(Register.CONSTANTS)
    coefficients = entries.values(Register.COEFFICIENTS)
    point.clear(entries.narrow_labels)
    constants.clear(entries.narrow_labels)
    coefficients.clear(entries.frame.integer(Fixed.SIZE, TERMS))
    count = _mark(entries, anchor)
    for equation in (equation for equation in rows.points if equation.body[0].use is Use.FACTOR):
        own = [access for access in rows.at_anchor(equation, rows.narrow) if access.use is Use.FACTOR]
        join = entries.joins.at_anchor(as_conditions(equation, own))
        with entries.instances(join, Point({ANCHOR: anchor})) as (inner, product):
            sums, index = (coefficients, join.serial) if own else (constants, join.equation.head.at[0])
            sums[entries.integer(index, inner.names)].add(product)
    with Labels(entries.array(Register.ALIVE)).each(count) as label:
        with code.when(entries.is_there(value := constants[label].get())):
            point[label].set(arithmetic.settled(value))
    return count


def _mark(entries: RowEntries, anchor: Integer) -> Integer:
    """Gives the value one to each item that has a proof, and lists their labels."""
    code, rows, joins = entries.code, entries.rows, entries.joins
    point, labels, found, done = (
        entries.point(anchor),
        Labels(entries.array(Register.ALIVE)),
        Counter(code),
        Counter(code),
    )

    def fire(join: Join, given: Point) -> None:
        with entries.instances(join, given) as (inner, product):
            head = entries.integer(join.equation.head.at[0], inner.names)
            with code.when(entries.is_there(product) & ~entries.is_there(point[head].get())):
                point[head].set(entries.arithmetic.one())
                labels[found.take()] = head

    equations = [(_unless_proved(equation), rows.at_anchor(equation, rows.narrow)) for equation in rows.points]
    for equation, own in equations:
        if not own:
            fire(joins.at_anchor(equation), Point({ANCHOR: anchor}))
    with code.as_long_as(lambda: done.now.compare("<", found.now)):
        given = Point({ANCHOR: anchor, LABEL: labels[done.take()]})
        for (equation, own), written in zip(equations, rows.points, strict=True):
            for access in own:
                fire(joins.triggered(equation, written.body.index(access)), given)
    return found.now


def _unless_proved(equation: Equation) -> Equation:
    equation = as_conditions(equation, equation.body)
    return evolve(equation, body=(*equation.body, evolve(equation.head, use=Use.ABSENT)))
