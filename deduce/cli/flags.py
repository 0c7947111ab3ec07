"""The flags that commands share. None has a default here, so that one left out yields to the config file."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from deduce.api.options import DECODERS, ENGINES, SCHEDULES
from deduce.cli.config import OFF, open_config
from deduce.errors import printable
from deduce.search.priorities import PRIORITIES
from deduce.semirings import SEMIRINGS
from deduce.support.files import require_writable, write_text
from deduce.support.limits import MAX_ITEMS, MAX_MEMORY, MAX_WORDS

F = TypeVar("F", bound=Callable[..., Any])


def flags(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def switch(name: str, description: str) -> Callable[[Any], Any]:
    return click.option(f"--{name}/--no-{name}", default=None, help=description)


def _file_flag(name: str, description: str) -> Callable[[Any], Any]:
    return click.option(name, metavar="FILE", multiple=True, callback=_only_file, help=description)


def _only_file(_context: click.Context, flag: click.Parameter, files: tuple[str, ...]) -> str | None:
    """Click would keep only the last of several, and so drop a file in silence."""
    if len(files) > 1:
        raise click.UsageError(f"{flag.opts[0]} takes one file, but it was given {len(files)} times")
    return files[0] if files else None


def _params(_context: click.Context, _flag: click.Parameter, settings: tuple[str, ...]) -> dict[str, str] | None:
    params = {}
    for setting in settings:
        name, equals, value = map(str.strip, setting.partition("="))
        if not equals or not name:
            raise click.UsageError(f"--param takes NAME=VALUE, such as width=12, not {setting!r}")
        params[name] = value
    return params or None


def config_flag(description: str, *, multiple: bool = False) -> Callable[[Any], Any]:
    """Configs are read before the other flags, so that they can stand in for those that are left out."""

    def read(context: click.Context, flag: click.Parameter, files: tuple[str, ...]) -> Any:
        if context.resilient_parsing:
            return None
        if multiple:
            return [open_config(file, context) for file in files]
        return None if (file := _only_file(context, flag, files)) is None else open_config(file, context)

    return click.option("--config", metavar="FILE", multiple=True, is_eager=True, callback=read, help=description)


def output_flag(description: str, *names: str, required: bool = False) -> Callable[[Any], Any]:
    """A file that cannot be written, or that the command goes on to read, is refused before any work is done."""

    def check(context: click.Context, _flag: click.Parameter, path: str | None) -> str | None:
        if path not in (None, "-") and not context.resilient_parsing:
            require_writable(str(path))
        return path

    names = names or ("-o", "--output")
    return click.option(*names, metavar="FILE", required=required, callback=check, help=description)


def deliver(text: str, output: str | None, remark: str | None = None) -> None:
    """Sends a command's product where its output flag says. With a remark, it says that it has written the file."""
    if output is None or output == "-":
        click.echo(text, nl=False)
        return
    write_text(output, text)
    if remark is not None:
        click.echo(printable(f"wrote {output}{remark}"), err=True)


def _width_flag(name: str, kind: Any, metavar: str, description: str) -> Callable[[Any], Any]:
    """`none` turns off what a config file has set."""

    def read(context: click.Context, flag: click.Parameter, text: str | None) -> Any:
        return text if text in (None, OFF) else kind.convert(text, flag, context)

    return click.option(name, metavar=metavar, callback=read, help=description)


def format_flag(formats: list[str]) -> Callable[[Any], Any]:
    return click.option("--format", metavar="NAME", help=f"{', '.join(formats)}.  [default: {formats[0]}]")


_encoding_flag = click.option("--encoding", metavar="NAME", help="Of the grammar and the input.  [default: utf-8]")
_config_flag = config_flag("A TOML file with the same keys as these flags.")
file_flags = flags(_encoding_flag, _config_flag)

_start_flags = flags(
    click.option("--start", metavar="SYMBOL", help="The category to parse as."),
    switch("normalize", "Scale each category's weights to sum to 1."),
)
_dialect_flags = flags(
    _file_flag("--lexicon", "The words, for a grammar that comes in two files."),
    click.option("--dialect", metavar="NAME", help="How the grammar is written, where it has two readings."),
)
grammar_file_flags = flags(_dialect_flags, file_flags)
reading_flags = flags(_start_flags, _dialect_flags, _encoding_flag)
grammar_flags = flags(reading_flags, _config_flag)

