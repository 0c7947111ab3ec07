"""`Parser.start()`. Parsing each prefix whole, in Python, is the definition."""

import copy
import gc
import math
import pickle
import re
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import oracle
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_grammars import examples
from random_programs import BASE, item, rule
from semirings.test_own_semirings import EXPECTATION

from deduce import DeduceError, Grammar, Parser, Rules
from deduce.errors import LimitError

SAW = Grammar.from_string("""
S -> NP VP [1]
VP -> 'saw' NP [0.6] | VP PP [0.4]
NP -> NP PP [0.2] | 'john' [0.4] | 'mary' [0.4]
PP -> 'with' NP [1]
""")
LONG = ("john saw mary" + " with john" * 12).split()
EMPTIES = Grammar.from_string("""
S -> S S [0.2] | A B [0.3] | 'a' [0.3] | A [0.1]
A -> [0.3] | 'a' [0.3] | B A [0.2] | S [0.1]
B -> 'b' [0.5] | [0.25]
""")
both_engines = pytest.mark.parametrize("engine", ["python", "native"])


def states(parser, words):
    return list(accumulate(words, lambda state, word: state.advance(word), initial=parser.start()))


def same(found, expected):
    if isinstance(expected, tuple):
        return found == pytest.approx(expected)
    return found == expected or (not isinstance(expected, int) and oracle.agree(found, expected, "1e-8"))


def check(grammar, words, pattern, *, in_columns=True, **options):
    parser = Parser(grammar, engine="native", **options)
    whole, asked = (Parser(grammar, engine="python", query=query, **options) for query in (None, pattern))
    for state in states(parser, words):
        expected, found = whole.parse(state.words), state.result()
        assert (found.parsed, found.tree) == (expected.parsed, expected.tree) and same(found.value, expected.value)
        assert found.tree or (found.storage == "columns") == in_columns
        expected, found = asked.parse(state.words).answers, state.query(pattern)
        assert list(found) == list(expected) and all(same(found[key], expected[key]) for key in expected)


@pytest.mark.slow
@pytest.mark.parametrize("semiring", ["inside", "viterbi", "counting", "boolean"])
@settings(max_examples=10)
@given(example=examples(), data=st.data())
def test_a_state_has_the_items_of_its_prefix(semiring, example, data):
    asked = {"earley": "state(D, I, J)", "earley-fast": "phrase(A, I, J)", "cky": "phrase(A, I, J)"}
    rules, pattern = data.draw(st.sampled_from([*asked.items(), ("left-corner", "edge(D, 0, J)")]))
    check(Grammar.from_string(example.text), example.sentence, pattern, rules=rules, semiring=semiring)


@st.composite
def rules_in_columns(draw):
    size = draw(st.sampled_from([1, 2, 2, 3]))
    points, labels = "IKL"[:size] + "J", "BCD"[:size]
    factors = [item(draw, *parts) for parts in zip(labels, points, points[1:], strict=False)]
    point, other = draw(st.sampled_from(points)), draw(st.sampled_from(points))
    factors += ["unary(A, B)" if size == 1 else f"binary(A, B, {labels[-1]})", "0.25"]
    factors += draw(st.lists(st.sampled_from([f"mark({point})", f"p(B, {point}, {point})", "position(I)"]), max_size=1))
    conditions = [f"{point} < {other} + 1", f"{point} != {other} + 1", "J - I <= 2", "I = 0", "A != B", "not empty(A)"]
    conditions += ["wanted(A, I)", f"wanted(B, {point})", f"p(_, _, {point})", f'word("a", _, {point})']
    return rule(draw, item(draw, "A", "I", "J"), factors, draw(st.lists(st.sampled_from(conditions), max_size=2)))


