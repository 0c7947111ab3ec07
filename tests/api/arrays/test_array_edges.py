"""Rules over arrays where floats, shared memory or a slip could give a wrong answer in silence."""

import copy
import math
import pickle

import numpy as np
import pytest
from array_oracle import assert_close, example
from test_distribution import EMIT, LOOPING, MOVE, answers, both_schedules, chain, changed

from deduce import DeduceError, Distribution, Facts, Grammar, Parser, Rules

LEAST = np.finfo(float).min
SEGMENTS = """
%array score(Start, End)
%array allowed(Start, End)
at(0).
at(J) += at(I) * score(I, J) if allowed(I, J), I < J.
goal += at(N) * final(N).
"""
SQUARES = """
%array w(X)
x(0) += w(0).
x(J) += x(I) * x(I) if J = I + 1, position(J).
goal += x(N) * final(N).
"""
BRANCHES = """
%array a(Start)
%array b(Start)
at(0).
at(J) += at(I) * b(I) if a(I), J = I + 1.
at(J) += 0.5 * at(I) * b(I) if not a(I), J = I + 1.
goal += at(N) * final(N) * a(N).
"""
by_default_and_in_python = pytest.mark.parametrize("options", [{}, {"engine": "python"}], ids=str)
every_copy = pytest.mark.parametrize("copied", [copy.deepcopy, lambda given: pickle.loads(pickle.dumps(given))])


def made(text, lengths=None, options=None, **arrays):
    return Distribution(Rules.from_string(text), {n: np.array(a) for n, a in arrays.items()}, lengths, **options or {})


def parsed(text, folder, length, options, **arrays):
    (folder / "own.rules").write_text(text)
    return Parser(None, rules=folder / "own.rules", **options).parse(arrays=arrays, length=length)


# Lost proofs


@both_schedules
def test_a_divergence_sees_one_lost_proof_among_more_than_floats_can_count(options):
    score, everything = np.zeros((61, 61)), np.ones((61, 61), bool)
    ours, theirs = (
        made(SEGMENTS, 60, options, score=score, allowed=m) for m in (everything, ~np.eye(61, k=60, dtype=bool))
    )
    assert ours.kl(theirs) == ours.cross_entropy(theirs) == np.inf
    assert theirs.kl(ours) == pytest.approx(0)


@both_schedules
def test_a_side_condition_may_have_another_witness_on_each_side(options):
    text = "%array x(A)\n%array key(K)\n%array lock(K)\ngoal += x(0).\ngoal += x(1) if key(_), not lock(_)."
    first, second, none = (made(text, None, options, x=[0.0, -900], key=k, lock=[False] * 2) for k in np.eye(3, 2) > 0)
    locked = made(text, None, options, x=[0.0, -900], key=[True] * 2, lock=[False, True])
    assert [first.kl(second), first.kl(none), none.kl(first), first.kl(locked)] == [0, np.inf, 0, np.inf]


@both_schedules
def test_a_lost_proof_is_seen_beside_one_that_takes_its_place(options):
    ours, theirs = (made(BRANCHES, 1, options, a=a, b=[0.0, 0]) for a in ([0.0, 0], [-np.inf, 0]))
    assert ours.kl(theirs) == theirs.kl(ours) == np.inf


@both_schedules
def test_a_light_proof_is_seen_to_be_lost_from_a_cycle(options):
    stay = np.log([[0.2, 0.3], [0.4, 0.1]])
    ours, theirs = (made(LOOPING, 1, options, step=[0.0], stay=changed(stay, (1, 1), s)) for s in (-5000, -np.inf))
    assert (ours.kl(theirs), theirs.kl(ours)) == (np.inf, pytest.approx(0))


def test_a_light_rule_of_a_grammar_is_seen_to_be_lost():
    grammar = Grammar.from_string("S -> A [0.5] | 'a' [0.5]\nA -> 'a' [1]")
    ours, theirs = (
        Distribution("cky", {"grammar": np.array([score, 0, 0])}, grammar=grammar, sentences=["a"])
        for score in (-5000.0, -np.inf)
    )
    assert (ours.kl(theirs), theirs.kl(ours)) == (np.inf, 0)


