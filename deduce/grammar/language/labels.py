"""Turns a tree of plain rules into the user's: no nodes for operators, and the features that the whole tree unifies."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from deduce.grammar.language.operators import FlatRule
from deduce.grammar.language.syntax import Category
from deduce.grammar.language.unification import Bindings, Cell, Deferred, built, label_of, unify, values_of
from deduce.model.symbols import Word
from deduce.model.tree import Making, Tree

Shape = tuple[str | None, ...]  # a body with None for each word, since a tree's leaves are the user's tokens


def shape_of(body: Iterable[str | Word]) -> Shape:
    return tuple(symbol if isinstance(symbol, str) else None for symbol in body)


class _Node(NamedTuple):
    name: str | None
    cell: Cell | None
    plain: Tree

    def making(self) -> Making:
        """A rule that a piece keeps apart from its like is that piece's."""
        rule, children = self.plain.rule, self.plain.children
        if rule is None and self.cell and len(children) == 1 and isinstance(children[0], Tree):
            rule = children[0].rule
        return Making(rule, self.name, values_of(self.cell) if self.cell else None)


class Labeller(NamedTuple):
    names: dict[str, str | None]  # the written name of each invented category, or None if it leaves no node
    rules: dict[tuple[str, Shape], FlatRule]  # the features of each plain rule; empty if the grammar has none
    pieces: set[str]  # the categories that hold part of a rule

    def tree(self, plain: Tree) -> Tree:
        """Relabels a tree. A node that is no rule of the grammar, as a user's system may build, gets no features."""
        meanings: list[Deferred] = []
        parts = list(self._unified(plain, meanings))  # labels are complete only once all is unified
        if meanings:
            from deduce.grammar.language.meanings import Meanings

            Meanings(meanings).work_out()
        open_nodes: list[tuple[_Node, list[Tree | str]]] = [(_Node(None, None, plain), [])]
        for part in parts:
            if isinstance(part, _Node):
                open_nodes.append((part, []))
            elif part is None:
                node, children = open_nodes.pop()
                if node.name is not None:
                    label = label_of(node.name, node.cell) if node.cell else node.name
                    children = [Tree(label, tuple(children), None, (_Node.making, node))]
                open_nodes[-1][1].extend(children)
            else:
                open_nodes[-1][1].append(part)
        top = open_nodes[0][1]
        return top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(plain.label, tuple(top))

    def _unified(self, plain: Tree, meanings: list[Deferred]) -> Iterator[_Node | str | None]:
        """Yields what `Tree.walk` does, with a name and its features for each node. It adds to `meanings`."""
        pending: list[tuple[Tree, Cell | None] | str | None] = [(plain, None)]
        while pending:
            if not isinstance(part := pending.pop(), tuple):
                yield part
                continue
            node, cell = part
            shape = tuple(child.label if isinstance(child, Tree) else None for child in node.children)
            children = self._without_pieces(node)
            wanted: list[Cell | None] = [None] * len(children)
            if (rule := self.rules.get((node.label, shape))) and len(rule.body) == len(children):
                bindings: Bindings = {}
                own = built(rule.head.bundle, bindings, None, meanings)
                if cell is None or unify(cell, own):
                    cell = own
                wanted = [
                    built(s.bundle, bindings, None, meanings) if isinstance(s, Category) else None for s in rule.body
                ]
            yield _Node(self.names.get(node.label, node.label), cell, node)
            pending.append(None)
            pending += reversed([(c, w) if isinstance(c, Tree) else c for c, w in zip(children, wanted, strict=True)])

    def _without_pieces(self, node: Tree) -> list[Tree | str]:
        children, pending = [], list(reversed(node.children))
        while pending:
            if isinstance(child := pending.pop(), Tree) and child.label in self.pieces:
                pending += reversed(child.children)
            else:
                children.append(child)
        return children
