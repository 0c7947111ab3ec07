"""A real scheduler and real workers on loopback. They run in a folder of their own, without the client's files."""

import contextlib
import json
import os
import pickle
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from in_process import run

from deduce import DeduceError, Grammar, Parser, train
from deduce.api import engines
from deduce.cluster import Cluster, connection, envoy

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

GRAMMAR = """
S -> NP VP [1]
VP -> 'saw' NP [0.6] | VP PP [0.4]
NP -> NP PP [0.2] | 'john' [0.4] | 'mary' [0.4]
PP -> 'with' NP [1]
"""
CORPUS = [f"john saw {'mary' if k % 11 else 'bill'}" + " with john" * (k % 7) for k in range(100)]
FILES = {"g.pcfg": GRAMMAR, "in.txt": "\n".join(CORPUS) + "\n"}
OWN_FILES = {
    "own.rules": """
        %tree p(Label, Start, End)
        p(A, I, J) += lexical(A, W) * word(W, I, J) * bonus(W).
        p(A, I, J) += binary(A, B, C) * p(B, I, K) * p(C, K, J).
        goal += start(S) * p(S, 0, N) * final(N).
    """,
    "own.facts": 'bonus("john") += 0.5. bonus("mary") += 1. bonus("saw") += 1. bonus("with") += 1.',
    "own.py": """
from typing import NamedTuple
from deduce import Semiring
class Best(NamedTuple):
    weight: float
    def __str__(self):
        return f"best {self.weight}"
best = Semiring(zero=Best(0.0), one=Best(1.0), plus=max, times=lambda a, b: Best(a[0] * b[0]), weight=Best)
broken = Semiring(zero=0.0, one=1.0, plus=max, times=lambda a, b: a / 0, weight=float)
""",
}


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]  # its HTTP server listens even with no dashboard
        with open(self.folder / "log", "a") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))
        return self.processes[-1]

    def start_scheduler(self):
        process, file = self.start("scheduler", "--port", "0", "--scheduler-file", "at.json"), self.folder / "at.json"
        while not file.exists() or not file.read_text().endswith("}"):
            assert process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]
        return process

    def start_worker(self):
        return self.start("worker", self.address, "--nthreads", "2", "--no-nanny", "--local-directory", ".")

    def client(self):
        return distributed.Client(self.address, set_as_default=False)


@contextlib.contextmanager
def running(folder):
    dask = Dask(folder)
    try:
        yield dask
    finally:
        for process in dask.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster")) as dask:
        dask.start_scheduler()
        dask.start_worker()
        dask.start_worker()
        with dask.client() as client:
            client.wait_for_workers(2, timeout=120)
        yield dask


@pytest.fixture
def cluster(dask):
    with Cluster(dask.address) as cluster:
        yield cluster


def untimed(done):
    return done.returncode, re.sub('"seconds": [^}]*', "", done.stdout), done.stderr


def summary(results):
    return [(r.input, r.value, r.tree, r.reason, r.engine, r.stats.items) for r in results]


def left_behind(dask):
    """Any plugin, task or parser of ours that the cluster still holds, given a little time."""

    def on_scheduler(dask_scheduler):
        return [*dask_scheduler.tasks, *(name for name in dask_scheduler.worker_plugins if "deduce" in name)]

    def on_worker():
        return list(getattr(sys.modules.get("deduce.cluster.worker"), "_residents", ()))

    with dask.client() as client:
        for _ in range(100):
            held = client.run_on_scheduler(on_scheduler) + [r for runs in client.run(on_worker).values() for r in runs]
            if not held:
                break
            time.sleep(0.1)
    return held


def python_parser(grammar=GRAMMAR, **options):
    return Parser(Grammar.from_string(grammar), engine="python", **options)


def test_an_included_file_with_features_and_patterns_reaches_the_workers(cluster, tmp_path):
    (tmp_path / "g").write_text('%include "words"\nS -> N[NUM=?n]+ V[NUM=?n]')
    (tmp_path / "words").write_text("N[NUM=sg] -> '1'\nN[NUM=pl] -> /[2-9]/\nV[NUM=sg] -> 'is'\nV[NUM=pl] -> 'are'")
    parser = Parser(Grammar.load(tmp_path / "g"), engine="python", rule_counts=True)
    sentences = ["1 is", "2 3 are", "1 are"]
    (tmp_path / "words").unlink()
    here, there = list(parser.parse_many(sentences)), list(cluster.parse_many(parser, sentences))
    assert summary(there) == summary(here) and [result.parsed for result in there] == [True, True, False]
    assert (there[1].rule_counts, there[1].choice_counts) == (here[1].rule_counts, here[1].choice_counts)


