"""A Distribution under torch.func, torch.compile and JAX, against the same answers under PyTorch's own autograd."""

import numpy as np
import pytest
from array_oracle import assert_close, example

from deduce import BadScores, DeduceError, Distribution, Grammar, Rules

torch = pytest.importorskip("torch", reason="these tests need PyTorch, which the extra `torch` installs")

LENGTHS, TAGS = [4, 2, 1, 3], np.array([[0, 1, 1, 0], [1, 1, -1, -1], [0, -1, -1, -1], [1, 0, 1, -1]])
EMIT, MOVE = example("chain")[0].values()
ANSWERS = {
    "log_partition": lambda d, other, tags: d.log_partition,
    "max": lambda d, other, tags: d.max,
    "kmax": lambda d, other, tags: d.kmax(2)[1],
    "entropy": lambda d, other, tags: d.entropy,
    "marginals": lambda d, other, tags: d.marginals["move"][..., 0, 1],
    "kl": lambda d, other, tags: d.kl(other),
    "tags": lambda d, other, tags: d.log_prob(tags=tags),
    "argmax": lambda d, other, tags: d.log_prob(other.argmax),
    "within": lambda d, other, tags: d.log_prob(within={"emit": other.argmax["emit"]}),
}
every_answer = pytest.mark.parametrize("answer", ANSWERS)


def layer(answer):
    def values(emit, move, lengths, tags):
        pair = [Distribution("chain", {"emit": emit * scale, "move": move}, lengths) for scale in (1, -0.5)]
        return ANSWERS[answer](pair[0], pair[1], tags)

    return values


def tensors():
    return [torch.tensor(array) for array in (EMIT, MOVE, LENGTHS, TAGS)]


def expected_of(answer):
    """Gives the values, and each one's gradient in emit and in move."""
    emit, move, *rest = tensors()
    jacobians = torch.autograd.functional.jacobian(lambda *arrays: layer(answer)(*arrays, *rest), (emit, move))
    return layer(answer)(emit, move, *rest).numpy(), *(own.numpy() for own in jacobians)


def total(move):
    return (Distribution("chain", {"emit": EMIT, "move": move}, LENGTHS).log_partition ** 2).sum()


@every_answer
def test_the_transforms_of_torch_func(answer):
    values, by_emit, by_move = expected_of(answer)
    function, axes = layer(answer), (0, None, 0, 0)
    assert_close(torch.func.vmap(function, axes)(*tensors()).numpy(), values)
    assert_close(torch.func.jacrev(function, 0)(*tensors()).numpy(), by_emit)
    assert_close(torch.func.vmap(torch.func.grad(function, 1), axes)(*tensors()).numpy(), by_move)
    summed = torch.func.grad(lambda *given: torch.func.vmap(function, axes)(*given).sum(), 1)
    assert_close(summed(*tensors()).numpy(), by_move.sum(0))


def test_torch_func_takes_second_derivatives_and_refuses_what_it_cannot():
    move, func = torch.tensor(MOVE), torch.func
    assert_close(func.jacrev(func.jacrev(total))(move).numpy(), torch.autograd.functional.hessian(total, move).numpy())
    with pytest.raises(DeduceError, match="cannot be differentiated again"):
        func.jacrev(func.jacrev(func.jacrev(total)))(move)
    with pytest.raises(DeduceError, match="no forward-mode derivatives"):
        func.jacfwd(total)(move)
    for ask, name in (lambda d: d.trees, "trees"), (lambda d: d.sample(1), "no seed"):
        with pytest.raises(DeduceError, match=f"{name} is not supported under torch.func"):
            func.grad(lambda move, ask=ask: ask(Distribution("chain", {"emit": EMIT, "move": move}, LENGTHS)))(move)


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["marginals", "kl", "tags", "argmax"])
def test_a_layer_compiles_to_one_graph(answer):
    torch.compiler.reset()
    values, by_emit, by_move = expected_of(answer)
    emit, move, *rest = tensors()
    compiled = torch.compile(layer(answer), fullgraph=True, backend="aot_eager")
    found = compiled(emit.requires_grad_(), move.requires_grad_(), *rest)
    found.sum().backward()
    for own, expected in (found.detach(), values), (emit.grad, by_emit.sum(0)), (move.grad, by_move.sum(0)):
        assert_close(own.numpy(), expected)


