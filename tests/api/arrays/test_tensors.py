"""Distribution with PyTorch's tensors: gradients, types and modes."""

import copy
import pickle

import numpy as np
import pytest
from array_oracle import assert_close, example
from test_distribution import LOOPING, MASKED, both_schedules

from deduce import DeduceError, Distribution, Rules

torch = pytest.importorskip("torch", reason="these tests need PyTorch, which the extra `torch` installs")

# Each is a function of a Distribution, another over other scores, and gold.
ANSWERS = {
    "log_partition": lambda d, other, gold: d.log_partition,
    "max": lambda d, other, gold: d.max,
    "entropy": lambda d, other, gold: d.entropy,
    "marginals": lambda d, other, gold: torch.cat([uses.flatten() for uses in d.marginals.values()]),
    "kmax": lambda d, other, gold: d.kmax(2),
    "log_prob": lambda d, other, gold: d.log_prob(gold),
    "kl": lambda d, other, gold: d.kl(other),
    "cross_entropy": lambda d, other, gold: d.cross_entropy(other),
}
every_answer = pytest.mark.parametrize("answer", ANSWERS)


def leaves(arrays, dtype=None):
    return {name: torch.tensor(array, dtype=dtype, requires_grad=True) for name, array in arrays.items()}


def chain(dtype=None, seed=0):
    arrays, lengths = example("chain", seed)
    return leaves(arrays, dtype), lengths


def check(checker, answer, rules, arrays, lengths, **options):
    """Checks the gradient in the arrays of both distributions. An answer of -inf is left out."""
    chance = np.random.default_rng(1)
    others = {name: array + chance.normal(0, 0.1, array.shape) for name, array in arrays.items()}
    gold = Distribution(rules, others, lengths, **options).argmax

    def function(*tensors):
        halves = tensors[: len(arrays)], tensors[len(arrays) :]
        pair = (Distribution(rules, dict(zip(arrays, half, strict=True)), lengths, **options) for half in halves)
        found = ANSWERS[answer](*pair, gold)
        return found[found.isfinite()]

    torch.manual_seed(0)
    assert checker(function, (*leaves(arrays).values(), *leaves(others).values()), fast_mode=True, rtol=1e-5, atol=1e-7)


@pytest.mark.slow
@both_schedules
@every_answer
@pytest.mark.parametrize("system", ["chain", "dependencies"])
def test_gradients_match_finite_differences(system, answer, options):
    check(torch.autograd.gradcheck, answer, system, *example(system), **options)


@both_schedules
@pytest.mark.parametrize("answer", ["log_partition", "log_prob"])
def test_a_total_has_second_derivatives(answer, options):
    check(torch.autograd.gradgradcheck, answer, "chain", *example("chain"), **options)


def test_a_hessian_times_a_vector_is_the_same_by_either_route():
    tensors, lengths = chain()

    def total(move):
        return Distribution("chain", tensors | {"move": move}, lengths).log_partition[[0, 3]].square().sum()

    functional, move = torch.autograd.functional, tensors["move"]
    expected = torch.tensordot(functional.hessian(total, move), move.detach())
    assert_close(functional.hvp(total, move, move.detach())[1].numpy(), expected.numpy())


@pytest.mark.parametrize("answer", ["log_partition", "marginals", "max"])
def test_gradients_pass_through_a_cycle(answer):
    arrays = {"step": np.zeros(3), "stay": np.log([[[0.2, 0.3], [0.4, 0.1]], [[0.6, 0.1], [0.5, 0.25]]])}
    check(torch.autograd.gradcheck, answer, Rules.from_string(LOOPING), arrays, 3)


@pytest.mark.parametrize("answer", ["entropy", "marginals", "kl"])
def test_a_derivative_that_is_not_offered_is_an_error_and_not_a_zero(answer):
    (tensors, lengths), (others, _) = chain(), chain(seed=1)
    found = ANSWERS[answer](Distribution("chain", tensors, lengths), Distribution("chain", others, lengths), None)
    (gradient,) = torch.autograd.grad(found[0], tensors["emit"], create_graph=True)
    with pytest.raises(DeduceError, match="cannot be differentiated again"):
        (gradient.square().sum() + tensors["emit"].sum()).backward()


