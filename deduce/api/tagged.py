"""Tagged text, as in `the/DT owl/NN`.

The rules see a grammar in which each word has its tag joined to it. It has one rule for each of the user's, so any
deduction system, semiring and count works as it does with plain words.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from attrs import evolve

from deduce.api.intake import Input, Intake, listed_tokens
from deduce.errors import DeduceError
from deduce.grammar.model import Grammar, Rule
from deduce.grammar.rule_book import RuleBook
from deduce.model.symbols import Word
from deduce.model.tree import printed
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.support.files import composed
from deduce.support.graphs import reachable
from deduce.treebank.adapter import Adapter

ANY_TAG = "_"


def joined(word: str, tag: str) -> str:
    """Spells the tag as a printed tree does, and with no slash, so that the last slash always parts the two."""
    form = f"{word}/{printed(tag).replace('/', '-SLASH-')}"
    return form + " " if word.endswith(" ") else form  # as the text of every pattern does


def parted(token: str) -> tuple[str, str]:
    word, _, tag = token.rpartition("/")
    return (word, tag) if word and tag else (token, ANY_TAG)


def with_tagged_words(grammar: Grammar) -> Grammar:
    """Joins each word in a rule to its tag, which is the label that a tree has just above it, less any features."""
    adapter, written_names = Adapter(grammar), grammar.labeller.names if grammar.labeller else {}
    parents = defaultdict(set)
    for rule in grammar.rules:
        for symbol in rule.body:
            parents[symbol].add(rule.category)

    @cache
    def label(category: str) -> str | None:
        name = written_names.get(category, category)
        return name and adapter.label(name)

    @cache
    def tag(category: str) -> str:
        """A category that leaves no node, such as a group, takes the label of the node that it is part of."""
        above = reachable([category], lambda lower: () if label(lower) else parents[lower])
        first, *others = sorted({name for name in map(label, above) if name}) or [category]
        if others:
            raise DeduceError(f"the words of {category} have no one tag: it is part of both {first} and {others[0]}")
        return first

    def tagged(rule: Rule) -> Rule:
        body = tuple(type(s)(joined(s.text, tag(rule.category))) if isinstance(s, Word) else s for s in rule.body)
        return rule if body == rule.body else evolve(rule, body=body)

    return evolve(grammar, rules=tuple(map(tagged, grammar.rules)), declared_start=grammar.start, expansion=None)


class TaggedIntake(Intake):
    """Takes tokens such as `owl/NN`, for a system whose grammar's words are tagged too."""

    def __init__(self, system: System, grammar: Grammar | None, unk: str | None) -> None:
        super().__init__(system, grammar, unk)
        self._forms: dict[str, list[str]] = {}  # each word with all its tags
        for form in system.word_codes:
            self._forms.setdefault(parted(form)[0], []).append(form)
        self._vocabulary = self._forms

    def rule_book(self, grammar: Grammar | None) -> RuleBook:
        return RuleBook(grammar, self._system.word_codes, with_tagged_words)

    def sentence(self, given: Input) -> Sentence:
        if not isinstance(given, Iterable):
            raise DeduceError("a tagged sentence is a string or a list of strings; a lattice's words have no tags")
        tokens = composed(given).split() if isinstance(given, str) else listed_tokens(given)
        words = [parted(token)[0] for token in tokens]
        return Sentence(self._system, words, " ".join(tokens), self._tagged_words, tokens)

    def _are_tokens(self, words: list[str]) -> bool:
        return True

    def _tagged_words(self, token: str, is_first: bool) -> list[str]:
        """A word that the grammar lacks under this tag is as good as unknown, so a stand-in may take its place."""
        text, tag = parted(token)
        words = self._words(text, is_first)
        if tag == ANY_TAG:
            return [form for word in words for form in self._forms.get(word, ())] or [token]
        is_known = self._system.word_codes.__contains__
        if forms := [form for word in words if is_known(form := joined(word, tag))]:
            return forms
        stand_ins = self._adapter.stand_ins(text, is_first) if self._adapter else ()
        return [next(filter(is_known, (joined(word, tag) for word in stand_ins)), token)]
