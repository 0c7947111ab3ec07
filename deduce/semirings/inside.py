"""The total weight of all proofs. Values are natural logs, so that none underflows.

NaN stands for a sum that floats cannot give to nine digits. It is then taken again in decimals.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from deduce.model.weights import from_log
from deduce.semirings.base import Equations, Semiring
from deduce.semirings.builtin import BuiltIn
from deduce.semirings.newton import Diverges, Newton
from deduce.semirings.viterbi import gains_of

# A cycle this near to weight one has weight one, as when thirds are written to 15 places.
UNIT_CYCLE = 1e-13
# At a double root Newton's steps only halve, and near 1e-8 they drown in rounding.
_LAST_STEP, STEP_AT_EDGE, _STEP_OF_DOUBT = 5e-8, 3e-7, 1e-4
# A cycle this near to weight one magnifies the rounding of its weight to 1e-10.
NEAREST_CYCLE = 2**-20
_ROUNDING = 4e-16
SAME_LOG = 1e-10  # provers agree on a proof's log weight to better than this


def log_add(a: float, b: float) -> float:
    if a < b:
        a, b = b, a
    return a if b == -math.inf or a == math.inf else a + math.log1p(math.exp(b - a))


def sum_of_loop(loop: float, gains: float, nearest: float) -> float:
    """The log of the sum over going round a loop any number of times.

    It is NaN if the loop is so near to weight one that the rounding of its log would show. `gains` is as for
    `cycle_noise`, and `nearest` says how near that is when there are none.
    """
    if loop < -nearest * (1 + gains):
        return -math.log(-math.expm1(loop))
    return math.inf if loop >= _ROUNDING * gains - UNIT_CYCLE else math.nan


def _star(loop: float, margin: float = UNIT_CYCLE) -> float:
    if loop >= -margin:
        raise Diverges
    return -math.log(-math.expm1(loop))


def _logs(values: Sequence[float | None]) -> list[float]:
    return [-math.inf if value is None else value for value in values]


class _InDoubt(Exception):
    """A star raises this where floats cannot give the sum its digits."""


def _solve_cycle(equations: Equations[float], *, may_doubt: bool = True) -> list[float]:
    diverged, in_doubt = [math.inf] * len(equations), [math.nan] * len(equations)
    coefficients = [coefficient for terms in equations for coefficient, _ in terms]
    if math.inf in coefficients:
        return diverged
    if any(map(math.isnan, coefficients)):
        return in_doubt
    point, step, size, gains = diverged, diverged, math.inf, gains_of(equations)

    def star(loop: float) -> float:
        # Towards a double root the loops near one as the steps shrink, which `_edge` deals with.
        if may_doubt and size > _STEP_OF_DOUBT and math.isnan(sum_of_loop(loop, gains, NEAREST_CYCLE * min(size, 1))):
            raise _InDoubt
        return _star(loop)

    try:
        for point, step in (map(_logs, pair) for pair in Newton(equations, INSIDE, star).iterates()):
            size, previous = max(math.exp(d - x) for d, x in zip(step, point, strict=True) if x > -math.inf), size
            if size < _LAST_STEP:
                return _edge(equations, point, step) if size > 0.4 * previous else point
    except Diverges:
        return _edge(equations, point, step) if size < STEP_AT_EDGE else diverged
    except _InDoubt:
        return in_doubt
    return point


def _edge(equations: Equations[float], point: list[float], step: list[float]) -> list[float]:
    """A double root is where the Jacobian's cycles reach weight one, and that can be found to full precision."""
    star: Callable[[float], float] = partial(_star, margin=0.0)
    newton, short, far, beyond = Newton(equations, INSIDE, star), 0.0, 4.0, point
    for _ in range(32):
        middle = (short + far) / 2
        moved = [log_add(x, d + math.log(middle)) for x, d in zip(point, step, strict=True)]
        try:
            newton.solve_linear(moved, moved)
            short = middle
        except Diverges:
            far, beyond = middle, moved
    return beyond


INSIDE: BuiltIn[float] = BuiltIn(
    name="inside",
    summary="The total weight of all proofs.",
    zero=-math.inf,
    one=0.0,
    plus=log_add,
    times=operator.add,
    from_log=float,
    log=float,
    shown=from_log,
    solve_cycle=_solve_cycle,
)


class _Rough(Semiring[float]):
    def solve_cycle(self, equations: Equations[float]) -> list[float]:
        return _solve_cycle(equations, may_doubt=False)


# The same sums with no NaN, for equations that turn round those of a chart whose own sums were not in doubt.
ROUGH_INSIDE = _Rough(zero=INSIDE.zero, one=INSIDE.one, plus=log_add, times=operator.add, weight=math.log)