@pytest.mark.parametrize(
    "flags",
    [
        "--engine native --format json --kbest 2 --rule-counts --samples 2 --seed 1 --normalize",
        "--engine python --format json --rules own.rules --facts own.facts --semiring own.py:best",
        "--engine python --format forest --unk john --start S --lattice speech.fst",
    ],
    ids=["native", "own files", "forests"],
)
def test_parse_prints_what_it_prints_locally(deduce, dask, flags):
    command = "parse", "g.pcfg", "--input", "in.txt", *flags.split()
    local = deduce(*command, files=FILES | OWN_FILES)
    assert local.returncode == 0 and len(local.stdout.splitlines()) >= len(CORPUS), local.stderr
    assert untimed(deduce(*command, "--cluster", dask.address)) == untimed(local)


@pytest.mark.parametrize(
    ("flags", "message"), [([], "in.txt:101:4"), (["--semiring", "own.py:broken"], "division")], ids=["input", "plugin"]
)
def test_mistakes_are_reported_as_they_are_locally(deduce, dask, flags, message):
    command = "parse", "g.pcfg", "--input", "in.txt", "--engine", "python", *flags
    local = deduce(*command, files=FILES | OWN_FILES | {"in.txt": FILES["in.txt"].encode() + b"caf\xe9\n"})
    assert local.returncode == 2 and message in local.stderr
    assert untimed(deduce(*command, "--cluster", dask.address)) == untimed(local)


def test_arrays_reach_the_workers(deduce, dask, tmp_path):
    np.savez(tmp_path / "scores.npz", emit=np.log([[1, 2], [3, 4]]), move=np.zeros((2, 2)))
    command = "run", "chain", "--arrays=scores.npz", "--length=2", "--engine=python", "--semiring=inside"
    local = deduce(*command)
    assert "inside weight 21," in local.stdout
    assert untimed(deduce(*command, "--cluster", dask.address)) == untimed(local)


def test_train_writes_what_it_writes_locally(deduce, dask, tmp_path):
    command = "train", "g.pcfg", "--input", "in.txt", "--iterations", 2, "--engine", "python", "-o", "out.pcfg"
    local, grammar = deduce(*command, files=FILES), (tmp_path / "out.pcfg").read_text()
    assert untimed(deduce(*command, "--cluster", dask.address, files={"out.pcfg": ""})) == untimed(local)
    assert (tmp_path / "out.pcfg").read_text() == grammar


def test_facts_are_trained_as_they_are_locally(cluster):
    def weights(**where):
        *_, last = train(None, ["D N V", "N V N"], rules="dmv", fill=True, iterations=2, engine="python", **where)
        return {fact: float(weight) for fact, weight in last.facts.weights.items()}

    assert weights(cluster=cluster) == pytest.approx(weights())


def test_auto_changes_engine_at_the_same_sentence(cluster, monkeypatch):
    monkeypatch.setattr(engines, "_PYTHON_STEPS", 3000)
    remote = summary(cluster.parse_many(Parser(Grammar.from_string(GRAMMAR)), CORPUS))
    assert remote == summary(Parser(Grammar.from_string(GRAMMAR)).parse_many(CORPUS))
    assert {row[4] for row in remote} == {"python", "native"}


def test_each_worker_makes_one_parser_and_then_lets_it_go(dask, cluster):
    def where(parser, _):
        time.sleep(0.01)
        parser.__dict__.setdefault("mark", os.urandom(8))
        return os.getpid(), parser.mark

    places = set(cluster.map(python_parser(), where, CORPUS * 2))
    assert sorted(pid for pid, _ in places) == sorted(process.pid for process in dask.processes[1:3])
    assert not left_behind(dask)


