"""EM over facts: against Baum-Welch written out, on samples of known models, and on mistakes."""

import math
import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from array_oracle import projective_trees
from in_process import run
from programs import PROGRAMS

from deduce import DeduceError, Facts, Grammar, Lattice, Parser, WithArrays, train

COINS = '%facts coin(Name, Side)\n%sum coin(Name, _) = 1\ngoal += coin("c", W) * word(W, 0, N) * final(N).\n'
HIDDEN = Facts.from_string("""
initial("A") += 0.9.  initial("B") += 0.1.
transition("A", "A") += 0.1.  transition("A", "B") += 0.8.  stop("A") += 0.1.
transition("B", "A") += 0.5.  transition("B", "B") += 0.2.  stop("B") += 0.3.
emission("A", "x") += 0.8.  emission("A", "y") += 0.2.
emission("B", "y") += 0.3.  emission("B", "z") += 0.7.
""")


def table(facts):
    """Gives the weights by relation and arguments, where those are all plain strings."""
    return {
        tuple(text.strip(")").replace('"', "").replace("(", ", ").split(", ")): float(w)
        for text, w in facts.weights.items()
    }


def drawn(chance, weights, *given):
    """Draws one of the facts that begin in any of the given ways."""
    facts = [fact for fact in weights if any(fact[: len(start)] == start for start in given)]
    return chance.choices(facts, [weights[fact] for fact in facts])[0]


def sentence_of_hmm(chance, weights):
    words, step = [], drawn(chance, weights, ("initial",))
    while step[0] != "stop":
        words.append(drawn(chance, weights, ("emission", step[-1]))[-1])
        step = drawn(chance, weights, ("transition", step[-1]), ("stop", step[-1]))
    return words


def sentence_of_dmv(chance, weights):
    def phrases(head, side):
        valence = "first"
        while drawn(chance, weights, ("stop", head, side, valence), ("go", head, side, valence))[0] == "go":
            yield phrase(drawn(chance, weights, ("child", head, side))[-1])
            valence = "later"

    def phrase(head):
        parts = [*reversed(list(phrases(head, "left"))), [head], *phrases(head, "right")]
        return [word for part in parts for word in part]

    return phrase(drawn(chance, weights, ("root",))[-1])


def trained(tmp_path, rules, facts, corpus, **options):
    (tmp_path / "own.rules").write_text(rules)
    given = [Facts.from_string(facts)]
    return list(train(None, corpus, rules=tmp_path / "own.rules", facts=given, engine="python", **options))


def test_dmv_weighs_each_projective_tree_as_the_model_says():
    words, chance = ["a", "b", "a", "c"], random.Random(0)
    sides, valences = ("left", "right"), ("first", "later")
    facts = [*product(["root"], "abc"), *product(["child"], "abc", sides, "abc")]
    weights = {fact: chance.random() for fact in (*facts, *product(["stop", "go"], "abc", sides, valences))}

    def weight(heads):
        factors = [("root", words[heads.index(0)])]
        for (head, word), side in product(enumerate(words, 1), sides):
            children = [words[d - 1] for d, h in enumerate(heads, 1) if h == head and (d < head) == (side == "left")]
            factors += [("child", word, side, child) for child in children]
            factors += [("go", word, side, valences[k > 0]) for k in range(len(children))]
            factors.append(("stop", word, side, valences[bool(children)]))
        return math.prod(map(weights.get, factors))

    text = "".join(f"{name}({str(rest)[1:-1]}) += {w!r}.\n" for (name, *rest), w in weights.items()).replace("'", '"')
    found = Parser(None, rules="dmv", facts=[Facts.from_string(text)], engine="python").forest(words).kbest(100)
    assert len(found) == len(projective_trees(4))
    expected = {heads: weight(heads) for heads in projective_trees(4)}
    assert {tuple(d.heads): math.exp(d.log_value) for d in found} == pytest.approx(expected)


