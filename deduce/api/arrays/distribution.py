"""`Distribution`: what some rules say about a batch of arrays."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from deduce.api.arrays.batch import PerArray, Ranked, UsedEntries
from deduce.api.arrays.charted import Charted
from deduce.api.arrays.gold import checked_marks, proofs_inside, proofs_of_gold
from deduce.api.arrays.libraries import Library, library_of, plain
from deduce.api.arrays.parsed import GrammarProgram, Parsed, checked_lengths, with_grammar
from deduce.api.arrays.posterior import Posterior, require_finite
from deduce.api.arrays.program import Program, program_of
from deduce.api.arrays.shapes import Array, in_doubles
from deduce.api.arrays.structures import OneProof, Origin, Proofs, Structure
from deduce.api.arrays.swept import Swept
from deduce.errors import DeduceError, require_type
from deduce.grammar.model import Grammar
from deduce.support.lazy import lazy

_BEST = methodcaller("best")


class Distribution:
    """The proofs of the goal, each with a probability in proportion to its weight, for each input of a batch.

        tags = Distribution("chain", {"emit": emit, "move": move}, lengths=[40, 31, 12])

    The rules are a path, a shipped name or a `Rules`. Arrays hold natural logs of weights, or booleans. One with an
    axis more than its relation has arguments is a batch, and any other is shared. Given PyTorch's tensors, answers are
    tensors with gradients. Each is computed when first asked for, in nats. The options are `facts`, `engine`,
    `schedule`, `jobs`, `max_memory`, `max_items` and `timeout`, as for `Parser`.

    The arrays are copied, unless `copy` is false, which is a promise not to change them.

    With a `grammar` and a batch of `sentences`, the array named "grammar" has the log weight of each of its rules.
    """

    def __init__(
        self,
        rules: Any,
        arrays: Mapping[str, Any],
        lengths: Any = None,
        *,
        grammar: Grammar | None = None,
        sentences: Iterable[Any] | None = None,
        copy: bool = True,
        **options: Any,
    ) -> None:
        has_grammar = grammar is not None or sentences is not None
        program = program_of(rules, options, has_grammar)
        if type(arrays) is not dict:
            require_type(arrays, Mapping, 'the arrays by name, as in {"emit": emit}')
        if type(copy) is not bool:
            raise DeduceError(f"copy must be True or False, not {copy!r}")
        if has_grammar:
            program = with_grammar(program, rules, grammar, sentences, lengths)
        self._take(program, arrays, lengths, copy)

    def _take(self, program: Program, arrays: Mapping[str, Any], lengths: Any, copy: bool) -> None:
        self._library = library = library_of(arrays, copy)
        shapes = program.shapes(tuple([(name, a.shape, a.dtype) for name, a in library.arrays.items()]))
        doubles = library.in_order(shapes.names)
        if not shapes.are_ready:
            doubles = list(map(in_doubles, doubles, shapes.own))
        if isinstance(program, GrammarProgram):
            self._posterior = Posterior(Parsed(program, shapes, doubles, known := checked_lengths(program, shapes)))
        else:
            known = shapes.same_length(lengths) if type(lengths) is int else shapes.lengths(lengths)
            self._posterior = Posterior((Swept if program.sweeper else Charted)(program, shapes, doubles, known))
        self._shapes, self._inputs = shapes, slice(None) if known.has_batch_axis else 0

    def __getstate__(self) -> tuple[Program, dict[str, Any], Any]:
        """A copy has the rules' text and the arrays' values. It finds its own answers, which have no gradients."""
        batch = self._posterior.batch
        lengths = batch.lengths.table if batch.lengths.table.shape[1] > 1 else batch.lengths.table[:, 0]
        return batch.program, self._checked.as_given(), lengths if batch.lengths.has_batch_axis else lengths[0]

    def __setstate__(self, state: tuple[Program, dict[str, Any], Any]) -> None:
        self._take(*state, copy=True)

    def __repr__(self) -> str:
        lengths = self._posterior.batch.lengths
        batch = f"a batch of {lengths.count}" if lengths.has_batch_axis else "one input"
        return f"<Distribution for {batch}: {str(self._shapes) or 'no arrays'}>"

    def _repr_html_(self) -> str:
        from deduce.api.arrays.display import inputs_html  # only a notebook should pay for the pictures
        from deduce.pictures.notebook import html_text

        try:
            self._library.check()
            shown = inputs_html(self._posterior)
        except DeduceError as error:
            shown = f"<p>{html_text(str(error))}</p>"
        return f"<div><p><b>{html_text(repr(self)[1:-1])}</b></p>{shown}</div>"

    @property
    def schedule(self) -> str:
        """`sweep` or `agenda`: the one that gives the answers."""
        return self._posterior.batch.schedule

    @lazy
    def log_partition(self) -> Any:
        """The log of the total weight of the proofs: [batch]."""
        return self._returned(self._checked.totals(self._posterior))

    @lazy
    def max(self) -> Any:
        """The log weight of the best proof: [batch]."""
        library, posterior = self._checked, self._posterior
        return library.returned(library.values(posterior.ask(_BEST), partial(_best_gradient, posterior)), self._inputs)

    @lazy
    def count(self) -> Any:
        """The number of proofs, as a float: [batch]."""
        return self._checked.returned(self._posterior.ask(lambda batch: batch.counts()), self._inputs)

    @lazy
    def entropy(self) -> Any:
        """[batch]"""
        library, posterior = self._checked, self._posterior
        nats = posterior.normalised(lambda batch: batch.entropies())
        return self._returned(library.values(nats, lambda weights: _scaled(weights, _entropy_gradient(posterior))))

    @lazy
    def marginals(self) -> dict[str, Any]:
        """Each entry's expected number of uses: [batch, *the relation's axes], also for a shared array."""
        return self._by_name(self._checked.marginals(self._posterior))

    @lazy
    def argmax(self) -> Structure:
        """Each entry's uses in the best proof, in the shape of the marginals."""
        return self.kbest(1)[0]

    def sample(self, count: int, seed: int | None = None) -> list[Structure]:
        """Draws proofs, each in the form of `argmax`. With no seed, one comes from NumPy's or PyTorch's generator."""
        _require_count(count, "samples")
        if seed is not None and (isinstance(seed, bool) or not isinstance(seed, int | np.integer)):
            raise DeduceError(f"the seed must be a whole number, not {seed!r}")
        start = self._checked.seed() if seed is None else int(seed) % 2**63
        self._library.check()
        return self._structures(self._posterior.normalised(lambda batch: batch.samples(count, start)))

    def kbest(self, count: int) -> list[Structure]:
        """Gives the best proofs in order, each in the form of `argmax`. Past the last proof they are all zeros."""
        _require_count(count, "proofs")
        self._posterior.batch.require_room_for(count)
        return self._structures(self._ranked(count, wants_uses=True))

    def kmax(self, count: int) -> Any:
        """Gives the log weights of the best proofs: [count, batch]."""
        _require_count(count, "proofs")
        scores, uses = self._ranked(count, wants_uses=self._library.takes_gradients)
        values = self._library.values(scores, lambda by: [own if own is None else own.weighed_sum(by) for own in uses])
        return self._library.returned(values, (slice(None), self._inputs))

    def log_prob(self, gold: Mapping[str, Any] | None = None, *, within: Mapping[str, Any] | None = None) -> Any:
        """Gives the log probability of gold: [batch].

        Gold is a structure from `argmax`, `sample` or `kbest`, which is one proof. Or it marks entries of some arrays,
        and is the proofs that use just those; failing that, it is a partial annotation. With `within` in its place,
        the answer is that a proof uses, of each array that is named, only entries that are not 0 there.
        """
        if (gold is None) == (within is None):
            raise DeduceError("log_prob takes either gold or within=masks")
        given: Any = within if gold is None else gold
        require_type(given, Mapping, 'gold by the names of arrays, as in {"emit": gold}')
        library, whole = self._checked, self._posterior
        arrays = {name: plain(name, array) for name, array in given.items()}
        library.expect_gradient(whole)
        if isinstance(gold, Structure) and gold.proofs and gold.proofs.are_shown_by(whole.batch, arrays):
            part: Posterior = OneProof(whole, gold.proofs)
        else:
            part = (proofs_inside if gold is None else proofs_of_gold)(whole, checked_marks(whole, arrays))
        return self._returned(library.log_ratio(part, whole))

    def kl(self, other: "Distribution") -> Any:
        """Gives the Kullback-Leibler divergence of the other from this: [batch]. Both must have the same rules."""
        return self._compared(other, with_entropy=False)

    def cross_entropy(self, other: "Distribution") -> Any:
        """Gives the expected value, under this distribution, of minus the log probability under the other: [batch]."""
        return self._compared(other, with_entropy=True)

    def _compared(self, other: "Distribution", *, with_entropy: bool) -> Any:
        require_type(other, Distribution, "another Distribution")
        libraries, ours, theirs = (self._checked, other._checked), self._posterior, other._posterior
        nats, gaps = ours.divergence(theirs)
        if with_entropy:
            nats = nats + ours.normalised(lambda batch: batch.entropies())

        def to_ours(weights: Array) -> PerArray:
            slopes = ours.curvature(gaps)
            return _scaled(weights, _added(slopes, _entropy_gradient(ours), 1) if with_entropy else slopes)

        def to_theirs(weights: Array) -> PerArray:
            return _scaled(weights, _added(theirs.marginals, ours.marginals, -1))

        first, second = zip(libraries, (to_ours, to_theirs), strict=True)
        if type(first[0]) is Library:  # the answer is a tensor if either has tensors
            first, second = second, first
        return first[0].returned(first[0].values(nats, first[1], second), self._inputs)

    @property
    def _checked(self) -> Library:
        self._library.check()
        return self._library

    def _ranked(self, count: int, *, wants_uses: bool) -> Ranked:
        self._library.check()
        ranked = self._posterior.ask(lambda batch: batch.kbest(count, wants_uses=wants_uses))
        require_finite(ranked.scores)
        return ranked

    def _returned(self, values: Any) -> Any:
        return self._library.returned(values, self._inputs)

    def _by_name(self, uses: Sequence[Any]) -> dict[str, Any]:
        """An array with an empty axis was given one entry along it, which is cut off again here."""
        arrays = zip(self._shapes.names, self._shapes.own, uses, strict=True)
        return {
            name: self._library.returned(own, (self._inputs, *map(slice, shape)))
            for name, shape, own in arrays
            if own is not None
        }

    @lazy
    def _origin(self) -> Origin:
        return Origin.of(self._posterior.batch)

    def _structure(self, scores: Array, uses: list[UsedEntries | None]) -> Structure:
        structure = Structure(self._by_name([own if own is None else own.dense() for own in uses]))
        structure.proofs = Proofs.of(self._posterior.batch, self._origin, scores, uses)
        return structure

    def _structures(self, ranked: Ranked) -> list[Structure]:
        parts = [None if own is None else own.split() for own in ranked.uses]
        return [self._structure(row, [own and own[k] for own in parts]) for k, row in enumerate(ranked.scores)]


def _best_gradient(posterior: Posterior, weights: Array) -> PerArray:
    return _scaled(weights, posterior.ask(lambda batch: batch.best_uses()))


def _entropy_gradient(posterior: Posterior) -> PerArray:
    return posterior.ask(lambda batch: batch.entropy_gradient())


def _scaled(weights: Array, gradients: PerArray) -> PerArray:
    """Weighs each input's gradient. A 0 stays 0 even under NaN, the weight of an entropy per word with no words."""
    return [
        own if own is None else np.where(own != 0, weights.reshape(-1, *[1] * (own.ndim - 1)), 0) * own
        for own in gradients
    ]


def _added(some: PerArray, others: PerArray, sign: int) -> PerArray:
    return [None if a is None or b is None else a + sign * b for a, b in zip(some, others, strict=True)]


def _require_count(count: Any, what: str) -> None:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 0:
        raise DeduceError(f"the number of {what} must be a whole number, 0 or more, not {count!r}")
