"""One sweep in rows over one sentence: gives the kernel its memory, and takes it through its steps."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from deduce.errors import GivesUp
from deduce.machine.arithmetic import Residue
from deduce.machine.code import LANES, WORD
from deduce.machine.compiler import address_of
from deduce.machine.encoding import Encoding
from deduce.model.weights import out_of_range
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.kernel import Kernel, Task
from deduce.provers.sweep.rows.chunks import empty_chunk, entries_at, fixed_chunks, point_of, store_at
from deduce.provers.sweep.rows.kernel import RowKernel, SurvivorKernel
from deduce.provers.sweep.rows.live import LIST_SLACK
from deduce.provers.sweep.rows.moves import LEAST_MOVE_WORDS, SCRIPTED_AT_ONCE
from deduce.provers.sweep.rows.registers import (
    BLOCK,
    CHUNKS_IN_A_PAGE,
    FIXED_CHUNKS,
    LONGEST_INPUT,
    PAGE,
    Register,
    Step,
)
from deduce.provers.sweep.rows.tables import Array, Layout, chunks_of
from deduce.provers.sweep.rows.terms import Solution
from deduce.provers.sweep.runs import Input, Run, too_large
from deduce.provers.sweep.runtime import Prepared
from deduce.schedule.equations import Tensor
from deduce.schedule.rows import NARROW_LABELS, TERMS, WIDE_LABELS
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.support import clock

ROW = np.dtype([("origin", "u4"), ("first", "u2"), ("past", "u2")])
WORK_BETWEEN_PAUSES = 1 << 20
# Past this much effort, a chart with fewer than one item to _SPARSE of it is left to the agenda.
_ALWAYS_DENSE, _SPARSE = 1 << 22, 64
FIRST_BYTES, _GROWTH = 1 << 25, 8
BYTES_FOR_AN_ENTRY = 200  # of an agenda
_MOST_CHUNKS = 1 << 28  # that a move can name


class _NoRoom(Exception):
    pass


class RowRun(Run):
    """Unless it `may_give_up`, it goes on however empty the chart is. It keeps only the items that `survivors` has."""

    kind: type[RowKernel] = RowKernel

    def __init__(
        self,
        source: Input,
        encoding: Encoding,
        *,
        may_give_up: bool,
        survivors: "RowRun | None" = None,
    ) -> None:
        if source.sentence.length > LONGEST_INPUT:
            raise GivesUp(f"a row has room for {LONGEST_INPUT:,} positions")
        super().__init__(source, Task.CHART, encoding, SurvivorKernel if survivors else self.kind)
        self.tables, self.length, self.survivors = source.sweeper.row_tables, source.sentence.length, survivors
        self._may_give_up, self._storage_kind = may_give_up, (self.kind, self.arithmetic, self.parameter)
        self._blocks = -(-source.sizes[WIDE_LABELS] // BLOCK)
        self.solutions: dict[int, Solution] = {}

    def swept(self) -> Self:
        super().swept()
        room = FIRST_BYTES
        while True:
            # A run that ends early leaves its work area unclean, so that storage is never used again.
            self.storage, self.is_clean = self.tables.borrow(self._storage_kind), False
            self._lay_out(room := min(max(room, self.storage.room), self._most_room))
            try:
                self._prove()
                break
            except _NoRoom:
                if room >= self._most_room:
                    raise self._out_of_room() from None
                room *= _GROWTH
        self.is_clean = True
        self.storage.has_doubts |= bool(self.registers[Register.DOUBTS])
        self.is_in_doubt |= self.storage.has_doubts
        return self

    @property
    def _most_room(self) -> int:
        return min(self.input.policy.max_memory << 20, _MOST_CHUNKS * LANES * WORD)

    def _room_for(self, guess: int) -> int:
        """Gives the bytes of an array whose use cannot be foreseen. They grow with each try, and the last has all."""
        room = self.storage.room
        return room if room >= self._most_room else min(room, guess * max(1, room // FIRST_BYTES))

    def _out_of_room(self) -> Exception:
        """Blames the limit only if an agenda would pass it too."""
        policy, items = self.input.policy, int(self.registers[Register.ITEMS])
        if items > policy.most_items(BYTES_FOR_AN_ENTRY):
            return policy.past_limit(items)
        return GivesUp(f"its rows would take more than {self._most_room >> 20:,} MB; --max-memory raises the limit")

    def with_encoding(self, encoding: Encoding) -> "RowRun":
        return RowRun(self.input, encoding, may_give_up=False, survivors=self.survivors).swept()

    def __del__(self) -> None:
        super().__del__()
        if getattr(self, "is_clean", False) and self.arithmetic is not Residue:
            self.tables.give_back(self._storage_kind, self.storage)

    def prepare_beside(self, kernel: Kernel, uses: Mapping[Tensor, Array]) -> tuple[Prepared, list[int]]:
        """Gives another kernel this run's memory too."""
        prepared, block = self.prepare(kernel, uses)
        block[Call.MEMORY], block[Call.REGISTERS] = self._block[Call.MEMORY], self._block[Call.REGISTERS]
        return prepared, block

    def chunks(self, name: Register, count: int, fill: Array | None = None) -> Array:
        """Gives the kernel an array of chunks. A new one is empty unless it has a fill."""
        array = self.storage.array(name, count, float, empty_chunk(self.arithmetic) if fill is None else fill)
        return self.lend(name, array)

    def lend(self, name: Register, array: Array) -> Array:
        self.registers[name] = address_of(array)
        self.lent[name] = array
        return array

    def lend_zeros(self, name: Register, length: int) -> Array:
        return self.lend(name, self.storage.zeros(name, length))

    def _lay_out(self, room: int) -> None:
        """Lends the kernel its memory. Most of it stays as the storage's last run had it, if that was no shorter."""
        storage, points, sizes = self.storage, self.length + 1, self.input.sizes
        if (size := self._least_bytes()) > self.input.policy.max_memory << 20:
            raise too_large(size)
        if storage.layout is None or storage.layout.points < points or storage.room != room:
            self.registers, self.lent, storage.room = np.zeros(len(Register), np.int64), dict[Register, Array](), room
            self._lay_out_lasting(points)
            storage.layout = Layout(points, self.registers, self.lent)
        self.registers, self.lent = storage.layout.registers.copy(), storage.layout.arrays.copy()
        self._block[Call.REGISTERS], self.pool = address_of(self.registers), self.lent[Register.POOL]
        self.points = self.lent[Register.POINTS][: points * chunks_of(sizes[NARROW_LABELS])]
        self.rows = self.lend_zeros(Register.ROWS, points * sizes[WIDE_LABELS]).view(ROW).reshape(points, -1)
        self._lay_out_fresh()

    def _least_bytes(self) -> int:
        parts, extensions = self.arithmetic.parts, len(self.tables.rows.extensions)
        for_a_position = (
            self.input.sizes[WIDE_LABELS] * (1 + parts + extensions) + self.input.sizes[NARROW_LABELS] * parts
        )
        return (self.length + LANES) * for_a_position * WORD

    def _lay_out_lasting(self, points: int) -> None:
        """Lends what a run leaves fit for the next."""
        sizes, chunk = self.input.sizes, empty_chunk(self.arithmetic)
        self.chunks(Register.POINTS, points * chunks_of(sizes[NARROW_LABELS]))
        # No row's origin is 0, or less.
        self.registers[Register.POOL_USED] = unused = FIXED_CHUNKS + chunks_of(points)
        rows = points * (2 * sizes[WIDE_LABELS] + self.tables.instances)
        most = self._room_for(2 * rows * (chunks_of(points) + 1) * chunk.nbytes) // chunk.nbytes
        count = unused + min(most, _MOST_CHUNKS - unused)
        self.registers[Register.POOL_ROOM] = count
        self.chunks(Register.POOL, count, np.zeros_like(chunk))[:FIXED_CHUNKS] = fixed_chunks(self.arithmetic)
        self._lay_out_own(points)

    def _lay_out_own(self, points: int) -> None:
        """Lends the lasting arrays of this kind of kernel."""
        sizes, storage, tables = self.input.sizes, self.storage, self.tables
        labels, narrow = sizes[WIDE_LABELS], sizes[NARROW_LABELS]
        pages = -(-points // PAGE)
        self.chunks(Register.WORK, pages * self._blocks * BLOCK * (min(chunks_of(points), CHUNKS_IN_A_PAGE) | 1))
        self.chunks(Register.FAR_FACTORS, chunks_of(points))
        self.chunks(Register.CONSTANTS, chunks_of(narrow))
        self.chunks(Register.COEFFICIENTS, chunks_of(sizes[TERMS]))
        self.chunks(Register.MATRICES, tables.matrix_chunks, empty_chunk(self.arithmetic) * math.nan)
        for name, length, dtype in (
            (Register.FLAGS, pages * self._blocks * BLOCK + 1, np.int64),
            (Register.BLOCK_FLAGS, pages * self._blocks + BLOCK, np.int64),
            (Register.ROW_FLAGS, len(self.lent[Register.POOL]), np.int64),
            (Register.FAR_FLAGS, pages, np.int64),
            (Register.LIVE, 2 * (self._blocks + 1), np.int64),
            (Register.IN_COLUMN, self._blocks, np.int64),
            (Register.ALIVE, max(labels, narrow) + LIST_SLACK, np.uint32),
            (Register.BUSY, labels + LIST_SLACK, np.uint32),
            (Register.OPENED, labels + LIST_SLACK, np.uint32),
            (Register.LISTINGS, points * labels * len(tables.rows.extensions), np.int64),
        ):
            self.lend(name, storage.array(name, length, dtype))
        self._lend_moves(self._room_for(max(1024, tables.instances * points * pages * 64)) // WORD)
        self.lend(Register.IS_SOURCE, tables.is_source)
        self.lend(Register.IN_CYCLE, tables.in_cycle)
        self.lend(Register.CYCLES, tables.cycles)
        self.lend(Register.LOOP_ENDS, tables.rows.loop_ends)

    def _lay_out_fresh(self) -> None:
        """Lends what this kind of kernel needs anew for each input."""
        self.lend_zeros(Register.LISTED, (self.length + 1) * len(self.tables.rows.extensions) * 2 * self._blocks)
        self.lend_zeros(Register.REACHES, self.length + 1)
        if self.survivors:
            self.lend(Register.SURVIVOR_ROWS, self.survivors.rows)
            self.lend(Register.SURVIVOR_POOL, self.survivors.pool)

    def _lend_moves(self, room: int) -> None:
        lines = room // LEAST_MOVE_WORDS + SCRIPTED_AT_ONCE
        self.lend(Register.MOVES, self.storage.array(Register.MOVES, room, np.int64))
        self.lend(Register.SCRIPT, self.storage.array(Register.SCRIPT, lines, np.int64))
        self.registers[Register.MOVES_ROOM] = min(room, (1 << 32) - 1)

    def _prove(self) -> None:
        if self.tables.has_points:
            for start in range(self.length, -1, -1):
                self._column_with_point(start)
        else:
            self._columns(self.length, 0)
        self._call(Step.GOAL)

    def _columns(self, first: int, last: int) -> None:
        registers = self.registers
        registers[Register.ANCHOR], registers[Register.LAST_ANCHOR] = first, last
        # The first pause comes early enough to hold a small limit on items.
        if not registers[Register.PAUSE_AT]:
            registers[Register.PAUSE_AT] = min(WORK_BETWEEN_PAUSES, self.input.policy.max_items)
        while self._is_paused(Step.COLUMNS):
            items, pruned, effort = registers[[Register.ITEMS, Register.PRUNED, Register.EFFORT]].tolist()
            if items > self.input.policy.max_items:
                raise self.input.policy.past_limit(items)
            if self._may_give_up and effort > max(_ALWAYS_DENSE, _SPARSE * (items + pruned)):
                raise GivesUp("its chart would be mostly empty")
            registers[Register.PAUSE_AT] = items + effort + WORK_BETWEEN_PAUSES

    def _is_paused(self, step: Step) -> bool:
        status = self._call(step)
        clock.check()
        if status == Status.NO_ROOM:
            raise _NoRoom
        return status == Status.PAUSED

    def anchor_at(self, start: int) -> int:
        """Gives the position that lies this far along a row."""
        return self.length - start if self.tables.rows.is_mirrored else start

    def _column_with_point(self, start: int) -> None:
        rows, anchor = self.tables.rows, self.anchor_at(start)
        point, read = point_of(self.points, anchor, self.length), rows.read_at_anchor
        items = self._point(start) if len(read) or not self.tables.has_feedback else 0
        counts = [Register.ITEMS, Register.PRUNED]
        before = self.registers[counts]
        self._columns(start, start)
        # The wide items may predict narrow ones that they themselves could have used. Then they are done again.
        while self.tables.has_feedback:
            used, items = entries_at(point, read).tobytes(), self._point(start)
            if used == entries_at(point, read).tobytes():
                break
            self.registers[counts], self.rows[anchor] = before, 0
            self._columns(start, start)
        self.registers[Register.ITEMS] += items

    def _point(self, start: int) -> int:
        """Proves the narrow items of one position, and counts them."""
        self.registers[Register.ANCHOR] = start
        items, solver = self._call(Step.POINT), self.tables.terms
        terms = np.arange(self.input.sizes[TERMS])
        if solver.labels and (coefficients := self._present(self.lent[Register.COEFFICIENTS], terms)):
            semiring = {BOOLEAN: VITERBI, COUNTING: ROUGH_INSIDE}.get(self.semiring, self.semiring)
            constants = self._present(self.lent[Register.CONSTANTS], np.array(solver.labels))
            solution = solver.solve(COUNTING if self.arithmetic is Residue else semiring, constants, coefficients)
            self.solutions[start] = solution
            point = point_of(self.points, self.anchor_at(start), self.length)
            store_at(point, list(solution.values), self._stored(list(solution.values.values())))
        return items

    def _present(self, chunks: Array, indexes: Array) -> tuple[tuple[int, Any], ...]:
        stored = entries_at(chunks, indexes)
        chosen = np.flatnonzero(stored[:, -1] != self.arithmetic.absent_number)
        numbers = self.arithmetic.numbers(stored[chosen])
        values = numbers.astype(int).tolist() if self.arithmetic is Residue else self.encoding.values(numbers)
        return tuple(zip(indexes[chosen].tolist(), values, strict=True))

    def _stored(self, values: list[Any]) -> Array:
        """Takes what `_present` would give."""
        if self.arithmetic is Residue or self.encoding.is_own:
            return self.encoding.stored(values)
        if -math.inf in values:
            raise out_of_range()
        logs = np.array(values, float)
        self.is_in_doubt |= self.semiring is INSIDE and bool(np.isnan(logs).any())
        return self.arithmetic.stored(np.where(np.isnan(logs), math.inf, logs))
