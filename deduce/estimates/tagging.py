"""Runs a bigram model of tags over a sentence or a lattice, and keeps the likeliest tags on each side of each position.

It is machine code, since the few hundred calls to NumPy would take half as long as the pruned sweep that they guide.
"""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np

from deduce.estimates.sides import CONTEXTS_KEPT, Emissions
from deduce.estimates.skeleton import EDGE, Array
from deduce.machine.code import WORD, Address, Code, Counter, Integer, Variable, Vector
from deduce.machine.compiler import address_of, compiled
from deduce.provers.common.sentence import Sentence
from deduce.search.outlook import Sides
from deduce.support import clock
from deduce.support.cache import remembered

_LEAST_POSTERIOR = 1e-4  # of a tag that is worth looking at
_ARC_FIELDS = 4


class Tagging(NamedTuple):
    sides: Sides
    prefixes: Array  # by position: the log weight of all that comes before it
    log_total: float


def tagged(bigrams: Array, emissions: Emissions, sentence: Sentence, handicap: float, *, looks_right: bool) -> Tagging:
    """`bigrams` is [previous, next] and then [next, previous]. Each word before a position costs it the handicap.

    The contexts on the right are numbered after those on the left. Unless it `looks_right`, only the left are of use.
    """
    points, tags = sentence.length + 1, bigrams.shape[1]
    ends = [(0, position, position, score) for position, score in sentence.finals]
    arcs = np.array(emissions.arcs(sentence) + ends, float)
    work, prefixes = np.zeros((5, points, tags)), np.full(points + 1, -math.inf)
    work[0, 0, EDGE], prefixes[0] = 1, 0
    scores = np.full((2, points, CONTEXTS_KEPT), -math.inf)
    contexts = np.zeros(scores.shape, np.int64)
    arrays = bigrams, emissions.weights, arcs, work, prefixes, contexts, scores
    sizes = struct.pack("5qd", points, tags, len(sentence.arcs), len(ends), looks_right, handicap)
    _kernel()(sizes, struct.pack("7q", *map(address_of, arrays)))
    return Tagging(Sides(contexts[0], scores[0], contexts[1], scores[1]), prefixes[:-1], prefixes.item(-1))


@cache
def _kernel() -> Callable[[bytes, bytes], int]:
    with clock.paused():
        return compiled(remembered(("tagging",), lambda: _Tagger().text(), worth_keeping=0))


class _Arc(NamedTuple):
    emission: Address
    start: Integer
    end: Integer
    score: Vector


