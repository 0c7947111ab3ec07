"""The schedule in columns, as machine code reads it.

An instance finds each of its items at a *place* in one list of addresses, which has 0 where there is no such item:

    ALWAYS │ DRIVER │ by label: the value of an item │ the same, but with │ for each atom outside the head's cell,
           │        │ in the cell at hand            │ the value one      │ and by rank: an item of one run

A label's *rank* is its number among those of its kind. A *run* is the items of one kind in one cell.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.machine.records import Int32, Record, Struct, Vec, dtype_of
from deduce.schedule.columns import Columns, Placed, kind_of
from deduce.schedule.placements import NOWHERE, Atom
from deduce.schedule.rows import Integers

ALWAYS, DRIVER, IN_CELL = 0, 1, 2
EAGER = -1  # the phase of all that is not deferred


class Label(Struct):
    kind: Int32
    rank: Int32
    cycle: Int32  # the label past its cycle's last, or 0
    past_peers: Int32  # if it is in no cycle: those after it up to this are in none, and no edge joins two of them
    is_read_point: bool


class Instance(Struct):
    head: Int32
    weight: Int32
    first: Int32  # a place
    second: Int32
    rest: Int32  # where any more places are listed, up to an ALWAYS; or 0


class Index(Struct):
    """Lists the entries of each key."""

    firsts: Vec[Int32]
    entries: Vec[Instance]


class Step(Struct):
    """Finds the run for one atom, whose end is known."""

    kind: Int32
    start: Int32
    end: Int32
    places: Int32  # the first of its own, or DRIVER
    knows_start: bool
    is_factor: bool


class Gap(Struct):
    greater: Int32
    lesser: Int32
    least: Int32


class Join(Struct):
    """A placement. Its positions are numbered from 1, since 0 stands for the number 0.

    One with items in its head's cell is placed when that cell is opened. Any other is placed when the run for its
    first step is stored, and then goes through the instances of each item of its driver.
    """

    phase: Int32  # EAGER, or the deferred relation that it proves
    is_inner: bool
    start: Int32  # of the head
    end: Int32
    origin: Int32  # or 0
    first_step: Int32
    past_step: Int32
    first_gap: Int32
    past_gap: Int32
    keys: Int32  # the first of its own in `by_driver`; or if it is inner, a place that is filled while it applies


class Tables(Record):
    labels: Vec[Label]
    kinds: int
    places: int
    joins: Vec[Join]
    steps: Vec[Step]
    gaps: Vec[Gap]
    rests: Vec[Int32]
    facts: Vec[Int32]  # by weight: the numbers of its facts, up to a 0
    by_driver: Index
    # The instances that have items in the head's cell. A *loop* has one in the head's cycle, and an *edge* has none.
    edges: Index  # by the last of those to be finished
    loops_from: Index  # by each that is in the cycle
    loops_to: Index  # by the head
    reads_points: bool


class Tabulator:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._count = columns, len(columns.labels)
        self.of_kind = [np.flatnonzero(columns.kinds == kind) for kind in range(int(columns.kinds.max()) + 1)]
        self._ranks, self._cycles = np.zeros(self._count, np.int32), np.zeros(self._count, np.int32)
        for labels in self.of_kind:
            self._ranks[labels] = np.arange(len(labels))
        for first, past in columns.cycles:
            self._cycles[first:past] = past
        self._places, self._keys = IN_CELL + 2 * self._count, 0
        self._joins, self._steps, self._gaps = list[tuple[Any, ...]](), list[tuple[Any, ...]](), list[Any]()
        self._rests, self._facts, self._weights = [np.zeros(1, np.int32)], [np.zeros(0, np.int32)], 0
        self._indexed: dict[str, list[tuple[Integers, NDArray[np.void]]]] = {
            name: [] for name in ("by_driver", "edges", "loops_from", "loops_to")
        }

    def tables(self) -> Tables:
        for own in self._columns.placed:
            self._add(own)
        is_read = np.isin(np.arange(self._count), self._columns.read_points)
        tables = Tables(
            labels=_records(Label, [self._columns.kinds, self._ranks, self._cycles, self._columns.past_peers, is_read]),
            kinds=len(self.of_kind),
            places=self._places,
            joins=self._joins,
            steps=self._steps,
            gaps=self._gaps,
            rests=np.concatenate(self._rests),
            facts=np.concatenate(self._facts),
            reads_points=bool(is_read.any()),
        )
        for name, parts in self._indexed.items():
            keys = np.concatenate([np.zeros(0, np.int32), *(keys for keys, _ in parts)])
            entries = np.concatenate([np.zeros(0, dtype_of(Instance)), *(entries for _, entries in parts)])
            counts = np.bincount(keys, minlength=self._keys if name == "by_driver" else self._count)
            index: Index = getattr(tables, name)
            index.firsts.borrow(np.append(0, counts.cumsum()))
            index.entries.borrow(entries[keys.argsort(kind="stable")])
        return tables

    def _add(self, own: Placed) -> None:
        _, head, body, origin, gaps = own.placement
        labels, first_step, first_gap = own.labels[:, 1:], len(self._steps), len(self._gaps)
        # From the right, so that each end is known in time. The first is in the cell that is finished last.
        outer = sorted(set(range(len(body))) - set(own.inner), key=lambda k: (-body[k].end, body[k].start))
        driver = own.driver
        places = [IN_CELL + labels[:, k] + (0 if body[k].is_factor else self._count) for k in own.inner]
        known = {head.end, origin, head.start if own.inner else NOWHERE}
        for k in outer:
            first = DRIVER if k == driver else self._new_places(self._size(body[k]))
            places.append(np.full(len(labels), DRIVER) if k == driver else first + self._ranks[labels[:, k]])
            atom = body[k]
            self._steps.append(
                (kind_of(atom), 1 + atom.start, 1 + atom.end, first, atom.start in known, atom.is_factor)
            )
            known.add(atom.start)
        if driver is None:
            keys = self._new_places(1)
            self._add_inner(own, self._instances(own, places if outer else [*places, np.full(len(labels), keys)]))
        else:
            keys, self._keys = self._keys, self._keys + self._size(body[driver])
            self._indexed["by_driver"].append((keys + self._ranks[labels[:, driver]], self._instances(own, places)))
        self._gaps += [(1 + greater, 1 + lesser, least) for greater, lesser, least in gaps]
        phase = head.relation if head.relation in self._columns.deferred else EAGER
        positions = 1 + head.start, 1 + head.end, 1 + origin
        parts = first_step, len(self._steps), first_gap, len(self._gaps)
        self._joins.append((phase, driver is None, *positions, *parts, keys))

    def _add_inner(self, own: Placed, instances: NDArray[np.void]) -> None:
        heads, inner = own.labels[:, 0], np.sort(own.labels[:, [1 + k for k in own.inner]], axis=1)
        is_in_cycle = (self._cycles[inner] == self._cycles[heads, None]) & (self._cycles[inner] > 0)
        is_loop = is_in_cycle.any(axis=1)
        self._indexed["edges"].append((inner[~is_loop, -1], instances[~is_loop]))
        self._indexed["loops_to"].append((heads[is_loop], instances[is_loop]))
        for sources, chosen in zip(inner.T, is_in_cycle.T, strict=True):
            self._indexed["loops_from"].append((sources[chosen], instances[chosen]))

    def _instances(self, own: Placed, places: Sequence[Integers]) -> NDArray[np.void]:
        blank = np.zeros(len(own.labels), np.int32)
        first, second, *others = (*places, blank)
        rests: Integers = blank
        if len(places) > 2:
            rests = sum(map(len, self._rests)) + len(others) * np.arange(len(blank))
            self._rests.append(np.column_stack(others).ravel())
        distinct, weights = np.unique(np.column_stack([own.facts, blank]), axis=0, return_inverse=True)
        self._facts.append(distinct.ravel())
        weights, self._weights = self._weights + weights.ravel(), self._weights + len(distinct)
        return _records(Instance, [own.labels[:, 0], weights, first, second, rests])

    def _size(self, atom: Atom) -> int:
        return len(self.of_kind[kind_of(atom)])

    def _new_places(self, count: int) -> int:
        self._places += count
        return self._places - count


def _records(kind: Any, fields: Sequence[Integers]) -> NDArray[np.void]:
    records = np.zeros(len(fields[0]), dtype_of(kind))
    for name, values in zip(kind.FIELDS, fields, strict=True):
        records[name] = values
    return records
