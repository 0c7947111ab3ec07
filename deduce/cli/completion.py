"""What the shell offers for a command's arguments: the names that deduce knows, or else files."""

import glob
from collections.abc import Collection

import click
from click.shell_completion import CompletionItem

from deduce.api.options import DECODERS, ENGINES, FALLBACKS, SCHEDULES
from deduce.cli.config import CHOICES
from deduce.search.priorities import PRIORITIES
from deduce.semirings import SEMIRINGS
from deduce.support.files import shipped


class _Names(click.types.StringParamType):
    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        """Shells cannot mix their own file completion with a list, so files that match are listed with the names."""
        if names := {name for name in self._names if name.startswith(incomplete)}:
            paths = set(glob.glob(glob.escape(incomplete) + "*"))
            return [CompletionItem(name) for name in sorted(names | paths)]
        return [CompletionItem(incomplete, type="file")]


def with_completion(command: click.Command) -> click.Command:
    names: dict[str | None, Collection[str]] = {
        "grammar": shipped(".pcfg"),
        "rules": shipped(".rules"),
        "file": shipped(".pcfg") | shipped(".rules"),
        "config": shipped(".toml"),
        "lattice": shipped(".fst"),
        "semiring": SEMIRINGS,
        "priority": PRIORITIES,
        "engine": ENGINES,
        "schedule": SCHEDULES,
        "decode": DECODERS,
        "fallback": FALLBACKS,
    }
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _Names(CHOICES.get(str(parameter.name)) or names.get(parameter.name, ()))
    return command
