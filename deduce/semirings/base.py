"""What a semiring supplies."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import reduce
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar

from deduce.errors import DeduceError
from deduce.model.weights import WIDE, from_log, log_of

V = TypeVar("V")
_NUMBERS, _SEQUENCES = (float, int), (tuple, list)  # a union would be made anew for each fact

# For each unknown, the terms whose sum it equals: a coefficient times some of the unknowns.
Equations = Sequence[Sequence[tuple[V, Sequence[int]]]]


class Weighed(NamedTuple, Generic[V]):
    """What a semiring makes of a weight.

    The score guides the search, and more is better. Viterbi and inside read it as a natural log, so it also gives
    the trees and the posterior.
    """

    score: float
    value: V


class Semiring(Generic[V]):
    """A sum and a product over any values. The product must commute, since the planner reorders factors.

    `weight` turns a written weight, a float, into a value. If it has a second parameter, that is given the grammar's
    `Rule`, or the fact as a tuple of its name and arguments, or else None. `star(x)` is `one + x + x*x + …`, and is
    needed only if a cycle lies in a proof of the goal. `log` gives a result's `log_value`. `times` never sees zero: an
    item that is not proved takes part in no product.
    """

    # Semirings of one scale keep the same facts and give them the same scores. A user's has none.
    scale: str | None = None
    sees_sources = False  # its `weight` takes what is weighed, too
    sign = 1  # an array's entry times this is its score

    def __init__(
        self,
        *,
        zero: V,
        one: V,
        plus: Callable[[V, V], V],
        times: Callable[[V, V], V],
        weight: Callable[..., V],
        star: Callable[[V], V] | None = None,
        log: Callable[[V], float] | None = None,
        name: str = "custom",
    ) -> None:
        self.name, self.zero, self.one, self.plus, self.times = name, zero, one, plus, times
        self.weight, self.star, self.log = weight, star, log

    def __repr__(self) -> str:
        return f"<the {self.name} semiring>"

    def sum(self, values: Iterable[V]) -> V:
        return reduce(self.plus, values, self.zero)

    def product(self, values: Iterable[V]) -> V:
        return reduce(self.times, values, self.one)

    @property
    def proved_in(self) -> "Semiring[Any]":
        """The semiring that the provers are given. Its values are this one's."""
        return self

    def seeing(self, source: object) -> "Semiring[V]":
        """Gives the semiring that weighs this rule of a grammar, or this fact."""
        return self

    def from_written(self, weight: Decimal) -> Weighed[V] | None:
        """Weighs a number from a grammar or a rule file. None means that there is no such fact.

        Raises ValueError, with the cause, if the weight is not allowed.
        """
        value = self.written_value(weight)
        return None if value is self.zero else Weighed(log_of(weight) if weight > 0 else 0.0, value)

    def written_value(self, weight: Decimal | float, *source: object) -> V:
        """Gives a weight's value, or `zero` itself if there is no such fact. Give a source only if it sees them."""
        value = self.weight(float(weight), *source)
        return self.zero if same(value, self.zero) else value

    def merged(self, weights: Sequence[Decimal]) -> Sequence[Decimal]:
        """The weights whose values add up to that of a grammar's rule that is written with each of these.

        That is their sum, unless they are costs, or the sum would hide a negative one.
        """
        return [reduce(WIDE.add, weights)] if min(weights) >= 0 and not self.reads_costs else weights

    @property
    def reads_costs(self) -> bool:
        """Whether its one is the weight 0 and not the weight 1, so that to add weights would be to multiply values."""
        return self.scale is None and not same(self.weight(1.0), self.one) and same(self.weight(0.0), self.one)

    def from_log(self, log_weight: float) -> V:
        """The value of a positive weight, given its natural log."""
        return self.weight(float(from_log(log_weight)))

    def shown(self, value: V) -> Any:
        """The value as the user sees it."""
        return value

    def checked(self, value: V) -> V:
        """Raises DeduceError for a value that stands for a failure."""
        return value

    def solve_cycle(self, equations: Equations[V]) -> list[V]:
        """The least solution of equations in which every unknown is provable and depends on every other."""
        from deduce.semirings.newton import settled_solution

        return settled_solution(equations, self)


def same(a: Any, b: Any, tolerance: float = 0.0) -> bool:
    """Whether two values are equal, with any floats in them equal to a tolerance, which allows for logs that cancel."""
    if isinstance(a, _NUMBERS) and isinstance(b, _NUMBERS) and (isinstance(a, float) or isinstance(b, float)):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance * 1e-6)
    if hasattr(a, "tolist") and hasattr(b, "tolist"):  # NumPy's == gives an array
        return same(a.tolist(), b.tolist(), tolerance)
    if isinstance(a, _SEQUENCES) and isinstance(b, _SEQUENCES):
        return len(a) == len(b) and all(map(same, a, b, repeat(tolerance)))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key], tolerance) for key in a)
    return bool(a == b)


def no_star(semiring: Semiring[Any]) -> DeduceError:
    return DeduceError(f"a cycle lies in a proof of the goal, and the {semiring.name} semiring has no star to sum it")
