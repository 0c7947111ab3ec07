"""What a Distribution promises of any rules: what entries mean, its range, its independence and its errors."""

import math
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from array_oracle import assert_close, example, listed

from deduce import DeduceError, Distribution, Grammar, Rules
from deduce.provers.sweep.runtime import Prepared, Sweeper
from deduce.rules.plan import Plan

both_schedules = pytest.mark.parametrize("options", [{"schedule": "sweep"}, {"engine": "python"}], ids=str)
MEMBERS = "log_partition", "max", "count", "entropy", "marginals", "argmax"
ARRAYS, LENGTHS = example("chain")
EMIT, MOVE = ARRAYS["emit"], ARRAYS["move"]
MASKED = """
%array emit(Start, Tag)
%array open(Start, Tag)
%array shut(Start)
done(0).
done(J) += done(I) * emit(I, T) if J = I + 1, open(I, T), not shut(I).
goal += done(N) * final(N).
"""
# Each position may be stayed at, which is a cycle within one cell.
LOOPING = """
%array step(Start)
%array stay(State, Next)
at(0, 0).
at(S, J) += at(S, I) * step(I) if J = I + 1.
at(T, I) += at(S, I) * stay(S, T).
goal += at(1, N) * final(N).
"""


def chain(emit=EMIT, move=MOVE, lengths=LENGTHS, **options):
    return Distribution("chain", {"emit": emit, "move": move}, lengths, **options)


def answers(distribution, inputs=slice(None), positions=slice(None)):
    """Gives every answer about some inputs of a chain as lists, which compare bit for bit."""
    found = {}
    for member in MEMBERS:
        if isinstance(answer := getattr(distribution, member), dict):
            found[member] = answer["emit"][inputs][..., positions, :].tolist(), answer["move"][inputs].tolist()
        else:
            found[member] = answer[inputs].tolist()
    return found


def changed(array, index, value):
    (array := array.copy())[index] = value
    return array


# What entries, axes and lengths mean


@both_schedules
def test_masks_are_side_conditions_and_have_no_marginals(options):
    emit = np.log([[[1, 2], [3, 5]]] * 3)
    is_open = changed(np.ones((3, 2, 2), bool), (1, 0, 1), False)
    shut = np.array([[False, False], [False, False], [False, True]])
    found = Distribution(Rules.from_string(MASKED), {"emit": emit, "open": is_open, "shut": shut}, 2, **options)
    assert_close(np.exp(found.log_partition), [3 * 8, 1 * 8, 0])
    assert_close(found.marginals, {"emit": [[[1 / 3, 2 / 3], [3 / 8, 5 / 8]], [[1, 0], [3 / 8, 5 / 8]], [[0, 0]] * 2]})


@both_schedules
def test_true_is_the_weight_one_and_false_is_no_fact(options):
    mask = np.array([[True, False], [True, True]])
    assert_close(chain(move=mask, **options).log_partition, chain(move=np.where(mask, 0, -np.inf)).log_partition)


@both_schedules
def test_an_input_sees_positions_up_to_its_length_and_items_may_lie_past_it(options):
    rules = "%array x(At)\nfar(J) += x(I) if J = I + 5.\ngoal += far(J) * final(N) if J >= N."
    found = Distribution(Rules.from_string(rules), {"x": np.log([1, 2, 4, 8])}, [0, 2, 3, 4], **options)
    assert_close(np.exp(found.log_partition), [1, 1 + 2 + 4, 15, 15])  # x(4) is outside the array


@both_schedules
def test_each_of_two_sequences_has_its_own_positions(options):
    arrays, lengths = example("alignment")
    arrays["swap"][3, 2:], arrays["swap"][3, :, 1:], arrays["add"][3, 1:] = np.nan, np.nan, np.nan
    found = Distribution("alignment", arrays, lengths, **options)
    assert found.count.tolist() == [129, 1, 1, 5]  # Delannoy numbers
    with pytest.raises(DeduceError, match=r"length 4 is greater than every position axis: swap of shape \(4, 3, 4\)"):
        Distribution("alignment", arrays, (4, 3), **options)


@pytest.mark.parametrize("band", ["", ", I - J <= 9"])
@pytest.mark.parametrize("ends", ["I <= N, J <= M", "J <= M, I <= N"])
def test_a_position_belongs_to_the_end_that_it_is_compared_with(ends, band):
    local = (
        f"%array swap(A, B)\nhit(I, J) += swap(I, J) * position(I).\ngoal += hit(I, J) * final(N, M) if {ends}{band}."
    )
    found = Distribution(Rules.from_string(local), {"swap": np.zeros((5, 5))}, [(1, 3), (3, 1)], engine="python")
    assert found.count.tolist() == [8, 8]


