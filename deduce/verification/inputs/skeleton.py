"""All the proofs that an input of some length could have, with their words and labels erased.

Only numbers are left, and every fact that could be supplied is taken to hold. So one small forest shows where each
rule can be used, however rare the facts that it needs.
"""

import contextlib
import math
from collections import defaultdict, deque
from itertools import product

from attrs import evolve

from deduce.provers.common.store import Store
from deduce.provers.common.terms import Terms
from deduce.rules.clauses import Clause, Item, Pattern, Relation, Test, WrittenFact, slots_in
from deduce.rules.inputs import FINAL, POSITION, SECOND_POSITION, WORD
from deduce.rules.plan import Stratum
from deduce.support.graphs import reachable
from deduce.verification.closure import Closure, Step, TooLarge
from deduce.verification.inputs.sorts import Sorts
from deduce.verification.inputs.values import numbers
from deduce.verification.subject import Subject

Use = tuple[Item, Step]  # of a rule: its head, and the step that proves that


class Erased:
    """A program without its symbols. All that a rule needs is a factor, so that a step lists it."""

    def __init__(self, subject: Subject, sorts: Sorts) -> None:
        self.subject, self.sorts, relations = subject, sorts, subject.plan.relations
        self.columns = [
            [c for c in range(r.arity) if c in r.positions or sorts.of_column(subject, number, c).is_counted]
            for number, r in enumerate(relations)
        ]
        self.any_number = len(relations)  # a relation that binds the numbers inside terms
        self.atoms = {number: _tied_atoms(clause) for number, clause in subject.clauses.items()}
        erased = [
            Relation(r.name, len(kept), tuple(range(len(kept))), is_input=number in (WORD, POSITION, FINAL))
            for number, (r, kept) in enumerate(zip(relations, self.columns, strict=True))
        ]
        self.stratum = Stratum.of(list(map(self._clause, subject.clauses.values())), [*erased, Relation("", 1, (0,))])
        self.constants = {
            number: [slot.constant if isinstance(slot.constant, int) else 0 for slot in clause.slots]
            for number, clause in subject.clauses.items()
        }
        self.written: dict[Item, list[WrittenFact]] = defaultdict(list)
        for fact in subject.plan.facts:
            kept = (fact.arguments[column] for column in self.columns[fact.relation])
            self.written[(fact.relation, *[n for n in kept if isinstance(n, int)])].append(fact)

    def pattern(self, pattern: Pattern) -> Pattern:
        return Pattern(pattern.relation, tuple(pattern.slots[column] for column in self.columns[pattern.relation]))

    def _clause(self, clause: Clause) -> Clause:
        counted = {n for n in range(len(clause.slots)) if self.sorts.of_slot(self.subject, clause, n).is_counted}
        factors = [self.pattern(clause.body[atom]) for atom in self.atoms[clause.number]]
        in_terms = counted & slots_in(*(structure.pattern for structure in clause.structures)) - slots_in(*factors)
        factors += [Pattern(self.any_number, (s,)) for s in sorted(in_terms) if clause.slots[s].constant is None]
        tests = tuple(test for test in clause.tests if counted.issuperset(test.slots))
        head = self.pattern(clause.head)
        return evolve(
            clause, head=head, factors=tuple(factors), conditions=(), negations=(), tests=tests, structures=()
        )


def _tied_atoms(clause: Clause) -> list[int]:
    """Numbers the atoms of a body, but for side conditions that ask for a word anywhere at all."""
    parts: tuple[Pattern | Test, ...] = (
        clause.head,
        *clause.body,
        *clause.negations,
        *clause.tests,
        *(s.pattern for s in clause.structures),
    )
    uses = [slot for part in parts for slot in part.slots]
    return [
        atom
        for atom, pattern in enumerate(clause.body)
        if atom < len(clause.factors)
        or pattern.relation != WORD
        or any(uses.count(slot) > 1 or clause.slots[slot].constant is not None for slot in pattern.slots[1:])
    ]


class Skeleton:
    """Where the budget runs out, it has the proofs that were found by then."""

    def __init__(self, erased: Erased, lengths: tuple[int, ...], budget: int) -> None:
        self.erased, self.lengths, plan = erased, lengths, erased.subject.plan
        facts = Store()
        closure = Closure(erased.stratum, [facts] * (erased.any_number + 1), erased.constants, Terms())
        with contextlib.suppress(TooLarge):
            for fact in self._facts(budget):
                facts.add(fact, 0.0)
            closure.run(budget, keeps=self._is_near_input if plan.may_count_for_ever else None)
        found = closure.steps
        self.age = {item: age for age, item in enumerate(found)}
        self.roots = [item for item in found if item[0] in (plan.goal, plan.query)]
        useful = reachable(self.roots, lambda item: [child for _, body in found.get(item, ()) for child in body])
        self.steps = {item: list(steps) for item, steps in found.items() if item in useful}
        self.uses: dict[int, list[Use]] = defaultdict(list)  # by the number of the clause
        self._parents: dict[Item, dict[Item, None]] = defaultdict(dict)
        for item, steps in self.steps.items():
            for step in steps:
                self.uses[step[0]].append((item, step))
                for child in step[1]:
                    self._parents[child][item] = None

    def rules(self, only_weighted: bool) -> list[int]:
        """Numbers the clauses that have a use."""
        relations = self.erased.subject.plan.relations
        return [n for n, uses in self.uses.items() if not (only_weighted and relations[uses[0][0][0]].boolean)]

    def distances(self, target: Item) -> dict[Item, int]:
        """Gives each item above the target the fewest steps down to it."""
        found, pending = {target: 0}, deque([target])
        while pending:
            for parent in self._parents[child := pending.popleft()]:
                if parent not in found:
                    found[parent] = found[child] + 1
                    pending.append(parent)
        return found

    def _is_near_input(self, item: Item) -> bool:
        """Positions that run on past the input would use up the budget, and seldom lead back to the goal."""
        erased = self.erased
        positions = erased.subject.plan.relations[item[0]].positions
        reach = sum(self.lengths) + max(erased.sorts.thresholds, default=0)
        pairs = zip(erased.columns[item[0]], item[1:], strict=True)
        return all(abs(number) <= reach for column, number in pairs if column in positions)

    def _facts(self, budget: int) -> list[Item]:
        erased, lengths, subject = self.erased, self.lengths, self.erased.subject
        facts = [(FINAL, *lengths[: subject.plan.relations[FINAL].arity]), *erased.written]
        facts += [(WORD, start, start + 1) for start in range(lengths[0])]
        facts += [(POSITION, position) for position in range(lengths[0] + 1)]
        facts += [(erased.any_number, number) for number in range(max(lengths) + 2)]
        for number, relation in enumerate(subject.plan.relations):
            if relation.name == SECOND_POSITION:
                facts += [(number, position) for position in range(lengths[1] + 1)]
            elif key := subject.key_of.get(number):
                ranges = [numbers(erased.sorts, key, column, lengths) for column in erased.columns[number]]
                if math.prod(map(len, ranges)) > budget:
                    raise TooLarge
                facts += [(number, *arguments) for arguments in product(*ranges)]
        return facts