@pytest.mark.slow
@settings(max_examples=40)
@given(
    lines=st.lists(rules_in_columns(), min_size=2, max_size=3),
    words=st.lists(st.sampled_from("aab"), min_size=3, max_size=4),
    semiring=st.sampled_from(["inside", "inside", "viterbi", "counting"]),
)
def test_any_rules_that_go_from_left_to_right(lines, words, semiring):
    text = f"""{BASE}
        p(A, I, J) += q(J, A, I) * 0.25.
        mark(I) += position(I) * 0.25 if I != 1.
        wanted(S, 0) if start(S).
        wanted(C, K) if p(B, _, K), binary(_, B, C).
        wanted(B, K) if wanted(A, K), binary(A, B, _).
        goal += start(S) * p(S, 0, N) * final(N).
    """
    rules = Rules.from_string("\n".join([text, *lines]))
    parser, whole = (
        Parser(EMPTIES, rules=rules, semiring=semiring, engine=e, query="p(A, I, J)") for e in ("native", "python")
    )
    assume(parser.start()._stepper.is_in_columns)  # or else it would be held against itself
    for state in states(parser, words):
        expected, found = whole.parse(state.words).answers, state.query("p(A, I, J)")
        assert list(found) == list(expected) and all(same(found[key], expected[key]) for key in expected)


@pytest.mark.parametrize("semiring", ["inside", "viterbi", "min-plus"])
def test_a_hidden_markov_model(semiring):
    check(None, ["they", "can", "fish", "swim"], "prefix(T, J)", rules="hmm", facts=["hmm"], semiring=semiring)


def test_counts_are_exact_past_the_digits_of_a_float():
    last = states(Parser(Grammar.from_string("S -> S S | 'a'"), semiring="counting", engine="native"), "a" * 40)[-1]
    assert last.result().value == math.comb(78, 39) // 40


@pytest.mark.slow
def test_a_semiring_of_ones_own():
    check(SAW, LONG[:7], "phrase(A, I, J)", rules="earley-fast", semiring=EXPECTATION)


def test_a_word_may_stand_between_two_items():
    rules = Rules.from_string("""
        sum(I, J) += word("1", I, J).
        sum(I, J) += sum(I, K) * word("+", K, L) * sum(L, J).
        goal += sum(0, N) * final(N).""")
    check(None, "1+1+1+1", "sum(I, J)", rules=rules, semiring="counting")


def test_rules_that_do_not_fit_in_columns_say_so(caplog):
    rules = Rules.from_string("seen(0).\nseen(J) += seen(I) * word(_, I, J) * 0.5.\ngoal += seen(N) * final(N).")
    check(None, ["any", "words"], "seen(J)", in_columns=False, rules=rules, semiring="inside")
    assert caplog.text.count("each prefix is parsed whole, since rule 2 takes any word") == 1


@both_engines
@pytest.mark.parametrize(
    "pattern",
    ['phrase("NP", I, 5)', "phrase(A, I, I)", "phrase(_, 0, 99)", "wanted(A, 3)", "phrase(A, I, I + 1)", "goal"],
)
def test_patterns(engine, pattern):
    options = {"rules": "earley", "semiring": "inside"}
    found = states(Parser(SAW, engine=engine, **options), LONG[:5])[-1].query(pattern)
    expected = Parser(SAW, engine="python", query=pattern, **options).parse(LONG[:5]).answers
    assert dict(found) == pytest.approx(dict(expected))
    assert [own.tolist() for own in found.to_columns()[0]] == [own.tolist() for own in expected.to_columns()[0]]


def test_a_result_has_what_the_options_ask_for():
    *_, unfinished, whole = states(Parser(SAW, rules="earley", engine="native", kbest=5), LONG[:5])
    assert len(whole.result().kbest) == 2
    failed = states(Parser(SAW, engine="native"), unfinished.words)[-1].result()
    assert (failed.parsed, failed.stuck_at, failed.expected) == (False, 4, ["john", "mary"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "b(N) += final(N).\nback: b(I) += word(_, I, J) * b(J).\ngoal += b(0).",
            "back proves b(I) from word(_, I, J)",
        ),
        ('a(I, J) += word(_, I, J) if not word("x", J, _).\ngoal += a(0, N) * final(N).', "rule 1 proves a(I, J) from"),
        ("n += final(_).\nuse: a(J) += n * position(J).\ngoal += a(0).", "use proves a(J) from n,"),
        ("%array s(Place)\ngoal += s(I) * position(I).", "they read the array s(Place)"),
    ],
)
def test_other_rules_are_refused(text, cause):
    with pytest.raises(DeduceError, match=f"cannot go word by word.*{re.escape(cause)}"):
        Parser(None, rules=Rules.from_string(text)).start()


