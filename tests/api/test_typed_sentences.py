"""Sentences as people type them: capitals, punctuation, quotes and contractions."""

import json
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import run

from deduce import Grammar, LanguageModel, Lattice, Parser, induce, read_treebank
from deduce.api.tokens import tokens_by_word

OWLS = "S -> N 'hunt' [0.5] | N 'hunt' '.' [0.5]\nN -> 'owls' [0.5] | 'Tom' [0.25] | 'UNK' [0.25]"
TREES = """
( (S (S (NP (PRP she)) (VP (VBD did) (RB n't) (VP (VB see) (NP (PRP it))))) (, ,) (NP (PRP he)) (VP (VBD said)) (. .)) )
( (S (NP (NNP Acme) (NNP Corp.)) (VP (VBD fell) (PRN (-LRB- -LRB-) (RB again) (-RRB- -RRB-))) (. .)) )
"""
QUOTES = {"``", "''", "`", "'"}


def tokenised(words, knows, has_stand_in):
    return [token for tokens in tokens_by_word(words, knows, has_stand_in=has_stand_in) for token in tokens]


def split(text, known=(), has_stand_in=False):
    return " ".join(tokenised(text.split(), set(known).__contains__, has_stand_in=has_stand_in))


def parser_of(text, **options):
    return Parser(Grammar.from_string(text), **options)


AS_IN_THE_TREEBANK = [
    ("She didn't see it, he said.", "She did n't see it , he said ."),
    ("I can't, won't and cannot go!", "I ca n't , wo n't and can not go !"),
    ("They're sure we've left; I'm not.", "They 're sure we 've left ; I 'm not ."),
    ('He said, "Go home."', "He said , `` Go home . ''"),
    ('"Why?" she asked.', "`` Why ? '' she asked ."),
    ("It costs $3.50 (about 10%), or 1,000 yen.", "It costs $ 3.50 ( about 10 % ) , or 1,000 yen ."),
    ("Mr. O'Brien met the boys' mother at 3:30.", "Mr. O'Brien met the boys ' mother at 3:30 ."),
    ("Well--it's a so-called list: a,b...", "Well -- it 's a so-called list : a , b ..."),
    ("Smith Jr., of the U.S., left.", "Smith Jr. , of the U.S. , left ."),
]


@pytest.mark.parametrize(("typed", "tokens"), AS_IN_THE_TREEBANK)
def test_typed_text_is_split_as_the_treebank_splits_it(typed, tokens):
    assert split(typed, QUOTES) == tokens
    assert split(tokens, QUOTES) == tokens


def test_nltk_splits_those_sentences_in_the_same_way():
    tokenize = pytest.importorskip("nltk.tokenize").NLTKWordTokenizer().tokenize
    assert [" ".join(tokenize(typed)) for typed, _ in AS_IN_THE_TREEBANK] == [
        split(t, QUOTES) for t, _ in AS_IN_THE_TREEBANK
    ]


@pytest.mark.parametrize(
    ("typed", "known", "tokens"),
    [
        ("he didn't, etc.", ["didn't", "etc."], "he didn't , etc."),
        ("Didn't, he?", ["didn't"], "didn't , he ?"),
        ("use f(x) or (C++).", ["f(x)"], "use f(x) or ( C++ ) ."),
        ('say "hi"', ['"', *QUOTES], 'say " hi "'),
        ('say "hi"', [], 'say " hi "'),
        ("“She didn’t—ever…”", [*QUOTES, "n't", "--", "...", "she"], "`` she did n't -- ever ... ''"),
        ("say 'go on' in the '80s, goin' on", QUOTES, "say ` go on ' in the '80s , goin' on"),
        ("(a)", ["-LRB-", "-RRB-"], "-LRB- a -RRB-"),
        ("He left. Dr. No stayed.", ["left", "No"], "He left . Dr. No stayed ."),
        ("he lives in the U.S.", [], "he lives in the U.S."),
        ("she didn't see it .", ["did"], "she did n't see it ."),
        ("yes , I agree.", [], "yes , I agree ."),
        ("The Owls", ["the", "owls"], "the Owls"),
        ("The owls", ["the", "The"], "The owls"),
        ("US owls", ["us"], "US owls"),
        ("", [], ""),
    ],
)
def test_the_grammars_own_words_decide(typed, known, tokens):
    assert split(typed, known) == tokens


