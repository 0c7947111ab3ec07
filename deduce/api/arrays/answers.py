"""The answers that are arrays, each with its derivatives, in NumPy. All their arrays have one batch axis."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from deduce.api.arrays.batch import PerArray, Ranked, scaled
from deduce.api.arrays.gold import checked_marks, proofs_inside, proofs_of_gold
from deduce.api.arrays.gold_words import proofs_with_words
from deduce.api.arrays.inputs import Inputs
from deduce.api.arrays.posterior import Posterior, require_finite
from deduce.api.arrays.probes import probe_of, shape_of, summing, weighing
from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.shown import marks_of
from deduce.api.arrays.structures import OneProof, Origin, Proofs
from deduce.errors import DeduceError
from deduce.support.lazy import lazy

# Parts that add up to a gradient. Each has the number of a Distribution, and what `Pullback` gives for its arrays.
Gradient = list[tuple[int, PerArray]]


class Outline(NamedTuple):
    """What is known of a Distribution whose numbers are not."""

    program: Program
    own: list[tuple[int, ...]]  # the shapes of one input's arrays
    weighted: list[int]
    longest: tuple[int, ...] | None

    def known_longest(self, answer: str) -> tuple[int, ...]:
        if self.longest is None:
            raise DeduceError(
                f"the shape of {answer} depends on the lengths, so under a transform they must be plain numbers"
            )
        return self.longest


class Answer(ABC):
    """`sides` has the Distribution that is asked, and any other that the question names."""

    HAS_GRADIENT: ClassVar[bool] = True
    HAS_CURVATURE: ClassVar[bool] = False  # so that it has a second derivative
    IS_INTEGER: ClassVar[bool] = False

    def __init__(
        self, sides: Sequence[Inputs], details: tuple[Any, ...], gold: Mapping[str, Array], *, needs_gradient: bool
    ) -> None:
        self.sides, self.details, self.gold, self.needs_gradient = sides, details, gold, needs_gradient
        self.posterior = sides[0].posterior

    @staticmethod
    def shapes(outline: Outline, *details: Any) -> list[tuple[int, ...]]:
        """Gives those of one input's values."""
        return [()]

    @abstractmethod
    def values(self) -> list[Array]:
        """Gives arrays that nothing else holds."""

    def in_batch_shape(self, values: list[Array]) -> list[Array]:
        """Gives them the user's batch axes in place of the one."""
        batch = self.sides[0].batch
        return values if len(batch) == 1 else [own.reshape(batch + own.shape[1:]) for own in values]

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        """Gives the gradient of a weighted sum of the values, in the arrays of the sides that are wanted."""
        raise NotImplementedError

    def pushforward(self, directions: Mapping[int, PerArray]) -> list[Array]:
        """Gives the derivative of the values as the arrays of some sides move in these directions."""
        raise NotImplementedError

    def bend(self, weights: Sequence[Array], directions: PerArray) -> Gradient:
        """Gives the derivative of `pullback` as the arrays move in these directions."""
        raise NotImplementedError


class _Number(Answer):
    """One number for each input."""

    @abstractmethod
    def _numbers(self) -> Array: ...

    @abstractmethod
    def _gradient(self, side: int) -> PerArray:
        """Gives each input's own."""

    @lazy
    def numbers(self) -> Array:
        return self._numbers()

    def values(self) -> list[Array]:
        return [self.numbers.copy()]

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        return [(side, scaled(self._if_finite(weights[0]), self._gradient(side))) for side in wanted]

    def pushforward(self, directions: Mapping[int, PerArray]) -> list[Array]:
        slopes = np.zeros(len(self.numbers))
        for side, own in directions.items():
            for gradient, direction in zip(self._gradient(side), own, strict=False):
                if gradient is not None and direction is not None:
                    products = np.where(gradient != 0, direction, 0) * gradient
                    slopes += products.sum(axis=tuple(range(1, products.ndim)))
        return [self._if_finite(slopes)]

    def _if_finite(self, amounts: Array) -> Array:
        return np.where(np.isfinite(self.numbers), amounts, 0)


class LogPartition(_Number):
    HAS_CURVATURE = True

    def _numbers(self) -> Array:
        if self.needs_gradient:
            self.posterior.expect_gradient()
        return self.posterior.totals

    def _gradient(self, side: int) -> PerArray:
        return self.posterior.marginals

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        return [(0, self.posterior.pullback(self._if_finite(weights[0])))]

    def bend(self, weights: Sequence[Array], directions: PerArray) -> Gradient:
        return [(0, scaled(self._if_finite(weights[0]), self.posterior.curvature(directions)))]


