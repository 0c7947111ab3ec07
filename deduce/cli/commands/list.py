"""`deduce list`."""

import re
from collections.abc import Iterator
from itertools import takewhile

import click

from deduce.errors import DeduceError, unknown_choice
from deduce.search.priorities import PRIORITIES
from deduce.semirings import SEMIRINGS
from deduce.support.files import read_lines, read_text, shipped

_SUFFIXES = {"grammars": ".pcfg", "systems": ".rules", "configs": ".toml"}
_USES = {
    "grammars": "GRAMMAR",
    "systems": "--rules",
    "configs": "--config",
    "semirings": "--semiring",
    "priorities": "--priority",
}


@click.command()
@click.argument("kind", required=False)
@click.argument("name", required=False)
def list(kind: str | None, name: str | None) -> None:
    """Show the shipped grammars, systems, configs, semirings and priorities, or those of one KIND.

    With a NAME, print that shipped file, so that you can copy it and change it.

    \b
    Examples:
      deduce list
      deduce list systems
      deduce list systems cky > mine.rules
    """
    if kind is not None and kind not in _USES:
        raise unknown_choice("kind", kind, _USES)
    if kind is not None and name is not None:
        click.echo(_text_of(kind, name), nl=False)
        return
    sections = {title: dict(_summaries(title)) for title in _USES if kind in (None, title)}
    width = max(len(entry) for section in sections.values() for entry in section)
    for number, (title, section) in enumerate(sections.items()):
        click.echo("\n" * (number > 0) + f"{title} ({_USES[title]}):")
        for entry, summary in section.items():
            click.echo(f"  {entry:<{width}}  {summary}".rstrip())


def _text_of(kind: str, name: str) -> str:
    if kind not in _SUFFIXES:
        raise DeduceError(f"{kind} are not files; only {', '.join(_SUFFIXES)} can be printed")
    if name not in (files := shipped(_SUFFIXES[kind])):
        raise unknown_choice(kind.removesuffix("s"), name, files)
    return read_text(files[name])


def _summaries(kind: str) -> Iterator[tuple[str, str]]:
    if kind == "priorities":
        yield from ((name, p.summary[0].upper() + p.summary[1:] + ".") for name, p in PRIORITIES.items())
    elif kind == "semirings":
        yield from ((name, semiring.summary) for name, semiring in SEMIRINGS.items())
    else:
        for name, path in shipped(_SUFFIXES[kind]).items():
            comment = takewhile(lambda line: line.startswith("# "), read_lines(path))
            yield name, _first_sentence(" ".join(line[2:].strip() for line in comment))


def _first_sentence(text: str) -> str:
    """The stop of an initial, or of "et al.", ends none."""
    return re.split(r"(?<=\.)(?<!\bal\.)(?<!\b[A-Z]\.)\s", text, maxsplit=1)[0]
