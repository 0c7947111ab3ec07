"""Builds and runs the C in programs/, where each algorithm is written for its one job."""

import ctypes
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).with_name("programs")
UNBATCHED = {"move", "root", "rule"}  # the arrays that all the inputs of a batch share


class Missing(Exception):
    """Says what a benchmark needs and this machine lacks."""


class Workload(NamedTuple):
    """`sizes` are what the C function takes after the length. `shapes` are those of one input's arrays."""

    length: int
    sizes: tuple[int, ...]
    shapes: dict[str, tuple[int, ...]]


# Each is a function of programs.c, and a rule file beside it.
WORKLOADS = {
    "eisner": Workload(40, (), {"arc": (41, 41)}),
    "chain": Workload(100, (45,), {"emit": (100, 45), "move": (45, 45)}),
    "spans": Workload(40, (30,), {"score": (41, 41, 30)}),
    "align": Workload(200, (), {"swap": (200, 200), "drop": (200,), "add": (200,)}),
    "dense_pcfg": Workload(20, (32,), {"root": (32,), "rule": (32, 32, 32), "emit": (20, 32)}),
    "bilexical": Workload(30, (), {"arc": (31, 31)}),
}


def cc(*arguments):
    if not shutil.which("cc"):
        raise Missing("it needs a C compiler named cc")
    subprocess.run(["cc", "-O3", "-march=native", *arguments], check=True)


@cache
def built_cky(folder):
    cc(PROGRAMS / "cky.c", "-o", folder / "cky", "-lm")
    return folder / "cky"


def run_cky(grammar, sentences, scratch):
    """Gives the log probability of each sentence's best parse, and the seconds of parsing."""
    done = subprocess.run([built_cky(scratch), grammar, sentences], check=True, capture_output=True)
    return [float(line) for line in done.stdout.split()], float(done.stderr)


@cache
def libraries():
    """Builds with and without -ffast-math. Linking apart keeps that flag from changing the whole process."""
    loaded = []
    for flags in [], ["-ffast-math"]:
        with tempfile.TemporaryDirectory() as folder:
            compiled, linked = Path(folder, "programs.o"), Path(folder, "programs.so")
            cc(*flags, "-fPIC", "-c", PROGRAMS / "programs.c", "-o", compiled)
            cc("-shared", compiled, "-o", linked, "-lm")
            loaded.append(ctypes.CDLL(str(linked)))
    return loaded


def run_program(name, length, inputs, *, is_total):
    """Gives each input's best score or log total, and the seconds that the faster of the two builds took."""
    sizes, times = WORKLOADS[name].sizes, []
    calls = [[ctypes.c_void_p(array.ctypes.data) for array in arrays.values()] for arrays in inputs]
    for library in libraries():
        function = getattr(library, name)
        function.restype = ctypes.c_double
        began = time.process_time()
        values = [function(length, *sizes, *pointers, int(is_total)) for pointers in calls]
        times.append(time.process_time() - began)
    return values, min(times)
