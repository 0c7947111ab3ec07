"""A config has the same keys as the flags, and some commands take the options of parse: also flags added later."""

import inspect
import json
import os
from pathlib import Path

import click
import pytest
from in_process import run

from deduce import DeduceError
from deduce.cli.config import Settings
from deduce.cli.main import deduce

COMMANDS = {name: deduce.get_command(click.Context(deduce), name) for name in deduce.list_commands(None)}
VALUES = [
    "2",
    "w=2",
    "inside",
    "python",
    "best",
    "text",
    "plain",
    "cky",
    "hmm",
    "speech",
    "sweep",
    "kaldi",
    "pieces",
    "upos",
]


def flags_of(name):
    options = [flag for flag in COMMANDS[name].params if isinstance(flag, click.Option)]
    return {max(flag.opts, key=len): flag for flag in options}


def meaning(name, arguments):
    """The command's own arguments and its settings, as its function would get them."""
    command = COMMANDS[name]
    needed = ["x" for argument in command.params if isinstance(argument, click.Argument) and argument.required]
    if name == "train" and "output" not in str(arguments):
        needed += ["-o", "out"]
    with command.make_context(name, [*needed, *arguments]) as context:
        flags = dict(context.params)
        named = [key for key in inspect.signature(command.callback).parameters if key in flags]
        own = {key: flags.pop(key) for key in named if key not in ("config", "priority")}
        if name == "compare":  # it takes several of each
            flags["config"] = flags["config"][0] if flags["config"] else None
        for key in "rules", "priority", "overparse", "beam", "beam_delta", "span_beam", "prune":
            if isinstance(flags.get(key), tuple):
                flags[key] = next(map(str if key == "rules" else as_written, flags[key]), None)
        settings = Settings.of(flags, ["json", "text"])
    return repr((own, settings)).replace("(", "[").replace(",)", "]").replace(")", "]").replace(".0", "")


def as_written(text):
    return int(text) if text.isdigit() else text


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        (name, flag)
        for name in COMMANDS
        if "--config" in flags_of(name)
        for flag in flags_of(name)
        if flag != "--config"
    ],
)
def test_each_flag_means_the_same_as_a_key(name, flag):
    option, key = flags_of(name)[flag], flag.removeprefix("--")
    Path("2").touch()
    for value in [None] if option.is_flag else VALUES:
        try:
            typed = meaning(name, [flag] if value is None else [flag, value])
            break
        except (click.ClickException, DeduceError):
            continue
    else:
        pytest.fail(f"add a value that {flag} takes to VALUES")
    is_number = value == "2" and (option.metavar or "").split(",")[0] in ("N", "K", "BITS", "X", "S", "MB", "SECONDS")
    Path(f"{key}.toml").write_text(f"{key} = {json.dumps(True if value is None else 2 if is_number else value)}")
    assert meaning(name, ["--config", f"{key}.toml"]) == typed


@pytest.mark.parametrize(
    ("name", "lacks"),
    [
        ("trace", set()),
        ("explore", {"--format"}),
        ("run", {"--rules", "--start", "--normalize", "--unk", "--lexicon", "--dialect"}),
    ],
)
def test_it_takes_the_options_of_parse(name, lacks):
    assert flags_of("parse").keys() - flags_of(name).keys() == lacks


def test_commands_share_a_config_and_a_flag_overrides_it():
    os.mkdir("job")
    Path("job/c.txt").write_text("John loves Mary\n")
    Path("job/c.toml").write_text('input = "c.txt"\noutput = "out.pcfg"\niterations = 3\nnumber = 2\nbeam = "none"')
    shared = "john-loves-mary", "--config", "job/c.toml"
    assert run("train", *shared).stdout.count("iteration") == 3 and Path("job/out.pcfg").exists()
    assert run("train", *shared, "--iterations", 1).stdout.count("iteration") == 1
    assert len(run("sample", *shared).stdout.splitlines()) == 2
    assert "probability" in run("parse", *shared).stdout


def test_a_list_stands_for_a_repeated_flag():
    Path("c.toml").write_text('priority = ["inside", "fifo"]')
    command = "explore", "john-loves-mary", "John loves Mary"
    page = run(*command, "--config", "c.toml").stdout
    assert page == run(*command, "--priority", "inside", "--priority", "fifo").stdout != ""


def test_trace_gives_the_same_on_several_threads():
    command = "trace", "john-loves-mary", "John loves Mary", "Mary", "John loves John", "--engine", "python"
    assert run(*command, "--jobs", 2).stdout == run(*command).stdout != ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("iterations = 2.5", "c.toml:2:1: error: iterations: '2.5' is not a valid integer"),
        ("iterations = [1]", "c.toml:2:1: error: iterations must be a string or a number"),
        ("iteration = 2", "c.toml:2:1: error: unknown key 'iteration'; did you mean iterations?"),
    ],
)
def test_a_mistake_in_a_commands_own_key_has_its_place(line, message):
    Path("c.toml").write_text(f'output = "out.pcfg"\n{line}\n')
    assert message in run("train", "john-loves-mary", "--config", "c.toml").error
