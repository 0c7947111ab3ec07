"""An attribute that is computed when it is first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Acts as `functools.cached_property`, but with no lock.

    In Python 3.11 that has one for all instances, which is slow, and which a fork can leave held for ever.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        # Where two threads compute it at once, both get the first value. Machine code may hold addresses in that.
        value: T = instance.__dict__.setdefault(self._name, self._compute(instance))
        return value
