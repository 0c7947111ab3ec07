"""From a grammar's categories to the coarser ones that are left without their annotations and subcategories."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from deduce.grammar.model import Grammar
from deduce.model.symbols import FIRST_SYMBOL, Prefix, Symbol, SymbolTable
from deduce.model.tree import Tree
from deduce.support.lazy import lazy
from deduce.treebank.recipe import Recipe
from deduce.treebank.transforms import Children, rebuilt, relabelled

_SUBCATEGORY = re.compile(r"(?<=.)(?:\^g)?_[0-9]+'?\Z", re.DOTALL)  # NP_3, as the Berkeley parser has it
_MARKS = re.compile(r"(?<=.)[\^~&+].*", re.DOTALL)  # as `induce` writes them
_SAME_WEIGHT = 0.01  # relative


class Projection:
    """Leaves out only what the grammar is known to have added to a treebank's labels."""

    def __init__(self, grammar: Grammar | None) -> None:
        self._grammar = grammar
        self._is_induced = grammar is not None and grammar.recipe is not None
        self._has_marks = bool(grammar and grammar.recipe and Recipe.from_line(grammar.recipe).annotates)
        self._has_subcategories = grammar is not None and _has_subcategories(grammar)
        self.changes_nothing = not self._has_marks and not self._has_subcategories

    def category(self, category: str) -> str:
        if self._has_subcategories:
            category = _SUBCATEGORY.sub("", category)
        return _MARKS.sub("", category) if self._has_marks else category

    def tree(self, tree: Tree) -> Tree:
        """Gives a parser's tree the treebank's labels. An induced grammar's tree has them already."""
        if self.changes_nothing:
            return tree
        if self._is_induced:
            return relabelled(tree, str, tree.leaves())
        top = rebuilt(tree, self._unfolded)
        return top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(self.category(tree.label), tuple(top))

    def _unfolded(self, node: Tree, children: Children) -> Children:
        label, only = self.category(node.label), node.children[0] if len(node.children) == 1 else None
        if isinstance(only, Tree) and (middle := self._middles.get((label, self.category(only.label)))):
            children = [Tree(middle, tuple(children))]
        return children if label.startswith("@") else [Tree(label, tuple(children))]

    @lazy
    def _middles(self) -> dict[tuple[str, str], str]:
        """A unary rule that weighs what a chain of two does stands for that chain. Finds the label in its middle."""
        unary: dict[str, dict[str, float]] = defaultdict(dict)
        for rule in self._grammar.rules if self._grammar and _is_berkeleys(self._grammar) else ():
            if len(rule.body) == 1 and isinstance(child := rule.body[0], str):
                unary[rule.category.removesuffix("'")][child.removesuffix("'")] = float(rule.weight)
        label = cache(self.category)
        own, chained = defaultdict[tuple[str, str], float](float), defaultdict[tuple[str, str, str], float](float)
        for head, children in unary.items():
            for middle, weight in children.items():
                own[label(head), label(middle)] += weight
                for child, other in unary.get(middle, {}).items():
                    chained[label(head), label(middle), label(child)] += weight * other
        return {
            (head, child): middle
            for (head, middle, child), weight in chained.items()
            if middle not in (head, child) and math.isclose(weight, own.get((head, child), 0), rel_tol=_SAME_WEIGHT)
        }


def coarse_codes(symbols: SymbolTable, coarsened: Callable[[str], str]) -> list[int]:
    """Gives each symbol, in order, the code of the first that becomes the same as it does."""

    def key(symbol: Symbol | None) -> object:
        if isinstance(symbol, Prefix):
            return key(symbol.category), tuple(map(key, symbol.body[: symbol.length]))
        return coarsened(symbol) if isinstance(symbol, str) else symbol

    firsts: dict[object, int] = {}
    return [firsts.setdefault(key(symbol), code) for code, symbol in enumerate(symbols.symbols, FIRST_SYMBOL)]


def _has_subcategories(grammar: Grammar) -> bool:
    if grammar.recipe is not None:
        return Recipe.from_line(grammar.recipe).split_merge is not None
    return _is_berkeleys(grammar) or (grammar.start == "ROOT_0" and all(map(_SUBCATEGORY.search, grammar.categories)))


def _is_berkeleys(grammar: Grammar) -> bool:
    return grammar.dialect is not None and grammar.dialect.notation == "berkeley"
