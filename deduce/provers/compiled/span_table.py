"""Numbers by label and span, kept in arrays: a treebank sentence has tens of thousands."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.provers.common.chart import LabelledSpan

Array = NDArray[Any]


class SpanTable(Mapping[LabelledSpan, float]):
    """`names` numbers the labels, and a key is a flat index into [name, start, end].

    Values under one key are added, if `may_repeat` says that there can be such.
    """

    def __init__(
        self, names: dict[str, int], shape: tuple[int, int, int], keys: Array, values: Array, *, may_repeat: bool
    ) -> None:
        self._names, self._shape, self._keys, self._values = names, shape, keys, values
        if may_repeat:
            self._keys, places = np.unique(self._keys, return_inverse=True)
            self._values = np.bincount(places, values)

    @staticmethod
    def of_columns(
        names: dict[str, int], numbers: Array, starts: Array, ends: Array, values: Array
    ) -> Mapping[LabelledSpan, float]:
        least = int(starts.min(initial=0))
        shape = max(1, len(names)), *[int(ends.max(initial=0)) + 1 - least] * 2
        keys = np.ravel_multi_index((numbers, starts - least, ends - least), shape)
        table = SpanTable(names, (shape[0], shape[1], shape[2]), keys, values, may_repeat=True)
        return {(name, i + least, j + least): value for (name, i, j), value in table.items()} if least else table

    @staticmethod
    def columns_of(values: Mapping[Any, float]) -> tuple[list[str], Array, Array, Array, Array]:
        """Gives the names of any mapping by label and span, and columns: a name's number, a start, an end, a value."""
        if isinstance(values, SpanTable):
            numbers, starts, ends = np.unravel_index(values._keys, values._shape)
            return list(values._names), numbers, starts, ends, values._values
        names: dict[str, int] = {}
        keys = [(names.setdefault(name, len(names)), start, end) for name, start, end in values]
        numbers, starts, ends = np.array(keys, int).reshape(-1, 3).T
        return list(names), numbers, starts, ends, np.fromiter(values.values(), float)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[LabelledSpan]:
        columns = np.unravel_index(self._keys, self._shape)
        names, starts, ends = (column.tolist() for column in columns)
        return zip(map(list(self._names).__getitem__, names), starts, ends, strict=True)

    def __getitem__(self, key: LabelledSpan) -> float:
        match key:
            case (name, start, end) if name in self._names and 0 <= start <= end < self._shape[1]:
                number = (self._names[name] * self._shape[1] + start) * self._shape[1] + end
                keys, values = self._sorted
                if (place := keys.searchsorted(number)) < len(keys) and keys[place] == number:
                    return float(values[place])
        raise KeyError(key)

    def items(self) -> ItemsView[LabelledSpan, float]:
        return dict(zip(self, self._values.tolist(), strict=True)).items()

    def values(self) -> ValuesView[float]:
        return dict(enumerate(self._values.tolist())).values()

    def __repr__(self) -> str:
        return repr(dict(self.items()))

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(self._keys)
        return self._keys[order], self._values[order]
