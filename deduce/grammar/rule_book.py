"""Finds the rule that built a tree's node. Nothing is indexed until some node is asked."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from deduce.grammar.model import Grammar, Rule
from deduce.model.symbols import Word
from deduce.model.tree import Making
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.grammar.language.syntax import WrittenRule

# A plain rule's category, and then its body.
Symbols = tuple[str | int | Word, ...]


class RuleBook:
    """With `word_codes`, it is asked about words by their codes.

    `as_proved` gives the same rules with the words that the prover sees, if those differ.
    """

    def __init__(
        self,
        grammar: Grammar | None,
        word_codes: Mapping[str, int] | None = None,
        as_proved: Callable[[Grammar], Grammar] | None = None,
    ) -> None:
        self._grammar, self._word_codes = grammar, word_codes
        self._as_proved = as_proved

    def making(self, symbols: Symbols) -> Making:
        """A user's deduction system may build a node that is no rule of the grammar. That has no rule."""
        return Making(self._rules.get(symbols))

    @lazy
    def _rules(self) -> "dict[Symbols, Rule | WrittenRule | None]":
        if (grammar := self._grammar) is None:
            return {}
        proved = self._as_proved(grammar) if self._as_proved else grammar
        keys = ((rule.category, *map(self._key, rule.body)) for rule in proved.rules)
        if grammar.expansion is None:
            return dict(zip(keys, grammar.rules, strict=True))
        return {key: origin and origin.rule for key, origin in zip(keys, grammar.expansion.origins, strict=True)}

    def _key(self, symbol: str | Word) -> str | int | Word:
        if isinstance(symbol, str) or self._word_codes is None:
            return symbol
        return self._word_codes.get(symbol.text, symbol)
