"""What needs no sentence is proved in machine code, once there is much of it."""

import math
import pickle

import pytest

from deduce import Facts, Parser, Rules
from deduce.errors import LimitError
from deduce.provers.common import static
from deduce.semirings import INSIDE
from deduce.support.cache import not_storing

RULES = """
    link(A, B) += edge(A, B).
    link(A, C) += link(A, B) * edge(B, C) if A < C.
    open(A) if link(A, _), not shut(A).
    loop(A) += edge(A, _).
    loop(A) += loop(A) * 1/4.
    at(B, 1) += link(0, B) * word(_, 0, 1).
    at(B, J) += at(A, I) * link(A, B) * word(_, I, J) if open(A).
    goal += at(_, N) * final(N).
    goal += loop(0) * word("loop", 0, 1) * final(1).
    shut(2).
"""


def parser(places, **options):
    tails, heads = zip(*[(a, a + step) for a in range(places) for step in (1, 2)], strict=True)
    weights = [1.5 if (a + b) % 5 == 0 else 0.25 for a, b in zip(tails, heads, strict=True)]
    facts = [Facts.from_columns("edge", tails, heads, weights=weights)]
    with not_storing():
        return Parser(None, rules=Rules.from_string(RULES), facts=facts, **options)


def answers(made):
    forest = made.forest("x x x")
    best = [found.log_value for found in forest.kbest(5)]
    values = [made.parse(sentence).log_value for sentence in ("x x x", "loop")]
    return [*values, forest.entropy(), *best, *dict(sorted(forest.fact_counts().items())).values()]


@pytest.mark.parametrize("engine", ["auto", "native"])
@pytest.mark.parametrize("semiring", ["viterbi", "inside", "counting"])
def test_machine_code_proves_what_python_does(monkeypatch, semiring, engine):
    monkeypatch.setattr(static, "_PYTHON_STEPS", 0)
    expected, found = (parser(8, semiring=semiring, engine=own) for own in ("python", engine))
    assert (expected.system.static.stats.pops > 0, found.system.static.stats.pops) == (True, 0)
    assert found.system.facts.scores == pytest.approx(expected.system.facts.scores)
    assert answers(found) == pytest.approx(answers(expected), rel=1e-12)
    assert (found.parse("loop").value == math.inf) == (semiring == "counting")


def test_a_large_closure_goes_there_and_keeps_to_the_limit_on_items():
    made = parser(300, semiring="inside")
    assert (made.system.static.stats.pops, len(made.system.static.chart.scores) > 40_000) == (0, True)
    assert pickle.loads(pickle.dumps(made.system)).values(INSIDE) == made.system.values(INSIDE)
    with pytest.raises(LimitError, match="proving what needs no sentence stopped at the limit of 40,000 items"):
        parser(300, max_items=40_000)
