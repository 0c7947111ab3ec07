"""The work on one sentence: its charts, one for each semiring that is asked about, and the result."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import evolve

from deduce.api.engines import Engines
from deduce.api.options import Options
from deduce.api.policies import Policies
from deduce.errors import LimitError, Unanswerable
from deduce.forest import failure
from deduce.forest.answers import answers_of
from deduce.forest.derivations import derivations_of
from deduce.forest.reader import Naming, Reader
from deduce.forest.result import Derivation, Diagnosis, Result, Stuck
from deduce.grammar.model import Grammar
from deduce.model.tree import Tree
from deduce.provers.common.chart import Chart, Stats
from deduce.provers.common.exactness import Grounds, certainty_of
from deduce.provers.common.sentence import Sentence
from deduce.rules.syntax import GOAL
from deduce.search.policy import Policy, Purpose
from deduce.semirings import BOOLEAN, VITERBI, Semiring
from deduce.support import clock
from deduce.support.cache import uncollected
from deduce.support.limits import Limits

if TYPE_CHECKING:
    from deduce.forest.packed import Forest

T = TypeVar("T")
_Ranked = Iterator[Derivation] | None  # None unless a k-best list is asked for


class Job:
    def __init__(
        self,
        engines: Engines,
        policies: Policies,
        naming: Naming,
        grammar: Grammar | None,
        sentence: Sentence,
        limits: Limits,
        find_clash: Callable[[Sentence, Limits], str | None] | None = None,
        find_stuck: Callable[[Sequence[str], Limits], Stuck | None] | None = None,
    ) -> None:
        self._engines, self.policies = engines, policies
        self.naming, self._grammar, self._system = naming, grammar, naming.system
        self.sentence, self.limits, self._deadline = sentence, limits, limits.deadline
        self._find_clash, self._find_stuck = find_clash, find_stuck
        self._whole: dict[Semiring[Any], Reader] = {}

    def search(
        self,
        semiring: Semiring[Any],
        *,
        whole: bool = False,
        events: int = 0,
        losers: bool = True,
        purpose: Purpose = Purpose.EVERY_ITEM,
    ) -> tuple[Chart, list[Policy]]:
        """Gives a chart, and the policies that were tried. The last made it, and each before that lost the parse."""
        first = self.policies.first(
            self.sentence, semiring, self._deadline, whole=whole, events=events, losers=losers, purpose=purpose
        )
        chart = self._engines.prove(self.sentence, semiring, first)
        tries, wider = [first], self.policies.wider(first)
        while chart.goal is None and (spent := chart.stats).pruned and (policy := next(wider, None)):
            tries.append(policy)
            del chart  # so that the next can have its memory
            chart = self._engines.prove(self.sentence, semiring, policy)
            chart.stats.items += spent.items
            chart.stats.pushes += spent.pushes
            chart.stats.pops += spent.pops
        return chart, tries

    def exhaust(
        self, semiring: Semiring[Any], deadline: clock.Deadline | None = None, purpose: Purpose = Purpose.EVERY_ITEM
    ) -> Chart:
        """Proves all, in any order and with no beam."""
        policy = self.policies.exhaustive(self.sentence, deadline or self._deadline, purpose)
        return self._engines.prove(self.sentence, semiring, policy)

    def reader(self, semiring: Semiring[Any], purpose: Purpose = Purpose.EVERY_ITEM) -> Reader:
        """Of a chart with all the parses that the beams allow."""
        if semiring not in self._whole or (self._whole[semiring].chart.is_narrowed and purpose is Purpose.EVERY_ITEM):
            with self.limits.applied():
                if self.policies.loses_nothing:
                    chart = self.exhaust(semiring, purpose=purpose)
                else:
                    chart = self.search(semiring, whole=True, purpose=purpose)[0]
                if chart.goal is not None:
                    chart.values([chart.goal])  # some provers sum only when asked
            self._whole[semiring] = Reader(self.naming, self.sentence, chart)
        return self._whole[semiring]

    def forest(self) -> "Forest":
        from deduce.forest.packed import Forest  # NumPy is slow to import

        return Forest(self.reader, self._grammar, self.sentence, self._system, self.limits)

    def result(self, semiring: Semiring[Any], options: Options, began: float, events: int = 0) -> Result:
        with self.limits.applied():
            return self._result(semiring, options, began, events)

    def _result(self, semiring: Semiring[Any], options: Options, began: float, events: int) -> Result:
        fields: dict[str, Any] = {"parsed": False, "stats": Stats(), "semiring": semiring.name}
        asked, value = semiring, semiring.zero
        semiring = semiring.proved_in
        grounds = Grounds(semiring=semiring, has_query=bool(options.query))
        if self._grammar and self._grammar.guesses:
            fields["guessed"] = failure.guessed_words(self._grammar, self.sentence) or None
        try:
            whole = bool(options.kbest or options.query)
            chart, tries = self.search(semiring, whole=whole, events=events, purpose=Purpose.GOAL)
            reader, fields["stats"] = Reader(self.naming, self.sentence, chart), chart.stats
            fields.update(engine=chart.engine, schedule=chart.schedule, storage=chart.storage, why_no_sweep=chart.why)
            if whole or (chart.ran_to_the_end and semiring is not BOOLEAN):
                self._whole[semiring] = reader
            if events:
                from deduce.forest.trace import steps_of

                fields["steps"] = steps_of(reader)[:events]
            if options.query:
                fields["answers"] = answers_of(reader, asked)
            ranked = self.forest().derivations() if options.kbest else None
            if chart.goal is None:
                fields["reason"], grounds.cannot_parse = self._failure(reader)
            else:
                total = reader.total(semiring)
                as_shown = asked.shown(total)  # a weight may be past the range
                if semiring is VITERBI and total < math.inf and self._system.plan.has_structure:
                    ranked = self._add_best(fields, reader, ranked)
                value, fields["value"], fields["parsed"] = total, as_shown, True
            negates_items = bool(self._system.plan.dynamic.stages)
            grounds.search = certainty_of(chart, first_is_best=tries[-1].first_is_best, negates_items=negates_items)
            self._add_extras(fields, options, ranked)
            if chart.goal is None:
                fields["diagnosis"] = self._diagnosis(fields, options)
        except Unanswerable as error:
            fields["reason"] = str(error)
        except (LimitError, MemoryError) as error:
            fields["reason"] = "ran out of memory" if isinstance(error, MemoryError) else str(error)
            fields["cut_short"] = grounds.is_cut_short = True
        if options.reads_forest:  # its searches may prune where the first one stopped early
            grounds.forests = [reader.chart for reader in self._whole.values()]
        fields["exact"], fields["stats"].seconds = grounds.is_exact, clock.now() - began
        if not fields["parsed"]:
            fields["value"] = asked.shown(value)
        log_value = -math.inf if not fields["parsed"] else semiring.log and semiring.log(value)
        fields.setdefault("engine", self._engines.name)
        if self.sentence.length <= options.max_words and not self._deadline.is_cancelled:
            fields["advice"] = self._engines.advice(
                self.sentence, math.inf if grounds.is_cut_short else fields["stats"].items
            )
        return Result(input=self.sentence.text, log_value=log_value, **fields)

    def _failure(self, reader: Reader) -> tuple[str, bool]:
        """The cause, and whether the failure is certain. Only a search with no beam can clear the beam of blame."""
        words = failure.unknown_words(self._system, self.sentence)
        if words and self.naming.needs_known_words:
            return words, True
        if not reader.is_whole:
            pruned = reader.chart.stats.pruned
            dropped = f"the beam dropped {pruned:,} {'entry' if pruned == 1 else 'entries'}"
            chart = None
            with clock.paused(), contextlib.suppress(LimitError, MemoryError):
                chart = self.exhaust(BOOLEAN, self._deadline.anew())
            if chart is None:
                return f"{dropped}, and a search without it passed a limit", False
            if chart.goal is not None:
                return f"{dropped} and lost the parse; widen it, or use --widen", False
            reader = Reader(self.naming, self.sentence, chart)
        if not words and self._find_clash and (clash := self._find_clash(self.sentence, self.limits)):
            return clash, True
        return words or failure.no_proof(reader), True

    def _diagnosis(self, fields: dict[str, Any], options: Options) -> Diagnosis:
        """A result must not keep a chart alive, so what is read later is the work of another job."""
        later = copy.copy(self)
        later._whole = {}
        diagnosis = Diagnosis(partial(later._resumed, Job._pieces), partial(later._resumed, Job._stuck))
        if options.fallback:
            fields["tree"] = diagnosis.joined_pieces = self._pieces()
        later._deadline = self._deadline.stopped()
        return diagnosis

    def _resumed(self, find: "Callable[[Job], T]") -> T | None:
        """Works within the time that the sentence has left. Gives None past a limit."""
        job = copy.copy(self)
        job._whole, job._deadline = {}, self._deadline.resumed()
        job.limits = evolve(self.limits, deadline=job._deadline)
        try:
            with job.limits.applied():
                return find(job)
        except (LimitError, Unanswerable, MemoryError):
            return None
        finally:
            self._deadline = job._deadline.stopped()

    def _pieces(self) -> Tree | None:
        if not self._system.plan.trees or not self.sentence.arcs or not self.sentence.finals:
            return None
        start = self._grammar.outline.start if self._grammar and self._grammar.has_features else self._system.start
        return failure.joined_pieces(self.reader(VITERBI), (start and self.naming.rename(start)) or GOAL)

    def _stuck(self) -> Stuck | None:
        tokens = self.sentence.tagged or self.sentence.source
        if self._find_stuck is None or not isinstance(tokens, Sequence) or self.sentence.arrays:
            return None
        return self._find_stuck(tokens, self.limits)

    def _add_best(self, fields: dict[str, Any], reader: Reader, ranked: _Ranked) -> _Ranked:
        """A k-best list begins with the best tree, so that is not found twice. Gives the list again, whole."""
        if ranked is None or self.sentence.lattice is not None:
            fields["tree"], fields["words"] = derivations_of(reader).best()
            return ranked
        first = next(ranked)
        _ = first.tree and first.tree.annotation  # so that a mistake in an %arc or %tag line is reported now
        fields["tree"] = first.tree
        return chain([first], ranked)

    def _add_extras(self, fields: dict[str, Any], options: Options, ranked: _Ranked) -> None:
        if options.decode != "best":
            fields["tree"] = fields["words"] = None  # with no posterior, the best tree must not pass for this one
        if ranked is not None:
            self._collect(fields, "kbest", islice(ranked, options.kbest))
        if options.marginals:
            self._add_marginals(fields)
        if options.fact_counts:
            fields["fact_counts"] = self.forest().fact_counts()
        if options.rule_counts:
            fields["rule_counts"] = self.forest().rule_counts()
            fields["choice_counts"] = self.forest().choice_counts()
        if options.entropy:
            fields["entropy"] = self.forest().entropy()
        if options.samples:
            self._collect(fields, "samples", islice(self.forest().samples(options.seed), options.samples))
        if options.decode != "best":
            forest = self.forest()
            decode = forest.max_rule_with_words if options.decode == "max-rule" else forest.max_recall_with_words
            fields["tree"], words = decode()
            if fields["tree"] and self.sentence.lattice is not None:
                fields["words"] = words

    def _add_marginals(self, fields: dict[str, Any]) -> None:
        forest, plan = self.forest(), self._system.plan
        if plan.trees:
            fields["marginals"] = forest.marginals()
        if any(mark.is_arc for mark in plan.marks):
            fields["arc_marginals"] = forest.arc_marginals()
        if any(not mark.is_arc for mark in plan.marks):
            fields["tag_marginals"] = forest.tag_marginals()

    def _collect(self, fields: dict[str, Any], name: str, many: Iterable[Any]) -> None:
        """Lists them one by one, so that a limit leaves those that were found before it."""
        with uncollected():
            for one in many:
                fields.setdefault(name, []).append(one)
                self._deadline.check()
        fields.setdefault(name, [])
