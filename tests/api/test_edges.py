"""Numbers at the edges: cycles near weight one, weights across the float range, and forests that must add up."""

import math
from decimal import Decimal

import pytest
from every_prover import CheckedParser, on_every_prover

from deduce import DeduceError, Grammar, train
from deduce.model.weights import WIDE

CRITICAL = "S -> E 'a' [1]\nE -> E E [0.5] | [0.5]"
NEAR_ONE = "S -> A [3.999999999996] | 'a' [1e-12]\nA -> S [0.25]"
WIDE_CYCLE = "S -> A [3e9000] | 'a' [0.5]\nA -> B [2e-9000]\nB -> S [{}]"


def parse(grammar, sentence, **options):
    return CheckedParser(Grammar.from_string(grammar), **options).parse(sentence)


def squaring(weight, times=70):
    rules = [f"A{k} -> A{k + 1} A{k + 1} [1]" for k in range(times)]
    return "\n".join(["S -> A0 'a' [1]", *rules, f"A{times} -> [{weight}]"])


@on_every_prover
@pytest.mark.parametrize(
    ("grammar", "total"),
    [
        (NEAR_ONE, 1),
        ("S -> A [0.5] | B [0.499999999999] | 'a' [1e-12]\nA -> S [1]\nB -> S [1]", 1),
        ("S -> E 'a' [1]\nE -> F [3.999999999996] | [1e-12]\nF -> E [0.25]", 1),
        ("S -> E 'a' [1]\nE -> F [3.999999999996] | E E [1.6e-13] | [1e-12]\nF -> E [0.25]", 1.25),
        ("S -> S E [3.999999999996] | 'a' [1e-12]\nE -> [0.25]", 1),
        (WIDE_CYCLE.format("0.9999/6"), 5000),
        (WIDE_CYCLE.format("1/6"), math.inf),
        ("S -> A [3] | 'a' [0.5]\nA -> S [1/3]", math.inf),
        ("S -> 'a' [0.5] | B 'b' [1]\nB -> A [3.999999999996] | 'a' [1e-12]\nA -> B [0.25]", 0.5),
    ],
)
def test_a_sum_near_the_edge_has_nine_digits(prover, grammar, total):
    result = parse(grammar, "a", semiring="inside", **prover)
    assert (result.value, result.exact) == (pytest.approx(total, rel=1e-9), True)


@on_every_prover
def test_so_has_all_that_is_read_from_its_forest(prover):
    result = parse(NEAR_ONE, "a", semiring="inside", marginals=True, rule_counts=True, entropy=True, **prover)
    assert result.marginals == pytest.approx({("S", 0, 1): 1e12, ("A", 0, 1): 1e12}, rel=1e-9)
    assert sorted(result.rule_counts.values()) == pytest.approx([1, 1e12, 1e12], rel=1e-9)
    assert result.entropy == pytest.approx(math.log2(1e12 * math.e), rel=1e-5)  # of a geometric distribution


def test_and_so_has_the_normal_form():
    assert [rule.weight for rule in Grammar.from_string(NEAR_ONE).to_cnf().rules] == [pytest.approx(1, rel=1e-9)]


@on_every_prover
@pytest.mark.parametrize(
    ("grammar", "best"),
    [
        ("S -> S [1.0000000000008] | 'a' [0.5]", 0.5),
        ("S -> S [1.000000000002] | 'a' [0.5]", math.inf),
        ("S -> S [1.00000000001] | 'a' [1e-9000]", math.inf),
        ("S -> A [2.0000000000016] | 'a' [0.5]\nA -> S [0.5]", 0.5),
        (WIDE_CYCLE.format("1/6"), 0.5),
        (WIDE_CYCLE.format("1.000001/6"), math.inf),
    ],
)
def test_provers_agree_on_whether_a_cycle_gains(prover, grammar, best):
    result = parse(grammar, "a", **prover)
    assert result.value == pytest.approx(best, rel=1e-9)
    if best < math.inf:
        assert str(result.tree) == "(S a)"
        listed = parse(grammar, "a", kbest=3, **prover).kbest
        assert len({str(tree) for _, tree in listed}) == 3


