"""`--prune`, against the reference prover and against lists of all the trees."""

import gc
import itertools
import math
import pickle
import random
from collections import Counter

import forest_oracle as brute
import pytest
from searches import ENGLISH, SENTENCES

from deduce import DeduceError, Grammar, Lattice, Parser, Sampler
from deduce.estimates import skeleton
from deduce.estimates.boundary import Boundary
from deduce.estimates.grounding import grounding_of
from deduce.provers.pruned.prover import pruner_of

WIDE = 1e12
BACKWARDS = """
%tree node(Label, Start, End)
goal += final(N) * node(S, 0, N) * start(S).
node(A, I, J) += node(C, K, J) * node(B, I, K) * binary(A, B, C).
node(A, I, J) += node(B, I, J) * unary(A, B).
node(A, I, J) += word(W, I, J) * lexical(A, W) * 0.5.
"""


def random_grammar(seed, *, has_cycles=True):
    """It has long rules and rules that are written twice."""
    chance, names = random.Random(seed), "SABC"
    lines = []
    for place, head in enumerate(names):
        bodies = [" ".join(chance.choices(names, k=chance.choice([2, 2, 3]))) for _ in range(3)]
        bodies += chance.choices(names if has_cycles else names[place + 1 :] or ["'a'"], k=2)
        bodies += [f"'{word}'" for word in chance.sample("abc", 2)]
        lines += [f"{head} -> {body} [{chance.random() ** 3 / 4 + 1e-4:.5f}]" for body in bodies]
    return Grammar.from_string("\n".join(lines))


def random_words(seed, length):
    return random.Random(seed).choices("abc", k=length)


def random_lattice(seed, states=6):
    """It has empty and parallel arcs, an unknown word, arcs that gain weight, and two ends."""
    chance, lines = random.Random(seed), []
    for start, step in itertools.product(range(states - 1), (1, 1, 2)):
        word = chance.choice(["a", "b", "c", "a", "b", "c", "<eps>", "unknown"])
        lines.append(f"{start} {min(start + step, states - 1)} {word} {chance.uniform(-1, 4):.3f}")
    return Lattice.from_string("\n".join([*lines, f"{states - 2} 1.5", f"{states - 1}"]))


