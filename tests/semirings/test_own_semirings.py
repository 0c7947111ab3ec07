"""The user's own semiring, over floats and over other values."""

import functools
import json
import math
import operator
from collections import Counter
from fractions import Fraction

import forest_oracle as brute
import numpy as np
import oracle
import pytest
from every_prover import PROVERS
from forest.test_forest import ATTACHMENT, SENTENCE
from forest.test_random_forests import SYSTEMS, draws, near
from hypothesis import assume, given
from random_grammars import examples

from deduce import DeduceError, Grammar, Lattice, Parser, Semiring, check_semiring


def changed(semiring, **changes):
    return Semiring(**vars(semiring) | changes)


TROPICAL = Semiring(
    zero=math.inf,
    one=0,
    plus=min,
    times=operator.add,
    weight=lambda w: -math.log(w),
    star=lambda cost: 0.0 if cost >= -1e-12 else -math.inf,
    log=operator.neg,
)
MAX_MIN = Semiring(zero=0.0, one=math.inf, plus=max, times=min, weight=float, star=lambda _: math.inf)
REAL = Semiring(zero=0.0, one=1.0, plus=operator.add, times=operator.mul, weight=float, star=lambda x: 1 / (1 - x))
NO_STAR = changed(REAL, star=None)
EXACT = changed(REAL, zero=Fraction(0), one=Fraction(1), weight=lambda w: Fraction(str(w)))
WEIGHTS_USED = Semiring(
    zero=None,
    one=frozenset(),
    plus=lambda a, b: b if a is None else a | b,
    times=operator.or_,
    weight=lambda w: frozenset([w]),
    star=lambda a: a,
)
# The total weight, and that times the expected number of rules.
EXPECTATION = Semiring(
    zero=(0.0, 0.0),
    one=(1.0, 0.0),
    plus=lambda a, b: (a[0] + b[0], a[1] + b[1]),
    times=lambda a, b: (a[0] * b[0], a[0] * b[1] + a[1] * b[0]),
    weight=lambda w: (w, w),
    star=lambda a: (1 / (1 - a[0]), a[1] / (1 - a[0]) ** 2),
)
ARRAYS = Semiring(
    zero=np.zeros(2),
    one=np.ones(2),
    plus=np.add,
    times=np.multiply,
    weight=lambda w: np.array([w, w / 2]),
    star=REAL.star,
)
# How many trees have each number of rules.
SIZES = Semiring(
    zero=Counter(),
    one=Counter({0: 1}),
    plus=operator.add,
    times=lambda a, b: sum((Counter({i + j: m * n}) for i, m in a.items() for j, n in b.items()), Counter()),
    weight=lambda _: Counter({1: 1}),
)

LINEAR = "S -> A [0.5] | 'a' [0.25]\nA -> S [0.5]"
NON_LINEAR = "S -> E 'a' [1]\nE -> E E [0.25] | [0.75]"
UNUSED_CYCLES = "S -> 'a' [0.5] | X 'b' [0.25] | E 'b' [0.25]\nX -> X [1] | 'a' [1]\nE -> E [1] | [1]"

every_prover = pytest.mark.parametrize("prover", PROVERS)


@pytest.fixture(scope="module", autouse=True)
def compiled_once():
    """Each new parser would have Numba compile its semiring again, which takes a second."""
    from deduce.provers.compiled import custom  # Numba is slow to import

    compiled, compile_anew = {}, custom._semiring

    def compile_once(guarded, parts):
        if guarded.own not in compiled:
            compiled[guarded.own] = compile_anew(guarded, parts)
        return compiled[guarded.own]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(custom, "_semiring", compile_once)
        yield


def value(text, sentence, semiring, prover="python", rules="cky"):
    return Parser(Grammar.from_string(text), semiring=semiring, rules=rules, **PROVERS[prover]).parse(sentence).value


