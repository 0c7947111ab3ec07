"""Facts, words and the instances of rules as the lists that a kernel reads, with their symbols numbered."""

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Best, Floats, Total
from deduce.machine.compiler import address_of
from deduce.machine.encoding import Encoding
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import array_of, fact_cells, fact_numbers, ones
from deduce.provers.sweep.frame import ListPart
from deduce.rules.inputs import FINAL, WORD
from deduce.schedule.costs import entries_of
from deduce.schedule.equations import LENGTHS, Tensor
from deduce.schedule.schedule import Schedule
from deduce.schedule.translation import Selection

Integers = NDArray[np.integer]

_ROOM_FOR_NEW_WORDS = 64
_MANY_ROWS = 1000


class Scale:
    """Gives the floats that an arithmetic reads for the system's facts, and keeps them for every input.

    With `by_lines`, each further line that writes a fact has a number of its own, after those of all the facts.
    """

    def __init__(self, system: System, encoding: Encoding, *, by_lines: bool = False) -> None:
        self._system, self._encoding, self._by_lines = system, encoding, by_lines
        self._numbers: Floats | None = None
        self.known: dict[Any, Floats] = {}  # of lists

    def of_facts(self, facts: Integers) -> Floats:
        """Takes their numbers from 1. The number 0 is the semiring's one."""
        if self._numbers is None:
            system, encoding = self._system, self._encoding
            numbers = np.concatenate([ones(1, encoding), fact_numbers(system, encoding)])
            if self._by_lines and system.repeated:
                lines = system.repeated.values()
                numbers[list(map(system.number_of, system.repeated))] = encoding.from_logs([own[0] for own in lines])
                numbers = np.append(numbers, encoding.from_logs([score for own in lines for score in own[1:]]))
            self._numbers = numbers if encoding.is_own else np.where(np.isnan(numbers), math.inf, numbers)
        return self._numbers[facts]

    def of_instances(self, facts: Integers) -> Floats:
        """Gives the product of each row's facts, as the arithmetic stores it."""
        encoding = self._encoding
        if encoding.arithmetic in (Best, Total):
            return encoding.arithmetic.stored(self.of_facts(facts).sum(axis=1))
        values = [None, *self._system.values(encoding.semiring).values()]
        products = (encoding.semiring.product([values[fact] for fact in row if fact]) for row in facts.tolist())
        return encoding.stored(products)


class _Keyed(NamedTuple):
    """A list in the order of one axis."""

    rows: Integers
    firsts: Integers  # where the rows with each key begin
    least_key: int


class _Source:
    """A list's codes, and for each entry the numbers of its facts: one, unless it is an instance of a rule."""

    def __init__(self, codes: Integers, facts: Integers, *, has_instances: bool = False) -> None:
        self.codes, self.facts, self.has_instances = codes, facts, has_instances
        self._having: dict[int, dict[int, Integers]] = {}

    def having(self, axis: int) -> dict[int, Integers]:
        """Gives the numbers of the entries with each code on an axis."""
        if axis not in self._having:
            order = self.codes[:, axis].argsort(kind="stable")
            codes, firsts = np.unique(self.codes[order, axis], return_index=True)
            runs = (order[first:past] for first, past in pairwise([*firsts.tolist(), len(order)]))
            self._having[axis] = dict(zip(codes.tolist(), runs, strict=True))
        return self._having[axis]

    def numbered(self, tensor: Tensor, numbers: Mapping[str, Mapping[int, int]]) -> Integers:
        """Gives a row for each entry whose symbols all have numbers: its indexes, and then its own number."""
        chosen = np.arange(len(self.codes))
        symbolic = {axis: numbers[size] for axis, size in enumerate(tensor.sizes) if size and size in numbers}
        # Where a range has only the input's words, the facts for those are looked up, and the rest never touched.
        for axis, own in symbolic.items():
            if isinstance(own, dict) and len(own) < len(self.codes) and len(own) < len(having := self.having(axis)):
                chosen = np.concatenate([chosen[:0], *(having[code] for code in own if code in having)])
                break
        rows = np.column_stack([self.codes[chosen], chosen])
        for axis, own in symbolic.items():
            rows[:, axis] = np.fromiter(map(own.get, rows[:, axis].tolist(), repeat(-1)), int, len(rows))
        return rows[(rows[:, list(symbolic)] >= 0).all(axis=1)]


