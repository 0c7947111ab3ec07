"""Small grammars: one for each thing that parsers get wrong, and then random ones that grow.

Here a rule is spelt as its category and then its body. A capital is a category and a small letter a word.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, count

from deduce.model.symbols import Word
from deduce.verification.inputs.grammars import Words, sentences, with_sentence
from deduce.verification.inputs.model import REWRITES, START, Fact, Input

_CATEGORIES, _WORDS = "SABC", "ab"
# Primes, so that different sets of rules have different products.
_WEIGHTS = [prime / 100 for prime in (29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73)]
_SHORT, _LONGEST_SENTENCE, _ACCEPTED, _REJECTED = 4, 7, 3, 2
_KNOWN_TRAPS = [
    "Sa",
    "SAB Aa Bb",
    "Sa Ab",  # a category that the start does not reach
    "SSS Sa",  # ambiguity
    "SSB Sa Bb",  # left recursion
    "SAS Sb Aa",  # right recursion
    "SAC SAB CSB Aa Bb",  # embedding in the centre
    "SBA BSA Sb Aa",  # left recursion through another category
    "SAC SBC Aa Ba Cb",  # two reasons to predict one category
    "SA SB AB Ba",  # chains of unary rules
    "S SaS",
    "SAAB A Aa BAA Bb",  # empty siblings
    "SASb Sa A",  # left recursion behind an empty rule
    "SaSbS Sab Sb",  # words among categories
    "SABAB SABA SAB Aa Bb Ba",  # long rules with one prefix
    "SA AS Aa",  # a unary cycle
]
# Every bracketing is a tree of the first. The second also has a unary and an empty rule over every span.
_DENSE_CNF, _DENSE = "SSS Sa", "SAS ASB AS B Sa"


def dense(length: int, cnf: bool, chance: random.Random) -> Input:
    return with_sentence(_grammar((_DENSE_CNF if cnf else _DENSE).split(), chance), length, chance)


def drawn(chance: random.Random, cnf: bool) -> Iterator[Input]:
    """Yields grammars without end. Each has some short sentence, but comes with no words."""
    traps = (trap.split() for trap in _KNOWN_TRAPS)
    for rules in chain(traps, (_random_rules(chance, cnf, most=min(4 + number // 8, 9)) for number in count())):
        grammar = _grammar(rules, chance)
        if (grammar.is_cnf or not cnf) and sentences(grammar, _SHORT, one_of_each_length=True):
            yield grammar


def with_sentences(seed: int, cnf: bool) -> Iterator[list[Input]]:
    """Yields, without end, one grammar with each of a few sentences."""
    chance = random.Random(seed)
    for number, grammar in enumerate(drawn(chance, cnf)):
        longest = _LONGEST_SENTENCE if number < len(_KNOWN_TRAPS) else chance.choice([4, 4, 5, 6])
        yield list(map(grammar.with_words, _telling_sentences(grammar, longest, chance)))


def _grammar(rules: Sequence[str], chance: random.Random) -> Input:
    """Leaves out each rule that uses a category with no rules."""
    weights = dict(zip(rules, chance.sample(_WEIGHTS, len(rules)), strict=True))
    for _ in _CATEGORIES:
        known = {*_WORDS, *(rule[0] for rule in weights)}
        weights = {rule: weight for rule, weight in weights.items() if known.issuperset(rule)}
    facts = {Fact(START, (_CATEGORIES[0],)): 1.0}
    for rule, weight in weights.items():
        facts[Fact(REWRITES, tuple(Word(symbol) if symbol in _WORDS else symbol for symbol in rule))] = weight
    return Input((0,), (), facts)


def _random_rules(chance: random.Random, cnf: bool, most: int) -> list[str]:
    categories = _CATEGORIES[: chance.randint(1, min(most - 1, len(_CATEGORIES)))]

    def body() -> str:
        if cnf:
            return "".join(chance.choices(categories, k=2)) if chance.random() < 0.75 else chance.choice(_WORDS)
        length = chance.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5])
        return "".join(chance.choice(categories if chance.random() < 0.7 else _WORDS) for _ in range(length))

    lexical = [category + chance.choice(_WORDS) for category in categories if chance.random() < 0.8]
    return lexical + [chance.choice(categories) + body() for _ in range(most - len(lexical))]


def _telling_sentences(grammar: Input, longest: int, chance: random.Random) -> list[Words]:
    """Gives some in the language, one of them perhaps long, and some that are one slip away from it."""
    short = sentences(grammar, _SHORT)
    accepted = {short[0], *chance.sample(short, min(len(short), _ACCEPTED)), sentences(grammar, longest)[-1]}
    near = {sentence[::-1] for sentence in short}
    for sentence in short:
        cuts = ((i, j) for i in range(len(sentence) + 1) for j in (i, i + 1))
        near |= {(*sentence[:i], *word, *sentence[j:]) for i, j in cuts for word in ("", *_WORDS)}
    rejected = sorted(sentence for sentence in near.difference(short) if len(sentence) <= _SHORT)
    chosen = accepted.union(chance.sample(rejected, min(len(rejected), _REJECTED)))
    return sorted(chosen, key=lambda sentence: (len(sentence), sentence))
