"""From the user's sentence or lattice to the grammar's words, and from its categories back to the user's labels."""

from collections.abc import Container, Iterable, Mapping, Set
from typing import TYPE_CHECKING, Union

from deduce.api.arrays import WithArrays
from deduce.api.options import Options
from deduce.errors import DeduceError
from deduce.grammar.model import Grammar
from deduce.grammar.rule_book import RuleBook
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.support.cache import remembered
from deduce.support.files import composed
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.lattice import Lattice
    from deduce.lattice.spelling import Speller
    from deduce.treebank.adapter import Adapter

Input = Union[str, Iterable[str], "Lattice", WithArrays]


class Intake:
    def __init__(self, system: System, grammar: Grammar | None, unk: str | None) -> None:
        self._system, self._grammar = system, grammar
        self._vocabulary: Container[str] = system.word_codes
        self._patterns = grammar.patterns if grammar and system.reads_grammar else ()
        self._adapter: Adapter | None = None
        if grammar and (grammar.recipe is not None or unk is not None):
            from deduce.treebank import adapter

            self._adapter = adapter.Adapter(grammar, unk)

    def label(self, category: str) -> str | None:
        return self._adapter.label(category) if self._adapter else category

    def rule_book(self, grammar: Grammar | None) -> RuleBook:
        """The grammar is this one's, perhaps with other weights."""
        return RuleBook(grammar, self._system.word_codes)

    def sentence(self, given: Input) -> Sentence:
        if isinstance(given, str):
            tokens = self._typed(given)
        elif isinstance(given, Iterable):
            tokens = listed_tokens(given)
        else:
            return self._lattice(given)
        are_words = not self._patterns and all(map(self._vocabulary.__contains__, tokens))
        return Sentence(self._system, tokens, " ".join(tokens), None if are_words else self._speller)

    def _typed(self, text: str) -> list[str]:
        words = composed(text).split()
        return words if self._are_tokens(words) else [token for tokens in self.typed(text) for token in tokens]

    def typed(self, text: str) -> list[list[str]]:
        """Gives the tokens of each word between spaces."""
        if self._are_tokens(words := composed(text).split()):
            return [[word] for word in words]
        from deduce.api.tokens import tokens_by_word

        return tokens_by_word(words, self._knows, has_stand_in=bool(self._adapter and self._adapter.has_stand_in))

    def _are_tokens(self, words: list[str]) -> bool:
        """Rules that read no grammar have no list of words to go by, so their input is only split at white space."""
        return not self._system.reads_grammar or all(map(self._system.word_codes.__contains__, words))

    def _knows(self, token: str) -> bool:
        """Whether the grammar has this very word, in whatever spelling, and so needs no class or stand-in for it."""
        if any(pattern.matches(token) for pattern in self._patterns):
            return True
        word = self._grammar.spelling(token) if self._grammar else token
        return (self._adapter.spelling(word) if self._adapter else word) in self._system.word_codes

    def _lattice(self, lattice: object) -> Sentence:
        from deduce.lattice import Lattice

        if not isinstance(lattice, Lattice):
            raise _not_a_sentence()
        if self._lattice_fault:
            raise DeduceError(
                f"{lattice.name}: these rules cannot sum over the paths of a lattice, since {self._lattice_fault}; "
                "give each path as a sentence"
            )
        return Sentence(self._system, lattice, lattice.name, self._speller)

    @lazy
    def _lattice_fault(self) -> str | None:
        from deduce.rules.paths import path_faults
        from deduce.schedule.predictions import rules_that_filter

        if fault := next(path_faults(self._system.plan), None):
            return f"the rule {fault.removeprefix('rule ')}"
        names = remembered(("filters", self._system.digest), lambda: rules_that_filter(self._system))
        if not names:
            return None
        return f"the rule {names[0].removeprefix('rule ')} has a side condition that the words of another path may meet"

    @property
    def _speller(self) -> "Speller | None":
        return self._words if self._grammar and self._system.reads_grammar else None

    def _words(self, token: str, is_first: bool) -> list[str]:
        """Gives the word for a token, and the text of each pattern that matches it."""
        word = self.word(token, is_first)
        if self._patterns and (matched := [pattern.text for pattern in self._patterns if pattern.matches(token)]):
            return [word, *matched] if word in self._vocabulary else matched
        if word not in self._vocabulary and self._grammar and self._grammar.guesses:
            return [guess.text for guess in self._grammar.guesses if guess.matches(token)] or [word]
        return [word]

    def word(self, token: str, is_first: bool) -> str:
        if token in self._vocabulary or self._grammar is None or not self._system.reads_grammar:
            return token
        word = self._grammar.spelling(token)
        return self._adapter.word(word, is_first) if self._adapter else word


def intake_for(system: System, grammar: Grammar | None, options: Options) -> Intake:
    if not options.tagged:
        return Intake(system, grammar, options.unk)
    from deduce.api.tagged import TaggedIntake  # it builds on this module's class

    return TaggedIntake(system, grammar, options.unk)


def _not_a_sentence() -> DeduceError:
    return DeduceError("a sentence is a string, a list of strings or a Lattice")


def refuse_one_string(sentences: object) -> None:
    """Each of its letters would pass for a sentence."""
    if isinstance(sentences, str):
        raise DeduceError("expected many sentences, but this is one string; put it in a list")


def lasting(sentence: Input) -> Input:
    """Tokens may come from an iterator, which can be read only once. A set stays one, so that it is refused."""
    if isinstance(sentence, str | Set | Mapping) or not isinstance(sentence, Iterable):
        return sentence
    return list(sentence)


def listed_tokens(sentence: Iterable[str]) -> list[str]:
    if isinstance(sentence, Set | Mapping):
        raise DeduceError("a set or a dict gives its words no order; pass a string or a list of strings")
    tokens = list(sentence)
    if not all(issubclass(kind, str) for kind in set(map(type, tokens))):
        raise _not_a_sentence()
    return list(map({token: composed(token) for token in set(tokens)}.__getitem__, tokens))
