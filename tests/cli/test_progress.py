"""What a terminal shows while a command works. Each step is held up until the test has seen it."""

import contextlib
import importlib.util
import os
import subprocess
import sys

import pytest

from deduce.cli import progress

pytestmark = pytest.mark.slow

pty = pytest.importorskip("pty")

HOLD = """
import os, sys
from deduce.cli.main import main

def hold(frame, event, _):
    if frame.f_globals.get("__name__", "").startswith(package) and not is_importing(frame):
        sys.settrace(None)
        os.read(gate, 1)

def is_importing(frame):
    return frame is not None and (frame.f_code.co_name == "_find_and_load" or is_importing(frame.f_back))

package, gate = sys.argv.pop(1), int(sys.argv.pop(1))
sys.settrace(hold)
main()
"""
ERASE = b"\x1b[2K"


def shown(package, word, line, tmp_path, typed=b""):
    """Runs a command in a terminal, and holds it at its first call into a package until the word is on the screen."""
    (terminal, theirs), (gate, opener) = pty.openpty(), os.pipe()
    environment = os.environ | {"TERM": "xterm", "DEDUCE_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", HOLD, package, str(gate), *line.split()]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, pass_fds=[gate]) as run:
        os.close(theirs)
        os.write(terminal, typed)
        seen = b""
        try:
            while word not in seen:
                seen += os.read(terminal, 4096)
        finally:
            os.close(opener)
        with contextlib.suppress(OSError):  # the terminal has closed
            while more := os.read(terminal, 4096):
                seen += more
    os.close(terminal)
    os.close(gate)
    assert run.returncode == 0
    return seen


@pytest.mark.parametrize(
    ("package", "word", "line", "result"),
    [
        ("deduce.grammar.reader", b"preparing the grammar", "convert john-loves-mary", b"%start S"),
        ("deduce.rules.reader", b"reading rules and facts", "run hmm they --facts hmm", b"they"),
        ("deduce.schedule", b"scheduling", "check chain --loops", b"for "),
        ("llvmlite", b"compiling", "run eisner a --engine native --format json", b'{"input": "a"'),
        ("deduce.api.job", b"working", "explain john-loves-mary John", b"goal"),
    ],
)
def test_a_long_step_is_named_and_then_erased(package, word, line, result, tmp_path):
    seen = shown(package, word, line, tmp_path)
    assert ERASE in seen[: seen.index(result)].rpartition(word)[2]
    assert ERASE in seen.rpartition(word)[2]


def test_a_typed_sentence_has_progress_too(tmp_path):
    seen = shown("deduce.api.job", b"parsing", "parse john-loves-mary --format brackets", tmp_path, b"John\n\x04")
    assert b"()" in seen.partition(b"parsing")[2]


def test_the_modules_that_name_steps_exist():
    assert all(map(importlib.util.find_spec, [*progress._STEPS, *progress._WAITING]))
