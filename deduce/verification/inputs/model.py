"""One input to a program: its words or its lengths, and its weighted facts.

An array's entries and a grammar's rules are facts too, so that one search and one shrinker serve them all.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from attrs import frozen

from deduce.model.symbols import Word, as_written, rule_text
from deduce.rules.syntax import term_text

# No rule file can use these names. The arguments of the first are a category and then its body.
REWRITES, START = "->", "%start"


class Term(NamedTuple):
    functor: str
    arguments: tuple["Value", ...]


Value = int | str | Term


class Fact(NamedTuple):
    relation: str
    arguments: tuple[Value | Word, ...]

    def __str__(self) -> str:
        if self.relation == REWRITES:
            return rule_text(str(self.arguments[0]), self.arguments[1:])
        return written(self.relation, self.arguments)


def written(name: str, arguments: tuple[Value | Word, ...]) -> str:
    """Spells an item or a term as a rule file would."""
    parts = [written(*argument) if isinstance(argument, Term) else as_written(argument) for argument in arguments]
    return term_text(name, parts)


@frozen
class Input:
    """`words` is empty where the rules read none, whatever the length."""

    lengths: tuple[int, ...]
    words: tuple[str, ...]
    facts: Mapping[Fact, float]

    @property
    def start(self) -> str | None:
        """The grammar's start symbol, if there is a grammar."""
        return next((str(fact.arguments[0]) for fact in self.facts if fact.relation == START), None)

    @property
    def productions(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.relation == REWRITES]

    @property
    def grammar_text(self) -> str:
        """As in a .pcfg file. It is empty if there is no grammar."""
        rules = sorted(self.productions, key=lambda fact: (fact.arguments[0] != self.start, str(fact)))
        return "\n".join([f"%start {self.start}", *(f"{rule} [{self.facts[rule]}]" for rule in rules)]) if rules else ""

    def with_words(self, words: Sequence[str]) -> "Input":
        return Input((len(words),), tuple(words), self.facts)

    @property
    def is_well_formed(self) -> bool:
        """Whether its grammar, if it has one, has a start and rules for every category."""
        used = {symbol for fact in self.productions for symbol in fact.arguments if isinstance(symbol, str)}
        defined = {fact.arguments[0] for fact in self.productions}
        return not defined if self.start is None else defined >= {self.start, *used}

    @property
    def is_cnf(self) -> bool:
        bodies = ([isinstance(symbol, str) for symbol in fact.arguments[1:]] for fact in self.productions)
        return all(body in ([False], [True, True]) for body in bodies)