@pytest.mark.parametrize(
    ("typed", "known", "tokens"),
    [
        ("2*(3+4)", "2 3 4 * + ( )", "2 * ( 3 + 4 )"),
        ("„Owls hunt.“", "„ “ . owls hunt", "„ owls hunt . “"),
        ("„don't“", "„ “ do n't", "„ do n't “"),
        ("¿梟、狩る。", "¿ 梟 、 狩る 。", "¿ 梟 、 狩る 。"),
        ("उल्लू।", "उल्लू ।", "उल्लू ।"),
        ("a❤\ufe0fb", "a b ❤\ufe0f", "a ❤\ufe0f b"),
        ("a!=b<=-1.5", "a b != <= < = - 1.5 1 . 5", "a != b <= - 1.5"),
        ("a<=>b", "a b <= < =>", "a < => b"),
        ("x--3", "x 3 -", "x - - 3"),
        ("X+X", "x +", "X+X"),
        ("2+z", "2 +", "2+z"),
        ("2+3", "2 + 3 2+3", "2+3"),
        ("2x", "2 x", "2x"),
    ],
)
def test_an_unknown_token_is_cut_at_symbols_if_all_its_pieces_are_known(typed, known, tokens):
    assert split(typed, known.split()) == tokens


def test_a_token_that_a_stand_in_can_take_is_not_cut_at_symbols():
    assert split("owls-hunt", ["owls", "-", "hunt"], has_stand_in=True) == "owls-hunt"


def test_arithmetic_needs_no_spaces():
    assert Parser(Grammar.load("arithmetic"), engine="python").parse("2*(3+4)").tree.leaves() == list("2*(3+4)")


def test_a_long_token_that_almost_splits_takes_few_looks_for_each_letter():
    looked = []
    tokenised(["+" * 3000 + "x"], lambda token: looked.append(token) or token in ("+", "++"), has_stand_in=False)
    assert len(looked) < 50 * 3000


@given(st.lists(st.text("aAs1.,'’\"()$%-:n t", min_size=1, max_size=9), max_size=5), st.data())
def test_no_letter_is_lost_and_no_known_token_is_changed(parts, data):
    words = " ".join(parts).split()
    known = data.draw(st.sets(st.sampled_from(words))) if words else set()
    tokens = tokenised(words, known.__contains__, has_stand_in=False)
    assert all(tokens)
    assert re.findall(r"\w", "".join(tokens).lower()) == re.findall(r"\w", "".join(words).lower())
    assert all(tokens.count(word) >= words.count(word) for word in known)


@pytest.mark.parametrize("unit", ["(", ".'", "a,", "'s", "$", "A", "n't."])
def test_a_long_token_takes_few_looks_for_each_letter(unit):
    looked = []
    tokenised([unit * 5000 + "x"], lambda token: looked.append(len(token)), has_stand_in=False)
    assert sum(looked) < 30 * 5000 * len(unit)


def test_the_input_shows_the_tokens_that_were_parsed():
    result = parser_of(OWLS).parse("Owls hunt.")
    assert (result.input, str(result.tree)) == ("owls hunt .", "(S (N owls) hunt .)")


def test_a_token_is_split_before_a_stand_in_takes_its_place():
    parser = parser_of(OWLS, unk="UNK")
    assert [
        parser.parse(text).value for text in ("owls hunt.", "Owls hunt", "Owls hunt.", "Bats hunt.")
    ] == pytest.approx([0.25, 0.25, 0.25, 0.125])
    assert parser.parse("Owls hunt .").value == pytest.approx(0.125)  # tokenised text is taken as it is


