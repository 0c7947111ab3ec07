"""Where a `%tree` line names an array, its entries are nodes, and so have marginals and count for max-recall."""

import math
from collections import Counter

import numpy as np
import pytest

from deduce import Parser, Rules, Tree

PROVERS = {
    "python": {"engine": "python"},
    "sweep": {"schedule": "sweep"},
    "agenda": {"engine": "native", "schedule": "agenda"},
}
WITH_ITEMS = Rules.from_string('%include "spans"\n%tree tree(Start, End)')


def nodes_of(tree, start=0):
    yield tree.label, start, start + len(tree.leaves())
    for child in tree.children:
        if isinstance(child, Tree):
            yield from nodes_of(child, start)
        start += len(child.leaves()) if isinstance(child, Tree) else 1


def listed_marginals(forest):
    derivations, marginals = list(forest.derivations()), Counter()
    total = sum(math.exp(log) for log, _ in derivations)
    for log, tree in derivations:
        for node in nodes_of(tree):
            marginals[node] += math.exp(log) / total
    return dict(marginals)


@pytest.mark.parametrize("prover", PROVERS)
@pytest.mark.parametrize("rules", ["spans", WITH_ITEMS], ids=["entries", "entries and items"])
def test_marginals_and_max_recall_are_those_of_the_listed_trees(prover, rules):
    parser, differs_from_best = Parser(None, rules=rules, **PROVERS[prover]), False
    for seed in range(30):
        score = np.random.default_rng(seed).normal(size=(5, 5, 2))
        score[1:, :, 1] = score[0, 3:, 1] = score[0, 1, 0] = -np.inf  # few trees, so that all can be listed
        forest = parser.forest(arrays={"score": score}, length=4)
        marginals = listed_marginals(forest)
        assert dict(forest.marginals()) == pytest.approx(marginals)
        recalls = {tree: sum(map(marginals.get, nodes_of(tree))) for tree in forest}
        assert recalls[forest.max_recall()] == pytest.approx(max(recalls.values()))
        differs_from_best |= forest.max_recall() != next(iter(forest))
    assert differs_from_best
