"""Includes, parameters, arithmetic, negation, lists and a file's own names, each against a count made by hand."""

import itertools
import json
import pickle

import numpy as np
import pytest
from every_prover import PROVERS, CheckedParser, on_every_prover

from deduce import DeduceError, Distribution, Facts, Grammar, Parser, Rules, Semiring
from deduce.cluster.shipment import Shipment
from deduce.rules.growth import growing_rules
from deduce.rules.plan import Plan
from deduce.verification import verify

BRACKETS = Grammar.from_string("S -> S S [0.4] | 'a' [0.6]")
NARROW = """
%include "cky"
%param width = 2
%param cost = 1
combine: phrase(A, I, J) += cost * binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J) if K - I <= width.
"""


def parser(text, grammar=None, kind=Parser, **options):
    return kind(grammar, rules=Rules.from_string(text), **{"semiring": "counting", "engine": "python"} | options)


def trees(length, width):
    return 1 if length == 1 else sum(trees(k, width) * trees(length - k, width) for k in range(1, length) if k <= width)


@pytest.mark.parametrize("width", [None, 1, 3])
def test_a_named_rule_replaces_the_included_one_and_a_parameter_sets_it(width):
    params = {} if width is None else {"width": width}
    assert parser(NARROW, BRACKETS, params=params).parse("a " * 6).value == trees(6, width or 2)


def test_a_weight_may_be_a_parameter_and_the_directives_come_too():
    result = parser(NARROW, BRACKETS, semiring="viterbi", params={"cost": "1/2"}).parse("a a a")
    assert result.value == pytest.approx(0.6**3 * 0.2**2)
    assert result.tree.leaves() == ["a"] * 3


def test_a_wrong_parameter_is_refused():
    with pytest.raises(DeduceError, match=r"has no parameter widht; did you mean width\?"):
        parser(NARROW, BRACKETS, params={"widht": 3})
    with pytest.raises(DeduceError, match="must be an integer or a weight, not 'nan'"):
        parser(NARROW, BRACKETS, params={"cost": float("nan")})


def test_the_command_line_overrides_a_config(deduce, tmp_path):
    (tmp_path / "n.rules").write_text(NARROW)
    (tmp_path / "g.pcfg").write_text("S -> S S [0.4] | 'a' [0.6]")
    (tmp_path / "c.toml").write_text('rules = "n.rules"\nsemiring = "inside"\n[params]\nwidth = 1\ncost = 0.5\n')
    done = deduce("parse", "g.pcfg", "a a a", "--config", "c.toml", "--param", "width=2", "--format", "json")
    assert json.loads(done.stdout)["value"] == pytest.approx(2 * 0.6**3 * 0.2**2)


def test_includes_are_relative_read_once_and_noticed_when_edited(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "base.rules").write_text("%array w\none: goal += w * 2.\ntwo: goal += w * 3.")
    (tmp_path / "parts" / "left.rules").write_text('%include "base.rules"\n%array w\none: goal += w * 20.')
    (tmp_path / "top.rules").write_bytes(b'\xef\xbb\xbf%include "parts/left.rules"\r\n%include "parts/base.rules"\r\n')
    before = Distribution(tmp_path / "top.rules", {"w": 0.0}, engine="python")
    (tmp_path / "parts" / "base.rules").write_text("%array w\none: goal += w * 2.\ntwo: goal += w * 300.")
    assert np.exp(Distribution(tmp_path / "top.rules", {"w": 0.0}, engine="python").log_partition) == pytest.approx(320)
    assert np.exp(pickle.loads(pickle.dumps(before)).log_partition) == pytest.approx(23)


def test_a_worker_needs_no_included_file(tmp_path):
    (tmp_path / "narrow.rules").write_text(NARROW)
    (tmp_path / "top.rules").write_text('%include "narrow.rules"')
    made = Parser(BRACKETS, rules=tmp_path / "top.rules", semiring="counting", params={"width": 3})
    shipment = pickle.loads(pickle.dumps(Shipment.of(made, "python", (), once=False)))
    (tmp_path / "narrow.rules").unlink()
    assert Parser(shipment.grammar, **shipment.options).parse("a " * 6).value == trees(6, 3)


def test_a_cycle_of_includes_is_named(tmp_path):
    (tmp_path / "a.rules").write_text('%include "b.rules"')
    (tmp_path / "b.rules").write_text('\n%include "./a.rules"')
    with pytest.raises(DeduceError, match=r"b\.rules:2:10: error: the includes form a cycle: .*a\.rules → .*b\.rules"):
        Rules.load(tmp_path / "a.rules")