def test_a_very_deep_tree_comes_back(cluster):
    (result,) = cluster.parse_many(python_parser("S -> S 'a' | 'a'", rules="earley"), ["a " * 3000])
    assert str(result.tree) == "(S " * 3000 + "a)" + " a)" * 2999


def test_endless_input_is_read_only_a_little_ahead(cluster):
    read = count()
    results = cluster.parse_many(python_parser(), ("john saw mary" for _ in read))
    assert all(result.parsed for result in islice(results, 50))
    results.close()
    assert next(read) < 500


def test_a_killed_worker_changes_nothing(dask, cluster):
    def parse_unless_doomed(parser, sentence):
        if os.getpid() == doomed:
            open("busy", "w").close()
            time.sleep(600)
        if not os.path.exists("busy"):
            time.sleep(0.5)  # or the other workers would keep up, and the doomed one might never be asked
        return parser.parse(sentence)

    def corpus():
        while not (dask.folder / "busy").exists():
            sent.append(CORPUS[len(sent) % len(CORPUS)])
            yield sent[-1]
            time.sleep(0.05)
        victim.kill()
        sent.extend(CORPUS)
        yield from CORPUS

    victim, sent = dask.start_worker(), []
    doomed = victim.pid
    remote = summary(cluster.map(python_parser(), parse_unless_doomed, corpus()))
    assert victim.wait() != 0
    assert remote == summary(python_parser().parse_many(sent))


