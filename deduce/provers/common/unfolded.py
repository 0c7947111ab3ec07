"""A chart in which the facts are nodes too.

A prover takes a fact as one number. But a fact that is written twice has two proofs, and so may an item that the rules
prove from the grammar alone. Whatever must tell each derivation from the next reads them here.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from attrs import frozen

from deduce.provers.common.chart import Chart, Namer, Node, OutsideWeights, Proof, Proofs, Stats
from deduce.provers.common.system import System
from deduce.rules.clauses import Item
from deduce.semirings import Semiring
from deduce.support.lazy import lazy

_NO_LABEL = (-1,)  # no tree shows a fact


@frozen
class Fact:
    """The node of a fact, or of an item that the grammar alone proves."""

    item: Item


class ChartView(Chart):
    """Answers as another chart does, except where a subclass says otherwise."""

    def __init__(self, chart: Chart) -> None:
        self._chart, self.engine, self.goal = chart, chart.engine, chart.goal
        self.ran_to_the_end, self.events, self.schedule = chart.ran_to_the_end, chart.events, chart.schedule
        self.storage, self.why = chart.storage, chart.why
        self.is_narrowed = chart.is_narrowed

    @lazy
    def stats(self) -> Stats:
        return self._chart.stats

    def values(self, nodes: Sequence[Node]) -> list[Any]:
        return self._chart.values(nodes)

    def proofs(self, node: Node) -> Proofs:
        return self._chart.proofs(node)

    def outside(self) -> OutsideWeights:
        return self._chart.outside()

    def nodes(self, relation: int, name: Namer | None = None) -> Iterable[Node]:
        return self._chart.nodes(relation, name)

    def term(self, code: int) -> Item:
        return self._chart.term(code)

    def item(self, node: Node) -> Item:
        return self._chart.item(node)

    def label(self, node: Node) -> Item:
        return self._chart.label(node)


class Unfolded(ChartView):
    """Each proof's facts follow its other children. The semiring is the chart's own: Viterbi or inside."""

    def __init__(self, chart: Chart, system: System, semiring: Semiring[Any]) -> None:
        super().__init__(chart)
        self._system, self._values = system, system.values(semiring)

    def values(self, nodes: Sequence[Node]) -> list[Any]:
        return [self._values[n.item] if isinstance(n, Fact) else self._chart.values([n])[0] for n in nodes]

    def proofs(self, node: Node) -> Proofs:
        if not isinstance(node, Fact):
            logs, proof, facts = self._chart.proofs(node)
            return Proofs(logs, lambda k: _with_facts(proof(k), facts(k)), facts)
        if node.item not in self._system.static.chart.scores:
            # Each line that writes the fact stands for a clause.
            return Proofs(self._system.repeated.get(node.item, ()), lambda k: Proof(k, []), lambda k: ())
        found = list(self._system.static.proofs(node.item))
        return Proofs(
            [sum(map(self._values.__getitem__, factors), 0.0) for _, factors in found],
            lambda k: Proof(found[k][0], list(map(Fact, found[k][1]))),
            lambda k: found[k][1],
        )

    def item(self, node: Node) -> Item:
        return node.item if isinstance(node, Fact) else self._chart.item(node)

    def label(self, node: Node) -> Item:
        return _NO_LABEL if isinstance(node, Fact) else self._chart.label(node)


def _with_facts(proof: Proof, facts: Sequence[Item]) -> Proof:
    return Proof(proof.clause, [*proof.children, *map(Fact, facts)])
