"""A lattice's value is the weighted sum over its paths, or a refusal; and its words are those of the path that won."""

import math
from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from manual import BLOCK, ROOT
from programs import STACK_PARSERS
from random_grammars import WORDS, examples
from random_lattices import lattices, log
from random_programs import chain_programs, free_programs
from searches import every_engine

from deduce import DeduceError, Grammar, Lattice, Parser

SPEECH = Grammar.load("speech")
AMBIGUOUS = Grammar.from_string(
    "S -> S S [0.2] | 'a' [0.3] | A 'b' [0.4] | A [0.1]\nA -> 'b' [0.5] | 'a' A [0.3] | [0.2]"
)
# Systems over arrays read no words, so they take no lattice.
SHIPPED = sorted(path.stem for path in (ROOT / "specs").glob("*.rules") if b"\n%array " not in path.read_bytes())
SHIPPED = [name for name in SHIPPED if name not in STACK_PARSERS]
# The systems with facts of their own, and a sentence of each.
SENTENCES = {
    "ccg": "Mary might love John",
    "hmm": "they can fish",
    "lcfrs": "Jan Piet zag zwemmen",
}
REFUSED = {"dmv": "link_right", "eisner": "meet", "edit-distance": "keep"}
TWO_PATHS = Lattice.from_string("0 1 a\n1 3 b\n0 2 b\n2 3 a\n3\n")
CKY = (ROOT / "specs" / "cky.rules").read_text(encoding="utf-8")
LABORATORY = (ROOT / "docs" / "laboratory.md").read_text(encoding="utf-8")
EARLEY = (ROOT / "specs" / "earley.rules").read_text(encoding="utf-8")


@cache
def shipped(name, semiring):
    if name in SENTENCES:
        return Parser(None, rules=name, facts=[name], semiring=semiring, engine="python")
    return Parser(AMBIGUOUS, rules=name, semiring=semiring, engine="python")


def assert_sums_its_paths(parser, drawn):
    whole, paths = parser.parse(drawn.lattice()), [(parser.parse(words), p) for words, p in drawn.paths()]
    if parser.semiring.name == "counting":
        assert whole.value == sum(result.value for result, _ in paths)
        return
    logs = [result.log_value + log(p) for result, p in paths]
    best = max(logs)
    is_summed = parser.semiring.name == "inside" and math.isfinite(best)
    total = best + math.log(sum(math.exp(one - best) for one in logs)) if is_summed else best
    assert whole.log_value == pytest.approx(total, abs=1e-9)
    if whole.tree:
        winners = [result.input for (result, _), one in zip(paths, logs, strict=True) if one > best - 1e-9]
        assert " ".join(whole.words) in winners


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SHIPPED if name not in REFUSED])
@settings(max_examples=8)
@given(data=st.data())
def test_a_shipped_system_gives_the_sum_over_the_paths(name, data):
    sentence = SENTENCES.get(name, "a b a").split()
    drawn = data.draw(lattices(sentence, sentence=sentence))
    for semiring in "viterbi", "inside", "counting":
        assert_sums_its_paths(shipped(name, semiring), drawn)


@pytest.mark.slow
@settings(max_examples=40)
@given(program=chain_programs() | free_programs(), example=examples(), drawn=lattices(WORDS, most_states=4))
def test_any_rule_file_gives_the_sum_over_the_paths_or_a_refusal(tmp_path_factory, program, example, drawn):
    path = tmp_path_factory.mktemp("rules") / "drawn.rules"
    path.write_text(program)
    try:
        parser = Parser(Grammar.from_string(example.text), rules=path, semiring="counting", engine="python")
    except DeduceError:
        assume(False)
    try:
        assert_sums_its_paths(parser, drawn)
    except DeduceError as refusal:
        assert "cannot sum over the paths of a lattice, since the rule " in str(refusal)


def own(tmp_path, text, **options):
    (tmp_path / "own.rules").write_text(text)
    return Parser(AMBIGUOUS, rules=tmp_path / "own.rules", engine="python", **options)


