"""What a sweep in rows has that is the same for every input, and the memory that one run hands on to the next."""

import ctypes
import math
from collections import defaultdict
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from deduce.machine.compiler import address_of
from deduce.machine.records import Struct, dtype_of
from deduce.provers.common.chart import Namer
from deduce.provers.sweep.rows.cycle_layout import CycleLayout
from deduce.provers.sweep.rows.state import Array, LabelEstimate, State
from deduce.provers.sweep.rows.terms import TermSolver
from deduce.schedule.equations import Tensor
from deduce.schedule.rows import WIDE_LABELS, Rows
from deduce.schedule.schedule import Schedule
from deduce.search.outlook import ContextTable

_ALIGNMENT = 64
_MOST_SPARE_BYTES = 1 << 29
_MOST_CLEARED = 1 << 25  # bytes. Fresh pages cost nothing until they are used


class RowTables:
    def __init__(self, schedule: Schedule) -> None:
        assert schedule.rows
        self.rows = rows = schedule.rows
        self.in_cycle, self.has_feedback = rows.cycles[:, 1] > 0, rows.has_feedback
        self.cycles = cache(partial(CycleLayout, rows))
        self.has_points, self.is_source = bool(rows.used(rows.points)), _sources(rows)
        self.instances = sum(len(instances.codes) for instances in rows.lists.values())
        self.relations = {t: np.array([label[0] for label in own], np.int64) for t, own in rows.labels.items()}
        self.terms = TermSolver(rows.terms)
        self.estimates, self.names = cache(self._estimates), lru_cache(4)(self._names)
        self._spare: dict[object, list[Storage]] = defaultdict(list)

    def _estimates(self, table: ContextTable | None) -> tuple[Array, Array, int]:
        """Gives each wide label's `LabelEstimate`, the table's scores laid flat, and the step between two contexts."""
        labels = self.rows.labels[self.rows.wide]
        columns = [table.columns.get(label, (0, math.inf)) if table else (0, 0.0) for label in labels]
        own = np.array(columns, dtype_of(LabelEstimate))
        scores = np.asarray(table.scores, float) if table else np.zeros((1, 1))
        if table and not table.is_joint:  # a span reads few contexts for many labels, so those of one lie together
            scores, own["first"] = scores[own["first"]], np.arange(len(labels))
            return own, scores.ravel("F"), len(labels)
        own["first"] *= scores.shape[1]
        return own, scores.ravel(), 1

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


class Storage:
    """The arrays for the lists of a state. They only grow."""

    def __init__(self) -> None:
        self._arrays: dict[object, Array] = {}
        self.size = 0
        self.state: State | None = None  # with the arrays that any run can use that has no more `points`
        self.points = 0
        self.has_doubts = False  # about any cycle whose elimination it may still hold
        self.room = 0  # the bytes that its last run allowed for each array whose use cannot be foreseen

    def lend(self, owner: Struct, fill: Array | None = None, /, **lengths: int) -> None:
        """Gives a struct's lists their arrays. A new one has copies of `fill`, and an old one is as it was left."""
        for name, length in lengths.items():
            vec = getattr(owner, name)
            vec.borrow(self.array((type(owner), name), length, vec.DTYPE, fill))

    def lend_zeros(self, owner: Struct, /, **lengths: int) -> None:
        for name, length in lengths.items():
            vec = getattr(owner, name)
            if length * vec.EACH > _MOST_CLEARED:
                memory = np.zeros(length, vec.DTYPE)
            else:
                memory = self.array((type(owner), name), length, vec.DTYPE)
                ctypes.memset(address_of(memory), 0, memory.nbytes)  # NumPy would fill records one by one
            vec.borrow(memory)

    def array(self, name: object, length: int, dtype: DTypeLike, fill: Any = None) -> Array:
        if (array := self._arrays.get(name)) is None or len(array) < length:
            self.state = None  # it may hold the old array
            shape = length + (0 if array is None else length // 2), *np.shape(fill)
            size = math.prod(shape) * np.dtype(dtype).itemsize
            memory = np.zeros(size + _ALIGNMENT, np.uint8)
            self.size += size - (0 if array is None else array.nbytes)
            self._arrays[name] = array = memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)
            if np.any(fill):
                array[:] = fill
        return array[:length]
