"""Words of any script are whole: their vowel signs, joiners and wide spaces are read, matched and written."""

import itertools
import re

import pytest
from in_process import run

from deduce import DeduceError, Grammar, Lattice, Parser
from deduce.grammar.patterns import Pattern
from deduce.grammar.writer import write_grammar

PERSIAN, HINDI = "می\u200cخواهم", "क्\u200dष"


def parse(grammar, sentence, **options):
    return Parser(grammar, engine="python", **options).parse(sentence)


@pytest.mark.parametrize(
    "expression",
    [
        r"[^\W\d]+",
        r"[\W\d]+",
        r"\W\w",
        r"[\w-.]+",
        r"[\W-a]+",
        r"[^\D]+",
        r"\S+",
        r"[^\S]a",
        r"[\s\d]+",
        r"\b\w+\b",
        r".\b.",
        r".\B.",
        r"(?i)\bÉ.*",
        r"(é|-)\b.{1,2}",
        r"\b[^\W\d]\b.*",
        r"^\xe9\b.?$",
        r"(?P<n>\w)+\b-?",
        r"\141|é\b",
    ],
)
def test_classes_and_boundaries_mean_what_they_do_to_python(expression):
    pattern = Pattern.of(f"/{expression}/")
    theirs = re.compile(expression.replace(r"\w-.", r"\w\-.").replace(r"\W-a", r"\W\-a"))
    for letters in (each for size in (1, 2, 3) for each in itertools.product("aé梟٣_-«\xa0 ", repeat=size)):
        assert pattern.matches(token := "".join(letters)) == bool(theirs.fullmatch(token)), token


@pytest.mark.parametrize("written", [r"/\w+/", r"/[^\W\d]+/", r"/\b(.\B)*.\b/"])
@pytest.mark.parametrize("word", ["café", "बहुवचन", PERSIAN, HINDI])
def test_signs_and_joiners_are_letters_in_a_pattern(written, word):
    assert Pattern.of(written).matches(word)


def test_quoted_text_in_a_pattern_is_not_a_class():
    assert Pattern.of(r"/\Q\w\E/").matches(r"\w")
    assert Pattern.of(r"/\Qé.\E\b\pL/").matches("é.é")


@pytest.mark.parametrize("word", [PERSIAN, HINDI])
@pytest.mark.parametrize(
    "command",
    [
        *(f"parse G W --engine python --format {name}" for name in ("text", "brackets", "svg", "latex", "dot")),
        "parse G W --engine python --rule-counts",
        "surprisal G W --engine python",
        "explain G W",
        "sample G",
        "convert G",
    ],
)
def test_joiners_are_never_spelt_out(tmp_path, word, command):
    (grammar := tmp_path / "g.pcfg").write_text(f"S -> '{word}' [1]")
    output = run(*({"G": grammar, "W": word}.get(part, part) for part in command.split())).stdout
    assert word in output
    assert not re.search(r"u\{?200[cd]", output)


def test_an_unknown_word_keeps_its_joiner_but_not_its_controls():
    grammar = Grammar.from_string("S -> 'a'")
    assert parse(grammar, [PERSIAN]).reason == f"unknown word: '{PERSIAN}'"
    assert parse(grammar, ["\\u200c\u202e"]).reason == r"unknown word: '\\u200c\u202e'"


@pytest.mark.parametrize(
    "text",
    [
        "S -> N[NUM=बहुवचन]\nN[NUM=एकवचन] -> 'a'\nN[NUM='बहुवचन'] -> 'b'",
        "S -> संज्ञा[संख्या=दो]\nसंज्ञा[संख्या=दी] -> 'a'\nसंज्ञा -> 'b'",
        "S -> N[F=?कि] M[F=?की]\nN[F=x] -> 'b'\nM[F=y] ->",
        f"S -> N[F={PERSIAN}]\nN[F=x] -> 'a'\nN[F='{PERSIAN}'] -> 'b'",
        "S -> N[F={कि, का}]\nN[F={की, कु}] -> 'a'\nN[F={का, कि}] -> 'b'",
        "S -> क्रिया/संज्ञा\nक्रिया/?x -> 'b'\nक्रिया -> 'a'",
    ],
)
def test_features_may_have_vowel_signs_and_joiners(text):
    grammar = Grammar.from_string(text)
    assert [parse(grammar, word, semiring="counting").value for word in "ab"] == [0, 1]
    assert Grammar.from_string(write_grammar(grammar)) == grammar


def test_relations_may_have_vowel_signs(tmp_path):
    (rules := tmp_path / "r").write_text('नियम: संज्ञा(Xि) += 0.5 * word(Xि, _, _).\ngoal += संज्ञा("उल्लू").')
    assert parse(None, "उल्लू", rules=rules).value == 0.5


@pytest.mark.parametrize("word", ["New\xa0York", "木\u3000菟", "\u3000", "3\xa01/2"])
class TestAWordMayHoldOtherSpaces:
    @pytest.mark.parametrize(
        "text",
        ["0\t1\t{}\n1", "0 1 {0} {0} 0.5\n1", "key\n0 1 {} 0.5,0.5,\n1", "VERSION=1.0\nJ=0 S=0 E=1 W={} a=-0.5"],
    )
    def test_in_a_lattice(self, word, text):
        lattice = Lattice.from_string(text.format(word))
        assert parse(Grammar.from_string("S -> /.+/"), lattice).tree.leaves() == [word]

    def test_in_a_symbol_table(self, word, tmp_path):
        (tmp_path / "words").write_text(f"<eps>\t0\n{word}\t1\n")
        lattice = Lattice.from_string("0 1 1\n1", symbols=tmp_path / "words")
        assert parse(Grammar.from_string("S -> /.+/"), lattice).tree.leaves() == [word]

    @pytest.mark.parametrize(
        ("rules", "lexicon"),
        [
            ("ROOT_0 -> ROOT_0 1.0\nROOT_0 -> N_0 1.0", "N 梟 [0.75]\nN {} [0.25]"),
            ("ROOT\tN\t0\t1/1", "梟\tN 3/4\n{}\tN 1/4"),
        ],
    )
    def test_in_a_lexicon(self, word, rules, lexicon):
        grammar = Grammar.from_string(rules, lexicon=lexicon.format(word))
        assert [parse(grammar, [each]).value for each in ("梟", word)] == pytest.approx([0.75, 0.25])


def test_a_no_break_space_after_a_state_is_shown():
    with pytest.raises(DeduceError, match=r"a state must be a whole number, not '0\\xa01'"):
        Lattice.from_string("0\xa01 owls\n1")
