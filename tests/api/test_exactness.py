"""`exact` is true only of what an unpruned search reports too, and a result that is not exact says so everywhere."""

import json
import math

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from random_grammars import examples
from random_programs import chain_programs
from searches import ENGLISH, ORDERS, TELESCOPE, every_engine

from deduce import Grammar, LanguageModel, Parser
from deduce.cli.main import deduce as command

SAW = """S -> NP VP [1]
VP -> 'saw' NP [0.6] | VP PP [0.4]
NP -> NP PP [0.2] | 'john' [0.4] | 'mary' [0.4]
PP -> 'with' NP [1]"""
CATALAN = "S -> S S [0.5] | 'a' [0.5]"
QUERIES = {
    "cky": "phrase(A, I, J)",
    "earley": "state(D, 0, J)",
    "bottom-up": "inactive(A, I, J)",
    "left-corner": "phrase(A, I, J)",
    "prefix": "prefix(0, K)",
}
WIDTHS = [{}, {"overparse": 1}, {"overparse": 1.5}, {"beam": 2}, {"beam": 5}, {"beam_delta": 3}, {"span_beam": 1}]
EXTRAS = [{}, {"kbest": 3}, {"marginals": True, "entropy": True}, {"samples": 2, "seed": 0}, {"decode": "max-recall"}]
SEMIRINGS = ["viterbi", "boolean", "inside", "counting"]


@st.composite
def searches(draw, priorities=(None, *ORDERS)):
    return {"priority": draw(st.sampled_from(priorities)), "widen": draw(st.booleans())} | draw(st.sampled_from(WIDTHS))


def reported(result):
    """All that a result says about the sentence: what must be equal, and the numbers that must be near."""
    kbest = result.kbest or ()
    numbers = {"value": result.log_value, "entropy": result.entropy or 0} | dict(enumerate(d.log_value for d in kbest))
    numbers |= {**(result.marginals or {}), **{item: float(value) for item, value in (result.answers or {}).items()}}
    return (result.parsed, result.tree, [d.tree for d in kbest], result.samples), numbers


def assert_no_lie(grammar, sentence, search, engine="python", **asked):
    result = Parser(grammar, engine=engine, **search, **asked).parse(sentence)
    if result.exact:
        truth = Parser(grammar, engine="python", priority="fifo", overparse=math.inf, **asked).parse(sentence)
        assert truth.exact
        assert reported(result)[0] == reported(truth)[0]
        assert reported(result)[1] == pytest.approx(reported(truth)[1], rel=1e-7, abs=1e-9)


@pytest.mark.slow
@settings(max_examples=60)
@given(examples(), st.sampled_from(list(QUERIES)), searches(), st.sampled_from(EXTRAS), st.booleans())
def test_an_exact_result_is_the_unpruned_one(example, rules, search, extras, has_query):
    grammar, query = Grammar.from_string(example.text), QUERIES[rules] if has_query else None
    if rules == "prefix" and search["priority"] in ("astar", "boundary", "left-outside"):
        search["priority"] = "per-word"  # its items that are no spans have no estimate
    for semiring in SEMIRINGS:
        assert_no_lie(grammar, example.sentence, search, rules=rules, semiring=semiring, query=query, **extras)


@pytest.mark.slow
@settings(max_examples=15)
@given(examples(), searches(), st.sampled_from(EXTRAS))
def test_it_is_so_on_the_native_engine(example, search, extras):
    for semiring in SEMIRINGS:
        assert_no_lie(
            Grammar.from_string(example.text), example.sentence, search, "native", semiring=semiring, **extras
        )


@settings(max_examples=20)
@given(
    chain_programs(),
    searches([None, "lifo", "per-word"]),
    st.sampled_from(["a b", "a zebra b", "b a a"]),
    st.booleans(),
)
def test_it_is_so_for_any_rule_file(tmp_path_factory, program, search, sentence, has_query):
    path = tmp_path_factory.mktemp("rules") / "drawn.rules"
    path.write_text(program)
    grammar = Grammar.from_string("S -> A B [0.5] | A [0.3] | 'b' [0.2]\nA -> 'a' [0.6] | S A [0.4]\nB -> 'b' [1]")
    for semiring in "viterbi", "boolean":
        assert_no_lie(
            grammar, sentence, search, rules=path, semiring=semiring, query="p(A, I, J)" if has_query else None
        )


def test_pruned_answers_are_not_exact_where_the_failure_is_certain():
    options = {"rules": "prefix", "semiring": "inside", "query": "prefix(0, K)"}
    for sentence in "john saw mary with", "john saw mary with zebras":
        whole, pruned = (Parser(Grammar.from_string(SAW), beam=beam, **options).parse(sentence) for beam in (None, 5))
        assert (whole.exact, whole.answers["prefix(0, 4)"]) == (True, pytest.approx(0.104))
        assert not pruned.exact


