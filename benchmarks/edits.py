"""Measures what harmless edits to CKY's rules cost, what a mask saves, and what new weights cost."""

import math
import sys

import numpy as np
from timing import GRAMMARS, least_times, main, report, timed

from deduce import Grammar, Parser, Tree

CKY = """
{arrays}
%tree phrase(Label, Start, End)
phrase(A, I, J) += lexical(A, W) * word(W, I, J){scan}.
phrase(A, I, J) += unary(A, B) * phrase(B, I, J){unary}.
phrase(A, I, J) += binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J){combine}.
goal += start(S) * phrase(S, 0, N) * final(N).
"""
MASK, SCORE = "%array extra(Start, End)", "%array extra(Start, End) # of floats"
EDITS = {
    "a word at the start": {"combine": " if word(_, I, _)"},
    "a word at the split": {"combine": " if word(_, K, _)"},
    "a word before the end": {"combine": " if word(_, _, J)"},
    "an offset": {"combine": " if L = K + 1, L <= J"},
    "an offset that is looked up": {"combine": " if L = K + 1, word(_, K, L)"},
    "a limit on the width": {"combine": " if J - I <= 200"},
    "a limit on the first part": {"combine": " if K - I <= 200"},
    "a negated word": {"combine": ' if not word("no such word", K, _)'},
    "a condition on unary rules": {"unary": " if word(_, I, _)"},
    "a factor at the split": {"combine": " * position(K)"},
    "a mask that is all true": {"combine": " if extra(I, J)", "arrays": MASK},
    "a score of 0 for each span": {"combine": " * extra(I, J)", "arrays": SCORE},
}


def parsing(data, name, scratch, edit, masks=None):
    """Gives a job that parses every third sentence, and checks the answers."""
    path = scratch / "edited.rules"
    path.write_text(CKY.format(**dict.fromkeys(["arrays", "scan", "unary", "combine"], "") | edit), encoding="utf-8")
    parser = Parser(Grammar.load(data.grammar(name)), rules=path, schedule="sweep")
    harmless = {MASK: lambda shape: np.ones(shape, bool), SCORE: np.zeros}.get(edit.get("arrays"))
    inputs = []
    for line, log_value in list(zip(data.lines, data.expected(name, "viterbi"), strict=True))[::3]:
        extra = masks[line] if masks else harmless and harmless((len(line.split()) + 1,) * 2)
        inputs.append((line, harmless and {"extra": extra}, log_value))

    def work():
        for line, arrays, log_value in inputs:
            if abs(parser.parse(line, arrays=arrays).log_value - log_value) > 1e-8:
                sys.exit(f"wrong answer for {name} with {edit}: {line}")

    work()
    return timed(work)


def edits(data, scratch):
    for name in GRAMMARS:
        plain = parsing(data, name, scratch, {})
        for what, edit in EDITS.items():
            report(f"{name}: {what}", *least_times(parsing(data, name, scratch, edit), plain, rounds=3), "plain")


def spans_of(tree):
    """Marks the spans that any binarisation of the tree may need, which are the runs of sisters."""
    needed, ends, position = np.zeros((len(tree.leaves()) + 1,) * 2, bool), [[]], 0
    for node in tree.walk():
        if isinstance(node, Tree):
            ends.append([position])
            continue
        if node is None:
            needed[np.ix_(ends[-1], ends.pop())] = True
        position += node is not None
        ends[-1].append(position)
    return needed


def masks(data, scratch):
    """Each mask leaves the best parse's spans open, and some of the others."""
    chance = np.random.default_rng(0)
    for name in GRAMMARS:
        plain, parser = parsing(data, name, scratch, {}), Parser(Grammar.load(data.grammar(name)))
        needed = {line: spans_of(parser.parse(line).tree) for line in data.lines[::3]}
        for others in 0.5, 0.1, 0:
            drawn = {line: np.triu(own | (chance.random(own.shape) < others), 1) for line, own in needed.items()}
            share = sum(map(np.sum, drawn.values())) / sum(math.comb(len(own), 2) for own in drawn.values())
            masked = parsing(data, name, scratch, EDITS["a mask that is all true"], drawn)
            report(f"{name}: {share:.0%} of the spans open", *least_times(masked, plain, rounds=5), "plain")


def weights(data, _scratch):
    """A change is paid for in the first parse after it, which here is of the shortest sentence."""
    shortest = min(data.lines, key=len)
    for name in GRAMMARS:
        parser = Parser(grammar := Grammar.load(data.grammar(name)), engine="native", semiring="inside")
        logs = [math.log(rule.weight) for rule in grammar.rules]
        change = timed(lambda p=parser, logs=logs: [p.reweighted(logs).parse(shortest) for _ in data.lines])
        parse = timed(lambda p=parser: [p.parse(line) for line in data.lines])
        parse()
        report(f"{name}: new weights", *least_times(change, parse, rounds=2), "a mean parse")


if __name__ == "__main__":
    main(__doc__, edits, masks, weights)
