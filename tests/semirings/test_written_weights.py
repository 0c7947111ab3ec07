"""What a written weight means is for the semiring to say."""

import json
import math
import random
import re
from itertools import pairwise

import numpy as np
import pytest
from every_prover import CheckedParser, on_every_prover
from scipy.sparse.csgraph import NegativeCycleError, csgraph_from_dense, shortest_path

from deduce import DeduceError, Grammar, Lattice, Parser, Rules, Semiring
from deduce.semirings import SEMIRINGS

COST = Semiring(
    zero=math.inf,
    one=0.0,
    plus=min,
    times=lambda a, b: a + b,
    weight=lambda w: w,
    star=lambda cost: 0.0 if cost >= 0 else -math.inf,
)
PATHS = """
%facts edge(From, To)
reach(0).
reach(To) += reach(From) * edge(From, To).
"""
both_sums = pytest.mark.parametrize(("semiring", "sign"), [("min-plus", 1), ("max-plus", -1)])


@pytest.fixture
def run(tmp_path):
    def run(rules, sentence="", *, facts=None, grammar=None, **options):
        (tmp_path / "own.rules").write_text(rules)
        if facts is not None:
            (tmp_path / "own.facts").write_text(facts)
            options["facts"] = [tmp_path / "own.facts"]
        return CheckedParser(grammar, rules=tmp_path / "own.rules", **options).parse(sentence)

    return run


@pytest.mark.parametrize("semiring", [COST, "min-plus"])
@pytest.mark.parametrize(
    ("rules", "cost"),
    [
        ('e("a") += 0. e("b") += 5. goal += e(_).', 0),
        ('x("a") += 1. goal += 2 * 3 * x("a").', 6),
        ('x("a") += 2 * 3 * 0. goal += x("a").', 5),
        ('s("a"). e("a") += 5. goal += s(X) * e(X).', 5),
        ('s("a"). s(X) += s(X) * e(X). e("a") += 5. goal += s(X) * e(X).', 5),
        ("".join(f"s({k}). " for k in range(12)) + "s(X) += s(X) * e(X). e(3) += 5. goal += s(X) * e(X).", 5),
        ('e("a") += 7. e("a") += -2. goal += e(_).', -2),
        ('e("a") += 0. goal += 4 if e(_).', 4),
    ],
)
def test_costs_are_taken_as_written(run, rules, cost, semiring):
    assert run(rules, semiring=semiring).value == cost


def test_each_constant_reaches_a_semiring_once(run):
    seen = []
    noting = Semiring(zero=None, one=1, plus=lambda a, b: a or b, times=max, weight=lambda w: seen.append(w) or 1)
    run("a += 0.1. b. c += 0 * -3. goal += 0.1234567890123456 * 7 * a * b * c.", semiring=noting)
    assert sorted(seen) == [-3, 0, 0.1, 0.1234567890123456, 7]


def test_a_zero_that_a_semiring_has_no_value_for_is_no_fact(run):
    bits = Semiring(zero=math.inf, one=0.0, plus=min, times=lambda a, b: a + b, weight=lambda w: -math.log2(w))
    assert run("e(1) += 0. e(2) += 1/8. goal += e(_).", semiring=bits).value == 3
    assert not run("e(1) += 0. goal += e(_).", semiring=bits).parsed
    with pytest.raises(DeduceError, match=r"weight\(-1.0\) failed"):
        run("goal += -1.", semiring=bits)


def test_a_posterior_is_refused_over_weights_that_have_no_log():
    result = CheckedParser(Grammar.from_string("S -> 'a' [0]"), semiring=COST, marginals=True).parse("a")
    assert (result.value, result.marginals) == (0, None)
    assert "need positive weights" in result.reason


@pytest.mark.parametrize("semiring", ["viterbi", "inside", "counting", "boolean"])
def test_a_negative_weight_is_refused_at_its_place(run, semiring):
    with pytest.raises(DeduceError, match="2:14: error: the weight -1 is negative"):
        run("goal += e.\ne += 2 * 0 * -1.", semiring=semiring)


