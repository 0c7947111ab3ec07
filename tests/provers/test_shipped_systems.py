"""The shipped systems beyond context-free parsing, each against a list of all its derivations."""

import json
import math
import random
import re
import shlex
from collections import Counter
from functools import cache
from itertools import pairwise, product

import pytest
from array_oracle import projective_trees
from every_prover import PROVERS, CheckedParser

from deduce import Grammar
from deduce.rules.chains import Chains
from deduce.rules.plan import Plan
from deduce.support.files import shipped

every_prover = pytest.mark.parametrize("prover", PROVERS)


def written(argument):
    if isinstance(argument, tuple):
        return f"{argument[0]}({', '.join(map(written, argument[1:]))})"
    return json.dumps(argument)


@pytest.fixture
def agree(tmp_path):
    """Checks a system, with facts given as {(relation, *arguments): weight}, against each sentence's weights."""

    def check(rules, facts, weights_of, sentences, prover):
        path = tmp_path / "test.facts"
        path.write_text("".join(f"{written(fact)} += {weight}.\n" for fact, weight in facts.items()), encoding="utf-8")
        totals = {"counting": len, "inside": sum, "viterbi": lambda weights: max(weights, default=0)}
        if prover == "agenda" and rules in ("lcfrs", "edit-distance"):  # their sums take long to compile
            totals = {"viterbi": totals["viterbi"]}
        options = {"rules": rules, "facts": [path], **PROVERS[prover]}
        parsers = {name: CheckedParser(None, semiring=name, **options) for name in totals}
        counts = []
        for sentence in sentences:
            weights = list(weights_of(sentence))
            counts.append(len(weights))
            for name, total in totals.items():
                result = parsers[name].parse(list(sentence))
                assert result.exact
                assert result.value == pytest.approx(total(weights), rel=1e-9, abs=0), (name, sentence)
        assert max(counts) > 1
        return parsers["viterbi"]

    return check


def weighed(facts, seed=0):
    chance = random.Random(seed)
    return {fact: chance.randint(10, 99) / 100 for fact in facts}


def strings(letters, *lengths):
    return ["".join(string) for length in lengths for string in product(letters, repeat=length)]


@pytest.mark.slow_for(prover=["agenda"])
@every_prover
def test_eisner_sums_over_projective_trees(agree, prover):
    arcs = weighed(("arc", head, word) for head in ("ROOT", *"abc") for word in "abc" if head + word != "ca")

    def weight(words, heads):
        return math.prod(arcs.get(("arc", ("ROOT", *words)[h], w), 0) for h, w in zip(heads, words, strict=True))

    def weights(words):
        return filter(None, (weight(words, heads) for heads in projective_trees(len(words))))

    parser = agree("eisner", arcs, weights, ["", "a", "x", "ab", "cab", "abca", "bacab"], prover)
    best = max(projective_trees(3), key=lambda heads: weight("cab", heads))
    shown = [f"({('ROOT', *'cab')[head]} {word})" for head, word in zip(best, "cab", strict=True)]
    assert list(map(str, parser.parse("c a b").tree.children)) == shown


def test_eisner_with_no_facts_counts_every_tree():
    parser = CheckedParser(None, rules="eisner", semiring="counting", engine="python")
    assert [parser.parse(list("abcdea"[:n])).value for n in range(1, 7)] == [1, 2, 7, 30, 143, 728]


def ccg_results(function, argument, slash):
    """Takes up to two arguments off the second category, and puts them back on the first one's result."""
    taken = []
    while isinstance(function, tuple) and function[0] == slash:
        if argument == function[2] and (len(taken) < 2 or all(other == slash for other, _ in taken)):
            result = function[1]
            for other, sought in reversed(taken):
                result = other, result, sought
            yield result
        if len(taken) == 2 or isinstance(argument, str):
            return
        taken.append((argument[0], argument[2]))
        argument = argument[1]


