"""Beams: what they drop, what is then summed, widening, and whom a failure blames."""

import math
import re
from fractions import Fraction
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_grammars import examples
from searches import (
    ENGLISH,
    ORDERS,
    OTHER_NATIVE_PROVERS,
    SENTENCES,
    TELESCOPE,
    agenda_after_each_step,
    close_to,
    every_engine,
    every_prover,
    every_shipped_system,
    parser_for,
)

from deduce import DeduceError, Grammar, Parser
from deduce.semirings import VITERBI

BEAMS = {
    "size": {"beam": 10},
    "delta": {"beam_delta": 7},
    "span": {"span_beam": 4},
    "all": {"beam": 20, "beam_delta": 12, "span_beam": 6},
}
every_beam = pytest.mark.parametrize("beam", BEAMS.values(), ids=BEAMS)
# Both tags of each word are in some parse, and there is no cycle.
DENSE = Grammar.from_string("""
S -> S S [0.2] | A S [0.1] | S B [0.05] | A B A [0.15] | A [0.3] | 'b' [0.2]
A -> A B [0.1] | B S [0.02] | 'a' [0.8] | 'b' [0.08]
B -> S A [0.3] | B B [0.01] | 'b' [0.6] | 'a' [0.09]
""")
# The likely reading of "a" leads nowhere, by any estimate that sees only the words beside it.
GARDEN_PATH = Grammar.from_string("""
S -> A X X 'b' [0.999] | B X X 'c' [0.001]
A -> 'a' [1]
B -> 'a' [0.001] | 'z' [0.999]
X -> 'x' [1]
""")


def merit(step, priority):
    return step.cost if priority in ("fifo", "lifo", "width") else step.priority


def assert_same_steps(first, second):
    assert first.steps == second.steps
    counts = [(r.stats.items, r.stats.pushes, r.stats.pops, r.stats.pruned, r.exact, r.tree) for r in (first, second)]
    assert counts[0] == counts[1]


@pytest.mark.slow_for(rules=["bottom-up"])
@every_shipped_system
@every_beam
def test_both_engines_take_the_same_steps(rules, beam):
    for priority in ORDERS:
        python, native = (
            Parser(DENSE, rules=rules, priority=priority, engine=engine, overparse=math.inf, **beam).trace("a b b a")
            for engine in ("python", "native")
        )
        assert_same_steps(python, native)
        assert python.exact == (not python.stats.pruned) or not python.parsed


@pytest.mark.slow_for(rules=["earley", "bottom-up"])
@every_shipped_system
@settings(max_examples=20)
@given(
    example=examples(),
    priority=st.sampled_from(ORDERS),
    beam=st.sampled_from([None, 4, 2, 9]),
    beam_delta=st.sampled_from([None, 3, 0, 700]),
    span_beam=st.sampled_from([None, 2, 0]),
)
def test_they_do_so_on_awkward_grammars(rules, example, priority, beam, beam_delta, span_beam):
    options = {"rules": rules, "priority": priority, "beam": beam, "beam_delta": beam_delta, "span_beam": span_beam}
    assert_same_steps(*(parser_for(example, engine=e, **options).trace(example.sentence) for e in ("python", "native")))


@every_prover
@pytest.mark.parametrize("size", [1, 6])
def test_the_agenda_holds_at_most_n_entries_and_drops_the_worst(prover, size):
    for priority in ORDERS:
        steps, sizes = Parser(DENSE, priority=priority, beam=size, **prover).trace("a b b a").steps, []
        for step, waiting in agenda_after_each_step(steps):
            sizes.append(len(waiting))
            if step.action == "prune":
                assert len(waiting) >= size - 1
                assert all(merit(step, priority) >= merit(entry, priority) for entry in waiting.values())
        assert max(sizes) == size


