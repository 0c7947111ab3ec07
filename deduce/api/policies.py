"""Turns a parser's options into the policy for each search. A sentence past the limit on words gets none."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from attrs import evolve

from deduce.api.options import Options
from deduce.errors import DeduceError, LimitError
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.search.outlook import Outlook
from deduce.search.policy import Policy, Purpose
from deduce.search.priorities import OWN_PRIORITY, PRIORITIES
from deduce.semirings import BOOLEAN, VITERBI, Semiring
from deduce.support.clock import Deadline
from deduce.support.lazy import lazy
from deduce.support.limits import Limits
from deduce.support.plugins import load_plugin

if TYPE_CHECKING:
    from deduce.estimates.outlooks import Outlooks

# Each try has 4 times the entries and half as many bits again. The last has no beam at all.
_WIDER_TRIES = 4
_WIDER_PRUNINGS = 3  # one that is wider still takes longer than an exact sweep


class Policies:
    def __init__(self, system: System, options: Options) -> None:
        self._system, self._options = system, options
        self._limits = Limits(max_words=options.max_words)
        self._is_unordered = options.priority is None and options.beam is None and options.beam_delta is None
        self._prunes = self._is_unordered and _can_prune(system, options)
        # Where the pruned prover cannot run, a span beam stands in for it.
        self._span_beam = options.prune if options.span_beam is None else options.span_beam
        name = options.priority or ("inside" if self._span_beam is None else "width")
        self._own_priority = None
        if isinstance(name, str) and name in PRIORITIES:
            self._priority = PRIORITIES[name]
        else:
            self._priority, self._own_priority = OWN_PRIORITY, load_plugin(name) if isinstance(name, str) else name
            if not callable(self._own_priority):
                raise DeduceError(f"the priority {name} is not a function")
        self.priority_name = str(name)
        self._has_beam = any(width is not None for width in (options.beam, options.beam_delta, self._span_beam))
        if not self._prunes:
            _ = self._outlooks

    @lazy
    def _outlooks(self) -> "Outlooks | None":
        if not self._priority.has_estimate and self._span_beam is None:
            return None
        from deduce.estimates.outlooks import Outlooks  # NumPy is slow to import

        outlooks = Outlooks(self._system)
        if self._priority.has_estimate:
            outlooks.require(self.priority_name)
        return None if outlooks.obstacle else outlooks  # with none, a span beam compares costs alone

    def exhaustive(self, sentence: Sentence, deadline: Deadline, purpose: Purpose = Purpose.EVERY_ITEM) -> Policy:
        """Gives the policy that proves all, in any order and with no beam."""
        self._check_length(sentence)
        options = self._options
        return Policy(purpose=purpose, max_items=options.max_items, max_memory=options.max_memory, deadline=deadline)

    def wider(self, policy: Policy) -> Iterator[Policy]:
        """Yields the policies to try in turn, if this one's beam loses the parse."""
        tries = _WIDER_TRIES if policy.prune == math.inf else _WIDER_PRUNINGS
        for attempt in range(tries * self._options.widen):
            more = 1.5 if attempt < tries - 1 else math.inf
            bits = {name: (getattr(policy, name) + 1) * more for name in ("beam_delta", "span_beam", "prune")}
            yield (policy := evolve(policy, beam=min(4 * policy.beam, 10**18) * (more < math.inf), **bits))

    def _check_length(self, sentence: Sentence) -> None:
        if sentence.refusal:
            raise LimitError(sentence.refusal)
        self._limits.check_words(sentence.length)

    @property
    def loses_nothing(self) -> bool:
        """Whether a search for all parses finds them, so that its order cannot matter."""
        return not self._has_beam and self._options.overparse in (None, math.inf)

    def first(
        self,
        sentence: Sentence,
        semiring: Semiring[Any],
        deadline: Deadline,
        *,
        whole: bool,
        events: int,
        losers: bool,
        purpose: Purpose,
    ) -> Policy:
        """`whole` asks for all parses and not only the best. `events` steps are recorded, `losers` among them."""
        self._check_length(sentence)
        options, system, priority = self._options, self._system, self._priority
        if self._prunes and not events:
            assert options.prune is not None
            return Policy(
                purpose=purpose,
                prune=float(options.prune),
                wants_only_best=semiring in (VITERBI, BOOLEAN) and not whole and not options.reads_forest,
                first_is_best=semiring is VITERBI,
                max_items=options.max_items,
                max_memory=options.max_memory,
                deadline=deadline,
            )
        outlooks, span_beam = self._outlooks, self._span_beam
        only_loses = not system.gains_weight and not sentence.gains_weight and not system.plan.weighs_conditions
        wants_best = semiring is VITERBI and not whole
        first_is_best = wants_best and priority.is_admissible and only_loses
        overparse = priority.overparse if wants_best else math.inf
        if first_is_best or (semiring is BOOLEAN and not whole):
            overparse = 1
        outlook = outlooks.outlook(self.priority_name, sentence) if outlooks and priority.has_estimate else None
        if outlooks and outlook and self.priority_name == "boundary" and outlooks.is_rough(sentence):
            outlook = self._sharpened(outlook, sentence, deadline)
            overparse = 1 if outlook.known and wants_best else overparse
        span_outlook = None
        if outlooks and span_beam is not None:
            span_outlook = outlook if self.priority_name == "boundary" else outlooks.outlook("boundary", sentence)
        return Policy(
            order=priority.order,
            any_order=self._is_unordered and options.overparse is None and not events,
            purpose=purpose,
            outlook=outlook,
            own_priority=self._own_priority,
            beam=options.beam or 0,
            beam_delta=math.inf if options.beam_delta is None else options.beam_delta,
            span_beam=math.inf if span_beam is None else float(span_beam),
            span_outlook=span_outlook,
            overparse=options.overparse or overparse,
            first_is_best=first_is_best,
            max_items=options.max_items,
            max_memory=options.max_memory,
            deadline=deadline,
            events=events,
            records_losers=losers,
        )

    def _sharpened(self, outlook: Outlook, sentence: Sentence, deadline: Deadline) -> Outlook:
        from deduce.provers.pruned.prover import pruner_of

        if (pruner := pruner_of(self._system)) is None:
            return outlook
        return pruner.sharpened(outlook, self._system, sentence, self.exhaustive(sentence, deadline))


def _can_prune(system: System, options: Options) -> bool:
    if options.prune in (None, math.inf) or options.span_beam is not None or options.overparse is not None:
        return False
    if options.engine == "python" or options.schedule == "agenda" or not system.reads_grammar:
        return False
    from deduce.provers.pruned.prover import pruner_of  # NumPy is slow to import

    return pruner_of(system) is not None