@pytest.mark.parametrize(
    "use", [Parser, Grammar.normalized, Grammar.to_cnf, Grammar.to_nltk, lambda g: CheckedParser(g, semiring="boolean")]
)
@pytest.mark.parametrize(
    ("text", "place"), [("S -> 'a' [-0.5]", "1:10"), ("S -> a ; -0.5", "1:8"), ("S -> 'a' [0.5] | 'a' [-0.5]", "1:22")]
)
def test_a_grammars_negative_weight_is_refused_by_what_reads_probabilities(text, place, use):
    grammar = Grammar.from_string(text, file="g.pcfg")
    with pytest.raises(DeduceError, match=f"^g.pcfg:{place}: error: the weight -0.5 is negative"):
        use(grammar)
    assert CheckedParser(grammar, semiring="min-plus").parse("a").value == -0.5


def test_a_rule_that_is_written_twice_gives_the_semiring_both_weights():
    grammar = Grammar.from_string("S -> 'a' [0.25] | 'a' [0.5] | 'b' [0.25]")
    semirings = "min-plus", "max-plus", COST, "viterbi", "counting"
    assert [CheckedParser(grammar, semiring=s).parse("a").value for s in semirings] == [0.25, 0.5, 0.25, 0.75, 1]


def test_a_rule_with_no_weight_in_a_grammar_has_the_weight_one():
    assert CheckedParser(Grammar.from_string("S -> A 'b' A\nA -> 'a'"), semiring="min-plus").parse("a b a").value == 3


def test_a_weight_past_a_float_is_refused(run):
    with pytest.raises(DeduceError, match="1:9: error: min-plus takes 0, and weights of a size"):
        run("goal += 1e400.", semiring="min-plus")


def test_a_fact_of_weight_zero_switches_no_default_on(run, tmp_path):
    (tmp_path / "forbid.facts").write_text('substitute("a", "b") += 0.')
    assert CheckedParser(None, rules="edit-distance", facts=[tmp_path / "forbid.facts"]).parse("a / b").value == 0.25
    (tmp_path / "arcs.facts").write_text('arc("a", "b") += 0.')
    assert not CheckedParser(None, rules="eisner", facts=[tmp_path / "arcs.facts"]).parse("a b").parsed
    rules = "goal += word(W, 0, 1) if not lexical(_, W)."
    grammar = Grammar.from_string("S -> 'a' [0] | 'b' [1]")
    assert [run(rules, word, grammar=grammar).parsed for word in "abc"] == [False, False, True]


def graphs():
    """Yields the costs of random graphs, and SciPy's distances from node 0."""
    chance = random.Random(0)
    for trial in range(16):
        size = chance.randint(2, 25)
        heights = [chance.randint(0, 40) / 10 for _ in range(size)]
        costs = np.full((size, size), np.inf)
        # The ring puts every cycle within reach. Heights make edges negative, and leave a cycle's sum as it was.
        for a, b in [(k, (k + 1) % size) for k in range(size)] + [chance.sample(range(size), 2) for _ in heights * 2]:
            base = chance.choice([0, 0, 1, 2.5, -3 * (trial % 4 == 0)])
            costs[a, b] = round(base + heights[a] - heights[b], 1)
        try:
            tenths = csgraph_from_dense(np.round(costs * 10), null_value=np.inf)
            yield costs, shortest_path(tenths, method="BF", indices=0) / 10
        except NegativeCycleError:
            yield costs, np.full(size, -np.inf)


@both_sums
def test_distances_are_scipys(run, semiring, sign):
    assert {distances[0] for _, distances in graphs()} == {0, -np.inf}
    for costs, distances in graphs():
        facts = "".join(f"edge({a}, {b}) += {sign * costs[a, b]}.\n" for a, b in np.argwhere(costs < np.inf))
        result = run(PATHS, facts=facts, query="reach(X)", semiring=semiring, engine="python")
        assert result.answers == pytest.approx({f"reach({k})": sign * d for k, d in enumerate(distances)}, abs=1e-12)


