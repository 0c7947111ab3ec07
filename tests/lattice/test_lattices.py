"""Lattices from end to end, against parsing each of their paths."""

import json
import math
from fractions import Fraction

import oracle
import pytest
from every_prover import CheckedParser
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_grammars import WORDS, examples
from random_lattices import lattices
from searches import ORDERS, OTHER_NATIVE_PROVERS, close_to, every_engine, every_prover, parser_for

from deduce import Grammar, Lattice

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SPEECH = Grammar.load("speech")
RECOGNISE, WRECK = "people can easily recognise speech", "people can easily wreck a nice beach"


@st.composite
def cases(draw):
    example = draw(examples())
    return example, draw(lattices([*WORDS, "a", "unknown"], sentence=example.sentence))


def by_enumeration(example, drawn):
    """The value in each semiring, and the best weight of each string of words."""
    forests = {words: example._replace(sentence=list(words)).forest() for words, _ in drawn.paths()}
    paths = [(words, weight) for words, weight in drawn.paths() if forests[words].parsed]

    def weighted(value_of):
        values = {words: value_of(forests[words]) for words in dict(paths)}
        assume(None not in values.values())
        return [math.inf if values[words] == math.inf else Fraction(values[words]) * weight for words, weight in paths]

    best, inside = weighted(oracle.Forest.viterbi), weighted(oracle.Forest.inside)
    values = {
        "viterbi": max(best, default=0),
        "inside": math.inf if math.inf in inside else sum(inside),
        "counting": sum(forests[words].count() for words, _ in paths),
        "boolean": bool(paths),
    }
    return values, {words: weight for weight, (words, _) in sorted(zip(best, paths, strict=True))}


@pytest.mark.slow
@every_prover
@settings(max_examples=8)
@given(case=cases(), priority=st.sampled_from(ORDERS), form=st.sampled_from(["arcs", "openfst", "slf"]))
def test_each_semirings_value_is_the_one_from_enumerating_the_paths(prover, case, priority, form):
    example, drawn = case
    values, best_of = by_enumeration(example, drawn)
    texts = {"openfst": drawn.openfst(transducer=True), "slf": drawn.slf()}
    lattice = Lattice.from_string(texts[form]) if form in texts else drawn.lattice()
    for semiring, expected in values.items():
        guided = {"priority": "astar"} if semiring == "viterbi" else {"span_beam": 1e12}
        for search in {}, {"priority": priority, "overparse": math.inf}, guided:
            result = parser_for(example, semiring=semiring, **search, **prover).parse(lattice)
            assert result.exact, (search, semiring)
            assert oracle.agree(result.value, expected), (search, semiring)
            if semiring == "viterbi" and 0 < expected < math.inf:
                assert result.words == oracle.leaves(result.tree)
                assert oracle.agree(best_of[tuple(result.words)], expected)
            else:
                assert result.words is None


@pytest.mark.slow_for(prover=OTHER_NATIVE_PROVERS)
@every_prover
@pytest.mark.parametrize("name", ["speech.fst", "speech.slf"])
def test_recognising_speech_beats_wrecking_a_nice_beach(prover, name):
    lattice, plain = Lattice.load(name), CheckedParser(SPEECH, engine="python")
    weights = plain.parse(RECOGNISE).log_value - 2.7, plain.parse(WRECK).log_value - 1.5
    for priority in None, *ORDERS:
        result = CheckedParser(SPEECH, priority=priority, **prover).parse(lattice)
        if not result.exact:
            assert priority in ("per-word", "left-outside", "boundary")
            result = CheckedParser(SPEECH, priority=priority, overparse=math.inf, **prover).parse(lattice)
        assert (result.words, result.tree) == (RECOGNISE.split(), plain.parse(RECOGNISE).tree)
        assert result.log_value == close_to(weights[0])
    total = CheckedParser(SPEECH, semiring="inside", **prover).parse(lattice)
    assert total.value == pytest.approx(sum(map(math.exp, weights)), rel=1e-9, abs=0)
    assert CheckedParser(SPEECH, semiring="counting", **prover).parse(lattice).value == 2


@every_engine
@pytest.mark.parametrize("beam", [{"beam": 1}, {"beam_delta": 0}, {"span_beam": 0}], ids=str)
def test_beams_apply_to_a_lattice(engine, beam):
    result = CheckedParser(SPEECH, widen=True, engine=engine, **beam).parse(Lattice.load("speech"))
    assert " ".join(result.words) in (RECOGNISE, WRECK)


@every_engine
def test_an_unknown_word_is_blamed_only_if_every_path_has_one(engine):
    def parse(*last):
        arcs = [(0, 1, "people"), (1, 2, "hear"), *((2, 3, word) for word in last)]
        return CheckedParser(SPEECH, engine=engine).parse(Lattice.from_arcs(arcs))

    assert parse("zebras", "music").words == ["people", "hear", "music"]
    assert parse("zebras", "gnus").reason == "unknown words: 'gnus', 'zebras'"
    pieces = "[NP/Plural people] [V hear] [Det the]"
    assert parse("zebras", "the").reason == f"the grammar has no S over these words; the largest pieces are {pieces}"
    assert parse("the", "will").reason.endswith("[V hear] [Det/Modal 2:3]")


def test_json_has_the_best_words_of_a_lattice_only(deduce):
    def records(*arguments):
        return [json.loads(line) for line in deduce("parse", "speech", *arguments, "--format=json").stdout.splitlines()]

    sentence, fst, slf = records(WRECK, "--lattice", "speech.fst", "--lattice", "speech.slf")
    assert "words" not in sentence
    assert (fst["input"], fst["words"], slf["words"]) == ("speech.fst", RECOGNISE.split(), RECOGNISE.split())
    assert "words" not in records("--lattice", "speech.fst", "--semiring", "inside")[0]


@pytest.mark.parametrize("label", ["hear", "<eps>"])
def test_a_cyclic_lattice_is_refused(deduce, label):
    done = deduce("parse", "speech", "--lattice", "l.fst", files={"l.fst": f"0 1 people\n1 2 <eps>\n2 1 {label}\n2\n"})
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("l.fst:")
    assert "cycle" in done.stderr
