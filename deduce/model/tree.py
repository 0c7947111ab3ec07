"""Parse trees. Nothing here recurses, so a tree may be as deep as its sentence is long."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from attrs import frozen

from deduce.errors import LimitError
from deduce.model.annotation import Annotation
from deduce.model.symbols import Word
from deduce.support.extras import require_nltk

# A rule without its weight: a category and a body.
Production = tuple[str, tuple[str | Word, ...]]

# A proof shares its parts, so a few empty rules can stand for a tree of any size.
MAX_TREE_STEPS = 5_000_000
_CLOSE = object()
_BRACKETS = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
_SPACE = re.compile(r"\s")


def too_many_steps() -> LimitError:
    return LimitError(f"the tree's proof has more than the limit of {MAX_TREE_STEPS:,} steps")


class PlacedWord(str):
    """A word of a tree that has gaps. Its `position` is the one at its start, which the tree's order does not tell."""

    position: int

    def __new__(cls, text: str, position: int) -> "PlacedWord":
        word = super().__new__(cls, text)
        word.position = position
        return word

    def __reduce__(self) -> tuple[Any, ...]:
        return PlacedWord, (str(self), self.position)


def leaf_text(word: str) -> str:
    """Writes a word as disco-dop does, with its position first if it has one: `3=zag`."""
    return f"{word.position}={word}" if isinstance(word, PlacedWord) else word


class Making(NamedTuple):
    """How a parser made a node."""

    rule: Any = None  # a Rule; or a WrittenRule, if the grammar has operators, patterns or features
    category: str | None = None  # where the label has features too
    features: Mapping[str, Any] | None = None


# A function that finds a node's making, and its argument. It is called only if the making is read.
Origin = tuple[Callable[[Any], Making], Any]