@on_every_prover
@both_sums
def test_a_graph_of_unary_rules_has_a_shortest_path_for_its_tree(prover, semiring, sign):
    for costs, distances in graphs():
        rules = [f"N{b} -> N{a} [{sign * costs[a, b]}]" for a, b in np.argwhere(costs < np.inf)]
        grammar, last = Grammar.from_string("\n".join([*rules, "N0 -> 'a' [0]"])), len(costs) - 1
        result = CheckedParser(grammar, start=f"N{last}", semiring=semiring, **prover).parse("a")
        assert result.value == pytest.approx(sign * distances[last], abs=1e-12)
        if distances[last] > -np.inf:
            path = [int(node) for node in reversed(re.findall(r"\d+", str(result.tree)))]
            assert sum(costs[edge] for edge in pairwise(path)) == pytest.approx(distances[last], abs=1e-12)


@on_every_prover
def test_sums_give_trees_and_the_k_best(prover):
    grammar = Grammar.from_string("S -> S S [2] | A [0] | S A [1.5]\nA -> 'a' [0.25]")
    flat, nested = "(S (S (A a)) (A a))", "(S (S (A a)) (S (A a)))"
    least = CheckedParser(grammar, semiring="min-plus", kbest=5, **prover).parse("a a")
    assert (least.value, str(least.tree), least.exact) == (2, flat, True)
    assert [(log, str(tree)) for log, tree in least.kbest] == [(-2, flat), (-2.5, nested)]
    most = CheckedParser(grammar, semiring="max-plus", kbest=5, **prover).parse("a a")
    assert (most.value, str(most.tree)) == (2.5, nested)
    assert [(log, str(tree)) for log, tree in most.kbest] == [(2.5, nested), (2, flat)]


def test_sums_are_shown_as_written(deduce):
    files = {"g.pcfg": "S -> A [-1] | 'a' [3]\nA -> 'a' [0.5]"}
    arguments = "g.pcfg", "a", "--semiring", "min-plus"
    done = deduce("parse", *arguments, "--kbest", "2", files=files)
    assert done.stdout.endswith("value -0.5\n\nbest derivations, with their values:\n  -0.5  (S (A a))\n  3  (S a)\n")
    assert not done.stderr
    record = json.loads(deduce("parse", *arguments, "--kbest", "2", "--format", "json").stdout)
    assert [derivation["value"] for derivation in record["kbest"]] == [-0.5, 3]
    proof = CheckedParser(Grammar.from_string(files["g.pcfg"]), semiring="min-plus").explain("a")
    assert 'unary("S", "A")   -1' in proof


def test_a_posterior_weighs_each_proof_by_its_score():
    grammar = Grammar.from_string("S -> A [0] | B [2]\nA -> 'a' [0]\nB -> 'a' [0]")
    marginals = CheckedParser(grammar, semiring="min-plus", marginals=True).parse("a").marginals
    assert marginals["B", 0, 1] == pytest.approx(1 / (1 + math.e**2))


def test_a_lattices_costs_are_added():
    lattice = Lattice.from_string("0 1 a 3\n0 1 b 1\n1 0.5\n")
    result = CheckedParser(Grammar.from_string("S -> 'a' [0] | 'b' [4]"), semiring="min-plus").parse(lattice)
    assert (result.value, result.words) == (3.5, ["a"])


def test_no_proof_is_the_semirings_zero():
    grammar = Grammar.from_string("S -> 'a' [0]")
    assert [CheckedParser(grammar, semiring=s).parse("a a").value for s in ("min-plus", "max-plus")] == [
        math.inf,
        -math.inf,
    ]


def test_an_arrays_entry_is_a_log_except_in_a_sum():
    rules = Rules.from_string("%array entry(Start)\ngoal += entry(0).")
    parsers = {name: Parser(None, rules=rules, semiring=name, engine="python") for name in SEMIRINGS}
    shown = {name: parser.parse(arrays={"entry": np.array([-2.0])}, length=0).value for name, parser in parsers.items()}
    probability = pytest.approx(math.exp(-2))
    assert shown == {"viterbi": probability, "inside": probability, "counting": 1, "boolean": True} | dict.fromkeys(
        ["min-plus", "max-plus"], -2
    )
    no_fact = {"entry": np.array([-math.inf])}
    assert not any(parser.parse(arrays=no_fact, length=0).parsed for parser in parsers.values())