def ccg_weights(entries):
    @cache
    def derivations(words):
        found = [(category, weight) for (_, word, category), weight in entries.items() if word == words]
        for k in range(1, len(words)):
            for (left, v), (right, w) in product(derivations(words[:k]), derivations(words[k:])):
                results = [*ccg_results(left, right, "forward"), *ccg_results(right, left, "backward")]
                found += [(result, v * w) for result in results]
        return found

    return lambda words: [weight for category, weight in derivations(words) if category == "S"]


@pytest.mark.slow
@pytest.mark.parametrize("prover", ["python", "sweep"])
def test_ccg_sums_over_derivations(agree, prover):
    lexicon = {
        "n": ["N"],
        "v": [("backward", "S", "N"), ("forward", ("backward", "S", "N"), "N"), ("forward", "S", "N")],
        "w": [("forward", ("forward", "S", "N"), "N"), ("backward", ("backward", "S", "N"), "N")],
        "s": [("forward", "S", "S"), ("backward", "S", "S")],
    }
    entries = weighed(("entry", word, category) for word in lexicon for category in lexicon[word])
    agree("ccg", entries, ccg_weights(entries), [*strings("nvws", 2, 3), "swnn", "nnws", "nsvsn", "snvns"], prover)


def test_ccg_copes_with_categories_that_grow(agree):
    entries = weighed(
        [("entry", "n", "N"), ("entry", "s", "S"), ("entry", "v", ("forward", ("forward", "S", "N"), "S"))]
    )
    entries["entry", "v", ("forward", ("forward", "S", "S"), "S")] = 0.5
    agree("ccg", entries, ccg_weights(entries), ["vvvsnnn", "vvvssss", "vvsns"], "python")


SHAPES = ["xy", "xyx", "xyxy", "x,y", "x,xy", "x,yx", "xy,x", "xy,y", "x,yxy", "xy,xy", "xy,yx", "xyx,y"]


@pytest.mark.slow
@every_prover
def test_lcfrs_sums_over_derivations_of_every_shape(agree, prover):
    category = {1: "S", 2: "T"}
    rewrites = [(category[s.count(",") + 1], s, category[s.count("x")], category[s.count("y")]) for s in SHAPES]
    facts = weighed(
        [("entry", "S", "a"), ("entry", "S", "b"), ("join", "S", "T"), *(("rewrite", *r) for r in rewrites)]
    )
    facts["entry", "T", "b"] = 0.5  # of the wrong fan-out, so it is in no derivation

    @cache
    def yields(label, length):
        """Generates strings from the top down, with a comma for the gap."""
        found = [(word, facts["entry", "S", word]) for word in "ab" if (label, length) == ("S", 1)]
        if label == "S":
            found += [(text.replace(",", ""), w * facts["join", "S", "T"]) for text, w in yields("T", length)]
        for (parent, shape, first, second), k in product(rewrites, range(1, length)):
            for (x, v), (y, w) in product(yields(first, k), yields(second, length - k)) if parent == label else ():
                pieces = {"x": x.split(","), "y": y.split(","), ",": [","]}
                text = "".join(pieces[mark].pop(0) for mark in shape)
                found.append((text, v * w * facts["rewrite", parent, shape, first, second]))
        return found

    def weights(words):
        return [weight for text, weight in yields("S", len(words)) if text == words]

    agree("lcfrs", facts, weights, ["a", "ab", "aba", "abba", "abaab"], prover)


def test_the_shipped_lcfrs_counts_four_letters_and_crosses_dependencies():
    parser = CheckedParser(None, rules="lcfrs", facts=["lcfrs"], engine="python")
    candidates = ["a" * a + "b" * b + "c" * c + "d" * d for a, b, c, d in product([1, 2], repeat=4)]
    candidates += ["aaabbbcccddd", "abcdabcd", "ababcdcd", "acbd"]
    assert [s for s in candidates if parser.parse(list(s)).parsed] == ["abcd", "aabbccdd", "aaabbbcccddd"]
    tree = str(parser.parse("Jan Piet Marie zag helpen zwemmen").tree)
    pairs = re.findall(r"\(N (\S+)\) \(\w+ (\d=\w+)\)", tree)
    assert pairs == [("0=Jan", "3=zag"), ("1=Piet", "4=helpen"), ("2=Marie", "5=zwemmen")]


