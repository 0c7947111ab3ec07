"""The Python prover's chart for one sentence. Its nodes are the items themselves."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from deduce.provers.common.chart import Chart, Namer, OutsideWeights, Proof, Proofs
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.common.terms import Terms
from deduce.provers.reference.deduction import Deduction, OverBudget
from deduce.provers.reference.outside import ListedOutside
from deduce.rules.clauses import Item, label_of
from deduce.rules.inputs import POSITION
from deduce.search.policy import Policy
from deduce.search.priorities import Ranking
from deduce.semirings import INSIDE, VITERBI, Semiring
from deduce.semirings.base import Equations

_PRODUCTS_IN_A_STEP = 10


class _Budgeted(Semiring[float]):
    """The inside semiring, but for a cycle that would take as long to solve as this many steps of joining."""

    def __init__(self, budget: float) -> None:
        super().__init__(zero=INSIDE.zero, one=INSIDE.one, plus=INSIDE.plus, times=INSIDE.times, weight=math.log)
        self._budget = budget

    def solve_cycle(self, equations: Equations[float]) -> list[float]:
        if len(equations) * sum(map(len, equations)) > _PRODUCTS_IN_A_STEP * self._budget:
            raise OverBudget
        return INSIDE.solve_cycle(equations)


class PythonChart(Chart):
    """Proves the sentence when it is made. Raises OverBudget after `budget` steps of joining."""

    engine = "python"

    def __init__(
        self, system: System, sentence: Sentence, semiring: Semiring[Any], policy: Policy, budget: float = math.inf
    ) -> None:
        plan, goal = system.plan, (system.plan.goal,)
        self._semiring, self._relations, self._length = semiring, plan.relations, sentence.length
        self._static, self._values = system.values(semiring), sentence.values(semiring)
        ranking = Ranking(policy, plan.relations, system.symbols, sentence.length)
        deduction = Deduction(
            plan.dynamic,
            plan.relations,
            system.stores(sentence),
            system.constants,
            Terms(system.terms),
            policy,
            ranking,
        )
        deduction.run(goal, budget)
        self._deduction, self.stats, self.events = deduction, deduction.stats, deduction.agenda.events
        self.goal = goal if goal in deduction.chart.scores else None
        self.ran_to_the_end = not deduction.agenda
        may_gain = system.gains_weight or sentence.gains_weight  # only a solver can tell a small gain from rounding
        if semiring is VITERBI and deduction.scores_are_final and not self.stats.pruned and not may_gain:
            self._values |= deduction.chart.scores
        if semiring is INSIDE and self.goal and budget < math.inf:
            self._values |= deduction.sums([goal], _Budgeted(budget), self._value)

    @property
    def steps_taken(self) -> int:
        return self._deduction.matcher.steps_taken

    def values(self, nodes: Sequence[Item]) -> list[Any]:
        missing = [node for node in nodes if node not in self._values]
        self._values |= self._deduction.sums(missing, self._semiring, self._value)
        return [self._values[node] for node in nodes]

    def _value(self, item: Item) -> Any:
        return self._values[item] if item in self._values else self._static[item]

    def proofs(self, node: Item) -> Proofs:
        found, static = list(self._deduction.proofs(node)), self._static
        return Proofs(
            [sum(map(self._value, factors), 0.0) for _, factors in found],
            lambda k: Proof(found[k][0], [f for f in found[k][1] if f not in static and f[0] != POSITION]),
            lambda k: [f for f in found[k][1] if f in static],
        )

    def outside(self) -> OutsideWeights:
        return ListedOutside(self, self._relations, self._length)

    def nodes(self, relation: int, name: Namer | None = None) -> Iterable[Item]:
        items = self._deduction.matcher.stores[relation].items(relation)
        return [item for item in items if name is None or name(self.label(item)) is not None]

    def term(self, code: int) -> Item:
        return self._deduction.matcher.terms[code]

    def item(self, node: Item) -> Item:
        return node

    def label(self, node: Item) -> Item:
        return label_of(node, self._relations)