@pytest.mark.slow
def test_one_graph_serves_every_shape_and_a_broken_one_gives_trees():
    torch.compiler.reset()
    rules, graphs = Rules.load("dependencies"), []

    def totals(arc, lengths):
        return Distribution(rules, {"arc": arc}, lengths, jobs=1).log_partition

    compiled = torch.compile(
        totals, fullgraph=True, dynamic=True, backend=lambda graph, _: graphs.append(graph) or graph
    )
    for n, trees in (3, 7), (4, 30), (5, 143):
        assert compiled(torch.zeros(2, n + 1, n + 1), torch.tensor([n, n])).exp().round().tolist() == [trees] * 2
    assert len(graphs) == 1
    rules = Rules.from_string(rules.text.replace("goal += ", "goal += 2 * "))
    assert compiled(torch.zeros(2, 4, 4), torch.tensor([3, 3])).exp().round().tolist() == [14] * 2
    best = torch.compile(lambda arc: Distribution(rules, {"arc": arc}, 2).trees, backend="eager")
    assert best(-torch.eye(3).flip(0)).annotation.heads == [0, 1]


@pytest.mark.slow
def test_a_grammar_and_gold_from_outside_work_beside_a_compiled_graph():
    torch.compiler.reset()
    grammar, weights = Grammar.from_string("S -> S S | 'a'"), torch.zeros(2, requires_grad=True)

    def parses(weights):
        return Distribution("cky", {"grammar": weights * 1}, grammar=grammar, sentences=["a a a"]).log_partition.sum()

    assert torch.func.grad(parses)(weights).tolist() == [2, 3]
    assert torch.autograd.grad(torch.compile(parses, backend="eager")(weights), weights)[0].tolist() == [2, 3]
    tags = Distribution("chain", {"emit": EMIT, "move": MOVE}, LENGTHS)
    gold = tags.argmax

    def loss(emit, move):
        return Distribution("chain", {"emit": emit, "move": move}, LENGTHS).log_prob(gold)

    assert_close(torch.compile(loss, backend="eager")(*tensors()[:2]).numpy(), tags.max - tags.log_partition)


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax", reason="these tests need JAX, which the extra `jax` installs")
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield jax
    jax.config.update("jax_enable_x64", before)


@pytest.mark.slow
@every_answer
def test_the_transforms_of_jax(jax, answer):
    values, by_emit, by_move = expected_of(answer)
    function, axes, given = layer(answer), (0, None, 0, 0), list(map(jax.numpy.asarray, (EMIT, MOVE, LENGTHS, TAGS)))
    found = function(*given)
    assert isinstance(found, jax.Array)
    assert_close(found, values)
    assert_close(jax.jit(jax.jacrev(function))(*given), by_emit)
    for own, expected in zip(jax.vmap(jax.value_and_grad(function, 1), axes)(*given), (values, by_move), strict=True):
        assert_close(own, expected)


@pytest.mark.slow
def test_jax_takes_second_derivatives_and_gives_structures(jax):
    move = jax.numpy.asarray(MOVE)
    assert_close(
        jax.jacrev(jax.jacrev(total))(move), torch.autograd.functional.hessian(total, torch.tensor(MOVE)).numpy()
    )
    with pytest.raises(DeduceError, match="cannot be differentiated again"):
        jax.jacrev(jax.jacrev(jax.jacrev(total)))(move)
    with pytest.raises(BadScores):
        jax.grad(total)(move * np.nan)

    def answers(move, lengths=LENGTHS):
        tags = Distribution("chain", {"emit": EMIT, "move": move}, lengths)
        return tags.tags, tags.argmax, tags.sample(2, seed=3), tags.posteriors["tags"], tags.count

    for found in answers(move), jax.jit(answers)(move):
        for own, expected in zip(*map(jax.tree.leaves, (found, answers(MOVE))), strict=True):
            assert isinstance(own, jax.Array) and own.dtype == expected.dtype and np.array_equal(own, expected)
    with pytest.raises(DeduceError, match="the shape of tags depends on the lengths"):
        jax.jit(answers)(move, np.array(LENGTHS))


def test_jax_has_its_answers_in_its_usual_floats(jax):
    jax.config.update("jax_enable_x64", False)
    move = jax.numpy.asarray(MOVE, "bfloat16")
    value, gradient = jax.jit(jax.value_and_grad(total))(move)
    assert (value.dtype, gradient.dtype) == (np.float32, move.dtype)
    assert value == pytest.approx(total(np.asarray(move, float)), rel=1e-5)
