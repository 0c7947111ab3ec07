"""The states of a language model: what language_model.rules says after each word."""

import math
from typing import Any

from deduce.api.parser import Parser
from deduce.api.states import State
from deduce.api.stepping import Stepper
from deduce.errors import DeduceError, in_quotes
from deduce.grammar.patterns import Pattern
from deduce.model.symbols import plain_text
from deduce.model.tree import Tree
from deduce.rules.clauses import Item
from deduce.search.priorities import NATS_IN_A_BIT
from deduce.support.lazy import lazy
from deduce.support.limits import Limits
from deduce.tools.next_words import Key, ManyNextWords, NextWords, Vocabulary
from deduce.tools.partial import PartialAnalyses

NEAR_ONE = "a cycle is too near to weight 1 to be told from it"
_FEW_WORDS = 40  # below which Python is quicker than NumPy


class WordStepper(Stepper):
    def __init__(self, parser: Parser) -> None:
        super().__init__(parser)
        numbers = {relation.name: number for number, relation in enumerate(parser.plan.relations)}
        self.prefix, self.upcoming, self.goal = numbers["prefix"], numbers["upcoming"], parser.plan.goal

    @lazy
    def analyses(self) -> PartialAnalyses:
        return PartialAnalyses(self.parser)

    def next_words(self, state: "WordState", limits: Limits) -> NextWords:
        """Gives an empty mapping if no sentence begins so."""
        if self.is_in_columns and (answers := self.logs(state, self._question, limits)) is not None:
            rows = self.track.rows(answers, _FEW_WORDS)
            kind = NextWords if isinstance(rows, list) else ManyNextWords
            return kind(self._vocabulary, rows, not state.length)
        found = [self.items(state, relation, limits, state.length) for relation in (self.upcoming, self.goal)]
        pairs = [pair for own in found for pair in zip(own.items, own.values, strict=True)]
        logs = {self._key(item): log for item, log in pairs if item[0] == self.goal or item[-1] == state.length}
        if math.inf in logs.values():
            raise DeduceError(NEAR_ONE)
        rows = [(log, number) for number, log in enumerate(logs.values())]
        return NextWords(Vocabulary(dict(enumerate(logs))), rows, not state.length)

    @lazy
    def _question(self) -> bytes:
        return self.prover.question([self.upcoming, self.goal])

    @lazy
    def _vocabulary(self) -> Vocabulary:
        labels = enumerate(self.prover.labels)
        return Vocabulary({k: self._key(label) for k, label in labels if label[0] in (self.upcoming, self.goal)})

    def _key(self, item: Item) -> Key:
        if item[0] == self.goal:
            return None
        word = self.system.symbols.decode(item[1])
        return word if isinstance(word, Pattern) else plain_text(word)


class WordState(State):
    """`LanguageModel.start()` makes the first. Each of its values is worked out when it is first read."""

    _stepper: WordStepper

    @lazy
    def log_prefix(self) -> float:
        """The natural log of the weight of all the sentences that begin with its words. It is 0 before the first."""
        stepper = self._stepper
        if not self.length:
            return 0.0
        items, logs, _ = stepper.items(self, stepper.prefix, stepper.limits(), self.length)
        return next((log for item, log in zip(items, logs, strict=True) if item[-1] == self.length), -math.inf)

    @property
    def surprisal(self) -> float:
        """That of the last word, in bits. It is inf for a word that no sentence could have, and nan after that."""
        return (self._before.log_prefix - self.log_prefix) / NATS_IN_A_BIT if self._before else 0.0

    @lazy
    def entropy(self) -> float:
        """In bits, over all the derivations that begin with its words (Hale 2006). It is nan if there are none."""
        stepper = self._stepper
        found = stepper.entropies(self, stepper.prefix, stepper.limits(), self.length)
        return found.get((stepper.prefix, 0, self.length), math.nan) / NATS_IN_A_BIT

    def next_words(self) -> NextWords:
        """Gives the probability of each word that can follow, and under None of the end, from the likeliest down.

        A pattern of the grammar is a `Pattern`, so it is never taken for a word that is spelt like it.
        """
        if not (found := self._stepper.next_words(self, self._stepper.limits())):
            raise DeduceError(f"no sentence of the grammar begins with {in_quotes(' '.join(self.words))}")
        return found

    def best(self, count: int = 1) -> list[tuple[float, Tree]]:
        """Gives the best partial analyses, each with the log weight of all the trees that complete it.

        A node that is still to come has no children. The words are parsed anew for this.
        """
        require_count(count, "the number of analyses")
        return self._stepper.analyses.best(self.words, count, self._stepper.limits())


def require_count(count: Any, what: str) -> None:
    if type(count) is not int or count < 0:
        raise DeduceError(f"{what} must be a whole number, 0 or more, not {count!r}")
