"""Arrays of integers: against lists of all the structures, and against the one-hot masks that mean the same."""

from itertools import groupby, product

import numpy as np
import pytest
from array_oracle import assert_close
from every_prover import PROVERS, on_every_prover
from scipy.special import logsumexp

from deduce import DeduceError, Distribution, Grammar, Parser, Rules
from deduce.verification import verify

CHANCE = np.random.default_rng(0)
SPEECH = {
    "score": CHANCE.normal(size=(5, 5, 3)),
    "target": np.array([[1, 1, 2], [2, 1, -100], [1, 2, 1], [2, -1, -1], [1, 1, 1]]),
}
FRAMES = [(5, 3), (4, 2), (3, 3), (2, 0), (4, 3)]


def spellings(frames, target):
    paths = product(range(3), repeat=frames)
    return [path for path in paths if [symbol for symbol, _ in groupby(path) if symbol] == list(target)]


@on_every_prover
def test_ctc_sums_the_paths_that_spell_the_target(prover):
    found = Distribution("ctc", SPEECH, FRAMES, **prover)
    for k, (frames, symbols) in enumerate(FRAMES):
        paths = spellings(frames, SPEECH["target"][k, :symbols])
        scores = np.array([SPEECH["score"][k, range(frames), path].sum() for path in paths])
        total, uses = logsumexp(scores) if paths else -np.inf, np.zeros((5, 3))
        for path, score in zip(paths, scores, strict=True):
            uses[range(frames), path] += np.exp(score - total)
        assert_close(found.log_partition[k], total)
        assert_close(found.marginals["score"][k], uses)
    assert found.schedule == ("sweep" if prover == {"engine": "native"} else "agenda")


@pytest.mark.slow
def test_every_other_answer_of_ctc_is_the_reference_provers():
    swept, reference = (Distribution("ctc", SPEECH, FRAMES, engine=engine) for engine in ("native", "python"))
    for member in "max", "count", "entropy":
        assert_close(getattr(swept, member), getattr(reference, member))
    assert_close(swept.argmax["score"], reference.argmax["score"])
    assert_close(swept.kmax(3), reference.kmax(3))
    for structure in *swept.sample(2, seed=0), {"score": reference.argmax["score"]}:
        assert_close(swept.log_prob(structure), reference.log_prob(structure))
    other = SPEECH | {"score": np.where(SPEECH["score"] > 1, -np.inf, 0.0)}
    others = (Distribution("ctc", other, FRAMES, engine=engine) for engine in ("native", "python"))
    assert_close(*(ours.kl(theirs) for ours, theirs in zip((swept, reference), others, strict=True)))


def alignments(source, target, swap, last=None):
    if not source and not target:
        yield 0.0
    if source and target:
        yield from (swap[source[0], target[0]] + rest for rest in alignments(source[1:], target[1:], swap))
    for gap, left in ("drop", (source[1:], target)), ("add", (source, target[1:])):
        if left != (source, target):
            yield from ((-0.5 if last == gap else -2.0) + rest for rest in alignments(*left, swap, gap))


@pytest.mark.parametrize("engine", ["python", "native"])
def test_affine_alignment_sums_all_alignments(engine):
    source, target, swap = CHANCE.integers(3, size=(3, 4)), CHANCE.integers(3, size=4), CHANCE.normal(size=(3, 3))
    arrays = {"source": source.astype(np.uint8), "target": target, "swap": swap, "open": -2.0, "extend": -0.5}
    lengths = [(4, 3), (0, 2), (2, 4)]
    found = Distribution("affine-alignment", arrays, lengths, engine=engine)
    listed = [
        list(alignments(list(own[:n]), list(target[:m]), swap)) for own, (n, m) in zip(source, lengths, strict=True)
    ]
    assert_close(found.log_partition, list(map(logsumexp, listed)))


def test_the_best_score_of_a_pair_takes_linear_memory():
    symbols = np.arange(3000) % 4
    arrays = {"source": symbols, "target": symbols[1:], "swap": 2 * np.eye(4) - 1, "open": -2.0, "extend": -0.5}
    assert Distribution("affine-alignment", arrays, (3000, 2999), max_memory=1).max == 2999 - 2


