"""`verify`: chooses the checks that were asked for, runs them, and gives the verdict."""

from collections.abc import Iterator, Mapping
from itertools import islice

from attrs import frozen

from deduce.api.options import Options
from deduce.errors import DeduceError, printable, require_type
from deduce.rules.rule_file import Rules
from deduce.support.files import PathName
from deduce.verification.checks import Agreement, Check, Uniqueness
from deduce.verification.difference import Difference
from deduce.verification.faults import some
from deduce.verification.inputs import small_grammars
from deduce.verification.inputs.model import Input
from deduce.verification.inputs.sorts import Sorts
from deduce.verification.search import Coverage, Search
from deduce.verification.subject import Subject
from deduce.verification.trees import RightTrees

TRIALS = 100
_MOST_TRIALS, _LONGEST = 1_000_000, 2000
# Of the trials, the share that is the number of inputs at each length: alone, and after the enumeration.
_SHARE, _SHARE_AFTER_TREES = 0.4, 0.1


@frozen
class Verdict:
    """It is true if the system passed: no fault was found, and every rule was tried.

    `grammars` and `sentences` are those whose trees were enumerated.
    """

    grammars: int
    sentences: int
    compared_trees: bool  # if not, only counts and weights were compared
    counterexample: Difference | None
    coverage: Coverage | None = None  # of the last check that drew its inputs from the rules
    _report: str = ""
    is_inconclusive: bool = False  # no fault was found, but no proof used some rule

    def __bool__(self) -> bool:
        return self.counterexample is None and not self.is_inconclusive

    def __str__(self) -> str:
        return self._report


def verify(
    rules: PathName | Rules,
    *,
    against: PathName | Rules | None = None,
    params: Mapping[str, object] | None = None,
    unique: bool = False,
    query: str | None = None,
    cnf: bool = False,
    seed: int = 0,
    trials: int = TRIALS,
    length: int | None = None,
) -> Verdict:
    """Test a .rules file, or the shipped system with this bare name. The keywords are the flags of `deduce verify`.

    With neither `against` nor `unique`, it must be a parser of context-free grammars.
    """
    _check_request(query, seed, trials, length, is_plain=against is None and not unique)
    rules = Rules.of(rules, Options.of({"params": params or {}}).params)
    if against is not None:  # it takes the values of those parameters that it has too
        against = Rules.of(against)
        against = Rules.of(against, {name: value for name, value in rules.params if name in against.program().params})
    grammars, sentences, coverage, is_covered = 0, 0, None, True
    passes: list[tuple[str, list[str]]] = []  # what each check showed, and on what
    other: Subject | None
    if against is None and not unique:
        mine = _parser(rules)
        compares_trees, share = bool(mine.plan.trees), _SHARE_AFTER_TREES
        grammars, sentences, wrong = _against_trees(rules, mine, cnf, seed, trials)
        if wrong:
            return Verdict(grammars, sentences, compares_trees, wrong, None, wrong.report())
        compared = "trees, counts and weights" if compares_trees else "counts and weights (there is no %tree line)"
        tried = f"{sentences:,} sentences of {some(grammars, 'grammar')}{' in Chomsky normal form' * cnf}"
        passes.append((f"the {compared} are right for {tried}", []))
        # The trusted parser reads the grammar in the other form, so that not even it is checked against itself.
        other = Subject("earley" if "binary" in mine.grammar_relations else "cky")
    else:
        mine, other, share = Subject(rules, query), None if against is None else Subject(against, query), _SHARE
        compares_trees = other is not None and bool(mine.tree_lines) and mine.tree_lines == other.tree_lines
    for check, claim in list(_checks(mine, other, compares_trees, unique)):
        if cnf and not check.sorts.has_grammar:
            raise DeduceError(f"cnf limits the grammars that are tried, but {mine.name} reads none")
        search = Search(check, cnf)
        found, coverage = search.by_length(seed, max(round(trials * share), 3), length), search.coverage
        if found:
            return Verdict(grammars, sentences, compares_trees, found, coverage, found.report())
        passes.append((claim, coverage.lines()))
        is_covered &= all(search.has_covered(s) for s in check.sorts.subjects if s is mine or against is not None)
    opening = "passed:" if is_covered else "inconclusive: as far as the inputs went,"
    report = "\n".join(printable(line) for claim, covered in passes for line in (f"{opening} {claim}", *covered))
    return Verdict(grammars, sentences, compares_trees, None, coverage, report, is_inconclusive=not is_covered)


def _against_trees(
    rules: Rules, mine: Subject, cnf: bool, seed: int, trials: int
) -> tuple[int, int, Difference | None]:
    """Gives the numbers of grammars and of sentences that were tried, and what was found."""
    grammars = 0

    def inputs() -> Iterator[Input]:
        nonlocal grammars
        for sentences in islice(small_grammars.with_sentences(seed, cnf), trials):
            grammars += 1
            yield from sentences

    search = Search(RightTrees(Sorts([mine]), rules), cnf)
    found = search.among(inputs())
    return grammars, search.coverage.inputs, found


def _checks(mine: Subject, other: Subject | None, compares_trees: bool, unique: bool) -> Iterator[tuple[Check, str]]:
    """Gives each check with what a pass shows."""
    if other:
        sorts = Sorts([mine, other])
        kinds = ["facts"] * bool(sorts.supplied or sorts.has_grammar) + ["tree nodes"] * compares_trees
        answers = f"best scores, totals and marginals of {' and '.join(kinds)}" if kinds else "best scores and totals"
        yield Agreement(sorts, compares_trees), f"{mine.name} and {other.name} have the same counts, {answers}"
    if unique:
        yield Uniqueness(Sorts([mine])), f"no two proofs in {mine.name} use the same facts"


def _parser(rules: Rules) -> Subject:
    mine, cure = Subject(rules, takes_facts=False), "add --against OTHER.rules to compare it with another, or --unique"
    if mine.grammar_relations <= {"start"}:
        raise DeduceError(f"{mine.name} reads no grammar's rules, so there are no trees to check it against; {cure}")
    if mine.arrays:
        raise DeduceError(f"{mine.name} reads arrays, so a grammar's trees are not all that it weighs; {cure}")
    return mine


def _check_request(query: str | None, seed: int, trials: int, length: int | None, is_plain: bool) -> None:
    if type(trials) is not int or not 0 < trials <= _MOST_TRIALS:
        raise DeduceError(f"trials must be a whole number from 1 to {_MOST_TRIALS:,}, not {trials!r}")
    if type(seed) is not int:
        raise DeduceError(f"seed must be a whole number, not {seed!r}")
    if length is not None and (type(length) is not int or not 0 <= length <= _LONGEST):
        raise DeduceError(f"length must be a whole number from 0 to {_LONGEST:,}, not {length!r}")
    require_type(query, str | None, "a query as a string")
    if query is not None and is_plain:
        raise DeduceError("a grammar's trees say nothing of a query's answers; add --against OTHER.rules or --unique")
