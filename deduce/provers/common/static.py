"""Proves what needs no sentence, once for a system: in Python, or in machine code if there is much of it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from deduce.errors import LimitError
from deduce.provers.common.store import Store
from deduce.provers.reference.deduction import Deduction, OverBudget
from deduce.rules.clauses import Item
from deduce.rules.plan import Plan
from deduce.search.policy import Policy
from deduce.search.priorities import Ranking
from deduce.semirings import VITERBI, Semiring
from deduce.support.limits import Limits

if TYPE_CHECKING:
    from deduce.provers.common.system import System

_PYTHON_STEPS = 100_000  # of joins. So many take about as long as compiling the rules does


# Gives the value of each item that a system proves with no sentence, by machine code.
Compiled = Callable[["System", Semiring[Any]], dict[Item, Any]]


def proved(system: "System", policy: Policy, compiled: Compiled | None) -> tuple[Deduction, Compiled | None]:
    """Also gives `compiled`, if that was needed. The choice is the same in every run."""
    has_terms = any(clause.structures for clause in system.plan.static.clauses)  # only Python can give them codes
    try:
        with Limits(policy.deadline.anew(), policy.max_items, policy.max_memory).applied():
            if compiled is None or has_terms:
                return _in_python(system, policy, math.inf), None
            try:
                return _in_python(system, policy, _PYTHON_STEPS), None
            except OverBudget:
                return _filled(unstarted(system, policy), compiled(system, VITERBI)), compiled
    except LimitError as error:
        raise LimitError(f"proving what needs no sentence {error}") from None


def unstarted(system: "System", policy: Policy) -> Deduction:
    relations, facts = system.plan.relations, Store() if system.is_in_columns else system.facts
    ranking, stores = Ranking(policy, relations, system.symbols, 0), [facts] * len(relations)
    return Deduction(system.plan.static, relations, stores, system.constants, system.terms, policy, ranking)


def weighted_items(deduction: Deduction, plan: Plan) -> list[Item]:
    return [item for item in deduction.chart.scores if not plan.relations[item[0]].boolean]


def _in_python(system: "System", policy: Policy, budget: float) -> Deduction:
    (deduction := unstarted(system, policy)).run(budget=budget)
    if not deduction.scores_are_final:
        weighted = weighted_items(deduction, system.plan)
        deduction.chart.scores |= deduction.sums(weighted, VITERBI, system.facts.scores.__getitem__)
    return deduction


def _filled(deduction: Deduction, scores: dict[Item, float]) -> Deduction:
    """Though it has never run, it can list the proofs of the items that are put in its chart."""
    deduction.check_items(len(scores))
    for item, score in scores.items():
        deduction.chart.add(item, score)
    return deduction
