"""The runs that an estimate guides: the sweep under a span beam, and best-first search."""

import numpy as np

from deduce.provers.sweep.rows.agenda import ENTRY_BYTES
from deduce.provers.sweep.rows.beam import CANDIDATE_BYTES
from deduce.provers.sweep.rows.estimates import LEFT, RIGHT
from deduce.provers.sweep.rows.kernel import BeamKernel, SearchKernel
from deduce.provers.sweep.rows.registers import BUCKETS, Register, Step
from deduce.provers.sweep.rows.runs import BYTES_FOR_AN_ENTRY, WORK_BETWEEN_PAUSES, RowRun
from deduce.schedule.rows import WIDE_LABELS
from deduce.search.outlook import Outlook
from deduce.search.policy import TIE_MARGIN
from deduce.search.priorities import NATS_IN_A_BIT


class _GuidedRun(RowRun):
    def _lend_outlook(self, outlook: Outlook | None, margin: float) -> None:
        columns, scores = self.tables.columns(outlook.table if outlook else None)
        self.lend(Register.COLUMNS, columns)
        self.registers[Register.CONTEXT_STEP] = self.lend(Register.SCORES, scores).strides[1]
        self.registers.view(float)[Register.MARGIN] = margin * NATS_IN_A_BIT
        sides = outlook.sides if outlook else (np.zeros((self.length + 1, 1)),) * 4
        for names, (contexts, logs) in (LEFT, sides[:2]), (RIGHT, sides[2:]):
            self.lend(names.contexts, np.ascontiguousarray(contexts, np.int64))
            self.registers[names.width] = self.lend(names.scores, np.ascontiguousarray(logs, float)).shape[1]


class BeamRun(_GuidedRun):
    kind = BeamKernel

    def _lay_out_fresh(self) -> None:
        super()._lay_out_fresh()
        self._lend_outlook(self.input.policy.span_outlook, self.input.policy.span_beam)

    def _lay_out_own(self, points: int) -> None:
        super()._lay_out_own(points)
        labels = self.input.sizes[WIDE_LABELS]
        self.lend(Register.CANDIDATES, self.storage.array(Register.CANDIDATES, labels * CANDIDATE_BYTES, np.uint8))
        queue = self.lend(Register.QUEUE, self.storage.array(Register.QUEUE, 1 << labels.bit_length(), np.uint32))
        self.registers[Register.QUEUE_MASK] = len(queue) - 1


class SearchRun(_GuidedRun):
    kind = SearchKernel

    def _lay_out_fresh(self) -> None:
        self._lend_outlook(self.input.policy.outlook, TIE_MARGIN)
        self.lend_zeros(Register.MIRROR_ROWS, self.rows.size)
        self.lend_zeros(Register.BUCKETS, BUCKETS)

    def _lay_out_own(self, points: int) -> None:
        storage, pool = self.storage, self.lent[Register.POOL]
        self.chunks(Register.OFFERED, len(pool), np.zeros_like(pool[0]))
        entries = self._room_for(max(1 << 18, self.tables.instances * points**3)) // ENTRY_BYTES
        for name in Register.ENTRIES, Register.HEAP, Register.OFFERS:
            self.lend(name, storage.array(name, (entries + 2) * ENTRY_BYTES, np.uint8))
        self.registers[Register.ENTRIES_ROOM] = entries

    def _prove(self) -> None:
        registers, policy = self.registers, self.input.policy
        registers[Register.PAUSE_AT] = WORK_BETWEEN_PAUSES >> 3
        while self._is_paused(Step.SEARCH):
            if (items := int(registers[Register.ITEMS])) > policy.most_items(BYTES_FOR_AN_ENTRY):
                raise policy.past_limit(items)
            registers[Register.PAUSE_AT] += WORK_BETWEEN_PAUSES >> 3
