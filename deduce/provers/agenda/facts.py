"""A system's facts as the compiled agenda has them: in a table with the indexes that its joins need."""

import math
from collections.abc import Callable

import numpy as np

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import OF_SCORES, Encoding
from deduce.provers.agenda.joiner import Indexed
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import entered, fact_cells, fact_numbers, line_cells
from deduce.provers.compiled.summed import stored_after
from deduce.support.lazy import lazy


class AgendaFacts:
    """Each has the number that it has in the system's list. Tables in columns come here without ever being items."""

    def __init__(self, system: System, new_table: Callable[[], Indexed]) -> None:
        self._system, self._new_table = system, new_table
        self._stored: dict[Encoding, Floats] = {}
        self._line_scores: Floats | None = None
        self.table = self._filled_table()
        if system.is_in_columns:
            self._line_scores = system.line_scores()
            self.scores = np.append(0.0, self.numbers(OF_SCORES))
        else:
            self.scores = np.array([0.0, *system.facts.scores.values()])
            self.table.complete()

    def _filled_table(self) -> Indexed:
        system = self._system
        table = entered(self._new_table(), line_cells(system) if system.is_in_columns else fact_cells(system))
        table.enter_all()
        return table

    def complete_table(self) -> Indexed:
        """Gives one that has every index. Other threads may be reading the first, so that is never changed."""
        return self.table if self.table.is_complete else self._second_table

    @lazy
    def _second_table(self) -> Indexed:
        (table := self._filled_table()).complete()
        return table

    def numbers(self, encoding: Encoding) -> Floats:
        system = self._system
        if self._line_scores is None:
            return fact_numbers(system, encoding)
        numbers = encoding.numbers(system.own_values()) if encoding.is_own else encoding.from_logs(self._line_scores)
        if len(numbers) == self.table.count:
            return numbers
        if encoding.is_own:
            return fact_numbers(system, encoding)
        facts = self.table.nodes.view() - 1  # of the lines, some of which write the same
        if encoding.modulus:
            return encoding.numbers(np.bincount(facts).tolist())
        totals = np.full(self.table.count, -math.inf)
        (np.maximum if encoding.arithmetic.is_idempotent else np.logaddexp).at(totals, facts, numbers)
        return totals

    def stored(self, encoding: Encoding) -> Floats:
        """Gives their values by number, as sums hold them."""
        if encoding not in self._stored:
            self._stored[encoding] = stored_after(1, self.numbers(encoding), encoding)
        return self._stored[encoding]
