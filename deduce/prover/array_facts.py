"""One input's arrays, read as facts. This is what an array means; the sweep must agree with it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.rules.clauses import Item
from deduce.rules.inputs import SECOND_POSITION
from deduce.rules.plan import Plan
from deduce.semirings import Semiring


class ArrayFacts:
    """`arrays` has doubles or booleans, by relation. The semiring is the user's, which says what an entry weighs."""

    def __init__(
        self, plan: Plan, semiring: Semiring[Any], arrays: Mapping[int, NDArray[Any]], lengths: tuple[int, ...]
    ) -> None:
        self._plan, self._semiring, self.lengths = plan, semiring, lengths
        self._entries = {}
        for relation, array in arrays.items():
            seen = (slice(None if s is None else lengths[s] + 1) for s in plan.arrays[relation].sequences)
            self._entries[relation] = array[(*seen, ...)]

    @cached_property
    def scores(self) -> dict[int, NDArray[Any]]:
        """By relation, what the input sees of its array: a mask, or each fact's score and -inf where there is none."""
        sign = self._semiring.sign
        return {
            relation: array if array.dtype == bool else np.where(np.isfinite(array), sign * array, -np.inf)
            for relation, array in self._entries.items()
        }

    @cached_property
    def masks(self) -> dict[int, NDArray[np.bool_]]:
        """By relation, which of those entries are facts."""
        return {relation: array if array.dtype == bool else array > -np.inf for relation, array in self.scores.items()}

    @property
    def gains_weight(self) -> bool:
        return any(array.dtype != bool and (array > 0).any() for array in self.scores.values())

    @cached_property
    def facts(self) -> dict[Item, float]:
        """Each with its score. The positions of a second sequence are among them."""
        facts: dict[Item, float] = {}
        for relation, array in self.scores.items():
            is_fact = self.masks[relation]
            scores = np.zeros(np.count_nonzero(is_fact)) if array.dtype == bool else array[is_fact]
            facts |= {(relation, *at): s for at, s in zip(np.argwhere(is_fact).tolist(), scores.tolist(), strict=True)}
        for number, other in enumerate(self._plan.relations):
            if other.name == SECOND_POSITION:
                facts |= {(number, position): 0.0 for position in range(self.lengths[1] + 1)}
        return facts

    def values(self, semiring: Semiring[Any]) -> list[Any]:
        """Gives the value of each of those."""
        weighted = {number for number, array in self._entries.items() if array.dtype != bool}
        return [semiring.from_log(score) if fact[0] in weighted else semiring.one for fact, score in self.facts.items()]
