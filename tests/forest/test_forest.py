"""The packed forest, and the flags that read it, on cases that can be worked by hand."""

import json
import math
import shutil
import subprocess
from collections import Counter
from itertools import islice
from xml.etree import ElementTree

import forest_oracle as brute
import oracle
import pytest
from every_prover import PROVERS, CheckedParser
from forest.test_random_forests import SYSTEMS, assert_same_forests, near
from tools.test_surprisal import ATTACHMENT

from deduce import DeduceError, Grammar, Lattice, Parser, Tree, induce

SENTENCE = "john saw mary with john with mary"
EVERYTHING = {"kbest": 3, "marginals": True, "rule_counts": True, "entropy": True, "samples": 2, "decode": "max-recall"}


@pytest.fixture(params=[(rules, prover) for rules in SYSTEMS for prover in PROVERS], ids="-".join)
def parser(request):
    rules, prover = request.param
    return lambda text, **options: CheckedParser(Grammar.from_string(text), rules=rules, **PROVERS[prover], **options)


def by_text(rule_counts):
    return {str(rule).rpartition(" [")[0]: count for rule, count in rule_counts.items()}


def test_attachment_has_five_trees_and_the_known_counts(parser):
    result = parser(ATTACHMENT, kbest=10, rule_counts=True).parse(SENTENCE)
    assert len({derivation.tree for derivation in result.kbest}) == 5
    assert sum(math.exp(derivation.log_value) for derivation in result.kbest) == near(0.006144)
    assert [by_text(result.rule_counts)[rule] for rule in ("VP -> VP PP", "NP -> NP PP")] == near([1.2, 0.8])


def test_a_unary_cycle_takes_a_marginal_past_one(parser):
    forest = parser("S -> S [0.75] | 'a' [0.25]").forest("a")
    assert forest.marginals() == near({("S", 0, 1): 4})
    assert forest.entropy() == near(4 * brute.entropy([0.75, 0.25]))
    assert list(map(str, islice(forest, 3))) == ["(S a)", "(S (S a))", "(S (S (S a)))"]


def test_a_cycle_of_weight_one_keeps_no_tree_waiting_for_ever(parser):
    trees = list(islice(parser("S -> A B\nA -> A | 'a'\nB -> B | 'b'").forest("a b"), 15))
    depths = {(str(tree).count("(A"), str(tree).count("(B")) for tree in trees}
    assert depths == {(a, b) for a in range(1, 6) for b in range(1, 7 - a)}


def test_the_best_of_very_many_parses_are_found_lazily(parser):
    trees = parser("S -> S S [0.5] | 'a' [0.5]").forest("a " * 25).kbest(20)
    assert len({derivation.tree for derivation in trees}) == 20


def test_samples_follow_the_posterior(parser):
    text, draws = "S -> S S [0.2] | A [0.3] | 'a' [0.2] | [0.1]\nA -> S [0.3] | 'a' [0.5] | 'a' 'a' [0.05]", 2000
    forest = parser(text).forest("a a")
    seen, total = Counter(forest.sample(draws, seed=7)), forest.items()["goal"].log_inside
    expected = {tree: draws * math.exp(log - total) for log, tree in forest.kbest(10)}
    cells = [(seen[tree], count) for tree, count in expected.items()]
    cells.append((draws - sum(seen[tree] for tree in expected), draws - sum(expected.values())))
    assert sum((found - count) ** 2 / count for found, count in cells) < 29.6  # χ², 10 degrees of freedom, p = 0.001


def test_a_seed_fixes_the_draws():
    forest = CheckedParser(Grammar.from_string(ATTACHMENT)).forest(SENTENCE)
    assert forest.sample(20, seed=1) == forest.sample(20, seed=1) != forest.sample(20, seed=2)


def test_counts_hold_far_below_the_range_of_floats(parser):
    forest = parser("S -> S S [1e-900] | A A [3e-900] | 'a' [1e-500]\nA -> 'a' [1e-500]").forest("a a")
    assert [forest.marginals()[label, 0, 1] for label in "SA"] == near([0.25, 0.75])
    assert forest.entropy() == near(brute.entropy([1, 3]))


def test_the_outside_weight_of_a_very_unlikely_item_is_not_lost():
    text = """
        S -> X C [1] | X Q [1] | H [1e-140]
        H -> X C [1] | P Q [1]
        P -> X [1e-140]
        Q -> C [1e-100]
        X -> 'a' [1]
        C -> 'c' [1]
    """
    grammar = Grammar.from_string(text)
    assert_same_forests([CheckedParser(grammar, **prover).forest("a c") for prover in PROVERS.values()])


