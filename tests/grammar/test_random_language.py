"""Random grammars with operators, patterns and features, judged by brute force and by NLTK."""

import itertools
import math
import random
from collections import Counter

import nltk
import pytest
from language_oracle import WORDS, parses, random_rules, text_of

from deduce import Grammar, Parser, Scorer, Tree

pytestmark = pytest.mark.slow

SENTENCES = [list(words) for length in range(4) for words in itertools.product(WORDS, repeat=length)]
SYSTEMS = ["cky", "earley", "earley-fast", "left-corner", "bottom-up"]
SEEDS = range(12)


def example(seed, **kinds):
    """Draws a grammar, and its few sentences with most derivations, short of hundreds."""
    rules = random_rules(random.Random(seed), weighted=seed % 4 > 0, **kinds)
    found = [(words, parses(rules, words)) for words in random.Random(seed).sample(SENTENCES, 14)]
    found = sorted(
        (pair for pair in found if pair[1] is not None and len(pair[1]) < 200), key=lambda pair: -len(pair[1])
    )
    grammar = Grammar.from_string(text_of(rules), dialect="features" if kinds["features"] else "quoted")
    return grammar, found[:3] + found[-1:]


@pytest.mark.parametrize(("features", "operators"), [(False, True), (True, False), (True, True)])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_answer_is_that_of_brute_force(seed, features, operators):
    grammar, cases = example(seed, features=features, operators=operators)
    options = {"engine": "python", "rules": SYSTEMS[seed % len(SYSTEMS)]}
    counter = Parser(grammar, semiring="counting", **options)
    summer = Parser(grammar, semiring="inside", kbest=200, rule_counts=True, **options)
    written = grammar.expansion.written.rules if grammar.expansion else grammar.rules
    for words, derivations in cases:
        assert counter.parse(words).value == len(derivations)
        result, total = summer.parse(words), sum(weight for _, weight, _ in derivations)
        assert result.value == pytest.approx(float(total))
        ours = sorted((str(tree), round(math.exp(log), 13)) for log, tree in result.kbest)
        theirs = sorted((tree, float(weight)) for tree, weight, _ in derivations)
        assert ours == [(tree, pytest.approx(weight, abs=1e-12)) for tree, weight in theirs]
        counts, by_tree = Counter(), Counter()
        for tree, weight, numbers in derivations:
            by_tree[tree] += weight
            for number in numbers:
                counts[written[number]] += float(weight / total)
        assert result.rule_counts == pytest.approx(dict(counts))
        for tree, weight in by_tree.most_common(3):
            assert Scorer(grammar).score(Tree.from_string(tree)).value == pytest.approx(float(weight))


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_written_reads_back_with_the_same_meaning(seed, tmp_path):
    grammar, cases = example(seed, features=True, operators=True)
    grammar.save(tmp_path / "written")
    grammar.expanded().save(tmp_path / "plain")
    assert Grammar.load(tmp_path / "written") == grammar
    assert (plain := Grammar.load(tmp_path / "plain")).rules == grammar.rules
    for words, derivations in cases[:2]:
        total = float(sum(weight for _, weight, _ in derivations))
        assert Parser(plain, semiring="inside", engine="python").parse(words).value == pytest.approx(total)


def accepts(grammar, words):
    if not all(grammar._lexical_index.get(word) for word in words):
        return False
    chart, start = nltk.FeatureChartParser(grammar).chart_parse(words), grammar.start()
    return any(
        not isinstance(edge.lhs(), str) and edge.lhs().unify(start) is not None
        for edge in chart.select(start=0, end=len(words), is_complete=True)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_grammar_accepts_what_it_does_in_nltk(seed):
    text = text_of(random_rules(random.Random(seed), features=True, operators=False, weighted=False))
    theirs = nltk.grammar.FeatureGrammar.fromstring(text)
    ours = Parser(Grammar.from_string(text, file="g.fcfg"), semiring="boolean", engine="python")
    for words in random.Random(seed).sample(SENTENCES[1:], 8):
        assert ours.parse(words).parsed == accepts(theirs, words), (text, words)
