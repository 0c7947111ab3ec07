"""Runs deduce and its peers side by side, and prints ratios of times from this one run."""

import itertools
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from timing import DEDUCE, GRAMMARS, command, least_times, main, report, timed

from deduce import Grammar, Parser, Semiring

SHUFFLED_CKY = """
%tree c(To, Name, From)
goal += final(Last) * c(Last, Top, 0) * start(Top).
c(Z, P, X) += c(Z, R, Y) * c(Y, L, X) * binary(P, L, R).
c(Z, P, X) += c(Z, Q, X) * unary(P, Q).
c(X, P, X) += position(X) * empty(P).
c(Z, P, X) += word(T, X, Z) * lexical(P, T).
"""


def parsing(data, name, **options):
    """A job that parses all the sentences, and stops the benchmark if an answer is wrong. Loading is left out.

    Each tree is written as text, since its nodes are made only when they are read.
    """
    parser = Parser(Grammar.load(data.grammar(name)), engine="native", **options)
    expected = data.expected(name, parser.semiring.name)
    parser.parse(data.lines[0])

    def work():
        for line, log_value in zip(data.lines, expected, strict=True):
            result = parser.parse(line)
            is_wrong = log_value is not None and abs(result.log_value - log_value) > 1e-8
            if is_wrong or bool(result.tree) != parser.builds_trees:
                sys.exit(f"wrong answer for {name} with {options}: {line}")
            for found in result.kbest or [result]:
                str(found.tree)

    return timed(work)


def exhaustive(data, scratch):
    (scratch / "shuffled.rules").write_text(SHUFFLED_CKY, encoding="utf-8")
    for name in GRAMMARS:
        settings = {}, {"rules": scratch / "shuffled.rules"}, {"semiring": "inside"}
        baseline, cky, shuffled, inside = least_times(
            data.baseline(name), *(parsing(data, name, **s) for s in settings)
        )
        report(f"{name}: cky, Viterbi with trees", cky, baseline, "cky.c")
        report(f"{name}: renamed and shuffled", shuffled, cky, "cky")
        report(f"{name}: inside", inside, cky, "Viterbi")


def earley(data, _scratch):
    for name in GRAMMARS:
        times = least_times(parsing(data, name, rules="earley-fast"), data.baseline(name), rounds=2)
        report(f"{name}: earley-fast, Viterbi with trees", *times, "cky.c")


def best_first(data, _scratch):
    for name in GRAMMARS:
        times = least_times(parsing(data, name, priority="inside"), data.baseline(name), rounds=1)
        report(f"{name}: exact best-first", *times, "cky.c")


def forests(data, _scratch):
    for name in GRAMMARS:
        settings = {"semiring": "inside", "marginals": True}, {"semiring": "inside"}, {"kbest": 50}, {}
        marginals, inside, kbest, viterbi = least_times(*(parsing(data, name, **s) for s in settings), rounds=4)
        report(f"{name}: marginals", marginals, inside, "inside")
        report(f"{name}: 50-best", kbest, viterbi, "Viterbi")


def pairs(data, _scratch):
    """A user's semiring, whose values are a total and its product with the mean number of rules."""
    expectation = Semiring(
        zero=(0.0, 0.0),
        one=(1.0, 0.0),
        plus=lambda a, b: (a[0] + b[0], a[1] + b[1]),
        times=lambda a, b: (a[0] * b[0], a[0] * b[1] + a[1] * b[0]),
        weight=lambda weight: (weight, weight),
        star=lambda a: (1 / (1 - a[0]), a[1] / (1 - a[0]) ** 2),
    )
    for name in GRAMMARS:
        parser = Parser(Grammar.load(data.grammar(name)), semiring=expectation, engine="native")

        def totals(parser=parser):
            return [math.log(parser.parse(line).value[0]) for line in data.lines]

        found = zip(totals(), data.expected(name, "inside"), strict=True)
        if any(expected is not None and abs(total - expected) > 1e-8 for total, expected in found):
            sys.exit(f"wrong answer for {name} with pairs")
        times = least_times(timed(totals), parsing(data, name, semiring="inside"), rounds=3)
        report(f"{name}: a user's semiring of pairs", *times, "inside")


