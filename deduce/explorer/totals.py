"""What the page's parses are a part of: how many there are, and what a search with no beam would have found."""

import contextlib
import math
from decimal import Decimal
from typing import Any

from deduce.api.job import Job
from deduce.api.parser import Parser
from deduce.errors import LimitError, Unanswerable
from deduce.explorer.data import Data, number, shown
from deduce.forest.failure import fewest_pieces
from deduce.forest.reader import Reader
from deduce.semirings import BOOLEAN, COUNTING, INSIDE, VITERBI, Semiring


def totals_data(parser: Parser, job: Job, notes: list[str]) -> Data:
    """`total` and `best` are of all the parses, kept or not. They are None where a limit stopped their search."""
    kept = job.reader(VITERBI)

    def unpruned(semiring: Semiring[Any]) -> Reader:
        if kept.is_whole:
            return job.reader(semiring)
        with job.limits.applied():
            return Reader(kept.naming, job.sentence, job.exhaust(semiring))

    data: Data = {"isPruned": not kept.is_whole, "count": None, "total": None, "best": None, "pieces": []}
    if kept.chart.goal is None:
        if parser.plan.trees and job.sentence.arcs:
            with contextlib.suppress(LimitError):
                data["pieces"] = _pieces(kept if kept.is_whole else unpruned(BOOLEAN))
        return data
    try:
        data["total"], data["best"] = (number(_value(unpruned(semiring))) for semiring in (INSIDE, VITERBI))
        data["count"] = _count_text(_value(job.reader(COUNTING)))
    except (LimitError, Unanswerable) as error:
        notes.append(f"The parses were not all summed and counted: {error}.")
    return data


def _pieces(whole: Reader) -> list[Data]:
    """Gives those that the reason for a failure names. It names none if only a beam lost the parse."""
    if whole.chart.goal is not None:
        return []
    return [{"span": span, "label": shown(labels[0])} for span, labels in fewest_pieces(whole).items() if labels]


def _value(reader: Reader) -> Any:
    return reader.chart.values([reader.chart.goal])[0]


def _count_text(count: float) -> str:
    if count == math.inf:
        return "infinitely many"
    return f"{count:,}" if count < 10**9 else f"{Decimal(count):.2e}".replace("+", "")
