"""Hands the weights that a grammar and a rule file write to the semiring, each once and as written."""

from decimal import Decimal
from functools import reduce
from typing import Any

from deduce.errors import DeduceError, Diagnostic, Place, SourceError
from deduce.grammar.model import Rule
from deduce.rules.clauses import WrittenFact
from deduce.semirings import INSIDE
from deduce.semirings.base import Semiring, Weighed


class Weigher:
    """Gives a fact or a grammar's rule its score and value, or None if the semiring says that it is not there."""

    def __init__(self, semiring: Semiring[Any]) -> None:
        self._semiring = semiring
        self.one = Weighed(0.0, semiring.one)
        self.unscored: Decimal | None = None  # a weight that a user's semiring kept, though it has no log

    def fact(self, fact: WrittenFact) -> Weighed[Any] | None:
        parts = [self._weigh(*weight) for weight in fact.weights]
        kept = [part for part in parts if part]
        if len(kept) < len(parts):
            return None
        return reduce(self._times, kept) if kept else self.one

    def rule(self, rule: Rule) -> Weighed[Any] | None:
        if rule.is_free:
            return self.one
        if len(written := rule.written) == 1:
            return self._weigh(written[0], rule.place)
        parts = [self._weigh(weight, rule.place) for weight in self._semiring.merged(written)]
        kept = [part for part in parts if part]
        return reduce(self._plus, kept) if kept else None

    def _weigh(self, weight: Decimal, place: Place | None) -> Weighed[Any] | None:
        try:
            weighed = self._semiring.from_written(weight)
        except ValueError as error:
            raise SourceError(Diagnostic(place, str(error))) if place else DeduceError(str(error)) from None
        if weighed and self._semiring.scale is None and weight <= 0:
            self.unscored = weight
        return weighed

    def _times(self, a: Weighed[Any], b: Weighed[Any]) -> Weighed[Any]:
        return Weighed(a.score + b.score, self._semiring.times(a.value, b.value))

    def _plus(self, a: Weighed[Any], b: Weighed[Any]) -> Weighed[Any]:
        return Weighed(INSIDE.plus(a.score, b.score), self._semiring.plus(a.value, b.value))
