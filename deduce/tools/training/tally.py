"""What one pass over the corpus has found."""

import math
from typing import TYPE_CHECKING, Any

from deduce.errors import DeduceError
from deduce.forest.counts import RuleCounts
from deduce.forest.result import Result
from deduce.grammar.model import Grammar

if TYPE_CHECKING:
    from numpy.typing import NDArray

_CRITICAL = (
    "the expected counts of its rules are infinite, since the grammar is critical; "
    "start from weights that give the recursive rules a little less"
)


class Tally:
    """Results are added in the corpus's order, so the sums do not depend on who worked them out."""

    def __init__(self, grammar: Grammar | None) -> None:
        self._grammar = grammar
        self._counts: dict[Any, float] = {}  # of facts, or of rules as written and the choices within them
        self._by_number: NDArray[Any] | None = None  # more, for each of the grammar's rules
        self.logs: list[float] = []
        self.left_out: dict[int, str] = {}

    def add(self, result: Result, indexes: list[int]) -> None:
        counts = result.fact_counts if result.rule_counts is None else result.rule_counts
        if counts is not None and math.inf in (counts.counts if isinstance(counts, RuleCounts) else counts.values()):
            self.left_out |= dict.fromkeys(indexes, _CRITICAL)
        elif result.parsed and counts is not None and result.log_value is not None:
            self.logs += [result.log_value] * len(indexes)
            if isinstance(counts, RuleCounts):
                self.add_by_number(counts.numbers, counts.counts * len(indexes))
            else:
                for rule, count in [*counts.items(), *(result.choice_counts or {}).items()]:
                    self._counts[rule] = self._counts.get(rule, 0.0) + count * len(indexes)
        else:
            hint = "; use --normalize" if result.log_value == math.inf and self._grammar else ""
            self.left_out |= dict.fromkeys(indexes, f"{result.reason}{hint}")

    def add_by_number(self, numbers: "NDArray[Any]", counts: "NDArray[Any]") -> None:
        import numpy as np  # a small job in the Python engine does without it

        if self._by_number is None:
            assert self._grammar
            self._by_number = np.zeros(len(self._grammar.rules))
        self._by_number[numbers] += counts

    def counts(self, unit: str) -> dict[Any, float]:
        """Raises DeduceError if there are none. `unit` is the word for what the corpus is made of."""
        if not self.logs:
            raise DeduceError(f"no {unit} can be used for training; the first: {self.left_out[0]}")
        counts = dict(self._counts)
        if self._grammar and self._by_number is not None:
            for rule, count in zip(self._grammar.rules, self._by_number.tolist(), strict=True):
                if count:
                    counts[rule] = counts.get(rule, 0.0) + count
        if not counts:
            trained = "grammar's rules" if self._grammar else "facts"
            raise DeduceError(f"the parses use none of the {trained}, so there is nothing to train")
        return counts
