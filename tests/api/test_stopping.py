"""Machine code and the scheduler stop at the time limit and at Ctrl-C, however little work was foreseen."""

import os
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from deduce import DeduceError, Distribution, Parser, Rules
from deduce.errors import LimitError
from deduce.machine.code import TURNS_BETWEEN_LOOKS, Code, Counter
from deduce.machine.compiler import compiled
from deduce.support import clock

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
# The one proof of x(N) has 2 ** N leaves.
DOUBLING = "%array w(X)\nx(0) += w(0).\nx(J) += x(I) * x(I) if J = I + 1, position(J).\ngoal += x(N) * final(N).\n"
# No length of the input shows how much work this is.
CONVOLUTION = "c(0).\nc(J) += 0.5 * c(I) if J = I + 1, J <= 900000.\nd(K) += c(I) * c(J) if K = I + J.\ngoal += d(_).\n"


@contextmanager
def signalled(handler):
    previous, timer = (
        signal.signal(signal.SIGINT, handler),
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)),
    )
    try:
        timer.start()
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


def nested_loops():
    """Gives machine code for eight loops, one inside another, which counts the turns of the innermost."""
    code = Code()
    last, turns = code.arguments[0].integer() - 1, Counter(code)

    def loops(depth):
        with code.loop(0, last):
            loops(depth - 1) if depth > 1 else turns.take()

    loops(8)
    code.leave(turns.now)
    function = compiled(str(code.module))
    return lambda size: function(size.to_bytes(8, sys.byteorder), b"")


def endless_loop(kind):
    code = Code()
    with getattr(code, kind)(lambda: code.arguments[0].integer().compare("==", int(kind == "until"))):
        pass
    code.leave(0)
    function = compiled(str(code.module))
    return lambda: function(bytes(8), b"")


def test_loops_at_any_depth_stop_at_the_deadline():
    run = nested_loops()
    with pytest.raises(LimitError, match="time limit"), clock.running_to(clock.Deadline(0.01)):
        run(1000)
    assert run(9) == 9**8 > TURNS_BETWEEN_LOOKS


@needs_signals
@pytest.mark.parametrize("kind", ["as_long_as", "until"])
def test_an_endless_loop_stops_at_an_interrupt(kind):
    run = endless_loop(kind)
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        run()


@needs_signals
def test_a_run_goes_on_after_a_handler_that_raises_nothing():
    run, heard = endless_loop("until"), []
    with pytest.raises(LimitError), clock.running_to(clock.Deadline(0.3)), signalled(lambda *_: heard.append(True)):
        run()
    assert heard


def test_a_sweep_whose_work_is_not_in_the_length(tmp_path):
    (tmp_path / "own.rules").write_text(CONVOLUTION)
    parser = Parser(None, rules=tmp_path / "own.rules", semiring="inside", schedule="sweep", timeout=0.1)
    assert "time limit" in parser.parse().reason


def test_a_proof_with_too_many_leaves_is_counted_and_not_followed():
    assert Distribution(Rules.from_string(DOUBLING), {"w": np.zeros(1)}, 60, timeout=5).argmax["w"] == [2**60]


def test_drawing_many_samples():
    rules = Rules.from_string(DOUBLING)
    with pytest.raises(DeduceError, match="time limit"):
        Distribution(rules, {"w": np.zeros(1)}, 20, timeout=0.1).sample(100_000)


def test_a_batch_on_threads():
    emit, move = np.broadcast_to(0.0, (16, 1000, 1500)), np.broadcast_to(0.0, (1500, 1500))
    with pytest.raises(DeduceError, match="time limit"):
        _ = Distribution("chain", {"emit": emit, "move": move}, 1000, timeout=0.1, jobs=2).max


def test_scheduling_gives_up_at_the_time_limit(monkeypatch, tmp_path):
    monkeypatch.setattr("deduce.schedule.schedule._LEAST_SECONDS", 0)
    monkeypatch.setenv("DEDUCE_CACHE", str(tmp_path))
    (rules := tmp_path / "own.rules").write_text(DOUBLING)
    arrays = {"w": np.zeros(1)}
    with pytest.raises(DeduceError, match="order of its items gave up at the time limit"):
        Distribution(rules, arrays, 3, schedule="sweep", timeout=0)
    with pytest.raises(DeduceError, match="order of its items gave up at the time limit"):
        Parser(None, rules=rules, schedule="sweep", timeout=0).parse(arrays=arrays, length=3)
    assert Distribution(rules, arrays, 3, timeout=0).schedule == "agenda"
    assert Distribution(rules, arrays, 3).schedule == "sweep"
