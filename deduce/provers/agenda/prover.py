"""Sets up the compiled agenda for a system, and then for each input."""

import math
from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from deduce.errors import GivesUp, NotCompilable
from deduce.machine.encoding import Encoding
from deduce.provers.agenda.chart import AgendaChart
from deduce.provers.agenda.facts import AgendaFacts
from deduce.provers.agenda.joiner import Indexed, Joiner
from deduce.provers.agenda.ranking import Estimates, Guide
from deduce.provers.agenda.search import Search
from deduce.provers.agenda.source import Layout, agenda_source, joiner_of
from deduce.provers.common.chart import Action, Event
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import cells_in, cells_of, entered, input_cells, input_numbers, shapes_of
from deduce.readers.items import Items
from deduce.readers.listing import Cycles
from deduce.rules.clauses import Item
from deduce.search import priorities
from deduce.search.outlook import ContextTable, Outlook
from deduce.search.policy import Policy
from deduce.semirings import VITERBI
from deduce.support import clock
from deduce.support.cache import remembered
from deduce.support.grouping import distinct_rows
from deduce.support.lazy import lazy

_BYTES_FOR_AN_ITEM = 128  # beside its cells and links: its score, its buckets, and its place in the heaps and sums
_SPARSENESS = 16  # with the square of the length over this many items, a try has taken a small share of a sweep's time
_FEW_SPANS_FOR_A_POSITION = 5


def _new_table(layout: Layout) -> Indexed:
    return Indexed(width=layout.width, indexes=layout.indexes, masks=layout.masks, early=layout.early)


def _give_up(_: Joiner) -> None:
    raise GivesUp("the chart is not sparse")


