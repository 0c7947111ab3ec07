"""A newcomer's slips are reported, and never misread in silence."""

import pytest

import deduce
from deduce import DeduceError, Grammar, Lattice, Parser
from deduce.grammar.faults import warnings
from deduce.support.files import shipped


def read(text):
    return Grammar.from_string(text.replace(" / ", "\n"), file="g")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("S -> NP VP [1.0] / NP -> we [0.5] / NP -> you [0.5] / VP -> eat 1.0", "4:11"),
        ("S -> A B 0.5 / A -> a 1.0 / B -> b [1.0]", "1:10"),
        ("S -> A [1] / A -> 'a' (1)", "2:10"),
    ],
)
def test_a_weight_in_a_second_notation_is_refused(text, place):
    with pytest.raises(DeduceError, match=f"(?s)^g:{place}: .*if it is the weight.*if it is a word"):
        read(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S -> NP VP; / NP -> 'we'; / VP -> 'eat';", "g:1:11: warning: this ';'"),
        ("S -> NP, VP / NP -> we / VP -> eat", "g:1:8: warning: this ','"),
        ("S -> NP,VP / NP -> we / VP -> eat", "g:1:8: warning: this ','"),
        ("S -> A ; / A -> a ;", "g:1:8: warning: this ';'"),
        *((f"S -> a S | {w}", f"g:1:12: warning: {w} is read as a word") for w in ("epsilon", "eps", "λ", "ϵ")),
    ],
)
def test_a_sign_that_becomes_a_word_is_warned_of(text, expected):
    (note,) = read(text).notes
    assert note.startswith(expected)


@pytest.mark.parametrize(
    "text",
    [
        "S -> a 1.0 [1]",
        "S -> A [1] / A -> '1.0'",
        "S -> a 1 [1] / 1 -> b 2 / 2 -> c",
        "S -> S , S | S ; | Mr. | S.",
        "S -> λ x S | ε",
        "S -> 'eps' | 'S,'",
        "S -> a eps | eps / eps -> ε",
    ],
)
def test_what_is_meant_draws_no_warning(text):
    assert warnings(read(text)) == []


@pytest.mark.parametrize("name", shipped(".pcfg"))
def test_shipped_grammars_have_no_slips(name):
    assert deduce.analyse(Grammar.load(name)).notes == []


def test_a_comma_between_quoted_words_is_blamed():
    with pytest.raises(DeduceError, match="g:1:9: error: a quoted word has ',' after it"):
        read("S -> 'a', 'b'")


def test_a_word_with_a_space_is_reported():
    (note,) = deduce.analyse(read("S -> 'in' A / A -> 'New York'")).notes
    assert note.startswith("g:2: warning") and note.endswith("write 'New' 'York'")


def test_one_long_arc_does_not_turn_costs_into_words():
    with pytest.raises(DeduceError, match="x:3:9: error: this arc has 5 columns"):
        Lattice.from_string("0 1 we 0.5\n1 2 eat 0.5\n2 3 ice cream 0.5\n3", file="x")
    assert [arc.word for arc in Lattice.from_string("0 1 a 0.5 0\n1").arcs] == ["0.5"]


MISUSES = {
    "score": lambda g: deduce.Scorer(g).score("(S a)"),
    "scorer": lambda g: deduce.Scorer("l.pcfg"),
    "analyse": lambda g: deduce.analyse("l.pcfg"),
    "explore a grammar": lambda g: deduce.explore(g, None),
    "explore nothing": lambda g: deduce.explore(Parser(g, engine="python"), None),
    "explore a set": lambda g: deduce.explore(Parser(g, engine="python"), {"a"}),
    "check_semiring": lambda g: deduce.check_semiring("inside"),
    "from_string": lambda g: Grammar.from_string(None),
    "a grammar from a name": lambda g: Grammar("english"),
    "load": lambda g: Grammar.load(None),
    "save": lambda g: g.save(None),
    "explain": lambda g: Parser(g, engine="python").explain("a", item=3),
    "parse a set": lambda g: Parser(g, engine="python").parse({"a", "b"}),
    "parse a dict": lambda g: Parser(g, engine="python").parse({"a": 1}),
    "read_treebank": lambda g: deduce.read_treebank(3),
}


@pytest.mark.parametrize("name", MISUSES)
def test_an_argument_of_the_wrong_type_is_a_deduce_error(name):
    grammar = read("S -> 'a'")
    with pytest.raises(DeduceError, match=r"^expected|a list of strings"):
        MISUSES[name](grammar)


def test_a_single_value_is_one_choice():
    assert deduce.combinations(beam=5, priority="astar", overparse=None) == [{"beam": 5, "priority": "astar"}]