@pytest.mark.parametrize("semiring", [TROPICAL, MAX_MIN, REAL, EXACT, WEIGHTS_USED, EXPECTATION, ARRAYS, SIZES])
def test_lawful_semirings_pass_the_check(semiring):
    assert check_semiring(semiring) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"zero": 1.0}, r"zero \+ a = a"),
        ({"times": lambda a, b: b}, r"a \* b = b \* a"),
        ({"plus": lambda a, b: a + b + a * b}, r"a \* \(b \+ c\)"),
        ({"star": lambda a: 1 + a}, r"star\(a\) = one"),
        ({"weight": lambda w: w / 0}, r"weight\(0.125\) failed: ZeroDivisionError"),
    ],
)
def test_the_check_names_what_is_broken(changes, message):
    with pytest.raises(DeduceError, match=message):
        check_semiring(changed(REAL, **changes))


@pytest.mark.parametrize("rules", SYSTEMS)
@draws(12)
@given(example=examples())
def test_own_semirings_agree_with_brute_force(rules, example):
    truth = example.forest()
    assume(all(rule.weight > 1e-9 for rule in example.rules) and brute.is_tame(total := truth.inside()))
    assume(total < 1e100)
    found = functools.partial(value, example.text, example.sentence, rules=rules)
    assert found(TROPICAL) == near(-oracle.log(truth.viterbi()))
    assert oracle.agree(found(REAL), total)
    inside, size = found(EXPECTATION)
    assert size / inside == near(sum(brute.rule_counts(*example).values()))
    if truth.count() < 200:
        assert found(SIZES) == Counter(tree.count("(") for tree in brute.trees(truth))


@pytest.mark.slow_for(prover=["sweep"], semiring=[MAX_MIN, REAL, EXPECTATION])
@pytest.mark.parametrize("prover", ["sweep", "agenda"])
@pytest.mark.parametrize(
    ("semiring", "rules"),
    [(TROPICAL, "cky"), (MAX_MIN, "bottom-up"), (REAL, "earley"), (EXPECTATION, "cky")],
    ids=["tropical", "max-min", "real", "pairs"],
)
def test_semirings_over_floats_run_natively(prover, semiring, rules):
    text = "S -> S S [0.2] | A [0.3] | E 'b' E [0.1]\nA -> S [0.4] | 'a' [0.5]\nE -> E E [0.25] | [0.6]"
    lattice = Lattice.from_arcs([(0, 1, "a", 0.5), (0, 1, "b", 0.05), (1, 2, None, 0.5), (1, 2, "a", 0.3)])
    native = Parser(Grammar.from_string(text), semiring=semiring, rules=rules, **PROVERS[prover])
    for sentence in ("a", "a b a", "", "a x", lattice):
        result = native.parse(sentence)
        assert (result.engine, result.schedule) == ("native", prover)
        assert result.value == pytest.approx(value(text, sentence, semiring), rel=1e-9, abs=0)


@every_prover
@pytest.mark.parametrize("text", [LINEAR, NON_LINEAR], ids=["linear", "non-linear"])
def test_a_cycle_needs_a_star(prover, text):
    with pytest.raises(DeduceError, match="has no star"):
        value(text, "a", NO_STAR, prover)


@every_prover
@pytest.mark.parametrize("semiring", [NO_STAR, REAL], ids=["no star", "a star that fails"])
def test_cycles_outside_every_parse_need_no_star(prover, semiring):
    assert value(UNUSED_CYCLES, "a", semiring, prover) == 0.5


def test_nor_do_unused_cycles_in_what_the_grammar_alone_proves(tmp_path):
    (path := tmp_path / "closure.rules").write_text("""
        tag(A, W) += lexical(A, W).
        tag(A, W) += unary(A, B) * tag(B, W).
        goal += start(S) * tag(S, W) * word(W, 0, N) * final(N).
    """)
    text = "S -> 'a' [0.5] | X [0.5]\nX -> X [0.5] | 'x' [0.5]"
    assert value(text, "a", NO_STAR, rules=path) == 0.5
    with pytest.raises(DeduceError, match="has no star"):
        value(text, "x", NO_STAR, rules=path)


