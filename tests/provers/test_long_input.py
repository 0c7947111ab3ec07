"""Long input, where the agenda looks one word ahead and one behind."""

import pytest
from forest.test_random_forests import draws, near
from hypothesis import given
from random_grammars import examples

from deduce import Grammar, Lattice, Parser, Rules
from deduce.api import engines

SYSTEMS = ["cky", "bottom-up", "earley", "earley-fast", "left-corner"]
LISTS = {"left": "Items -> Items ',' Value | Value", "right": "Items -> Value ',' Items | Value"}


def nested_lists(lean):
    return Grammar.from_string(f"Value -> '[' Items ']' | '[' ']' | 'x'\n{LISTS[lean]}")


def long_list(size):
    return ["[", *["x", ",", "[", "x", ",", "x", "]", ","] * size, "x", "]"]


@pytest.mark.parametrize("lean", LISTS)
@pytest.mark.parametrize("rules", ["cky", "earley-fast"])
def test_a_list_takes_items_in_proportion_to_its_length(rules, lean):
    parser = Parser(nested_lists(lean), rules=rules, engine="native")
    short, long = parser.parse(long_list(200)), parser.parse(long_list(800))
    assert long.stats.items < 4.1 * short.stats.items
    assert (long.storage, long.exact, long.advice) == ("hashed", True, None)
    assert long.tree.leaves() == long_list(800)
    assert "mostly empty" in long.why_no_sweep


def tagger(tags):
    """Each tag may follow any, so each word has many items, and without lookahead each span has."""
    names = [f"T{k}" for k in range(tags)]
    steps = [f"{a} -> 'x' {b}" for a in names for b in names]
    return Grammar.from_string("\n".join([*steps, *(f"{a} -> 'x'" for a in names)]))


def test_many_items_over_few_spans_stay_on_the_agenda():
    result = Parser(tagger(12), rules="earley-fast", engine="native").parse(["x"] * 1001)
    assert result.stats.items > 1001**2 / 16
    assert (result.parsed, result.why_no_sweep) == (True, "the input is long, and its chart is mostly empty")


def test_the_agenda_looks_ahead_at_a_shorter_input_that_a_sweep_gives_up(monkeypatch):
    monkeypatch.setattr("deduce.provers.sweep.rows.runs._MOST_CHUNKS", 1 << 16)
    result = Parser(tagger(12), rules="earley-fast", engine="native").parse(["x"] * 200)
    assert (result.parsed, result.storage) == (True, "hashed")
    assert result.stats.items < 200 * 200


def test_a_large_grammar_has_the_first_try_on_a_shorter_input():
    parser = Parser(tagger(12), engine="native")
    assert parser.parse(["x"] * 400).why_no_sweep == "the input is long, and its chart is mostly empty"
    assert Parser(tagger(2), engine="native").parse(["x"] * 400).storage == "rows"


def test_such_an_input_still_shows_the_items_that_are_in_no_parse(monkeypatch):
    monkeypatch.setattr(engines, "_MUCH_FOR_A_SWEEP", 0)
    parser, words = Parser(nested_lists("left"), engine="native"), long_list(30)
    assert parser.parse(words).storage == "hashed"
    forest = parser.forest(words)
    assert forest.marginals()
    assert 'phrase("Items", 3, 8)' in forest.items()
    assert [piece.leaves() for piece in parser.parse(words[1:-1]).pieces] == [words[1:-1]]


def test_a_full_chart_is_swept_and_the_result_names_rules_that_predict(caplog):
    grammar, words = Grammar.from_string("S -> 'x' L 'x'\nL -> L 'x' | 'x'"), ["x"] * 1100
    result = Parser(grammar, engine="native").parse(words)
    assert (result.parsed, result.storage) == (True, "rows")
    assert "earley-fast" in result.advice
    assert result.advice in caplog.text
    advised = Parser(grammar, rules="earley-fast", engine="native").parse(words)
    assert advised.stats.items < 8 * len(words)
    assert (advised.tree, advised.advice) == (result.tree, None)


