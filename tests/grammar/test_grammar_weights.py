"""A grammar's weights are data: `Distribution` takes them as an array, and nothing is compiled again for new ones."""

import math
from decimal import Decimal

import numpy as np
import pytest
from attrs import evolve

from deduce import DeduceError, Distribution, Grammar, Parser, train
from deduce.provers.sweep import runtime

GRAMMAR = Grammar.from_string("""
    S -> S S [0.2] | A B C [0.3] | A [0.2] | 'b' [0.3]
    A -> 'a' [0.6] | S [0.1] | [0.3]
    B -> 'b' [1]
    C -> 'a' [0.5] | [0.5]
""")
SENTENCES = ["a b a", "b b", "c"]
LOGS = np.log(np.random.default_rng(0).uniform(0.05, 0.3, len(GRAMMAR.rules)))


def with_weights(logs):
    rules = (evolve(rule, weight=Decimal(math.exp(log))) for rule, log in zip(GRAMMAR.rules, logs, strict=True))
    return Grammar(tuple(rules))


def parses(logs, rules="cky", sentences=SENTENCES, **options):
    return Distribution(rules, {"grammar": logs}, grammar=GRAMMAR, sentences=sentences, **options)


@pytest.mark.slow_for(rules=["earley-fast"])
@pytest.mark.parametrize(
    ("rules", "options", "schedule"),
    [("cky", {}, "sweep"), ("earley-fast", {}, "sweep"), ("cky", {"engine": "python"}, "agenda")],
)
@pytest.mark.parametrize("logs", [LOGS, np.where(np.arange(len(LOGS)) == 5, -np.inf, LOGS[::-1])], ids=["all", "some"])
def test_answers_are_those_of_a_grammar_with_these_weights(rules, options, schedule, logs):
    found, grammar = parses(logs, rules, **options), with_weights(logs)
    inside = Parser(grammar, engine="python", semiring="inside", rule_counts=True, entropy=True, kbest=3)
    expected = [inside.parse(sentence) for sentence in SENTENCES]
    assert found.schedule == schedule
    assert found.log_partition == pytest.approx([result.log_value for result in expected])
    counts = [[(result.rule_counts or {}).get(rule, 0) for rule in grammar.rules] for result in expected]
    assert found.marginals["grammar"] == pytest.approx(np.array(counts))
    assert found.entropy == pytest.approx([(result.entropy or 0) * math.log(2) for result in expected])
    best = np.array([[log for log, _ in result.kbest] for result in expected[:2]]).T
    assert found.kmax(3)[:, :2] == pytest.approx(best)
    finite = np.where(np.isfinite(logs), logs, 0)
    assert np.array([uses["grammar"][:2] @ finite for uses in found.kbest(3)]) == pytest.approx(best)
    assert found.argmax["grammar"][:2] @ finite == pytest.approx(found.max[:2])


def test_samples_use_the_rules_as_often_as_expected():
    found = parses(LOGS, sentences=["a b"])
    mean = np.mean([uses["grammar"] for uses in found.sample(600, seed=0)], axis=0)
    assert mean == pytest.approx(found.marginals["grammar"], abs=0.1)


def test_each_sentence_may_have_weights_of_its_own():
    both = parses(np.stack([LOGS, LOGS[::-1]]), sentences=SENTENCES[:2]).log_partition
    assert both == pytest.approx([parses(LOGS).log_partition[0], parses(LOGS[::-1]).log_partition[1]])


def test_gradients_agree_with_finite_differences():
    torch = pytest.importorskip("torch")
    logs = torch.tensor(LOGS, requires_grad=True)
    assert torch.autograd.gradcheck(lambda own: parses(own, sentences=SENTENCES[:2]).log_partition, logs)
    assert torch.autograd.gradcheck(lambda own: parses(own, sentences=["b b"]).entropy, logs)


def test_scores_of_spans_go_beside_the_weights_of_rules(tmp_path):
    (tmp_path / "scored.rules").write_text("""
        %array score(Start, End)
        c(A, I, J) += lexical(A, W) * word(W, I, J).
        c(A, I, J) += binary(A, B, C) * c(B, I, K) * c(C, K, J) * score(I, J).
        goal += start(S) * c(S, 0, N) * final(N).
    """)
    score, grammar = np.zeros((4, 4)), Grammar.from_string("S -> S S | 'a'")
    score[0, 2] = math.log(3)
    arrays = {"grammar": np.log([0.5, 0.25]), "score": score}
    found = Distribution(tmp_path / "scored.rules", arrays, grammar=grammar, sentences=["a a a"])
    assert found.log_partition == pytest.approx([math.log(4 * 0.5**2 * 0.25**3)])
    assert found.marginals["grammar"] == pytest.approx(np.array([[2, 3]]))
    assert found.marginals["score"][0, [0, 1, 0], [2, 3, 3]] == pytest.approx([0.75, 0.25, 1])


def test_new_weights_are_not_scheduled_again(monkeypatch):
    made, make = [], runtime.Sweeper.__init__
    monkeypatch.setattr(runtime.Sweeper, "__init__", lambda *a, **k: made.append(make(*a, **k)))
    steps = list(train(GRAMMAR, SENTENCES[:2], iterations=4, engine="native"))
    assert len(made) == 1
    expected = train(GRAMMAR, SENTENCES[:2], iterations=4, engine="python")
    assert [step.log_likelihood for step in steps] == pytest.approx([step.log_likelihood for step in expected])
    assert parses(LOGS).log_partition[0] < 0
    before = len(made)
    assert parses(LOGS - 1).log_partition[0] < parses(LOGS).log_partition[0]
    assert len(made) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"arrays": {"grammar": LOGS[1:]}}, "each of the 10 rules, but has shape"),
        ({"arrays": {"grammar": LOGS > 0}}, "but has booleans"),
        ({"arrays": {"grammar": LOGS * np.nan}}, r"grammar\[0\] is nan"),
        ({"arrays": {"grammar": np.stack([LOGS] * 2)}}, "3 sentences for a batch of 2"),
        ({"arrays": {}}, "is missing"),
        ({"sentences": "a b"}, "one string"),
        ({"sentences": None}, "a list of sentences"),
        ({"grammar": None}, "a Grammar"),
        ({"lengths": 3}, "lengths of their own"),
    ],
)
def test_a_slip_is_named(change, cause):
    given = {"arrays": {"grammar": LOGS}, "grammar": GRAMMAR, "sentences": SENTENCES} | change
    with pytest.raises(DeduceError, match=cause):
        _ = Distribution("cky", **given).log_partition
