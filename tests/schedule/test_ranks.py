"""The order in which items are finished, checked against every instance of the rules on a short input."""

from itertools import product

import pytest

from deduce.provers.common.system import System
from deduce.rules.plan import Plan
from deduce.schedule.ranks import Cycle, Ranked, finished_in, order
from deduce.schedule.schedule import table_domains
from deduce.search.policy import Policy

WORDS = "p(I, J) += word(_, I, J).\ngoal += p(_, _).\n"
N = 4
ORDERED = {
    "by width": WORDS + "p(I, J) += p(I, K) * p(K, J).",
    "from the right": WORDS + "p(I, J) += word(_, I, K) * p(K, J).",
    "from wide to narrow": "p(0, N) += final(N).\np(I, J) += p(I, K) * word(_, J, K) if I <= J.\ngoal += p(_, _).",
    "with offsets": WORDS + "q(K, J) += p(I, J) if K = I - 1.\np(I, J) += q(I, J) * position(I).",
    "within one rank": WORDS + "q(I, J) += p(I, J).\np(I, J) += q(I, K) * q(K, J).",
    "by two ranks": WORDS + "p(I, J) += p(I, K) * word(_, K, J).\np(I, J) += p(K, _) * word(_, K, I) * position(J).",
    "round a ring": WORDS
    + "".join(
        f"r{k}(I, J) += p(I, J).\nr{k}(I, J) += r{(k + 1) % 13}(I, K) * r{(k + 7) % 13}(K, J).\n" for k in range(13)
    )
    + "goal += r0(_, _).",
}


def ordered(rules):
    source, domains = table_domains(System(Plan.from_string(rules), None, None, Policy()), has_lattice=False)
    equations = domains.pruned(source.equations)
    return equations, domains, order([tensor for tensor in domains.cells if tensor.is_derived], equations, domains)


def moment(steps, access, values):
    """Says when an item is finished: the place of each step that holds it, and its rank there."""
    place, step = next((place, step) for place, step in enumerate(steps) if access.tensor in finished_in(step))
    if not isinstance(step, Ranked):
        return (place,)
    return place, access.placed(step.forms[access.tensor]).value(values), *moment(step.steps, access, values)


@pytest.mark.parametrize("name", ORDERED)
def test_every_body_is_finished_before_its_head(name):
    equations, domains, steps = ordered(ORDERED[name])
    checked = 0
    for equation in equations:
        tests, body = domains.tests(equation), [access for access in equation.body if access.tensor.is_derived]
        for point in product(range(-1, N + 2), repeat=len(equation.variables)) if body else ():
            values = {
                "n": N,
                "least_n": N,
                "m1": 1,
                "m2": 1,
                "m3": 1,
                **dict(zip(equation.variables, point, strict=True)),
            }
            if all(test.value(values) >= 0 for test in tests):
                assert all(moment(steps, access, values) < moment(steps, equation.head, values) for access in body)
                checked += 1
    assert checked > N


def test_a_parser_goes_by_width():
    (loop,) = (step for step in ordered(ORDERED["by width"])[2] if isinstance(step, Ranked))
    assert list(map(str, loop.forms.values())) == ["#1 - #0"]


@pytest.mark.parametrize(
    "cycle",
    [
        "p(I, J) += p(I, J).",
        "p(J, I) += p(I, J).",
        "q(I, K) += p(I, J) * position(K) if K = J + 1.\np(I, K) += q(I, J) * position(K) if K = J - 1.",
    ],
)
def test_items_that_need_themselves_have_no_order(cycle):
    with pytest.raises(Cycle) as raised:
        ordered(WORDS + cycle)
    assert not raised.value.gave_up
