"""Facts that are given as columns mean what their text does. Rules and facts in memory go wherever paths do."""

import math
import operator
import pickle
from array import array
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deduce import DeduceError, Distribution, Facts, Grammar, Parser, Rules, Semiring, explore, train
from deduce.cluster.shipment import Shipment
from deduce.rules.plan import Plan
from deduce.support.cache import not_storing
from deduce.tools.comparison import describe

PATHS = Rules.from_string("%facts edge(From, To)\npath(A, B) += edge(A, B).\npath(A, C) += path(A, B) * edge(B, C).")


def plan_of(*facts):
    return Plan.load(PATHS, facts, "path(X, Y)")


def answers(*facts, query="path(X, Y)"):
    return dict(Parser(None, rules=PATHS, facts=facts, query=query, semiring="min-plus").parse().answers)


INTEGERS = st.integers(-(10**9), 10**9)
STRINGS = st.text('a7"\\ ,).#%e\u0301é“\t\u2028', max_size=3)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
EXACT = st.sampled_from([Decimal("1e-400"), Decimal("1e400"), Decimal("0.10"), Fraction(1, 3), 2**70 + 1, 2, 0.5])


@st.composite
def columns(draw):
    length = draw(st.integers(0, 6))

    def column(*kinds):
        values = draw(st.lists(draw(st.sampled_from(kinds)), min_size=length, max_size=length))
        container = draw(st.sampled_from([list, tuple, np.array, lambda values: list(np.array(values))]))
        return container(values) if len(set(map(type, values))) < 2 else values

    tails, heads = (column(INTEGERS, STRINGS, INTEGERS | STRINGS) for _ in range(2))
    return tails, heads, column(FLOATS, st.integers(), FLOATS | INTEGERS, EXACT) if draw(st.booleans()) else None


@given(columns())
def test_columns_mean_what_their_text_does(drawn):
    tails, heads, weights = drawn
    facts = Facts.from_columns("edge", tails, heads, weights=weights)
    ours, theirs = plan_of(facts), plan_of(Facts(facts.text, facts.file))
    assert ours.facts == theirs.facts
    for one, other in zip(ours.fact_tables, theirs.fact_tables, strict=True):
        assert (one.columns, one.constants, one.weights) == (other.columns, other.constants, other.weights)
        assert list(map(str, one.decimals())) == list(map(str, other.decimals()))
    assert pickle.loads(pickle.dumps(facts)) == facts
    assert pickle.loads(pickle.dumps(ours)).facts == ours.facts


@pytest.mark.parametrize("kind", [list, np.array, lambda values: np.array(values, ">u2"), lambda v: array("q", v)])
def test_shortest_paths(kind):
    edges = Facts.from_columns("edge", kind([0, 1, 0]), kind([1, 2, 2]), weights=kind([1, 2, 7]))
    assert edges.text == "edge(0, 1) += 1.\nedge(1, 2) += 2.\nedge(0, 2) += 7.\n"
    assert answers(edges) == {"path(0, 1)": 1, "path(0, 2)": 3, "path(1, 2)": 2}


def test_weights_are_as_written(tmp_path):
    facts = Facts.from_columns("w", ["a", 'b"', "a", 4], weights=np.array([0.1, 5e-324, 0.2, -1e300]))
    assert facts.weights == {'w("a")': Decimal("0.3"), 'w("b\\"")': Decimal("5e-324"), "w(4)": Decimal("-1e300")}
    facts.save(tmp_path / "w.facts")
    assert Facts.load(tmp_path / "w.facts").weights == facts.weights
    assert Facts.from_columns("w", range(2)).text == "w(0).\nw(1).\n"


def test_what_is_given_is_copied():
    tails, heads, weights = np.array([1], np.int32), ["a"], np.array([0.5])
    facts = Facts.from_columns("edge", tails, heads, weights=weights)
    tails[0], heads[0], weights[0] = 2, "b", 0.25
    assert facts.text == 'edge(1, "a") += 0.5.\n'


