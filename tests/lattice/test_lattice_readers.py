"""Lattices are read as their formats say, and their facts keep the total of every sentence."""

import math
import unicodedata
from collections import defaultdict
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_lattices import arcs_of, lattices, log

from deduce import DeduceError, Grammar, Parser
from deduce.lattice import Lattice
from deduce.semirings import COUNTING, SEMIRINGS, VITERBI


def sentences(lattice, semiring=VITERBI):
    """Each sentence's best score and total value, from the facts."""
    facts = lattice.facts(semiring)
    length, arcs, finals = facts.length, arcs_of(facts), facts.finals
    prefixes = [[((), 0.0, semiring.one)], *([] for _ in range(length))]
    for word, start, end, score, value in sorted(arcs, key=lambda arc: arc.start):
        prefixes[end] += [((*w, word), s + score, semiring.times(v, value)) for w, s, v in prefixes[start]]
    totals = {}
    for position, score, value in finals:
        for words, s, v in prefixes[position]:
            best, total = totals.get(words, (-math.inf, semiring.zero))
            totals[words] = max(best, s + score), semiring.plus(total, semiring.times(v, value))
    return totals


def scores(lattice):
    return {" ".join(words): score for words, (score, _) in sentences(lattice).items()}


def read(text):
    return Lattice.from_string(text.replace("; ", "\n"), file="x")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, semiring in SEMIRINGS.items() if semiring.proved_in is semiring])
@settings(max_examples=100)
@given(example=lattices())
def test_facts_agree_with_the_paths(name, example):
    paths = defaultdict(list)
    for words, probability in example.paths():
        paths[words].append(probability)
    texts = [example.openfst(), example.openfst(transducer=True), example.slf(), "key\n" + example.openfst()]
    for lattice in [example.lattice(), *map(Lattice.from_string, texts)]:
        found = sentences(lattice, SEMIRINGS[name])
        assert found.keys() == paths.keys()
        for words, weights in paths.items():
            best = log(max(weights))
            value = {"viterbi": best, "inside": log(sum(weights)), "counting": len(weights), "boolean": True}[name]
            assert found[words] == (pytest.approx(best, abs=1e-9), pytest.approx(value, abs=1e-9))


