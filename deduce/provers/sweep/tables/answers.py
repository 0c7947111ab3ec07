"""Writes the code that reads a finished chart: it lists a table's items, or draws one proof."""

from collections.abc import Mapping, Sequence

from deduce.machine.arithmetic import Total
from deduce.machine.code import WORD, Address, Counter, Integer, Variable, Vector
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.loops.nest import Question, Statement, Yield
from deduce.provers.sweep.tables.emit import Emitter, Point
from deduce.provers.sweep.tables.entries import Entries
from deduce.provers.sweep.tables.proofs import children_of, store_cells, store_row, yielded
from deduce.schedule.equations import Access, Tensor, whole

# SplitMix64's constants (Steele, Lea and Flood 2014).
_GOLDEN, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def list_items(entries: Entries, questions: Sequence[Question], width: int) -> None:
    """Lists the indexes in the table that the call names. Returns their number, even if there is no room for them."""
    code, count = entries.code, Counter(entries.code)

    def record(emitter: Emitter, statement: Statement, point: Point) -> None:
        assert isinstance(statement, Yield)
        with code.when(entries.arithmetic.is_present(weight := emitter.product_at(point)).any()):
            store_row(entries, count.take(), _indexes(entries, statement.equation.head, point), weight, width)

    for number, question in enumerate(questions, 1):
        with code.when(entries.frame.integer(Call.QUESTION).compare("==", number)):
            Emitter(entries, record).statements(question.body, Point({}))
            code.leave(count.now)


def stack_width(questions: Mapping[Tensor, Question], arrays: Sequence[Tensor]) -> int:
    return 1 + max(len(tensor.sizes) for tensor in (*questions, *arrays))


class Descent:
    """Lists the items and the entries that one proof uses, which is drawn in proportion to its weight.

    Each draw's probability goes to the call's values, by input and then by draw.
    A stack holds the items that still need a proof, each as its tensor's number and its indexes.
    The list is at the call's `GIVEN`: the number of its rows, the most that there is room for, and the rows. Each has
    the input's number, the draw's, and a row of the stack. Those that find no room are only counted.
    """

    def __init__(self, entries: Entries, questions: Mapping[Tensor, Question], arrays: Sequence[Tensor]) -> None:
        self._entries, self._code, self._questions = entries, entries.code, questions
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
        most = max(len(children_of(e)) for question in self._questions.values() for _, e in yielded(question))
        with code.while_positive(self._depth) as depth:
            with code.when((depth + most).compare(">", frame.integer(Call.ROOM))):
                code.leave(Status.NO_ROOM)
            self._depth.set([depth - 1])
            top = self._stack + (depth - 1) * self._row_bytes
            number = top.integer()
            for tensor in self._numbers:
                with code.when(number.compare("==", self._numbers[tensor])):
                    if tensor.relation is not None:
                        self._list(draw, top, 1 + len(tensor.sizes))
                    if tensor in self._questions:
                        names = self._questions[tensor].given
                        point = Point({name: top.integer(1 + axis) for axis, name in enumerate(names)})
                        self._choose(tensor, point, depth - 1)
        row = (entries.numbers[0] * frame.integer(Call.DRAWS) + draw) * entries.arithmetic.parts
        for part, vector in enumerate(self._chance.get()):
            (frame.address(Call.VALUES) + (row + part) * WORD).store(vector)

    def _list(self, draw: Integer, top: Address, cells: int) -> None:
        listed = self._entries.frame.address(Call.GIVEN)
        count = listed.integer()
        listed.store(count + 1)
        with self._code.when(count.compare("<", listed.integer(1))):
            row = listed + 2 * WORD + count * (2 * WORD + self._row_bytes)
            store_cells(row, [self._entries.numbers[0], draw, *map(top.integer, range(cells))])

    def _choose(self, tensor: Tensor, point: Point, depth: Integer) -> None:
        """Goes through an item's proofs. Each that takes the lead puts its children in the item's place."""
        code, arithmetic, question = self._code, self._entries.arithmetic, self._questions[tensor]
        assert isinstance(arithmetic, Total)
        entry = whole(tensor)
        names = dict(zip(entry.variables, (point.names[name] for name in question.given), strict=True))
        scale = arithmetic.inverse(self._entries.value(entry, names))
        mark, chance_so_far = Variable(code, [self._uniform()]), self._chance.get()

        def offer(emitter: Emitter, statement: Statement, point: Point) -> None:
            assert isinstance(statement, Yield)
            children = [child for child in children_of(statement.equation) if child.tensor in self._numbers]
            chance, (before,) = arithmetic.times(emitter.product_at(point), scale), mark.get()
            mark.set([before - (share := arithmetic.real(chance))])
            with code.when((share.compare(">", 0) & before.compare(">=", 0)).any()):
                self._chance.set(arithmetic.settled(arithmetic.times(chance_so_far, chance)))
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
