"""Parsers and language models can be copied and sent to other processes."""

import copy
import math
import multiprocessing
import operator
import os
import pickle
import subprocess
import sys

import pytest

from deduce import Grammar, LanguageModel, Parser, Semiring

CATALAN = "S -> S S [0.4] | 'a' [0.6]"
AGREEING = "S -> NP[N=?n] V[N=?n] /[.!]/?\nNP[N=sg] -> 'owl'\nNP[N=pl] -> 'owls'\nV[N=sg] -> 'hunts'\nV[N=pl] -> 'hunt'"
REAL = Semiring(zero=0.0, one=1.0, plus=operator.add, times=operator.mul, weight=float)
copiers = pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))], ids=["deepcopy", "pickle"]
)


def answers(parser, *sentences):
    results = (pickle.loads(pickle.dumps(parser.parse(sentence))) for sentence in sentences)
    return [(r.value, r.tree, r.reason, r.kbest, r.marginals, r.schedule) for r in results]


@copiers
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"engine": "native", "kbest": 2, "marginals": True},
        {"rules": "earley", "semiring": "counting"},
        {"priority": "astar", "timeout": 60},
        {"semiring": REAL, "normalize": True},
    ],
    ids=lambda options: " ".join(options),
)
def test_a_copy_of_a_parser_that_has_been_used(copied, options):
    parser = Parser(Grammar.from_string(CATALAN), **options)
    expected = answers(parser, "a a a", "b")
    assert answers(copied(parser), "a a a", "b") == expected


@copiers
def test_a_copy_keeps_features_and_patterns(copied):
    parser = Parser(Grammar.from_string(AGREEING))
    expected = answers(parser, "owls hunt !", "owls hunts")
    assert answers(copied(parser), "owls hunt !", "owls hunts") == expected


@copiers
def test_a_copy_keeps_new_weights(copied):
    parser = Parser(Grammar.from_string(CATALAN)).reweighted([math.log(0.1), math.log(0.9)])
    assert copied(parser).parse("a a").value == pytest.approx(0.081)


@copiers
def test_a_copy_does_not_read_the_rules_again(copied, tmp_path):
    (rules := tmp_path / "own.rules").write_text("goal += 0.5 * word(_, _, _).")
    parser = Parser(None, rules=rules, semiring="inside")
    rules.unlink()
    assert copied(parser).parse("a b c").value == pytest.approx(1.5)


@copiers
def test_a_copy_has_a_semiring_from_a_file(copied, tmp_path):
    (own := tmp_path / "own.py").write_text(
        "from deduce import Semiring\n"
        "real = Semiring(zero=0.0, one=1.0, plus=lambda a, b: a + b, times=lambda a, b: a * b, weight=float)\n"
    )
    parser = Parser(Grammar.from_string(CATALAN), semiring=f"{own}:real")
    assert copied(parser).parse("a a").value == pytest.approx(0.144)


@copiers
def test_a_copy_of_a_language_model(copied):
    model = LanguageModel(Grammar.from_string(CATALAN))
    expected = model.surprisals("a a"), model.next_words("a")
    assert ((other := copied(model)).surprisals("a a"), other.next_words("a")) == expected


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(method):
    if method == "fork" and sys.platform != "linux":
        pytest.skip("needs a fork that the system's libraries survive")
    parser = Parser(Grammar.from_string(CATALAN))
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert [result.value for result in pool.map(parser.parse, ["a", "a a"])] == pytest.approx([0.6, 0.144])


FORK_WHILE_BUSY = """
import importlib, os, signal, sys, threading, time
import numpy as np
from deduce import Distribution

module, is_busy = importlib.import_module(sys.argv[1]), threading.Event()
work = getattr(module, sys.argv[2])

def slowly(*arguments, **keywords):
    is_busy.set()
    time.sleep(0.1)
    return work(*arguments, **keywords)

def ask():
    return Distribution("chain", {"emit": np.zeros((3, 2)), "move": np.zeros((2, 2))}, 3).count

setattr(module, sys.argv[2], slowly)
threading.Thread(target=ask).start()
is_busy.wait()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(int(ask()))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a fork that the system's libraries survive")
@pytest.mark.parametrize("work", ["deduce.provers.sweep.runtime scheduled", "deduce.machine.compiler _machine_code"])
def test_a_fork_while_another_thread_schedules_or_compiles(work, tmp_path):
    command = [sys.executable, "-c", FORK_WHILE_BUSY, *work.split()]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"DEDUCE_CACHE": str(tmp_path)})
    assert done.stdout == "8\n"
