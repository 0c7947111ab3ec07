"""An attribute, and a mapping, that are computed when they are first read."""

from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from typing import Any, Generic, TypeVar

T = TypeVar("T")
K = TypeVar("K")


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


class LazyMapping(Mapping[K, T]):
    """Reads as the dict that a subclass makes."""

    def _made(self) -> dict[K, T]:
        raise NotImplementedError

    @lazy
    def _dict(self) -> dict[K, T]:
        return self._made()

    def __len__(self) -> int:
        return len(self._dict)

    def __iter__(self) -> Iterator[K]:
        return iter(self._dict)

    def __getitem__(self, key: K) -> T:
        return self._dict[key]

    def items(self) -> ItemsView[K, T]:
        return self._dict.items()

    def values(self) -> ValuesView[T]:
        return self._dict.values()

    def __or__(self, other: Mapping[Any, Any]) -> dict[Any, Any]:
        return {**self._dict, **other}

    def __ror__(self, other: Mapping[Any, Any]) -> dict[Any, Any]:
        return {**other, **self._dict}

    def __repr__(self) -> str:
        return repr(self._dict)
