"""Join orders: the steps that find every way to complete a clause from one known item."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from deduce.rules.clauses import Clause, Pattern, Relation, Structure, Test, slots_in
from deduce.rules.inputs import SENTENCE_INPUTS, WORD
from deduce.support.graphs import reachable

# Rough sizes, only for ranking join orders.
_POSITIONS, _LABELS_IN_A_SPAN, _FACTS_FOR_A_KEY, _FACTS = 30, 50, 4, 5000


@frozen
class Match:
    """Takes each item that has the pattern's values in the `key` columns.

    Of the other columns, `binds` give a slot its value and `checks` must agree with one.
    """

    pattern: Pattern
    key: tuple[int, ...]
    binds: tuple[int, ...] = ()
    checks: tuple[int, ...] = ()
    atom: int = -1  # where the pattern stands in the clause's body
    distinct: bool = False  # takes one item for each value of its one bound column, and ignores the rest


@frozen
class Absent:
    """Goes on only if no fact has the pattern's values in the `key` columns."""

    pattern: Pattern
    key: tuple[int, ...]


@frozen
class Assign:
    """Sets a slot to a sum of other slots, each times its coefficient."""

    slot: int
    terms: tuple[tuple[int, int], ...]

    @property
    def may_overflow(self) -> bool:
        return sum(abs(coefficient) for coefficient, _ in self.terms) > 1


@frozen
class Pack:
    """Sets a slot to the term that the pattern spells."""

    slot: int
    pattern: Pattern


@frozen
class Unpack:
    """Goes on if a slot holds a term that matches."""

    slot: int
    match: Match


@frozen
class Witness:
    """Goes on once if there is any way through its steps, however many there are."""

    steps: tuple["Step", ...]


@frozen
class Fork:
    """Two orders for the rest of a join, each opening with a Match. The one with fewer matches is taken.

    Whether the rules for an item or its neighbours in the chart are fewer depends on the search; and which side of a
    split is the cheaper to list, on whether the grammar recurses left or right.
    """

    branches: tuple[tuple["Step", ...], tuple["Step", ...]]


Step = Match | Absent | Assign | Test | Pack | Unpack | Witness | Fork


@frozen
class Join:
    """`entry` matches the known item, and each way through the steps completes the clause."""

    clause: Clause
    entry: Match | None
    steps: tuple[Step, ...]


def searches(steps: Sequence[Step]) -> Iterator[Match | Absent]:
    for step in steps:
        if isinstance(step, Match | Absent):
            yield step
        elif isinstance(step, Witness):
            yield from searches(step.steps)
        elif isinstance(step, Fork):
            yield from searches(step.branches[0] + step.branches[1])


def forward_join(clause: Clause, trigger: int | None, relations: Sequence[Relation]) -> Join:
    """Finds the heads that follow from an item in one place of the body, or from no item at all."""
    planner = _Planner(clause, relations)
    entry = None if trigger is None else planner.enter(clause.body[trigger], trigger)
    return Join(clause, entry, planner.finish(planner.ready_filters(), backward=False, may_fork=trigger is not None))


def backward_join(clause: Clause, relations: Sequence[Relation]) -> Join:
    """Finds the proofs of a known head, each once."""
    planner = _Planner(clause, relations)
    entry = planner.enter(clause.head, -1)
    return Join(clause, entry, planner.finish(planner.ready_filters(), backward=True, may_fork=True))


def explaining_join(clause: Clause, relations: Sequence[Relation]) -> Join:
    """Like a backward join, but as one plain list of steps that binds the whole body."""
    planner = _Planner(clause, relations, may_repeat=True)
    entry = planner.enter(clause.head, -1)
    steps = planner.finish(planner.ready_filters(), backward=True)
    return Join(
        clause, entry, tuple(s for step in steps for s in (step.steps if isinstance(step, Witness) else [step]))
    )


def bound_by(step: Step) -> tuple[int, ...]:
    if isinstance(step, Match | Unpack):
        return (step if isinstance(step, Match) else step.match).pattern.slots
    return (step.slot,) if isinstance(step, Assign | Pack) else ()