@on_every_prover
def test_a_cycle_of_large_costs_that_sum_to_zero_is_not_negative(prover):
    grammar = "S -> A [1000000.1] | 'a' [1]\nA -> B [0.2]\nB -> S [-1000000.3]"
    for semiring in "min-plus", "max-plus":
        result = parse(grammar, "a", semiring=semiring, **prover)
        assert (result.value, str(result.tree)) == (pytest.approx(1), "(S a)")


@on_every_prover
def test_a_critical_grammar_has_infinite_entropy(prover):
    result = parse(CRITICAL, "a", semiring="inside", entropy=True, **prover)
    assert (result.value, result.entropy) == (pytest.approx(1), math.inf)


def test_and_cannot_be_trained():
    with pytest.raises(DeduceError, match="the grammar is critical"):
        list(train(Grammar.from_string(CRITICAL), ["a"]))


@pytest.mark.parametrize("weight", [2, 0.5])
def test_a_normal_form_past_the_range_is_refused(weight):
    with pytest.raises(DeduceError, match="past the range"):
        Grammar.from_string(squaring(weight)).to_cnf()


@on_every_prover
@pytest.mark.parametrize("semiring", ["viterbi", "inside"])
@pytest.mark.parametrize(("weight", "times"), [(2, 70), (0.5, 70), (0.5, 1100), (2, 1100)])
def test_so_is_a_value_past_the_range(prover, semiring, weight, times):
    result = parse(squaring(weight, times), "a", semiring=semiring, **prover)
    assert (result.parsed, result.exact) == (False, False)
    assert "past the range" in result.reason


@on_every_prover
def test_a_weight_within_the_range_is_given(prover):
    value = parse(squaring(0.1, 30), "a", semiring="inside", **prover).value
    assert abs(value.scaleb(2**30, WIDE) - 1) < Decimal("1e-4")


@on_every_prover
@pytest.mark.parametrize("scale", ["e-4343", "e4343", "e-1"])
def test_an_entropy_keeps_its_digits_at_any_scale(prover, scale):
    grammar = f"S -> S T [1] | 'go' [1]\nT -> A [1] | B [1]\nA -> 'a' [1{scale}]\nB -> 'a' [3{scale}]"
    result = parse(grammar, "go" + " a" * 400, semiring="inside", entropy=True, **prover)
    assert result.entropy == pytest.approx(400 * (2 - 0.75 * math.log2(3)), rel=1e-7)


@on_every_prover
def test_a_tiny_entropy_is_not_rounded_away(prover):
    result = parse("S -> A [0.3] | B [3e-21]\nA -> 'a' [1]\nB -> 'a' [1]", "a", entropy=True, **prover)
    assert result.entropy == pytest.approx(1e-20 * math.log2(1e20 * math.e), rel=1e-9, abs=0)


@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize(
    ("facts", "weights"),
    [
        ('f("x") += 0.5. f("x") += 0.5. f(X) += 0 * g(X, _). g("x", 1).', [0.5, 0.5]),
        ('f("x") += 0.5. f(X) += 1 * g(X, _). g("x", 1) += 0.2. g("x", 1) += 0.1. g("x", 2) += 2.', [2, 0.5, 0.2, 0.1]),
    ],
)
def test_a_count_a_list_and_an_entropy_agree(tmp_path, engine, facts, weights):
    rules = "%tree p(L, I, J)\np(A, I, J) += f(A) * word(_, I, J).\ngoal += p(_, 0, 1) * p(_, 1, N) * final(N).\n"
    (tmp_path / "own.rules").write_text(rules + facts)
    options = {"semiring": "counting", "kbest": 50, "entropy": True, "marginals": True, "engine": engine}
    result = CheckedParser(None, rules=tmp_path / "own.rules", **options).parse("a b")
    products = sorted((a * b for a in weights for b in weights), reverse=True)
    assert result.value == len(products)
    assert [math.exp(log) for log, _ in result.kbest] == pytest.approx(products)
    assert {str(tree) for _, tree in result.kbest} == {"(goal (x a) (x b))"}
    assert result.entropy == pytest.approx(-sum(w / sum(products) * math.log2(w / sum(products)) for w in products))
    assert dict(result.marginals) == pytest.approx({("x", 0, 1): 1, ("x", 1, 2): 1})