def near(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.slow_for(rules=["bottom-up", "backwards"], semiring=["inside", "counting", "boolean"])
@pytest.mark.parametrize("rules", ["cky", "bottom-up", "backwards"])
@pytest.mark.parametrize("semiring", ["viterbi", "inside", "counting", "boolean"])
def test_with_room_for_all_it_is_the_reference_prover(rules, semiring, tmp_path):
    if rules == "backwards":
        (rules := tmp_path / "backwards.rules").write_text(BACKWARDS)
    for seed in range(4):
        grammar, options = random_grammar(seed, has_cycles=seed % 2), {"rules": rules, "semiring": semiring}
        pruned, reference = Parser(grammar, prune=WIDE, **options), Parser(grammar, engine="python", **options)
        for given in random_words(seed, 5), random_lattice(seed), []:
            found, expected = pruned.parse(given), reference.parse(given)
            assert (found.storage, found.exact, found.stats.pruned) == ("spans", True, 0)
            assert (found.tree, found.words, found.value) == (expected.tree, expected.words, near(expected.value))


@pytest.mark.parametrize("seed", range(4))
def test_so_is_all_that_is_read_from_its_forest(seed):
    grammar, given = random_grammar(seed), random_lattice(seed, 5) if seed % 2 else random_words(seed, 4)
    options = {"kbest": 8, "marginals": True, "rule_counts": True, "entropy": True, "decode": "max-rule"}
    found, expected = (
        Parser(grammar, **options, **how).parse(given) for how in ({"prune": WIDE}, {"engine": "python"})
    )
    assert (found.storage, found.exact, found.tree) == ("spans", True, expected.tree)
    assert [(d.log_value, d.tree) for d in found.kbest] == [(near(d.log_value), d.tree) for d in expected.kbest]
    assert found.entropy == near(expected.entropy)
    for field in "marginals", "rule_counts":
        assert dict(getattr(found, field)) == near(dict(getattr(expected, field)))


@pytest.mark.parametrize("bits", [1, 3, 6])
def test_all_answers_are_about_the_same_surviving_trees(bits):
    lost_some = 0
    for seed in range(8):
        grammar, words = random_grammar(seed, has_cycles=False), random_words(seed, 3)
        weights = {(rule.category, rule.body): float(rule.weight) for rule in grammar.rules}
        every = set(Parser(grammar, engine="native").forest(words))
        forest = Parser(grammar, prune=bits).forest(words)
        kept = {tree: math.prod(weights[rule] ** n for rule, n in tree.rule_counts().items()) for tree in forest}
        assert kept.keys() <= every
        total, spans = math.fsum(kept.values()), Counter()
        for tree, weight in kept.items():
            spans.update({span: n * weight / total for span, n in brute.spans(tree).items()})
        assert dict(forest.marginals()) == near(dict(spans))
        summed = Parser(grammar, prune=bits, semiring="inside").parse(words)
        assert summed.value == near(total)
        assert summed.exact <= (len(kept) == len(every))
        assert Parser(grammar, prune=bits).parse(words).tree == next(iter(forest), None)
        lost_some += 0 < len(kept) < len(every)
    assert lost_some


def test_widening_parses_what_the_grammar_does():
    lost = 0
    for seed in range(30):
        grammar, words = random_grammar(seed % 5), random_words(seed, 7)
        narrow, widened = (Parser(grammar, prune=0, widen=widen).parse(words) for widen in (False, True))
        best = Parser(grammar, engine="native").parse(words)
        assert (widened.parsed, widened.log_value <= best.log_value + 1e-9) == (best.parsed, True)
        if not narrow.parsed and best.parsed:
            assert ("lost the parse" in narrow.reason, narrow.exact) == (True, False)
            lost += 1
    assert lost


@pytest.mark.parametrize("sentence", ["loves John Mary", "John loves zyzzyva"])
def test_a_failure_is_blamed_on_its_true_cause(sentence):
    grammar = Grammar.load("john-loves-mary")
    found, expected = Parser(grammar, prune=4, widen=True).parse(sentence), Parser(grammar).parse(sentence)
    assert (found.parsed, found.reason, found.exact) == (False, expected.reason, True)


def test_a_grammar_whose_best_parses_fall_ever_further_behind_its_tags_keeps_them():
    grammar, words = Grammar.from_string("S -> S S [0.5] | 'a' [0.5]"), ["a"] * 60
    assert Parser(grammar, prune=4).parse(words).log_value == near(119 * math.log(0.5))


def test_the_work_on_a_lattice_does_not_grow_with_its_hopeless_paths():
    words = SENTENCES[1].split()

    def items(detours):
        lines, state = [f"{k} {k + 1} {word} 0" for k, word in enumerate(words)], len(words)
        for _ in range(detours):
            path = [0, *range(state + 1, state := state + len(words)), len(words)]
            lines += [f"{a} {b} {word} 30" for a, b, word in zip(path, path[1:], words, strict=False)]
        return Parser(ENGLISH, prune=9.5).parse(Lattice.from_string("\n".join([*lines, str(len(words))]))).stats.items

    assert items(200) == items(0)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("S -> S S [0.4] | 'a' [0.6]", {"rules": "earley"}),
        ("S -> S S [0.4] | 'a' [0.6]", {"priority": "inside"}),
        ("S -> S S [0.4] | 'a' [0.6]", {"engine": "python"}),
        ("S -> S S [0.4] | 'a' [0.5] | [0.1]", {}),
        ("S -> S S [0.4] | 'a' [0.5] | T [3]\nT -> S [0.1]", {}),
    ],
    ids=["side conditions", "a priority", "python", "an empty rule", "a cycle with a gain"],
)
def test_elsewhere_it_is_a_span_beam(text, options):
    grammar = Grammar.from_string(text)
    found, expected = (Parser(grammar, **options, **{beam: 2}).parse("a a a") for beam in ("prune", "span_beam"))
    assert (found.storage, found.tree, found.stats.pops) == (expected.storage, expected.tree, expected.stats.pops)


def test_a_trace_or_a_span_beam_of_its_own_takes_over():
    assert Parser(ENGLISH, prune=5).trace(SENTENCES[0]).steps == Parser(ENGLISH, span_beam=5).trace(SENTENCES[0]).steps
    assert Parser(ENGLISH, prune=0, span_beam=WIDE).parse(SENTENCES[0]).exact


