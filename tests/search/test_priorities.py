"""The agenda's orders, the estimates behind three of them, and the user's own."""

import csv
import json
import math
from collections import defaultdict
from fractions import Fraction

import oracle
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_grammars import WORDS, examples
from random_lattices import RandomLattice, lattices
from searches import (
    ENGLISH,
    ESTIMATES,
    ORDERS,
    RENAMED,
    SENTENCES,
    TELESCOPE,
    agenda_after_each_step,
    close_to,
    cost_of,
    every_engine,
    every_prover,
    every_system,
    parser_for,
)

from deduce import DeduceError, Grammar, Parser
from deduce.cli.config import Settings
from deduce.estimates.astar import AStar

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # NumPy's overflows and invalid values

JOHN = Grammar.load("john-loves-mary")
# With no weight above 1, since A* has no bound otherwise.
losing_examples = examples().map(
    lambda example: example._replace(
        rules=[oracle.Rule(*key, min(weight, Fraction(1))) for key, weight in oracle.weights_of(example.rules).items()]
        or example.rules
    )
)


def pops(result):
    return [step for step in result.steps if step.action == "pop" and step.priority is not None]


@every_prover
@pytest.mark.parametrize("priority", ORDERS)
def test_each_pop_is_the_waiting_entry_of_least_priority(prover, priority):
    steps, before = Parser(JOHN, priority=priority, **prover).trace("the rich kicks the bucket").steps, {}
    assert steps[-1].action in ("pop", "lose", "late")
    for step, waiting in agenda_after_each_step(steps):
        if step.action == "pop" and step.priority is not None:
            assert step.priority == min(entry.priority for entry in before.values())
        before = dict(waiting)


@every_prover
def test_the_plain_priorities_are_what_their_names_say(prover):
    def run(priority):
        return Parser(JOHN, priority=priority, **prover).trace("Mary helps the rich")

    assert all(step.priority == pytest.approx(step.cost) for step in pops(run("inside")))
    assert all(step.priority == step.span[1] - step.span[0] for step in pops(run("width")))
    per_word = pops(run("per-word"))
    assert any(step.span[0] == step.span[1] and step.cost > 0 for step in per_word)
    assert all(step.priority == pytest.approx(step.cost / max(1, step.span[1] - step.span[0])) for step in per_word)
    for priority, place in ("fifo", 0), ("lifo", -1):
        before = []
        for step, waiting in agenda_after_each_step(run(priority).steps):
            if step.action == "pop" and step.priority is not None:
                assert step.item == before[place]
            before = list(waiting)


@pytest.mark.slow
@every_prover
@settings(max_examples=3)
@given(example=examples())
def test_run_to_the_end_every_priority_gives_the_same_values(prover, example):
    forest = example.forest()
    expected = {"inside": forest.inside(), "counting": forest.count(), "viterbi": forest.viterbi()}
    assume(None not in expected.values())
    for priority in ORDERS:
        for semiring, value in expected.items():
            parser = parser_for(example, semiring=semiring, priority=priority, overparse=math.inf, **prover)
            result = parser.parse(example.sentence)
            assert result.exact, (priority, semiring)
            assert oracle.agree(result.value, value), (priority, semiring)


@pytest.mark.slow_for(priority=set(ORDERS) - {"inside"})
@pytest.mark.parametrize("priority", ORDERS)
def test_a_renamed_copy_is_searched_natively_as_the_original_is(priority):
    copy, original = (
        Parser(ENGLISH, rules=rules, priority=priority, engine="native", overparse=math.inf).trace(TELESCOPE)
        for rules in (RENAMED, "earley")
    )
    assert (copy.engine, copy.tree, copy.stats.pops) == ("native", original.tree, original.stats.pops)
    assert copy.log_value == close_to(original.log_value)
    if priority in ("inside", "astar"):
        assert sorted(s.priority for s in pops(copy)) == pytest.approx(sorted(s.priority for s in pops(original)))


def outside_costs(steps):
    """Each item's least cost of reaching the goal, from the proofs that a whole best-first search listed."""
    inside = {step.item: step.cost for step in steps if step.action == "pop"}
    proofs = [step for step in steps if step.action in ("push", "lose")]
    outside, changed = defaultdict(lambda: math.inf, goal=0.0), True
    while changed:
        changed = False
        for proof in proofs:
            for factor in inside.keys() & proof.factors:
                cost = outside[proof.item] + proof.cost - inside[factor]
                if cost < outside[factor] - 1e-9:
                    outside[factor], changed = cost, True
    return outside


