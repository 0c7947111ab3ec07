"""`deduce verify --against` and `--unique`, on every shipped system and on each kind of input."""

import math
import runpy
from itertools import islice
from pathlib import Path

import manual
import pytest
from programs import STACK_PARSERS

from deduce import DeduceError, Grammar, Parser, verify
from deduce.support.files import shipped
from deduce.verification import Fault

# These may not end on a random grammar, or have their goal in another file.
APART = {*STACK_PARSERS, "error-correcting"}
SYSTEMS = {name: path.read_text(encoding="utf-8") for name, path in shipped(".rules").items() if name not in APART}
# Composition brackets one meaning in several ways, and a deletion and an insertion may come in either order.
AMBIGUOUS = {"affine-alignment", "alignment", "ccg", "edit-distance"}
QUICK = {"trials": 8, "length": 4}

HEADED = """%array arc(Head, Dependent)
leaf:  headed(I, J, J) if position(I), position(J), J = I + 1.
right: headed(I, H, J) += headed(I, H, K) * headed(K, D, J) * arc(H, D).
left:  headed(I, H, J) += headed(I, D, K) * headed(K, H, J) * arc(H, D).
goal += headed(0, H, N) * arc(0, H) * final(N).
"""
LEFT_FIRST = HEADED.replace("headed(K, H, J) * arc(H, D)", "headed(K, H, J) * arc(H, D) if H = J")
STEPS = """%array step(Start)
%array open(Start)
at(0).
go: at(J) += at(I) * step(I) if J = I + 1, open(I).
goal += at(N) * final(N).
"""
PATHS = "%facts road(From, To)\npath(A, B) += road(A, B).\npath(A, C) += {}(A, B) * {}(B, C).\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="mine.rules"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def edited(text, old, new):
    assert old in text
    return saved(text.replace(old, new))


def with_goal_split(name, *weights):
    """Proves the system's own goal once for each weight."""
    return saved(SYSTEMS[name].replace("goal +=", "top +=") + "".join(f"goal += {w} * top.\n" for w in weights))


def value(rules, found, semiring):
    """Runs a counterexample as a user would."""
    grammar = Grammar.from_string(found.grammar) if found.grammar else None
    parser = Parser(grammar, rules=rules, facts=[saved(found.facts, "found.facts")], semiring=semiring, engine="python")
    arrays = {"arrays": found.arrays, "length": found.length} if found.arrays else {}
    return parser.parse(found.sentence.split(), **arrays).value


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
def test_every_system_agrees_with_another_spelling_of_itself(name):
    verdict = verify(with_goal_split(name, 1), against=name, trials=16, length=4)
    assert not verdict.counterexample, verdict
    assert verdict.coverage.longest == 4
    assert verdict.coverage.proved >= 10


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize(
    ("weights", "fault", "semiring", "ratio"),
    [([0.5, 0.5], Fault.COUNTED_TWICE, "counting", 2), ([0.999], Fault.WRONG_WEIGHT, "inside", 0.999)],
    ids=["twice", "lighter"],
)
def test_every_system_is_told_from_a_wrong_one_by_an_input_that_a_parser_bears_out(
    name, weights, fault, semiring, ratio
):
    found = verify(mine := with_goal_split(name, *weights), against=name, **QUICK).counterexample
    assert found.fault is fault
    assert value(mine, found, semiring) == pytest.approx(ratio * value(name, found, semiring), rel=1e-9)
    assert 0 < value(name, found, semiring) < math.inf


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_system_is_searched_for_two_proofs_of_one_structure(name):
    assert bool(verify(name, unique=True, **QUICK).counterexample) == (name in AMBIGUOUS)
    found = verify(mine := with_goal_split(name, 1, 1), unique=True, **QUICK).counterexample
    assert found.fault is Fault.COUNTED_TWICE
    assert value(mine, found, "counting") == 2


