"""`deduce trace` and `Parser.trace`."""

import json
import math
from collections import Counter

import pytest
from searches import ENGLISH, TELESCOPE, every_engine, every_prover

from deduce import DeduceError, Grammar, Parser

MEN, SENTENCE = Grammar.load("the-men-came"), "the men came"
TWO_WAYS = Grammar.from_string("S -> 'a' [0.125] | A [0.5]\nA -> 'a' [1]")


def popped(steps):
    return [step.label for step in steps if step.action == "pop"]


@every_prover
def test_the_men_came_has_the_textbook_costs(prover):
    steps = Parser(MEN, priority="inside", **prover).trace(SENTENCE).steps
    costs = {step.label: step.cost for step in steps if step.action == "pop"}
    expected = {"DT": 1.02, "JJ": 10.19, "NP-SBJ": 16.14, "S": 33.24}
    assert {label: costs[label] for label in expected} == pytest.approx(expected, abs=0.01)
    (loser,) = [step for step in steps if step.action == "lose"]
    assert (loser.label, loser.span, loser.cost) == ("NP-SBJ", (0, 2), pytest.approx(26.01, abs=0.01))
    assert popped(steps).index("JJ") < popped(steps).index("NP-SBJ")


@every_engine
def test_per_word_pops_the_subject_before_the_unlikely_tag(engine):
    steps = Parser(MEN, priority="per-word", engine=engine).trace(SENTENCE).steps
    assert popped(steps).index("NP-SBJ") < popped(steps).index("JJ")
    assert next(step.priority for step in steps if step.label == "NP-SBJ") == pytest.approx(8.07, abs=0.01)


@pytest.mark.slow
@every_prover
@pytest.mark.parametrize("options", [{"priority": "lifo"}, {"beam": 9}, {"priority": "astar", "span_beam": 3}], ids=str)
def test_a_trace_has_a_step_for_all_that_the_same_parse_counts(prover, options):
    parser = Parser(ENGLISH, **options, **prover)
    traced, plain = parser.trace(TELESCOPE), parser.parse(TELESCOPE)
    actions, stats = Counter(step.action for step in traced.steps), plain.stats
    assert (actions["push"], actions["pop"], actions["prune"]) == (stats.pushes, stats.pops, stats.pruned)
    assert (traced.value, traced.tree, traced.exact, plain.steps) == (plain.value, plain.tree, plain.exact, None)


@every_engine
def test_a_replaced_proof_loses_and_one_that_comes_after_the_pop_is_late(engine):
    def story(priority):
        steps = Parser(TWO_WAYS, priority=priority, engine=engine).trace("a").steps
        return [(step.action, round(step.cost), step.rule) for step in steps if step.label == "S"]

    assert story("inside") == [("push", 3, "scan"), ("push", 1, "unary"), ("lose", 3, "scan"), ("pop", 1, "unary")]
    assert [("push", 3, "scan"), ("pop", 3, "scan"), ("late", 1, "unary")] in (story("fifo"), story("lifo"))


@every_engine
def test_the_limit_cuts_the_steps_and_not_the_search(engine):
    parser = Parser(TWO_WAYS, priority="inside", engine=engine)
    whole = parser.trace("a")
    for limit in range(1, len(whole.steps) + 2):
        cut = parser.trace("a", limit=limit)
        assert (cut.steps, cut.tree) == (whole.steps[:limit], whole.tree)
    with pytest.raises(DeduceError, match="limit on steps"):
        parser.trace(TELESCOPE, limit=0)


def test_the_command_shows_item_cost_priority_and_rule(deduce):
    lines = deduce("trace", "the-men-came", SENTENCE, "--priority", "per-word").stdout.splitlines()
    rows = [" ".join(line.split()) for line in lines]
    assert rows[0] == "item cost priority rule"
    assert 'pop phrase("NP-SBJ", 0, 2) 16.13 8.07 combine' in rows
    assert any(row.startswith('lose phrase("NP-SBJ", 0, 2) 26.01 combine: binary("NP-SBJ", "JJ"') for row in rows)
    assert rows[-1].endswith("cost 33.24 bits")


def test_the_command_takes_the_options_of_parse_and_prints_json(deduce):
    flags = "--rules", "earley", "--semiring", "counting", "--beam", 4, "--format", "json"
    traced, plain = (json.loads(deduce(c, "speech", "--lattice", "speech", *flags).stdout) for c in ("trace", "parse"))
    assert (traced["value"], traced["stats"]["pops"]) == (plain["value"], plain["stats"]["pops"])
    assert {step["action"] for step in traced["steps"]} >= {"push", "pop", "prune"}
    assert list(traced["steps"][0]) == ["action", "item", "label", "span", "cost", "priority", "rule", "factors"]
    assert all(math.isfinite(step["cost"]) for step in traced["steps"])


def test_the_command_says_when_steps_are_left_out_and_why_a_parse_failed(deduce):
    done = deduce("trace", "john-loves-mary", "John loves \x1b[31m", "--limit", 2)
    assert "only the first 2 steps" in done.stderr
    assert "no parse: unknown word" in done.stdout
    assert "\x1b" not in done.stdout
