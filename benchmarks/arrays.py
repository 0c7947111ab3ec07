"""Runs rule files over arrays beside the same algorithms in C and in PyTorch, and prints ratios from this one run."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import attrgetter, methodcaller
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from baselines import PROGRAMS, UNBATCHED, WORKLOADS, run_program
from timing import least_times, options_and_data, report, timed, unless_missing

from deduce import Distribution

BATCH = 64
# For some shipped systems: a length, a relation, and the shapes of the arrays.
SHIPPED = {
    "chain": (40, "tags", {"emit": (32, 40, 45), "move": (45, 45)}),
    "semi-markov": (40, "cut", {"segment": (32, 40, 6, 12), "move": (12, 12)}),
    "spans": (40, "tree", {"score": (32, 41, 41, 30)}),
    "dependencies": (40, "facing", {"arc": (32, 41, 41)}),
    "dense-pcfg": (20, "phrase", {"root": (32,), "rule": (32, 32, 32), "emit": (32, 20, 32)}),
    "alignment": ((200, 200), "aligned", {"swap": (32, 200, 200), "drop": (32, 200), "add": (32, 200)}),
}


class Program:
    """A rule file, a batch of inputs for it, and the C function of its name. `stretch` multiplies the length."""

    def __init__(self, name, batch=None, stretch=1):
        usual, _, shapes = WORKLOADS[name]
        self.name, self.rules = name, str(PROGRAMS / f"{name}.rules")
        self.length, self.batch = usual * stretch, batch or BATCH
        longer, chance = {usual: self.length, usual + 1: self.length + 1}, np.random.default_rng(0)
        self.arrays = {}
        for array, shape in shapes.items():
            sizes = [longer.get(size, size) for size in shape]
            self.arrays[array] = chance.normal(0, 2, sizes if array in UNBATCHED else (self.batch, *sizes))

    def resized(self, batch=None, stretch=1):
        return Program(self.name, batch, stretch)

    def inputs_apart(self):
        return [{name: a if name in UNBATCHED else a[k] for name, a in self.arrays.items()} for k in range(self.batch)]

    def in_c(self, answer):
        values, seconds = run_program(self.name, self.length, self.inputs_apart(), is_total=answer != "max")
        return np.array(values), seconds

    def baseline(self, answer):
        return lambda: self.in_c(answer)[1]

    def check(self, values, answer, tolerance=1e-9):
        if not np.allclose(values, self.in_c(answer)[0], rtol=tolerance, atol=0):
            sys.exit(f"wrong {answer} for {self.name}")

    def job(self, answer, *, apart=False, clock=time.process_time, jobs=1, copy=False):
        """Gives a job that makes the Distributions and asks for the answer. Compiling is left out.

        C copies no arrays, so neither does this unless it is told to.
        """
        inputs = self.inputs_apart() if apart else [self.arrays]

        def work():
            distributions = (Distribution(self.rules, arrays, self.length, jobs=jobs, copy=copy) for arrays in inputs)
            return [asked(distribution, answer) for distribution in distributions]

        self.check(np.ravel(work()), answer)
        return timed(work, clock)

    def check_marginals(self):
        """The marginals are the gradient of the total, so they must give the slope of C's in a random direction."""
        step, chance, moved = 1e-5, np.random.default_rng(1), self.resized(self.batch)
        direction = {name: chance.normal(size=array.shape) for name, array in self.arrays.items()}
        marginals = Distribution(self.rules, self.arrays, self.length).marginals
        slopes = sum((marginals[name] * direction[name]).reshape(self.batch, -1).sum(1) for name in direction)
        totals = []
        for distance in step, -step:
            moved.arrays = {name: array + distance * direction[name] for name, array in self.arrays.items()}
            totals.append(moved.in_c("log_partition")[0])
        if not np.allclose(slopes, (totals[0] - totals[1]) / (2 * step), rtol=0, atol=1e-5):
            sys.exit(f"wrong marginals for {self.name}")


def asked(distribution, answer):
    """Computes the answer, and gives what C can check: for the marginals, the total."""
    value = getattr(distribution, answer)
    return distribution.log_partition if answer == "marginals" else value


def report_all(what, programs, times_of, peer):
    ratios = []
    for program in programs:
        ours, theirs = times_of(program)
        report(f"{program.name}: {what}", ours, theirs, peer)
        ratios.append(ours / theirs)
    print(f"{what}: geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}\n", flush=True)


def against_c(programs, answer, *, apart=False):
    for copy, how in (False, ", copy=False"), (True, ", by default"):

        def times_of(program, copy=copy):
            return least_times(program.job(answer, apart=apart, copy=copy), program.baseline(answer), rounds=7)

        report_all(answer + ", one input at a time" * apart + how, programs, times_of, "C")


def batches(programs, _data):
    for program in programs:
        program.check_marginals()
    for answer in "max", "log_partition", "marginals":
        against_c(programs, answer)


