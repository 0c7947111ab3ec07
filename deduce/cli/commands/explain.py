"""`deduce explain`."""

from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import lattice_flag, parser_flags, token_flags
from deduce.cli.subject import Subject, subject_argument


@click.command()
@subject_argument
@click.argument("sentence", nargs=-1)
@click.option("--item", default="goal", metavar="ITEM", help="As a rule would write it.  [default: goal]")
@token_flags
@lattice_flag
@parser_flags
def explain(file: str, sentence: tuple[str, ...], item: str, **flags: Any) -> None:
    """Show an item's best proof, or what each rule lacked to prove it.

    \b
    Examples:
      deduce explain the-men-came "the men came" --item 'phrase("NP-SBJ", 0, 2)'
      deduce explain hmm "they can fish" --facts hmm
    """
    subject = Subject.of(file, Settings.of(flags, ["text"], sentence), flags["rules"])
    parser = subject.parser()
    for number, given in enumerate(subject.sentences()):
        click.echo("\n" * (number > 0) + parser.explain(given, item))
