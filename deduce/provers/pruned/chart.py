"""The chart of a pruned forest."""

import math

import numpy as np

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import OF_SCORES, Encoding
from deduce.provers.common.chart import Namer, Stats
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import Nodes, fact_numbers, ones, shapes_of, word_numbers
from deduce.provers.compiled.summed import SummedChart, stored_after
from deduce.provers.pruned.joins import Joins
from deduce.provers.pruned.lister import PrunedLister
from deduce.provers.pruned.tables import Tables
from deduce.readers.items import Items
from deduce.readers.listing import Cycles
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD

_MOST_SPARE_BYTES = 1 << 29


class Grown:
    """A filled forest. Fresh pages are slow, so its memory goes to the next input once nothing reads it."""

    def __init__(self, forest: Joins, spare: list[Joins], lent: set[Joins]) -> None:
        self.forest, self._spare, self._lent = forest, spare, lent
        # Were this its only owner, collecting a cycle of references would free its lists and still hand it on.
        lent.add(forest)

    def __del__(self) -> None:
        forest = self.forest
        self._lent.discard(forest)
        if forest.proofs.size * forest.proofs.EACH < _MOST_SPARE_BYTES:
            self._spare.append(forest)


class FactValues:
    """Those of one system by number, which are kept for every input."""

    def __init__(self) -> None:
        self._logs: dict[Encoding, Floats] = {}
        self._stored: dict[Encoding, Floats] = {}

    def logs(self, system: System, encoding: Encoding) -> Floats:
        if encoding not in self._logs:
            self._logs[encoding] = np.append(0.0, fact_numbers(system, encoding))
        return self._logs[encoding]

    def stored(self, system: System, encoding: Encoding) -> Floats:
        if encoding not in self._stored:
            self._stored[encoding] = stored_after(1, fact_numbers(system, encoding), encoding)
        return self._stored[encoding]


class PrunedChart(SummedChart):
    schedule, storage = "sweep", "spans"

    def __init__(
        self, system: System, sentence: Sentence, encoding: Encoding, tables: Tables, facts: FactValues, grown: Grown
    ) -> None:
        plan, forest = system.plan, grown.forest
        lister = PrunedLister(
            items=Items(width=plan.width),
            shapes=shapes_of(plan),
            length=sentence.length,
            cycles=Cycles.IN_ITS_SPAN,
            forest=forest,
            cells=tables.cells,
            rule_facts=tables.facts,
            facts_in_a_rule=tables.facts.shape[1],
            fact_scores=facts.logs(system, OF_SCORES),
        )
        lister._grown = grown
        super().__init__(system, sentence, encoding, lister, has_final_scores=True)
        self._system_facts = facts
        self.goal = lister.begin() or None
        items = forest.items.size - 1
        self.stats = Stats(items, items, items, forest.dropped)
        self.ran_to_the_end = forest.margin == math.inf or self.goal is None

    def _stored_inputs(self, encoding: Encoding) -> Floats:
        words, ends = word_numbers(self.sentence, encoding)
        return stored_after(1, np.concatenate([words, ends, ones(self.sentence.length + 1, encoding)]), encoding)

    def _stored_facts(self, encoding: Encoding) -> Floats:
        return self._system_facts.stored(self.system, encoding)

    def _fact_logs(self, encoding: Encoding) -> Floats:
        return self._system_facts.logs(self.system, encoding)

    def _nodes_of(self, relation: int, name: Namer | None) -> Nodes:
        if relation in (WORD, FINAL, POSITION):
            return 1 + np.flatnonzero(self.cells[1:, 0] == relation)
        self._lister.enter_relation(relation)
        return np.asarray(self._lister.entered.array())

    def best_outsides(self, reach: float) -> dict[Item, float]:
        """Gives the best outside score of each item in a parse that is within this reach of the best."""
        lister = self._lister
        lister.find_outsides(reach)
        nodes, relations = lister.entered.array(), self._relations
        outsides = lister.outsides.view()[lister.places.view()[nodes]].tolist()
        items = (tuple(cells[: 1 + relations[cells[0]].arity]) for cells in self.cells[nodes].tolist())
        return dict(zip(items, outsides, strict=True))

    def term(self, code: int) -> Item:
        return self.system.terms[code]
