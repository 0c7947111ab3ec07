"""A lattice's chart in which each stretch of path behind a word or an ending is a proof of its own."""

from collections.abc import Sequence
from typing import Any

from deduce.lattice.stretches import Packing, Stretches
from deduce.provers.common.chart import Chart, Node, Proof, Proofs
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.unfolded import ChartView
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD

_NO_LABEL = (-1,)  # no tree shows a stretch


class EveryPath(ChartView):
    """The chart is under Viterbi. A word has a proof for each token that it stands for, numbered as `token` reads."""

    def __init__(self, chart: Chart, sentence: Sentence) -> None:
        super().__init__(chart)
        self._readings = sentence.readings(Packing())

    def token(self, word: Node, proof: Proof) -> str:
        return self._readings(self._chart.item(word))[proof.clause][0]

    def values(self, nodes: Sequence[Node]) -> list[Any]:
        return [node.score if isinstance(node, Stretches) else self._chart.values([node])[0] for node in nodes]

    def proofs(self, node: Node) -> Proofs:
        if self._is_proved(node):
            return self._chart.proofs(node)
        if isinstance(node, Stretches):
            ways = node.ways
        else:
            ways = tuple((behind.score, (behind,)) for _, behind in self._readings(self._chart.item(node)))
        return Proofs([score for score, _ in ways], lambda k: Proof(k, list(ways[k][1])), lambda k: ())

    def item(self, node: Node) -> Item:
        return (POSITION, 0) if isinstance(node, Stretches) else self._chart.item(node)

    def label(self, node: Node) -> Item:
        return _NO_LABEL if isinstance(node, Stretches) else self._chart.label(node)

    def _is_proved(self, node: Node) -> bool:
        return not isinstance(node, Stretches) and self._chart.label(node)[0] not in (WORD, FINAL)
