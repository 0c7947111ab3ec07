"""Rules that end on the sweep end on every prover, with the same value."""

import math

import numpy as np
import pytest
from every_prover import PROVERS, CheckedParser, on_every_prover

from deduce import Grammar, Lattice, Parser, verify
from deduce.rules.plan import Plan

LOCAL_ALIGNMENT = """
%array sub(I, J)
%array open
%array extend
m(K, L) += sub(I, J) if K = I + 1, L = J + 1.
m(K, L) += m(I, J) * sub(I, J) if K = I + 1, L = J + 1.
m(K, L) += x(I, J) * sub(I, J) if K = I + 1, L = J + 1.
m(K, L) += y(I, J) * sub(I, J) if K = I + 1, L = J + 1.
x(K, J) += m(I, J) * open if K = I + 1.
x(K, J) += x(I, J) * extend if K = I + 1.
y(I, L) += m(I, J) * open if L = J + 1.
y(I, L) += x(I, J) * open if L = J + 1.
y(I, L) += y(I, J) * extend if L = J + 1.
goal += m(I, J) * final(N, M) if I <= N, J <= M.
"""
COUNTING_UP = "c(0) += position(0).\nc(J) += 0.5 * c(I) if J = I + 1.\n"
IN_PYTHON_AND_SWEPT = pytest.mark.parametrize("engine", ["python", "native"])


def parser_of(tmp_path, text, grammar=None, **options):
    (tmp_path / "own.rules").write_text(text)
    return CheckedParser(grammar, rules=tmp_path / "own.rules", semiring="inside", max_items=10_000, **options)


@pytest.mark.slow_for(prover=[PROVERS["agenda"]])
@on_every_prover
def test_gaps_that_only_the_goal_bounds(tmp_path, prover):
    parser, gaps = parser_of(tmp_path, LOCAL_ALIGNMENT, **prover), {"open": np.array(-3.0), "extend": np.array(-1.0)}
    assert parser.parse(arrays={"sub": np.zeros((2, 2)), **gaps}, length=(2, 2)).value == pytest.approx(5)
    # Two rows and four columns: 8 single pairs, 3 of two neighbours, 2 with a gap of one, and 1 with a gap of two.
    result = parser.parse(arrays={"sub": np.zeros((2, 4)), **gaps}, length=(2, 4))
    assert (result.value, result.exact) == (pytest.approx(11 + 2 * math.exp(-3) + math.exp(-4)), True)


@IN_PYTHON_AND_SWEPT
@pytest.mark.parametrize(
    ("rules", "value"),
    [
        (COUNTING_UP + "goal += c(N) * final(N).", 1 / 8),
        (COUNTING_UP + "goal += c(K) if K <= 2.", 7 / 4),
        (COUNTING_UP + "wanted(1). wanted(4).\ngoal += c(K) * wanted(K).", 1 / 2 + 1 / 16),
        (COUNTING_UP + "goal += word(_, _, J) if c(J).", 3),
        (COUNTING_UP + "goal += final(_).\ngoal += c(K) if K < 0.", 1),
        ("c(N) += final(N).\nc(I) += 0.5 * c(J) if I = J - 1.\ngoal += c(-2).", 1 / 32),
    ],
)
def test_each_kind_of_bound(tmp_path, engine, rules, value):
    assert parser_of(tmp_path, rules, engine=engine).parse("a b c").value == pytest.approx(value)


@IN_PYTHON_AND_SWEPT
def test_a_bound_that_is_the_size_of_an_array(tmp_path, engine):
    parser = parser_of(tmp_path, "%array pay(K)\n" + COUNTING_UP + "goal += c(K) * pay(K).", engine=engine)
    assert [parser.parse(arrays={"pay": np.zeros(size)}, length=0).value for size in (2, 3)] == pytest.approx(
        [1.5, 1.75]
    )


@IN_PYTHON_AND_SWEPT
def test_beside_a_grammar(tmp_path, engine):
    rules = COUNTING_UP + "p(A, I, J) += lexical(A, W) * word(W, I, J) * c(J).\ngoal += p(_, _, _)."
    parser = parser_of(tmp_path, rules, Grammar.from_string("S -> 'a'"), engine=engine)
    assert parser.parse("a a").value == pytest.approx(3 / 4)


def test_on_a_lattice_with_several_ends(tmp_path):
    rules = "at(0, 0).\nat(J, L) += at(I, K) * word(_, I, J) if L = K + 1.\ngoal += at(N, K) * final(N) if K <= 2."
    lattice = Lattice.from_arcs([(0, 1, "a"), (1, 2, "b"), (0, 2, "c")], finals=[1, 2])
    assert parser_of(tmp_path, rules, engine="python").parse(lattice).value == pytest.approx(3)


def test_rules_with_no_end_still_meet_the_limit(tmp_path):
    assert "10,000 items" in parser_of(tmp_path, COUNTING_UP + "goal += c(_).", engine="python").parse().reason


@pytest.mark.parametrize("rules", ["cky", "earley", "eisner", "chain", "alignment"])
def test_rules_whose_inputs_bound_them_need_no_analysis(rules):
    assert not Plan.load(rules).may_count_for_ever


def test_verify_covers_such_rules(tmp_path):
    (tmp_path / "own.rules").write_text(LOCAL_ALIGNMENT)
    verdict = verify(tmp_path / "own.rules", unique=True, trials=10)
    assert (bool(verdict), verdict.coverage.unused_rules, verdict.coverage.too_large) == (True, (), 0)


def test_leaving_the_sweep_is_noted_once(caplog, monkeypatch):
    monkeypatch.setattr("deduce.schedule.elimination.LARGEST_DENSE", 4)
    rules = [f"C{k} -> 'a' [0.5] | " + " | ".join(f"C{other} [0.1]" for other in range(5)) for k in range(5)]
    parser = Parser(Grammar.from_string("\n".join(rules)), engine="native")
    assert [parser.parse("a").schedule for _ in range(2)] == ["agenda", "agenda"]
    assert caplog.messages == [
        "note: the agenda runs in place of the sweep, since 5 labels form one dense cycle over a single span"
    ]


def test_rules_that_check_leaves_to_the_agenda_get_no_note(tmp_path, caplog):
    (tmp_path / "own.rules").write_text(
        "%array jump(I, J)\nat(0).\nat(J) += at(I) * jump(I, J).\ngoal += at(N) * final(N)."
    )
    result = Parser(None, rules=tmp_path / "own.rules").parse(arrays={"jump": np.zeros((2, 2))}, length=1)
    assert (result.schedule, caplog.messages) == ("agenda", [])
