"""The sweep as a prover, and the agenda over its rows. Each raises GivesUp, with the cause, where it does not apply."""

import contextlib
import math
import threading
from collections.abc import Callable
from typing import Any

from attrs import evolve

from deduce.errors import GivesUp, LimitError
from deduce.machine.arithmetic import Best
from deduce.machine.encoding import OF_SCORES, Encoding
from deduce.model.weights import out_of_range
from deduce.provers.common.array_facts import has_scores, tests_vanishing_weights
from deduce.provers.common.chart import Chart
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.sweep.chart import SweepChart
from deduce.provers.sweep.rows.agenda import can_search
from deduce.provers.sweep.rows.chart import RowChart, SearchChart
from deduce.provers.sweep.rows.runs import BeamRun, RowRun, SearchRun
from deduce.provers.sweep.runs import VANISHING_WEIGHT, Input, first_run
from deduce.provers.sweep.runtime import Sweeper
from deduce.schedule.equations import NoSweep
from deduce.schedule.schedule import SLOW_TO_SCHEDULE
from deduce.search.policy import Policy, Purpose
from deduce.semirings import BOOLEAN, INSIDE, SEMIRINGS, VITERBI, Semiring
from deduce.support import clock

# Over facts and words, most cells may be empty. Past this many instances of rules, the agenda is the safer guess.
_MOST_SPARSE_WORK = 5e9
# Past this many, the agenda has a try. It may find one proof for every so many, which takes a tenth of a sweep's time.
_MUCH_SPARSE_WORK, _INSTANCES_FOR_A_PROOF = 1e7, 2000


class SweepProver:
    """Unless it `is_forced`, it leaves to the agenda a chart that may be mostly empty.

    It takes its schedules from an `origin`, if it has one, whose system differs only in its weights.
    """

    def __init__(
        self, system: System, *, is_forced: bool, may_have_rows: bool = True, origin: "SweepProver | None" = None
    ) -> None:
        self._system = system
        self._is_forced = is_forced
        self._may_have_rows = may_have_rows
        self._origin = origin
        self._lock = threading.Lock()
        self._sweepers: dict[tuple[bool, bool], Sweeper | str] = {}  # or the cause of there being none

    def prove(
        self,
        sentence: Sentence,
        semiring: Semiring[Any],
        policy: Policy,
        encoding_of: Callable[[Semiring[Any]], Encoding],
        try_agenda: Callable[[int], Chart] | None = None,
    ) -> Chart:
        """`encoding_of` compiles a user's own semiring. `try_agenda` gives up after so many proofs."""
        source, has_beam = self._input(sentence, policy), policy.span_beam < math.inf
        schedule, rows = source.sweeper.schedule, source.sweeper.schedule.rows
        if has_beam and not rows:
            raise GivesUp("a span beam needs items that have labels and spans")
        if has_beam and (self._system.gains_weight or sentence.gains_weight):
            raise GivesUp("a span beam follows improvements until they stop, and with a weight above 1 they need not")
        work = source.sweeper.work(source.sizes) if schedule.source.selections and not self._is_forced else 0
        if work > _MOST_SPARSE_WORK:
            raise GivesUp("its tables would be large, and may be mostly empty")
        if work > _MUCH_SPARSE_WORK and try_agenda and not rows and not sentence.arrays:
            with contextlib.suppress(GivesUp, LimitError):  # an item takes less room in a table
                return try_agenda(int(work / _INSTANCES_FOR_A_PROOF))
        is_own = semiring not in SEMIRINGS.values()
        if is_own and semiring.star is None and (schedule.has_cycles or (rows and (len(rows.loop_ends) or rows.terms))):
            raise GivesUp("it sums every cycle, and the semiring has no star")
        chart = self._swept(source, encoding_of(semiring))
        if semiring in (VITERBI, INSIDE) and not has_beam and (sentence.arrays or not rows):
            self._check_range(source, chart)
        if chart.goal is None and chart.is_narrowed and self._system.plan.trees:  # whose largest pieces are shown
            return self.prove(sentence, semiring, evolve(policy, purpose=Purpose.EVERY_ITEM), encoding_of)
        return chart

    def _check_range(self, source: Input, chart: Chart) -> None:
        """A log that overflows is a kernel's mark for no proof. Where that would show, sweeps again with no weights."""
        plan = self._system.plan
        if source.arrays and tests_vanishing_weights(plan, source.arrays):
            raise GivesUp(VANISHING_WEIGHT)
        has_weights = not self._system.is_unweighted or any(map(has_scores, source.arrays.values()))
        shows_any_item = plan.weighs_conditions or plan.query is not None
        if has_weights and (chart.goal is None or shows_any_item):
            unweighted = self._swept(source, Encoding(BOOLEAN, Best))
            if chart.goal is None and unweighted.goal is not None and not shows_any_item:
                raise out_of_range()
            if shows_any_item and chart.stats.items < unweighted.stats.items:
                raise GivesUp(VANISHING_WEIGHT)

    def _swept(self, source: Input, encoding: Encoding) -> Chart:
        has_beam, may_give_up = source.policy.span_beam < math.inf, not self._is_forced
        if not source.sweeper.schedule.rows:
            return SweepChart(first_run(source, encoding), encoding)
        beam = BeamRun(source, OF_SCORES, may_give_up=may_give_up).swept() if has_beam else None
        if beam and encoding.semiring in (VITERBI, BOOLEAN):
            return RowChart(beam, encoding)
        # A beam judges best proofs, so any other semiring takes a second pass over what it has kept.
        return RowChart(RowRun(source, encoding, may_give_up=may_give_up, survivors=beam).swept(), encoding)

    def search(self, sentence: Sentence, policy: Policy) -> Chart:
        """Runs exact best-first search over rows."""
        source = self._input(sentence, policy)
        if not can_search(source.sweeper.schedule):
            raise GivesUp("some items are not weighted spans")
        return SearchChart(SearchRun(source, OF_SCORES, may_give_up=False).swept(), OF_SCORES)

    def _input(self, sentence: Sentence, policy: Policy) -> Input:
        has_lattice = sentence.lattice is not None
        sweeper = self.sweeper(policy.deadline, has_lattice=has_lattice, may_have_rows=self._may_have_rows)
        if sentence.has_unknown_words and sweeper.schedule.labels and sweeper.schedule.labels.needs_known_words:
            sweeper = self.sweeper(policy.deadline, has_lattice=has_lattice, may_have_rows=False)
        return Input(sweeper, sentence, policy)

    def sweeper(self, deadline: clock.Deadline, *, has_lattice: bool, may_have_rows: bool) -> Sweeper:
        if (kind := (has_lattice, may_have_rows)) not in self._sweepers and self._origin:
            shared = self._origin.sweeper(deadline, has_lattice=has_lattice, may_have_rows=may_have_rows)
            self._sweepers.setdefault(kind, shared.reweighted(self._system))
        if kind not in self._sweepers:
            with clock.paused(), self._lock:
                try:
                    self._sweepers[kind] = self._sweepers.get(kind) or Sweeper(
                        self._system, deadline, has_lattice=has_lattice, may_have_rows=may_have_rows
                    )
                except NoSweep as cause:
                    self._sweepers[kind] = str(cause)
                except LimitError:
                    if deadline.is_cancelled:  # which says nothing about the rules
                        raise
                    self._sweepers[kind] = SLOW_TO_SCHEDULE
        if isinstance(sweeper := self._sweepers[kind], str):
            raise GivesUp(sweeper)
        return sweeper
