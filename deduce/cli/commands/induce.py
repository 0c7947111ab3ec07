"""`deduce induce`."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any

import click

from deduce.cli.flags import deliver, output_flag
from deduce.cli.products import GRAMMAR
from deduce.cli.progress import Progress
from deduce.cli.tree_flags import tree_file_flags, tree_files_argument
from deduce.grammar.writer import write_grammar
from deduce.tools import induction
from deduce.treebank.reader import Entry, read_treebank


@click.command()
@tree_files_argument("treebank")
@output_flag("Where to write the grammar.  [default: standard output]")
@click.option(
    "--preset", metavar="NAME", help="parsing: all from --strip to --smooth, with --markov 1 and --unknown 1."
)
@click.option("--strip/--no-strip", default=None, help="Remove traces and function tags.")
@click.option("--parent/--no-parent", default=None, help="Split each phrase by its parent's label.")
@click.option("--split-tags/--no-split-tags", default=None, help="Split each tag by its parent's label.")
@click.option("--mark-unary/--no-mark-unary", default=None, help="Mark the phrases that have one child.")
@click.option("--english/--no-english", default=None, help="Mark verb forms, base NPs and more, in Penn's labels.")
@click.option("--markov", type=int, metavar="H", help="Binarise, remembering H siblings.")
@click.option("--unknown", type=int, metavar="N", help="Replace words seen up to N times by classes.")
@click.option("--smooth/--no-smooth", default=None, help="Smooth rare words and split tags.")
@click.option(
    "--split-merge", type=int, metavar="N", help="Learn subcategories in N rounds, with --strip, --unknown 1, --smooth."
)
@click.option("--seed", type=int, metavar="N", help="For the noise that --split-merge starts from.  [default: 0]")
@click.option("--encoding", metavar="NAME", default="utf-8", help="Of the treebank.  [default: utf-8]")
@tree_file_flags
def induce(
    treebank: tuple[str, ...],
    output: str | None,
    encoding: str,
    tree_format: str | None,
    skip_bad: bool,
    **options: Any,
) -> None:
    """Estimate a grammar from TREEBANK: files or folders of bracketed trees, or - for standard input.

    \b
    Examples:
      deduce induce trees.mrg -o plain.pcfg
      deduce induce wsj/ --preset parsing -o wsj.pcfg
      deduce induce wsj/ --split-merge 4 -o latent.pcfg
    """
    GRAMMAR.require_replaceable(output)
    count = 0

    def counted_trees() -> Iterator[Entry]:
        nonlocal count
        for entry in read_treebank(*treebank, encoding=encoding, tree_format=tree_format, skip_bad=skip_bad):
            count += entry.tree is not None
            progress.advance()
            yield entry

    with ExitStack() as bars:
        progress = bars.enter_context(Progress("inducing", lambda: None))
        passes = cache(lambda: bars.enter_context(Progress("splitting and merging", lambda: None)))
        grammar = induction.induce(counted_trees(), on_step=lambda total: passes().advance(total), **options)
        text = write_grammar(grammar)
    sizes = f"trees {count:,}, rules {len(grammar.rules):,}, categories {len(grammar.categories):,}"
    deliver(text, output, f": {sizes}, words {len(grammar.words):,}")
