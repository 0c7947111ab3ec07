"""No command writes over, or adds to, a file that it reads."""

import os
import shlex
import subprocess
from pathlib import Path

import forked
import numpy as np
import pytest
from in_process import run

from deduce import DeduceError, Grammar

FILES = {
    "g.pcfg": "# mine\nS -> 'a' [0.5] | S S [0.5]\n",
    "tags.pcfg": "S -> A [1]\n",
    "words.lex": "A a 1\n",
    "c.txt": "a a\n",
    "c.toml": 'engine = "python"\n',
    "own.rules": 'goal += lexical("S", W) * word(W, 0, 1) * bonus(W).\n',
    "own.facts": 'bonus("a") += 0.5.\n',
    "own.py": "def first(relation, label, start, end, cost, length):\n    return cost\n",
    "a.fst": "0 1 a\n1\n",
    "c.svg": "a a\n",
    "bank/one.mrg": "(S (A a))\n",
    "bank/two.mrg": "(S (B b))\n",
}
READS = "that this command reads; write somewhere else"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("bank")
    for name, text in FILES.items():
        Path(name).write_text(text)
    os.symlink("g.pcfg", "soft")
    os.link("g.pcfg", "hard")


def is_intact():
    return all(Path(name).read_text() == text for name, text in FILES.items())


def shell(line, before=""):
    command = f"{before} {shlex.join(forked.command())} {line}"
    return subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "line",
    [
        "convert g.pcfg --cnf -o g.pcfg",
        "convert g.pcfg -o soft",
        "convert hard -o bank/../g.pcfg",
        "convert tags.pcfg --lexicon words.lex -o words.lex",
        "convert g.pcfg -o c.toml --config c.toml",
        "explore g.pcfg a --priority inside --priority own.py:first -o own.py",
        "explore g.pcfg --lattice a.fst -o a.fst",
        "train g.pcfg --input c.txt -o g.pcfg",
        "train own.rules --input c.txt -o own.rules",
        "train own.rules --input c.txt --facts own.facts -o own.facts",
        "compare g.pcfg --input c.svg --plot c.svg",
    ],
)
def test_an_input_is_not_replaced(line):
    done = run(*line.split())
    assert READS in done.error and not done.stdout and is_intact()


@pytest.mark.parametrize(
    "line",
    [
        "train g.pcfg -o c.txt < c.txt",
        "parse g.pcfg --input c.txt >> c.txt",
        "surprisal g.pcfg < c.txt >> c.txt",
        "parse g.pcfg a --lattice a.fst >> a.fst",
        "eval --words bank >> bank/two.mrg",
    ],
)
def test_a_redirection_hides_nothing(line):
    done = shell(line)
    assert done.returncode == 2 and READS in done.stderr and is_intact()


@pytest.mark.parametrize("inputs", ["bank", "bank/two.mrg"])
@pytest.mark.parametrize("trees", ["(S (A a))", "1 (S (A a))", "<S>\n( (S (A a)) )\n</S>", "(S (A a)))\n(S (A a))"])
def test_induce_replaces_no_file_of_trees(inputs, trees):
    Path("bank/one.mrg").write_text(trees)
    assert "bank/one.mrg does not look like a grammar" in run("induce", inputs, "-o", "bank/one.mrg").error
    assert Path("bank/one.mrg").read_text() == trees


def test_induce_replaces_a_grammar_unless_it_would_read_it():
    Path("g.pcfg").write_text("S -> '(' S ')' [0.5] | '(a)' [0.5]\n(A) -> 'a' [1]\n")
    assert not run("induce", "bank", "-o", "g.pcfg").error
    assert Grammar.load("g.pcfg").words == {"a", "b"}
    Path("bank/notes.mrg").write_text("S -> 'a'")
    assert READS in run("induce", "bank", "-o", "bank/notes.mrg").error


@pytest.mark.parametrize("line", ["train g.pcfg", "train hmm --facts hmm", "explore g.pcfg", "induce -"])
def test_a_pipe_hides_nothing(line):
    done = shell(f"{line} -o c.txt", before="cat c.txt |")
    assert done.returncode == 2 and "c.txt does not look like" in done.stderr and is_intact()


