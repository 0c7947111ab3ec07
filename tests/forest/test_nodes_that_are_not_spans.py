"""Marginals and max-recall for rules whose tree nodes are arcs, edits, tags or constituents with gaps."""

import json
import math
from collections import Counter

import pytest
from click.testing import CliRunner

from deduce import Lattice, Parser
from deduce.cli.main import deduce as command

ARCS = """%tree a(Head, Dep)
w(1, 2) += 0.9.  w(2, 1) += 0.1.
a(H, D) += w(H, D) if position(H), position(D).
goal += a(_, _).
"""


def parser_of(tmp_path, text, **options):
    (tmp_path / "own.rules").write_text(text)
    return Parser(None, rules=tmp_path / "own.rules", engine="python", **options)


def test_arcs_in_two_directions_have_two_marginals(tmp_path):
    marginals = parser_of(tmp_path, ARCS, marginals=True).parse("x y").marginals
    assert marginals == pytest.approx({("a", 1, 2): 0.9, ("a", 2, 1): 0.1})


def test_positions_that_are_no_span_keep_their_written_order(tmp_path):
    text = '%tree arc(Head, Dep)\narc(H, D) += word("y", D, _) if word("x", H, _).\ngoal += arc(_, _).'
    assert parser_of(tmp_path, text).forest("x y").marginals() == pytest.approx({("arc", 0, 1): 1})


def test_a_gap_shows_in_every_format():
    sentence, flags = "a a b b c c d d", ["--facts", "lcfrs", "--marginals", "--engine", "python"]
    text, data = (
        CliRunner().invoke(command, ["run", "lcfrs", sentence, *flags, "--format", f]) for f in ("text", "json")
    )
    assert "  1.000  AC 0:1 4:5\n" in text.stdout
    wanted = {"label": "AC", "start": 0, "end": 5, "positions": [0, 1, 4, 5], "posterior": pytest.approx(1)}
    assert wanted in json.loads(data.stdout)["marginals"]
    result = Parser(None, rules="lcfrs", facts=["lcfrs"], marginals=True, engine="python").parse(sentence)
    assert result.marginals["AC", 0, 1, 4, 5] == pytest.approx(1)
    assert "AC 0:1 4:5" in result._repr_html_()


@pytest.mark.parametrize(
    ("rules", "facts", "sentence"),
    [
        ("eisner", [], "a b c"),
        ("eisner", ["eisner"], "she saw stars with telescopes"),
        ("edit-distance", [], "a b / b c"),
        ("hmm", ["hmm"], "they can can fish"),
        ("ccg", ["ccg"], "Mary might love John"),
        ("lcfrs", ["lcfrs"], "a a b b c c d d"),
    ],
)
def test_max_recall_is_a_tree_that_the_rules_build(rules, facts, sentence):
    parser = Parser(None, rules=rules, facts=facts, decode="max-recall", engine="python")
    assert parser.parse(sentence).tree in list(parser.forest(sentence))


@pytest.mark.parametrize(("rules", "sentence"), [("eisner", "a b c d"), ("hmm", "fish can can fish can")])
def test_no_derivation_has_more_expected_correct_nodes(rules, sentence):
    """In both systems a tree is a label for each word, so marginals can be had from the list of derivations."""
    forest = Parser(None, rules=rules, facts=[rules] * (rules == "hmm"), engine="python").forest(sentence)

    def nodes(tree):
        return [(child.label, k if rules == "hmm" else child.leaves()[0]) for k, child in enumerate(tree.children)]

    expected = Counter()
    for log_value, tree in forest.derivations():
        expected.update(dict.fromkeys(nodes(tree), math.exp(log_value)))
    recalls = {tree: sum(expected[node] for node in nodes(tree)) for tree in forest}
    assert recalls[forest.max_recall()] == pytest.approx(max(recalls.values()))


def test_max_recall_need_not_be_the_best_derivation(tmp_path):
    pairs = 'pair("A", "A") += 0.4. pair("B", "B") += 0.3. pair("B", "C") += 0.2. pair("C", "B") += 0.1.\n'
    rules = "t(T, I, J) += word(_, I, J) if tag(T).\ngoal += pair(T, U) * t(T, 0, K) * t(U, K, N) * final(N)."
    text = f'%tree t(Tag, Start, End)\ntag("A"). tag("B"). tag("C").\n{pairs}{rules}'
    assert str(parser_of(tmp_path, text).parse("x y").tree) == "(goal (A x) (A y))"
    assert str(parser_of(tmp_path, text, decode="max-recall").parse("x y").tree) == "(goal (B x) (B y))"


def test_max_recall_passes_a_cycle_with_no_node_and_refuses_one_with_a_node(tmp_path):
    text = "%tree p(Start, End)\np(I, J) += word(_, I, J).\nq(N) += p(0, N).\ngoal += q(N) * final(N).\n"
    passed = parser_of(tmp_path, text + "q(N) += q(N) * 0.5.", decode="max-recall").parse("x")
    refused = parser_of(tmp_path, text + "p(I, J) += p(I, J) * 0.5.", decode="max-recall").parse("x")
    assert (str(passed.tree), refused.tree, "cycle" in refused.reason) == ("(p x)", None, True)


def test_the_words_of_a_crossing_tree_are_in_the_order_of_the_path():
    lattice = Lattice.from_arcs([(k, k + 1, word) for k, word in enumerate(["Jan", "Piet", "zag", "zwemmen"])])
    result = Parser(None, rules="lcfrs", facts=["lcfrs"], decode="max-recall", engine="python").parse(lattice)
    assert result.words == ["Jan", "Piet", "zag", "zwemmen"] != result.tree.leaves()
