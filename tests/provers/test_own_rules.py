"""Deduction systems that the engine has never seen, on both engines."""

import math
import re
from functools import cache

import pytest
from every_prover import PROVERS, CheckedParser, on_every_prover

from deduce import Grammar, Lattice, Parser
from deduce.rules.chains import Chains
from deduce.rules.plan import Plan

FOLDED_CKY = """
%tree c(Label, From, To)
c(X, I, J) += word(W, I, J) * lexical(X, W).
c(X, I, J) += c(Y, I, J) * unary(X, Y).
c(X, I, I) += position(I) * empty(X).
lacks(X, Z, I, K) += c(Y, I, K) * binary(X, Y, Z).
c(X, I, J) += c(Z, K, J) * lacks(X, Z, I, K).
goal += final(N) * c(S, 0, N) * start(S).
"""
EDIT_DISTANCE = """
# From the sentence to "s i t t i n g". Each edit halves the weight.
target("s", 0). target("i", 1). target("t", 2). target("t", 3). target("i", 4). target("n", 5). target("g", 6).
edit += 1/2.
d(0, 0).
d(J, M) += d(I, K) * word(W, I, J) * target(W, K) if M = K + 1.
d(J, M) += d(I, K) * word(W, I, J) * target(V, K) * edit if M = K + 1, W != V.
d(J, K) += d(I, K) * word(_, I, J) * edit.
d(I, M) += d(I, K) * target(_, K) * 0.5 if M = K + 1.
goal += d(N, 7) * final(N).
"""
ANY = Grammar.from_string("S -> 'a' [0.5] | 'b' [0.25] | A [0.25]\nA -> 'a' [1]")


@pytest.fixture(params=["python", "native"])
def engine(request):
    return request.param


@pytest.fixture
def parser(tmp_path):
    def make(text, grammar=ANY, **options):
        (tmp_path / "own.rules").write_text(text, encoding="utf-8")
        return CheckedParser(grammar, rules=tmp_path / "own.rules", **options)

    return make


@pytest.mark.parametrize("semiring", ["viterbi", "inside", "counting"])
def test_cky_folded_through_a_temporary_item_is_cky(parser, engine, semiring):
    grammar, sentence = Grammar.load("english"), "I saw the man with the telescope"
    result = parser(FOLDED_CKY, grammar, engine=engine, semiring=semiring).parse(sentence)
    expected = CheckedParser(grammar, semiring=semiring, engine="python").parse(sentence)
    assert (result.engine, result.tree) == (engine, expected.tree)
    assert result.log_value == pytest.approx(expected.log_value, rel=1e-12)


def test_folded_cky_is_swept_like_the_shipped_systems():
    assert not Chains.of(Plan.from_string(FOLDED_CKY)).mirrored
    assert [Chains.of(Plan.load(name)).mirrored for name in ("cky", "earley", "bottom-up")] == [False, True, False]


@cache
def levenshtein(a, b):
    if not a or not b:
        return len(a + b)
    return min(levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0]))


@on_every_prover
@pytest.mark.parametrize("word", ["kitten", "sitting", "", "xyz", "gnittis"])
def test_edit_distance_from_weighted_facts(parser, prover, word):
    result = parser(EDIT_DISTANCE, **prover).parse(list(word))
    assert result.value == 0.5 ** levenshtein(word, "sitting")
    assert result.tree is None


@on_every_prover
def test_alignments_are_counted_by_the_delannoy_numbers(parser, prover):
    delannoy = sum(math.comb(7, k) * math.comb(6, k) * 2**k for k in range(7))
    assert parser(EDIT_DISTANCE, semiring="counting", **prover).parse(list("kitten")).value == delannoy


SMALL_PROGRAMS = [
    # A side condition counts once and weighs nothing, however many proofs and witnesses it has.
    ("t(A, I) += lexical(A, W) * word(W, I, _).\ngoal += 0.5 if t(_, _).", "a a", 1, 0.5),
    # An item may fill two factors of one rule.
    ("t(I) += lexical(_, W) * word(W, I, _).\ngoal += t(I) * t(I).", "a", 4, 2.25),
    ('goal += word(W, _, _) if not lexical("A", W).', "a b x", 2, 2),
    ('goal += word("a", I, _) if not word(_, _, I).', "a a", 1, 1),
    # What depends on the grammar alone is summed too, through its cycles.
    ("n += 0.5. n += 0.5 * n * n.\ngoal += n * word(_, 0, 1).", "a", math.inf, 1),
    (" ".join(f"n({k})." for k in range(12)) + "\nn(I) += position(I).\ngoal += n(_).", "a", 14, 14),
    ("w += 0.25. w += 0.5.\ngoal += w.", "", 2, 0.75),
]


