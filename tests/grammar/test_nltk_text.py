"""What NLTK's CFG.fromstring and PCFG.fromstring accept loads with the same meaning."""

import random

import nltk
import pytest

from deduce import DeduceError, Grammar, Parser

NAMES = ["S", "A", "b", "NP/x", "/", "A^<B-C>", "é_1", "2", "A->B", "/a/"]
WORDS = ["'a'", '"b"', '"it\'s"', "'\"'", "'#'", "'|'", "'\\'", "'a b'", "'[1]'", "'->'", "'('", "'*'", "'’'", "'%'"]


def random_text(chance, is_weighted):
    def gap(least=""):
        return chance.choice([least, least, " ", "\t", " \\\n   ", "\\\n"])

    names = ["S", *chance.sample(NAMES[1:], 3)]
    lines = []
    for name in names:
        alternatives = []
        for weight in chance.choice([["[1.0]"], ["[.25]", "[0.75]"], ["[1]", "[0]"], ["[0.5]", "[0.2]", "[0.3]"]]):
            symbols = [chance.choice(names + WORDS) for _ in range(chance.randrange(4))] + ["'z'"] * (not lines)
            if is_weighted:
                symbols.insert(chance.choice([0, len(symbols), len(symbols)]), weight)
            alternatives.append("".join(symbol + gap(" " * (symbol in names)) for symbol in symbols))
        lines.append(chance.choice(["", "  "]) + name + gap(" ") + "->" + gap() + ("|" + gap()).join(alternatives))
        lines += chance.choice([[""], ["", "# it's a remark \\"], ["", "  #A -> 'b'"]])
    for _ in range(chance.randrange(3)):
        lines.append(chance.choice(["%start ", "% start\t", "  %  start \\\n"]) + chance.choice(names))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("kind", [nltk.CFG, nltk.PCFG])
def test_a_random_text_means_what_it_does_to_nltk(kind):
    for seed in range(300):
        text = random_text(random.Random(seed), kind is nltk.PCFG)
        assert Grammar.from_string(text) == Grammar.from_nltk(kind.fromstring(text)), text


@pytest.mark.parametrize(
    ("text", "sentence", "value"),
    [
        ("S -> 'a' \\\n   | 'b'", "a", 1),
        ("S -> 'a' [0.25] | \\\n     'b' [0.75]", "b", 0.75),
        ("% start S\nA -> 'a' [1.0]\nS -> A A [1.0]", "a a", 1),
        ("% start T\nA -> a [1/2]\nT -> A A [1]", "a a", 0.25),
        ("S -> A'b'\nA -> 'a'", "a b", 1),
        ("<s> ::= <d><d>\n<d> ::= 0 | 1", "0 1", 1),
        ("<s> ::= <d>+<d>|-<d>\n<d> ::= 0 | 1 | <b>", "0 + <b>", 1),
    ],
)
def test_continued_lines_and_symbols_that_touch(text, sentence, value):
    assert Parser(Grammar.from_string(text), semiring="inside", engine="python").parse(sentence).value == value


def test_a_symbol_on_a_continued_line_keeps_its_place():
    place = Grammar.from_string("S -> 'a' | \\\n   B").undefined["B"].place
    assert (place.line, place.column) == (2, 4)


def test_apostrophes_in_bare_words_are_no_quotes():
    assert Grammar.from_string("S -> o'clock l'eau | rock'n'roll").words == {"o'clock", "l'eau", "rock'n'roll"}


@pytest.mark.parametrize("remark", ["0.2", "seen twice", "(old)"])
def test_a_remark_does_not_hide_a_weight_after_a_hash(remark):
    text = f"S -> A # 0.1 {remark}\nS -> B # 0.9 {remark}\nA -> x # 1.0\nB -> x # 1.0"
    with pytest.raises(DeduceError, match="1:14: error: text after a weight"):
        Grammar.from_string(text, dialect="hash")
