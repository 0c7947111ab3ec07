"""Finds an entry that is NaN or +inf and lies in a proof of the goal. Anywhere else, such an entry does no harm."""

from collections.abc import Callable, Sequence

import numpy as np

from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError
from deduce.rules.plan import Plan

_HUGE = 1e300  # a score that shows in any proof that has it

Solve = Callable[[Sequence[Array]], Array]


def refuse_bad_entries(plan: Plan, arrays: Sequence[Array], best: Solve, log_count: Solve) -> None:
    """Raises DeduceError if there is one. The functions give each input's answer for other arrays of these shapes.

    To the provers a bad entry is no fact. So the suspects are made facts of a huge score, to see if anything changes.
    """
    if all(array.dtype == bool or array.max(initial=0) < np.inf for array in arrays):
        return
    suspects = [np.zeros(0, int) if a.dtype == bool else np.flatnonzero(~(a < np.inf)) for a in arrays]
    plain = [a if a.dtype == bool else np.where(np.isfinite(a), 0.0, -np.inf) for a in arrays]
    tested = {p.relation for clause in plan.dynamic.clauses for p in (*clause.conditions, *clause.negations)}
    is_tested = any(relation in tested and len(own) for relation, own in zip(plan.arrays, suspects, strict=True))
    solvers = [lambda given: best(given) > _HUGE / 2, *[log_count] * is_tested]
    before = [solve(plain) for solve in solvers]

    def matter(count: int) -> bool:
        """Says whether the first so many suspects change an answer."""
        trials = []
        for score in _HUGE, 0.0:
            trials.append(changed := [array.copy() for array in plain])
            for array, own, earlier in zip(changed, suspects, np.cumsum([0, *map(len, suspects)]), strict=False):
                array.flat[own[: max(0, count - earlier)]] = score
        return any((solve(trial) != old).any() for solve, trial, old in zip(solvers, trials, before, strict=False))

    harmless, harmful = 0, sum(map(len, suspects))
    if not matter(harmful):
        return
    while harmful - harmless > 1:
        middle = (harmless + harmful) // 2
        harmless, harmful = (harmless, middle) if matter(middle) else (middle, harmful)
    for declared, array, own in zip(plan.arrays.values(), arrays, suspects, strict=True):
        if harmless < len(own):
            index = ", ".join(map(str, np.unravel_index(own[harmless], array.shape)))
            raise DeduceError(
                f"{declared.name}[{index}] is {array.flat[own[harmless]]}, and a proof of the goal uses it; "
                "-inf stands for an entry that is not there"
            )
        harmless -= len(own)
