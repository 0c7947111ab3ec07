"""Edits to the rules of a grammar's parser keep the sweep, and mean there what they do to the reference."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from every_prover import CheckedParser

from deduce import Grammar

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
GRAMMAR = Grammar.from_string("""
    S -> S S [0.2] | A B [0.2] | 'a' [0.3] | B [0.1]
    A -> 'a' [0.5] | S A [0.2] | [0.1]
    B -> 'b' [0.7] | A [0.1] | S [0.1]
""")
RULES = """
    %array allowed(Start, End)
    %array score(Start, End)
    %tree c(Label, Start, End)
    c(A, I, J) += lexical(A, W) * word(W, I, J).
    c(A, I, I) += empty(A) * position(I).
    c(A, I, J) += unary(A, B) * c(B, I, J){unary}.
    c(A, I, J) += binary(A, B, C) * c(B, I, K) * c(C, K, J){combine}.
    {more}
    goal += start(S) * c(S, 0, N) * final(N).
"""
EDITS = [
    {"combine": ' if word("a", I, _), not word("a", _, J), K - I <= 2', "unary": " if J - I <= 3"},
    {"combine": " * score(I, J) * score(I, K) if allowed(K, J)", "unary": " * score(I, J)"},
    {"combine": " if allowed(I, J)", "more": "c(A, I, J) += binary(A, B, C) * c(B, I, K) * c(C, L, J) if L = K + 1."},
    {"combine": " if lexical(A, W), word(W, I, _)", "more": "c(A, I, J) += unary(A, B) * c(B, I, K) * word(_, K, J)."},
]


def parsers(tmp_path, edit, **options):
    (tmp_path / "own.rules").write_text(RULES.format(**{"unary": "", "combine": "", "more": ""} | edit))
    return (CheckedParser(GRAMMAR, rules=tmp_path / "own.rules", engine=e, **options) for e in ("python", "native"))


def arrays(length):
    chance = np.random.default_rng(length)
    return {"allowed": chance.random((length + 1,) * 2) < 0.8, "score": -chance.random((length + 1,) * 2)}


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_an_edited_parser_agrees_with_the_reference(tmp_path, edit):
    reference, swept = parsers(tmp_path, edit, marginals=True, rule_counts=True)
    parsed = 0
    for words in map(str.split, ["", "a", "a b", "b a b", "a a b a b", "a b a a b a b"]):
        expected, found = (parser.parse(words, arrays=arrays(len(words))) for parser in (reference, swept))
        assert (found.tree, found.log_value) == (expected.tree, pytest.approx(expected.log_value))
        assert dict(found.marginals) == pytest.approx(dict(expected.marginals))
        assert found.rule_counts == pytest.approx(expected.rule_counts)
        parsed += found.parsed
    assert parsed >= 3


def test_items_with_no_label_are_read_whole_beside_a_grammars(tmp_path):
    """They lie in tables, whose answers are narrower than the proofs of the items in rows."""
    edit = {"unary": " * ahead(I)", "more": "ahead(I) += score(I, _)."}
    reference, swept = parsers(tmp_path, edit, query="ahead(I)", kbest=3, fact_counts=True)
    expected, found = (parser.parse("b a b", arrays=arrays(3)) for parser in (reference, swept))
    assert len(found.answers) == 4 and found.answers == pytest.approx(expected.answers)
    assert found.fact_counts == pytest.approx(expected.fact_counts)
    assert [log for log, _ in found.kbest] == pytest.approx([log for log, _ in expected.kbest])


@pytest.mark.parametrize("length", [63, 64, 65, 130])
def test_a_long_sentence_takes_its_rows_in_pages(length):
    grammar = Grammar.from_string("S -> S S [0.5] | 'a' [0.5]")
    result = CheckedParser(grammar, engine="native", semiring="counting", rule_counts=True).parse(["a"] * length)
    assert result.value == math.comb(2 * length - 2, length - 1) // length
    assert list(result.rule_counts.values()) == pytest.approx([length - 1, length])


@pytest.mark.parametrize("length", [63, 64, 140])
def test_scores_and_masks_hold_across_pages(tmp_path, length):
    """The mask leaves so few spans that the reference is quick."""
    given, (starts, ends) = arrays(length), np.indices((length + 1,) * 2)
    given["allowed"] = (ends - starts <= 3) | (starts == 0) | (starts == 60) & (ends % 64 < 3)
    words = np.random.default_rng(length).choice(["a", "b"], length).tolist()
    reference, swept = parsers(tmp_path, {"combine": " * score(I, J) if allowed(I, J)"}, marginals=True)
    expected, found = (parser.parse(words, arrays=given) for parser in (reference, swept))
    assert found.parsed and (found.tree, found.log_value) == (expected.tree, pytest.approx(expected.log_value))
    assert dict(found.marginals) == pytest.approx(dict(expected.marginals))


def example(*arguments):
    command = [sys.executable, EXAMPLES / arguments[0], *arguments[1:]]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_given_brackets_choose_the_attachment():
    texts = "I [ saw the man ] with the telescope", "I saw [ the man with the telescope ]"
    assert ["(VP (VP" in example("given_brackets.py", "english", text) for text in texts] == [True, False]


def test_a_coarse_grammar_closes_the_fine_ones_best_parse(tmp_path):
    (tmp_path / "coarse.pcfg").write_text("S -> X 'c'\nX -> 'a' 'b'")
    (tmp_path / "fine.pcfg").write_text("S -> L 'c' [0.1] | 'a' R [0.9]\nL -> 'a' 'b' [1]\nR -> 'b' 'c' [1]")
    assert example("coarse_to_fine.py", tmp_path / "coarse.pcfg", tmp_path / "fine.pcfg", "a b c") == "(S (L a b) c)\n"
