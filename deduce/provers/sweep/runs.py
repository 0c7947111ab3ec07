"""One sweep over one sentence, whose tables stay in memory to be asked about."""

import contextlib
import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from deduce.errors import GivesUp, LimitError
from deduce.machine.arithmetic import Floats, Total
from deduce.machine.compiler import address_of
from deduce.machine.encoding import OF_ENTROPIES, Encoding
from deduce.provers.common.array_facts import has_scores
from deduce.provers.common.sentence import Sentence
from deduce.provers.compiled.columns import entry_numbers, word_numbers
from deduce.provers.sweep.frame import MET_DOUBTFUL_CYCLE, RESULT_ROW, Call, Kind
from deduce.provers.sweep.kernel import Kernel, Task, Variant
from deduce.provers.sweep.legends import Key
from deduce.provers.sweep.lister import SweepLister
from deduce.provers.sweep.lists import Lists
from deduce.provers.sweep.loops.nest import Question
from deduce.provers.sweep.runtime import Array, Memory, Prepared, Sweeper, strides_of
from deduce.rules.inputs import FINAL, WORD
from deduce.schedule.equations import Tensor
from deduce.search.policy import Policy, Purpose
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI

_FIRST_ROOM, _QUESTION = 16, int(Call.QUESTION)
_GAINS_IN_A_CYCLE = 4  # scores that cancel there leave their rounding behind
DOUBTFUL_CYCLE = "a cycle's weight is too near to one for floats to sum it"
VANISHING_WEIGHT = "a weight is so small that its log overflows, and the sweep would take it for no proof"


class Input:
    """A sentence as the sweep sees it."""

    def __init__(self, sweeper: Sweeper, sentence: Sentence, policy: Policy) -> None:
        self.sweeper, self.sentence, self.policy = sweeper, sentence, policy
        is_for_goal = policy.purpose is not Purpose.EVERY_ITEM
        self.is_narrowed = is_for_goal and sweeper.schedule.may_narrow(sweeper.system.plan.query)
        self.lists = Lists(sweeper.sources, sentence)
        self.arrays = sentence.arrays.scores if sentence.arrays else {}
        self.sizes = sweeper.sizes(self.lists, sentence.lengths, {n: array.shape for n, array in self.arrays.items()})


