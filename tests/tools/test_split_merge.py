"""Hidden subcategories: the passes over given trees against brute force, and the grammars that are learnt with them."""

import math
from collections import Counter
from decimal import Decimal
from itertools import pairwise, product

import numpy as np
import pytest
from attrs import evolve

from deduce import DeduceError, Grammar, Parser, Sampler, Scorer, Tree, induce, train
from deduce.grammar.writer import write_grammar
from deduce.tools.training import given_trees
from deduce.tools.training.split_merge import Learner

NOUNS = {"subject": ["he", "she"], "object": ["him", "her"]}
TEXT = "".join(
    f"(S (NP (PRP {one})) (VP (V {verb}) (NP (PRP {other})){' (ADV now)' * (verb == 'sees')}))\n"
    for one, verb, other in product(NOUNS["subject"], ["saw", "sees"], NOUNS["object"])
    for _ in range(8)
)
TREES = list(map(Tree.from_string, TEXT.splitlines()))
GOOD, BAD = (
    Tree.from_string(f"(TOP (S (NP (PRP {one})) (VP (V saw) (NP (PRP {other})))))")
    for one, other in [("he", "her"), ("her", "he")]
)
# The categories have unequal numbers of subcategories, and some choices of children have no rule.
SPLIT = """%start TOP
%induced v1 split-merge=1 seed=0
TOP -> S_0 [0.3] | S_1 [0.7]
S_0 -> @S_0 A_0 [0.2] | @S_0 A_2 [0.3] | A_1 S_1 [0.1] | A_0 [0.4]
S_1 -> @S_0 A_1 [0.5] | A_1 S_0 [0.2] | A_2 S_1 [0.1] | A_2 [0.2]
@S_0 -> A_0 A_1 [0.6] | A_2 'and' [0.3] | A_1 A_1 [0.1]
A_0 -> 'a' [0.9] | 'b' [0.1]
A_1 -> 'a' [0.2] | 'b' [0.8]
A_2 -> 'a' [0.4] | 'c' [0.6]
"""
GIVEN = [
    Tree.from_string(f"(TOP {text})")
    for text in ["(S (A a) (A b) (A a))", "(S (A a) (S (A c) (S (A a))))", "(S (A a) and (A b))", "(S (A b))"]
]


def derivations(grammar, category, words):
    """Yields every derivation's trees in the treebank's labels, its weight and its rules."""
    for rule in grammar.categories[category]:
        cuts = [[words]] if len(rule.body) == 1 else [[words[:k], words[k:]] for k in range(1, len(words))]
        for parts in cuts:
            choices = [
                derivations(grammar, symbol, part)
                if isinstance(symbol, str)
                else [(part, 1, [])] * (part == [symbol.text])
                for symbol, part in zip(rule.body, parts, strict=True)
            ]
            for below in product(*choices):
                children = [child for trees, _, _ in below for child in trees]
                trees = children if category[0] == "@" else [Tree(category.partition("_")[0], tuple(children))]
                weight = float(rule.weight) * math.prod(own for _, own, _ in below)
                yield trees, weight, [rule, *(used for _, _, rules in below for used in rules)]


def of_tree(grammar, tree):
    found = derivations(grammar, grammar.start, tree.leaves())
    return [(weight, rules) for trees, weight, rules in found if trees == [tree]]


@pytest.fixture(scope="module")
def learnt():
    return induce(TREES, split_merge=2)


def test_a_score_is_the_sum_over_subcategories():
    grammar = Grammar.from_string(SPLIT)
    expected = [sum(weight for weight, _ in of_tree(grammar, tree)) for tree in GIVEN]
    assert all(expected) and [Scorer(grammar).score(tree).value for tree in GIVEN] == pytest.approx(expected)
    (below,) = GIVEN[0].children
    expected = sum(weight for weight, _ in of_tree(grammar.starting_at("S_1"), below))
    assert Scorer(grammar, start="S_1").score(below).value == pytest.approx(expected)


def test_a_tree_with_no_derivation_says_why():
    scorer = Scorer(Grammar.from_string(SPLIT))
    assert scorer.score(Tree.from_string("(S (A a) (A a))")).reason == "the grammar lacks S -> A A"
    found = scorer.score(Tree.from_string("(S (A c) (A c) (A a))"))
    assert found.value == 0 and found.reason.startswith("every choice of subcategories")


