"""A system with new weights. Training makes one at each step, so its facts are rescored only if they are read."""

import hashlib
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from deduce.provers.common.binding import Lines
from deduce.provers.common.store import Store
from deduce.provers.common.system import ScoreRange, System
from deduce.semirings import INSIDE, VITERBI
from deduce.support.cache import digest
from deduce.support.lazy import lazy

_FROM_SCORES = (
    "has_one_line_for_each_fact",
    "lines",
    "all_lines",
    "facts",
    "repeated",
    "score_range",
    "has_doubtful_sums",
    "_values",
)


class Reweighted(System):
    """Gives the grammar's rules new log weights, by their numbers. The same ones must weigh zero as before.

    It is for Viterbi and inside, whose values are scores. `written` has the same weights to more digits.
    With no grammar, the numbers are those of the plan's facts.
    """

    def __init__(self, old: System, logs: Sequence[float], written: Sequence[Decimal] | None = None) -> None:
        assert old.semiring in (VITERBI, INSIDE)
        self._first: System = old._first if isinstance(old, Reweighted) else old
        first, given = self._first, np.asarray(logs, float)
        numbers, fixed_scores = first.numbered_lines
        self._line_scores = np.where(numbers < 0, fixed_scores, np.append(given, 0.0).take(numbers))
        self._decimals = ""
        if written is not None:
            texts = zip(first.decimal_texts(), first.all_lines.numbers, strict=True)
            self._decimals = " ".join([own if number is None else str(written[number]) for own, number in texts])
        # Each fact then has the score of its one line, or is unweighted and comes after those.
        self._is_plain = not first.repeated and not first.weighted_by_grammar
        self.fact_list = first.fact_list
        vars(self).update({name: value for name, value in vars(first).items() if name not in _FROM_SCORES})
        self.tables, self._values = (), {}
        self.digest = digest(first.digest, hashlib.sha256(given.tobytes()).hexdigest(), self._decimals)

    @lazy
    def lines(self) -> Lines:
        scores = self._line_scores.tolist()
        return evolve(self._first.all_lines, scores=scores, values=scores, decimals=self._decimals)

    @property
    def size(self) -> int:
        return self._first.size

    @lazy
    def facts(self) -> Store:
        facts = self._first.facts.copy()
        facts.scores.update(zip(self.lines.facts, self.lines.scores, strict=True))
        facts.scores.update((fact, max(own)) for fact, own in self.repeated.items())
        facts.scores |= self.proved_values(VITERBI, facts.scores.__getitem__)
        return facts

    @lazy
    def repeated(self) -> dict[tuple[int, ...], list[float]]:
        return self.scores_of_repeated() if self._first.repeated else {}

    def plain_scores(self) -> NDArray[np.float64] | None:
        if not self._is_plain:
            return None
        return np.append(self._line_scores, np.zeros(len(self.fact_list) - len(self._line_scores)))

    @lazy
    def score_range(self) -> ScoreRange:
        if not self._is_plain:
            return ScoreRange.of(list(self.facts.scores.values()))
        scores = self._line_scores
        return ScoreRange.of(
            [scores.min(initial=0), scores.max(initial=0), scores.max(initial=0, where=scores < np.inf)]
        )