@pytest.mark.parametrize(("name", "rule"), REFUSED.items())
def test_a_system_that_numbers_words_is_refused_by_its_rule(tmp_path, name, rule):
    renamed = (ROOT / "specs" / f"{name}.rules").read_text(encoding="utf-8").replace(f"\n{rule}:", "\nculprit:")
    with pytest.raises(DeduceError, match="the rule culprit takes positions for the numbers of words"):
        own(tmp_path, renamed).parse(TWO_PATHS)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("phrase(A, I, J) += phrase(A, I, K) * phrase(A, K, J) if J - I <= 2", "takes positions for the numbers"),
        ("phrase(A, I, 1) += unary(A, B) * phrase(B, I, 1)", "takes positions for the numbers"),
        ("phrase(A, I, J) += unary(A, B) * phrase(B, I, J) * bonus(I). bonus(1)", "takes positions for the numbers"),
        ('phrase(A, I, J) += unary(A, B) * phrase(B, I, J) if not word("a", J, _)', "tests for what the input lacks"),
        ('phrase(A, I, J) += unary(A, B) * phrase(B, I, J) if word("a", J, _)', "has a side condition that"),
        ("phrase(A, I, J) += unary(A, B) * phrase(B, I, J) if final(J)", "has a side condition that"),
        ('phrase("A", I, J) += word(_, I, J) * word(_, I, J)', "does not read each word"),
        ('phrase("A", I, J) += position(I) * position(J) if I < J', "does not read each word"),
        ("phrase(A, I, J) += unary(A, B) * phrase(B, I, J) * position(_)", "does not read each word"),
        ("goal += phrase(_, 0, _)", "does not read each word"),
        ("goal += phrase(_, _, N) * final(N)", "does not read each word"),
    ],
)
def test_each_way_of_leaving_the_path_is_refused(tmp_path, rule, cause):
    parser = own(tmp_path, f"{CKY}culprit: {rule}.\n")
    assert parser.parse("a b").parsed
    with pytest.raises(DeduceError, match=f"the rule culprit(, part 1)? {cause}"):
        parser.parse(TWO_PATHS)


def test_a_prediction_that_takes_parses_away_is_refused(tmp_path):
    with pytest.raises(DeduceError, match="the rule open has a side condition"):
        own(tmp_path, EARLEY.replace("if state(D, _, J), next(D, B, _).", 'if word("a", _, J), begin(B, _).')).parse(
            TWO_PATHS
        )


@pytest.mark.parametrize(
    "text",
    [
        CKY.replace("phrase(C, K, J).", "phrase(C, L, J) if K = L, I < K, J > 0."),
        "at(0).\nat(J) += at(I) * word(W, I, J) * lexical(_, W).\ngoal += at(N) * final(N).",
        "rest(N) += final(N).\nrest(I) += word(W, I, J) * lexical(_, W) * rest(J).\ngoal += rest(0).",
        CKY.replace("phrase(C, K, J).", "phrase(C, K, J) if due(A, J).")
        + "due(S, N) if start(S), final(N).\ndue(B, J) if due(A, J), unary(A, B).\n"
        + "due(C, J) if due(A, J), binary(A, _, C).\ndue(B, K) if phrase(C, K, _), binary(_, B, C).",
        next(block["body"] for block in BLOCK.finditer(LABORATORY) if block["file"] == "filtered.rules"),
    ],
    ids=["order", "forwards", "backwards", "predictions from the right", "the manual's filter"],
)
@settings(max_examples=5)
@given(drawn=lattices(sentence=["a", "b", "a"]))
def test_rules_that_keep_to_the_path_are_accepted(tmp_path_factory, text, drawn):
    assert_sums_its_paths(own(tmp_path_factory.mktemp("rules"), text, semiring="inside"), drawn)


@every_engine
@pytest.mark.parametrize(
    "text",
    [
        "0 1 people\n1 2 hear\n2 3 <eps>\n3 4 okapi\n4\n",
        "0 1 people\n1 2 hear\n2 3 okapi 2.0\n1 3 zebra 1.0\n3\n",
        "0 1 people\n1 2 hear\n2 3 okapi 1.0\n2 3 people 2.0\n2 3 zebra 3.0\n3\n",
        "0 1 people\n1 2 hear\n2 3 zebra 1.0\n3 5 <eps> 3.0\n2 4 okapi 2.0\n4 5 <eps>\n5\n",
    ],
)
def test_the_words_are_those_of_the_path_that_won(engine, text):
    result = Parser(SPEECH, unk="people", engine=engine).parse(Lattice.from_string(text))
    assert result.words == result.tree.leaves() == ["people", "hear", "okapi"]


def test_a_known_word_that_wins_keeps_its_place_beside_an_unknown_one():
    lattice = Lattice.from_string("0 1 people\n1 2 hear\n2 3 okapi 2.0\n2 3 people 1.0\n3\n")
    assert Parser(SPEECH, unk="people").parse(lattice).words == ["people", "hear", "people"]
    assert Parser(SPEECH, unk="people", semiring="counting").parse(lattice).value == 2


def test_a_word_is_classed_as_first_on_just_the_paths_that_it_begins():
    rules = "S -> First [0.5] | 'the' Later [0.5]\nFirst -> '<unk:first>' [1]\nLater -> '<unk:capital>' [1]"
    grammar = Grammar.from_string(f"%induced v1 unknown=1\n{rules}")
    marked = Parser(grammar).parse(Lattice.from_string("0 1 <s>\n1 2 Zebras\n2\n"))
    assert str(marked.tree) == "(S (First Zebras))"
    both = Parser(grammar, kbest=5).parse(Lattice.from_string("0 1 <s>\n0 1 the 1.0\n1 2 Zebras\n2\n"))
    assert [str(tree) for _, tree in both.kbest] == ["(S (First Zebras))", "(S the (Later Zebras))"]
