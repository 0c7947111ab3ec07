"""EM cannot separate labels that start alike, and says so."""

import pytest

from deduce import Facts, Grammar, train

CORPUS = ["x x x x", "z z z z"]
FLAT = """
initial("P") += 0.5.  transition("P", "P") += 0.5.  transition("P", "Q") += 0.5.
initial("Q") += 0.5.  transition("Q", "P") += 0.5.  transition("Q", "Q") += 0.5.
emission("P", "x") += 0.5.  emission("P", "z") += 0.5.  stop("P") += 0.5.
emission("Q", "x") += 0.5.  emission("Q", "z") += 0.5.  stop("Q") += 0.5.
"""


def likelihoods(text):
    steps = train(None, CORPUS, rules="hmm", facts=[Facts.from_string(text)], iterations=30, engine="python")
    return [step.log_likelihood for step in steps]


@pytest.mark.parametrize(
    ("text", "names"), [(FLAT, '"P" and "Q"'), (FLAT.replace('"P"', "1").replace('"Q"', "2"), "1 and 2")]
)
def test_states_that_start_alike_are_named(text, names, caplog):
    assert likelihoods(text)[-1] == pytest.approx(likelihoods(text)[2])
    assert f"{names} start with the same weights, so EM can never tell them apart; make their" in caplog.text


def test_the_cure_works_and_words_that_start_alike_are_no_fault(caplog):
    cured = likelihoods(FLAT + 'emission("P", "x") += 0.2.')
    assert cured[-1] > cured[2] + 1
    assert "same weights" not in caplog.text


def test_states_that_differ_only_in_their_neighbours_are_not_alike(caplog):
    ring = 'initial("{0}"). transition("{0}", "{1}"). stop("{0}"). emission("{0}", "x"). emission("{0}", "z").\n'
    likelihoods("".join(ring.format(*pair) for pair in ("PQ", "QR", "RP")))
    assert "same weights" not in caplog.text


@pytest.mark.parametrize(("weight", "is_noted"), [(0.5, True), (0.6, False)])
def test_so_are_categories(weight, is_noted, caplog):
    text = f"S -> A A A A [0.5] | B B B B [0.5]\nA -> 'x' [0.5] | 'z' [0.5]\nB -> 'x' [{weight}] | 'z' [{1 - weight}]"
    next(train(Grammar.from_string(text), CORPUS, engine="python"))
    assert ("A and B start with the same weights" in caplog.text) == is_noted
