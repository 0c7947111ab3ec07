"""Lets the code that a `Code` writes use a `Struct` by the names of its fields, as Python and the routines do.

Reading a field writes a load, and setting one writes a store. A float is a `Vector` of one lane, any other number is
an `Integer`, a struct is a `View`, and a `Vec` is a `Many`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from deduce.machine.code import WORD, Address, Integer, Vector
from deduce.machine.records import FORMATS, Struct, Vec, size_of

Elsewhere = Callable[[], AbstractContextManager[object]]


class View:
    """A struct in memory. The addresses of its lists are loaded `early`, where that is somewhere outside the loops."""

    def __init__(self, kind: type[Struct], start: Address, early: Elsewhere = nullcontext, offset: int = 0) -> None:
        vars(self).update(_kind=kind, _start=start, _early=early, _offset=offset)

    @property
    def address(self) -> Address:
        place: Address = self._start + self._offset
        return place

    def __getattr__(self, name: str) -> Any:
        field = self._kind.FIELDS[name]
        offset = self._offset + field.offset
        if field.kind in FORMATS:
            return _read(field.kind, self._start + offset)
        if not issubclass(field.kind, Vec):
            return View(field.kind, self._start, self._early, offset)
        with self._early():
            return Many(field.kind.ELEMENT, self._start.code.address((self._start + offset).integer()))

    def __setattr__(self, name: str, value: Integer | Vector | int) -> None:
        field = self._kind.FIELDS[name]
        _write(field.kind, self.address + field.offset, value)

    def assign(self, **fields: Integer | Vector | int) -> None:
        for name, value in fields.items():
            setattr(self, name, value)


class Many:
    """Numbers or structs, one after another."""

    def __init__(self, kind: Any, start: Address) -> None:
        self._kind, self.address = kind, start

    def __add__(self, count: Integer | int) -> "Many":
        """Gives those from this one on."""
        return Many(self._kind, self.address + count * size_of(self._kind))

    def __getitem__(self, index: Integer | int) -> Any:
        place = (self + index).address
        return _read(self._kind, place) if self._kind in FORMATS else View(self._kind, place)

    def __setitem__(self, index: Integer | int, value: "Integer | Vector | int | View") -> None:
        if isinstance(value, View):
            (self + index).address.store(value.address.vector(size_of(self._kind) // WORD))
        else:
            _write(self._kind, (self + index).address, value)

    def clear(self, count: Integer) -> None:
        self.address.clear(count * size_of(self._kind))

    @contextmanager
    def each(self, count: Integer) -> Iterator[Any]:
        with self.address.code.loop(0, count - 1) as index:
            yield self[index]


def _read(kind: Any, place: Address) -> Integer | Vector:
    if kind is float:
        return place.vector()
    return place.integer() if kind is int else place.unsigned(size_of(kind))


def _write(kind: Any, place: Address, value: Integer | Vector | int) -> None:
    if isinstance(value, Vector) or kind is int:
        place.store(value)
    else:
        place.store_unsigned(size_of(kind), value)
