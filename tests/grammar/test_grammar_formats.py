"""Grammars in columns, the Berkeley parser's, logs, lexicons, and what must not pass for a symbol."""

import math

import pytest

from deduce import DeduceError, Grammar, Parser, Word
from deduce.grammar.faults import warnings
from deduce.grammar.writer import write_grammar

OWLS = "S -> N V [1]\nN -> 'owls' [0.25] | 'field' 'mice' [0.75]\nV -> 'hunt' [1]"
WORDS = [("N", "owls", 0.25), ("N", "field mice", 0.75), ("V", "hunt", 1.0)]
LAYOUTS = [
    "{0} -> {1} [{2}]",
    "{2} {0} --> {1}",
    "{0} -> {1} {2}",
    "{0} -> {1} ({2})",
    "{0} -> {1} ; {2}",
    "{0} -> {1} : {2}",
    "{0} -> {1} # {2}",
    "{2}\t{0}\t{1}",
    "{0} {1} {2}",
    "{0} {2} {1}",
]

# ROOT_0 -> VP_0 is the chain through S_0, which the Berkeley parser writes out as a rule of its own.
BERKELEY = """\
S_0 -> NN_1 VP_0 0.5
VP_0 -> VB_0 NN_0 0.75
VP_0 -> #_0 NN_0 5.0E-4
NN_0 -> NN_0 1.0
#_0 -> #_0 1.0
S_0 -> S_0 1.0
S_0 -> VP_0 0.5
S_0 -> VB_0 0.125
VP_0 -> VB_0 0.25
ROOT_0 -> ROOT_0 1.0
ROOT_0 -> S_0 1.0
ROOT_0 -> VP_0 0.5
"""
BERKELEY_LEXICON = "NN owls [0.5, 0.25]\nNN -> [0.0, 0.75]\nVB hunt [1.0]\n# # [1.0]\n"


def written(layout, rules, weight=str):
    return "".join(layout.format(head, body, weight(value)) + "\n" for head, body, value in rules)


def inside(grammar, sentence):
    return Parser(grammar, semiring="inside", engine="python").parse(sentence).value


def refusal(text, **options):
    with pytest.raises(DeduceError) as caught:
        Grammar.from_string(text, **options)
    return str(caught.value)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_logs_are_read_in_every_notation_and_asked_for_where_weights_are_negative(layout):
    text = written(layout, [("S", "N V", 1), *WORDS], math.log)
    with pytest.raises(DeduceError, match=r":2:.*is negative.*--dialect log"):
        inside(Grammar.from_string(text), "owls hunt")
    grammar = Grammar.from_string(text, dialect="log")
    assert inside(grammar, "owls hunt") == pytest.approx(0.25, rel=1e-14)
    assert Grammar.from_string(write_grammar(grammar)) == grammar == Grammar.from_string("%dialect log\n" + text)


def test_logs_reach_lexicons_operators_and_included_files(tmp_path):
    (tmp_path / "logs").write_text("V -> 'hunt' [-2]")
    (tmp_path / "plain").write_text("%dialect linear\nAdv -> 'now' [0.5]")
    text = "%include 'logs'\n%include 'plain'\nS -> N V (Adv [-1])? [0]"
    grammar = Grammar.from_string(text, file=str(tmp_path / "g"), lexicon="N owls -4", dialect="log")
    assert inside(grammar, "owls hunt now") == pytest.approx(0.5 * math.exp(-7))


def test_logs_at_the_edges():
    rules = Grammar.from_string("S -> 'a' [-inf] | 'b' [-20000] | 'c' [0] | 'c' [0]", dialect="log").rules
    assert (rules[0].weight, float(rules[1].weight.ln()), rules[2].weight) == (0, -20000, 2)
    assert Grammar.from_string("S -> a [-inf] | b [0]", dialect="log").words == {"a", "b"}
    assert "whose log is -1e9 is outside" in refusal("S -> 'a' [-1e9]", dialect="log")


