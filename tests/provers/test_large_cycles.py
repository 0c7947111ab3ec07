"""Cycles of many labels over one span are swept, by sparse elimination."""

import operator
import random

import pytest
from every_prover import CheckedParser

from deduce import Grammar, Semiring
from deduce.schedule.elimination import elimination_of

REAL = Semiring(zero=0.0, one=1.0, plus=operator.add, times=operator.mul, weight=float, star=lambda x: 1 / (1 - x))


def tangled(size, seed):
    """A ring of unary rules, with a few others across it."""
    chance, lines = random.Random(seed), ["C0 -> C0 C1 [0.05]"]
    for label in range(size):
        others = {(label + 1) % size, *chance.sample(range(size), chance.choice([0, 0, 1, 2]))}
        lines += [f"C{label} -> C{other} [{chance.uniform(0.05, 0.25):.3f}]" for other in sorted(others)]
        lines += [f"C{label} -> '{word}' [{chance.uniform(0.05, 0.1):.3f}]" for word in "ab" if chance.random() < 0.5]
    return Grammar.from_string("\n".join(lines))


@pytest.mark.slow
@pytest.mark.parametrize("semiring", ["viterbi", "inside", "counting", REAL], ids=["best", "total", "count", "own"])
@pytest.mark.parametrize("size", [3, 9, 40])
def test_a_sparse_cycle_has_the_values_of_the_reference(size, semiring):
    grammar = tangled(size, size)
    swept, reference = (CheckedParser(grammar, semiring=semiring, engine=engine) for engine in ("native", "python"))
    for sentence in "a", "b a", "a b b":
        found, expected = swept.parse(sentence), reference.parse(sentence)
        assert (found.storage, found.parsed, found.tree) == ("rows", True, expected.tree)
        assert found.value == pytest.approx(expected.value, rel=1e-9, abs=0)


def test_the_backward_pass_takes_it_in_reverse():
    swept, reference = (CheckedParser(tangled(30, 1), engine=e).forest("a b a") for e in ("native", "python"))
    assert dict(swept.marginals()) == pytest.approx(dict(reference.marginals()), rel=1e-9)
    assert swept.rule_counts() == pytest.approx(reference.rule_counts(), rel=1e-9)


def test_a_ring_of_thousands_keeps_the_sweep():
    size = 3000
    ring = [f"C{k} -> C{(k + 1) % size} [0.5] | 'a' [0.25]" for k in range(size)]
    result = CheckedParser(Grammar.from_string("\n".join(ring)), semiring="inside", engine="native").parse("a")
    assert (result.storage, result.value) == ("rows", pytest.approx(0.5))


def test_a_star_fills_nothing():
    """Its centre would join every pair of the others, if that went first."""
    edges = [edge for tip in range(1, 50) for edge in ((0, tip), (tip, 0))]
    found = elimination_of(range(50), edges)
    assert found.order.index(0) >= 48
    assert len(found.entries) == len(edges)
