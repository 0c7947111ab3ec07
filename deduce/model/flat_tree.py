"""Trees that are still a reader's arrays. Their nodes are made when they are read, and a flat one's text needs none."""

import struct
import sys
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from deduce.model.annotation import Annotation
from deduce.model.symbols import FIRST_SYMBOL
from deduce.model.tree import Making, Origin, PlacedWord, Tree, leaf_text, printed
from deduce.support.cache import uncollected
from deduce.support.lazy import lazy

CLOSE, LEAF = 1, 2  # marks. Any greater one opens a node


class Marks:
    """Gives each category the mark that opens its nodes. Many trees share one, and it only grows."""

    def __init__(self) -> None:
        self.categories = ["", "", ""]
        self.labels = ["", "", ""]
        self.pieces = ["", ")", " %s"]  # of a template for the tree's text
        self._marks: dict[tuple[str, str | None], int] = {}

    def of(self, category: str, label: str | None) -> int:
        """A category with no label leaves no node, and its mark is negated."""
        if (key := (category, label)) not in self._marks:
            self._marks[key] = -len(self.labels) if label is None else len(self.labels)
            self.categories.append(category)
            self.labels.append(label or "")
            self.pieces.append(" (" + printed(label or "").replace("%", "%%"))
        return self._marks[key]


class Leaves:
    """The words of some trees. If any has a position, all do."""

    def __init__(self, words: list[str]) -> None:
        self.words = words

    @lazy
    def printed(self) -> tuple[str, ...]:
        texts = list(map(leaf_text, self.words)) if self.words and type(self.words[0]) is PlacedWord else self.words
        if printed(whole := "".join(texts)) == whole:
            return tuple(texts)
        return tuple(map({text: printed(text) for text in set(texts)}.__getitem__, texts))


class Makings:
    """Finds how each node of one tree was made. The nodes are numbered in the order of the text.

    `proved` has three integers for each word and each category of the derivation, shown or not: the word's code or
    the category's mark, the number of its step, and that of the first step that is not below it.
    """

    __slots__ = "_find", "_marks", "_proved", "_rules"

    def __init__(self, proved: bytes, marks: Marks, find: Callable[[Any], Making]) -> None:
        self._proved, self._marks, self._find = proved, marks, find
        self._rules: list[list[str | int]] | None = None

    def __call__(self, number: int) -> Making:
        if self._rules is None:
            self._rules = self._listed()
        return self._find(tuple(self._rules[number])) if number >= 0 else Making()

    def _listed(self) -> list[list[str | int]]:
        """Gives each node's category, followed by the symbols of its children."""
        rules: list[list[str | int]] = []
        above: list[tuple[int, list[str | int]]] = []
        for mark, step, past in struct.iter_unpack("3i", self._proved):
            while above and above[-1][0] <= step:
                above.pop()
            symbol = mark if mark >= FIRST_SYMBOL else self._marks.categories[abs(mark)]
            if above:
                above[-1][1].append(symbol)
            if mark < FIRST_SYMBOL:
                above.append((past, [symbol]))
                if mark > 0:
                    rules.append(above[-1][1])
        return rules


class FlatTree(Tree):
    """Its marks are integers of 32 bits, in the order in which its text has its parts."""

    __slots__ = "_find_annotation", "_flat_parts"
    _flat_parts: tuple[bytes, Marks, Leaves, Origin]
    _find_annotation: Callable[[], Annotation]

    @staticmethod
    def of(
        sequence: bytes, marks: Marks, leaves: Leaves, makings: Callable[[int], Making], root: str | None
    ) -> "FlatTree":
        """`root` is the label of a node to put over all the rest, if one is needed."""
        if root is not None:
            sequence = _packed(marks.of(root, root)) + sequence + _packed(CLOSE)
        tree = object.__new__(FlatTree)
        object.__setattr__(tree, "_flat_parts", (sequence, marks, leaves, (makings, 0 if root is None else -1)))
        return tree

    def annotate(self, find: Callable[[], Annotation]) -> None:
        """The function is called when the annotation is first read."""
        object.__setattr__(self, "_find_annotation", find)

    def __getattr__(self, name: str) -> Any:
        """Python comes here for a slot that has not been set."""
        if name not in ("label", "children", "annotation", "origin"):
            raise AttributeError(f"'Tree' object has no attribute {name!r}")
        sequence, marks, _, origin = self._flat_parts
        if name == "children":
            with uncollected():
                value: Any = self._built().children
        elif name == "annotation" and hasattr(self, "_find_annotation"):
            value = self._find_annotation()
        else:
            value = {"label": marks.labels[memoryview(sequence).cast("i")[0]], "origin": origin}.get(name)
        object.__setattr__(self, name, value)
        return value

    def _built(self) -> Tree:
        sequence, marks, leaves, (makings, number) = self._flat_parts
        labels, words = marks.labels, iter(leaves.words)
        done: list[Any] = []
        opened: list[tuple[int, int, int]] = []  # each node's mark, its number, and where its children begin
        for mark in memoryview(sequence).cast("i"):
            if mark == LEAF:
                done.append(next(words))
            elif mark == CLOSE:
                mark, own, first = opened.pop()
                done[first:] = (Tree(labels[mark], tuple(done[first:]), None, (makings, own)),)
            else:
                opened.append((mark, number, len(done)))
                number += 1
        root: Tree = done[0]
        return root

    def leaves(self) -> list[str]:
        return list(self._flat_parts[2].words) if hasattr(self, "_flat_parts") else super().leaves()

    def __str__(self) -> str:
        if not hasattr(self, "_flat_parts"):  # it was made as any tree is, by `attrs.evolve`
            return super().__str__()
        sequence, marks, leaves, _ = self._flat_parts
        template = "".join(itemgetter(*memoryview(sequence).cast("i").tolist())(marks.pieces))
        return template[1:] % leaves.printed


class LaterTree(Tree):
    """Stands for the tree that a function makes, which it calls when any part is first read."""

    __slots__ = "_made", "_make"
    _make: Callable[[], Tree]
    _made: Tree

    @staticmethod
    def of(make: Callable[[], Tree]) -> "LaterTree":
        object.__setattr__(tree := object.__new__(LaterTree), "_make", make)
        return tree

    def __getattr__(self, name: str) -> Any:
        if name not in ("_made", "label", "children", "annotation", "origin"):
            raise AttributeError(f"'Tree' object has no attribute {name!r}")
        object.__setattr__(self, name, value := self._make() if name == "_made" else getattr(self._made, name))
        return value

    def __str__(self) -> str:
        return str(self._made) if hasattr(self, "_make") else super().__str__()


def _packed(mark: int) -> bytes:
    return mark.to_bytes(4, sys.byteorder)
