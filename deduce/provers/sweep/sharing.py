"""Shares a kernel among all the schedules that have the same equations, as those of two grammars often do.

Tensors are compared by identity. So a schedule's *outline* names each by the order in which it first appears, and a
kernel is stored with those numbers in the place of its tensors.
"""

import hashlib
import io
import pickle
from collections.abc import Callable
from typing import Any, TypeVar

from attrs import astuple

from deduce.machine.code import LANES
from deduce.schedule.equations import Tensor
from deduce.schedule.schedule import Schedule
from deduce.support.cache import remembered

T = TypeVar("T")

_MOST_IN_MEMORY = 256
_in_memory: dict[tuple[str, ...], bytes] = {}


class Outline:
    def __init__(self, schedule: Schedule) -> None:
        self.numbers: dict[Tensor, int] = {}
        source, rows = schedule.source, schedule.rows
        parts = source.tensors, list(source.selections), schedule.goal, schedule.written, schedule.equations
        in_rows = rows and (rows.wide, rows.narrow, rows.kinds, list(rows.lists))
        equations = _dumped((parts, schedule.domains, schedule.steps, in_rows), self._number, is_canonical=True)
        tensors = repr([astuple(tensor) for tensor in self.numbers])
        self._digest, self._tensors = hashlib.sha256(equations + tensors.encode()).hexdigest(), list(self.numbers)

    def _number(self, tensor: Tensor) -> int:
        return self.numbers.setdefault(tensor, len(self.numbers))

    def shared(self, name: str, make: Callable[[], T]) -> T:
        """Gives what `make` would, which must depend only on the outline and the name."""
        key = "nest", self._digest, name, str(LANES)
        if (content := _in_memory.get(key)) is None:
            if len(_in_memory) >= _MOST_IN_MEMORY:
                _in_memory.clear()
            _in_memory[key] = content = remembered(key, lambda: _dumped(make(), self.numbers.get), worth_keeping=0.02)
        tensors = self._tensors

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> Tensor:
                return tensors[number]

        made: T = Unpickler(io.BytesIO(content)).load()
        return made


def _dumped(value: object, number_of: Callable[[Tensor], int | None], *, is_canonical: bool = False) -> bytes:
    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return number_of(part) if type(part) is Tensor else None

    pickler = Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.fast = is_canonical  # it then writes equal parts alike, whether or not they are one object
    pickler.dump(value)
    return file.getvalue()