def alone(programs, _data):
    for answer in "max", "log_partition":
        against_c(programs, answer, apart=True)


def spread(programs, _data):
    """Scores that lie far apart cannot share an exponent."""
    for answer in "log_partition", "marginals":

        def times_of(program, answer=answer):
            def job(factor):
                arrays = {name: factor * array for name, array in program.arrays.items()}
                return timed(lambda: asked(Distribution(program.rules, arrays, program.length, copy=False), answer))

            return least_times(job(300), job(1), rounds=3)

        report_all(f"{answer}, spread 300 times as widely", programs, times_of, "as usual")


def in_new_process(function, program, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, program.rules, program.arrays, program.length, *arguments).result()


def first_call(rules, arrays, length):
    """Gives what the first marginals in a process take beyond the second: reading, planning and compiling."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["DEDUCE_CACHE"] = cache
        job = timed(lambda: Distribution(rules, arrays, length).marginals)
        return job() - job()


def compiling(programs, data):
    def times_of(program):
        return least_times(lambda: in_new_process(first_call, program), data.baseline("wsj"), rounds=2)

    report_all("compiling through marginals", programs, times_of, "cky.c")


def peak_bytes(rules, arrays, length):
    """Gives the total, the most bytes that its marginals had allocated at once, and the peak of the process.

    The arrays are not copied.
    """
    asked(Distribution(rules, arrays, 2), "marginals")
    tracemalloc.start()
    total = asked(Distribution(rules, arrays, length, copy=False), "marginals")
    # Linux carries getrusage's peak over from the parent, and this one it does not.
    resident = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return total, tracemalloc.get_traced_memory()[1], int(resident) * 1024


def memory(programs, _data):
    for program in programs:
        for stretch in 1, 10:
            one = program.resized(1, stretch)
            total, allocated, resident = in_new_process(peak_bytes, one)
            one.check(total, "log_partition")
            what, given = (
                f"{one.name}: marginals of one input of {one.length}",
                sum(a.nbytes for a in one.arrays.values()),
            )
            megabytes = (
                f"{given / 1e6:7.2f} MB given {allocated / 1e6:8.2f} MB allocated {resident / 1e6:5.0f} MB in all"
            )
            print(f"{what:<50} {megabytes}", flush=True)
    print()


def jobs(programs, _data):
    def times_of(program):
        both = (program.job("marginals", clock=time.perf_counter, jobs=n) for n in (2, 1))
        return least_times(*both, rounds=15, cores=2)

    report_all("marginals by the clock, jobs=2", programs, times_of, "jobs=1")


def structures(_programs, _data):
    """Each answer of a batch of 32, over its totals. A relation is named for its items."""
    for system, (length, relation, shapes) in SHIPPED.items():
        chance = np.random.default_rng(0)
        arrays = {name: chance.normal(size=shape) for name, shape in shapes.items()}
        answers = {name: attrgetter(name) for name in ("log_partition", "max", "argmax", "trees", "marginals")}
        answers["kmax(10)"] = methodcaller("kmax", 10)
        answers |= {name: lambda d, n=name, r=relation: getattr(d, n)[r] for name in ("inside", "posteriors")}
        made = partial(Distribution, system, arrays, length, copy=False)
        times = least_times(*(timed(lambda ask=ask, made=made: ask(made())) for ask in answers.values()))
        for name, seconds in list(zip(answers, times, strict=True))[1:]:
            report(f"{system}: {name}", seconds, times[0], "log_partition")


def layer_job(program, layer, answer):
    """Gives the job of running a layer on float32 tensors: for the best score, or for the total and its gradient."""
    import torch

    torch.set_num_threads(1)
    tensors = {name: torch.tensor(array, dtype=torch.float32) for name, array in program.arrays.items()}

    def step():
        values = layer({name: tensor.detach().requires_grad_() for name, tensor in tensors.items()}, answer)
        if answer != "max":
            values.sum().backward()
        return values.detach()

    program.check(step().numpy(), answer, tolerance=1e-4)
    return timed(step)


def libraries(programs, _data):
    """Training is the total and its gradient, over C's total alone."""
    from layers import installed_layers

    for usual in programs:
        for library, batch, layer in installed_layers(usual):
            program = usual.resized(batch)
            for answer, work in ("max", "best"), ("log_partition", "training"):
                jobs = layer_job(program, layer, answer), program.baseline(answer)
                times = least_times(*jobs, rounds=1 if batch else 3)
                report(f"{program.name}: {library}, {work}, batch of {program.batch}", *times, "C")


def main(*benchmarks):
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=WORKLOADS, help="run this program alone; may be repeated")
    with options_and_data(parser, by_name) as (options, data, _):
        programs = [Program(name) for name in options.only or WORKLOADS]
        for name in options.names:
            with unless_missing(name):
                by_name[name](programs, data)


if __name__ == "__main__":
    main(batches, alone, spread, compiling, memory, jobs, structures, libraries)
