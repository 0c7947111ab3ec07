import json
import os
import subprocess
import sys
from decimal import Decimal

import pytest

COIN = {"g.pcfg": "S -> 'a' S [0.5] | 'a' [0.25] | A [0.25]\nA -> 'a' [1]\n"}


def records(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line, parse_float=Decimal, parse_constant=pytest.fail) for line in done.stdout.splitlines()]


def test_json_has_one_record_for_each_line_that_is_not_blank(deduce):
    good, bad = records(deduce("parse", "g.pcfg", "--format", "json", stdin="\ufeffa  a\r\n\n \na zed\n", files=COIN))
    assert list(good) == [
        "input",
        "parsed",
        "value",
        "log_value",
        "tree",
        "exact",
        "reason",
        "engine",
        "schedule",
        "stats",
    ]
    assert list(good["stats"]) == ["items", "pushes", "pops", "pruned", "seconds"]
    assert (good["input"], good["value"], good["tree"]) == ("a a", Decimal("0.125"), "(S a (S a))")
    assert (bad["parsed"], bad["value"], bad["log_value"], bad["reason"]) == (False, 0, None, "unknown word: 'zed'")


def test_json_writes_out_tiny_and_infinite_values(deduce):
    files = {"g.pcfg": "S -> 'a' S [1e-200] | 'a' [1e-200] | B [1]\nB -> B [2] | 'b' [1]"}
    tiny, infinite = records(deduce("parse", "g.pcfg", "a a", "b", "--format", "json", files=files))
    assert tiny["value"] == Decimal("1e-400")
    assert (infinite["value"], infinite["log_value"], infinite["tree"]) == ("inf", "inf", None)


def test_text_draws_the_tree_and_gives_the_cost(deduce):
    expected = "a a\n\n S\n┌┴┐\n│ S\n│ │\na a\n\nprobability 0.125, cost 3.00 bits\n"
    assert deduce("parse", "g.pcfg", "a a", files=COIN).stdout == expected


def test_brackets_keep_a_line_for_a_sentence_with_no_parse(deduce):
    done = deduce("parse", "g.pcfg", "x", "a", "--format", "brackets", files=COIN)
    assert done.stdout == "()\n(S a)\n"
    assert done.stderr == "sentence 1: no parse: unknown word: 'x'\n"


def test_a_flag_overrides_the_config_whose_paths_are_relative_to_it(deduce):
    files = COIN | {
        "set/run.toml": 'semiring = "inside"\nformat = "json"\ninput = "in.txt"\nrules = "half.rules"',
        "set/in.txt": "a",
        "set/half.rules": "goal += word(W, _, _) * lexical(_, W) * 0.5.",
    }
    assert records(deduce("parse", "g.pcfg", "--config", "set/run.toml", files=files))[0]["value"] == Decimal("1.125")
    assert records(deduce("parse", "g.pcfg", "--config", "set/run.toml", "--semiring", "counting"))[0]["value"] == 3


@pytest.mark.parametrize(("config", "value"), [("inside", Decimal("0.5")), ("counting", 2), ("boolean", True)])
def test_shipped_configs_are_found_by_name(deduce, config, value):
    assert records(deduce("parse", "g.pcfg", "a", "--config", config, "--format=json", files=COIN))[0]["value"] == value


def test_a_stray_file_does_not_replace_a_shipped_one(deduce):
    assert deduce("parse", "arithmetic", "1", files={"cky": "stray", "arithmetic": "stray"}).returncode == 0


def test_a_toy_grammar_needs_neither_numba_nor_numpy(deduce):
    done = deduce("parse", "john-loves-mary", "John loves Mary", python=["-X", "importtime"])
    assert "bits" in done.stdout
    assert "deduce.api.parser" in done.stderr
    assert "numba" not in done.stderr
    assert "numpy" not in done.stderr