def jobs(data, scratch):
    """Two separate processes, each with half of the corpus, show what the machine's two cores can give."""
    (scratch / "whole.txt").write_text("\n".join(data.lines * 20), encoding="utf-8")
    (scratch / "half.txt").write_text("\n".join(data.lines * 10), encoding="utf-8")
    for name in GRAMMARS:
        parse = DEDUCE, "parse", data.grammar(name), "--format", "brackets", "--input"
        whole, half = (*parse, scratch / "whole.txt"), command(*parse, scratch / "half.txt")
        with ThreadPoolExecutor(2) as pool:
            halves = timed(lambda half=half: [f.result() for f in [pool.submit(half) for _ in "12"]], time.perf_counter)
            one, two, apart = least_times(command(*whole), command(*whole, "--jobs", 2), halves, rounds=1, cores=2)
        report(f"{name}: the whole command, --jobs 2", two, one, "--jobs 1")
        report(f"{name}: two processes", apart, one, "--jobs 1")


def atis(data, _scratch):
    import nltk

    path = data.atis / "atis.cfg"
    lines = (data.atis / "atis_sentences.txt").read_text(encoding="latin-1").splitlines()
    cases = [(int(count), words.split()) for count, _, words in (x.partition(" : ") for x in lines if x[:1].isdigit())]

    def ours():
        parser = Parser(Grammar.load(path), semiring="counting")
        if any(parser.parse(words).value != count for count, words in cases):
            sys.exit("wrong count for ATIS")

    def theirs():
        grammar = nltk.CFG.fromstring(path.read_text(encoding="latin-1"))
        parser = nltk.parse.LeftCornerChartParser(grammar)
        known = {word for rule in grammar.productions() for word in rule.rhs() if isinstance(word, str)}
        if any(sum(1 for _ in parser.parse(words)) != count for count, words in cases if known.issuperset(words)):
            sys.exit("NLTK has another count for ATIS")

    report("ATIS: load and count", least_times(timed(ours))[0], timed(theirs)(), "NLTK")


def against_nltk(data, name, engine):
    """Gives both times for the short sentences. NLTK is too slow to be given the others, or a second round."""
    import nltk

    short = [line.split() for line in data.lines if len(line.split()) <= 10]
    grammar, trees = Grammar.load(data.grammar(name)), []
    parser, peer = Parser(grammar, engine=engine), nltk.ViterbiParser(grammar.to_nltk(), max_time=None)
    values = [parser.parse(words).value for words in short]
    (ours,) = least_times(timed(lambda: [str(parser.parse(words).tree) for words in short]), rounds=2)
    (theirs,) = least_times(timed(lambda: trees.extend(map(peer.parse_one, short))), rounds=1)
    if not all(math.isclose(value, tree.prob() if tree else 0) for value, tree in zip(values, trees, strict=True)):
        sys.exit(f"deduce and NLTK disagree under {name}")
    return ours, theirs


def python_prover(data, _scratch):
    for name in GRAMMARS:
        report(f"{name}: Python prover, up to 10 words", *against_nltk(data, name, "python"), "NLTK")


def compiling(data, scratch):
    """Measures what the first parse with an edited rule file takes beyond the second."""
    rules, widths = scratch / "edited.rules", itertools.count(100)
    parse = DEDUCE, "parse", data.grammar("wsj"), data.lines[0], "--rules", rules
    rules.write_text(SHUFFLED_CKY, encoding="utf-8")
    cache = scratch / "cache"
    warm = command(*parse, DEDUCE_CACHE=str(cache))
    began = time.perf_counter()
    warm()
    print(f"the whole first command, with an empty cache: {time.perf_counter() - began:.1f} s")

    def cold():
        edited = SHUFFLED_CKY.replace("binary(P, L, R)", f"binary(P, L, R) if Z - X <= {next(widths)}")
        rules.write_text(edited, encoding="utf-8")
        return warm()

    cold_time, warm_time, baseline = least_times(cold, warm, data.baseline("wsj"), rounds=2)
    report("the first parse with an edited rule file", cold_time - warm_time, baseline, "cky.c")


def startup(data, _scratch):
    toy, lark = command(DEDUCE, "parse", "john-loves-mary", "John loves Mary"), "import lark, attrs"
    report("the whole command, toy grammar", *least_times(toy, command(sys.executable, "-c", lark), rounds=10), lark)
    for name in GRAMMARS:
        ours, numba = command(DEDUCE, "parse", data.grammar(name), data.lines[0]), "import numba"
        times = least_times(ours, command(sys.executable, "-c", numba), rounds=6)
        report(f"{name}: the whole command, one sentence", *times, numba)


if __name__ == "__main__":
    main(__doc__, exhaustive, earley, best_first, forests, pairs, jobs, atis, python_prover, compiling, startup)