class LogProb(_Number):
    """Its details are the form of the gold, and the proofs that it may stand for.

    Those may also be given as the details of `Structures` for the second side, with the rank of one.
    """

    HAS_CURVATURE = True

    @lazy
    def _part(self) -> Posterior:
        whole, (form, proofs) = self.posterior, self.details
        if self.needs_gradient:
            whole.expect_gradient()
        if form == "words":
            return proofs_with_words(whole, self.gold)
        if type(proofs) is tuple:
            (count, seed, rank), source = proofs, self.sides[1].posterior
            proofs = Proofs.all_of(source.batch, Origin.of(source.batch), ranked(source, count, seed))[rank]
        if proofs and proofs.origin.fits(whole.batch) and proofs.are_shown_by(self.gold):
            return OneProof(whole, proofs)
        marks = checked_marks(whole, proofs.filled(self.gold) if proofs else self.gold)
        return (proofs_inside if form == "within" else proofs_of_gold)(whole, marks)

    def _numbers(self) -> Array:
        if self.needs_gradient:
            self._part.expect_gradient()
        is_possible = self._part.totals > -np.inf
        return np.where(is_possible, self._part.totals - np.where(is_possible, self.posterior.totals, 0), -np.inf)

    def _gradient(self, side: int) -> PerArray:
        return _added(self._part.marginals, self.posterior.marginals, -1) if side == 0 else []

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        own = self._if_finite(weights[0])
        return [(0, self._part.pullback(own)), (0, self.posterior.pullback(-own))]

    def bend(self, weights: Sequence[Array], directions: PerArray) -> Gradient:
        slopes = _added(self._part.curvature(directions), self.posterior.curvature(directions), -1)
        return [(0, scaled(self._if_finite(weights[0]), slopes))]


class Count(Answer):
    HAS_GRADIENT = False

    def values(self) -> list[Array]:
        return [self.posterior.ask(lambda batch: batch.counts())]


class Entropy(_Number):
    def _numbers(self) -> Array:
        return self.posterior.normalised(lambda batch: batch.entropies())

    def _gradient(self, side: int) -> PerArray:
        return self.posterior.ask(lambda batch: batch.entropy_gradient())


class Divergence(_Number):
    """Its detail says whether the first side's entropy is added, which makes it a cross-entropy."""

    def _numbers(self) -> Array:
        nats, self._gaps = self.posterior.divergence(self.sides[1].posterior)
        return nats + self.posterior.normalised(lambda batch: batch.entropies()) if self.details[0] else nats

    def _gradient(self, side: int) -> PerArray:
        _, ours = self.numbers, self.posterior
        if side:
            return _added(self.sides[1].posterior.marginals, ours.marginals, -1)
        slopes = ours.curvature(self._gaps)
        return _added(slopes, ours.ask(lambda batch: batch.entropy_gradient()), 1) if self.details[0] else slopes


class BestScores(Answer):
    """Its detail is their number, which is their last axis. With None there is only the best, and no such axis."""

    @staticmethod
    def shapes(outline: Outline, *details: Any) -> list[tuple[int, ...]]:
        return [() if details[0] is None else details]

    @lazy
    def _ranked(self) -> Ranked:
        count = 1 if self.details[0] is None else self.details[0]
        return self.posterior.ask(lambda batch: batch.kbest(count, wants_uses=self.needs_gradient))

    def values(self) -> list[Array]:
        if self.details[0] is None:
            return [self.posterior.ask(lambda batch: batch.best())]
        require_finite(self._ranked.scores)
        return [self._ranked.scores.T.copy()]

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        by_proof = weights[0].T.reshape(self._ranked.scores.shape)
        pairs = zip(self._ranked.uses, self.sides[0].shapes.is_batched, strict=True)
        return [(0, [uses and uses.weighed_sum(by_proof, over_batch=not is_batched) for uses, is_batched in pairs])]

    def pushforward(self, directions: Mapping[int, PerArray]) -> list[Array]:
        slopes = np.zeros(self._ranked.scores.shape)
        for uses, direction in zip(self._ranked.uses, directions[0], strict=True):
            for row, own in zip(slopes, uses.split(), strict=True) if uses and direction is not None else ():
                assert direction is not None
                row += own.sums(own.picked(direction) * own.counts)
        return [slopes[0] if self.details[0] is None else slopes.T]


class Marginals(Answer):
    @staticmethod
    def shapes(outline: Outline, *details: Any) -> list[tuple[int, ...]]:
        return [outline.own[place] for place in outline.weighted]

    def values(self) -> list[Array]:
        return self._of_weighted(self.posterior.new_marginals(are_kept=self.needs_gradient))

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        """The second derivatives are symmetric, so a gradient passes back as a direction passes forward."""
        by_place = {place: own for place, own in zip(self.sides[0].weighted, weights, strict=True) if own.size}
        return [(0, self.posterior.curvature(list(map(by_place.get, range(len(self.sides[0].shapes.names))))))]

    def pushforward(self, directions: Mapping[int, PerArray]) -> list[Array]:
        return self._of_weighted(self.posterior.curvature(directions[0]))

    def _of_weighted(self, uses: PerArray) -> list[Array]:
        return [self.sides[0].cut(place, own) for place, own in enumerate(uses) if own is not None]


