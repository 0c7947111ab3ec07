"""What the charts of all compiled provers share. A node is the number of an item in the chart's `Items`."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import OF_TOTALS, Encoding
from deduce.provers.common.chart import Chart, LabelledSpan, Namer, OutsideWeights, Proof, Proofs
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import Cells, Nodes, cells_in, cells_of, entered, fact_cells
from deduce.provers.compiled.span_table import SpanTable
from deduce.readers.items import Items
from deduce.readers.listing import Lister
from deduce.readers.outside import Outside
from deduce.rules.clauses import Item, label_of
from deduce.semirings import BOOLEAN, COUNTING
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.residues import exact_counts
from deduce.support.lazy import lazy

_FACT_TABLES: WeakKeyDictionary[System, Items] = WeakKeyDictionary()


class CompiledChart(Chart):
    engine = "native"

    def __init__(self, system: System, sentence: Sentence, encoding: Encoding) -> None:
        self.system, self.sentence, self.encoding = system, sentence, encoding
        self._relations = system.plan.relations

    @property
    def compiled(self) -> "CompiledChart":
        return self

    @property
    @abstractmethod
    def items(self) -> Items: ...

    @property
    @abstractmethod
    def lister(self) -> Lister:
        """Under Viterbi or inside, below nodes whose values have been asked for."""

    @abstractmethod
    def _numbers(self, nodes: Nodes, encoding: Encoding) -> Floats:
        """The encoding is the chart's own, or one of residues."""

    @abstractmethod
    def _nodes_of(self, relation: int, name: Namer | None) -> Nodes:
        """Gives a relation's proved items. It may leave out those whose labels have no name."""

    @property
    def fact_count(self) -> int:
        return self.system.size if self.system.has_one_line_for_each_fact else len(self.system.fact_list)

    def facts_at(self, places: Nodes) -> Iterable[Item]:
        """Takes their places in the system's list."""
        return map(self.system.fact_list.__getitem__, places.tolist())

    def new_node(self, item: Item) -> int:
        """Gives a node to an item that no prover knows."""
        return int(entered(self.items, cells_of([item], self.items.width)).nodes.view()[0])

    def lister_with_facts(self) -> Lister:
        """Gives the lister the content of the system's facts, which few readers need."""
        if self.system not in _FACT_TABLES:
            _FACT_TABLES[self.system] = entered(Items(width=self.system.plan.width), fact_cells(self.system))
        self.lister.facts = _FACT_TABLES[self.system]
        return self.lister

    @property
    def cells(self) -> Cells:
        """By node. They must be read before any more items are met."""
        return cells_in(self.items)

    def numbers(self, nodes: Nodes) -> Floats:
        return self._numbers(nodes, self.encoding)

    def values(self, nodes: Sequence[int] | Nodes) -> list[Any]:
        if self.encoding.semiring is BOOLEAN or not len(nodes):
            return [True] * len(nodes)
        nodes = np.asarray(nodes, np.int32)
        values = self.encoding.values(self.numbers(nodes))
        if self.encoding.semiring is COUNTING:
            return exact_counts(values, lambda modulus: self._numbers(nodes, Encoding.of_residues(modulus)).tolist())
        return values

    def proofs(self, node: int) -> Proofs:
        (lister := self.lister).list_all(node)
        logs: Any = lister.logs.array()
        return Proofs(logs, partial(self._proof, node), partial(self._facts, node))

    def _proof(self, node: int, number: int) -> Proof:
        (lister := self.lister).open_of(node, number)
        return Proof(lister.clause, [child for child in lister.children.tolist() if child > 0])

    def _facts(self, node: int, number: int) -> list[Item]:
        (lister := self.lister).open_of(node, number)
        return [self.item(child) for child in lister.children.tolist() if child < 0]

    def outside(self) -> OutsideWeights:
        return ListedOutside(self)

    def nodes(self, relation: int, name: Namer | None = None) -> Iterable[int]:
        return list(self.node_array(relation, name).tolist())

    def node_array(self, relation: int, name: Namer | None = None) -> Nodes:
        nodes = self._nodes_of(relation, name)
        return nodes if name is None else nodes[self.names_of(nodes, relation, name, {}) >= 0]

    def nodes_over(self, relation: int, name: Namer, spans: NDArray[np.bool_]) -> Nodes:
        """It may leave out the items that have no name, and those whose start and end are not marked in `spans`."""
        return self._nodes_of(relation, name)

    def names_of(self, nodes: Nodes, relation: int, name: Namer, names: dict[str, int]) -> Nodes:
        """Gives the number of each node's name, or -1 if it has none. New names are added to those given."""
        labels = self.cells[nodes][:, [0, *(1 + column for column in self._relations[relation].labels)]]
        distinct = entered(Items(width=labels.shape[1]), labels)
        rows = cells_in(distinct)[1:].tolist()
        numbers = [-1 if text is None else names.setdefault(text, len(names)) for text in map(name, map(tuple, rows))]
        return np.array([-1, *numbers]).take(distinct.nodes.view())

    def item(self, node: int) -> Item:
        if node < 0:
            return self.system.fact_list[-node - 1]
        cells = self.items.row(node)
        return cells[: 1 + self._relations[cells[0]].arity]

    def label(self, node: int) -> Item:
        return label_of(self.item(node), self._relations)


