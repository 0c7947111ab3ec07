"""From a grammar's categories to the coarser ones that are left without their annotations and subcategories."""

import re
from collections.abc import Callable

from deduce.grammar.model import Grammar
from deduce.model.symbols import FIRST_SYMBOL, Prefix, Symbol, SymbolTable
from deduce.model.tree import Tree
from deduce.treebank.recipe import Recipe
from deduce.treebank.transforms import relabelled

Coarsening = Callable[[str], str]

_NUMBERED_ROOTS = ("ROOT_0", "TOP_0")
_SUBCATEGORY = re.compile(r"(?<=.)(?:\^g)?_[0-9]+'?\Z", re.DOTALL)  # NP_3, as the Berkeley parser has it
_MARKS = re.compile(r"(?<=.)[\^~&+].*", re.DOTALL)  # as `induce` writes them
_HISTORY = re.compile(r"(?<=\|)<.*", re.DOTALL)  # NP|<DT-JJ>, as NLTK writes it


class Projection:
    """Leaves out only what the grammar is known to have added to a treebank's labels."""

    def __init__(self, grammar: Grammar | None) -> None:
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
        return relabelled(tree, str if self._is_induced else self._label, tree.leaves())

    def _label(self, category: str) -> str | None:
        return None if category.startswith("@") else self.category(category)


def stem(category: str) -> str:
    """Leaves out whatever looks like an annotation. That is a guess, and fit only to guide a search."""
    return _MARKS.sub("", _HISTORY.sub("", _SUBCATEGORY.sub("", category)))


def coarse_codes(symbols: SymbolTable, coarsened: Coarsening) -> list[int]:
    """Gives each symbol, in order, the code of the first that becomes the same as it does."""

    def key(symbol: Symbol | None) -> object:
        if isinstance(symbol, Prefix):
            return key(symbol.category), tuple(map(key, symbol.body[: symbol.length]))
        return coarsened(symbol) if isinstance(symbol, str) else symbol

    firsts: dict[object, int] = {}
    return [firsts.setdefault(key(symbol), code) for code, symbol in enumerate(symbols.symbols, FIRST_SYMBOL)]


def _has_subcategories(grammar: Grammar) -> bool:
    if grammar.recipe is not None:
        return _is_numbered(grammar)
    is_berkeley = grammar.dialect is not None and grammar.dialect.notation == "berkeley"
    return is_berkeley or (grammar.start in _NUMBERED_ROOTS and _is_numbered(grammar))


def _is_numbered(grammar: Grammar) -> bool:
    return all(_SUBCATEGORY.search(category) or category == grammar.start for category in grammar.categories)
