"""The entropy of the proofs of single items, in nats: that of the choice of a last step, and then its children's."""

import math
from collections.abc import Iterator, Sequence

from deduce.forest.entropy import entropy_of_choice
from deduce.model.weights import log_of
from deduce.provers.common.chart import Chart, Node
from deduce.provers.common.refined import DecimalSums
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.common.unfolded import Fact, Unfolded
from deduce.provers.reference.chart import PythonChart
from deduce.search.policy import Policy
from deduce.semirings import INSIDE
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs


def entropies(chart: Chart, system: System, nodes: Sequence[Node]) -> list[float]:
    """The chart is under inside. An entropy is infinite if the proofs have no total weight, or no mean size."""
    unfolded, decimals = Unfolded(chart, system, INSIDE), None
    totals = unfolded.values(nodes)

    def terms(node: Node) -> Iterator[tuple[float, Sequence[Node]]]:
        nonlocal decimals
        logs, proof, _ = unfolded.proofs(node)
        if not all(map(math.isfinite, logs)):
            decimals = decimals or DecimalSums(unfolded, system.decimal_weights())
            logs = list(map(log_of, decimals.weights_of_proofs(node)))
        if choice := entropy_of_choice(logs):
            yield math.log(choice), ()
        total = INSIDE.sum(logs)
        for number, log in enumerate(logs):
            yield from ((log - total, (child,)) for child in proof(number).children)

    sums = sum_proofs(
        [node for node, total in zip(nodes, totals, strict=True) if total < math.inf], terms, ROUGH_INSIDE
    )
    return [math.exp(sums.get(node, math.inf)) for node in nodes]


def fact_entropies(system: System) -> list[float]:
    """Gives that of each fact in the system's list. One whose total floats could not give has an infinite one."""
    chart = PythonChart(system, Sentence(system, (), ""), INSIDE, Policy())
    has_choices = [fact for fact in system.fact_list if fact in system.repeated or fact in system.static.chart.scores]
    found = dict(zip(has_choices, entropies(chart, system, list(map(Fact, has_choices))), strict=True))
    return [found.get(fact, 0.0) for fact in system.fact_list]
