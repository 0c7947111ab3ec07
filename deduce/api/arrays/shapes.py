"""Checks that arrays and lengths fit the rules, before any compiled code can read them."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.errors import DeduceError, did_you_mean, printable
from deduce.rules.inputs import FINAL, POSITION
from deduce.rules.plan import Plan
from deduce.schedule.axes import Ranges, patterns_of

Array = NDArray[Any]
# Of each array that is given: its name, its shape, and the type of its entries.
Signature = tuple[tuple[str, tuple[int, ...], np.dtype[Any]], ...]
_LONGEST, _DOUBLE = 10**9, np.dtype(np.float64)
LEAST_SINGLES = 1 << 18  # converting fewer costs too little to be worth compiling another kernel


class Shapes:
    """The shapes of one set of arrays, which fit the rules. Each list is in the order of the plan's arrays."""

    def __init__(self, plan: Plan, signature: Signature, is_trial: bool = False) -> None:
        """A trial's arrays are not the user's, and may hold floats where those must be masks."""
        self._plan, self.names = plan, [array.name for array in plan.arrays.values()]
        given = {name: (shape, dtype.kind) for name, shape, dtype in signature}
        check_names(plan, {name: shape for name, shape, _ in signature})
        self.whole = [given[name][0] for name in self.names]
        self.is_mask = [given[name][1] != "f" for name in self.names]  # an index array gives no weight either
        for relation, array in plan.arrays.items():
            if not is_trial:
                self._check_array(relation, *given[array.name])
        self.is_batched = [len(s) > len(a.axes) for s, a in zip(self.whole, plan.arrays.values(), strict=True)]
        self.own = [shape[is_batched:] for shape, is_batched in zip(self.whole, self.is_batched, strict=True)]
        self.batch = self._one_size([(k, -len(self.whole[k])) for k, b in enumerate(self.is_batched) if b], "batch")
        places = {relation: place for place, relation in enumerate(plan.arrays)}
        ranges = Ranges(plan)
        for held in ranges.all:
            self._one_size([(places[r], axis - len(self.own[places[r]])) for r, axis in held.array_axes], "label")
        self._indexes = [(places[r], self._narrowest(r, ranges)) for r, own in plan.arrays.items() if own.is_index]
        # Whether a kernel can read the arrays as they are.
        self.are_ready = all(dtype in (_DOUBLE, bool, np.int64) and 0 not in shape for _, shape, dtype in signature)
        self._same_length = lru_cache(maxsize=256)(self._checked_lengths)

    def __str__(self) -> str:
        return ", ".join(f"{name} of shape {shape}" for name, shape in zip(self.names, self.whole, strict=True))

    def _check_array(self, relation: int, shape: tuple[int, ...], kind: str) -> None:
        array, clauses = self._plan.arrays[relation], self._plan.dynamic.clauses
        axes, described = len(array.axes), f"the array {array.name}, of shape {shape},"
        if len(shape) - axes not in (0, 1):
            raise DeduceError(f"{described} has {len(shape)} axes, but {array} takes {axes}, or more for a batch")
        if array.is_index:
            if kind not in "iu":
                held = {"f": "floats", "b": "booleans"}.get(kind, "what is not a real number")
                raise DeduceError(f"{described} holds {held}, but %index {array} takes integers")
            return
        if kind not in "bf":
            held = "integers" if kind in "iu" else "what is not a real number"
            other = "; an array of integers is declared with %index" if kind in "iu" else ""
            raise DeduceError(f"{described} holds {held}; give floats for log weights, or booleans for a mask{other}")
        is_read = any(pattern.relation == relation for clause in clauses for pattern in patterns_of(clause))
        if kind == "f" and is_read and all(p.relation != relation for clause in clauses for p in clause.factors):
            raise DeduceError(
                f"{described} holds floats but is only a side condition, where 0 masks nothing; give booleans"
            )

    def _narrowest(self, index: int, ranges: Ranges) -> tuple[int, int] | None:
        """Finds the shortest axis that an index array's entries are places on: its array's place, and its number."""
        plan, places = self._plan, list(self._plan.arrays)
        held = ranges.of_column(index, len(plan.arrays[index].axes))
        axes = list(held.array_axes)
        for clause in plan.dynamic.clauses:
            for entry in (pattern.slots[-1] for pattern in clause.conditions if pattern.relation == index):
                for pattern in (pattern for pattern in clause.body if pattern.relation in plan.arrays):
                    slots = pattern.slots[: len(plan.arrays[pattern.relation].axes)]
                    axes += [(pattern.relation, axis) for axis, slot in enumerate(slots) if slot == entry]
        found = [(places.index(relation), axis) for relation, axis in axes]
        return min(found, key=lambda pair: self.own[pair[0]][pair[1]], default=None)

    def check_indexes(self, arrays: Sequence[Array]) -> None:
        """Refuses an entry of an index array that is too great for an axis that it indexes."""
        for place, axis in self._indexes:
            array, greatest = arrays[place], _LONGEST if axis is None else self.own[axis[0]][axis[1]] - 1
            if array.max(initial=-1) > greatest:
                at = np.unravel_index(array.argmax(), array.shape)
                limit = f"the limit is {_LONGEST:,}"
                if axis is not None:
                    limit = self._axis_text(axis[0], axis[1] - len(self.own[axis[0]]))
                raise DeduceError(
                    f"{self.names[place]}[{', '.join(map(str, at))}] is {array[at]}, but {limit}; "
                    "a negative entry stands for none"
                )

    def _one_size(self, axes: Sequence[tuple[int, int]], what: str) -> int | None:
        """Gives the size that some axes share. Each is an array's place, and an axis counted from its end."""
        for place, axis in axes:
            if self.whole[place][axis] != self.whole[axes[0][0]][axes[0][1]]:
                both = " but ".join(self._axis_text(*pair) for pair in (axes[0], (place, axis)))
                raise DeduceError(f"the sizes of one {what} disagree: {both}")
        return self.whole[axes[0][0]][axes[0][1]] if axes else None

    def _axis_text(self, place: int, axis: int) -> str:
        names, shape = ("the batch", *list(self._plan.arrays.values())[place].axes), self.whole[place]
        return f"{self.names[place]}, of shape {shape}, has {shape[axis]} along {names[axis]}"

    @cached_property
    def _reach(self) -> list[int | None]:
        """The longest position axis of each sequence, if it has any."""
        sizes: list[list[int]] = [[] for _ in range(self._plan.relations[FINAL].arity)]
        for array, shape in zip(self._plan.arrays.values(), self.own, strict=True):
            for sequence, size in zip(array.sequences, shape, strict=True):
                if sequence is not None:
                    sizes[sequence].append(size)
        return [max(own, default=None) for own in sizes]

    def lengths(self, given: Any) -> "Lengths":
        """Reads one length for all the inputs, or one for each. A length is a number, or for two sequences a pair."""
        return self._same_length(given) if type(given) is int else self._checked_lengths(given)

    def _checked_lengths(self, given: Any) -> "Lengths":
        sequences = len(self._reach)
        if given is None:
            clauses = self._plan.dynamic.clauses
            if any(self._reach) or any(p.relation in (FINAL, POSITION) for c in clauses for p in patterns_of(c)):
                raise DeduceError(f"these rules need lengths, which are never guessed from the arrays: {self}")
            given = (0, 0) if sequences == 2 else 0
        table = whole_numbers(given)
        if sequences == 2 and _is_pair_of_lists(given):
            raise DeduceError(
                "lengths has two lists, which could be one for each sequence or one for each input; "
                "give a pair for each input, as list(zip(first, second)) or torch.stack([first, second], 1) does"
            )
        if table.ndim > sequences or (sequences == 2 and table.size and table.shape[-1:] != (2,)):
            one = "a pair, since the rules use final(N, M)" if sequences == 2 else "a whole number"
            raise DeduceError(
                f"lengths has shape {table.shape}, but a length is {one}: give one, or one for each input"
            )
        is_one = table.ndim < sequences and table.size > 0
        table = table.reshape(-1, sequences)
        if not is_one and self.batch not in (None, len(table)):
            raise DeduceError(f"there are {len(table)} lengths for a batch of {self.batch}: {self}")
        for column, reach in zip(table.T, self._reach, strict=True):
            if column.min(initial=0) < 0:
                raise DeduceError(f"a length cannot be negative, as {column.min()} is")
            if column.max(initial=0) > (_LONGEST if reach is None else reach):
                limit = f"the limit of {_LONGEST:,}" if reach is None else f"every position axis: {self}"
                raise DeduceError(f"the length {column.max()} is greater than {limit}")
        if is_one:
            return Lengths(np.repeat(table, 1 if self.batch is None else self.batch, axis=0), self.batch is not None)
        return Lengths(table, True)