@both_schedules
@every_answer
def test_the_gradient_is_exactly_zero_at_what_is_absent_and_nan_nowhere(answer, options):
    def gradients(rows):
        pair = []
        for seed in 0, 1:
            arrays, _ = example("chain", seed)
            emit = np.concatenate([arrays["emit"], arrays["emit"][:1]])
            emit[0, 1, 0] = emit[4, 2] = arrays["move"][0, 0] = -np.inf  # the last input is impossible
            emit[1] = emit[2, 1:] = emit[3, 3:] = np.nan
            pair.append(leaves({"emit": emit, "move": arrays["move"]}))
        lengths = torch.tensor([4, 0, 1, 3, 4])[rows]
        made = [Distribution("chain", t | {"emit": t["emit"][rows]}, lengths, **options) for t in pair]
        found = ANSWERS[answer](*made, {"emit": made[0].argmax["emit"]})
        assert not found.isnan().any()
        (found.square() if answer == "marginals" else found).sum().backward()
        return [tensor for tensors in pair for tensor in tensors.values() if tensor.grad is not None]

    whole, possible = gradients([0, 1, 2, 3, 4]), gradients([0, 2, 3])
    for tensor, expected in zip(whole, possible, strict=True):
        assert not tensor.grad[~tensor.isfinite()].any()
        assert_close(tensor.grad.numpy(), expected.grad.numpy())
    assert whole[0].grad.any() and not whole[0].grad[4].any()


@pytest.mark.parametrize("answer", [answer for answer in ANSWERS if answer != "marginals"])
def test_a_loss_per_word_has_a_gradient_beside_an_input_with_no_words(answer):
    (tensors, lengths), other = chain(), Distribution("chain", *chain(seed=1))
    found = ANSWERS[answer](Distribution("chain", tensors, lengths), other, other.argmax)
    (found / torch.tensor(lengths))[..., [0, 2, 3]].sum().backward()
    assert tensors["move"].grad.isfinite().all() and tensors["move"].grad.any() and not tensors["emit"].grad[1].any()


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_any_float_type_is_computed_in_doubles(name):
    dtype = getattr(torch, name)
    (tensors, lengths), wanted = chain(dtype), torch.promote_types(dtype, torch.float32)
    tensors["emit"] = (tensors["emit"].detach() * 8 + 30_000).requires_grad_()  # a total overflows half precision
    tags = Distribution("chain", tensors, lengths)
    exact = Distribution("chain", {name: tensor.detach().double().numpy() for name, tensor in tensors.items()}, lengths)
    for member in "log_partition", "max", "entropy", "count":
        assert getattr(tags, member).equal(torch.tensor(getattr(exact, member)).to(wanted))
    structures = tags.marginals, tags.argmax, *tags.sample(1), *tags.kbest(1)
    assert {uses.dtype for structure in structures for uses in structure.values()} == {wanted}
    tags.log_partition.sum().backward()
    assert tensors["emit"].grad.equal(torch.tensor(exact.marginals["emit"]).to(dtype))


def test_counts_and_structures_are_constants():
    tags = Distribution("chain", *chain())
    assert not any(t.requires_grad for t in (tags.count, *(s["emit"] for s in [tags.argmax, *tags.sample(1)])))
    assert not tags.kbest(1)[0]["move"].requires_grad


def test_tensors_mix_with_arrays_and_may_be_views():
    arrays, lengths = example("chain")
    time_first = torch.tensor(arrays["emit"].swapaxes(0, 1).copy(), requires_grad=True)
    tags, plain = (Distribution("chain", a, lengths) for a in (arrays | {"emit": time_first.transpose(0, 1)}, arrays))
    tags.log_partition.sum().backward()
    assert_close(time_first.grad.numpy().swapaxes(0, 1), plain.marginals["emit"])
    assert plain.kl(tags).requires_grad and tags.kl(plain).requires_grad


def test_one_input_has_a_scalar_total_with_a_gradient():
    tensors = leaves({"emit": np.zeros((1, 2)), "move": np.zeros((2, 2))})
    Distribution("chain", tensors, torch.tensor(1)).log_partition.backward()
    assert (tensors["emit"].grad.tolist(), tensors["move"].grad.tolist()) == ([[0.5, 0.5]], [[0, 0], [0, 0]])


