"""Totals and their gradient by matrix products, against the kernels."""

from types import SimpleNamespace

import numpy as np
import pytest
from array_oracle import SYSTEMS, assert_close, example

from deduce import BadScores, Distribution
from deduce.api.arrays import multiplied
from deduce.provers.sweep.matrices import decisive, passes, steps

LENGTHS = [9, 0, 1, 4, 7]


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(multiplied, "FOR_A_PRODUCT", 0)
    monkeypatch.setattr(multiplied, "FOR_AN_ENTRY", 0)


@pytest.fixture
def only_decisive_terms(monkeypatch):
    monkeypatch.setattr(multiplied, "Passes", lambda *_: SimpleNamespace(is_sure=False))


def by_kernels(system, arrays, lengths):
    """Each input gets its own copy of a shared array, so that one kernel serves whichever are shared."""
    axes = {name: len(shape) for name, shape in SYSTEMS[system][1].items()}
    shapes = {name: (len(lengths), *array.shape[-axes[name] :]) for name, array in arrays.items()}
    return Distribution(system, {name: np.broadcast_to(arrays[name], shapes[name]).copy() for name in arrays}, lengths)


def by_products(system, arrays, lengths, *, is_single=False):
    """Gives the type of the floats that were sure of their answer, or None, once that answer has been checked."""
    batch = Distribution(system, arrays, lengths)._core.inputs.posterior.batch
    batch.is_single, weights = is_single, np.arange(len(lengths)) - 2.5
    if (found := multiplied.multiplied(batch)) is None:
        return None
    gradients = found[1](weights)
    tolerance = 1e-5 if gradients[0].dtype == np.float32 else 1e-11
    expected = by_kernels(system, arrays, lengths)
    for (name, uses), gradient in zip(expected.marginals.items(), gradients, strict=True):
        weighed = (uses.T * weights).T
        summed = weighed if arrays[name].ndim == uses.ndim else weighed.sum(0)[None]
        np.testing.assert_allclose(gradient, summed, rtol=tolerance, atol=tolerance)
        assert not gradient[np.broadcast_to(~np.isfinite(arrays[name]), gradient.shape)].any()
    assert_close(found[0], expected.log_partition, tolerance)
    return gradients[0].dtype


def longer(system, shared):
    """Gives arrays with room for LENGTHS, in which a few entries are absent."""
    chance, arrays = np.random.default_rng(0), {}
    for name, shape in SYSTEMS[system][1].items():
        shape = (10, shape[1] + 2) if name == "emit" else tuple(size + 2 for size in shape)
        arrays[name] = chance.normal(size=(() if shared and name != "emit" else (len(LENGTHS),)) + shape)
        arrays[name].flat[::13] = -np.inf
    return arrays


@pytest.mark.slow
@pytest.mark.parametrize("system", ["semi-markov", "spans", "alignment", "dense-pcfg"])
def test_the_answers_are_the_kernels(system):
    assert by_products(system, *example(system)) == np.float64


@pytest.mark.slow
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("system", ["chain", "dense-pcfg", "compound-pcfg", "low-rank-pcfg"])
def test_so_are_they_for_ragged_batches_in_either_type(system, shared):
    arrays = longer(system, shared)
    arrays["emit"][3, 4:] = np.nan
    assert by_products(system, arrays, LENGTHS) == np.float64
    assert by_products(system, arrays, LENGTHS, is_single=True) == np.float32


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["_MOST_READ_ACROSS", "_LEAST_SIDE"])
def test_large_matrices_give_the_same_when_they_are_turned_or_go_to_blas(limit, monkeypatch):
    monkeypatch.setattr(steps, limit, 0)
    monkeypatch.setattr(passes, "_steps_of", steps.Steps)
    chance = np.random.default_rng(0)
    arrays = {"emit": chance.normal(size=(len(LENGTHS), 9, 21)), "move": chance.normal(size=(21, 21))}
    assert by_products("chain", arrays, LENGTHS) == np.float64


@pytest.mark.parametrize(("gap", "kind"), [(5, np.float32), (100, np.float64), (10**5, None)])
def test_floats_too_narrow_for_the_scores_give_no_answer(gap, kind):
    """The only proof takes a tag that is far below the other."""
    arrays = {"emit": np.array([[[0.0, -gap], [-np.inf, 0]]]), "move": np.array([[0, -np.inf], [0, 0.0]])}
    assert by_products("chain", arrays, [2], is_single=True) == kind


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    "system",
    ["chain", *(pytest.param(s, marks=pytest.mark.slow) for s in ["dense-pcfg", "compound-pcfg", "low-rank-pcfg"])],
)
@pytest.mark.parametrize("spread", [1, 30, 300])
@pytest.mark.usefixtures("only_decisive_terms")
def test_the_decisive_terms_alone_give_the_same(system, shared, spread, monkeypatch):
    monkeypatch.setattr(decisive, "_COST_OF_A_TERM", 1e-4)
    monkeypatch.setattr(decisive, "_LEAST_SAMPLE", 1)
    monkeypatch.setattr(decisive, "_TEMPERED_SPREAD", 10)
    arrays = {name: spread * array for name, array in longer(system, shared).items()}
    arrays["emit"][3, 4:] = np.nan
    assert by_products(system, arrays, LENGTHS) == np.float64


@pytest.mark.usefixtures("only_decisive_terms")
def test_many_proofs_that_tie_are_not_dropped_for_a_better_one(monkeypatch):
    """Each term of the ties is too light to pass the bar, but together they matter."""
    monkeypatch.setattr(decisive, "_LEAST_LOG", -1)
    monkeypatch.setattr(decisive, "_COST_OF_A_TERM", 1e-4)
    move = np.zeros((40, 40))
    move[0, 1:] = move[1:, 0] = -np.inf
    move[0, 0] = 6
    arrays = {"emit": np.zeros((1, 9, 40)), "move": move}
    assert by_products("chain", arrays, [9]) is None
    monkeypatch.setattr(decisive, "_LEAST_LOG", -50)
    assert by_products("chain", arrays, [9]) == np.float64


@pytest.mark.usefixtures("only_decisive_terms")
def test_a_large_chain_whose_scores_are_far_apart_needs_no_kernel():
    chance = np.random.default_rng(0)
    arrays = {"emit": chance.normal(0, 300, (len(LENGTHS), 9, 200)), "move": chance.normal(0, 300, (200, 200))}
    assert by_products("chain", arrays, LENGTHS) == np.float64


def test_a_nan_in_a_proof_is_an_error():
    arrays = longer("chain", shared=True)
    arrays["emit"][3, 2] = np.nan
    with pytest.raises(BadScores):
        multiplied.multiplied(Distribution("chain", arrays, LENGTHS)._core.inputs.posterior.batch)


def test_a_loss_in_float32_is_that_in_doubles():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    emit, move, tags, found = torch.randn(3, 6, 80), torch.randn(80, 80), torch.randint(80, (3, 6)), []
    for kind in torch.float32, torch.float64:
        arrays = {"emit": emit.to(kind).requires_grad_(), "move": move.to(kind).requires_grad_()}
        losses = Distribution("chain", arrays, [6, 2, 5]).log_prob(tags=tags)
        found.append([losses, *torch.autograd.grad(losses @ torch.tensor([1, -2, 3], dtype=kind), [*arrays.values()])])
        emit, move = emit.detach(), move.detach()
    torch.testing.assert_close(*found, rtol=1e-5, atol=1e-5, check_dtype=False)
