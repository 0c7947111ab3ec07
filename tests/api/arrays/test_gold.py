"""What `log_prob` makes of gold: a structure that was found, marks of one, and partial annotations."""

import itertools
import math

import numpy as np
import pytest
from array_oracle import Listed, assert_close, example, listed
from test_distribution import EMIT, LOOPING, MASKED, both_schedules, chain, changed

from deduce import DeduceError, Distribution, Grammar, Rules

WITHIN = r"log_prob\(within=masks\)"
# Any words may be picked, so one structure can be part of another. A word that is left out has two proofs.
PICKS = Rules.from_string("""
%array pick(Start)
%array open(Start)
skip += 0.5. skip += 0.25.
at(0).
at(J) += at(I) * pick(I) if J = I + 1, open(I).
at(J) += at(I) * skip * position(J) if J = I + 1.
goal += at(N) * final(N).
""")


def picks(scores, is_open=(True,) * 4, **options):
    return Distribution(PICKS, {"pick": np.array(scores, float), "open": np.array(is_open)}, 3, **options)


def alignments(swap, **options):
    size = len(swap)
    return Distribution(
        "alignment", {"swap": swap, "drop": np.zeros(size), "add": np.zeros(size)}, (size, size), **options
    )


@both_schedules
def test_a_structure_is_one_proof_though_others_use_the_same_entries(options):
    found = picks(np.log([2, 0.1, 3, 9]), **options)
    total = 2.75 * 0.85 * 3.75
    assert_close(np.exp(found.log_prob(found.argmax)), 2 * 0.5 * 3 / total)
    assert_close(np.exp(found.log_prob(dict(found.argmax))), 2 * 0.75 * 3 / total)
    assert_close([found.log_prob(one) for one in found.kbest(28)], found.kmax(28) - found.log_partition)
    drawn = np.exp([found.log_prob(one) for one in found.sample(300, seed=0)]) * total
    weights = [math.prod(own) for own in itertools.product(*([pick, 0.5, 0.25] for pick in (2, 0.1, 3)))]
    assert np.isclose(drawn[:, None], weights).any(axis=1).all()
    assert np.isclose(drawn, 2 * 0.25 * 3).mean() == pytest.approx(1.5 / total, abs=0.07)


@both_schedules
def test_a_structure_is_weighed_by_the_distribution_that_is_asked(options):
    best = picks(np.log([2, 0.1, 3, 9]), **options).argmax
    assert_close(np.exp(picks([0, 0, 0, 0], **options).log_prob(best)), 0.5 / 1.75**3)
    assert picks([-np.inf, 0, 0, 0], **options).log_prob(best) == -np.inf
    assert picks([0] * 4, [True, True, False, True], **options).log_prob(best) == -np.inf
    assert_close(np.exp(picks([0] * 4, [True, False, True, True], **options).log_prob(best)), 0.5 / 1.75**2 / 0.75)


@both_schedules
def test_a_negation_may_rule_a_structure_out(options):
    def masked(shut):
        arrays = {"emit": EMIT[0], "open": np.ones((4, 2), bool), "shut": np.array(shut)}
        return Distribution(Rules.from_string(MASKED.replace("done(0).", "done(0). done(2).")), arrays, 3, **options)

    through_the_start = next(one for one in masked([False] * 4).kbest(10) if one["emit"][0].any())
    assert masked([True, False, False, False]).log_prob(through_the_start) == -np.inf


def test_a_structure_that_was_edited_is_only_marks():
    tags = chain(EMIT[0], lengths=4)
    best = tags.sample(1, seed=0)[0]
    del best["move"]
    best["emit"][1:] = 1
    assert_close(np.exp(tags.log_prob(best)), (tags.marginals["emit"] * best["emit"])[0].sum())
    best = tags.kbest(1)[0]
    best["emit"][0] = 0
    assert tags.log_prob(best) == -np.inf


def test_a_structure_of_a_grammar_is_one_tree():
    grammar, logs = Grammar.from_string("S -> S S [0.5] | 'a' [0.5]"), np.log([0.5, 0.25])
    parses = Distribution("cky", {"grammar": logs}, grammar=grammar, sentences=["a a a a", "a"])
    for found in parses.argmax, *parses.sample(2, seed=0):
        assert_close(np.exp(parses.log_prob(found)), [1 / 5, 1])
    assert_close(parses.log_prob(dict(parses.argmax)) + 1, [1, 1])