class AgendaProver:
    def __init__(self, system: System) -> None:
        self._system, self._layout = system, Layout(system.plan)
        self._joins = joiner_of(agenda_source(system.plan, self._layout))
        self._facts = AgendaFacts(system, partial(_new_table, self._layout))
        self._texts = [system.code(text) for text in self._layout.texts]
        self._estimates: dict[ContextTable, Estimates] = {}

    def prove(
        self,
        sentence: Sentence,
        encoding: Encoding,
        policy: Policy,
        own_priority: int,
        *,
        looks_ahead: bool,
        only_if_sparse: bool = False,
        most_proofs: int = 0,
    ) -> AgendaChart:
        """`own_priority` is the address of the user's. Looking ahead leaves out items that the goal cannot need.

        It gives up past `most_proofs`, unless that is 0.
        """
        joiner = self._joiner(sentence, policy)
        if only_if_sparse:
            joiner._at_limit = partial(self._go_on_if_sparse, joiner.most_items)
            joiner.most_items = min(joiner.most_items, sentence.length**2 // _SPARSENESS)
        search = self._search(joiner, policy, own_priority)
        if most_proofs:  # one step may find many items, so those are watched too
            search.most_proofs = most_proofs
            joiner.most_items, joiner._at_limit = min(joiner.most_items, most_proofs), _give_up
        search.keeps_best_proofs = encoding.semiring is VITERBI and self._system.plan.has_structure
        search.uses_pile = policy.any_order and not policy.has_beam and (looks_ahead or self._system.is_in_columns)
        if looks_ahead and self._neighbours:
            search.lookahead.use(*self._neighbours, sentence)
        search._explain_priority = partial(self._explain_priority, joiner, policy)
        clock.check()
        search.run()
        chart = AgendaChart(self._system, sentence, joiner, search, encoding, self._facts)
        chart.events = self._events(search, chart) if policy.events else []
        return chart

    def _go_on_if_sparse(self, most_items: int, joiner: Joiner) -> None:
        """Doubles the joiner's limit, up to `most_items`, if its items lie over few spans. Else it gives up."""
        if joiner.most_items >= most_items or not self._has_few_spans(joiner):
            _give_up(joiner)
        joiner.most_items = min(most_items, 2 * joiner.most_items + 1)

    def _has_few_spans(self, joiner: Joiner) -> bool:
        cells, plan = cells_in(joiner.items)[1:], self._system.plan
        starts, ends = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        for relation in plan.dynamic.derived:
            if columns := plan.relations[relation].positions:
                positions = cells[cells[:, 0] == relation][:, [1 + column for column in columns]]
                starts.append(positions.min(axis=1))
                ends.append(positions.max(axis=1))
        spans, _ = distinct_rows(np.concatenate(starts), np.concatenate(ends))
        positions_reached = np.unique(np.concatenate([*starts, *ends]))
        return len(spans) <= _FEW_SPANS_FOR_A_POSITION * len(positions_reached)

    @lazy
    def _neighbours(self) -> tuple[Items, list[tuple[int, int]], dict[int, int]] | None:
        from deduce.estimates.neighbours import neighbours_of  # only long input needs it

        with clock.paused():
            found = remembered(("neighbours", self._system.digest), partial(neighbours_of, self._system))
        return found and (self._label_table(found.sets), list(found.sets.values()), found.bits)

    def _label_table(self, labels: Iterable[Item]) -> Items:
        width = self._layout.width
        return entered(Items(width=width), cells_of(list(map(self._at_zero, labels)), width))

    def _joiner(self, sentence: Sentence, policy: Policy) -> Joiner:
        system, layout = self._system, self._layout
        # The system's own terms come first, so that their nodes give the codes that its facts hold.
        terms = cells_of(list(system.terms.codes), layout.width)
        chart = entered(_new_table(layout), np.concatenate([terms, input_cells(sentence, system.plan)]))
        chart.enter_all()
        joiner = self._joins(
            items=chart,
            chart=chart,
            facts=self._facts.table,
            given=self._facts.table,
            shapes=shapes_of(system.plan),
            length=sentence.length,
            cycles=Cycles.ANY,
            scores=np.concatenate([np.zeros(1 + len(terms)), input_numbers(sentence, system.plan, None)]),
            fact_scores=self._facts.scores,
            texts=self._texts,
            row_width=1 + layout.most_factors,
            notes_losers=bool(policy.events) or policy.has_beam,
            input_facts=chart.count,
            last_stage=system.plan.dynamic.last_stage,
            most_items=policy.most_items(_BYTES_FOR_AN_ITEM + 4 * layout.width + 8 * layout.indexes),
        )
        joiner._policy, joiner._complete_facts = policy, self._facts.complete_table
        joiner._rule_names = {clause.number: clause.name for clause in system.plan.dynamic.clauses}
        return joiner

    def _search(self, joiner: Joiner, policy: Policy, own_priority: int) -> Search:
        plan = self._system.plan
        search = Search(
            joiner=joiner,
            goal=plan.goal,
            is_boolean=[relation.boolean for relation in plan.relations],
            beam=policy.beam,
            beam_delta=policy.beam_delta,
            overparse=policy.overparse,
            first_is_best=policy.first_is_best,
            most_events=policy.events,
            records_losers=policy.records_losers,
        )
        ranking = search.ranking
        ranking.order, ranking.own_priority, ranking.span_beam = policy.order, own_priority, policy.span_beam
        ranking.label_places.borrow([1 + relation.labels[0] if relation.labels else 0 for relation in plan.relations])
        if policy.span_beam < math.inf:
            ranking.spans = Items(width=2)
        self._set_guide(ranking.for_priority, policy.outlook)
        self._set_guide(ranking.for_spans, policy.span_outlook)
        return search

    def _set_guide(self, guide: Guide, outlook: Outlook | None) -> None:
        if outlook is None:
            return
        if outlook.table not in self._estimates:
            self._estimates[outlook.table] = self._estimates_of(outlook.table)
        guide.is_used, guide.table, guide.of_goal = True, self._estimates[outlook.table], outlook.of_goal
        if known := outlook.known:
            guide.known = entered(Items(width=self._layout.width), cells_of(list(known), self._layout.width))
            guide.known_scores.borrow(list(known.values()))
            guide.penalty = outlook.penalty
        for side, (contexts, scores) in (guide.left, outlook.sides[:2]), (guide.right, outlook.sides[2:]):
            side.contexts, side.scores, side.width = contexts, scores, scores.shape[1]

    def _estimates_of(self, table: ContextTable) -> Estimates:
        return Estimates(
            labels=self._label_table(table.columns),
            symbols=[0, *(symbol for symbol, _ in table.columns.values())],
            offsets=[0.0, *(offset for _, offset in table.columns.values())],
            scores=table.scores,
            contexts=table.scores.shape[1],
            is_joint=table.is_joint,
        )

    def _at_zero(self, label: Item) -> Item:
        relation, arguments = self._system.plan.relations[label[0]], iter(label[1:])
        return label[0], *(0 if column in relation.positions else next(arguments) for column in range(relation.arity))

    def _explain_priority(self, joiner: Joiner, policy: Policy, node: int, score: float) -> None:
        """The compiled priority has failed. Called from Python, it says why."""
        relations = self._system.plan.relations
        cells = cells_in(joiner.items)[node].tolist()
        ranking = priorities.Ranking(policy, relations, self._system.symbols, joiner.length)
        ranking.priority(tuple(cells[: 1 + relations[cells[0]].arity]), score, node)
        raise NotCompilable("the priority function fails when Numba has compiled it, though not in Python")

    def _events(self, search: Search, chart: AgendaChart) -> list[Event]:
        item, origins = cache(chart.item), search.origins.view().reshape(-1, 1 + self._layout.most_factors).tolist()
        return [
            Event(Action(action), item(node), score, priority, clause, tuple([item(f) for f in factors if f]))
            for (action, node, score, priority), (clause, *factors) in zip(search.events.tolist(), origins, strict=True)
        ]
