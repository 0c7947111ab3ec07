"""A recorded search for the best parse, and the moments in it that the page points out."""

import math
from typing import NamedTuple

from deduce.api.intake import Input
from deduce.api.parser import Parser
from deduce.forest.best import Best
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Action, Event, Node
from deduce.search.policy import Order, Policy
from deduce.semirings import VITERBI
from deduce.support.graphs import reachable
from deduce.support.lazy import lazy

MOST_EVENTS = 8_000_000
_UNITS = {Order.COST: "bits", Order.PER_WORD: "bits/word", Order.WIDTH: "words", Order.OWN: "own"}


class Arrival(NamedTuple):
    """A parse's log weight, and the pop that completes it. That is None if the record does not show it."""

    pop: int | None
    weight: float


class Search:
    """Steps stay as the prover's events, since few of them will become text."""

    def __init__(self, parser: Parser, given: Input) -> None:
        job = parser.job(given)
        chart, self._tries = job.search(VITERBI, events=MOST_EVENTS, losers=False)
        priority = parser.options.priority or job.policies.priority_name
        self.name = priority if isinstance(priority, str) else getattr(priority, "__name__", "custom")
        self.reader, self.policy = Reader(job.naming, job.sentence, chart), self._tries[-1]
        self.events = [event for event in chart.events if event.action <= Action.PRUNE]
        self.pops = [event for event in self.events if event.action is Action.POP]
        self.is_cut = len(chart.events) >= MOST_EVENTS
        self.priority_unit = _UNITS.get(self.policy.order, "order")

    @lazy
    def first(self) -> Arrival | None:
        """The pop of the goal, with the weight that it had then."""
        goal = (self.reader.system.plan.goal,)
        return next((Arrival(pop, event.score) for pop, event in enumerate(self.pops, 1) if event.item == goal), None)

    @lazy
    def best(self) -> Arrival | None:
        """The best parse in the final chart. It arrives with the last of its items to be popped."""
        chart = self.reader.chart
        if chart.goal is None:
            return None
        weight = chart.values([chart.goal])[0]
        pop = self._completion(chart.goal) if weight < math.inf and not self.is_cut else math.inf
        return Arrival(int(pop) if pop < math.inf else None, weight)

    @lazy
    def proof(self) -> set[str] | None:
        """The items of the best parse, as text, since each chart has its own nodes. None if no parse is best."""
        if not self.best or self.best.weight == math.inf:
            return None
        reader = self.reader
        nodes = reachable([reader.chart.goal], Best(reader).children)
        return {reader.text(reader.chart.item(node)) for node in nodes}

    @property
    def drops(self) -> list[tuple[int, Event]]:
        """Each entry that a beam dropped, with the number of pops until then."""
        pops, drops = 0, []
        for event in self.events:
            pops += event.action is Action.POP
            if event.action is Action.PRUNE:
                drops.append((pops, event))
        return drops

    @property
    def widening(self) -> str | None:
        """Says which beams came to nothing before this one, if any did."""
        if len(self._tries) == 1:
            return None
        outcome = "found no parse" if self.reader.chart.goal is None else "lost the parse"
        return f"{', then '.join(map(beam_text, self._tries[:-1]))} {outcome}; this search has {beam_text(self.policy)}"

    def _completion(self, goal: Node) -> float:
        """Gives the first pop by which all the items of some best proof of the goal are in the chart."""
        chart, popped = self.reader.chart, {event.item: pop for pop, event in enumerate(self.pops, 1)}
        proofs: dict[Node, list[list[Node]]] = {}

        def below(node: Node) -> list[Node]:
            proofs[node] = [[c for c in proof.children if chart.item(c) in popped] for proof in chart.best_proofs(node)]
            return [child for children in proofs[node] for child in children]

        own = {node: popped[chart.item(node)] for node in reachable([goal], below)}
        done, order, has_changed = dict.fromkeys(own, math.inf), sorted(own, key=own.__getitem__), True
        while has_changed:  # a part that was popped after its whole takes another round
            has_changed = False
            for node in order:
                pop = min((max([own[node], *(done[c] for c in parts)]) for parts in proofs[node]), default=math.inf)
                has_changed |= pop < done[node]
                done[node] = pop
        return done[goal]


def beam_text(policy: Policy) -> str:
    bits = {"beam-delta": policy.beam_delta, "span-beam": policy.span_beam, "prune": policy.prune}
    widths = [f"beam {policy.beam}"] * bool(policy.beam) + [f"{n} {w:g}" for n, w in bits.items() if w < math.inf]
    return " and ".join(widths) or "no beam"
