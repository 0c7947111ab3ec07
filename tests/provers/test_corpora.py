"""Real grammars and sentences, against answers that other parsers gave."""

import csv

import oracle
import pytest
from every_prover import CheckedParser

from deduce import Grammar


@pytest.fixture(scope="module", params=["wsj", "wsj-markov"])
def treebank(request, corpora):
    """A treebank grammar, and each sentence with its row of expected log probabilities."""
    folder = corpora / "wsj"
    sentences = [line.split() for line in (folder / "wsj-dev.txt").read_text(encoding="utf-8").splitlines()]
    with (folder / f"{request.param}.expected.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [int(row["line"]) for row in rows] == list(range(1, 124))
    return Grammar.load(folder / f"{request.param}.pcfg"), list(zip(sentences, rows, strict=True))


@pytest.mark.parametrize("rules", ["cky", "earley"])
def test_treebank_sentences_get_the_best_weight_and_a_tree_of_that_weight(treebank, rules):
    grammar, sentences = treebank
    weights = oracle.weights_of(grammar.rules)
    parser = CheckedParser(grammar, semiring="viterbi", rules=rules, engine="native")
    for sentence, row in sentences:
        result = parser.parse(sentence)
        where = f"line {row['line']}"
        assert result.log_value == pytest.approx(float(row["viterbi"]), rel=0, abs=1e-8), where
        assert result.tree.label == grammar.start, where
        assert oracle.leaves(result.tree) == sentence, where
        weight = oracle.tree_log_weight(result.tree, weights)
        assert weight == pytest.approx(result.log_value, rel=0, abs=1e-8), where


@pytest.mark.parametrize("rules", ["cky", "earley"])
def test_treebank_sentences_get_the_expected_inside_probability(treebank, rules):
    grammar, sentences = treebank
    parser = CheckedParser(grammar, semiring="inside", rules=rules, engine="native")
    found = {row["line"]: parser.parse(sentence).log_value for sentence, row in sentences}
    assert found == pytest.approx({row["line"]: float(row["inside"]) for _, row in sentences}, rel=0, abs=1e-8)


@pytest.mark.parametrize("rules", ["cky", "earley", "bottom-up"])
def test_atis_sentences_have_the_published_numbers_of_parses(corpora, rules):
    lines = (corpora / "atis" / "atis_sentences.txt").read_text(encoding="latin-1").splitlines()
    entries = [line.split(" : ", 1) for line in lines if line.strip() and not line.startswith("#")]
    published = [(sentence, int(count)) for count, sentence in entries]
    assert len(published) == 98
    grammar = Grammar.load(corpora / "atis" / "atis.cfg")
    parser = CheckedParser(grammar, semiring="counting", rules=rules, engine="native")
    assert [(sentence, parser.parse(sentence).value) for sentence, _ in published] == published
