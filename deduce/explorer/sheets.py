"""Where the page draws each item, and the short text by which it names one.

The chart is a list of *sheets*, and every item has one cell on one of them. Items that are spans share the triangle.
Any other relation has a grid of its own, over two of its arguments.
"""

from collections.abc import Iterable
from functools import cached_property

from deduce.explorer.data import Data, shown
from deduce.forest.reader import Reader
from deduce.model.symbols import FIRST_TERM, plain_text
from deduce.pictures.heat_maps import axes_to_draw
from deduce.rules.clauses import Item, span_of
from deduce.rules.complexity import narrow_relations
from deduce.rules.inputs import WORD

_MOST_LABELS, _MOST_POSITIONS = 60, 130  # along one axis; the rest share a last line
_OTHERS = "others"

# One line of a grid: a number, or a label's text. An axis that is missing has the one line "".
_Line = int | str


class Sheets:
    def __init__(self, reader: Reader) -> None:
        self._plan = plan = reader.system.plan
        self._sentence = reader.sentence
        self._narrow = narrow_relations(plan.dynamic.clauses, plan.relations)
        self._tree_relations = {pattern.relation for pattern in plan.trees}
        weighted = {r for r in plan.dynamic.derived if not plan.relations[r].boolean}
        spans = {r for r in weighted if len(plan.relations[r].positions) == 2}
        are_spans = reader.system.reads_grammar or (reader.naming.is_in_order and not plan.arrays)
        self.has_triangle = are_spans and bool(spans - self._narrow)
        self._in_triangle = spans | {plan.goal} | (plan.dynamic.derived - weighted) if self.has_triangle else set()
        self._has_empty_spans = self._sentence.length == 0
        self._lines: dict[int, tuple[dict[_Line, None], dict[_Line, None]]] = {}
        self._cells: dict[tuple[int, _Line, _Line], int] = {}

    def cell(self, reader: Reader, item: Item) -> int:
        """Numbers the item's cell. The labels that are asked about first get lines of their own."""
        length, relation = self._sentence.length, item[0]
        if relation in self._in_triangle:  # a position that rules computed past an end counts as that end
            start, end = (min(max(p, 0), length) for p in span_of(item, self._plan.relations, length))
            self._has_empty_spans |= start == end
            return start * (length + 1) + end
        axes = zip(self._axes[relation], self._lines.setdefault(relation, ({}, {})), strict=True)
        row, column = (self._line(reader, item, axis, lines) for axis, lines in axes)
        return self._cells.setdefault((relation, row, column), (length + 1) ** 2 + len(self._cells))

    def is_span(self, item: Item) -> bool:
        return item[0] in self._in_triangle

    def short_text(self, reader: Reader, item: Item) -> tuple[str, str]:
        """Says what the item is and where, as in `NP` and ` 2:5`. The page may cut the first part, never the second."""
        relation, texts = self._plan.relations[item[0]], [_text(reader, code) for code in item[1:]]
        name = relation.name.removesuffix("?")
        if item[0] in self._in_triangle:
            labels, where = [texts[c] for c in relation.labels], ":".join(texts[c] for c in relation.positions)
            is_named = labels and item[0] in self._tree_relations
            return shown(" ".join(labels if is_named else [name, *labels])), where and f" {where}"
        if not texts:
            return shown(name), ""
        cut = min(relation.positions, default=len(texts))
        what = f"{name}({', '.join(texts[:cut])}"
        return shown(what), shown(", ".join([""] * (0 < cut < len(texts)) + texts[cut:]) + ")")

    def data(self) -> list[Data]:
        """Is called once every item has been given its cell."""
        plan = self._plan
        marked = {mark.relation for mark in plan.marks}

        def rank(r: int) -> tuple[bool, ...]:
            is_internal = plan.relations[r].name.startswith("%")
            return r == plan.goal, is_internal, r not in plan.arrays, r not in self._tree_relations, r not in marked

        triangle = [{"name": "spans", "leastWidth": 0 if self._has_empty_spans else 1}] * self.has_triangle
        return triangle + [self._grid(r) for r in sorted(sorted(self._lines), key=rank)]

    @cached_property
    def _axes(self) -> list[tuple[int | None, int | None]]:
        """By relation, the arguments that give an item's row and its column."""
        return [
            axes_to_draw(sorted(r.positions[-1:] if number in self._narrow else r.positions), r.labels)
            for number, r in enumerate(self._plan.relations)
        ]

    def _line(self, reader: Reader, item: Item, axis: int | None, lines: dict[_Line, None]) -> _Line:
        line: _Line = ""
        if axis is not None:
            code, most = item[1 + axis], _MOST_LABELS
            line = code if code < FIRST_TERM and not reader.sentence.symbols.is_symbol(code) else _text(reader, code)
            if axis in self._plan.relations[item[0]].positions:
                most = _MOST_POSITIONS
            if line not in lines and len(lines) >= most:
                line = _OTHERS
        lines[line] = None
        return line

    def _grid(self, relation: int) -> Data:
        axes = self._axes[relation]
        rows, columns = (self._ordered(relation, *pair) for pair in zip(axes, self._lines[relation], strict=True))
        return {
            "name": shown(self._plan.relations[relation].name),
            "rows": self._axis(relation, axes[0], rows),
            "columns": self._axis(relation, axes[1], columns),
            "places": [[cell, rows[y], columns[x]] for (r, y, x), cell in self._cells.items() if r == relation],
        }

    def _ordered(self, relation: int, axis: int | None, lines: dict[_Line, None]) -> dict[_Line, int]:
        """Numbers the lines. A position that has no items still has one, if it lies between two that do."""
        numbers = {line for line in lines if isinstance(line, int)}
        if axis in self._plan.relations[relation].positions and max(numbers) - min(numbers) < _MOST_POSITIONS:
            numbers = set(range(min(numbers), max(numbers) + 1))
        texts = sorted((line for line in lines if isinstance(line, str)), key=lambda text: (text == _OTHERS, text))
        ordered: list[_Line] = [*sorted(numbers), *texts]
        return {line: place for place, line in enumerate(ordered)}

    def _axis(self, relation: int, axis: int | None, lines: Iterable[_Line]) -> Data:
        if axis is None:
            return {"name": "", "note": "", "ticks": [""]}
        note, words = "", dict[_Line, str]()
        if axis in self._plan.relations[relation].positions and self._sentence.arcs and not self._sentence.lattice:
            is_start = (relation, axis) in self._starts
            words = {i if is_start else j: self._sentence.token(code, i, j) for code, i, j, _ in self._sentence.arcs}
            note = f", with the word that {'starts' if is_start else 'ends'} there"
        ticks = [shown(f"{line} {words.get(line, '')}".strip()) for line in lines]
        return {"name": shown(self._variable(relation, axis)), "note": note, "ticks": ticks}

    @cached_property
    def _starts(self) -> set[tuple[int, int]]:
        """The arguments that every rule fills from a word's start, or from an array's axis that is named as one."""
        plan = self._plan
        starts = {(WORD, 1)} | {(r, c) for r in plan.dynamic.derived for c in plan.relations[r].positions}
        starts |= {(r, c) for r, array in plan.arrays.items() for c, n in enumerate(array.axes) if n.endswith("Start")}
        while others := starts & {
            (clause.head.relation, column)
            for clause in plan.dynamic.clauses
            for column, slot in enumerate(clause.head.slots)
            if not any(s == slot and (p.relation, c) in starts for p in clause.body for c, s in enumerate(p.slots))
        }:
            starts -= others
        return starts

    def _variable(self, relation: int, axis: int) -> str:
        """Names an argument as the array's declaration does, or else as the first rule with a variable there."""
        if array := self._plan.relations[relation].array:
            return array.axes[axis]
        clauses = [clause for clause in self._plan.dynamic.clauses if clause.head.relation == relation]
        heads = [[clause.slots[slot].name for slot in clause.head.slots] for clause in clauses]
        names = max(heads, key=lambda head: len({name for name in head if name[:1].isupper()}))
        return names[axis] if names[axis][:1].isupper() else f"argument {axis + 1}"


def _text(reader: Reader, code: int) -> str:
    return plain_text(reader.sentence.symbols.decode(code)) if code < FIRST_TERM else reader.written(code)
