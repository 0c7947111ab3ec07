"""Facts as the compiled provers take them: rows of integers, and a vector of numbers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import Encoding
from deduce.machine.records import dtype_of
from deduce.provers.common.sentence import Column, Sentence
from deduce.provers.common.system import System
from deduce.readers.items import Items
from deduce.readers.listing import Shape
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, SECOND_POSITION, WORD
from deduce.rules.plan import Plan
from deduce.semirings import INSIDE, VITERBI

Cells = NDArray[np.int32]  # [item, place], padded with zeros
Nodes = NDArray[np.integer]
Table = TypeVar("Table", bound=Items)

_COUNTING = np.arange(1 << 10)  # a slice of it is quicker than a new array
_COUNTING.flags.writeable = False


def cells_of(items: Sequence[Item], width: int) -> Cells:
    padding = [(0,) * (width - length) for length in range(width + 1)]
    return np.array([item + padding[len(item)] for item in items], np.int32).reshape(-1, width)


def cells_from(relation: int, columns: Sequence[Sequence[int] | NDArray[np.integer]], count: int, width: int) -> Cells:
    cells = np.zeros((count, width), np.int32)
    cells[:, 0] = relation
    for place, column in enumerate(columns, 1):
        cells[:, place] = column
    return cells


def array_of(column: Column) -> Nodes:
    if type(column) is not range:
        return np.asarray(column, np.int32)
    start, stop = column.start, column.stop
    return _COUNTING[start:stop] if stop <= len(_COUNTING) else np.arange(start, stop)


def entered(table: Table, cells: Cells) -> Table:
    table.given.borrow(cells)
    table.enter_given()
    return table


def mask_of(columns: Sequence[int]) -> int:
    """Gives a bit for each column, by its place in an item, which starts with the relation."""
    return sum(2 << column for column in columns)


@lru_cache(64)
def shapes_of(plan: Plan) -> NDArray[np.void]:
    shown = {pattern.relation for pattern in plan.trees}
    shapes = [(mask_of(r.positions), n in plan.dynamic.derived, n in shown) for n, r in enumerate(plan.relations)]
    return np.array(shapes, dtype_of(Shape))


def fact_cells(system: System) -> Cells:
    return line_cells(system) if system.has_one_line_for_each_fact else cells_of(system.fact_list, system.plan.width)


def line_cells(system: System) -> Cells:
    """Gives a row for each written line, and then for each row of the tables."""
    width = system.plan.width
    in_tables = [cells_from(table.relation, table.columns, len(table.rows), width) for table in system.tables]
    return np.concatenate([cells_of(system.lines.facts, width), *in_tables])


def fact_numbers(system: System, encoding: Encoding) -> Floats:
    if encoding.semiring in (VITERBI, INSIDE) and (scores := system.plain_scores()) is not None:
        return encoding.from_logs(scores)
    return encoding.numbers(system.values(encoding.semiring).values())


def word_cells(sentence: Sentence, width: int) -> Cells:
    """Gives the input's words, and then its ends."""
    arcs = sentence.columns
    codes = np.array(arcs.codes, np.int32).take(array_of(arcs.words))
    words = cells_from(WORD, (codes, array_of(arcs.starts), array_of(arcs.ends)), len(codes), width)
    ends = cells_of([(FINAL, position, *sentence.lengths[1:]) for position, _ in sentence.finals], width)
    return np.concatenate([words, ends])


class _WordCounts(NamedTuple):
    """An exact count takes a pass for each of many moduli. Counts that are no greater are the same under them all."""

    greatest: int
    modulus: int  # under which the numbers were made
    numbers: list[Floats]


_WORD_COUNTS: WeakKeyDictionary[Sentence, _WordCounts] = WeakKeyDictionary()


def word_numbers(sentence: Sentence, encoding: Encoding) -> list[Floats]:
    """Gives the numbers of an input's words, and of its ends."""
    kept = _WORD_COUNTS.get(sentence) if encoding.modulus else None
    if kept and kept.greatest <= min(kept.modulus, encoding.modulus):
        return kept.numbers
    values = sentence.weights(encoding.semiring)
    numbers = list(map(encoding.numbers, values))
    if encoding.modulus and not kept:
        _WORD_COUNTS[sentence] = _WordCounts(max(chain(*values), default=0), encoding.modulus, numbers)
    return numbers


def cells_in(table: Items) -> Cells:
    """Gives a table's items by node, in place. They must be read before any more are entered."""
    return table.cells.view()[: (table.count + 1) * table.width].reshape(-1, table.width)


def input_cells(sentence: Sentence, plan: Plan) -> Cells:
    """Gives all the input's facts: its words and ends, its arrays' entries, and its positions."""
    parts = [word_cells(sentence, plan.width)]
    for relation in sentence.arrays.masks if sentence.arrays else ():
        assert sentence.arrays
        indexes = sentence.arrays.arguments(relation)
        parts.append(cells_from(relation, list(indexes.T), len(indexes), plan.width))
    for relation, length in _position_relations(sentence, plan):
        parts.append(cells_from(relation, [np.arange(length + 1)], length + 1, plan.width))
    return np.concatenate(parts)


def input_numbers(sentence: Sentence, plan: Plan, encoding: Encoding | None) -> Floats:
    """Gives the numbers of those, or with no encoding the scores that guide a search."""
    if encoding is None:
        parts = [np.asarray(sentence.columns.scores, float), np.array([score for _, score in sentence.finals], float)]
    else:
        parts = list(word_numbers(sentence, encoding))
    for relation, is_fact in sentence.arrays.masks.items() if sentence.arrays else ():
        parts.append(entry_numbers(sentence, relation, np.nonzero(np.atleast_1d(is_fact)), encoding))
    positions = sum(length + 1 for _, length in _position_relations(sentence, plan))
    return np.concatenate([*parts, ones(positions, encoding)])


def entry_numbers(sentence: Sentence, relation: int, indexes: tuple[Nodes, ...], encoding: Encoding | None) -> Floats:
    """Gives the numbers of some entries of an array, which must be facts."""
    assert sentence.arrays
    scores = np.atleast_1d(sentence.arrays.scores[relation])[indexes]
    if scores.dtype.kind != "f":
        return ones(len(scores), encoding)
    if encoding and encoding.semiring.sees_sources:
        places = np.column_stack(indexes)[:, : sentence.arrays.scores[relation].ndim].tolist()
        pairs = zip(places, scores.tolist(), strict=True)
        return encoding.numbers([sentence.arrays.value((relation, *at), s, encoding.semiring) for at, s in pairs])
    return scores if encoding is None else encoding.from_logs(scores)


def ones(count: int, encoding: Encoding | None) -> Floats:
    return np.zeros(count) if encoding is None else encoding.numbers([encoding.semiring.one]).repeat(count, axis=0)


def _position_relations(sentence: Sentence, plan: Plan) -> list[tuple[int, int]]:
    second = [number for number, relation in enumerate(plan.relations) if relation.name == SECOND_POSITION]
    relations = [*((number, sentence.lengths[1]) for number in second), (POSITION, sentence.length)]
    read = {pattern.relation for clause in plan.dynamic.clauses for pattern in (*clause.body, *clause.negations)}
    return [(number, length) for number, length in relations if number in read]
