"""Runs a parser on an input, and says how its derivations differ from the trees that it should find."""

import logging
import math
from collections import Counter
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from deduce.api.parser import Parser
from deduce.errors import LimitError, Unanswerable
from deduce.forest.result import Derivation
from deduce.grammar.model import Grammar
from deduce.rules.rule_file import Rules
from deduce.verification.checks import Check, Finding
from deduce.verification.enumeration import Expected, expected
from deduce.verification.faults import GRAMMAR_FILE, Fault, some
from deduce.verification.inputs.model import Input
from deduce.verification.inputs.sorts import Sorts

_SECONDS = 10  # for a system that works for ever on few items; all others meet the limit on items first
_WORK_FOR_A_SECOND = 100_000
_SPARE_DERIVATIONS = 10
_TOLERANCE = 1e-9
_PREDICTION = "If an item only says what may come next, make it a side condition: move it after if."
_ONLY_CNF = "If the system is meant only for grammars in Chomsky normal form, use --cnf."


class Evidence(IntEnum):
    """What is wrong, from the plainest to the most subtle.

    A rule that proves too much may raise a count before it accepts a wrong sentence. A prediction that is
    multiplied in spoils counts and trees as well as weights.
    """

    ANSWER = 0
    WEIGHT = 1
    COUNT = 2
    TREE = 3


class _Mistake(NamedTuple):
    fault: Fault
    evidence: Evidence
    summary: str
    hint: str = ""


class RightTrees(Check):
    """Compares a parser's derivations and their weights with a plain enumeration of the sentence's trees."""

    def __init__(self, sorts: Sorts, rules: Rules) -> None:
        super().__init__(sorts)
        self._rules, self._is_parsed = rules, False

    def fails(self, given: Input, budget: int) -> bool:
        log = logging.getLogger("deduce")
        log.addFilter(_is_about_another_grammar)  # the weights of these grammars do not sum to 1, on purpose
        try:
            mistake = self._mistake_in(given)
        finally:
            log.removeFilter(_is_about_another_grammar)
        if mistake:
            self._mistake = mistake
        return mistake is not None

    @property
    def has_proof(self) -> bool:
        return self._is_parsed

    @property
    def kind(self) -> tuple[Fault, Evidence]:
        return self._mistake.fault, self._mistake.evidence

    @property
    def subtlety(self) -> int:
        return self._mistake.evidence

    @property
    def is_decisive(self) -> bool:
        return self._mistake.evidence is Evidence.ANSWER

    def finding(self) -> Finding:
        fault, evidence, summary, hint = self._mistake
        is_explained = evidence is Evidence.ANSWER and fault is not Fault.ENDLESS
        command, flags = ("explain", "") if is_explained else ("parse", self._flags)
        return Finding(fault, summary, [hint] if hint else [], flags=flags, command=command)

    def _mistake_in(self, given: Input) -> _Mistake | None:
        truth, words = expected(given), list(given.words)
        # Many times the items of any system with two positions, yet reached in a moment by one that has no end.
        limit = 1000 + 20 * sum(len(rule.arguments) + 1 for rule in given.productions) * (len(words) + 1) ** 2
        self._flags = f"--max-items {limit} --timeout {_SECONDS}"
        try:
            options = {"semiring": "counting", "engine": "python", "max_items": limit, "timeout": _SECONDS}
            parser = Parser(_grammar(given.grammar_text), rules=self._rules, **options)
            result = parser.parse(words)
            if not result.exact:
                raise LimitError(result.reason)
        except LimitError as error:
            is_out_of_time = "--timeout" in str(error)
            self.work += _SECONDS * _WORK_FOR_A_SECOND if is_out_of_time else limit
            return _Mistake(Fault.ENDLESS, Evidence.ANSWER, str(error).partition(";")[0])
        self.work += result.stats.pushes
        self._is_parsed, self._flags = result.parsed, "--semiring counting"

        counts = f"{some(truth.total, 'tree')}, but the system has {some(result.value, 'derivation')}"
        tally = f'"{" ".join(words)}" has {counts}'
        if result.parsed and not truth.total:
            return _Mistake(Fault.UNSOUND, Evidence.ANSWER, tally)
        if not result.parsed:
            hint = "" if given.is_cnf else _ONLY_CNF
            return _Mistake(Fault.INCOMPLETE, Evidence.ANSWER, tally, hint) if truth.total else None
        found = _derivations(parser, words, truth)
        rereads = any(d.tree and len(d.tree.leaves()) > len(words) for d in found)
        if result.value != truth.total:
            return _miscounted(tally, truth, result.value, found, rereads)
        self._flags = f"--kbest {truth.total}"
        return None if truth.trees is None else _mismatched(truth, found, rereads)


