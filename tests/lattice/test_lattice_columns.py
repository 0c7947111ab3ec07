"""A lattice and its facts are columns, which say what rows would."""

import copy
import math
import pickle
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from random_lattices import arcs_of, lattices

from deduce import DeduceError, Lattice
from deduce.errors import LimitError
from deduce.lattice import fields
from deduce.lattice.graph import Arc
from deduce.lattice.groups import grouped
from deduce.lattice.spelling import respelt
from deduce.lattice.stretches import MIXING
from deduce.semirings import COUNTING, INSIDE, SEMIRINGS, VITERBI
from deduce.support.limits import Limits

LINES = {
    "openfst": ("", "{k} {next} w{k} 0.{k}", "{size}"),
    "transducer": ("", "{k}\t{next}\t{k}\t{k}\t0.{k}", "{size}"),
    "kaldi": ("key", "{k} {next} {k} 0.{k},1,{k}_2", "{size}"),
    "k2": ("", "{k} {next} w{k} -0.{k}", "{size}"),
    "htk": ("VERSION=1.0", "J={k} S={k} E={next} W=wörd{k} a=-0.{k}", ""),
}


def spell(token, is_first):
    return {"a": ["x"], "b": ["x", "b"], "c": ["first" if is_first else "c"]}[token]


def assert_in_form(facts):
    for column in facts.words, facts.starts, facts.ends:
        assert column.dtype == np.int32 and column.flags.c_contiguous
    keys = [(arc.start, arc.end, arc.word) for arc in arcs_of(facts)]
    assert keys == sorted(set(keys))
    assert facts.vocabulary == sorted({arc.word for arc in arcs_of(facts)})


@pytest.mark.parametrize("format", LINES)
def test_a_longer_text_makes_no_more_fields(format, monkeypatch):
    made, field = Counter(), fields.Field
    first, arc, last = LINES[format]
    for size in 10, 200:
        monkeypatch.setattr(fields, "Field", lambda *parts, size=size: made.update([size]) or field(*parts))
        text = "\n".join([first, *(arc.format(k=k, next=k + 1) for k in range(size)), last.format(size=size)])
        lattice = Lattice.from_string(text, format=format)
        assert lattice.facts(INSIDE).length >= size - 1 and "arcs" not in vars(lattice)
    assert 0 < made[10] == made[200]


def test_fields_that_open_alike_are_told_apart():
    words = ["abcdefg", "abcdefgh", "abcdefghi", "abcdefghj", "語", "言", "ÿ", "é", "\U0001f989", "New\xa0York"]
    lattice = Lattice.from_string("".join(f"0 1 {word}\n" for word in words * 2) + "1")
    assert [arc.word for arc in lattice.arcs] == words * 2


def test_a_state_may_have_any_number_of_digits():
    one, other = "1" * 5000, "1" * 4999 + "2"
    lattice = Lattice.from_string(f"000 {one} a\n0{one} {other} b\n00{other}")
    assert lattice.arcs == ((0, 1, "a", 0), (1, 2, "b", 0))


def test_a_place_counts_characters_and_comments():
    with pytest.raises(DeduceError, match=r"<lattice>:5:8: error: a cost must be a number, not '1_0'"):
        Lattice.from_string("# caf\udce9\n\n0 1 語 −0.5\n  # note\n1 2 言語 1_0\n2")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("J=0 S=0 E=1 W=a\\ #b", "a\x20#b"),
        ("J=0 S=0 E=1 W='a \u3000#b' # W=\"", "a \u3000#b"),
        ("\u3000# it's\nJ=0 \xa0S=0 E=1\\\nW=a=b#", "a=b#"),
        ("J=0 S=0 E=1 W=\u3000", "\u3000"),
    ],
)
def test_what_parts_the_fields_of_slf(text, word):
    assert [arc.word for arc in Lattice.from_string(text).arcs] == [word]


def test_states_are_numbered_by_a_depth_first_search():
    lattice = Lattice.from_string("0 1 a\n0 2 b\n0 9 dead\n1 3 c\n2 3 d\n3")
    assert lattice.arcs == ((0, 1, "b", 0), (0, 2, "a", 0), (1, 3, "d", 0), (2, 3, "c", 0))


