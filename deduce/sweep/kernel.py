"""A kernel: the machine code for one job on one schedule, with the slots that a call must fill."""

import math
import struct
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from attrs import evolve

from deduce.machine.code import WORD, Code, Integer, Variable
from deduce.machine.compiler import compiled
from deduce.schedule.equations import Access, Role, Tensor
from deduce.schedule.schedule import Schedule
from deduce.support import clock
from deduce.support.cache import uncollected
from deduce.sweep import products
from deduce.sweep.answers import Descent, list_rows, row_width, stack_width
from deduce.sweep.arithmetic import Arithmetic, Total
from deduce.sweep.emit import Emitter, Point
from deduce.sweep.entries import Entries, Frame
from deduce.sweep.frame import BATCH, MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Fixed, Kind, Slot, Status
from deduce.sweep.layout import Shape
from deduce.sweep.nest import Nest, Pack, Product, Question, Statement
from deduce.sweep.passes import Passes, without_passing_parts
from deduce.sweep.sharing import Outline
from deduce.sweep.tuning import read_along_diagonals, tuned


class Task(Enum):
    """What a kernel does after the forward pass has given each input's value."""

    VALUE = "nothing"
    USES = "the backward pass, for the expected uses of each array's entries"
    DRAW = "follows proofs down from the goal"
    CHART = "lists items and proofs, in later calls"
    OUTSIDE = "the backward pass, for the uses of facts; and it lists outside weights, in later calls"


class Variant(NamedTuple):
    task: Task
    arithmetic: type[Arithmetic]
    lanes: int = 1
    shared: frozenset[Tensor] = frozenset()  # the arrays that have no batch axis
    masks: frozenset[Tensor] = frozenset()  # the boolean ones


