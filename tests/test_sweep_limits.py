"""The sweep runs what it accepts, and gives true reasons for what it does not."""

import math

import numpy as np
import pytest
from provers import CheckedParser, on_every_prover

from deduce import DeduceError, Distribution, Grammar, Rules

GOAL = "goal += start(S) * phrase(S, 0, N) * final(N).\n"
COMBINE = "phrase(A, I, J) += binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J).\n"
PAIRS = Grammar.from_string("S -> S S [0.5] | 'a' [0.25] | 'b' [0.25]")


def written(tmp_path, text):
    (tmp_path / "own.rules").write_text(text)
    return tmp_path / "own.rules"


@on_every_prover
def test_a_rule_may_negate_the_word_that_it_reads(tmp_path, prover):
    rules = "phrase(A, I, J) += lexical(A, W) * word(W, I, J) if not word(W, J, _).\n" + COMBINE + GOAL
    parser = CheckedParser(PAIRS, rules=written(tmp_path, rules), semiring="inside", **prover)
    values = [parser.parse(sentence).value for sentence in ("a b", "b a", "b b", "b a b", "a x")]
    assert values == pytest.approx([0.03125, 0.03125, 0, 2 * 0.5**2 * 0.25**3, 0])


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
