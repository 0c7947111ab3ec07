"""Every deduction system, engine, priority and semiring against the brute-force oracle."""

import math
from decimal import Decimal

import oracle
import pytest
from every_prover import CheckedParser
from hypothesis import HealthCheck, assume, given, settings
from random_grammars import examples
from searches import SCHEDULES, SHIPPED

from deduce import Grammar

pytestmark = pytest.mark.slow

every_configuration = pytest.mark.parametrize(
    "options",
    [
        pytest.param({"rules": rules, "engine": engine, "priority": priority}, id=f"{rules}-{engine}-{priority}")
        for rules in SHIPPED
        for engine, priority in SCHEDULES
    ],
)


def draws(number):
    """Each test and configuration has a seed of its own, so together they see thousands of grammars."""
    return settings(max_examples=number, suppress_health_check=[HealthCheck.too_slow])


def parse(example, semiring, **options):
    return CheckedParser(Grammar.from_string(example.text), semiring=semiring, **options).parse(example.sentence)


def assert_value(result, expected):
    assert result.exact
    assert result.parsed == (expected > 0)
    assert oracle.agree(result.value, expected)
    assert result.log_value == pytest.approx(oracle.log(expected), rel=0, abs=1e-9)


def assert_float_unless_out_of_range(result):
    if abs(result.log_value) < 700:
        assert isinstance(result.value, float)
    elif 750 < abs(result.log_value) < math.inf:
        assert isinstance(result.value, Decimal)


@every_configuration
@draws(80)
@given(example=examples())
def test_viterbi_finds_the_best_tree_and_its_weight(options, example):
    forest = example.forest()
    expected = forest.viterbi()
    assume(expected is not None)
    result = parse(example, "viterbi", **options)
    assert_value(result, expected)
    assert_float_unless_out_of_range(result)
    if not 0 < expected < math.inf:
        assert result.tree is None
        return
    assert result.tree.label == example.start
    assert oracle.leaves(result.tree) == example.sentence
    weight = oracle.tree_log_weight(result.tree, oracle.weights_of(example.rules))
    assert weight == pytest.approx(result.log_value, rel=0, abs=1e-9)
    if (unique := forest.best_tree()) is not None:
        assert str(result.tree) == unique


@every_configuration
@draws(80)
@given(example=examples())
def test_inside_sums_the_weights_of_all_trees(options, example):
    expected = example.forest().inside()
    assume(expected is not None)
    result = parse(example, "inside", **options)
    assert_value(result, expected)
    assert_float_unless_out_of_range(result)
    assert result.tree is None


@every_configuration
@draws(50)
@given(example=examples())
def test_counting_gives_the_exact_number_of_trees(options, example):
    expected = example.forest().count()
    result = parse(example, "counting", **options)
    assert_value(result, expected)
    assert result.value == expected
    assert type(result.value) is type(expected)


@every_configuration
@draws(20)
@given(example=examples())
def test_boolean_says_whether_there_is_a_tree(options, example):
    result = parse(example, "boolean", **options)
    assert result.value is result.parsed is example.forest().parsed


@pytest.mark.parametrize("rules", SHIPPED)
@draws(50)
@given(example=examples())
def test_engines_break_ties_alike(rules, example):
    python, native = (parse(example, "viterbi", rules=rules, engine=engine) for engine in ("python", "native"))
    assert str(python.tree) == str(native.tree)


@every_configuration
@pytest.mark.parametrize(("weight", "expected"), [("0.5", 1), ("0.500001", math.inf)])
def test_inside_is_right_at_the_edge_of_divergence_where_the_oracle_is_unsure(options, weight, expected):
    grammar = Grammar.from_string(f"S -> S S [0.5] | [{weight}]")
    assert oracle.agree(CheckedParser(grammar, semiring="inside", **options).parse([]).value, expected, "1e-7")