def test_equal_columns_are_equal_facts_with_one_digest():
    one, same = Facts.from_columns("edge", [1], ["a"]), Facts.from_columns("edge", np.array([1]), np.array(["a"]))
    others = [Facts.from_columns("edge", [tail], [head]) for tail, head in [(2, "a"), (1, "b"), (1, 0)]]
    others += [Facts.from_columns("edge", [1], ["a"], weights=[weight]) for weight in (1, 2)]
    others += [Facts.from_string(f"edge(1, {head}).") for head in (1, 2)]
    assert len({one, same, *others}) == len({plan_of(facts).digest for facts in (one, same, *others)}) == 8


def test_a_pickle_that_has_only_text_opens():
    facts = Facts.__new__(Facts)
    facts.__setstate__({"text": "edge(1, 2).", "file": "<facts>"})
    assert facts == Facts.from_string("edge(1, 2).")


def test_new_edges_reuse_the_plan_and_make_neither_text_nor_facts():
    old, new = (Facts.from_columns("edge", np.arange(n), np.arange(n) + n, weights=np.ones(n)) for n in (50, 70))
    first, second = plan_of(old), plan_of(new)
    assert second.dynamic is first.dynamic
    assert second.digest != first.digest
    assert second.relations_of_facts == {second.fact_tables[0].relation}
    assert "facts" not in vars(second)
    assert "text" not in vars(new)


def test_facts_of_a_derived_relation():
    edges = Facts.from_columns("edge", [1], [2], weights=[1])
    for count in 1, 20:
        paths = Facts.from_columns("path", range(10, 10 + count), [1] * count, weights=[5] * count)
        assert answers(edges, paths, query="path(10, Y)") == {"path(10, 1)": 5, "path(10, 2)": 6}


@pytest.mark.parametrize(
    ("arguments", "weights", "message"),
    [
        (("Edge", [1]), None, "'Edge' is not the name of a relation"),
        (("e(1). f", [1]), None, "is not the name of a relation"),
        (([1], [2]), None, "expected the name of a relation, before its columns, not list"),
        (("e",), [1], "need a column for each argument"),
        (("e", [1, 2], [1]), None, "column 2 of e has length 1, but column 1 has length 2"),
        (("e", [1]), [], "the column of weights of e has length 0, but column 1 has length 1"),
        (("e", "ab"), None, "column 1 of e must be an array or a list, not str"),
        (("e", {1, 2}), None, "must be an array or a list, not set"),
        (("e", [1]), 0.5, "the column of weights of e must be an array or a list, not float"),
        (("e", np.zeros((2, 2), int)), None, "must have one axis, but its shape is (2, 2)"),
        (("e", [1], np.array([2.0])), None, "column 2 of e has 2.0 at index 0: an argument must be an integer or a"),
        (("e", ["a", math.nan]), None, "has nan at index 1"),
        (("e", [1, True]), None, "has True at index 1"),
        (("e", np.array([True])), None, "has True at index 0"),
        (("e", [[1]]), None, "has [1] at index 0"),
        (("e", np.array([b"a"])), None, "has b'a' at index 0"),
        (("e", np.array([1], "M8[ns]")), None, "has dates or times"),
        (("e", np.ma.array([1, 2], mask=[0, 1])), None, "has a masked entry at index 1"),
        (("e", np.array([1, 2**32 + 1])), None, "has 4294967297 at index 1: integers must lie within ±1,000,000,000"),
        (("e", [-(10**9) - 1]), None, "integers must lie within"),
        (("e", [10**5000]), None, "has 1.000e+5000 at index 0"),
        (("e", ["a", "b\nc"]), None, "at index 1: a string in a fact must be text, on one line"),
        (("e", ["\ud800"]), None, "must be text"),
        (("e", [1, 2]), np.array([1, np.nan]), "has nan at index 1: the weight 'nan' is not a finite number"),
        (("e", [1]), [math.inf], "is not a finite number; for no fact, leave the row out"),
        (("e", [1]), np.array([-np.inf], np.float32), "is not a finite number"),
        (("e", [1]), [Decimal("1e10000")], "is outside 1e-9999 to 1e9999"),
        (("e", [1]), ["0.5"], "a weight must be a number"),
        (("e", [1]), np.array([1j]), "a weight must be a number"),
    ],
)
def test_bad_columns_are_refused(arguments, weights, message):
    with pytest.raises(DeduceError) as caught:
        Facts.from_columns(*arguments, weights=weights)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (Facts.from_columns("egde", [1], [2]), "<columns of egde>:1:1: error: no rule reads egde\n    egde(1, 2)."),
        (Facts.from_columns("edge", [1]), "<columns of edge>:1:1: error: edge takes 2 arguments, not 1"),
        (Facts.from_columns("edge", [1, 2], [2, 3], weights=[1, -1]), ":2:15: error: the weight -1 is negative"),
    ],
)
def test_a_mistake_is_shown_in_its_row(facts, message):
    with pytest.raises(DeduceError) as caught:
        Parser(None, rules=PATHS, facts=[facts], query="path(X, Y)")
    assert message in str(caught.value)