@given(example=lattices())
def test_positions_are_in_order_and_all_on_complete_paths(example):
    facts = example.lattice().facts(COUNTING)
    length, arcs, finals = facts.length, arcs_of(facts), facts.finals
    assert all(arc.word and arc.start < arc.end for arc in arcs)
    assert len({arc[:3] for arc in arcs}) == len(arcs)
    assert {arc.end for arc in arcs} == set(range(1, length + 1))
    assert {arc.start for arc in arcs} | {final.position for final in finals} == set(range(length + 1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7 3 a; 3 05 b 1; 5 0.5; 3", {"a b": -1.5, "a": 0}),
        ("0 1 a 0.5; 1 2 <eps> 2; 2", {"a": -2.5}),
        ("0 1 a 0; 1", {"a": 0}),
        ("0 1 a x; 1 2 b 42; 2 3 c <EPS>; 3", {"x 42": 0}),
        ("0 1 a a; 1 2 2.5 2.5; 2", {"a 2.5": 0}),
        ("0 1 a x -1e0; 1 2 b 0; 2", {"x 0": 1}),
        ("0 1 a Infinity; 0 1 b 1; 0 Infinity; 1", {"b": -1}),
        ("0 1 <s>; 1 2 #; 2 3 </s>; 3", {"#": 0}),
        ("3 0.5", {"": -0.5}),
        ("0 1 a; 0 2 b; 2 2 b; 3 3 c; 3 1 c; 1 0 d Infinity; 1", {"a": 0}),
        ("N=3 L=2; I=0 W=a; I=1 W=b a=-2; I=2 W=!NULL; J=0 S=0 E=1; J=1 S=1 E=2 l=-1", {"a b": -3}),
        ("NODES=2 LINKS=1; J=0 START=4 END=2 WORD=a acoustic=-1 language=-2 p=0.3", {"a": -3}),
        ("lmscale=10 acscale=0.5 wdpenalty=-3; J=0 S=0 E=1 W=a a=-2 l=-1; J=1 S=1 E=2 W=!NULL", {"a": -14}),
        ("wdpenalty=-1; J=0 S=0 E=1 W=<s>; J=1 S=1 E=2 W=a n=-1 r=-1", {"a": -4}),
        ("base=10 wdpenalty=-1; J=0 S=0 E=1 W=a a=-2", {"a": math.log(0.01) - 1}),
        ("base=1; J=0 S=0 E=1 W=a a=-2", {"a": -2}),
        ("base=0; J=0 S=0 E=1 W=a a=0.5; J=1 S=0 E=1 W=b a=0", {"a": math.log(0.5)}),
        ("start=1 end=2; J=0 S=0 E=1 W=a; J=1 S=1 E=2 W=b; J=2 S=2 E=3 W=c", {"b": 0}),
        ("J=0 S=0 E=1 W=\"a b\"; J=1 S=1 E=2 W='em; J=2 S=2 E=3 W=\\042x\\'", {"a b 'em \"x'": 0}),
        ("# note; J=0 S=0 \\;  E=1; W='a' a=-1 # note", {"a": -1}),
        ("N=1 L=0; I=0 W=a", {"a": 0}),
    ],
)
def test_text_is_read_as_its_format_says(text, expected):
    assert scores(read(text)) == pytest.approx(expected)
    assert read(text).notes == ()


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("0 1 a 1; 1 2 b 2; 2", {"a b": -3}, "read as costs"),
        ("0 1 5; 1 2 0; 2", {"5": 0}, "0 is read as empty"),
        ("J=0 S=0 E=1 W=a; J=1 S=0 E=2 W=b", {"a": 0, "b": 0}, "each is read as final"),
    ],
)
def test_a_doubtful_reading_is_noted(text, expected, note):
    assert scores(read(text)) == expected
    assert note in read(text).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "x: the lattice is empty"),
        ("0 1 a", "x:1:3.*no final state"),
        ("0 1 a; 2", "x:1:1.*no path leads from the start state 0"),
        ("0 1 a; 1 2 b; 2 1 <eps>; 2", "x:3:1.*cyclic.*state 2 to state 1"),
        ("0 0 a; 0", "x:1:1.*cyclic"),
        ("0 1 3 4; 1", "x:1:7.*costs or a transducer's words"),
        ("0 1 a 0.5; 1 2 b O.5; 2", "x:2:7.*the cost 0.5 on line 1"),
        ("0 1 a; 1 2 b c 1; 2", "x:1:5.*line 2 has 5"),
        ("0 1 a 0,5; 1", "x:1:7.*must be a number"),
        ("0 1 a nan; 1", "must be a number"),
        ("0 1 a -Infinity; 1", "out of range"),
        ("0 1 a b 1 2; 1", "6 columns"),
        ("an utterance; 0 1 a; 1", "x:1:1.*a state must be a whole number"),
        ("0 1 a; 1 1; 1 2", "x:3:1.*already final"),
        ("0 1 caf\udce9; 1", "x:1:8.*byte 0xe9"),
        ("J=0 S=0 E=1; J=1 S=1 E=0", "x:2:3.*cyclic"),
        ("N=2 L=2; J=0 S=0 E=1", "x:1:7.*promises 2 links"),
        ("I=0; J=0 S=0 E=1", "x:2:11.*no node 1"),
        ("I=0; I=0", "already defined on line 1"),
        ("J=0 S=0", "no end node"),
        ("J=0 S=0 E=2; J=1 S=1 E=2", "either could be the start"),
        ('J=0 S=0 E=1 W="a', "close the quotation"),
        ("J=0 S=0 E=1 W=\\351", "x:1:15.*not utf-8 text"),
        ("I=0; I=1 W=a; J=0 S=0 E=1 W=b", "its end node has 'a'"),
        ("SUBLAT=a; I=0", "sub-lattices"),
        ("base=-2; I=0", "base="),
        ("VERSION=1.0; I=0; VERSION=1.0", "one lattice"),
    ],
)
def test_a_mistake_has_a_place_and_a_cause(text, message):
    with pytest.raises(DeduceError, match=message):
        read(text)