def test_rule_text_is_no_path():
    for make in lambda text: Parser(None, rules=text), lambda text: Distribution(text, {}):
        with pytest.raises(DeduceError, match=r"Rules\.from_string"):
            make("goal += 0.5.")


TESTS = [
    "abs(I - J) <= 2",
    "abs(I - J) > 1",
    "abs(2 * I - J - 1) != 1",
    "min(I, J) = 2",
    "max(I, J, 3) - min(I, 2 * (J - 1)) < 4",
    "3 >= abs(abs(I - 3) - J) * 2",
    "-max(I, J) >= -3",
    "1000 * I - 999 * J > 2",
]


@pytest.mark.parametrize("prover", [{"engine": "python"}, {"engine": "native"}], ids=["python", "sweep"])
def test_arithmetic_means_what_it_does_in_python(prover):
    rules = "".join(f"n({k}) += position(I) * position(J) if {test}.\n" for k, test in enumerate(TESTS))
    answers = parser(rules, kind=CheckedParser, query="n(K)", **prover).parse("a " * 6).answers
    for k, test in enumerate(TESTS):
        holds = compile(test.replace(" = ", " == "), "", "eval")
        assert answers[f"n({k})"] == sum(eval(holds, {"I": i, "J": j}) for i in range(7) for j in range(7)), test


def test_witnesses_in_two_cases_give_one_proof():
    rules = "goal += position(I) if position(K), abs(K - I) > 2."
    assert parser(rules).parse("a " * 4).value == 4
    assert parser(rules).parse("a " * 6).value == 7


def test_min_is_still_a_term_where_items_hold_such_terms():
    assert parser('p(min("a", "b")). goal += p(T) if T = min(_, "b").').parse().value == 1


def test_a_band_takes_only_its_own_cells():
    rules = Rules.from_string("""
        %include "alignment"
        delete: aligned(I + 1, J) += aligned(I, J) * drop(I) if abs(I + 1 - J) <= 2.
        insert: aligned(I, J + 1) += aligned(I, J) * add(J) if abs(I - J - 1) <= 2.
    """)
    steps = np.broadcast_to(-1.0, 20_000)
    arrays = {"swap": np.broadcast_to(-0.5, (20_000, 20_000)), "drop": steps, "add": steps}
    assert Distribution(rules, arrays, (20_000, 19_999), max_memory=8).max == -0.5 * 19_999 - 1


RUNS = """
    %array emit(Start)
    %array duration(Extra)
    run(I, I + 1) += emit(I).
    run(I, J + 1) += run(I, J) * emit(J).
    cut(0).
    cut(J) += cut(I) * run(I, J) * duration(J - I - 1).
    goal += cut(N) * final(N).
"""


def test_a_band_may_be_as_wide_as_an_array():
    rules = Rules.from_string(RUNS)
    chance = np.random.default_rng(0)
    arrays = {"emit": chance.normal(size=(2, 7)), "duration": chance.normal(size=3)}
    swept, reference = (Distribution(rules, arrays, [7, 2], engine=engine) for engine in ("native", "python"))
    assert swept.log_partition == pytest.approx(reference.log_partition)
    assert swept.marginals["duration"] == pytest.approx(reference.marginals["duration"])
    long = Distribution(rules, {"emit": np.zeros(20_000), "duration": np.zeros(2)}, 20_000, max_memory=8)
    assert long.log_partition == pytest.approx(20_001 * np.log((1 + 5**0.5) / 2) - np.log(5) / 2)
    pairs = Distribution(rules, {"emit": np.zeros(20_000), "duration": np.array([0.0, 1])}, 20_000, max_memory=8)
    assert pairs.argmax["duration"].tolist() == [0, 10_000]
    assert pairs.kmax(2).tolist() == [10_000, 9_999]
    assert pairs.inside["cut"][:4] == pytest.approx(np.log([1, 1, 1 + np.e, 1 + 2 * np.e]))


@pytest.mark.slow
def test_a_parser_keeps_to_that_band():
    arrays = {"emit": np.zeros(20_000), "duration": np.array([0.0, 1])}
    made = Parser(
        None,
        rules=Rules.from_string(RUNS + "%tree run(Start, End)"),
        schedule="sweep",
        max_memory=64,
        kbest=2,
        marginals=True,
    )
    result = made.parse(arrays=arrays, length=20_000)
    assert [found.log_value for found in result.kbest] == [10_000, 9_999]
    assert result.marginals["run", 1, 2] + result.marginals["run", 0, 2] == pytest.approx(1)