@every_prover
def test_a_delta_keeps_just_what_is_near_the_best_entry(prover):
    for priority in ORDERS:
        result, before = Parser(DENSE, priority=priority, beam_delta=2, **prover).trace("a b b a"), []
        assert result.stats.pruned
        for step, waiting in agenda_after_each_step(result.steps):
            merits = [merit(entry, priority) for entry in waiting.values()]
            if step.action == "prune":
                assert merit(step, priority) > min(merits) + 2 - 1e-9
            if step.action == "pop" and before:
                assert max(before) <= min(before) + 2 + 1e-9
            before = merits


@every_prover
def test_a_span_beam_drops_only_what_is_far_behind_in_its_own_span(prover):
    """Under `boundary`, the priorities are the merits that the span beam compares."""
    result, best = Parser(DENSE, priority="boundary", span_beam=2, **prover).trace("a b b a"), {}
    assert result.stats.pruned
    for step in result.steps:
        if step.priority is not None and step.span[0] < step.span[1] and step.item != "goal":
            best[step.span] = min(step.priority, best.get(step.span, math.inf))
            assert (step.action == "prune") == (step.priority > best[step.span] + 2)
        else:
            assert step.action != "prune"


def sums_over(survivors, proofs):
    """The goal's value in each semiring, from the proofs that use no other items. There must be no cycle."""

    def total(add, weigh):
        @cache
        def value(item):
            terms = [weigh(weight) * math.prod(map(value, children)) for weight, children in proofs[item]]
            return add(terms) if item in survivors else 0

        return value("goal")

    return {"viterbi": total(max, float), "inside": total(sum, float), "counting": total(sum, lambda _: 1)}


@cache
def all_proofs(rules, sentence):
    """By item: the weight that each of its proofs adds, and the items that it uses."""
    steps = Parser(DENSE, rules=rules, priority="inside", overparse=math.inf, engine="python").trace(sentence).steps
    costs, proofs = {step.item: step.cost for step in steps if step.action == "pop"}, {}
    for step in steps:
        if step.action in ("push", "lose"):
            children = [factor for factor in step.factors if factor in costs]
            weight = 2 ** (sum(costs[child] for child in children) - step.cost)
            proofs.setdefault(step.item, {})[step.rule, step.factors] = weight, children
    return {item: list(found.values()) for item, found in proofs.items()}


def assert_sums_over_survivors(survivors, sentence, **options):
    expected = sums_over(survivors, all_proofs(options["rules"], sentence))
    for semiring, value in expected.items():
        result = Parser(DENSE, semiring=semiring, **options).parse(sentence)
        assert result.value == (value if semiring == "counting" else pytest.approx(value, rel=1e-9, abs=0))
        assert result.exact == (not result.stats.pruned)
    assert Parser(DENSE, semiring="boolean", **options).parse(sentence).value == (expected["counting"] > 0)
    return expected["counting"]


@pytest.mark.slow
@every_prover
@every_beam
def test_a_pruned_sum_is_over_the_proofs_that_use_only_survivors(prover, beam):
    sentence, counts = "a b b a", []
    for priority in "width", "inside", "boundary":
        options = {"priority": priority, "overparse": math.inf, **beam, **prover}
        survivors = {step.item for step in Parser(DENSE, **options).trace(sentence).steps if step.action == "pop"}
        counts.append(assert_sums_over_survivors(survivors, sentence, **options))
    whole = Parser(DENSE, semiring="counting").parse(sentence).value
    assert any(0 < count < whole for count in counts)


@pytest.mark.slow
@every_shipped_system
@pytest.mark.parametrize("bits", [2, 4, 7])
def test_so_is_a_sum_under_the_sweeps_span_beam(rules, bits):
    sentence, options = "a b b a b a", {"rules": rules, "span_beam": bits, "engine": "native"}
    reader = Parser(DENSE, **options).job(sentence).reader(VITERBI)
    assert (reader.chart.engine, reader.chart.schedule) == ("native", "sweep")
    nodes = [node for relation in reader.system.plan.dynamic.derived for node in reader.chart.nodes(relation)]
    count = assert_sums_over_survivors({reader.text(reader.chart.item(node)) for node in nodes}, sentence, **options)
    assert 0 < count < Parser(DENSE, semiring="counting").parse(sentence).value


