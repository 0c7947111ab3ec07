"""The parser: a grammar, a deduction system and options, applied to sentences."""

import copy
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import evolve

from deduce.api.arrays import WithArrays, with_arrays
from deduce.api.engines import Engines, compiled_static
from deduce.api.intake import Input, intake_for, refuse_one_string
from deduce.api.job import Job
from deduce.api.options import Options
from deduce.api.policies import Policies
from deduce.errors import DeduceError, printable
from deduce.forest.reader import Naming
from deduce.forest.result import Result, Stuck
from deduce.grammar.faults import warnings
from deduce.grammar.model import Grammar
from deduce.provers.common.chart import Chart
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System, system_digest
from deduce.rules.facts import refuse_repeats
from deduce.rules.inputs import FINAL, SENTENCE_INPUTS
from deduce.rules.plan import Plan
from deduce.search.policy import Policy
from deduce.semirings import SEMIRINGS, VITERBI, Semiring
from deduce.support import clock
from deduce.support.cache import remembered, uncollected
from deduce.support.lazy import lazy
from deduce.support.limits import Limits
from deduce.support.plugins import load_plugin

if TYPE_CHECKING:
    from deduce.api.agreement import ClashFinder
    from deduce.api.prefixes import StuckFinder
    from deduce.api.states import State
    from deduce.api.stepping import Stepper
    from deduce.forest.packed import Forest

A = TypeVar("A")
B = TypeVar("B")

MOST_STEPS = 1_000_000
_log = logging.getLogger("deduce")