def test_a_head_that_takes_its_sides_in_either_order_builds_a_tree_twice():
    for flags in {"unique": True}, {"against": "dependencies"}:
        found = verify(saved(HEADED), **flags).counterexample
        assert (found.fault, found.length) == (Fault.COUNTED_TWICE, 3)
        assert found.structure == ("arc(0, 2)", "arc(2, 1)", "arc(2, 3)")
    assert verify(saved(LEFT_FIRST), against="dependencies", unique=True, trials=8, length=6)


def test_the_fault_is_that_of_the_first_file():
    mine = edited(LEFT_FIRST, "if H = J", "if H = J, H = D + 1")
    missing, extra = verify(mine, against="dependencies"), verify("dependencies", against=mine)
    assert (missing.counterexample.fault, extra.counterexample.fault) == (Fault.INCOMPLETE, Fault.UNSOUND)
    for verdict in missing, extra:
        assert verdict.counterexample.finding == "dependencies builds a structure that mine.rules does not"
        assert verdict.counterexample.length == 3


def test_a_fault_that_needs_two_labels_to_be_alike_is_found():
    found = verify(edited(SYSTEMS["hmm"], "tagged(U, I, J).", "tagged(U, I, J) if T != U."), against="hmm")
    assert 'transition("A", "A")' in found.counterexample.structure


def test_equal_totals_do_not_hide_wrong_trees():
    mine = edited(SYSTEMS["hmm"], "emit:    tagged(T, I, J) += emission(T, W) * word(W, I, J).", "")
    twisted = "tagged(W, I, J) += word(W, I, J).\nsaid(T, I, J) += emission(T, W) * tagged(W, I, J).\n"
    saved(Path(mine).read_text(encoding="utf-8").replace("* tagged", "* said") + twisted)
    assert verify(mine, against="hmm").counterexample.finding.endswith("the same totals, but not the same marginals")


def test_nodes_are_matched_whatever_order_is_inferred_for_their_positions():
    old = 'edit("delete", I, J) += word(_, I, _) * 1/2 if'
    mine = edited(SYSTEMS["edit-distance"], old, 'edit("delete", H, J) += word(_, I, _) * 1/2 if H + 1 = I,')
    assert not verify(mine, against="edit-distance", trials=40, length=3).counterexample


def test_shrinking_keeps_a_difference_that_the_printed_commands_show():
    """With all the weights alike, these two would differ only in their marginals."""
    text = "%facts a(X)\n%facts b(X)\ngoal += a(X) * a(X) * b(X).\n"
    mine, other = edited(text, "a(X) * b(X)", "b(X) * b(X)"), saved(text, "other.rules")
    found = verify(mine, against=other).counterexample
    assert value(mine, found, "inside") != pytest.approx(value(other, found, "inside"))


def test_a_query_stands_in_for_the_goal_of_rules_with_cycles():
    left, right, both = (
        saved(PATHS.format(*body), f"{'-'.join(body)}.rules")
        for body in [("path", "road"), ("road", "path"), ("path", "path")]
    )
    assert verify(left, against=right, unique=True, query="path(X, Y)", trials=20)
    assert verify(both, against=right, query="path(X, Y)").counterexample.fault is Fault.COUNTED_TWICE
    assert len(verify(both, unique=True, query="path(X, Y)").counterexample.structure) == 3


def test_inputs_go_past_every_constant():
    found = verify(edited(STEPS, "open(I)", "open(I), I < 30"), against=saved(STEPS, "other.rules"), trials=8)
    assert (found.counterexample.fault, found.counterexample.length) == (Fault.INCOMPLETE, 31)


def test_a_costly_input_is_cut_down_to_one_structure(monkeypatch):
    monkeypatch.setattr("deduce.verification.shrinking._MOST_WORK", 10_000)
    monkeypatch.setattr("deduce.verification.search.Search._is_needed", lambda *_: False)
    mine = edited(SYSTEMS["dependencies"], "facing(H, D) * arc(H, D)", "facing(H, D) * arc(H, D) if D - H <= 8")
    found = verify(mine, against="dependencies", trials=1).counterexample
    assert (found.arrays["arc"] > -math.inf).sum() == found.length == 10


