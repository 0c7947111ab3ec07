"""The chart of a sweep in rows. A labelled item's node is one integer, and any other item is its own node."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from deduce.prover.chart import Namer, Node, OutsideWeights, Proof, Proofs, Stats
from deduce.prover.outside import ListedOutside
from deduce.rules.clauses import Item
from deduce.schedule.equations import Use
from deduce.semirings import Semiring
from deduce.semirings.viterbi import ties
from deduce.sweep.chart import SweepChart
from deduce.sweep.rows.items import nodes_in, values_at
from deduce.sweep.rows.outside import RowOutside
from deduce.sweep.rows.readings import HEAD, INSTANCE
from deduce.sweep.rows.registers import GOAL, Register, Step
from deduce.sweep.rows.runs import RowRun
from deduce.sweep.rows.tables import Array
from deduce.sweep.runs import Run


class RowChart(SweepChart):
    _run: RowRun

    def __init__(self, run: RowRun, semiring: Semiring[Any]) -> None:
        self._tables = run.tables
        self._rows, self._readings = self._tables.rows, self._tables.readings
        self._wide, self._narrow = (self._rows.labels[tensor] for tensor in (self._rows.wide, self._rows.narrow))
        self._sole: dict[Node, list[int]] = {}  # the row of each best proof that ties with no other
        self._below: dict[Node, Sequence[Node]] = {}  # and its children
        self._tied: dict[Node, list[Proof]] = {}
        self._two_best: dict[Node, tuple[float, float]] = {}
        self._unread: list[tuple[list[Node], Array, Array]] = []  # answers whose scores are not yet among those
        super().__init__(run, semiring)

    def _stats(self, in_tables: int) -> Stats:
        items = in_tables + int(self._run.registers[Register.ITEMS])
        return Stats(items, items, items, int((self._run.survivors or self._run).registers[Register.PRUNED]))

    def may_lead_back(self, node: Node, child: Node) -> bool:
        if type(node) is tuple or type(child) is tuple:
            return type(node) is type(child) and self._has_cycles
        return not (node ^ child) & 0xFFFF_FFFF

    def _numbers(self, run: Run, nodes: Sequence[Node]) -> list[float]:
        assert isinstance(run, RowRun)
        others = super()._numbers(run, [node for node in nodes if type(node) is tuple])
        if len(others) == len(nodes):
            return others
        labelled = values_at(run, np.array([node for node in nodes if type(node) is not tuple]), run.pool, run.points)
        kinds = iter(labelled.tolist()), iter(others)
        return [next(kinds[type(node) is tuple]) for node in nodes]

    def best_proofs(self, node: Node) -> Sequence[Proof]:
        if type(node) is tuple and node != self.goal:
            return super().best_proofs(node) if node[0] in self._tensors else ()
        if node not in self._sole and node not in self._tied:
            self._list_best(node)
        if node in self._sole:
            return [Proof(self._readings[self._sole[node][0]].clause, self._below[node])]
        return self._tied.get(node, ())

    def sole_best(self, node: Node) -> Mapping[Node, Sequence[Node]]:
        if node in self._tied or (type(node) is tuple and node != self.goal):
            return {}
        return self._below if node in self._below else self._list_best(node)

    def two_best(self, node: Node) -> tuple[float, float] | None:
        while self._unread:
            heads, rows, logs = self._unread.pop()
            scores = zip(logs.tolist(), rows.view(float)[:, -1].tolist(), strict=True)
            self._two_best.update(zip(heads, scores, strict=True))
        return self._two_best[node] if node in self._sole and node not in self._tied else None

    def _list_best(self, node: Node) -> dict[Node, Sequence[Node]]:
        """Learns the best proofs from a node down to any ties, and gives the children in those that tie with none."""
        rows, logs = self._run.proofs(GOAL if node == self.goal else node, Step.BEST_PROOFS)
        listed, heads = rows.tolist(), rows[:, HEAD].tolist()
        heads[:1] = [node] * bool(heads)
        if node == self.goal and GOAL in heads:
            heads = [node if head == GOAL else head for head in heads]
        sole = dict(zip(heads, listed, strict=True))
        if len(sole) < len(listed):
            near: dict[Node, dict[tuple[int, ...], float]] = {}  # a node that is used twice is listed twice
            for head, row, log in zip(heads, listed, logs.tolist(), strict=True):
                if head in near or sole[head] is not row:
                    near.setdefault(head, {})[tuple(row)] = log
            for head, own in near.items():
                top = max(own.values())
                self._tied[head] = [self._proof(list(row)) for row, log in own.items() if ties(log, top)]
                del sole[head]
        getters = self._tables.getters
        below = {head: (getters[row[0]] or self._children)(row) for head, row in sole.items()}
        self._unread.append((heads, rows, logs))
        self._sole |= sole
        self._below |= below
        return below

    def proofs(self, node: Node) -> Proofs:
        if type(node) is tuple and node != self.goal:
            return super().proofs(node)
        rows, logs = self._run.proofs(GOAL if node == self.goal else node, Step.PROOFS)
        return Proofs(logs, lambda k: self._proof(rows[k].tolist()), lambda k: self._facts_of(rows[k].tolist()))  # type: ignore[arg-type]

    def _proof(self, row: list[int]) -> Proof:
        return Proof(self._readings[row[0]].clause, (self._tables.getters[row[0]] or self._children)(row))

    def _children(self, row: list[int]) -> Sequence[Node]:
        children = self._readings[row[0]].children
        return [row[k] if access is None else self._factor(access, row[k:]) for k, access in children]

    def _facts_of(self, row: list[int]) -> list[Item]:
        reading, known = self._readings[row[0]], self._input.sweeper.system.fact_list
        numbers = self._rows.lists[reading.instances].facts[row[INSTANCE]].tolist()
        return [known[number - 1] for number in numbers] + [self._factor(a, row[k:]) for k, a in reading.facts]

    def outside(self) -> OutsideWeights:
        factors = {a.tensor for equation in self._rows.equations for a in equation.body if a.use is Use.FACTOR}
        if any(tensor.is_derived for tensor in factors - {self._rows.wide, self._rows.narrow}):
            return ListedOutside(self, self._plan.relations, self._sentence.length)
        return RowOutside(self, self._run)

    def nodes(self, relation: int, name: Namer | None = None) -> Iterable[Node]:
        if relation in self._tensors or relation not in self._plan.dynamic.derived:
            return super().nodes(relation, name)
        wanted = {tensor: own == relation for tensor, own in self._tables.relations.items()}
        for tensor, numbers in self._tables.names(name)[1].items() if name else ():
            wanted[tensor] &= numbers >= 0
        return nodes_in(self._run, wanted)

    def known_span(self, node: Node) -> tuple[int, int] | None:
        return None if type(node) is tuple else (node >> 16 & 0xFFFF, node & 0xFFFF)

    def term(self, code: int) -> Item:
        labels = self._input.sweeper.schedule.labels
        assert labels
        return labels.terms[code]

    def item(self, node: Node) -> Item:
        if type(node) is tuple:
            return node
        item = list(self.label(node))
        positions = zip(self._plan.relations[item[0]].positions, (node >> 16 & 0xFFFF, node & 0xFFFF), strict=False)
        for column, position in sorted(positions):
            item.insert(column + 1, position)
        return tuple(item)

    def label(self, node: Node) -> Item:
        if type(node) is tuple:
            return super().label(node)
        return (self._wide if (node ^ node >> 16) & 0xFFFF else self._narrow)[node >> 32]  # type: ignore[no-any-return]


class SearchChart(RowChart):
    """The chart of the items that exact best-first search has popped."""

    schedule = "agenda"

    def _stats(self, in_tables: int) -> Stats:
        registers = self._run.registers
        self.ran_to_the_end = not registers[Register.IN_HEAP]
        return Stats(*(in_tables + registers[[Register.ITEMS, Register.PUSHES, Register.POPS]]).tolist())