@pytest.mark.slow_for(prover=["sweep", "agenda"], stops=[""])
@every_prover
@pytest.mark.parametrize("stops", ["", "XZ"], ids=["any end", "stops"])
def test_hmm_sums_over_tag_sequences(agree, prover, stops):
    model = weighed(
        [("initial", tag) for tag in "XY"]
        + [("transition", *pair) for pair in strings("XYZ", 2) if pair != "ZZ"]
        + [("emission", *pair) for pair in product("XYZ", "ab")]
        + [("stop", tag) for tag in stops]
    )

    def weight(words, tags):
        facts = [("initial", tags[0]), *(("transition", *pair) for pair in pairwise(tags))]
        facts += [("emission", *pair) for pair in zip(tags, words, strict=True)] + [("stop", tags[-1])] * bool(stops)
        return math.prod(model.get(fact, 0) for fact in facts)

    def weights(words):
        return filter(None, (weight(words, tags) for tags in strings("XYZ", len(words))))

    tree = agree("hmm", model, weights, ["a", "ab", "ax", "babba"], prover).parse(list("babba")).tree
    assert tree.leaves() == list("babba")
    assert weight("babba", [child.label for child in tree.children]) == max(weights("babba"))


@pytest.mark.slow_for(prover=["agenda"])
@every_prover
def test_edit_distance_sums_over_alignments(agree, prover):
    facts = {("substitute", "a", "b"): 0.8, ("substitute", "c", "a"): 0.1}

    def weights(pair):
        source, target = pair.split("/")
        if not source and not target:
            yield 1
        if source and target:
            step = 1 if source[0] == target[0] else facts.get(("substitute", source[0], target[0]), 0.5)
            yield from (step * rest for rest in weights(f"{source[1:]}/{target[1:]}"))
        for shorter in [f"{source[1:]}/{target}"] * bool(source) + [f"{source}/{target[1:]}"] * bool(target):
            yield from (rest / 2 for rest in weights(shorter))

    agree("edit-distance", facts, weights, ["/", "a/", "/ab", "a/b", "b/a", "abc/abc", "cabx/abba"], prover)


def test_edit_distance_costs_a_bit_an_edit_and_lists_the_edits():
    parser = CheckedParser(None, rules="edit-distance", engine="python")
    result = parser.parse(list("kittens/sitting"))
    assert result.value == pytest.approx(1 / 8)
    assert Counter(child.label for child in result.tree.children) == {"keep": 4, "change": 3}
    assert str(parser.parse(list("xabc/abcy")).tree) == "(goal (delete x) (keep a a) (keep b b) (keep c c) (insert y))"


@pytest.mark.parametrize("rules", ["earley-fast", "left-corner"])
def test_the_predictive_systems_are_swept(rules):
    assert Chains.of(Plan.load(rules)).mirrored


@pytest.mark.parametrize("rules", ["earley-fast", "left-corner"])
def test_the_predictive_systems_parse_the_treebank(rules, corpora):
    parser = CheckedParser(Grammar.load(corpora / "wsj" / "wsj.pcfg"), rules=rules, engine="native")
    sentences = (corpora / "wsj" / "wsj-dev.txt").read_text(encoding="utf-8").splitlines()
    rows = (corpora / "wsj" / "wsj.expected.tsv").read_text(encoding="utf-8").splitlines()[1:4]
    for sentence, row in zip(sentences, rows, strict=False):
        assert parser.parse(sentence).log_value == pytest.approx(float(row.split()[1]), abs=1e-9)


EXAMPLES = {
    example
    for path in (*shipped(".rules").values(), *shipped(".facts").values())
    for example in re.findall(r"(?m)^#   deduce (.*)$", path.read_text(encoding="utf-8"))
}


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(EXAMPLES))
def test_the_examples_in_the_files_find_parses(deduce, example):
    done = deduce(*shlex.split(example), "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    assert {json.loads(line)["parsed"] for line in done.stdout.splitlines()} == {True}
