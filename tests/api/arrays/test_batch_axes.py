"""Batches of several axes, axes that are shared, and the inputs that an error names."""

import pickle

import numpy as np
import pytest
from array_oracle import assert_close
from test_distribution import both_schedules

from deduce import BadScores, DeduceError, Distribution, Grammar

CHANCE = np.random.default_rng(0)
EMIT, MOVE, LENGTHS = CHANCE.normal(size=(2, 3, 4, 2)), CHANCE.normal(size=(2, 1, 2, 2)), np.array([[4, 1, 3]])


def chain(emit=EMIT, move=MOVE, lengths=LENGTHS, **options):
    return Distribution("chain", {"emit": emit, "move": move}, lengths, **options)


def test_each_answer_has_the_axes_of_the_batch():
    whole = pickle.loads(pickle.dumps(chain()))
    for row in range(2):
        part = chain(EMIT[row], MOVE[row, 0], LENGTHS[0])
        for member in "log_partition", "max", "entropy", "count", "tags":
            assert np.array_equal(getattr(whole, member)[row], getattr(part, member))
        for member, name in ("marginals", "move"), ("argmax", "emit"), ("inside", "tags"):
            assert np.array_equal(getattr(whole, member)[name][row], getattr(part, member)[name])
        assert np.array_equal(whole.kmax(2)[:, row], part.kmax(2)) and whole.trees[row] == part.trees
        assert np.array_equal(whole.argmax.indices("emit")[row][2], part.argmax.indices("emit")[2])
    for gold in {"gold": whole.argmax}, {"gold": dict(whole.argmax)}, {"tags": whole.tags}:
        assert_close(whole.log_prob(**gold), whole.max - whole.log_partition)


def test_a_batch_axis_of_one_is_shared():
    expected = chain(EMIT[0], MOVE[0, 0], [4, 1, 3]).log_partition
    assert np.array_equal(chain(EMIT[0], MOVE[0], [4, 1, 3]).log_partition, expected)
    assert chain(EMIT[0, :1], MOVE[0], [4, 2]).log_partition.shape == (2,)
    assert chain(EMIT[0, :1], MOVE[0], 4).log_partition.shape == (1,)


def test_axes_are_never_matched_by_a_guess():
    with pytest.raises(DeduceError, match=r"emit has \(2, 3\), move has \(3,\)"):
        chain(move=np.zeros((3, 2, 2)))


def test_a_gradient_is_summed_along_the_axes_that_are_shared():
    torch = pytest.importorskip("torch")
    move = torch.tensor(MOVE, requires_grad=True)
    chain(move=move).log_partition.sum().backward()
    assert_close(move.grad.numpy(), chain().marginals["move"].sum(1, keepdims=True))


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("weights", [[0.5] * 6, [1, -2, 0, 3e-9, -1, 4]], ids=["alike", "apart"])
def test_a_large_shared_array_has_one_gradient_for_the_whole_batch(weights, jobs):
    torch = pytest.importorskip("torch")
    emit, move, lengths = CHANCE.normal(size=(6, 30, 300)), CHANCE.normal(size=(300, 300)), [30, 2, 5, 0, 30, 7]
    move[::2, 1::2] = -np.inf
    tensors, uses = [torch.tensor(a, requires_grad=True) for a in (emit, move)], chain(emit, move, lengths).marginals
    totals = chain(*tensors, lengths, jobs=jobs).log_partition
    gradients = torch.autograd.grad(totals, tensors, torch.tensor(weights, dtype=torch.float64))
    assert_close(gradients[0].numpy(), uses["emit"] * np.reshape(weights, (6, 1, 1)))
    assert_close(gradients[1].numpy(), np.tensordot(weights, uses["move"], 1))
    assert not gradients[1][::2, 1::2].any()


@both_schedules
def test_the_error_for_nan_has_every_input_whose_proofs_use_one(options):
    emit = EMIT.copy()
    emit[0, 2, 1, 0] = emit[1, 0, 3, 1] = emit[1, 1, 2, 0] = np.nan  # the last is in padding
    with pytest.raises(BadScores, match=r"emit\[0, 2, 1, 0\] is nan") as caught:
        _ = chain(emit, **options).log_partition
    assert pickle.loads(pickle.dumps(caught.value)).inputs == [(0, 2), (1, 0)]
    with pytest.raises(BadScores) as caught:
        _ = chain(EMIT[0], np.array([[np.inf, 0], [0, 0]]), LENGTHS[0], **options).argmax
    assert caught.value.inputs == [0, 2]


def test_so_has_the_error_for_the_weights_of_a_grammar():
    weights, grammar = np.array([[0.0], [np.nan], [np.nan]]), Grammar.from_string("S -> 'a'")
    with pytest.raises(BadScores) as caught:
        _ = Distribution("cky", {"grammar": weights}, grammar=grammar, sentences=["a"] * 3).log_partition
    assert caught.value.inputs == [1, 2]