def test_a_shared_array_is_the_same_as_its_copies_and_lengths_alone_make_a_batch():
    assert_close(chain(move=np.stack([MOVE] * 4)).marginals, chain().marginals)
    assert_close(chain(EMIT[0]).log_partition, chain(np.stack([EMIT[0]] * 4)).log_partition)


def test_lengths_are_a_list_an_array_or_one_number():
    expected = chain(lengths=[3] * 4).max.tolist()
    for lengths in 3, np.int32(3), np.array(3), (3,) * 4, np.full(4, 3, np.uint8):
        assert chain(lengths=lengths).max.tolist() == expected


@both_schedules
def test_with_no_batch_answers_have_no_batch_axis(options):
    one, batch = chain(EMIT[0], lengths=4, **options), chain(**options)
    assert_close(one.log_partition, batch.log_partition[0])
    assert_close(one.marginals, {name: uses[0] for name, uses in batch.marginals.items()})
    assert_close(one.kmax(3), batch.kmax(3)[:, 0])
    assert_close(one.log_prob(one.argmax), batch.max[0] - batch.log_partition[0])
    assert one.kbest(2)[1]["move"].shape == (2, 2)


@both_schedules
def test_empty_batches_and_empty_axes_have_empty_answers(options):
    nothing = chain(EMIT[:0], lengths=[], **options)
    assert (nothing.log_partition.shape, nothing.marginals["emit"].shape) == ((0,), (0, 4, 2))
    no_words = chain(EMIT[:, :0], lengths=0, **options)
    assert (no_words.max.tolist(), no_words.argmax["emit"].shape) == ([-np.inf] * 4, (4, 0, 2))
    assert chain(EMIT[..., :0], MOVE[:0, :0], **options).count.tolist() == [0] * 4
    assert (chain(**options).sample(0), chain(**options).kbest(0), chain(**options).kmax(0).shape) == ([], [], (0, 4))


def test_what_a_masked_array_hides_is_no_fact():
    is_hidden = np.zeros(EMIT.shape, bool)
    is_hidden[..., 0] = True
    masked = Distribution("chain", {"emit": np.ma.array(EMIT, mask=is_hidden), "move": MOVE}, LENGTHS)
    without = Distribution("chain", {"emit": EMIT[..., 1:], "move": MOVE[..., 1:, 1:]}, LENGTHS)
    assert_close(masked.log_partition, without.log_partition)


def test_the_layout_of_an_array_makes_no_difference():
    wide = np.full((8, 9, 5), np.nan)
    wide[::2, 7:3:-1, 1:4:2] = EMIT
    frozen = np.broadcast_to(EMIT, EMIT.shape)
    unaligned = np.frombuffer(b"\0" + EMIT.tobytes(), offset=1).reshape(EMIT.shape)
    (record := np.zeros(EMIT.shape, "i1,f8"))["f1"] = EMIT
    assert not frozen.flags.writeable and not unaligned.flags.aligned
    expected = answers(chain())
    for emit in EMIT.T.copy().T, wide[::2, 7:3:-1, 1:4:2], frozen, unaligned, record["f1"], EMIT.astype(">f8"):
        assert answers(chain(emit, MOVE.T.copy().T)) == expected
    assert answers(chain(EMIT.tolist(), MOVE.tolist())) == expected
    assert answers(chain(np.broadcast_to(EMIT[0], EMIT.shape))) == answers(chain(np.stack([EMIT[0]] * 4)))
    assert answers(chain(half := EMIT.astype(np.float16))) == answers(chain(half.astype(float)))


def test_the_rules_are_planned_and_compiled_once_and_read_again_when_they_change(tmp_path, monkeypatch):
    (path := tmp_path / "own.rules").write_text("%array x(A)\ngoal += x(_).")
    assert Distribution(path, {"x": np.array([1.0, 2])}).max == 2
    with monkeypatch.context() as patched:
        patched.delattr(Plan, "from_string")
        patched.delattr(Sweeper, "kernel")
        assert Distribution(path, {"x": np.array([4.0, 3])}).max == 4
    path.write_text("%array x(A)\ngoal += x(A) * x(A).")
    assert Distribution(path, {"x": np.array([4.0, 3])}).max == 8