@pytest.mark.slow
@every_prover
@settings(max_examples=8)
@given(example=examples(), bits=st.sampled_from([1, 0, 4, 10**5]))
def test_a_widened_span_beam_parses_what_the_grammar_does_and_adds_nothing(prover, example, bits):
    forest = example.forest()
    for semiring, whole in ("viterbi", forest.viterbi()), ("inside", forest.inside()), ("counting", forest.count()):
        result = parser_for(example, semiring=semiring, span_beam=bits, widen=True, **prover).parse(example.sentence)
        assert result.parsed == forest.parsed
        if whole and whole < math.inf:
            ratio = Fraction(result.value) / Fraction(whole)
            assert (1 - 1e-9 if result.exact else 0) < ratio < 1 + 1e-9


@pytest.mark.slow_for(prover=OTHER_NATIVE_PROVERS, beam=[{"span_beam": 0}])
@every_prover
@pytest.mark.parametrize("beam", [{"beam": 1}, {"beam_delta": 0}, {"span_beam": 0}], ids=["size", "delta", "span"])
def test_a_lost_parse_is_blamed_on_the_beam_and_widening_finds_it(prover, beam):
    lost, found = (Parser(GARDEN_PATH, widen=widen, **beam, **prover).parse("a x x c") for widen in (False, True))
    assert (lost.parsed, lost.exact) == (False, False)
    assert re.fullmatch(r"the beam dropped \d+ entr\w+ and lost the parse; widen it, or use --widen", lost.reason)
    assert found.log_value == close_to(math.log(1e-6))
    assert found.stats.pops > lost.stats.pops


@every_engine
def test_widening_costs_nothing_when_the_parse_is_found(engine):
    plain, wide = (Parser(ENGLISH, span_beam=5, widen=w, engine=engine).parse(TELESCOPE) for w in (False, True))
    assert (wide.parsed, wide.exact, wide.stats.pops) == (True, False, plain.stats.pops)


@pytest.mark.slow_for(prover=OTHER_NATIVE_PROVERS)
@every_prover
@pytest.mark.parametrize("beam", [{}, {"beam": 1}, {"span_beam": 0, "widen": True}], ids=["none", "size", "widened"])
def test_a_beam_is_not_blamed_for_a_word_or_for_the_grammar(prover, beam):
    parser = Parser(Grammar.load("john-loves-mary"), **beam, **prover)
    unknown, refused = parser.parse("John loves zebras"), parser.parse("John loves Mary the")
    assert (unknown.reason, unknown.exact) == ("unknown word: 'zebras'", True)
    assert refused.reason == "the grammar has no S over these words; the largest pieces are [S John loves Mary] the"
    assert refused.exact


@every_engine
def test_a_beam_that_drops_nothing_is_exact(engine):
    result = Parser(ENGLISH, beam=10**6, beam_delta=1e9, span_beam=math.inf, engine=engine).parse(SENTENCES[1])
    assert (result.exact, result.tree) == (True, Parser(ENGLISH).parse(SENTENCES[1]).tree)


@pytest.mark.parametrize("flags", [("--span-beam", 5), ("--priority", "per-word"), ("--config", "fast")], ids=str)
def test_the_text_format_says_when_an_answer_is_not_exact(deduce, flags):
    assert "not exact" in deduce("parse", "english", TELESCOPE, *flags).stdout.splitlines()[-1]


@pytest.mark.parametrize(
    "options", [{"beam": 0}, {"beam": 1.5}, {"beam_delta": -1}, {"span_beam": math.nan}, {"overparse": 0.5}], ids=str
)
def test_a_senseless_width_is_refused(options):
    with pytest.raises(DeduceError, match="must be"):
        Parser(DENSE, **options)
