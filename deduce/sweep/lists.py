"""Facts, words and the instances of rules as the lists that a kernel reads, with their symbols numbered."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.machine.compiler import address_of
from deduce.prover.system import System
from deduce.rules.clauses import Item
from deduce.schedule.costs import entries_of
from deduce.schedule.equations import LENGTHS, Tensor
from deduce.schedule.schedule import Schedule
from deduce.schedule.translation import Selection
from deduce.sweep.arithmetic import Floats
from deduce.sweep.frame import ListPart

Integers = NDArray[np.int64]
# The rows in the order of a key, where those with each key begin, and the least key.
_Keyed = tuple[Integers, Integers, int]

_ROOM_FOR_NEW_WORDS = 64


class Scale(NamedTuple):
    """Gives the floats that an arithmetic reads."""

    known: dict[Any, Floats]  # those that are the same for every input, once they have been worked out
    weigh: Callable[[Sequence[Item]], Sequence[float]]  # each of some facts
    multiply: Callable[[Integers], Floats] | None = None  # each row of the grammar's facts, by their numbers from 1


class _Source:
    """A list's codes, and each entry's fact; or for an instance of a rule, the numbers of its facts."""

    def __init__(self, codes: Integers, facts: Sequence[Item] = (), factors: Integers | None = None) -> None:
        self.codes, self.facts, self.factors = codes, facts, factors
        self._having: dict[int, dict[int, list[int]]] = {}

    @staticmethod
    def selected(selection: Selection, facts: Sequence[Item]) -> "_Source":
        facts, columns = _columns(selection, facts)
        return _Source(np.array(columns, np.int64).reshape(len(columns), len(facts)).T, facts)

    def having(self, axis: int) -> dict[int, list[int]]:
        """Gives the numbers of the entries with each code on an axis."""
        if axis not in self._having:
            numbers: dict[int, list[int]] = {}
            for number, code in enumerate(self.codes[:, axis].tolist()):
                numbers.setdefault(code, []).append(number)
            self._having[axis] = numbers
        return self._having[axis]

    def numbered(self, tensor: Tensor, numbers: Mapping[str, Mapping[int, int]]) -> Integers:
        """Gives a row for each entry whose symbols all have numbers: its indexes, and then its own number."""
        chosen = np.arange(len(self.codes))
        symbolic = {axis: numbers[size] for axis, size in enumerate(tensor.sizes) if size and size in numbers}
        # Where a range has only the input's words, the facts for those are looked up, and the rest never touched.
        for axis, own in symbolic.items():
            if isinstance(own, dict) and len(own) < len(self.codes) and len(own) < len(having := self.having(axis)):
                chosen = np.array([number for code in own for number in having.get(code, ())], np.int64)
                break
        rows = np.column_stack([self.codes[chosen], chosen])
        for axis, own in symbolic.items():
            rows[:, axis] = [own.get(code, -1) for code in rows[:, axis].tolist()]
        return rows[(rows[:, list(symbolic)] >= 0).all(axis=1)]


class FactSources:
    """What the lists have that is the same for every input."""

    def __init__(self, system: System, schedule: Schedule, *, has_repeats: bool = False) -> None:
        """With `has_repeats`, a fact that is written twice is listed twice."""
        self.source = source = schedule.source

        def facts(relation: int) -> list[Item]:
            lines = system.repeated if has_repeats else {}
            return [fact for fact in system.facts.items(relation) for _ in lines.get(fact, [None])]

        self.fixed = {
            tensor: _Source.selected(selection, facts(selection.relation))
            for tensor, selection in source.selections.items()
            if system.plan.relations[selection.relation].static
        }
        for tensor, instances in schedule.rows.lists.items() if schedule.rows else ():
            self.fixed[tensor] = _Source(instances.codes, factors=instances.facts)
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
    """The lists for one input. `own` has its words and its ends, by relation."""

    def __init__(self, sources: FactSources, own: Mapping[int, Sequence[Item]], words: Sequence[int]) -> None:
        self._shared, translation = sources, sources.source
        self.codes, self.numbers = dict(sources.codes), dict[str, Mapping[int, int]](sources.numbers)
        self.sizes = {size: max(1, len(codes)) for size, codes in self.codes.items()}
        for size, known in sources.numbers.items():
            if translation.numberings[size].takes_words:
                new = [word for word in dict.fromkeys(words) if word not in known]
                if size in sources.changing:
                    self.codes[size] = [*self.codes[size], *new]
                    self.numbers[size], self.sizes[size] = _numbers_of(self.codes[size]), max(1, len(known) + len(new))
                else:
                    self.numbers[size] = ChainMap(known, _numbers_of(new, len(known))) if new else known
                    self.sizes[size] = len(known) + max(_ROOM_FOR_NEW_WORDS, 1 << len(new).bit_length())
        self._own: dict[Tensor, Sequence[Item]] = {}
        self._rows = dict(sources.rows)
        for tensor, listed in sources.fixed.items():
            if tensor not in sources.rows:
                self._rows[tensor] = listed.numbered(tensor, self.numbers)
        for tensor, selection in translation.selections.items():
            if tensor not in sources.fixed:
                self._add_own(tensor, *_columns(selection, own[selection.relation]))
            self.sizes[entries_of(tensor)] = len(self._rows[tensor])
        self._keyed: dict[tuple[Tensor, int | None, int], _Keyed] = {}
        self._weights: list[Floats] = []  # kernels hold only their addresses

    def _add_own(self, tensor: Tensor, facts: Sequence[Item], columns: list[list[int]]) -> None:
        """These lists are short, so that each call to NumPy would take longer than its work."""
        unnumbered: set[int] = set()
        for axis, size in enumerate(tensor.sizes):
            if size in self.numbers:
                columns[axis] = numbers = list(map(self.numbers[size].get, columns[axis], repeat(-1)))
                if -1 in numbers:
                    unnumbered.update(entry for entry, number in enumerate(numbers) if number < 0)
        rows = np.array([*columns, range(len(facts))], np.int64).T
        self._own[tensor], self._rows[tensor] = facts, np.delete(rows, list(unnumbered), 0) if unnumbered else rows

    def is_shared(self, tensor: Tensor) -> bool:
        """Says whether a list is the same for every input."""
        return tensor in self._shared.rows

    def facts(self, tensor: Tensor) -> Sequence[Item]:
        """Gives a list's facts, by the number of each entry."""
        return self._own[tensor] if tensor in self._own else self._shared.fixed[tensor].facts

    def length(self, tensor: Tensor) -> int:
        return len(self._own[tensor] if tensor in self._own else self._shared.fixed[tensor].codes)

    def address(self, tensor: Tensor, key: int | None, part: ListPart, sizes: Mapping[str, int], scale: Scale) -> int:
        rows, firsts, least_key = self._by_key(tensor, key, sizes)
        if part is not ListPart.WEIGHTS:
            return address_of(rows) if part is ListPart.ROWS else address_of(firsts) - least_key * firsts.itemsize
        if tensor.is_boolean:
            return 0  # they are never read
        if tensor in self._own:
            weights = np.array(scale.weigh(self._own[tensor]), float)
        elif (weights := scale.known.get(tensor)) is None:  # type: ignore[assignment]
            weights = scale.known[tensor] = _weights(self._shared.fixed[tensor], scale)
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
            least, past = (codes.min(), codes.max() + 1) if len(codes) else (0, 1)
        name, known = (tensor, key, int(past)), self._shared.keyed if tensor in self._shared.rows else self._keyed
        if name not in known:
            rows = self._rows[tensor]
            keys = np.zeros(len(rows), np.int64) if key is None else rows[:, key]
            order = keys.argsort(kind="stable")
            firsts = keys.searchsorted(np.arange(least, past + 1), sorter=order)
            known.setdefault(name, (rows.take(order, axis=0), firsts, int(least)))
        return known[name]


def _columns(selection: Selection, facts: Sequence[Item]) -> tuple[Sequence[Item], list[list[int]]]:
    """Gives the facts that a list has, and their codes along each of its axes."""
    facts = selection.of(facts) if selection.required else facts
    if selection.is_distinct:
        facts = list({tuple([fact[1 + column] for column in selection.columns]): fact for fact in facts}.values())
    return facts, [list(map(itemgetter(1 + column), facts)) for column in selection.columns]


def _weights(source: _Source, scale: Scale) -> Floats:
    if source.factors is None:
        return np.array(scale.weigh(source.facts), float)
    assert scale.multiply
    return scale.multiply(source.factors)


def _numbers_of(codes: Sequence[int], first: int = 0) -> dict[int, int]:
    return {code: number for number, code in enumerate(codes, first)}