def test_a_distribution_takes_facts():
    rules = Rules.from_string("%array x(A)\n%facts bonus(A)\ngoal += x(A) * bonus(A).")

    def made(facts):
        return Distribution(rules, {"x": np.log([1.0, 2.0])}, 0, facts=[facts], engine="python")

    for weight in 3, 4:
        found = made(Facts.from_columns("bonus", [0, 1], weights=[1, weight]))
        assert found.log_partition == pytest.approx(math.log(1 + 2 * weight))
    assert made(Facts.from_string("bonus(1).")).log_partition == pytest.approx(math.log(2))


def test_columns_are_trained():
    rules = Rules.from_string("%sum a(_) = 1\ngoal += a(W) * word(W, 0, 1).")
    *_, last = train(None, ["x", "y", "y", "y"], rules=rules, facts=[Facts.from_columns("a", ["y", "x"])], iterations=2)
    assert list(map(float, last.facts.weights.values())) == pytest.approx([0.75, 0.25])


def test_a_shipment_has_rules_and_facts_from_memory():
    parser = Parser(None, rules=PATHS, facts=[Facts.from_columns("edge", [1], [2], weights=[0.5])], query="path(X, Y)")
    shipment = pickle.loads(pickle.dumps(Shipment.of(parser, "python", (), once=False)))
    assert Parser(None, **shipment.options).parse().answers == {"path(1, 2)": 0.5}


def test_rules_in_memory_go_by_their_name():
    rules, grammar = Rules.load("earley"), Grammar.from_string("S -> 'a' [1]")
    assert "rules earley" in explore(Parser(grammar, rules=rules), "a")
    assert describe({"rules": rules}) == "earley"
    with pytest.raises(DeduceError, match=r"^earley reads a grammar"):
        Parser(None, rules=rules)


@pytest.mark.parametrize("again", ["", 'edge("n7", "n8") += 1.'], ids=["once", "twice"])
def test_a_large_table_has_the_entropy_and_counts_of_its_paths(again):
    """Each of 1,000 steps forks in two. One that is written again forks in three."""
    names = [f"n{k}" for k in range(1001)]
    tables = [Facts.from_columns(name, names[:-1][::-1], names[1:][::-1]) for name in ("edge", "other")]
    rules = 'at("n0").\nat(B) += at(A) * edge(A, B).\nat(B) += at(A) * other(A, B).\ngoal += at("n1000").'
    forest = Parser(None, rules=Rules.from_string(rules), facts=[*tables, Facts.from_string(again)]).forest()
    assert forest.entropy() == pytest.approx(999 + math.log2(3 if again else 2))
    counts = forest.fact_counts()
    assert (counts['edge("n7", "n8")'], counts['other("n8", "n9")']) == pytest.approx((2 / 3 if again else 0.5, 0.5))


def test_answers_come_with_the_numbers_in_their_strings_in_order():
    names = ["a", "a1b", "a2", "a02x", "a10", "a!", "b"]
    found = answers(Facts.from_columns("edge", ["x"] * 7, names[::-1]))
    assert [text.split('"')[3] for text in found] == ["a1b", "a2", "a02x", "a10", "a!", "a", "b"]


