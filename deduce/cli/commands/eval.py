"""`deduce eval`."""

from typing import Any, NamedTuple

import click
from attrs import asdict

from deduce.cli.config import Settings
from deduce.cli.output import strict_json
from deduce.cli.tree_flags import tree_file_flags, tree_files_argument
from deduce.errors import DeduceError
from deduce.treebank.attachment import Attachment, attachment_scores
from deduce.treebank.evaluation import Evaluation, SentenceScore, gold_words, score_sentences, total
from deduce.treebank.formats import PLAIN
from deduce.treebank.parameters import COLLINS, read_parameters
from deduce.treebank.reader import Treebank, read_treebank

_COUNTS = ["sentences", "unparsed", "left_out"]
_MEASURES = ["precision", "recall", "f1", "exact_match", "tag_accuracy"]
_CROSSING = ["average_crossing", "no_crossing", "up_to_2_crossing"]
_UNLABELLED = ["unlabelled_precision", "unlabelled_recall", "unlabelled_f1"]
_ATTACHMENT = ["uas", "las", "exact_match", "tag_accuracy"]
_BRACKET_FLAGS = ["prm", "crossing", "unlabelled", "tree_format", "skip_bad"]


class _Report(NamedTuple):
    """Each sentence's scores, and the names of the figures to show."""

    scores: list[SentenceScore[Any]]
    none: Any  # the counts of no sentences
    cutoff: int
    measures: list[str]  # in JSON
    shown: list[str]  # in text
    columns: dict[str, str]  # for each sentence, by title


@click.command()
@tree_files_argument("files", "GOLD... PARSED")
@click.option("--prm", metavar="FILE", help="EVALB's parameter file.  [default: as COLLINS.prm]")
@click.option("--cutoff", type=click.IntRange(1), metavar="N", help="For the second column.  [default: 40, or --prm's]")
@click.option("--crossing", is_flag=True, help="Add the figures for crossing brackets.")
@click.option("--unlabelled", "--unlabeled", is_flag=True, help="Add the scores of spans, whatever their labels.")
@click.option("--punctuation/--no-punctuation", default=None, help="In CoNLL-U, score PUNCT too.  [default: score it]")
@click.option("--per-sentence", is_flag=True, help="Add a row for each sentence.")
@click.option(
    "--score-all/--no-score-all",
    default=True,
    help="Score every sentence, or leave out those that EVALB does, such as unparsed ones.  [default: score all]",
)
@click.option("--words", is_flag=True, help="Take no PARSED, and print the sentences of GOLD for a parser to read.")
@click.option("--format", metavar="NAME", help="text or json.  [default: text]")
@click.option("--encoding", metavar="NAME", help="Of the trees.  [default: utf-8]")
@click.option("--parsed-encoding", metavar="NAME", help="Of PARSED, if it differs: deduce writes utf-8.")
@tree_file_flags
def eval(files: tuple[str, ...], score_all: bool, **flags: Any) -> None:
    """Compare PARSED trees with GOLD ones by EVALB's measures, or for CoNLL-U by attachment scores.

    Each is a file, a folder, or - for standard input. The figures are for all sentences, and for those
    up to a cutoff length.

    \b
    Example:
      deduce eval --words gold.mrg | deduce parse wsj.pcfg --format brackets > parsed.txt
      deduce eval gold.mrg parsed.txt
    """
    settings = Settings.of({name: flags[name] for name in ("format", "encoding")}, ["text", "json"])
    gold_files, tree_format, skip_bad = files if flags["words"] else files[:-1], flags["tree_format"], flags["skip_bad"]
    if not gold_files:
        raise DeduceError("eval takes the gold trees, then the parsed ones: deduce eval GOLD PARSED")
    gold = read_treebank(*gold_files, encoding=settings.encoding, tree_format=tree_format, skip_bad=skip_bad)
    is_conllu = gold.is_conllu()
    if flags["words"]:
        for words in (sentence.words() for sentence in gold.as_conllu()) if is_conllu else map(gold_words, gold):
            click.echo(" ".join("_".join(word.split()) for word in words))
        return
    # A wrong guess at the parses' format cannot pass unseen, since their words are checked against the gold ones.
    parsed = Treebank(files[-1:], flags["parsed_encoding"] or settings.encoding, None, skip_bad, tree_format or PLAIN)
    report = _dependencies(gold, parsed, flags) if is_conllu else _brackets(gold, parsed, flags)
    if settings.format == "json":
        click.echo(strict_json(_as_record(report, score_all, per_sentence=flags["per_sentence"])))
    else:
        if flags["per_sentence"]:
            _print_sentences(report, score_all)
        _print_summary(report, score_all)
    if not is_conllu and (left_out := total(report.scores, Evaluation(), score_all=False).left_out):
        flag, other = (
            "--no-score-all" if score_all else "--score-all",
            total(report.scores, Evaluation(), not score_all),
        )
        cause = f"EVALB leaves out {left_out:,} of {len(report.scores):,} sentences"
        click.echo(f"note: {cause}; with {flag}, F1 is {other.f1:.2f}", err=True)


