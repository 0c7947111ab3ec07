"""`deduce convert`."""

from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import deliver, grammar_flags, output_flag
from deduce.cli.products import GRAMMAR
from deduce.errors import printable, unknown_choice
from deduce.grammar.nltk_bridge import write_nltk
from deduce.grammar.writer import write_grammar

_WRITERS = {"pcfg": write_grammar, "nltk": write_nltk}


@click.command()
@click.argument("grammar")
@output_flag("Gzipped if it ends in .gz.  [default: standard output]")
@click.option("--to", metavar="NAME", default="pcfg", help="pcfg, or nltk for text that NLTK loads.  [default: pcfg]")
@click.option("--cnf", is_flag=True, help="Remove empty, unary and long rules, and keep inside probabilities.")
@click.option("--expand", is_flag=True, help="Write the plain rules that operators and features stand for.")
@grammar_flags
def convert(grammar: str, output: str | None, to: str, cnf: bool, expand: bool, **flags: Any) -> None:
    """Write GRAMMAR, in any dialect, as canonical .pcfg or for NLTK.

    \b
    Examples:
      deduce convert wsj.rules.gz --lexicon wsj.lex.gz -o wsj.pcfg
      deduce convert john-loves-mary --cnf
    """
    if to not in _WRITERS:
        raise unknown_choice("notation", to, _WRITERS)
    settings = Settings.of(flags, ["text"])
    loaded = settings.adjusted_grammar(grammar)
    GRAMMAR.require_replaceable(output)
    for note in loaded.notes:
        click.echo(printable(note), err=True)
    text = _WRITERS[to](loaded.to_cnf() if cnf else loaded.expanded() if expand else loaded)
    deliver(text, output)
