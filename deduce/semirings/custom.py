"""A user's own semiring, with errors that name their cause.

Provers sum some cycles before they know whether the goal needs them. So a sum that cannot be taken is a NaN, in
any semiring, which spreads to all that depends on it and is an error only if it reaches an answer.
"""

import copy
import inspect
import math
import reprlib
import traceback
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from typing import Any

from deduce.errors import DeduceError, LimitError
from deduce.semirings.base import Equations, Semiring, no_star
from deduce.support import clock

# Compiled code can say no more about a failure than the sign of its NaN does.
NO_STAR = math.copysign(math.nan, -1)
_REPEATED = ("plus", "times", "star")  # a proof may need any number of calls to these


class _Unsummed(float):
    error: DeduceError


class Guarded(Semiring[Any]):
    """The same as `own`, except that a failure in one of its functions is a DeduceError."""

    def __init__(self, own: Semiring[Any], name: str) -> None:
        self.own = own
        functions = {role: _guard(role, getattr(own, role)) for role in ("plus", "times", "weight", "star", "log")}
        super().__init__(name=name, zero=own.zero, one=own.one, **functions)
        self.sees_sources = _needs_two_arguments(own.weight)
        self._own_weight = self.weight
        if self.sees_sources:
            self.weight = lambda weight, source=None: self._own_weight(weight, source)

    def seeing(self, source: object) -> Semiring[Any]:
        if not self.sees_sources:
            return self
        other = copy.copy(self)
        other.weight = lambda weight: self._own_weight(weight, source)
        return other

    def written_value(self, weight: Decimal | float, *source: object) -> Any:
        try:
            return super().written_value(weight, *source)
        except DeduceError:
            if weight:
                raise
            return self.zero  # as with a logarithm, which has no value at 0

    @cached_property
    def reads_costs(self) -> bool:
        try:
            return super().reads_costs
        except DeduceError:
            return False

    def solve_cycle(self, equations: Equations[Any]) -> list[Any]:
        for terms in equations:
            for coefficient, _ in terms:
                if _is_nan(coefficient):
                    return [coefficient] * len(equations)
        try:
            return super().solve_cycle(equations)
        except LimitError:
            raise
        except DeduceError as error:
            unsummed = _Unsummed(math.nan if self.star else NO_STAR)
            unsummed.error = error
            return [unsummed] * len(equations)

    def checked(self, value: Any) -> Any:
        if not _is_nan(value):
            return value
        if isinstance(value, _Unsummed):
            raise value.error
        if math.copysign(1, value) < 0:
            raise no_star(self)
        raise DeduceError(f"the {self.name} semiring failed or gave nan; --engine python will say where")


def guarded(semiring: Semiring[Any]) -> Semiring[Any]:
    from deduce.semirings import SEMIRINGS

    # Results are worded by the semiring's name, so it must not pass for a built-in one.
    return Guarded(semiring, f"custom {semiring.name}" if semiring.name in SEMIRINGS else semiring.name)


def _needs_two_arguments(function: Callable[..., Any]) -> bool:
    """A parameter that has a default does not count, since `round` and NumPy's functions have such."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 2


def _guard(role: str, function: Callable[..., Any] | None) -> Any:
    def call(*arguments: Any) -> Any:
        for argument in arguments:
            if _is_nan(argument):
                return argument
        if role in _REPEATED:
            clock.check()
        try:
            value = function(*arguments)  # type: ignore[misc]
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            place = f"{frames[0].filename}:{frames[0].lineno}: " if frames else ""
            raise DeduceError(f"{place}{_call(role, arguments)} failed: {type(error).__name__}: {error}") from error
        if _is_nan(value):
            raise DeduceError(f"{_call(role, arguments)} gave nan")
        return value

    return None if function is None else call


def _call(role: str, arguments: tuple[Any, ...]) -> str:
    return f"the semiring's {role}({', '.join(map(reprlib.repr, arguments))})"


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
