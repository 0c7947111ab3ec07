"""One input's arrays, read as facts. This is what an array means; the sweep must agree with it."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from deduce.errors import Unanswerable
from deduce.model.weights import NEAR_OVERFLOW
from deduce.rules.clauses import Item
from deduce.rules.inputs import SECOND_POSITION
from deduce.rules.plan import Plan
from deduce.semirings import VITERBI, Semiring
from deduce.support.graphs import reachable
from deduce.support.lazy import lazy


@frozen
class Readings:
    """How the rules read their arrays. Each is named by its relation."""

    arrays: tuple[int, ...]  # in the plan's order
    factors: frozenset[int]
    needed: frozenset[int]  # as factors or as side conditions
    negated: frozenset[int]
    tested: frozenset[int]  # those that may decide a side condition, if only through an item that they prove

    def losses(self, ours: Sequence[NDArray[Any]], theirs: Sequence[NDArray[Any]]) -> set[int]:
        """Takes a mask of each array's facts on each side, and gives the arrays in which theirs could cost a proof."""
        return {
            relation
            for relation, our, their in zip(self.arrays, ours, theirs, strict=True)
            if (relation in self.needed and (our > their).any()) or (relation in self.negated and (our < their).any())
        }


@lru_cache(maxsize=64)
def readings_of(plan: Plan) -> Readings:
    clauses, arrays = plan.dynamic.clauses, frozenset(plan.arrays)
    factors = arrays & {pattern.relation for clause in clauses for pattern in clause.factors}
    conditions = arrays & {pattern.relation for clause in clauses for pattern in clause.conditions}
    negated = arrays & {pattern.relation for clause in clauses for pattern in clause.negations}
    # More entries may then prove an item that is negated.
    below = reachable(
        [pattern.relation for clause in clauses for pattern in clause.negations if pattern.relation not in arrays],
        lambda relation: [p.relation for c in clauses if c.head.relation == relation for p in (*c.body, *c.negations)],
    )
    negated, conditions = negated | arrays & below, conditions | arrays & below
    tested = conditions | negated | (factors if plan.weighs_conditions else frozenset())
    return Readings(tuple(plan.arrays), factors, factors | conditions, negated, tested)


def has_scores(array: NDArray[Any]) -> bool:
    """Says whether an array gives weight. A mask does not, nor does an index array."""
    return array.dtype.kind == "f"


def is_there(array: NDArray[Any]) -> NDArray[Any]:
    """Gives a mask of the entries that are facts. An index array stands for its own facts, as a mask does."""
    return np.asarray(np.isfinite(array)) if has_scores(array) else array


def tests_vanishing_weights(plan: Plan, arrays: Mapping[int, NDArray[Any]]) -> bool:
    """Says whether a side condition may depend on a score so low that the sweep would take it for no fact."""
    tested = (arrays[relation] for relation in readings_of(plan).tested if has_scores(arrays[relation]))
    return any(((array < -NEAR_OVERFLOW) & (array > -np.inf)).any() for array in tested)