def test_facts_go_beside_arrays(tmp_path):
    (tmp_path / "bonus.facts").write_text("bonus(1) += 3. bonus(7) += 5.")
    rules = Rules.from_string("%array x(A)\n%facts bonus(A)\ngoal += x(A) * bonus(A).")
    assert_close(Distribution(rules, {"x": np.log([5, 2])}, facts=[tmp_path / "bonus.facts"]).max, math.log(6))


def test_a_seed_fixes_the_samples_and_equal_inputs_draw_apart():
    def drawn(seed):
        return np.array([s["emit"] for s in chain(np.zeros((4, 30, 2)), lengths=30).sample(2, seed=seed)])

    assert (drawn(1) == drawn(1)).all()
    assert len(np.unique(np.concatenate([drawn(1), drawn(2), drawn(None), drawn(None)]).reshape(32, -1), axis=0)) == 32


def test_numpy_alone_does_not_import_torch():
    script = "import sys, deduce; deduce.Distribution('spans', {'score': [[[0.]] * 2] * 2}, 1, engine='python').max"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)


# Range and independence


@both_schedules
@pytest.mark.parametrize("system", ["chain", "dependencies", "dense-pcfg"])
def test_scores_of_a_thousand_either_way_neither_overflow_nor_underflow(system, options):
    arrays, lengths = example(system)
    chance = np.random.default_rng(0)
    arrays = {name: array + chance.choice([-1000, 1000], array.shape) for name, array in arrays.items()}
    found, inputs = Distribution(system, arrays, lengths, **options), listed(system, arrays, lengths)
    assert_close(found.log_partition, [one.log_partition for one in inputs], 1e-12)
    assert_close(found.entropy, [one.entropy for one in inputs], 1e-7)
    assert_close(found.marginals, {name: [one.marginals[name] for one in inputs] for name in arrays})


@both_schedules
@pytest.mark.parametrize("huge", [-1e18, -3.4e38])
def test_a_huge_score_masks_an_entry_but_is_refused_if_every_proof_has_it(huge, options):
    masked, absent = (chain(changed(EMIT, (0, 1, 0), score), **options) for score in (huge, -np.inf))
    assert_close(masked.marginals, absent.marginals)
    assert_close(masked.entropy, absent.entropy)
    tags = chain(changed(EMIT, (3, 1), huge), **options)
    assert_close(tags.max[3], huge)
    for question in lambda: tags.marginals, lambda: tags.entropy, lambda: tags.sample(1), lambda: absent.kl(tags):
        with pytest.raises(DeduceError, match=r"input 3 .* no digits; to rule an entry out, give it -inf"):
            question()