@pytest.mark.parametrize("quote", ["", "'"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rule", ["1 S N V", "S -> N V [1]", "S -> N V? [1]"])
def test_a_lexicon_may_be_in_any_notation(rule, layout, quote):
    words = [(tag, " ".join(quote + word + quote for word in text.split()), weight) for tag, text, weight in WORDS]
    grammar = Grammar.from_string(rule, lexicon=written(layout, words))
    assert inside(grammar, "field mice hunt") == (0.375 if "?" in rule else 0.75)


def test_a_lexicon_may_be_plain_or_have_features_or_counts():
    assert Grammar.from_string("S -> N N", lexicon="N -> a | b").is_plain
    grammar = Grammar.from_string("S -> N[NUM=?n] N[NUM=?n]", lexicon="N[NUM=sg] -> 'a'\nN[NUM=pl] -> /b+/")
    assert [inside(grammar, sentence) for sentence in ("b bb", "a b")] == [1, 0]
    counts = "N -> a 1\nN -> b 3"
    assert inside(Grammar.from_string("S -> N 1", lexicon=counts, dialect="weight-last").normalized(), "a") == 0.25
    assert "cannot include" in refusal("S -> N", lexicon="%include 'x'\nN -> a")


def test_a_word_in_a_lexicon_of_rules_may_be_spelt_like_a_tag():
    assert Grammar.from_string("1 S TO .", lexicon="1 TO TO\n1 . .\n1 TO .").words == {"TO", "."}
    assert "<lexicon>:2:5: error: in a lexicon, CD may be" in refusal("1 S N CD", lexicon="1 CD one\n1 N CD")
    assert Grammar.from_string("1 S N CD", lexicon="1 CD one\n1 N CD", dialect="bare").words == {"one", "CD"}


@pytest.mark.parametrize("text", [BERKELEY, BERKELEY.replace("S_0", "S^g_0").replace("\n", "\r\n")])
def test_the_berkeley_parsers_grammar_takes_one_unary_rule_over_a_span(text):
    grammar = Grammar.from_string(text, lexicon=BERKELEY_LEXICON)
    assert (grammar.start, grammar.dialect.notation, warnings(grammar)) == ("ROOT_0", "berkeley", [])
    assert inside(grammar, "owls hunt") == 1 * 0.5 * 0.25 * 0.25
    assert inside(grammar, "hunt owls") == 0.5 * 0.75 * 0.5
    assert inside(grammar, "-> # owls") == pytest.approx(0.5 * 0.75 * 5e-4 * 0.5)
    assert Grammar.from_string(write_grammar(grammar)) == grammar


def test_its_lexicon_is_enough_to_tell_and_its_mistakes_are_placed():
    assert Grammar.from_string("A_0 -> B_0 B_0 1.0\nROOT_0 -> A_0 1.0", lexicon="B b [1.0]").start == "ROOT_0"
    assert Grammar.from_string("ROOT_0 -> N^g_0 1.0\nN^g_0 -> A_0 1.0\nA_0 -> a 1.0").dialect.notation == "weight-last"
    assert "add --lexicon" in refusal(BERKELEY)
    assert "<grammar>:13:1: error: expected a rule in" in refusal(BERKELEY + "S_0 ->", lexicon=BERKELEY_LEXICON)
    assert "<lexicon>:5:10: error: the weight 'NaN'" in refusal(BERKELEY, lexicon=BERKELEY_LEXICON + "NN a [.5,NaN]")


@pytest.mark.parametrize("layout", ["{0} {1} {2}", "{0} {2} {1}"])
def test_in_columns_a_hash_is_a_category_only_if_a_rule_uses_it(layout):
    rules = [("S", "# D", 1), ("#", "#", 0.5), ("D", "5 # x", 0.5), ("D", "0", 0.25), ("D", "ε", 0.25)]
    found = Grammar.from_string("# a comment\n" + written(layout, rules)).rules
    assert [rule.body for rule in found] == [("#", "D"), (Word("#"),), (Word("5"), "#", Word("x")), (Word("0"),), ()]
    assert len(Grammar.from_string(written(layout, [("#", "version", 2), ("S", "a", 1)])).rules) == 1


def test_weights_in_brackets_may_stand_on_either_side():
    text = "[1] S -> N V\n[0.25] N -> 'owls' | 'field' 'mice' [0.75]\nV -> 'hunt' [1]"
    assert Grammar.from_string(text) == Grammar.from_string(OWLS)
    assert "1:12: error: this rule has a weight on each side" in refusal("[1] S -> A [1]\nA -> a [1]")


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        ("3 0.0 S N V\n3 0.0 N owls", "1:3: error: the column of 0.0", "tabs"),
        ("3 7 S N V\n3 2 N owls", "1:3: error: the column of 7", "tabs"),
        ("2 NONTERMINAL S\n2 UNARYRULE N owls\n2 BINARYRULE S N N", "1:3: error: the column of NONTERMINAL", "tabs"),
        ("r1 S N N 1\nr2 N owls 1", "1:1: error: the column of r1", "no-arrow"),
        ("3 S N N 1.0\n3 N owls 0.5", "1:9: error: every rule has a second number", "bare"),
        ("S 3 1.0 N N\nN 3 0.5 owls", "1:5: error: every rule has a second number", "bare"),
        ("S -> N N 3 1.0\nN -> owls 3 0.5", "1:10: error: every rule has a second number", "bare"),
        ("S -> N N 3 [1.0]\nN -> owls 3 [0.5]", "1:10: error: every rule has a second number", "bare"),
        ("S -> N N 1 sentence\nN -> owls 0.5 plural", "2:11: error: every rule holds a number", "plain"),
        ("S -> 1.0 N N\nN -> 0.5 owls", "1:6: error: every rule holds a number", "plain"),
        ("owls N 0.5\nhunt V 1", "1:1: error: no line has an arrow", "no-arrow"),
        ("(S (N a)) 3.5\n(S (N b)) 2.5", "1:1: error: no line has an arrow", "no-arrow"),
        ("D 0.5 2\nD 0.5 3", "two readings", "weight-second"),
    ],
)
def test_what_is_neither_weight_nor_symbol_is_refused_until_a_dialect_settles_it(text, message, cure):
    assert message in refusal(text)
    assert f"--dialect {cure}" in refusal(text)
    assert len(Grammar.from_string(text, dialect=cure).rules) == text.count("\n") + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> N N (1.0)\nN -> owls (1.0) plural", "2:17: error: text after a weight"),
        ("%dialect semicolon\nS -> N N ; 1.0\nN -> owls ; 1.0 plural", "3:17: error: text after a weight"),
        ("S N N 1.0\nN mice 0.5\nN owls 0.5 plural", "3:1: error: expected a category, its symbols and a weight"),
        ("S 1 N N\nN 0.5 mice\nN owls", "3:1: error: expected a category, a weight and its symbols"),
    ],
)
def test_a_remark_after_a_weight_is_refused(text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    "text",
    ["S -> 0 S 1 [0.5] | 0 1 [0.5]", "1 0 1 1\n1 1 a", "1 S a b\n1 S b a", "1 N owls\n1 V hunt", "1 S x 1\n1 S y 2"],
)
def test_numbers_may_still_be_words_and_categories(text):
    assert len(Grammar.from_string(text).rules) == 2


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_word_may_be_spelt_like_its_tag(layout):
    rules = [("S", "TO .", 0.5), ("S", "S", 0.5), ("TO", "TO", 1.0), (".", ".", 0.9), (".", "!", 0.1)]
    grammar = Grammar.from_string(written(layout, rules))
    assert [inside(grammar, sentence) for sentence in ("TO .", "TO !")] == pytest.approx([0.9, 0.1])


