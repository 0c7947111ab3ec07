import json
import math
from decimal import Decimal

import pytest

from deduce import DeduceError, Grammar, Tree, Word
from deduce.tools.induction import induce
from deduce.tools.scoring import Scorer

TEXT = "S -> NP VP [1]\nNP -> 'it' [0.5] | '(' [0.25] | 'nil' [0]\nVP -> 'likes' NP [0.2] | [0.8]\n"


def score(tree, **options):
    return Scorer(Grammar.from_string(TEXT), **options).score(Tree.from_string(tree))


@pytest.mark.parametrize(
    ("tree", "options", "value"),
    [
        ("(S (NP it) (VP likes (NP it)))", {}, 0.05),
        ("( (S (NP it) (VP)) )", {}, 0.4),
        ("(S (NP -LRB-) (VP))", {}, 0.2),
        ("(S (NP it) (VP))", {"fragments": True}, 0.5),
        ("(VP likes (NP))", {"fragments": True}, 0.2),
        ("(NP it)", {"start": "NP", "normalize": True}, 2 / 3),
        ("(S (NP Rex) (VP))", {"unk": "it"}, 0.4),
    ],
)
def test_a_tree_weighs_the_product_of_its_rules(tree, options, value):
    assert score(tree, **options).value == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ("(S (NP Rex) (VP naps))", "the grammar lacks NP -> 'Rex' (and 1 more)"),
        ("(S (NP) (VP))", "the grammar lacks NP -> ε"),
        ("(S (NP nil) (VP))", "the rule NP -> 'nil' has weight 0"),
        ("(NP it)", "the root is NP, not the start symbol S; see --start"),
    ],
)
def test_a_weight_of_zero_has_a_reason(tree, reason):
    found = score(tree)
    assert (found.value, found.log_value, found.reason) == (0, -math.inf, reason)


def test_every_missing_rule_is_listed():
    assert score("(S (NP Rex) (VP naps))").missing == (("NP", (Word("Rex"),)), ("VP", (Word("naps"),)))


def test_a_tiny_probability_does_not_underflow():
    grammar = Grammar.from_string("S -> S [0.1] | 'a' [1]")
    value = Scorer(grammar).score(Tree.from_string("(S " * 2001 + "a" + ")" * 2001)).value
    assert abs(value / Decimal("1e-2000") - 1) < 1e-9


def test_an_induced_grammar_scores_trees_in_the_treebanks_labels():
    trees = [Tree.from_string(f"( (S (NP-SBJ (N {word})) (VP (V b) (NP (-NONE- *)))))") for word in "aaac"]
    grammar = induce(trees, strip=True, parent=True, markov=1, mark_unary=True)
    assert Scorer(grammar).score(trees[0]).value == 0.75
    assert Scorer(grammar, start="NP^S~unary").score(Tree.from_string("(NP (N c))")).value == 0.25
    with pytest.raises(DeduceError, match="fragments cannot be scored"):
        Scorer(grammar, fragments=True)
    assert (
        Scorer(induce(trees, strip=True), fragments=True).score(Tree.from_string("(S (NP (N a)) (VP))")).value == 0.75
    )


def test_the_command_reads_what_parse_writes(deduce):
    parsed = deduce("parse", "g.pcfg", "it", "likes", "( likes it", "--format", "brackets", files={"g.pcfg": TEXT})
    done = deduce("score", "g.pcfg", "-", "--format", "json", stdin=parsed.stdout)
    assert [(record["of"], record["value"]) for record in map(json.loads, done.stdout.splitlines())] == [
        ("<stdin>:1", 0.4),
        ("<stdin>:2", 0),
        ("<stdin>:3", 0.025),
        ("corpus", 0),
        ("the rest", 0.01),
    ]
