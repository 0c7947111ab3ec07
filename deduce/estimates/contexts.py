"""Each symbol's outside weight given the tag before it, or the tag after it, over all sentences.

The same equations give the best weight, for A*, and the total weight, for the boundary estimate.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from deduce.estimates.grounding import Array
from deduce.estimates.skeleton import EDGE, Skeleton

_NEGLIGIBLE = 1e-60  # products of less would soon underflow, which is slow
_Flow = tuple[Array, Array, Array]  # by rule: a target, a source and a factor


class Algebra(NamedTuple):
    plus: Any
    times: Any
    zero: float
    one: float
    settled: Callable[[Array, Array], bool]
    most_rounds: float


# A bound must reach its fixed point. A total only guides a search, so it may stop short of a slow one.
BEST = Algebra(np.maximum, np.add, -math.inf, 0.0, lambda old, new: bool((new <= old).all()), math.inf)
TOTAL = Algebra(np.add, np.multiply, 0.0, 1.0, lambda old, new: bool((new <= old * 1.002).all()), 300)


class Scatter:
    """Adds rows of terms into the rows that their targets name."""

    def __init__(self, targets: Array, algebra: Algebra) -> None:
        self.order, self._plus = np.argsort(targets, kind="stable"), algebra.plus
        self._targets, self._starts = np.unique(targets[self.order], return_index=True)

    def __call__(self, base: Array, ordered_terms: Array) -> Array:
        total = base.copy()
        if len(ordered_terms):
            total[self._targets] = self._plus(base[self._targets], self._plus.reduceat(ordered_terms, self._starts))
        return total


class Contexts:
    """`weights` has one for each of the skeleton's rules."""

    def __init__(self, skeleton: Skeleton, weights: Array, algebra: Algebra) -> None:
        self._skeleton, self._weights, self._algebra = skeleton, weights, algebra
        self._is_dense = skeleton.is_dense and algebra is TOTAL
        self._to_heads = Scatter(skeleton.heads, algebra)
        self._by_head = [column[self._to_heads.order] for column in (weights, skeleton.lefts, skeleton.rights)]

    def inside(self, tag_weights: Array) -> Array:
        base = self._unit(self._skeleton.nothing)
        base[: self._skeleton.tags] = tag_weights
        return self._fixed_point(base, lambda values: self.raised(base, values))

    def raised(self, base: Array, inside: Array) -> Array:
        """One round towards the inside weights."""
        (weights, lefts, rights), times = self._by_head, self._algebra.times
        return self._to_heads(base, times(weights, times(inside[lefts], inside[rights])))

    def outside(self, inside: Array) -> Array:
        s = self._skeleton
        down = (s.lefts, s.heads, inside[s.rights]), (s.rights, s.heads, inside[s.lefts])
        return self._linear(self._unit(s.goal)[:, None], *down)[:, 0]

    def beside(self, inside: Array, outside: Array) -> tuple[Array, Array]:
        """[symbol, tag]: the outside weight with that tag just before the symbol, and with it just after."""
        s, algebra, empty = self._skeleton, self._algebra, self._empty()
        tables = []
        for near, far, facing in zip((s.rights, s.lefts), (s.lefts, s.rights), self._facing(inside), strict=True):
            table = np.full((s.size, s.tags), algebra.zero)
            table[s.goal, EDGE] = algebra.one
            table = self._carrier((near, far, outside[s.heads]))(table, facing)
            tables.append(self._linear(table, (near, s.heads, empty[far]), (far, s.heads, inside[near])))
        return tables[0], tables[1]

    def between(self, inside: Array, outside: Array) -> Array:
        """[symbol, tag before, tag after]: the outside weight given both."""
        s, algebra, empty = self._skeleton, self._algebra, self._empty()
        (before, after), (last, first) = self.beside(inside, outside), self._facing(inside)
        to_left, to_right = Scatter(s.lefts, algebra), Scatter(s.rights, algebra)
        follows = algebra.times(self._weights[:, None], first[s.rights])[to_left.order]
        goes_on = algebra.times(self._weights[:, None], after[s.heads])[to_right.order]
        table = np.full((s.size, s.tags, s.tags), algebra.zero)
        table[s.goal, EDGE, EDGE] = algebra.one
        for tag in range(s.tags):
            part = to_left(table[:, tag], algebra.times(before[s.heads[to_left.order], tag, None], follows))
            part = to_right(part, algebra.times(last[s.lefts[to_right.order], tag, None], goes_on))
            table[:, tag] = self._linear(part, (s.lefts, s.heads, empty[s.rights]), (s.rights, s.heads, empty[s.lefts]))
        return table

    def _empty(self) -> Array:
        return self.inside(np.full(self._skeleton.tags, self._algebra.zero))

    def _facing(self, inside: Array) -> list[Array]:
        """[symbol, tag]: the inside weight with that tag last, and with it first."""
        s, empty = self._skeleton, self._empty()
        base = np.full((s.size, s.tags), self._algebra.zero)
        np.fill_diagonal(base, inside[: s.tags])
        sides = (s.lefts, s.rights), (s.rights, s.lefts)
        return [self._linear(base, (s.heads, end, inside[rest]), (s.heads, rest, empty[end])) for rest, end in sides]

    def _unit(self, symbol: int) -> Array:
        return np.where(np.arange(self._skeleton.size) == symbol, self._algebra.one, self._algebra.zero)

    def _linear(self, base: Array, *flows: _Flow) -> Array:
        """Solves for values that flow, for each rule, to a target from a source, times a factor and its weight."""
        if self._is_dense:  # each squaring doubles the rounds that have been taken
            power, rounds = self._matrix(*flows), 1
            while not TOTAL.settled(base, base := base + power @ base) and (rounds := 2 * rounds) < TOTAL.most_rounds:
                power[power < _NEGLIGIBLE] = 0
                power = power @ power
            return base
        carried = self._carrier(*flows)
        return self._fixed_point(base, lambda values: carried(base, values))

    def _carrier(self, *flows: _Flow) -> Callable[[Array, Array], Array]:
        """Gives a function that adds to a base what one round of those flows takes from some values."""
        if self._is_dense:
            return lambda base, values: base + self._matrix(*flows) @ values
        algebra, (pairs, factors) = self._algebra, self._live(*flows)
        pairs, places = np.unique(pairs, return_inverse=True)
        joined = np.full(len(pairs), algebra.zero)
        algebra.plus.at(joined, places, factors)
        targets, sources = np.divmod(pairs, self._skeleton.size)
        scatter = Scatter(targets, algebra)
        return lambda base, values: scatter(base, algebra.times(joined[:, None], values[sources]))

    def _matrix(self, *flows: _Flow) -> Array:
        size = self._skeleton.size
        return np.bincount(*self._live(*flows), size * size).reshape(size, size)

    def _live(self, *flows: _Flow) -> tuple[Array, Array]:
        """Gives the flat index of [target, source] for each rule that carries anything, and what it multiplies by."""
        targets, sources, factors = (np.concatenate(column) for column in zip(*flows, strict=True))
        factors = self._algebra.times(factors, np.tile(self._weights, len(flows)))
        is_live = (factors != self._algebra.zero) & (targets != self._skeleton.nothing)
        return (targets * self._skeleton.size + sources)[is_live], factors[is_live]

    def _fixed_point(self, values: Array, step: Callable[[Array], Array]) -> Array:
        rounds = 0
        while not self._algebra.settled(values, new := step(values)) and rounds < self._algebra.most_rounds:
            values, rounds = new, rounds + 1
        return new
