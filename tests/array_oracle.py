"""Lists every structure of each shipped system over arrays, and answers from the list what a Distribution is asked.

A structure is the list of the entries that it uses, each an array's name and an index.
"""

from functools import cache, partial
from itertools import pairwise, product

import numpy as np
from scipy.special import logsumexp

LABELS, TAGS, WIDEST = 2, 3, 3
KINDS = {"phrase": LABELS, "tag": TAGS}


def chains(n):
    for tags in product(range(LABELS), repeat=n) if n else ():
        yield [*(("emit", at) for at in enumerate(tags)), *(("move", pair) for pair in pairwise(tags))]


def segmentations(n, start=0, last=None):
    if start == n > 0:
        yield []
    for width, label in product(range(1, min(WIDEST, n - start) + 1), range(LABELS)):
        used = [("segment", (start, width - 1, label))] + [("move", (last, label))] * (last is not None)
        yield from (used + rest for rest in segmentations(n, start + width, label))


def labelled_trees(end, start=0):
    below = [[]] if end == start + 1 else []
    for middle in range(start + 1, end):
        below += [left + right for left, right in product(labelled_trees(middle, start), labelled_trees(end, middle))]
    return [[("score", (start, end, label)), *rest] for label in range(LABELS) for rest in below]


@cache
def projective_trees(length):
    """The head of each word from 1, with 0 for the root."""

    def is_tree(heads):
        ancestors = range(1, length + 1)
        for _ in range(length):
            ancestors = [word and heads[word - 1] for word in ancestors]
        arcs = [sorted(arc) for arc in enumerate(heads, 1)]
        return not any(ancestors) and not any(a < c < b < d for (a, b), (c, d) in product(arcs, arcs))

    return [heads for heads in product(range(length + 1), repeat=length) if heads.count(0) == 1 and is_tree(heads)]


def dependency_trees(n):
    return [[("arc", (head, word)) for word, head in enumerate(heads, 1)] for heads in projective_trees(n)]


def trees_with_siblings(n):
    for heads, used in zip(projective_trees(n), dependency_trees(n), strict=True):
        for head in range(1, n + 1):
            for outwards in range(head + 1, n + 1), range(head - 1, 0, -1):
                dependents = [word for word in outwards if heads[word - 1] == head]
                used += [("sibling", (head, *pair)) for pair in pairwise(dependents)]
        yield used


def derivations(n):
    def below(parent, start, end):
        if end == start + 1:
            yield [("emit", (start, parent))]
        for middle, left, right in product(range(start + 1, end), range(LABELS), range(LABELS)):
            for first, second in product(below(left, start, middle), below(right, middle, end)):
                yield [("rule", (parent, left, right)), *first, *second]

    return [[("root", (top,)), *rest] for top in range(LABELS) for rest in below(top, 0, n)]


def tagged_derivations(n, branchings):
    """`branchings` gives the ways in which a phrase has two children, each a kind and a label."""

    def below(start, end):
        if end == start + 1:
            yield from ((("tag", tag), [("emit", (start, tag))]) for tag in range(TAGS))
        for middle, parent in product(range(start + 1, end), range(LABELS)):
            for (left, first), (right, second) in product(below(start, middle), below(middle, end)):
                yield from ((("phrase", parent), [*used, *first, *second]) for used in branchings(parent, left, right))

    return [[("root", (top,)), *rest] for (kind, top), rest in below(0, n) if kind == "phrase"]


def by_blocks(parent, left, right):
    return [[(f"{left[0]}_{right[0]}", (parent, left[1], right[1]))]]


def by_components(parent, left, right):
    names = {"parent": parent, f"left_{left[0]}": left[1], f"right_{right[0]}": right[1]}
    return [[(name, (label, component)) for name, label in names.items()] for component in range(LABELS)]


def alignments(lengths):
    n, m = lengths
    if n == m == 0:
        yield []
    steps = (1, 1, ("swap", (n - 1, m - 1))), (1, 0, ("drop", (n - 1,))), (0, 1, ("add", (m - 1,)))
    for source, target, used in steps:
        if source <= n and target <= m:
            yield from ([*rest, used] for rest in alignments((n - source, m - target)))


