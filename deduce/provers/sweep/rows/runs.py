"""One sweep in rows over one sentence: lends the kernel its memory, and takes it through its steps."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from deduce.errors import GivesUp
from deduce.machine.arithmetic import Residue
from deduce.machine.code import LANES, WORD
from deduce.machine.encoding import Encoding
from deduce.model.weights import out_of_range
from deduce.provers.sweep.frame import Call, Status
from deduce.provers.sweep.kernel import Kernel, Task
from deduce.provers.sweep.rows.kernel import BeamKernel, RowKernel, SearchKernel, SurvivorKernel
from deduce.provers.sweep.rows.moves import LEAST_MOVE_WORDS, SCRIPTED_AT_ONCE
from deduce.provers.sweep.rows.state import (
    BLOCK,
    BUCKETS,
    CHUNKS_IN_A_PAGE,
    FIXED_CHUNKS,
    LONGEST_INPUT,
    PAGE,
    Array,
    Entry,
    State,
    Step,
    chunks_of,
    empty_chunk,
    entries_at,
    fixed_chunks,
    point_of,
    store_at,
)
from deduce.provers.sweep.rows.terms import Solution, Solved
from deduce.provers.sweep.rows.work import LISTED_AT_ONCE
from deduce.provers.sweep.runs import Input, Run, too_large
from deduce.provers.sweep.runtime import Prepared
from deduce.schedule.equations import Tensor
from deduce.schedule.rows import NARROW_LABELS, TERMS, WIDE_LABELS
from deduce.search.outlook import Outlook
from deduce.search.policy import TIE_MARGIN
from deduce.search.priorities import NATS_IN_A_BIT
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.support import clock

WORK_BETWEEN_PAUSES = 1 << 20
# Past this much effort, a chart with fewer than one item to _SPARSE of it is left to the agenda.
_ALWAYS_DENSE, _SPARSE = 1 << 22, 64
FIRST_BYTES, _GROWTH = 1 << 25, 8
_BYTES_FOR_AN_ENTRY = 200  # of an agenda
_MOST_CHUNKS = 1 << 28  # that a move can name


class _NoRoom(Exception):
    pass


class RowRun(Run):
    """Unless it `may_give_up`, it goes on however empty the chart is. It keeps only the items that `survivors` has."""

    kind: type[RowKernel] = RowKernel

    def __init__(
        self, source: Input, encoding: Encoding, *, may_give_up: bool, survivors: "RowRun | None" = None
    ) -> None:
        if source.sentence.length > LONGEST_INPUT:
            raise GivesUp(f"a row has room for {LONGEST_INPUT:,} positions")
        super().__init__(source, Task.CHART, encoding, SurvivorKernel if survivors else self.kind)
        self.tables = source.sweeper.row_tables
        self.length = source.sentence.length
        self.survivors = survivors
        self.solutions: dict[int, Solution] = {}  # of the terms at each position
        self._may_give_up = may_give_up
        self._storage_kind = self.kind, self.arithmetic, self.parameter
        self._labels, self._narrow_labels = source.sizes[WIDE_LABELS], source.sizes[NARROW_LABELS]
        self._blocks = -(-self._labels // BLOCK)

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
        self.storage.has_doubts |= bool(self.state.cycles.doubts)
        self.is_in_doubt |= self.storage.has_doubts
        return self

    def _another(self, task: Task, encoding: Encoding) -> "RowRun":
        assert task is Task.CHART
        return RowRun(self.input, encoding, may_give_up=False, survivors=self.survivors)

    def prepare_beside(self, kernel: Kernel, uses: Mapping[Tensor, Array]) -> tuple[Prepared, list[int]]:
        """Gives another kernel this run's memory too."""
        prepared, block = self.prepare(kernel, uses)
        block[Call.MEMORY], block[Call.STATE] = self._block[Call.MEMORY], self._block[Call.STATE]
        return prepared, block

    def __del__(self) -> None:
        super().__del__()
        if getattr(self, "is_clean", False) and self.arithmetic is not Residue:
            self.tables.give_back(self._storage_kind, self.storage)

    # The memory.

    @property
    def _most_room(self) -> int:
        return min(self.input.policy.max_memory << 20, _MOST_CHUNKS * LANES * WORD)

    def _room_for(self, guess: int) -> int:
        """Gives the bytes of an array whose use cannot be foreseen. They grow with each try, and the last has all."""
        room = self.storage.room
        return room if room >= self._most_room else min(room, guess * max(1, room // FIRST_BYTES))

    def _out_of_room(self) -> Exception:
        """Blames the limit only if an agenda would pass it too."""
        policy, items = self.input.policy, self.state.items
        if items > policy.most_items(_BYTES_FOR_AN_ENTRY):
            return policy.past_limit(items)
        return GivesUp(f"its rows would take more than {self._most_room >> 20:,} MB; --max-memory raises the limit")

    def _lay_out(self, room: int) -> None:
        """Most of the memory stays as the storage's last run had it, if that was no shorter."""
        storage, points = self.storage, self.length + 1
        if (size := self._least_bytes()) > self.input.policy.max_memory << 20:
            raise too_large(size)
        if storage.state is None or storage.points < points or storage.room != room:
            storage.room, storage.points = room, points
            self._lend_lasting(state := State(), points)
            storage.state = state
        self.state = state = copy.copy(storage.state)
        self._block[Call.STATE] = state.place
        storage.lend_zeros(state, rows=points * self._labels)
        self.pool, self.rows = state.pool.borrowed, state.rows.borrowed.reshape(points, -1)
        self.points = state.points.borrowed[: points * chunks_of(self._narrow_labels)]
        self._lend_fresh(state, points)

    def _least_bytes(self) -> int:
        parts, extensions = self.arithmetic.parts, len(self.tables.rows.extensions)
        for_a_position = self._labels * (1 + parts + extensions) + self._narrow_labels * parts
        return (self.length + LANES) * for_a_position * WORD

    def _lend_lasting(self, state: State, points: int) -> None:
        """Lends what a run leaves fit for the next."""
        chunk = empty_chunk(self.arithmetic)
        state.pool_used = unused = FIXED_CHUNKS + chunks_of(points)  # so that no row's origin is 0, or less
        rows = points * (2 * self._labels + self.tables.instances)
        most = self._room_for(2 * rows * (chunks_of(points) + 1) * chunk.nbytes) // chunk.nbytes
        state.pool_room = unused + min(most, _MOST_CHUNKS - unused)
        self.storage.lend(state, chunk, points=points * chunks_of(self._narrow_labels))
        self.storage.lend(state, np.zeros_like(chunk), pool=state.pool_room)
        state.pool.borrowed[:FIXED_CHUNKS] = fixed_chunks(self.arithmetic)
        self._lend_own(state, points)

    def _lend_own(self, state: State, points: int) -> None:
        """Lends the lasting arrays of this kind of kernel."""
        lend, tables, chunk = self.storage.lend, self.tables, empty_chunk(self.arithmetic)
        labels, blocks, pages = self._labels, self._blocks, -(-points // PAGE)
        lend(state, row_flags=state.pool_room)

        work, page_size = state.work, min(chunks_of(points), CHUNKS_IN_A_PAGE) | 1
        lend(work, chunk, values=pages * blocks * BLOCK * page_size)
        lend(work, chunk, constants=chunks_of(self._narrow_labels), coefficients=chunks_of(self.input.sizes[TERMS]))
        lend(work, flags=pages * blocks * BLOCK + 1, block_flags=pages * blocks + BLOCK, in_column=blocks)
        lend(work, live=blocks + 1, opened=labels + LISTED_AT_ONCE)
        lend(work, alive=max(labels, self._narrow_labels) + LISTED_AT_ONCE)

        moves, words = state.moves, self._room_for(max(1024, tables.instances * points * pages * 64)) // WORD
        moves.room = min(words, (1 << 32) - 1)
        moves.is_source.borrow(tables.is_source)
        lend(moves, words=words, script=words // LEAST_MOVE_WORDS + SCRIPTED_AT_ONCE, triggers=labels + LISTED_AT_ONCE)
        lend(moves, listings=points * labels * len(tables.rows.extensions), far_flags=pages)
        lend(moves, chunk, far_factors=chunks_of(points))

        state.cycles.has_label.borrow(tables.in_cycle)
        self.lend_cycles(state, is_reversed=False)

    def lend_cycles(self, state: State, *, is_reversed: bool) -> None:
        layout, cycles = self.tables.cycles(is_reversed), state.cycles
        cycles.of_label.borrow(layout.of_labels)
        cycles.edges.borrow(layout.edges)
        cycles.columns.borrow(layout.columns)
        unknown = empty_chunk(self.arithmetic) * math.nan  # so that the first weights count as changed
        cycles.matrices.borrow(self.storage.array(("matrices", is_reversed), layout.chunks, float, unknown))

    def _lend_fresh(self, state: State, points: int) -> None:
        """Lends what this kind of kernel needs anew for each input."""
        blocks = points * len(self.tables.rows.extensions) * self._blocks
        self.storage.lend_zeros(state.moves, blocks=blocks, reaches=points)
        if self.survivors:
            state.beam.kept_rows.borrow(self.survivors.rows)
            state.beam.kept_pool.borrow(self.survivors.pool)

    def _lend_outlook(self, outlook: Outlook | None, margin: float) -> None:
        own, (labels, scores, step) = self.state.outlook, self.tables.estimates(outlook.table if outlook else None)
        own.labels.borrow(labels)
        own.scores.borrow(scores)
        own.context_step, own.margin = step, margin * NATS_IN_A_BIT
        sides = outlook.sides if outlook else (np.zeros((self.length + 1, 1)),) * 4
        for side, (contexts, logs) in (own.left, sides[:2]), (own.right, sides[2:]):
            side.contexts.borrow(contexts)
            side.scores.borrow(logs)
            side.width = logs.shape[1]

    # The steps.

    def _prove(self) -> None:
        if self.tables.has_points:
            for start in range(self.length, -1, -1):
                self._column_with_point(start)
        else:
            self._columns(self.length, 0)
        self._call(Step.GOAL)

    def _columns(self, first: int, last: int) -> None:
        state, policy = self.state, self.input.policy
        state.anchor, state.last_anchor = first, last
        if not state.pause_at:  # the first pause comes early enough to hold a small limit on items
            state.pause_at = min(WORK_BETWEEN_PAUSES, policy.max_items)
        while self._is_paused(Step.COLUMNS):
            if state.items > policy.max_items:
                raise policy.past_limit(state.items)
            if self._may_give_up and state.effort > max(_ALWAYS_DENSE, _SPARSE * (state.items + state.pruned)):
                raise GivesUp("its chart would be mostly empty")
            state.pause_at = state.items + state.effort + WORK_BETWEEN_PAUSES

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
        state, anchor = self.state, self.anchor_at(start)
        point, read = point_of(self.points, anchor, self.length), self.tables.rows.read_at_anchor
        items = self._point(start) if len(read) or not self.tables.has_feedback else 0
        before = state.items, state.pruned
        self._columns(start, start)
        # The wide items may predict narrow ones that they themselves could have used. Then they are done again.
        while self.tables.has_feedback:
            used, items = entries_at(point, read).tobytes(), self._point(start)
            if used == entries_at(point, read).tobytes():
                break
            state.items, state.pruned = before
            self.rows[anchor].view(np.int64).fill(0)
            self._columns(start, start)
        state.items += items

    def _point(self, start: int) -> int:
        """Proves the narrow items of one position, and counts them."""
        self.state.anchor = start
        items, solver = self._call(Step.POINT), self.tables.terms
        if not solver.labels:
            return items
        constants, coefficients = self.state.work.constants.borrowed, self.state.work.coefficients.borrowed
        key = self.encoding, constants.tobytes(), coefficients.tobytes()
        if (solved := solver.known.get(key)) is None:
            solved = solver.remember(key, self._solved(constants, coefficients))
        if solved.solution:
            self.solutions[start] = solved.solution
            self.is_in_doubt |= solved.is_in_doubt
            store_at(point_of(self.points, self.anchor_at(start), self.length), solved.labels, solved.stored)
        return items

    def _solved(self, constants: Array, coefficients: Array) -> Solved:
        solver = self.tables.terms
        if not (terms := self._present(coefficients, np.arange(self.input.sizes[TERMS]))):
            return Solved(None, (), np.zeros(0), False)
        semiring = {BOOLEAN: VITERBI, COUNTING: ROUGH_INSIDE}.get(self.semiring, self.semiring)
        semiring = COUNTING if self.arithmetic is Residue else semiring
        solution = solver.solve(semiring, self._present(constants, np.array(solver.labels)), terms)
        values = list(solution.values.values())
        is_in_doubt = self.semiring is INSIDE and any(map(math.isnan, values))
        return Solved(solution, np.array(list(solution.values)), self._stored(values), is_in_doubt)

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
        return self.arithmetic.stored(np.where(np.isnan(logs), math.inf, logs))


class BeamRun(RowRun):
    """The sweep under a span beam."""

    kind = BeamKernel

    def _lend_own(self, state: State, points: int) -> None:
        super()._lend_own(state, points)
        ring = 1 << self._labels.bit_length()
        self.storage.lend(state.beam, candidates=self._labels, queue=ring)
        state.beam.queue_mask = ring - 1

    def _lend_fresh(self, state: State, points: int) -> None:
        super()._lend_fresh(state, points)
        self._lend_outlook(self.input.policy.span_outlook, self.input.policy.span_beam)


class SearchRun(RowRun):
    """Exact best-first search."""

    kind = SearchKernel

    def _lend_own(self, state: State, points: int) -> None:
        agenda = state.agenda
        agenda.room = room = self._room_for(max(1 << 18, self.tables.instances * points**3)) // Entry.BYTES
        self.storage.lend(agenda, np.zeros_like(empty_chunk(self.arithmetic)), offered=state.pool_room)
        self.storage.lend(agenda, entries=room + 2, heap=room + 2, offers=room + 2)

    def _lend_fresh(self, state: State, points: int) -> None:
        self._lend_outlook(self.input.policy.outlook, TIE_MARGIN)
        self.storage.lend_zeros(state.agenda, mirror_rows=self.rows.size, buckets=BUCKETS)

    def _prove(self) -> None:
        state, policy = self.state, self.input.policy
        state.pause_at = WORK_BETWEEN_PAUSES >> 3
        while self._is_paused(Step.SEARCH):
            if state.items > policy.most_items(_BYTES_FOR_AN_ENTRY):
                raise policy.past_limit(state.items)
            state.pause_at += WORK_BETWEEN_PAUSES >> 3