class _OfItems(Answer):
    """Its detail is the name of a relation."""

    @staticmethod
    def shapes(outline: Outline, *details: Any) -> list[tuple[int, ...]]:
        longest = outline.known_longest("an array of items")
        return [shape_of(outline.program, probe_of(outline.program, details[0]), outline.own, longest)]


class Posteriors(_OfItems):
    @lazy
    def _weighing(self) -> Posterior:
        return weighing(self.posterior.batch, [probe_of(self.sides[0].program, self.details[0])])

    def values(self) -> list[Array]:
        return self._of_items(self._weighing.pullback(np.ones(self.sides[0].lengths.count)))

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        return [(0, self._weighing.curvature([*[None] * len(self.posterior.batch.arrays), weights[0]]))]

    def pushforward(self, directions: Mapping[int, PerArray]) -> list[Array]:
        return self._of_items(self._weighing.curvature(directions[0]))

    def _of_items(self, uses: PerArray) -> list[Array]:
        return [np.asarray(uses[len(self.posterior.batch.arrays)])]


class Inside(_OfItems):
    @lazy
    def _logs(self) -> Array:
        side, batch = self.sides[0], self.posterior.batch
        self._probe = probe = probe_of(side.program, self.details[0])
        shape = shape_of(side.program, probe, side.shapes.own, side.lengths.longest)
        every_item = summing(batch, probe, np.broadcast_to(0.0, shape))
        logs = every_item.ask(lambda batch: batch.item_logs(probe.relation, shape))
        for axis, sequence in enumerate(list(every_item.batch.program.plan.arrays.values())[-1].sequences):
            if sequence is not None:
                np.moveaxis(logs, 1 + axis, 1)[np.arange(shape[axis]) > side.lengths.table[:, [sequence]]] = -np.inf
        return logs

    def values(self) -> list[Array]:
        return [self._logs.copy() if self.needs_gradient else self._logs]

    def pullback(self, weights: Sequence[Array], wanted: Sequence[int]) -> Gradient:
        """The gradient of the logs is that of the items, each over its own weight. A total has no negative terms."""
        parts: Gradient = []
        for sign in 1, -1:
            if (is_taken := np.isfinite(self._logs) & ~(sign * weights[0] <= 0)).any():
                amounts, logs = np.where(is_taken, sign * weights[0], 0), np.full(is_taken.shape, -np.inf)
                is_taken &= np.isfinite(amounts)
                logs[is_taken] = np.log(amounts[is_taken]) - self._logs[is_taken]
                sums = amounts.sum(axis=tuple(range(1, amounts.ndim)))
                parts.append((0, summing(self.posterior.batch, self._probe, logs).pullback(sign * sums)))
        return parts

    def pushforward(self, directions: Mapping[int, PerArray]) -> list[Array]:
        raise no_derivative()


class Structures(Answer):
    """The arrays of some proofs, one proof after another. Its details are as `ranked` takes them."""

    HAS_GRADIENT = False

    @staticmethod
    def shapes(outline: Outline, *details: Any) -> list[tuple[int, ...]]:
        return Marginals.shapes(outline) * int(details[0])

    def values(self) -> list[Array]:
        side, uses = self.sides[0], ranked(self.posterior, *self.details).uses
        parts = {place: own.split() for place, own in enumerate(uses) if own}
        return [side.cut(place, own[rank].dense()) for rank in range(self.details[0]) for place, own in parts.items()]


class ByWord(Answer):
    """The best proof's heads, or else its tags, as its detail says."""

    HAS_GRADIENT, IS_INTEGER = False, True

    @staticmethod
    def shapes(outline: Outline, *details: Any) -> list[tuple[int, ...]]:
        marks_of(outline.program.plan, is_arc=details[0])
        return [outline.known_longest("heads" if details[0] else "tags")[:1]]

    def values(self) -> list[Array]:
        return [ranked(self.posterior, 1, None).shown.by_word(0, is_arc=self.details[0])]


ANSWERS: dict[str, type[Answer]] = {
    "log_partition": LogPartition,
    "log_prob": LogProb,
    "count": Count,
    "entropy": Entropy,
    "divergence": Divergence,
    "best_scores": BestScores,
    "marginals": Marginals,
    "posteriors": Posteriors,
    "inside": Inside,
    "structures": Structures,
    "by_word": ByWord,
}


def ranked(posterior: Posterior, count: int, seed: int | None) -> Ranked:
    """Gives samples from a seed, or with none the best proofs."""
    if seed is not None:
        return posterior.normalised(lambda batch: batch.samples(count, seed))
    found = posterior.ask(lambda batch: batch.kbest(count))
    require_finite(found.scores)
    return found


def no_derivative() -> DeduceError:
    return DeduceError(
        "this gradient cannot be differentiated again: log_partition and log_prob have two derivatives, "
        "and the other answers have one"
    )


def _added(some: PerArray, others: PerArray, sign: int) -> PerArray:
    """The first may have more arrays, which are left out."""
    return [None if a is None or b is None else a + sign * b for a, b in zip(some, others, strict=False)]