class Run:
    def __init__(self, source: Input, task: Task, encoding: Encoding, kind: type[Kernel] = Kernel) -> None:
        sweeper, semiring = source.sweeper, encoding.semiring
        self.input, self.encoding, self.semiring, self.arithmetic = source, encoding, semiring, encoding.arithmetic
        self.task = task
        self.parameter = encoding.parameter or self._rounding()
        self.is_in_doubt = semiring is INSIDE and sweeper.system.has_doubtful_sums
        self._arrays = {tensor: self._entries(number) for number, tensor in sweeper.arrays.items()}
        masks = frozenset(tensor for tensor, array in self._arrays.items() if not has_scores(array))
        self.kernel = sweeper.kernel(Variant(task, self.arithmetic, masks=masks, is_narrowed=source.is_narrowed), kind)
        self.nest = self.kernel.nest
        words, ends = word_numbers(source.sentence, encoding)
        self.own_numbers = {WORD: words, FINAL: ends}
        self.uses = self.no_uses() if task is Task.OUTSIDE else {}
        self._inputs, self.results = np.array([[0, *source.sentence.lengths, 0]], np.int64), np.zeros(RESULT_ROW)
        self._prepared, self._block = self.prepare(self.kernel, self.uses)
        self.bytes = self._prepared.bytes
        if self.bytes > source.policy.max_memory << 20:
            raise too_large(self.bytes)
        self._memory = Memory.borrow(self.bytes)
        self._block[Call.MEMORY] = self._memory.address

    def _rounding(self) -> int:
        """Gives the parameter of `Total`. Weights of exactly one leave no doubt about a loop that comes out as one."""
        source, system = self.input, self.input.sweeper.system
        is_plain = system.is_unweighted and not source.arrays and source.sentence.lattice is None
        return 1 + int(_GAINS_IN_A_CYCLE * system.greatest_gain) if self.semiring is INSIDE and not is_plain else 0

    def swept(self) -> Self:
        """Fills the tables. Raises GivesUp."""
        self._prepared.sweep(self._block)
        if self.results[MET_DOUBTFUL_CYCLE] and self.semiring is VITERBI:
            raise GivesUp(DOUBTFUL_CYCLE)
        self.is_in_doubt |= bool(self.results[MET_DOUBTFUL_CYCLE])
        if self.task is not Task.VALUE:
            self._make_room(_FIRST_ROOM)
        return self

    def followed_by(self, task: Task, encoding: Encoding) -> "Run":
        """Gives a finished run that has the same items. By now it is too late to leave the input to another prover."""
        try:
            return self._another(task, encoding).swept()
        except GivesUp as cause:
            raise LimitError(f"the sweep stopped, since {cause}") from None

    def _another(self, task: Task, encoding: Encoding) -> "Run":
        return Run(self.input, task, encoding)

    def no_uses(self) -> dict[Tensor, Array]:
        """Gives a zero for each entry of each input."""
        lists, arrays = self.input.lists, self._arrays
        return {t: np.zeros(arrays[t].shape if t in arrays else lists.length(t)) for t in self.kernel.inputs}

    def prepare(self, kernel: Kernel, uses: Mapping[Tensor, Array]) -> tuple[Prepared, list[int]]:
        """Gives a kernel this run's inputs. Its call block lacks only the tables."""
        source, kinds = self.input, ((Kind.GIVEN, self._arrays), (Kind.USES, uses))
        strides = {(kind, t): strides_of(a, a.ndim) for kind, arrays in kinds for t, a in arrays.items()}
        scale = source.sweeper.scale(self.encoding)
        fitted = source.sweeper.fitted(kernel, source.sizes, strides, source.lists, scale)
        prepared = Prepared(fitted, source.lists, scale, self.own_numbers)
        block = prepared.block(self._inputs, self.results, self._arrays.values())
        block[Call.PARAMETER] = self.parameter
        if uses:
            prepared.point_at(block, Kind.USES, list(uses.values()))
        return prepared, block

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self._memory.give_back()

    @property
    def key(self) -> Key:
        return self.input.sweeper.key(self.kernel)

    def lister(self) -> SweepLister:
        lister = self.key.lister(self.input.lists, self._prepared.fixed, self._block, self.input.sentence)
        lister.run = self  # type: ignore[attr-defined]  # it reads this run's memory
        return lister

    def count(self, question: Question) -> int:
        """Gives the number of a table's items."""
        return self._call(self.kernel.question_numbers[id(question)])

    def ask(self, question: Question) -> tuple[Array, Floats]:
        """Gives the indexes of a table's items, until the next call, and their numbers."""
        while (count := self.count(question)) > len(self._rows):
            self._make_room(count)
        return self._rows[:count], self.numbers(self._weights[:count])

    def goal_numbers(self) -> Floats:
        """Gives one, or none if the goal has no proof."""
        if self.task is not Task.CHART:
            return Total.numbers(self.results[np.newaxis])
        return self.ask(self.nest.items[self.nest.goal])[1]

    def _call(self, question: int) -> int:
        self._block[_QUESTION] = question
        return self._prepared.call(self._block)

    def numbers(self, stored: Array) -> Floats:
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

    def _entries(self, relation: int) -> Array:
        scores, sentence = self.input.arrays[relation], self.input.sentence
        if self.encoding.is_own and has_scores(scores):
            values = np.tile(self.arithmetic.nothing(), (*np.atleast_1d(scores).shape, 1))
            facts = np.nonzero(np.atleast_1d(scores) > -math.inf)
            values[facts] = entry_numbers(sentence, relation, facts, self.encoding)
            return values
        if self.semiring in (COUNTING, BOOLEAN) and has_scores(scores):
            return np.where(np.isfinite(scores), 0.0, -np.inf)
        return scores


def first_run(source: Input, encoding: Encoding) -> Run:
    """Gives a finished run in tables. One that gives counts or the entropy has the total too, and so comes first."""
    purpose = source.policy.purpose if encoding.semiring is INSIDE else Purpose.GOAL
    if purpose in (Purpose.USES, Purpose.ENTROPY):
        task, own = (Task.OUTSIDE, encoding) if purpose is Purpose.USES else (Task.VALUE, OF_ENTROPIES)
        with contextlib.suppress(GivesUp):
            run = Run(source, task, own).swept()
            exponent_of_total = run.results[1]
            if math.isfinite(exponent_of_total) and not run.is_in_doubt:
                return run
    return Run(source, Task.CHART, encoding).swept()


def too_large(size: int) -> GivesUp:
    return GivesUp(f"its tables would take {size >> 20:,} MB; --max-memory raises the limit")
