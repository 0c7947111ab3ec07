"""Each job here would take from minutes to for ever, if a limit did not act in the phase that does the work."""

import gc
import math
import os
import random
import signal
import sys
import threading

import pytest

from deduce import DeduceError, Grammar, Lattice, Parser, Semiring
from deduce.semirings.counting import COUNTING

SOON = {"timeout": 0.15}
TIME, MEMORY, ITEMS = "--timeout raises it", "--max-memory raises it", "--max-items raises it"
REAL = Semiring(zero=0.0, one=1.0, plus=float.__add__, times=float.__mul__, weight=float, star=lambda x: 1 / (1 - x))
SLOW_LOOP = "S -> S [0.999999999] | 'a' [0.000000001]"


def doubling(times):
    rules = [f"A{k} -> A{k + 1} A{k + 1}" for k in range(times)]
    return Grammar.from_string("\n".join(["S -> A0 'a'", *rules, f"A{times} -> B | C\nB ->\nC ->"]))


def edges(size):
    chance = random.Random(0)
    return {(a, b) for a in range(size) for b in [(a + 1) % size, *chance.sample(range(size), 4)]}


def tangle(size):
    rules = [f"C{a} -> C{b} [0.1]" for a, b in sorted(edges(size))]
    return Grammar.from_string("\n".join([*rules, "C0 -> 'a' [0.5]"]))


def skippable(words):
    return Lattice.from_arcs([(k, k + 1, word) for k in range(words) for word in ("a", None)])


def stops(parser, sentence, reason):
    result = parser.parse(sentence)
    assert (result.exact, result.cut_short) == (False, True)
    assert reason in result.reason


def written(tmp_path, text):
    (tmp_path / "own.rules").write_text(text)
    return tmp_path / "own.rules"


@pytest.mark.parametrize(("limit", "reason"), [(SOON, TIME), ({"max_memory": 5}, MEMORY)])
def test_while_sampling(limit, reason):
    stops(Parser(Grammar.from_string(SLOW_LOOP), samples=1, seed=0, **limit), "a", reason)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"max_words": 100}, "6,000 words"), (SOON, TIME), ({"max_memory": 5}, MEMORY), ({"max_items": 999}, ITEMS)],
)
def test_while_removing_empty_arcs(limit, reason):
    stops(Parser(Grammar.from_string("S -> 'a'"), **limit), skippable(6000), reason)


@pytest.mark.parametrize(
    "prover", [{"engine": "python"}, {"engine": "native"}, {"engine": "native", "priority": "fifo"}], ids=str
)
def test_while_multiplying_counts(prover):
    stops(Parser(doubling(40), semiring="counting", max_memory=50, **prover), "a", MEMORY)
    stops(Parser(doubling(30), semiring="counting", **SOON, **prover), "a", TIME)


def test_while_finding_the_best_recall_among_very_many_spans():
    grammar, sentence = Grammar.from_string("S -> S 'a' [0.5] | 'a' [0.5]"), "a " * 2000
    stops(Parser(grammar, rules="earley-fast", decode="max-recall", max_memory=100), sentence, "100 MB while finding")
    with pytest.raises(DeduceError, match="100 MB while finding"):
        Parser(grammar, rules="earley-fast", max_memory=100).forest(sentence).max_recall()
    stops(Parser(grammar, rules="earley-fast", decode="max-recall", timeout=1), sentence * 2, TIME)


def test_long_counts_are_still_exact():
    assert Parser(doubling(20), semiring="counting", engine="python").parse("a").value == 1 << (1 << 20)
    a, b = 3**400_000, 7**150_000 + 1
    assert COUNTING.times(a, b) == a * b
    assert COUNTING.times(a, math.inf) == math.inf


@pytest.mark.parametrize("semiring", ["inside", REAL])
@pytest.mark.parametrize(("limit", "reason"), [({"timeout": 0.5}, TIME), ({"max_memory": 3}, MEMORY)])
def test_while_solving_a_cycle(semiring, limit, reason):
    stops(Parser(tangle(1500), semiring=semiring, engine="python", **limit), "a", reason)


def test_while_one_join_finds_nothing(tmp_path):
    rules = "".join(f"n({k}). " for k in range(300)) + "goal += n(A) * n(B) * n(C) * n(D) if A + B + C + D < 0."
    stops(Parser(None, rules=written(tmp_path, rules), engine="python", **SOON), "", TIME)


@pytest.mark.parametrize(("limit", "reason"), [(SOON, TIME), ({"max_memory": 1}, MEMORY), ({"max_items": 99}, ITEMS)])
def test_while_proving_what_needs_no_sentence(tmp_path, limit, reason):
    rules = written(tmp_path, "n(0). n(J) += n(I) if J = I + 1. goal += n(_) * word(_, 0, 1).")
    with pytest.raises(DeduceError, match=f"proving what needs no sentence stopped .* {reason}"):
        Parser(None, rules=rules, **limit)


def test_the_cache_takes_no_run_past_its_limit(tmp_path):
    facts = "".join(f"edge({k}, {k + 1}). " for k in range(90))
    closure = "path(A, B) += edge(A, B). path(A, C) += path(A, B) * edge(B, C). goal += path(0, 90) if word(_, 0, 1)."
    rules = written(tmp_path, facts + closure)
    assert Parser(None, rules=rules).parse("a").parsed
    with pytest.raises(DeduceError, match="limit of 1,000 items"):
        Parser(None, rules=rules, max_items=1000)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_passes_through_a_users_semiring():
    parser = Parser(tangle(1500), semiring=REAL, engine="python")
    gc.collect()  # an interrupt that lands in the finaliser of another test's garbage is lost
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            parser.parse("a")
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_thread_that_is_no_longer_wanted_leaves_a_cycle():
    cancelled, parser = threading.Event(), Parser(tangle(1500), semiring="inside", engine="python")
    threading.Timer(0.3, cancelled.set).start()
    assert parser.job("a", cancelled).result(parser.semiring, parser.options, 0.0).reason == "cancelled"
