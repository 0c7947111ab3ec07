"""Arrays given to a Parser, and on the command line."""

import json
import math
import re

import numpy as np
import pytest
from array_oracle import example, listed
from in_process import run

from deduce import DeduceError, Grammar, Lattice, Parser

GRAMMAR = "S -> S S [0.25] | 'a' [0.25] | 'b' [0.25] | 'c' [0.25]"
MASKED = """
%array allowed(Start, End)
%tree phrase(Label, Start, End)
phrase(A, I, J) += lexical(A, W) * word(W, I, J).
phrase(A, I, J) += binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J) * allowed(I, J).
goal += start(S) * phrase(S, 0, N) * final(N).
"""
LEFT, RIGHT = "(S (S (S a) (S b)) (S c))", "(S (S a) (S (S b) (S c)))"
OPEN = np.ones((4, 4), bool)
both_engines = pytest.mark.parametrize("engine", ["python", "native"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "masked.rules").write_text(MASKED)
    (tmp_path / "abc.pcfg").write_text(GRAMMAR)


def parser(**options):
    return Parser(Grammar.from_string(GRAMMAR), rules="masked.rules", **options)


def but(start, end, value=False, array=OPEN):
    (array := array.copy())[start, end] = value
    return {"allowed": array}


def first_input(system):
    arrays, lengths = example(system)
    own = {name: array if name == "move" else array[0] for name, array in arrays.items()}
    return own, lengths[0], listed(system, arrays, lengths[:1])[0]


@both_engines
def test_a_mask_closes_spans(engine):
    masked = parser(engine=engine)
    results = [masked.parse("a b c", arrays=but(*span)) for span in ((0, 2), (1, 3), (0, 3))]
    assert [result.tree and str(result.tree) for result in results] == [RIGHT, LEFT, None]
    assert results[0].value == pytest.approx(0.25**5)
    assert results[0].schedule == {"python": "agenda", "native": "sweep"}[engine]
    assert results[2].reason != (short := masked.parse("a b c a", arrays={"allowed": OPEN})).reason
    assert not short.parsed and "allowed is one position short for the length 4" in short.reason


@both_engines
def test_a_mask_that_is_a_factor_is_counted(engine):
    counts = parser(engine=engine, fact_counts=True).parse("a b c", arrays={"allowed": OPEN}).fact_counts
    assert counts == pytest.approx({"allowed(0, 2)": 0.5, "allowed(0, 3)": 1, "allowed(1, 3)": 0.5})


@pytest.mark.slow_for(engine=["native"])
@both_engines
def test_masks_give_the_marginals_of_tags_and_arcs(engine):
    arrays = {"emit": np.array([[True, False], [True, True]]), "move": np.log([[0.75, 0.25], [0.5, 0.5]])}
    tags = Parser(None, rules="chain", marginals=True, engine=engine).parse(arrays=arrays, length=2).tag_marginals
    assert tags == pytest.approx({("0", 0, 1): 1, ("0", 1, 2): 0.75, ("1", 1, 2): 0.25})
    trees = Parser(None, rules="dependencies", marginals=True, engine=engine)
    assert list(trees.parse(arrays={"arc": OPEN}, length=2).arc_marginals.values()) == pytest.approx([0.5] * 4)


@both_engines
def test_a_forest_is_that_of_the_arrays_as_they_were(engine):
    allowed = OPEN.copy()
    forest = parser(engine=engine).forest("a b c", arrays={"allowed": allowed})
    allowed[0, 2] = False
    assert forest.entropy() == pytest.approx(1)


@both_engines
@pytest.mark.parametrize("semiring", ["viterbi", "inside"])
def test_a_row_of_the_least_double_is_not_taken_for_no_parse(engine, semiring):
    scores = np.full((4, 4), np.finfo(float).min)
    result = parser(engine=engine, semiring=semiring).parse("a b c", arrays={"allowed": scores})
    assert not result.exact and "past the range" in result.reason


def test_a_closed_span_has_no_items_to_extend():
    words, left_branching = ["a", "b", "c", "a", "b", "c"], np.zeros((7, 7), bool)
    left_branching[0] = True
    whole, masked = (
        parser(engine="native").parse(words, arrays={"allowed": m}) for m in (np.ones((7, 7), bool), left_branching)
    )
    assert (whole.stats.items, masked.stats.items, masked.schedule) == (1 + 21, 1 + 6 + 5, "sweep")


def test_a_closed_span_skips_its_loops(tmp_path):
    (tmp_path / "tested.rules").write_text("""
        %array allowed(Start, End)
        span(I, J) += word(_, I, J).
        span(I, J) += span(I, K) * span(K, J) if allowed(I, J).
        goal += span(0, N) * final(N).
    """)
    loops = run("check", "tested.rules", "--loops").stdout
    assert re.search(r"(?m)^( +)if %?allowed\(I, J\):\n(\1 .*\n)*\1 +for K from", loops)


@both_engines
def test_scores_weigh_trees_and_posteriors(engine):
    scores = but(0, 2, math.log(3), np.triu(np.zeros((4, 4))) + np.tril(np.full((4, 4), np.nan), 1))
    result = parser(engine=engine, kbest=3, marginals=True).parse("a b c", arrays=scores)
    assert [str(tree) for _, tree in result.kbest] == [LEFT, RIGHT]
    assert (result.value, result.marginals["S", 0, 2]) == pytest.approx((3 * 0.25**5, 0.75))
    with pytest.raises(DeduceError, match=r"allowed\[1, 3\] is nan, and a proof of the goal uses it"):
        parser(engine=engine).parse("a b c", arrays=but(1, 3, np.nan, scores["allowed"]))


@pytest.mark.parametrize("system", ["chain", "alignment"])
@both_engines
def test_each_semiring_reads_an_array(system, engine):
    arrays, length, one = first_input(system)
    values = {"viterbi": math.exp(one.max), "max-plus": one.max, "min-plus": one.scores.min()}
    values |= (
        {"inside": math.exp(one.log_partition), "counting": one.count, "boolean": True} if system == "chain" else {}
    )
    for semiring, value in values.items():
        result = Parser(None, rules=system, semiring=semiring, engine=engine).parse(arrays=arrays, length=length)
        assert result.value == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize(
    ("words", "given", "message"),
    [
        ("a b c", {}, r"allowed\(Start, End\) is missing"),
        ("a b c", {"arrays": OPEN}, "the arrays by name"),
        ("a b c", {"arrays": {"allowed": OPEN[None]}}, "no batch axis.*Distribution takes a batch"),
        ("a b c", {"arrays": {"allowed": OPEN * 1}}, "holds integers"),
        ("a b c", {"arrays": {"allowed": OPEN}, "length": 2}, "given as 2, but there are 3 words"),
        ("a b c", {"arrays": {"allowed": OPEN}, "length": np.array([3, 3])}, "there are 3 words"),
        ("a b c a b", {"arrays": {"allowed": OPEN}}, r"length 5 is greater than .* allowed of shape \(4, 4\)"),
        (Lattice.from_string("0 1 a\n1\n"), {"arrays": {"allowed": OPEN}}, "lattice.* takes no arrays"),
    ],
)
def test_arrays_that_do_not_fit_the_sentence_are_refused(words, given, message):
    with pytest.raises(DeduceError, match=message):
        parser().parse(words, **given)


def test_rules_with_trees_and_no_words_say_that_there_is_no_proof(tmp_path):
    (tmp_path / "own.rules").write_text(
        "%array x(I, J)\n%tree p(I, J)\np(I, J) += x(I, J).\ngoal += p(0, N) * final(N)."
    )
    result = Parser(None, rules="own.rules", engine="python").parse(arrays={"x": but(0, 3)["allowed"]}, length=3)
    assert result.reason == "goal has no proof"


def test_the_command_gives_the_arrays_to_every_sentence():
    np.savez_compressed("mask.npz", **but(1, 3))
    done = run("parse", "abc.pcfg", "a b c", "a b", "--rules=masked.rules", "--arrays=mask.npz", "--format=brackets")
    assert done.stdout.splitlines() == [LEFT, "(S (S a) (S b))"]


@pytest.mark.parametrize(("system", "length"), [("chain", "4"), ("alignment", "3,4")])
@pytest.mark.parametrize("schedule", ["sweep", "agenda"])
def test_the_command_runs_arrays_with_a_length(system, length, schedule):
    arrays, _, one = first_input(system)
    np.savez("scores.npz", **arrays)
    done = run("run", system, "--arrays=scores.npz", "--length", length, "--schedule", schedule, "--format=json")
    result = json.loads(done.stdout)
    assert (result["log_value"], result["schedule"]) == (pytest.approx(one.max), schedule)


def test_a_config_names_the_arrays_and_the_length(tmp_path):
    arrays, _, one = first_input("chain")
    (tmp_path / "job").mkdir()
    np.savez("job/scores.npz", **arrays)
    (tmp_path / "job" / "my.toml").write_text('arrays = "scores.npz"\nlength = 4\nformat = "json"')
    assert json.loads(run("run", "chain", "--config=job/my.toml").stdout)["log_value"] == pytest.approx(one.max)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--length 4", "emit(Start, Tag) is missing"),
        ("--arrays scores.npz", "never guessed"),
        ("--arrays scores.npz --length four", "length"),
        ("--arrays scores.npz --length 4,4", "length"),
        ("--arrays scores.npz --length 9", "greater than every position axis"),
        ("--arrays scores.npz --length 4 --schedule sweep --engine python", "cannot sweep"),
        ("--arrays scores.npz --length 4 --schedule sweep --priority fifo", "needs an agenda"),
        ("--arrays absent.npz --length 4", "absent.npz"),
        *((f"--arrays {name} --length 4", "numpy.savez") for name in ("abc.pcfg", "one.npy", "cut.npz", "objects.npz")),
    ],
)
def test_the_command_names_a_mistake(tmp_path, arguments, message):
    np.savez("scores.npz", **first_input("chain")[0])
    np.savez("objects.npz", emit=np.array([{}]))
    np.save("one.npy", OPEN)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "scores.npz").read_bytes()[:-30])
    assert message in run("run", "chain", *arguments.split()).error