@pytest.mark.parametrize(("rules", "sentence", "count", "inside"), SMALL_PROGRAMS)
def test_the_meaning_of_small_programs(parser, engine, rules, sentence, count, inside):
    assert parser(rules, engine=engine, semiring="counting").parse(sentence).value == count
    assert parser(rules, engine=engine, semiring="inside").parse(sentence).value == pytest.approx(inside, rel=1e-9)


@pytest.mark.parametrize("number", range(len(SMALL_PROGRAMS)))
def test_they_mean_the_same_on_the_native_agenda(parser, number):
    """One file holds them all, so that it is compiled once; a fact picks one."""
    renamed = (re.sub(r"\b(t|n|w|goal)\b", rf"\g<1>{k}", rules) for k, (rules, *_) in enumerate(SMALL_PROGRAMS))
    goals = (f"goal += goal{k} if chosen({k})." for k in range(len(SMALL_PROGRAMS)))
    rules, (_, sentence, count, inside) = "\n".join([*renamed, *goals, f"chosen({number})."]), SMALL_PROGRAMS[number]
    counted, summed = (parser(rules, semiring=s, **PROVERS["agenda"]).parse(sentence) for s in ("counting", "inside"))
    assert (counted.value, summed.value) == (count, pytest.approx(inside, rel=1e-9))


ENDLESS = """
n(N) += final(N) if word("up", 0, 1).
up: n(M) += n(N) if M = N + 1.
doubled(N) += final(N) if word("double", 0, 1).
doubled(M) += doubled(N) if M = N + N.
goal += n(_) * doubled(_).
"""
on_agendas = pytest.mark.parametrize("prover", ["python", "agenda"])


@on_agendas
def test_a_program_that_never_ends_stops_at_the_limit_and_names_its_rule(parser, prover):
    result = parser(ENDLESS, max_items=5000, **PROVERS[prover]).parse("up")
    assert not result.parsed
    assert not result.exact
    assert "5,000 items, the last from up" in result.reason


@on_agendas
def test_an_integer_that_outgrows_the_limit_is_reported(parser, prover):
    assert "integer past the limit" in parser(ENDLESS, **PROVERS[prover]).parse("double").reason


def test_a_tree_pattern_may_pick_items_by_a_constant(parser):
    rules = """%tree e(Label, "done", Start, End)
        e(A, "raw", I, J) += lexical(A, W) * word(W, I, J).
        e(A, "done", I, J) += e(A, "raw", I, J).
        goal += e("A", "done", 0, K) * e("S", "done", K, N) * final(N)."""
    assert str(parser(rules).parse("a b").tree) == "(goal (A a) (S b))"


LEXICALISED = 'pair(I, J) += likes(A, B) if word(A, _, I), word(B, _, J).\nlikes("a", "b") += 0.5.\n'


def test_proofs_are_listed_from_the_words_and_not_from_all_the_facts():
    plan = Plan.from_string(LEXICALISED + "goal += pair(_, _).")
    (join,) = plan.dynamic.proofs[[relation.name for relation in plan.relations].index("pair")]
    assert [plan.relations[step.pattern.relation].name for step in join.steps[:3]] == ["word", "word", "likes"]


@pytest.mark.parametrize("prover", [PROVERS["python"], PROVERS["agenda"]], ids=["python", "agenda"])
def test_a_condition_on_words_counts_once_however_many_arcs_meet_it(tmp_path, prover):
    between = "pair(I, J) += likes(A, B) if word(A, I, K), word(B, K, J).\n"
    walk = "at(0). at(J) += at(I) * word(_, I, J). goal += at(N) * final(N)."
    (tmp_path / "own.rules").write_text(LEXICALISED + between + walk)
    parser = Parser(None, rules=tmp_path / "own.rules", query="pair(I, J)", semiring="inside", **prover)
    assert parser.parse("a b").answers == pytest.approx({"pair(1, 2)": 0.5, "pair(0, 2)": 0.5})
    arcs = [(0, 1, "a"), (0, 2, "a"), (1, 2, "a"), (1, 3, "b"), (2, 3, "b")]
    answers = parser.parse(Lattice.from_arcs(arcs)).answers
    assert answers == pytest.approx({"pair(1, 3)": 1.0, "pair(2, 3)": 0.5, "pair(0, 3)": 0.5})
