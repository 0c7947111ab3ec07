"""Proves a column from those before it. Parsing the whole prefix is the definition.

A finished column is one block of bytes, which nothing changes. It leads to earlier blocks by their addresses:

    Header │ Run, Run, … │ the first run's values, and then its ranks │ the second's │ …
               └─▶ the column at the run's start
"""

import math

from deduce.machine.records import Int32, Struct, Vec, hook, memmove, poll, routine
from deduce.provers.agenda.heap import Heap
from deduce.provers.incremental.cell import Cell
from deduce.provers.incremental.tables import DRIVER, EAGER, Step
from deduce.schedule.placements import MOST_POSITIONS

_WORD = 8  # bytes
_OWN = 0  # in the place of an address: the column that is being proved
_NO_RUN = -1
_LN2 = math.log(2)


class Header(Struct):
    position: int
    origin: int  # the address of the column at 0
    runs: int
    items: int  # in all the columns up to this one
    size: int  # of the same, in bytes


class Run(Struct):
    kind: Int32
    count: Int32
    start: int
    start_column: int
    column: int  # that holds its items. In a block it is _OWN
    offset: int  # of those, in bytes


class Position(Struct):
    number: int
    column: int


class Task(Struct):
    """A join with a run for each of its steps."""

    join: int
    runs: int  # the first of them
    start: int  # of the head
    start_column: int


class Answer(Struct):
    log: float  # of a total; in any other arithmetic, the first part of the value
    label: Int32  # its number among all labels in the order of their kinds
    start: Int32