class Parser:
    """`Parser(grammar, semiring="inside", rules="earley")`. The keywords are the flags of `deduce parse`.

    The grammar is None for rules that read none. Threads may share a parser, and it can be pickled.
    """

    def __init__(self, grammar: Grammar | None, **options: Any) -> None:
        if grammar is not None and not isinstance(grammar, Grammar):
            raise DeduceError("Parser takes a Grammar; make one with Grammar.load or Grammar.from_string")
        self.options = chosen = Options.of(options)
        self.semiring = _semiring(chosen.semiring)
        self.plan = plan = Plan.load(chosen.rules, chosen.facts, chosen.query, chosen.params)
        _check_needs(plan, grammar, chosen)
        if grammar and grammar.has_features and chosen.start is not None:  # it decides which features are tested
            grammar = grammar.starting_at(chosen.start)
        self.grammar = grammar = grammar.normalized() if grammar and chosen.normalize else grammar
        start = _start_symbol(grammar, chosen.start) if grammar else None
        system, notes = _system(plan, grammar, start, self.semiring, chosen)
        for note in notes:
            _log.warning("%s", note)
        self._take_up(system)

    def _take_up(self, system: System) -> None:
        grammar, chosen = self.grammar, self.options
        self._intake = intake_for(system, grammar, chosen)
        self._naming = Naming(system, self._intake.label, grammar)
        self._naming.rule_book = self._intake.rule_book(grammar)
        self.engines, self._policies = Engines(system, chosen.engine, chosen.schedule), Policies(system, chosen)
        self._find_clash = self._clash if grammar and grammar.has_features and not chosen.tagged else None

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out all that is compiled, which a copy finds in the cache. It reads no rules or facts again."""
        state: dict[str, Any] = {"options": self.options, "plan": self.plan, "start": self.system.start}
        state["grammar"] = self.grammar and evolve(self.grammar)  # without what it has worked out since it was read
        # A user's semiring may come from a file that only `options` can name, and its values are in the system.
        return state | {"system": None if self.semiring.scale is None else self.system}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.options, self.plan, self.grammar = state["options"], state["plan"], state["grammar"]
        self.semiring = _semiring(self.options.semiring)
        self._take_up(
            state["system"] or _system(self.plan, self.grammar, state["start"], self.semiring, self.options)[0]
        )

    def __copy__(self) -> "Parser":
        """Shares what is compiled, as a copy by way of its state would not."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        vars(other).pop("_stepper", None)
        return other

    def reweighted(self, logs: Sequence[float], grammar: Grammar | None = None) -> "Parser":
        """Gives a parser whose grammar's rules have these log weights, and which compiles nothing again.

        It is for Viterbi and inside. The same rules must weigh zero. Its `grammar` is the old one, unless one is given
        that has the same rules with the new weights. With no grammar, the logs are those of the plan's facts.
        """
        from deduce.provers.common.reweighted import Reweighted  # NumPy is slow to import

        other, written = copy.copy(self), [rule.weight for rule in grammar.rules] if grammar else None
        system, other._naming = Reweighted(self._naming.system, logs, written), copy.copy(self._naming)
        other._naming.system, other.grammar = system, grammar or self.grammar
        other._naming.rule_book = self._intake.rule_book(other.grammar)
        other.engines, other._policies = self.engines.reweighted(system), Policies(system, self.options)
        return other

    def with_search(self, **choices: Any) -> "Parser":
        """Gives a parser that has another priority, beam or schedule, and reads the grammar no second time."""
        other = copy.copy(self)
        other.options = chosen = evolve(self.options, **choices)
        other.engines = Engines(self.system, chosen.engine, chosen.schedule)
        other._policies = Policies(self.system, chosen)
        return other

    def with_rules(self, **choices: Any) -> "Parser":
        """Gives a parser that has other rules, or another query or semiring. It repeats no note on the grammar."""
        other = copy.copy(self)
        other.options = chosen = evolve(self.options, **choices)
        other.semiring = _semiring(chosen.semiring)
        other.plan = Plan.load(chosen.rules, chosen.facts, chosen.query, chosen.params)
        other._take_up(_system(other.plan, self.grammar, self.system.start, other.semiring, chosen)[0])
        return other

    @property
    def builds_trees(self) -> bool:
        return self.plan.has_structure and (self.semiring.proved_in is VITERBI or self.options.decode != "best")

    @property
    def system(self) -> System:
        return self._naming.system

    @property
    def naming(self) -> Naming:
        return self._naming

    def start(self) -> "State":
        """Gives the state before any word. Refuses rules that cannot be finished from left to right."""
        from deduce.api.states import State

        return State(self._stepper)

    @lazy
    def _stepper(self) -> "Stepper":
        from deduce.api.stepping import Stepper

        return Stepper(copy.copy(self)).checked()  # a copy, so that the two make no cycle of references

    def parse(self, sentence: Input = "", *, arrays: Mapping[str, Any] | None = None, length: Any = None) -> Result:
        """Parse a sentence as it is typed, a list of tokens that are taken as they are, or a Lattice.

        `arrays` has one array for each `%array` line of the rules. `length` is needed where there are no words.
        """
        return self._parse(with_arrays(sentence, arrays, length), None)

    def parse_many(self, sentences: Iterable[Input]) -> Iterator[Result]:
        """Results in order, as they become ready, on `jobs` threads. They do not depend on the number of jobs."""
        return self.map(self._parse, sentences)

    def trace(
        self,
        sentence: Input = "",
        *,
        limit: int = MOST_STEPS,
        arrays: Mapping[str, Any] | None = None,
        length: Any = None,
    ) -> Result:
        """Parse on the agenda. The result's `steps` tell what was pushed, popped, pruned and lost, up to a limit."""
        if type(limit) is not int or not 0 < limit <= 50 * MOST_STEPS:
            raise DeduceError(f"the limit on steps must be from 1 to {50 * MOST_STEPS:,}, not {limit!r}")
        return self._parse(with_arrays(sentence, arrays, length), None, limit)

    def forest(self, sentence: Input = "", *, arrays: Mapping[str, Any] | None = None, length: Any = None) -> "Forest":
        """All the sentence's parses, packed."""
        return self.job(with_arrays(sentence, arrays, length), is_timed=False).forest()

    def explain(
        self, sentence: Input = "", item: str = "goal", *, arrays: Mapping[str, Any] | None = None, length: Any = None
    ) -> str:
        """An item's best proof; or, for one that has none, the rules that could have proved it and what they lacked."""
        from deduce.forest.explanation import explain

        job = self.job(with_arrays(sentence, arrays, length))
        with job.limits.applied():
            return explain(job.reader(VITERBI), item, self.semiring)

    def typed_words(self, text: str) -> list[int]:
        """Gives, for each token of a sentence as it is typed, the number from 1 of the word that it came from."""
        return [number for number, tokens in enumerate(self._intake.typed(text), 1) for _ in tokens]

    def job(
        self,
        sentence: Input,
        cancelled: threading.Event | None = None,
        *,
        is_timed: bool = True,
        deadline: clock.Deadline | None = None,
    ) -> Job:
        options = self.options
        deadline = deadline or clock.Deadline(options.timeout if is_timed else None, cancelled)
        limits = Limits(deadline, options.max_items, options.max_memory, options.max_words)
        with limits.applied():
            read = self._sentence(sentence, deadline)
        find_stuck = self._stuck if self.system.reads_grammar else None
        return Job(self.engines, self._policies, self._naming, self.grammar, read, limits, self._find_clash, find_stuck)

    def _sentence(self, given: Input, deadline: clock.Deadline) -> Sentence:
        if not isinstance(given, WithArrays):
            if not self.plan.arrays and self.plan.relations[FINAL].arity == 1:
                return self._intake.sentence(given)
            given = WithArrays(given, {}, None)
        from deduce.api.arrays.beside import add_arrays  # NumPy is slow to import

        def exhaust(trial: Sentence, semiring: Semiring[Any]) -> Chart:
            return self.engines.prove(trial, semiring, self._policies.exhaustive(trial, deadline))

        sentence = self._intake.sentence(given.words)
        add_arrays(sentence, self._naming.system, given.arrays, given.length, exhaust)
        return sentence

    def map(self, work: Callable[[A, threading.Event | None], B], inputs: Iterable[A]) -> Iterator[B]:
        """Threads start only once the engine is settled, so that their number cannot change an input's engine."""
        if not isinstance(inputs, Iterable):
            raise DeduceError(f"expected many sentences, not {inputs!r}")
        refuse_one_string(inputs)
        remaining = iter(inputs)
        for one in remaining:
            yield work(one, None)
            if self.options.jobs > 1 and not self.engines.may_change:
                from deduce.support.parallel import on_threads

                yield from on_threads(work, remaining, self.options.jobs)

    def _clash(self, sentence: Sentence, limits: Limits) -> str | None:
        return self._clash_finder.clash(sentence, limits)

    @lazy
    def _clash_finder(self) -> "ClashFinder":
        from deduce.api.agreement import ClashFinder

        assert self.grammar is not None and self.grammar.expansion is not None
        return ClashFinder(self.grammar.expansion.written, self.options)

    def _stuck(self, tokens: Sequence[str], limits: Limits) -> Stuck | None:
        return self._stuck_finder.stuck(tokens, limits)

    @lazy
    def _stuck_finder(self) -> "StuckFinder":
        from deduce.api.prefixes import StuckFinder, prefix_plan

        assert self.grammar is not None
        with clock.paused():
            system, _ = _system(prefix_plan(), self.grammar, self.system.start, self.semiring, self.options)
            return StuckFinder(system, self.grammar, self.options)

    def _parse(self, sentence: Input, cancelled: threading.Event | None, steps: int = 0) -> Result:
        began = clock.now()
        return self.job(sentence, cancelled).result(self.semiring, self.options, began, steps)


