"""Runs the system on one case, and says how its derivations differ from the trees that it should find."""

import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice

from deduce.api.parser import Parser
from deduce.errors import LimitError, Unanswerable
from deduce.forest.result import Derivation
from deduce.grammar.model import Grammar
from deduce.rules.rule_file import Rules
from deduce.verification.context_free.cases import Case, Productions, grammar_text
from deduce.verification.context_free.counterexample import Counterexample, Evidence
from deduce.verification.context_free.enumeration import Expected, expected
from deduce.verification.faults import GRAMMAR_FILE, Fault, some

_SECONDS = 10  # for a system that works for ever on few items; all others meet the limit on items first
_SPARE_DERIVATIONS = 10
_TOLERANCE = 1e-9
_PREDICTION = "If an item only says what may come next, make it a side condition: move it after if."
_ONLY_CNF = "If the system is meant only for grammars in Chomsky normal form, use --cnf."

_Report = Callable[..., Counterexample]


def judge(rules: Rules, case: Case) -> Counterexample | None:
    """None if the system is right in this case."""
    truth, report = expected(case), partial(Counterexample, case)
    # Many times the items of any system with two positions, yet reached in a moment by one that has no end.
    limit = 1000 + 20 * case.size[0] * (len(case.sentence) + 1) ** 2
    endless = partial(report, Fault.ENDLESS, Evidence.ANSWER, flags=f"--max-items {limit} --timeout {_SECONDS}")
    try:
        options = {"semiring": "counting", "engine": "python", "max_items": limit, "timeout": _SECONDS}
        parser = Parser(_grammar(case.rules), rules=rules, **options)
        result = parser.parse(list(case.sentence))
        if not result.exact:
            raise LimitError(result.reason)
    except LimitError as error:
        return endless(str(error).partition(";")[0])

    sentence = f'"{" ".join(case.sentence)}"'
    tally = f"{sentence} has {some(truth.total, 'tree')}, but the system has {some(result.value, 'derivation')}"
    if not result.parsed or not truth.total:
        if result.parsed:
            return report(Fault.UNSOUND, Evidence.ANSWER, tally, command="explain")
        hint = "" if all(rule.is_cnf for rule in case.rules) else _ONLY_CNF
        return report(Fault.INCOMPLETE, Evidence.ANSWER, tally, hint, "explain") if truth.total else None
    found = _derivations(parser, case, truth)
    if result.value != truth.total:
        return _miscounted(partial(report, flags="--semiring counting"), case, tally, truth, result.value, found)
    return (
        None
        if truth.trees is None
        else _mismatched(partial(report, flags=f"--kbest {truth.total}"), case, truth, found)
    )


@lru_cache(maxsize=8)
def _grammar(rules: Productions) -> Grammar:
    return Grammar.from_string(grammar_text(rules), file=GRAMMAR_FILE)


def _derivations(parser: Parser, case: Case, truth: Expected) -> list[Derivation]:
    """The best of them, and a few more than there should be. None, where they cannot be listed."""
    if truth.trees is None:
        return []
    try:
        return list(islice(parser.forest(list(case.sentence)).derivations(), len(truth.trees) + _SPARE_DERIVATIONS))
    except (Unanswerable, LimitError):
        return []


def _miscounted(
    report: _Report, case: Case, tally: str, truth: Expected, count: float, found: list[Derivation]
) -> Counterexample:
    trees, true = Counter(str(d.tree) for d in found if d.tree), truth.trees or {}
    if count < truth.total:
        missing = [tree for tree in true if tree not in trees] if trees and trees.keys() <= true.keys() else []
        return report(Fault.INCOMPLETE, Evidence.COUNT, tally + "".join(f"; it misses {t}" for t in missing[:1]))
    if _rereads(found, case):
        return report(Fault.COUNTED_TWICE, Evidence.COUNT, f"{tally}; one reads a word twice", _PREDICTION)
    if strangers := [tree for tree in trees if tree not in true]:
        return report(Fault.UNSOUND, Evidence.COUNT, f"{tally}; {strangers[0]} is not a tree of the grammar")
    repeats = "".join(f"; it derives {tree} more than once" for tree, _ in trees.most_common(1))
    hint = f"An item is a factor in its own proof. {_PREDICTION}" if count == math.inf else ""
    return report(Fault.COUNTED_TWICE, Evidence.COUNT, tally + repeats, hint)


def _mismatched(report: _Report, case: Case, truth: Expected, found: list[Derivation]) -> Counterexample | None:
    """For a case in which the count is right."""
    trees, true = Counter(str(d.tree) for d in found if d.tree), truth.trees or {}
    strangers = [tree for tree in trees if tree not in true]
    if not strangers and (repeated := [tree for tree in trees if trees[tree] > 1]):
        missing = next(tree for tree in true if tree not in trees)
        finding = f"the system derives {repeated[0]} more than once, and misses {missing}"
        return report(Fault.COUNTED_TWICE, Evidence.COUNT, finding)
    if trees and not strangers:
        pairs = [(str(derivation.tree), derivation.log_value) for derivation in found]
    else:  # both from best to worst
        pairs = list(zip(sorted(true, key=lambda tree: -true[tree]), (d.log_value for d in found), strict=False))
    for tree, log_value in pairs:
        if abs(log_value - math.log(true[tree])) > _TOLERANCE:
            finding = f"{tree} weighs {true[tree]:.10g}, but the system gives {math.exp(min(log_value, 700)):.10g}"
            hint = f"Its proof reads a word twice. {_PREDICTION}" if _rereads(found, case) else ""
            return report(Fault.WRONG_WEIGHT, Evidence.WEIGHT, finding, hint)
    if strangers:
        finding = f"the count and the weights are right, but {strangers[0]} is not a tree of the grammar"
        hint = _PREDICTION if _rereads(found, case) else "Check the %tree lines, and that each word is a factor."
        return report(Fault.UNSOUND, Evidence.TREE, finding, hint)
    return None


def _rereads(found: list[Derivation], case: Case) -> bool:
    return any(d.tree and len(d.tree.leaves()) > len(case.sentence) for d in found)