class Advancer(Cell):
    """One thread's workplace. If a routine fails, it must not be used again."""

    WORK, DOES_MOST_WORK = "advancing", True

    of_words: Vec[Int32]  # the label of each word, or 0
    position_label: int
    final_label: int
    kind_firsts: Vec[int]
    has_totals: bool
    most_items: int
    most_bytes: int

    header: Header
    cell: Position  # the start of the one at hand
    phase: int
    runs: Vec[Run]
    content: Vec[float]  # of the runs that are new
    queue: Heap
    tasks: Vec[Task]
    task_runs: Vec[Run]
    positions: Vec[Position]
    cursors: Vec[int]  # by step: the next run to try
    chosen: Vec[Run]
    counts: Vec[int]  # by kind
    points: Vec[float]  # the labels and values of those that wide items read
    old_points: Vec[float]

    block: Vec[int]
    answers: Vec[Answer]
    answer_values: Vec[float]

    # Each of these is pointed at memory that it does not own.
    seen_header: Vec[Header]
    seen_runs: Vec[Run]
    seen_ranks: Vec[Int32]
    seen_values: Vec[float]
    given: Vec[Int32]

    @routine
    def weigh(self) -> None:
        """Makes the weights from the facts' values."""
        self.begin(0)
        is_new = True
        for fact in self.tables.facts:
            if is_new:
                self.weights.stretch(len(self.weights) + self.operations.parts)
            weight = self.weights.address + (len(self.weights) - self.operations.parts) * _WORD
            value = self.operations.at(self.of_facts, fact) if fact else self.one.address
            self.operations.multiply(weight, self.one.address if is_new else weight, value)
            is_new = not fact

    @routine
    def advance(self, before: int, words: int, count: int) -> None:
        """Leaves in `block` the column after another, which is 0 for none. It takes the numbers of a token's words."""
        self._begin(before, words, count)
        self.phase = EAGER
        if before:
            self.header.position += 1
        items = self.header.items
        self.points.clear()
        if self.tables.reads_points and before:
            self._finish_point()
        while True:
            if before:
                self._set_cell(self.header.position - 1, before)
                for word in self.given:
                    self.add_axiom(self.of_words[word])
                self._finish_cell()
            self._finish_cells()
            if not self._finish_point() or not before:
                break
            self._keep_runs(True)
            self.header.items = items
        self._pack()

    @routine
    def read(self, column: int, relations: int, count: int) -> bool:
        """Lists a column's items of some relations, and says whether their logs are finite.

        A relation that is given as its complement is only proved.
        """
        self._begin(column, relations, count)
        self._see_runs(column)
        for run in self.seen_runs:
            self.runs.append(run)
            self.runs.last().column = column
        self.answers.clear()
        self.answer_values.clear()
        for relation in self.given:
            self.phase = max(relation, ~relation)
            self._place_after(0)
            self._finish_cells()
            if self.queue.entries:
                self._set_cell(self.header.position, _OWN)
                self._finish_cell()
            for run in self.runs:
                if run.kind // 2 == relation:
                    self._add_answers(run)
        are_finite = True
        for answer in self.answers:
            are_finite &= answer.log < math.inf
        return are_finite

    def _begin(self, column: int, given: int, count: int) -> None:
        if not self.found:
            self.prepare()
            self.positions.pad(MOST_POSITIONS + 1)
            self.counts.pad(self.tables.kinds)
            self.cursors.pad(len(self.tables.steps) + 1)
            self.chosen.pad(len(self.tables.steps))
        self.given.address, self.given.size = given, count
        self.runs.clear()
        self.content.clear()
        self.tasks.clear()
        self.task_runs.clear()
        self.header = Header()
        if column:
            self.header = self._header_of(column)
            self.header.origin = self.header.origin if self.header.position else column

    # Cells.

    def _set_cell(self, start: int, column: int) -> None:
        self.cell = Position(number=start, column=column)

    def _finish_cells(self) -> None:
        """Finishes the wide cells that have tasks, from short to long."""
        while self.queue.entries and (task := self.tasks[self.queue.top().node - 1]).start < self.header.position:
            self._set_cell(task.start, task.start_column)
            self._finish_cell()

    def _finish_point(self) -> bool:
        """Finishes the narrow cell, in the place of any earlier try. Says whether wide items would see a change."""
        self._keep_runs(False)
        self._set_cell(self.header.position, _OWN)
        self.add_axiom(self.position_label)
        self.add_axiom(self.final_label)
        self.old_points.clear()
        for part in self.points:
            self.old_points.append(part)
        self.points.clear()
        self._finish_cell()
        has_changed = len(self.points) != len(self.old_points)
        for place in range(0 if has_changed else len(self.points)):
            new, old = self.points[place], self.old_points[place]
            has_changed |= new != old and not (math.isnan(new) and math.isnan(old))
        return has_changed

    def _keep_runs(self, are_narrow: bool) -> None:
        kept = 0
        for run in self.runs:
            if run.kind % 2 == are_narrow:
                self.runs[kept] = run
                kept += 1
        self.runs.cut(kept)

    def _finish_cell(self) -> None:
        while self.queue.entries and self.tasks[(node := self.queue.top().node) - 1].start == self.cell.number:
            self.queue.remove(node)
            self._do(self.tasks[node - 1])
        is_narrow, first_task = self.cell.number == self.header.position, len(self.tasks)
        for number in range(len(self.tables.joins) if self.phase == EAGER else 0):
            join = self.tables.joins[number]
            if join.is_inner and (join.start == join.end) == is_narrow:
                self._place(number, _NO_RUN)
        self._show_inner(first_task, True)
        self.finish()
        self._show_inner(first_task, False)
        first_run = len(self.runs)
        self._store()
        self.empty()
        if self.phase == EAGER and not is_narrow:
            self._place_after(first_run)

    def _show_inner(self, first_task: int, is_shown: bool) -> None:
        for number in range(first_task, len(self.tasks)):
            task = self.tasks[number]
            self.found[self.tables.joins[task.join].keys] = self.one.address if is_shown else 0
            self._show(task, is_shown)

    def _show(self, task: Task, is_shown: bool) -> None:
        """Puts the items of a task's runs in their places, but for its driver's; or takes them away."""
        join = self.tables.joins[task.join]
        for number in range(join.past_step - join.first_step):
            step = self.tables.steps[join.first_step + number]
            if step.places != DRIVER:
                self._see_items(self.task_runs[task.runs + number])
                value, stride = self._first_value(step) if is_shown else 0, self._stride(step) * is_shown
                for rank in self.seen_ranks:
                    self.found[step.places + rank] = value
                    value += stride

    def _do(self, task: Task) -> None:
        join, number = self.tables.joins[task.join], 0
        self._show(task, True)
        while (step := self.tables.steps[join.first_step + number]).places != DRIVER:
            number += 1
        self._see_items(self.task_runs[task.runs + number])
        first, stride = self._first_with_entries(join.keys), self._stride(step)
        ranks, value = self.seen_ranks.address + first * self.seen_ranks.EACH, self._first_value(step) + first * stride
        self.fire(self.tables.by_driver, join.keys, ranks, len(self.seen_ranks) - first, value, stride)
        poll(8 * len(self.seen_ranks))
        self._show(task, False)

    def _first_with_entries(self, keys: int) -> int:
        """A run is in the order of its ranks, and those that the busiest join has no use for come first."""
        firsts, low, high = self.tables.by_driver.firsts, 0, len(self.seen_ranks)
        while low < high:
            middle = (low + high) // 2
            if firsts[keys + self.seen_ranks[middle] + 1] == firsts[keys]:
                low = middle + 1
            else:
                high = middle
        return low

    def _first_value(self, step: Step) -> int:
        return self.seen_values.address if step.is_factor else self.one.address

    def _stride(self, step: Step) -> int:
        return self.operations.parts * _WORD * step.is_factor

    def _store(self) -> None:
        """Moves the cell's items to a run for each kind."""
        labels, parts = self.tables.labels, self.operations.parts
        for label in self.finished:
            self.counts[labels[label].kind] += 1
        for kind in range(len(self.counts)):
            if count := self.counts[kind]:
                offset, cell = len(self.content) * _WORD, self.cell
                self.runs.append(
                    Run(kind=kind, count=count, start=cell.number, start_column=cell.column, offset=offset)
                )
                self.content.stretch(len(self.content) + self._words_in(self.runs.last()))
                self._see_items(self.runs.last())
                self.counts[kind] = item = 0
                for label in self.finished:
                    if labels[label].kind == kind:
                        self.seen_ranks[item] = labels[label].rank
                        for part in range(parts):
                            self.seen_values[item * parts + part] = self.values[label * parts + part]
                        item += 1
        if self.tables.reads_points and self.cell.number == self.header.position:
            self._note_points()
        self.header.items += len(self.finished)
        if self.header.items > self.most_items or self.header.size + len(self.content) * _WORD > self.most_bytes:
            self.check_limits(self.header.items, self.header.size + len(self.content) * _WORD)

    def _note_points(self) -> None:
        parts = self.operations.parts
        for label in self.finished:
            if self.tables.labels[label].is_read_point:
                self.points.append(label)
                for part in range(parts):
                    self.points.append(self.values[label * parts + part])

    # Finding the runs for a join.

    def _place_after(self, first_run: int) -> None:
        for number in range(len(self.tables.joins)):
            join = self.tables.joins[number]
            if join.phase == self.phase and not join.is_inner:
                for run in range(first_run, len(self.runs)):
                    if self.runs[run].kind == self.tables.steps[join.first_step].kind:
                        self._place(number, run)

    def _place(self, number: int, trigger: int) -> None:
        """Makes a task of each way to find a join's runs. It has a loop for each step, with `cursors` as its stack."""
        join, depth = self.tables.joins[number], 0
        if join.origin:
            self.positions[join.origin] = Position(number=0, column=self.header.origin)
        self.positions[join.end] = Position(number=self.header.position, column=_OWN)
        if join.is_inner:
            self.positions[join.start] = self.cell
        self.cursors[0] = max(trigger, 0)
        while depth >= 0:
            if join.first_step + depth == join.past_step:
                self._add_task(number)
                depth -= 1
            elif self._match(self.tables.steps[join.first_step + depth], depth, _NO_RUN if depth else trigger):
                depth += 1
                self.cursors[depth] = 0
            else:
                depth -= 1

    def _match(self, step: Step, depth: int, only: int) -> bool:
        """Chooses a step's next run, if it has one."""
        column = self.positions[step.end].column
        self._see_runs(column)
        past = len(self.seen_runs) if only == _NO_RUN else only + 1
        poll(past - self.cursors[depth])
        for number in range(self.cursors[depth], past):
            run = self.seen_runs[number]
            if run.kind == step.kind and (not step.knows_start or run.start == self.positions[step.start].number):
                if not step.knows_start:
                    self.positions[step.start] = Position(number=run.start, column=run.start_column)
                self.chosen[depth], self.cursors[depth] = run, number + 1
                if column != _OWN:
                    self.chosen[depth].column = column
                return True
        return False

    def _add_task(self, number: int) -> None:
        join = self.tables.joins[number]
        for place in range(join.first_gap, join.past_gap):
            gap = self.tables.gaps[place]
            if self.positions[gap.greater].number - self.positions[gap.lesser].number < gap.least:
                return
        start = self.positions[join.start]
        self.tasks.append(Task(join=number, runs=len(self.task_runs), start=start.number, start_column=start.column))
        for depth in range(join.past_step - join.first_step):
            self.task_runs.append(self.chosen[depth])
        if not join.is_inner:
            self.queue.put(math.inf if join.start == join.end else -float(start.number), 0.0, len(self.tasks))

    # Blocks.

    def _header_of(self, column: int) -> Header:
        self.seen_header.address, self.seen_header.size = column, 1
        return self.seen_header[0]

    def _see_runs(self, column: int) -> None:
        if column == _OWN:
            self.seen_runs.address, self.seen_runs.size = self.runs.address, len(self.runs)
        else:
            self.seen_runs.address, self.seen_runs.size = column + Header.BYTES, self._header_of(column).runs

    def _see_items(self, run: Run) -> None:
        first, floats = run.offset + (run.column if run.column else self.content.address), self.operations.parts
        self.seen_values.address, self.seen_values.size = first, run.count * floats
        self.seen_ranks.address, self.seen_ranks.size = first + run.count * floats * _WORD, run.count

    def _words_in(self, run: Run) -> int:
        return run.count * self.operations.parts + (run.count + 1) // 2

    def _pack(self) -> None:
        self.block.stretch((Header.BYTES + len(self.runs) * Run.BYTES) // _WORD)
        for run in self.runs:
            source, size = self.content.address + run.offset, self._words_in(run)
            run.offset = len(self.block) * _WORD
            self.block.stretch(len(self.block) + size)
            memmove(self.block.address + run.offset, source, size * _WORD)
        memmove(self.block.address + Header.BYTES, self.runs.address, len(self.runs) * Run.BYTES)
        self.header.runs = len(self.runs)
        self.header.size += len(self.block) * _WORD
        self._header_of(self.block.address)
        self.seen_header[0] = self.header

    def _add_answers(self, run: Run) -> None:
        self._see_items(run)
        for item in range(run.count):
            log = self.seen_values[item * self.operations.parts]
            if self.has_totals:
                log = math.log(log) + self.seen_values[item * self.operations.parts + 1] * _LN2
            self.answers.append(
                Answer(log=log, label=self.kind_firsts[run.kind] + self.seen_ranks[item], start=run.start)
            )
        for part in self.seen_values:
            self.answer_values.append(part)

    # The limits are its own, since to put them in force would take longer than a small step does.

    @hook
    def check_limits(self, items: int, size: int) -> None:
        self._limits.check_items(items, self.WORK)
        self._limits.check_bytes(size, self.WORK)

    @hook
    def will_take(self, more: int) -> None:
        self._limits.check_bytes(self.header.size + more, self.WORK)

    @hook
    def look_at_clock(self) -> None:
        self._limits.deadline.check()
