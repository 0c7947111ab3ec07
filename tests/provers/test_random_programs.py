"""Random rule programs mean the same to the native prover as to the Python one."""

import math

import pytest
from every_prover import CheckedParser
from hypothesis import Phase, given, settings
from random_programs import chain_programs, free_programs, with_includes

from deduce import DeduceError, Grammar, Parser
from deduce.rules.chains import Chains
from deduce.rules.plan import Plan

pytestmark = pytest.mark.slow

GRAMMARS = [
    "S -> S S [0.3] | A B [0.2] | 'a' [0.3] | B [0.1]\nA -> 'a' [0.5] | S A [0.2]\nB -> 'b' [0.7] | A [0.1]",
    "S -> A S [0.3] | S B [0.2] | 'b' [0.4]\nA -> 'a' [0.5] | [0.25]\nB -> A A [0.3] | 'b' [0.3] | A [0.2]",
    "S -> S S [0.2] | A [0.3] | [0.1]\nA -> S [0.4] | 'a' [0.5] | 'b' [1e-100]",
]
SENTENCES = ["", "a", "a b", "b a b", "a a b b", "a x b"]

# Each program has to be compiled, so there are few and they are not shrunk.
few = settings(max_examples=6, phases=[Phase.generate])


def assert_engines_agree(program, folder, **options):
    path = folder / "random.rules"
    path.write_text(program, encoding="utf-8")
    for grammar in map(Grammar.from_string, GRAMMARS):
        for semiring in ("viterbi", "inside", "counting", "boolean"):
            python, native = (
                CheckedParser(grammar, rules=path, semiring=semiring, engine=engine, **options)
                for engine in ("python", "native")
            )
            for sentence in SENTENCES:
                expected, found = python.parse(sentence), native.parse(sentence)
                assert (found.parsed, found.exact, found.reason) == (expected.parsed, expected.exact, expected.reason)
                assert found.tree == expected.tree
                if semiring == "counting" or math.isinf(expected.log_value):
                    assert found.value == expected.value
                else:
                    assert found.log_value == pytest.approx(expected.log_value, rel=0, abs=1e-9)
                if semiring == "inside":
                    assert_forests_agree(python.forest(sentence), native.forest(sentence))


def assert_forests_agree(expected, found):
    def answers(forest):
        def best():
            derivations = forest.kbest(5)
            return {(rank, tree): log for rank, (log, tree) in enumerate(derivations)}

        for question in (forest.marginals, forest.entropy, best):
            try:
                yield question()
            except DeduceError as error:  # the weights are infinite
                yield str(error)

    for answer, wanted in zip(answers(found), answers(expected), strict=True):
        assert answer == (wanted if isinstance(wanted, str) else pytest.approx(wanted, rel=1e-7, abs=1e-9))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@few
@given(chain_programs())
def test_the_sweep_agrees_with_python(folder, program):
    assert "not word" in program or Chains.of(Plan.from_string(program)).chains
    assert_engines_agree(program, folder)


@few
@given(free_programs())
def test_the_native_agenda_agrees_with_python(folder, program):
    assert_engines_agree(program, folder, schedule="agenda", priority="inside")
    assert_engines_agree(program, folder, schedule="agenda", priority="fifo", beam=5)


@settings(max_examples=20, phases=[Phase.generate])
@given(with_includes(chain_programs() | free_programs()))
def test_a_program_means_the_same_when_it_includes_a_part(folder, drawn):
    *texts, weight = drawn
    for name, text in zip(("whole", "included", "outer"), texts, strict=True):
        (folder / f"{name}.rules").write_text(text, encoding="utf-8")
    grammar = Grammar.from_string(GRAMMARS[0])
    whole = Parser(grammar, rules=folder / "whole.rules", semiring="inside", engine="python")
    parts = Parser(
        grammar, rules=folder / "outer.rules", semiring="inside", engine="python", params={"damping": weight}
    )
    for sentence in SENTENCES[:4]:
        assert parts.parse(sentence).log_value == pytest.approx(whole.parse(sentence).log_value, rel=0, abs=1e-9)