@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize("most_nodes", [1000, 8])
def test_an_iteration_on_trees_gives_relative_expected_counts(engine, most_nodes, monkeypatch):
    monkeypatch.setattr(given_trees, "_MOST_NODES", most_nodes)
    grammar, counts, total = Grammar.from_string(SPLIT), Counter(), 0
    for tree in GIVEN:
        listed = of_tree(grammar, tree)
        total += math.log(whole := sum(weight for weight, _ in listed))
        for weight, rules in listed:
            for rule in rules:
                counts[rule] += weight / whole
    impossible = Tree.from_string("(S (A c) (A c) (A a))")
    (step,) = train(grammar, [impossible, *GIVEN, None], iterations=1, smoothing=0, engine=engine)
    expected = [counts[r] / sum(counts[other] for other in grammar.categories[r.category]) for r in grammar.rules]
    assert [float(rule.weight) for rule in step.grammar.rules] == pytest.approx(expected)
    assert (step.log_likelihood, step.used, list(step.left_out)) == (pytest.approx(total), 4, [0, 5])


def test_the_likelihood_of_trees_never_falls():
    steps = list(train(Grammar.from_string(SPLIT), GIVEN, iterations=6))
    assert all(after.log_likelihood > before.log_likelihood for before, after in pairwise(steps))


@pytest.mark.parametrize("recipe", [{}, {"parent": True, "markov": 1}], ids=str)
def test_trees_give_a_plain_grammar_its_relative_frequencies(recipe):
    induced = induce([*TREES, BAD], **recipe)
    even = evolve(induced, rules=tuple(evolve(rule, weight=Decimal("0.5")) for rule in induced.rules))
    first, second = train(even, [*TREES, BAD], iterations=2)
    assert [float(r.weight) for r in first.grammar.rules] == pytest.approx([float(r.weight) for r in induced.rules])
    assert second.log_likelihood == pytest.approx(sum(Scorer(induced).score(t).log_value for t in [*TREES, BAD]))


@pytest.mark.parametrize(
    ("grammar", "corpus", "options", "message"),
    [
        (SPLIT, [*GIVEN, "a b"], {}, "both trees and sentences"),
        (SPLIT, GIVEN, {"rules": "earley"}, "--rules is for parsing sentences"),
        (SPLIT, [GOOD], {}, "no tree can be used for training; the first: the grammar lacks"),
        ("S -> 'a'+", GIVEN, {}, "trees train only plain rules"),
        (None, GIVEN, {"rules": "hmm"}, "trees train a grammar"),
    ],
    ids=["mixed", "rules", "unusable", "operators", "facts"],
)
def test_what_trees_cannot_train_is_refused(grammar, corpus, options, message):
    with pytest.raises(DeduceError, match=message):
        list(train(grammar and Grammar.from_string(grammar), corpus, **options))


def test_a_merging_loss_is_that_of_merging_at_each_node_in_turn():
    trees = [Tree.from_string(f"(TOP (A {one}) (A {other}))") for one, other in ["ab", "ab", "ba", "cc"]]
    learner = Learner(trees, smooth=False, on_step=lambda: None)
    learner.split(np.random.default_rng(0))
    learner.counts *= np.random.default_rng(1).uniform(0.1, 1, learner.counts.shape)
    weights, number = learner.weights(), learner.rows.productions.category_numbers["A"]
    words, pairs = dict(zip("abc", weights[:3], strict=True)), weights[3:, 0].reshape(2, 2)
    shares, loss = learner.counts[:3].sum(axis=0) / learner.counts[:3].sum(), 0
    for tree in trees:
        left, right = (words[word] for word in tree.leaves())
        for one, other in ([shares @ left] * 2, right), (left, [shares @ right] * 2):
            loss += math.log((left @ pairs @ right) / (one @ pairs @ other))
    assert learner.merging_losses()[number, 0] == pytest.approx(loss)


def test_subcategories_learn_what_the_labels_leave_out(learnt):
    plain, split = Scorer(induce(TREES)), Scorer(learnt)
    assert plain.score(GOOD).value == pytest.approx(plain.score(BAD).value)
    assert split.score(GOOD).value > 20 * split.score(BAD).value > 0
    assert all(abs(total - 1) < 1e-12 for total in learnt.sums.values())


def test_half_of_the_splits_are_merged():
    before, after = (induce(TREES, split_merge=rounds).categories.keys() for rounds in (0, 1))
    assert before == {"TOP", "S_0", "NP_0", "PRP_0", "VP_0", "@VP_0", "V_0", "ADV_0"}
    assert len(after - before) == 4 and {"NP_1", "PRP_1"} <= after


def test_a_seed_decides_the_grammar(learnt):
    steps = []
    assert induce(TREES, split_merge=2, seed=0, on_step=steps.append) == learnt
    assert steps == [len(steps)] * len(steps)
    assert induce(TREES, split_merge=2, seed=1).rules != learnt.rules


