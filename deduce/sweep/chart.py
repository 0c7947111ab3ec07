"""The sweep's chart for one sentence. Its nodes are the items themselves."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from deduce.prover.chart import Chart, Namer, Node, OutsideWeights, Proof, Proofs, Stats
from deduce.prover.outside import ItemOutside, ListedOutside
from deduce.rules.clauses import Item, label_of
from deduce.rules.inputs import WORD
from deduce.schedule.equations import Access, Role, Tensor
from deduce.semirings import BOOLEAN, COUNTING, Semiring
from deduce.semirings.residues import exact_counts
from deduce.semirings.viterbi import ties
from deduce.sweep.answers import children_of, yielded
from deduce.sweep.kernel import Task
from deduce.sweep.runs import Run


class SweepChart(Chart):
    """Reads a finished run."""

    engine, schedule = "native", "sweep"

    def __init__(self, run: Run, semiring: Semiring[Any]) -> None:
        self._run, source = run, run.input
        sweeper, policy = source.sweeper, source.policy
        self._plan, self._sentence, self._semiring = sweeper.system.plan, source.sentence, semiring
        self._input, self._tensors = source, sweeper.schedule.source.tensors
        self._has_cycles = sweeper.schedule.has_cycles
        self.stats = self._stats(sum(map(run.count, run.nest.items.values())))
        if self.stats.items > policy.max_items:
            raise policy.past_limit(self.stats.items)
        self._values: dict[int, dict[Item, float]] = {}
        self.goal = (self._plan.goal,) if self._of(self._plan.goal) else None

    def _stats(self, in_tables: int) -> Stats:
        return Stats(in_tables, in_tables, in_tables)

    def may_lead_back(self, node: Node, child: Node) -> bool:
        return self._has_cycles

    def has_only_needed_items(self, relation: int) -> bool:
        return self._tensors.get(relation) in self._input.sweeper.schedule.domains.partial

    def values(self, nodes: Sequence[Node]) -> list[Any]:
        if self._semiring is BOOLEAN:
            return [True] * len(nodes)
        derived = [node for node in nodes if type(node) is not tuple or node[0] in self._plan.dynamic.derived]
        values: list[Any] = self._numbers(self._run, derived)
        if self._semiring is COUNTING:
            values = exact_counts(values, lambda modulus: self._numbers(self._run.with_modulus(modulus), derived))
        if len(derived) == len(nodes):
            return values
        known = dict(zip(derived, values, strict=True))
        return [known[node] if node in known else self._facts[node] for node in nodes]

    def _numbers(self, run: Run, nodes: Sequence[Node]) -> list[float]:
        """Gives the values that a run has for some proved items."""
        relations = {node[0] for node in nodes}
        items = {r: self._of(r) if run is self._run else self._items(run, self._tensors[r], r) for r in relations}
        return [items[node[0]][node] for node in nodes]

    @cached_property
    def _facts(self) -> dict[Item, Any]:
        return self._sentence.values(self._semiring)

    def _of(self, relation: int) -> dict[Item, float]:
        if relation not in self._values:
            self._values[relation] = self._items(self._run, self._tensors[relation], relation)
        return self._values[relation]

    def _items(self, run: Run, tensor: Tensor, relation: int) -> dict[Item, float]:
        """Lists the entries of a tensor that is shaped like a relation."""
        if tensor not in run.nest.items:
            return {}
        rows, weights = run.ask(run.nest.items[tensor], ())
        items = (self._item(relation, tensor, row) for row in rows[:, 1 : 1 + len(tensor.sizes)].tolist())
        return dict(zip(items, weights.tolist(), strict=True))

    def _item(self, relation: int, tensor: Tensor, indexes: Sequence[int]) -> Item:
        codes = self._input.lists.codes
        pairs = zip(tensor.sizes, indexes, strict=True)
        return (relation, *[codes[size][index] if size in codes else index for size, index in pairs])

    def best_proofs(self, node: Node) -> Sequence[Proof]:
        logs, proof, _ = self.proofs(node)
        if not len(logs):
            return ()
        scores = np.asarray(logs)
        best = scores.max()
        near = np.flatnonzero(scores >= best - 1e-9 * (1 + abs(best)))
        return [proof(number) for number in near.tolist() if ties(logs[number], best)]

    def proofs(self, node: Node) -> Proofs:
        tensor, lists = self._tensors.get(node[0]), self._input.lists
        if tensor is None or tensor not in self._run.nest.proofs:
            return Proofs((), [].__getitem__, [].__getitem__)
        question = self._run.nest.proofs[tensor]
        given = [
            lists.numbers[s][code] if s in lists.codes else code for s, code in zip(tensor.sizes, node[1:], strict=True)
        ]
        rows, logs = self._run.ask(question, given)
        equations, relations = yielded(question), self._plan.relations

        def factors(number: int) -> list[Item]:
            equation, *cells = rows[number].tolist()
            return [self._factor(child, cells) for child in children_of(equations[equation])]

        return Proofs(
            logs,  # type: ignore[arg-type]
            lambda k: Proof(equations[rows[k, 0]].clause, [f for f in factors(k) if not relations[f[0]].static]),
            lambda k: [f for f in factors(k) if relations[f[0]].static],
        )

    def _factor(self, access: Access, cells: list[int]) -> Item:
        """Takes one factor's cells off the front of a row."""
        tensor = access.tensor
        if tensor.role is Role.LIST:
            return self._input.lists.facts(tensor)[cells.pop(0)]
        assert tensor.relation is not None
        return self._item(tensor.relation, tensor, [cells.pop(0) for _ in access.at])

    def outside(self) -> OutsideWeights:
        relations, length = self._plan.relations, self._sentence.length
        if self._has_cycles:  # solving a cycle bypasses some of its items, whose outside weights would then be short
            return ListedOutside(self, relations, length)
        run = Run(self._input, Task.OUTSIDE, self._semiring, 0).swept()
        uses = run.uses()
        counts = {fact: count for fact, count in uses.items() if relations[fact[0]].static}
        return ItemOutside(self, relations, length, partial(self._outside_logs, run, uses), counts)

    def _outside_logs(self, run: Run, uses: Mapping[Item, float]) -> dict[Item, float]:
        logs: dict[Item, float] = {}
        for tensor, outside in run.nest.outside.items():
            if tensor.relation is not None and tensor.is_derived:
                weights = self._items(run, outside, tensor.relation)
                logs |= {item: log for item, log in weights.items() if item in self._of(tensor.relation)}
        own = [fact for fact in uses if not self._plan.relations[fact[0]].static]
        return logs | {fact: math.log(uses[fact]) - inside for fact, inside in zip(own, self.values(own), strict=True)}

    def nodes(self, relation: int, name: Namer | None = None) -> Iterable[Node]:
        items = self._of(relation) if relation in self._plan.dynamic.derived else self._sentence.facts.items(relation)
        return [item for item in items if name is None or name(self.label(item)) is not None]

    def term(self, code: int) -> Item:
        return self._input.sweeper.system.terms[code]

    def item(self, node: Node) -> Item:
        return cast(Item, node)

    def label(self, node: Node) -> Item:
        return node[:2] if node[0] == WORD else label_of(node, self._plan.relations)