# NaN


@both_schedules
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_entry_that_decides_a_side_condition_is_refused(bad, options, tmp_path):
    with pytest.raises(DeduceError, match=rf"a\[0\] is {bad}"):
        _ = made(BRANCHES, 2, options, a=[bad, 0, 0], b=[0.0] * 3).log_partition
    with pytest.raises(DeduceError, match=rf"a\[0\] is {bad}"):
        parsed(BRANCHES, tmp_path, 2, options, a=np.array([bad, 0, 0]), b=np.zeros(3))
    assert made(BRANCHES, 1, options, a=[0, 0, bad], b=[0, bad, bad]).log_partition == 0


@both_schedules
def test_so_is_one_that_matters_only_while_another_is_no_fact(options):
    text = "%array a(X)\ngoal += a(0).\ngoal += a(1) if not a(2)."
    with pytest.raises(DeduceError, match=r"a\[1\] is nan"):
        _ = made(text, None, options, a=[0, np.nan, np.nan]).max


@both_schedules
def test_a_bad_entry_is_harmless_beside_another_witness(options):
    assert made("%array a(X)\ngoal += a(0) if a(_).", None, options, a=[0, np.nan]).max == 0


# Logs that overflow


@by_default_and_in_python
@pytest.mark.parametrize("semiring", ["viterbi", "inside"])
@pytest.mark.parametrize("weight", [0.5, 2])
def test_a_log_that_overflows_is_neither_no_proof_nor_infinite(weight, semiring, options, tmp_path):
    result = parsed(SQUARES, tmp_path, 1100, options | {"semiring": semiring}, w=np.log([weight]))
    assert not result.exact and "past the range" in result.reason


@both_schedules
@pytest.mark.parametrize("weight", [0.5, 2])
def test_nor_is_it_in_a_batch(weight, options):
    found = made(SQUARES, [3, 1100], options, w=np.log([weight]))
    assert found.count.tolist() == [1, 1]
    for member in "log_partition", "max", "marginals", "argmax", "entropy":
        with pytest.raises(DeduceError, match="past the range"):
            getattr(found, member)


@by_default_and_in_python
def test_an_item_whose_log_overflows_still_meets_a_side_condition(options, tmp_path):
    text = SQUARES.replace("goal +=", "goal += w(0) * final(N) if x(N).\ngoal +=")
    assert parsed(text, tmp_path, 1100, options, w=np.log([0.5])).value == 0.5


@by_default_and_in_python
def test_the_least_double_is_a_fact_to_a_side_condition(options, tmp_path):
    assert made(BRANCHES, 1, options, a=[LEAST, 0], b=[0.0, 0]).log_partition == 0
    assert (
        parsed(BRANCHES, tmp_path, 1, options | {"semiring": "inside"}, a=np.array([LEAST, 0]), b=np.zeros(2)).value
        == 1
    )


def test_a_row_of_the_least_double_is_not_taken_for_no_proof():
    tags = chain(changed(np.zeros((3, 2)), 1, LEAST), np.zeros((2, 2)), 3)
    assert (tags.max, tags.count) == (LEAST, 8)
    for member in "log_partition", "marginals", "entropy":
        with pytest.raises(DeduceError, match=r"input 0 has proofs.*give it -inf"):
            getattr(tags, member)
    assert_close(chain(changed(EMIT, (0, 1, 0), LEAST)).marginals, chain(changed(EMIT, (0, 1, 0), -np.inf)).marginals)


# Arrays that change


@both_schedules
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_buffer_may_be_filled_again(kind, options):
    buffer, mask, lengths, kept = np.zeros((1, 3, 2), kind), np.ones((2, 2), bool), np.array([3]), []
    for step in range(3):
        buffer[:] = step
        kept.append(chain(buffer, mask, lengths, **options))
    mask[:], lengths[:] = False, 1
    assert_close([tags.log_partition[0] for tags in kept], math.log(8) + np.array([0, 3, 6]))


