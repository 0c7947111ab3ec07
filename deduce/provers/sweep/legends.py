"""Tells the lister how to read a kernel's rows, and gives it what it needs of one run."""

import copy
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from deduce.machine.records import dtype_of
from deduce.provers.common.sentence import Sentence
from deduce.provers.compiled.columns import cells_of, shapes_of, word_cells
from deduce.provers.sweep.kernel import Kernel
from deduce.provers.sweep.lister import GOAL, NO_QUESTION, Factor, Kind, Legend, Reading, Source, SweepLister
from deduce.provers.sweep.lists import FactSources, Lists
from deduce.provers.sweep.tables.proofs import children_of
from deduce.readers.items import Items
from deduce.readers.listing import Cycles
from deduce.rules.inputs import POSITION, WORD
from deduce.rules.plan import Plan
from deduce.schedule.equations import Access, Equation, Role, Tensor
from deduce.schedule.schedule import Schedule
from deduce.support.lazy import lazy


class Key:
    """A kernel's legend, with the numbers that it gives to tensors and to ranges of labels."""

    def __init__(self, kernel: Kernel, plan: Plan, sources: FactSources) -> None:
        self._kernel, self._plan, self._lists, self._schedule = kernel, plan, sources, kernel.schedule
        self._questions = {listing.tensor: number for number, listing in enumerate(kernel.listings)}
        self._ranges = list(sources.codes)
        self.numbers: dict[Tensor, int] = {}
        self._sources: list[tuple[int, ...]] = []
        self._axes: list[int] = []
        self._facts: list[Any] = [np.zeros(0, np.int32)]
        rows = self._schedule.rows
        for tensor in *self._schedule.source.tensors.values(), *((rows.wide,) if rows else ()):
            self._number(tensor)
        readings, factors = [], list[tuple[int, int]]()
        for equation in (equation for listing in kernel.listings for equation in listing.equations):
            own = self._factors(equation)
            readings.append((equation.clause, len(factors), len(factors) + len(own)))
            factors += own
        self.legend = Legend(
            readings=np.array(readings, dtype_of(Reading)),
            factors=np.array(factors, dtype_of(Factor)),
            sources=np.array(self._sources, dtype_of(Source)),
            axes=self._axes,
            facts=np.concatenate(self._facts),
            row_width=kernel.proof_width,
            most_given=max([1, *(len(tensor.sizes) for tensor in self._schedule.source.tensors.values())]),
            parts=kernel.variant.arithmetic.parts,
        )
        if rows:
            self.legend.labels.borrow(_label_cells(self._schedule, plan))
            self.legend.first_narrow = len(rows.labels[rows.wide])
            self.legend.wide_question = self._questions.get(rows.wide, NO_QUESTION)
            self.legend.narrow_question = self._questions.get(rows.narrow, NO_QUESTION)
        self._goal_cells = cells_of([(plan.goal,)], plan.width)

    @lazy
    def _blank_lister(self) -> SweepLister:
        """Has what is the same for every input."""
        places = np.zeros((1 + GOAL, 1 + self.legend.most_given), np.int64)
        places[GOAL, 0] = self._questions.get(self._schedule.goal, NO_QUESTION)
        schedule = self._schedule
        library, (codes, first_codes) = self._kernel.listing_library, self._codes(self._lists.codes)
        return SweepLister(
            legend=self.legend,
            function=library.address() if library else 0,
            shapes=shapes_of(self._plan),
            codes=codes,
            first_codes=first_codes,
            places=places,
            cycles=Cycles.ANY if schedule.has_cycles else Cycles.IN_ITS_SPAN if schedule.rows else Cycles.NONE,
        )

    def lister(self, lists: Lists, fixed: bytes, block: Sequence[int], sentence: Sentence | None) -> SweepLister:
        """Gives a lister for one input, with the kernel's two blocks. A batch's has no sentence."""
        lister, plan = copy.copy(self._blank_lister), self._plan
        lister.fixed, lister.block = np.frombuffer(fixed, np.int64), block  # type: ignore[assignment]
        if self._lists.changing:
            lister.codes, lister.first_codes = self._codes(lists.codes)
        cells = self._goal_cells
        if sentence:
            lister.length, lister.first_end = sentence.length, GOAL + 1 + len(sentence.columns.words)
            cells = np.concatenate([cells, word_cells(sentence, plan.width)])
        lister.items = Items(width=plan.width, given=cells)
        lister.enter_given()
        return lister

    def _codes(self, codes: dict[str, list[int]]) -> tuple[Any, Any]:
        ranges = [codes[size] for size in self._ranges]
        listed = np.array([code for own in ranges for code in own], np.int32)
        return listed, np.array([0, *accumulate(map(len, ranges))], np.int64)

    def _factors(self, equation: Equation) -> list[tuple[int, int]]:
        """Gives each factor's source and first cell, in the order in which a lister gives children."""
        children = children_of(equation)
        cells = accumulate(map(self._kernel.cells_in, children), initial=1)
        factors = [(self._number(child.tensor), cell) for child, cell in zip(children, cells, strict=False)]
        places = self._written_places(equation, children)
        is_fact = [self._sources[source][0] == Kind.FACTS for source, _ in factors]
        return [factor for *_, factor in sorted(zip(is_fact, places, factors, strict=True))]

    def _written_places(self, equation: Equation, children: Sequence[Access]) -> Sequence[int]:
        """An equation over rows has its instance first, then its labelled items, and then the rest."""
        rows, labels = self._schedule.rows, self._schedule.labels
        if not rows or not labels or not children or children[0].tensor not in rows.lists:
            return range(len(children))
        erasure = next(erasure for erasure in labels.erasures if erasure.clause.number == equation.clause)
        written, places = erasure.clause.factors, (*erasure.labelled, *erasure.left)
        return [-1, *(place for place in places if place < len(written) and written[place].relation != POSITION)]

    def _number(self, tensor: Tensor) -> int:
        if tensor not in self.numbers:
            self.numbers[tensor] = len(self._sources)
            self._sources.append(self._source(tensor))
        return self.numbers[tensor]

    def _source(self, tensor: Tensor) -> tuple[int, ...]:
        """Gives the fields of a `Source`."""
        if self._kernel.is_labelled(tensor):
            return Kind.LABELLED, 0, NO_QUESTION, 0, 0
        if tensor.role is not Role.LIST:
            assert tensor.relation is not None
            first = len(self._axes)
            self._axes += [self._ranges.index(size) if size in self._ranges else -1 for size in tensor.sizes]
            return Kind.INDEXES, tensor.relation, self._questions.get(tensor, NO_QUESTION), first, len(tensor.sizes)
        if tensor not in self._lists.fixed:
            return Kind.OWN_ENTRY, tensor.relation or 0, NO_QUESTION, 0, 0
        facts, first = self._lists.fixed[tensor].facts, sum(map(len, self._facts))
        self._facts.append(facts.ravel())
        return Kind.FACTS, 0, NO_QUESTION, first, facts.shape[1]


def _label_cells(schedule: Schedule, plan: Plan) -> Any:
    """Gives each label's item with zeros for positions, and then the places of its first and its last position."""
    assert schedule.rows
    labels = [label for tensor in (schedule.rows.wide, schedule.rows.narrow) for label in schedule.rows.labels[tensor]]
    # The schedule may have added relations for side conditions, whose items are never children.
    packed = cells_of([label if label[0] < len(plan.relations) else (WORD,) for label in labels], plan.width)
    cells = np.zeros((len(labels), plan.width + 2), np.int32)
    for number in set(packed[:, 0].tolist()):
        relation, own = plan.relations[number], np.flatnonzero(packed[:, 0] == number)
        places = [0, *(1 + column for column in relation.labels)]
        cells[own[:, None], places] = packed[own, : len(places)]
        cells[own, plan.width :] = 1 + relation.positions[0], 1 + relation.positions[-1]
    return cells