def _brackets(gold: Treebank, parsed: Treebank, flags: dict[str, Any]) -> _Report:
    if flags["punctuation"] is not None:
        raise DeduceError("--punctuation and --no-punctuation are for CoNLL-U; for brackets, use DELETE_LABEL in --prm")
    parameters = COLLINS if flags["prm"] is None else read_parameters(flags["prm"])
    shown = list(_MEASURES)
    if flags["crossing"]:
        shown += _CROSSING
    if flags["unlabelled"]:
        shown += _UNLABELLED
    return _Report(
        scores=score_sentences(gold, parsed, parameters, flags["skip_bad"]),
        none=Evaluation(),
        cutoff=flags["cutoff"] or parameters.cutoff,
        measures=_MEASURES + _CROSSING + _UNLABELLED,
        shown=shown,
        columns={
            "recall": "recall",
            "precision": "precision",
            "matched": "matched_brackets",
            "gold": "gold_brackets",
            "parsed": "parsed_brackets",
            "crossing": "crossing_brackets",
            "words": "words",
            "tags": "matched_tags",
        },
    )


def _dependencies(gold: Treebank, parsed: Treebank, flags: dict[str, Any]) -> _Report:
    if name := next((name for name in _BRACKET_FLAGS if flags[name]), None):
        raise DeduceError(f"--{name.replace('_', '-')} is for bracketed trees, but the gold ones are CoNLL-U")
    punctuation = flags["punctuation"] is not False
    return _Report(
        scores=list(attachment_scores(gold.as_conllu(), parsed.as_conllu(), punctuation=punctuation)),
        none=Attachment(),
        cutoff=flags["cutoff"] or COLLINS.cutoff,
        measures=_ATTACHMENT,
        shown=_ATTACHMENT,
        columns={"UAS": "uas", "LAS": "las", "words": "words", "heads": "matched_heads", "tags": "matched_tags"},
    )


def _totals(report: _Report, score_all: bool) -> tuple[Any, Any]:
    """Gives the counts of all the sentences, and of those up to the cutoff."""
    return total(report.scores, report.none, score_all), total(report.scores, report.none, score_all, report.cutoff)


def _as_record(report: _Report, score_all: bool, *, per_sentence: bool) -> dict[str, Any]:
    def figures(counts: Any) -> dict[str, Any]:
        return asdict(counts) | {name: getattr(counts, name) for name in report.measures}

    whole, short = _totals(report, score_all)
    record: dict[str, Any] = {"all": figures(whole), "cutoff": report.cutoff, "short": figures(short)}
    if per_sentence:
        record["per_sentence"] = [
            {"gold": score.where, "length": score.length, "reason": score.reason} | figures(score.counts(score_all))
            for score in report.scores
        ]
    return record


def _cell(counts: object, name: str, width: int) -> str:
    value = getattr(counts, name)
    return f"{value:>{width}{'d' if isinstance(value, int) else '.2f'}}"


def _print_summary(report: _Report, score_all: bool) -> None:
    names = _COUNTS + report.shown
    whole, short = _totals(report, score_all)
    width = max(map(len, names))
    click.echo(f"{'all':>{width + 8}}{f'up to {report.cutoff} words':>18}")
    for name in names:
        title = name.upper() if name in ("uas", "las") else name.replace("_", " ").replace("f1", "F1")
        click.echo(f"{title:<{width}}{_cell(whole, name, 8)}{_cell(short, name, 18)}")


def _print_sentences(report: _Report, score_all: bool) -> None:
    click.echo("sentence  length" + "".join(f"  {title:>6}" for title in report.columns))
    for number, score in enumerate(report.scores, 1):
        counts = score.counts(score_all)
        columns = {} if counts.left_out else report.columns
        cells = [_cell(counts, name, max(6, len(title))) for title, name in columns.items()]
        click.echo("  ".join([f"{number:>8}", f"{score.length:>6}", *cells, *filter(None, [score.reason])]))
    click.echo()
