"""A tree that is still a reader's array. Its nodes are made when they are read, and its text needs none."""

import sys
from typing import Any

from deduce.model.tree import Tree, printed
from deduce.support.lazy import lazy

CLOSE, LEAF = 1, 2  # marks. Any greater one opens a node


class Marks:
    """Gives each label the mark that opens its nodes. Many trees share one, and it only grows."""

    def __init__(self) -> None:
        self.labels = ["", "", ""]
        self.pieces = ["", ")", " %s"]  # of a template for the tree's text
        self._marks: dict[str, int] = {}

    def of(self, label: str) -> int:
        if label not in self._marks:
            self._marks[label] = len(self.labels)
            self.labels.append(label)
            self.pieces.append(" (" + printed(label).replace("%", "%%"))
        return self._marks[label]


class Leaves:
    """The words of some trees."""

    def __init__(self, words: list[str]) -> None:
        self.words = words

    @lazy
    def printed(self) -> tuple[str, ...]:
        return tuple(map({word: printed(word) for word in set(self.words)}.__getitem__, self.words))


class FlatTree(Tree):
    """Its marks are integers of 32 bits, in the order in which its text has its parts."""

    __slots__ = "_leaves", "_marks", "_sequence"
    _sequence: bytes
    _marks: Marks
    _leaves: Leaves

    @staticmethod
    def of(sequence: bytes, marks: Marks, leaves: Leaves, root: str | None) -> "FlatTree":
        """`root` is the label of a node to put over all the rest, if one is needed."""
        if root is not None:
            sequence = _packed(marks.of(root)) + sequence + _packed(CLOSE)
        tree, assign = object.__new__(FlatTree), object.__setattr__
        assign(tree, "label", marks.labels[memoryview(sequence).cast("i")[0]])
        assign(tree, "annotation", None)
        assign(tree, "_sequence", sequence)
        assign(tree, "_marks", marks)
        assign(tree, "_leaves", leaves)
        return tree

    def __getattr__(self, name: str) -> Any:
        """Python comes here for a slot that has not been set."""
        if name != "children":
            raise AttributeError(f"'Tree' object has no attribute {name!r}")
        object.__setattr__(self, name, children := self._built().children)
        return children

    def _built(self) -> Tree:
        labels, words = self._marks.labels, iter(self._leaves.words)
        done: list[Any] = []
        opened: list[tuple[int, int]] = []  # each node's mark, and where its children begin among those done
        for mark in memoryview(self._sequence).cast("i"):
            if mark == LEAF:
                done.append(next(words))
            elif mark == CLOSE:
                mark, first = opened.pop()
                done[first:] = (Tree(labels[mark], tuple(done[first:])),)
            else:
                opened.append((mark, len(done)))
        root: Tree = done[0]
        return root

    def leaves(self) -> list[str]:
        return list(self._leaves.words) if hasattr(self, "_leaves") else super().leaves()

    def __str__(self) -> str:
        if not hasattr(self, "_sequence"):  # it was made as any tree is, by `attrs.evolve`
            return super().__str__()
        template = "".join(map(self._marks.pieces.__getitem__, memoryview(self._sequence).cast("i")))
        return template[1:] % self._leaves.printed


def _packed(mark: int) -> bytes:
    return mark.to_bytes(4, sys.byteorder)