def check_names(plan: Plan, given: Mapping[str, tuple[int, ...]]) -> None:
    names = [array.name for array in plan.arrays.values()]
    for name, shape in given.items():
        if name not in names:
            known = f"they declare {', '.join(names)}" if names else "they have no %array line"
            hint = did_you_mean(str(name), names) or known
            raise DeduceError(f"the rules declare no array {printable(str(name))}, given with shape {shape}; {hint}")
    for array in plan.arrays.values():
        if array.name not in given:
            others = ", ".join(f"{name} of shape {shape}" for name, shape in given.items()) or "none"
            raise DeduceError(f"the array {array} is missing; those given are: {others}")


class Lengths:
    """`table` has a row for each input, with the length of each sequence. `batch` is the user's shape for the rows."""

    def __init__(self, table: Array, has_batch_axis: bool, batch: tuple[int, ...] | None = None) -> None:
        self.table, self.count, self.has_batch_axis = table, len(table), has_batch_axis
        self.batch = batch or ((self.count,) if has_batch_axis else ())
        self.longest = tuple(table.max(axis=0, initial=0).tolist())
        # Inputs that are swept together take the time of the longest, so those of like length go side by side.
        order = np.lexsort(-table.T[::-1])
        self.rows = np.zeros((len(table), 3), np.int64)
        self.rows[:, 0], self.rows[:, 1 : 1 + table.shape[1]] = order, table[order]

    def rows_from(self, address: int) -> Array:
        """Gives the rows that a kernel's call names."""
        return self.rows[(address - self.rows.ctypes.data) // (self.rows.shape[1] * self.rows.itemsize) :]


def _is_pair_of_lists(given: Any) -> bool:
    """Says whether lengths come as `(first, second)`. For a batch of two that has the shape of two pairs."""
    if not isinstance(given, list | tuple) or len(given) != 2:
        return False
    return any(getattr(part, "ndim", 0) or (isinstance(given, tuple) and isinstance(part, list)) for part in given)


def whole_numbers(given: Any) -> Array:
    def whole(value: Any) -> Any:
        if type(value) is int:
            return value
        if isinstance(value, Iterable) and not isinstance(value, str | Mapping | set) and getattr(value, "ndim", True):
            return [whole(part) for part in value]
        value = value.item() if hasattr(value, "item") else value
        if isinstance(value, bool):
            raise TypeError
        return operator.index(value)

    try:
        return np.array(whole(given.tolist() if hasattr(given, "tolist") else given), np.int64)
    except (TypeError, ValueError, OverflowError):
        raise DeduceError(f"lengths must be whole numbers, not {printable(repr(given)[:80])}") from None


def as_array(name: str, given: Any) -> Array:
    """An entry that a masked array hides is no fact."""
    try:
        array = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DeduceError(f"{printable(str(name))} is not an array: {error}") from None
    if isinstance(given, np.ma.MaskedArray) and array.dtype.kind in "iu":
        return np.where(np.ma.getmaskarray(given), -1, in_doubles(array, ()))
    if isinstance(given, np.ma.MaskedArray) and array.dtype.kind in "bf":
        return np.ma.filled(given, -np.inf if array.dtype.kind == "f" else 0)
    return array


def stays_single(array: Array) -> bool:
    """Says whether an array of 32-bit floats is so large that a kernel should read it as it is."""
    return array.size >= LEAST_SINGLES and array.dtype == np.float32 and 0 not in array.strides


def snapshot(array: Array) -> Array:
    """Gives what no change to the array can reach. Most floats become doubles. A broadcast axis stays so."""
    kind = _DOUBLE if array.dtype.kind == "f" and not stays_single(array) else array.dtype
    if 0 not in array.strides:
        return np.array(array, kind)
    stored = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return np.broadcast_to(np.array(stored, kind), array.shape)


def in_doubles(array: Array, own: tuple[int, ...]) -> Array:
    """Gives doubles, booleans or 64-bit integers, with no needless copy. An empty axis gets one entry, with no fact."""
    if array.dtype.kind in "iu":
        array = np.asarray(array.clip(max=2**62) if array.dtype == np.uint64 else array, np.int64)
    elif array.dtype is not _DOUBLE and array.dtype != bool:
        array = np.asarray(array, _DOUBLE)
    if 0 not in own:
        return array
    shape = (*array.shape[: array.ndim - len(own)], *(size or 1 for size in own))
    return np.full(shape, {"b": False, "i": -1, "f": -np.inf}[array.dtype.kind], array.dtype)
