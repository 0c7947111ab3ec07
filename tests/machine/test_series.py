"""A cycle through thousands of items is summed in machine code, by a series."""

import math
from decimal import Decimal

import numpy as np
import pytest
from semirings.test_own_semirings import EXPECTATION

from deduce import Facts, Grammar, LanguageModel, Parser, Rules, Semiring
from deduce.machine import series

WALKS = "at(0) += start.\nat(B) += at(A) * step(A, B).\ngoal += at(1).\n"


@pytest.fixture
def no_python(caplog):
    yield
    assert not caplog.get_records("call")


def tangle(size, kept):
    """A ring with random steps across it. The steps from each place weigh `kept` in all."""
    chance, places = np.random.default_rng(size), np.arange(size)
    heads = np.concatenate([(places + 1) % size, *chance.integers(0, size, (3, size))])
    return np.tile(places, 4), heads, np.full(4 * size, kept / 4)


def parser(tails, heads, weights, rules=WALKS + "start.", **options):
    facts = [Facts.from_columns("step", tails, heads, weights=weights)]
    return Parser(None, rules=Rules.from_string(rules), facts=facts, **{"semiring": "inside"} | options)


def totals(*graph, **options):
    return parser(*graph, query="at(X)", **options).parse().answers.to_columns()[1].astype(float)


def matrix_of(tails, heads, weights):
    matrix = np.zeros((tails.max() + 1,) * 2)
    np.add.at(matrix, (heads, tails), weights)
    return matrix


@pytest.mark.parametrize(("size", "kept"), [(400, 0.5), (1600, 0.3), (1600, 0.98), (1600, 0.9999)])
def test_the_totals_solve_the_linear_system(no_python, size, kept):
    graph = tangle(size, kept)
    expected = np.linalg.solve(np.eye(size) - matrix_of(*graph), np.eye(size)[0])
    assert totals(*graph) == pytest.approx(expected, rel=1e-10, abs=0)


def test_expected_counts_are_those_of_the_linear_system(no_python):
    graph = tails, heads, _ = tangle(1600, 0.9)
    matrix = matrix_of(*graph)
    walks = np.linalg.inv(np.eye(1600) - matrix)
    counts = walks[tails, 0] * matrix[heads, tails] * walks[1, heads] / walks[1, 0]
    expected = {f"step({a}, {b})": count for a, b, count in zip(tails, heads, counts, strict=True)}
    assert dict(parser(*graph).forest().fact_counts()) == pytest.approx(expected | {"start": 1}, rel=1e-9, abs=0)


def test_a_system_that_is_not_linear_is_solved_too(no_python):
    graph = tangle(1600, 0.5)
    rules, matrix = WALKS + "start += 0.3.\nat(B) += at(A) * at(A) * step(A, B).", matrix_of(*graph)
    expected = start = 0.3 * np.eye(1600)[0]
    for _ in range(100):
        expected = start + matrix @ (expected + expected**2)
    assert totals(*graph, rules=rules) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("kept", [1.05, 1.0001])
def test_a_sum_that_diverges_is_infinite(no_python, kept):
    assert totals(*tangle(1600, kept)).tolist() == [math.inf] * 1600


@pytest.mark.parametrize("kept", ["1", "0.99999999"])
def test_a_sum_that_floats_cannot_give_is_not_left_to_the_series(monkeypatch, kept):
    found, summed = [], series.summed_series
    monkeypatch.setattr(series, "summed_series", lambda *given: found.append(summed(*given)) or found[-1])
    tails, heads, _ = tangle(100, 1)
    walks = totals(tails, heads, [Decimal(kept) / 4] * 400, engine="native", schedule="agenda")
    assert walks.sum() == (math.inf if kept == "1" else pytest.approx(1e8, rel=1e-7))
    assert found == [None] * len(found) != []


def test_a_users_semiring_of_pairs_gives_the_mean_length_of_a_walk(no_python):
    graph = tangle(1600, 0.9)
    walks = np.linalg.inv(np.eye(1600) - matrix_of(*graph))
    expected = walks[1, 0], walks[1] @ matrix_of(*graph) @ walks[:, 0]
    assert parser(*graph, semiring=EXPECTATION).parse().value == pytest.approx(expected, rel=1e-10, abs=0)


def test_a_users_least_costs_are_exact_and_its_star_judges_a_cycle_that_gains(no_python):
    def star(cost):
        return 0.0 if cost >= 0 else -math.inf

    costs = Semiring(zero=math.inf, one=0.0, plus=min, times=lambda a, b: a + b, weight=float, star=star)
    tails, heads, _ = tangle(1600, 1)
    graph = tails, heads, np.random.default_rng(0).integers(1, 99, len(tails))
    assert totals(*graph, semiring=costs).tolist() == totals(*graph, semiring="min-plus").tolist()
    assert totals(*tangle(300, -1), semiring=costs).tolist() == [-math.inf] * 300


def test_a_start_with_no_digits_to_spare_does_not_pass_for_divergence():
    rules = "%array start()\nat(0) += start.\nat(B) += at(A) * step(A, B).\ngoal += at(1).\n"
    made = parser(*tangle(400, 0.5), rules=rules, schedule="agenda", engine="native")
    assert made.forest(arrays={"start": np.array(-1e30)}, length=0).items()["goal"].log_inside == pytest.approx(-1e30)


def test_a_series_that_is_too_slow_is_left_to_python_with_a_note(caplog):
    places, weight = np.arange(1600), 0.499999
    graph = np.tile(places, 2), np.concatenate([(places + 1) % 1600, (places - 1) % 1600]), np.full(3200, weight)
    assert totals(*graph).sum() == pytest.approx(1 / (1 - 2 * weight), rel=1e-8)
    assert "a cycle of 1,600 items is summed in Python" in caplog.text


def test_word_by_word_a_large_cycle_has_the_values_of_a_chart():
    """That prover keeps each cycle's elimination for the next cell, and a series leaves none."""
    tails, heads, _ = tangle(120, 1)
    rules = [f"C{a} -> C{b} [0.1]" for a, b in sorted({*zip(tails.tolist(), heads.tolist(), strict=True)})]
    rules += [f"C{a} -> 'a' [{0.1 + a / 1000}] | 'b' [0.1]" for a in range(120)]
    grammar = Grammar.from_string("\n".join(["S -> C0 S [0.5] | C1 [0.5]", *rules]))
    native, python = (LanguageModel(grammar, normalize=True, engine=e).start() for e in ("native", "python"))
    for word in "ab":
        native, python = native.advance(word), python.advance(word)
    assert native.log_prefix == pytest.approx(python.log_prefix, rel=1e-9)
    assert native.entropy == pytest.approx(python.entropy, rel=1e-7)


@pytest.mark.parametrize("cost", [-1, 0, 1])
def test_a_cycle_of_negative_cost_is_found_among_many_that_only_seem_to_gain(cost):
    """Each step costs a difference of heights, so only the one that is added can make a cycle cost less than 0."""
    tails, heads, _ = tangle(3000, 1)
    heights = np.random.default_rng(0).integers(0, 10**6, 3000) / 7
    costs = heights[heads] - heights[tails] + (np.arange(len(tails)) >= 3000)
    costs[5] += cost
    found = totals(tails, heads, costs, semiring="min-plus")
    assert (found == -math.inf).tolist() == [cost < 0] * 3000
