"""Gathers the page's data, and puts it in one file with the markup, styles and scripts."""

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from deduce.api.arrays import with_arrays
from deduce.api.intake import Input, lasting
from deduce.api.options import WIDTHS, Options
from deduce.api.parser import Parser
from deduce.errors import DeduceError, printable, require_type
from deduce.explorer.cells import Cells
from deduce.explorer.data import Data, as_json, number, shown
from deduce.explorer.marks import Marks
from deduce.explorer.searches import Search
from deduce.explorer.sheets import Sheets
from deduce.explorer.timeline import timeline_data
from deduce.explorer.totals import totals_data
from deduce.explorer.trees import Parses, arcs_of
from deduce.forest.reader import Reader
from deduce.forest.result import Result
from deduce.pictures.tables import extra_tables, value_text
from deduce.search.policy import OwnPriority
from deduce.semirings import INSIDE, VITERBI
from deduce.semirings.tropical import Tropical

_MOST_WORDS, _MOST_AGENDAS = 120, 2
_SCRIPTS = (
    "common",
    "viewport",
    "sheets",
    "lattice",
    "tree",
    "arcs",
    "parses",
    "proof",
    "items",
    "chart",
    "agenda",
    "player",
    "main",
)
_SHOWN_OPTIONS = "beam", "beam_delta", "span_beam", "prune", "overparse", "start"
_FRAME_STYLE = "width: 100%; height: 720px; border: 0"


class Page(str):
    """The page's HTML. Jupyter shows it in a frame, whose scripts cannot reach the notebook."""

    def _repr_html_(self) -> str:
        return f'<iframe sandbox="allow-scripts" style="{_FRAME_STYLE}" srcdoc="{escape(self)}"></iframe>'

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text("<the explorer's page>")


def explore(
    parser: Parser,
    sentence: Input = "",
    priorities: Sequence[str | OwnPriority] = (),
    *,
    arrays: Mapping[str, Any] | None = None,
    length: Any = None,
) -> Page:
    """Gives the page, as HTML. It plays an agenda for each of the priorities, or else for the parser's own.

    `arrays` and `length` are as for `Parser.parse`.
    """
    require_type(parser, Parser, "a Parser, such as Parser(grammar)")
    require_type(priorities, Sequence, "a list of priorities")
    if isinstance(priorities, str) or len(priorities) > _MOST_AGENDAS:
        raise DeduceError(f"the explorer plays a list of at most {_MOST_AGENDAS} priorities")
    return Page(_html(_page_data(parser, with_arrays(lasting(sentence), arrays, length), priorities)))


def _html(data: Data) -> str:
    script = "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    return Template(_source("page.html")).substitute(
        data=as_json(data),
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _source(name: str) -> str:
    return (files("deduce.explorer") / "web" / name).read_text(encoding="utf-8")


def _page_data(parser: Parser, given: Input, priorities: Sequence[str | OwnPriority]) -> Data:
    sentence = parser.job(given, is_timed=False).sentence
    if (length := max(sentence.lengths)) > _MOST_WORDS:
        raise DeduceError(f"the explorer draws at most {_MOST_WORDS} words or lattice states, not {length:,}")
    plays = [parser.with_search(priority=priority) for priority in priorities] or [parser]
    searches = [Search(play, given) for play in plays]
    shown_search = next((number for number, search in enumerate(searches) if search.best), 0)
    charted = _run_to_the_end(parser, plays[shown_search].options)
    result, job = charted.parse(given), charted.job(given)
    viterbi, notes = job.reader(VITERBI), _notes(parser)
    sheets = Sheets(viterbi)
    cells = Cells(viterbi, job.reader(INSIDE), sheets)
    # A lattice's parses have different words, so there is no one row of them to draw arcs over.
    marks = Marks(viterbi, job.reader(INSIDE), cells) if parser.plan.marks and sentence.lattice is None else None
    parses = Parses(viterbi, sheets, cells, marks)
    parses.collect(result, parser.options, searches, notes)
    totals = totals_data(parser, job, notes)
    if not viterbi.is_whole:
        notes.append(_pruning_note(searches[shown_search], viterbi))
    return {
        **_heading(parser, viterbi, result),
        "parses": parses.data,
        "found": [parses.found.get(search) for search in searches],
        "charted": shown_search,
        "marks": marks and marks.data(),
        "totals": totals,
        "chart": cells.data(notes),
        "agenda": timeline_data(searches, sheets, notes),
        "sheets": sheets.data(),
        "tables": [[t.title, [list(map(shown, row)) for row in t.rows]] for t in extra_tables(result)],
        "notes": [printable(note) for note in notes],
    }


def _run_to_the_end(parser: Parser, played: Options) -> Parser:
    """Gives the parser for the heading and the chart, which must not stop at a parse that is not the best.

    What a beam keeps depends on the order, so a search that may lose parses has that of its agenda.
    """
    if all(getattr(played, name) is None for name in WIDTHS):
        return parser.with_search(priority=None)
    return parser.with_search(priority=played.priority, schedule="agenda", overparse=played.overparse or math.inf)


def _pruning_note(search: Search, charted: Reader) -> str:
    note = f"The parses and the chart hold only what the {search.name} search kept."
    if charted.chart.stats.pruned > search.reader.chart.stats.pruned:
        note += " To fill the chart, it went on after its agenda stops. What it dropped from then on is not shown."
    return note


def _notes(parser: Parser) -> list[str]:
    if not isinstance(parser.semiring, Tropical):
        return []
    power = "minus the sum" if parser.semiring.sign < 0 else "the sum"
    return [f"Below the heading, a weight is e to the power of {power} that {parser.semiring.name} takes."]


def _heading(parser: Parser, reader: Reader, result: Result) -> Data:
    """Describes the input and the answer."""
    sentence, options = reader.sentence, parser.options
    settings = [f"rules {options.rules_name}"]
    settings += [f"{n.replace('_', '-')} {value}" for n in _SHOWN_OPTIONS if (value := getattr(options, n)) is not None]
    unknown = set(sentence.unknown_words) if reader.system.reads_grammar else set()
    arrays = ", ".join(map(str, parser.plan.arrays.values()))
    lengths = " and ".join(map(str, sentence.lengths))
    states = [] if sentence.lattice is None or sentence.refusal else sentence.lattice.names_of_positions()
    return {
        "input": printable(result.input or (arrays and f"{arrays}, for a length of {lengths}")),
        "settings": [shown(setting) for setting in settings + ["widen"] * options.widen],
        "parsed": result.parsed,
        "semiring": shown(parser.semiring.name),
        "value": shown(value_text(result.value)),
        "exact": result.exact,
        "reason": printable(result.reason or ""),
        "length": sentence.length,
        "isLattice": sentence.lattice is not None,
        "words": [
            {"text": shown(word), "start": start, "end": end, "weight": number(score), "isUnknown": word in unknown}
            for word, start, end, score in arcs_of(sentence)
        ],
        "states": list(map(shown, states)),
        "finals": [position for position, _ in sentence.finals],
    }
