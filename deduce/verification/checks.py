"""What a check is, and two that suit any rules: do two programs agree, and does one build a structure twice?"""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from deduce.errors import LimitError
from deduce.rules.syntax import GOAL
from deduce.verification.closure import Endless, TooLarge
from deduce.verification.faults import Fault, some
from deduce.verification.inputs.model import Fact, Input
from deduce.verification.inputs.sorts import Sorts
from deduce.verification.proofs import Proofs, Sums
from deduce.verification.structures import Structure, Structures, smallest, tallied

# Of logs. A cycle's sum is found by Newton's method, and loses digits near the edge of diverging.
_TOLERANCE, _TOLERANCE_IN_A_CYCLE, _MOST_USES = 1e-9, 1e-6, math.log(1000)


class Finding(NamedTuple):
    """Its `flags` make `deduce run` show it, or with a grammar its `command`."""

    fault: Fault
    summary: str
    details: Sequence[str] = ()
    structure: Structure | None = None
    flags: str = "--semiring counting"
    command: str = "parse"


class Check(ABC):
    """A question to ask of one input after another. All but `fails` tell of the last input that it was given."""

    needs_general_inputs = False

    def __init__(self, sorts: Sorts) -> None:
        self.sorts, self.work = sorts, 0
        self.forests: list[Proofs] = []  # each program's proofs, if the check keeps them
        self.endless: Finding | None = None

    @abstractmethod
    def fails(self, given: Input, budget: int) -> bool:
        """Raises TooLarge where it cannot tell."""

    @abstractmethod
    def finding(self) -> Finding: ...

    @property
    def has_proof(self) -> bool:
        return any(proofs.roots for proofs in self.forests)

    @property
    def kind(self) -> Hashable:
        """Shrinking keeps this as it is."""
        return bool(self.endless)

    @property
    def subtlety(self) -> int:
        """One mistake may show in several ways. The least subtle says most about it, so shrinking never raises this."""
        return 0

    @property
    def is_decisive(self) -> bool:
        """Whether this failure ends the search, which otherwise goes on to look for a less subtle one."""
        return True

    def suspects(self) -> Iterator[set[Fact]]:
        """Gives the facts of single proofs that may show the failure by themselves, the likeliest first."""
        return iter(())


class _OfProofs(Check):
    """Proves the input with each program, keeping every step."""

    def fails(self, given: Input, budget: int) -> bool:
        self.forests, self.endless = [], None
        for subject in self.sorts.subjects:
            try:
                self.forests.append(Proofs(subject, self.sorts, given, budget))
                self.work += self.forests[-1].work + len(given.facts)
            except Endless as rule:
                summary = f"{subject.name} makes items without end, the last from {rule}"
                self.endless = self.endless or Finding(Fault.ENDLESS, summary, flags="--max-items 10000")
            except (TooLarge, LimitError):
                self.work += budget
                raise TooLarge from None
        if self.endless and not self.forests:  # such an input is not one for which the rules are meant
            raise TooLarge
        try:
            return bool(self.endless) or self._fails()
        except LimitError:
            raise TooLarge from None

    def finding(self) -> Finding:
        return self.endless or self._finding()

    @abstractmethod
    def _fails(self) -> bool: ...

    @abstractmethod
    def _finding(self) -> Finding: ...