# For each system: how to list its structures, its arrays' own shapes, those that a batch shares, and its lengths.
SYSTEMS = {
    "chain": (chains, {"emit": (4, LABELS), "move": (LABELS,) * 2}, ["move"], [4, 0, 1, 3]),
    "semi-markov": (segmentations, {"segment": (4, WIDEST, LABELS), "move": (LABELS,) * 2}, ["move"], [4, 0, 1, 3]),
    "spans": (labelled_trees, {"score": (5, 5, LABELS)}, [], [4, 0, 1, 3]),
    "dependencies": (dependency_trees, {"arc": (6, 6)}, [], [5, 0, 1, 3]),
    "siblings": (trees_with_siblings, {"arc": (6, 6), "sibling": (6, 6, 6)}, [], [5, 0, 1, 3]),
    "dense-pcfg": (
        derivations,
        {"root": (LABELS,), "rule": (LABELS,) * 3, "emit": (4, LABELS)},
        ["rule"],
        [4, 0, 1, 3],
    ),
    "compound-pcfg": (
        partial(tagged_derivations, branchings=by_blocks),
        {"root": (LABELS,), "emit": (3, TAGS)}
        | {f"{a}_{b}": (LABELS, KINDS[a], KINDS[b]) for a in KINDS for b in KINDS},
        ["phrase_phrase", "tag_tag"],
        [3, 0, 1, 2],
    ),
    "low-rank-pcfg": (
        partial(tagged_derivations, branchings=by_components),
        {"root": (LABELS,), "emit": (3, TAGS), "parent": (LABELS, LABELS)}
        | {f"{side}_{kind}": (size, LABELS) for side in ("left", "right") for kind, size in KINDS.items()},
        ["parent", "left_phrase", "right_phrase", "left_tag", "right_tag"],
        [3, 0, 1, 2],
    ),
    "alignment": (alignments, {"swap": (3, 4), "drop": (3,), "add": (4,)}, [], [(3, 4), (0, 0), (0, 2), (2, 1)]),
}
SLOW_TO_COMPILE = ["semi-markov", "siblings", "dense-pcfg", "compound-pcfg", "low-rank-pcfg"]


def example(system, seed=0):
    """Gives random arrays for a ragged batch, and its lengths."""
    _, shapes, shared, lengths = SYSTEMS[system]
    chance = np.random.default_rng(seed)
    batch = {name: () if name in shared else (len(lengths),) for name in shapes}
    return {name: chance.normal(size=batch[name] + shape) for name, shape in shapes.items()}, lengths


class Listed:
    """One input's distribution, with a row of `uses` for each structure whose score is finite."""

    def __init__(self, system, arrays, lengths, number):
        structures, shapes, _, _ = SYSTEMS[system]
        self.number, self._shapes = number, shapes
        self.structures = [s for s in structures(lengths[number]) if self.score(s, arrays) > -np.inf]
        self.scores = self.scores_under(arrays)
        self.uses = {name: np.zeros((len(self.structures), *shape)) for name, shape in shapes.items()}
        for row, structure in enumerate(self.structures):
            for name, index in structure:
                self.uses[name][(row, *index)] += 1
        self.log_partition = logsumexp(self.scores) if self.structures else -np.inf
        self.logs = self.scores - self.log_partition
        self.probabilities = np.exp(self.logs)
        self.max, self.count = self.scores.max(initial=-np.inf), len(self.structures)
        self.entropy = -self.probabilities @ self.logs
        self.marginals = {name: np.tensordot(self.probabilities, uses, 1) for name, uses in self.uses.items()}

    def score(self, structure, arrays):
        batch = {name: (self.number,) * (arrays[name].ndim - len(shape)) for name, shape in self._shapes.items()}
        return sum((arrays[name][batch[name] + index] for name, index in structure), 0.0)

    def scores_under(self, arrays):
        return np.array([self.score(structure, arrays) for structure in self.structures])

    def rows_of(self, found):
        """Gives the rows that have the uses of this input's part of a batch's structure."""
        matches = [(uses == found[name][self.number]).all(_entries(uses)) for name, uses in self.uses.items()]
        return np.flatnonzero(np.all(matches, axis=0))

    def row_of(self, found):
        rows = self.rows_of(found)
        assert len(rows) > 0, "this is no structure"
        return rows[0]

    def log_prob(self, is_chosen):
        return logsumexp(self.logs[is_chosen]) if is_chosen.any() else -np.inf

    def inside(self, gold):
        """Says of each structure whether it uses only marked entries."""
        uses = self.uses
        return np.all([(uses[n] * (gold[n][self.number] == 0) == 0).all(_entries(uses[n])) for n in gold], axis=0)

    def meant_by(self, gold):
        """Says of each structure whether some marks stand for it, or gives None if that is not clear."""
        uses, is_inside = self.uses, self.inside(gold)
        is_exact = np.all([(uses[n] == gold[n][self.number]).all(_entries(uses[n])) for n in gold], axis=0)
        sizes = sum(uses[name].sum(_entries(uses[name])) for name in gold)
        return is_exact if is_exact.any() else is_inside if len(set(sizes[is_inside])) <= 1 else None


def _entries(uses):
    return tuple(range(1, uses.ndim))


def listed(system, arrays, lengths):
    return [Listed(system, arrays, lengths, number) for number in range(len(lengths))]


def assert_close(found, expected, tolerance=1e-9):
    """Compares arrays, or dicts of them. NaN equals nothing."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected:
            assert_close(found[name], expected[name], tolerance)
    else:
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 100, equal_nan=False)
