"""What the kernels do differently for scores that are many, far apart, or in 32 bits."""

import numpy as np
import pytest
from array_oracle import assert_close
from scipy.special import logsumexp

from deduce import BadScores, Distribution
from deduce.api.arrays import shapes


def forward_backward(emit, move):
    before, after = emit.copy(), np.zeros_like(emit)
    for word in range(1, len(emit)):
        before[word] += logsumexp(before[word - 1][:, None] + move, axis=0)
        after[-1 - word] = logsumexp(move + emit[-word] + after[-word], axis=1)
    total = logsumexp(before[-1])
    pairs = before[:-1, :, None] + move + (emit + after)[1:, None]
    return total, np.exp(before + after - total), np.exp(pairs - total).sum(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("lengths", [[300], [300, 17, 290, 2, 64]])
@pytest.mark.parametrize(("spread", "penalty"), [(1, 0), (1, 1e4), (60, 0), (600, 0), (600, np.inf)])
def test_a_chain_loses_nothing_however_far_apart_its_scores_are(lengths, spread, penalty):
    chance = np.random.default_rng(0)
    emit, move = chance.normal(0, spread, (len(lengths), 300, 19)), chance.normal(0, spread, (19, 19))
    move[:, 5] -= penalty
    emit[:, 1, :5] -= penalty
    emit[:, 1, 6:] -= penalty if penalty < np.inf else 0
    chain = Distribution("chain", {"emit": emit, "move": move}, lengths)
    for number, length in enumerate(lengths):
        total, tags, moves = forward_backward(emit[number, :length], move)
        assert chain.log_partition[number] == pytest.approx(total, rel=1e-13)
        np.testing.assert_allclose(chain.marginals["emit"][number, :length], tags, rtol=1e-7, atol=1e-290)
        np.testing.assert_allclose(chain.marginals["move"][number], moves, rtol=1e-7, atol=1e-290)


@pytest.mark.slow
def test_large_arrays_of_32_bit_floats_give_the_answers_of_doubles(monkeypatch):
    monkeypatch.setattr(shapes, "LEAST_SINGLES", 1)
    chance, lengths = np.random.default_rng(0), [(9, 3), (7, 2), (4, 4)]
    score, target = chance.normal(size=(3, 9, 6)).astype(np.float32), chance.integers(1, 6, (3, 4))
    score[1, 7:] = np.nan
    singles, doubles = (
        Distribution("ctc", {"score": s, "target": target}, lengths) for s in (score, score.astype(float))
    )
    score[0] = 0  # they were copied
    assert singles._core.inputs.posterior.batch.given[0].dtype == np.float32
    assert_close(singles.max, doubles.max)
    assert_close(singles.marginals, doubles.marginals)
    assert_close(singles.log_prob(singles.argmax), doubles.log_prob(doubles.argmax))
    for weights in np.ones(3), np.array([1.0, -2, 0]):
        assert_close(*(side._core.inputs.posterior.pullback(weights)[0] for side in (singles, doubles)))
    score[0, 0] = np.nan
    with pytest.raises(BadScores, match=r"score\[0, 0, \d\] is nan"):
        _ = Distribution("ctc", {"score": score, "target": target}, lengths).max


@pytest.mark.slow
def test_a_nan_that_is_looked_up_is_an_error_only_in_a_proof():
    swap, symbols = np.arange(9.0).reshape(3, 3), np.array([[0, 1, -1], [1, 1, 0]])
    arrays = {"source": symbols, "target": symbols[::-1], "swap": swap, "open": -3.0, "extend": -1.0}

    def best():
        return Distribution("affine-alignment", arrays, [(2, 3), (3, 2)]).max.tolist()

    expected = best()
    swap[2, 2] = np.nan
    assert best() == expected == [2, 4]
    swap[1, 0] = np.nan
    with pytest.raises(BadScores, match=r"swap\[1, 0\] is nan"):
        best()
