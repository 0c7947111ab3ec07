"""Writes the code that reads and stores entries: of tables, of the user's arrays, and of the lengths."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce

from deduce.machine.arithmetic import Arithmetic, Total, Value
from deduce.machine.code import LANES, WORD, Address, Code, Integer, Variable, Vector
from deduce.provers.sweep.frame import BATCH, INPUT_ROW, Call, Fixed, Kind, Slot
from deduce.provers.sweep.loops.nest import For
from deduce.provers.sweep.tables.layout import PANEL, Shape
from deduce.provers.sweep.tables.vectors import cut, joined
from deduce.schedule.equations import LEAST_LENGTHS, LENGTHS, Access, Role, Tensor
from deduce.schedule.forms import Form

Names = Mapping[str, Integer]


def name_in_lane(name: str, lane: int) -> str:
    """An entry of an index array differs from input to input, so its variable has a value for each lane."""
    return f"{name}@{lane}"


def is_by_lane(form: Form, names: Names) -> bool:
    return any(name_in_lane(name, 0) in names for name in form.names)


def in_lane(names: Names, lane: int) -> Names:
    suffix = name_in_lane("", lane)
    return {**names, **{name.removesuffix(suffix): value for name, value in names.items() if name.endswith(suffix)}}


class Frame:
    """Reads the slots of a kernel's two blocks, each once. `inputs` gives the order of the arrays' addresses."""

    def __init__(self, code: Code, inputs: Sequence[Tensor], slots: list[Slot]) -> None:
        """It adds to `slots`, which names the places in the fixed block, and which other functions may share."""
        self._code, self._inputs, self._slots = code, inputs, slots
        self._fixed: dict[Slot, Integer] = {}
        self._call: dict[int, Integer] = {}

    def integer(self, what: Fixed | Call | Kind, *which: Hashable) -> Integer:
        with self._code.at_entry():
            if isinstance(what, Fixed):
                slot = what, *which
                if slot not in self._fixed:
                    if slot not in self._slots:
                        self._slots.append(slot)
                    self._fixed[slot] = self._code.arguments[0].integer(self._slots.index(slot))
                return self._fixed[slot]
            place = (
                what if isinstance(what, Call) else len(Call) + what * len(self._inputs) + self._inputs.index(which[0])
            )
            self._call[place] = self._call.get(place) or self._code.arguments[1].integer(int(place))
            return self._call[place]

    def address(self, what: Fixed | Call | Kind, *which: Hashable) -> Address:
        return self._code.address(self.integer(what, *which))


class Entries:
    """For the inputs that are swept together, one in each lane.

    With `lane` there is one input, whose chart is that lane of wider tables.
    """

    def __init__(
        self,
        frame: Frame,
        arithmetic: Arithmetic,
        shapes: Mapping[Tensor, Shape],
        rows: Sequence[Integer],
        shared: Collection[Tensor],
        masks: Collection[Tensor],
        lane: Integer | None = None,
        singles: Collection[Tensor] = (),
        plain: Collection[Tensor] = (),
    ) -> None:
        self.code: Code = arithmetic.code
        self.frame, self.arithmetic, self.shapes, self._lane = frame, arithmetic, shapes, lane
        self._shared, self.masks, self.width = shared, masks, len(rows)
        self._singles, self._plain = singles, plain
        inputs = [frame.address(Call.INPUTS) + row * (INPUT_ROW * WORD) for row in rows]
        self.numbers = [row.integer() for row in inputs]  # in the batch
        self.sizes: dict[str, Integer] = {}
        self._lengths: dict[str, Vector] = {}
        for column, (name, least) in enumerate(zip(LENGTHS, LEAST_LENGTHS, strict=True), 1):
            lengths = [row.integer(column) for row in inputs]
            self.sizes |= {name: reduce(Integer.greatest, lengths), least: reduce(Integer.least, lengths)}
            self._lengths[name] = self.code.gathered([length.as_float().scalar() for length in lengths])
        self._sum = Variable(self.code, [self.code.constant(0, LANES)])  # of all entries read, to show a NaN or +inf
        # Inside a loop whose turns are spread over the lanes: each lane's values of the variables that differ.
        self._spread: list[dict[str, Integer]] = []
        self._inputs_in_turn = 1  # the lanes that each of those turns has
        self.doubt = Variable(self.code, [self.code.constant(0, self.width)])  # 1 where a cycle was too near to one

    def has_flags(self) -> Integer:
        """Says whether any lane has read NaN or +inf, or is in doubt."""
        flags: Vector = self.doubt.get()[0].compare(">", 0) | ~self._sum.get()[0].compare("<", math.inf)
        return flags.any()

    @contextmanager
    def spread(
        self,
        name: str,
        first: Integer | int,
        last: Integer,
        *,
        may_overlap: bool = False,
        is_full: bool = False,
        is_abreast: bool = False,
    ) -> Iterator[Integer]:
        """Loops with one turn in each lane. Lanes past the last turn repeat it, or use a row's padding.

        If turns `may_overlap`, the last vector starts early enough to be full. `is_full` says that all are sure to be.
        If they are abreast, a value has all the inputs of the first turn, then those of the second, and so on.
        """
        with self.code.loop(first, last, LANES) as start:
            turn = start.least(last - (LANES - 1)).greatest(first) if may_overlap else start
            lanes = [(turn + lane).least(last) if lane and not is_full else turn + lane for lane in range(LANES)]
            self._spread, self._last, self._is_full = [{name: lane} for lane in lanes], last, is_full
            self._inputs_in_turn = self.width if is_abreast else 1
            yield turn
            self._spread, self._inputs_in_turn = [], 1

    def let(self, name: str, value: Form, names: Names, opened: ExitStack) -> None:
        """Gives a new variable its value in each lane, if that differs among them, for as long as its scope is open."""
        if self._spread and not self._spread[0].keys().isdisjoint(value.names):
            opened.callback(setattr, self, "_spread", self._spread)
            self._spread = [own | {name: self.integer(value, {**names, **own})} for own in self._spread]

    def _in_lanes(self, access: Access, names: Names) -> list[Names]:
        """Gives each lane's variables, or nothing if the lanes agree on this entry."""
        differs = self._spread and not self._spread[0].keys().isdisjoint(access.variables)
        return [{**names, **own} for own in self._spread] if differs else []

    def _lie_together(self, access: Access) -> bool:
        """Says whether the lanes are consecutive entries. Only a row of labels is padded to whole vectors."""
        if self._is_full:
            shape, (name,) = self.shapes.get(access.tensor), self._spread[0]
            return shape is not None and shape.is_next([index.coefficient(name) for index in access.at])
        varying = [axis for axis, index in enumerate(access.at) if not self._spread[0].keys().isdisjoint(index.names)]
        return varying == access.tensor.labels[-1:] and access.at[varying[0]] == Form.of(next(iter(self._spread[0])))

    def _places_abreast(self, access: Access, lanes: Sequence[Names]) -> list[Address]:
        if self._is_full and self._lie_together(access):
            first = self.place(access, lanes[0])
            return [first + turn * self.shapes[access.tensor].entry_bytes for turn in range(LANES)]
        return [self.place(access, own) for own in lanes]

    @property
    def has_spare_lanes(self) -> bool:
        return self.width == 1 and not self._spread

    @property
    def is_abreast(self) -> bool:
        return self._inputs_in_turn > 1

    def width_at(self, access: Access) -> int:
        return LANES * self._inputs_in_turn if self._in_lanes(access, {}) else self.width_of(access.tensor)

    def integer(self, form: Form, names: Names) -> Integer:
        total = self.code.integer(form.constant)
        for name, coefficient in form.terms:
            value = names.get(name) or self.sizes.get(name) or self.frame.integer(Fixed.SIZE, name)
            total = total + value * coefficient
        return total

    def width_of(self, tensor: Tensor) -> int:
        return min(self.width, self.shapes[tensor].width) if tensor.is_derived else self.width

    def width_of_array(self, tensor: Tensor) -> int:
        """Gives the number of lanes in which an input's entries can differ."""
        return 1 if tensor in self._shared and not any(tensor.lengths) else self.width

    def place(self, access: Access, names: Names) -> Address:
        tensor, shape = access.tensor, self.shapes[access.tensor]
        place = self.frame.address(Call.MEMORY) + self.frame.integer(Fixed.ORIGIN, tensor)
        if shape.window:
            axis, size = shape.window
            place += (self.integer(access.at[axis], names) & (size - 1)) * self.frame.integer(
                Fixed.STRIDE, tensor, axis
            )
        for axis in shape.axes:
            is_least = axis == shape.axes[-1] and not shape.is_diagonal
            stride = shape.entry_bytes if is_least else self.frame.integer(Fixed.STRIDE, tensor, axis)
            index = self.integer(access.at[axis], names)
            if shape.panel and axis == shape.axes[-1]:
                place += index // shape.panel * self.frame.integer(Fixed.STRIDE, tensor, PANEL)
                index %= shape.panel
            place += index * stride
        return place + self._lane * WORD if self._lane and shape.width > 1 else place

    def value(self, access: Access, names: Names) -> Value:
        tensor = access.tensor
        if tensor.is_derived and (lanes := self._in_lanes(access, names)):
            parts = range(self.arithmetic.parts)
            if self.is_abreast:
                values = [self._value_at(place, tensor) for place in self._places_abreast(access, lanes)]
                return tuple(joined(part, self.width) for part in zip(*values, strict=True))
            if self._lie_together(access):
                row = self.place(access, names).vector(LANES * len(parts))
                return tuple(row.picked(range(part, row.width, len(parts))) for part in parts)
            places = [self.place(access, own) for own in lanes]
            return tuple(self.code.gathered([(at + part * WORD).vector().scalar() for at in places]) for part in parts)
        if tensor.is_derived:
            return self._value_at(self.place(access, names), tensor)
        return self.arithmetic.of_entry(
            self._number(access, names), lambda: self._gathered(Kind.DIRECTION, access, names)
        )

    def integers_at(self, access: Access, names: Names) -> Address:
        """Gives the place of those that follow an entry's value."""
        return self.place(access, names) + self.arithmetic.parts * self.width * WORD

    def _value_at(self, place: Address, tensor: Tensor) -> Value:
        step = self.shapes[tensor].width * WORD
        return tuple((place + part * step).vector(self.width_of(tensor)) for part in range(self.arithmetic.parts))

    def weight(self, tensor: Tensor, weights: Address, place: Integer) -> Value:
        """Reads the weight of the entry at this place in a list."""
        parts = self.arithmetic.parts_of_a_fact
        return self.arithmetic.of_fact((weights + place * (parts * WORD)).vector(parts))

    def cells_of(self, access: Access, names: Names) -> list[Integer]:
        """Gives what names an entry in the row of a proof."""
        return [self.integer(index, names) for index in access.at]

    def clipped(self, loop: For, names: Names, first: Integer, last: Integer) -> tuple[Integer, Integer]:
        """Narrows a loop's range to where its tables have entries."""
        return first, last

    def is_mask(self, tensor: Tensor) -> bool:
        """Says whether each entry of the tensor is either one or absent."""
        return tensor.role in (Role.POSITION, Role.FINAL) or tensor in self.masks

    def presence(self, access: Access, names: Names) -> Vector | None:
        """Gives the lanes that have the entry, or None if all are sure to."""
        if not self.is_mask(access.tensor):
            return self.arithmetic.is_present(self.value(access, names))
        visible = self.visible(access, names)
        if access.tensor.role is not Role.ARRAY:
            return visible
        if access.tensor.is_index:
            lanes = self._in_lanes(access, names) or [in_lane(names, lane) for lane in range(self.width)]
            found = self.integers(access, names)
            wanted = [self.integer(access.at[-1], own) for own in lanes]
            count = len(lanes) if is_by_lane(access.at[-1], names) else len(found)
            truths = [found[lane % len(found)].compare("==", wanted[lane]) for lane in range(count)]
        else:
            truths = [place.unsigned(1).compare("!=", 0) for place in self._places(Kind.GIVEN, access, names)]
        flags = self.code.gathered([truth.value for truth in truths])
        return flags & visible if visible else flags

    def integers(self, access: Access, names: Names) -> list[Integer]:
        """Reads an index array's entry in each lane, or once if it cannot differ among them."""
        found = [place.integer() for place in self._places(Kind.GIVEN, access, names)]
        return found * self.width if len(found) == 1 and any(access.tensor.lengths) else found

    def store(self, access: Access, names: Names, value: Value) -> None:
        if (lanes := self._in_lanes(access, names)) and self.is_abreast:
            turns = zip(*(cut(part, self.width) for part in value), strict=True)
            for place, own_value in zip(self._places_abreast(access, lanes), turns, strict=True):
                self._store_at(place, access.tensor, own_value)
            return None
        if lanes:
            value = tuple(part.widened(LANES) for part in value)
            if self._lie_together(access) and len(value) <= 2:
                order = [lane + part * LANES for lane in range(LANES) for part in range(len(value))]
                return self.place(access, names).store(value[0].picked(order, value[-1]))
            # Lanes past the last turn may hold what was in some padding, so the true one is stored after them.
            for lane, own in reversed(list(enumerate(lanes))):
                for number, part in enumerate(value):
                    (self.place(access, own) + number * WORD).store(part.lane(lane))
            return None
        return self._store_at(self.place(access, names), access.tensor, value)

    def _store_at(self, place: Address, tensor: Tensor, value: Value) -> None:
        width = self.width_of(tensor)
        for number, part in enumerate(value):
            (place + number * width * WORD).store(part.widened(width))

    def tally(self, places: Sequence[Address], share: Value) -> None:
        """Adds a share of the total to each lane's expected uses of an entry."""
        assert isinstance(self.arithmetic, Total)
        uses = self.arithmetic.tally(share)
        for lane, place in enumerate(places):
            place.store(place.vector() + uses.lane(lane))

    def uses(self, access: Access, names: Names) -> list[Address]:
        return self._places(Kind.USES, access, names)

    def add_uses(self, access: Access, names: Names, share: Value) -> None:
        """Does so for an entry of an array, whose lanes may be the turns of a loop."""
        places, lanes = self.uses(access, names), self._in_lanes(access, names)
        if not lanes:
            return self.tally(places, share)
        assert isinstance(self.arithmetic, Total)
        uses, name = self.arithmetic.tally(share).widened(LANES), next(iter(self._spread[0]))
        with self.code.either(self._is_one_piece(Kind.USES, access, names)) as (then, otherwise):
            with then:
                places[0].store(places[0].vector(LANES) + uses)
            with otherwise:
                for lane, place in enumerate(places):
                    with self.code.when((names[name] + lane).compare("<=", self._last)):
                        place.store(place.vector() + uses.lane(lane))
        return None

    def start(self, kind: Kind, tensor: Tensor, lane: int) -> Address:
        """Gives the start of one input's array."""
        return self.frame.address(kind, tensor) + self.numbers[lane] * self.step(kind, tensor, BATCH)

    def step(self, kind: Kind, tensor: Tensor, axis: int) -> Integer:
        if kind is Kind.GIVEN and tensor in self._plain and axis == len(tensor.sizes) - 1:
            return self.code.integer(self._bytes(kind, tensor))
        return self.frame.integer(Fixed.STEP, kind, tensor, axis)

    def _places(self, kind: Kind, access: Access, names: Names) -> list[Address]:
        tensor = access.tensor
        at = access.at[:-1] if tensor.is_index else access.at

        def offset(names: Names) -> Integer:
            steps = (self.integer(index, names) * self.step(kind, tensor, axis) for axis, index in enumerate(at))
            return sum(steps, self.code.integer(0))

        if lanes := self._in_lanes(access, names):
            starts = [self.start(kind, tensor, lane) for lane in range(self._inputs_in_turn)]
            return [start + own for own in map(offset, lanes) for start in starts]
        if any(is_by_lane(index, names) for index in at):
            return [self.start(kind, tensor, lane) + offset(in_lane(names, lane)) for lane in range(self.width)]
        is_shared, common = tensor in self._shared and kind is not Kind.USES, offset(names)
        return [self.start(kind, tensor, lane) + common for lane in range(1 if is_shared else self.width)]

    def _gathered(self, kind: Kind, access: Access, names: Names) -> Vector:
        tensor, places = access.tensor, self._places(kind, access, names)
        read = Address.singles if self._bytes(kind, tensor) < WORD else Address.vector

        def one_by_one() -> Vector:
            return self.code.gathered([read(place).scalar() for place in places])

        are_together = bool(self._in_lanes(access, names)) and self._lie_together(access)
        if tensor.labels and len(tensor.ordered) > 1:  # it is read in runs, whose starts the processor cannot foresee
            for place in places[: 1 if are_together else None]:
                (place + self.step(kind, tensor, tensor.ordered[0])).prefetch()
        if not are_together:
            return one_by_one()
        numbers = Variable(self.code, [self.code.constant(0, LANES)])
        with self.code.either(self._is_one_piece(kind, access, names)) as (then, otherwise):
            with then:
                numbers.set([read(places[0], LANES)])
            with otherwise:
                numbers.set([one_by_one()])
        return numbers.get()[0]  # type: ignore[no-any-return]

    def _bytes(self, kind: Kind, tensor: Tensor) -> int:
        return WORD // 2 if kind is Kind.GIVEN and tensor in self._singles else WORD

    def _is_one_piece(self, kind: Kind, access: Access, names: Names) -> Integer:
        """Says whether a full vector of turns lies side by side in an array, as along most arrays' last axis."""
        name, tensor = next(iter(self._spread[0])), access.tensor
        if not self._lie_together(access):
            return self.code.integer(0).compare("!=", 0)
        is_full = (names[name] + (LANES - 1)).compare("<=", self._last)
        return is_full & self.step(kind, tensor, tensor.labels[-1]).compare("==", self._bytes(kind, tensor))

    def _number(self, access: Access, names: Names) -> Vector:
        """Reads an array's entry. One that is past its input's length, or is NaN or +inf, counts as absent."""
        if not self.arithmetic.reads_logs:
            return self._places(Kind.GIVEN, access, names)[0].vector(self.arithmetic.parts_of_a_fact)
        number = self._gathered(Kind.GIVEN, access, names)
        if visible := self.visible(access, names):
            number = visible.choose(number, -math.inf)
        if access.tensor in self._plain:
            return number
        parts = cut(number, LANES) if number.width > LANES else [number]
        self._sum.set([reduce(Vector.__add__, parts, self._sum.get()[0])])
        return number.compare("<", math.inf).choose(number, -math.inf)

    def visible(self, access: Access, names: Names) -> Vector | None:
        """The loops keep within the longest input, so only among several can an entry be past its own input's end."""
        pairs = zip(access.at, access.tensor.lengths, strict=False)
        if self.is_abreast and any(n and not self._spread[0].keys().isdisjoint(i.names) for i, n in pairs):
            turns = [self._visible(access, own) for own in self._in_lanes(access, names)]
            return joined([turn for turn in turns if turn], self.width)
        return self._visible(access, names)

    def _visible(self, access: Access, names: Names) -> Vector | None:
        is_final, indexes = access.tensor.role is Role.FINAL, dict[str, Integer]()
        tests: list[Vector] = []
        for form, name in zip(access.at, access.tensor.lengths, strict=False) if self.width > 1 else ():
            if name and is_by_lane(form, names):
                places = [self.integer(form, in_lane(names, lane)).as_float().scalar() for lane in range(self.width)]
                tests.append(self.code.gathered(places).compare("<=", self._lengths[name]))
            elif name:
                indexes[name] = (index := self.integer(form, names)).greatest(indexes.get(name, index))
        tests += [i.as_float().compare("==" if is_final else "<=", self._lengths[n]) for n, i in indexes.items()]
        return reduce(Vector.__and__, tests) if tests else None
