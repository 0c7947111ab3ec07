"""The compiled agenda's chart. The search has decided which items exist, and they are summed on demand."""

import numpy as np

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import Encoding
from deduce.model.symbols import FIRST_TERM
from deduce.provers.agenda.facts import AgendaFacts
from deduce.provers.agenda.joiner import Joiner
from deduce.provers.agenda.search import Search
from deduce.provers.common.chart import Namer, Stats
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import Nodes, cells_in, input_numbers
from deduce.provers.compiled.summed import SummedChart, stored_after
from deduce.readers.listing import Lister
from deduce.rules.clauses import Item


class AgendaChart(SummedChart):
    storage = "hashed"

    def __init__(
        self,
        system: System,
        sentence: Sentence,
        joiner: Joiner,
        search: Search,
        encoding: Encoding,
        facts: AgendaFacts,
    ) -> None:
        may_gain = system.gains_weight or sentence.gains_weight  # only a solver can tell a small gain from rounding
        has_final_scores = not (search.has_late_proofs or search.pruned or may_gain)
        super().__init__(system, sentence, encoding, joiner, has_final_scores=has_final_scores)
        self._joiner, self._facts_table = joiner, facts
        items = joiner.items.count - joiner.input_facts - joiner.terms - search.left_out
        self.stats = Stats(items, search.pushes, search.pops, search.pruned)
        if search.left_out:
            self.bounded = system.plan.dynamic.derived
        self.goal = search.goal_node or None
        self.ran_to_the_end = not search.has_entries()
        if not has_final_scores:
            joiner.best_proofs.borrow(())
        self._searched = joiner.items.count  # any nodes past these are terms or stretches that a reader has met

    def _stored_inputs(self, encoding: Encoding) -> Floats:
        inputs = input_numbers(self.sentence, self.system.plan, encoding)
        return stored_after(1 + len(self.system.terms.codes), inputs, encoding)

    def _stored_facts(self, encoding: Encoding) -> Floats:
        return self._facts_table.stored(encoding)

    def _fact_logs(self, encoding: Encoding) -> Floats:
        return np.append(0.0, self._facts_table.numbers(encoding))

    def lister_with_facts(self) -> Lister:
        return self.lister

    @property
    def fact_count(self) -> int:
        return self._facts_table.table.count

    def facts_at(self, places: Nodes) -> list[Item]:
        sizes = [1 + relation.arity for relation in self._relations]
        rows = cells_in(self._facts_table.table)[places + 1]
        return [row[: sizes[row[0]]] for row in zip(*rows.T.tolist(), strict=True)]

    def _nodes_of(self, relation: int, name: Namer | None) -> Nodes:
        is_in_chart = self._joiner.chart.is_in_chart.view()[: self._searched + 1]
        return np.flatnonzero((self.cells[: self._searched + 1, 0] == relation) & is_in_chart)

    def item(self, node: int) -> Item:
        if node > 0:
            return super().item(node)
        cells = self._facts_table.table.row(-node)
        return cells[: 1 + self._relations[cells[0]].arity]

    def term(self, code: int) -> Item:
        return self.item(code - FIRST_TERM)
