"""Proves all that follows from some facts, by the reference prover's joins, and keeps every step."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence

from deduce.provers.common.store import Store
from deduce.provers.common.terms import Terms
from deduce.provers.reference.matching import Matcher, instance
from deduce.rules.clauses import Item
from deduce.rules.joins import Join
from deduce.rules.plan import Stratum

Step = tuple[int, tuple[Item, ...]]  # a clause's number and its factors


class TooLarge(Exception):
    """The work would pass its budget, which says nothing against the rules."""


class Endless(Exception):
    """The rules go on making items, each from the one before. The message is the name of the last rule."""


class Closure:
    """`steps` has the items in the order in which they were found. The first step of each uses only earlier ones.

    Budgets count steps of joining and not seconds, so a seed gives the same trials on every machine.
    """

    def __init__(
        self, stratum: Stratum, inputs: Sequence[Store], constants: Mapping[int, Sequence[int]], terms: Terms
    ) -> None:
        self.steps: dict[Item, dict[Step, None]] = {}
        self._stratum, self._chart = stratum, Store()
        stores = [self._chart if number in stratum.derived else store for number, store in enumerate(inputs)]
        self._matcher = Matcher(stores, constants, terms)
        self._pending: deque[tuple[Item, int, Join]] = deque()

    @property
    def work(self) -> int:
        return self._matcher.steps_taken

    def run(self, budget: int, deepest: int | None = None, keeps: Callable[[Item], bool] | None = None) -> None:
        """Goes depth first if a depth is given, so that a chain with no end is followed and not just begun.

        Nothing follows from an item that `keeps` refuses.
        """
        for stage in range(self._stratum.last_stage + 1):
            self._run_stage(stage, budget, deepest, keeps)

    def _run_stage(self, stage: int, budget: int, deepest: int | None, keeps: Callable[[Item], bool] | None) -> None:
        for join in self._stratum.joins(stage):
            self._fire(join, (), 0, budget)
        while self._pending:
            item, depth, origin = self._pending.popleft() if deepest is None else self._pending.pop()
            if deepest is not None and depth > deepest:
                raise Endless(origin.clause.name)
            if keeps and not keeps(item):
                continue
            self._chart.add(item, 0.0)
            for join in self._stratum.joins(stage, item[0]):
                self._fire(join, item, depth + 1, budget)

    def _fire(self, join: Join, trigger: Item, depth: int, budget: int) -> None:
        clause, matcher, steps = join.clause, self._matcher, self.steps
        for values in matcher.solutions(join, trigger):
            if (head := instance(clause.head, values)) not in steps:
                steps[head] = {}
                self._pending.append((head, depth, join))
            steps[head][clause.number, tuple([instance(factor, values) for factor in clause.factors])] = None
            if matcher.steps_taken > budget:
                break
        if matcher.steps_taken > budget:
            raise TooLarge
