"""Answers for a batch from a chart of each input. Any prover can make one, so this serves rules that have no sweep."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from deduce.api.arrays.batch import Batch, PerArray, Ranked
from deduce.api.arrays.losses import as_scores, chart_loses_proofs
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.shown import ShownTrees
from deduce.forest.branching import Branching
from deduce.forest.counts import uses_of
from deduce.forest.derivations import derivations_of
from deduce.forest.entropy import entropy
from deduce.forest.reader import Reader
from deduce.model.tree import Tree
from deduce.provers.common.array_facts import ArrayFacts
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.unfolded import Unfolded
from deduce.rules.clauses import Item
from deduce.search.policy import Policy
from deduce.semirings import COUNTING, INSIDE, VITERBI, Semiring
from deduce.support.clock import Deadline
from deduce.support.lazy import lazy

_GREATEST_FLOAT = int(np.finfo(float).max)


class Charted(Batch):
    @property
    def schedule(self) -> str:
        return "agenda"

    def totals(self) -> Array:
        return np.array([value_of(reader, INSIDE) for reader in self._readers(INSIDE)], float)

    def best(self) -> Array:
        return np.array([value_of(reader, VITERBI) for reader in self._readers(VITERBI)], float)

    def counts(self) -> Array:
        counts = [value_of(reader, COUNTING) for reader in self._readers(COUNTING)]
        return np.array([count if count <= _GREATEST_FLOAT else math.inf for count in counts], float)

    def marginals(self) -> tuple[Array, PerArray]:
        totals, uses = np.zeros(self.lengths.count), self._blank(np.zeros)
        for number, reader in enumerate(self._readers(INSIDE)):
            totals[number] = total = value_of(reader, INSIDE)
            if math.isfinite(total) and reader.chart.compiled is None:
                self._add(uses, (number,), Branching(reader).uses().items())
            elif math.isfinite(total):
                self._add_marginals(uses, number, reader)
        return totals, uses

    def _add_marginals(self, uses: PerArray, number: int, reader: Reader) -> None:
        by_name = dict(zip(self.shapes.names, uses, strict=True))
        for relation, array in reader.system.plan.arrays.items():
            if (own := by_name[array.name]) is not None:
                columns, counts = uses_of(reader, relation)
                own[(np.full(counts.shape, number), *columns)] = counts

    def item_logs(self, relation: int, shape: tuple[int, ...]) -> Array:
        logs = np.full((self.lengths.count, *shape), -np.inf)
        for number, reader in enumerate(self._readers(INSIDE)):
            nodes = list(reader.chart.nodes(relation))
            rows = np.array([reader.chart.item(node)[1:] for node in nodes], np.int64).reshape(len(nodes), len(shape))
            put_within(logs[number, ...], rows, np.array(reader.chart.values(nodes), float))
        return logs

    def entropies(self) -> tuple[Array, Array]:
        totals, nats = np.zeros((2, self.lengths.count))
        for number, reader in enumerate(self._readers(INSIDE)):
            totals[number] = value_of(reader, INSIDE)
            nats[number] = entropy(reader) * math.log(2) if math.isfinite(totals[number]) else 0.0
        return totals, nats

    def entropy_gradient(self) -> PerArray:
        return self._per_entry(lambda branching, _: branching.entropy_gradient())

    def curvature(self, directions: PerArray) -> PerArray:
        by_relation = dict(zip(self.program.plan.arrays, directions, strict=True))

        def slopes(branching: Branching, number: int) -> dict[Item, float]:
            def direction(fact: Item) -> float:
                array = by_relation.get(fact[0])
                return 0.0 if array is None else float(array[(number, *fact[1:])])

            return branching.curvature(direction)

        return self._per_entry(slopes)

    def samples(self, count: int, seed: int) -> tuple[Array, Ranked]:
        totals, uses = np.zeros(self.lengths.count), self._blank(np.zeros, count)
        scores = np.full((count, self.lengths.count), -np.inf)
        for number, reader in enumerate(self._readers(INSIDE)):
            totals[number] = value_of(reader, INSIDE)
            if math.isfinite(totals[number]):
                unfolded = self._to_draw_from(reader)
                draws = derivations_of(unfolded).sampled_leaves(random.Random(f"{seed} {number}"))
                for draw, (leaves, log_chance) in enumerate(islice(draws, count)):
                    scores[draw, number] = totals[number] + log_chance
                    self._add(uses, (draw, number), ((unfolded.chart.item(leaf), 1) for leaf in leaves))
        return totals, Ranked.of(scores, uses, ShownTrees(self.program.plan, partial(self._trees, count, seed)))

    def _to_draw_from(self, reader: Reader) -> Reader:
        if not self.program.has_weights:
            return reader
        return Reader(reader.naming, reader.sentence, Unfolded(reader.chart, reader.system, INSIDE))

    def _trees(self, count: int, seed: int | None) -> Iterator[tuple[int, list[Tree | None]]]:
        """Yields each input's length, and the trees of its samples from this seed, or with none of its best proofs."""
        semiring: Semiring[Any] = VITERBI if seed is None else INSIDE
        for number, reader in enumerate(self._readers(semiring)):
            trees: Iterable[Tree | None]
            if not math.isfinite(value_of(reader, semiring)):
                trees = ()
            elif seed is None:
                trees = (tree for _, tree in derivations_of(reader).ranked())
            else:
                trees = derivations_of(self._to_draw_from(reader)).samples(random.Random(f"{seed} {number}"))
            yield reader.sentence.length, list(islice(chain(trees, repeat(None)), count))

    def kbest(self, count: int, *, wants_uses: bool = True) -> Ranked:
        uses = self._blank(np.zeros, count)  # first, since it refuses too great a count
        scores = np.full((count, self.lengths.count), -np.inf)
        for number, reader in enumerate(self._readers(VITERBI)):
            scores[:1, number] = best = value_of(reader, VITERBI)
            if math.isfinite(best):
                for rank, (score, leaves) in enumerate(islice(derivations_of(reader).ranked_uses(), count)):
                    scores[rank, number] = score
                    self._add(uses, (rank, number), leaves.items())
        return Ranked.of(scores, uses, ShownTrees(self.program.plan, partial(self._trees, count, None)))

    def _blank(self, make: Callable[..., Array], *draws: int) -> PerArray:
        """Makes room for the uses of each array's entries."""
        self.require_room_for(*draws)
        shapes = [(*draws, self.lengths.count, *shape) for shape in self.own_shapes]
        return [None if is_mask else make(shape) for shape, is_mask in zip(shapes, self.shapes.is_mask, strict=True)]

    def _compare(self, ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
        sides = (self.with_arrays(as_scores(facts, self.shapes.is_mask))._readers(VITERBI) for facts in (ours, theirs))
        return np.array(list(map(chart_loses_proofs, *sides)), bool)

    def _add(self, uses: PerArray, where: tuple[int, ...], amounts: Iterable[tuple[Item, float]]) -> None:
        by_relation = dict(zip(self.program.plan.arrays, uses, strict=True))
        for fact, amount in amounts:
            if (array := by_relation.get(fact[0])) is not None:
                array[(*where, *fact[1:])] += amount

    def _per_entry(self, amounts: Callable[[Branching, int], dict[Item, float]]) -> PerArray:
        uses = self._blank(np.zeros)
        for number, branching in enumerate(self._branchings):
            self._add(uses, (number,), amounts(branching, number).items() if branching else ())
        return uses

    @lazy
    def _branchings(self) -> list[Branching | None]:
        return [Branching(own) if math.isfinite(value_of(own, INSIDE)) else None for own in self._readers(INSIDE)]

    def _readers(self, semiring: Semiring[Any]) -> Iterator[Reader]:
        self.check_entries()
        return (self._reader(self._facts(number), semiring) for number in range(self.lengths.count))

    def _facts(self, number: int) -> ArrayFacts:
        plan, lengths = self.program.plan, tuple(self.lengths.table[number].tolist())
        own = (a[number, ...] if b else a for a, b in zip(self.arrays, self.shapes.is_batched, strict=True))
        return ArrayFacts(plan, VITERBI, dict(zip(plan.arrays, own, strict=True)), lengths, is_trial=self.is_trial)

    def _reader(self, facts: ArrayFacts, semiring: Semiring[Any]) -> Reader:
        program, options = self.program, self.program.options
        sentence = Sentence(program.system, (), "")
        sentence.add_arrays(facts)
        policy = Policy(max_items=options.max_items, max_memory=options.max_memory, deadline=Deadline(options.timeout))
        return Reader(program.naming, sentence, program.engines.prove(sentence, semiring, policy))


def put_within(table: Array, rows: Array, values: Array) -> None:
    """Sets the entries that some rows of indexes name, unless they lie outside the table."""
    is_within = ((rows >= 0) & (rows < table.shape)).all(axis=1)
    table[None][(0, *rows[is_within].T) if table.ndim else np.zeros(len(rows), int)] = values[is_within]


def value_of(reader: Reader, semiring: Semiring[Any]) -> Any:
    return semiring.zero if reader.chart.goal is None else reader.total(semiring)