@frozen(eq=False, repr=False)
class Tree:
    """A label over children, which are trees and words.

    Where the rules have `%arc` or `%tag` lines, the root has the derivation's `annotation`.
    """

    label: str
    children: tuple["Tree | str", ...] = ()
    annotation: Annotation | None = None
    origin: Origin | None = None

    @property
    def rule(self) -> Any:
        """The grammar's rule that built this node, or None if none did. Its `name` is the one in braces, or None."""
        return self._making().rule

    @property
    def features(self) -> Mapping[str, Any]:
        """The value of each feature that the label shows. A bundle is a dict, and a meaning is NLTK's expression."""
        return self._making().features or {}

    def _making(self) -> Making:
        return self.origin[0](self.origin[1]) if self.origin else Making()

    def fold(self, actions: object) -> Any:
        """Computes a value from the words upwards. `actions` is a mapping, or an object with methods.

        A node calls the action of its rule's name, or else that of its category, with one argument for each child's
        value. With neither, a node with one child has that child's value, and any other is a Tree of the values.
        """
        find: Callable[[str], Any]
        find = actions.get if isinstance(actions, Mapping) else lambda name: getattr(actions, name, None)
        values: list[Any] = []
        open_nodes: list[tuple[Tree, int]] = []  # each with the place of its first child's value
        for part in self.walk():
            if isinstance(part, Tree):
                open_nodes.append((part, len(values)))
            elif part is not None:
                values.append(part)
            else:
                node, first = open_nodes.pop()
                rule, category, _ = node._making()
                action = find(rule.name) if rule and rule.name else None
                if action is None:
                    action = find(category or node.label)
                if action is not None:
                    values[first:] = [action(*values[first:])]
                elif len(node.children) != 1:
                    values[first:] = [Tree(node.label, tuple(values[first:]), None, node.origin)]
        return values[0]

    def walk(self) -> Iterator["Tree | str | None"]:
        """Nodes and words from left to right, with None where a node closes."""
        pending: list[Tree | str | None] = [self]
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node, Tree):
                pending.append(None)
                pending += reversed(node.children)

    def leaves(self) -> list[str]:
        return [node for node in self.walk() if isinstance(node, str)]

    def pieces(self) -> list[tuple[int, int]] | None:
        """Gives the start and the end of each run of its words, if the whole tree that it is in has gaps."""
        positions = {word.position for word in self.walk() if isinstance(word, PlacedWord)}
        starts = sorted(position for position in positions if position - 1 not in positions)
        ends = sorted(position + 1 for position in positions if position + 1 not in positions)
        return list(zip(starts, ends, strict=True)) or None

    def to_nltk(self) -> Any:
        """As an nltk.Tree."""
        nltk = require_nltk()
        open_nodes: list[Any] = [[]]
        for node in self.walk():
            if isinstance(node, Tree):
                open_nodes.append(nltk.Tree(node.label, []))
            else:
                child = open_nodes.pop() if node is None else node
                open_nodes[-1].append(child)
        return open_nodes[0][0]

    def to_text(self, width: int = 100) -> str:
        """Drawn with lines, from the top down if that fits the width."""
        from deduce.pictures.text import draw  # the pictures read this module's class

        return draw(self, width)

    def to_svg(self) -> str:
        from deduce.pictures.svg import tree_svg

        return tree_svg(self)

    def to_latex(self) -> str:
        """For LaTeX's forest package."""
        from deduce.pictures.latex import tree_latex

        return tree_latex(self)

    def _repr_svg_(self) -> str:
        from deduce.pictures.notebook import tree_picture

        return tree_picture(self)

    def __str__(self) -> str:
        """The tree on one line. As in the Penn Treebank, brackets in a word are written -LRB- and -RRB-."""
        parts = []
        pending: list[Any] = [self]
        while pending:  # not by `walk`, since a child that `fold` gave may be None
            if isinstance(node := pending.pop(), Tree):
                parts.append(" (" + printed(node.label))
                pending.append(_CLOSE)
                pending += reversed(node.children)
            else:
                parts.append(")" if node is _CLOSE else " " + printed(str(leaf_text(node))))
        return "".join(parts)[1:]

    def __repr__(self) -> str:
        return f"<Tree {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle would recurse on nested children."""
        makings = [node._making() if node.origin else None for node in self.walk() if isinstance(node, Tree)]
        return _from_flat, (self._flat(), self.annotation, makings if any(makings) else None)

    def _key(self) -> tuple[object, ...]:
        return tuple(leaf_text(part) if isinstance(part, PlacedWord) else part for part in self._flat())

    def _flat(self) -> tuple[object, ...]:
        return tuple((node.label,) if isinstance(node, Tree) else node for node in self.walk())

    @staticmethod
    def from_string(text: str) -> "Tree":
        """Read one bracketed tree."""
        from deduce.treebank.reader import read_tree  # the reader builds this module's class

        return read_tree(text)

    @property
    def root(self) -> str:
        return self.label

    def yield_(self, *, fragment: bool = False) -> list[str]:
        """The words. In a fragment a node with no children is still to be expanded, and its label counts too."""
        return [
            node if isinstance(node, str) else node.label
            for node in self.walk()
            if isinstance(node, str) or (fragment and node is not None and not node.children)
        ]

    def top_rule(self) -> Production:
        return self.label, tuple([Word(child) if isinstance(child, str) else child.label for child in self.children])

    def rule_counts(self, *, fragment: bool = False) -> Counter[Production]:
        """How often each rule is used. A node with no children uses an empty rule, or in a fragment none."""
        nodes = (node for node in self.walk() if isinstance(node, Tree))
        return Counter(node.top_rule() for node in nodes if node.children or not fragment)


def _from_flat(
    parts: tuple[object, ...], annotation: Annotation | None = None, makings: list[Making | None] | None = None
) -> Tree:
    open_nodes: list[list[Any]] = [[]]  # each is a label and a making, and then its children so far
    remaining = iter(makings or ())
    for part in parts:
        if isinstance(part, tuple):
            open_nodes.append([*part, next(remaining, None)])
        elif part is None:
            label, making, *children = open_nodes.pop()
            open_nodes[-1].append(Tree(label, tuple(children), None, (Making._make, making) if making else None))
        else:
            open_nodes[-1].append(part)
    root: Tree = open_nodes[0][0]
    return Tree(root.label, root.children, annotation, root.origin)


def printed(text: str) -> str:
    """A word or a label as it stands in a printed tree."""
    return text if text.isalnum() else _SPACE.sub("_", text.translate(_BRACKETS))
