"""Runs kernels: finds their sizes, lends them memory, and shares a batch among threads."""

import copy
import math
import struct
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.machine.compiler import address_of
from deduce.machine.encoding import Encoding
from deduce.provers.common.system import System
from deduce.provers.sweep.frame import INPUT_ROW, Call, Fixed, Kind, Status
from deduce.provers.sweep.kernel import Kernel, Variant
from deduce.provers.sweep.legends import Key
from deduce.provers.sweep.lists import FactSources, Lists, Scale
from deduce.provers.sweep.rows.tables import RowTables
from deduce.provers.sweep.sharing import Outline
from deduce.schedule.costs import count
from deduce.schedule.equations import LENGTHS, Role, Tensor
from deduce.schedule.schedule import Schedule, in_time, scheduled
from deduce.support import clock
from deduce.support.cache import remembered
from deduce.support.lazy import lazy
from deduce.support.parallel import all_on_threads

Array = NDArray[Any]

_MOST_SPARE_BYTES = 1 << 28
_WORTH_A_THREAD = 2e6  # instances of rules; for fewer, a thread costs more than it saves
_SETTINGS = [0] * (len(Call) - Call.PARAMETER)  # of a call, from its PARAMETER on
_ALIGNMENT = 64
_MOST_FITTED = 1024
_MEMORY, _COUNT, _ROWS, _ROOM = map(int, (Call.MEMORY, Call.COUNT, Call.ROWS, Call.ROOM))  # an enum is slow to read


class Sweeper:
    """A system's schedule, and the kernels that have been made for it.

    Raises NoSweep, or LimitError if scheduling takes longer than the deadline allows one input.
    """

    def __init__(
        self, system: System, deadline: clock.Deadline, *, has_lattice: bool = False, may_have_rows: bool = True
    ) -> None:
        def schedule() -> Schedule:
            with in_time(deadline):
                return scheduled(system, has_lattice=has_lattice, may_have_rows=may_have_rows)

        self.system = system
        self.schedule = remembered(("schedule", system.digest, f"{has_lattice} {may_have_rows}"), schedule)
        self.arrays = {number: t for number, t in self.schedule.source.tensors.items() if t.role is Role.ARRAY}
        self.has_indexes = any(tensor.is_index for tensor in self.arrays.values())
        self._row_sizes = self.schedule.rows.sizes if self.schedule.rows else {}
        self._kernels: dict[tuple[type[Kernel], Variant], Kernel] = {}
        self._lock, self._outline = threading.Lock(), Outline(self.schedule)
        self._scales: dict[Encoding, Scale] = {}
        self._keys: dict[Kernel, Key] = {}
        self._fitted: dict[Hashable, Fitted] = {}

    def reweighted(self, system: System) -> "Sweeper":
        """Shares all that is compiled with a system that differs only in its weights."""
        _ = self.sources, self.schedule.rows and self.row_tables
        other = copy.copy(self)
        other.system, other._scales, other._fitted = system, {}, {}
        return other

    @lazy
    def sources(self) -> FactSources:
        return FactSources(self.system, self.schedule)

    @lazy
    def row_tables(self) -> RowTables:
        return RowTables(self.schedule)

    def kernel(self, variant: Variant, kind: type[Kernel] = Kernel) -> Kernel:
        if kernel := self._kernels.get((kind, variant)):
            return kernel
        with clock.paused(), self._lock:
            if (kind, variant) not in self._kernels:
                self._kernels[kind, variant] = kind(self.schedule, self._outline, variant)
        return self._kernels[kind, variant]

    def scale(self, encoding: Encoding) -> Scale:
        return self._scales.get(encoding) or self._scales.setdefault(encoding, Scale(self.system, encoding))

    def key(self, kernel: Kernel) -> Key:
        return self._keys.get(kernel) or self._keys.setdefault(kernel, Key(kernel, self.system.plan, self.sources))

    def fitted(
        self,
        kernel: Kernel,
        sizes: Mapping[str, int],
        strides: Mapping[tuple[Kind, Tensor], Sequence[int]],
        lists: Lists,
        scale: Scale,
    ) -> "Fitted":
        """Gives a kernel fitted to these sizes. The lists must come from `sources`, and the scale from `scale`."""
        key = kernel, scale, *sizes.values(), *strides.values()
        if (fitted := self._fitted.get(key)) is None:
            if len(self._fitted) > _MOST_FITTED:
                self._fitted.clear()
            fitted = self._fitted[key] = Fitted(kernel, sizes, strides, lists, scale, self.work(sizes))
        return fitted

    def sizes(self, lists: Lists, lengths: Sequence[int], shapes: Mapping[int, Sequence[int]]) -> dict[str, int]:
        """Gives every size that the schedule names. `shapes` has one input's arrays, by relation."""
        sizes = dict(zip(LENGTHS, (*lengths, 0), strict=False)) | lists.sizes
        sizes |= self._row_sizes
        for number, tensor in self.arrays.items():
            sizes |= zip(tensor.shape, shapes[number], strict=True)
        for name, numbering in self.schedule.source.numberings.items():
            if numbering.array_axis:
                sizes[name] = numbering.size_in(shapes)
        return sizes

    def work(self, sizes: Mapping[str, int]) -> float:
        """Estimates the instances of rules that one input takes."""
        return sum(min(count(factors, sizes) for factors in bounds) for bounds in self.schedule.bounds_on_work)