@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize("semiring", ["inside", "counting"])
def test_a_large_table_that_is_negated_stays_in_columns_with_its_rows_of_weight_zero(engine, semiring):
    chance = np.random.default_rng(0)
    (tails, heads), weights = chance.integers(0, 60, (2, 1500)), chance.choice([0, 0.25, 0.5], 1500)
    rules = Rules.from_string("one_way(A) += edge(A, B) if not edge(B, A).\ngoal += one_way(_).")
    facts = [Facts.from_columns("edge", tails, heads, weights=weights)]
    parser = Parser(None, rules=rules, facts=facts, semiring=semiring, engine=engine)
    written = set(zip(tails, heads, strict=True))
    kept = [weight for a, b, weight in zip(tails, heads, weights, strict=True) if weight and (b, a) not in written]
    assert parser.system.is_in_columns
    assert parser.parse().value == pytest.approx(sum(kept) if semiring == "inside" else len(kept))
    shares = np.array(kept) / sum(kept)
    assert parser.forest().entropy() == pytest.approx(-shares @ np.log2(shares))
    assert sum(parser.forest().fact_counts().values()) == pytest.approx(1)


def own_semiring(weight):
    return Semiring(zero=0.0, one=1.0, plus=operator.add, times=operator.mul, weight=weight)


@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize("places", [60, 10**6], ids=["some twice", "all distinct"])
def test_a_large_table_stays_in_columns_under_a_users_semiring(engine, places):
    chance = np.random.default_rng(0)
    tails, heads = chance.integers(0, places, (2, 1500)).tolist()
    heads, weights = [f"n{head}" for head in heads], chance.choice([0, -0.25, 0.5], 1500).tolist()
    semiring = own_semiring(lambda weight, fact: (len(fact[0]) + fact[1] % 3 + len(fact[2])) / weight)
    rules = Rules.from_string("end(B) += edge(_, B) if not edge(0, B).\ngoal += end(_).")
    facts = [Facts.from_columns("edge", tails, heads, weights=weights)]
    parser = Parser(None, rules=rules, facts=facts, semiring=semiring, engine=engine)
    rows = list(zip(tails, heads, weights, strict=True))
    barred = {head for tail, head, _ in rows if tail == 0}
    expected = sum((4 + a % 3 + len(b)) / weight for a, b, weight in rows if weight and b not in barred)
    assert parser.system.is_in_columns
    assert (parser.parse().engine, parser.parse().value) == (engine, pytest.approx(expected))
    with pytest.raises(DeduceError, match=r"need positive weights, but the semiring keeps one of -0\.25"):
        parser.forest().entropy()


def test_a_users_weight_that_fails_on_a_large_table_is_named():
    facts = [Facts.from_columns("edge", range(1500), range(1, 1501), weights=[1.0] * 1499 + [-2.0])]
    with pytest.raises(DeduceError, match=r"weight\(-2\.0\) failed: ValueError"):
        Parser(None, rules=PATHS, facts=facts, query="path(0, B)", semiring=own_semiring(math.sqrt))


@pytest.mark.parametrize("again", ["", 'follows("w0", "w1") += 0.5.'])
def test_a_sweep_reads_a_large_table_without_making_its_facts(again):
    words = [f"w{k}" for k in range(40)]
    weights = np.random.default_rng(0).uniform(size=(40, 40))
    table = Facts.from_columns("follows", [a for a in words for _ in words], words * 40, weights=weights.ravel())
    rules = """
        at(W, 1) += word(W, 0, 1).
        at(W, J) += at(V, I) * follows(V, W) * word(W, I, J).
        goal += at(_, N) * final(N).
    """
    with not_storing():
        facts = [table, Facts.from_string(again)]
        parser = Parser(None, rules=Rules.from_string(rules), facts=facts, semiring="inside")
        result = parser.parse("w0 w1 w7 w0 w1")
    total = (weights[0, 1] + 0.5 * bool(again)) ** 2 * weights[1, 7] * weights[7, 0]
    assert (result.storage, result.value) == ("tables", pytest.approx(total))
    assert ("facts" in vars(parser.system)) == bool(again)
    counts = {'follows("w0", "w1")': 2, 'follows("w1", "w7")': 1, 'follows("w7", "w0")': 1}
    assert parser.forest("w0 w1 w7 w0 w1").fact_counts() == pytest.approx(counts)
