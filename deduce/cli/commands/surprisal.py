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
@click.option(
    "--entropy", is_flag=True, default=None, help="Add the entropy of each prefix's derivations, and its reduction."
)
@click.option("--next", "next_words", type=click.IntRange(min=1), metavar="K", help="Add the K likeliest next words.")
@click.option("--best-prefix", is_flag=True, help="Add the best partial analysis of each prefix.")
@input_flag
@jobs_flag
@engine_flags
@unk_flag
@grammar_flags
def surprisal(grammar: str, sentence: tuple[str, ...], next_words: int | None, best_prefix: bool, **flags: Any) -> None:
    """Print each word's prefix probability and surprisal in bits under GRAMMAR, and those of the end, as TSV.

    \b
    Examples:
      deduce surprisal john-loves-mary "John loves Mary"
      deduce surprisal john-loves-mary "John loves Mary" --entropy --next 3 --best-prefix
      deduce surprisal wsj.pcfg --input stimuli.txt --jobs 2 > stimuli.tsv
    """
    settings = Settings.of(flags, ["tsv"], sentence)
    loaded = settings.grammar(grammar)
    model, sentences = LanguageModel(loaded, **settings.only(OPTIONS)), settings.sentences(loaded)
    entropy = settings.options.get("entropy", False)
    asked = {"entropy": entropy, "entropy_reduction": entropy, "next_words": next_words, "best_prefix": best_prefix}
    columns = [*(name for name, is_asked in asked.items() if is_asked), "typed_word"]
    tables = model.surprisals_many(sentences, entropy=entropy, next_words=next_words or 0, best_prefix=best_prefix)
    with Progress("parsing", sentences.count) as progress:
        print("\t".join([*_HEADER, *columns]), flush=True)
        for number, rows in enumerate(tables, 1):
            progress.advance()
            print(_table(number, rows, columns), flush=True)
            if row := next((row for row in rows if row.reason), None):
                where = "" if row.word is None or math.isnan(row.bits) else f": {in_quotes(row.word)}"
                click.echo(printable(f"sentence {number}: {row.reason}{where}"), err=True)
            if unknown := [f"{in_quotes(str(row.word))} as {row.scored_as}" for row in rows if row.scored_as]:
                click.echo(printable(f"sentence {number}: unknown, so scored {', '.join(unknown)}"), err=True)


def _table(number: int, rows: list[Surprisal], columns: list[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, csv.excel_tab, lineterminator="\n")
    for position, row in enumerate(rows, 1):
        note = row.reason or ("end" if row.word is None else row.scored_as and printable(f"scored as {row.scored_as}"))
        usual = number, position, _cell(row.word), f"{row.prefix_probability:.12g}", _bits(row.bits), note
        writer.writerow([*usual, *(_extra(getattr(row, name)) for name in columns)])
    return text.getvalue().removesuffix("\n")


def _bits(bits: float) -> str:
    return f"{round(bits, 10) + 0.0:.12g}"  # hides the noise in the surprisal of a word that is certain


def _extra(value: object) -> str:
    if isinstance(value, float):
        return _bits(value)
    if isinstance(value, dict):
        return _cell(" ".join(f"{'</s>' if word is None else word} {chance:.6g}" for word, chance in value.items()))
    return "" if value is None else _cell(str(value))


def _cell(word: str | None) -> str:
    if word is None:
        return "</s>"
    return "'" * bool(_FORMULA.match(word)) + printable(word)
