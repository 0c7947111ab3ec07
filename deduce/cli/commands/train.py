"""`deduce train`."""

import io
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import click

from deduce.cli import flags as shared
from deduce.cli.config import Settings
from deduce.cli.products import ARRAYS, FACTS, GRAMMAR, Product
from deduce.cli.progress import Progress
from deduce.cli.subject import Subject, subject_argument
from deduce.cli.tree_flags import tree_file_flags, tree_files_argument
from deduce.errors import DeduceError, printable
from deduce.grammar.writer import write_grammar
from deduce.rules.facts import Facts, refuse_repeats
from deduce.rules.rule_file import Rules
from deduce.support.files import is_stream, read_lines, write_bytes, write_text
from deduce.support.ledger import identity_of, new_ledger
from deduce.tools import training
from deduce.treebank.reader import Entry, read_treebank

_MOST_REASONS = 5
_OWN_OUTPUT = "# Written by deduce train, which may resume from this file and replace it.\n"


@click.command()
@subject_argument
@tree_files_argument("trees", required=False)
@shared.input_flag
@shared.lattice_flag
@shared.output_flag("Where to save the grammar, facts or arrays after each iteration.", required=True)
@click.option("--iterations", type=int, default=10, metavar="N", help="At most this many.  [default: 10]")
@click.option("--smoothing", type=float, metavar="X", help="Add X to each count; 0 is pure EM.  [default: a trace]")
@click.option("--tolerance", type=float, default=0.0, metavar="X", help="Stop once -ln P changes by under this share.")
@click.option("--fill", is_flag=True, help="Make up the facts of each relation in a %sum line that has none.")
@click.option("--seed", type=int, metavar="N", help="For the weights that --fill starts from.  [default: 0]")
@shared.jobs_flag
@shared.cluster_flag
@shared.rules_flag
@shared.facts_flag
@shared.engine_flags
@shared.unk_flag
@shared.grammar_flags
@tree_file_flags
def train(
    file: str,
    trees: tuple[str, ...],
    output: str,
    iterations: int,
    smoothing: float | None,
    tolerance: float,
    fill: bool,
    tree_format: str | None,
    skip_bad: bool,
    **flags: Any,
) -> None:
    """Fit weights to plain sentences by EM: those of GRAMMAR, or of the facts that RULES sums to one.

    Given TREES (files or folders), fit a grammar to those. With no input, read sentences from standard input.

    \b
    Examples:
      deduce train start.pcfg --normalize --input corpus.txt -o trained.pcfg --iterations 20
      deduce train latent.pcfg more-trees/ -o trained.pcfg
      deduce train hmm --facts hmm --input corpus.txt -o trained.facts
      deduce train dmv --fill --input train.conllu --column upos -o trained.facts
    """
    settings = Settings.of(flags, ["text"], trees)
    if output == "-":
        raise DeduceError("the weights are saved after each iteration, so -o must name a file")
    with new_ledger() if _resumes(file, output) else nullcontext():
        subject = Subject.of(file, settings, flags["rules"])
        first = subject.grammar
    options = subject.settings.only([*training.OPTIONS, "seed"])
    if subject.is_program:
        options["facts"] = _facts(options.get("facts", ()), output)
    given: Iterable[Any]
    if trees := _tree_files(trees, settings, has_flags=bool(tree_format or skip_bad)):
        given = read_treebank(*trees, encoding=settings.encoding, tree_format=tree_format, skip_bad=skip_bad)
        unit, arrays = "tree", None
    else:
        given = sentences = subject.corpus()
        unit, arrays = "sentence", sentences.arrays
    _product(subject, has_arrays=bool(arrays)).require_replaceable(output)
    corpus: list[Any] = list(given)
    saves_once = is_stream(output)
    options |= {"iterations": iterations, "smoothing": smoothing, "tolerance": tolerance, "fill": fill}
    left_out: dict[int, str] = {}
    with settings.connected() as cluster, Progress("training", lambda: iterations * len(corpus)) as progress:
        for step in training.train(first, corpus, cluster=cluster, on_sentence=progress.advance, **options):
            if not saves_once or step.converged or step.number == iterations:
                _save(step, output, arrays or {})
            if step.left_out.keys() != left_out.keys():
                left_out = step.left_out
                click.echo(_left_out(left_out, corpus, unit), err=True)
            cost = f"-ln P = {round(-step.log_likelihood, 6) + 0.0:.6f}"
            print(f"iteration {step.number}: {cost} over {step.used:,} of {len(corpus):,} {unit}s", flush=True)
    click.echo(printable(f"wrote {output}" + ": the tolerance was reached" * step.converged), err=True)


def _tree_files(named: tuple[str, ...], settings: Settings, *, has_flags: bool) -> tuple[str, ...]:
    """A treebank that is given to --input would otherwise be taken for sentences with brackets in them."""
    if named and (settings.input is not None or settings.lattice):
        raise DeduceError("give either trees, or sentences with --input or --lattice, and not both")
    if not settings.lattice and str(settings.input).removesuffix(".gz").endswith(".mrg"):
        return (str(settings.input),)
    if has_flags and not named:
        raise DeduceError("--tree-format and --skip-bad are for trees; name their files after the grammar")
    return named


def _product(subject: Subject, *, has_arrays: bool) -> Product:
    if not subject.is_program:
        return GRAMMAR
    if has_arrays:
        program = Rules.of(subject.name).program()
        if {array.relation for array in program.arrays} & {atom.relation for line in program.sums for atom in line}:
            return ARRAYS
    return FACTS


def _facts(names: Sequence[str], output: str) -> list[Facts]:
    refuse_repeats(names)
    files = []
    for name in names:
        with new_ledger() if _resumes(name, output) else nullcontext():
            files.append(Facts.load(name))
    return files


def _save(step: training.Iteration, output: str, given_arrays: dict[str, Any]) -> None:
    if step.arrays is None:
        write_text(output, _OWN_OUTPUT + (write_grammar(step.grammar) if step.grammar else str(step.facts)))
        return
    if step.facts is not None:
        raise DeduceError("these rules sum both facts and arrays, which no one file holds; train them from Python")
    import numpy as np

    archive = io.BytesIO()
    np.savez(archive, **given_arrays | step.arrays)
    write_bytes(output, archive.getvalue())


def _resumes(given: str, output: str) -> bool:
    """Tells whether this input is the output, and was written by this command. No other input may be replaced."""
    if identity_of(output) is None or identity_of(given) != identity_of(output):
        return False
    with new_ledger():
        return next(read_lines(output), "") == _OWN_OUTPUT


def _left_out(reasons: dict[int, str], corpus: Sequence[Any], unit: str) -> str:
    lines = [f"note: left out {len(reasons):,} of {len(corpus):,} {unit}s"]
    for index, reason in list(reasons.items())[:_MOST_REASONS]:
        where = corpus[index].where if isinstance(corpus[index], Entry) else f"sentence {index + 1}"
        lines.append(f"  {where}: {reason}")
    if len(reasons) > _MOST_REASONS:
        lines.append(f"  and {len(reasons) - _MOST_REASONS:,} more")
    return "\n".join(map(printable, lines))
