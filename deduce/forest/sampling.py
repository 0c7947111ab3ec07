"""Derivations drawn from the posterior: from the goal down, each proof in proportion to its inside weight."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from operator import itemgetter

import numpy as np

from deduce.forest.reader import Reader
from deduce.forest.structures import StructureBuilder
from deduce.model.tree import Tree
from deduce.provers.common.chart import Node, Proof
from deduce.semirings import INSIDE
from deduce.semirings.inside import SAME_LOG
from deduce.support import clock, limits

_BYTES_FOR_A_STEP = 400
_Use = tuple[Node, int]  # a node, and a serial number that tells this use of it from the others


class _Lottery:
    """One node's proofs in order of weight, and then of content, so that every prover makes the same draws."""

    def __init__(self, reader: Reader, node: Node) -> None:
        logs, self._proof, _ = reader.chart.proofs(node)
        self._content, self._order = reader.content, np.argsort(logs)
        ordered = np.asarray(logs, float)[self._order]
        self._totals = np.cumsum(np.exp(ordered - ordered[-1:]))
        self._log_chances = ordered - ordered[-1:] - np.log(self._totals[-1:])
        self._tie_starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf) > SAME_LOG)
        self._ties: dict[int, list[Proof]] = {}

    def draw(self, chance: random.Random) -> tuple[Sequence[Node], float]:
        """The children in one proof, and the log of its chance."""
        if not len(totals := self._totals):
            return (), 0.0
        chosen = min(int(totals.searchsorted(chance.random() * totals[-1], "right")), len(totals) - 1)
        tie = int(self._tie_starts.searchsorted(chosen, "right"))
        first, past = self._tie_starts[tie - 1 : tie + 1].tolist()
        if tie not in self._ties:
            self._ties[tie] = sorted(map(self._proof, self._order[first:past].tolist()), key=self._content)
        proof: Proof = self._ties[tie][chosen - first]
        return proof.children, self._log_chances[chosen]


def sampled_leaves(reader: Reader, chance: random.Random) -> Iterator[tuple[list[Node], float]]:
    """Yields, for each draw, the nodes that have no children, as often as they are used, and its log probability.

    From the same chance, `sampled_trees` makes the same draws.
    """
    lottery = cache(lambda node: _Lottery(reader, node))
    token_drawer(reader, chance)
    while True:
        leaves, pending, log_chance = list[Node](), [reader.chart.goal], 0.0
        while pending:
            clock.check()
            limits.in_force().check_bytes(8 * (len(leaves) + len(pending)), "drawing a sample")
            children, log = lottery(node := pending.pop()).draw(chance)
            log_chance += log
            pending += reversed(children)
            leaves += [node] * (not children)
        yield leaves, log_chance


def sampled_trees(reader: Reader, chance: random.Random) -> Iterator[Tree]:
    lottery = cache(lambda node: _Lottery(reader, node))
    serials = count()  # each use of a node is drawn afresh

    def children(step: _Use) -> list[_Use]:
        clock.check()
        limits.in_force().check_bytes((step[1] - first) * _BYTES_FOR_A_STEP, "drawing a sample")
        return [(child, next(serials)) for child in lottery(step[0]).draw(chance)[0]]

    def token(step: _Use) -> str:
        assert draw_token is not None
        return draw_token(step[0])

    draw_token = token_drawer(reader, chance)
    while True:
        first = next(serials)
        root = (reader.chart.goal, first)
        drawn: dict[_Use, list[_Use]] = {}
        pending = [root]
        while pending:  # from left to right, whatever order the tree is built in
            step = pending.pop()
            drawn[step] = children(step)
            pending += reversed(drawn[step])
        builder = StructureBuilder[_Use](reader, drawn.__getitem__, itemgetter(0), draw_token and token)
        yield builder.tree(root)


def token_drawer(reader: Reader, chance: random.Random) -> Callable[[Node], str] | None:
    """Gives what draws one of a lattice's tokens that a word stands for, if any word has a choice."""
    if not reader.sentence.has_choices:
        return None
    readings, own_chance = reader.sentence.readings(INSIDE), random.Random(chance.random())

    @cache
    def choices(node: Node) -> tuple[list[str], list[float]]:
        tokens = readings(reader.chart.item(node))
        most = max(log for _, log in tokens)
        return [token for token, _ in tokens], [math.exp(log - most) for _, log in tokens]

    return lambda node: own_chance.choices(*choices(node))[0]
