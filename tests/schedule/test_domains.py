"""The cells in which each relation can have items, compared point by point with what they should be."""

from itertools import product

import pytest

from deduce.provers.common.system import System
from deduce.rules.plan import Plan
from deduce.schedule.equations import NoSweep, axis_name
from deduce.schedule.schedule import table_domains
from deduce.search.policy import Policy

SPANS = "p(I, J) += word(_, I, J).\n"
WHOLE = "goal += p(0, N) * final(N).\n"
COUNT = "c(0) += position(0).\nc(J) += c(I) if J = I + 1.\n"
N = 6


def domains_of(rules, query=None, has_lattice=False):
    source, domains = table_domains(System(Plan.from_string(rules, query=query), None, None, Policy()), has_lattice)
    return {tensor.name: tensor for tensor in source.tensors.values()}, domains


def cells(rules, name, **options):
    """Lists a relation's cells for an input of length N, as far as a little past it on each side."""
    tensors, domains = domains_of(rules, **options)
    tensor = tensors[name]
    points = product(range(-4, N + 5), repeat=len(tensor.ordered)) if tensor in domains.cells else ()
    named = ((point, {"n": N, **dict(zip(map(axis_name, tensor.ordered), point, strict=True))}) for point in points)
    return {point for point, values in named if all(test.value(values) >= 0 for test in domains.cells[tensor])}


def spans(least, most):
    return {(i, j) for i, j in product(range(N + 1), repeat=2) if least <= j - i <= most}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", spans(1, 1)),
        ("p(I, J) += p(I, K) * p(K, J).", spans(1, N)),
        ("p(I, J) += p(I, K) * p(K, J) if J - I <= 3.", spans(1, 3)),
        ("p(I, J) += p(I, K) * p(K, J). p(I, I) += position(I).", spans(0, N)),
        ("p(J, I) += p(I, J).", spans(-1, 1)),
    ],
)
def test_what_can_be_proved_bounds_a_relation(more, expected):
    assert cells(SPANS + more + WHOLE, "p") == expected


def test_a_bound_that_widening_gave_away_is_won_back():
    assert cells(COUNT.replace("J = I + 1", "J = I + 1, J <= 9") + "goal += c(_).", "c") == {(k,) for k in range(10)}


def test_a_word_of_a_lattice_has_any_width():
    assert cells(SPANS + WHOLE, "p", has_lattice=True) == spans(1, N)


@pytest.mark.parametrize(
    ("goal", "last"), [("c(N) * final(N)", N), ("c(K) * final(N) if K = N + 2", N + 2), ("c(3)", 3)]
)
def test_what_is_needed_bounds_a_relation_that_has_no_other_end(goal, last):
    rules = f"{COUNT}goal += {goal}."
    tensors, domains = domains_of(rules)
    assert cells(rules, "c") == {(k,) for k in range(last + 1)}
    assert domains.partial == {tensors["c"]}


def test_a_relation_that_has_an_end_keeps_the_items_that_are_not_needed():
    assert cells(SPANS + "goal += p(0, 1).", "p") == spans(1, 1)


def test_a_relation_with_no_items_has_no_domain():
    assert cells(SPANS + "q(I, J) += p(I, J) if J < I.\ngoal += q(_, _).\n" + WHOLE, "q") == set()


def test_a_relation_that_nothing_bounds_is_named():
    with pytest.raises(NoSweep, match="nothing bounds the numbers in c"):
        domains_of(COUNT + "goal += c(_).")


def test_a_query_needs_all_its_answers():
    with pytest.raises(NoSweep, match="the query's answers"):
        domains_of(COUNT + "goal += c(3).", query="c(K)")
