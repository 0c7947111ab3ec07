"""`deduce verify`."""

from typing import Any

import click

from deduce import verification
from deduce.cli.flags import param_flag


@click.command()
@click.argument("rules")
@click.option(
    "--against", metavar="OTHER", help="A shipped system's name, or FILE.rules, that must give the same answers."
)
@click.option("--unique", is_flag=True, help="Look for two proofs that use the same facts.")
@click.option("--query", metavar="PATTERN", help="Test the items that match it, beside the goal.")
@param_flag
@click.option("--cnf", is_flag=True, help="Use only grammars in Chomsky normal form.")
@click.option("--length", type=int, metavar="N", help="Of the longest input.  [default: past every constant]")
@click.option("--seed", type=int, default=0, metavar="N", help="For the random inputs.  [default: 0]")
@click.option(
    "--trials", type=int, default=verification.TRIALS, show_default=True, metavar="N", help="More try more inputs."
)
@click.pass_context
def verify(context: click.Context, /, rules: str, **flags: Any) -> None:
    """Test RULES on many small inputs, which are made from what the rules read.

    Any rules can be compared with others, or searched for a structure that they build twice. With neither flag,
    RULES must be a context-free parser, and is compared with a list of all the trees.

    If it is unsound or incomplete, counts a derivation twice, gives a wrong weight or does not stop, print a
    small counterexample and exit with status 1. The status is 1 too if no proof used one of its rules.

    \b
    Examples:
      deduce verify fast.rules --against slow.rules
      deduce verify dependencies --unique
      deduce verify my.rules --cnf --trials 500
    """
    verdict = verification.verify(rules, **flags)
    click.echo(verdict)
    if not verdict:
        context.exit(1)