HEADER = """
%array emit(Start, Label)
%array arc(From, To)
%array move(Label, Next)
%{} tag(Start{})
%{} link(Start{})
at(0).
at(I + 1) += at(I) * emit(I, _).
goal += at(N) * final(N).
"""
# Each is written with entries of index arrays, and then with masks.
USES = [
    ("at(I + 1) += at(I) * move(tag(I), tag(I + 1)).", "at(I + 1) += at(I) * move(A, B) if tag(I, A), tag(I + 1, B)."),
    (
        "at(link(I)) += at(I) * emit(I, 1) if I < link(I), position(link(I)).",
        "at(J) += at(I) * emit(I, 1) if link(I, J), I < J, position(J).",
    ),
    ("at(I + 1) += at(I) * arc(link(I), I).", "at(I + 1) += at(I) * arc(H, I) if link(I, H)."),
    ("at(I + 1) += at(I) * emit(I, tag(link(I))).", "at(I + 1) += at(I) * emit(I, A) if link(I, H), tag(H, A)."),
    ("at(I + 1) += at(I) * emit(I, tag(I) - 1).", "at(I + 1) += at(I) * emit(I, A - 1) if tag(I, A)."),
    ("at(I + 1) += at(I) * move(A, A) if A != tag(I).", "at(I + 1) += at(I) * move(A, A) if tag(I, B), A != B."),
    (
        "at(I + 2) += at(I) * emit(I, 0) if tag(I) = tag(I + 1).",
        "at(I + 2) += at(I) * emit(I, 0) if tag(I, A), tag(I + 1, A).",
    ),
    (
        "s(A, I) += at(I) * move(A, _). at(I + 1) += s(tag(I), I).",
        "s(A, I) += at(I) * move(A, _). at(I + 1) += s(A, I) if tag(I, A).",
    ),
    (
        "s(tag(I), I) += at(I). at(I + 1) += s(A, I) * emit(I, A).",
        "s(A, I) += at(I) if tag(I, A). at(I + 1) += s(A, I) * emit(I, A).",
    ),
    (
        "at(I + 1) += at(I) * emit(I, 0) if not arc(link(I), I), position(link(I)).",
        "at(I + 1) += at(I) * emit(I, 0) if link(I, H), not arc(H, I).",
    ),
    (
        "at(I + 1) += at(I) * at(K) * emit(K, tag(K)) if link(I) <= K, K <= link(I + 1), K < I, position(link(I + 1)).",
        "at(I + 1) += at(I) * at(K) * emit(K, A) if tag(K, A), link(I, F), link(I + 1, L), F <= K, K <= L, K < I.",
    ),
    (
        "s(A, I) += at(I) * emit(I, A). at(I + 1) += at(I) * s(tag(link(I)), link(I)) if link(I) < I.",
        "s(A, I) += at(I) * emit(I, A). at(I + 1) += at(I) * s(A, H) if link(I, H), tag(H, A), H < I.",
    ),
]


@pytest.mark.parametrize(
    ("ours", "theirs"), [USES[0], *(pytest.param(*use, marks=pytest.mark.slow) for use in USES[1:])]
)
def test_an_entry_may_stand_wherever_a_number_may(ours, theirs):
    chance, lengths = np.random.default_rng(1), [5, 2, 4, 0, 5]
    arrays = {
        name: chance.normal(size=shape) for name, shape in (("emit", (5, 6, 3)), ("arc", (5, 6, 6)), ("move", (3, 3)))
    }
    arrays["arc"][arrays["arc"] > 0.5] = -np.inf
    indexes = {"tag": chance.integers(-1, 3, size=(5, 6)), "link": chance.integers(-1, 6, size=6)}
    masks = {"tag": indexes["tag"][..., None] == range(3), "link": indexes["link"][..., None] == range(6)}
    both = "\ngoal += emit(0, A) * move(A, _) * arc(J, J) * final(J) if J > 9, {}."
    by_masks = HEADER.format("array", ", Label", "array", ", End") + theirs + both.format("tag(J, A), link(J, J)")
    by_indexes = HEADER.format("index", "", "index", "") + ours + both.format("tag(J) = A, link(J) = J")
    expected = Distribution(Rules.from_string(by_masks), arrays | masks, lengths, engine="python")
    for options in {"engine": "python"}, {"schedule": "sweep"}:
        found = Distribution(Rules.from_string(by_indexes), arrays | indexes, lengths, **options)
        assert_close(found.log_partition, expected.log_partition)
        for name in arrays:
            assert_close(found.marginals[name], expected.marginals[name])


