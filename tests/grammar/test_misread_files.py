"""Files that could pass for something else: each is read as its author meant, or refused at the right place."""

import itertools
import threading

import pytest
from in_process import run

from deduce import DeduceError, Grammar, Parser
from deduce.errors import LimitError
from deduce.grammar.language import instances
from deduce.grammar.writer import write_grammar
from deduce.rules.plan import Plan
from deduce.support.clock import Deadline
from deduce.support.limits import Limits

WILD = "S -> N[+wild] V\nN[+wild] -> 'owls'\nN -> 'mice'\nV -> 'hunt' | 'hunt' N\n"


def count(grammar, sentence):
    return Parser(grammar, semiring="counting", engine="python").parse(sentence).value


def complaint(text, file="g", **options):
    with pytest.raises(DeduceError) as caught:
        Grammar.from_string(text, file=file, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S -> 'a' [1.0] | 'b'", "g:1:18: error: this rule has no weight"),
        ("S -> [1.0] 'a'\nS -> 'b'", "g:2:6: error: this rule has no weight"),
        ("S -> 'a' [0.5] 'b' [1.0]", "g:1:16: error: text after a weight"),
        ("S\nS -> V # 1.0\nV -> hunt # 0.25\nV -> nap # 0.5\nV -> hide 0.25", "g:5:6: error: this rule has no weight"),
        ("S -> V 1.0\nV -> hunt\nV -> nap 0.5", "g:2:6: error: this rule has no weight"),
        ("S -> V ; 1.0\nV -> hunt ; 0.5 | nap", "g:2:19: error: this rule has no weight"),
    ],
)
def test_a_missing_weight_is_refused_where_it_is_missing(text, expected):
    assert complaint(text).startswith(expected)


@pytest.mark.parametrize(
    "rules",
    [
        "1\tS\tN V\t1\n1\tN\towls\n1\tV\thunt",
        "1\tS\tN V\ta clause\n1\tN\towls\n1\tV\thunt",
        "1\tN\towls\t7\n1\tS\tN V\n1\tV\thunt",
        "S\tN V\t0.5\t1\nN\towls\t1.0\nV\thunt\t1.0",
        "S\t0.5\tN V\t1\nN\t1.0\towls\nV\t1.0\thunt",
        "0.5 S -> N V\t1\n1.0 N -> owls\n1.0 V -> hunt",
    ],
)
def test_an_extra_column_on_some_lines_is_refused(rules):
    assert complaint(rules).startswith("g:1:")
    assert "this is an extra column" in complaint(rules)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#REF!", "#NAME?"])
def test_a_spreadsheets_error_is_no_comment(cell):
    assert complaint(f"1\tS\ta\n{cell}\tS\tb\n#1\tS\tc").startswith("g:2:1: error: expected a weight")


@pytest.mark.parametrize("rules", ["1\tS\tN\tV\t1", "1\tS\tN V 1", "1 S N V 1", "1\tS\tN V\t1\n1\tX\tN\tV"])
def test_tabs_may_serve_as_spaces(rules):
    assert count(Grammar.from_string(rules + "\n1\tN\towls\n1\tV\thunt"), "owls hunt 1") == 1


@pytest.mark.parametrize(
    "text",
    [
        WILD,
        WILD.replace("+wild", "KIND=wild"),
        WILD.replace("'mice'", "'mice'+"),
        "S -> N 'hunt'\nN[+wild] -> 'mice'",
        "S -> N[A=x,B=y] 'hunt'\nN[A=x,B=y] -> 'owls'\nN[B=y,A=x] -> 'mice'",
    ],
)
def test_names_that_would_unify_have_two_readings(text):
    assert complaint(text).startswith("g:1:6: error: this file has two readings")
    assert count(Grammar.from_string(text, dialect="features"), "mice hunt") == 1
    assert count(Grammar.from_string(text, dialect="no-features", file="g.fcfg"), "mice hunt") == 0


def test_names_that_would_not_unify_have_one_reading():
    grammar = Grammar.from_string("S -> N[+a] N[-a,+b]\nN[+a] -> 'x'\nN[-a,+b] -> 'y'")
    assert (count(grammar, "x y"), grammar.notes) == (1, ())


def test_expanded_features_read_back_as_plain_names():
    expanded = Grammar.from_string(WILD, dialect="features").expanded()
    text = write_grammar(expanded)
    again = Grammar.from_string(text)
    assert (again, again.notes, count(again, "mice hunt")) == (expanded, (), 1)
    older = Grammar.from_string(text.replace("no-features", ""))
    assert older == expanded
    assert "--dialect no-features" in older.notes[0]


@pytest.mark.parametrize("pattern", ["/on|off/", r"/\w+/", "/o.*/", "/(on)+/"])
def test_a_pattern_needs_no_quoted_word_beside_it(pattern):
    assert count(Grammar.from_string(f"%start S\nS -> N  # a switch\nN -> {pattern}"), "on") == 1
    assert complaint(f"S -> turn N\nN -> {pattern}").startswith("g:2:6: error: this file has two readings")


def test_phonemes_between_slashes_are_bare_words():
    assert Grammar.from_string("S -> /a/ /a?/ | /b/|/c/").words == {"/a/", "/a?/", "/b/", "/c/"}