def test_a_guessed_start_symbol_and_a_likely_typo_get_a_line_each(deduce):
    done = deduce("parse", "g.pcfg", "a", files={"g.pcfg": "Noun -> 'a'\nS -> Noun | Nuon"})
    assert done.returncode == 0
    start, typo = done.stderr.splitlines()
    assert "the start symbol is S" in start
    assert typo == "g.pcfg:2: warning: the category Nuon has no rules; did you mean Noun?"


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        (["missing.pcfg", "a"], {}, "cannot read missing.pcfg: no such file"),
        (["englsh", "a"], {}, "did you mean english?"),
        (["g.pcfg", "a"], {"g.pcfg": ""}, "g.pcfg: the grammar has no rules"),
        (["g.pcfg", "a"], {"g.pcfg": "S -> 'a' [nan]"}, "g.pcfg:1:10: error"),
        (["g.pcfg", "--input", "none.txt"], COIN, "cannot read none.txt: No such file"),
        (["g.pcfg", "--input", "s.txt"], COIN | {"s.txt": b"\ncaf\xe9"}, "s.txt:2:4: error: byte 0xe9"),
        (["g.pcfg", "a", "--semring", "inside"], COIN, "--semring"),
        (["g.pcfg", "a", "--beam", "wide"], COIN, "'wide' is not a valid integer"),
        (["g.pcfg", "a", "--format", "xml"], COIN, "unknown format 'xml'"),
        (["g.pcfg", "a", "--encoding", "utf-9"], COIN, "unknown encoding"),
        (["g.pcfg", "a", "--format=brackets", "--semiring=inside"], COIN, "need the viterbi semiring"),
        (["g.pcfg", "a", "--rules", "r.rules"], COIN | {"r.rules": "goal += wrd(_, _, _)."}, "r.rules:1:9: error"),
        (["g.pcfg", "a", "--config", "c.toml"], COIN | {"c.toml": "\nbeem = 3"}, "c.toml:2:1: error: unknown key"),
        (["g.pcfg", "a", "--config", "c.toml"], COIN | {"c.toml": 'beam = "3"'}, "c.toml:1:1: error: beam must be"),
        (["g.pcfg", "a", "--config", "c.toml"], COIN | {"c.toml": "semiring = inside"}, "c.toml:1:12: error"),
    ],
)
def test_bad_input_gets_one_message_and_status_two(deduce, arguments, files, message):
    done = deduce("parse", *arguments, files=files)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.count("error:") == 1


def test_a_long_run_shows_progress_on_a_terminal_and_keeps_it_out_of_the_results(tmp_path):
    pty = pytest.importorskip("pty")
    terminal, stderr = pty.openpty()
    command = [sys.executable, "-m", "deduce", "parse", "john-loves-mary", "--format", "brackets"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **pipes) as process:
        os.close(stderr)
        shown = b""
        while b"parsing" not in shown:
            shown += os.read(terminal, 1024)
        output, _ = process.communicate(b"John loves Mary\n")
    os.close(terminal)
    assert output.startswith(b"(S ")
    assert output.count(b"\n") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explore", "g.pcfg", "a", "-o", "g.pcfg"], "write somewhere else"),
        (["explore", "g.pcfg", "--input", "in.txt", "-o", "./in.txt"], "write somewhere else"),
        (["convert", "g.pcfg", "--lexicon", "in.txt", "-o", "in.txt"], "write somewhere else"),
        (["parse", "g.pcfg", "--input", "in.txt", "--input", "g.pcfg"], "--input takes one file"),
        (["parse", "g.pcfg", "a", "--config", "inside", "--config", "fast"], "--config takes one file"),
        (["parse", "g.pcfg", "a", "--entropy", "--format", "brackets"], "no place for --entropy"),
        (["parse", "g.pcfg", "a", "--kbest=2", "--samples=2", "--format=brackets"], "--samples beside --kbest"),
        (["check", "g.pcfg", "--query", "goal"], "--query is for a deduction system"),
        (["run", "hmm", "a", "--facts", "hmm", "--facts", "hmm"], "given twice"),
        (["run", "hmm", "a", "--facts", "hmm", "--rule-counts"], "reads none"),
    ],
)
def test_what_would_lose_a_file_or_an_answer_is_refused(deduce, tmp_path, arguments, message):
    files = COIN | {"in.txt": "a\n"}
    done = deduce(*arguments, files=files)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_none_turns_off_a_configs_beam(deduce):
    arguments, files = ("parse", "g.pcfg", "a a", "--config=c.toml", "--format=json"), COIN | {"c.toml": "beam = 1"}
    assert not records(deduce(*arguments, files=files))[0]["exact"]
    assert records(deduce(*arguments, "--beam", "none"))[0]["exact"]


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        (["a", "--decode", "max-recall"], "not this tree's"),
        (["a", "--query", "phrase(_, 5, _)"], "no item matches the query"),
        (["a", "--rules", "eisner"], "eisner reads no grammar"),
        (["g.pcfg"], "--input reads a file"),
    ],
)
def test_what_could_be_misread_gets_a_note(deduce, arguments, note):
    done = deduce("parse", "g.pcfg", *arguments, files=COIN)
    assert note in done.stdout + done.stderr