def test_mistakes():
    state = Parser(SAW).start()
    for mistake, message in [
        (lambda: state.advance(["john"]), "one token as a string"),
        (lambda: state.advance("john saw"), "is several"),
        (lambda: state.query("phrse(A, 0, 1)"), r"(?s)phrse\(A, 0, 1\).*did you mean phrase"),
        (lambda: state.query(3), "a pattern as text"),
        (lambda: Parser(SAW, beam=3).start(), "takes no beam"),
    ]:
        with pytest.raises(DeduceError, match=message):
            mistake()


def test_a_small_job_stays_in_python_and_a_long_one_leaves_it():
    chain = states(Parser(SAW, rules="earley", semiring="inside"), LONG[:3])
    assert chain[-1].result().engine == "python"
    last = list(accumulate(LONG[3:] * 2, lambda state, word: state.advance(word), initial=chain[-1]))[-1]
    assert (last.result().storage, chain[-1].result().value) == ("columns", pytest.approx(0.096))


def test_branches_share_their_work_and_are_freed():
    trunk = states(Parser(SAW, rules="earley", semiring="inside", engine="native"), LONG[:-1])[-1]
    trunk.advance("mary"), gc.collect(), gc.disable(), tracemalloc.start()
    try:
        branches = [trunk.advance("mary") for _ in range(100)]
        held, watched = tracemalloc.get_traced_memory()[0], weakref.ref(branches[0])
        del branches
        assert watched() is None and tracemalloc.get_traced_memory()[0] < held / 20
        tracemalloc.clear_traces()
        chain = states(trunk._stepper.parser, [*LONG[:-1], "mary"])
        assert chain and held / 100 < tracemalloc.get_traced_memory()[0] / 8
    finally:
        tracemalloc.stop(), gc.enable()


def test_a_long_chain_is_freed_without_recursion():
    parser = Parser(Grammar.from_string("S -> S 'a' | 'a'"), rules="earley", semiring="boolean", engine="native")
    first, *_, last = states(parser, "a" * 30_000)
    assert last.result().parsed and last.result().stats.items < 10 * last.length
    watched = weakref.ref(first)
    del first, _, last
    assert watched() is None


def test_threads_may_share_states():
    options = {"rules": "earley", "semiring": "counting"}
    trunk = states(Parser(SAW, engine="native", **options), LONG)[-1]

    def count(more):
        return list(accumulate(["with", "mary"] * more, lambda s, w: s.advance(w), initial=trunk))[-1].result().value

    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(count, [*range(12)] * 3))
    assert counts == [math.comb(2 * n, n) // (n + 1) for n in range(13, 25)] * 3


@both_engines
@pytest.mark.parametrize(("option", "limit"), [("max_items", 150), ("max_words", 8), ("timeout", 0)])
def test_limits_hold_for_each_step(engine, option, limit):
    reached = [Parser(SAW, rules="earley", semiring="inside", engine=engine, **{option: limit}).start()]
    with pytest.raises(LimitError, match="--" + option.replace("_", "-")):
        for word in LONG:
            reached.append(reached[-1].advance(word))
    if limit:
        assert reached[2].advance("john").result().value == pytest.approx(0.096)


def test_the_limit_on_memory_counts_all_of_a_states_columns():
    parser = Parser(Grammar.from_string("S -> S S | 'a'"), engine="native", max_memory=1)
    with pytest.raises(LimitError, match="--max-memory"):
        states(parser, "a" * 400)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda state: pickle.loads(pickle.dumps(state))])
def test_a_state_can_be_copied(copied):
    other = copied(states(Parser(SAW, semiring="inside", engine="native"), LONG[:2])[-1])
    gc.collect()
    assert other.advance("mary").result().value == pytest.approx(0.096)


def test_a_parser_with_other_weights_has_other_states():
    parser = Parser(SAW, semiring="inside", engine="native")
    values = [states(own, LONG[:3])[-1].result().value for own in (parser, parser.reweighted([0.0] * len(SAW.rules)))]
    assert values == pytest.approx([0.096, 1])
