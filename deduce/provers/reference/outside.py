"""Outside weights from any chart's proofs. They are the least solution of the inside equations, turned round."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from deduce.provers.common.chart import Chart, LabelledSpan, Namer, Node, OutsideWeights, Proofs
from deduce.rules.clauses import Item, Relation, span_of
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs
from deduce.support import clock
from deduce.support.lazy import lazy


def pass_down(
    chart: Chart, seeds: Mapping[Node, float], counts: dict[Item, float], *, follow: bool = True
) -> dict[Node, float]:
    """The log outside weight of the seeds and all below them, over the goal's value. Adds to the facts' counts."""
    uses: dict[Node, list[tuple[float, list[Node]]]] = defaultdict(list, {n: [(log, [])] for n, log in seeds.items()})
    listed: dict[Node, Proofs] = {}
    pending = list(seeds)
    while pending:
        clock.check()
        node = pending.pop()
        listed[node] = proofs = chart.proofs(node)
        for number, log in enumerate(proofs.logs):
            for child in proofs.proof(number).children:
                if child not in uses and follow:
                    pending.append(child)
                uses[child].append((float(log), [node]))
    for terms, inside in zip(uses.values(), chart.values(list(uses)), strict=True):
        terms[:] = [(log - inside if parents else log, parents) for log, parents in terms]
    outside = sum_proofs(list(uses), uses.__getitem__, ROUGH_INSIDE)
    for node, proofs in listed.items():
        for number, log in enumerate(proofs.logs):
            for fact in proofs.facts(number):
                counts[fact] = counts.get(fact, 0.0) + math.exp(outside[node] + log)
    return outside


class ItemOutside(OutsideWeights):
    """For a chart under inside whose goal has a finite value. `find_logs` gives outside weights over that value."""

    def __init__(
        self,
        chart: Chart,
        relations: Sequence[Relation],
        length: int,
        find_logs: Callable[[], dict[Node, float]],
        counts: dict[Item, float],
    ) -> None:
        self._chart, self._relations, self._length = chart, relations, length
        self._find_logs, self._counts = find_logs, counts
        self._total: float = chart.values([chart.goal])[0]

    @lazy
    def _logs(self) -> dict[Node, float]:
        """Training wants only the counts."""
        return self._find_logs()

    def logs(self, nodes: Sequence[Node]) -> list[float]:
        return [self._logs.get(node, -math.inf) + self._total for node in nodes]

    def marginals(self, name: Namer) -> dict[LabelledSpan, float]:
        chart = self._chart
        totals: dict[LabelledSpan, float] = {}
        for (node, outside), inside in zip(self._logs.items(), chart.values(list(self._logs)), strict=True):
            if (label := name(chart.label(node))) is not None:
                key = label, *span_of(chart.item(node), self._relations, self._length)
                totals[key] = totals.get(key, 0.0) + math.exp(inside + outside)
        return totals

    def fact_counts(self) -> dict[Item, float]:
        return self._counts


class ListedOutside(ItemOutside):
    """Finds the outside weights by listing every proof, as any chart can."""

    def __init__(self, chart: Chart, relations: Sequence[Relation], length: int) -> None:
        counts: dict[Item, float] = {}
        logs = pass_down(chart, {chart.goal: -chart.values([chart.goal])[0]}, counts)
        super().__init__(chart, relations, length, lambda: logs, counts)
