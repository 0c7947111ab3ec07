"""What some proofs of a batch show by the %tree, %arc and %tag lines. Each proof has a rank: its place in its list."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array, Lengths
from deduce.errors import DeduceError, printable
from deduce.forest.item_trees import ItemTrees, nests_by_spans, shown_in
from deduce.forest.reader import NO_CHART, Reader
from deduce.model.symbols import FIRST_SYMBOL
from deduce.model.tree import Tree
from deduce.provers.common.sentence import Sentence
from deduce.rules.clauses import Mark
from deduce.rules.plan import Plan
from deduce.support.lazy import lazy

NO_MARK = -1


def marks_of(plan: Plan, *, is_arc: bool) -> list[Mark]:
    marks = [mark for mark in plan.marks if mark.is_arc == is_arc]
    if not marks:
        raise DeduceError(
            f"these rules have no {'%arc' if is_arc else '%tag'} line, so their proofs have no {_name(is_arc)}"
        )
    return marks


def _name(is_arc: bool) -> str:
    return "heads" if is_arc else "tags"


class Shown(ABC):
    plan: Plan

    def trees(self, rank: int) -> list[Tree | None]:
        if not self.plan.has_structure:
            raise DeduceError("these rules have no %tree, %arc or %tag line, so their proofs have no trees")
        return self._trees(rank)

    def by_word(self, rank: int, *, is_arc: bool) -> Array:
        """Gives each word's head or tag: [batch, length]. This is the definition."""
        marks_of(self.plan, is_arc=is_arc)
        trees = self._trees(rank)
        table = np.full((len(trees), self._longest), NO_MARK)
        for row, tree in zip(table, trees, strict=True):
            if tree is not None and tree.annotation is not None:
                own = (tree.annotation.heads if is_arc else tree.annotation.tags) or []
                if odd := [mark for mark in own if mark is not None and not str(mark).isdecimal()]:
                    raise DeduceError(
                        f"tags holds one whole number for each word, but a word has the tag {printable(str(odd[0]))}; "
                        "read the annotation of each of the trees"
                    )
                row[: len(own)] = [NO_MARK if mark is None else int(mark) for mark in own]
        return table

    @property
    @abstractmethod
    def _longest(self) -> int: ...

    @abstractmethod
    def _trees(self, rank: int) -> list[Tree | None]: ...


class ShownTrees(Shown):
    """From a function that gives each input's length and its trees. It is called only if they are read."""

    def __init__(self, plan: Plan, read: Callable[[], Iterable[tuple[int, list[Tree | None]]]]) -> None:
        self.plan, self._read = plan, read

    @lazy
    def _inputs(self) -> list[tuple[int, list[Tree | None]]]:
        return list(self._read()) if self.plan.has_structure else []

    def __reduce__(self) -> tuple[Any, ...]:
        return ShownTrees, (self.plan, self._inputs.copy)

    @property
    def _longest(self) -> int:
        return max((length for length, _ in self._inputs), default=0)

    def _trees(self, rank: int) -> list[Tree | None]:
        return [trees[rank] for _, trees in self._inputs]


class ShownItems(Shown):
    """From the rows that `deduce.api.arrays.found` describes."""

    def __init__(self, program: Program, lengths: Lengths, is_proved: Array, rows: Array) -> None:
        self._program, self._lengths, self._is_proved, self._all_rows = program, lengths, is_proved, rows

    @property
    def plan(self) -> Plan:  # type: ignore[override]
        return self._program.plan

    @property
    def _longest(self) -> int:
        return int(self._lengths.longest[0])

    @lazy
    def _sorted_rows(self) -> Array:
        rows = self._all_rows
        return rows.take(rows[:, 0].argsort(kind="stable"), axis=0)

    def _rows(self, rank: int, relations: Iterable[int]) -> Array:
        """Gives those of some relations in the proofs of one rank, each with the number of its input first."""
        count, rows = self._lengths.count, self._sorted_rows
        rows = rows[slice(*rows[:, 0].searchsorted([rank * count, (rank + 1) * count]))]
        rows = rows.compress((rows[:, 1:2] == list(relations)).any(axis=1), axis=0)
        rows[:, 0] -= rank * count
        return rows

    def by_word(self, rank: int, *, is_arc: bool) -> Array:
        """Leaves to the definition whatever is not one whole number on each word."""
        parts = []
        for mark in marks_of(self.plan, is_arc=is_arc):
            if not is_arc and len(mark.label) != 1:
                return super().by_word(rank, is_arc=is_arc)
            rows = self._rows(rank, [mark.relation])
            for column, constant in mark.required:
                rows = rows[rows[:, 2 + column] == self._program.system.code(constant)]
            parts.append((rows[:, 0], *np.broadcast_arrays(*placed_marks(mark, list(rows.T[2:])))))
        inputs, starts, ends, values = map(np.concatenate, zip(*parts, strict=True))
        lengths, widths = self._lengths.table[:, 0].take(inputs), ends - starts
        is_sound = (starts >= 0) & (widths >= 0) & (ends <= lengths) & (values >= 0)
        if (is_sound & (values <= (lengths if is_arc else FIRST_SYMBOL - 1))).all():
            table = np.full((self._lengths.count, self._longest), NO_MARK)
            firsts = inputs * np.int64(self._longest) + starts - (widths.cumsum() - widths)
            table.put(firsts.repeat(widths) + np.arange(widths.sum()), values.repeat(widths))
            if np.count_nonzero(table != NO_MARK) == widths.sum():
                return table
        return super().by_word(rank, is_arc=is_arc)

    def _trees(self, rank: int) -> list[Tree | None]:
        if self.plan.trees and not nests_by_spans(self._program.system):
            raise DeduceError("trees need nodes that are stretches of one sequence; for these rules, use a Parser")
        rows, makers = self._rows(rank, shown_in(self.plan)), cache(self._maker)
        items = _by_input(rows[:, 0], list(zip(*rows.T[1:].tolist(), strict=True)), self._lengths.count)
        inputs = zip(items, self._lengths.table[:, 0].tolist(), self._is_proved[rank].tolist(), strict=True)
        return [makers(length).tree(own) if is_proved else None for own, length, is_proved in inputs]

    def _maker(self, length: int) -> ItemTrees:
        sentence = Sentence(self._program.system, (), "")
        sentence.length = length
        return ItemTrees(Reader(self._program.naming, sentence, NO_CHART))


def placed_marks(mark: Mark, arguments: Any) -> tuple[Any, Any, Any]:
    """Gives the start and the end of the words that some items mark, and their head or their tag."""
    first, last = (arguments[word.column] + word.is_start if word else 0 for word in (mark.first, mark.last))
    return (last - 1, last, first) if mark.is_arc else (first - 1, last, arguments[mark.label[0]])


def _by_input(inputs: Array, values: list[Any], count: int) -> list[Sequence[Any]]:
    return [values[first:past] for first, past in pairwise(inputs.searchsorted(np.arange(count + 1)).tolist())]