@pytest.mark.slow
def test_whatever_reads_every_item_sees_those_outside_the_band():
    rules = Rules.from_string(RUNS)
    given = {"arrays": {"emit": np.arange(5.0), "duration": np.zeros(2)}, "length": 5}
    swept = Parser(None, rules=rules, schedule="sweep")
    forest = swept.forest(**given)
    assert forest.entropy() > 0
    assert forest.items()["run(0, 5)"] == (pytest.approx(10), -np.inf)
    assert swept.explain(item="run(0, 5)", **given) == Parser(None, rules=rules, engine="python").explain(
        item="run(0, 5)", **given
    )
    assert len(Parser(None, rules=rules, schedule="sweep", query="run(0, J)").parse(**given).answers) == 5
    assert Distribution(rules, *given.values()).inside["run"][0, 5] == pytest.approx(10)


@pytest.mark.slow
def test_the_pieces_of_a_failed_parse_may_be_wider_than_the_band():
    rules = Rules.from_string(RUNS.replace("emit(I).", "word(_, I, I + 1).") + "%tree run(Start, End)")
    arrays = {"emit": np.zeros(4), "duration": np.full(2, -np.inf)}
    swept, reference = (
        Parser(None, rules=rules, engine=e).parse("a b c d", arrays=arrays) for e in ("native", "python")
    )
    assert swept.schedule == "sweep"
    assert "largest pieces" in swept.reason
    assert swept.reason == reference.reason


def test_a_new_weight_compiles_nothing():
    def kernel(cost):
        made = parser(NARROW, BRACKETS, semiring="viterbi", engine="native", params={"cost": cost})
        chart = made.job("a a").reader(made.semiring).chart
        return made.parse("a a").value, chart.run.kernel.function.library

    (first, one), (second, other) = kernel(0.5), kernel(0.25)
    assert (first, one) == (pytest.approx(2 * second), other)


STAGES = """
run(I, J) += word("a", I, J).
run(I, J) += run(I, K) * word("a", K, J) * 0.5.
grows(I, J) if run(I, J), run(I, J + 1).
grows(I, J) if run(I, J), run(I - 1, J).
whole(I, J) += run(I, J) if not grows(I, J).
inside(K) if whole(I, J), position(K), I <= K, K < J.
upto(0).
upto(J) += upto(I) * whole(I, J).
upto(J) += upto(I) * word(_, I, J) if not inside(I).
goal += upto(N) * final(N).
"""


@on_every_prover
def test_not_waits_for_a_derived_relation(prover):
    made = parser(STAGES, kind=CheckedParser, semiring="inside", **prover)
    for words in itertools.product("ab", repeat=4):
        pairs = sum(pair == ("a", "a") for pair in itertools.pairwise(words))
        result = made.parse(words)
        assert (result.value, result.exact) == (pytest.approx(0.5**pairs), True)


@on_every_prover
def test_not_reads_a_grammars_phrases(prover):
    rules = '%include "cky"\ngoal: goal += phrase(_, 0, K) * final(N) if not phrase(_, K, N).'
    assert parser(rules, BRACKETS, **prover).parse("a a a").value == 2


def test_a_pruned_relation_under_not_is_not_exact():
    rules = "p(1) += 0.5. p(2) += 0.4. q(X) += p(X) * position(0). goal += position(0) if not q(2). goal += q(3)."
    assert not parser(rules, semiring="boolean").parse().parsed
    result = parser(rules, semiring="boolean", beam=1).parse()
    assert (result.parsed, result.exact) == (True, False)


@pytest.mark.slow_for(name=["top-down"], prover=[PROVERS["agenda"]])
@pytest.mark.parametrize("prover", [{"engine": "python"}, {"engine": "native", "schedule": "agenda"}])
@pytest.mark.parametrize("name", ["top-down", "shift-reduce"])
def test_the_stack_parsers_agree_with_cky(name, prover):
    grammar = Grammar.from_string("S -> 'a' S S [0.3] | 'a' S [0.2] | B [0.5]\nB -> 'a' [0.6] | 'b' 'a' [0.4]")
    for sentence in "a", "a b a", "a a a a a", "b":
        ours = Parser(grammar, rules=name, semiring="inside", rule_counts=True, **prover).parse(sentence)
        theirs = Parser(grammar, semiring="inside", rule_counts=True, engine="python").parse(sentence)
        assert ours.value == pytest.approx(theirs.value)
        assert ours.rule_counts == pytest.approx(theirs.rule_counts)