@pytest.mark.parametrize("engine", ["python", "native"])
def test_training_an_hmm_is_baum_welch(engine):
    corpus, weights = ["x y z", "y y", "x z x z", "z"], table(HIDDEN)
    for step in train(None, corpus, rules="hmm", facts=[HIDDEN], iterations=3, smoothing=0, engine=engine):
        counts, log_likelihood = Counter(), 0
        for words in map(str.split, corpus):
            paths = []
            for tags in product("AB", repeat=len(words)):
                used = [("initial", tags[0]), *(("transition", *pair) for pair in pairwise(tags)), ("stop", tags[-1])]
                used += [("emission", *pair) for pair in zip(tags, words, strict=True)]
                paths.append((math.prod(weights.get(fact, 0) for fact in used), used))
            log_likelihood += math.log(total := sum(weight for weight, _ in paths))
            for weight, used in paths:
                counts.update({fact: n * weight / total for fact, n in Counter(used).items()})
        sums = {f: ("initial",) if f[0] == "initial" else (f[0] == "emission", f[1]) for f in weights}
        weights = {f: counts[f] / sum(counts[g] for g in weights if sums[g] == sums[f]) for f in weights}
        assert step.log_likelihood == pytest.approx(log_likelihood)
        assert table(step.facts) == pytest.approx(weights)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "known", "draw", "start"),
    [
        ("hmm", HIDDEN, sentence_of_hmm, 'initial("1"). initial("2").'),
        ("dmv", Facts.load("dmv"), sentence_of_dmv, ""),
    ],
    ids=["hmm", "dmv"],
)
def test_from_a_random_start_it_comes_close_to_the_model_that_made_the_data(rules, known, draw, start):
    chance, options = random.Random(0), {"rules": rules, "engine": "native"}
    corpus, unseen = ([draw(chance, table(known)) for _ in range(300)] for _ in range(2))

    def cost(facts, sentences):
        results = Parser(None, facts=[facts], semiring="inside", **options).parse_many(sentences)
        return -sum(result.log_value for result in results)

    steps = list(train(None, corpus, facts=[Facts.from_string(start)], fill=True, iterations=15, **options))
    assert all(later.log_likelihood >= earlier.log_likelihood - 1e-9 for earlier, later in pairwise(steps))
    assert -steps[0].log_likelihood > 1.15 * cost(known, corpus)
    assert cost(steps[-1].facts, corpus) == pytest.approx(cost(known, corpus), rel=0.02)
    assert cost(steps[-1].facts, unseen) == pytest.approx(cost(known, unseen), rel=0.03)


def test_smoothing_and_unused_facts_are_as_for_a_grammar(tmp_path):
    facts, corpus = (
        'coin("c", "h"). coin("c", "t"). coin("c", "edge"). coin("d", "h") += 3. coin("d", "t").',
        list("hhht"),
    )
    found = {x: table(trained(tmp_path, COINS, facts, corpus, smoothing=x)[-1].facts) for x in (None, 0, 1)}
    assert [found[0]["coin", "c", side] for side in ("h", "t", "edge")] == [0.75, 0.25, 0]
    assert [found[1]["coin", "c", side] for side in ("h", "t", "edge")] == pytest.approx([4 / 7, 2 / 7, 1 / 7])
    assert 0 < found[None]["coin", "c", "edge"] < 1e-9
    assert found[0]["coin", "d", "h"] == 0.75


def test_facts_in_no_sum_are_kept_and_one_written_twice_is_one(tmp_path):
    rules = COINS.replace("coin(Name, _)", 'coin("c", _)').replace("* final", "* bonus * final")
    facts = 'coin("c", "h"). coin("c", "h"). coin("c", "t"). coin("d", "h") += 7. bonus += 1/2 * 3.'
    (step,) = trained(tmp_path, rules, facts, list("ht"), iterations=1)
    assert step.log_likelihood == pytest.approx(math.log(2 / 3 * 1.5 * 1 / 3 * 1.5))
    assert table(step.facts) == {
        ("coin", "c", "h"): 0.5,
        ("coin", "c", "t"): 0.5,
        ("coin", "d", "h"): 7,
        ("bonus",): 1.5,
    }


def test_counts_pass_through_what_is_proved_with_no_sentence(tmp_path):
    rules = COINS.replace('coin("c", W) *', "twice(W) *") + 'twice(W) += coin("c", W) * coin("c", "h").'
    (step,) = trained(tmp_path, rules, 'coin("c", "h"). coin("c", "t").', list("ht"), iterations=1)
    assert table(step.facts) == pytest.approx({("coin", "c", "h"): 0.75, ("coin", "c", "t"): 0.25})


def test_any_word_is_written_so_that_it_reads_back(tmp_path):
    words = ['"', "\\", "a\\", "#", "%sum", "é", "1", "a.", "\u200d", "\x07", "x\u2028y", "a b"]
    (step,) = trained(tmp_path, COINS, "", [[w] for w in words], fill=True, iterations=1)
    step.facts.save(tmp_path / "saved.facts")
    parser = Parser(None, rules=tmp_path / "own.rules", facts=[tmp_path / "saved.facts"], engine="python")
    assert [parser.parse([word]).value for word in words] == pytest.approx([1 / len(words)] * len(words))


def test_a_lattice_shares_its_count_among_its_paths(tmp_path):
    (step,) = trained(
        tmp_path, COINS, "", [Lattice.from_arcs([(0, 1, "h"), (0, 1, "t")]), "h"], fill=True, iterations=1
    )
    assert table(step.facts).keys() == {("coin", "c", "h"), ("coin", "c", "t")}
    assert 0.5 < table(step.facts)["coin", "c", "h"] < 1