@pytest.mark.parametrize("rules", SYSTEMS)
def test_counts_hold_on_a_sentence_too_long_for_the_sweep_to_scale(rules):
    grammar = Grammar.from_string("S -> A S [1e-5] | B S [3e-5] | 'z' [1]\nA -> 'a' [1]\nB -> 'a' [1]")
    forest = CheckedParser(grammar, rules=rules, engine="native").forest("a " * 200 + "z")
    assert by_text(forest.rule_counts())["S -> A S"] == near(50)
    assert forest.entropy() == near(200 * brute.entropy([1, 3]))
    assert forest.kbest(2)[1].log_value == near(199 * math.log(3e-5) + math.log(1e-5))


def test_a_lone_parse_has_no_entropy_at_all(parser):
    assert parser(ATTACHMENT.replace("0.6", "0.37")).forest("john saw mary").entropy() == 0


@pytest.mark.slow_for(prover=["sweep"])
@pytest.mark.parametrize("prover", ["python", "sweep"])
def test_counts_pass_through_what_the_grammar_alone_proves(prover, tmp_path):
    (path := tmp_path / "closure.rules").write_text("""
        chain(A, B) += unary(A, B).
        chain(A, C) += chain(A, B) * unary(B, C).
        base(A, I, J) += lexical(A, W) * word(W, I, J).
        base(A, I, J) += binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J).
        phrase(A, I, J) += base(A, I, J).
        phrase(A, I, J) += chain(A, B) * base(B, I, J).
        goal += start(S) * phrase(S, 0, N) * final(N).
    """)
    grammar = Grammar.from_string("S -> S A [0.2] | A [0.3] | S [0.1]\nA -> S [0.4] | 'a' [0.5]\nB -> B [2] | 'b' [1]")
    forest = CheckedParser(grammar, rules=path, **PROVERS[prover]).forest("a a a")
    expected = {key: count for key, count in brute.rule_counts(grammar.rules, "S", ["a"] * 3).items() if count}
    assert {brute.key_of(rule): count for rule, count in forest.rule_counts().items()} == near(expected)
    assert forest.entropy() == near(CheckedParser(grammar).forest("a a a").entropy())
    assert [derivation.tree for derivation in forest.kbest(2)] == [None, None]
    with pytest.raises(DeduceError, match="no %tree line"):
        forest.marginals()


@pytest.mark.slow
def test_the_words_of_a_lattice_are_part_of_its_derivations(parser):
    arcs = [(0, 1, "john", 0.5), (0, 1, "mary", 0.25), (1, 2, "saw", 1), (2, 3, "mary", 0.5), (3, 4, "with", 0.5)]
    lattice = Lattice.from_arcs([*arcs, (4, 5, "john", 1)], finals={3: 0.1, 5: 0.9})
    paths = {"saw mary": 0.5 * 0.1, "saw mary with john": 0.5 * 0.5 * 0.9}
    rules, expected = Grammar.from_string(ATTACHMENT).rules, {}
    for first, chance in ("john", 0.5), ("mary", 0.25):
        for rest, weight in paths.items():
            trees = brute.trees(oracle.Forest(rules, "S", [first, *rest.split()]))
            expected |= {tree: chance * weight * float(value) for tree, value in trees.items()}
    forest = parser(ATTACHMENT).forest(lattice)
    assert {str(tree): math.exp(log) for log, tree in forest.derivations()} == near(expected)
    assert forest.entropy() == near(brute.entropy(expected.values()))
    assert forest.max_recall().leaves() == ["john", "saw", "mary", "with", "john"]


@pytest.mark.parametrize(
    ("text", "sentence", "expected"),
    [
        ("S -> X X [0.4] | A [0.3] | B [0.3]\nB -> A [1]\nA -> X X [1]\nX -> 'x' [1]", "x x", "(S (A (X x) (X x)))"),
        ("S -> N [1]\nN -> A [0.4] | B [0.35] | C [0.25]\nA -> 'x'[1]\nB -> 'x'[1]\nC -> 'x'[1]", "x", "(S (N (A x)))"),
        (  # no one parse has both A and D
            "S -> A C [0.3] | A E [0.1] | B D [0.25] | F D [0.2]\n"
            + "".join(f"{label} -> 'x' [1]\n" for label in "ABCDEF"),
            "x x",
            "(S (A x) (D x))",
        ),
        ("S -> A [1]\nA -> [1]", "", "(S (A))"),
    ],
    ids=["the root stays on top", "a word keeps a tag", "not a parse", "no words"],
)
def test_max_recall(parser, text, sentence, expected):
    assert str(parser(text, decode="max-recall").parse(sentence).tree) == expected


