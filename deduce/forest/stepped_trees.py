"""Makes a tree of the steps that a compiled reader has written."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from deduce.forest.item_trees import ItemTrees, items_decide_trees, shown_in, words_of
from deduce.forest.marks import MarkReader
from deduce.forest.reader import Reader
from deduce.forest.span_order import Written, by_span, spans_of
from deduce.forest.structures import StructureBuilder, may_have_gaps
from deduce.model.annotation import Annotation
from deduce.model.flat_tree import FlatTree, LaterTree, Leaves, Makings, Marks
from deduce.model.tree import PlacedWord, Tree
from deduce.readers.derivations import Deriver, Labels
from deduce.rules.clauses import Item
from deduce.rules.plan import Plan
from deduce.rules.syntax import GOAL
from deduce.support.lazy import lazy

# From a word's node, and the number of the proof that it has if it is unfolded, to the user's token.
Tokens = Callable[[int, int], str]


def tree_maker(reader: Reader, deriver: Deriver, tokens: Tokens | None = None) -> Callable[[], Tree]:
    """Gives a function that makes the tree of the deriver's last derivation."""
    plan = reader.system.plan
    if items_decide_trees(reader):
        return _LaterTrees(reader, deriver).tree
    if reader.naming.is_in_order and not plan.marks:
        return _FlatTrees(reader, deriver, tokens).tree
    if reader.sentence.lattice is None and not reader.naming.labeller:
        return _SortedTrees(reader, deriver).tree
    return partial(_by_definition, reader, deriver, tokens)


class _LaterTrees:
    """For rules whose items alone decide a tree. It keeps those, and is made when it is read."""

    def __init__(self, reader: Reader, deriver: Deriver) -> None:
        self._chart, self._steps, self._has_terms = reader.chart.compiled, deriver.steps, reader.system.plan.has_terms
        self._deriver = deriver  # it owns the steps
        self._make = partial(_of_cells, ItemTrees(reader if self._has_terms else reader.detached()), reader.system.plan)

    def tree(self) -> Tree:
        cells = self._chart.cells.take(self._steps.view()["node"], axis=0, mode="clip")  # a fact has the blank row, 0
        return self._make(cells) if self._has_terms else LaterTree.of(partial(self._make, cells))


def _of_cells(trees: ItemTrees, plan: Plan, cells: Any) -> Tree:
    return trees.tree(_items_among(cells, shown_in(plan)))


def _items_among(cells: Any, relations: set[int]) -> list[Item]:
    return list(zip(*cells[(cells[:, :1] == list(relations)).any(axis=1)].T.tolist(), strict=True))


def _by_definition(reader: Reader, deriver: Deriver, tokens: Tokens | None) -> Tree:
    """The system's facts are left out."""
    steps = deriver.steps.view()
    nodes, clauses, pasts = (steps[field].tolist() for field in ("node", "clause", "past"))

    def children_of(step: int) -> list[int]:
        children, child = [], step + 1
        while child < pasts[step]:
            if nodes[child] > 0:
                children.append(child)
            child = pasts[child]
        return children

    token_of = None if tokens is None else lambda step: tokens(nodes[step], clauses[step])
    return StructureBuilder(reader, children_of, nodes.__getitem__, token_of).tree(0)


class _FlatTrees:
    """For rules whose nodes bracket the words. No node is made until it is read."""

    def __init__(self, reader: Reader, deriver: Deriver, tokens: Tokens | None) -> None:
        self._reader, self._deriver, self._tokens = reader, deriver, tokens
        deriver.labels, self._marks = _labels(reader)
        deriver._mark_of_label = partial(_mark_of, reader, self._marks)
        self._write, self._making = deriver.write_tree, reader.naming.rule_book.making
        self._written = deriver.marks.tobytes, deriver.proved.tobytes, deriver.leaf_starts.tobytes
        self._starts: bytes | None = None
        self._leaves = Leaves([])

    def tree(self) -> Tree:
        root = None if self._write() else GOAL
        marks, proved, starts = self._written
        if (latest := starts()) != self._starts:
            self._read_leaves(latest)
        tree = FlatTree.of(marks(), self._marks, self._leaves, Makings(proved(), self._marks, self._making), root)
        return labeller.tree(tree) if (labeller := self._reader.naming.labeller) else tree

    def _read_leaves(self, starts: bytes) -> None:
        """A sentence's trees mostly share theirs."""
        source, tokens = self._reader.sentence.source, self._tokens
        if isinstance(source, Sequence):
            self._starts, self._leaves = starts, Leaves(list(map(source.__getitem__, memoryview(starts).cast("i"))))
        else:
            words = self._deriver.steps.view()[self._deriver.leaves.view()].tolist()
            self._leaves = Leaves([tokens(node, n) if tokens else self._reader.word(node) for node, n, _ in words])


class _SortedTrees(_FlatTrees):
    """For a sentence, under rules that prove its parts in any order, or that mark arcs or tags too."""

    def __init__(self, reader: Reader, deriver: Deriver) -> None:
        super().__init__(reader, deriver, None)
        self._plan = reader.system.plan
        self._may_have_gaps = may_have_gaps(self._plan)

    @lazy
    def _marks_reader(self) -> MarkReader:
        return MarkReader(self._reader if self._plan.has_terms else self._reader.detached())

    def tree(self) -> Tree:
        reader, deriver, plan = self._reader, self._deriver, self._plan
        root = None if self._write() else GOAL
        written, proved = Written(*(read() for read in self._written)), deriver.proved.view()
        cells = reader.chart.compiled.cells.take(deriver.steps.view()["node"], axis=0, mode="clip")
        if not reader.naming.is_in_order:
            starts = deriver.leaf_starts.tolist()
            if proved["symbol"].min(initial=0) < 0 or len(set(starts)) < len(starts):
                return _by_definition(reader, deriver, None)  # a category is hidden, or a word is read twice
            written = by_span(written, proved, *spans_of(cells[proved["step"]], plan, reader.sentence.length))
        if written.leaf_starts != self._starts:
            self._read_leaves(written.leaf_starts)
        makings = Makings(written.proved, self._marks, self._making)
        tree = FlatTree.of(written.marks, self._marks, self._leaves, makings, root)
        if plan.marks:
            find = partial(_annotation, self._marks_reader, cells, words_of(reader.sentence))
            if plan.has_terms:  # those are in the chart, which the tree must not keep
                object.__setattr__(tree, "annotation", find())
            else:
                tree.annotate(find)
        return tree

    def _read_leaves(self, starts: bytes) -> None:
        super()._read_leaves(starts)
        positions = memoryview(starts).cast("i").tolist()
        if self._may_have_gaps and positions != sorted(positions):
            self._leaves = Leaves(list(map(PlacedWord, self._leaves.words, positions)))


def _annotation(marks: MarkReader, cells: Any, words: list[str]) -> Annotation:
    return marks.annotation(_items_among(cells, marks.relations), words, None)


def _labels(reader: Reader) -> tuple[Labels, Marks]:
    """A thread keeps them from sentence to sentence, unless their names depend on the sentence."""
    keeper: Any = reader.naming.per_thread
    if not reader.has_usual_names:
        return Labels(width=reader.system.plan.width), Marks()
    if not hasattr(keeper, "labels"):
        keeper.labels = Labels(width=reader.system.plan.width), Marks()
    labels: tuple[Labels, Marks] = keeper.labels
    return labels


def _mark_of(reader: Reader, marks: Marks, node: int) -> int:
    if (category := reader.category(label := reader.chart.label(node))) is None:
        return 0
    return marks.of(category, category if reader.naming.labeller else reader.name(label))
