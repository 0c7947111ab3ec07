"""`deduce compare`."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from attrs import asdict, evolve

from deduce.cli.config import Settings
from deduce.cli.config_file import ConfigFile
from deduce.cli.flags import (
    config_flag,
    engine_flags,
    facts_flag,
    format_flag,
    input_flag,
    jobs_flag,
    lattice_flag,
    output_flag,
    reading_flags,
    switch,
    unk_flag,
)
from deduce.cli.output import strict_json
from deduce.cli.progress import Progress
from deduce.cli.subject import Subject, subject_argument
from deduce.errors import DeduceError, printable
from deduce.support.extras import require_matplotlib
from deduce.support.files import write_text
from deduce.support.plugins import plugin_file
from deduce.tools import comparison
from deduce.tools.comparison import Measurement, Setting, combinations, describe
from deduce.treebank.reader import read_treebank

_FORMATS = ["text", "json"]
_VARIED: dict[str, Callable[[str], Any]] = {
    "rules": str,
    "priority": str,
    "overparse": float,
    "beam": int,
    "beam_delta": float,
    "span_beam": float,
    "prune": float,
}


@click.command()
@subject_argument
@click.argument("sentence", nargs=-1)
@input_flag
@lattice_flag
@click.option("--rules", metavar="NAME,…", multiple=True, help="Shipped systems or rule files.  [default: cky]")
@click.option("--priority", metavar="NAME,…", multiple=True, help="Orders of the agenda; none is the default order.")
@click.option("--overparse", metavar="K,…", multiple=True, help="Stop at K times the pops that the first parse took.")
@click.option("--beam", metavar="N,…", multiple=True, help="Keep at most N entries on the agenda; none is no beam.")
@click.option("--beam-delta", metavar="BITS,…", multiple=True, help="Drop what is this far behind the agenda's best.")
@click.option("--span-beam", metavar="BITS,…", multiple=True, help="Drop what is this far behind its span's best.")
@click.option("--prune", metavar="BITS,…", multiple=True, help="Drop what seems this far behind the best parse.")
@config_flag("One more setting, as a config of deduce parse.", multiple=True)
@switch("widen", "Try again with a wider beam when the parse is lost.")
@click.option("--gold", metavar="FILE", help="A tree for each sentence, so that F1 is shown too.")
@format_flag(_FORMATS)
@output_flag("Draw work against quality, as SVG. It needs matplotlib.", "--plot")
@jobs_flag
@engine_flags
@facts_flag
@unk_flag
@reading_flags
def compare(
    file: str, sentence: tuple[str, ...], config: list[ConfigFile], gold: str | None, plot: str | None, **flags: Any
) -> None:
    """Measure what each way of searching saves, and how often it still finds the best parse.

    The flags from --rules to --prune may be repeated or take lists, and give a row for each combination.
    Each --config gives one more. The other flags hold for every row. After RULES, --rules names more rule files.

    \b
    Examples:
      deduce compare hmm --facts hmm --input corpus.txt --beam none,2,5
      deduce compare english --input corpus.txt --priority inside,astar --beam none,50 --config fast
    """
    choices = {key: list(_values(key, flags.pop(key))) or [None] for key in _VARIED}
    shared = Settings.of(flags, _FORMATS, sentence)
    configs = {file.name: Settings.of(flags | {"config": file}, _FORMATS, sentence) for file in config}
    subject = Subject.of(file, common := _common(shared, list(configs.values())))
    own = {"rules": file} if subject.is_program else {}
    if subject.is_program:
        choices["rules"] = [file, *filter(None, choices["rules"])]
    rows_of_configs = {name: own | each.options for name, each in configs.items()}
    named = [(describe({**setting, **shared.options}), setting) for setting in combinations(**choices)]
    named += [(f"{Path(name).stem}: {describe(row)}", row) for name, row in rows_of_configs.items()]
    if plot is not None:
        _check_plot(plot)
    loaded, sentences, total = subject.grammar, subject.corpus(), None

    def advance(parses: int) -> None:
        nonlocal total
        total = parses
        progress.advance(total)

    trees = None if gold is None else read_treebank(gold, encoding=common.encoding)
    with Progress("comparing", lambda: total) as progress:
        rows = comparison.compare(loaded, sentences, _distinct(named), gold=trees, progress=advance, **shared.options)
    click.echo("\n".join(strict_json(asdict(row)) for row in rows) if common.format == "json" else _table(rows))
    if plot is not None:
        from deduce.cli.plot import as_svg

        write_text(plot, as_svg(rows))


def _values(key: str, given: Sequence[str]) -> Iterator[Any]:
    for text in given:
        is_a_file = os.path.isfile(plugin_file(text) or text)  # its name may hold a comma
        for part in [text] if is_a_file else map(str.strip, text.split(",")):
            if not part:
                raise DeduceError(f"--{key.replace('_', '-')} has an empty value in {text!r}")
            try:
                yield None if part == "none" else _VARIED[key](part)
            except ValueError:
                kind = "whole numbers" if _VARIED[key] is int else "numbers"
                raise DeduceError(f"--{key.replace('_', '-')} takes {kind} or none, not {part!r}") from None


def _common(shared: Settings, configs: Sequence[Settings]) -> Settings:
    """What there is only one of, such as the input. A config may give it, if no other disagrees."""
    plain = asdict(evolve(shared, options={}), recurse=False)
    changes: dict[str, Any] = {}
    for config in configs:
        for key, value in asdict(evolve(config, options={}), recurse=False).items():
            if value != plain[key] and changes.setdefault(key, value) != value:
                raise DeduceError(f"the configs disagree about {key}; choose with --{key}")
    return evolve(shared, **changes)


def _distinct(named: Sequence[tuple[str, Setting]]) -> dict[str, Setting]:
    """Drops repeats, and tells apart files that have one name in two folders."""
    settings: dict[str, Setting] = {}
    for name, setting in named:
        unique, count = name, 1
        while settings.setdefault(unique, setting) != setting:
            count += 1
            unique = f"{name} ({count})"
    return settings


def _check_plot(path: str) -> None:
    if Path(path).suffix.lower() != ".svg":
        raise DeduceError(f"the plot is SVG, so its name must end in .svg, not {path!r}")
    require_matplotlib()


def _table(rows: Sequence[Measurement]) -> str:
    from rich.cells import cell_len

    cells = [["setting", "pops", "pushes", "seconds", "parsed", "best", "loss (bits)"]]
    if rows[0].f1 is not None:
        cells[0].append("F1")
    for row in rows:
        work = f"{row.pops:,}", f"{row.pushes:,}", f"{row.seconds:.3f}"
        best, loss = "-" if row.best is None else f"{row.best:.1%}", "-" if row.loss is None else f"{row.loss:.3f}"
        cells.append([printable(row.name), *work, f"{row.parsed:.1%}", best, loss])
        if row.f1 is not None:
            cells[-1].append(f"{row.f1:.2f}")
    first, *widths = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
    lines = ["  ".join([name + " " * (first - cell_len(name)), *map(str.rjust, rest, widths)]) for name, *rest in cells]
    count = rows[0].sentences
    return "\n".join([*lines, "", f"{count:,} sentence{'s' * (count > 1)}, on the {rows[0].engine} engine"])
