"""The shipped grammars are normalised, and parse what their comments promise."""

import math
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from deduce import Grammar, Parser

EVERYDAY_SENTENCES = [
    "John loves Mary",
    "the cat sat on the mat",
    "The cat sat on the mat .",
    "I saw the man with the telescope",
    "time flies like an arrow",
    "The quick brown fox jumps over the lazy dog .",
    "Colorless green ideas sleep furiously",
    "she gave him a book",
    "she gave a book to him",
    "I shot an elephant in my pajamas",
    "the horse raced past the barn fell",
    "Does John love Mary ?",
    "Can you help me ?",
    "Is the dog happy ?",
    "What did you see ?",
    "who loves Mary",
    "How are you ?",
    "I do not like green eggs",
    "She doesn't know",
    "This is a test .",
    "my name is John",
    "There is a cat on the table",
    "they have been sleeping",
    "the cake was eaten by the children",
    "the dog that chased the cat barked",
    "the man I saw left",
    "I think that she loves him",
    "We want to go home",
    "John and Mary went to the park",
    "If it rains , we will stay home",
    "Open the door !",
    "Please give me the book",
    "hello world",
    "Hello , world !",
]

# Model-written, before the grammar was widened to take them.
AS_TYPED = (Path(__file__).parent / "everyday.txt").read_text(encoding="utf-8").splitlines()

WORD_SALADS = ["the the the", "loves John Mary the", "mat the on sat cat the", "of and with", "she him a"]


@cache
def parser_for(name, semiring):
    return Parser(Grammar.load(name), semiring=semiring, engine="python")


def parse(name, text, semiring="viterbi"):
    return parser_for(name, semiring).parse(text)


def close_to(value):
    return pytest.approx(value, rel=1e-9, abs=0)


@pytest.mark.parametrize("name", ["arithmetic", "english", "john-loves-mary", "speech"])
def test_each_category_sums_to_one(name):
    totals = defaultdict(float)
    for rule in Grammar.load(name).rules:
        totals[rule.category] += float(rule.weight)
    assert totals
    assert totals == close_to(dict.fromkeys(totals, 1))


def test_fractions_multiply_along_the_tree():
    result = parse("john-loves-mary", "John loves Mary")
    assert str(result.tree) == "(S (NP (Name John)) (VP (V loves) (NP (Name Mary))))"
    assert result.value == close_to(1 / 108)


def test_idiom_beats_the_literal_reading():
    text = "John kicks the bucket"
    assert str(parse("john-loves-mary", text).tree) == "(S (NP (Name John)) (VP kicks the bucket))"
    assert parse("john-loves-mary", text, "counting").value == 2
    assert parse("john-loves-mary", text, "inside").value == close_to(1 / 36 + 1 / 432)


def test_null_head_is_an_empty_node():
    result = parse("john-loves-mary", "Mary helps the rich")
    assert str(result.tree) == "(S (NP (Name Mary)) (VP (V helps) (NP the (Adj rich) (Head))))"
    assert result.value == close_to(1 / 864)


def test_treebank_weights_are_used_as_written():
    text = "the men came"
    best = parse("the-men-came", text)
    assert str(best.tree) == "(S (NP-SBJ (DT the) (NNS men)) (VP (VBD came)))"
    assert best.value == close_to(math.exp(-23.04065965017947))
    assert parse("the-men-came", text, "inside").value == close_to(9.863510760718733e-11)
    assert parse("the-men-came", text, "counting").value == 2


@pytest.mark.parametrize("text", ["20", "1 - 2 - 3", "x - - y * z", "2 * ( x + 3 ) - 10 / y"])
def test_an_expression_has_exactly_one_parse(text):
    assert parse("arithmetic", text, "counting").value == 1


@pytest.mark.parametrize("text", ["1 +", "1 2", "( x", "* 3", "( )"])
def test_a_malformed_expression_has_no_parse(text):
    assert not parse("arithmetic", text).parsed


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        pytest.param(
            "1 - 2 - 3",
            "(Expr (Expr (Expr (Term (Factor (Number 1)))) - (Term (Factor (Number 2)))) - (Term (Factor (Number 3))))",
            id="left to right",
        ),
        pytest.param(
            "1 + 2 * 3",
            "(Expr (Expr (Term (Factor (Number 1)))) + (Term (Term (Factor (Number 2))) * (Factor (Number 3))))",
            id="product before sum",
        ),
        pytest.param(
            "- ( x )",
            "(Expr (Term (Factor - (Factor -LRB- (Expr (Term (Factor (Variable x)))) -RRB-))))",
            id="parentheses",
        ),
    ],
)
def test_operators_group_as_in_arithmetic(text, tree):
    assert str(parse("arithmetic", text).tree) == tree


def test_recognising_speech_is_likelier_than_wrecking_a_beach():
    speech = parse("speech", "people can easily recognise speech", "inside")
    beach = parse("speech", "people can easily wreck a nice beach", "inside")
    assert speech.value > beach.value > 0


@pytest.mark.parametrize("text", EVERYDAY_SENTENCES + AS_TYPED)
def test_an_everyday_sentence_parses(text):
    assert parse("english", text).parsed


@pytest.mark.parametrize("rules", ["cky", "earley", "left-corner", "prefix"])
def test_english_is_small_enough_that_a_first_sentence_compiles_nothing(rules):
    assert Parser(Grammar.load("english"), rules=rules).parse("The dog barks.").engine == "python"


@pytest.mark.parametrize("text", WORD_SALADS)
def test_a_word_salad_does_not_parse(text):
    assert not parse("english", text).parsed


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("John loves Mary", 1),
        ("time flies like an arrow", 2),
        ("I saw her duck", 2),
        ("old men and women sleep", 3),
        # Prepositional phrases and compounds both grow as the Catalan numbers.
        ("I saw the man with the telescope", 2),
        ("I saw the man on the hill with the telescope", 5),
        ("I saw the man on the hill in the park with the telescope", 14),
        ("the dog food box fell", 2),
        ("the dog food box key fell", 5),
    ],
)
def test_every_reading_is_counted(text, count):
    assert parse("english", text, "counting").value == count


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("John loves Mary", "(ROOT (S (NP (NNP John)) (VP (VBZ loves) (NP (NNP Mary)))))"),
        (
            "I saw the man with the telescope",
            "(ROOT (S (NP (PRP I)) (VP (VP (VBD saw) (NP (DT the) (NOM (NN man))))"
            " (PP (IN with) (NP (DT the) (NOM (NN telescope)))))))",
        ),
        (
            "time flies like an arrow",
            "(ROOT (S (NP (NOM (NN time))) (VP (VP (VBZ flies)) (PP (IN like) (NP (DT an) (NOM (NN arrow)))))))",
        ),
        (
            "she gave him a book",
            "(ROOT (S (NP (PRP she)) (VP (VBD-DAT gave) (NP (PRP him)) (NP (DT a) (NOM (NN book))))))",
        ),
        (
            "What did you see ?",
            "(ROOT (SBARQ (WHNP (WP What)) (SQ-GAP (DO did) (NP (PRP you)) (VP-GAP (VB see)))) ?)",
        ),
    ],
)
def test_the_best_tree_is_the_sensible_reading(text, tree):
    assert str(parse("english", text).tree) == tree


def test_most_sentences_that_english_was_not_made_for_parse():
    """They are model-written, before it had patterns for unknown words."""
    sentences = (Path(__file__).parent / "unseen.txt").read_text(encoding="utf-8").splitlines()
    assert sum(parse("english", text, "boolean").parsed for text in sentences) >= 38
