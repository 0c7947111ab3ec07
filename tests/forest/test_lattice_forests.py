"""A lattice's count, k-best list, marginals, samples and entropy are all of the same derivations."""

import math
from collections import Counter

import pytest
from every_prover import CheckedParser, on_every_prover
from hypothesis import given, settings
from random_lattices import lattices, log
from searches import close_to, every_engine, every_shipped_system

from deduce import Grammar, Lattice, Rules
from deduce.provers.sweep.kernel import Task
from deduce.provers.sweep.loops.nest import For
from deduce.search.policy import Purpose
from deduce.semirings import INSIDE

PAIRS = Grammar.from_string("S -> S S [0.25] | 'a' [0.5] | 'b' [0.25]")
SENTENCES = CheckedParser(PAIRS, unk="a", engine="python")


def derivations_of_paths(drawn):
    paths = [(list(words), log(weight)) for words, weight in drawn.paths() if words]
    return [(score + own, tree) for words, score in paths for own, tree in SENTENCES.forest(words).derivations()]


def by_text(derivations):
    return sorted(((str(tree), score) for score, tree in derivations))


@pytest.mark.slow_for(rules=["earley", "bottom-up"])
@on_every_prover
@every_shipped_system
@settings(max_examples=15)
@given(drawn=lattices(["a", "b", "okapi", None]))
def test_a_derivation_is_a_path_with_a_parse_of_it(prover, rules, drawn):
    expected = derivations_of_paths(drawn)
    options = {"kbest": len(expected) + 1, "entropy": True, "marginals": True, "unk": "a"}
    result = CheckedParser(PAIRS, rules=rules, semiring="counting", **prover, **options).parse(drawn.lattice())
    assert result.value == len(expected) == len(result.kbest)
    assert by_text(result.kbest) == [(text, close_to(score)) for text, score in by_text(expected)]
    assert [score for score, _ in result.kbest] == close_to(sorted((score for score, _ in expected), reverse=True))
    weights = [math.exp(score - result.kbest[0].log_value) for score, _ in expected]
    chances = [weight / sum(weights) for weight in weights]
    assert result.entropy == close_to(-sum(p * math.log2(p) for p in chances if p))
    nodes = sum(p * str(tree).count("(") for p, (_, tree) in zip(chances, expected, strict=True))
    assert sum(result.marginals.values()) == close_to(nodes)


@every_engine
def test_paths_that_only_empty_arcs_tell_apart_are_never_all_listed(engine):
    arcs = [(k, k + 1, None, p) for k in range(2000) for p in (1e-300, 3e-300)]
    lattice = Lattice.from_arcs([*arcs, (2000, 2001, "a")])
    result = CheckedParser(PAIRS, engine=engine, kbest=3, entropy=True).parse(lattice)
    assert [result.log_value - score for score, _ in result.kbest] == pytest.approx([0, math.log(3), math.log(3)])
    assert result.entropy == pytest.approx(2000 * (2 - 0.75 * math.log2(3)), rel=1e-7)


def test_listing_paths_keeps_to_the_limit_on_memory():
    arcs = [(i, j, None) for i in range(90) for j in range(i + 1, 90)]
    result = CheckedParser(PAIRS, kbest=2, max_memory=1).parse(Lattice.from_arcs([*arcs, (89, 90, "a")]))
    assert (result.parsed, result.exact) == (True, False)
    assert "while listing the lattice's paths" in result.reason


@every_engine
def test_tokens_that_are_read_as_one_word_are_each_drawn(engine):
    lattice = Lattice.from_arcs([(0, 1, "okapi", 0.4), (0, 1, "zebra", 0.3), (0, 1, "zebra", 0.3)])
    forest = CheckedParser(PAIRS, unk="a", engine=engine).forest(lattice)
    assert [str(tree) for tree in forest] == ["(S okapi)", "(S zebra)", "(S zebra)"]
    drawn = Counter(map(str, forest.sample(1000, seed=1)))
    assert drawn == {"(S okapi)": pytest.approx(400, abs=60), "(S zebra)": pytest.approx(600, abs=60)}


def test_the_backward_pass_follows_the_arcs_and_tries_no_pair_of_states():
    def depth(statement):
        own = sum(isinstance(scope, For) for scope in getattr(statement, "scopes", ()))
        return own + max(map(depth, getattr(statement, "body", getattr(statement, "terms", ()))), default=0)

    rules = Rules.from_string("at(0).\nat(J) += at(I) * word(_, I, J).\ngoal += at(N) * final(N).")
    lattice = Lattice.from_arcs([(0, 1, "a", 0.25), (1, 2, "b"), (0, 2, "c", 0.25)])
    job = CheckedParser(None, rules=rules, engine="native").job(lattice)
    assert job.forest().entropy() == pytest.approx(1)
    chart = job.reader(INSIDE, Purpose.USES).chart.compiled
    assert max(map(depth, chart.run_for(Task.OUTSIDE, chart.encoding).nest.backward)) == 1