def assert_admissible(example, source, rules):
    whole, guided = (
        parser_for(example, rules=rules, priority=priority, overparse=math.inf, engine="python").trace(source)
        for priority in ("inside", "astar")
    )
    assume(whole.parsed)
    outside = outside_costs(whole.steps)
    assert {step.item for step in pops(guided)} == {step.item for step in pops(whole)}
    for step in pops(guided):
        assert step.priority - step.cost <= outside[step.item] + 1e-6, step


@pytest.mark.slow
@every_system
@settings(max_examples=25)
@given(example=losing_examples)
def test_astar_never_overestimates_the_cost_outside_an_item(rules, example):
    assert_admissible(example, example.sentence, rules)


@pytest.mark.slow_for(rules=["earley", "bottom-up", RENAMED])
@every_system
@settings(max_examples=15)
@given(example=losing_examples, data=st.data())
def test_astar_never_overestimates_it_in_a_lattice(rules, example, data):
    arcs, finals, start = data.draw(lattices(WORDS, sentence=example.sentence))
    arcs, finals = [(*arc[:3], min(1, arc[3])) for arc in arcs], {state: min(1, p) for state, p in finals.items()}
    assert_admissible(example, RandomLattice(arcs, finals, start).lattice(), rules)


@every_prover
@pytest.mark.parametrize("priority", ESTIMATES)
def test_the_first_parse_does_not_shun_a_tag_whose_rules_are_all_words(prover, priority):
    grammar = Grammar.from_string("S -> T [0.5] | 'a' B [0.125]\nT -> 'a' [1]\nB -> [0.5] | 'b' [0.5]")
    assert Parser(grammar, priority=priority, overparse=1, **prover).parse("a").value == pytest.approx(0.5)


@pytest.mark.parametrize("rules", ["cky", "earley"])
def test_astar_is_admissible_with_more_tags_than_it_keeps(rules):
    """Past 64 tags the rarest are merged, and past 8 for one word the rest are bounded together."""
    lines = ["S -> " + " | ".join(f"T{k} S T{7 * k % 70} [{1 + k % 9}e-3]" for k in range(70)) + " | 'c' [0.1]"]
    lines += [f"T{k} -> 'a' [{1 + 5 * k % 11}e-2] | 'b' [{1 + 3 * k % 13}e-2]" for k in range(70)]
    whole, guided = (
        Parser(Grammar.from_string("\n".join(lines)), rules=rules, priority=p, overparse=math.inf).trace("b c a")
        for p in ("inside", "astar")
    )
    outside = outside_costs(whole.steps)
    assert guided.log_value == close_to(whole.log_value)
    assert all(step.priority - step.cost <= outside[step.item] + 1e-6 for step in pops(guided))


@every_prover
@settings(max_examples=12)
@given(example=examples())
def test_astar_gives_the_best_weight(prover, example):
    expected = example.forest().viterbi()
    assume(expected is not None)
    result = parser_for(example, priority="astar", **prover).parse(example.sentence)
    assert result.exact
    assert oracle.agree(result.value, expected)


@pytest.mark.slow
@every_prover
def test_guided_orders_pop_less_than_inside_and_say_whether_they_are_exact(prover):
    results = {name: Parser(ENGLISH, priority=name, **prover).parse(TELESCOPE) for name in ORDERS}
    best = results["inside"]
    for name in ("per-word", "left-outside"):
        assert results[name].stats.pops < best.stats.pops, name
    if prover["rules"] in ("cky", "bottom-up"):
        assert results["astar"].stats.pops < best.stats.pops < results["fifo"].stats.pops
    else:  # a prediction rests on a weighted item, so the first parse need not be the best
        assert results["astar"].stats.pops == best.stats.pops == results["fifo"].stats.pops
    for result in results.values():
        assert result.parsed
        assert cost_of(result) >= cost_of(best) - 1e-9
        assert not result.exact or result.tree == best.tree
    assert all(results[name].exact for name in ("fifo", "lifo", "width", "inside", "astar"))
    assert not any(results[name].exact for name in ("per-word", "left-outside"))


@every_engine
def test_overparse_goes_on_to_a_multiple_of_the_first_parses_pops(engine):
    first, twice, whole = (
        Parser(ENGLISH, priority="boundary", overparse=k, engine=engine).parse(SENTENCES[1]) for k in (1, 2, math.inf)
    )
    assert twice.stats.pops == 2 * first.stats.pops < whole.stats.pops
    assert first.log_value <= twice.log_value <= whole.log_value
    assert (first.exact, twice.exact, whole.exact) == (False, False, True)


