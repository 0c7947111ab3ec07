"""Chooses the prover for each input, and says why a quicker one did not run."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from deduce.errors import DeduceError, GivesUp, LimitError, NotCompilable, Unanswerable
from deduce.provers.common import static
from deduce.provers.common.chart import Chart
from deduce.provers.common.refined import Refined
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.reference.chart import PythonChart
from deduce.provers.reference.deduction import OverBudget
from deduce.rules.clauses import Item
from deduce.rules.plan import Plan
from deduce.search.policy import Policy, Purpose
from deduce.semirings import BOOLEAN, INSIDE, VITERBI, Semiring
from deduce.support import clock
from deduce.support.cache import remembered
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.machine.encoding import Encoding
    from deduce.provers.agenda.prover import AgendaProver
    from deduce.provers.common.array_facts import ArrayFacts
    from deduce.provers.compiled.custom import OwnFunctions
    from deduce.provers.sweep.prover import SweepProver
    from deduce.provers.sweep.runtime import Sweeper
    from deduce.schedule.bounds import Bounds

T = TypeVar("T")
_Prove = Callable[[Sentence, Semiring[Any], Policy], Chart]

# `auto` stays in Python for about as many join steps as loading machine code would cost. Steps are counted and
# not timed, so that the choice is the same in every run. A large grammar or table would use them up at once.
_PYTHON_STEPS, _STEPS_FOR_A_WORD = 50_000, 10
_LARGE_GRAMMAR, _LARGE_TABLES = 5_000, 1_000
_LONGEST_SEARCH_IN_ROWS = 300  # a longer sentence's chart may be mostly empty, which only hashing can afford
_LONG_INPUT = 1_000  # past this the agenda looks ahead, and where spans are joined it has the first try
_LONG_FOR_A_SWEEP = 100  # past this it looks ahead at an input that a sweep has given up
# It also has the first try past this length, if the grammar's size times the square of the length is past this too.
# A try that fails then adds about a tenth to the sweep's time.
_LONG_FOR_A_TRY, _MUCH_FOR_A_SWEEP = 200, 10**7
_MANY_ITEMS_FOR_A_WORD = 50
_log = logging.getLogger("deduce")


class _Attempt(NamedTuple):
    prove: _Prove
    why: str | None  # no sweep comes before it, if none does


class Engines:
    """Each compiled prover is imported and made only if it is needed, since that takes longer than a small job."""

    def __init__(self, system: System, engine: str, schedule: str = "auto", *, takes_batches: bool = False) -> None:
        if (engine, schedule) == ("python", "sweep"):
            raise DeduceError("the Python engine has only an agenda, so it cannot sweep; use --engine native or auto")
        self._system = system
        self._engine = engine
        self._schedule = schedule
        self._takes_batches = takes_batches  # and so keeps to tables, whose lanes can hold several inputs
        self._is_auto = engine == "auto" and schedule != "sweep"
        self._has_large_tables = system.is_in_columns and system.size >= _LARGE_TABLES
        is_quick_to_compile = system.semiring.scale is not None  # a user's semiring takes Numba a second or two
        is_large = system.size >= _LARGE_GRAMMAR or (self._has_large_tables and is_quick_to_compile)
        is_small = self._is_auto and not is_large
        self._python_steps = math.inf if engine == "python" else _PYTHON_STEPS if is_small else 0
        self._why_python = "--engine asks for Python" if engine == "python" else "the job is too small to compile"
        self._made: dict[tuple[Any, ...], Any] = {}
        self._lock = threading.Lock()
        self._origin: Engines | None = None  # of the sweeps, if these are its system with other weights
        self._bounds: Bounds | None = None
        self._has_left_sweep = self._has_advised = False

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

    def prove_if_small(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart | None:
        """Proves in Python. Gives None once the engine is native, for a caller that has its own compiled prover."""
        try:
            chart = self._in_python(sentence, semiring, policy) if self._python_steps > 0 else None
        except OverBudget:
            self._python_steps, chart = 0, None
        return Refined(chart, self._system, sentence.length) if chart and semiring is INSIDE else chart

    def _has_proof(self, sentence: Sentence, arrays: "ArrayFacts", limits: Policy) -> bool:
        policy = Policy(max_items=limits.max_items, max_memory=limits.max_memory, deadline=limits.deadline)
        return self._chart(sentence.with_arrays(arrays), BOOLEAN, policy).goal is not None

    def advice(self, sentence: Sentence, items: float) -> str | None:
        """Says which rules would be quicker, where a long input's chart has grown faster than the input."""
        if sentence.length <= _LONG_INPUT or items < _MANY_ITEMS_FOR_A_WORD * sentence.length:
            return None
        plan = self._system.plan
        predicts = any(p.relation in plan.dynamic.derived for c in plan.dynamic.clauses for p in c.conditions)
        if predicts or not self._system.reads_grammar or not self._joins_spans:
            return None
        advice = (
            "these rules predict nothing, so the chart grows faster than the input; "
            "with --rules earley-fast it grows in proportion, if one word of lookahead is enough for the grammar"
        )
        if not self._has_advised:
            self._has_advised = True
            _log.warning("note: %s", advice)
        return advice

    # The choice.

    def _attempts(self, sentence: Sentence, policy: Policy) -> Iterator[_Attempt]:
        """Yields the provers that may serve, the quickest first. The last never gives up."""
        if policy.prune < math.inf:
            yield _Attempt(self._pruned, None)
        why = self._why_no_sweep(sentence, policy)
        is_long = self._is_long(sentence, policy, _LONG_INPUT)
        may_try_agenda = why is None and self._schedule == "auto"
        if may_try_agenda and (is_long or self._may_be_slow_to_sweep(sentence, policy)) and self._joins_spans:
            trial = self._if_sparse if is_long else self._if_sparse_and_parsed
            yield _Attempt(trial, "the input is long, and its chart is mostly empty")
        if why is None:
            yield _Attempt(self._sweep, None)
        if self._python_steps > 0:
            yield _Attempt(self._in_python, why)
        if not policy.any_order and policy.is_plain_best_first and sentence.length <= _LONGEST_SEARCH_IN_ROWS:
            yield _Attempt(self._search_in_rows, why)
        has_outgrown_sweep = why is None and self._is_long(sentence, policy, _LONG_FOR_A_SWEEP) and self._joins_spans
        yield _Attempt(partial(self._on_compiled_agenda, looks_ahead=is_long or has_outgrown_sweep), why)

    def sweeper_of_batches(self, deadline: clock.Deadline) -> "Sweeper | None":
        """Gives the sweep that takes several inputs at once, or None if they must go to `prove` one by one."""
        if self._engine == "python" or self._schedule == "agenda":
            return None
        try:
            return self._once(Engines._sweeps).sweeper(deadline, has_lattice=False, may_have_rows=False)
        except GivesUp as cause:
            self._require_other_schedule(str(cause))
            return None

    def _is_long(self, sentence: Sentence, policy: Policy, length: int) -> bool:
        """Whether it pays to look ahead, and nothing but the goal is wanted."""
        is_plain = sentence.lattice is None and not sentence.arrays and self._system.plan.query is None
        return sentence.length > length and policy.any_order and policy.span_beam == math.inf and is_plain

    def _may_be_slow_to_sweep(self, sentence: Sentence, policy: Policy) -> bool:
        is_long = self._is_long(sentence, policy, _LONG_FOR_A_TRY) and policy.purpose is not Purpose.EVERY_ITEM
        return is_long and self._system.size * sentence.length**2 > _MUCH_FOR_A_SWEEP

    @lazy
    def _joins_spans(self) -> bool:
        from deduce.schedule.labels import joins_spans

        return joins_spans(self._system.plan)

    def _why_no_sweep(self, sentence: Sentence, policy: Policy) -> str | None:
        # Python would take longer to list an array's entries than a sweep takes in all.
        if self._python_steps >= (math.inf if sentence.arrays else 1):
            return self._why_python
        if not policy.any_order:
            return "a priority, a beam on the agenda or a trace needs an agenda"
        if self._schedule == "agenda":
            return "--schedule asks for the agenda"
        if self._schedule == "auto" and self._has_large_tables and not (self._system.reads_words or sentence.arrays):
            return "a sweep would take longer to plan for so many facts than the agenda takes to prove them once"
        return None

    def _chart(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        """Tries the provers in order. One that gives up leaves the input to the next."""
        cause = None  # of the sweep's giving up
        if self.may_change and sentence.length * _STEPS_FOR_A_WORD > _PYTHON_STEPS:
            self._python_steps = 0
        try:
            for prove, why in self._attempts(sentence, policy):
                if cause:
                    self.leave_sweep(cause, policy.deadline)
                elif why:
                    self._require_other_schedule(why)
                try:
                    chart = prove(sentence, semiring, policy)
                except GivesUp as error:
                    cause = cause if why else cause or str(error)
                else:
                    chart.why = cause or why or chart.why
                    return chart
        except OverBudget:
            self._python_steps = 0
        except NotCompilable as error:
            if not self._is_auto:
                raise NotCompilable(f"{error}; use --engine auto or python") from None
            if self._why_no_sweep(sentence, policy) is None:
                self.leave_sweep(str(error), policy.deadline)
            self._python_steps, self._why_python = math.inf, str(error)
        return self._chart(sentence, semiring, policy)

    def _require_other_schedule(self, cause: str) -> None:
        if self._schedule == "sweep":
            raise DeduceError(f"the sweep cannot run, since {cause}; use --schedule agenda or auto") from None

    def leave_sweep(self, cause: str, deadline: clock.Deadline) -> None:
        """Says why the agenda runs, if `check` names the sweep. It does so for the first such input only."""
        from deduce.schedule.report import is_said_to_sweep

        self._require_other_schedule(cause)
        first = self._origin or self
        with clock.paused(), first._lock:
            has_left, first._has_left_sweep = first._has_left_sweep, True
        if not has_left and is_said_to_sweep(self._system.plan, deadline):
            _log.warning("note: the agenda runs in place of the sweep, since %s", cause)

    # The provers.

    def _sweep(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        def try_agenda(most_proofs: int) -> Chart:
            chart = self._on_compiled_agenda(sentence, semiring, policy, looks_ahead=False, most_proofs=most_proofs)
            chart.why = "its tables would be large, and mostly empty"
            return chart

        return self._once(Engines._sweeps).prove(sentence, semiring, policy, self.encoding, try_agenda)

    def _pruned(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        from deduce.provers.pruned.prover import pruner_of

        self._python_steps, pruner = 0, pruner_of(self._system)
        assert pruner  # or the policy would have a span beam
        return pruner.prove(self._system, sentence, self.encoding(semiring), policy)

    def _search_in_rows(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        return self._once(Engines._sweeps).search(sentence, policy)

    def _if_sparse(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        return self._on_compiled_agenda(sentence, semiring, policy, looks_ahead=True, only_if_sparse=True)

    def _if_sparse_and_parsed(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        """A sweep can still be had at this length, for whatever shows items that are in no parse."""
        if (chart := self._if_sparse(sentence, semiring, policy)).goal is None:
            raise GivesUp("there is no parse")
        chart.is_narrowed = True
        return chart

    def _on_compiled_agenda(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy, **how: Any) -> Chart:
        priority = self._once(Engines._own_functions).address(policy.own_priority) if policy.own_priority else 0
        agenda = self._once(Engines._agenda, self._for_agenda(sentence, policy))
        return self._marked(agenda.prove(sentence, self.encoding(semiring), policy, priority, **how))

    def _in_python(self, sentence: Sentence, semiring: Semiring[Any], policy: Policy) -> Chart:
        steps = self._python_steps
        chart = PythonChart(self._for_agenda(sentence, policy), sentence, semiring, policy, steps)
        self._python_steps = max(1, steps - chart.steps_taken)
        return self._marked(chart)

    def _for_agenda(self, sentence: Sentence, policy: Policy) -> System:
        """Gives the system with any bounds that it needs in order to end where a sweep would."""
        if not self._system.plan.may_count_for_ever:
            return self._system
        first = self._origin or self
        self._bounds = first._bounds = bounds = first._bounds or _bounds_of(first._system, policy.deadline)
        if not bounds.cells:
            return self._system
        arrays = sentence.arrays.scores if sentence.arrays else {}
        return self._once(Engines._bounded, bounds, bounds.sizes({n: array.shape for n, array in arrays.items()}))

    def _marked(self, chart: Chart) -> Chart:
        if self._bounds and self._bounds.cells:
            chart.bounded = self._bounds.cells.keys()
        return chart

    def encoding(self, semiring: Semiring[Any]) -> "Encoding":
        return _built_in(semiring) or self._once(Engines._own_functions).encoding(semiring)

    # What they keep from one input to the next.

    def _once(self, make: Callable[..., T], *arguments: object) -> T:
        if (key := (make, *arguments)) not in self._made:
            with clock.paused(), self._lock:
                self._made[key] = self._made.get(key) or make(self, *arguments)
        made: T = self._made[key]
        return made

    def _sweeps(self) -> "SweepProver":
        from deduce.provers.sweep.prover import SweepProver

        origin = self._origin._once(Engines._sweeps) if self._origin else None
        is_forced = self._schedule == "sweep"
        return SweepProver(self._system, is_forced=is_forced, may_have_rows=not self._takes_batches, origin=origin)

    def _agenda(self, system: System) -> "AgendaProver":
        from deduce.provers.agenda.prover import AgendaProver

        return AgendaProver(system)

    def _bounded(self, bounds: "Bounds", sizes: tuple[int, ...]) -> System:
        return bounds.applied(self._system, sizes)

    def _own_functions(self) -> "OwnFunctions":
        from deduce.provers.compiled.custom import OwnFunctions

        return OwnFunctions(self._system)


def compiled_static(plan: Plan, engine: str) -> static.Compiled | None:
    """Gives what may prove a system's rules that need no sentence, if Python would be slow."""
    return _static_values if plan.static.clauses and engine != "python" else None


def _static_values(system: System, semiring: Semiring[Any]) -> dict[Item, Any]:
    from deduce.provers.agenda.static import static_values

    return static_values(system, semiring)


@lru_cache(maxsize=16)
def _built_in(semiring: Semiring[Any]) -> "Encoding | None":
    from deduce.machine.encoding import Encoding

    return Encoding.built_in(semiring)


def _bounds_of(system: System, deadline: clock.Deadline) -> "Bounds":
    from deduce.schedule.bounds import Bounds  # NumPy is slow to import
    from deduce.schedule.schedule import in_time

    def find() -> Bounds:
        with in_time(deadline):
            return Bounds.of(system)

    try:
        return remembered(("bounds", system.digest), find)
    except LimitError:
        if deadline.is_cancelled:
            raise
        return Bounds({}, {})  # as the sweep, too, has given up
