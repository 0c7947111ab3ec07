"""A blank line of the input is the empty sentence where the grammar has one, and otherwise is layout."""

from pathlib import Path

import pytest
from in_process import run

from deduce import Grammar

MAYBE = "S -> 'a' [0.5] | [0.5]"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("blank.txt").write_text("a\n\na\n \n")


def on(grammar, command, *flags):
    Path("g.pcfg").write_text(grammar)
    return run(command, "g.pcfg", "--input", "blank.txt", "--engine", "python", *flags)


def test_training_counts_the_empty_sentence():
    assert "over 4 of 4 sentences" in on(MAYBE, "train", "-o", "out.pcfg").stdout
    assert [rule.weight for rule in Grammar.load("out.pcfg").rules] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("grammar", "flags"),
    [
        (MAYBE, []),
        (MAYBE, ["--tokenized"]),
        ("S -> 'a'?", []),
        ("T -> S 'b' [1]\n" + MAYBE, ["--start", "S"]),
        ("S -> 'a' [-1] | [0]", ["--semiring", "min-plus"]),
    ],
)
def test_the_parses_line_up_with_the_input(grammar, flags):
    done = on(grammar, "parse", "--format", "brackets", *flags)
    assert done.stdout.splitlines() == ["(S a)", "(S)"] * 2 and "blank" not in done.stderr


def test_the_empty_sentence_has_a_surprisal():
    assert on(MAYBE, "surprisal").stdout.splitlines()[3] == "2\t1\t</s>\t0.5\t1\tend\t"


def test_other_blank_lines_are_noted_if_they_put_the_results_out_of_step():
    done = on("S -> 'a' [1]", "parse", "--format", "brackets")
    assert (done.stdout, done.stderr) == ("(S a)\n" * 2, "note: skipped 2 blank lines, starting at blank.txt:2\n")
    Path("blank.txt").write_text("a\n\n")
    assert not on("S -> 'a' [1]", "parse").stderr


def test_the_byte_order_marks_of_joined_files_are_no_part_of_a_line():
    Path("blank.txt").write_text("\ufeffa\n\ufeffa\n\ufeff\n", encoding="utf-8")
    assert on(MAYBE, "parse", "--format", "brackets").stdout == "(S a)\n(S a)\n(S)\n"