class Fitted:
    """A kernel with what its fixed block has for any inputs of these sizes whose arrays have these strides.

    An array's strides are those of its own axes, and then that of the batch. Of the lists it takes only
    those that all inputs share.
    """

    def __init__(
        self,
        kernel: Kernel,
        sizes: Mapping[str, int],
        strides: Mapping[tuple[Kind, Tensor], Sequence[int]],
        lists: Lists,
        scale: Scale,
        work: float,
    ) -> None:
        self.kernel, self.sizes, self.work = kernel, sizes, work
        placed, self.bytes = kernel.layout(sizes)
        self.slots = [0] * len(kernel.fixed_slots)
        self.own_lists: list[tuple[int, Any, Any, Any]] = []  # each a slot's number, and the part that it lacks
        # Sizes too great for a slot belong to a chart that no limit lets run.
        for number, slot in enumerate(kernel.fixed_slots if self.bytes < 1 << 60 else ()):
            which: Any = slot[1:]
            if slot[0] is Fixed.STEP:
                self.slots[number] = int(strides[which[:2]][which[2]])
            elif slot[0] is not Fixed.LIST:
                self.slots[number] = placed[slot]
            elif lists.is_shared(which[0]):
                self.slots[number] = lists.address(which[0], which[1], which[2], sizes, scale, {})
            else:
                self.own_lists.append((number, which[0], which[1], which[2]))
        self.pack = struct.Struct(f"{len(self.slots)}q").pack
        self.unset = [0] * (len(Kind) * len(kernel.inputs) - len(kernel.arrays))