class Agreement(_OfProofs):
    """Compares counts, best scores, totals and marginals. Those of tree nodes are compared only if asked for."""

    def __init__(self, sorts: Sorts, compares_nodes: bool) -> None:
        super().__init__(sorts)
        self._compares_nodes, self._names = compares_nodes, [subject.name for subject in sorts.subjects]

    def _fails(self) -> bool:
        return self._differing_root() is not None or self._differing_marginal() is not None

    @property
    def subtlety(self) -> int:
        """It is 1 if only the marginals differ."""
        return int(not self.endless and self._differing_root() is None)

    def suspects(self) -> Iterator[set[Fact]]:
        """A fault lies near the facts whose marginals it changes most."""
        totals = [proofs.sums(GOAL).total for proofs in self.forests]
        if self.endless or not all(total < math.inf for total in totals):
            return iter(())
        sides = [(proofs, proofs.fact_marginals() if GOAL in proofs.roots else {}) for proofs in self.forests]
        gaps = [
            (own[name] - others.get(name, -math.inf), name, proofs)
            for (proofs, own), (_, others) in (sides, sides[::-1])
            for name in own
        ]
        return (proofs.facts_beside(name) for _, name, proofs in sorted(gaps, key=lambda gap: -gap[0]))

    def _differ(self, one: float, other: float) -> bool:
        tolerance = _TOLERANCE_IN_A_CYCLE if any(proofs.has_cycle for proofs in self.forests) else _TOLERANCE
        return not math.isclose(one, other, rel_tol=1e-12, abs_tol=tolerance)

    def _sums_differ(self, one: Sums, other: Sums) -> bool:
        return one.derivations != other.derivations or any(map(self._differ, one[1:], other[1:]))

    def _differing_root(self) -> str | None:
        mine, other = self.forests
        roots = mine.roots | other.roots
        return next((root for root in roots if self._sums_differ(mine.sums(root), other.sums(root))), None)

    def _differing_marginal(self) -> tuple[str, float, float] | None:
        if not all(math.isfinite(proofs.sums(GOAL).total) for proofs in self.forests):
            return None
        mine, other = (p.fact_marginals() | (p.node_marginals() if self._compares_nodes else {}) for p in self.forests)
        if max([0.0, *mine.values(), *other.values()]) > _MOST_USES and any(p.has_cycle for p in self.forests):
            return None  # so near to diverging, they have few digits
        pairs = ((name, mine.get(name, -math.inf), other.get(name, -math.inf)) for name in mine | other)
        return next((pair for pair in pairs if self._differ(*pair[1:])), None)

    def _finding(self) -> Finding:
        root = self._differing_root()
        sums = [proofs.sums(root or GOAL) for proofs in self.forests]
        rows = [["", *self._names], ["derivations", *(_count_text(each.derivations) for each in sums)]]
        rows += [["best", *(_weight_text(s.best) for s in sums)], ["total", *(_weight_text(s.total) for s in sums)]]
        rows[0][0] = "" if root in (None, GOAL) else str(root)
        if root is None and (marginal := self._differing_marginal()):
            rows.append([f"marginal of {marginal[0]}", *map(_weight_text, marginal[1:])])
        counts = [each.derivations for each in sums]
        flags = "--semiring counting" if counts[0] != counts[1] else "--semiring inside"
        if root is not None and counts[0] == counts[1] and not self._differ(sums[0].total, sums[1].total):
            flags = "--semiring viterbi"

        def is_built_otherwise(both: list[Structures], structure: Structure) -> bool:
            return self._sums_differ(both[0].sums(structure), both[1].sums(structure))

        # Where only the trees differ, a search for a structure through a cycle would not end by itself.
        if root is not None or not rows[-1][0].startswith("marginal of the node"):
            with contextlib.suppress(TooLarge):
                if found := smallest(self.forests, root or GOAL, is_built_otherwise, has_all_facts=False):
                    fault, summary, details = self._of_structure(*found)
                    return Finding(fault, summary, [*_table(rows), *details], found[1], flags)
        if root is None:
            summary = f"{' and '.join(self._names)} have the same totals, but not the same marginals"
            return Finding(Fault.UNSOUND, summary, _table(rows), flags="--marginals" if self._compares_nodes else flags)
        fault = Fault.WRONG_WEIGHT if counts[0] == counts[1] else Fault.INCOMPLETE
        summary = f"{' and '.join(self._names)} differ, among too many structures to list"
        return Finding(Fault.UNSOUND if counts[0] > counts[1] else fault, summary, _table(rows), flags=flags)

    def _of_structure(self, both: list[Structures], structure: Structure) -> tuple[Fault, str, list[str]]:
        sums = [each.sums(structure) for each in both]
        side = int(sums[1].derivations > sums[0].derivations)
        (name, other), more, fewer = self._names[:: 1 - 2 * side], sums[side].derivations, sums[1 - side].derivations
        details = _facts_of(structure)
        if fewer and more > fewer:
            summary = f"{name} builds a structure {_times(more)}, and {other} builds it {_times(fewer)}"
            details += [f"two proofs in {name}:", *both[side].two_proofs(structure)]
            return Fault.INCOMPLETE if side else Fault.COUNTED_TWICE, summary, details
        details += [f"a proof in {name}:", *both[side].proof(structure)]
        if not fewer:
            return (
                Fault.INCOMPLETE if side else Fault.UNSOUND,
                f"{name} builds a structure that {other} does not",
                details,
            )
        logs = [each.total if self._differ(sums[0].total, sums[1].total) else each.best for each in sums]
        summary = f"a structure weighs {_weight_text(logs[0])} in {name}, and {_weight_text(logs[1])} in {other}"
        return Fault.WRONG_WEIGHT, summary, details


class Uniqueness(_OfProofs):
    """Looks for two proofs that use the same facts. Where labels are alike by chance, two structures may do so."""

    needs_general_inputs = True

    def _fails(self) -> bool:
        return self._repeated() is not None

    def _repeated(self) -> tuple[list[Structures], Structure] | None:
        proofs = self.forests[0]
        supplied = {str(edge.fact) for edges in proofs.edges.values() for edge in edges if edge.fact}

        def is_repeated(found: list[Structures], structure: Structure) -> bool:
            # A default, such as "with no arcs, allow all", leaves no fact by which to tell structures apart.
            is_default = proofs.subject.has_default and supplied.isdisjoint(structure)
            return found[0].sums(structure).derivations > 1 and not is_default

        ambiguous = (root for root in proofs.roots if proofs.sums(root).derivations > 1)
        return next(filter(None, (smallest([proofs], r, is_repeated, has_all_facts=True) for r in ambiguous)), None)

    def _finding(self) -> Finding:
        found = self._repeated()
        assert found is not None
        (structures,), structure = found
        count = some(structures.sums(structure).derivations, "proof")
        details = [*_facts_of(structure), "two proofs:", *structures.two_proofs(structure)]
        summary = f"{self.sorts.subjects[0].name} has {count} that use the same facts"
        return Finding(Fault.COUNTED_TWICE, summary, details, structure)


def _facts_of(structure: Structure) -> list[str]:
    return ["the structure:", *(f"  {fact}" for fact in tallied(structure))] if structure else []


def _times(count: float) -> str:
    return "once" if count == 1 else "twice" if count == 2 else some(count, "time")


def _count_text(count: float) -> str:
    return "infinite" if count == math.inf else f"{count:,}"


def _weight_text(log: float) -> str:
    if abs(log) < 700 or log == -math.inf:
        return f"{math.exp(log):.10g}"
    return "infinite" if log == math.inf else f"e^{log:.10g}"


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