def test_a_list_a_lattice_and_rules_with_no_grammar_take_tokens_as_they_are():
    assert parser_of(OWLS).parse(["owls", "hunt."]).reason == "unknown word: 'hunt.' (put a space before the .)"
    assert not parser_of(OWLS).parse(Lattice.from_arcs([(0, 1, "Owls"), (1, 2, "hunt")])).parsed
    assert Parser(None, rules="eisner").parse("It's so.").input == "It's so."


def test_a_flag_or_a_config_takes_tokens_as_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"g.pcfg": OWLS, "in.txt": "Owls hunt.\n", "c.toml": "tokenized = true"}.items():
        (tmp_path / name).write_text(text)

    def inputs(*flags):
        printed = run("parse", "g.pcfg", "Owls hunt.", "--input", "in.txt", "--format", "json", *flags).stdout
        return [json.loads(line)["input"] for line in printed.splitlines()]

    assert inputs() == inputs("--config", "c.toml", "--no-tokenized") == ["owls hunt ."] * 2
    assert inputs("--tokenized") == inputs("--config", "c.toml") == ["Owls hunt."] * 2
    assert "unknown word" in run("surprisal", "g.pcfg", "Owls hunt.", "--tokenized").stdout
    assert "unknown word" in run("train", "g.pcfg", "--input", "in.txt", "-o", "o.pcfg", "--tokenized").error


def test_an_induced_grammar_parses_typed_text(tmp_path):
    (tmp_path / "t.mrg").write_text(TREES)
    parser = Parser(induce(read_treebank(tmp_path / "t.mrg")))
    for typed, tokens in (
        ("She didn't see it, he said.", "she did n't see it , he said ."),
        (
            "Acme Corp. fell (again).",
            "Acme Corp. fell ( again ) .",
        ),
    ):
        result = parser.parse(typed)
        assert (result.input, result.tree.leaves()) == (tokens, tokens.split())


def test_surprisal_has_a_row_for_each_token():
    model = LanguageModel(Grammar.from_string(OWLS))
    rows = model.surprisals("Owls hunt.")
    assert [(row.word, row.scored_as) for row in rows] == [("owls", None), ("hunt", None), (".", None), (None, None)]
    assert model.next_words("Owls hunt") == pytest.approx({".": 0.5, None: 0.5})


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("owls hnut", "unknown word: 'hnut' (did you mean hunt?)"),
        ("owl hunts", "unknown words: 'owl', 'hunts' (did you mean owls and hunt?)"),
        ("tom hunt", "unknown word: 'tom' (did you mean Tom?)"),
        ("zebras hunt", "unknown word: 'zebras'"),
        ("Owls hunt!", "unknown word: '!' (the grammar has no such mark; leave it out)"),
    ],
)
def test_an_unknown_word_gets_a_suggestion_where_one_is_near(typed, reason):
    assert parser_of(OWLS).parse(typed).reason == reason


def test_the_treebanks_own_sentences_come_through_unchanged(corpora):
    """Under the words that a grammar of nine tenths of it would know, and under none."""
    text = "".join(path.read_text() for path in sorted((corpora / "treebank").glob("*.mrg")))
    leaves = (re.findall(r"\(([^\s()]+) ([^\s()]+)\)", tree) for tree in re.split(r"(?m)^\(", text)[1:])
    sentences = [[word for tag, word in pairs if tag != "-NONE-"] for pairs in leaves]
    seen = sorted(word for sentence in sentences[:3500] for word in sentence)
    assert len(sentences) > 3900
    for known in {word for word, again in pairwise(seen) if word == again}, set():
        assert [s for s in sentences if tokenised(s, known.__contains__, has_stand_in=True) != s] == []