def test_cycles_are_summed_over_any_values():
    assert value(LINEAR, "a", EXACT) == Fraction(1, 3)
    assert value(LINEAR, "a", WEIGHTS_USED) == {0.5, 0.25}
    assert value(NON_LINEAR, "a", WEIGHTS_USED) == {1, 0.25, 0.75}
    assert value(NON_LINEAR, "a", ARRAYS).tolist() == near([1, 2 - math.sqrt(16 - 3) / 2])


def test_exact_values_that_never_arrive_are_an_error():
    with pytest.raises(DeduceError, match="does not settle"):
        value(NON_LINEAR, "a", EXACT)


@pytest.mark.parametrize("rules", SYSTEMS)
def test_only_the_rules_of_the_grammar_are_weighed(rules):
    assert value("S -> 'a' B 'c' [0.5]\nB -> 'b' [0.5]", "a b c", SIZES, rules=rules) == {2: 1}


@pytest.mark.slow
@every_prover
@pytest.mark.parametrize(
    "times", [lambda a, b: a / (b - b), lambda a, b: a * math.inf - math.inf], ids=["raises", "nan"]
)
def test_a_failing_function_is_an_error_and_not_blamed_on_a_cycle(prover, times):
    with pytest.raises(DeduceError, match=r"failed|gave nan"):
        value(ATTACHMENT, SENTENCE, changed(NO_STAR, times=times), prover)


def doubled(function):
    return functools.wraps(function)(lambda a, b: 2 * function(a, b))


@pytest.mark.parametrize(
    ("semiring", "cause"),
    [(SIZES, "are not floats"), (changed(REAL, times=doubled(lambda a, b: a * b / 2)), "Numba cannot compile")],
)
def test_native_says_why_it_cannot_run_and_auto_runs_python(semiring, cause, monkeypatch):
    with pytest.raises(DeduceError, match=cause):
        value(ATTACHMENT, SENTENCE, semiring, "sweep")
    monkeypatch.setattr("deduce.api.engines._PYTHON_STEPS", 0)
    result = Parser(Grammar.from_string(ATTACHMENT), semiring=semiring).parse(SENTENCE)
    assert (result.engine, result.value) == ("python", value(ATTACHMENT, SENTENCE, semiring))


PLUGIN = """
from deduce import Semiring
parts = dict(zero=frozenset(), one=frozenset([0]), plus=frozenset.union, weight=lambda _: frozenset([1]))
sizes = Semiring(**parts, times=lambda a, b: frozenset(x + y for x in a for y in b), name="counting")
broken = Semiring(**parts, times=lambda a, b: a + b)
"""
FILES = {"g.pcfg": "S -> A | 'a'\nA -> 'a'", "lab/own.py": PLUGIN, "lab/c.toml": 'semiring = "own.py:sizes"'}


def test_a_file_is_named_by_a_flag_or_a_config(deduce):
    done = deduce("parse", "g.pcfg", "a", "b", "--config", "lab/c.toml", "--format", "json", files=FILES)
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(r["parsed"], r["value"], r["log_value"]) for r in records] == [(True, [1, 2], None), (False, [], None)]
    assert "value frozenset({1, 2})" in deduce("parse", "g.pcfg", "a", "--semiring", "lab/own.py:sizes").stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("size", "did you mean sizes?"),
        ("parts", "is not a semiring"),
        ("broken", "lab/own.py:5: the semiring's times("),
    ],
)
def test_a_mistake_in_the_file_is_explained(deduce, name, message):
    done = deduce("parse", "g.pcfg", "a", "--semiring", f"lab/own.py:{name}", files=FILES)
    assert done.returncode == 2
    assert message in done.stderr