@pytest.mark.parametrize("engine", ["python", "native"])
def test_max_recall_nests_labels_as_their_likeliest_items_do(engine):
    trees = Tree.from_string("(S (A (B x)) (C y))"), Tree.from_string("(S (B (A x)) (C y))")
    for likely, other in trees, trees[::-1]:
        grammar = induce([likely] * 9 + [other], parent=True)
        assert Parser(grammar, decode="max-recall", engine=engine).parse("x y").tree.children[0] == likely


@pytest.mark.slow_for(parser=[("earley", "sweep"), ("bottom-up", "sweep")])
def test_max_recall_of_a_lattice_ends_where_a_parse_does(parser):
    lattice = Lattice.from_arcs([(0, 1, "a", 1), (1, 2, "a", 1)], finals=[0, 2])
    assert str(parser("S -> 'a' [0.5] | [0.5]").forest(lattice).max_recall()) == "(S)"


def test_with_no_parse_all_is_empty(parser):
    result, forest = parser(ATTACHMENT, **EVERYTHING).parse("saw john"), parser(ATTACHMENT).forest("john sleeps")
    assert (result.kbest, result.marginals, result.rule_counts, result.samples) == ([], {}, {}, [])
    assert (result.parsed, result.exact, result.entropy, result.tree) == (False, True, 0, None)
    assert (list(forest), forest.items()) == ([], {})
    assert json.loads(forest.to_json()) == {"exact": True, "nodes": [], "edges": []}


def test_an_infinite_total_has_best_trees_but_no_posterior(parser):
    result = parser("S -> S | 'a'", **EVERYTHING).parse("a")
    assert (result.parsed, len(result.kbest), result.marginals, result.tree) == (True, 3, None, None)
    assert "total weight is infinite" in result.reason


def test_a_divergent_cycle_outside_every_parse_does_no_harm(parser):
    forest = parser("S -> 'a' 'b' [0.5] | X 'c' [0.5]\nX -> X [2] | 'a' [1]").forest("a b")
    assert forest.marginals() == near({("S", 0, 2): 1})
    assert [weights for item, weights in forest.items().items() if '("X", 0, 1)' in item] == [(math.inf, -math.inf)]


def test_a_forest_outlives_later_parses(parser):
    shared = parser(ATTACHMENT)
    forest, trees = shared.forest(SENTENCE), iter(shared.forest(SENTENCE))
    first, marginals = next(trees), forest.marginals()
    for sentence in ("mary saw john", SENTENCE + " with john" * 9):
        assert shared.forest(sentence).marginals()
        assert shared.parse(sentence).parsed
    fresh = parser(ATTACHMENT).forest(SENTENCE)
    assert [first, *trees] == list(fresh)
    assert (forest.marginals(), forest.to_data()) == (marginals, fresh.to_data())


def test_counts_from_a_pruned_forest_are_not_called_exact():
    text = "S -> A [0.99] | B [0.01]\nA -> 'a' [1]\nB -> 'a' [1]"
    parser = CheckedParser(Grammar.from_string(text), semiring="boolean", span_beam=1, marginals=True)
    result = parser.parse("a")
    assert result.marginals.keys() == {("S", 0, 1), ("A", 0, 1)}
    assert not result.exact


def test_the_time_limit_stops_an_endless_list():
    parser = CheckedParser(Grammar.from_string("S -> S [0.5] | 'a' [0.5]"), kbest=10**9, timeout=0.2, engine="python")
    assert "time limit" in parser.parse("a").reason


@pytest.mark.parametrize("count", [-1, 2.5, "3"])
def test_a_bad_number_of_trees_is_an_error(count):
    forest = CheckedParser(Grammar.from_string(ATTACHMENT)).forest(SENTENCE)
    for method in (forest.kbest, forest.sample):
        with pytest.raises(DeduceError, match="whole number"):
            method(count)


@pytest.mark.parametrize("prover", PROVERS)
def test_an_induced_grammar_speaks_in_the_labels_of_its_treebank(prover):
    texts = [
        "(S (NP (D the) (J big) (N cat)) (VP (V saw) (NP (D the) (N dog)) (PP (P in) (NP (N town)))))",
        "(S (NP (N dog)) (VP (V saw) (NP (NP (D the) (N cat)) (PP (P in) (NP (N town))))))",
    ]
    grammar = induce(map(Tree.from_string, texts), preset="parsing")
    words = ["the", "shy", "cat", "saw", "the", "dog", "in", "town"]
    labels = {"TOP", "S", "NP", "VP", "PP", *"DJNVP"}
    result = CheckedParser(grammar, **EVERYTHING, **PROVERS[prover]).parse(words)
    assert {label for label, _, _ in result.marginals} <= labels
    for start in range(len(words)):
        assert sum(result.marginals.get((tag, start, start + 1), 0) for tag in "DJNVP") == near(1)
    for tree in [result.tree, *result.samples, *(derivation.tree for derivation in result.kbest)]:
        assert tree.leaves() == words
        assert {label for label, _, _ in brute.spans(tree)} <= labels