@pytest.mark.parametrize(
    ("file", "text", "sign"),
    [
        ("g.grammar", "S->[N V] : 1.0\nN->[_owls] : 1.0", "these brackets hold no weight"),
        ("g.mcfg", 'S --> n v [0,0;1,0]  (* a clause *)\nn --> "owls"', "the ending .mcfg names MCFG"),
        ("g.gram", "#JSGF V1.0;\ngrammar calls;\npublic <s> = owls (hunt | nap);", "the header names JSGF"),
        ("g.lark", 'start: noun "hunt"\nnoun: "owls"', "the ending .lark names Lark"),
        ("g.csv", "1,ROOT,S\n0.5,S,a", "expected a rule"),
        ("g.csv", "1;ROOT;S\n0.5;S;a", "expected a rule"),
        ("g.txt", 'start: noun "hunt"\nnoun: "owls"', "expected a rule"),
        ("g.gbnf", "root ::= digit ([+-] digit)*\ndigit ::= [0-9]", "the ending .gbnf names GBNF"),
        ("g.gbnf", 'root ::= "b" bit\nbit ::= [01]', "[01] may be a class of characters"),
        ("g.ne", 'S -> "owls" Adv\nAdv -> null | "too"', "null has no rules (the ending .ne names nearley"),
    ],
)
def test_another_notation_is_refused_with_those_that_are_read(file, text, sign):
    message = complaint(text, file)
    assert sign in message
    assert "deduce reads NLTK's notation" in message


def test_an_ending_alone_refuses_no_file():
    assert count(Grammar.from_string('S ::= "a"+', file="g.ebnf"), "a a") == 1
    assert count(Grammar.from_string('S -> "a" | B', file="g.ne", dialect="quoted"), "a") == 1


def rules_complaint(text):
    with pytest.raises(DeduceError) as caught:
        Plan.from_string(text, "r")
    return str(caught.value)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("%import cky", 'write %include "cky"'),
        ("%import cky, earley.  % both", 'write %include "cky"'),
        ("%include more.rules", 'write %include "cky"'),
        ("%include <cky>", 'write %include "cky"'),
        ('%use "cky"', 'write %include "cky"'),
        ("%load roads.facts", "--facts"),
        ("%semiring inside", "--semiring"),
        ("%start NP", "--start"),
        ("%arc p(H, D", "expected"),
        ("%tag p(f(T), I)", "takes no terms"),
    ],
)
def test_a_line_that_looks_like_a_directive_is_no_comment(line, hint):
    assert hint in rules_complaint(f"{line}\ngoal += 1.")


@pytest.mark.parametrize(
    "line",
    [
        "%import the rest later",
        "% import cky",
        "%%import cky",
        "%start here",
        "%use beams",
        "%see cky.rules",
        "%import",
    ],
)
def test_an_ordinary_remark_is_a_comment(line):
    Plan.from_string(f"{line}\ngoal += 1.", "r")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("dist(home) min= 0.", "r:1:12: error: min= is not read"),
        ("best(X) max= p(X).", "r:1:9: error: max= is not read"),
        ("road(home, barn) := 2.", "r:1:18: error: := is not read"),
        ('p("min=", x). # max=', "r:1:11: error: there is no parameter x"),
    ],
)
def test_other_aggregators_are_named(rule, expected):
    assert rules_complaint(rule).startswith(expected)


def product_of_features(size, passed="?v{}"):
    category = f"X[{', '.join(f'F{n}=' + passed.format(n) for n in range(size))}]"
    body = " ".join(f"B[V=?v{n}]" for n in range(size))
    return f"S -> {category} {category}\n{category} -> {body}\nB[+V] -> 'a'\nB[-V] -> 'b'\n"


def test_a_product_of_features_is_refused_before_it_is_multiplied_out(monkeypatch):
    calls, unify = itertools.count(), instances.unify
    monkeypatch.setattr(instances, "unify", lambda *nodes: [next(calls), unify(*nodes)][1])
    assert "g:2:176: error: the features combine in more than 300,000 ways" in complaint(product_of_features(19))
    assert next(calls) < 5000


@pytest.mark.slow
def test_a_forecast_never_passes_the_true_number_of_combinations(monkeypatch):
    forecasts, forecast = [], instances.Instances._forecast

    def recorded(self):
        forecasts.append((self, sizes := forecast(self)))
        return sizes

    monkeypatch.setattr(instances, "_FIRST_FORECAST", 1)
    monkeypatch.setattr(instances, "_WORTH_FORECASTING", 1)
    monkeypatch.setattr(instances.Instances, "_forecast", recorded)
    for text in product_of_features(7), product_of_features(7, "?v0"), product_of_features(6) + "B -> 'c'":
        Grammar.from_string(text)
    assert forecasts
    assert all(size <= tried for found, sizes in forecasts for size, tried in zip(sizes, found._tried, strict=True))


def test_the_expansion_of_features_can_be_cancelled(tmp_path):
    (tmp_path / "g.fcfg").write_text(product_of_features(3))
    (cancelled := threading.Event()).set()
    with Limits(Deadline(None, cancelled)).applied(), pytest.raises(LimitError, match="features cancelled"):
        Grammar.load(tmp_path / "g.fcfg")


def test_the_expansion_of_features_obeys_the_time_limit(tmp_path, monkeypatch):
    (tmp_path / "g.fcfg").write_text(product_of_features(4))
    monkeypatch.setattr("deduce.support.clock.now", itertools.count().__next__)
    assert "features stopped at the time limit of 2 s" in run("parse", tmp_path / "g.fcfg", "a", "--timeout", "2").error


def test_a_bar_parts_alternatives_even_if_a_lexicon_has_such_a_tag():
    grammar = Grammar.from_string("S -> N | N N  # a remark", lexicon="N owls 1.0\nN mice 1.0\n| bar 1.0")
    assert count(grammar, "owls owls") == 1
