"""What a result says when there is no parse: the pieces, the place, and the words that could stand there."""

import json
import pickle
import random
from itertools import product

import pytest
from in_process import run

from deduce import DeduceError, Grammar, Lattice, Parser, Pattern, Rules, Scorer
from deduce.api.job import Job
from deduce.support import clock

LISTS = """
Value -> List | Number
List -> '[' (Value (',' Value)*)? ']'
Number -> /[0-9]+/
"""
NUMBER = Pattern.of("/[0-9]+/")


@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize(
    ("sentence", "stuck_at", "expected"),
    [
        ("[ 1 , 2 , ]", 5, ["[", NUMBER]),
        ("[ 1", 2, [",", "]"]),
        ("[ x ]", 1, ["[", "]", NUMBER]),
        ("1 1", 1, []),
        ("] 1", 0, ["[", NUMBER]),
        ("", 0, ["[", NUMBER]),
        ("[ ]", None, None),
    ],
)
def test_the_place_and_what_could_stand_there(sentence, stuck_at, expected, engine):
    result = Parser(Grammar.from_string(LISTS), engine=engine).parse(sentence)
    assert (result.stuck_at, result.expected) == (stuck_at, expected)


def short_prefixes(rules, longest):
    """Lists the sentences of a grammar, each cut to its first few words, by a fixed point over strings."""
    found = {head: set() for head in "SABC"}
    while True:
        before = sum(map(len, found.values()))
        for head, body in rules:
            parts = product(*(found.get(symbol, {symbol}) for symbol in body))
            found[head] |= {"".join(part)[:longest] for part in parts}
        if sum(map(len, found.values())) == before:
            return found["S"]


@pytest.mark.parametrize("seed", range(25))
def test_the_place_agrees_with_brute_force(seed):
    chance = random.Random(seed)
    rules = [(head, "".join(chance.choices("SABCaabb", k=chance.randint(0, 3)))) for head in "SSSAABB"]
    weights = [chance.choice([0, 1, 1, 1, 1]) for _ in rules]
    lines = (
        f"{head} -> {' '.join(s if s.isupper() else repr(s) for s in body)} [{weight}]"
        for (head, body), weight in zip(rules, weights, strict=True)
    )
    parser = Parser(Grammar.from_string("\n".join(lines), dialect="quoted"), semiring="boolean", engine="python")
    sentences = short_prefixes([rule for rule, weight in zip(rules, weights, strict=True) if weight], 4)
    prefixes = {sentence[:length] for sentence in sentences for length in range(5)}
    for text in ("".join(words) for length in range(4) for words in product("ab", repeat=length)):
        result, at = parser.parse(list(text)), max(k for k in range(len(text) + 1) if not k or text[:k] in prefixes)
        wanted = (None, None) if text in sentences else (at, [word for word in "ab" if text[:at] + word in prefixes])
        assert (result.stuck_at, result.expected) == wanted


def test_features_decide_what_could_stand_there():
    text = "S -> N[NUM=?n] V[NUM=?n]\nN[NUM=pl] -> 'owls'\nV[NUM=pl] -> 'hunt'\nV[NUM=sg] -> 'hunts'"
    result = Parser(Grammar.from_string(text), fallback="pieces").parse("owls hunts")
    assert (result.stuck_at, result.expected) == (1, ["hunt"])
    assert str(result.tree) == "(S (N[NUM=pl] owls) (V[NUM=sg] hunts))"


@pytest.mark.parametrize("semiring", ["viterbi", "counting"])
@pytest.mark.parametrize("engine", ["python", "native"])
def test_the_fallback_joins_the_pieces_and_is_still_no_parse(engine, semiring):
    grammar, sentence = Grammar.load("john-loves-mary"), "loves the bucket zzz kicks the bucket"
    plain = Parser(grammar, engine=engine, semiring=semiring).parse(sentence)
    joined = Parser(grammar, engine=engine, semiring=semiring, fallback="pieces").parse(sentence)
    assert (plain.tree, joined.parsed, joined.value) == (None, False, 0)
    assert [(piece.label, piece.leaves()) for piece in plain.pieces] == [
        ("VP", ["loves", "the", "bucket"]),
        ("VP", ["kicks", "the", "bucket"]),
    ]
    assert (joined.tree.label, joined.tree.children) == ("S", (plain.pieces[0], "zzz", plain.pieces[1]))
    assert plain.pieces[1].rule.category == "VP"


