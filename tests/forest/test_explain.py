"""`deduce explain`."""

import re

import pytest

from deduce import DeduceError, Grammar, Parser

GRAMMAR = Grammar.from_string("S -> S 'b' [0.5] | A [0.25] | 'a' [0.25]\nA -> 'a' [0.5] | 'c' [0.5]")
both_engines = pytest.mark.parametrize("engine", ["python", "native"])


def explain(sentence, item="goal", **options):
    return Parser(GRAMMAR, **{"engine": "python"} | options).explain(sentence, item).splitlines()


@both_engines
def test_a_proved_item_shows_its_best_proof_by_rule_name(engine):
    assert explain("a b", engine=engine) == [
        "goal   3.00 bits, by goal",
        '  start("S")   0.00 bits',
        '  phrase("S", 0, 2)   3.00 bits, by combine',
        """    binary("S", "S", "<'b'>")   1.00 bits""",
        '    phrase("S", 0, 1)   2.00 bits, by scan',
        '      lexical("S", "a")   2.00 bits',
        '      word("a", 0, 1)   0.00 bits',
        """    phrase("<'b'>", 1, 2)   0.00 bits, by scan""",
        """      lexical("<'b'>", "b")   0.00 bits""",
        '      word("b", 1, 2)   0.00 bits',
        "  final(2)   0.00 bits",
    ]


@both_engines
def test_an_unproved_item_shows_what_each_rule_lacked(engine):
    lines = explain("a c", 'phrase("S", 0, 2)', engine=engine)
    assert lines[0] == 'phrase("S", 0, 2) was not proved'
    assert [line.partition(":")[0] for line in lines[2::3]] == ["scan", "empty", "unary", "combine"]
    assert [line.strip().partition(", given")[0] for line in lines[3::3]] == [
        "lacks word(W, 0, 2)",
        "has a head that does not match",
        'lacks phrase("A", 0, 2)',
        """lacks phrase("<'b'>", 1, 2)""",
    ]


@both_engines
def test_a_boolean_item_has_no_cost_and_a_side_condition_is_marked(engine):
    options = {"rules": "earley", "engine": engine}
    assert explain("a", 'wanted("A", 0)', **options)[:2] == [
        'wanted("A", 0)   by predict',
        '  if state("<S -> .>", 0, 0)',
    ]
    assert explain("a", 'wanted("A", 1)', **options)[0] == 'wanted("A", 1) was not proved'
    assert explain("a", 'state("<S -> .>", 0, 0)', **options)[-1] == '  if wanted("S", 0)'


def test_a_boolean_item_is_never_its_own_reason(tmp_path):
    rules = """again: ok(I) if echo(I).  echo(I) if ok(I).  first: ok(I) if final(I).  goal if ok(_)."""
    (tmp_path / "my.rules").write_text(rules, encoding="utf-8")
    assert explain("a", "ok(1)", rules=tmp_path / "my.rules") == ["ok(1)   by first", "  if final(1)"]


def test_inputs_and_what_the_grammar_alone_proves_are_explained():
    assert explain("a", 'word("a", 0, 1)') == ['word("a", 0, 1)   0.00 bits']
    assert explain("a", 'word("b", 0, 1)') == ['word("b", 0, 1) is not among the inputs']
    assert explain("a", 'corner("S", "A")', rules="left-corner")[0] == 'corner("S", "A")   by deeper'


def test_a_beam_is_blamed_for_an_item_that_lacks_nothing():
    lines = explain("a b", 'phrase("S", 0, 1)', beam=1)
    assert "  has all that it needs, so a beam must have dropped the item" in lines


def test_a_proof_of_infinite_weight_says_that_none_is_best():
    lines = Parser(Grammar.from_string("S -> S [2] | 'a' [1]"), engine="python").explain("a").splitlines()
    assert lines[2] == '  phrase("S", 0, 1)   -inf bits, by scan'
    assert lines[-1].startswith("a cycle gains weight")


def test_terms_that_do_not_match_are_shown():
    parser = Parser(None, rules="ccg", facts=["ccg"], engine="python")
    text = parser.explain("John loves Mary", 'span("S", 0, 2)')
    assert 'cannot match "S" with forward(forward(X, Z), V)' in text
    assert ", 3, 2)" not in text
    assert "by compose_right" in parser.explain("John loves Mary", 'span(forward("S", "NP"), 0, 2)')


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("phrase(S, 0, 1)", 'it has S; for a string, write "S"'),
        ('phrase("S", _, 1)', "it has _; give its value"),
        ('phrase("s", 0, 1)', "did you mean S?"),
        ('phrase("S", 0)', "did you mean phrase/3?"),
        ('phrse("S", 0, 1)', "did you mean phrase/3?"),
        ('phrase(0, 1, "S")', "argument 3 of phrase is a position"),
        ('phrase(f("S"), 0, 1)', "has f/1"),
        ('phrase("S", 0', "write one item"),
        ("", "write one item"),
    ],
)
def test_a_bad_item_gets_advice(item, message):
    with pytest.raises(DeduceError, match=re.escape(message)):
        explain("a", item)


def test_the_command_takes_a_grammar_or_a_system_that_needs_none(deduce):
    done = deduce("explain", "john-loves-mary", "John sleeps", "--item", 'phrase("NP", 0, 1)')
    assert done.stdout.startswith('phrase("NP", 0, 1)   2.58 bits, by unary\n')
    assert "by step" in deduce("explain", "hmm", "they fish", "--facts", "hmm").stdout
    assert deduce("explain", "john-loves-mary", "John sleeps", "--item", "nothing").returncode == 2


@pytest.mark.parametrize("engine", ["python", "native"])
def test_an_item_that_the_goal_had_no_need_of_is_not_passed_off_as_unprovable(tmp_path, engine):
    rules = "n(0, 0). n(J, L) += n(I, K) * word(_, I, J) if L = K + 2. goal += n(N, 4) * final(N)."
    (tmp_path / "own.rules").write_text(rules)
    text = Parser(None, rules=tmp_path / "own.rules", engine=engine).explain("a a a", "n(3, 6)")
    assert "has all that it needs, but the goal cannot use the item" in text
    assert text.endswith("only those items of n that the goal may need are proved; a --query asks for others")
