"""`deduce parse`."""

from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import cluster_flag, forest_flags, format_flag, input_flag, jobs_flag, lattice_flag, parser_flags
from deduce.cli.results import FORMATS, print_results


@click.command()
@click.argument("grammar")
@click.argument("sentence", nargs=-1)
@input_flag
@lattice_flag
@format_flag(FORMATS)
@forest_flags
@jobs_flag
@cluster_flag
@parser_flags
def parse(grammar: str, sentence: tuple[str, ...], **flags: Any) -> None:
    """Parse sentences with GRAMMAR, a file or a shipped grammar's name. With none given, read standard input.

    \b
    Examples:
      deduce parse john-loves-mary "John loves Mary"
      deduce parse my.pcfg --input corpus.txt --semiring inside --format json
    """
    settings = Settings.of(flags, FORMATS, sentence)
    with settings.connected() as cluster:
        parser = settings.parser(grammar)
        print_results(parser, settings.sentences(parser.grammar), settings.format, cluster)
