import math

import pytest

from deduce import Grammar
from deduce.grammar.analysis import analyse
from deduce.grammar.faults import warnings
from deduce.support.files import shipped

FAULTY = """\
S -> Noun Opt [0.5] | Nuon [0.25] | Loop [0.25]
Noun -> 'dog' [0.7]
Opt -> Opt Opt [0.1] | [0.9]
Loop -> 'and' Loop [1]
Spare -> 'cat' [1]
"""


@pytest.mark.parametrize(
    ("text", "total", "length"),
    [
        ("S -> S S [0.9] | 'a' [0.1]", 1 / 9, 1.125),
        ("S -> S S [0.5] | 'a' [0.5]", 1, math.inf),
        ("S -> S S S [1/3] | 'a' [2/3]", 1, math.inf),
        ("S -> A A [1]\nA -> A B [0.5] | 'a' [0.5]\nB -> A [1]", 1, math.inf),
        ("S -> S S [0.499] | 'a' [0.501]", 1, 250.5),
        ("S -> 'a' 'b' S [0.75] | [0.25]", 1, 6),
        ("S -> S S [0.5] | [0.5]", 1, 0),
        ("S -> 'a' | 'a' 'b'", 2, 1.5),
        ("S -> S S | 'a'", math.inf, None),
        ("S -> S 'a' [1] | 'a' [0]", 0, None),
    ],
)
def test_the_total_probability_and_the_expected_length(text, total, length):
    analysis = analyse(Grammar.from_string(text))
    assert (analysis.total, analysis.expected_length) == (pytest.approx(total), pytest.approx(length))


def test_each_finding_has_its_line(deduce):
    done = deduce("check", "g", files={"g": FAULTY})
    assert done.returncode == 0
    assert done.stdout.partition("\n\n")[2].splitlines() == [
        "g:1: warning: Nuon is undefined; did you mean Noun?",
        "g:5: warning: Spare is unreachable from S",
        "g:4: warning: Loop is unproductive: it has no finite tree",
        "g:2: warning: the weights of Noun sum to 0.7, not 1",
        "g:3: note: Opt is nullable",
        "g:3: note: a cycle that adds no word runs through Opt",
    ]


@pytest.mark.parametrize(("branch", "last_line"), [(9, "some of its derivations never end"), (5, "no faults found")])
def test_probability_lost_to_infinite_trees_is_a_finding(deduce, branch, last_line):
    done = deduce("check", "g", files={"g": f"S -> S S [0.{branch}] | 'a' [0.{10 - branch}]"})
    assert done.stdout.endswith(last_line + "\n")


def test_a_cycle_may_pass_nullable_siblings_but_no_word():
    assert analyse(Grammar.from_string("S -> E A | 'a' S\nA -> S E | B\nB -> B 'b' | 'b'\nE ->")).cycles == [["S", "A"]]


def test_a_long_list_is_cut_short_unless_all_is_asked_for(deduce):
    files = {"g": "S -> 'a'\n" + "".join(f"A{n} -> 'a'\n" for n in range(12))}
    assert "... and 2 more unreachable categories" in deduce("check", "g", files=files).stdout
    assert deduce("check", "g", "--all").stdout.count("is unreachable") == 12


def test_check_names_the_dialect_and_obeys_start_and_normalize(deduce):
    done = deduce("check", "g", "--start", "A", "--normalize", files={"g": "2.0 S -> A\n3.0 A -> a b"})
    assert "dialect            weight-first,bare" in done.stdout
    assert "total probability  1, over finite trees\nexpected length    2\n" in done.stdout
    assert "S is unreachable from A" in done.stdout


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S -> 'a' | 'b'", []),
        ("S -> 'a' [0.333] | 'b' [0.333] | 'c' [0.333]", []),
        ("S -> 'a' [1] | 'b' [1]", ["g:1: warning: the weights of S sum to 2, not 1; --normalize scales them"]),
        ("S -> Noun Nuon\nNoun -> dog", ["g:1: warning: Nuon has no rules, so it is a word; did you mean Noun?"]),
        ("S -> Noun Nuon\nNoun -> 'dog'", ["g:1: warning: the category Nuon has no rules; did you mean Noun?"]),
    ],
)
def test_the_warnings_for_a_parse(text, expected):
    assert warnings(Grammar.from_string(text, file="g")) == expected


@pytest.mark.parametrize("name", shipped(".pcfg"))
def test_every_shipped_grammar_has_a_finite_total(name):
    assert 0 < analyse(Grammar.load(name)).total < 1 + 1e-9