def _semiring(choice: str | Semiring[Any]) -> Semiring[Any]:
    if isinstance(choice, str) and choice in SEMIRINGS:
        return SEMIRINGS[choice]
    from deduce.semirings.custom import guarded

    semiring = load_plugin(choice) if isinstance(choice, str) else choice
    if not isinstance(semiring, Semiring):
        raise DeduceError(f"{choice} is not a semiring; make one with deduce.Semiring(zero=…, one=…, plus=…, …)")
    return semiring if semiring in SEMIRINGS.values() else guarded(semiring)


def _system(
    plan: Plan, grammar: Grammar | None, start: str | None, semiring: Semiring[Any], options: Options
) -> tuple[System, list[str]]:
    """Binds the plan to the grammar, or finds that done in the cache. Returns the warnings about the grammar too."""
    compiled = compiled_static(plan, options.engine)

    def bound() -> tuple[System, list[str]]:
        limits = Policy(
            max_items=options.max_items, max_memory=options.max_memory, deadline=clock.Deadline(options.timeout)
        )
        notes = warnings(grammar, should_sum_to_one=semiring.scale in (VITERBI.scale, None)) if grammar else []
        if grammar and options.tagged:
            from deduce.api.tagged import with_tagged_words

            return System(plan, with_tagged_words(grammar), start, limits, semiring, compiled), notes
        return System(plan, grammar, start, limits, semiring, compiled), notes

    if semiring.scale is None:  # nothing tells whether a user's functions have changed
        with clock.paused(), uncollected():
            return bound()
    # The limits are in the key, so that what one run was allowed to prove cannot take another past its own.
    kind = "tagged system" if options.tagged else "system"
    settings = f"{options.max_items} {options.max_memory} {bool(compiled)}"
    key = kind, system_digest(plan, grammar, start, semiring), settings
    return remembered(key, bound)


def _check_needs(plan: Plan, grammar: Grammar | None, options: Options) -> None:
    rules = options.rules_name
    read = [r.name for r in plan.relations if r.is_input and r.name not in SENTENCE_INPUTS]
    if grammar is None and read:
        cure = f"use deduce parse GRAMMAR --rules {rules}"
        raise DeduceError(f"{rules} reads a grammar, through {read[0]}; {cure}")
    if grammar is None and (options.start or options.unk or options.normalize):
        raise DeduceError("start, unk and normalize apply to a grammar, and there is none")
    if options.tagged and not set(read) - {"start"}:
        raise DeduceError(f"tagged words are matched with a grammar's categories, and {rules} reads none")
    if grammar is not None and not read:
        _log.warning("note: %s reads no grammar; deduce run needs none", printable(rules))
    if options.rule_counts and not set(read) - {"start"}:
        raise DeduceError(f"rule counts are of a grammar's rules, and {rules} reads none; use --fact-counts")
    if options.fact_counts and read and not plan.relations_of_facts and not plan.arrays:
        raise DeduceError(f"{rules} has no facts or arrays to count; for a grammar's rules, use --rule-counts")
    if options.fallback and not plan.trees:
        raise DeduceError(f"{rules} has no %tree line, so there are no pieces to fall back on")
    refuse_repeats(options.facts)
    if not plan.has_structure and (options.marginals or options.samples or options.decode != "best"):
        raise DeduceError(f"{rules} has no %tree line, nor %arc or %tag, so there are no trees or spans")


def _start_symbol(grammar: Grammar, chosen: str | None) -> str:
    if chosen is not None:
        return grammar.starting_at(chosen).start
    first = grammar.first_category
    if grammar.declared_start is None and grammar.start != first:
        message = "note: the start symbol is %s, which the first rule's category, %s, cannot reach"
        _log.warning(message, grammar.start, printable(first))
    return grammar.start
