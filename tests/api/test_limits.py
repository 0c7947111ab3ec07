"""Limits and interruptions: a run stops cleanly, and never gives a wrong answer."""

import json
import os
import signal
import subprocess
import sys

import pytest
from every_prover import CheckedParser

from deduce import Grammar

CATALAN = "S -> S S [0.4] | 'a' [0.6]"
SCHEDULES = [{"engine": "python"}, {"engine": "native"}, {"engine": "native", "priority": "fifo"}]
DEDUCE = [sys.executable, "-m", "deduce", "parse"]


@pytest.mark.parametrize("schedule", SCHEDULES, ids=str)
@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"max_items": 2000}, "2,000 items"),
        ({"max_memory": 1}, "--max-memory"),
        ({"max_words": 10}, "900 words are past the limit of 10"),
        ({"timeout": 0}, "--timeout"),
    ],
    ids=str,
)
def test_a_sentence_past_a_limit_gets_a_reason_and_the_next_is_parsed(schedule, limit, reason):
    parser = CheckedParser(Grammar.from_string(CATALAN), **schedule, **limit)
    long, short = parser.parse_many([["a"] * 900, ["a"] * 2])
    assert (long.parsed, long.exact) == (False, False)
    assert reason in long.reason
    assert short.parsed == ("timeout" not in limit)


def test_earley_takes_linearly_many_items_on_a_long_left_recursive_input(deduce):
    files = {"l.pcfg": "L -> L 'k' | 'k'", "in.txt": "k " * 20_000}
    arguments = "parse", "l.pcfg", "--input", "in.txt", "--rules", "earley"
    result = json.loads(deduce(*arguments, "--format", "json", files=files).stdout)
    assert result["tree"] == "(L " * 20_000 + "k)" + " k)" * 19_999
    assert result["stats"]["items"] < 5 * 20_000
    assert result["tree"] in deduce(*arguments, "--engine", "native").stdout


def test_a_huge_line_under_a_memory_cap_fails_alone(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "g.pcfg").write_text(CATALAN)
    done = subprocess.run(
        [*DEDUCE, tmp_path / "g.pcfg", "--format", "json", "--engine", "native"],
        input="a " * 100_000 + "\na a\n",
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )
    huge, small = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, done.stderr, small["parsed"]) == (0, "", True)
    assert "100,000 words are past the limit" in huge["reason"]


INTERRUPTED_IN_AN_IMPORT = """
from deduce.cli.main import main
from deduce.support.lazy import lazy

def interrupt(*_):
    raise KeyboardInterrupt

lazy.__set_name__ = interrupt
main()
"""


def test_an_interrupt_while_a_class_is_made_gives_no_traceback():
    command = [sys.executable, "-c", INTERRUPTED_IN_AN_IMPORT, "parse", "english", "I saw the man"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.stdout, run.stderr.strip(), run.returncode) == ("", "", 130)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_an_interrupt_stops_a_native_run_and_keeps_what_was_written(tmp_path, jobs):
    (tmp_path / "g.pcfg").write_text(CATALAN)
    (tmp_path / "in.txt").write_text("a a\na\n" + ("a " * 9000 + "\n") * 20)  # hours of work
    command = [*DEDUCE, "g.pcfg", "--input=in.txt", "--format=brackets", "--engine=native", "--jobs", jobs]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL), **pipes) as run:
        assert [run.stdout.readline(), run.stdout.readline()] == ["(S (S a) (S a))\n", "(S a)\n"]
        run.send_signal(signal.SIGINT)
        assert (run.stdout.read(), run.stderr.read().strip(), run.wait()) == ("", "", 130)


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "in.txt").write_text("John loves Mary\n" * 5000)
    command = [*DEDUCE, "john-loves-mary", "--input", tmp_path / "in.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"John loves Mary\n"
        run.stdout.close()
        assert run.stderr.read() == b""