def test_where_it_may_be_a_loop_a_warning_names_both_readings():
    text = "S -> A [1]\nA -> A [0.5] | a [0.5]"
    (note,) = Grammar.from_string(text).notes
    assert note.startswith("<grammar>:2:6: warning: A -> A is read as a loop; say --dialect self-word")
    word, loop = (Grammar.from_string(text, dialect=name) for name in ("self-word", "self-loop"))
    assert (inside(word, "A"), inside(loop, "a"), word.notes, loop.notes) == (0.5, 1, (), ())


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("NP|<CC-S> -> 'and' S\nS -> NP 'hunt'\nNP -> 'owls' | NP NP|<CC-S>", {}, "; try --start S"),
        ("N -> 'owls'\nVP -> V\nV -> 'hunt'\nRoot -> N VP", {}, "cannot reach 3 of the 4 categories; try --start Root"),
        ("%start N\nN -> 'owls'\nS -> N 'hunt'", {}, None),
        ("N -> 'owls'\nRoot -> N 'hunt'\nV -> N", {"start": "V"}, None),
        ("Root -> V N\nN -> 'owls'\nV -> 'hunt'\nSpare -> N", {}, None),
    ],
)
def test_a_failed_parse_doubts_a_start_symbol_that_is_only_the_first_rules(text, options, advice):
    reason = Parser(Grammar.from_string(text), engine="python", **options).parse("owls hunt").reason
    assert advice in reason if advice else "--start" not in reason
