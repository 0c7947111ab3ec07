"""Asks every kind of answer of every prover, and prints each time over that of the plain forward pass.

A cell far above its neighbours is a cliff: some path that has fallen back to Python.
"""

import contextlib
import io
import logging

import numpy as np
from timing import least_times, main, timed

from deduce import Distribution, Grammar, Parser
from deduce.cli.main import deduce

PROVERS = {
    "sweep": {"engine": "native"},
    "agenda": {"engine": "native", "schedule": "agenda"},
    "python": {"engine": "python"},
}
TEN = 10
# By column: the options that ask for it, and how a user reads it.
OF_A_PARSER = {
    "tree": ({}, lambda result: str(result.tree)),
    "count": ({"semiring": "counting"}, lambda result: result.value),
    "10-best": ({"kbest": TEN}, lambda result: [str(found.tree) for found in result.kbest]),
    "samples": ({"semiring": "inside", "samples": TEN, "seed": 0}, lambda result: list(map(str, result.samples))),
    "margins": ({"semiring": "inside", "marginals": True}, lambda result: result.marginals),
    "entropy": ({"semiring": "inside", "entropy": True}, lambda result: result.entropy),
    "recall": ({"semiring": "inside", "decode": "max-recall"}, lambda result: str(result.tree)),
    "max-rule": ({"semiring": "inside", "decode": "max-rule"}, lambda result: str(result.tree)),
}
OF_A_DISTRIBUTION = {
    "max": lambda found: found.max,
    "argmax": lambda found: found.argmax,
    "count": lambda found: found.count,
    "kmax 10": lambda found: found.kmax(TEN),
    "10-best": lambda found: found.kbest(TEN),
    "samples": lambda found: found.sample(TEN, 0),
    "margins": lambda found: found.marginals,
    "entropy": lambda found: found.entropy,
}


def print_row(what, forward, jobs):
    """Each job is run once before it is timed, so that nothing is compiled on the clock."""
    for job in forward, *jobs:
        job()
    plain, *others = least_times(*map(timed, (forward, *jobs)), rounds=2)
    print(f"{what:<34}{plain * 1e3:9.2f}", *(f"{other / plain:8.1f}" for other in others), flush=True)


def print_heading(door, columns):
    print(f"\n{door:<34}{'ms':>9}", *(f"{column:>8}" for column in columns))


def array_inputs(batch=()):
    """Yields a shipped system, a length, its arrays, and the provers that are quick enough at that size."""
    chance = np.random.default_rng(0)
    for length, provers in (8, PROVERS), (100, ["sweep", "agenda"]):
        emit, move = chance.normal(size=(*batch, length, 12)), chance.normal(size=(12, 12))
        yield "chain", length, {"emit": emit, "move": move}, provers
        yield "dependencies", length, {"arc": chance.normal(size=(*batch, length + 1, length + 1))}, provers
    for length, size, provers in (4, 3, PROVERS), (20, 12, ["sweep"]):
        yield (
            "spans",
            2 * length,
            {"score": chance.normal(size=(*batch, 2 * length + 1, 2 * length + 1, size))},
            provers,
        )
        grammar = {"root": chance.normal(size=size), "rule": chance.normal(size=(size, size, size))}
        yield "dense-pcfg", length, grammar | {"emit": chance.normal(size=(*batch, length, size))}, provers


def sentences(data):
    for length, provers in (5, PROVERS), (25, ["sweep", "agenda"]):
        yield next(words for line in data.lines if len(words := line.split()) == length), provers


def parser(data, _scratch):
    def print_parsers(what, grammar, options, given, counts):
        def job(asked, read):
            made = Parser(grammar, **options, **asked)
            return lambda: read(made.parse(**given))

        columns = [
            *OF_A_PARSER.values(),
            ({"semiring": "inside", counts: True}, lambda result: getattr(result, counts)),
        ]
        print_row(what, job({"semiring": "inside"}, lambda result: result.value), [job(*own) for own in columns])

    print_heading("Parser", [*OF_A_PARSER, "uses"])
    grammar = Grammar.load(data.grammar("wsj"))
    for words, provers in sentences(data):
        for name in provers:
            print_parsers(
                f"wsj, {len(words)} words, {name}", grammar, PROVERS[name], {"sentence": words}, "rule_counts"
            )
    for rules, length, arrays, provers in array_inputs():
        for name in provers:
            options, given = PROVERS[name] | {"rules": rules}, {"arrays": arrays, "length": length}
            print_parsers(f"{rules}, {length} words, {name}", None, options, given, "fact_counts")


def distribution(_data, _scratch):
    print_heading("Distribution, 4 inputs", OF_A_DISTRIBUTION)
    for rules, length, arrays, provers in array_inputs((4,)):
        for name in provers:

            def job(ask, given=(rules, arrays, length), options=PROVERS[name]):
                return lambda: ask(Distribution(*given, **options))

            forward = job(lambda found: found.log_partition)
            print_row(f"{rules}, {length} words, {name}", forward, list(map(job, OF_A_DISTRIBUTION.values())))


def command(data, _scratch):
    """The command runs in this process, so its time has the loading of the grammar but not that of Python."""

    def job(words, options):
        flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]

        def run():
            with contextlib.redirect_stdout(io.StringIO()):
                deduce.main(["parse", str(data.grammar("wsj")), " ".join(words), *flags], standalone_mode=False)

        return run

    print_heading("deduce parse", OF_A_PARSER)
    for words, provers in sentences(data):
        for name in provers:
            jobs = [job(words, PROVERS[name] | asked) for asked, _ in OF_A_PARSER.values()]
            print_row(f"wsj, {len(words)} words, {name}", job(words, PROVERS[name] | {"semiring": "inside"}), jobs)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(__doc__, parser, distribution, command)