token_flags = flags(
    switch("tokenized", "Split sentences at white space only, and keep their capitals."),
    switch("tagged", "Read words as owl/NN, and give each only that tag."),
    click.option("--input-format", metavar="NAME", help="text or conllu.  [default: told from the input]"),
    click.option("--column", metavar="NAME", help="CoNLL-U's words: form, lemma, upos or xpos.  [default: form]"),
    click.option("--tag-column", metavar="NAME", help="CoNLL-U's tags for --tagged: upos or xpos.  [default: upos]"),
)
input_flag = flags(_file_flag("--input", "A sentence on each line, or CoNLL-U; - is standard input."), token_flags)
lattice_flag = flags(
    click.option("--lattice", metavar="FILE", multiple=True, help="Lattices from OpenFst, Kaldi, HTK or SRILM."),
    click.option("--lattice-format", metavar="NAME", help="openfst, acceptor, transducer, kaldi, k2, htk or srilm."),
    _file_flag("--symbols", "The words of a lattice's numbered labels, such as Kaldi's words.txt."),
    click.option("--acoustic-scale", type=float, metavar="X", help="For a lattice's acoustic costs."),
    click.option("--lm-scale", type=float, metavar="X", help="For a lattice's graph or language model costs."),
    click.option("--fillers", metavar="LABEL,…", help="More labels for silence and noise, or none to keep them all."),
    _file_flag("--arrays", "The arrays that the rules declare, in a file from numpy.savez."),
    click.option("--length", metavar="N", help="Of an input that has no words; N,M for two sequences."),
)
unk_flag = click.option("--unk", metavar="TOKEN", help="The grammar's word for those that it lacks.")
rules_flag = click.option("--rules", metavar="NAME", help="A shipped system's name, or FILE.rules.  [default: cky]")
param_flag = click.option(
    "--param", "params", metavar="NAME=VALUE", multiple=True, callback=_params, help="Set a %param of the rules."
)
facts_flag = flags(
    click.option("--facts", metavar="FILE", multiple=True, help="More facts, in the syntax of rules."), param_flag
)
jobs_flag = click.option("--jobs", type=int, metavar="N", help="Work on N sentences at once.  [default: 1]")
cluster_flag = flags(
    click.option("--cluster", metavar="ADDRESS", help="Work on this Dask scheduler's workers."),
    click.option("--cluster-wait", type=float, metavar="SECONDS", help="For a worker, if it has none.  [default: 30]"),
)

engine_flags = flags(
    click.option("--engine", metavar="NAME", help=f"{', '.join(ENGINES)}.  [default: auto]"),
    click.option("--max-items", type=int, metavar="N", help=f"The limit for one sentence.  [default: {MAX_ITEMS}]"),
    click.option("--max-memory", type=int, metavar="MB", help=f"The limit for one chart.  [default: {MAX_MEMORY}]"),
    click.option("--max-words", type=int, metavar="N", help=f"The limit for one sentence.  [default: {MAX_WORDS}]"),
    click.option("--timeout", type=float, metavar="SECONDS", help="The limit for one sentence."),
)

search_flags = flags(
    click.option("--semiring", metavar="NAME", help=f"{', '.join(SEMIRINGS)} or FILE.py:NAME.  [default: viterbi]"),
    click.option("--schedule", metavar="NAME", help=f"{', '.join(SCHEDULES)}.  [default: auto]"),
    click.option("--priority", metavar="NAME", help=f"The agenda's order: {', '.join(PRIORITIES)} or FILE.py:NAME."),
    _width_flag("--overparse", click.FLOAT, "K", "Stop at K times the pops that the first parse took."),
    _width_flag("--beam", click.INT, "N", "Keep at most N entries on the agenda."),
    _width_flag("--beam-delta", click.FLOAT, "BITS", "Drop what is this far behind the agenda's best."),
    _width_flag("--span-beam", click.FLOAT, "BITS", "Drop what is this far behind its span's best."),
    _width_flag("--prune", click.FLOAT, "BITS", "Drop what seems this far behind the best parse; the quickest beam."),
    switch("widen", "Try again with a wider beam when the parse is lost."),
    engine_flags,
)

forest_flags = flags(
    click.option("--kbest", type=int, metavar="N", help="List the N best derivations."),
    switch("marginals", "Give the expected count of each labelled span, arc or tag."),
    switch("rule-counts", "Give the expected count of each rule of the grammar."),
    switch("fact-counts", "Give the expected count of each fact, and of each entry of an array."),
    switch("entropy", "Give the entropy of the parses."),
    click.option("--decode", metavar="NAME", help=f"Which tree to give: {', '.join(DECODERS)}.  [default: best]"),
    click.option("--fallback", metavar="pieces", help="With no parse, give a tree of the largest pieces."),
    click.option("--samples", type=int, metavar="N", help="Draw N parses from the posterior."),
    click.option("--seed", type=int, metavar="N", help="For the draws."),
    click.option("--query", metavar="PATTERN", help="Give the value of each item that matches, such as 'p(X, 0, _)'."),
)

# All that a command needs in order to parse one sentence with a grammar.
parser_flags = flags(rules_flag, facts_flag, search_flags, unk_flag, grammar_flags)