class FactSources:
    """What the lists have that is the same for every input."""

    def __init__(self, system: System, schedule: Schedule, *, by_lines: bool = False) -> None:
        """With `by_lines`, a fact that is written twice is listed twice, with the numbers that `Scale` gives."""
        self.source = source = schedule.source
        self.fixed: dict[Tensor, _Source] = {}
        static = {t: own for t, own in source.selections.items() if system.plan.relations[own.relation].static}
        cells = fact_cells(system) if static else np.zeros((0, 1), np.int32)
        if static and by_lines:
            again = [system.number_of(fact) - 1 for fact, lines in system.repeated.items() for _ in lines[1:]]
            cells = np.concatenate([cells, cells[again]])
        for tensor, selection in static.items():
            facts = np.flatnonzero(cells[:, 0] == selection.relation)
            facts = facts[_selected(selection, list(cells[facts, 1:].T), len(facts))]
            codes = cells[facts, 1:][:, list(selection.columns)].astype(np.int64)
            self.fixed[tensor] = _Source(codes, 1 + facts[:, None])
        for tensor, instances in schedule.rows.lists.items() if schedule.rows else ():
            self.fixed[tensor] = _Source(instances.codes, instances.facts, has_instances=True)
        # Beside rows, a range of words that no table runs along has all the words of the facts, so that no long list
        # changes with the input.
        in_tables = {size for tensor in schedule.definitions for size in tensor.sizes}
        ranges = {size: own for size, own in source.numberings.items() if own.array_axis is None}
        self.changing = {
            size for size, own in ranges.items() if own.takes_words and (size in in_tables or not schedule.rows)
        }
        self.codes = {size: list(own.codes) for size, own in ranges.items()}
        for tensor, listed in self.fixed.items():
            for axis, size in enumerate(tensor.sizes):
                if size in ranges and ranges[size].takes_words and size not in self.changing:
                    self.codes[size] = list(dict.fromkeys([*self.codes[size], *listed.codes[:, axis].tolist()]))
        self.numbers = {size: _numbers_of(codes) for size, codes in self.codes.items()}
        self.rows = {t: s.numbered(t, self.numbers) for t, s in self.fixed.items() if self.changing.isdisjoint(t.sizes)}
        self.keyed: dict[tuple[Tensor, int | None, int], _Keyed] = {}