def test_a_lattice_has_pieces_but_no_place():
    lattice = Lattice.from_string("0 1 1\n1 2 2\n2\n")
    result = Parser(Grammar.from_string("S -> N '+' N\nN -> '1' | '2'")).parse(lattice)
    assert (list(map(str, result.pieces)), result.stuck_at) == (["(N 1)", "(N 2)"], None)


def test_a_copy_has_all_that_was_not_yet_read():
    result = pickle.loads(pickle.dumps(Parser(Grammar.from_string(LISTS)).parse("[ 1")))
    assert (result.stuck_at, result.expected, len(result.pieces)) == (2, [",", "]"], 1)


def test_nothing_is_parsed_again_until_it_is_read(monkeypatch):
    monkeypatch.setattr(Job, "_resumed", lambda *_: pytest.fail("it was looked for"))
    parser = Parser(Grammar.from_string(LISTS))
    assert not parser.parse("[ 1").parsed
    assert (parser.parse("1").pieces, parser.parse("1").stuck_at) == (None, None)


def test_a_late_reading_has_the_time_that_the_sentence_left(monkeypatch):
    def wait(seconds):
        monkeypatch.setattr(clock._local, "seconds_paused", clock._local.seconds_paused - seconds)

    parser, reader = Parser(Grammar.from_string(LISTS), timeout=10), Job.reader
    first, second = parser.parse("[ 1"), parser.parse("[ 1")
    wait(1000)
    assert first.stuck_at == 2
    monkeypatch.setattr(Job, "reader", lambda *arguments: wait(11) or reader(*arguments))
    assert (second.pieces, second.stuck_at) == (None, None)


def test_a_fallback_needs_trees():
    with pytest.raises(DeduceError, match="no %tree line"):
        Parser(None, rules=Rules.from_string("goal += final(_)."), fallback="pieces")


def test_the_command_says_where_in_text_and_in_json(tmp_path):
    (path := tmp_path / "lists.pcfg").write_text(LISTS)
    assert "word 6, ']', cannot stand there; expected '[' or /[0-9]+/\n" in run("parse", path, "[ 1 , 2 , ]").stdout
    assert "word 2, '1', cannot stand there; expected the end\n" in run("parse", path, "1 1").stdout
    record = json.loads(run("parse", path, "[ [ ]", "--format", "json", "--fallback", "pieces").stdout)
    assert (record["parsed"], record["stuck_at"], record["expected"]) == (False, 3, [",", "]"])
    assert record["tree"] == f"(Value [ {record['pieces'][0]})"


def test_english_guesses_unknown_words_and_says_so():
    grammar = Grammar.load("english")
    parser = Parser(grammar, engine="python")
    result = parser.parse("The dgo glimmered.")
    assert str(result.tree) == "(ROOT (S (NP (DT The) (NOM (NN dgo))) (VP (VBD glimmered))) (STOP .))"
    assert result.guessed == {"dgo": "dog", "glimmered": None}
    assert Scorer(grammar).score(result.tree).log_value == pytest.approx(result.log_value)
    assert parser.parse("Rabbits fly.").guessed is None


def test_a_guess_is_only_for_what_no_word_and_no_other_pattern_matches():
    text = "S -> 'a' {word} | /b/ {pattern} | /(?unknown)[a-z]/ {guess}"
    parser = Parser(Grammar.from_string(text), kbest=5)
    found = {word: [derivation.tree.rule.name for derivation in parser.parse(word).kbest] for word in "abc7"}
    assert found == {"a": ["word"], "b": ["pattern"], "c": ["guess"], "7": []}
