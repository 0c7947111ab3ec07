"""Chooses the prover for each sentence: the sweep, the compiled agenda, or the reference prover in Python."""

import contextlib
import math
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from deduce.errors import DeduceError, GivesUp, NotCompilable, Unanswerable
from deduce.prover.chart import Chart
from deduce.prover.deduction import OverBudget
from deduce.prover.python import PythonChart
from deduce.prover.refined import Refined
from deduce.prover.sentence import Sentence
from deduce.prover.system import System
from deduce.search.policy import Policy
from deduce.semirings import BOOLEAN, INSIDE, VITERBI, Semiring
from deduce.support import clock

if TYPE_CHECKING:
    from deduce.native.agenda.compiled import CompiledPlan
    from deduce.native.custom import OwnFunctions
    from deduce.prover.array_facts import ArrayFacts
    from deduce.sweep.prover import SweepProver
    from deduce.sweep.runtime import Sweeper

T = TypeVar("T")

# `auto` stays in Python for about as many join steps as loading Numba would cost. Steps are counted and
# not timed, so that the choice is the same in every run. A large grammar would use them up at once.
_PYTHON_STEPS = 400_000
_LARGE_GRAMMAR = 5_000
_LONGEST_SEARCH_IN_ROWS = 300  # a longer sentence's chart may be mostly empty, which only hashing can afford


class Engines:
    """Each compiled prover is imported and made only if it is needed, since that takes longer than a small job."""

    def __init__(self, system: System, engine: str, schedule: str = "auto", sweeper: "Sweeper | None" = None) -> None:
        if (engine, schedule) == ("python", "sweep"):
            raise DeduceError("the Python engine has only an agenda, so it cannot sweep; use --engine native or auto")
        self._system, self._engine, self._schedule, self._sweeper = system, engine, schedule, sweeper
        self._is_auto = engine == "auto" and schedule != "sweep"
        small = len(system.facts.scores) < _LARGE_GRAMMAR and self._is_auto
        self._python_steps = math.inf if engine == "python" else _PYTHON_STEPS * small
        self._made: dict[Callable[[Engines], Any], Any] = {}
        self._lock = threading.Lock()
        self._origin: Engines | None = None  # of the sweeps, if these are its system with other weights

    def reweighted(self, system: System) -> "Engines":
        """Gives the engines for a system that differs only in its weights. They compile no sweep again."""
        other = Engines(system, self._engine, self._schedule)
        other._python_steps, other._origin = self._python_steps, self._origin or self
        return other

    @property
    def name(self) -> str:
        return "python" if self._python_steps > 0 else "native"

    @property
    def may_change(self) -> bool:
        """Whether `auto` is still in Python, so that the engine for a sentence depends on those before it."""
        return 0 < self._python_steps < math.inf

    def prove(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        if (weight := self._system.unscored_weight) is not None and semiring in (VITERBI, INSIDE):
            raise Unanswerable(f"trees and posteriors need positive weights, but the semiring keeps one of {weight}")
        with clock.running_to(policy.deadline):
            chart = self._chart(sentence, semiring, policy)
            if chart.goal is None and sentence.arrays and not chart.stats.pruned:
                sentence.arrays.require_room(lambda arrays: self._has_proof(sentence, arrays, policy))
        return Refined(chart, self._system, sentence.length) if semiring is INSIDE else chart

    def _has_proof(self, sentence: Sentence, arrays: "ArrayFacts", limits: Policy) -> bool:
        policy = Policy(max_items=limits.max_items, max_memory=limits.max_memory, deadline=limits.deadline)
        return self._chart(sentence.with_arrays(arrays), BOOLEAN, policy).goal is not None

    def _chart(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        """Tries the provers in order. One that gives up leaves the sentence to the next."""
        cause = "a priority, a beam on the agenda or a trace needs an agenda"
        # Python would take longer to list an array's entries than a sweep takes in all.
        may_sweep = self._schedule != "agenda" and self._python_steps < (math.inf if sentence.arrays else 1)
        try:
            if may_sweep and policy.any_order:
                try:
                    return self._once(Engines._sweeps).prove(sentence, semiring, policy, self._address)
                except GivesUp as error:
                    cause = str(error)
            if self._schedule == "sweep":
                raise DeduceError(f"the sweep cannot run, since {cause}; use --schedule agenda or auto")
            if (steps := self._python_steps) <= 0:
                return self._on_compiled_agenda(sentence, semiring, policy)
            chart = PythonChart(self._system, sentence, semiring, policy, steps)
            self._python_steps = max(1, steps - chart.steps_taken)
            return chart
        except OverBudget:
            self._python_steps = 0
        except NotCompilable as error:
            if not self._is_auto:
                raise NotCompilable(f"{error}; use --engine auto or python") from None
            self._python_steps = math.inf
        return self._chart(sentence, semiring, policy)

    def _on_compiled_agenda(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        """Keeps the items in the sweep's rows where that is quicker, and else in hash tables."""
        if not policy.any_order and policy.is_plain_best_first and sentence.length <= _LONGEST_SEARCH_IN_ROWS:
            with contextlib.suppress(GivesUp):
                return self._once(Engines._sweeps).search(sentence, semiring, policy)
        compiled, own = self._once(Engines._compiled_plan), self._once(Engines._own_functions)
        from deduce.native.agenda.prover import prove_on_agenda

        return prove_on_agenda(compiled, own, sentence, semiring, policy)

    def _address(self, semiring: Semiring[Any]) -> int:
        return self._once(Engines._own_functions).address(semiring)

    def _once(self, make: "Callable[[Engines], T]") -> T:
        if make not in self._made:
            with clock.paused(), self._lock:
                self._made[make] = self._made.get(make) or make(self)
        made: T = self._made[make]
        return made

    def _sweeps(self) -> "SweepProver":
        from deduce.sweep.prover import SweepProver

        origin = self._origin._once(Engines._sweeps) if self._origin else None
        return SweepProver(self._system, is_forced=self._schedule == "sweep", sweeper=self._sweeper, origin=origin)

    def _compiled_plan(self) -> "CompiledPlan":
        from deduce.native.agenda.compiled import CompiledPlan

        return CompiledPlan(self._system)

    def _own_functions(self) -> "OwnFunctions":
        from deduce.native.custom import OwnFunctions

        return OwnFunctions(self._system)
