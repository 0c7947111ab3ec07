"""A forest in tables makes only the passes that its questions need, and their order changes no answer."""

from itertools import permutations

import numpy as np
import pytest

from deduce import Parser
from deduce.errors import LimitError
from deduce.provers.sweep.kernel import Task
from deduce.provers.sweep.runs import Run

ARCS = np.random.default_rng(0).normal(size=(7, 7))
QUESTIONS = {
    "marginals": lambda forest: dict(forest.arc_marginals()),
    "entropy": lambda forest: forest.entropy(),
    "items": lambda forest: {text: weights.log_outside for text, weights in forest.items().items()},
}


def forest_of(arcs=ARCS, **options):
    return Parser(None, rules="dependencies", **options).forest(arrays={"arc": arcs}, length=len(arcs) - 1)


@pytest.mark.parametrize(("question", "task"), [("marginals", Task.OUTSIDE), ("entropy", Task.VALUE)])
def test_counts_and_entropy_take_one_sweep(question, task, monkeypatch):
    tasks, swept = [], Run.swept
    monkeypatch.setattr(Run, "swept", lambda run: tasks.append(run.task) or swept(run))
    QUESTIONS[question](forest_of())
    assert tasks == [task]


@pytest.mark.parametrize("order", list(permutations(QUESTIONS)), ids="-".join)
def test_any_order_of_questions_gives_the_same_answers(order):
    forest = forest_of()
    for name in order:
        assert QUESTIONS[name](forest) == pytest.approx(QUESTIONS[name](forest_of()))
    assert forest.entropy() == pytest.approx(forest_of(engine="python").entropy())
    assert dict(forest.arc_marginals()) == pytest.approx(dict(forest_of(engine="python").arc_marginals()))
    assert forest.sample(5, seed=0) == forest_of().sample(5, seed=0)


def test_with_no_proof_there_are_no_counts_and_no_entropy():
    nothing = np.full((7, 7), -np.inf)
    assert (forest_of(nothing).arc_marginals(), forest_of(nothing).entropy()) == ({}, 0)


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_limit_on_items_holds_whatever_is_asked(question):
    with pytest.raises(LimitError, match="limit of 10 items"):
        QUESTIONS[question](forest_of(max_items=10))


def test_a_backward_pass_that_would_pass_the_limit_on_memory_names_that_limit():
    given, options = {"arrays": {"arc": np.zeros((301, 301))}, "length": 300}, {"semiring": "inside", "max_memory": 10}
    assert Parser(None, rules="dependencies", **options).parse(**given).storage == "tables"
    result = Parser(None, rules="dependencies", marginals=True, **options).parse(**given)
    assert result.cut_short
    assert "--max-memory raises the limit" in result.reason
