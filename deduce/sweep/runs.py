"""One sweep over one sentence, whose tables stay in memory to be asked about."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from deduce.errors import GivesUp
from deduce.machine.compiler import address_of
from deduce.prover.sentence import Sentence
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, WORD
from deduce.schedule.equations import Tensor
from deduce.search.policy import Policy
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI, Semiring
from deduce.sweep.arithmetic import ABSENT, Arithmetic, Best, Own, Residue, Total
from deduce.sweep.frame import MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Kind
from deduce.sweep.kernel import Kernel, Task, Variant
from deduce.sweep.lists import Lists, Scale
from deduce.sweep.nest import Question
from deduce.sweep.runtime import Array, Memory, Prepared, Sweeper, strides_of

_ARITHMETICS: dict[Semiring[Any], type[Arithmetic]] = {VITERBI: Best, BOOLEAN: Best, INSIDE: Total, COUNTING: Total}
_FIRST_ROOM, _QUESTION = 256, int(Call.QUESTION)
_ALL_FACTS = "the logs of all the facts, by their numbers from 1"
_GAINS_IN_A_CYCLE = 4  # scores that cancel there leave their rounding behind
DOUBTFUL_CYCLE = "a cycle's weight is too near to one for floats to sum it"
VANISHING_WEIGHT = "a weight is so small that its log overflows, and the sweep would take it for no proof"


class Input:
    """A sentence as the sweep sees it."""

    def __init__(self, sweeper: Sweeper, sentence: Sentence, policy: Policy) -> None:
        self.sweeper, self.sentence, self.policy = sweeper, sentence, policy
        self.own: dict[int, list[Item]] = {WORD: [(WORD, *arc[:3]) for arc in sentence.arcs]}
        self.own[FINAL] = [(FINAL, position) for position, _ in sentence.finals]
        self.lists = Lists(sweeper.sources, self.own, [arc[0] for arc in sentence.arcs])
        self.arrays = sentence.arrays.scores if sentence.arrays else {}
        self.sizes = sweeper.sizes(self.lists, sentence.lengths, {n: array.shape for n, array in self.arrays.items()})


class Run:
    """The parameter is a modulus under counting, or the address of a user's semiring."""

    def __init__(
        self, source: Input, task: Task, semiring: Semiring[Any], parameter: int, kind: type[Kernel] = Kernel
    ) -> None:
        self.input, self.semiring, sweeper = source, semiring, source.sweeper
        self.arithmetic = _ARITHMETICS.get(semiring, Own) if semiring is not COUNTING or not parameter else Residue
        # Weights of exactly one leave no doubt about a loop whose weight comes out as one.
        is_plain = sweeper.system.is_unweighted and not source.arrays and source.sentence.lattice is None
        rounding = 1 + int(_GAINS_IN_A_CYCLE * sweeper.system.greatest_gain)
        self.parameter = parameter or rounding * (semiring is INSIDE and not is_plain)
        self.is_in_doubt = semiring is INSIDE and sweeper.system.has_doubtful_sums
        self._arrays = {tensor: self._entries(number, semiring) for number, tensor in sweeper.arrays.items()}
        masks = frozenset(tensor for tensor, array in self._arrays.items() if array.dtype == bool)
        self.kernel = kernel = sweeper.kernel(Variant(task, self.arithmetic, masks=masks), kind)
        self.nest, self._scale = kernel.nest, self._scale_of(semiring)
        self._uses = self.no_uses() if task is Task.OUTSIDE else {}
        self._inputs, self._results = np.array([[0, *source.sentence.lengths, 0]], np.int64), np.zeros(RESULT_ROW)
        self._prepared, self._block = prepared, block = self.prepare(kernel, self._uses)
        if prepared.bytes > source.policy.max_memory << 20:
            raise too_large(prepared.bytes)
        self._memory = Memory.borrow(prepared.bytes)
        self._given = np.zeros(kernel.most_given, np.int64)
        block[Call.MEMORY], block[Call.GIVEN] = self._memory.address, address_of(self._given)

    def swept(self) -> Self:
        """Fills the tables. Raises GivesUp."""
        self._prepared.sweep(self._block)
        if self._results[MET_DOUBTFUL_CYCLE] and self.semiring is VITERBI:
            raise GivesUp(DOUBTFUL_CYCLE)
        self.is_in_doubt |= bool(self._results[MET_DOUBTFUL_CYCLE])
        self._make_room(_FIRST_ROOM)
        return self

    def with_modulus(self, modulus: int) -> "Run":
        """Gives a finished run that has the residues of the same items' counts."""
        return Run(self.input, Task.CHART, COUNTING, modulus).swept()

    def no_uses(self) -> dict[Tensor, Array]:
        """Gives a zero for each entry of each input."""
        lists, arrays = self.input.lists, self._arrays
        return {t: np.zeros(arrays[t].shape if t in arrays else lists.length(t)) for t in self.kernel.inputs}

    def prepare(self, kernel: Kernel, uses: Mapping[Tensor, Array]) -> tuple[Prepared, list[int]]:
        """Gives a kernel this run's inputs. Its call block lacks only the tables."""
        source, kinds = self.input, ((Kind.GIVEN, self._arrays), (Kind.USES, uses))
        strides = {(kind, t): strides_of(a, a.ndim) for kind, arrays in kinds for t, a in arrays.items()}
        fitted = source.sweeper.fitted(kernel, source.sizes, strides, source.lists, self._scale)
        prepared = Prepared(fitted, source.lists, self._scale)
        block = prepared.block(self._inputs, self._results, self._arrays.values())
        block[Call.PARAMETER] = self.parameter
        if uses:
            prepared.point_at(block, Kind.USES, list(uses.values()))
        return prepared, block

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self._memory.give_back()

    def count(self, question: Question) -> int:
        """Gives the number of rows that answer a question."""
        return self._call(self.kernel.question_numbers[id(question)])

    def ask(self, question: Question, given: Sequence[int]) -> tuple[Array, Array]:
        """Gives the rows, and their weights: as logs, unless they are residues or a user's own values."""
        self._given[: len(given)] = given
        return self._answer(self.kernel.question_numbers[id(question)])

    def uses(self) -> dict[Item, float]:
        return self.by_fact(self._uses)

    def by_fact(self, uses: Mapping[Tensor, Array]) -> dict[Item, float]:
        """Gives how often each fact is expected to be used, where that is not zero."""
        totals: dict[Item, float] = {}
        for tensor, own in uses.items():
            assert tensor.relation is not None
            places = np.argwhere(own).tolist()
            if tensor in self._arrays:
                facts = [(tensor.relation, *place) for place in places]
            else:
                facts = [self.input.lists.facts(tensor)[number] for (number,) in places]
            for fact, count in zip(facts, own[own != 0].tolist(), strict=True):
                totals[fact] = totals.get(fact, 0.0) + count
        return totals

    def _call(self, question: int) -> int:
        self._block[_QUESTION] = question
        return self._prepared.call(self._block)

    def _answer(self, question: int) -> tuple[Array, Array]:
        while (count := self._call(question)) > len(self._rows):
            self._make_room(2 * count)
        return self._rows[:count].copy(), self.numbers(self._weights[:count])

    def numbers(self, stored: Array) -> Array:
        """Gives NaN for what may depend on a cycle that floats could not sum, as the other provers do."""
        numbers = self.arithmetic.numbers(stored)
        if self.is_in_doubt and self.semiring is INSIDE:
            numbers[numbers == math.inf] = math.nan
        return numbers

    def _make_room(self, rows: int) -> None:
        self._rows = np.empty((rows, self.kernel.row_width), np.int64)
        self._weights = np.empty((rows, self.arithmetic.parts))
        block = self._block
        block[Call.ROWS], block[Call.VALUES], block[Call.ROOM] = address_of(self._rows), address_of(self._weights), rows

    def _entries(self, relation: int, semiring: Semiring[Any]) -> Array:
        scores, arrays = self.input.arrays[relation], self.input.sentence.arrays
        if self.arithmetic is Own and scores.dtype != bool:
            assert arrays is not None
            values = np.full(scores.shape, ABSENT)
            for fact, value in arrays.values(relation, semiring).items():
                values[fact[1:]] = value
            return values
        if semiring in (COUNTING, BOOLEAN) and scores.dtype != bool:
            return np.where(np.isfinite(scores), 0.0, -np.inf)
        return scores

    def _scale_of(self, semiring: Semiring[Any]) -> Scale:
        source, arithmetic, is_in_doubt = self.input, self.arithmetic, self.is_in_doubt
        modulus = self.parameter if arithmetic is Residue else 0
        shared = source.sweeper.weights.setdefault((semiring, modulus), {})
        arcs, finals = source.sentence.weights(semiring)
        own = dict(zip(source.own[WORD] + source.own[FINAL], arcs + finals, strict=True))

        def weigh(facts: Sequence[Item]) -> Sequence[float]:
            known = own if facts and facts[0] in own else source.sweeper.system.values(semiring)
            values = list(known.values() if facts is source.sweeper.system.fact_list else map(known.__getitem__, facts))
            if modulus:
                return [1 if count == math.inf else (count - 1) % modulus + 1 for count in values]
            if is_in_doubt:
                return [math.inf if math.isnan(value) else value for value in values]
            return list(map(semiring.log, values)) if semiring in (COUNTING, BOOLEAN) and semiring.log else values

        def multiply(factors: Array) -> Array:
            if arithmetic in (Best, Total):
                if _ALL_FACTS not in shared:
                    shared[_ALL_FACTS] = np.array([0.0, *weigh(source.sweeper.system.fact_list)])
                return arithmetic.stored(shared[_ALL_FACTS][factors].sum(axis=1))
            values = [None, *weigh(source.sweeper.system.fact_list)]
            products = (semiring.product([values[fact] for fact in row if fact]) for row in factors.tolist())
            return np.array([(product - 1) % modulus + 1 if modulus else product for product in products], float)

        return Scale(shared, weigh, multiply)


def too_large(size: int) -> GivesUp:
    return GivesUp(f"its tables would take {size >> 20:,} MB; --max-memory raises the limit")
