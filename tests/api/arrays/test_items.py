"""The inside weights and the posteriors of a relation's items."""

import numpy as np
import pytest
from array_oracle import assert_close, example
from scipy.special import logsumexp
from test_distribution import both_schedules

from deduce import DeduceError, Distribution, Rules


def inside_and_outside(root, rule, emit, n, longest):
    """Gives both as probabilities: [category, start, end]."""
    inside, outside = np.zeros((2, len(root), longest + 1, longest + 1))
    splits = [
        (i, k, i + width) for width in range(2, n + 1) for i in range(n - width + 1) for k in range(i + 1, i + width)
    ]
    inside[:, range(n), range(1, n + 1)], outside[:, 0, n] = emit[:n].T, root
    for i, k, j in splits:
        inside[:, i, j] += rule @ inside[:, k, j] @ inside[:, i, k]
    for i, k, j in reversed(splits):
        outside[:, i, k] += outside[:, i, j] @ (rule @ inside[:, k, j])
        outside[:, k, j] += outside[:, i, j] @ (inside[:, i, k] @ rule)
    return inside, outside


@pytest.mark.slow_for(options=[{"schedule": "sweep"}])
@both_schedules
def test_they_are_those_of_the_inside_outside_algorithm(options):
    arrays, lengths = example("dense-pcfg")
    parses, (root, rule, emit) = Distribution("dense-pcfg", arrays, lengths, **options), map(np.exp, arrays.values())
    for number, n in enumerate(lengths):
        inside, outside = inside_and_outside(root[number], rule, emit[number], n, max(lengths))
        assert_close(np.exp(parses.inside["phrase"][number]), inside)
        assert_close(parses.posteriors["phrase"][number] * (root[number] @ inside[:, 0, n]), inside * outside)
    assert list(parses.inside) == list(parses.posteriors) and set(parses.inside) == {"phrase", "goal"}


def test_an_inside_weight_keeps_its_digits_however_small_it_is():
    emit = np.random.default_rng(0).normal(size=(400, 2)) - 1000
    tags = Distribution("chain", {"emit": emit, "move": np.zeros((2, 2))}, [400, 3])
    forward = tags.inside["tags"]
    assert_close(logsumexp(forward[0, :, 1:], 0), logsumexp(emit, 1).cumsum())
    assert np.isfinite(forward[1, 0]).nonzero()[0].tolist() == [1, 2, 3]
    assert_close(tags.posteriors["tags"][:, :, 1:], tags.marginals["emit"].swapaxes(1, 2))


def test_each_of_two_sequences_has_its_own_axis():
    arrays = {"swap": np.zeros((2, 3)), "drop": np.zeros(2), "add": np.zeros(3)}
    paths = Distribution("alignment", arrays, (2, 3))
    counts = np.array([[1, 1, 1, 1], [1, 3, 5, 7], [1, 5, 13, 25]])
    assert_close(np.exp(paths.inside["aligned"]), counts)
    assert_close(paths.posteriors["aligned"], counts * counts[::-1, ::-1] / 25)


@both_schedules
def test_a_cycle_may_use_an_item_several_times(options):
    text = "%array x(Which)\nhere += x(0).\nhere += here * x(1).\ngoal += here."
    loop = Distribution(Rules.from_string(text), {"x": np.log([3, 0.75])}, **options)
    assert_close([loop.posteriors["here"], np.exp(loop.inside["here"])], [4, 12])


def test_an_item_past_the_last_position_changes_nothing():
    text = "%array x(Start)\nat(0).\nat(J) += at(I) * x(I) if J = I + 1.\ngoal += at(J) * final(N) if J = N + 1."
    steps = Distribution(Rules.from_string(text), {"x": np.ones(3)}, 2)
    assert_close([steps.posteriors["at"], steps.inside["at"]], [[1, 1, 1], [0, 1, 2]])


def test_items_that_make_no_array_are_refused():
    symbolic = Distribution(Rules.from_string('%array x(I)\nit("noun") += x(0).\ngoal += it(_).'), {"x": np.zeros(1)})
    with pytest.raises(DeduceError, match="argument 1 has no size"):
        symbolic.inside["it"]
    with pytest.raises(DeduceError, match="did you mean it"):
        symbolic.posteriors["its"]


@pytest.mark.parametrize("member", ["inside", "posteriors"])
def test_both_have_gradients(member):
    torch = pytest.importorskip("torch")
    arrays, lengths = example("chain")

    def items(*tensors):
        found = getattr(Distribution("chain", dict(zip(arrays, tensors, strict=True)), lengths), member)["tags"]
        return found[found.isfinite()]

    torch.manual_seed(0)
    assert torch.autograd.gradcheck(
        items, [torch.tensor(a, requires_grad=True) for a in arrays.values()], fast_mode=True
    )
