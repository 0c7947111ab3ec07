"""Trees whose branches cross: reading them back, and scoring them by their sets of positions."""

import random
from collections import Counter

import pytest
from in_process import run

from deduce import DeduceError, Grammar, Parser, Scorer, Tree, evaluate, induce, read_treebank
from deduce.model.tree import PlacedWord

WAKE = "(S (VP (V 0=wake) (P 2=up)) (N 1=owls))"


@pytest.fixture
def read(tmp_path):
    def trees(text, **options):
        (tmp_path / "t.dbr").write_text(text)
        return [entry.tree for entry in read_treebank(tmp_path / "t.dbr", **options)]

    return trees


def test_what_deduce_writes_is_read_back(read):
    tree = Parser(None, rules="lcfrs", facts=["lcfrs"], engine="python").parse("Jan Piet zag zwemmen").tree
    for again in Tree.from_string(str(tree)), *read(str(tree)), *read(str(tree), tree_format="plain"):
        assert again == tree
        assert [(word, word.position) for word in again.leaves()] == [
            ("Jan", 0),
            ("zag", 2),
            ("Piet", 1),
            ("zwemmen", 3),
        ]


def test_the_words_are_given_in_the_sentences_order(tmp_path):
    (tmp_path / "gold.dbr").write_text(WAKE)
    assert run("eval", "--words", tmp_path / "gold.dbr").stdout == "wake owls up\n"


@pytest.mark.parametrize("parsed", ["(S (V 0=wake) (N 1=owls) (P 2=up))", "(S (V wake) (N owls) (P up))"])
def test_a_phrase_with_a_gap_is_not_the_span_round_it(read, parsed):
    scores = evaluate(read(WAKE), read(parsed))
    assert (scores.recall, scores.precision, scores.tag_accuracy) == (50, 100, 100)
    assert evaluate(read(WAKE), read("(S (VP (V wake) (N owls) (P up)))")).matched_brackets == 1


def test_a_gap_that_holds_only_punctuation_is_none(read):
    gold = read("(S (VP (V 0=wake) (P 2=up)) (, 1=,) (N 3=owls))")
    assert evaluate(gold, read("(S (VP (V wake) (, ,) (P up)) (N owls))")).f1 == 100


def test_children_may_stand_in_any_order(read):
    assert read("(S (N 1=owls) (VP (P 2=up) (V 0=wake)))") == read(WAKE)
    assert str(*read("(S (V 1=hunt) (E) (N 0=a=b))")) == "(S (N a=b) (V hunt) (E))"


def test_words_that_only_look_numbered_stay(read):
    for text in "(S (E 1=1))", "(S (N owls) (E 0=x))", "(S (E x=1) (E y=2))":
        assert str(*read(text)) == text
    for text in "(S (E 0=x) (E 1=y))", "(S (E 1=1) (E 1=1))":
        assert str(*read(text, tree_format="plain")) == str(Tree.from_string(text)) == text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("2=", "1=", "2 words of this tree have the position 1"), ("2=", "", "'up' has no position")],
)
def test_a_slip_in_the_positions_gets_its_line(read, old, new, cause):
    text = f"{WAKE}\n{WAKE.replace(old, new)}\n"
    with pytest.raises(DeduceError, match=f"t.dbr:2:1: error: {cause}"):
        read(text)
    assert read(text, skip_bad=True) == read(WAKE)


def test_no_context_free_grammar_has_such_a_tree(read):
    with pytest.raises(DeduceError, match="tree 1: this tree's branches cross"):
        induce(read(WAKE))
    grammar = Grammar.from_string("S -> VP N\nVP -> V P\nV -> 'wake'\nP -> 'up'\nN -> 'owls'")
    assert "branches cross" in Scorer(grammar).score(*read(WAKE)).reason


def random_tree(rng, tags):
    nodes = [Tree(tag, (PlacedWord(f"w{k}", k),)) for k, tag in enumerate(tags)]
    if rng.random() < 0.8:
        rng.shuffle(nodes)
    while len(nodes) > 1:
        start = rng.randrange(len(nodes))
        end = start + rng.randint(1, 3)
        nodes[start:end] = [Tree(rng.choice("AB"), tuple(nodes[start:end]))]
    return nodes[0]


def sets_of(tree, tags):
    phrases = [node for node in tree.walk() if isinstance(node, Tree) and node.label in "AB"]
    sets = [(node.label, frozenset(w.position for w in node.leaves() if tags[w.position] != ",")) for node in phrases]
    return Counter(pair for pair in sets if pair[1])


def test_the_counts_are_those_of_sets_of_positions():
    rng = random.Random(0)
    for _ in range(400):
        tags = [rng.choice("NNN,") for _ in range(rng.randint(2, 7))]
        gold, parsed = random_tree(rng, tags), random_tree(rng, tags)
        truth, guess = sets_of(gold, tags), sets_of(parsed, tags)
        crossing = sum(any(p & g and not (p <= g or g <= p) for _, g in truth) for _, p in guess.elements())
        scores = evaluate([gold], [parsed])
        assert (scores.matched_brackets, scores.crossing_brackets) == ((truth & guess).total(), crossing)
        assert (scores.gold_brackets, scores.parsed_brackets) == (truth.total(), guess.total())


def test_a_message_quotes_a_word_with_its_joiner(read):
    with pytest.raises(DeduceError, match="word 1 is 'a\u200cb'"):
        evaluate(read("(S (N ab))"), read("(S (N a\u200cb))"))