@given(example=lattices())
def test_copies_are_equal_and_carry_nothing_that_was_made_on_demand(example):
    lattice = example.lattice()
    bare = pickle.dumps(lattice)
    arcs, facts = lattice.arcs, lattice.facts(VITERBI)
    assert pickle.dumps(lattice) == bare
    for other in pickle.loads(bare), copy.deepcopy(lattice), example.lattice():
        assert (other, hash(other), other.arcs) == (lattice, hash(lattice), arcs)
        assert arcs_of(other.facts(VITERBI)) == arcs_of(facts)


def test_equality_is_of_the_arcs_that_are_kept():
    lattice = Lattice.from_string("0 1 b -0\n1 2 -1 0\n2", format="k2")
    assert lattice == Lattice.from_arcs([(0, 1, "a", 0), (0, 1, "b"), (1, 2, None)])
    assert lattice != Lattice.from_arcs([(0, 1, "a"), (1, 2, None)])


def test_a_pickle_of_rows_still_opens():
    lattice = Lattice.__new__(Lattice)
    arcs = Arc(0, 1, "a", 0.0), Arc(1, 2, None, 0.0)
    lattice.__setstate__({"arcs": arcs, "finals": ((2, 0.0),), "name": "old", "notes": ()})
    assert lattice == Lattice.from_arcs([(0, 1, "a"), (1, 2, None)])
    assert lattice.names_of_positions() == ["0", "2"]


@given(example=lattices())
def test_facts_are_sorted_columns_that_know_their_choices(example):
    lattice = example.lattice()
    for name, semiring in SEMIRINGS.items():
        facts = lattice.facts(semiring)
        assert_in_form(facts)
        assert isinstance(facts.values, list if name in ("counting", "boolean") else np.ndarray)
    counts = lattice.facts(COUNTING)
    assert counts.has_choices == any(fact.value > 1 for fact in (*arcs_of(counts), *counts.finals))
    assert lattice.facts(MIXING).values.real == pytest.approx(lattice.facts(INSIDE).values)


@pytest.mark.parametrize("limit", [{"max_words": 10}, {"max_items": 999}, {"max_memory": 1}], ids=str)
def test_limits_hold_whether_or_not_the_facts_were_made_before(limit):
    lattice = Lattice.from_arcs([(k, k + 1, word) for k in range(100) for word in ("a", None)])
    for _ in range(2):
        with Limits(**limit).applied(), pytest.raises(LimitError):
            lattice.facts(VITERBI)
        assert len(lattice.facts(VITERBI).words) == 5050


@pytest.mark.slow_for(semiring=[VITERBI, COUNTING])
@pytest.mark.parametrize("semiring", [VITERBI, INSIDE, COUNTING], ids=str)
@given(example=lattices(("a", "b", "c")))
def test_tokens_that_become_one_word_are_summed(semiring, example):
    facts = example.lattice().facts(semiring)
    readings = defaultdict(list)
    for arc in sorted(arcs_of(facts), key=lambda arc: (-arc.score, arc.word)):
        for word in spell(arc.word, arc.start == 0):
            readings[word, arc.start, arc.end].append(arc)
    found, tokens = respelt(facts, spell, semiring)
    assert_in_form(found)
    assert {arc[:3]: arc[3:] for arc in arcs_of(found)} == {
        key: (arcs[0].score, pytest.approx(semiring.sum(arc.value for arc in arcs))) for key, arcs in readings.items()
    }
    assert tokens == {key: arcs[0].word for key, arcs in readings.items() if arcs[0].word != key[0]}
    assert all(tokens.get(key, key[0]) == arcs[0].word for key, arcs in readings.items())
    assert found.has_choices == (facts.has_choices or any(arcs[1:] for arcs in readings.values()))


def test_each_token_is_spelt_once_and_facts_that_do_not_change_are_not_copied():
    facts = Lattice.from_arcs([(0, 1, "a"), *((k, k + 1, word) for k in range(1, 9) for word in "ab")]).facts(INSIDE)
    asked = []
    found, tokens = respelt(facts, lambda *question: asked.append(question) or question[:1], INSIDE)
    assert found is facts and not tokens
    assert sorted(asked) == [("a", False), ("a", True), ("b", False)]
    with pytest.raises(ValueError, match="read-only"):
        facts.values[0] = math.nan


def test_keys_too_large_for_one_integer_are_still_sorted():
    keys = [np.array(key) * (2**31 - 1) for key in ([1, 0, 1, 1], [1, 1, 0, 1], [0, 1, 1, 0])]
    order, firsts = grouped(*keys)
    assert (order.tolist(), firsts.tolist()) == ([1, 2, 0, 3], [0, 1, 2])