def test_losing_the_scheduler_is_a_clear_error(tmp_path):
    with running(tmp_path) as dask:
        scheduler = dask.start_scheduler()
        command = [
            sys.executable,
            "-m",
            "deduce",
            "parse",
            "english",
            "a",
            "--engine=python",
            "--cluster",
            dask.address,
        ]
        dask.processes.append(client := subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        assert "has no workers; waiting for one" in client.stderr.readline()
        scheduler.kill()
        assert client.communicate()[1] == f"error: lost the Dask scheduler at {dask.address}\n"
        assert client.returncode == 2


def test_the_other_commands_print_what_they_print_locally(dask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (FILES | OWN_FILES).items():
        Path(name).write_text(text)
    Path("order.py").write_text("def cheap(relation, label, start, end, cost, length):\n    return cost\n")
    own = "g.pcfg", "john saw mary", "--rules", "own.rules", "--facts", "own.facts"
    for command in (
        ("trace", *own),
        ("explore", *own, "--priority", "fifo", "--priority", "order.py:cheap"),
        ("run", "hmm", "they can fish", "--facts", "hmm"),
    ):
        local = run(*command, "--engine", "python")
        assert local.stdout and run(*command, "--engine", "python", "--cluster", dask.address) == local


def test_a_killed_client_leaves_nothing(dask):
    def set_idle_seconds(seconds):
        import deduce.cluster.worker

        deduce.cluster.worker._IDLE_SECONDS = seconds

    command = [sys.executable, "-m", "deduce", "parse", "english", "--engine=python", "--cluster", dask.address]
    with dask.client() as observer:
        observer.run(set_idle_seconds, 0.5)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client:
            client.stdin.write(b"I saw the man\n")
            assert client.stdout.readline() == b"I saw the man\n"
            client.kill()
        held = left_behind(dask)
        observer.run(set_idle_seconds, 60)
    assert not held


@contextlib.contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(connection, "_COURTESY", 0.5)
    monkeypatch.setattr(connection, "_BETWEEN_CHECKS", 0.05)


def test_a_frozen_scheduler_is_an_error_before_a_run_and_during_one(dask, brisk):
    def sentences():
        yield CORPUS[1]
        is_frozen.wait()
        yield CORPUS[1]

    with frozen(dask.processes[0]), pytest.raises(DeduceError, match="cannot reach a Dask scheduler"):
        Cluster(dask.address, timeout=0.3)
    with Cluster(dask.address, timeout=3) as cluster:
        results, is_frozen = cluster.parse_many(python_parser(), sentences()), threading.Event()
        assert next(results).parsed
        with frozen(dask.processes[0]), pytest.raises(DeduceError, match=r"scheduler at .* has not answered for 3 s"):
            is_frozen.set()
            next(results)


def test_ctrl_c_ends_the_wait_for_a_scheduler_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"tcp://127.0.0.1:{mute.getsockname()[1]}"
        command = [sys.executable, "-m", "deduce", "parse", "english", "a", "--cluster", address]
        heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # a background job ignores it
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **heed) as client, mute.accept()[0]:
            client.send_signal(signal.SIGINT)
            try:
                assert (client.communicate(timeout=60)[1].strip(), client.returncode) == ("", 130)
            finally:
                client.kill()


def test_frozen_workers_are_named_and_not_waited_for(dask, brisk, caplog):
    with Cluster(dask.address, wait=0.1) as cluster, frozen(*dask.processes[1:3]):
        cluster._connection._longest_silence = 1
        with pytest.raises(DeduceError, match=r"has had no workers for 0\.1 s"):
            list(cluster.parse_many(python_parser(), CORPUS[:1]))
    assert caplog.text.count("does not answer") == 2


def test_a_cluster_with_the_wrong_deduce_or_no_worker_left(tmp_path, brisk, caplog):
    def replace_deduce(folder):
        """From now on, `import deduce` in this process finds the one in this folder, or none."""
        for name in [name for name in sys.modules if name.partition(".")[0] == "deduce"]:
            del sys.modules[name]
        if folder is None:
            sys.modules["deduce"] = None
        else:
            sys.path.insert(0, str(folder))

    ours = Path(engines.__file__).parent.parent
    shutil.copytree(ours, tmp_path / "edited" / "deduce", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "edited" / "deduce" / "more.py").write_text("more = 1")
    with running(tmp_path) as dask:
        dask.start_scheduler()
        worker = dask.start_worker()
        with dask.client() as client, Cluster(dask.address, wait=0.2) as cluster:
            client.wait_for_workers(1, timeout=120)
            for folder, has in (None, "no deduce"), (tmp_path / "edited", "another version of deduce"):
                client.run(replace_deduce, folder)
                with pytest.raises(DeduceError, match=rf"^the worker at tcp://\S+ has {has}.*start it again$"):
                    list(cluster.parse_many(python_parser(), CORPUS[:1]))
                client.run_on_scheduler(replace_deduce, folder)
                with pytest.raises(DeduceError, match=rf"^the scheduler at tcp://\S+ has {has}.*start it again$"):
                    Cluster(dask.address)
            client.run(replace_deduce, ours.parent)
            with pytest.raises(DeduceError, match=r"has had no workers for 0\.2 s"):
                list(cluster.map(python_parser(), lambda *_: os._exit(1), CORPUS[:1]))
            assert worker.wait() == 1 and "has no workers; waiting for one" in caplog.text


@pytest.mark.parametrize("name", ["Python", "Dask"])
def test_a_scheduler_of_another_version_is_sent_no_function(dask, monkeypatch, name):
    monkeypatch.setattr(envoy, "versions", lambda ours=envoy.versions: ours() | {name: "2.7"})
    for request in "run", "run_on_scheduler", "submit":
        monkeypatch.delattr(distributed.Client, request)
    with pytest.raises(DeduceError, match=rf"^the scheduler at \S+ has another version of {name}, .* there, 2\.7,"):
        Cluster(dask.address)


def test_a_worker_of_another_python_is_sent_no_bytecode(cluster):
    assert pickle.dumps(connection._as_text(envoy.run_batch))  # plain pickle refuses bytecode
    cluster._connection._versions["Python"] = "2.7"
    with pytest.raises(DeduceError, match=r"^the worker at \S+ has another version of Python"):
        list(cluster.parse_many(python_parser(), CORPUS[:1]))


def test_a_scheduler_that_is_not_there():
    with socket.socket() as held:  # bound but not listening, so the port is ours and refuses
        held.bind(("127.0.0.1", 0))
        with pytest.raises(DeduceError, match=r"cannot reach a Dask scheduler at tcp://127\.0\.0\.1"):
            Cluster(f"tcp://127.0.0.1:{held.getsockname()[1]}", timeout=0.5)


@pytest.mark.parametrize(("address", "message"), [("", "a cluster's address is"), ("x://y", "cannot reach")])
def test_a_malformed_address(deduce, address, message):
    done = deduce("parse", "english", "I saw", "--cluster", address)
    assert done.returncode == 2 and message in done.stderr


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(DeduceError, match="pip install"):
        Cluster("")
