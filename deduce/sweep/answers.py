"""Writes the code that reads a finished chart: it lists proofs and items as rows, or follows one proof down."""

from collections.abc import Mapping, Sequence

from deduce.machine.code import WORD, Address, Integer, Variable, Vector
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, whole
from deduce.sweep.arithmetic import Total, Value
from deduce.sweep.emit import Emitter, Point
from deduce.sweep.entries import Entries
from deduce.sweep.frame import DRAW, Call, Kind, Status
from deduce.sweep.nest import Block, Question, Statement, Yield

# SplitMix64's constants (Steele, Lea and Flood 2014).
_GOLDEN, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def children_of(equation: Equation) -> list[Access]:
    """Lists the factors that a row names. A list's entry takes one integer there, and any other one for each index."""
    return [a for a in equation.body if a.use is Use.FACTOR and a.tensor.role is not Role.POSITION]


def yielded(question: Question) -> list[Equation]:
    """Lists the equations whose instances answer a question. A row starts with a place in this list."""
    blocks = (block for block in question.body if isinstance(block, Block))
    return [statement.equation for block in blocks for statement in block.body if isinstance(statement, Yield)]


def row_width(questions: Sequence[Question]) -> int:
    def width(equation: Equation) -> int:
        return sum(1 if child.tensor.role is Role.LIST else len(child.at) for child in children_of(equation))

    return 1 + max((width(equation) for question in questions for equation in yielded(question)), default=0)


def list_rows(entries: Entries, questions: Sequence[Question], width: int) -> None:
    """Answers the question that the call names, and returns the number of rows, even if there is no room for them."""
    code, frame = entries.code, entries.frame
    count = Variable(code, [code.integer(0)])
    for number, question in enumerate(questions, 1):
        equations = yielded(question)

        def record(emitter: Emitter, statement: Statement, point: Point, equations: list[Equation] = equations) -> None:
            assert isinstance(statement, Yield)
            weight, (row,) = emitter.product_at(point), count.get()
            with code.when(entries.arithmetic.is_present(weight).any()):
                with code.when(row.compare("<", frame.integer(Call.ROOM))):
                    cells = [code.integer(next(k for k, e in enumerate(equations) if e is statement.equation))]
                    for child in children_of(statement.equation):
                        cells += [point.entries[child]] if child in point.entries else _indexes(entries, child, point)
                    store_cells(frame.address(Call.ROWS) + row * (width * WORD), cells)
                    for part, vector in enumerate(weight):
                        (frame.address(Call.VALUES) + (row * len(weight) + part) * WORD).store(vector)
                count.set([row + 1])

        with code.when(frame.integer(Call.QUESTION).compare("==", number)):
            given = frame.address(Call.GIVEN)
            point = Point({name: given.integer(place) for place, name in enumerate(question.given)})
            Emitter(entries, record).statements(question.body, point)
            code.leave(count.get()[0])


def stack_width(questions: Mapping[Tensor, Question], arrays: Sequence[Tensor]) -> int:
    return 1 + max(len(tensor.sizes) for tensor in (*questions, *arrays))


