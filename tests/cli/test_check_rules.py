"""`deduce check` on deduction systems."""

import pytest
from in_process import run

from deduce.rules.detection import holds_rules
from deduce.rules.plan import Plan
from deduce.schedule.report import rules_report
from deduce.support.files import shipped

TERNARY = "p(I, J) += word(_, I, J).\nthree: p(I, L) += p(I, J) * p(J, K) * p(K, L).\ngoal += p(0, N) * final(N).\n"


@pytest.mark.parametrize(
    ("rules", "cost", "schedule"),
    [
        ("cky", "time n³ and space n²", "the sweep, from right to left"),
        ("earley", "time n³ and space n²", "the sweep, from left to right"),
        ("earley-fast", "time n³ and space n²", "the sweep, from left to right"),
        ("left-corner", "time n³ and space n²", "the sweep, from left to right"),
        ("eisner", "time n³ and space n²", "the sweep; "),
        ("ccg", "time n³ and space n² in the sentence's length n, for a fixed set of terms", "terms are too many"),
        ("lcfrs", "time n⁶ and space n⁴", "the sweep; "),
        ("hmm", "time n and space n ", "the sweep; "),
        ("edit-distance", "time n² and space n²", "the sweep; "),
        ("chain", "time n and space n ", "the sweep; "),
        ("semi-markov", "time n and space n ", "the sweep; "),
        ("spans", "time n³ and space n²", "the sweep; "),
        ("dependencies", "time n³ and space n²", "the sweep; "),
        ("siblings", "time n³ and space n²", "the sweep; "),
        ("dense-pcfg", "time n³ and space n²", "the sweep; "),
        ("alignment", "time n² and space n²", "the sweep; "),
    ],
)
def test_the_report_gives_the_cost_and_the_schedule(rules, cost, schedule):
    costs, schedules = rules_report(Plan.load(rules)).split("\n\n")[1].splitlines()[:2]
    assert costs.startswith(cost)
    assert schedule in schedules


def test_a_rule_is_split_by_the_sizes_of_its_labels():
    assert "time n³m² + n²m³ and space n²m + m³, with combine split" in rules_report(Plan.load("dense-pcfg"))


@pytest.mark.parametrize(
    ("culprit", "cause"),
    [
        ("p(I, J) += p(I, J) * p(I, J)", "its cycle is not linear"),
        ("p(I, J) += p(J, I) * x(I, J) * p(0, J)", "no order of positions"),
        ("far(J) += far(K) if J = K + 1. far(0). goal += far(_)", "nothing bounds"),
        ("t(f(I), J) += x(I, J). p(I, J) += t(f(I), J)", "term"),
    ],
)
def test_the_report_names_the_rule_that_has_no_sweep(tmp_path, culprit, cause):
    rules = f'%array x(A, B)\np(I, J) += x(I, J). named(g("a")).\nculprit: {culprit}.\ngoal += p(0, N) * final(N).'
    (tmp_path / "own.rules").write_text(rules)
    schedule = run("check", tmp_path / "own.rules").stdout.splitlines()[-1]
    assert (
        schedule.startswith("schedule: the agenda; it cannot be swept") and "culprit" in schedule and cause in schedule
    )
    assert cause in run("check", tmp_path / "own.rules", "--loops").error


def test_the_loops_are_printed_with_the_names_in_the_rules():
    forward, backward = run("check", "alignment", "--loops").stdout.split("# The backward pass")
    assert "# delete\n" in forward and "aligned(I', J') += " in forward and "drop(I' - 1)" in forward
    assert "outside aligned(" in backward


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("%array x(A)\n%array x(B)\ngoal += x(_).", "2:8: error: the name x is taken"),
        ("%array goal(A)\ngoal += final(_).", "the name goal is taken"),
        ("%array x(5)\ngoal += x(_).", "an axis takes a name, not a size"),
        ("%array x(A)\nx(1) += 2.\ngoal += x(_).", "x is an array, so no rule or fact may define it"),
        ("%array x(A)\ngoal += x(_, _).", "x takes 1 argument, not 2"),
        ('%array x(A)\ngoal += x("noun").', "x needs a number"),
        ("%array x(A)\ngoal += x(N) * final(N, N).", "reaches both ends"),
        ("%array x(A)\ngoal += x(I) * position(I) * final(_, _).", "reaches neither end"),
    ],
)
def test_a_misused_array_is_reported(tmp_path, rules, message):
    (tmp_path / "own.rules").write_text(rules)
    assert message in run("check", tmp_path / "own.rules").error


def test_the_report_shows_a_split_and_what_is_unused(deduce):
    done = deduce("check", "my.txt", files={"my.txt": TERNARY + "spare(I) += position(I)."})
    assert "three is split, which takes it from n⁴ to n³:\n  %three_1(I, K) += p(I, J) * p(J, K).\n" in done.stdout
    assert "unused, since the goal does not need it: spare\n" in done.stdout


def test_the_plan_and_the_source_are_printed(deduce):
    assert "  combine: phrase(A, I, J) += binary(A, B, C) *" in deduce("check", "cky", "--plan").stdout
    source = deduce("check", "cky", "--source").stdout
    assert "def " in source
    compile(source, "source", "exec")
    assert deduce("check", "english", "--plan").returncode == 2


@pytest.mark.parametrize(
    ("name", "text", "is_rules"),
    [
        ("my.pcfg", TERNARY, True),
        ("my.txt", "goal\n  += final(_).", True),
        ("my.txt", "goal if final(3).", True),
        ("my.rules", "", True),
        ("my.rules", "# S -> NP VP\n", True),
        ("my.rules", "p(I, J) :- word(_, I, J)", True),
        ("my.rules", "S -> NP VP [1]\nNP -> '+=' [1]", False),
        ("my.rules", "goal -> f(x) 'if'\nf(x) -> 'a'", False),
        ("my.rules", "ASSIGN\t+=\t0.5\nIN\tif\t0.5\n", False),
    ],
)
def test_rules_are_told_from_a_grammar_by_content(tmp_path, name, text, is_rules):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert holds_rules(str(tmp_path / name)) is is_rules


def test_shipped_files_are_told_apart():
    assert all(map(holds_rules, shipped(".rules")))
    assert not any(map(holds_rules, shipped(".pcfg")))


def test_no_wild_grammar_is_taken_for_rules(corpora):
    paths = [path for path in (corpora / "wild").glob("*/*") if path.is_file()]
    assert any(".rules" in path.suffixes for path in paths)
    assert [path.name for path in paths if holds_rules(str(path), "latin-1")] == []


def test_mistakes_exit_with_2(deduce):
    done = deduce("check", "my.rules", files={"my.rules": "path(A, B) += road(A, B). road(1, 2)."})
    assert (done.returncode, done.stdout) == (2, "")
    assert "ask for other items with --query" in done.stderr
    assert deduce("check", "my.rules", "--query", "path(1, _)").returncode == 0
    assert "did you mean earley?" in deduce("check", "earlye").stderr