class CompiledOutside(OutsideWeights):
    """A subclass says how often nodes and facts are expected to be used."""

    def __init__(self, chart: CompiledChart) -> None:
        self._chart = chart
        self._total: float = chart.values([chart.goal])[0]  # type: ignore[list-item]

    @abstractmethod
    def log_uses(self, nodes: Nodes) -> Floats: ...

    @abstractmethod
    def fact_uses(self) -> Floats:
        """By the fact's place in the system's list."""

    def logs(self, nodes: Sequence[int]) -> list[float]:
        listed = np.asarray(nodes, np.int32)
        logs = self.log_uses(listed)
        is_used = logs > -math.inf
        logs[is_used] += self._total - self._chart.numbers(listed[is_used])
        return list(logs.tolist())

    def marginals(self, name: Namer) -> Mapping[LabelledSpan, float]:
        chart, names, columns = self._chart, dict[str, int](), []
        plan = chart.system.plan
        for relation in sorted({pattern.relation for pattern in plan.trees}):
            nodes = chart._nodes_of(relation, name)
            logs = self.log_uses(nodes)
            nodes, logs = nodes[logs > -math.inf], logs[logs > -math.inf]
            numbers = chart.names_of(nodes, relation, name, names)
            positions = chart.cells[nodes][:, [1 + column for column in plan.relations[relation].positions]]
            if not positions.shape[1]:
                positions = np.tile([0, chart.sentence.length], (len(nodes), 1))
            kept = numbers >= 0
            columns.append((numbers[kept], positions[kept].min(1), positions[kept].max(1), np.exp(logs[kept])))
        return SpanTable.of_columns(names, *map(np.concatenate, zip(*columns, strict=True)))

    def fact_counts(self) -> dict[Item, float]:
        uses = self.fact_uses()
        used = np.flatnonzero(uses)
        return dict(zip(self._chart.facts_at(used), uses[used].tolist(), strict=True))

    def entropy_of_choices(self) -> float:
        return ListedOutside(self._chart).entropy_of_choices()


class ListedOutside(CompiledOutside):
    """The general outside pass, which lists every proof."""

    def __init__(self, chart: CompiledChart) -> None:
        super().__init__(chart)
        self._pass = Outside(lister=chart.lister)
        self._pass.use(OF_TOTALS, ROUGH_INSIDE)
        self._pass.pass_down(chart.goal or 0, chart.fact_count)

    @lazy
    def _logs(self) -> Floats:
        return np.append(self._pass.logs.view(), -math.inf)  # for the items that are met later

    def log_uses(self, nodes: Nodes) -> Floats:
        return self._logs[np.minimum(nodes, len(self._logs) - 1)]

    def fact_uses(self) -> Floats:
        uses = self._pass.of_facts.view()[1:]
        return np.asarray(uses["plain"] + np.exp(uses["log_of_faint"]))

    def entropy_of_choices(self) -> float:
        return self._pass.entropy