def _is_about_another_grammar(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith(GRAMMAR_FILE)


@lru_cache(maxsize=8)
def _grammar(text: str) -> Grammar:
    return Grammar.from_string(text, file=GRAMMAR_FILE)


def _derivations(parser: Parser, words: list[str], truth: Expected) -> list[Derivation]:
    """Gives the best of them, and a few more than there should be. It gives none where they cannot be listed."""
    if truth.trees is None:
        return []
    try:
        return list(islice(parser.forest(words).derivations(), len(truth.trees) + _SPARE_DERIVATIONS))
    except (Unanswerable, LimitError):
        return []


def _miscounted(tally: str, truth: Expected, count: float, found: list[Derivation], rereads: bool) -> _Mistake:
    trees, true = Counter(str(d.tree) for d in found if d.tree), truth.trees or {}
    if count < truth.total:
        missing = [tree for tree in true if tree not in trees] if trees and trees.keys() <= true.keys() else []
        return _Mistake(Fault.INCOMPLETE, Evidence.COUNT, tally + "".join(f"; it misses {t}" for t in missing[:1]))
    if rereads:
        return _Mistake(Fault.COUNTED_TWICE, Evidence.COUNT, f"{tally}; one reads a word twice", _PREDICTION)
    if strangers := [tree for tree in trees if tree not in true]:
        return _Mistake(Fault.UNSOUND, Evidence.COUNT, f"{tally}; {strangers[0]} is not a tree of the grammar")
    repeats = "".join(f"; it derives {tree} more than once" for tree, _ in trees.most_common(1))
    hint = f"An item is a factor in its own proof. {_PREDICTION}" if count == math.inf else ""
    return _Mistake(Fault.COUNTED_TWICE, Evidence.COUNT, tally + repeats, hint)


def _mismatched(truth: Expected, found: list[Derivation], rereads: bool) -> _Mistake | None:
    """Looks for a mistake where the count is right."""
    trees, true = Counter(str(d.tree) for d in found if d.tree), truth.trees or {}
    strangers = [tree for tree in trees if tree not in true]
    if not strangers and (repeated := [tree for tree in trees if trees[tree] > 1]):
        missing = next(tree for tree in true if tree not in trees)
        finding = f"the system derives {repeated[0]} more than once, and misses {missing}"
        return _Mistake(Fault.COUNTED_TWICE, Evidence.COUNT, finding)
    if trees and not strangers:
        pairs = [(str(derivation.tree), derivation.log_value) for derivation in found]
    else:  # both from best to worst
        pairs = list(zip(sorted(true, key=lambda tree: -true[tree]), (d.log_value for d in found), strict=False))
    for tree, log_value in pairs:
        if abs(log_value - math.log(true[tree])) > _TOLERANCE:
            finding = f"{tree} weighs {true[tree]:.10g}, but the system gives {math.exp(min(log_value, 700)):.10g}"
            hint = f"Its proof reads a word twice. {_PREDICTION}" if rereads else ""
            return _Mistake(Fault.WRONG_WEIGHT, Evidence.WEIGHT, finding, hint)
    if strangers:
        finding = f"the count and the weights are right, but {strangers[0]} is not a tree of the grammar"
        hint = _PREDICTION if rereads else "Check the %tree lines, and that each word is a factor."
        return _Mistake(Fault.UNSOUND, Evidence.TREE, finding, hint)
    return None
