"""A grammar as input facts: whole, binarised or dotted. Each has one derivation for one of the grammar's."""

from collections.abc import Iterable, Iterator

from deduce.grammar.model import Rule
from deduce.model.symbols import Argument, Prefix, Symbol, Word, content_order

# A relation, its arguments, and the number of the rule whose weight it has. One with no rule is bare.
# A production's body is a tuple.
Fact = tuple[str, tuple[Argument | tuple[Symbol, ...], ...], int | None]

_BINARISED = frozenset({"lexical", "empty", "unary", "binary"})
_DOTTED = frozenset({"begin", "next", "next_word", "end"})
_WHOLE = frozenset({"production"})
GRAMMAR_RELATIONS = _BINARISED | _DOTTED | _WHOLE


def grammar_facts(numbered: Iterable[tuple[int, Rule]], relations: set[str]) -> Iterator[Fact]:
    """Spells out rules, each given with its number, as the facts of the named relations."""
    rules = sorted(numbered, key=lambda pair: (pair[1].category, [content_order(symbol) for symbol in pair[1].body]))
    for names, view in (_BINARISED, _binarised), (_DOTTED, _dotted), (_WHOLE, _whole):
        if names & relations:
            yield from (fact for fact in view(rules) if fact[0] in relations)


def _whole(rules: list[tuple[int, Rule]]) -> Iterator[Fact]:
    return (("production", (rule.category, rule.body), number) for number, rule in rules)


def _binarised(rules: list[tuple[int, Rule]]) -> Iterator[Fact]:
    """Long rules branch to the left and share their prefixes; the last piece carries the weight."""
    pieces: dict[Word | tuple[Symbol, Symbol], Prefix] = {}
    for number, rule in rules:
        match rule.body:
            case ():
                yield "empty", (rule.category,), number
                continue
            case (only,):
                yield "lexical" if isinstance(only, Word) else "unary", (rule.category, only), number
                continue
        for word in rule.body:
            if isinstance(word, Word) and word not in pieces:
                pieces[word] = Prefix(len(pieces), None, (word,), 1)
                yield "lexical", (pieces[word], word), None
        left, *middle, last = (pieces[s] if isinstance(s, Word) else s for s in rule.body)
        for length, right in enumerate(middle, 2):
            if (left, right) not in pieces:
                pieces[left, right] = Prefix(len(pieces), None, rule.body, length)
                yield "binary", (pieces[left, right], left, right), None
            left = pieces[left, right]
        yield "binary", (rule.category, left, last), number


def _dotted(rules: list[tuple[int, Rule]]) -> Iterator[Fact]:
    """The rules of one category share their dotted prefixes; `end` carries the weight."""
    states: dict[str | tuple[Prefix, str | Word], Prefix] = {}
    for number, rule in rules:
        if rule.category not in states:
            states[rule.category] = Prefix(len(states), rule.category, (), 0)
            yield "begin", (rule.category, states[rule.category]), None
        state = states[rule.category]
        for length, symbol in enumerate(rule.body, 1):
            if (state, symbol) not in states:
                moved = states[state, symbol] = Prefix(len(states), rule.category, rule.body, length)
                yield "next_word" if isinstance(symbol, Word) else "next", (state, symbol, moved), None
            state = states[state, symbol]
        yield "end", (state, rule.category), number
