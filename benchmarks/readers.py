"""Times what is read from a chart, against the forward pass that filled it.

python benchmarks/readers.py [ranking] [doors] [cycles] [facts]
"""

import itertools
import logging
import random
import sys
import time
from functools import partial

import numpy as np
from timing import least_times, report, timed

from deduce import Distribution, Facts, Grammar, Parser, Rules

CHANCE = np.random.default_rng(0)
TEN, BATCH = 10, 16
ROADS = "far(0).\nfar(B) += far(A) * road(A, B).\ngoal += far(1).\n"
# For each shipped system over arrays: a length, the shapes of each input's own arrays, and of the shared ones.
SYSTEMS = {
    "chain": (100, {"emit": (100, 45)}, {"move": (45, 45)}),
    "semi-markov": (100, {"segment": (100, 8, 20)}, {"move": (20, 20)}),
    "spans": (40, {"score": (41, 41, 30)}, {}),
    "dependencies": (40, {"arc": (41, 41)}, {}),
    "siblings": (40, {"arc": (41, 41), "sibling": (41, 41, 41)}, {}),
    "dense-pcfg": (20, {"emit": (20, 32)}, {"root": (32,), "rule": (32, 32, 32)}),
    "compound-pcfg": (
        20,
        {"emit": (20, 30)},
        {"root": (15,), "phrase_phrase": (15, 15, 15), "phrase_tag": (15, 15, 30)}
        | {"tag_phrase": (15, 30, 15), "tag_tag": (15, 30, 30)},
    ),
    "low-rank-pcfg": (
        20,
        {"emit": (20, 60)},
        {"root": (30,), "parent": (30, 50), "left_phrase": (30, 50), "right_phrase": (30, 50)}
        | {"left_tag": (60, 50), "right_tag": (60, 50)},
    ),
    "alignment": ((200, 200), {"swap": (200, 200), "drop": (200,), "add": (200,)}, {}),
    "ctc": ((500, 100), {"score": (500, 32), "target": (100,)}, {}),
    "affine-alignment": (
        (300, 300),
        {"source": (300,), "target": (300,)},
        {"swap": (20, 20), "open": (), "extend": ()},
    ),
}
UNARY_CYCLE = """
%include "chain"
%array swap(Tag, Other)
again: tags(U, I) += tags(T, I) * swap(T, U).
"""
AUTOMATON = """
p(A, I, J) += lexical(A, W) * edge(I, W, J).
p(A, I, J) += binary(A, B, C) * p(B, I, K) * p(C, K, J).
goal += start(S) * p(S, "q0", _).
"""


def compare(what, ours, theirs, peer):
    """Each side runs once before it is timed, so that nothing is compiled on the clock."""
    ours(), theirs()
    report(what, *least_times(timed(ours), timed(theirs)), peer)


def arrays_of(system, batch=()):
    def drawn(name, shape):
        return CHANCE.integers(1, 20, shape) if name in ("source", "target") else CHANCE.normal(size=shape)

    length, own, shared = SYSTEMS[system]
    shapes = {name: (*batch, *shape) for name, shape in own.items()} | shared
    return {name: drawn(name, shape) for name, shape in shapes.items()}, length


def ranking():
    for system in SYSTEMS:
        ranking_of(system)


def ranking_of(system):
    made = partial(Distribution, system, *arrays_of(system, (BATCH,)), copy=False)
    compare(f"kmax(10) of {system}", lambda: made().kmax(TEN), lambda: made().log_partition, "log_partition")


def doors():
    for system, marginals in ("chain", "tag_marginals"), ("dependencies", "arc_marginals"), ("spans", "marginals"):
        doors_of(system, marginals)


def doors_of(system, marginals):
    (arrays, length), parser = arrays_of(system), Parser(None, rules=system)
    questions = {
        "marginals": (lambda forest: getattr(forest, marginals)(), lambda found: found.marginals),
        "fact counts": (lambda forest: forest.fact_counts(), lambda found: found.marginals),
        "entropy": (lambda forest: forest.entropy(), lambda found: found.entropy),
        "10-best trees": (
            lambda forest: [str(tree) for _, tree in forest.kbest(TEN)],
            lambda found: [str(structure.trees) for structure in found.kbest(TEN)],
        ),
        "10 sampled trees": (
            lambda forest: list(map(str, forest.sample(TEN, 0))),
            lambda found: [str(structure.trees) for structure in found.sample(TEN, 0)],
        ),
    }
    for name, (of_forest, of_distribution) in questions.items():
        compare(
            f"{name} of {system}, by a Forest",
            lambda ask=of_forest: ask(parser.forest(arrays=arrays, length=length)),
            lambda ask=of_distribution: ask(Distribution(system, arrays, length)),
            "Distribution",
        )


def facts():
    """A file of plain facts is read as columns. The same lines in a rule file go through the reader of rules."""
    rows = zip(*CHANCE.integers(0, 20_000, (2, 100_000)).tolist(), CHANCE.uniform(1, 9, 100_000).tolist(), strict=True)
    lines, serials = [f"road({tail}, {head}) += {cost:.3f}." for tail, head, cost in rows], itertools.count()

    def unseen(some):
        return "\n".join([f"# {time.time()} {next(serials)}", *some])

    def as_facts():
        Parser(None, rules=Rules.from_string(ROADS), facts=[Facts.from_string(unseen(lines))], semiring="min-plus")

    def as_rules():
        Parser(None, rules=Rules.from_string(ROADS + unseen(lines[::10])), semiring="min-plus")

    in_columns, a_tenth = least_times(timed(as_facts), timed(as_rules), rounds=3)
    report("reading 100,000 facts", in_columns, 10 * a_tenth, "ten times a tenth of them, as rules")


def cycles():
    arrays, length = arrays_of("chain")
    arrays["swap"] = CHANCE.normal(size=(45, 45)) - 6
    inside, with_marginals = (
        Parser(None, rules=Rules.from_string(UNARY_CYCLE), semiring="inside", marginals=wanted)
        for wanted in (False, True)
    )
    compare(
        "marginals in tables with a cycle",
        lambda: with_marginals.parse(arrays=arrays, length=length),
        lambda: inside.parse(arrays=arrays, length=length),
        "inside",
    )
    chance, categories, states = random.Random(0), [f"N{k}" for k in range(6)], [f"q{k}" for k in range(5)]
    lines = [
        f"{a} -> {b} {c} [{chance.uniform(0.004, 0.012):.5f}]"
        for a in categories
        for b in categories
        for c in categories
    ]
    grammar = Grammar.from_string("\n".join([*lines, *(f"{a} -> 'a' [0.3] | 'b' [0.3]" for a in categories)]))
    edges = Facts.from_string(
        "\n".join(f'edge("{i}", "{w}", "{j}") += 0.09.' for i in states for j in states for w in "ab")
    )
    native, python = (
        Parser(grammar, rules=Rules.from_string(AUTOMATON), facts=[edges], semiring="inside", engine=engine)
        for engine in ("native", "python")
    )
    native.parse()
    times = least_times(timed(native.parse), timed(python.parse), rounds=2)
    report("a dense grammar crossed with a cyclic automaton", *times, "the Python prover")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for name in sys.argv[1:] or ["ranking", "doors", "cycles", "facts"]:
        globals()[name]()