WRITERS = {
    "grammar": "train g.pcfg --input c.txt --iterations 1 --engine python",
    "converted": "convert g.pcfg --to nltk",
    "induced": "induce bank",
    "facts": "train dmv --fill --input c.txt --iterations 1 --engine python",
    "arrays": "train sum.rules --arrays given.npz --length 1 --iterations 1 --engine python",
    "page": "explore g.pcfg a",
}


@pytest.mark.parametrize("first", WRITERS)
def test_a_command_replaces_what_is_of_its_kind_and_nothing_else(first):
    Path("sum.rules").write_text("%array p(K)\n%sum p(_) = 1\ngoal += p(_) * final(_).\n")
    np.savez("given.npz", p=np.zeros(2))
    assert not run(*WRITERS[first].split(), "-o", "kept").error
    for second, line in WRITERS.items():
        Path("out").write_bytes(content := Path("kept").read_bytes())
        error = run(*line.split(), "-o", "out").error
        if second == first or {first, second} <= {"grammar", "converted", "induced"}:
            assert not error
        else:
            assert "out does not look like" in error and Path("out").read_bytes() == content


@pytest.mark.parametrize("writer", ["grammar", "facts"])
@pytest.mark.parametrize(
    "text",
    [
        *["the 12\nowl 3\n", "go.\nstop.\n", "# notes\n", "p -> q\nnot p\n", "the owl => le hibou\n", "caf\xe9\n"],
        *[FILES["own.rules"], FILES["own.facts"] + FILES["own.rules"], FILES["c.toml"], FILES["own.py"]],
    ],
)
def test_a_file_that_only_resembles_the_output_is_kept(writer, text):
    Path("out").write_bytes(text.encode("latin-1"))
    assert "out does not look like" in run(*WRITERS[writer].split(), "-o", "out").error
    assert Path("out").read_bytes() == text.encode("latin-1")


@pytest.mark.parametrize(
    "text", ["", "\n", "0.5 S --> a\n", "S[A=?x, B=?y] -> 'a' \\\n'b'\n  | 'c'\n| 'd'\n", "<s> ::= a\n"]
)
def test_a_blank_file_or_a_grammar_in_another_dialect_is_replaced(text):
    Path("out").write_text(text)
    assert not run("convert", "g.pcfg", "-o", "out").error


def test_an_open_descriptor_is_added_to():
    Path("log").write_text("earlier\n")
    assert shell("convert g.pcfg -o /dev/stdout >> log").returncode == 0
    once = run("convert", "g.pcfg").stdout
    assert Path("log").read_text() == "earlier\n" + once
    with open("log", "a") as log:
        assert not run("train", "g.pcfg", "--input", "c.txt", "-o", f"/dev/fd/{log.fileno()}").error
    assert Path("log").read_text().removeprefix("earlier\n" + once).count("S -> 'a'") == 1


def test_training_resumes_from_its_own_output():
    train = "--input", "c.txt", "--engine", "python", "--iterations"
    run("train", "g.pcfg", *train, 2, "-o", "whole.pcfg")
    run("train", "g.pcfg", *train, 1, "-o", "halves.pcfg")
    assert not run("train", "halves.pcfg", *train, 1, "-o", "./halves.pcfg").error
    assert Path("halves.pcfg").read_text() == Path("whole.pcfg").read_text()
    assert READS in run("train", "halves.pcfg", "--input", "halves.pcfg", "-o", "halves.pcfg").error


def test_a_write_protected_file_is_not_replaced():
    Path("c.txt").chmod(0o444)
    assert run("convert", "g.pcfg", "-o", "c.txt").error == "cannot write c.txt: it is write-protected"
    with pytest.raises(DeduceError, match="write-protected"):
        Grammar.load("g.pcfg").save("c.txt")
    assert is_intact()


@pytest.mark.parametrize("name", ["./english", "./english.pcfg", "./grammars/english.pcfg", Path("english")], ids=repr)
def test_a_path_is_never_a_shipped_file(name):
    with pytest.raises(DeduceError, match="no such file; for the shipped one, write english"):
        Grammar.load(name)


def test_a_bare_name_that_is_also_a_file_says_which_was_read(caplog):
    shipped = Grammar.load("english")
    assert not caplog.messages
    Path("english").write_text(FILES["g.pcfg"])
    assert Grammar.load("./english") == Grammar.load("g.pcfg")
    assert Grammar.load("english") == Grammar.load("english") == shipped
    (note,) = caplog.messages
    assert "read as the shipped english.pcfg" in note and note.endswith("write ./english")
