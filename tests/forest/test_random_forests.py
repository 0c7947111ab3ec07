"""All that is read from a forest, on every system and prover, against brute force."""

import json
import math
from collections import Counter
from fractions import Fraction

import forest_oracle as brute
import oracle
import pytest
from every_prover import PROVERS, CheckedParser
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from random_grammars import examples
from random_lattices import lattices

from deduce import DeduceError, Grammar

pytestmark = pytest.mark.slow

SYSTEMS = ["cky", "earley", "bottom-up"]


def draws(number):
    return settings(max_examples=number, suppress_health_check=list(HealthCheck), phases=[Phase.generate])


def near(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-8)


def parsers(example, systems=SYSTEMS, **options):
    grammar = Grammar.from_string(example.text)
    return [
        CheckedParser(grammar, rules=rules, **prover, **options) for rules in systems for prover in PROVERS.values()
    ]


def assert_counts(found, expected):
    keys = sorted({*found, *expected}, key=str)
    assert {key: found.get(key, 0) for key in keys} == near({key: expected.get(key, 0) for key in keys})


@draws(24)
@given(examples())
def test_the_best_derivations_come_in_order_and_none_is_missed_or_repeated(example):
    truth, weights = example.forest(), oracle.weights_of(example.rules)
    assume((best := truth.viterbi()) is not None)
    if best == math.inf:
        for parser in parsers(example):
            with pytest.raises(DeduceError, match="a cycle gains weight"):
                parser.forest(example.sentence).kbest(1)
        return
    expected = pytest.approx(list(map(oracle.log, brute.best_weights(truth, 12))), rel=0, abs=1e-9)
    for rules in SYSTEMS:
        lists = []
        for parser in parsers(example, [rules], kbest=12):
            result = parser.parse(example.sentence)
            logs, trees = [d.log_value for d in result.kbest], [d.tree for d in result.kbest]
            assert logs == expected
            assert logs == sorted(logs, reverse=True)
            assert [oracle.tree_log_weight(tree, weights) for tree in trees] == expected
            assert len(set(trees)) == len(trees)
            assert all(tree.leaves() == example.sentence for tree in trees)
            assert trees[:1] == [result.tree] * result.parsed
            lists.append(trees)
        assert lists[0] == lists[1] == lists[2]


@draws(20)
@given(examples())
def test_expected_counts_are_the_derivatives_of_the_total(example):
    truth = example.forest()
    assume(brute.is_tame(total := truth.inside()))
    spans, rules = brute.marginals(truth), brute.rule_counts(*example)
    weights = oracle.weights_of(example.rules)
    nats = oracle.log(total) - sum(count * oracle.log(weights[key]) for key, count in rules.items())
    for parser in parsers(example):
        forest = parser.forest(example.sentence)
        assert_counts(brute.with_one_empty_span(forest.marginals()), spans)
        assert_counts({brute.key_of(rule): count for rule, count in forest.rule_counts().items()}, rules)
        assert forest.entropy() == pytest.approx(nats / math.log(2), rel=1e-5, abs=1e-5)


@draws(16)
@given(examples())
def test_a_finite_forest_lists_exactly_its_trees(example):
    truth = example.forest()
    assume(truth.count() < 200)
    trees = brute.trees(truth)
    for parser in parsers(example):
        forest = parser.forest(example.sentence)
        listed = list(forest)
        assert sorted(map(str, listed)) == sorted(trees)
        assert forest.entropy() == near(brute.entropy(trees.values()))
        spans = Counter()
        for tree in listed:
            spans.update({span: n * trees[str(tree)] / sum(trees.values()) for span, n in brute.spans(tree).items()})
        assert forest.marginals() == near({span: float(count) for span, count in spans.items()})


def exported(forest):
    """The JSON without its logs, and those."""
    logs = []
    return json.loads(forest.to_json(), parse_float=lambda text: logs.append(float(text))), logs


def assert_same_forests(forests):
    """In all that they give. The first is the Python prover's."""
    expected, (shape, logs) = forests[0].items(), exported(forests[0])
    for forest in forests[1:]:
        items = forest.items()
        assert items.keys() == expected.keys()
        for item, weights in items.items():
            assert weights == pytest.approx(expected[item], rel=0, abs=1e-7), item
        assert exported(forest) == (shape, pytest.approx(logs, rel=0, abs=1e-7))
        assert forest.max_recall() == forests[0].max_recall()
        assert forest.sample(3, seed=1) == forests[0].sample(3, seed=1)


@pytest.mark.parametrize("rules", SYSTEMS)
@draws(12)
@given(example=examples())
def test_provers_agree_on_every_item_and_edge_and_draw(rules, example):
    assume(brute.is_tame(example.forest().inside()))
    assert_same_forests([parser.forest(example.sentence) for parser in parsers(example, [rules])])


@draws(12)
@given(examples())
def test_a_phrase_has_the_inside_weight_of_its_words_and_the_outside_weight_that_gives_its_count(example):
    truth = example.forest()
    assume(brute.is_tame(total := truth.inside()))
    counts, items = brute.marginals(truth), parsers(example, ["cky"])[0].forest(example.sentence).items()
    assert items["goal"] == pytest.approx((oracle.log(total), 0), rel=0, abs=1e-9)
    for category in {rule.category for rule in example.rules}:
        for end in range(len(example.sentence) + 1):
            for start in range(end):
                inside = oracle.Forest(example.rules, category, example.sentence[start:end]).inside()
                found = items.get(f'phrase("{category}", {start}, {end})')
                if inside is not None:
                    assert (found.log_inside if found else -math.inf) == near(oracle.log(inside))
                if (category, start, end) in counts:
                    assert math.exp(sum(found) - oracle.log(total)) == near(counts[category, start, end])
                elif found:
                    assert found.log_outside == -math.inf


