"""A chart whose items a search has chosen by their best scores. Their values are summed on demand."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from deduce.machine.arithmetic import Floats
from deduce.machine.encoding import Encoding
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.chart import CompiledChart
from deduce.provers.compiled.columns import Nodes
from deduce.readers.items import Items
from deduce.readers.listing import Lister
from deduce.readers.sums import Sums
from deduce.semirings import INSIDE, VITERBI


class SummedChart(CompiledChart):
    """Its lister has `scores` by node and `fact_scores`, and makes the logs of proofs from those."""

    def __init__(
        self, system: System, sentence: Sentence, encoding: Encoding, lister: Any, *, has_final_scores: bool
    ) -> None:
        super().__init__(system, sentence, encoding)
        self._lister = lister
        self._has_final_scores = has_final_scores
        self._sums: Sums | None = None
        self._has_summed_logs = False

    @abstractmethod
    def _stored_inputs(self, encoding: Encoding) -> Floats:
        """Gives the values of the first nodes, as `stored_after` does."""

    @abstractmethod
    def _stored_facts(self, encoding: Encoding) -> Floats:
        """Gives the values of the system's facts by number, in the same way."""

    @abstractmethod
    def _fact_logs(self, encoding: Encoding) -> Floats:
        """Gives their numbers under Viterbi or inside, after a 0."""

    @property
    def items(self) -> Items:
        items: Items = self._lister.items
        return items

    def _numbers(self, nodes: Nodes, encoding: Encoding) -> Floats:
        if encoding.semiring is VITERBI and self._has_final_scores:
            return np.asarray(self._lister.scores.view()[nodes])
        sums = self._sums if self._sums and self._sums._encoding == encoding else self._new_sums(encoding)
        parts, is_summed = encoding.arithmetic.parts, sums.walk.marks.view()
        if nodes.max(initial=0) >= len(is_summed) or not is_summed[nodes].all():
            sums.roots.borrow(nodes)
            sums.sum_roots()
            self._has_summed_logs = False
        return self._doubted(encoding.arithmetic.numbers(sums.values.view().reshape(-1, parts)[nodes]))

    def _new_sums(self, encoding: Encoding) -> Sums:
        sums = Sums(lister=self._lister, of_facts=self._stored_facts(encoding), values=self._stored_inputs(encoding))
        sums.use(encoding)
        sums.is_in_doubt = encoding.semiring is INSIDE and self.system.has_doubtful_sums
        self._sums = sums
        return sums

    def _doubted(self, numbers: Floats) -> Floats:
        """Gives NaN for what may depend on a cycle that floats could not sum."""
        if self._sums and self._sums.is_in_doubt and self.encoding.semiring is INSIDE:
            numbers[numbers == math.inf] = math.nan
        return numbers

    @property
    def lister(self) -> Lister:
        """The logs of the proofs that it lists are made from the items' scores, so those become the summed values."""
        lister, sums, encoding = self._lister, self._sums, self.encoding
        if sums and not self._has_summed_logs and encoding.semiring in (VITERBI, INSIDE):
            self._has_summed_logs, summed = True, np.flatnonzero(sums.walk.marks.view())
            lister.scores.view()[summed] = self._numbers(summed, encoding)
            lister.fact_scores.borrow(self._fact_logs(encoding))
            lister.listed = 0
        assert isinstance(lister, Lister)
        return lister


def stored_after(unused: int, numbers: Floats, encoding: Encoding) -> Floats:
    """Gives values as sums hold them, after some that are never read."""
    if not encoding.is_own:
        numbers = np.where(np.isnan(numbers), math.inf, numbers)  # a sum in doubt
    return np.concatenate([np.zeros((unused, encoding.arithmetic.parts)), encoding.arithmetic.stored(numbers)])