HOSTILE = ['"];evil[', "<b>x</b>", "\\N", "a\\", "&amp;", "{|}", "é"]


def hostile_dot():
    grammar = Grammar.from_string("S -> W S [0.5] | W [0.5]\nW -> 'unk' [1]")
    return CheckedParser(grammar, unk="unk").forest(HOSTILE).to_dot()


def test_words_are_escaped_for_graphviz():
    dot = hostile_dot()
    assert all(f'[label="{text}", ' in dot for text in ['\\"];evil[', "<b>x</b>", "\\\\N", "a\\\\", "&amp;amp;"])


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_words_as_they_are():
    svg = subprocess.run(["dot", "-Tsvg"], input=hostile_dot(), capture_output=True, encoding="utf-8", check=True)
    assert set(HOSTILE) <= {text.text for text in ElementTree.fromstring(svg.stdout).findall(".//{*}text")}


def test_the_flags_add_keys_to_the_json(deduce):
    flags = [
        "--kbest",
        10,
        "--marginals",
        "--rule-counts",
        "--entropy",
        "--samples",
        4,
        "--seed",
        1,
        "--format",
        "json",
    ]
    done = deduce("parse", "g.pcfg", SENTENCE, "saw", *flags, "--semiring", "counting", files={"g.pcfg": ATTACHMENT})
    record, failed = map(json.loads, done.stdout.splitlines())
    assert (record["value"], len(record["kbest"]), len(record["samples"])) == (5, 5, 4)
    assert record["kbest"][0].keys() == {"log_value", "tree"}
    assert record["marginals"][0] == {"label": "S", "start": 0, "end": 7, "posterior": near(1)}
    assert {"rule": "VP -> VP PP", "count": near(1.2)} in record["rule_counts"]
    assert record["entropy"] == near(brute.entropy([4, 2, 2, 1, 1]))
    assert [failed[key] for key in ("kbest", "marginals", "rule_counts", "samples")] == [[]] * 4


def test_brackets_put_a_blank_line_after_each_list(deduce):
    done = deduce("parse", "g.pcfg", "a", "b", "--kbest", 2, "--format", "brackets", files={"g.pcfg": "S -> S | 'a'"})
    assert done.stdout == "(S a)\n(S (S a))\n\n()\n\n"
    assert "sentence 2: no parse" in done.stderr


def test_the_forest_format_has_a_line_for_each_input(deduce):
    files = {"g.pcfg": "S -> 'a' | X\nX -> X | 'x'"}
    done = deduce("parse", "g.pcfg", "a", "x", "b", "--format", "forest", files=files)
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(r["input"], r["exact"], bool(r["nodes"])) for r in records] == [
        ("a", True, True),
        ("x", False, False),
        ("b", True, False),
    ]
    assert "sentence 2: the parses have no posterior" in done.stderr
    assert deduce("parse", "g.pcfg", "a", "b", "--format", "dot").stdout.count("digraph") == 2


@pytest.mark.parametrize("name", ["wsj", "wsj-markov"])
def test_on_the_treebank_tags_sum_to_one_and_the_best_fifty_are_in_order(corpora, name):
    grammar = Grammar.load(corpora / "wsj" / f"{name}.pcfg")
    lexical = [rule for rule in grammar.rules if not isinstance(rule.body[0], str)]
    tags, weights = {rule.category for rule in lexical}, oracle.weights_of(grammar.rules)
    parser = CheckedParser(grammar, engine="native", kbest=50, marginals=True)
    for line in (corpora / "wsj" / "wsj-dev.txt").read_text(encoding="utf-8").splitlines()[::16]:
        result, words = parser.parse(line), line.split()
        sums = [sum(result.marginals.get((tag, k, k + 1), 0) for tag in tags) for k in range(len(words))]
        assert sums == pytest.approx([1] * len(words), rel=1e-9)
        logs, trees = zip(*result.kbest, strict=True)
        assert (len(set(trees)), trees[0], list(logs)) == (50, result.tree, sorted(logs, reverse=True))
        assert [oracle.tree_log_weight(tree, weights) for tree in trees[::7]] == pytest.approx(logs[::7], abs=1e-8)
