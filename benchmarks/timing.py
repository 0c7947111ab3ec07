"""What the benchmarks share: their options, and how they time and print."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from baselines import Missing
from corpus import Data, add_data_flag

GRAMMARS = ["wsj", "wsj-markov"]
DEDUCE = Path(sys.executable).with_name("deduce")
PACKAGES = {"pywrapfst": "pynini", "genlm": "genlm-grammar", "torch_struct": "torch-struct"}  # by module
REPORTED = {}  # both sides' seconds, by the title of the race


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
    REPORTED[what] = ours, theirs
    print(f"{what:<50} {ours:8.4f} s  ÷ {peer} {theirs:.4f} s  = {ours / theirs:.3g}", flush=True)


@contextmanager
def unless_missing(name):
    """Leaves out a benchmark whose peer, data or compiler is not there, and says so."""
    try:
        yield
    except ModuleNotFoundError as missing:
        print(f"{name} is left out: it needs {PACKAGES.get(missing.name, missing.name)}", flush=True)
    except Missing as missing:
        print(f"{name} is left out: {missing}", flush=True)


@contextmanager
def options_and_data(parser, names):
    """Reads the command line. Gives its options, with the names that were chosen, the data and a scratch folder."""
    add_data_flag(parser)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no {min(unknown)}: choose from {', '.join(names)}")
    options.names = options.names or list(names)
    with tempfile.TemporaryDirectory() as folder:
        yield options, Data(options.data, Path(folder)), Path(folder)


def main(description, *benchmarks):
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    with options_and_data(argparse.ArgumentParser(description=description), by_name) as (options, data, scratch):
        for name in options.names:
            with unless_missing(name):
                by_name[name](data, scratch)
