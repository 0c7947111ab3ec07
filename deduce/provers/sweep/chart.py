"""The sweep's chart for one input. Its items are given nodes only as they are met."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from deduce.machine.arithmetic import Entropy, Floats
from deduce.machine.code import WORD as WORD_BYTES
from deduce.machine.encoding import OF_ENTROPIES, Encoding
from deduce.provers.common.chart import Namer, OutsideWeights, Stats
from deduce.provers.compiled.chart import CompiledChart, CompiledOutside, ListedOutside
from deduce.provers.compiled.columns import Nodes, cells_from, entered, entry_numbers, ones
from deduce.provers.sweep.kernel import Task
from deduce.provers.sweep.lister import GOAL, SweepLister
from deduce.provers.sweep.runs import Run
from deduce.readers.items import Items
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.schedule.equations import Role, Tensor
from deduce.semirings import INSIDE, VITERBI
from deduce.support.grouping import distinct_rows
from deduce.support.lazy import lazy


class _Listed(NamedTuple):
    indexes: Nodes  # [entry, axis]
    nodes: Nodes
    numbers: Floats


class SweepChart(CompiledChart):
    """Reads a finished run. If that cannot list items, one that can is made when any are asked for."""

    schedule, storage = "sweep", "tables"

    def __init__(self, first: Run, encoding: Encoding) -> None:
        self.input = source = first.input
        super().__init__(source.sweeper.system, source.sentence, encoding)
        self._first, self._schedule = first, source.sweeper.schedule
        self.is_narrowed = source.is_narrowed
        self._tensors = self._schedule.source.tensors
        self.first_nodes = {WORD: GOAL + 1, FINAL: GOAL + 1 + len(source.sentence.columns.words)}
        may_pass_limit = first.task is Task.CHART or first.bytes // WORD_BYTES > source.policy.max_items
        if may_pass_limit and self.stats.items > source.policy.max_items:
            raise source.policy.past_limit(self.stats.items)
        self._goal_numbers = first.goal_numbers()
        self.goal = GOAL if len(self._goal_numbers) else None
        self._listed: dict[Tensor, _Listed] = {}

    def run_for(self, task: Task, encoding: Encoding) -> Run:
        is_first = self._first.task is task and self._first.encoding.arithmetic is encoding.arithmetic
        return self._first if is_first else self._first.followed_by(task, encoding)

    @lazy
    def run(self) -> Run:
        """Lists items and proofs."""
        return self.run_for(Task.CHART, self.encoding)

    @lazy
    def stats(self) -> Stats:
        return self._stats(sum(map(self.run.count, self.run.nest.items.values())))

    def _stats(self, in_tables: int) -> Stats:
        return Stats(in_tables, in_tables, in_tables)

    def has_only_needed_items(self, relation: int) -> bool:
        return self._tensors.get(relation) in self._schedule.domains.partial

    @property
    def items(self) -> Items:
        return self._lister.items

    @property
    def lister(self) -> SweepLister:
        return self._lister

    @lazy
    def _lister(self) -> SweepLister:
        return self.run.lister()

    def nodes_at(self, tensor: Tensor, cells: Any) -> Nodes:
        """Gives the nodes of some of a tensor's entries, from a row of cells for each."""
        if not cells.shape[1]:
            cells = np.zeros((len(cells), 1))
        self._lister.rows.borrow(cells)
        self._lister.enter_rows(self.run.key.numbers[tensor], cells.shape[1])
        self._lister.rows.borrow(())
        return self._lister.entered.array()

    def listed(self, tensor: Tensor) -> _Listed:
        """Gives the entries of a relation's tensor."""
        if tensor not in self._listed:
            indexes, numbers = _entries(self.run, tensor)
            nodes = self.nodes_at(tensor, indexes) if len(indexes) else np.zeros(0, np.int32)
            self._listed[tensor] = _Listed(indexes, nodes, numbers)
        return self._listed[tensor]

    def numbers_in(self, run: Run, tensor: Tensor, like: Tensor, nodes: Nodes) -> Floats:
        """Gives a number for some items of the tensor `like`, or -inf, from one that has its shape in any run."""
        own = self.listed(like)
        if run is self.run and tensor is like:
            return looked_up(nodes, own.nodes, own.numbers)
        indexes, numbers = _entries(run, tensor)  # most may be no items, so they get no nodes
        both = np.concatenate([own.indexes, indexes])
        _, keys = distinct_rows(np.zeros(len(both), int), *both.T)
        return looked_up(nodes, own.nodes, looked_up(keys[: len(own.nodes)], keys[len(own.nodes) :], numbers))

    def values(self, nodes: Sequence[int] | Nodes) -> list[Any]:
        return [self._goal_value] if len(nodes) == 1 and nodes[0] == GOAL else super().values(nodes)

    @lazy
    def _goal_value(self) -> Any:
        """Every reader asks for it."""
        if self.encoding.semiring in (VITERBI, INSIDE) and self.goal:
            return self._goal_numbers.item()
        return super().values([GOAL])[0]

    def _numbers(self, nodes: Nodes, encoding: Encoding) -> Floats:
        is_of_goal = len(nodes) == 1 and nodes[0] == GOAL
        if is_of_goal and encoding == self.encoding:
            return self._goal_numbers.copy()
        run = self.run if encoding == self.encoding else self._first.followed_by(Task.CHART, encoding)
        if is_of_goal:
            return run.goal_numbers()
        numbers = ones(len(nodes), encoding)
        for relation, places in self.by_relation(nodes):
            if relation in self.first_nodes:
                numbers[places] = run.own_numbers[relation][nodes[places] - self.first_nodes[relation]]
            elif relation in self.system.plan.arrays:
                numbers[places] = entry_numbers(self.sentence, relation, self.indexes(nodes[places]), encoding)
            elif relation in self.system.plan.dynamic.derived:
                numbers[places] = self._of_derived(run, relation, nodes[places])
        return numbers

    def _of_derived(self, run: Run, relation: int, nodes: Nodes) -> Floats:
        return self.numbers_in(run, self._tensors[relation], self._tensors[relation], nodes)

    def by_relation(self, nodes: Nodes) -> list[tuple[int, Nodes]]:
        """Gives each relation that some of the nodes have, with their places."""
        relations = self.cells[nodes, 0]
        return [(int(r), np.flatnonzero(relations == r)) for r in np.flatnonzero(np.bincount(relations))]

    def indexes(self, nodes: Nodes) -> tuple[Nodes, ...]:
        """Gives the indexes of some entries of one array."""
        cells = self.cells[nodes]
        arity = self._relations[cells[0, 0]].arity
        return tuple(cells[:, 1 : 1 + arity].T) or (np.zeros(len(nodes), int),)

    def outside(self) -> OutsideWeights:
        return TableOutside(self)

    def _nodes_of(self, relation: int, name: Namer | None) -> Nodes:
        if relation in self.first_nodes:
            count = len(self.sentence.columns.words if relation == WORD else self.sentence.finals)
            return np.arange(count) + self.first_nodes[relation]
        if relation in self.system.plan.arrays:
            assert self.sentence.arrays
            return self.nodes_at(self._tensors[relation], self.sentence.arrays.arguments(relation))
        if relation == POSITION:
            count, width = self.sentence.length + 1, self.system.plan.width
            return entered(self.items, cells_from(POSITION, [np.arange(count)], count, width)).nodes.array()
        return self.listed(self._tensors[relation]).nodes if relation in self._tensors else np.zeros(0, np.int32)

    def term(self, code: int) -> Item:
        return self.system.terms[code]


