"""The arguments and flags of every command that reads trees."""

import glob
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from deduce.treebank.formats import FORMATS

_Command = TypeVar("_Command", bound=Callable[..., Any])


def tree_files_argument(name: str, metavar: str | None = None, *, required: bool = True) -> Callable[[Any], Any]:
    return click.argument(name, metavar=metavar, nargs=-1, required=required, callback=_expanded)


def _expanded(_context: click.Context, _argument: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    """The shells of Windows leave a pattern such as wsj_01* to the program."""
    paths = []
    for name in names:
        matches = [] if name == "-" or os.path.lexists(name) else sorted(glob.glob(os.path.expanduser(name)))
        paths += matches or [name]
    return tuple(paths)


def tree_file_flags(command: _Command) -> _Command:
    formats = f"{', '.join(FORMATS)}.  [default: told from each file]"
    command = click.option("--skip-bad", is_flag=True, help="Skip malformed trees, and list them.")(command)
    return click.option("--tree-format", metavar="NAME", help=formats)(command)