class Descent:
    """Counts the entries that one proof uses: the best, or under `Total` one drawn in proportion to its weight.

    Each draw's probability goes to the call's values, by input and then by draw.
    A stack holds the items that still need a proof, each as its tensor's number and its indexes.
    """

    def __init__(self, entries: Entries, questions: Mapping[Tensor, Question], arrays: Sequence[Tensor]) -> None:
        self._entries, self._code, self._questions, self._arrays = entries, entries.code, questions, arrays
        self._numbers = {tensor: number for number, tensor in enumerate((*questions, *arrays))}
        self._row_bytes = stack_width(questions, arrays) * WORD
        self._stack = entries.frame.address(Call.ROWS)
        self._depth, self._state = (Variable(self._code, [self._code.integer(0)]) for _ in range(2))
        self._chance = Variable(self._code, entries.arithmetic.one())

    def follow(self, goal: Tensor, draw: Integer) -> None:
        code, entries, frame = self._code, self._entries, self._entries.frame
        self._state.set([_mixed(_mixed(frame.integer(Call.SEED) + entries.numbers[0] * _GOLDEN) + draw * _GOLDEN)])
        self._stack.store(self._numbers[goal])
        self._depth.set([code.integer(1)])
        self._chance.set(entries.arithmetic.one())
        most = max(len(children_of(e)) for question in self._questions.values() for e in yielded(question))
        with code.while_positive(self._depth) as depth:
            with code.when((depth + most).compare(">", frame.integer(Call.ROOM))):
                code.leave(Status.NO_ROOM)
            self._depth.set([depth - 1])
            top = self._stack + (depth - 1) * self._row_bytes
            number = top.integer()
            for tensor in self._numbers:
                with code.when(number.compare("==", self._numbers[tensor])):
                    names = self._questions[tensor].given if tensor in self._questions else whole(tensor).variables
                    point = Point({name: top.integer(1 + axis) for axis, name in enumerate(names)})
                    if tensor in self._questions:
                        self._choose(tensor, point, depth - 1)
                    else:
                        place = entries.uses(whole(tensor), point.names)[0] + draw * entries.step(
                            Kind.USES, tensor, DRAW
                        )
                        place.store(place.vector() + 1)
        row = (entries.numbers[0] * frame.integer(Call.DRAWS) + draw) * entries.arithmetic.parts
        for part, vector in enumerate(self._chance.get()):
            (frame.address(Call.VALUES) + (row + part) * WORD).store(vector)

    def _choose(self, tensor: Tensor, point: Point, depth: Integer) -> None:
        """Goes through an item's proofs. Each that takes the lead puts its children in the item's place."""
        code, arithmetic, question = self._code, self._entries.arithmetic, self._questions[tensor]
        if isinstance(arithmetic, Total):
            entry = whole(tensor)
            names = dict(zip(entry.variables, (point.names[name] for name in question.given), strict=True))
            scale = arithmetic.inverse(self._entries.value(entry, names))
            mark = Variable(code, [self._uniform()])
        else:
            mark = Variable(code, arithmetic.absent())
        chance_so_far = self._chance.get()

        def leads(weight: Value) -> Integer:
            (before,) = mark.get()
            if not isinstance(arithmetic, Total):
                mark.set([weight[0].at_least(before)])
                return weight[0].compare(">", before).any()
            share = arithmetic.real(arithmetic.times(weight, scale))
            mark.set([before - share])
            return (share.compare(">", 0) & before.compare(">=", 0)).any()  # type: ignore[no-any-return]

        def offer(emitter: Emitter, statement: Statement, point: Point) -> None:
            assert isinstance(statement, Yield)
            children = [child for child in children_of(statement.equation) if child.tensor in self._numbers]
            weight = emitter.product_at(point)
            with code.when(leads(weight)):
                if isinstance(arithmetic, Total):
                    self._chance.set(
                        arithmetic.settled(arithmetic.times(chance_so_far, arithmetic.times(weight, scale)))
                    )
                for place, child in enumerate(children):
                    row = [code.integer(self._numbers[child.tensor]), *_indexes(self._entries, child, point)]
                    store_cells(self._stack + (depth + place) * self._row_bytes, row)
                self._depth.set([depth + len(children)])

        Emitter(self._entries, offer).statements(question.body, point)

    def _uniform(self) -> Vector:
        self._state.set([self._state.get()[0] + _GOLDEN])
        return (_mixed(self._state.get()[0]) >> 11).as_float() * 2.0**-53


def _mixed(state: Integer) -> Integer:
    for shift, factor in _MIXERS:
        state = (state ^ (state >> shift)) * factor
    return state


def _indexes(entries: Entries, access: Access, point: Point) -> list[Integer]:
    return [entries.integer(index, point.names) for index in access.at]


def store_cells(row: Address, cells: Sequence[Integer]) -> None:
    for column, cell in enumerate(cells):
        (row + column * WORD).store(cell)
