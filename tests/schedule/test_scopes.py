"""The loops made from some tests visit exactly the points that pass them, each once."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from deduce.provers.sweep.loops.nest import For, If, Let
from deduce.provers.sweep.loops.scopes import Context, loops
from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, Role, Tensor
from deduce.schedule.forms import Form, equal

NAMES = "IJK"
I, J, K, N = map(Form.of, [*NAMES, "n"])  # noqa: E741
HEAD = Tensor("head", (), Role.RELATION)
DOMAINS = Domains(("n",), (N,), {HEAD: ()})
IN_THE_INPUT = tuple(test for name in (I, J, K) for test in (name, N - name))

forms = st.builds(
    lambda coefficients, constant: Form.sum(zip(coefficients, (I, J, K, N), strict=True), constant),
    st.tuples(*[st.sampled_from([0, 0, 1, -1, 1, -1, 2])] * 4),
    st.integers(-3, 3),
)


def scopes_of(tests, order, unequal=()):
    equation = Equation("rule", Access(HEAD, ()), (), (*IN_THE_INPUT, *tests), tuple(unequal))
    return loops(Context((N,)), DOMAINS, equation, order).scopes()


def visits(scopes, values):
    if not scopes:
        yield tuple(values[name] for name in NAMES)
        return
    match scopes[0]:
        case For(name, firsts, lasts):
            first = min(max(form.value(values) for form in group) for group in firsts)
            last = max(min(form.value(values) for form in group) for group in lasts)
            turns = [{name: turn} for turn in range(first, last + 1)]
        case Let(name, value):
            turns = [{name: value.value(values)}]
        case If(tests, unequal):
            turns = [{}] if passes(tests, unequal, values) else []
    for turn in turns:
        yield from visits(scopes[1:], values | turn)


def passes(tests, unequal, values):
    return all(test.value(values) >= 0 for test in tests) and all(form.value(values) for form in unequal)


@settings(max_examples=200)
@given(st.lists(forms, max_size=3), st.lists(forms, max_size=1), st.lists(forms, max_size=1), st.permutations(NAMES))
def test_any_tests_in_any_order(tests, zeros, unequal, order):
    tests = [*tests, *(test for zero in zeros for test in equal(zero, Form()))]
    scopes = scopes_of(tests, order, unequal)
    for n in 0, 1, 4:
        points = product(range(n + 1), repeat=3)
        expected = [p for p in points if passes(tests, unequal, {"n": n, **dict(zip(NAMES, p, strict=True))})]
        assert sorted(visits(scopes, {"n": n})) == expected


def test_an_order_among_positions_becomes_bounds_and_needs_no_test_inside():
    scopes = scopes_of([K - I - 1, J - K - 1], "IJK")
    assert scopes[-1] == For("K", ((I + 1,),), ((J - 1,),))
    assert [type(scope) for scope in scopes[-3:]] == [For, For, For]


def test_a_variable_that_others_settle_needs_no_loop():
    assert Let("K", I + J) in scopes_of(equal(K, I + J), "IJK")
