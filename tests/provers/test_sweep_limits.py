"""The sweep runs what it accepts, and gives true reasons for what it does not."""

import math
import tracemalloc

import numpy as np
import pytest
from every_prover import PROVERS, CheckedParser, on_every_prover

from deduce import DeduceError, Distribution, Grammar, Parser, Rules

GOAL = "goal += start(S) * phrase(S, 0, N) * final(N).\n"
COMBINE = "phrase(A, I, J) += binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J).\n"
PAIRS = Grammar.from_string("S -> S S [0.5] | 'a' [0.25] | 'b' [0.25]")


def written(tmp_path, text):
    (tmp_path / "own.rules").write_text(text)
    return tmp_path / "own.rules"


@pytest.mark.slow_for(prover=[PROVERS["agenda"]])
@on_every_prover
def test_a_rule_may_negate_the_word_that_it_reads(tmp_path, prover):
    rules = "phrase(A, I, J) += lexical(A, W) * word(W, I, J) if not word(W, J, _).\n" + COMBINE + GOAL
    parser = CheckedParser(PAIRS, rules=written(tmp_path, rules), semiring="inside", **prover)
    values = [parser.parse(sentence).value for sentence in ("a b", "b a", "b b", "b a b", "a x")]
    assert values == pytest.approx([0.03125, 0.03125, 0, 2 * 0.5**2 * 0.25**3, 0])


@pytest.mark.parametrize(
    "condition",
    [
        "lexical(A, W), not word(W, J, _)",
        "word(W, _, _), not lexical(_, W)",
        "word(W, _, _), not other(W)",
        "lexical(A, W), W != V",
        "lexical(A, W), seen(W, K), position(K)",
    ],
)
def test_a_side_condition_counts_once_however_many_words_bear_it_out(tmp_path, condition):
    facts = 'other("c"). seen("a", 0). seen("b", 1).\n'
    rules = f"p(A, I, J) += lexical(A, V) * word(V, I, J) if {condition}.\ngoal += p(_, _, _)."
    rules = facts + (rules.replace("lexical(A, V)", "start(A)") if "!=" in condition else rules)
    grammar, path = Grammar.from_string("S -> 'a' | 'b' | 'c'"), written(tmp_path, rules)
    expected, found = (Parser(grammar, rules=path, semiring="counting", engine=e) for e in ("python", "native"))
    for sentence in "a", "a b c", "a x y":
        assert found.parse(sentence).value == expected.parse(sentence).value


def test_a_chart_of_few_items_is_within_the_limit_on_memory(tmp_path):
    rules = """
        p(C, I, J) += word(_, I, J) * start(C).
        p(C, I, K) += p(C, I, J) * word("a", J, K) if J = I + 1.
        goal += p(C, J, K) * p(C, J, K) * final(K).
    """
    parser = CheckedParser(PAIRS, rules=written(tmp_path, rules), semiring="inside", engine="native")
    assert parser.parse("b a " * 30).value == pytest.approx(2)
    assert parser.parse("b a " * 300).value == pytest.approx(2)


def ring(size):
    rules = (f"p{i}(I, J) += a(I, J) if J = I + 1.\n" for i in range(size))
    joins = (f"p{i}(I, J) += p{(i + 1) % size}(I, K) * p{(i + 7) % size}(K, J).\n" for i in range(size))
    return Rules.from_string("".join(["%array a(I, J)\n", *rules, *joins, "goal += p0(0, N) * final(N).\n"]))


@pytest.mark.slow_for(size=[25, 40])
@pytest.mark.parametrize("size", [13, 25, 40])
def test_an_order_is_found_however_many_relations_there_are(size):
    assert Distribution(ring(size), {"a": np.zeros((5, 5))}, 4, schedule="sweep").schedule == "sweep"


def test_many_relations_are_finished_in_that_order():
    assert Distribution(ring(13), {"a": np.zeros((5, 5))}, 4).log_partition == pytest.approx(math.log(5))


def test_a_search_for_an_order_that_gives_up_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr("deduce.schedule.ranks._MOST_DEAD_ENDS", -1)
    monkeypatch.setenv("DEDUCE_CACHE", str(tmp_path))
    with pytest.raises(DeduceError, match=r"the search for an order of the items of rule \d.* gave up"):
        Distribution(ring(3), {"a": np.zeros((5, 5))}, 4, schedule="sweep")


def peak_of_refusal(ask):
    tracemalloc.start()
    try:
        with pytest.raises(DeduceError, match="past the limit of 20 MB"):
            ask()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("schedule", ["sweep", "agenda"])
@pytest.mark.parametrize("answer", ["count", "marginals", "argmax"])
def test_memory_is_checked_before_it_is_taken(answer, schedule):
    score = np.broadcast_to(0.0, (1, 4001, 4001, 1))
    distribution = Distribution("spans", {"score": score}, [4000], max_memory=20, schedule=schedule)
    assert peak_of_refusal(lambda: getattr(distribution, answer)) < 20 << 20


def test_a_parser_checks_the_memory_for_its_arrays():
    parser, arrays = Parser(None, rules="spans", max_memory=20), {"score": np.broadcast_to(0.0, (4001, 4001, 1))}
    assert peak_of_refusal(lambda: parser.parse(arrays=arrays, length=4000)) < 20 << 20


def test_the_proofs_of_one_item_are_listed_within_the_limit(tmp_path):
    rules = "%tree p(I, J)\np(I, J) += word(_, I, J).\ngoal += p(I, _) * p(J, _) * p(K, _) if I < J, J < K, I + J != K."
    result = Parser(None, rules=written(tmp_path, rules), engine="native", max_memory=5).parse("a " * 200)
    assert "limit of 5 MB while reading the chart" in result.reason