@every_engine
@pytest.mark.parametrize("priority", ORDERS)
def test_a_sum_runs_to_the_end_unless_told_otherwise(engine, priority):
    result = Parser(ENGLISH, semiring="counting", priority=priority, engine=engine).parse(SENTENCES[1])
    assert (result.exact, result.value) == (True, Parser(ENGLISH, semiring="counting").parse(SENTENCES[1]).value)


ODD = {
    "empty sentence": ("S -> 'a' S [0.5] | [0.5]", ""),
    "empty sentence with no parse": ("S -> 'a' [1]", ""),
    "no words at all": ("S -> S S [0.25] | [0.75]", ""),
    "unknown word": ("S -> 'a' S [0.5] | 'a' [0.5]", "a zebra a"),
    "only unknown words": ("S -> 'a' [1]", "zebra"),
    "plain": ("S -> S S | 'a' | A\nA -> S | 'b'", "a b a a"),
    "above one": ("S -> S S [3] | 'a' [1e150] | 'b' [2]", "a b a a"),
    "beyond floats": ("S -> S S [1e400] | 'a' [1e900] | 'b' [1e-900]", "a b a"),
    "gaining cycle": ("S -> S [2] | 'a' [1]", "a"),
    "tiny": ("S -> S S [1e-300] | 'a' [1e-900] | 'b' [0.5]", "a b a a"),
    "all tiny": ("S -> A A [1e-500]\nA -> 'a' [1e-400] | A A [1e-999]", "a a a"),
    "no parses": ("S -> S 'a' [1]", "a a"),
    "useless words": ("S -> A S [1]\nA -> 'a' [1]", "a"),
    "wrong order": ("S -> 'a' 'b' [1]", "b a"),
    "unreachable word": ("S -> 'a' [1]\nB -> 'b' [1]", "b"),
    "300 words": ("S -> 'a' S 'b' [1e-5] | 'c' 'c' [0.5]", "a " * 149 + "c c" + " b" * 149),
}


@pytest.mark.slow
@every_prover
@pytest.mark.parametrize("case", ODD)
def test_the_estimates_take_odd_input(prover, case):
    grammar, sentence = Grammar.from_string(ODD[case][0]), ODD[case][1]
    expected = Parser(grammar, engine="python").parse(sentence)
    for options in [*({"priority": name, "overparse": math.inf} for name in ESTIMATES), {"span_beam": 1e6}]:
        result = Parser(grammar, **options, **prover).parse(sentence)
        assert (result.parsed, result.log_value) == (expected.parsed, close_to(expected.log_value)), options
    for name in ESTIMATES:
        result = Parser(grammar, priority=name, **prover).trace(sentence)
        assert result.parsed == expected.parsed
        assert all(s.priority is not None for s in result.steps if s.action == "pop" and s.label is not None), name


@pytest.mark.parametrize("priority", ESTIMATES)
@pytest.mark.parametrize("grammar", [None, JOHN], ids=["alone", "with-a-grammar"])
def test_the_estimates_refuse_rules_that_read_no_grammar(tmp_path, priority, grammar):
    (tmp_path / "walk.rules").write_text("at(0).\nat(J) += at(I) * word(_, I, J).\ngoal += at(N) * final(N).\n")
    with pytest.raises(DeduceError, match=f"the {priority} priority .* these rules read no grammar"):
        Parser(grammar, rules=tmp_path / "walk.rules", priority=priority)
    for plain in set(ORDERS) - set(ESTIMATES):
        assert Parser(grammar, rules=tmp_path / "walk.rules", priority=plain, span_beam=1).parse("a b").value == 1


def test_astar_makes_its_tables_once_for_a_parser(monkeypatch):
    made, make = [], AStar.__init__
    monkeypatch.setattr(AStar, "__init__", lambda *arguments: made.append(make(*arguments)))
    monkeypatch.setattr("deduce.estimates.outlooks.remembered", lambda _key, compute: compute())
    assert all(result.parsed for result in Parser(JOHN, priority="astar").parse_many(["John sleeps"] * 3))
    assert len(made) == 1


OWN = """
def nouns_first(relation, label, start, end, cost, length):
    return cost - 100 * (relation == "phrase" and label == "NP") + start / length - end
"""


def in_python_only(relation, label, start, end, cost, length):
    return json.loads("2") * cost


def raising(relation, label, start, end, cost, length):
    return cost / (length - end)