def test_the_scores_of_a_sentences_trees_sum_to_the_reference_provers_total():
    trees = [
        Tree.from_string(f"(TOP {text})")
        for text in ["(X (X (A a) (A b)) (A a))", "(X (A a) (X (A b) (A a)))", "(X (A a) (A b) (A a))"]
    ]
    grammar = induce(trees * 2, split_merge=2)
    total = Parser(grammar, semiring="inside", engine="python").parse("a b a").value
    assert sum(Scorer(grammar).score(tree).value for tree in trees) == pytest.approx(total)


@pytest.mark.parametrize(
    "options", [{}, {"smooth": False, "unknown": 0}, {"strip": False, "markov": 1}, {"preset": "parsing"}], ids=str
)
def test_trees_come_back_with_the_treebanks_labels(options):
    tree = Tree.from_string("(TOP (S_1 (@ a) (A^B_2 b c d) (#_0 (TOP e)) ('' f) (NP (NN g) (NN h) (POS i))))")
    grammar = Grammar.from_string(write_grammar(induce([tree, tree], split_merge=1, **options)))
    assert Parser(grammar).parse(tree.leaves()).tree == tree
    assert Scorer(grammar).score(tree).value > 0
    drawn = Sampler(grammar, seed=0).draw()
    assert {node.label for node in drawn.walk() if isinstance(node, Tree)} <= {
        node.label for node in tree.walk() if isinstance(node, Tree)
    }


def test_an_unseen_word_gets_its_class():
    rare = [Tree.from_string(f"(S (NP (PRP he)) (VP (V {word}ed)))") for word in ["walk", "talk", "jump"]]
    grammar = induce(TREES + rare, split_merge=1)
    assert str(Parser(grammar).parse("she yawned").tree) == "(TOP (S (NP (PRP she)) (VP (V yawned))))"


def test_a_tree_with_nothing_to_split_is_learnt():
    assert str(*induce([Tree.from_string("(TOP a)")] * 2, split_merge=2).rules) == "TOP -> 'a' [1.0]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split_merge": 7}, "split-merge must be a whole number from 0 to 6, not 7"),
        ({"split_merge": True}, "split-merge must be a whole number"),
        ({"split_merge": 1, "seed": -1}, "seed must be a whole number"),
        ({"seed": 1}, "a seed is for --split-merge"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(DeduceError, match=message):
        induce(TREES, **options)


@pytest.mark.slow
def test_the_commands_take_the_file(deduce, tmp_path, learnt):
    deduce("induce", "t.mrg", "--split-merge", 2, "-o", "g.pcfg", files={"t.mrg": TEXT})
    assert Grammar.load(tmp_path / "g.pcfg") == learnt
    assert deduce("parse", "g.pcfg", "he saw her", "--format", "brackets").stdout == f"{GOOD}\n"
    drawn = deduce("sample", "g.pcfg", "-n", 5, "--format", "brackets").stdout
    assert "_" not in drawn and "probability 0:" not in deduce("score", "g.pcfg", "-", stdin=drawn).stdout
    assert deduce("surprisal", "g.pcfg", "he saw her").returncode == 0


@pytest.mark.slow
def test_train_takes_files_of_trees(deduce):
    files = {"g.pcfg": SPLIT, "t.mrg": "\n".join(map(str, [*GIVEN, GOOD]))}
    done = deduce("train", "g.pcfg", "t.mrg", "-o", "out.pcfg", "--iterations", 1, files=files)
    assert done.stdout.endswith("over 4 of 5 trees\n") and "t.mrg:5: the grammar lacks" in done.stderr
    assert deduce("train", "g.pcfg", "--input", "t.mrg", "-o", "out.pcfg", "--iterations", 1).stdout == done.stdout
    assert "not both" in deduce("train", "g.pcfg", "t.mrg", "--input", "t.mrg", "-o", "out.pcfg").stderr


def test_rounding_does_not_choose_among_pairs_that_are_worth_the_same(monkeypatch):
    """Processors differ in the last digits of a logarithm, and a seed must give one grammar on all."""

    def sizes_after_merging(seed):
        learner = Learner([Tree.from_string("(TOP (S (A a) (P (B b) (C c))))")], smooth=False, on_step=lambda: None)
        learner.split(np.random.default_rng(0))
        noise = np.random.default_rng(seed).normal(0, 1e-15, learner.merging_losses().shape)
        monkeypatch.setattr(learner, "merging_losses", lambda: noise)
        learner.merge()
        return tuple(learner.rows.sizes)

    assert len(set(map(sizes_after_merging, range(5)))) == 1