class _Planner:
    """Greedy: tests as soon as they can run, then the item that is expected to have the fewest matches."""

    def __init__(self, clause: Clause, relations: Sequence[Relation], *, may_repeat: bool = False) -> None:
        self.clause, self.relations, self._may_repeat = clause, relations, may_repeat
        self.bound = {number for number, slot in enumerate(clause.slots) if slot.constant is not None}
        self.atoms = dict(enumerate(clause.body))
        in_body = slots_in(*clause.body, *clause.negations, *clause.tests)
        inside = {structure.slot: structure.pattern.slots for structure in clause.structures}
        self._only_in_head = inside.keys() - reachable(in_body, lambda slot: inside.get(slot, ()))
        self.filters: list[Test | Pattern | Structure] = [*clause.structures, *clause.tests, *clause.negations]

    def enter(self, pattern: Pattern, atom: int) -> Match:
        return self._match(pattern, atom, key=())

    def finish(self, steps: list[Step], *, backward: bool, may_fork: bool = False) -> tuple[Step, ...]:
        while self._factors_remain() or not self.bound.issuperset(self.clause.head.slots):
            # A side condition that bound a variable before the factors did would repeat their proofs.
            ranked = self._ranked([atom for atom in self.atoms if not backward or self._adds_no_proofs(atom)])
            if may_fork and (rival := self._rival(ranked)) is not None:
                return (*steps, Fork((self._branch(ranked[0], backward), self._branch(rival, backward))))
            steps += self._advance(ranked[0], backward)
        witness: list[Step] = []
        while self.atoms:
            witness += self._take(self._ranked(list(self.atoms))[0])
        return (*steps, Witness(tuple(witness))) if witness else tuple(steps)

    def _rival(self, ranked: list[int]) -> int | None:
        """Another item to list first, where only the chart can tell which is better: one that a position selects."""
        if len(ranked) != 2 or self._expected_matches(self.atoms[ranked[0]]) <= _FACTS_FOR_A_KEY:
            return None
        known = self.bound.intersection(self.atoms[ranked[1]].slots)
        return ranked[1] if any(self.clause.slots[slot].is_position for slot in known) else None

    def _branch(self, atom: int, backward: bool) -> tuple[Step, ...]:
        planner = _Planner(self.clause, self.relations)
        planner.bound, planner.atoms, planner.filters = set(self.bound), dict(self.atoms), list(self.filters)
        return planner.finish(planner._advance(atom, backward), backward=backward)

    def _factors_remain(self) -> bool:
        return any(atom < len(self.clause.factors) for atom in self.atoms)

    def _adds_no_proofs(self, atom: int) -> bool:
        pattern = self.atoms[atom]
        return atom < len(self.clause.factors) or self.bound.issuperset(pattern.slots) or self._names_a_word(pattern)

    def _names_a_word(self, condition: Pattern) -> bool:
        """Whether it reads the word at a known place for a factor, which then need not list its whole vocabulary."""
        if condition.relation != WORD:
            return False
        word, *ends = condition.slots
        return word not in self.bound and word in slots_in(*self.clause.factors) and not self.bound.isdisjoint(ends)

    def _advance(self, atom: int, backward: bool) -> list[Step]:
        """In a lattice one word may have many far ends. So where no factor has that end, it is left to the witness."""
        pattern = self.atoms[atom]
        if not backward or self._may_repeat or {*pattern.slots} <= {*self.bound, *slots_in(*self.clause.factors)}:
            return self._take(atom)
        match = Match(pattern, self._bound_columns(pattern), binds=(0,), distinct=True)
        self.bound.add(pattern.slots[0])
        return [match, *self.ready_filters()]

    def _ranked(self, candidates: list[int]) -> list[int]:
        return sorted(candidates, key=lambda atom: self._expected_matches(self.atoms[atom]))

    def _take(self, atom: int) -> list[Step]:
        pattern = self.atoms[atom]
        return [self._match(pattern, atom, self._bound_columns(pattern)), *self.ready_filters()]

    def _bound_columns(self, pattern: Pattern) -> tuple[int, ...]:
        return tuple(column for column, slot in enumerate(pattern.slots) if slot in self.bound)

    def _match(self, pattern: Pattern, atom: int, key: tuple[int, ...]) -> Match:
        self.atoms.pop(atom, None)
        binds: list[int] = []
        checks: list[int] = []
        for column, slot in enumerate(pattern.slots):
            if column not in key:
                (checks if slot in self.bound else binds).append(column)
                self.bound.add(slot)
        return Match(pattern, key, tuple(binds), tuple(checks), atom)

    def ready_filters(self) -> list[Step]:
        steps: list[Step] = []
        while ready := next(((f, step) for f in self.filters if (step := self._as_step(f))), None):
            self.filters.remove(ready[0])
            steps.append(ready[1])
            if isinstance(ready[1], Assign | Pack):
                self.bound.add(ready[1].slot)
        return steps

    def _as_step(self, condition: Test | Pattern | Structure) -> Step | None:
        if isinstance(condition, Structure):
            if condition.slot in self.bound:
                return Unpack(condition.slot, self._match(condition.pattern, -1, key=()))
            # A term that only the head has waits for the factors, so that none is made for a proof that fails.
            is_early = self._factors_remain() and condition.slot in self._only_in_head
            is_ready = self.bound.issuperset(condition.pattern.slots) and not is_early
            return Pack(condition.slot, condition.pattern) if is_ready else None
        unknown = [s for s in condition.slots if s not in self.bound and not self.clause.slots[s].is_wildcard]
        if isinstance(condition, Pattern):
            return None if unknown else Absent(condition, self._bound_columns(condition))
        if not unknown:
            return condition
        sign = next(coefficient for coefficient, slot in condition.terms if slot == unknown[0])
        if len(unknown) > 1 or condition.operator != "=" or abs(sign) != 1:
            return None
        return Assign(unknown[0], tuple((-sign * c, slot) for c, slot in condition.terms if slot != unknown[0]))

    def _expected_matches(self, pattern: Pattern) -> float:
        relation = self.relations[pattern.relation]
        free = {slot for slot in pattern.slots if slot not in self.bound}
        positions = sum(self.clause.slots[slot].is_position for slot in free)
        if not free:
            return 0
        if relation.is_input and relation.name in ("start", "final"):
            return 1
        if relation.array and relation.array.is_index and free == {pattern.slots[-1]}:
            return 1
        if relation.is_input and relation.name in SENTENCE_INPUTS:
            return 2 if pattern.relation == WORD and positions < 2 else _POSITIONS
        if relation.static:
            keyed = len(free) < len(set(pattern.slots))
            return float(_FACTS_FOR_A_KEY ** len(free)) if keyed else _FACTS * len(free)
        return float(_POSITIONS**positions * _LABELS_IN_A_SPAN ** (len(free) - positions))
