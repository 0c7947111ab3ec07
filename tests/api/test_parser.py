import math
from decimal import Decimal

import pytest

from deduce import DeduceError, Grammar, Parser, Tree

CATALAN = Grammar.from_string("S -> S S [0.4] | 'a' [0.6]")
ENGLISH = Grammar.load("english")
AMBIGUOUS = "I saw the man with the telescope in the park"

both_engines = pytest.mark.parametrize("engine", ["python", "native"])


def test_any_category_can_be_the_start():
    grammar = Grammar.from_string("S -> NP 'ran' [1]\nNP -> 'he' [0.25] | N [0.75]\nN -> 'he' [0.5]")
    assert Parser(grammar, start="NP", semiring="inside").parse("he").value == 0.625


def test_normalize_scales_each_category():
    assert Parser(Grammar.from_string("S -> 'a' [3] | 'b' [1]"), normalize=True).parse("a").value == 0.75


@both_engines
def test_an_unknown_word_is_named_and_fails_only_its_sentence(engine):
    parser = Parser(CATALAN, engine=engine)
    result = parser.parse("a blick a wug")
    assert (result.parsed, result.value, result.log_value, result.tree) == (False, 0, -math.inf, None)
    assert result.reason == "unknown words: 'blick', 'wug'"
    assert parser.parse(["a", "a"]).parsed


@both_engines
def test_a_failure_shows_the_fewest_pieces(engine):
    grammar = Grammar.from_string("S -> NP 'ran'\nNP -> 'the' N\nN -> 'dog'")
    assert Parser(grammar, engine=engine).parse("ran the dog dog").reason.endswith("ran [NP the dog] [N dog]")


@pytest.mark.parametrize("priority", ["width", "fifo", "inside"])
@pytest.mark.parametrize("rules", ["cky", "earley"])
def test_a_beam_drops_the_same_items_in_both_engines_and_says_so(rules, priority):
    python, native = (
        Parser(ENGLISH, rules=rules, priority=priority, beam=6, engine=engine, semiring="inside").parse(AMBIGUOUS)
        for engine in ("python", "native")
    )
    assert python.stats.pruned > 0
    assert not python.exact
    assert (python.stats.pops, python.stats.pushes, python.stats.pruned, python.reason) == (
        native.stats.pops,
        native.stats.pushes,
        native.stats.pruned,
        native.reason,
    )
    assert python.log_value == pytest.approx(native.log_value)


def test_a_beam_that_drops_nothing_is_exact():
    assert Parser(ENGLISH, beam=10_000).parse(AMBIGUOUS).exact


def test_best_first_stops_early_under_viterbi():
    pops = {p: Parser(ENGLISH, priority=p).parse(AMBIGUOUS).stats.pops for p in ("inside", "width")}
    assert pops["inside"] < pops["width"]


@both_engines
def test_a_cycle_just_under_weight_one_keeps_its_digits(engine):
    grammar = Grammar.from_string("S -> S [0.99999999999] | 'a' [1e-11]")
    assert Parser(grammar, semiring="inside", engine=engine).parse("a").value == pytest.approx(1, rel=1e-9)


@both_engines
def test_a_cycle_through_a_critical_sum_diverges(engine):
    grammar = Grammar.from_string("S -> S S [0.5] | [0.5] | 'a' [1]")
    assert Parser(grammar, semiring="inside", engine=engine).parse("a").value == math.inf


def test_a_count_may_pass_the_range_of_a_float():
    grammar = Grammar.from_string("S -> S W | W\n" + "\n".join(f"W -> A{k}\nA{k} -> 'a'" for k in range(10)))
    assert Parser(grammar, semiring="counting", engine="native").parse(["a"] * 320).value == 10**320


def test_auto_moves_to_native_code_when_the_job_is_large():
    parser = Parser(CATALAN)
    assert [parser.parse(["a"] * length).engine for length in (3, 200)] == ["python", "native"]


@both_engines
def test_a_very_deep_tree_is_built_printed_and_compared(engine):
    parser = Parser(Grammar.from_string("L -> L 'k' [0.5] | 'j' [0.5]"), engine=engine)
    result = parser.parse(["j"] + ["k"] * 2999)
    assert str(result.tree) == "(L " * 3000 + "j)" + " k)" * 2999
    assert result.tree == Tree("L", result.tree.children)
    assert result.value == pytest.approx(Decimal(2) ** -3000, rel=Decimal("1e-9"), abs=0)


def test_brackets_in_words_cannot_be_taken_for_the_trees_own():
    assert str(Tree("E", ("(", Tree("N", ("x",)), ":-)"))) == "(E -LRB- (N x) :--RRB-)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semiring": "insde"}, "did you mean inside?"),
        ({"semirng": "inside"}, "did you mean semiring?"),
        ({"rules": "early"}, "did you mean earley?"),
        ({"beam": 0}, "beam must be a whole number"),
        ({"beam": True}, "beam must be a whole number"),
        ({"start": "X"}, "the start symbol X has no rules"),
    ],
)
def test_a_bad_option_is_a_deduce_error(options, message):
    with pytest.raises(DeduceError, match=message):
        Parser(CATALAN, **options)