class _Tagger:
    """Each position has rows of weights by tag. They are scaled so that its row of `_last` sums to one."""

    def __init__(self) -> None:
        self._code = code = Code()
        sizes, arrays = code.arguments
        self._points, self._tags, self._arcs, self._finals, self._looks_right = map(sizes.integer, range(5))
        self._handicap = (sizes + 5 * WORD).vector()
        addresses = (code.address(arrays.integer(number)) for number in range(7))
        self._bigrams, self._emissions, self._listed, work, self._prefixes, self._contexts, self._scores = addresses
        rows = (work + self._points * self._tags * (number * WORD) for number in range(5))
        # Of all before a position, by the last tag or the next; and of all after it, by the same.
        self._last, self._next, self._rest_by_last, self._rest_by_next, self._merits = rows

    def text(self) -> str:
        code = self._code
        self._forward()
        total = self._backward()
        with code.loop(0, self._points - 1) as position:
            shift = self._prefix(position).vector() - self._handicap * position.as_float()
            self._keep_likeliest(0, position, self._last, self._rest_by_last, shift)
            self._keep_likeliest(1, position, self._rest_by_next, self._next, (total + shift) * -1)
        code.leave(0)
        return str(code.module)

    def _forward(self) -> None:
        code, done = self._code, Counter(self._code)
        with code.loop(0, self._points - 1) as position:
            last, following = self._row(self._last, position), self._row(self._next, position)
            total = Variable(code, [code.constant(0)])
            with self._each_tag() as tag:
                total.set([total.get()[0] + (last + tag).vector()])
            with self._each_tag() as tag:
                (last + tag).store((last + tag).vector() / total.get()[0])
            self._prefix(position).store(prefix := self._prefix(position).vector() + total.get()[0].call("log"))
            self._multiply(last, self._bigrams, following)
            with code.as_long_as(lambda: self._starts_at(done.now, position)):
                arc = self._arc(done.take())
                old, new, target = self._prefix(arc.end).vector(), prefix + arc.score, self._row(self._last, arc.end)
                self._prefix(arc.end).store(top := new.at_least(old))
                kept, added = ((log - top).call("exp") for log in (old, new))
                with self._each_tag() as tag:
                    weight = (following + tag).vector() * (arc.emission + tag).vector()
                    (target + tag).store((target + tag).vector() * kept + weight * added)

    def _backward(self) -> Vector:
        """Gives the log total in the rows' scale, and stores the true one after the prefixes."""
        code, left, top = self._code, Counter(self._code, self._arcs - 1), Variable(self._code, [self._nothing])
        with self._each_final() as (_, log):
            top.set([log.at_least(top.get()[0])])
        with self._each_final() as (position, log):
            (self._row(self._rest_by_next, position) + EDGE * WORD).store((log - top.get()[0]).call("exp"))
        with code.loop(self._points - 1, 0, -1) as position:
            target = self._row(self._rest_by_next, position)
            with code.as_long_as(lambda: self._starts_at(left.now, position)):
                arc = self._arc(left.take(-1))
                scale = (arc.score + self._prefix(position).vector() - self._prefix(arc.end).vector()).call("exp")
                rest = self._row(self._rest_by_last, arc.end)
                with self._each_tag() as tag:
                    weight = (arc.emission + tag).vector() * (rest + tag).vector()
                    (target + tag).store((target + tag).vector() + weight * scale)
            self._multiply(target, self._row(self._bigrams, self._tags), self._row(self._rest_by_last, position))
        total = _log((self._rest_by_last + EDGE * WORD).vector())
        self._prefix(self._points).store(total + top.get()[0])
        return total

    def _keep_likeliest(self, side: int, position: Integer, weights: Address, others: Address, shift: Vector) -> None:
        """A tag's merit is its weight times that of the other side. A score of minus infinity ends the list."""
        code, merits, looks_right = self._code, self._merits, self._looks_right.as_float().compare(">", 0)
        weights, others = self._row(weights, position), self._row(others, position)
        with self._each_tag() as tag:
            (merits + tag).store((weights + tag).vector() * looks_right.choose((others + tag).vector(), 1))
        first = (self._points * side + position) * (CONTEXTS_KEPT * WORD)
        kept, least = Counter(code), Variable(code, [code.constant(0)])
        with code.until(lambda: kept.now.compare(">=", CONTEXTS_KEPT)):
            chosen, best = Counter(code), Variable(code, [self._nothing])
            with self._each_tag() as tag:
                chosen.set((merit := (merits + tag).vector()).compare(">", best.get()[0]).any().choose(tag, chosen.now))
                best.set([merit.at_least(best.get()[0])])
            is_wanted = kept.now.compare("==", 0) | best.get()[0].compare(">=", least.get()[0]).any()
            with code.when(is_wanted):
                (self._contexts + first + kept.now * WORD).store(chosen.now // WORD + self._tags * side)
                (self._scores + first + kept.now * WORD).store(_log((weights + chosen.now).vector()) + shift)
                (merits + chosen.now).store(self._nothing)
                least.set([(best.get()[0] * _LEAST_POSTERIOR).at_least(least.get()[0])])
            kept.take(is_wanted.choose(1, CONTEXTS_KEPT))

    def _multiply(self, weights: Address, matrix: Address, target: Address) -> None:
        """Most words have few tags, so most of the matrix's rows are passed over."""
        with self._each_tag() as tag, self._code.when((weight := (weights + tag).vector()).compare(">", 0).any()):
            row = matrix + tag * self._tags
            with self._each_tag() as other:
                (target + other).store((target + other).vector() + (row + other).vector() * weight)

    @property
    def _nothing(self) -> Vector:
        return self._code.constant(-math.inf)

    @contextmanager
    def _each_tag(self) -> Iterator[Integer]:
        """Visits the tags' offsets in a row."""
        with self._code.loop(0, (self._tags - 1) * WORD, WORD) as offset:
            yield offset

    @contextmanager
    def _each_final(self) -> Iterator[tuple[Integer, Vector]]:
        """Visits each position at which the input can end, with the log weight of doing so."""
        with self._code.loop(self._arcs, self._arcs + self._finals - 1) as number:
            final = self._arc(number)
            yield final.end, final.score + self._prefix(final.end).vector()

    def _row(self, rows: Address, number: Integer) -> Address:
        return rows + number * self._tags * WORD

    def _prefix(self, position: Integer) -> Address:
        return self._prefixes + position * WORD

    def _starts_at(self, number: Integer, position: Integer) -> Integer:
        """Says whether there is an arc with this number, and it starts here."""
        exists = number.compare(">=", 0) & number.compare("<", self._arcs)
        return exists & self._arc(exists.choose(number, 0)).start.compare("==", position)

    def _arc(self, number: Integer) -> _Arc:
        fields = self._listed + number * (_ARC_FIELDS * WORD)
        row, start, end, score = ((fields + place * WORD).vector() for place in range(_ARC_FIELDS))
        return _Arc(self._row(self._emissions, row.as_integer()), start.as_integer(), end.as_integer(), score)


def _log(weight: Vector) -> Vector:
    return (weight + 1e-300).call("log")