def test_check_knows_which_rules_may_never_end():
    found = {name: growing_rules(Plan.load(name)) for name in ("top-down", "shift-reduce", "ccg", "cky")}
    assert "predict" in found["top-down"]
    assert "reduced" in found["shift-reduce"]
    assert found["ccg"] == found["cky"] == []
    assert (
        "limit of 500 items" in Parser(BRACKETS, rules="top-down", semiring="inside", max_items=500).parse("a").reason
    )


def test_lists_are_shown_as_they_are_written():
    rules = 'body(A, B) += production(A, B). body("T", ["a" | "b"]). body("U", [[], ["c"]]).'
    answers = parser(rules, BRACKETS, query="body(A, [X | Y])").parse().answers
    bodies = '"S", ["S", "S"]', '"S", [word("a")]', '"T", ["a" | "b"]', '"U", [[], ["c"]]'
    assert set(answers) == {f"body({body})" for body in bodies}


def test_error_correcting_finds_the_fewest_errors():
    made = Parser(Grammar.from_string("S -> 'a' 'b' 'c' [1]"), rules="error-correcting", params={"wrong": 0.1})
    values = [made.parse(sentence).value for sentence in ("a b c", "a x c", "a c", "a b b c")]
    assert values == pytest.approx([1, 0.1, 1e-4, 1e-5])


@on_every_prover
def test_a_file_may_take_an_inputs_name(prover):
    rules = """
        %facts end(State)
        start("p"). final("q") += 0.5. next("p", "a", "q"). next("q", "a", "q") += 0.5.
        at(Q, 0) += start(Q).
        at(R, J) += at(Q, I) * next(Q, W, R) * word(W, I, J).
        goal += at(Q, J) * final(Q) * end(Q) if not word(_, J, _).
    """
    made = parser(rules, semiring="inside", facts=[Facts.from_string('end("q") += 3.')], fact_counts=True, **prover)
    result = made.parse("a a")
    assert result.value == pytest.approx(0.75)
    assert result.fact_counts['final("q")'] == pytest.approx(1)


def test_an_include_does_not_lose_its_input_by_a_slip():
    with pytest.raises(DeduceError, match="cky reads the input lexical, which this would hide"):
        Rules.from_string('%include "cky"\nlexical("N", "dog").')


@pytest.mark.parametrize("engine", ["python", pytest.param("native", marks=pytest.mark.slow)])
def test_a_semiring_sees_rules_facts_and_entries(engine):
    def weight(w, source):
        amounts = {("bonus", "S", 2): 10.0, ("extra", 1): 100.0, None: 0.0}
        return w, w * (float(len(source.body)) if hasattr(source, "body") else amounts.get(source, 0.0))

    expectation = Semiring(
        zero=(0.0, 0.0),
        one=(1.0, 0.0),
        plus=lambda a, b: (a[0] + b[0], a[1] + b[1]),
        times=lambda a, b: (a[0] * b[0], a[0] * b[1] + a[1] * b[0]),
        weight=weight,
    )
    rules = """
        %include "cky"
        %array extra(Kind)
        bonus("S", 2) += 1.
        goal: goal += phrase(S, 0, N) * final(N) * bonus(S, _) * extra(1) * 1.
    """
    result = parser(rules, BRACKETS, semiring=expectation, engine=engine).parse("a a a", arrays={"extra": np.zeros(2)})
    assert result.value[1] / result.value[0] == pytest.approx(2 * 2 + 3 * 1 + 110)
    assert result.engine == engine


def test_verify_takes_parameters_and_sees_a_divided_rule_as_one():
    band = "%param w = 9\np(I, J) += word(_, I, J).\np(I, J) += p(I, K) * p(K, J) if {}.\ngoal += p(0, N) * final(N)."
    ours, theirs = (Rules.from_string(band.format(test)) for test in ("abs(I - J) != w", "J - I != 3"))
    assert verify(ours, against=theirs, params={"w": 3}, trials=20)
    assert "--param w=2" in str(verify(ours, against=theirs, params={"w": 2}, trials=20))


def test_arithmetic_is_typeset_as_written():
    latex = Rules.from_string("p(2 * I + 1, [X]) += q(I, X) if abs(I - 3) < 2.").latex()
    assert r"(2 \cdot I + \textrm{1}, [X])" in latex
    assert r"\textrm{abs}(I - \textrm{3}) < \textrm{2}" in latex
