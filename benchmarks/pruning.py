"""What pruning saves and loses on large grammars and lattices. A unit is the baseline's time on `wsj`."""

import gzip
import itertools
import json
import os
import random
import subprocess
import sys

from baselines import Missing
from timing import GRAMMARS, kept_to, least_times, main, report, timed

from deduce import Grammar, Lattice, Parser, evaluate, read_treebank
from deduce.cli.config import Settings

LOADING = """
import resource, sys, time
from deduce import Grammar, Parser
parser = Parser(Grammar.load(sys.argv[1], lexicon=sys.argv[2]), prune=9.5)
print(time.process_time())
assert parser.parse(sys.argv[3]).parsed
print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
"""


def config(name):
    return Settings.of({"config": name}, ["text"]).options


def latent_files(data):
    if not (folder := data.folder / "latent").is_dir():
        raise Missing(f"it needs the folder {folder}, with a grammar that the Berkeley parser has learnt")
    return folder / "sm4.grammar.gz", folder / "sm4.lexicon.gz"


def load(rules, lexicon):
    return Grammar.load(rules, lexicon=lexicon)


def run(grammar, inputs, rounds=1, **options):
    """Gives the results and the least time, once the parser is warm."""
    parser, results = Parser(grammar, engine="native", **options), []

    def work():
        results[:] = map(parser.parse, inputs)

    parser.parse(inputs[0])
    return results, least_times(timed(work), rounds=rounds)[0]


def race(name, grammar, inputs, settings, rounds=1):
    truths, exact = run(grammar, inputs, rounds)
    for setting, options in settings.items():
        results, seconds = run(grammar, inputs, rounds, **options)
        best = sum(abs(a.log_value - b.log_value) < 1e-8 for a, b in zip(results, truths, strict=True)) / len(inputs)
        report(f"{name}: {setting}, with {best:.1%} of the best parses", seconds, exact, "exact")


def recognised(words, vocabulary, boundaries, seed):
    """Makes a lattice in which each gap between words has several states, and other words compete with the true."""
    chance, lines = random.Random(seed), []
    gaps = [[0], *(range(1 + k * boundaries, 1 + (k + 1) * boundaries) for k in range(len(words) - 1))]
    gaps.append([1 + (len(words) - 1) * boundaries])
    for place, word in enumerate(words):
        lines += [f"{a} {b} {word} {chance.uniform(0, 3):.3f}" for a, b in itertools.product(*gaps[place : place + 2])]
        for width in (1, 1, 1, 2)[: 4 if place + 2 <= len(words) else 3]:
            pairs = (pair for pair in itertools.product(gaps[place], gaps[place + width]) if chance.random() < 0.5)
            lines += [f"{a} {b} {chance.choice(vocabulary)} {width * chance.uniform(3, 12):.3f}" for a, b in pairs]
    return Lattice.from_string("\n".join([*lines, str(gaps[-1][0])]))


def lattices_of(data, lengths, boundaries):
    sentences = [line.split() for line in data.lines]
    vocabulary = [word for words in sentences for word in words]
    return [recognised(words, vocabulary, boundaries, k) for k, words in enumerate(sentences) if len(words) in lengths]


def unit(data):
    return least_times(data.baseline("wsj"), rounds=2)[0]


def accurate(data, _scratch):
    results, seconds = run(load(*latent_files(data)), data.lines, 2, **config("accurate"))
    f1 = evaluate(read_treebank(data.folder / "latent" / "dev.gold"), [result.tree for result in results]).f1
    report(f"latent: accurate, with an F1 of {f1:.2f}", seconds, unit(data), "a unit")


def latent(data, _scratch):
    race(
        "latent", load(*latent_files(data)), data.lines, {"fast": config("fast"), "boundary": {"priority": "boundary"}}
    )


def treebank(data, _scratch):
    for name in GRAMMARS:
        race(name, Grammar.load(data.grammar(name)), data.lines, {"fast": config("fast")}, rounds=5)


def lattices(data, _scratch):
    grammar, settings = (
        Grammar.load(data.grammar("wsj")),
        {"fast": config("fast"), "boundary": {"priority": "boundary"}},
    )
    race("lattices", grammar, lattices_of(data, range(15, 21), 10), settings)
    large = lattices_of(data, [20], 25)
    results, seconds = run(grammar, large, **config("fast"))
    assert all(result.parsed for result in results)
    report("a lattice of 20 words and 25 boundaries: fast", seconds / len(large), unit(data), "a unit")


def cold(name, data, scratch, files):
    with kept_to(1):
        done = subprocess.run(
            [sys.executable, "-c", LOADING, *files, data.lines[0]],
            env=os.environ | {"DEDUCE_CACHE": str(scratch / name)},
            check=True,
            capture_output=True,
        )
    tables, first_parse, megabytes = map(float, done.stdout.split())
    report(f"{name}: loading and tables, with an empty cache", tables, one := unit(data), "a unit")
    report(f"{name}: and compiling, in {megabytes:,.0f} MB", first_parse, one, "a unit")


def loading(data, scratch):
    cold("latent", data, scratch, latent_files(data))


def million(data, scratch):
    """Splits each of the latent grammar's subcategories at random, which makes more than a million rules."""
    chance, files = random.Random(0), (scratch / "split.grammar", scratch / "split.lexicon")
    rules, lexicon = (gzip.decompress(file.read_bytes()).decode().splitlines() for file in latent_files(data))

    def halves(category):
        label, number = category.rsplit("_", 1)
        return [category] if label == "ROOT" else [f"{label}_{2 * int(number) + half}" for half in (0, 1)]

    with files[0].open("w", encoding="utf-8") as file:
        for head, _, *body, weight in (parts for parts in map(str.split, rules) if parts[2:-1] != parts[:1]):
            for own, *children in itertools.product(*map(halves, [head, *body])):
                share = chance.uniform(0.2, 1.8) / 2 ** len(body)
                file.write(f"{own} -> {' '.join(children)} {float(weight) * share}\n")
    with files[1].open("w", encoding="utf-8") as file:
        for tag, word, weights in (line.split(" ", 2) for line in lexicon):
            split = [w * chance.uniform(0.2, 1.8) for w in json.loads(weights) for _ in range(2)]
            file.write(f"{tag} {word} {split}\n")
    cold("million", data, scratch, files)
    os.environ["DEDUCE_CACHE"] = str(scratch / "million")
    grammar = load(*files)
    for name in "fast", "accurate":
        report(
            f"{len(grammar.rules):,} rules: {name}", run(grammar, data.lines, **config(name))[1], unit(data), "a unit"
        )


if __name__ == "__main__":
    main(__doc__, loading, million, accurate, latent, treebank, lattices)  # a child's peak memory counts its parent's
