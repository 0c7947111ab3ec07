"""What a sweep in rows has that is the same for every input, and the memory that one run hands on to the next."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from deduce.machine.code import LANES
from deduce.provers.common.chart import Namer
from deduce.provers.sweep.rows.registers import Register
from deduce.provers.sweep.rows.terms import TermSolver
from deduce.schedule.equations import Tensor
from deduce.schedule.rows import WIDE_LABELS, Rows
from deduce.schedule.schedule import Schedule
from deduce.search.outlook import ContextTable

Array = NDArray[Any]

_ALIGNMENT = 64
_MOST_SPARE_BYTES = 1 << 29
_MOST_CLEARED = 1 << 25  # bytes. Fresh pages cost nothing until they are used


class RowTables:
    def __init__(self, schedule: Schedule) -> None:
        assert schedule.rows
        self.rows = rows = schedule.rows
        # A cycle's memory has its unknowns, its matrix, and its edges' weights twice.
        firsts, sizes, first_edges, past_edges = rows.cycles.T
        room = (sizes + 1) * chunks_of(sizes) + 2 * chunks_of(past_edges - first_edges)
        pasts = np.cumsum(room * (firsts == np.arange(len(firsts))))
        self.cycles, self.matrix_chunks = np.column_stack([rows.cycles, pasts - room]), int(pasts.max(initial=0))
        self.in_cycle, self.has_feedback = sizes > 0, rows.has_feedback
        self.has_points, self.is_source = bool(rows.used(rows.points)), _sources(rows)
        self.instances = sum(len(instances.codes) for instances in rows.lists.values())
        self.relations = {t: np.array([label[0] for label in own], np.int64) for t, own in rows.labels.items()}
        self.terms = TermSolver(rows.terms)
        self.columns, self.names = cache(self._columns), lru_cache(4)(self._names)
        self._spare: dict[object, list[Storage]] = defaultdict(list)

    def _columns(self, table: ContextTable | None) -> tuple[Array, Array]:
        """Gives the table's scores by symbol, and for each wide label where its own begin and what to add to them."""
        labels = self.rows.labels[self.rows.wide]
        columns = [table.columns.get(label, (0, math.inf)) if table else (0, 0.0) for label in labels]
        fields = np.array(columns, [("place", "i8"), ("score", "f8")])
        scores = np.asarray(table.scores, float) if table else np.zeros((1, 1))
        if table and not table.is_joint:  # a span reads few contexts for many labels, so those of one lie together
            scores, fields["place"] = np.asfortranarray(scores[fields["place"]]), np.arange(len(labels))
        fields["place"] *= scores.strides[0]
        return fields, scores

    def _names(self, name: Namer) -> tuple[dict[str, int], dict[Tensor, Array]]:
        """Gives the names, numbered, and the number of each label's name or -1."""
        names: dict[str, int] = {}
        return names, {
            tensor: np.array(
                [-1 if t is None else names.setdefault(t, len(names)) for t in map(name, labels)], np.int64
            )
            for tensor, labels in self.rows.labels.items()
        }

    def borrow(self, kind: object) -> "Storage":
        try:
            return self._spare[kind].pop()
        except IndexError:
            return Storage()

    def give_back(self, kind: object, storage: "Storage") -> None:
        if storage.size * (len(self._spare[kind]) + 1) <= _MOST_SPARE_BYTES:
            self._spare[kind].append(storage)


def _sources(rows: Rows) -> Array:
    """Marks the wide labels that an extension reads beside its trigger."""
    marks = np.zeros(rows.sizes[WIDE_LABELS], bool)
    for equation in rows.extensions:
        for column, access in enumerate(equation.body):
            if access.tensor is rows.wide and access not in rows.at_anchor(equation, rows.wide):
                marks[rows.lists[equation.body[0].tensor].codes[:, column]] = True
    return marks


class Layout(NamedTuple):
    """The arrays that any run with no more than this many points can use, and the registers that tell of them."""

    points: int
    registers: Array
    arrays: dict[Register, Array]


class Storage:
    """Arrays by name. They only grow."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, Array] = {}
        self.size = 0
        self.layout: Layout | None = None
        self.has_doubts = False  # about any cycle whose elimination it may still hold
        self.room = 0  # the bytes that its last run allowed for each array whose use cannot be foreseen

    def array(self, name: Hashable, length: int, dtype: DTypeLike, fill: Any = None) -> Array:
        """A new one is filled with copies of `fill`, which may have a shape. An old one is as its last user left it."""
        if (array := self._arrays.get(name)) is None or len(array) < length:
            self.layout = None  # it may hold the old array
            shape = length + (0 if array is None else length // 2), *np.shape(fill)
            size = math.prod(shape) * np.dtype(dtype).itemsize
            memory = np.zeros(size + _ALIGNMENT, np.uint8)
            self.size += size - (0 if array is None else array.nbytes)
            self._arrays[name] = array = memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)
            if np.any(fill):
                array[:] = fill
        return array[:length]

    def zeros(self, name: Hashable, length: int) -> Array:
        if length * 8 > _MOST_CLEARED:
            return np.zeros(length, np.int64)
        (array := self.array(name, length, np.int64)).fill(0)
        return array


def chunks_of(count: Any) -> Any:
    return -(-count // LANES)
