"""Compiles the functions that users write: priorities, and semirings over floats."""

import inspect
import math
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from deduce.errors import NotCompilable
from deduce.model.symbols import FIRST_SYMBOL, plain_text
from deduce.native.arithmetic import ABSENT, ONE, PLUS, STAR
from deduce.prover.system import System
from deduce.search.policy import OwnPriority
from deduce.semirings import Semiring
from deduce.semirings.custom import NO_STAR, Guarded
from deduce.support import clock


class OwnFunctions:
    """Each is compiled when it is first asked for."""

    def __init__(self, system: System) -> None:
        self._system, self._lock = system, threading.Lock()
        self._compiled: dict[object, Any] = {}

    def address(self, own: Semiring[Any] | OwnPriority) -> int:
        """Raises NotCompilable."""
        if isinstance(own, Semiring):
            self._system.values(own)  # these run the user's code, so the clock must not stand still for them
        with clock.paused(), self._lock:
            if own not in self._compiled:
                system = self._system
                self._compiled[own] = _semiring(own, system) if isinstance(own, Semiring) else _priority(own, system)
        return int(self._compiled[own].address)


def _priority(function: OwnPriority, system: System) -> Any:
    """A C function of a relation's number and a label's code. It returns NaN where the user's fails."""
    relations = np.array([relation.name for relation in system.plan.relations])
    labels = np.array(["", *map(plain_text, system.symbols.symbols)])

    def build() -> Any:
        own = _jitted(function)

        def priority(relation: int, code: int, start: int, end: int, cost: float, length: int) -> float:
            label = labels[code - FIRST_SYMBOL + 1 if 0 <= code - FIRST_SYMBOL < len(labels) - 1 else 0]
            try:
                return float(own(str(relations[relation]), str(label), start, end, cost, length))
            except Exception:
                return math.nan

        return numba.cfunc("f8(i8, i8, i8, i8, f8, i8)")(priority)

    return _compiled(build, "the priority function")


def _semiring(semiring: Semiring[Any], system: System) -> Any:
    """A C function for all its operations. NaN marks a value that Python must work out, or explain."""
    own, one = semiring.own if isinstance(semiring, Guarded) else semiring, semiring.one
    has_float_units = all(isinstance(unit, float) or type(unit) is int for unit in (semiring.zero, one))
    values = [value for value in system.values(semiring).values() if value is not one]
    if not has_float_units or not all(isinstance(value, float) for value in values or [one]):
        raise NotCompilable(f"the values of the {semiring.name} semiring are not floats")

    def build() -> Any:
        plus, times = _jitted(own.plus), _jitted(own.times)
        star, has_star = _jitted(own.star or (lambda loop: loop)), own.star is not None

        def operate(operation: int, a: float, b: float) -> float:
            if operation == ONE or (operation == STAR and a == ABSENT):
                return float(one)
            if operation == PLUS and (a == ABSENT or b == ABSENT):
                return b if a == ABSENT else a
            if math.isnan(a) or math.isnan(b):
                return a if math.isnan(a) else b
            if operation == STAR and not has_star:
                return NO_STAR
            try:
                value = float(star(a) if operation == STAR else plus(a, b) if operation == PLUS else times(a, b))
            except Exception:
                return math.nan
            return math.fabs(value) if math.isnan(value) else value

        return numba.cfunc("f8(i8, f8, f8)")(operate)

    return _compiled(build, f"the {semiring.name} semiring")


def _jitted(function: Callable[..., Any]) -> Any:
    """Built-ins such as `max` are known to Numba as they are."""
    return numba.njit(function) if inspect.isfunction(function) else function


def _compiled(build: Callable[[], Any], what: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return build()
    except Exception as error:  # Numba's errors have no one base class
        lines = [line.strip() for line in str(error).splitlines() if line.strip() and "Failed in" not in line]
        raise NotCompilable(f"Numba cannot compile {what}: {lines[0] if lines else error!r}") from error
