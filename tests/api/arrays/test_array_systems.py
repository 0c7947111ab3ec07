"""The shipped systems over arrays: every member of Distribution against a list of all the structures."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from array_oracle import SLOW_TO_COMPILE, SYSTEMS, Listed, assert_close, example, listed
from scipy.stats import binom

from deduce import DeduceError, Distribution

pytestmark = [
    pytest.mark.parametrize("system", SYSTEMS),
    pytest.mark.parametrize("schedule", ["sweep", "agenda"]),
    pytest.mark.slow_for(system=SLOW_TO_COMPILE, schedule=["sweep"]),
]


def made(system, schedule, arrays, lengths):
    options = {"engine": "python"} if schedule == "agenda" else {"schedule": "sweep"}
    distribution = Distribution(system, arrays, lengths, **options)
    assert distribution.schedule == schedule
    return distribution


@cache
def case(system):
    """Gives arrays that lack an entry of the best structure and hold NaN wherever none reads, and their structures."""
    arrays, lengths = example(system)
    inputs = listed(system, arrays, lengths)
    for name in arrays.keys() - SYSTEMS[system][2]:
        arrays[name][~np.array([one.uses[name].any(0) for one in inputs])] = np.nan
    name, index = next(e for e in inputs[0].structures[inputs[0].scores.argmax()] if e[0] not in SYSTEMS[system][2])
    arrays[name][(0, *index)] = -np.inf
    return arrays, lengths, listed(system, arrays, lengths)


def is_blank(structure, one):
    return not any(uses[one.number].any() for uses in structure.values())


@pytest.mark.slow
def test_totals_counts_entropies_and_marginals(system, schedule):
    arrays, lengths, inputs = case(system)
    distribution = made(system, schedule, arrays, lengths)
    for member in "log_partition", "max", "entropy":
        assert_close(getattr(distribution, member), [getattr(one, member) for one in inputs])
    assert distribution.count.tolist() == [one.count for one in inputs]
    assert_close(distribution.marginals, {name: [one.marginals[name] for one in inputs] for name in arrays})


def test_the_best_structures_come_in_order(system, schedule):
    arrays, lengths, inputs = case(system)
    distribution = made(system, schedule, arrays, lengths)
    best, scores = distribution.kbest(9), distribution.kmax(9)
    assert (len(best), scores.shape) == (9, (9, len(lengths)))
    for one in inputs:
        expected = sorted(one.scores, reverse=True)[:9]
        assert_close(scores[:, one.number], expected + [-np.inf] * (9 - len(expected)))
        assert_close([one.scores[one.row_of(structure)] for structure in best[: one.count]], expected)
        assert all(is_blank(structure, one) for structure in best[one.count :])
        if one.count:
            assert_close(one.scores[one.row_of(distribution.argmax)], one.max)
        else:
            assert is_blank(distribution.argmax, one)


def test_when_all_scores_tie_each_answer_is_a_real_structure(system, schedule):
    arrays, lengths = example(system)
    arrays = {name: np.zeros_like(array) for name, array in arrays.items()}
    distribution = made(system, schedule, arrays, lengths)
    best = distribution.kbest(6)
    assert_close(distribution.argmax, made(system, "agenda", arrays, lengths).argmax)
    for one in filter(lambda one: one.count, listed(system, arrays, lengths)):
        one.row_of(distribution.argmax)
        proofs = Counter(one.row_of(structure) for structure in best[: one.count])
        for row, times in proofs.items():  # several proofs may use the same entries
            assert times <= sum(sorted(other) == sorted(one.structures[row]) for other in one.structures)


@pytest.mark.slow
def test_samples_are_drawn_by_their_probabilities(system, schedule):
    arrays, lengths, inputs = case(system)
    draws = 2000 if schedule == "sweep" else 300
    samples = made(system, schedule, arrays, lengths).sample(draws, seed=0)
    for one in inputs:
        if not one.count:
            assert all(is_blank(sample, one) for sample in samples)
            continue
        for sample in samples[:30]:
            one.row_of(sample)
        for name, uses in one.uses.items():
            chances = np.tensordot(one.probabilities, uses > 0, 1).clip(0, 1)
            seen = sum(sample[name][one.number] > 0 for sample in samples)
            assert np.minimum(binom.cdf(seen, draws, chances), binom.sf(seen - 1, draws, chances)).min() > 1e-5


def golds(system):
    """Gives the marks of one structure in one array and in all, of three structures at once, and of nothing."""
    arrays, _, inputs = case(system)
    name = next(iter(arrays))
    found = [{name: np.array([one.uses[name][rows].sum(0) for one in inputs])} for rows in (slice(1), slice(-3, None))]
    found += [{name: np.array([one.uses[name][-1:].sum(0) for one in inputs]) for name in arrays}]
    return [*found, {name: 0 * found[0][name]}]


def test_log_prob_within_masks_sums_the_structures_that_they_allow(system, schedule):
    arrays, lengths, inputs = case(system)
    distribution = made(system, schedule, arrays, lengths)
    for gold in golds(system):
        assert_close(distribution.log_prob(within=gold), [one.log_prob(one.inside(gold)) for one in inputs])


@pytest.mark.slow
def test_log_prob_of_marks_is_that_of_the_structures_that_they_stand_for(system, schedule):
    arrays, lengths, inputs = case(system)
    distribution = made(system, schedule, arrays, lengths)
    for gold in golds(system):
        meant = [one.meant_by(gold) for one in inputs]
        if any(rows is None for rows in meant):
            with pytest.raises(DeduceError, match=r"log_prob\(within=masks\)"):
                distribution.log_prob(gold)
        else:
            assert_close(distribution.log_prob(gold), list(map(Listed.log_prob, inputs, meant)))


def test_log_prob_of_a_structure_that_was_found_is_that_of_one_proof(system, schedule):
    arrays, lengths, inputs = case(system)
    distribution, other = made(system, schedule, arrays, lengths), made(system, schedule, *example(system, seed=1))
    for finder in distribution, other:
        for found in finder.argmax, *finder.sample(2, seed=0), finder.kbest(3)[2]:
            expected = []
            for one in inputs:
                rows = one.rows_of(found)
                expected.append(one.logs[rows[0]] if len(rows) else -np.inf)
            shown = [0, 2, 3]  # with no words, a proof uses nothing and so looks like none
            assert_close(distribution.log_prob(found)[shown], np.array(expected)[shown])


def test_divergences_are_infinite_only_where_the_other_lacks_a_structure(system, schedule):
    (narrow, lengths, inputs), (wide, _) = case(system), example(system, seed=1)
    ours, theirs = made(system, schedule, narrow, lengths), made(system, schedule, wide, lengths)
    others = listed(system, wide, lengths)
    crossed = [-a.probabilities @ (a.scores_under(wide) - b.log_partition) for a, b in zip(inputs, others, strict=True)]
    assert_close(ours.cross_entropy(theirs), crossed)
    assert_close(ours.kl(theirs), np.subtract(crossed, [one.entropy for one in inputs]))
    assert_close(ours.kl(ours), np.zeros(len(lengths)))
    assert np.isinf(theirs.kl(ours)).tolist() == np.isinf(theirs.cross_entropy(ours)).tolist() == [1, 0, 0, 0]