def test_a_mask_must_be_boolean_and_has_no_marginals():
    tensors, _ = chain()
    masks = {"open": torch.ones(4, 4, 2, dtype=torch.bool).triu(-2), "shut": torch.zeros(4, 4, dtype=torch.bool)}
    given, rules = {"emit": tensors["emit"]} | masks, Rules.from_string(MASKED)
    tags = Distribution(rules, given, 4)
    tags.log_partition.sum().backward()
    assert list(tags.marginals) == ["emit"]
    assert (tensors["emit"].grad != 0).equal(masks["open"])
    for dtype in torch.uint8, torch.int64, torch.float32, torch.bfloat16:
        with pytest.raises(DeduceError, match=r"the array open, of shape \(4, 4, 2\).*booleans"):
            Distribution(rules, given | {"open": masks["open"].to(dtype)}, 4)


def fused_step(tensors):
    """It changes the tensors with no change of their versions."""
    for tensor in tensors.values():
        tensor.grad = torch.ones_like(tensor).cumsum(-1) - 1.5
    torch.optim.Adam(tensors.values(), lr=1, fused=True).step()
    for tensor in tensors.values():
        tensor.grad = None


def plain_step(tensors):
    with torch.no_grad():
        tensors["move"][0] += 1


@every_answer
@pytest.mark.parametrize("step", [fused_step, plain_step])
def test_answers_and_gradients_are_those_of_the_tensors_as_they_were(answer, step):
    (changing, lengths), (steady, _), other = chain(), chain(), Distribution("chain", *chain(seed=1))
    pair = [Distribution("chain", tensors, lengths) for tensors in (changing, steady)]
    step(changing)
    found, expected = (ANSWERS[answer](tags, other, other.argmax) for tags in pair)
    assert found.equal(expected)
    (found.sum() + expected.sum()).backward()
    assert changing["move"].grad.equal(steady["move"].grad)


def test_so_are_those_of_inference_tensors_and_of_masks():
    with torch.inference_mode():
        tensors = {"emit": torch.zeros(3, 2, dtype=torch.float64), "move": torch.ones(2, 2, dtype=torch.bool)}
        tags = Distribution("chain", tensors, 3)
        tensors["emit"] += 1
        tensors["move"][0] = False
        assert tags.log_partition.exp().item() == pytest.approx(8)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_with_no_copy_a_change_in_place_before_an_answer_is_an_error(dtype):
    tensors, lengths = chain(dtype)
    tags, other = Distribution("chain", tensors, lengths, copy=False), Distribution("chain", *chain())
    gold = other.argmax
    plain_step(tensors)
    questions = [lambda answer=answer: answer(tags, other, gold) for answer in ANSWERS.values()]
    questions += [lambda: tags.count, lambda: tags.argmax, lambda: tags.sample(1, 0), lambda: other.kl(tags)]
    for question in questions:
        with pytest.raises(DeduceError, match="the tensor move was changed in place"):
            question()


@every_answer
def test_with_no_copy_a_change_in_place_before_the_gradient_is_an_error(answer):
    (tensors, lengths), other = chain(), Distribution("chain", *chain(seed=1))
    found = ANSWERS[answer](Distribution("chain", tensors, lengths, copy=False), other, other.argmax)
    plain_step(tensors)
    with pytest.raises(DeduceError, match="the tensor move was changed in place"):
        found.sum().backward()