def test_rows_between_two_entries_take_a_time_and_memory_of_their_own_number():
    rules = Rules.from_string("""
        %array weight(Row, Label)
        %index first(Node)
        %index last(Node)
        %index below(Node)
        %index label(Row)
        at(0, A) += weight(0, A).
        at(N, A) += weight(Row, A) * at(below(N), label(Row))
            if position(N), below(N) < N, first(N) <= Row, Row <= last(N).
        goal += at(N, 0) * final(N).
    """)
    nodes = np.arange(100_001)  # a table or a search over nodes and rows together would never end
    indexes = {"first": 2 * nodes, "last": 2 * nodes + 1, "below": nodes - 1, "label": np.arange(2 * len(nodes)) % 2}
    found = Distribution(rules, {"weight": np.zeros((2 * len(nodes), 2)), **indexes}, nodes[-1], max_memory=100)
    assert_close(found.log_partition, nodes[-1] * np.log(2))
    assert_close(found.marginals["weight"][2:-2], np.full((2 * len(nodes) - 4, 2), 0.25))


@pytest.mark.slow_for(prover=[PROVERS["agenda"]])
@on_every_prover
def test_an_index_array_may_stand_beside_a_grammar(prover):
    rules = Rules.from_string("""
        %include "cky"
        %index kind(Start)
        %array bonus(Kind)
        combine: phrase(A, I, J) += binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J) * bonus(kind(K)).
    """)
    parser = Parser(Grammar.from_string("S -> S S [1] | 'a' [1]"), rules=rules, semiring="inside", **prover)
    arrays = {"kind": [-1, 1, 0, 1], "bonus": np.log([2, 3])}
    assert parser.parse("a a a a", arrays=arrays).value == pytest.approx(5 * 3 * 2 * 3)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (SPEECH["target"] * 1.0, r"holds floats, but %index target\(Place\) takes integers"),
        (SPEECH["target"] + 1, r"target\[0, 2\] is 3, but score, of shape \(5, 5, 3\), has 3 along Symbol"),
    ],
)
def test_a_bad_index_array_is_refused(target, message):
    with pytest.raises(DeduceError, match=message):
        _ = Distribution("ctc", SPEECH | {"target": target}, FRAMES).log_partition


def test_two_targets_are_not_compared_and_a_target_is_no_gold():
    ours, theirs = (Distribution("ctc", SPEECH | {"target": SPEECH["target"][order]}, (5, 1)) for order in (0, 1))
    with pytest.raises(DeduceError, match="the same index array target"):
        ours.kl(theirs)
    with pytest.raises(DeduceError, match="that is an index array"):
        ours.log_prob({"target": SPEECH["target"][0]})


def test_what_a_masked_index_array_hides_is_no_entry():
    hidden = np.ma.array([1, 2, 1], np.uint8, mask=[False, True, False])
    found = Distribution("ctc", SPEECH | {"target": hidden}, [(5, 1)] * 2 + [(5, 2)] * 3, engine="python")
    assert np.isfinite(found.max).tolist() == [True, True, False, False, False]


def test_a_nan_that_matters_is_named():
    score = SPEECH["score"].copy()
    score[0, 1, 0] = np.nan
    with pytest.raises(DeduceError, match=r"score\[0, 1, 0\] is nan"):
        _ = Distribution("ctc", SPEECH | {"score": score}, FRAMES).log_partition


def test_verify_finds_a_slip_in_ctc():
    careless = Rules.from_string('%include "ctc"\nskip: ready(T, U) += on(T, U).')
    assert not verify(careless, against="ctc")
