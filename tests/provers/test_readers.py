"""Every storage format is read by the compiled readers, and they give what the definition gives."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from deduce import Distribution, Grammar, Parser
from deduce.forest import best, kbest, sampling
from deduce.provers.reference import outside
from deduce.semirings import newton

CYCLIC = Grammar.from_string("S -> S S [0.2] | A [0.3] | 'a' [0.5]\nA -> S [0.4] | 'a' [0.3] | A A [0.3]")
SCORES = np.random.default_rng(0).normal(size=(2, 4, 4))
INPUTS = {
    "rows": (CYCLIC, {}, {"sentence": "a a a"}),
    "tables": (None, {"rules": "chain"}, {"arrays": {"emit": SCORES[0], "move": SCORES[1]}, "length": 4}),
    "hashed": (CYCLIC, {"schedule": "agenda"}, {"sentence": "a a a"}),
}
DEFINITIONS = [(best.Best, "__init__"), (kbest.KBest, "__init__"), (sampling._Lottery, "__init__")]
DEFINITIONS += [(outside.ListedOutside, "__init__"), (newton.Newton, "iterates")]


@pytest.mark.parametrize("storage", INPUTS)
def test_no_answer_falls_back_to_python(storage, monkeypatch):
    grammar, options, given = INPUTS[storage]
    options = options | {"kbest": 4, "samples": 4, "seed": 1, "marginals": True, "entropy": True}
    options["rule_counts" if grammar else "fact_counts"] = True
    expected = Parser(grammar, **options | {"engine": "python"}).parse(**given)
    for owner, method in DEFINITIONS:
        monkeypatch.setattr(owner, method, lambda *_, owner=owner, **__: pytest.fail(f"{owner.__name__} ran"))
    found = Parser(grammar, engine="native", **options).parse(**given)
    assert (found.storage, expected.storage) == (storage, "python")
    assert [found.tree, *(d.tree for d in found.kbest)] == [expected.tree, *(d.tree for d in expected.kbest)]
    assert found.samples == expected.samples
    assert found.entropy == pytest.approx(expected.entropy)
    for name in "marginals", "tag_marginals", "fact_counts", "rule_counts":
        assert dict(getattr(found, name) or {}) == pytest.approx(dict(getattr(expected, name) or {}))


@pytest.mark.parametrize(
    ("options", "storage", "cause"),
    [
        ({}, "python", "too small to compile"),
        ({"engine": "python"}, "python", "--engine"),
        ({"engine": "native", "schedule": "agenda"}, "hashed", "--schedule"),
        ({"engine": "native", "beam": 50}, "hashed", "needs an agenda"),
    ],
)
def test_a_result_says_why_it_was_not_swept(options, storage, cause):
    result = Parser(CYCLIC, **options).parse("a a")
    assert result.storage == storage
    assert cause in result.why_no_sweep
    assert Parser(CYCLIC, engine="native").parse("a a").why_no_sweep is None


def test_ties_are_broken_alike_in_every_lane_and_by_every_prover():
    chance = np.random.default_rng(0)
    arrays = {"emit": chance.choice([0.1, 0.2, 0.3], (11, 6, 3)), "move": chance.choice([0.1, 0.2, 0.3], (11, 3, 3))}
    lengths = chance.integers(1, 7, 11)
    swept, defined = (Distribution("chain", arrays, lengths, engine=engine) for engine in ("native", "python"))
    for ours, theirs in zip([swept.argmax, *swept.kbest(5)], [defined.argmax, *defined.kbest(5)], strict=True):
        assert np.array_equal(ours["emit"], theirs["emit"])


@pytest.mark.parametrize("system", ["cky", "earley-fast", "dependencies", "dense-pcfg"])
def test_the_loops_are_as_they_were_last_read(system, deduce):
    """After a change that is meant, write them again: deduce check NAME --loops > tests/provers/loops/NAME.txt"""
    golden = Path(__file__).with_name("loops") / f"{system}.txt"
    assert deduce("check", system, "--loops").stdout == golden.read_text(encoding="utf-8")


EVERY_KERNEL = """
import numpy as np
from deduce import Distribution, Grammar, Parser
from deduce.machine.code import LANES

def agree(ask):
    assert np.allclose(ask(engine="native"), ask(engine="python"), rtol=1e-9, atol=1e-12)

grammar = Grammar.from_string("S -> S S [0.2] | A [0.3] | 'a' [0.5]\\nA -> S [0.4] | 'a' [0.3] | A A [0.3]")
words, chance = ["a"] * 11, np.random.default_rng(0)
agree(lambda **engine: sorted(Parser(grammar, **engine).forest(words).marginals().values()))
for search in {"priority": "inside"}, {"span_beam": 30}:
    agree(lambda **engine: Parser(grammar, **search, **engine).parse(words).log_value)
for batch in 1, 9:
    arrays = {n: chance.normal(size=size) for n, size in [("root", 3), ("rule", (3, 3, 3)), ("emit", (batch, 3, 3))]}
    agree(lambda **engine: Distribution("dense-pcfg", arrays, 3, **engine).marginals["emit"])
    arrays = {"emit": chance.normal(size=(batch, 3, 11)), "move": chance.normal(size=(11, 11))}
    agree(lambda **engine: Distribution("chain", arrays, 3, **engine).marginals["emit"])
    agree(lambda **engine: Distribution("chain", arrays, 3, **engine).kmax(3))
print(LANES)
"""


@pytest.mark.slow
@pytest.mark.parametrize("lanes", ["2", "4", "8"])
def test_the_answers_are_the_same_with_any_number_of_lanes(lanes):
    environment = os.environ | {"DEDUCE_LANES": lanes}
    done = subprocess.run([sys.executable, "-c", EVERY_KERNEL], env=environment, capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == (lanes, 0), done.stderr