@pytest.mark.parametrize("checker", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
def test_gold_that_holds_smaller_structures_has_gradients(checker):
    arrays, lengths = example("alignment")
    gold = {"swap": np.eye(3, 4, dtype=bool)}

    def log_prob(*tensors):
        return Distribution("alignment", dict(zip(arrays, tensors, strict=True)), lengths).log_prob(gold)

    assert checker(log_prob, tuple(leaves(arrays).values()), fast_mode=True, rtol=1e-5, atol=1e-6)


def test_a_soft_target_is_refused():
    tensors, lengths = chain()
    with pytest.raises(DeduceError, match="booleans or whole numbers"):
        Distribution("chain", tensors, lengths).log_prob({"emit": tensors["emit"].softmax(-1)})


@every_answer
def test_the_default_device_makes_no_difference(answer):
    def found(tensors, others, lengths):
        tags, other = Distribution("chain", tensors, lengths), Distribution("chain", others, lengths)
        values = ANSWERS[answer](tags, other, {"emit": other.sample(1, seed=0)[0]["emit"]})
        assert tags.count.is_cpu and tags.sample(1)[0]["emit"].is_cpu
        return values, *torch.autograd.grad(values.sum(), list(tensors.values()), create_graph=True)

    (tensors, lengths), (others, _) = chain(), chain(seed=1)
    with torch.device("meta"):
        under_meta = found(tensors, others, lengths)
    assert all(map(torch.equal, under_meta, found(tensors, others, lengths)))


@pytest.mark.filterwarnings("ignore")
def test_a_trace_is_refused():
    from torch.fx.experimental.proxy_tensor import make_fx

    emit, move = torch.zeros(3, 2), torch.zeros(2, 2)
    made = Distribution("chain", {"emit": emit, "move": move}, 3)
    layers = [
        (lambda emit: Distribution("chain", {"emit": emit, "move": move}, 3).log_partition, emit),
        (lambda gold: made.log_prob({"emit": gold}), torch.ones(3, 2)),
        (lambda n: n + Distribution("chain", {"emit": [[0.0]] * 3, "move": [[1.0]]}, n).max, torch.tensor(2)),
    ]
    for layer, given in layers:
        with pytest.raises(DeduceError, match="cannot be traced"):
            torch.jit.trace(layer, given, check_trace=False)
    for layer, given in layers[:2]:
        with pytest.raises(DeduceError, match="cannot be traced"):
            make_fx(layer)(given)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda given: pickle.loads(pickle.dumps(given))])
def test_a_copy_has_the_same_answers_and_no_gradients(copied):
    tensors, lengths = chain(torch.float32)
    tags = Distribution("chain", {name: 2 * tensor for name, tensor in tensors.items()}, lengths)
    expected = tags.log_partition
    assert copied(tags).log_partition.equal(expected) and not copied(tags).log_partition.requires_grad
    assert copied(tags).log_prob(copied(tags.argmax)).equal(tags.log_prob(tags.argmax))


def test_two_tensors_of_lengths_are_refused_for_any_batch():
    arrays = {"swap": torch.zeros(4, 4), "drop": torch.zeros(4), "add": torch.zeros(4)}
    for count in 1, 2, 3:
        frames, symbols = torch.arange(count) + 2, torch.arange(count)
        with pytest.raises(DeduceError, match=r"two lists.*torch\.stack"):
            Distribution("alignment", arrays, (frames, symbols))
        assert Distribution("alignment", arrays, torch.stack([frames, symbols], 1)).count[0] == 1


def test_changing_an_answer_changes_no_other():
    tensors, lengths = chain()
    tags = Distribution("chain", tensors, lengths)
    expected = tags.marginals["emit"].detach().clone()
    tags.marginals["emit"].mul_(0)
    tags.log_partition.mul_(2).sum().backward()
    assert tensors["emit"].grad.equal(2 * expected)


@every_answer
@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_the_gradient_mode_is_that_at_construction(mode, answer):
    def pair():
        return [Distribution("chain", *chain(torch.float32, seed)) for seed in (0, 1)]

    with_gradients, gold = pair(), {"emit": torch.ones(4, 2)}
    with getattr(torch, mode)():
        without = pair()
        kept = ANSWERS[answer](*with_gradients, gold) if answer != "marginals" else with_gradients[0].marginals["emit"]
    assert not ANSWERS[answer](*without, gold).requires_grad
    kept.sum().backward()


def test_the_seed_of_torch_fixes_the_samples():
    tags = Distribution("chain", {"emit": torch.zeros(2, 40, 2), "move": torch.zeros(2, 2)}, 40)
    torch.manual_seed(0)
    first, second = tags.sample(1)[0]["emit"], tags.sample(1)[0]["emit"]
    torch.manual_seed(0)
    assert tags.sample(1)[0]["emit"].equal(first) and not second.equal(first)


def test_a_tensor_with_no_plain_numbers_is_refused():
    for move in torch.eye(2).to_sparse(), torch.zeros(2, 2, device="meta"), torch.zeros(2, 2, dtype=torch.complex64):
        with pytest.raises(DeduceError, match="move"):
            Distribution("chain", {"emit": torch.zeros(3, 2), "move": move}, 3)