def test_pruned_answers_are_not_exact_where_acceptance_is_certain():
    grammar = Grammar.from_string("S -> A [0.9] | B [0.1]\nA -> 'a' [1]\nB -> 'a' [0.1] | 'b' [0.9]")
    parser = Parser(grammar, semiring="boolean", query="phrase(A, I, J)", overparse=1)
    result = parser.parse("a")
    assert (result.parsed, result.exact) == (True, False)
    assert not Parser(ENGLISH, semiring="boolean", query="phrase(A, I, J)", span_beam=4).parse(TELESCOPE).exact


def test_an_unknown_word_does_not_clear_the_beam_if_the_goal_can_do_without_it(tmp_path):
    (tmp_path / "any.rules").write_text('p(A, I, J) += lexical(A, W) * word(W, I, J).\ngoal += p("B", _, _).')
    grammar = Grammar.from_string("S -> A [0.5] | B [0.5]\nA -> 'a' [1]\nB -> 'a' [0.1] | 'b' [0.9]")
    assert Parser(grammar, rules=tmp_path / "any.rules").parse("a zebra").parsed
    result = Parser(grammar, rules=tmp_path / "any.rules", beam=1).parse("a zebra")
    assert (result.parsed, result.exact) == (False, False)


@every_engine
def test_a_forest_and_an_explanation_say_when_they_are_pruned(engine):
    whole, pruned = (Parser(ENGLISH, engine=engine, span_beam=width) for width in (None, 4))
    assert (whole.forest(TELESCOPE).exact, pruned.forest(TELESCOPE).exact) == (True, False)
    assert ("not exact" in whole.explain(TELESCOPE), "not exact" in pruned.explain(TELESCOPE)) == (False, True)


@pytest.fixture
def run(tmp_path):
    def invoke(name, grammar, *arguments):
        (tmp_path / "g.pcfg").write_text(grammar)
        done = CliRunner().invoke(command, [name, str(tmp_path / "g.pcfg"), *arguments], catch_exceptions=False)
        return done.stdout, done.stderr

    return invoke


@pytest.mark.parametrize("asked", ["kbest", "samples"])
@pytest.mark.parametrize("form", ["text", "json", "brackets", "latex"])
def test_a_list_that_a_limit_cuts_keeps_its_trees_and_says_so(run, monkeypatch, asked, form):
    ticks = iter(range(10**9))
    monkeypatch.setattr("deduce.support.clock.now", lambda: next(ticks) / 1000)  # a millisecond passes at each look
    flags = f"--{asked}", "1000000000", "--timeout", "1", "--engine", "python", "--format", form
    out, notes = run("parse", CATALAN + " | S [0.01]", "a a a", *flags)
    if form == "json":
        record = json.loads(out)
        assert (record["parsed"], record["exact"], "time limit" in record["reason"]) == (True, False, True)
        assert len(record[asked]) > 5
    else:
        assert "not exact: stopped at the time limit of 1 s" in (out if form == "text" else notes)
        assert "pruning" not in out + notes
        assert out.count("\n") > 10


def test_text_says_when_the_answers_of_a_failure_are_pruned(run):
    flags = "--rules", "prefix", "--semiring", "inside", "--query", "prefix(0, K)"
    assert "not exact" in run("parse", SAW, "john saw mary with", *flags, "--beam", "5")[0]
    assert "not exact" not in run("parse", SAW, "john saw mary with", *flags)[0]


def test_the_best_tree_does_not_pass_for_a_sample(run):
    out, notes = run("parse", "S -> S | 'a'", "a", "--samples", "2", "--format", "brackets")
    assert (out.split(), "no posterior" in notes) == (["()"], True)


def test_surprisal_says_when_it_scored_a_class_or_a_stand_in(run):
    induced = "%induced v1 unknown=1\nS -> 'The' N [1]\nN -> 'man' [0.1] | '<unk:lower>' [0.8] | '-LRB-' [0.1]"
    out, notes = run("surprisal", induced, "The xqzzyv", "The man", "The (")
    assert [line.split("\t")[5] for line in out.splitlines()[1:]] == [
        "",
        "scored as <unk:lower>",
        "end",
        *["", "", "end"] * 2,
    ]
    assert notes == "sentence 1: unknown, so scored 'xqzzyv' as <unk:lower>\n"
    rows = LanguageModel(Grammar.from_string(SAW), unk="john").surprisals("mary saw bill")
    assert [row.scored_as for row in rows] == [None, None, "john", None]
