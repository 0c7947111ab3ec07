"""The agenda algorithm: pop an item, put it in the chart, and push what follows from it.

The agenda decides which items exist. What they are worth is summed afterwards, over the proofs that use
only those items. So each item is popped once, in any order and through any cycle.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import add

from deduce.provers.common.chart import Action, Stats
from deduce.provers.common.store import Store
from deduce.provers.common.terms import Terms
from deduce.provers.reference.agenda import Agenda, Origin
from deduce.provers.reference.matching import Matcher, instance
from deduce.rules.clauses import Item, Relation
from deduce.rules.joins import Join
from deduce.rules.plan import Stratum
from deduce.search.policy import TIE_MARGIN, Policy
from deduce.search.priorities import Ranking
from deduce.semirings.base import Semiring, V
from deduce.semirings.sums import sum_proofs
from deduce.semirings.viterbi import improves
from deduce.support import clock

_BYTES_FOR_AN_ITEM = 700


class OverBudget(Exception):
    """The job is larger than the caller was willing to give to Python."""


class Deduction:
    """One run of one stratum. `inputs` has the store of each relation that the stratum only reads."""

    def __init__(
        self,
        stratum: Stratum,
        relations: Sequence[Relation],
        inputs: Sequence[Store],
        constants: Mapping[int, Sequence[int]],
        terms: Terms,
        policy: Policy,
        ranking: Ranking,
    ) -> None:
        self.stratum, self.chart, self.stats = stratum, Store(), Stats()
        self.matcher = Matcher(
            [self.chart if r in stratum.derived else s for r, s in enumerate(inputs)], constants, terms
        )
        self.agenda = Agenda(policy, ranking, self.stats)
        self.scores_are_final = True  # no item got a better proof after it was popped
        self._relations, self._policy, self._most_items = relations, policy, policy.most_items(_BYTES_FOR_AN_ITEM)
        self._booleans: list[Item] = []  # these have no cost, and are popped first
        self._budget = math.inf

    def run(self, goal: Item | None = None, budget: float = math.inf) -> None:
        agenda, policy, stats, stage = self.agenda, self._policy, self.stats, -1
        self._budget = budget
        last_pop, last_priority = math.inf, -math.inf
        while self._booleans or not agenda or stats.pops < last_pop or agenda.best_priority < last_priority:
            if not self._booleans and not agenda:
                if (stage := stage + 1) > self.stratum.last_stage:
                    break
                for join in self.stratum.joins(stage):
                    self._push_heads(join)
                continue
            if self._booleans:
                item, score = self._booleans.pop(), 0.0
                agenda.record(Action.POP, item, score, -math.inf)
            else:
                priority = agenda.best_priority
                if not (popped := agenda.pop()):
                    continue
                item, score = popped
                if item == goal:
                    last_pop = policy.overparse * (stats.pops + 1)
                    if policy.first_is_best:
                        last_priority = priority + TIE_MARGIN  # proofs that tie must be in the chart too
            stats.pops += 1
            self.chart.add(item, score)
            for join in self.stratum.joins(stage, item[0]):
                self._push_heads(join, item)
            clock.check()
            if self.matcher.steps_taken > budget:
                raise OverBudget

    def _push_heads(self, join: Join, trigger: Item = ()) -> None:
        clause, agenda, stores = join.clause, self.agenda, self.matcher.stores
        for values in self.matcher.solutions(join, trigger):
            head, factors = instance(clause.head, values), tuple([instance(f, values) for f in clause.factors])
            # `sum` compensates for rounding in later Pythons, and would then differ from native code.
            score, origin = reduce(add, [stores[f[0]].scores[f] for f in factors], 0.0), (clause.number, factors)
            if is_new := agenda.discover(head):
                self.stats.items += 1
                self.check_items(self.stats.items, clause.name)
                if self.matcher.steps_taken > self._budget:  # one join may have very many solutions
                    raise OverBudget
            if self._relations[head[0]].boolean:
                if is_new:
                    self._booleans.append(head)
                    self.stats.pushes += 1
                    agenda.record(Action.PUSH, head, score, -math.inf, origin)
            elif head not in self.chart.scores:
                agenda.offer(head, score, origin)
            else:
                is_late = improves(score, self.chart.scores[head])
                self.scores_are_final &= not is_late
                agenda.record(Action.LATE if is_late else Action.LOSE, head, score, math.nan, origin)

    def check_items(self, count: int, rule: str | None = None) -> None:
        if count > self._most_items:
            raise self._policy.past_limit(count, rule)

    def proofs(self, item: Item) -> Iterator[Origin]:
        for join in self.stratum.proofs.get(item[0], ()):
            for values in self.matcher.solutions(join, item):
                yield join.clause.number, tuple([instance(factor, values) for factor in join.clause.factors])

    def sums(self, roots: Iterable[Item], semiring: Semiring[V], fact: Callable[[Item], V]) -> dict[Item, V]:
        """The value of the roots and of each item in their proofs, given the value of each fact."""
        derived = self.stratum.derived

        def terms(item: Item) -> Iterator[tuple[V, list[Item]]]:
            for _, factors in self.proofs(item):
                coefficient = semiring.product(fact(f) for f in factors if f[0] not in derived)
                yield coefficient, [f for f in factors if f[0] in derived]

        return sum_proofs(roots, terms, semiring)
