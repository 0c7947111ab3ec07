"""A Hypothesis strategy for small, awkward lattices, and their paths by brute force."""

import math
from collections import namedtuple
from fractions import Fraction
from typing import NamedTuple

from hypothesis import strategies as st

from deduce.lattice import Lattice

PROBABILITIES = [Fraction(p) for p in ["1/2", "3/10", "1", "7/100", "9/10", "2", "1e-200", "1/4", "0"]]


class RandomLattice(NamedTuple):
    arcs: list  # (from, to, word or None, probability)
    finals: dict
    start: int

    def lattice(self):
        return Lattice.from_arcs(self.arcs, finals=self.finals, start=self.start)

    def paths(self):
        """The words and exact probability of each complete path whose probability is not 0."""
        complete, pending = [], [(self.start, (), Fraction(1))]
        while pending:
            state, words, so_far = pending.pop()
            if self.finals.get(state):
                complete.append((words, so_far * self.finals[state]))
            for start, end, word, probability in self.arcs:
                if start == state and probability:
                    pending.append((end, (*words, word) if word else words, so_far * probability))
        return complete

    def openfst(self, transducer=False):
        rows = [(s, e, *["x"] * transducer, word or "<eps>", _cost(p)) for s, e, word, p in self.arcs]
        rows += [(state, _cost(p)) for state, p in self.finals.items()]
        rows.sort(key=lambda row: row[0] != self.start)
        return "".join("\t".join(map(str, row)) + "\n" for row in rows)

    def slf(self):
        """SLF has one end node, so each final state has an empty link to a new one."""
        end = 1 + max(self.start, *self.finals, *(state for arc in self.arcs for state in arc[:2]))
        links = [*self.arcs, *((state, end, None, p) for state, p in self.finals.items())]
        lines = [f"J={j} S={s} E={e} W={word or '!NULL'} a={log(p)}" for j, (s, e, word, p) in enumerate(links)]
        return "\n".join([f"start={self.start} end={end}", *lines]) + "\n"


def log(probability):
    """The natural log of a fraction of any size."""
    return math.log(probability.numerator) - math.log(probability.denominator) if probability else -math.inf


def _cost(probability):
    return -log(probability) if probability else "Infinity"


@st.composite
def lattices(draw, words=("a", "b"), most_states=6, sentence=()):
    """Acyclic lattices with a complete path, empty and parallel arcs, dead ends, and states in any order.

    If a sentence is given, one path spells it.
    """
    labels = st.sampled_from([*words, None])
    weights, positive = st.sampled_from(PROBABILITIES), st.sampled_from(PROBABILITIES[:-1])
    spine = list(sentence) or draw(st.lists(labels, max_size=most_states - 1))
    size = draw(st.integers(len(spine) + 1, max(most_states, len(spine) + 1)))
    states = draw(st.lists(st.integers(0, 99), min_size=size, max_size=size, unique=True))
    path = [states[i] for i in sorted(draw(st.permutations(range(size)))[: len(spine) + 1])]
    arcs = [(path[i], path[i + 1], word, draw(positive)) for i, word in enumerate(spine)]
    for _ in range(draw(st.integers(0, 2 * (size - 1)))):
        start = draw(st.integers(0, size - 2))
        arcs.append((states[start], states[draw(st.integers(start + 1, size - 1))], draw(labels), draw(weights)))
    finals = draw(st.dictionaries(st.sampled_from(states), weights, max_size=2)) | {path[-1]: draw(positive)}
    return RandomLattice(draw(st.permutations(arcs)), finals, path[0])


ArcFact = namedtuple("ArcFact", "word start end score value")


def arcs_of(facts):
    """Gives the columns of a lattice's facts as rows."""
    words, values = map(facts.vocabulary.__getitem__, facts.words), list(facts.values)
    return list(map(ArcFact, words, facts.starts.tolist(), facts.ends.tolist(), facts.scores.tolist(), values))
