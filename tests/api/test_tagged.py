"""Tagged text: a word may have only the tag that it comes with."""

import math
import pickle
from itertools import product

import pytest
from in_process import run

from deduce import DeduceError, Grammar, LanguageModel, Lattice, Parser, Tree, induce, train

FISH = Grammar.from_string("""
S -> N VP [1]
VP -> V [0.3] | V N [0.4] | M VP [0.2] | 'can' V [0.1]
N -> 'they' [0.5] | 'fish' [0.3] | 'can' [0.1] | 'and/or' [0.1]
V -> 'fish' [0.6] | 'can' [0.4]
M -> 'can' [1]
""")


def tagged(grammar, **options):
    return Parser(grammar, tagged=True, **{"engine": "python"} | options)


def tags_of(tree):
    return [tag for child in tree.children for tag in ([tree.label] if isinstance(child, str) else tags_of(child))]


@pytest.mark.parametrize(
    ("rules", "engine"), [("cky", "python"), ("earley", "python"), ("left-corner", "python"), ("cky", "native")]
)
def test_the_total_is_that_of_the_plain_parses_with_those_tags(rules, engine):
    words = ["they", "can", "fish"]
    parses = Parser(FISH, kbest=10, engine="python").parse(words).kbest
    assert len(parses) == 3
    parser = tagged(FISH, rules=rules, engine=engine, semiring="inside")
    for tags in product(["N", "_"], ["M", "V", "VP", "N", "_"], ["N", "V", "_"]):
        fitting = [d for d in parses if all(tag in ("_", own) for tag, own in zip(tags, tags_of(d.tree), strict=True))]
        result = parser.parse([f"{word}/{tag}" for word, tag in zip(words, tags, strict=True)])
        assert result.value == pytest.approx(sum(math.exp(d.log_value) for d in fitting))


def test_the_tree_has_the_words_without_their_tags():
    parser = pickle.loads(pickle.dumps(tagged(FISH)))
    result = parser.parse("and/or/N can/M fish")
    assert (result.input, str(result.tree)) == ("and/or/N can/M fish", "(S (N and/or) (VP (M can) (VP (V fish))))")
    assert parser.parse("they/V fish/V").reason == "unknown word: 'they/V' (the grammar has only they/N)"
    assert Parser(FISH, engine="python").parse("and/or fish").parsed


def test_a_tag_is_the_written_category_whatever_its_features_groups_and_patterns():
    grammar = Grammar.from_string(
        "S -> N[NUM=?n] V[NUM=?n] | Num V[NUM=pl]\nN[NUM=pl] -> ('owls' | 'bats' | '2')\nN[NUM=sg] -> 'owl'\n"
        "Num -> /[0-9]+/\nV[NUM=pl] -> 'hunt'"
    )
    parser = tagged(grammar, semiring="counting")
    counts = {"bats/N hunt/V": 1, "owl/N hunt/V": 0, "2 hunt": 2, "2/Num hunt": 1, "2/N hunt": 1, "3/N hunt": 0}
    assert {text: parser.parse(text).value for text in counts} == counts


def test_an_induced_grammar_takes_the_treebanks_tags_and_finds_a_class_that_has_the_tag():
    texts = [f"(S (NP (DT the) (NN {w})) (VP (VBD saw) (NP (-LRB- -LRB-) (NN {w}s))))" for w in ("ox", "cat")]
    parser = tagged(induce(map(Tree.from_string, texts), preset="parsing"))
    tree = parser.parse("the/DT zebra/NN saw/VBD (/-LRB- saw/NN").tree
    assert (tree.leaves(), tags_of(tree)) == (["the", "zebra", "saw", "(", "saw"], ["DT", "NN", "VBD", "-LRB-", "NN"])
    assert not parser.parse("the/DT zebra/VBD saw/VBD (/-LRB- ox/NN").parsed


def test_training_counts_the_grammars_own_rules():
    (step,) = train(FISH, ["they/N can/V fish/N"], iterations=1, smoothing=0, tagged=True, engine="python")
    weights = {str(rule).split(" [")[0]: float(rule.weight) for rule in step.grammar.rules}
    assert (weights["V -> 'can'"], weights["VP -> V N"], weights["N -> 'fish'"]) == (1, 1, 0.5)


def test_surprisal_is_of_the_word_with_its_tag():
    rows = LanguageModel(FISH, tagged=True, engine="python").surprisals("they can/M")
    assert [(row.word, row.prefix_probability) for row in rows[:2]] == [
        ("they", pytest.approx(0.5)),
        ("can", pytest.approx(0.1)),
    ]


@pytest.mark.parametrize("engine", ["python", "native"])
def test_a_node_has_the_grammars_own_rule(engine):
    tree = tagged(FISH, engine=engine).parse("they/N can/VP fish/V").tree
    assert [node.rule for node in tree.children] == [FISH.categories["N"][0], FISH.categories["VP"][3]]


def test_a_failure_says_which_tagged_words_could_stand_there():
    result = tagged(FISH).parse("they/N can/M fish/N")
    assert (result.stuck_at, result.expected) == (2, ["can/M", "can/V", "can/VP", "fish/V"])


def test_a_guessed_word_keeps_its_tag():
    grammar = Grammar.from_string("S -> N V | V N\nN -> 'owls' | /(?unknown).+/\nV -> 'hunt' | /(?unknown).+/")
    result = tagged(grammar).parse("chase/V owlz")
    assert (str(result.tree), result.guessed) == ("(S (V chase) (N owlz))", {"chase": None, "owlz": "owls"})
    assert tagged(grammar).parse("owls").expected == ["hunt/V"]


def test_what_has_no_tags_is_refused():
    assert "hmm reads none" in run("run", "hmm", "they/Noun", "--facts", "hmm", "--tagged").error
    with pytest.raises(DeduceError, match="a lattice's words have no tags"):
        tagged(FISH).parse(Lattice.from_arcs([(0, 1, "they")]))