class Kernel:
    def __init__(self, schedule: Schedule, outline: Outline, variant: Variant) -> None:
        self.schedule, self.variant = schedule, variant
        self.arrays = [tensor for tensor in schedule.source.tensors.values() if tensor.role is Role.ARRAY]
        self.weighted = [tensor for tensor in self.arrays if tensor not in variant.masks]
        self.inputs = [*self.arrays, *schedule.source.selections, *(schedule.rows.lists if schedule.rows else ())]
        self.call_block = struct.Struct(f"{len(Call) + len(Kind) * len(self.inputs)}q")
        sets = (sorted(map(self.arrays.index, tensors)) for tensors in (variant.shared, variant.masks))
        name = " ".join(map(str, [type(self).__name__, variant.task, variant.arithmetic, variant.lanes, *sets]))
        with clock.paused(), uncollected():
            self.nest, self._shapes, self.fixed_slots, self.text = outline.shared(name, self._written)
            self.function = compiled(self.text)

    def _written(self) -> tuple[Nest, dict[Tensor, Shape], list[Slot], str]:
        variant, code = self.variant, Code()
        self.nest = nest = tuned(nest_for(self.schedule, variant, self.arrays), variant.lanes, variant.arithmetic)
        block, parts = products.block_size(variant.lanes), variant.arithmetic.parts
        diagonals = read_along_diagonals(nest.forward + nest.backward)
        self._shapes = {
            tensor: Shape(tensor, table, parts, variant.lanes, block, by_diagonals=tensor in diagonals)
            for tensor, table in nest.tables.items()
        }
        self._frame = frame = Frame(code, self.inputs)
        self._write(variant.arithmetic(code, lambda: frame.integer(Call.PARAMETER)))
        del self._frame
        return nest, self._shapes, list(frame.fixed), str(code.module)

    @property
    def questions(self) -> list[Question]:
        return [*self.nest.proofs.values(), *self.nest.items.values()]

    @cached_property
    def question_numbers(self) -> dict[int, int]:
        """The number by which a call asks each question, by the question's id."""
        return {id(question): number for number, question in enumerate(self.questions, 1)}

    @cached_property
    def most_given(self) -> int:
        """The most values that a question is given."""
        return max((len(question.given) for question in self.questions), default=0)

    @cached_property
    def row_width(self) -> int:
        """The integers in a row of an answer, or of the stack."""
        if self.variant.task is Task.DRAW:
            return stack_width(self.nest.proofs, self.weighted)
        return row_width(self.questions)

    def layout(self, sizes: Mapping[str, int]) -> tuple[dict[Slot, int], int]:
        """Gives the slots that place the tables, and the bytes that they take."""
        slots: dict[Slot, int] = {(Fixed.SIZE, name): size for name, size in sizes.items()}
        end = 0
        for tensor, shape in self._shapes.items():
            slots[Fixed.ORIGIN, tensor], strides, end = shape.placed(end, sizes)
            slots |= {(Fixed.STRIDE, tensor, axis): stride for axis, stride in strides.items()}
        return slots, end

    def _write(self, arithmetic: Arithmetic) -> None:
        code, frame, variant = arithmetic.code, self._frame, self.variant

        def entries(rows: Sequence[Integer], lane: Integer | None = None) -> Entries:
            return Entries(frame, arithmetic, self._shapes, rows, variant.shared, variant.masks, lane)

        if variant.task in (Task.CHART, Task.OUTSIDE):
            list_rows(entries([code.integer(0)]), self.questions, self.row_width)
        last, self._status = frame.integer(Call.COUNT) - 1, Variable(code, [code.integer(Status.DONE)])
        with code.loop(0, last, variant.lanes) as first:
            # Spare lanes repeat the last input.
            self._sweep(entries([(first + lane).least(last) for lane in range(variant.lanes)]), first, last)
            if variant.task is Task.DRAW and self.nest.goal in self.nest.proofs:
                with code.loop(first, last.least(first + (variant.lanes - 1))) as row:
                    self._draw(entries([row], row - first))
        code.leave(self._status.get()[0])

    def _sweep(self, entries: Entries, first: Integer, last: Integer) -> None:
        code, nest, arithmetic = entries.code, self.nest, entries.arithmetic
        emitter = Emitter(entries, _dense)
        with code.when(first.compare("==", 0)):
            emitter.statements(nest.shared, Point({}))
        emitter.statements(nest.forward, Point({}))
        total = entries.value(Access(nest.goal, ()), {})
        with code.when(entries.has_flags()):
            self._status.set([code.integer(Status.FLAGGED)])
        for lane, number in enumerate(entries.numbers):
            row = entries.frame.address(Call.RESULTS) + number * (RESULT_ROW * WORD)
            for column, part in (*enumerate(total), (MET_DOUBTFUL_CYCLE, entries.doubt.get()[0])):
                (row + column * WORD).store(part.lane(lane))
        if not nest.outside:
            return
        assert isinstance(arithmetic, Total)
        for tensor in self.weighted * (self.variant.task is Task.USES):
            for lane in range(entries.width):
                entries.start(Kind.USES, tensor, lane).clear(entries.step(Kind.USES, tensor, BATCH))
        is_real = code.gathered([last.compare(">=", first + lane).value for lane in range(entries.width)])
        entries.store(Access(nest.outside[nest.goal], ()), {}, arithmetic.only(is_real, arithmetic.inverse(total)))
        emitter.statements(nest.backward, Point({}))

    def _draw(self, entries: Entries) -> None:
        code, descent = entries.code, Descent(entries, self.nest.proofs, self.weighted)
        log = entries.value(Access(self.nest.goal, ()), {})[-1]  # a best score, or a total's exponent
        is_finite = log.call("fabs").compare("<", math.inf)
        with code.when(is_finite.any()), code.loop(0, entries.frame.integer(Call.DRAWS) - 1) as draw:
            descent.follow(self.nest.goal, draw)


def nest_for(schedule: Schedule, variant: Variant, arrays: Sequence[Tensor]) -> Nest:
    relations = [tensor for tensor in schedule.definitions if tensor.relation is not None]
    weighted = [tensor for tensor in arrays if tensor not in variant.masks]
    wanted = {Task.USES: weighted, Task.OUTSIDE: [*arrays, *relations, *schedule.source.selections]}.get(variant.task)
    passes = Passes(
        schedule if wanted is not None else schedule.by_cell,
        variant.shared,
        wanted,
        variant.arithmetic.products,
    )
    if variant.task is Task.DRAW:
        return passes.with_proofs(without_passing_parts(schedule))
    if variant.task is Task.CHART:
        return evolve(passes.with_proofs(schedule.written), items=passes.items(relations))
    if variant.task is Task.OUTSIDE:
        outside = passes.nest.outside
        return evolve(passes.nest, items=passes.items([outside[tensor] for tensor in relations if tensor in outside]))
    return passes.nest


def _dense(emitter: Emitter, statement: Statement, point: Point) -> None:
    if isinstance(statement, Pack):
        products.pack(emitter, statement, point)
    else:
        assert isinstance(statement, Product)
        products.multiply(emitter, statement, point)
