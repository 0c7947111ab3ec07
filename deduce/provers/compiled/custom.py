"""Compiles the functions that users write: priorities, and semirings over floats or tuples of them."""

import inspect
import math
import threading
import warnings
from collections.abc import Callable
from itertools import chain
from operator import itemgetter
from typing import Any

import numba
import numpy as np

from deduce.errors import NotCompilable
from deduce.machine.arithmetic import ABSENT, ONE, PLUS, STAR, own_arithmetic
from deduce.machine.encoding import Encoding
from deduce.model.symbols import FIRST_SYMBOL, plain_text
from deduce.provers.common.system import System
from deduce.search.policy import OwnPriority
from deduce.semirings import Semiring
from deduce.semirings.custom import NO_STAR, Guarded
from deduce.support import clock


class OwnFunctions:
    """Each is compiled when it is first asked for, which raises NotCompilable if it cannot be."""

    def __init__(self, system: System) -> None:
        self._system, self._lock = system, threading.Lock()
        self._compiled: dict[object, Any] = {}
        self._encodings: dict[Semiring[Any], Encoding] = {}

    def address(self, priority: OwnPriority) -> int:
        with clock.paused(), self._lock:
            if priority not in self._compiled:
                self._compiled[priority] = _priority(priority, self._system)
        return int(self._compiled[priority].address)

    def encoding(self, semiring: Semiring[Any]) -> Encoding:
        if semiring in self._encodings:
            return self._encodings[semiring]
        system = self._system  # summing its values runs the user's code, so the clock must not stand still for that
        values = system.own_values() if system.is_in_columns else list(system.values(semiring).values())
        with clock.paused(), self._lock:
            if semiring not in self._encodings:
                parts, value_of = _shape_of_values(semiring, values)
                self._compiled[semiring] = function = _semiring(semiring, parts)
                self._encodings[semiring] = Encoding(semiring, own_arithmetic(parts or 1), function.address, value_of)
        return self._encodings[semiring]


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


def _shape_of_values(semiring: Semiring[Any], values: list[Any]) -> tuple[int, Callable[[list[float]], Any]]:
    """Gives the floats in each tuple, or 0 if the values are plain floats; and what makes a value of some floats."""
    one, kind = semiring.one, type(semiring.one)
    parts = len(one) if isinstance(one, tuple) else 0

    def fit(some: list[Any], *, may_be_whole: bool) -> bool:
        if parts and (set(map(type, some)) != {kind} or set(map(len, some)) != {parts}):
            return False
        kinds = set(map(type, chain.from_iterable(some) if parts else some))
        return all(issubclass(own, float) or (may_be_whole and own is int) for own in kinds)

    others = [value for value in values if value is not one] or [one]
    if not fit([semiring.zero, one], may_be_whole=True) or not fit(others, may_be_whole=False):
        raise NotCompilable(f"the values of the {semiring.name} semiring are not floats, nor tuples of floats")
    return parts, getattr(kind, "_make", tuple) if parts else itemgetter(0)


def _semiring(semiring: Semiring[Any], parts: int) -> Any:
    """A C function for all its operations. NaN marks a value that Python must work out, or explain."""
    own, size = semiring.own if isinstance(semiring, Guarded) else semiring, parts or 1
    one = tuple(map(float, semiring.one if parts else [semiring.one]))

    def build() -> Any:
        plus, times = _jitted(own.plus), _jitted(own.times)
        star, has_star = _jitted(own.star or (lambda loop: loop)), own.star is not None
        read, write = _reader_and_writer(type(semiring.one), parts)

        def operate(operation: int, result: Any, a: Any, b: Any) -> None:
            failure = 0.0
            if operation == ONE or (operation == STAR and a[0] == ABSENT):
                for part in range(size):
                    result[part] = one[part]
            elif operation == PLUS and a[0] == ABSENT:
                for part in range(size):
                    result[part] = b[part]
            elif math.isnan(a[0]) or math.isnan(b[0]):
                failure = a[0] if math.isnan(a[0]) else b[0]
            elif operation == STAR and not has_star:
                failure = NO_STAR
            else:
                try:
                    if operation == STAR:
                        write(result, star(read(a)))
                    elif operation == PLUS:
                        write(result, plus(read(a), read(b)))
                    else:
                        write(result, times(read(a), read(b)))
                except Exception:
                    result[0] = math.nan
                for part in range(size):
                    failure = math.nan if math.isnan(result[part]) else failure
            for part in range(size if math.isnan(failure) else 0):
                result[part] = failure

        return numba.cfunc("void(i8, CPointer(f8), CPointer(f8), CPointer(f8))")(operate)

    return _compiled(build, f"the {semiring.name} semiring")


def _reader_and_writer(kind: type, parts: int) -> tuple[Any, Any]:
    """Gives compiled functions that take a value from some floats in memory, and put one there."""
    places = [f"floats[{part}]" for part in range(parts or 1)]
    listed = f"{', '.join(places)}," if parts else places[0]
    value = f"kind({listed})" if hasattr(kind, "_make") else f"({listed})"
    names: dict[str, Any] = {"kind": kind}
    exec(f"def read(floats): return {value}\ndef write(floats, value): {listed} = value", names)
    return numba.njit(names["read"]), numba.njit(names["write"])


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
