"""Proves what needs no sentence, once for a system: in Python, or in machine code if there is much of it."""

import math
from typing import TYPE_CHECKING

from deduce.errors import LimitError
from deduce.provers.common.store import Store
from deduce.provers.reference.deduction import Deduction, OverBudget
from deduce.rules.clauses import Item
from deduce.rules.plan import Plan
from deduce.search.policy import Policy
from deduce.search.priorities import Ranking
from deduce.semirings import VITERBI
from deduce.support.limits import Limits

if TYPE_CHECKING:
    from deduce.provers.common.system import System

_PYTHON_STEPS = 100_000  # of joins. So many take about as long as compiling the rules does


def proved(system: "System", policy: Policy) -> tuple[Deduction, bool]:
    """Also says whether that took machine code. The choice is the same in every run, and so is the items' order."""
    try:
        with Limits(policy.deadline.anew(), policy.max_items, policy.max_memory).applied():
            try:
                return _in_python(system, policy), False
            except OverBudget:
                return _in_machine_code(system, policy), True
    except LimitError as error:
        raise LimitError(f"proving what needs no sentence {error}") from None


def unstarted(system: "System", policy: Policy) -> Deduction:
    relations, facts = system.plan.relations, Store() if system.is_in_columns else system.facts
    ranking, stores = Ranking(policy, relations, system.symbols, 0), [facts] * len(relations)
    return Deduction(system.plan.static, relations, stores, system.constants, system.terms, policy, ranking)


def weighted_items(deduction: Deduction, plan: Plan) -> list[Item]:
    return [item for item in deduction.chart.scores if not plan.relations[item[0]].boolean]


def _in_python(system: "System", policy: Policy) -> Deduction:
    """Only Python can give new terms the system's own codes."""
    deduction, plan = unstarted(system, policy), system.plan
    has_terms = any(clause.structures for clause in plan.static.clauses)
    deduction.run(budget=math.inf if has_terms else _PYTHON_STEPS)
    if not deduction.scores_are_final:
        weighted = weighted_items(deduction, plan)
        deduction.chart.scores |= deduction.sums(weighted, VITERBI, system.facts.scores.__getitem__)
    return deduction


def _in_machine_code(system: "System", policy: Policy) -> Deduction:
    """Gives a deduction that has never run, but can list the proofs of the items that are put in its chart."""
    from deduce.provers.agenda.static import proved_items, static_chart

    deduction, chart = unstarted(system, policy), static_chart(system, VITERBI)
    deduction.check_items(chart.stats.items)
    for item, score in proved_items(chart):
        deduction.chart.add(item, score)
    return deduction