PIECES = '0 1 2 a <eps> 0.5 -inf 1e999 I=0 I=1 J=0 J=1 S=0 S=1 E=0 E=1 W=a W=" a=-inf a=x N=2 L=1 base=0 end=1 \\ # ²'


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES.split()), max_size=5).map(" ".join), max_size=4).map("\n".join))
def test_any_text_is_read_or_refused(text):
    try:
        assert sentences(Lattice.from_string(text))
    except DeduceError as error:
        assert str(error).startswith("<lattice>:")


@pytest.mark.parametrize("text", ["0 1 café 0.5\n1\n", "VERSION=1.0\nJ=0 S=0 E=1 W=café a=-0.5\n"])
@pytest.mark.parametrize("space", ["\t", "\xa0", "  "])
def test_files_may_be_saved_in_any_usual_way(tmp_path, text, space):
    saved = "\ufeff" + unicodedata.normalize("NFD", text).replace(" ", space).replace("\n", space + "\r\n\r\n")
    (tmp_path / "saved.txt").write_bytes(saved.encode())
    assert scores(Lattice.load(tmp_path / "saved.txt")) == {"café": -0.5}


def test_arcs_from_python_take_any_states_and_numbers():
    lattice = Lattice.from_arcs([("in", (1, 2), "a", Decimal("1e-400")), ((1, 2), 3.5, None), ["in", 3.5, "b", 0.5]])
    assert scores(lattice) == pytest.approx({"a": -400 * math.log(10), "b": math.log(0.5)})


@pytest.mark.parametrize(
    ("arcs", "options", "message"),
    [
        ([], {}, "needs start="),
        ([(0, 1)], {}, "arc 1: expected"),
        ([(0, 1, 0.5, "a")], {}, "expected a word"),
        ([(0, 1, "a", -1)], {}, "negative"),
        ([(0, 1, "a", math.nan)], {}, "not a finite number"),
        ([([], 1, "a")], {}, "hashable"),
        ([(0, 1, "a")], {"finals": 1}, "finals= must be"),
        ([(0, 1, "a"), (1, 0, "b")], {}, "cyclic"),
    ],
)
def test_bad_python_data_is_refused(arcs, options, message):
    with pytest.raises(DeduceError, match=message):
        Lattice.from_arcs(arcs, **options)


def test_long_runs_of_empty_arcs_need_no_recursion_and_count_exactly():
    steps = 3000
    doubled = Lattice.from_arcs([(state, state + 1, None) for state in range(steps)] * 2)
    facts = doubled.facts(COUNTING)
    assert (facts.length, arcs_of(facts), facts.finals) == (0, [], [(0, 0.0, 2**steps)])
    entered = Lattice.from_arcs([arc for s in range(1, steps + 1) for arc in [(0, s, "a"), (s, s + 1, None)]])
    assert arcs_of(entered.facts(COUNTING)) == [("a", 0, 1, 0.0, steps)]


def test_the_grammar_overrules_the_acoustics_of_the_shipped_lattice():
    assert Lattice.load("speech") == Lattice.load("speech.slf")
    acoustics, parser = scores(Lattice.load("speech")), Parser(Grammar.load("speech"), engine="python")
    totals = {sentence: score + parser.parse(sentence).log_value for sentence, score in acoustics.items()}
    assert max(acoustics, key=acoustics.get) == "people can easily wreck a nice beach"
    assert max(totals, key=totals.get) == "people can easily recognise speech"
    assert totals["people can easily wreck an ice beach"] == -math.inf