def test_500_words_neither_overflow_nor_underflow():
    emit = np.random.default_rng(0).normal(size=(2, 500, 2)) + np.array([1000, -1000])[:, None, None]
    forward = emit[:, 0]
    for position in range(1, 500):
        forward = np.logaddexp.reduce(forward[:, :, None] + MOVE, axis=1) + emit[:, position]
    tags = chain(emit, lengths=500)
    assert_close(tags.log_partition, np.logaddexp.reduce(forward, axis=1), 1e-13)
    assert_close(tags.marginals["emit"].sum(-1), np.ones((2, 500)))
    assert tags.count.tolist() == [2.0**500] * 2
    trees = Distribution("dependencies", {"arc": np.full((501, 501), -1000.0)}, [500, 1])
    assert_close(trees.log_partition, [math.log(math.comb(1498, 499) // 500) - 500_000, -1000], 1e-13)


@pytest.mark.parametrize(
    "options", [{"schedule": "sweep"}, {"engine": "python"}, {"engine": "native", "schedule": "agenda"}]
)
def test_a_constant_for_each_word_changes_neither_marginals_nor_entropy(options):
    emit = np.random.default_rng(0).integers(-64, 64, (2, 200, 2)) / 32  # these lose no bit beside 10,000
    plain, shifted = (chain(emit + constant, lengths=[200, 50], **options) for constant in (0, -10_000))
    assert_close(shifted.log_partition, plain.log_partition - [2_000_000, 500_000], 1e-13)
    assert_close(shifted.marginals, plain.marginals, 1e-7)
    assert_close(shifted.entropy, plain.entropy, 1e-7)
    assert_close(shifted.kl(plain) + 1, [1, 1], 1e-7)


def test_an_answer_depends_on_no_other_input_and_no_padding_and_not_on_jobs():
    chance = np.random.default_rng(0)
    emit, move, lengths = chance.normal(size=(21, 60, 9)), chance.normal(size=(9, 9)), chance.integers(0, 61, 21)
    emit[1], emit[2], lengths[0] = -np.inf, emit[2] * 500, 17
    whole = chain(emit, move, lengths)
    assert answers(chain(emit[::-1], move, lengths[::-1]), slice(None, None, -1)) == answers(whole)
    assert answers(chain(emit[:1, :17], move, [17])) == answers(whole, slice(1), slice(17))
    for padding in np.nan, np.inf, 1e308:
        padded = np.where(np.arange(60)[:, None] < lengths[:, None, None], emit, padding)
        assert answers(chain(padded, move, lengths)) == answers(whole)


@pytest.mark.filterwarnings("error")
def test_the_least_double_masks_a_grammars_rule_without_a_warning():
    grammar, logs = Grammar.from_string("S -> S S | 'a' | 'b'"), np.array([-1, -2, np.finfo(float).min])
    parses = Distribution("cky", {"grammar": logs}, grammar=grammar, sentences=["a a"], engine="native")
    assert_close(parses.log_partition, [-5])


def test_threads_share_a_batch_and_change_no_bit(monkeypatch):
    chance, threads, call = np.random.default_rng(0), set(), Prepared.call
    emit, move, lengths = chance.normal(size=(70, 200, 40)), chance.normal(size=(40, 40)), chance.integers(99, 201, 70)
    alone, shared = (chain(emit, move, lengths, jobs=jobs) for jobs in (1, 3))
    monkeypatch.setattr(Prepared, "call", lambda *given: threads.add(threading.get_ident()) or call(*given))
    found = shared.marginals["move"]
    assert len(threads) > 1
    assert (found == alone.marginals["move"]).all() and (shared.log_partition == alone.log_partition).all()
    assert (shared.sample(1, seed=0)[0]["emit"] == alone.sample(1, seed=0)[0]["emit"]).all()


@both_schedules
def test_an_entry_whose_partner_is_absent_is_in_no_proof(options):
    emit = changed(changed(EMIT, (0, 2, 1), np.nan), (3, 2), -np.inf)
    emit[3, 0] = np.inf  # this input has no proof at all
    move = changed(MOVE, (slice(None), 1), -np.inf)
    clean = np.where(np.isfinite(emit), emit, -np.inf)
    assert answers(chain(emit, move, **options)) == answers(chain(clean, move, **options))


@both_schedules
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_entry_in_a_proof_is_named_by_every_answer(bad, options):
    emit = changed(changed(EMIT, 1, np.nan), (3, 2, 1), bad)
    questions = [lambda d, member=member: getattr(d, member) for member in MEMBERS]
    questions += [lambda d: d.sample(1), lambda d: d.kmax(1), lambda d: d.kl(chain()), lambda d: chain().kl(d)]
    for question in *questions, lambda d: d.log_prob(chain().argmax):
        with pytest.raises(DeduceError, match=rf"emit\[3, 2, 1\] is {bad}, and a proof of the goal uses it"):
            question(chain(emit, **options))
    with pytest.raises(DeduceError, match=rf"move\[1, 0\] is {bad}"):
        _ = chain(move=changed(MOVE, (1, 0), bad), **options).max


@both_schedules
def test_a_divergence_sees_a_lost_proof_however_light_and_no_entry_outside_proofs(options):
    light, lacking = (chain(changed(EMIT, (0, 1, 1), score), **options) for score in (-5000, -np.inf))
    assert light.kl(lacking).tolist() == [np.inf, 0, 0, 0]
    assert_close(lacking.kl(light), np.zeros(4))
    assert chain(**options).kl(chain(changed(EMIT, (3, 3), -np.inf), **options)).tolist() == [0] * 4


@both_schedules
def test_a_divergence_reads_masks_and_ignores_an_array_that_no_rule_reads(options):
    def masked(open_tags, shut, spare):
        arrays = {"emit": np.zeros((1, 2)), "open": [open_tags], "shut": [shut], "spare": [spare]}
        return Distribution(Rules.from_string(MASKED + "%array spare(Any)"), arrays, 1, **options)

    both, one, none = (
        masked([True, True], False, 0.0),
        masked([True, False], False, -np.inf),
        masked([True] * 2, True, 0.0),
    )
    assert [one.kl(both), both.kl(one), both.kl(none), none.kl(both)] == pytest.approx([math.log(2), np.inf, np.inf, 0])


# Cycles, and rules with no sweep


@both_schedules
def test_a_cycle_within_a_cell_is_solved(options):
    stay = np.array([[[0.2, 0.3], [0.4, 0.1]], [[0.999, 0.0005], [0.5, 0.25]]])
    found = Distribution(Rules.from_string(LOOPING), {"step": np.zeros(3), "stay": np.log(stay)}, 3, **options)
    closure = np.linalg.inv(np.eye(2) - stay)
    assert_close(np.exp(found.log_partition), np.linalg.matrix_power(closure, 4)[:, 0, 1])
    assert_close(np.exp(found.max), stay[:, 0, 1])
    assert_close(found.marginals["step"], np.ones((2, 3)))
    assert found.argmax["stay"].tolist() == [[[0, 1], [0, 0]]] * 2
    assert found.count.tolist() == [np.inf] * 2
    assert found.schedule == options.get("schedule", "agenda")


def test_a_cycle_that_gains_has_an_infinite_total_and_no_distribution():
    stay = np.log([np.full((2, 2), 0.25), np.full((2, 2), 2)])
    found = Distribution(Rules.from_string(LOOPING), {"step": np.zeros(1), "stay": stay}, 0)
    assert_close(np.exp(found.log_partition), [0.5, np.inf])
    for member in "marginals", "entropy", "argmax":
        with pytest.raises(DeduceError, match="a cycle gives input 1 an infinite weight"):
            getattr(found, member)


def test_rules_with_no_sweep_run_on_the_agenda():
    rules = Rules.from_string("%array x(A)\np += x(0).\ntwice: p += p * p * x(1).\ngoal += p.")
    arrays = {"x": np.log([[0.75, 0.25], [0.5, 0.1]])}
    found = Distribution(rules, arrays)
    assert found.schedule == "agenda"
    assert_close(np.exp(found.log_partition), [1, (1 - math.sqrt(0.8)) / 0.2])
    assert_close(found.marginals["x"][0], [1.5, 0.5])
    with pytest.raises(DeduceError, match="the sweep cannot run, since twice can join two items"):
        Distribution(rules, arrays, schedule="sweep")


# Errors and limits


@pytest.mark.parametrize(
    ("arrays", "lengths", "message"),
    [
        ({"emit": EMIT}, 4, r"move\(Tag, Next\) is missing; those given are: emit of shape \(4, 4, 2\)"),
        (ARRAYS | {"mvoe": MOVE}, 4, r"no array mvoe, given with shape \(2, 2\); did you mean move"),
        (
            ARRAYS | {"emit": EMIT[0, 0]},
            4,
            r"emit, of shape \(2,\), has 1 ax.s, but emit\(Start, Tag\) takes 2, or more",
        ),
        (ARRAYS | {"emit": EMIT[None]}, [4] * 4, r"batch axes disagree: emit has \(1, 4\), lengths has \(4,\)"),
        (ARRAYS | {"move": np.zeros((2, 3))}, 4, r"label disagree: .*\(4, 4, 2\).* \(2, 3\), has 3 along Next"),
        (ARRAYS | {"move": np.zeros((3, 2, 2))}, 4, r"batch disagree: emit, of shape \(4, 4, 2\).* \(3, 2, 2\)"),
        (ARRAYS | {"move": np.eye(2, dtype=int)}, 4, r"move, of shape \(2, 2\), holds integers; give floats"),
        (ARRAYS | {"move": MOVE + 0j}, 4, "move.* holds what is not a real number"),
        (ARRAYS | {"move": None}, 4, "move"),
        (ARRAYS | {"move": [[0.0], [0.0, 0.0]]}, 4, "move is not an array"),
        ([EMIT, MOVE], 4, "the arrays by name"),
        (ARRAYS, None, "need lengths, which are never guessed"),
        (ARRAYS, [4, 5, 1, 1], r"length 5 is greater than every position axis: emit of shape \(4, 4, 2\)"),
        (ARRAYS, [4, -1, 1, 1], "cannot be negative, as -1 is"),
        (ARRAYS, [4, 4], r"2 lengths for a batch of 4: emit of shape \(4, 4, 2\)"),
        (ARRAYS, [(4, 4)] * 4, r"lengths has shape \(4, 2\), but a length is a whole number"),
        *((ARRAYS, odd, "must be whole numbers") for odd in (4.0, True, "4", 2**70, np.ones(4, bool), [[1], [1, 2]])),
    ],
)
def test_arrays_and_lengths_that_do_not_fit_are_refused_at_once(arrays, lengths, message):
    with pytest.raises(DeduceError, match=message):
        Distribution("chain", arrays, lengths)


@pytest.mark.parametrize("kind", [float, int])
@pytest.mark.parametrize("name", ["open", "shut"])
def test_a_mask_of_zeros_and_ones_is_refused(name, kind):
    arrays = {"emit": EMIT, "open": np.ones((4, 2), bool), "shut": np.zeros(4, bool)}
    with pytest.raises(DeduceError, match=f"the array {name}, .*booleans"):
        Distribution(Rules.from_string(MASKED), arrays | {name: arrays[name].astype(kind)}, 4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Distribution("chian", ARRAYS, 4), "did you mean chain"),
        (lambda: Distribution(None, ARRAYS, 4), "a path, a shipped name or a Rules"),
        (lambda: Distribution("cky", {}, 4), r"use Parser\(...\).parse\(words, arrays="),
        (lambda: Distribution("alignment", example("alignment")[0], [3] * 4), r"a pair, since .* final\(N, M\)"),
        (lambda: chain(copy="no"), "copy must be True or False"),
        (lambda: chain().log_prob(), "either gold or within=masks"),
        (lambda: chain(job=2), "did you mean jobs"),
        (lambda: chain(jobs=[2]), "jobs must be a whole number"),
        (lambda: chain(engine="python", schedule="sweep").max, "cannot sweep"),
        (lambda: chain().sample(-1), "the number of samples"),
        (lambda: chain().sample(1, seed=0.5), "the seed must be a whole number"),
        (lambda: chain().kbest(2.0), "the number of proofs"),
        (lambda: chain().sample(10**12), "max_memory raises it"),
        (lambda: chain().kmax(10**12), "max_memory raises it"),
        (lambda: chain(np.zeros((1, 99)), np.zeros((99, 99)), [1] * 99, max_memory=1).marginals, "of 99 inputs"),
        (lambda: chain().log_prob(EMIT), "gold by the names of arrays"),
        (lambda: chain().log_prob({"emti": EMIT}), "did you mean emit"),
        (lambda: chain().log_prob({"emit": EMIT.argmax(-1)}), r"emit has shape \(4, 4\), but must be .*\(4, 4, 2\)"),
        (lambda: chain().kl(EMIT), "another Distribution"),
        (lambda: chain().kl(chain(lengths=4)), "the same lengths"),
        (lambda: chain(lengths=3).kl(chain(EMIT[:, :3], lengths=3)), r"alike, but one has emit of shape \(4, 4, 2\)"),
        (lambda: chain().cross_entropy(Distribution("spans", *example("spans"))), "the same rules"),
    ],
)
def test_other_mistakes_are_named(mistake, message):
    with pytest.raises(DeduceError, match=message):
        mistake()


def test_a_chart_past_max_memory_is_refused_before_it_is_swept(monkeypatch):
    monkeypatch.delattr(Prepared, "call")
    arc = np.broadcast_to(0.0, (3001, 3001))
    with pytest.raises(DeduceError, match=r"limit of 10 MB; max_memory raises it.* arc of shape \(3001, 3001\)"):
        _ = Distribution("dependencies", {"arc": arc}, 3000, max_memory=10).log_partition


def hours_of_work(**options):
    """The labels are many, so the work is long and the chart is small."""
    emit, move = np.broadcast_to(0.0, (64, 1000, 1500)), np.broadcast_to(0.0, (1500, 1500))
    assert chain(**options).max[0] > -np.inf  # compiles the kernel
    return chain(emit, move, 1000, **options)


def test_a_long_sweep_stops_at_the_timeout():
    with pytest.raises(DeduceError, match=r"0\.2 s"):
        _ = hours_of_work(timeout=0.2).max


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_long_sweep_stops_at_an_interrupt(jobs):
    distribution, previous = hours_of_work(jobs=jobs), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            _ = distribution.max
    finally:
        signal.signal(signal.SIGINT, previous)
    assert_close(chain(jobs=jobs).max, [one.max for one in listed("chain", ARRAYS, LENGTHS)])