class Lists:
    """The lists for one input, which has no words if it is None."""

    def __init__(self, sources: FactSources, sentence: Sentence | None) -> None:
        self._shared, self._sentence, translation = sources, sentence, sources.source
        self.codes = sources.codes.copy()
        self.numbers: dict[str, Mapping[int, int]] = {**sources.numbers}
        self.sizes = {size: max(1, len(codes)) for size, codes in self.codes.items()}
        for size, known in sources.numbers.items():
            if translation.numberings[size].takes_words and sentence:
                self._add_words(size, known, [code for code in sentence.columns.codes if code not in known])
        self._own: dict[Tensor, int] = {}  # the number of words, or of ends
        self._rows = dict(sources.rows)
        for tensor, listed in sources.fixed.items():
            if tensor not in sources.rows:
                self._rows[tensor] = listed.numbered(tensor, self.numbers)
        for tensor, selection in translation.selections.items():
            if tensor not in sources.fixed:
                self._add_own(tensor, selection)
            self.sizes[entries_of(tensor)] = len(self._rows[tensor])
        self._keyed: dict[tuple[Tensor, int | None, int], _Keyed] = {}
        self._weights: list[Floats] = []  # kernels hold only their addresses

    def _add_words(self, size: str, known: dict[int, int], new: list[int]) -> None:
        if size in self._shared.changing:
            self.codes[size] = [*self.codes[size], *new]
            self.numbers[size], self.sizes[size] = _numbers_of(self.codes[size]), max(1, len(known) + len(new))
        else:
            self.numbers[size] = ChainMap(known, _numbers_of(new, len(known))) if new else known
            self.sizes[size] = len(known) + max(_ROOM_FOR_NEW_WORDS, 1 << len(new).bit_length())

    def _add_own(self, tensor: Tensor, selection: Selection) -> None:
        """Lists the input's words or its ends. An entry's own number is its place among all of those."""
        assert self._sentence
        arcs, is_of_words = self._sentence.columns, selection.relation == WORD
        ends: list[Any] = [[position for position, _ in self._sentence.finals]]
        columns = list(map(array_of, (arcs.words, arcs.starts, arcs.ends) if is_of_words else ends))
        self._own[tensor] = count = len(columns[0])
        rows = np.empty((count, len(selection.columns) + 1), np.int64)
        rows[:, -1] = array_of(range(count))
        word_axes = []
        for axis, (column, size) in enumerate(zip(selection.columns, tensor.sizes, strict=True)):
            if is_of_words and not column:
                numbers = list(map(self.numbers[size].get, arcs.codes, repeat(-1))) if size else arcs.codes
                rows[:, axis] = np.array(numbers, int).take(columns[0])
                word_axes += [axis] if -1 in numbers else []
            else:
                rows[:, axis] = columns[column]
        if selection.required or selection.is_distinct:
            codes = [np.array(arcs.codes, int)[columns[0]], *columns[1:]] if is_of_words else columns
            rows = rows[_selected(selection, codes, count)]
        for axis in word_axes:
            rows = rows[rows[:, axis] >= 0]
        self._rows[tensor] = rows

    def is_shared(self, tensor: Tensor) -> bool:
        """Says whether a list is the same for every input."""
        return tensor in self._shared.rows

    def is_own(self, tensor: Tensor) -> bool:
        return tensor in self._own

    def facts(self, tensor: Tensor) -> Integers:
        """Gives the numbers of the system's facts in each entry."""
        return self._shared.fixed[tensor].facts

    def length(self, tensor: Tensor) -> int:
        return self._own[tensor] if tensor in self._own else len(self._shared.fixed[tensor].codes)

    def address(
        self,
        tensor: Tensor,
        key: int | None,
        part: ListPart,
        sizes: Mapping[str, int],
        scale: Scale,
        own_numbers: Mapping[int, Floats],
    ) -> int:
        """`own_numbers` has those of the input's words and ends, by relation."""
        rows, firsts, least_key = self._by_key(tensor, key, sizes)
        if part is not ListPart.WEIGHTS:
            return address_of(rows) if part is ListPart.ROWS else address_of(firsts) - least_key * firsts.itemsize
        if tensor.is_boolean:
            return 0  # they are never read
        if tensor in self._own:
            weights = own_numbers[WORD if tensor.relation == WORD else FINAL]
        elif tensor in scale.known:
            weights = scale.known[tensor]
        else:
            source = self._shared.fixed[tensor]
            weights = scale.of_instances(source.facts) if source.has_instances else scale.of_facts(source.facts[:, 0])
            scale.known[tensor] = weights
        if not self.is_shared(tensor):
            self._weights.append(weights.take(rows[:, -1], axis=0))
            return address_of(self._weights[-1])
        if (tensor, key) not in scale.known:
            scale.known.setdefault((tensor, key), weights.take(rows[:, -1], axis=0))
        return address_of(scale.known[tensor, key])

    def _by_key(self, tensor: Tensor, key: int | None, sizes: Mapping[str, int]) -> _Keyed:
        size = None if key is None else tensor.sizes[key]
        # A kernel keeps to the tensor's domain: the facts' own range, a label's size, or the input's length.
        least, past = 0, 1 if key is None else sizes[size or LENGTHS[0]] + 1
        if key is not None and size is None and tensor in self._shared.fixed:
            codes = self._shared.fixed[tensor].codes[:, key]
            least, past = (int(codes.min()), int(codes.max()) + 1) if len(codes) else (0, 1)
        name, known = (tensor, key, past), self._shared.keyed if tensor in self._shared.rows else self._keyed
        if name not in known:
            known.setdefault(name, _keyed(self._rows[tensor], key, least, past))
        return known[name]


def _keyed(rows: Integers, key: int | None, least: int, past: int) -> _Keyed:
    if key is None:
        return _Keyed(rows, np.array([0, len(rows)]), 0)
    keys = rows[:, key]
    if len(keys) > _MANY_ROWS and least <= keys.min() and keys.max() < least + (1 << 16):
        keys = (keys - least).astype(np.uint16)  # which NumPy sorts by their digits, in linear time
    rows = rows.take(keys.argsort(kind="stable"), axis=0)
    return _Keyed(rows, rows[:, key].searchsorted(np.arange(least, past + 1)), least)


def _selected(selection: Selection, columns: Sequence[Integers], count: int) -> Integers:
    """Gives the places of the facts that a list has."""
    chosen = np.arange(count)
    for column, code in selection.required:
        chosen = chosen[columns[column][chosen] == code]
    if selection.is_distinct:
        kept = np.array([columns[column][chosen] for column in selection.columns]).reshape(-1, len(chosen) or 1)
        distinct = np.unique(kept, axis=1, return_index=True)[1] if selection.columns and len(chosen) else slice(1)
        chosen = np.sort(chosen[distinct])
    return chosen


def _numbers_of(codes: Sequence[int], first: int = 0) -> dict[int, int]:
    return {code: number for number, code in enumerate(codes, first)}
