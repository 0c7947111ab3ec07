import unicodedata
from decimal import Decimal

import pytest

from deduce import DeduceError, Grammar, Parser, Word

CLEAN = "%start S\nS -> NP 'café' [0.5] | NP [1/2]  # a comment\nNP -> \"it's\" [0.25]\n  | [0.75]\n"


def rules(text):
    return [str(rule) for rule in Grammar.from_string(text).rules]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("'café'", "‘café’").replace('"it\'s"', "“it's”"),
        CLEAN.replace("0.", "0,"),
        CLEAN.replace("0.25", "25%"),
        CLEAN.replace(" -> ", "→"),
        CLEAN.replace("| [0.75]", "| ε [0.75]"),
        CLEAN.rstrip(),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(text, tmp_path):
    (tmp_path / "g.pcfg").write_bytes(text.encode())
    assert Grammar.load(tmp_path / "g.pcfg") == Grammar.from_string(CLEAN)


def test_a_bar_splits_alternatives_unless_the_name_has_rules():
    assert rules("S -> A|B|A|C\nA -> 'a'|'b'\nB|A -> 'c'\nC -> A|'d'")[:3] == [
        "S -> A [1]",
        "S -> B|A [1]",
        "S -> C [1]",
    ]


def test_a_name_may_hold_an_arrow():
    assert rules("S -> P|<-RRB-> [1]\nP|<-RRB-> -> ')' [1]")[1] == "P|<-RRB-> -> ')' [1]"


def test_hash_is_a_comment_unless_it_has_rules():
    assert rules("S -> 'a' # 'b'\n#S -> 'c'\n# S -> 'd'") == ["S -> 'a' [1]"]
    assert rules("S -> 'a' # [1] # why\n# -> 'x' [1]\n# S -> 'd'") == ["S -> 'a' # [1]", "# -> 'x' [1]"]


def test_where_no_word_is_quoted_a_symbol_without_rules_is_a_word():
    assert Grammar.from_string("S -> the N\nN -> dog").rules[0].body == (Word("the"), "N")


def test_a_repeated_rule_of_a_plain_grammar_still_weighs_one():
    assert rules("S -> 'a' | 'a'") == ["S -> 'a' [1]"]


def test_a_weight_past_the_range_of_a_float_is_kept():
    assert Parser(Grammar.from_string("S -> 'a' [2e-400]")).parse("a").value == Decimal("2e-400")


def test_a_rule_of_weight_zero_derives_nothing():
    assert Parser(Grammar.from_string("S -> 'a' [0] | A [1]\nA -> 'a' [1]"), semiring="counting").parse("a").value == 1


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("A -> S\nS -> 'a'", "A"),
        ("A -> 'a'\nS -> A\nTOP -> S", "TOP"),
        ("ROOT -> 'a'\nS -> 'a'", "ROOT"),
        ("A -> 'a'\nS -> A\n%start A", "A"),
    ],
)
def test_the_start_symbol(text, start):
    assert Grammar.from_string(text).start == start


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("S -> 'a' [nan]", "1:10", "not a finite number"),
        ("S -> 'a' [inf]", "1:10", "not a finite number"),
        ("S -> 'a' [1/0]", "1:10", "divides by zero"),
        ("S -> 'a' [half]", "1:10", "not a number"),
        ("S -> 'a' [1,000]", "1:10", "ambiguous"),
        ("S -> 'a' [1e99999999]", "1:10", "outside"),
        ("S -> 'a' [0.5", "1:10", "no closing ]"),
        ("S -> 'a' [0.5] 'b' [0.5]", "1:16", "text after a weight"),
        ("S -> 'a\n", "1:6", "quotes do not match"),
        ("S -> 'it's'", "1:6", "quotes do not match"),
        ("S -> 'a'\nNP 'b'", "2:1", "expected a rule"),
        ("S -> A B -> 'a'", "1:10", "second arrow"),
        ("| 'a'", "1:1", "continues no rule"),
        ("S -> 'a' [0.5] | 'b'", "1:18", "no weight"),
        ("S -> 'a' {0.5}\nS -> 'b' {0.5}", "1:1", "notation that deduce does not read"),
        ("%start Sentense\nSentence -> 'a'", "1:8", "did you mean Sentence?"),
        ("%start\nS -> 'a'", "1:7", "expected a category"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, place, cause):
    with pytest.raises(DeduceError) as caught:
        Grammar.from_string(text, file="g.pcfg")
    assert str(caught.value).startswith(f"g.pcfg:{place}: error:")
    assert cause in str(caught.value)


def test_bytes_that_are_not_utf8_matter_only_outside_comments(tmp_path):
    path = tmp_path / "g.pcfg"
    path.write_bytes("# Ljunglöf\nS -> 'a'".encode("latin-1"))
    assert Grammar.load(path).words == {"a"}
    path.write_bytes("S -> 'café'".encode("latin-1"))
    with pytest.raises(DeduceError, match=r"(?s)1:10.*--encoding"):
        Grammar.load(path)
    assert Grammar.load(path, encoding="latin-1").words == {"café"}


def test_utf16_is_refused_until_it_is_named(tmp_path):
    path = tmp_path / "g.pcfg"
    path.write_text("S -> 'a'", encoding="utf-16")
    with pytest.raises(DeduceError, match="--encoding"):
        Grammar.load(path)
    assert Grammar.load(path, encoding="utf-16").words == {"a"}
