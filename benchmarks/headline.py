"""Prints the README's table of deduce against other tools, in Markdown. All else goes to standard error.

For every row: pip install nltk pynini scipy torch torch-struct parasail llguidance, and
python -m nltk.downloader treebank. Each side has one core, and the two must agree on the answer.
"""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from typing import NamedTuple

import arrays
import notation
import peers
import run
import words
from timing import REPORTED, least_times, options_and_data, unless_missing


class Row(NamedTuple):
    """`race` takes the data, and gives deduce's seconds and the peer's."""

    job: str
    peer: str
    race: Callable


def reported(benchmark, title):
    """Runs a benchmark of several races, for the times of one."""

    def race(_data):
        benchmark()
        return REPORTED[title]

    return race


def against_c(data):
    return least_times(run.parsing(data, "wsj"), data.baseline("wsj"))


def against_torch_struct(_data):
    import_module("torch_struct")
    from layers import installed_layers

    program = arrays.Program("eisner")
    layers = {library: layer for library, _, layer in installed_layers(program)}
    return least_times(*(arrays.layer_job(program, layers[x], "log_partition") for x in ("deduce", "torch_struct")))


ROWS = {
    "c": Row("best parses of 123 sentences under a treebank grammar", "C written for the one job", against_c),
    "nltk": Row(
        "the same, for those of up to 10 words",
        "NLTK's `ViterbiParser`",
        lambda data: run.against_nltk(data, "wsj", "native"),
    ),
    "lark": Row(
        "the tree of 50,000 tokens of JSON",
        "lark's LALR parser",
        reported(peers.long_input, "JSON, left lists, cky, the tree as text"),
    ),
    "torch-struct": Row("a dependency CRF and its gradient, 64 × 40 words", "torch-struct", against_torch_struct),
    "pytorch": Row(
        "CTC loss and its gradient, 16 × 500 frames of 32 symbols",
        "PyTorch's `ctc_loss`",
        reported(notation.ctc, "ctc over 32 symbols, with its gradient"),
    ),
    "openfst": Row(
        "read a lattice of 100,000 arcs, and find its best path",
        "OpenFst",
        reported(peers.lattices, "a lattice of 100,000 arcs, viterbi, from text"),
    ),
    "scipy": Row(
        "shortest paths from one of 20,000 places",
        "SciPy's `dijkstra`",
        reported(peers.shortest_paths, "shortest paths from one of 20,000 places"),
    ),
    "parasail": Row(
        "alignment scores of 64 pairs of 300 amino acids",
        "parasail",
        reported(notation.affine, "affine-alignment of 64 pairs of 300 symbols"),
    ),
    "llguidance": Row(
        "what may come next, at each of 400 tokens of JSON",
        "llguidance",
        reported(words.llguidance, "the next terminals, over 400 tokens of JSON"),
    ),
}


def two_digits(number):
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def time_text(seconds):
    return f"{two_digits(seconds)} s" if seconds >= 1 else f"{two_digits(seconds * 1000)} ms"


def row_text(row, ours, theirs):
    verdict = f"{two_digits(theirs / ours)} × faster" if ours <= theirs else f"{two_digits(ours / theirs)} × slower"
    return f"| {row.job} | {row.peer} | {time_text(theirs)} | {time_text(ours)} | {verdict} |"


def main():
    lines = ["| job | other tool | its time | deduce's | deduce is |", "|---|---|--:|--:|--:|"]
    flags = argparse.ArgumentParser(description=__doc__)
    with options_and_data(flags, ROWS) as (options, data, _), redirect_stdout(sys.stderr):
        for name in options.names:
            print(f"racing {ROWS[name].peer}", flush=True)
            with unless_missing(name):
                lines.append(row_text(ROWS[name], *ROWS[name].race(data)))
    print("\n".join(lines))


if __name__ == "__main__":
    main()
