"""A compiled chart in which facts have the proofs that `Unfolded` and `EveryPath` give them.

Those proofs are few, and Python lists them only for the facts that a derivation uses.
"""

from typing import TYPE_CHECKING, Any

from deduce.machine.records import Int32, Shared, Vec, hook
from deduce.provers.common.chart import Chart, Node, Proof
from deduce.provers.common.unfolded import Fact, Unfolded
from deduce.provers.compiled.chart import CompiledChart
from deduce.readers.listing import Lister
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.semirings import VITERBI

if TYPE_CHECKING:
    from deduce.provers.common.every_path import EveryPath


class Unfolding(Lister):
    """A stretch of a lattice's path is given an item of its own: a position below 0."""

    inner: Shared[Lister]
    is_inner: bool  # whether the last listing was the inner lister's
    clauses: Vec[Int32]  # of the proofs that Python has listed
    firsts: Vec[Int32]  # where each one's children begin, and then where the last one's end
    below: Vec[Int32]

    def __init__(self, chart: CompiledChart, inner: Lister) -> None:
        shapes = inner.shapes.array()
        self._paths: EveryPath | None = None
        if chart.sentence.has_choices:
            from deduce.provers.common import every_path  # it loads the readers of lattices

            self._paths = every_path.EveryPath(chart, chart.sentence)
            shapes["is_derived"][[WORD, FINAL, POSITION]] = True
        self._view: Chart = Unfolded(self._paths or chart, chart.system, VITERBI)
        self._chart = chart
        self._stretches: dict[int, Node] = {}  # by node
        self._nodes: dict[Node, int] = {}
        super().__init__(inner=inner, items=inner.items, shapes=shapes, length=inner.length, cycles=inner.cycles)
        if chart.system.has_choices:
            self.facts, self.unfolds_facts = inner.facts, True

    def token(self, word: int, clause: int) -> str:
        assert self._paths
        return self._paths.token(word, Proof(clause, ()))

    def list_proofs(self, node: int, margin: float) -> None:
        self.is_inner = self.inner.has_proofs(node)
        if not self.is_inner:
            self.list_in_python(node)
            return
        self.inner.list_any(node, margin)
        self.next_log = self.inner.next_log
        for log in self.inner.logs:
            self.logs.append(log)

    def open_proof(self, number: int) -> None:
        self.children.clear()
        if self.is_inner:
            self.inner.open_proof(number)
            self.clause = self.inner.clause
            for child in self.inner.children:
                self.children.append(child)
        else:
            self.clause = self.clauses[number]
            for place in range(self.firsts[number], self.firsts[number + 1]):
                self.children.append(self.below[place])

    @hook
    def list_in_python(self, node: int) -> None:
        logs, proof, _ = self._view.proofs(
            Fact(self._chart.item(node)) if node < 0 else self._stretches.get(node, node)
        )
        proofs, firsts, below = list(map(proof, range(len(logs)))), [0], list[int]()
        for _, children in proofs:
            below += map(self._node_of, children)
            firsts.append(len(below))
        self.logs.borrow(list(logs))
        self.clauses.borrow([clause for clause, _ in proofs])
        self.firsts.borrow(firsts)
        self.below.borrow(below)

    def _node_of(self, child: Any) -> int:
        if isinstance(child, Fact):
            return -self._chart.system.number_of(child.item)
        if child not in self._nodes:
            node = self._nodes[child] = self._chart.new_node((POSITION, -1 - len(self._nodes)))
            self._stretches[node] = child
        return self._nodes[child]
