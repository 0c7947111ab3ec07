"""Between a user's words and labels and those of a grammar."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from deduce.errors import DeduceError, did_you_mean, in_quotes
from deduce.grammar.model import Grammar
from deduce.model.symbols import Word
from deduce.model.tree import Tree, printed
from deduce.support.files import composed
from deduce.treebank.annotation import label_of, unsplit
from deduce.treebank.recipe import Recipe
from deduce.treebank.transforms import relabelled
from deduce.treebank.word_classes import classes_of, is_class


class Adapter:
    """Follows the grammar's `%induced` line and the stand-in word `unk`. With neither, it changes nothing."""

    def __init__(self, grammar: Grammar, unk: str | None = None) -> None:
        self._grammar = grammar
        self.recipe = Recipe() if grammar.recipe is None else Recipe.from_line(grammar.recipe)
        self._unk = None if unk is None else composed(unk)
        if self._unk is not None and self._unk not in grammar.words:
            hint = did_you_mean(self._unk, grammar.words) or "--unk names the grammar's own word for unseen ones"
            raise DeduceError(f"the stand-in {in_quotes(self._unk)} is not a word of the grammar; {hint}")

    def word(self, token: str, is_first: bool) -> str:
        """The grammar's word for a token: itself, its class, or the stand-in. With none of these, the token."""
        if (word := self.spelling(token)) in self._grammar.words:
            return word
        if self._grammar.knows(token):  # by a pattern
            return token
        return next(self.stand_ins(token, is_first), token)

    def stand_ins(self, token: str, is_first: bool) -> Iterator[str]:
        """Yields the grammar's words that may take a token's place, from the narrowest to the widest."""
        if self.recipe.unknown:
            yield from (name for name in classes_of(token, is_first) if name in self._grammar.words)
        if last := self._unk or self._widest_class:
            yield last

    def spelling(self, token: str) -> str:
        """The token as the grammar would have it. A treebank spells ( as -LRB-."""
        return token if self._grammar.recipe is None or token in self._grammar.words else printed(token)

    @property
    def has_stand_in(self) -> bool:
        """Whether a word that the grammar lacks can still be parsed."""
        return self._unk is not None or bool(self.recipe.unknown)

    def label(self, category: str) -> str | None:
        """The treebank's label for a category, or None for a piece of binarisation."""
        if self.recipe.split_merge is not None:
            category = unsplit(category)
        return label_of(category) if self.recipe.annotates else category

    def tree(self, tree: Tree, words: list[str]) -> Tree:
        """The tree in the treebank's labels, over these words.

        Deduction rules may build a tree that does not have one leaf for each word. Such a tree keeps its leaves.
        """
        if self._grammar.recipe is None and self._unk is None:
            return tree
        leaves = tree.leaves()
        return relabelled(tree, self.label, words if len(words) == len(leaves) else leaves)

    @cached_property
    def _widest_class(self) -> str | None:
        """The class with the most rules, for a word of a shape that the treebank never showed."""
        if not self.recipe.unknown:
            return None
        words = (s.text for rule in self._grammar.rules for s in rule.body if isinstance(s, Word))
        uses = Counter(filter(is_class, words))
        return max(sorted(uses), key=uses.__getitem__, default=None)