def test_a_broadcast_array_is_copied_at_the_size_that_it_takes():
    row = np.zeros(2)
    tags = chain(np.broadcast_to(row, (10**12, 2)), np.zeros((2, 2)), 3)
    row += 1
    assert tags.max == 0


def test_with_no_copy_the_answers_are_the_same():
    assert answers(chain(copy=False)) == answers(chain())


# Lengths


@both_schedules
@pytest.mark.parametrize("member", ["log_partition", "max", "count", "marginals", "argmax"])
def test_an_array_that_is_one_position_short_is_named(member, options):
    with pytest.raises(DeduceError, match="score is one position short for the length 5: it has 5 along End,"):
        getattr(Distribution("spans", {"score": np.zeros((5, 5, 2))}, [4, 5], **options), member)
    with pytest.raises(DeduceError, match="arc is one position short for the length 4"):
        getattr(Distribution("dependencies", {"arc": np.zeros((4, 4))}, 4, **options), member)


@both_schedules
def test_so_is_one_that_is_far_shorter_than_the_others(options):
    with pytest.raises(DeduceError, match="allowed is too short for the length 5"):
        _ = made(SEGMENTS, 5, options, score=np.zeros((6, 6)), allowed=np.ones((3, 3), bool)).max


@both_schedules
def test_an_input_with_no_proof_for_another_cause_is_no_slip(options):
    assert chain(changed(EMIT, (0, 1), -np.inf), **options).max[:2].tolist() == [-np.inf] * 2


def test_lengths_that_could_be_read_either_way_round_are_refused():
    arrays = {"swap": np.zeros((4, 4)), "drop": np.zeros(4), "add": np.zeros(4)}
    first, second = np.array([3, 2]), np.array([1, 0])
    for lengths in (first, second), [first, second], (first.tolist(), second.tolist()):
        with pytest.raises(DeduceError, match="lengths has two lists"):
            Distribution("alignment", arrays, lengths)
    for lengths in np.stack([first, second], 1), [[3, 1], [2, 0]], tuple(zip(first, second, strict=True)):
        assert Distribution("alignment", arrays, lengths).count.tolist() == [7, 1]


# Copies


@every_copy
def test_a_distribution_can_be_copied(copied):
    for tags in chain(), chain(engine="python", timeout=50), chain(EMIT[0], MOVE, 3):
        expected = answers(tags, ...)
        assert answers(copied(tags), ...) == expected
        assert (copied(tags).schedule, copied(tags).kl(tags).max()) == (tags.schedule, 0)
    arrays, lengths = example("alignment")
    for paths in (
        Distribution("alignment", arrays, lengths),
        Distribution("alignment", {n: a[0] for n, a in arrays.items()}, (3, 4)),
    ):
        assert_close(copied(paths).marginals, paths.marginals)


def test_a_copy_needs_none_of_the_files(tmp_path):
    (rules := tmp_path / "own.rules").write_text("%array x(A)\n%facts bonus(A)\ngoal += x(A) * bonus(A).")
    (facts := tmp_path / "own.facts").write_text("bonus(1) += 3.")
    kept = pickle.dumps(Distribution(rules, {"x": np.log([5, 2])}, facts=[facts]))
    rules.unlink()
    facts.unlink()
    assert_close(pickle.loads(kept).max, math.log(6))


@every_copy
def test_facts_go_with_a_grammar_and_its_copy(copied, tmp_path):
    (rules := tmp_path / "own.rules").write_text(
        "%facts bonus(End)\ngoal += start(S) * lexical(S, W) * word(W, 0, N) * final(N) * bonus(N)."
    )
    given = {"grammar": Grammar.from_string("S -> 'a'"), "sentences": ["a"], "facts": [Facts("bonus(1) += 3.")]}
    parses = Distribution(rules, {"grammar": np.log([0.5])}, **given)
    assert_close(np.exp([parses.log_partition, copied(parses).log_partition]), [[1.5], [1.5]])
