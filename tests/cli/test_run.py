"""`deduce run`, files of facts and queries."""

import json
import re

import pytest

from deduce import DeduceError, Parser

FILES = {
    "paths.rules": "%facts road(From, To)\npath(A, B) += road(A, B).\npath(A, C) += path(A, B) * road(B, C).",
    "west.facts": 'road("Oslo", "Bergen") += 0.5. road("Bergen", "Oslo") += 0.5.',
    "east.facts": 'road("Bergen", town("Voss", 2)) += 1/8. road("Bergen", town("Voss", 2)) += 1/8.',
}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def answers(query, more="", **options):
        for name, text in (FILES | {"more.facts": more}).items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        facts = ["west.facts", "east.facts", "more.facts"]
        return Parser(None, rules="paths.rules", facts=facts, query=query, **{"engine": "python"} | options).parse()

    return answers


@pytest.mark.parametrize("engine", ["python", "native"])
def test_a_query_gives_each_item_that_matches_and_their_sum(ask, engine):
    result = ask('path("Oslo", To)', semiring="inside", engine=engine)
    expected = {'path("Oslo", "Bergen")': 2 / 3, 'path("Oslo", "Oslo")': 1 / 3, 'path("Oslo", town("Voss", 2))': 1 / 6}
    assert result.answers == pytest.approx(expected)
    assert result.value == pytest.approx(7 / 6)


@pytest.mark.parametrize(
    ("query", "items"),
    [
        ("path(X, X)", ['path("Bergen", "Bergen")', 'path("Oslo", "Oslo")']),
        ('path("Oslo", town(_, N)).', ['path("Oslo", town("Voss", 2))']),
        ('road(_, "Oslo")', ['road("Bergen", "Oslo")']),
        ('path("Paris", _)', []),
    ],
)
def test_a_query_is_a_pattern(ask, query, items):
    assert list(ask(query).answers) == items


def test_a_query_leaves_the_programs_own_goal_alone():
    result = Parser(None, rules="eisner", query="right(1, _)", semiring="counting", engine="python").parse("a b c")
    assert (result.value, result.answers) == (7, {"right(1, 1)": 1, "right(1, 2)": 1, "right(1, 3)": 3})


@pytest.mark.parametrize(
    ("query", "facts", "message"),
    [
        ("pth(A, B)", "", "did you mean path?"),
        ("path(A)", "", "path takes 2 arguments, not 1"),
        ("goal", "", "no rule defines goal"),
        ("path(A, B)", 'raod("a", "b").', "more.facts:1:1: error: no rule reads raod"),
        ("path(A, B)", 'road("a").', "more.facts:1:1: error: road takes 2 arguments, not 1"),
        ("path(A, B)", 'road("a", Oslo).', "a fact has no variables"),
        ("path(A, B)", "road(A, B) += path(B, A).", "a file of facts holds only facts"),
    ],
)
def test_mistakes_in_facts_and_queries_have_a_place(ask, query, facts, message):
    with pytest.raises(DeduceError, match=re.escape(message)):
        ask(query, facts)


def test_with_no_input_it_runs_once(deduce):
    arguments = "paths.rules", "--facts", "west.facts", "--query", 'path("Oslo", "Oslo")', "--format", "json"
    done = deduce("run", *arguments, files=FILES, stdin="not\nread\n")
    assert json.loads(done.stdout)["answers"] == [{"item": 'path("Oslo", "Oslo")', "value": 0.25}]


def test_it_runs_on_each_line_of_the_input(deduce):
    arguments = "eisner", "--input", "in.txt", "--semiring", "counting", "--format", "json"
    done = deduce("run", *arguments, files={"in.txt": "a b c\n\na b\n"})
    assert [json.loads(line)["value"] for line in done.stdout.splitlines()] == [7, 2]
    assert done.stderr == "note: skipped 1 blank line, starting at in.txt:2\n"


def test_it_says_when_facts_or_a_grammar_are_missing(deduce):
    done = deduce("run", "hmm", "they fish")
    assert done.returncode == 0
    assert done.stderr.startswith("note: nothing can be proved until --facts supplies initial, transition, emission")
    assert done.stderr.endswith("; try --facts hmm\n")
    done = deduce("run", "cky", "a")
    assert (done.returncode, done.stdout) == (2, "")
    assert "use deduce parse GRAMMAR --rules" in done.stderr