def test_forests_that_are_open_at_once_keep_their_own_memory():
    parser = Parser(ENGLISH, prune=WIDE, jobs=2)
    lists = [iter(parser.forest(sentence)) for sentence in SENTENCES]
    firsts = [next(trees) for trees in lists]
    assert [result.tree for result in pickle.loads(pickle.dumps(parser)).parse_many(SENTENCES * 9)] == firsts * 9
    assert [[first, *rest] for first, rest in zip(firsts, lists, strict=True)] == [
        list(Parser(ENGLISH).forest(sentence)) for sentence in SENTENCES
    ]


def test_it_stops_at_the_limits():
    grammar, words = random_grammar(0), random_words(0, 700)
    assert "limit of 50 items" in Parser(grammar, prune=9, max_items=50).parse(words).reason
    assert "--max-memory" in Parser(grammar, prune=WIDE, max_memory=1, marginals=True).parse(words).reason
    assert Parser(grammar, prune=WIDE, timeout=0.05).parse(words).cut_short


@pytest.mark.parametrize("bits", [-1, math.nan, "wide"])
def test_the_width_is_checked(bits):
    with pytest.raises(DeduceError, match="prune must be a number"):
        Parser(ENGLISH, prune=bits)


def dense_grammar():
    chance, labels = random.Random(0), [f"X{number}" for number in range(9)]
    lines = [f"{a} -> {b} {c} [{chance.random() ** 9:.9f}]" for a, b, c in itertools.product(labels, repeat=3)]
    lines += [f"{a} -> '{word}' [{20 * chance.random() ** 4:.9f}]" for a in labels for word in "abc"]
    return Grammar.from_string("\n".join(lines)).normalized()


def test_a_dense_grammars_tables_are_those_that_sparse_sums_give():
    dense = skeleton.skeleton_of(grounding_of(Parser(dense_grammar()).system), skeleton.total_scores)
    assert dense.is_dense
    by_matrices, by_lists = Boundary(dense), Boundary(dense._replace(is_dense=False))
    assert by_matrices.table.scores == pytest.approx(by_lists.table.scores, abs=0.05)


@pytest.mark.parametrize("has_lattice", [False, True], ids=["a dense grammar", "a lattice"])
def test_after_a_first_pass_boundary_goes_straight_to_the_best_parse_on_both_engines(has_lattice):
    grammar = random_grammar(1) if has_lattice else dense_grammar()
    given = random_lattice(1, 8) if has_lattice else random_words(1, 6)
    in_python, native = (Parser(grammar, priority="boundary", engine=e).trace(given) for e in ("python", "native"))
    pops = [step for step in native.steps if step.action == "pop"]
    assert [step.item for step in in_python.steps] == [step.item for step in native.steps]
    assert native.log_value == near(Parser(grammar).parse(given).log_value)
    assert [step.priority for step in pops] == pytest.approx([0] * len(pops), abs=1e-9)


def test_the_shipped_configs_prune(deduce):
    sentence = " ".join(Sampler(ENGLISH, seed=3).draw().leaves())
    for config in "fast", "accurate":
        done = deduce("parse", "english", sentence, "--config", config, "--format", "brackets")
        assert (done.returncode, done.stdout.strip()) == (0, str(Parser(ENGLISH).parse(sentence).tree))


def test_tags_that_are_merged_still_foretell_the_best_parse():
    """Most tags have one rare word, and the commonest has only one word too."""
    lines = [
        "S -> P S [0.5] | P [0.5]",
        "P -> D N [0.9] | D R [0.1]",
        "D -> 'the' [1]",
        "N -> 'dog' [0.5] | 'cat' [0.5]",
    ]
    lines += [f"R -> R{k} [0.01]\nR{k} -> 'w{k}' [0.5] | 'dog' [0.5]" for k in range(100)]
    grammar, words = Grammar.from_string("\n".join(lines)), "the dog the w99 the w3 the cat the w80"
    result = Parser(grammar, priority="boundary", overparse=1).trace(words)
    assert result.tree == Parser(grammar).parse(words).tree
    assert max(abs(step.priority) for step in result.steps if step.action == "pop") < 3


def test_a_chart_that_the_collector_frees_hands_on_a_live_forest():
    parser = Parser(random_grammar(0), prune=WIDE)
    cycle = [parser.forest(random_words(0, 5))]
    assert cycle[0].kbest(1)
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert [gc.is_finalized(forest) for forest in pruner_of(parser.system)._spare] == [False]
