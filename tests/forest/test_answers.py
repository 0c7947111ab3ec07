"""A query's answers, as a mapping and as columns."""

import pickle
from decimal import Decimal

import numpy as np
import pytest
from every_prover import on_every_prover
from scipy.sparse import csgraph, csr_array

from deduce import Facts, Parser, Rules

PATHS = Rules.from_string("path(A, B) += edge(A, B).\npath(A, C) += path(A, B) * edge(B, C).")
COPY = Rules.from_string("copy(A, B) += fact(A, B).")


def answers(rules, facts, query, **options):
    facts = Facts.from_string(facts) if isinstance(facts, str) else facts
    return Parser(None, rules=rules, facts=[facts], query=query, **options).parse().answers


def listed(found):
    variables, values = found.to_columns()
    return list(zip(*(column.tolist() for column in (*variables, values)), strict=True))


@pytest.mark.parametrize(("edges", "options"), [(40, {"engine": "python"}), (1200, {})])
def test_all_shortest_paths_are_those_that_scipy_finds(edges, options):
    chance, size = np.random.default_rng(0), 60
    tails, heads = np.divmod(chance.choice(size * size, edges, replace=False), size)
    costs = chance.integers(1, 9, edges)
    roads = Facts.from_columns("edge", tails, heads, weights=costs)
    (starts, ends), values = answers(PATHS, roads, "path(X, Y)", semiring="min-plus", **options).to_columns()
    found = np.full((size, size), np.inf)
    found[starts, ends] = values
    np.fill_diagonal(found, 0)
    assert np.array_equal(found, csgraph.dijkstra(csr_array((costs, (tails, heads)), (size, size))))


@on_every_prover
def test_columns_and_texts_are_in_one_order_with_numbers_first(prover):
    facts = 'fact("b10", 1) += 0.1. fact("b9", 1) += 0.2. fact(10, 2) += 0.3. fact(-2, 1) += 0.4. fact(9, 7) += 0.5.'
    found = answers(COPY, facts, "copy(X, Y)", **prover)
    assert listed(found) == [(-2, 1, 0.4), (9, 7, 0.5), (10, 2, 0.3), ("b9", 1, 0.2), ("b10", 1, 0.1)]
    assert list(found) == ["copy(-2, 1)", "copy(9, 7)", "copy(10, 2)", 'copy("b9", 1)', 'copy("b10", 1)']
    assert pickle.loads(pickle.dumps(found)) == dict(found)


@pytest.mark.parametrize("prover", [{"engine": "python"}, {"engine": "native", "schedule": "agenda"}])
@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("copy(X, X)", [(3, 1)]),
        ("copy(3, Y)", [(3, 1), (4, 2)]),
        ("copy(f(Y, g(X)), _)", [("a", 5, 6, 1)]),
        ("copy(T, 6)", [('f("a", g(5))', 1)]),
        ("copy(3, 4)", [(2,)]),
        ("copy(X, 0)", []),
    ],
)
def test_there_is_a_column_for_each_variable(query, rows, prover):
    facts = 'fact(3, 3). fact(3, 4) += 0.5. fact(3, 4) += 0.5. fact(f("a", g(5)), 6).'
    assert listed(answers(COPY, facts, query, semiring="counting", **prover)) == rows


@on_every_prover
@pytest.mark.parametrize(
    ("semiring", "weights", "values"),
    [
        ("inside", ["0.1", "1e-30", "7"], [0.1, 1e-30, 7.0]),
        ("viterbi", ["0.25", "1e-400", "3e400"], [0.25, Decimal("1e-400"), Decimal("3e400")]),
        ("max-plus", ["0.1", "-2", "0"], [0.1, -2.0, 0.0]),
        ("boolean", ["0.1", "2", "1"], [True] * 3),
    ],
)
def test_values_are_shown_as_a_result_shows_its_own(semiring, weights, values, prover):
    facts = " ".join(f"fact({k}, 0) += {weight}." for k, weight in enumerate(weights))
    found = answers(COPY, facts, "copy(X, 0)", semiring=semiring, **prover)
    assert found.to_columns()[1].tolist() == list(found.values()) == values


def test_values_of_every_size_have_no_more_digits_than_their_logs_hold():
    chance = np.random.default_rng(0)
    weights = [float(f"{a}e{b}") for a, b in zip(chance.integers(1, 9999, 2000), range(-1000, 1000), strict=True)]
    weights = [weight for weight in weights if 1e-300 < weight < 1e300] * 2
    facts = [Facts.from_columns("fact", range(len(weights)), range(len(weights)), weights=weights)]
    result = Parser(None, rules=COPY, facts=facts, query="copy(A, B)", semiring="inside").parse()
    assert (result.engine, result.answers.to_columns()[1].tolist()) == ("native", weights)
