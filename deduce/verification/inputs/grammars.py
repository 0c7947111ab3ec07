"""Grammars among the inputs: one for a single tree, a grammar's sentences, and its simpler neighbours."""

import random
from collections.abc import Iterable, Iterator
from itertools import pairwise

from attrs import evolve

from deduce.model.symbols import Word
from deduce.verification.inputs.model import REWRITES, START, Fact, Input
from deduce.verification.inputs.sorts import Sorts
from deduce.verification.inputs.values import Namer, weight

Words = tuple[str, ...]
_MOST_CATEGORIES = 4  # that are tried in the place of another
_LONGEST_REPLACED = 10  # finding a grammar's longer sentences would take more time than shrinking has


def of_one_tree(sorts: Sorts, length: int, cnf: bool, chance: random.Random) -> Input | None:
    """Draws a tree in which no category or word comes twice, and gives its rules."""
    if cnf and not length:
        return None
    namer = Namer(sorts)
    words = tuple(str(namer.fresh(sorts.words)) for _ in range(length))
    pending = [(str(namer.fresh(sorts.categories)), 0, length)]
    facts, lean = {Fact(START, pending[0][:1]): 1.0}, chance.choice([None, None, 0, 1])
    while pending:
        category, start, end = pending.pop()
        body: list[str | Word] = []
        for left, right in pairwise(_cuts(start, end, cnf, lean, chance)):
            if right - left == 1 and (end - start == 1 if cnf else chance.random() < 0.6):
                body.append(Word(words[left]))
            else:
                pending.append((str(namer.fresh(sorts.categories)), left, right))
                body.append(pending[-1][0])
        facts[Fact(REWRITES, (category, *body))] = weight(chance)
    return Input((length,), words, facts)


def _cuts(start: int, end: int, cnf: bool, lean: int | None, chance: random.Random) -> list[int]:
    """Gives the ends of a node's children. A tree that leans has one wide child at each level."""
    if start == end:
        return [start] * chance.choice([1, 1, 1, 1, 2, 3])
    inner = range(start + 1, end)
    children = min(end - start, 2 if cnf else chance.choice([1, 2, 2, 2, 3, 4]))
    if lean is None or children == 1:
        cuts = chance.sample(inner, children - 1)
    else:
        cuts = list(inner[: children - 1] if lean else inner[1 - children :])
    if not cnf and chance.random() < 0.15:
        cuts.append(chance.choice([start, *cuts, end]))
    return [start, *sorted(cuts), end]


def words_of(grammar: Input) -> list[str]:
    return sorted(
        {symbol.text for rule in grammar.productions for symbol in rule.arguments if isinstance(symbol, Word)}
    )


def sentences(grammar: Input, longest: int, *, one_of_each_length: bool = False) -> list[Words]:
    """Lists a grammar's sentences up to a length, from short to long."""

    def kept(strings: Iterable[Words]) -> list[Words]:
        return list({len(string) if one_of_each_length else string: string for string in strings}.values())

    found: dict[object, list[Words]] = {Word(word): [(word,)] for word in words_of(grammar)}
    known = -1
    while known < (known := sum(map(len, found.values()))):
        for rule in grammar.productions:
            category, *body = rule.arguments
            starts: list[Words] = [()]
            for symbol in body:
                pairs = ((left, right) for left in starts for right in found.get(symbol, ()))
                starts = kept(left + right for left, right in pairs if len(left) + len(right) <= longest)
            found[category] = kept([*starts, *found.get(category, ())])
    return sorted(found.get(grammar.start, ()), key=lambda sentence: (len(sentence), sentence))


def with_sentence(grammar: Input, length: int, chance: random.Random) -> Input:
    """The sentence is one of the grammar's, if it has any of this length."""
    shuffled = evolve(grammar, facts=dict(chance.sample(list(grammar.facts.items()), len(grammar.facts))))
    fitting = [sentence for sentence in sentences(shuffled, length, one_of_each_length=True) if len(sentence) == length]
    return grammar.with_words(fitting[0] if fitting else chance.choices(words_of(grammar) or "a", k=length))


def simpler(given: Input) -> Iterator[Input]:
    """Takes out a rule, and may put its body or another category in its place. Or it drops or changes one symbol."""
    categories = list(dict.fromkeys(rule.arguments[0] for rule in given.productions))[:_MOST_CATEGORIES]
    for rule in given.productions:
        rest = {other: weight for other, weight in given.facts.items() if other != rule}
        yield evolve(given, facts=rest)
        for body in rule.arguments[1:], *((category,) for category in categories):
            in_its_place = Fact(REWRITES, (rule.arguments[0], *body))
            yield evolve(given, facts={_inlined(other, in_its_place): weight for other, weight in rest.items()})
        for place in range(1, max(2, len(rule.arguments))):
            for symbols in (), *((Word(word),) for word in given.words[:1] or "a"):
                changed = Fact(REWRITES, (*rule.arguments[:place], *symbols, *rule.arguments[place + 1 :]))
                yield _reachable(evolve(given, facts={**rest, changed: given.facts[rule]}))


def with_other_sentences(given: Input, neighbours: Iterable[Input]) -> Iterator[Input]:
    """A smaller grammar seldom has the same sentence, so this gives each of them with its own."""
    if given.start and len(given.words) <= _LONGEST_REPLACED:
        for other in neighbours:
            yield from map(other.with_words, sentences(other, len(given.words) + 2, one_of_each_length=True))


def _inlined(fact: Fact, rule: Fact) -> Fact:
    if fact.relation != REWRITES:
        return fact
    parts = (rule.arguments[1:] if symbol == rule.arguments[0] else (symbol,) for symbol in fact.arguments[1:])
    return Fact(REWRITES, (fact.arguments[0], *(symbol for part in parts for symbol in part)))


def _reachable(given: Input) -> Input:
    """Leaves out the rules of categories that no body has."""
    used = {given.start, *(symbol for rule in given.productions for symbol in rule.arguments[1:])}
    kept = {f: weight for f, weight in given.facts.items() if f.relation != REWRITES or f.arguments[0] in used}
    return evolve(given, facts=kept)
