"""What the benchmarks share: their options, the baseline, and how they time and print."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

GRAMMARS = ["wsj", "wsj-markov"]
DEDUCE = Path(sys.executable).with_name("deduce")


class Data:
    def __init__(self, folder, baseline):
        self.folder, self._baseline = folder, baseline
        self.sentences = folder / "wsj" / "wsj-dev.txt"
        self.lines = self.sentences.read_text(encoding="utf-8").splitlines()

    def grammar(self, name):
        return self.folder / "wsj" / f"{name}.pcfg"

    def expected(self, name, semiring):
        head, *rows = map(str.split, (self.folder / "wsj" / f"{name}.expected.tsv").read_text().splitlines())
        return [float(row[head.index(semiring)]) for row in rows]

    def baseline(self, name):
        command = [self._baseline, self.grammar(name), self.sentences]
        return lambda: float(subprocess.run(command, check=True, capture_output=True).stderr)


def built_baseline(source, folder):
    subprocess.run(["cc", "-O3", "-march=native", source, "-o", Path(folder, "cky"), "-lm"], check=True)
    return Path(folder, "cky")


def least_times(*jobs, rounds=5, cores=1):
    """Each job returns its seconds. They take turns, so that a busy moment slows them alike."""
    with kept_to(cores):
        return [min(times) for times in zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)]


@contextmanager
def kept_to(cores):
    """A process that moves to another core leaves its caches behind. Only Linux can be told not to move it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def timed(work, clock=time.process_time):
    def job():
        began = clock()
        work()
        return clock() - began

    return job


def command(*arguments, **environment):
    def run():
        subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)

    return timed(run, time.perf_counter)


def report(what, ours, theirs, peer):
    print(f"{what:<50} {ours:8.4f} s  ÷ {peer} {theirs:.4f} s  = {ours / theirs:.3g}", flush=True)


def main(description, *benchmarks):
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds wsj/ and atis/")
    parser.add_argument("--baseline", type=Path, help="the C source of the baseline")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(by_name))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        baseline = options.baseline and built_baseline(options.baseline, folder)
        for name in options.names or by_name:
            by_name[name](Data(options.data, baseline), Path(folder))
