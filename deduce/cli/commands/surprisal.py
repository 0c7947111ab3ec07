"""`deduce surprisal`."""

import csv
import io
import math
import re
from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import engine_flags, grammar_flags, input_flag, jobs_flag, unk_flag
from deduce.cli.progress import Progress
from deduce.errors import in_quotes, printable
from deduce.tools.surprisal import OPTIONS, LanguageModel, Surprisal

_HEADER = "sentence", "position", "word", "prefix_probability", "surprisal", "note"
# What a spreadsheet would run as a formula: all that opens so, but punctuation, a number, or the likes of -LRB-.
_FORMULA = re.compile(r"(?!\W+$|[-+][\d.,]+$|-[A-Z]+-$)[-+=@]")


@click.command()
@click.argument("grammar")
@click.argument("sentence", nargs=-1)
@input_flag
@jobs_flag
@engine_flags
@unk_flag
@grammar_flags
def surprisal(grammar: str, sentence: tuple[str, ...], **flags: Any) -> None:
    """Print each word's prefix probability and surprisal in bits under GRAMMAR, and those of the end, as TSV.

    \b
    Examples:
      deduce surprisal john-loves-mary "John loves Mary"
      deduce surprisal wsj.pcfg --input stimuli.txt --jobs 2 > stimuli.tsv
    """
    settings = Settings.of(flags, ["tsv"], sentence)
    loaded = settings.grammar(grammar)
    model, sentences = LanguageModel(loaded, **settings.only(OPTIONS)), settings.sentences(loaded)
    with Progress("parsing", sentences.count) as progress:
        print("\t".join(_HEADER), flush=True)
        for number, rows in enumerate(model.surprisals_many(sentences), 1):
            progress.advance()
            print(_table(number, rows), flush=True)
            if row := next((row for row in rows if row.reason), None):
                where = "" if row.word is None or math.isnan(row.bits) else f": {in_quotes(row.word)}"
                click.echo(printable(f"sentence {number}: {row.reason}{where}"), err=True)
            if unknown := [f"{in_quotes(str(row.word))} as {row.scored_as}" for row in rows if row.scored_as]:
                click.echo(printable(f"sentence {number}: unknown, so scored {', '.join(unknown)}"), err=True)


def _table(number: int, rows: list[Surprisal]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, csv.excel_tab, lineterminator="\n")
    for position, row in enumerate(rows, 1):
        bits = round(row.bits, 10) + 0.0  # hides the noise in the surprisal of a word that is certain
        note = row.reason or ("end" if row.word is None else row.scored_as and printable(f"scored as {row.scored_as}"))
        writer.writerow([number, position, _cell(row.word), f"{row.prefix_probability:.12g}", f"{bits:.12g}", note])
    return text.getvalue().removesuffix("\n")


def _cell(word: str | None) -> str:
    if word is None:
        return "</s>"
    return "'" * bool(_FORMULA.match(word)) + printable(word)
