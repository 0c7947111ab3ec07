"""`deduce explore`."""

from functools import partial
from itertools import islice
from typing import Any

import click

from deduce import explorer
from deduce.cli.config import Settings
from deduce.cli.flags import (
    cluster_flag,
    deliver,
    forest_flags,
    input_flag,
    jobs_flag,
    lattice_flag,
    output_flag,
    parser_flags,
)
from deduce.cli.products import PAGE
from deduce.cli.subject import Subject, subject_argument
from deduce.errors import DeduceError
from deduce.search.priorities import PRIORITIES
from deduce.support.ledger import will_read
from deduce.support.plugins import plugin_file


@click.command()
@subject_argument
@click.argument("sentence", nargs=-1)
@output_flag("Where to write the page.  [default: standard output]")
@input_flag
@lattice_flag
@forest_flags
@jobs_flag
@cluster_flag
@parser_flags
def explore(file: str, sentence: tuple[str, ...], output: str | None, priority: tuple[str, ...], **flags: Any) -> None:
    """Write a web page that shows one sentence's trees, chart and agenda. It works offline.

    \b
    Examples:
      deduce explore english "I saw the man with the telescope" -o page.html
      deduce explore english "I saw the man" --priority inside --priority astar -o page.html
      deduce explore speech --lattice speech -o page.html
      deduce explore hmm "they can fish" --facts hmm -o page.html
    """
    settings = Settings.of(flags | {"priority": priority[0] if priority else None}, ["html"], sentence)
    plugins = list(filter(None, map(plugin_file, priority)))
    for path in plugins:  # the second is loaded only after the first search
        will_read(path)
    subject = Subject.of(file, settings, flags["rules"])
    parser, inputs = subject.parser(), list(islice(subject.sentences(), 2))
    if len(inputs) != 1:
        raise DeduceError("a page shows one sentence or one lattice; put the sentence in quotes")
    PAGE.require_replaceable(output)
    with settings.connected() as cluster:
        if cluster is None:
            page = explorer.explore(parser, inputs[0], priority)
        else:
            (page,) = cluster.map(parser, partial(explorer.explore, priorities=priority), inputs, files=plugins)
    deliver(page, output, "; open it in a browser")


_PRIORITIES = click.Option(
    ["--priority"],
    metavar="NAME",
    multiple=True,
    help=f"The agenda's order: {', '.join(PRIORITIES)} or FILE.py:NAME. Give two to play them side by side.",
)
explore.params = [_PRIORITIES if parameter.name == "priority" else parameter for parameter in explore.params]
