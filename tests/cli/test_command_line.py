"""What all commands share: the list, help, completion, the version and colour."""

import io
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import click
import pytest

from deduce import __version__
from deduce.cli.main import deduce as group
from deduce.cli.main import main
from deduce.search.priorities import PRIORITIES
from deduce.semirings import SEMIRINGS
from deduce.support.files import shipped

COMMANDS = group.list_commands(click.Context(group))


def test_list_has_a_line_for_each_thing(deduce):
    lines = re.findall(r"(?m)^  (\S+) *(.*)$", deduce("list").stdout)
    files = [name for suffix in (".pcfg", ".rules", ".toml") for name in shipped(suffix)]
    assert [name for name, _ in lines] == [*files, *SEMIRINGS, *PRIORITIES]
    assert [name for name, summary in lines if not summary] == []
    assert shipped(".rules")["cky"].read_text(encoding="utf-8").startswith(f"# {dict(lines)['cky']}\n")


def test_list_takes_a_kind(deduce):
    assert len(deduce("list", "semirings").stdout.splitlines()) == 1 + len(SEMIRINGS)
    assert "did you mean systems?" in deduce("list", "system").stderr


def test_a_shipped_file_can_be_printed(deduce):
    assert deduce("list", "systems", "cky").stdout == shipped(".rules")["cky"].read_text(encoding="utf-8")
    assert "did you mean cky?" in deduce("list", "systems", "cyk").stderr
    assert "semirings are not files" in deduce("list", "semirings", "inside").stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    command = group.get_command(click.Context(group), name)
    assert re.search(rf"Examples?:\n(.+\n)*.*deduce {name}\b", command.get_help(click.Context(command)))


def test_help_has_a_whole_sentence_for_each_command(deduce):
    listed = deduce("--help").stdout.partition("Commands:")[2]
    summaries = dict(re.findall(r"(?m)^  (\w+) +(.*(?:\n {3}.*)*)", listed))
    assert list(summaries) == COMMANDS
    assert [name for name, summary in summaries.items() if not re.search(r"\w\.$", summary)] == []


def test_version(deduce):
    assert deduce("--version").stdout == f"deduce, version {__version__}\n"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_has_a_completion_script(deduce, monkeypatch, shell):
    monkeypatch.setenv("_DEDUCE_COMPLETE", f"{shell}_source")
    assert f"_DEDUCE_COMPLETE={shell}_complete" in deduce().stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("explo", ["plain,explore"]),
        ("parse --semi", ["plain,--semiring"]),
        ("parse eng", ["plain,engine.pcfg", "plain,english"]),
        ("explore english --priority as", ["plain,astar"]),
        ("parse english --input corp", ["file,corp"]),
    ],
)
def test_completion(deduce, monkeypatch, typed, offered):
    monkeypatch.setenv("_DEDUCE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"deduce {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert deduce(files={"engine.pcfg": ""}).stdout.split() == offered


@pytest.mark.slow_for(no_color=[""])
@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color_takes_the_colour_from_the_progress_bar(no_color):
    ours, theirs = pytest.importorskip("pty").openpty()
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {"TERM": "xterm"}
    environment |= {"NO_COLOR": no_color} if no_color else {}
    command = [sys.executable, "-m", "deduce", "parse", "english"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, env=environment):
        os.close(theirs)
        seen = b""
        while seen.count(b"parsing") < 2:  # the bar appears while the command waits for its input
            seen += os.read(ours, 4096)
    os.close(ours)
    assert bool(re.search(rb"\x1b\[(\d+;)*[39]\d[;m]", seen)) == (not no_color)


def test_a_rule_file_in_a_grammars_place_is_named_as_one(deduce):
    assert "chain is a shipped rule file" in deduce("parse", "chain", "a").stderr


@pytest.mark.parametrize("form", ["run --format conllu", "trace --format json"])
def test_on_windows_a_sentence_is_not_expanded_and_lines_end_in_lf(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a b").touch()
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["deduce", *form.split(), "eisner", "~", "a *", "--engine", "python"])
    monkeypatch.setattr(sys, "set_int_max_str_digits", lambda _: None)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), newline="\r\n"))
    with pytest.raises(SystemExit):
        main()
    assert b"~" in written.getvalue() and b"a *" in written.getvalue() and b"\r" not in written.getvalue()


def test_a_pattern_for_tree_files_needs_no_shell(deduce):
    files = {"t2.mrg": "(S b)", "t1.mrg": "(S a)", "t[1].mrg": "(S c)"}
    assert deduce("eval", "--words", "t?.mrg", "t[1].mrg", files=files).stdout == "a\nb\nc\n"
    assert "cannot read u*.mrg" in deduce("induce", "u*.mrg").stderr
