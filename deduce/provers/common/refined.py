"""Sums again, in decimals, what floats could not: a cycle so near to weight one that rounding would show in its sum.

Under inside, every prover gives NaN for such a cycle and for all that depends on it.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from deduce.model.weights import ONE, log_of
from deduce.provers.common.chart import Chart, LabelledSpan, Namer, Node, OutsideWeights, Proofs
from deduce.provers.common.system import System
from deduce.provers.common.unfolded import ChartView, Fact, Unfolded
from deduce.rules.clauses import Item, span_of
from deduce.semirings import INSIDE
from deduce.semirings.sums import sum_proofs
from deduce.support.lazy import lazy

_Terms = list[tuple[Decimal, Sequence[Node]]]


class Refined(ChartView):
    """A chart under inside that has no NaN. It does nothing of its own until the prover's chart gives one."""

    def __init__(self, chart: Chart, system: System, length: int) -> None:
        super().__init__(chart)
        self._system, self._length = system, length

    def values(self, nodes: Sequence[Node]) -> list[Any]:
        logs = self._chart.values(nodes)
        if not any(map(math.isnan, logs)):
            return logs
        sums = self._decimals.inside([node for node, log in zip(nodes, logs, strict=True) if math.isnan(log)])
        return [log_of(sums[node]) if math.isnan(log) else log for node, log in zip(nodes, logs, strict=True)]

    @property
    def compiled(self) -> Any:
        return None if self.goal is not None and self._is_in_doubt else self._chart.compiled

    @lazy
    def _is_in_doubt(self) -> bool:
        return math.isnan(self._chart.values([self.goal])[0])

    def proofs(self, node: Node) -> Proofs:
        proofs = self._chart.proofs(node)
        if "_decimals" not in vars(self) or all(map(math.isfinite, proofs.logs)):
            return proofs
        return proofs._replace(logs=list(map(log_of, self._decimals.weights_of_proofs(node))))

    def outside(self) -> OutsideWeights:
        if self._is_in_doubt:
            return _DecimalOutside(self._decimals, self._system, self._length)
        return self._chart.outside()

    @lazy
    def _decimals(self) -> "DecimalSums":
        return DecimalSums(Unfolded(self._chart, self._system, INSIDE), self._system.decimal_weights())


class DecimalSums:
    """The equations of a chart over the weights as written, and their solution so far."""

    def __init__(self, chart: Unfolded, weights: Mapping[Item, Decimal]) -> None:
        from deduce.semirings.precise import DIGITS, PRECISE  # few jobs come here, and all load this module

        self.chart, self.digits, self.semiring, self._weights = chart, DIGITS, PRECISE, weights
        self.terms = cache(self._terms)
        self._sums: dict[Node, Decimal] = {}

    def inside(self, nodes: Sequence[Node]) -> Mapping[Node, Decimal]:
        sums = self._sums
        sums |= sum_proofs(nodes, lambda node: [(sums[node], ())] if node in sums else self.terms(node), self.semiring)
        return sums

    def weights_of_proofs(self, node: Node) -> list[Decimal]:
        sums = self.inside([node])
        return [self.semiring.product([weight, *(sums[c] for c in children)]) for weight, children in self.terms(node)]

    def _terms(self, node: Node) -> _Terms:
        if isinstance(node, Fact) and node.item in self._weights:
            return [(self._weights[node.item], ())]
        logs, proof, _ = self.chart.proofs(node)
        if not len(logs):  # one of the sentence's facts, whose weight is given as a log
            return [(self.digits.exp(Decimal(self.chart.values([node])[0])), ())]
        return [(ONE, proof(number).children) for number in range(len(logs))]


class _DecimalOutside(OutsideWeights):
    def __init__(self, sums: DecimalSums, system: System, length: int) -> None:
        self._chart, self._system, self._length = sums.chart, system, length
        goal, semiring, divide = sums.chart.goal, sums.semiring, sums.digits.divide
        inside = sums.inside([goal])
        # A node is used as often as each of its users is, times the share of that user's proofs that it is in.
        uses: dict[Node, _Terms] = defaultdict(list, {goal: [(ONE, ())]})
        pending = [goal]
        while pending:
            node = pending.pop()
            for weight, (_, children) in zip(sums.weights_of_proofs(node), sums.terms(node), strict=True):
                pending += [child for child in dict.fromkeys(children) if child not in uses]
                for child in children:
                    uses[child].append((divide(weight, inside[node]), [node]))
        counts = sum_proofs(list(uses), uses.__getitem__, semiring)
        self._counts = {node: float(count) for node, count in counts.items()}
        self._logs = {node: log_of(n) + log_of(divide(inside[goal], inside[node])) for node, n in counts.items()}

    def logs(self, nodes: Sequence[Node]) -> list[float]:
        return [self._logs.get(node, -math.inf) for node in nodes]

    def marginals(self, name: Namer) -> dict[LabelledSpan, float]:
        totals: dict[LabelledSpan, float] = {}
        for node, count in self._counts.items():
            if not isinstance(node, Fact) and (label := name(self._chart.label(node))) is not None:
                key = label, *span_of(self._chart.item(node), self._system.plan.relations, self._length)
                totals[key] = totals.get(key, 0.0) + count
        return totals

    def fact_counts(self) -> dict[Item, float]:
        """What the grammar alone proves has passed its count down already, and is left out."""
        proved = self._system.static.chart.scores
        return {n.item: count for n, count in self._counts.items() if isinstance(n, Fact) and n.item not in proved}