def test_an_array_is_trained_beside_each_inputs_own():
    shared, chance = PROGRAMS["dense-pcfg"].given.arrays, np.random.default_rng(0)
    corpus = [WithArrays(arrays=shared | {"emit": chance.normal(size=(n, 2))}, length=n) for n in (2, 3, 4)]
    steps = list(train(None, corpus, rules="dense-pcfg", iterations=3, engine="python"))
    assert steps[0].log_likelihood < steps[1].log_likelihood < steps[2].log_likelihood
    assert (steps[-1].arrays.keys(), steps[-1].facts) == ({"root", "rule"}, None)
    assert np.exp(steps[-1].arrays["rule"]).sum(axis=(1, 2)) == pytest.approx([1, 1])
    other = WithArrays(arrays=shared | {"root": np.zeros(2)}, length=2)
    with pytest.raises(DeduceError, match="root is in a %sum line, so it must be the same for every input"):
        train(None, [*corpus, other], rules="dense-pcfg")


def test_the_seed_decides_the_start_and_the_jobs_do_not():
    def facts(**options):
        return next(train(None, ["D N V", "N V N"], rules="dmv", fill=True, engine="python", **options)).facts.text

    assert facts() == facts(seed=0, jobs=2) != facts(seed=1)


def test_it_resumes_from_its_own_file_and_replaces_no_other(deduce, tmp_path):
    def costs(facts, output, iterations):
        flags = "--facts", facts, "-o", output, "--iterations", iterations, "--engine", "python"
        done = deduce("train", "hmm", *flags, stdin="x y z\nx z\n", files={"mine.facts": HIDDEN.text})
        return [line.partition(":")[2] for line in done.stdout.splitlines()], done.returncode

    assert (
        costs("mine.facts", "out.facts", 1)[0] + costs("out.facts", "out.facts", 1)[0] == costs("mine.facts", "b", 2)[0]
    )
    assert costs("mine.facts", "mine.facts", 1) == ([], 2)
    assert (tmp_path / "mine.facts").read_text() == HIDDEN.text


@pytest.mark.parametrize(
    ("rules", "facts", "options", "message"),
    [
        (COINS.replace("%sum", "#"), 'coin("c", "h").', {}, r"no %sum line.* %sum coin\(Name, _\) = 1"),
        (COINS, "", {}, "no facts to train; give them with --facts, or start with --fill"),
        (COINS + 'coin("c", "h").', "", {}, r"(?s)own.rules:4:1.*cannot stay among the rules"),
        (COINS, 'coin("c", "h") += -1.', {}, "(?s)1:19.*negative"),
        (COINS, 'coin("c", "t").', {}, "no sentence can be used"),
        (COINS.replace('"c"', "_"), "", {"fill": True}, "cannot tell what argument 1 of coin may be"),
        (COINS.replace("Name, _", "Name, Side"), "", {}, "sums over nothing"),
        (COINS + "%sum coin(_, Side) = 1\n", "", {}, "could be in two sums"),
        (COINS.replace("= 1", "= 2"), "", {}, "adds facts up to 1"),
        (COINS.replace("= 1", "+ edge(Other) = 1\n%facts edge(Name)"), "", {}, "must have the same variables"),
        (COINS + "%sum word(_, I, J) = 1\n", "", {}, "the input gives word"),
        (COINS.replace("%sum coin", "%sum coins"), "", {}, "did you mean coin"),
    ],
)
def test_a_mistake_says_what_to_do(tmp_path, rules, facts, options, message):
    with pytest.raises(DeduceError, match=message):
        trained(tmp_path, rules, facts, ["h"], **options)


def test_the_suggested_sum_is_of_an_array_that_has_no_position(tmp_path):
    done = run("train", "chain", *PROGRAMS["chain"].flags(tmp_path), "-o", tmp_path / "out.npz")
    assert done.error.endswith("%sum move(Tag, _) = 1")


def test_rules_that_read_a_grammar_are_sent_to_the_grammars_tools():
    with pytest.raises(DeduceError, match=r"cky reads a grammar.*--rules cky$"):
        train(None, ["a"], rules="cky")
    with pytest.raises(DeduceError, match="use --rule-counts"):
        Parser(Grammar.load("john-loves-mary"), fact_counts=True)


def test_a_repeated_sentence_counts_each_time_and_is_left_out_at_each_place(tmp_path):
    (step,) = trained(tmp_path, COINS, 'coin("c", "h"). coin("c", "t").', list("xhyhxth"), iterations=1)
    assert (step.used, list(step.left_out), table(step.facts)["coin", "c", "h"]) == (4, [0, 2, 4], 0.75)
    assert step.log_likelihood == pytest.approx(4 * math.log(0.5))


def test_only_a_rule_file_is_filled():
    with pytest.raises(DeduceError, match="here a grammar is trained"):
        train(Grammar.load("john-loves-mary"), ["John loves Mary"], fill=True)
