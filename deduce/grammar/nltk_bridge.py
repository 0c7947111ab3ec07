"""Grammars to and from NLTK: as its objects, and as text that its `fromstring` loads."""

import re
from decimal import Decimal
from typing import Any

from attrs import evolve

from deduce.errors import DeduceError
from deduce.grammar.escapes import NLTK_CODE, escape, survives
from deduce.grammar.model import Grammar, Rule, refuse_negative_weights
from deduce.model.symbols import Word
from deduce.model.weights import ONE, WIDE, read_weight
from deduce.support.extras import require_nltk
from deduce.support.files import composed

_NLTK_TOLERANCE = Decimal("0.01")


def from_nltk(grammar: Any) -> Grammar:
    nltk = require_nltk()
    if not isinstance(grammar, nltk.CFG) or isinstance(grammar, nltk.grammar.FeatureGrammar):
        raise DeduceError(f"from_nltk takes an nltk.PCFG or an nltk.CFG, not a {type(grammar).__name__}")

    def symbol(part: Any) -> str | Word:
        return composed(str(part.symbol())) if isinstance(part, nltk.Nonterminal) else Word(composed(str(part)))

    weights: dict[tuple[str, tuple[str | Word, ...]], Decimal] = {}
    for production in grammar.productions():
        key = str(symbol(production.lhs())), tuple(map(symbol, production.rhs()))
        try:
            weight = read_weight(str(production.prob())) if hasattr(production, "prob") else None
        except ValueError as error:
            raise DeduceError(f"in {production}, {error}") from None
        weights[key] = ONE if weight is None else WIDE.add(weights.get(key, 0), weight)
    converted = Grammar(tuple(Rule(*key, weight) for key, weight in weights.items()), str(symbol(grammar.start())))
    if converted.start not in converted.categories:
        raise DeduceError(f"the start symbol {converted.start} has no rules")
    return converted


def to_nltk(grammar: Grammar) -> Any:
    nltk, grammar = require_nltk(), _for_nltk(grammar)
    productions = []
    for rule in grammar.rules:
        sides = (
            nltk.Nonterminal(rule.category),
            [nltk.Nonterminal(s) if isinstance(s, str) else s.text for s in rule.body],
        )
        productions.append(
            nltk.Production(*sides)
            if grammar.is_plain
            else nltk.ProbabilisticProduction(*sides, prob=float(rule.weight))
        )
    return (nltk.CFG if grammar.is_plain else nltk.PCFG)(nltk.Nonterminal(grammar.start), productions)


def write_nltk(grammar: Grammar) -> str:
    """Names that NLTK refuses are spelt with code points, and a comment tells deduce to restore them."""
    grammar = _for_nltk(grammar)
    notation = ",plain" if grammar.is_plain else ""
    lines = [f"# %dialect nltk-names,quoted{notation}"]
    if grammar.recipe:
        lines.append("# %induced " + _escaped(grammar.recipe))
    lines.append(f"%start {_spell(grammar.start)}")
    for rule in grammar.rules:
        weight = [] if grammar.is_plain else [f"[{rule.weight:f}]"]
        lines.append(" ".join([_spell(rule.category), "->", *map(_spell, rule.body), *weight]))
    return "\n".join(lines) + "\n"


def _spell(symbol: str | Word) -> str:
    if isinstance(symbol, str):
        is_kept = _is_nltk_name(symbol) and survives(symbol) and not re.search(NLTK_CODE, symbol)
        return symbol if is_kept else _escaped(symbol)
    if not survives(symbol.text) or ("'" in symbol.text and '"' in symbol.text):
        raise DeduceError(f"NLTK's notation cannot quote the word {symbol}; in Python, Grammar.to_nltk can pass it")
    return f'"{symbol.text}"' if "'" in symbol.text else f"'{symbol.text}'"


def _is_nltk_name(name: str) -> bool:
    return name != "ε" and not name.startswith(tuple("^<>-")) and all(_is_letter(c) or c in "_/^<>-" for c in name)


def _is_letter(character: str) -> bool:
    return character.isalpha() or character.isdecimal()


def _escaped(text: str) -> str:
    return escape(text, lambda c: _is_letter(c) and c != "ε", "_u{}_")


def _for_nltk(grammar: Grammar) -> Grammar:
    if grammar.patterns:
        raise DeduceError(f"NLTK has no patterns, so it cannot take {grammar.patterns[0]}; list the words instead")
    plain = grammar.expanded()
    if guesses := set(grammar.guesses):  # NLTK takes no unknown words, so it has no use for these rules
        plain = evolve(plain, rules=tuple(rule for rule in plain.rules if guesses.isdisjoint(rule.body)))
    _require_probabilities(plain, grammar.has_features)
    return plain


def _require_probabilities(grammar: Grammar, has_features: bool) -> None:
    if grammar.is_plain:
        return
    refuse_negative_weights(grammar.rules)
    first = "write the plain rules with convert --expand, and then " * has_features
    for category, total in grammar.sums.items():
        if abs(total - 1) >= _NLTK_TOLERANCE or any(rule.weight > 1 for rule in grammar.categories[category]):
            raise DeduceError(
                f"NLTK takes only probabilities, and the weights of {category} sum to {total:.6g}; "
                f"{first}scale them with --normalize, or in Python with normalized()"
            )
