"""Runs a bigram model of tags over a sentence or a lattice, and keeps the likeliest tags on each side of each position.

It takes the best tagging and not their sum, as the search that it guides takes the best proof. A sum would count every
way in which a lattice places one word, and so make whatever is still to parse look far too cheap.
"""

import math
from typing import NamedTuple

import numpy as np

from deduce.estimates.grounding import Array
from deduce.estimates.sides import CONTEXTS_KEPT, Emissions
from deduce.estimates.skeleton import EDGE
from deduce.machine.records import Int32, Record, Struct, Vec, poll, routine
from deduce.model.symbols import FIRST_SYMBOL
from deduce.provers.common.sentence import Sentence
from deduce.provers.compiled.columns import array_of
from deduce.search.outlook import Sides

_FAR_BEHIND = math.log(1e4)  # the best tag, so that another is not worth looking at


class TagModel(NamedTuple):
    bigrams: Array  # [previous, next], as logs
    emissions: Emissions


class Arcs(Struct):
    """An input's words in order of their starts, and its ends."""

    length: int
    codes: Vec[Int32]  # of its vocabulary
    words: Vec[Int32]  # places in that
    starts: Vec[Int32]
    ends: Vec[Int32]
    scores: Vec[float]
    finals: Vec[Int32]
    final_scores: Vec[float]

    def symbol(self, arc: int) -> int:
        return self.codes[self.words[arc]] - FIRST_SYMBOL


class Side(Struct):
    """One side of `Sides`. Its contexts are tags, and those on the right are numbered after those on the left."""

    contexts: Vec[int]
    scores: Vec[float]


