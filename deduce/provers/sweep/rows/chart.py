"""The chart of a sweep in rows."""

import numpy as np

from deduce.machine.arithmetic import Floats
from deduce.provers.common.chart import Namer, OutsideWeights, Stats
from deduce.provers.compiled.chart import ListedOutside
from deduce.provers.compiled.columns import Nodes
from deduce.provers.sweep.chart import SweepChart
from deduce.provers.sweep.rows.items import packed_in, values_at
from deduce.provers.sweep.rows.outside import RowOutside
from deduce.provers.sweep.rows.registers import Register
from deduce.provers.sweep.rows.runs import RowRun
from deduce.provers.sweep.runs import Run
from deduce.readers.listing import Cycles
from deduce.rules.clauses import Item
from deduce.schedule.equations import Use


class RowChart(SweepChart):
    run: RowRun
    storage = "rows"

    def _stats(self, in_tables: int) -> Stats:
        items = in_tables + int(self.run.registers[Register.ITEMS])
        return Stats(items, items, items, int((self.run.survivors or self.run).registers[Register.PRUNED]))

    @property
    def _cycles(self) -> Cycles:
        return Cycles.ANY if self._schedule.has_cycles else Cycles.IN_ITS_SPAN

    def _of_derived(self, run: Run, relation: int, nodes: Nodes) -> Floats:
        if relation in self._tensors:
            return super()._of_derived(run, relation, nodes)
        assert isinstance(run, RowRun)
        return values_at(run, self.lister.first_cells(nodes), run.pool, run.points)

    def outside(self) -> OutsideWeights:
        rows = self.run.tables.rows
        factors = {a.tensor for equation in rows.equations for a in equation.body if a.use is Use.FACTOR}
        if any(tensor.is_derived for tensor in factors - {rows.wide, rows.narrow}):
            return ListedOutside(self)
        return RowOutside(self, self.run)

    def _nodes_of(self, relation: int, name: Namer | None) -> Nodes:
        if relation in self._tensors or relation not in self.system.plan.dynamic.derived:
            return super()._nodes_of(relation, name)
        tables = self.run.tables
        wanted = {tensor: own == relation for tensor, own in tables.relations.items()}
        for tensor, numbers in tables.names(name)[1].items() if name else ():
            wanted[tensor] &= numbers >= 0
        return self.nodes_at(tables.rows.wide, packed_in(self.run, wanted)[:, np.newaxis])

    def term(self, code: int) -> Item:
        assert self._schedule.labels
        return self._schedule.labels.terms[code]


class SearchChart(RowChart):
    """The chart of the items that exact best-first search has popped."""

    schedule = "agenda"

    def _stats(self, in_tables: int) -> Stats:
        registers = self.run.registers
        self.ran_to_the_end = not registers[Register.IN_HEAP]
        return Stats(*(in_tables + registers[[Register.ITEMS, Register.PUSHES, Register.POPS]]).tolist())
