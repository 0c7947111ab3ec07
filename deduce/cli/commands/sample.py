"""`deduce sample`."""

from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import grammar_file_flags
from deduce.cli.progress import Progress
from deduce.errors import printable
from deduce.tools.sampling import MAX_NODES, Sampler


@click.command()
@click.argument("grammar")
@click.option("-n", "--number", type=click.IntRange(0), default=10, metavar="N", help="How many.  [default: 10]")
@click.option("--seed", type=int, metavar="S", help="The same seed gives the same draws.")
@click.option("--start", metavar="SYMBOL", help="The category to draw from.")
@click.option("--format", metavar="NAME", help="text (sentences) or brackets (trees).  [default: text]")
@click.option(
    "--max-nodes", type=int, default=MAX_NODES, metavar="N", help=f"Give up a larger tree.  [default: {MAX_NODES}]"
)
@grammar_file_flags
def sample(grammar: str, number: int, max_nodes: int, **flags: Any) -> None:
    """Draw sentences or trees from GRAMMAR, with each category's weights scaled to sum to 1.

    \b
    Examples:
      deduce sample english -n 5 --seed 1
      deduce sample english --start NP --format brackets
    """
    settings = Settings.of(flags, ["text", "brackets"])
    sampler = Sampler(settings.grammar(grammar), max_nodes=max_nodes, **settings.only(["seed", "start"]))
    with Progress("sampling", lambda: number) as progress:
        for _ in range(number):
            tree = sampler.draw()
            progress.advance()
            print(str(tree) if settings.format == "brackets" else " ".join(tree.leaves()), flush=True)
    if sampler.given_up:
        note = f"note: gave up {sampler.given_up:,} of {sampler.given_up + number:,} draws: {sampler.why_given_up()}"
        click.echo(printable(note), err=True)