def _entries(run: Run, tensor: Tensor) -> tuple[Nodes, Floats]:
    """Gives the indexes and the numbers of those that are there."""
    if tensor not in run.nest.items:
        return np.zeros((0, len(tensor.sizes)), int), run.numbers(np.zeros((0, run.arithmetic.parts)))
    rows, numbers = run.ask(run.nest.items[tensor])
    return rows[:, : len(tensor.sizes)].copy(), numbers


def looked_up(wanted: Nodes, nodes: Nodes, numbers: Floats) -> Floats:
    """Gives the number of each node that is wanted, or -inf."""
    table = np.full((1 + max(wanted.max(initial=0), nodes.max(initial=0)), *numbers.shape[1:]), -math.inf)
    table[nodes] = numbers
    return table[wanted]


class SweptOutside(CompiledOutside):
    """Reads a generated backward pass, which has counted the uses of each entry of each input."""

    _chart: SweepChart

    def _uses(self, *, of_facts: bool) -> Mapping[Tensor, Floats]:
        raise NotImplementedError

    def _of_derived(self, relation: int, nodes: Nodes) -> Floats:
        raise NotImplementedError

    def log_uses(self, nodes: Nodes) -> Floats:
        chart, logs = self._chart, np.full(len(nodes), -math.inf)
        for relation, places in chart.by_relation(nodes):
            if relation in chart.system.plan.dynamic.derived:
                logs[places] = self._of_derived(relation, nodes[places])
            else:
                with np.errstate(divide="ignore"):
                    logs[places] = np.log(self._of_input(relation, nodes[places]))
        return logs

    def entry_uses(self, relation: int) -> Floats | None:
        if not (array := self._chart.system.plan.arrays.get(relation)) or not array.axes or array.is_index:
            return None
        return self._uses(of_facts=False)[self._chart.input.sweeper.arrays[relation]]

    def _of_input(self, relation: int, nodes: Nodes) -> Floats:
        chart, total = self._chart, np.zeros(len(nodes))
        for tensor, uses in self._uses(of_facts=False).items():
            if tensor.relation == relation and tensor.role is Role.ARRAY:
                total += np.atleast_1d(uses)[chart.indexes(nodes)]
            elif tensor.relation == relation:
                total += uses[nodes - chart.first_nodes[relation]]
        return total

    def fact_uses(self) -> Floats:
        lists, totals = self._chart.input.lists, np.zeros(self._chart.fact_count + 1)
        for tensor, uses in self._uses(of_facts=True).items():
            if tensor.role is Role.LIST and not lists.is_own(tensor):
                facts = lists.facts(tensor)
                totals += np.bincount(facts.ravel(), np.repeat(uses, facts.shape[1]), len(totals))
        return totals[1:]


class TableOutside(SweptOutside):
    @lazy
    def _run(self) -> Run:
        return self._chart.run_for(Task.OUTSIDE, self._chart.encoding)

    @lazy
    def _listed(self) -> ListedOutside:
        return ListedOutside(self._chart)

    def _uses(self, *, of_facts: bool) -> Mapping[Tensor, Floats]:
        return self._run.uses

    def _of_derived(self, relation: int, nodes: Nodes) -> Floats:
        schedule = self._chart.input.sweeper.schedule
        if relation in schedule.bypassed:
            return self._listed.log_uses(nodes)
        tensor = schedule.source.tensors[relation]
        if (outside := self._run.nest.outside.get(schedule.bases.get(tensor, tensor))) is None:
            return np.full(len(nodes), -math.inf)
        logs = self._chart.numbers_in(self._run, outside, tensor, nodes)
        with np.errstate(invalid="ignore"):  # an item that is in no proof may diverge
            return np.where(logs > -math.inf, logs + self._chart.numbers(nodes), -math.inf)

    def entropy_of_choices(self) -> float:
        return float(Entropy.nats(self._chart.run_for(Task.VALUE, OF_ENTROPIES).results[np.newaxis])[0])