class Tagger(Record):
    WORK, DOES_MOST_WORK = "tagging", True

    tags: int
    bigrams: Vec[float]  # [previous, next]
    reversed_bigrams: Vec[float]
    first_emissions: Vec[Int32]  # by row
    emitting_tags: Vec[Int32]
    emission_scores: Vec[float]
    rows: Vec[Int32]  # by symbol

    arcs: Arcs
    handicap: float
    # [position, tag]: the best score of all before it, by the last tag or the next; and of all after it, by the same.
    before_by_last: Vec[float]
    before_by_next: Vec[float]
    after_by_last: Vec[float]
    after_by_next: Vec[float]
    merits: Vec[float]

    prefixes: Vec[float]  # by position: the best score of all that comes before it
    left: Side
    right: Side

    @staticmethod
    def of(model: TagModel) -> "Tagger":
        bigrams, emissions = model
        return Tagger(
            tags=len(bigrams),
            bigrams=bigrams,
            reversed_bigrams=bigrams.T,
            first_emissions=emissions.firsts,
            emitting_tags=emissions.tags,
            emission_scores=emissions.scores,
            rows=emissions.rows,
        )

    def read(self, sentence: Sentence) -> None:
        arcs, columns = self.arcs, sentence.columns
        arcs.length = sentence.length
        arcs.codes.borrow(columns.codes)
        arcs.words.borrow(columns.words)
        arcs.starts.borrow(array_of(columns.starts))
        arcs.ends.borrow(array_of(columns.ends))
        arcs.scores.borrow(columns.scores)
        arcs.finals.borrow([position for position, _ in sentence.finals])
        arcs.final_scores.borrow([score for _, score in sentence.finals])

    def sides(self) -> Sides:
        columns = self.left.contexts, self.left.scores, self.right.contexts, self.right.scores
        return Sides(*(np.reshape(column.array(), (-1, CONTEXTS_KEPT)) for column in columns))

    @routine
    def tag(self, handicap: float, looks_right: bool) -> float:
        """Gives the best total, which the scores on the right are divided by. Each word costs the handicap.

        Unless it `looks_right`, only the contexts on the left are of use.
        """
        points, self.handicap = self.arcs.length + 1, handicap
        self._forward()
        self._backward()
        total = self.after_by_last[EDGE]
        self._make_room(self.left, points)
        self._make_room(self.right, points)
        self.merits.stretch(self.tags)
        for position in range(points):
            row = position * self.tags
            for tag in range(self.tags):
                self.merits[tag] = self.before_by_last[row + tag] + (
                    self.after_by_last[row + tag] if looks_right else 0
                )
            self._keep_likeliest(self.left, position, self.before_by_last, 0, 0.0)
            for tag in range(self.tags):
                self.merits[tag] = self.before_by_next[row + tag] + self.after_by_next[row + tag]
            self._keep_likeliest(self.right, position, self.after_by_next, self.tags, total)
        return total

    def lag(self, arc: int) -> float:
        """Says how far the best path through an arc is behind the best of all."""
        arcs, best, row = self.arcs, -math.inf, self._row(arc)
        for emission in range(self.first_emissions[row], self.first_emissions[row + 1]):
            tag = self.emitting_tags[emission]
            before = self.before_by_next[arcs.starts[arc] * self.tags + tag]
            after = self.after_by_last[arcs.ends[arc] * self.tags + tag]
            best = max(best, before + self.emission_scores[emission] + after)
        return self.after_by_last[EDGE] - (best + arcs.scores[arc] - self.handicap)

    def _row(self, arc: int) -> int:
        return self.rows[symbol] if (symbol := self.arcs.symbol(arc)) < len(self.rows) else 0

    def _forward(self) -> None:
        arcs, arc = self.arcs, 0
        self._clear(self.before_by_last)
        self._clear(self.before_by_next)
        self.prefixes.clear()
        self.before_by_last[EDGE] = 0.0
        for position in range(arcs.length + 1):
            self.prefixes.append(self._follow(position, self.before_by_last, self.bigrams, self.before_by_next))
            while arc < len(arcs.starts) and arcs.starts[arc] == position:
                self._emit(arc, self.before_by_next, position, self.before_by_last, arcs.ends[arc])
                arc += 1

    def _backward(self) -> None:
        arcs, arc = self.arcs, len(self.arcs.starts) - 1
        self._clear(self.after_by_last)
        self._clear(self.after_by_next)
        for final in range(len(arcs.finals)):
            self.after_by_next[arcs.finals[final] * self.tags + EDGE] = arcs.final_scores[final]
        for position in range(arcs.length, -1, -1):
            while arc >= 0 and arcs.starts[arc] == position:
                self._emit(arc, self.after_by_last, arcs.ends[arc], self.after_by_next, position)
                arc -= 1
            self._follow(position, self.after_by_next, self.reversed_bigrams, self.after_by_last)

    def _clear(self, table: Vec[float]) -> None:
        table.stretch((self.arcs.length + 1) * self.tags)
        for place in range(len(table)):
            table[place] = -math.inf

    def _make_room(self, side: Side, points: int) -> None:
        side.contexts.stretch(points * CONTEXTS_KEPT)
        side.scores.stretch(points * CONTEXTS_KEPT)

    def _emit(self, arc: int, source: Vec[float], near: int, target: Vec[float], far: int) -> None:
        row, score = self._row(arc), self.arcs.scores[arc] - self.handicap
        for emission in range(self.first_emissions[row], self.first_emissions[row + 1]):
            tag = self.emitting_tags[emission]
            offered = source[near * self.tags + tag] + self.emission_scores[emission] + score
            target[far * self.tags + tag] = max(target[far * self.tags + tag], offered)
        poll(4)

    def _follow(self, position: int, source: Vec[float], bigrams: Vec[float], target: Vec[float]) -> float:
        """Takes one bigram. Most words have few tags, so most rows are passed over. Gives the source's best score."""
        row, tags, best = position * self.tags, self.tags, -math.inf
        for tag in range(tags):
            if (score := source[row + tag]) > -math.inf:
                best = max(best, score)
                for other in range(tags):
                    target[row + other] = max(target[row + other], score + bigrams[tag * tags + other])
        poll(tags)
        return best

    def _keep_likeliest(self, side: Side, position: int, scores: Vec[float], first_context: int, total: float) -> None:
        least = -math.inf
        for place in range(position * CONTEXTS_KEPT, (position + 1) * CONTEXTS_KEPT):
            side.contexts[place], side.scores[place] = 0, -math.inf
        for place in range(position * CONTEXTS_KEPT, (position + 1) * CONTEXTS_KEPT):
            chosen, best = -1, least
            for tag in range(self.tags):
                if self.merits[tag] > best:
                    chosen, best = tag, self.merits[tag]
            if chosen < 0:
                break
            side.contexts[place] = first_context + chosen
            side.scores[place] = scores[position * self.tags + chosen] - total
            self.merits[chosen], least = -math.inf, max(least, best - _FAR_BEHIND)
