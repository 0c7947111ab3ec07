"""The compiled agenda's chart. The search has decided which items exist, and they are summed on demand."""

import math

import numpy as np

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import Encoding
from deduce.model.symbols import FIRST_TERM
from deduce.provers.agenda.facts import AgendaFacts, stored_after
from deduce.provers.agenda.joiner import Joiner
from deduce.provers.agenda.search import Search
from deduce.provers.common.chart import Namer, Stats
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.chart import CompiledChart
from deduce.provers.compiled.columns import Nodes, input_numbers
from deduce.readers.items import Items
from deduce.readers.sums import Sums
from deduce.rules.clauses import Item
from deduce.semirings import INSIDE, VITERBI


class AgendaChart(CompiledChart):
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
        super().__init__(system, sentence, encoding)
        self._joiner, self._facts_table = joiner, facts
        items = joiner.items.count - joiner.input_facts - joiner.terms - search.left_out
        self.stats = Stats(items, search.pushes, search.pops, search.pruned)
        if search.left_out:
            self.bounded = system.plan.dynamic.derived
        self.goal = search.goal_node or None
        self.ran_to_the_end = not search.by_priority.entries
        may_gain = system.gains_weight or sentence.gains_weight  # only a solver can tell a small gain from rounding
        self._has_final_scores = not (search.has_late_proofs or search.pruned or may_gain)
        if not self._has_final_scores:
            joiner.best_proofs.borrow(())
        self._sums: Sums | None = None
        self._has_summed_logs = False
        self._searched = joiner.items.count  # any nodes past these are terms or stretches that a reader has met

    @property
    def items(self) -> Items:
        return self._joiner.items

    def _numbers(self, nodes: Nodes, encoding: Encoding) -> Floats:
        scores = self._joiner.scores.view()
        if encoding.semiring is VITERBI and self._has_final_scores:
            return scores[nodes]
        sums = self._sums if self._sums and self._sums._encoding == encoding else self._new_sums(encoding)
        parts, is_summed = encoding.arithmetic.parts, sums.walk.marks.view()
        if nodes.max(initial=0) >= len(is_summed) or not is_summed[nodes].all():
            sums.roots.borrow(nodes)
            sums.sum_roots()
            self._has_summed_logs = False
        return self._doubted(encoding.arithmetic.numbers(sums.values.view().reshape(-1, parts)[nodes]))

    def _new_sums(self, encoding: Encoding) -> Sums:
        system, inputs = self.system, input_numbers(self.sentence, self.system.plan, encoding)
        values = stored_after(1 + len(system.terms.codes), inputs, encoding)
        self._sums = sums = Sums(lister=self._joiner, of_facts=self._facts_table.stored(encoding), values=values)
        sums.use(encoding)
        sums.is_in_doubt = encoding.semiring is INSIDE and system.has_doubtful_sums
        return sums

    def _doubted(self, numbers: Floats) -> Floats:
        """Gives NaN for what may depend on a cycle that floats could not sum."""
        if self._sums and self._sums.is_in_doubt and self.encoding.semiring is INSIDE:
            numbers[numbers == math.inf] = math.nan
        return numbers

    @property
    def lister(self) -> Joiner:
        """The logs of the proofs that it lists are made from the items' scores, so those become the summed values."""
        joiner, sums, encoding = self._joiner, self._sums, self.encoding
        if sums and not self._has_summed_logs and encoding.semiring in (VITERBI, INSIDE):
            self._has_summed_logs, summed = True, np.flatnonzero(sums.walk.marks.view())
            joiner.scores.view()[summed] = self._numbers(summed, encoding)
            joiner.fact_scores.borrow(np.append(0.0, self._facts_table.numbers(encoding)))
            joiner.listed = 0
        return joiner

    def lister_with_facts(self) -> Joiner:
        return self.lister

    @property
    def fact_count(self) -> int:
        return self._facts_table.table.count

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
