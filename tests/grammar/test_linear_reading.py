"""Long and repetitive names, in every place where a reader meets one.

Nothing is timed. At these lengths a pattern that is quadratic takes minutes, and one that is exponential never ends.
"""

import pytest

from deduce import DeduceError, Grammar, Lattice, Parser, read_treebank
from deduce.cli.config import Settings
from deduce.rules.detection import holds_rules

LENGTH = 100_000
UNITS = ["a", "7", "Np-", "a_1."]


def heads_of(path):
    assert not holds_rules(str(path))
    return {rule.category for rule in Grammar.load(path).rules}


def test_a_long_name_with_brackets():
    grammar = Grammar.from_string("TransitiveVerbPhraseWithObjectAndParticle[sg] -> 'a' [1]")
    assert Parser(grammar, engine="python").parse("a").value == 1


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    "template",
    [
        "S -> X@[sg] [1]\nX@[sg] -> 'a' [1]",
        "S -> X@[sg]\nX@[sg] -> a # a remark",
        "S -> X@[sg] ; 0.5\nX@[sg] -> a ; 0.5",
        "S -> X@[sg] 0.5 # a remark\nX@[sg] -> a 0.5",
        "0.5 S -> X@[sg]\n0.5 X@[sg] -> a",
        "0.5\tS\tX@[sg]\n0.5\tX@[sg]\ta",
    ],
)
def test_a_category_of_any_length_is_read_whole(template, unit, tmp_path):
    name = unit * (LENGTH // len(unit))
    (tmp_path / "g").write_text(template.replace("@", name))
    assert heads_of(tmp_path / "g") == {"S", f"X{name}[sg]"}


@pytest.mark.parametrize("body", ["7" * LENGTH + "x", "‘a " * LENGTH, "[1" * LENGTH], ids=lambda b: b[:2])
def test_a_line_of_near_misses_is_passed_over_once(body):
    with pytest.raises(DeduceError, match=r":1:\d+: error"):
        Grammar.from_string(f"S -> 'a' -> {body} # 1 remark")


@pytest.mark.parametrize("unit", ["/[", "[a=", "‘a "])
def test_near_misses_among_operators_and_features(unit):
    with pytest.raises(DeduceError, match=r":1:\d+: error"):
        Grammar.from_string("S -> A[F=?x]* " + unit * (LENGTH // 4))


def test_a_name_with_many_bars():
    name = "|".join("a" * 3000)
    grammar = Grammar.from_string(f"S -> {name}|b\n{name}|c -> 'a'\na -> 'a'\nb -> 'b'")
    assert {rule.body for rule in grammar.rules if rule.category == "S"} == {("a",), ("b",)}


@pytest.mark.parametrize("unit", UNITS)
def test_a_word_of_any_length_in_the_other_files(unit, tmp_path):
    word, path = "w" + unit * (LENGTH // len(unit)), tmp_path / "file"
    for lattice in f"0 1 {word}\n1\n", f"N=2 L=1\nI=0\nI=1\nJ=0 S=0 E=1 W={word}\n":
        path.write_text(lattice)
        assert [arc.word for arc in Lattice.load(path).arcs] == [word]
    path.write_text(f"(S ({word} {word}))")
    assert [entry.tree.leaves() for entry in read_treebank(path)] == [[word]]
    path.write_text(f'goal += word("{word}", 0, 1).')
    assert Parser(None, rules=path, engine="python").parse(word).value == 1


@pytest.mark.parametrize("unit", ['\\"', "“", "‘a"])
def test_a_config_with_quotes_that_never_close(unit, tmp_path):
    (tmp_path / "c.toml").write_text("rules = " + unit * LENGTH)
    with pytest.raises(DeduceError, match=r"c\.toml:1:"):
        Settings.of({"config": str(tmp_path / "c.toml")}, ["text"])