def not_a_number(relation, label, start, end, cost, length):
    return math.nan if label == "NP" else cost


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "engine"),
    [("cky", "python"), ("earley", "native"), ("bottom-up", "python"), pytest.param(RENAMED, "python", id="renamed")],
)
def test_an_own_priority_sees_the_relation_label_span_cost_and_length(tmp_path, rules, engine):
    (tmp_path / "own.py").write_text(OWN)
    result = Parser(JOHN, priority=f"{tmp_path}/own.py:nouns_first", rules=rules, engine=engine).trace(
        "John loves Mary"
    )
    assert (result.parsed, result.engine) == (True, engine)
    assert any(step.label == "NP" for step in pops(result))
    for step in pops(result):
        bonus, (start, end) = 100 * step.item.startswith('phrase("NP"'), step.span
        assert step.priority == pytest.approx(step.cost - bonus + start / 3 - end)


def test_a_priority_that_numba_cannot_compile_runs_in_python_under_auto(monkeypatch):
    monkeypatch.setattr("deduce.api.engines._PYTHON_STEPS", 1)
    assert Parser(ENGLISH, priority="inside").parse(TELESCOPE).engine == "native"
    result = Parser(ENGLISH, priority=in_python_only).parse(TELESCOPE)
    assert (result.engine, result.tree) == ("python", Parser(ENGLISH, engine="python").parse(TELESCOPE).tree)


def test_and_is_refused_under_native():
    with pytest.raises(DeduceError, match=r"Numba cannot compile the priority function: .*--engine auto or python"):
        Parser(JOHN, priority=in_python_only, engine="native").parse("John sleeps")


@every_engine
@pytest.mark.parametrize(
    ("function", "message"),
    [(raising, r"failed on \('phrase', .*ZeroDivisionError"), (not_a_number, r"gave nan for \('phrase', 'NP'")],
    ids=["raising", "nan"],
)
def test_a_priority_that_fails_is_reported_with_its_item(engine, function, message):
    with pytest.raises(DeduceError, match=message):
        Parser(JOHN, priority=function, engine=engine).parse("John sleeps")


def test_a_config_names_a_priority_beside_it(deduce):
    files = {"sub/own.py": OWN, "sub/run.toml": 'priority = "own.py:nouns_first"'}
    done = deduce("trace", "john-loves-mary", "John sleeps", "--config", "sub/run.toml", "--format=json", files=files)
    assert min(step["priority"] for step in json.loads(done.stdout)["steps"]) < -90


@pytest.mark.parametrize(
    ("name", "message"),
    [("own.py:noun_first", "did you mean nouns_first"), ("own.py:K", "is not a function"), ("asta", "astar?")],
)
def test_a_wrong_name_for_a_priority_is_a_mistake(deduce, name, message):
    done = deduce("parse", "john-loves-mary", "John sleeps", "--priority", name, files={"own.py": OWN + "K = 1"})
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.fixture(scope="module", params=["wsj", "wsj-markov"])
def treebank(request, corpora):
    """A treebank grammar, and each sentence with the log weight of its best parse."""
    folder = corpora / "wsj"
    sentences = [line.split() for line in (folder / "wsj-dev.txt").read_text(encoding="utf-8").splitlines()]
    with (folder / f"{request.param}.expected.tsv").open(encoding="utf-8", newline="") as file:
        weights = [float(row["viterbi"]) for row in csv.DictReader(file, delimiter="\t")]
    return Grammar.load(folder / f"{request.param}.pcfg"), list(zip(sentences, weights, strict=True))


@pytest.mark.parametrize("flags", [{"priority": "boundary"}, {"config": "fast"}], ids=["boundary", "fast"])
def test_the_quick_settings_find_the_best_parse_of_95_in_100_treebank_sentences(treebank, flags):
    grammar, sentences = treebank
    parser = Parser(grammar, engine="native", **Settings.of(flags, ["text"]).options)
    results = [(parser.parse(sentence), weight) for sentence, weight in sentences]
    assert all(result.parsed for result, _ in results)
    assert sum(abs(result.log_value - weight) < 1e-8 for result, weight in results) >= 0.95 * len(sentences)


def test_astar_and_inside_are_exact_on_short_treebank_sentences(treebank):
    grammar, sentences = treebank
    shortest, work = sorted(sentences, key=lambda pair: len(pair[0]))[:25], {}
    for priority in ("inside", "astar"):
        results = list(Parser(grammar, priority=priority, engine="native").parse_many(s for s, _ in shortest))
        assert all(result.exact for result in results)
        assert [result.log_value for result in results] == pytest.approx([w for _, w in shortest], rel=0, abs=1e-8)
        work[priority] = sum(result.stats.pops for result in results)
    assert work["astar"] <= 0.3 * work["inside"]
