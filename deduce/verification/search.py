"""Asks a check of one input after another, and keeps account of what they covered."""

import random
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, repeat
from typing import NamedTuple

from attrs import frozen

from deduce.errors import DeduceError
from deduce.verification.checks import Check
from deduce.verification.closure import TooLarge
from deduce.verification.difference import Difference
from deduce.verification.inputs.drawing import Drawing
from deduce.verification.inputs.model import Input
from deduce.verification.shrinking import shrunk, size_of
from deduce.verification.subject import Subject

_USUAL_LENGTHS, _LONGEST_UNASKED = (*range(8), 10), 300
# In steps of joining: for one program on one input, and for an input on average.
_BUDGET, _BUDGET_FOR_A_LONG_INPUT, _MEAN_WORK = 150_000, 1_500_000, 4_000
_FEWEST_INPUTS = 7


class _Failure(NamedTuple):
    subtlety: int
    given: Input
    budget: int


@frozen
class Coverage:
    """What one check was tried on."""

    inputs: int
    proved: int  # those of them that had a proof
    too_large: int  # others, which were left out
    longest: int | None  # the greatest length at which there was a proof, if the rules read a sequence
    greatest_constant: int  # of those that the rules count or compare with
    unused_rules: tuple[str, ...]  # as "NAME in FILE"
    unreached: tuple[str, ...]  # relations that the goal does not need, and that therefore were not tested

    def lines(self) -> list[str]:
        covered = f"covered: {self.inputs:,} inputs, of which {self.proved:,} had a proof"
        gaps = []
        if self.longest is not None:
            covered += f"; lengths up to {self.longest:,}"
            if self.greatest_constant and self.longest <= self.greatest_constant:
                constant = f"{self.greatest_constant:,}, the greatest constant in the rules"
                gaps.append(f"lengths past {constant}; see --length")
            elif self.greatest_constant > 1:
                covered += f", where the greatest constant in the rules is {self.greatest_constant:,}"
        gaps += [f"{', '.join(self.unused_rules)}, which no proof used"] * bool(self.unused_rules)
        gaps += [f"{', '.join(self.unreached)}, which the goal does not need; see --query"] * bool(self.unreached)
        gaps += [f"{self.too_large:,} more that passed a limit on work"] * bool(self.too_large)
        return [covered + "; every rule" * (not self.unused_rules), *(f"not covered: {gap}" for gap in gaps)]


class Search:
    def __init__(self, check: Check, cnf: bool) -> None:
        self._check, self._sorts, self._cnf = check, check.sorts, cnf
        self._inputs = self._proved = self._too_large = self._longest = 0
        self._used: set[tuple[Subject, int]] = set()
        self._endless: str | None = None

    def among(self, inputs: Iterable[Input]) -> Difference | None:
        return self._run((given, _BUDGET) for given in inputs)

    def by_length(self, seed: int, trials: int, longest: int | None) -> Difference | None:
        """Draws at most `trials` inputs of each length, from short to long. Where they are costly, it draws fewer."""
        return self._run(self._of_each_length(Drawing(self._sorts, random.Random(seed), self._cnf), trials, longest))

    def _run(self, inputs: Iterable[tuple[Input, int]]) -> Difference | None:
        """Takes a budget with each. Raises DeduceError if none had a proof, since a pass would then mean nothing."""
        check, failures = self._check, list[_Failure]()
        for given, budget in inputs:
            if self._fails(given, budget):
                failures.append(_Failure(check.subtlety, given, budget))
                if check.is_decisive:
                    break
        if failures:
            plainest = min(failures, key=lambda failure: (failure.subtlety, size_of(failure.given)))
            return Difference(self._sorts, shrunk(check, plainest.given, plainest.budget, self._cnf), check.finding())
        if not self._proved:
            names = " or ".join(subject.name for subject in self._sorts.subjects)
            cause = self._endless or f"{names} has no proof for any of the {self._inputs:,} inputs that were tried"
            raise DeduceError(f"nothing was verified, since {cause}")
        return None

    @property
    def coverage(self) -> Coverage:
        subjects = self._sorts.subjects
        unused = [(name, subject.name) for subject in subjects for name in self._unused_rules(subject)]
        return Coverage(
            self._inputs,
            self._proved,
            self._too_large,
            self._longest if self._sorts.sequences else None,
            max(self._sorts.thresholds, default=0),
            tuple(dict.fromkeys(f"{rule} in {file}" for rule, file in unused)),
            tuple(dict.fromkeys(name for subject in subjects for name in subject.plan.unused)),
        )

    def has_covered(self, subject: Subject) -> bool:
        """Says whether some proof used each rule. Grammars in normal form need not, if none of them was left out."""
        if self._cnf and not self._too_large:
            return True
        return not self._unused_rules(subject)

    def _unused_rules(self, subject: Subject) -> list[str]:
        """A rule that abs, min or max has divided into cases is used if any one of those is."""
        used = {
            clause.case_of or clause.number
            for clause in subject.written_clauses()
            if (subject, clause.number) in self._used
        }
        return [c.name for c in subject.written_clauses() if c.case_of in (0, c.number) and c.number not in used]

    def _of_each_length(self, drawing: Drawing, trials: int, longest: int | None) -> Iterator[tuple[Input, int]]:
        """At a long length, inputs of one proof come first, since they are far the cheapest to run and to shrink."""
        only_general = self._check.needs_general_inputs
        for length in self._lengths(longest):
            is_needed = length == longest or self._is_needed(length)
            budget, tried = _BUDGET_FOR_A_LONG_INPUT if is_needed else _BUDGET, self._inputs
            drawing.at(length, budget)
            if only_general or is_needed:
                yield from zip(self._afforded((drawing.general() for _ in count()), trials), repeat(budget))
            if not only_general:
                yield from zip(self._afforded(chain([drawing.dense()], drawing.mixed()), trials), repeat(budget))
            if self._inputs == tried and length > _USUAL_LENGTHS[-1]:
                return

    def _lengths(self, longest: int | None) -> list[int]:
        """A bound on a span shows just past it. One on each of two parts may not show until twice that."""
        thresholds = self._sorts.thresholds if self._sorts.sequences else []
        near = {length for c in thresholds for length in (c, c + 1, c + 2, c + 3, 2 * c + 2)}
        asked, longest = ([], _LONGEST_UNASKED) if longest is None else ([longest], longest)
        return sorted(length for length in near.union(_USUAL_LENGTHS, asked) if length <= longest)

    def _is_needed(self, length: int) -> bool:
        """Whether a constant asks for this length, which is then worth more work."""
        return length > 7 and any(0 < length - c <= 2 for c in self._sorts.thresholds)

    def _afforded(self, inputs: Iterator[Input | None], trials: int) -> Iterator[Input]:
        last = self._check.work + trials * _MEAN_WORK
        for number, given in enumerate(filter(None, islice(inputs, trials)), 1):
            yield given
            if number >= _FEWEST_INPUTS and self._check.work > last:
                return

    def _fails(self, given: Input, budget: int) -> bool:
        check = self._check
        try:
            fails = check.fails(given, budget)
        except TooLarge:
            self._too_large += 1
            self._endless = self._endless or (check.endless and check.endless.summary)
            return False
        self._inputs += 1
        if check.has_proof:
            self._proved, self._longest = self._proved + 1, max(self._longest, *given.lengths)
        self._used |= {(proofs.subject, number) for proofs in check.forests for number in proofs.clauses_used}
        return fails