@draws(16)
@given(examples())
def test_max_recall_has_the_greatest_total_of_any_bracketing(example):
    assume(example.sentence and brute.is_tame(example.forest().inside()))
    forest = parsers(example, ["cky"])[0].forest(example.sentence)
    marginals, tree = forest.marginals(), forest.max_recall()

    def gain(start, end):
        ranked = sorted((p for (_, *span), p in marginals.items() if span == [start, end]), reverse=True)
        return sum(p for rank, p in enumerate(ranked) if not rank or p > 0.5 + 1e-12)

    def totals(start, end):
        parts = [a + b for k in range(start + 1, end) for a in totals(start, k) for b in totals(k, end)]
        return [gain(start, end) + part for part in parts or [0]]

    wide = [span for span in brute.spans(tree) if span[2] - span[1] > 1]
    words = sum(gain(start, start + 1) for start in range(len(example.sentence)))
    assert sum(marginals[span] for span in wide) + words == near(max(totals(0, len(example.sentence))))
    assert tree.leaves() == example.sentence
    assert tree.label == example.start


@draws(12)
@given(examples(), st.data())
def test_a_lattice_mixes_the_forests_of_its_paths(example, data):
    drawn = data.draw(lattices(most_states=5, sentence=example.sentence[:4]))
    paths = Counter()
    for words, probability in drawn.paths():
        paths[words] += probability
    truths = {words: oracle.Forest(example.rules, "S", words) for words in paths}
    insides = {words: truth.inside() for words, truth in truths.items() if truth.parsed}
    assume(insides and all(map(brute.is_tame, insides.values())))
    shares, counts = {words: paths[words] * Fraction(inside) for words, inside in insides.items()}, Counter()
    for words, share in shares.items():
        posterior = float(share / sum(shares.values()))
        counts.update({key: posterior * n for key, n in brute.rule_counts(example.rules, "S", words).items()})
    best = max(p * truths[words].viterbi() for words, p in drawn.paths())
    for rules in SYSTEMS:
        forests = [parser.forest(drawn.lattice()) for parser in parsers(example, [rules])]
        assert_same_forests(forests)
        for forest in forests:
            assert_counts({brute.key_of(rule): count for rule, count in forest.rule_counts().items()}, counts)
            assert_counts(forest.marginals(), forests[0].marginals())
            assert forest.entropy() == near(forests[0].entropy())
            assert forest.kbest(1)[0].log_value == near(oracle.log(best))
            assert [d.tree for d in forest.kbest(6)] == [d.tree for d in forests[0].kbest(6)]
        assert tuple(forests[0].max_recall().leaves()) in paths


@draws(16)
@given(examples(), st.sampled_from([0, 1, 3]))
def test_under_a_span_beam_all_answers_are_about_the_same_surviving_trees(example, bits):
    assume(1 < example.forest().count() < 200)
    trees = brute.trees(example.forest())
    for parser in parsers(example, span_beam=bits):
        forest = parser.forest(example.sentence)
        kept = {tree: trees[str(tree)] for tree in forest}
        spans, uses = Counter(), Counter()
        for tree, weight in kept.items():
            share = float(weight / sum(kept.values()))
            spans.update({span: n * share for span, n in brute.spans(tree).items()})
            uses.update({rule: n * share for rule, n in tree.rule_counts().items()})
        assert forest.marginals() == near(dict(spans))
        assert_counts({(rule.category, rule.body): n for rule, n in forest.rule_counts().items()}, uses)
        assert forest.entropy() == near(brute.entropy(kept.values()))
        assert set(forest.sample(5, seed=0)) <= kept.keys()
        assert len(kept) == len(trees) or not forest.to_data()["exact"]


@pytest.mark.parametrize("rules", ["cky", "earley"])
@draws(10)
@given(example=examples())
def test_a_span_beam_leaves_cycles_consistent(rules, example):
    assume(brute.is_tame(example.forest().inside()))
    for parser in parsers(example, [rules], span_beam=2):
        forest = parser.forest(example.sentence)
        data, by_label, by_rule = forest.to_data(), Counter(), Counter()
        for (label, _, _), posterior in forest.marginals().items():
            by_label[label] += posterior
        for rule, count in forest.rule_counts().items():
            by_rule[rule.category] += count
        assert_counts(by_label, by_rule)
        flows = Counter({0: 1.0} if data["nodes"] else {})
        for edge in data["edges"]:
            flow = math.exp(
                edge["log_value"] + data["nodes"][edge["head"]]["log_outside"] - data["nodes"][0]["log_inside"]
            )
            for tail in edge["tails"]:
                flows[tail] += flow
        total = data["nodes"] and data["nodes"][0]["log_inside"]
        counts = {k: math.exp(node["log_inside"] + node["log_outside"] - total) for k, node in enumerate(data["nodes"])}
        assert_counts(flows, counts)