def test_a_query_still_gets_the_items_that_the_goal_cannot_need():
    result = Parser(nested_lists("left"), query='phrase("Items", 3, J)', engine="native").parse(long_list(130))
    assert len(result.answers) == 2 * 130


def test_a_side_condition_may_rest_on_an_item_that_is_in_no_parse(tmp_path):
    rules = tmp_path / "witness.rules"
    rules.write_text("""
        p(A, I, J) += lexical(A, W) * word(W, I, J).
        p(A, I, J) += binary(A, B, C) * p(B, I, K) * p(C, K, J).
        seen(I) if p("Odd", I, _).
        goal += start(S) * p(S, 0, N) * final(N) if seen(0).
    """)
    grammar = Grammar.from_string("S -> Open Rest\nRest -> X Rest | 'end'\nX -> 'x'\nOpen -> 'go'\nOdd -> Open X")
    assert Parser(grammar, rules=rules, engine="native", schedule="agenda").parse(["go", *["x"] * 1100, "end"]).parsed


@pytest.mark.slow
@pytest.mark.parametrize("rules", SYSTEMS)
@draws(25)
@given(example=examples())
def test_looking_ahead_changes_no_answer(rules, example):
    def answers(**options):
        parser = Parser(Grammar.from_string(example.text), rules=rules, **options)
        counter = Parser(parser.grammar, rules=rules, semiring="counting", **options)
        return parser.parse(example.sentence), counter.parse(example.sentence).value

    expected, count = answers(engine="python")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engines, "_LONG_INPUT", -1)
        found, found_count = answers(engine="native", schedule="agenda")
    assert (found.parsed, found.tree, found_count) == (expected.parsed, expected.tree, count)
    assert found.log_value == near(expected.log_value)
    assert found.stats.items <= expected.stats.items


def test_large_tables_that_would_be_mostly_empty_leave_the_input_to_the_agenda():
    words, options = sorted("abcd" * 9), {"rules": "lcfrs", "facts": ["lcfrs"], "engine": "native"}
    found, swept = (Parser(None, **options, schedule=schedule).parse(words) for schedule in ("auto", "sweep"))
    assert (found.storage, found.why_no_sweep) == ("hashed", "its tables would be large, and mostly empty")
    assert (swept.storage, swept.tree, swept.stats.items) == ("tables", found.tree, found.stats.items)


def test_large_tables_that_are_full_are_swept():
    result = Parser(None, rules="eisner", engine="native", semiring="inside").parse(["x"] * 300)
    assert (result.parsed, result.storage, result.why_no_sweep) == (True, "tables", None)


@pytest.mark.parametrize(
    ("step", "given"),
    [
        ("word(_, I, J)", Lattice.from_arcs([(k, k + 1, "x") for k in range(9000)])),
        ("word(_, K, J) * 1/9 if I <= K, J - I <= 30", ["x"] * 9000),
    ],
    ids=["arcs", "a wide band"],
)
def test_a_sweep_that_takes_linear_time_gives_the_agenda_no_try(monkeypatch, step, given):
    monkeypatch.delattr(engines.Engines, "_on_compiled_agenda")
    rules = Rules.from_string(f"at(0).\nat(J) += at(I) * {step}.\ngoal += at(N) * final(N).")
    result = Parser(None, rules=rules, semiring="inside", engine="native").parse(given)
    assert (result.parsed, result.storage) == (True, "tables")


@pytest.mark.parametrize("schedule", ["sweep", "agenda"])
@pytest.mark.parametrize("forks", [0, 30, 31, 40])
def test_a_count_is_exact_whether_or_not_one_word_has_more_paths_than_a_modulus(schedule, forks):
    empty = [(k, k + 1, None) for k in range(forks) for _ in range(2)]
    lattice = Lattice.from_arcs([*empty, *((k, k + 1, word) for k in range(forks, forks + 90) for word in "abc")])
    rules = Rules.from_string("at(0).\nat(J) += at(I) * word(_, I, J).\ngoal += at(N) * final(N).")
    parser = Parser(None, rules=rules, semiring="counting", engine="native", schedule=schedule)
    assert parser.parse(lattice).value == 2**forks * 3**90
