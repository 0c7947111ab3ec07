"""A kernel: the machine code for one job on one schedule, with the slots that a call must fill."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from attrs import evolve

from deduce.machine.arithmetic import Arithmetic, Best, Total
from deduce.machine.code import WORD, Code, Integer, Variable
from deduce.machine.compiler import Effort, Library, compiled, library_of
from deduce.provers.sweep.frame import BATCH, MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Fixed, Kind, Slot, Status
from deduce.provers.sweep.loops.nest import Nest, Pack, Product, Statement
from deduce.provers.sweep.loops.passes import Passes, without_passing_parts
from deduce.provers.sweep.loops.tuning import read_along_diagonals, tuned
from deduce.provers.sweep.sharing import Outline
from deduce.provers.sweep.tables import products
from deduce.provers.sweep.tables.answers import Descent, list_items, stack_width
from deduce.provers.sweep.tables.emit import Emitter, Point
from deduce.provers.sweep.tables.entries import Entries, Frame
from deduce.provers.sweep.tables.layout import Shape
from deduce.provers.sweep.tables.proofs import Instances, Listing, children_of, in_tables, write_listings, yielded
from deduce.schedule.equations import Access, Equation, Role, Tensor
from deduce.schedule.schedule import Schedule
from deduce.support import clock
from deduce.support.cache import uncollected
from deduce.support.lazy import lazy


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
    singles: frozenset[Tensor] = frozenset()  # those of 32-bit floats
    plain: frozenset[Tensor] = frozenset()  # some that have no NaN or +inf, and their last axis in one piece
    is_narrowed: bool = False  # the tables that it lists may lack items that are in no proof of the goal


class Kernel:
    lists_proofs = True

    def __init__(self, schedule: Schedule, outline: Outline, variant: Variant) -> None:
        self.schedule, self.variant = schedule, variant
        self.arrays = [tensor for tensor in schedule.source.tensors.values() if tensor.role is Role.ARRAY]
        self.weighted = [tensor for tensor in self.arrays if tensor not in variant.masks]
        self.inputs = [*self.arrays, *schedule.source.selections, *(schedule.rows.lists if schedule.rows else ())]
        self.call_block = struct.Struct(f"{len(Call) + len(Kind) * len(self.inputs)}q")
        sets = (
            sorted(map(self.arrays.index, tensors))
            for tensors in (variant.shared, variant.masks, variant.singles, variant.plain)
        )
        name = " ".join(
            map(str, [type(self).__name__, variant.task, variant.arithmetic, variant.lanes, variant.is_narrowed, *sets])
        )
        with clock.paused(), uncollected():
            self.nest, self._shapes, self.fixed_slots, text, self._listing_text = outline.shared(name, self._written)
            self.function = compiled(text, Effort.LOOPS)

    def _written(self) -> tuple[Nest, dict[Tensor, Shape], list[Slot], str, str]:
        variant, slots = self.variant, list[Slot]()
        self.nest = nest = tuned(nest_for(self.schedule, variant, self.arrays), variant.lanes, variant.arithmetic)
        block, parts = products.block_size(variant.lanes), variant.arithmetic.parts
        diagonals = read_along_diagonals(nest.forward + nest.backward)
        self._shapes = {
            tensor: Shape(tensor, table, parts, variant.lanes, block, by_diagonals=tensor in diagonals)
            for tensor, table in nest.tables.items()
        }

        def text(code: Code, write: Callable[[Frame, Arithmetic], None]) -> str:
            frame = Frame(code, self.inputs, slots)
            write(frame, variant.arithmetic(code, lambda: frame.integer(Call.PARAMETER)))
            return str(code.module)

        has_proofs = self.lists_proofs and variant.task is Task.CHART and variant.arithmetic in (Best, Total)
        texts = text(Code(), self._write), text(Code(is_inner=True), self._write_listings) if has_proofs else ""
        vars(self).pop("listings", None)  # it has the tensors of a nest that is about to be copied
        return nest, self._shapes, slots, *texts

    @lazy
    def listing_library(self) -> Library | None:
        """Has the function that lists proofs. It is compiled only for a job that reads some."""
        with clock.paused():
            return library_of(self._listing_text, Effort.LOOPS) if self._listing_text else None

    @property
    def listings_in_tables(self) -> list[Listing]:
        proofs = self.nest.proofs.items()
        return [Listing(tensor, [equation for _, equation in yielded(question)]) for tensor, question in proofs]

    @lazy
    def listings(self) -> list[Listing]:
        """In the order of their questions' numbers."""
        return self.listings_in_tables

    def is_labelled(self, tensor: Tensor) -> bool:
        """Says whether the tensor's items are kept in rows."""
        return False

    def cells_in(self, factor: Access) -> int:
        return 1 if factor.tensor.role is Role.LIST or self.is_labelled(factor.tensor) else len(factor.at)

    @lazy
    def proof_width(self) -> int:
        equations = [equation for listing in self.listings for equation in listing.equations]
        return 1 + max((sum(map(self.cells_in, children_of(equation))) for equation in equations), default=0)

    @lazy
    def question_numbers(self) -> dict[int, int]:
        """The number by which a call asks for each table's items, by the question's id."""
        return {id(question): number for number, question in enumerate(self.nest.items.values(), 1)}

    @lazy
    def row_width(self) -> int:
        """The integers in the row of an item, or of the stack."""
        if self.variant.task is Task.DRAW:
            return stack_width(self.nest.proofs, self.arrays)
        return max((len(tensor.sizes) for tensor in self.nest.items), default=0)

    def layout(self, sizes: Mapping[str, int]) -> tuple[dict[Slot, int], int]:
        """Gives the slots that place the tables, and the bytes that they take."""
        slots: dict[Slot, int] = {(Fixed.SIZE, name): size for name, size in sizes.items()}
        end = 0
        for tensor, shape in self._shapes.items():
            slots[Fixed.ORIGIN, tensor], strides, end = shape.placed(end, sizes)
            slots |= {(Fixed.STRIDE, tensor, axis): stride for axis, stride in strides.items()}
        return slots, end

    def _listing_entries(self, frame: Frame, arithmetic: Arithmetic) -> Entries:
        variant, lane = self.variant, frame.integer(Call.LANE) if self.variant.lanes > 1 else None
        rows = [frame.integer(Call.FIRST) + (lane or 0)]
        return Entries(
            frame, arithmetic, self._shapes, rows, variant.shared, variant.masks, lane, variant.singles, variant.plain
        )

    def _instances(self, entries: Entries, listing: Listing) -> list[tuple[Equation, Instances]]:
        return in_tables(entries, self.nest.proofs[listing.tensor])

    def _write_listings(self, frame: Frame, arithmetic: Arithmetic) -> None:
        entries = self._listing_entries(frame, arithmetic)
        write_listings(entries, [self._instances(entries, listing) for listing in self.listings], self.proof_width)

    def _write(self, frame: Frame, arithmetic: Arithmetic) -> None:
        code, variant = arithmetic.code, self.variant

        def entries(rows: Sequence[Integer], lane: Integer | None = None) -> Entries:
            return Entries(
                frame,
                arithmetic,
                self._shapes,
                rows,
                variant.shared,
                variant.masks,
                lane,
                variant.singles,
                variant.plain,
            )

        if variant.task in (Task.CHART, Task.OUTSIDE) and variant.lanes == 1:
            list_items(entries([code.integer(0)]), list(self.nest.items.values()), self.row_width)
        last, self._status = frame.integer(Call.COUNT) - 1, Variable(code, [code.integer(Status.DONE)])
        with code.loop(frame.integer(Call.FIRST), last, variant.lanes) as first:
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
        for look, memo in nest.memos.items():
            emitter.remember(look, memo)
        emitter.statements(nest.forward, Point({}))
        total = entries.value(Access(nest.goal, ()), {})
        with code.when(entries.has_flags()):
            self._status.set([code.integer(Status.FLAGGED)])
        for lane, number in enumerate(entries.numbers):
            row = entries.frame.address(Call.RESULTS) + number * (RESULT_ROW * WORD)
            for column, part in (*enumerate(total[:MET_DOUBTFUL_CYCLE]), (MET_DOUBTFUL_CYCLE, entries.doubt.get()[0])):
                (row + column * WORD).store(part.lane(lane))
        if not nest.outside:
            return
        assert isinstance(arithmetic, Total)
        for tensor in self.weighted * (self.variant.task is Task.USES):
            for lane in range(entries.width):
                entries.start(Kind.USES, tensor, lane).clear(entries.step(Kind.USES, tensor, BATCH))
        is_real = code.gathered([last.compare(">=", first + lane).value for lane in range(entries.width)])
        share = Variable(code, arithmetic.only(is_real, arithmetic.inverse(total)))
        if self.variant.task is Task.USES and self.variant.arithmetic is Total:
            with code.when(entries.frame.integer(Call.VALUES).compare("!=", 0)):
                places = [entries.frame.address(Call.VALUES) + number * WORD for number in entries.numbers]
                logs = code.gathered([place.vector().scalar() for place in places])
                share.set(arithmetic.times(share.get(), arithmetic.of_fact(logs)))
        entries.store(Access(nest.outside[nest.goal], ()), {}, share.get())
        emitter.statements(nest.backward, Point({}))

    def _draw(self, entries: Entries) -> None:
        code, descent = entries.code, Descent(entries, self.nest.proofs, self.arrays)
        exponent = entries.value(Access(self.nest.goal, ()), {})[-1]
        is_finite = exponent.call("fabs").compare("<", math.inf)
        with code.when(is_finite.any()), code.loop(0, entries.frame.integer(Call.DRAWS) - 1) as draw:
            descent.follow(self.nest.goal, draw)


def nest_for(schedule: Schedule, variant: Variant, arrays: Sequence[Tensor]) -> Nest:
    relations = [tensor for tensor in schedule.definitions if tensor.relation is not None]
    if variant.task is Task.OUTSIDE:
        relations = [schedule.bases.get(tensor, tensor) for tensor in relations]
    weighted = [tensor for tensor in arrays if tensor not in variant.masks]
    wanted = {Task.USES: weighted, Task.OUTSIDE: [*arrays, *relations, *schedule.source.selections]}.get(variant.task)
    if variant.task in (Task.VALUE, Task.USES, Task.DRAW) or variant.is_narrowed:
        schedule = schedule.for_goal
    passes = Passes(
        schedule if wanted is not None else schedule.by_cell,
        variant.shared,
        wanted,
        variant.arithmetic.products,
        keeps_chart=variant.task is not Task.VALUE,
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
