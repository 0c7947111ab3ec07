"""Refuses grammars in notations that deduce does not read, for which advice on one line would lead nowhere."""

import re
from pathlib import PurePath

from deduce.errors import Diagnostic, SourceError
from deduce.grammar.arrows import NO_WEIGHT_IN_BRACKETS, NOT_A_RULE
from deduce.grammar.model import Grammar
from deduce.grammar.terminals import ARROW
from deduce.support.source import Source

_WHAT_IS_READ = (
    "deduce reads NLTK's notation (S -> NP 'hunts' [0.5]), BNF, other arrows and places for the weight, "
    "rules in columns, and the files of disco-dop and the Berkeley parser"
)
_BY_ENDING = {
    ".abnf": "ABNF",
    ".dcg": "Prolog's DCG",
    ".ebnf": "EBNF",
    ".g4": "ANTLR",
    ".gbnf": "GBNF",
    ".grxml": "SRGS",
    ".jsgf": "JSGF",
    ".lark": "Lark",
    ".mcfg": "MCFG",
    ".ne": "nearley",
    ".peg": "PEG",
    ".pegjs": "PEG",
    ".pl": "Prolog's DCG",
    ".y": "Yacc",
}
_HEADER = re.compile(r"\s*#(JSGF|ABNF) ")


def blaming_notation(error: SourceError, source: Source) -> SourceError:
    """Says which notations are read, if the file seems to be in another or fails like that at its first rule."""
    first = error.diagnostics[0]
    if first.place.file != source.file or "--encoding" in first.hint or "--dialect" in first.hint:
        return error
    if sign := _sign_of_another(source):
        return SourceError(
            Diagnostic(first.place, f"{first.message} ({sign}, a notation that is not read)", _WHAT_IS_READ)
        )
    is_at_opening = not any(re.search(ARROW, line) for line in source.lines[: first.place.line - 1])
    if is_at_opening and first.message in (NOT_A_RULE[0], NO_WEIGHT_IN_BRACKETS):
        return SourceError(Diagnostic(first.place, first.message, _WHAT_IS_READ))
    return error


def refuse_misreading(grammar: Grammar, source: Source) -> None:
    """Another notation may pass for ours: nearley's `null` for a category, or the class `[01]` for a weight."""
    if not _sign_of_another(source):
        return
    for name, rule in grammar.outline.undefined.items():
        if rule.place:
            raise SourceError(Diagnostic(rule.place, f"{name} has no rules"))
    for rule in grammar.outline.rules:
        if rule.place and (found := re.search(r"\[\d\d+\]", rule.place.line_text)):
            raise SourceError(Diagnostic(rule.place, f"{found[0]} may be a class of characters"))


def _sign_of_another(source: Source) -> str | None:
    if header := _HEADER.match(source.text):
        return f"the header names {header[1]}"
    if (ending := PurePath(source.file.lower().removesuffix(".gz")).suffix) in _BY_ENDING:
        return f"the ending {ending} names {_BY_ENDING[ending]}"
    return None
