"""The known answers in cases.toml, under every deduction system, engine and priority."""

import math
import tomllib
from decimal import Decimal
from itertools import product
from pathlib import Path

import oracle
import pytest
from searches import SCHEDULES, SHIPPED

from deduce import Grammar, Parser

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))["case"]
MORE_SYSTEMS = ["earley-fast", "left-corner"]  # not under each priority, which spares compiling their agendas

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


@pytest.fixture(
    params=[
        *product(SHIPPED, SCHEDULES),
        *product(MORE_SYSTEMS, [("python", None)]),
        *(pytest.param((rules, ("native", None)), marks=pytest.mark.slow) for rules in MORE_SYSTEMS),
    ],
    ids=lambda param: "-".join(map(str, (param[0], *param[1]))),
)
def parse(request):
    rules, (engine, priority) = request.param

    def run(case, semiring):
        grammar = Grammar.from_string(case["grammar"])
        parser = Parser(grammar, semiring=semiring, rules=rules, engine=engine, priority=priority)
        result = parser.parse(case["input"])
        assert (result.engine, result.schedule) == (engine, "agenda" if priority or engine == "python" else "sweep")
        assert result.exact
        assert result.parsed == (count_of(case) > 0)
        return result

    return run


def count_of(case):
    """TOML has no integers past 64 bits, so those are written as strings."""
    return int(case["count"]) if isinstance(case["count"], str) else case["count"]


def weight_of(case, semiring):
    return case[semiring] if semiring in case else Decimal(case[f"log_{semiring}"]).exp()


def assert_weight(result, expected):
    assert oracle.agree(result.value, expected)
    assert result.log_value == pytest.approx(oracle.log(expected), rel=0, abs=1e-9)


@every_case
def test_viterbi_gives_the_known_weight_and_a_tree_of_that_weight(case, parse):
    result = parse(case, "viterbi")
    expected = weight_of(case, "viterbi")
    assert_weight(result, expected)
    if not 0 < expected < math.inf:
        assert result.tree is None
        return
    weights = oracle.weights_of(Grammar.from_string(case["grammar"]).rules)
    assert oracle.tree_log_weight(result.tree, weights) == pytest.approx(result.log_value, rel=0, abs=1e-9)
    assert oracle.leaves(result.tree) == case["input"].split()
    if "tree" in case:
        assert str(result.tree) == case["tree"]


@every_case
def test_inside_gives_the_known_sum(case, parse):
    assert_weight(parse(case, "inside"), weight_of(case, "inside"))


@every_case
def test_counting_gives_the_known_count_exactly(case, parse):
    result = parse(case, "counting")
    assert result.value == count_of(case)
    assert type(result.value) is type(count_of(case))


@every_case
def test_boolean_is_true_when_there_is_a_parse(case, parse):
    assert parse(case, "boolean").value is (count_of(case) > 0)


@every_case
def test_the_oracle_gives_the_known_answers(case):
    grammar = Grammar.from_string(case["grammar"])
    forest = oracle.Forest(grammar.rules, grammar.start, case["input"].split())
    assert oracle.agree(forest.viterbi(), weight_of(case, "viterbi"))
    assert oracle.agree(forest.inside(), weight_of(case, "inside"))
    assert forest.count() == count_of(case)
    if "tree" in case and forest.count() == 1:
        assert forest.best_tree() == case["tree"]
