"""What writers of Dyna and Prolog expect of a rule file: % comments, and one name with several arities."""

import numpy as np
import pytest

from deduce import DeduceError, Distribution, Parser
from deduce.rules.plan import Plan

OWLS = """\
rw("S", "N", "V") += 0.5.  rw("N", "owls") += 0.25.  rw("V", "hunt").
p(W, I, J) += word(W, I, J).
p(X, I, K) += rw(X, Y) * p(Y, I, K).
p(X, I, K) += rw(X, Y, Z) * p(Y, I, J) * p(Z, J, K).
p(X) += p(X, 0, N) * final(N).
goal += p("S").
%tree p(Label, I, J)
"""


@pytest.fixture
def run(tmp_path):
    def parse(rules, sentence="", facts=None, **options):
        (tmp_path / "r.rules").write_text(rules)
        if facts:
            (tmp_path / "r.facts").write_text(facts)
            options["facts"] = [tmp_path / "r.facts"]
        return Parser(None, rules=tmp_path / "r.rules", engine="python", **options).parse(sentence)

    return parse


def complaint(rules):
    with pytest.raises(DeduceError) as caught:
        Plan.from_string(rules, "r.rules")
    return str(caught.value)


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        ("% the weight of one coin\ngoal += 0.5.", 0.5),
        ("%one coin\n%%%%\n%\ngoal += 0.5. % it's \"fair\ngoal += 0.25.% too\n%", 0.75),
        ("%treebank weights\n% tree building (all of it)\n%%tree p(A)\ngoal += 0.5.", 0.5),
        ("%goal += 0.1.\n%p(1).\n% see p(X).\n%scan: p(X) += q(X).\ngoal += 0.5.", 0.5),
        ("%facts\np(1) += 0.5.\n%facts\np(2).\ngoal += p(_).", 1.5),
        ("%facts\np(X)\ngoal += 0.5 if not p(1).", 0.5),
        ("goal += 0.5 % a half\n * 0.5 %% again\n.", 0.25),
        ("goal += 50% * 50 % * 50 %. % percentages", 0.125),
        ('p("50% #"). goal += 50 % if p("50% #").', 0.5),
    ],
)
def test_percent_opens_a_comment(run, rules, value):
    assert run(rules, semiring="inside").value == pytest.approx(value)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("%tre p(A)", "did you mean %tree?"),
        ("%trees p(A). % labels", "did you mean %tree?"),
        ("%Tree p(A)", "did you mean %tree?"),
        ("%tree: p(A)", "did you mean %tree?"),
        ("% tree p(A)", "did you mean %tree?"),
        ("%fact q(A, B)", "did you mean %facts?"),
        ("%arary q(A, B)", "did you mean %array?"),
        ("%input q(A)", "the directives are"),
        ("%import cky", 'write %include "cky"'),
        ("%parm width = 8", "did you mean %param?"),
    ],
)
def test_a_misspelt_directive_is_no_comment(line, hint):
    message = complaint(f"p(1).\n{line}\ngoal += p(1).")
    assert message.startswith("r.rules:2:1: error: unknown directive %")
    assert hint in message


def test_one_name_with_two_arities_is_two_relations(run):
    result = run(OWLS, "owls hunt")
    assert (result.value, result.tree.label, result.tree.leaves()) == (0.125, "S", ["owls", "hunt"])
    assert run(OWLS, "owls hunt", semiring="counting").value == 1
    assert run(OWLS, "owls hunt", query="p(X)").answers == {'p("S")': 0.125}
    assert run(OWLS, "owls hunt", query='rw(X, "hunt")').answers == {'rw("V", "hunt")': 1}


def test_they_share_no_facts_no_kinds_and_no_negation(run):
    facts = "".join(f'f({n}) += 0.5. f("a", {n}) += 0.25.\n' for n in range(10))
    rules = """
        %facts w(A)
        %facts w(A, B)
        f(N) += w(N).  f(A, N) += w(A, N).
        goal += f(N) * f("a", N) * t(f(_)) if not w(N), not w("b", N).
        t(f("x")).
    """
    found = run(rules, facts=facts + 'w(1) += 0.5. w("b", 2) += 0.5.', semiring="inside")
    assert found.value == pytest.approx(8 * 0.125)


def test_the_sweep_keeps_them_apart(tmp_path):
    rules = """
        %array emit(Start, Tag)
        path(T, J) += path(I) * emit(I, T) if J = I + 1.
        path(0).
        path(J) += path(_, J).
        goal += path(N) * final(N).
    """
    (tmp_path / "r.rules").write_text(rules)
    emit = np.log([[1.0, 2.0], [3.0, 4.0]])
    found = Distribution(tmp_path / "r.rules", {"emit": emit}, lengths=2)
    assert found.log_partition == pytest.approx(np.log(21))
    assert found.marginals["emit"] == pytest.approx(np.array([[1 / 3, 2 / 3], [3 / 7, 4 / 7]]))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("goal += p(_, 0).", "8:9: error: p takes 1 or 3 arguments, not 2"),
        ('rw("N") += 0.5.', "8:1: error: rw takes 2 or 3 arguments, not 1"),
        ("p(X, K) += rw(X, Y) * p(Y, K).", "8:1: error: p takes 1 or 3 arguments, not 2"),
        ("goal += q(1).  q(1).  q(1, 2).", "8:23: error: q takes 1 argument, not 2"),
        ("goal += rww(_, _).", "did you mean rw?"),
        ("%tree p(A, I)", "8:7: error: p takes 1 or 3 arguments, not 2"),
        ("word(1).  goal += word(1).", "hides the input"),
    ],
)
def test_a_slip_in_an_arity_is_still_an_error(rule, message):
    assert message in complaint(OWLS + rule)
