"""Nested terms. One program holds all the cases, so that it is compiled once; a sentence's first word picks one."""

import pytest
from every_prover import PROVERS, CheckedParser

from deduce import DeduceError, Parser
from deduce.rules.plan import Plan

PROGRAM = """
%tree node(Label, Start, End)
t(f("a", "a")) += 2.  t(f("a", "b")) += 3.  t(f("a")) += 5.  t(g(h("b", 1), "b")) += 7.  t("a") += 11.  t(f("a", "b")).
banned(box("a")).

is("same") += t(f(X, X)).
is("arity") += t(f(_)).
is("nested") += t(g(h(X, N), X)) if N < 2.
is("witness") += 13 if t(f("a", _)).
is("unpack") += t(T) if T = f(X, Y), X != Y.
is("pack") += t(T) * t(X) if f(X) = T.
is("differ") += t(T) if T != f("a", "b").
is("absent") += t(X) if not banned(box(X)).
is("occurs") += t(X) if X = f(X).
goal += is(W) * word(W, 0, 1) * final(1).

node(leaf(W), I, J) += word(W, I, J) if word("tree", 0, 1).
node(both(X, at(Y, K)), 0, J) += node(X, 0, K) * node(Y, K, J).
goal += node(both(_, _), 0, N) * final(N).

# Pushes the words before | and pops them after it.
pushed("bottom", 1) if word("mirror", 0, 1).
pushed(on(W, S), J) += pushed(S, I) * word(W, I, J) if W != "|".
popped(S, J) += pushed(S, I) * word("|", I, J).
popped(S, J) += popped(on(W, S), I) * word(W, I, J).
goal += popped("bottom", N) * final(N).

number("zero") if word("forever", 0, 1).
grow: number(s(X)) += number(X).
goal += number("none").
"""


@pytest.fixture(params=["python", "agenda"])
def parser(request, tmp_path):
    (tmp_path / "terms.rules").write_text(PROGRAM, encoding="utf-8")
    return lambda **options: CheckedParser(None, rules=tmp_path / "terms.rules", **PROVERS[request.param], **options)


@pytest.mark.parametrize(
    ("case", "total"),
    [
        ("same", 2),
        ("arity", 5),
        ("nested", 7),
        ("witness", 13),
        ("unpack", 3 + 1),
        ("pack", 5 * 11),
        ("differ", 2 + 5 + 7 + 11),
        ("absent", 2 + 3 + 5 + 7 + 1),
        ("occurs", 0),
    ],
)
def test_terms_match_as_written(parser, case, total):
    assert parser(semiring="inside").parse(case).value == pytest.approx(total)


def test_terms_label_trees(parser):
    tree = parser().parse("tree unheard").tree
    assert str(tree) == "(both[leaf[tree],at[leaf[unheard],1]] (leaf[tree] tree) (leaf[unheard] unheard))"


def test_terms_may_be_very_deep(parser):
    half = [str(number % 7) for number in range(3000)]
    counting = parser(semiring="counting")
    assert counting.parse(["mirror", *half, "|", *half[::-1]]).value == 1
    assert counting.parse(["mirror", *half, "|", *half]).value == 0


@pytest.mark.slow
def test_a_very_deep_term_is_shown_in_part(parser):
    half = ["a"] * 1100  # deeper than Python may recurse
    lines = parser().explain(["mirror", *half, "|", *half], 'popped(on("a", "bottom"), 2201)').splitlines()
    assert lines[0].startswith('popped(on("a", "bottom"), 2201)   0.00 bits')
    assert any("…" in line and "popped" in line for line in lines)


def test_building_terms_for_ever_stops_at_the_limit_and_names_the_rule(parser):
    result = parser(max_items=3000).parse("forever")
    assert (result.parsed, result.exact) == (False, False)
    assert result.reason == "stopped at the limit of 3,000 items, the last from grow; --max-items raises it"


def test_so_does_building_them_before_any_sentence(tmp_path):
    (tmp_path / "my.rules").write_text('n("0"). grow: n(s(X)) += n(X). goal += n("1") * word(_, 0, 1).', "utf-8")
    with pytest.raises(DeduceError, match="limit of 50 items, the last from grow"):
        Parser(None, rules=tmp_path / "my.rules", max_items=50)


def test_rules_that_read_only_a_length_build_them_for_each_input(tmp_path):
    (tmp_path / "my.rules").write_text('n("0"). grow: n(s(X)) += n(X). goal += n("1") * final(_).', encoding="utf-8")
    result = Parser(None, rules=tmp_path / "my.rules", max_items=50).parse("a")
    assert "limit of 50 items, the last from grow" in result.reason


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('goal += t(X) if not t(f(X, _)). t("a").', "must be known in full"),
        ('goal += t(X) if X != f(_). t("a").', "must be known in full"),
        ("goal += t(_). t(f(X)).", "a fact has no variables"),
        ("goal += final(f(X)) * final(X).", "is a position, but f needs a term"),
        ("%tree t(f(X))\ngoal.", "this line takes no terms"),
        ("goal += t(_). t(" + "f(" * 101 + "1" + ")" * 101 + ").", "nested at most 100 deep"),
    ],
    ids=["not", "unequal", "fact", "position", "tree", "depth"],
)
def test_mistakes_with_terms_are_named(rule, message):
    with pytest.raises(DeduceError, match=message):
        Plan.from_string(rule)