class Prepared:
    """A kernel with its whole fixed block."""

    def __init__(self, fitted: Fitted, lists: Lists, scale: Scale, own_numbers: Mapping[int, Array]) -> None:
        self.kernel, self.bytes, self._work, self._unset = fitted.kernel, fitted.bytes, fitted.work, fitted.unset
        slots, self._keeps_alive = fitted.slots.copy(), (lists, scale)
        for number, tensor, key, part in fitted.own_lists:
            slots[number] = lists.address(tensor, key, part, fitted.sizes, scale, own_numbers)
        self.fixed, kernel = fitted.pack(*slots), fitted.kernel
        self._function, self._pack, self._lanes = kernel.function, kernel.call_block.pack, kernel.variant.lanes

    def block(self, inputs: Array, results: Array, arrays: Iterable[Array]) -> list[int]:
        """Gives a call block that sweeps these inputs. The caller must keep all the arrays alive."""
        head = 0, address_of(inputs), len(inputs), address_of(results)
        return [*head, *_SETTINGS, *map(address_of, arrays), *self._unset]

    def point_at(self, block: list[int], kind: Kind, arrays: Sequence[Array | None]) -> None:
        """Gives the kernel its arrays of another kind, in the order of its inputs."""
        for place, array in enumerate(arrays, len(Call) + kind * len(self.kernel.inputs)):
            if array is not None:
                block[place] = address_of(array)

    def call(self, block: list[int]) -> int:
        return self._function(self.fixed, self._pack(*block))

    def sweep(self, block: list[int], jobs: int = 1, call: Callable[[list[int]], int] | None = None) -> int:
        """Sweeps the block's inputs, in memory of its own unless the block names some. Returns the worst status.

        `call` takes the place of this one's, for each thread's share.
        """
        lanes, call = self._lanes, call or self.call
        turns = -(-block[_COUNT] // lanes)
        if jobs == 1 or turns == 1 or self._work * turns < _WORTH_A_THREAD:
            return self._sweep(call, block)
        shares = []
        step = lanes * -(-turns // (4 * jobs))  # the inputs are sorted, so shares differ in work
        for first in range(0, block[Call.COUNT], step):
            shares.append(share := block.copy())
            share[Call.INPUTS] += first * INPUT_ROW * 8
            share[Call.COUNT] = min(step, block[Call.COUNT] - first)
        return min(all_on_threads(partial(self._sweep, call), shares, jobs))

    def _sweep(self, call: Callable[[list[int]], int], block: list[int]) -> int:
        if block[_MEMORY]:
            return call(block)
        memory = Memory.borrow(self.bytes + (block[_ROOM] and block[_ROOM] * self.kernel.row_width * 8))
        block[_MEMORY], block[_ROWS] = memory.address, memory.address + self.bytes
        status = call(block)
        memory.give_back()
        return status


class Memory:
    """Room for tables. Fresh pages are slow, so a finished run hands its own on to the next."""

    _spare: list["Memory"] = []  # noqa: RUF012

    def __init__(self, size: int) -> None:
        array, self.size = np.empty(size + _ALIGNMENT, np.uint8), size
        self.bytes = array[-address_of(array) % _ALIGNMENT :]
        self.address = address_of(self.bytes)

    @staticmethod
    def borrow(size: int) -> "Memory":
        try:
            memory = Memory._spare.pop()
        except IndexError:
            return Memory(size)
        return memory if memory.size >= size else Memory(size + size // 4)

    def give_back(self) -> None:
        if self.size * (len(Memory._spare) + 1) <= _MOST_SPARE_BYTES:
            Memory._spare.append(self)


class Loan:
    """Arrays in borrowed memory, which nothing may use once the loan has ended."""

    def __init__(self) -> None:
        self._borrowed: list[Memory] = []

    def empty(self, shapes: Sequence[Sequence[int]], kind: Any = float) -> list[Array]:
        sizes = [math.prod(shape) * np.dtype(kind).itemsize for shape in shapes]
        *starts, total = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
        self._borrowed.append(memory := Memory.borrow(total))
        return [np.ndarray(shape, kind, memory.bytes, start) for shape, start in zip(shapes, starts, strict=True)]

    def end(self) -> None:
        while self._borrowed:
            self._borrowed.pop().give_back()


def with_room(run: Callable[[int], int], room: int) -> None:
    """Calls a function with more and more room, until it does not ask for any."""
    while run(room) == Status.NO_ROOM:
        clock.check()
        room *= 16


def strides_of(array: Array, axes: int) -> tuple[int, ...]:
    """Lists an array's strides as a kernel names them. Any axis before its last `axes` is the batch."""
    return (*array.strides[array.ndim - axes :], array.strides[0] if array.ndim > axes else 0)