def test_rules_that_were_not_covered_do_not_pass():
    text = STEPS + "far: at(J) += at(I) * step(I) if J = I + 2, I > 5000.\nspare(I) += at(I).\n"
    verdict = verify(saved(text), against=saved(STEPS, "other.rules"), trials=8)
    assert (bool(verdict), verdict.counterexample, verdict.is_inconclusive) == (False, None, True)
    assert str(verdict).startswith("inconclusive: ")
    assert "passed" not in str(verdict)
    assert str(verdict).splitlines()[2:] == [
        "not covered: lengths past 5,000, the greatest constant in the rules; see --length",
        "not covered: far in mine.rules, which no proof used",
        "not covered: spare, which the goal does not need; see --query",
    ]


def test_rules_without_end_are_reported():
    mine = saved("n(0).\nup: n(J) += n(I) if J = I + 1.\ngoal += final(_) if n(_).\n")
    found = verify(mine, against=saved("goal += final(_).\n", "other.rules")).counterexample
    assert (found.fault, found.finding) == (Fault.ENDLESS, "mine.rules makes items without end, the last from up")


@pytest.mark.slow_for(name=["alignment", "earley"])
@pytest.mark.parametrize("name", ["hmm", "alignment", "earley"])
def test_the_report_can_be_pasted_into_a_shell(deduce, tmp_path, name):
    Path(with_goal_split(name, 1, 1)).rename("it's mine.rules")
    done = deduce("verify", "it's mine.rules", "--against", name)
    assert (done.returncode, done.stderr) == (1, "")
    script = done.stdout.split("\n\n")[1].replace("--semiring", "--engine python --semiring")
    assert [line for line in manual.run(script, tmp_path).splitlines() if "parse" in line] == ["2 parses", "1 parse"]


def test_the_seed_alone_decides_the_report(deduce, monkeypatch):
    mine, reports = edited(SYSTEMS["ccg"], "twice_left:    span(backward(", "twice_left:    span(forward("), set()
    for hashing in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hashing)
        reports.add(deduce("verify", mine, "--against", "ccg", python=[]).stdout)
    assert len(reports) == 1
    assert "twice_left" in reports.pop()


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ("hmm", {"against": "eisner"}, "hmm and eisner cannot take the same input: the first declares %facts emission"),
        ("hmm", {"against": "hnm"}, "did you mean hmm?"),
        ("hmm", {"unique": True, "cnf": True}, "hmm reads none"),
        ("hmm", {"unique": True, "length": -1}, "length must be a whole number"),
        ("cky", {"query": "phrase(A, I, J)"}, "add --against"),
        ("goal += final(-1).\n", {"unique": True, "trials": 1}, "nothing was verified, since mine.rules has no proof"),
    ],
)
def test_a_request_that_could_show_nothing_is_refused(rules, options, message):
    with pytest.raises(DeduceError, match=message):
        verify(rules if rules in SYSTEMS else saved(rules), **options)


def test_the_mutation_benchmark_tells_a_miss_from_a_harmless_edit(monkeypatch):
    benchmark = runpy.run_path(str(manual.ROOT / "benchmarks" / "mutants.py"))
    outcome = benchmark["outcome"]
    for _, edit, text in islice(benchmark["mutants"](SYSTEMS["chain"]), 4):
        assert outcome("chain", saved(text), False, 0) == "caught", edit
    monkeypatch.setitem(outcome.__globals__, "verify", lambda _, **flags: verify("chain", **flags | QUICK))
    assert outcome("chain", saved(text), False, 0) == "survived"
    assert outcome("chain", with_goal_split("chain", 1), False, 0) == "harmless"