class ArrayFacts:
    """`arrays` has doubles, booleans or integers, by relation. The user's semiring says what an entry weighs.

    The arrays of a trial were made up to answer some question about the user's, and so have no slips to look for.
    """

    def __init__(
        self,
        plan: Plan,
        semiring: Semiring[Any],
        arrays: Mapping[int, NDArray[Any]],
        lengths: tuple[int, ...],
        *,
        is_trial: bool = False,
    ) -> None:
        self._plan, self._semiring, self.lengths = plan, semiring, lengths
        self._is_trial = is_trial
        self._entries = {}
        for relation, array in arrays.items():
            seen = (slice(None if s is None else lengths[s] + 1) for s in plan.arrays[relation].sequences)
            self._entries[relation] = array[(*seen, ...)]

    @lazy
    def scores(self) -> dict[int, NDArray[Any]]:
        """By relation, what the input sees of its array: a mask, or each fact's score and -inf where there is none."""
        return {relation: self._scores_in(array) for relation, array in self._entries.items()}

    def _scores_in(self, array: NDArray[Any]) -> NDArray[Any]:
        sign = self._semiring.sign
        if not has_scores(array) or (sign == 1 and array.max(initial=0) < np.inf):
            return array
        return np.where(np.isfinite(array), sign * array, -np.inf)

    @lazy
    def masks(self) -> dict[int, NDArray[np.bool_]]:
        """By relation, which of those entries are facts."""
        return {
            relation: array if array.dtype == bool else array > (-np.inf if has_scores(array) else -1)
            for relation, array in self.scores.items()
        }

    def arguments(self, relation: int) -> NDArray[np.integer]:
        """Gives a row for each fact of an array. It has the entry's place, and for an index array then the entry."""
        is_fact = self.masks[relation]
        if self._plan.arrays[relation].is_index:
            return np.column_stack([np.argwhere(is_fact), self.scores[relation][is_fact]])
        return np.argwhere(is_fact)

    def require_room(self, has_proof: Callable[["ArrayFacts"], bool]) -> None:
        """Raises Unanswerable if the arrays are too short to give a proof at these lengths, whatever they hold."""
        lacking = {} if self._is_trial else self._missing_positions()
        if not lacking or has_proof(self._filled({})):
            return
        for most in 1, max(self.lengths) + 1:
            added = {axis: min(count, most) for axis, count in lacking.items()}
            if has_proof(self._filled(added)):
                break
        else:
            return
        for axis in lacking:  # keeps only the axes that need more room
            fewer = {other: count for other, count in added.items() if other != axis}
            if fewer and has_proof(self._filled(fewer)):
                added = fewer
        relation = next(iter(added))[0]
        array = self._plan.arrays[relation]
        axes = " and ".join(array.axes[axis] for other, axis in added if other == relation)
        sizes = " and ".join(str(self._entries[relation].shape[axis]) for other, axis in added if other == relation)
        raise Unanswerable(
            f"the array {array.name} is {'one position' if most == 1 else 'too'} short for the length "
            f"{', '.join(map(str, self.lengths))}: it has {sizes} along {axes}, and no proof fits in that. "
            "An input of N words has the positions 0 to N"
        )

    def _missing_positions(self) -> dict[tuple[int, int], int]:
        """By relation and axis, how many of the input's positions lie past the end of an array that the rules need."""
        readings = readings_of(self._plan)
        return {
            (relation, axis): self.lengths[sequence] + 1 - array.shape[axis]
            for relation, array in self._entries.items()
            for axis, sequence in enumerate(self._plan.arrays[relation].sequences)
            if relation in readings.needed - readings.negated
            and sequence is not None
            and array.shape[axis] <= self.lengths[sequence]
        }

    def _filled(self, added: Mapping[tuple[int, int], int]) -> "ArrayFacts":
        """Gives the facts with some axes made longer, and with every entry there, or gone if it is only negated."""
        readings, arrays = readings_of(self._plan), dict(self._entries)
        for relation in arrays.keys() - (readings.needed & readings.negated):
            shape = [size + added.get((relation, axis), 0) for axis, size in enumerate(arrays[relation].shape)]
            arrays[relation] = np.full(shape, relation not in readings.negated)
            if self._plan.arrays[relation].is_index:  # its entries say which rules apply, so they stay
                own, arrays[relation] = self._entries[relation], np.zeros(shape, np.int64)
                arrays[relation][tuple(map(slice, own.shape))] = own
        return ArrayFacts(self._plan, VITERBI, arrays, self.lengths, is_trial=True)

    @lazy
    def gains_weight(self) -> bool:
        return any(has_scores(array) and (array > 0).any() for array in self.scores.values())

    @lazy
    def facts(self) -> dict[Item, float]:
        """Each with its score. The positions of a second sequence are among them."""
        facts: dict[Item, float] = {}
        for relation, array in self.scores.items():
            is_fact = self.masks[relation]
            scores = array[is_fact] if has_scores(array) else np.zeros(np.count_nonzero(is_fact))
            pairs = zip(self.arguments(relation).tolist(), scores.tolist(), strict=True)
            facts |= {(relation, *at): score for at, score in pairs}
        for number, other in enumerate(self._plan.relations):
            if other.name == SECOND_POSITION:
                facts |= {(number, position): 0.0 for position in range(self.lengths[1] + 1)}
        return facts

    def values(self, semiring: Semiring[Any]) -> list[Any]:
        """Gives the value of each of those."""
        weighted = {number for number, array in self._entries.items() if has_scores(array)}
        return [self.value(f, score, semiring) if f[0] in weighted else semiring.one for f, score in self.facts.items()]

    def value(self, fact: Item, score: float, semiring: Semiring[Any]) -> Any:
        return semiring.seeing((self._plan.arrays[fact[0]].name, *fact[1:])).from_log(score)
