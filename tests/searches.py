"""What the tests of priorities, beams and lattices share: the systems to run, and ways to judge a chart."""

import math
from pathlib import Path

import pytest
from every_prover import CheckedParser

from deduce import Grammar
from deduce.search.priorities import PRIORITIES

RENAMED = Path(__file__).parent / "renamed.rules"
SHIPPED = ["cky", "earley", "bottom-up"]
ENGINES = ["python", "native"]
ORDERS = list(PRIORITIES)
SCHEDULES = [("python", None), ("native", None), ("native", "width"), ("native", "fifo"), ("native", "inside")]
ESTIMATES = ["left-outside", "boundary", "astar"]

ENGLISH = Grammar.load("english")
TELESCOPE = "I saw the man with the telescope"
SENTENCES = [TELESCOPE, "the man saw the dog in the park with a telescope", "John loves Mary"]

every_engine = pytest.mark.parametrize("engine", ENGINES)
every_shipped_system = pytest.mark.parametrize("rules", SHIPPED)
every_system = pytest.mark.parametrize("rules", [*SHIPPED, pytest.param(RENAMED, id="renamed")])
every_prover = pytest.mark.parametrize(
    "prover",
    [
        *(pytest.param({"rules": r, "engine": engine}, id=f"{r}-{engine}") for r in SHIPPED for engine in ENGINES),
        pytest.param({"rules": RENAMED, "engine": "python"}, id="renamed-python"),
    ],
)
OTHER_NATIVE_PROVERS = [{"rules": rules, "engine": "native"} for rules in SHIPPED if rules != "cky"]


def parser_for(example, **options):
    return CheckedParser(Grammar.from_string(example.text), **options)


def close_to(log_value):
    return pytest.approx(log_value, rel=1e-12, abs=1e-9)


def agenda_after_each_step(steps):
    """Each step, with the waiting entries as their pushes. Items of side conditions have a queue of their own."""
    waiting = {}
    for step in steps:
        if step.action == "push" and step.priority is not None:
            waiting[step.item] = step
        elif step.action == "pop" or (step.action == "prune" and step[2:] == waiting.get(step.item, step[:1])[2:]):
            waiting.pop(step.item, None)
        yield step, waiting


def cost_of(result):
    return -result.log_value / math.log(2)
