"""Hands the weights that a grammar and a rule file write to the semiring, each once and as written."""

from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

from deduce.errors import DeduceError, Diagnostic, Place, SourceError
from deduce.grammar.model import Rule
from deduce.rules.clauses import WEIGHTS, Relation, Text, WrittenFact, WrittenTerm
from deduce.semirings import INSIDE
from deduce.semirings.base import Semiring, Weighed


def _as_tuple(
    relation: int, arguments: Sequence[int | Text | WrittenTerm], relations: Sequence[Relation]
) -> tuple[Any, ...]:
    """Gives a fact or a term as its name and then its arguments."""

    def plain(argument: int | Text | WrittenTerm) -> Any:
        if isinstance(argument, WrittenTerm):
            return _as_tuple(argument.functor, argument.arguments, relations)
        return argument.text if isinstance(argument, Text) else argument

    return relations[relation].name.removeprefix("%"), *map(plain, arguments)


class Weigher:
    """Gives a fact or a grammar's rule its score and value, or None if the semiring says that it is not there."""

    def __init__(self, semiring: Semiring[Any], relations: Sequence[Relation]) -> None:
        self.semiring = semiring
        self.relations = relations
        self.one = Weighed(0.0, semiring.one)
        self.unscored: Decimal | None = None  # a weight that a user's semiring kept, though it has no log

    def fact(self, fact: WrittenFact) -> Weighed[Any] | None:
        is_seen = self.semiring.sees_sources and self.relations[fact.relation].name != WEIGHTS
        source = _as_tuple(fact.relation, fact.arguments, self.relations) if is_seen else None
        parts = [self._weigh(*weight, source) for weight in fact.weights]
        kept = [part for part in parts if part]
        if len(kept) < len(parts):
            return None
        return reduce(self._times, kept) if kept else self.one

    def rule(self, rule: Rule) -> Weighed[Any] | None:
        if rule.is_free:
            return self.one
        if len(written := rule.written) == 1:
            return self._weigh(written[0], rule.place, rule)
        parts = [self._weigh(weight, rule.place, rule) for weight in self.semiring.merged(written)]
        kept = [part for part in parts if part]
        return reduce(self._plus, kept) if kept else None

    def _weigh(self, weight: Decimal, place: Place | None, source: object) -> Weighed[Any] | None:
        try:
            weighed = self.semiring.seeing(source).from_written(weight)
        except ValueError as error:
            raise SourceError(Diagnostic(place, str(error))) if place else DeduceError(str(error)) from None
        if weighed and self.semiring.scale is None and weight <= 0:
            self.unscored = weight
        return weighed

    def _times(self, a: Weighed[Any], b: Weighed[Any]) -> Weighed[Any]:
        return Weighed(a.score + b.score, self.semiring.times(a.value, b.value))

    def _plus(self, a: Weighed[Any], b: Weighed[Any]) -> Weighed[Any]:
        return Weighed(INSIDE.plus(a.score, b.score), self.semiring.plus(a.value, b.value))