@both_schedules
def test_marks_of_an_alignment_are_not_the_smaller_ones_inside_it(options):
    found = alignments(np.zeros((6, 6)), **options)
    assert_close(np.exp(found.log_prob({"swap": np.eye(6)}) + found.log_partition), 1)
    assert_close(np.exp(found.log_prob(within={"swap": np.eye(6)}) + found.log_partition), 2917)
    assert_close(np.exp(found.log_prob({"swap": changed(np.eye(6), (2, 2), 0)}) + found.log_partition), 2)
    with pytest.raises(DeduceError, match=f"not one structure.*{WITHIN}"):
        found.log_prob({"swap": np.ones((6, 6), bool)})


@pytest.mark.parametrize("score", [-3.0, -800.0, -1e6])
def test_gold_is_found_however_unlikely_it_is(score):
    found = alignments(np.full((40, 40), score))
    assert_close(found.log_prob({"swap": np.eye(40)}), 40 * score - found.log_partition, 1e-12)


@both_schedules
def test_marks_that_no_proof_could_use_are_ignored(options):
    found = picks([0, 0, 0, 0], **options)
    for padding in 0, 1, -100, 0.5, np.nan:
        assert_close(np.exp(found.log_prob({"pick": [1, 0, 1, padding]})), 0.75 / 1.75**3)


@pytest.mark.parametrize("odd", [0.5, np.nan, -np.inf])
def test_fractions_are_refused(odd):
    with pytest.raises(DeduceError, match=f"gold's emit has numbers such as {odd}.*whole numbers"):
        chain().log_prob({"emit": changed(np.ones(EMIT.shape), (0, 1, 1), odd)})


@pytest.mark.slow_for(system=["semi-markov"])
@pytest.mark.parametrize("system", ["chain", "dependencies", "spans", "semi-markov", "alignment"])
def test_random_marks_mean_what_a_list_of_the_structures_says(system):
    arrays, lengths = example(system)
    name, chance = next(iter(arrays)), np.random.default_rng(0)
    arrays[name] = arrays[name][:1]
    arrays = {own: array[:1] if len(array) == len(lengths) else array for own, array in arrays.items()}
    found, (one,) = Distribution(system, arrays, lengths[:1]), listed(system, arrays, lengths[:1])
    for trial in range(30):
        gold = {name: one.uses[name][chance.integers(one.count, size=1 + trial % 3)].any(0)[None]}
        if (meant := one.meant_by(gold)) is None:
            with pytest.raises(DeduceError, match=WITHIN):
                found.log_prob(gold)
        else:
            assert_close(found.log_prob(gold), [Listed.log_prob(one, meant)])


@both_schedules
def test_counts_of_entries_that_repeat_are_never_taken_for_a_mask(options):
    tags = chain(np.zeros((4, 2)), np.zeros((2, 2)), 4, **options)
    counts = np.array([[2, 1], [0, 0]])
    assert_close(np.exp(tags.log_prob({"move": counts > 0})), 2 / 16)
    assert_close(np.exp(tags.log_prob({"move": counts, "emit": np.eye(2)[[0, 0, 0, 1]]})), 1 / 16)
    with pytest.raises(DeduceError, match=f"counts 3 uses.*{WITHIN}"):
        tags.log_prob({"move": counts})


@both_schedules
def test_marks_on_a_cycle_hold_proofs_of_every_size(options):
    found = Distribution(Rules.from_string(LOOPING), {"step": np.zeros(2), "stay": np.full((2, 2), -2.0)}, 1, **options)
    assert_close(found.log_prob(found.argmax), found.max - found.log_partition)
    assert_close(found.log_prob({"step": [1, 0]}) + 1, 1)
    with pytest.raises(DeduceError, match=WITHIN):
        found.log_prob({"stay": np.ones((2, 2))})


@both_schedules
def test_gold_may_name_a_mask(options):
    found = chain(np.ones((3, 2), bool), np.zeros((2, 2)), 3, **options)
    assert_close(np.exp(found.log_prob({"emit": np.eye(2)[[0, 1, 1]]})), 1 / 8)
    assert_close(np.exp(picks([0] * 4, **options).log_prob({"open": [0, 1, 1, 1]})), 0.75 / 1.75)
