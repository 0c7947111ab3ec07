"""Finds what each argument of an input may hold, from the way in which the rules use it.

A *sort* is a set of columns and variables that meet, in any of the programs, and so must draw on the same values.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from attrs import define, field

from deduce.errors import DeduceError
from deduce.model.symbols import Word
from deduce.rules.clauses import Clause, Test, Text, WrittenTerm
from deduce.rules.inputs import INPUTS, PRODUCTION, WORD, WORD_FUNCTOR, Kind
from deduce.support.graphs import components
from deduce.verification.inputs.model import REWRITES, START, Fact, Input, Term, Value
from deduce.verification.subject import Key, Subject


@define(eq=False)
class Sort:
    is_number: bool = False
    is_counted: bool = False  # its numbers are added or ordered, so they cannot be renamed
    is_position: bool = False
    constants: list[int | str] = field(factory=list)
    functors: list[Key] = field(factory=list)


def only_matches(test: Test) -> bool:
    return test.operator in ("=", "!=") and sorted(coefficient for coefficient, _ in test.terms) == [-1, 1]


class Sorts:
    """The inputs that some programs share. Raises DeduceError if no input could suit them all."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        _require_same_inputs(subjects)
        self.subjects, self.supplied, self.arrays = subjects, list(subjects[0].supplied), list(subjects[0].arrays)
        self.has_grammar = any(subject.grammar_relations for subject in subjects)
        self.has_words = self.has_grammar or any(WORD in subject.read for subject in subjects)
        self.sequences = max(self.has_words, *(subject.sequences for subject in subjects))
        links: dict[Hashable, list[Hashable]] = defaultdict(list)
        for one, other in (tie for subject in subjects for tie in self._ties(subject)):
            links[one].append(other)
            links[other].append(one)
        self._sorts: dict[Hashable, Sort] = defaultdict(Sort)
        for members in components(links, links.__getitem__):
            self._sorts |= dict.fromkeys(members, Sort())
        self.words, self.categories = self._sorts[Kind.WORD], self._sorts[Kind.CATEGORY]
        for subject in subjects:
            self._describe(subject)
        self._require_one_kind()
        # The numbers past which the rules may behave in a new way.
        sums = {_sum_of_constants(c, test) for s in subjects for c in s.clauses.values() for test in c.tests}
        counted = {abs(int(c)) for sort in self._sorts.values() if sort.is_counted for c in sort.constants}
        self.thresholds = sorted(sums | counted)
        self.strings = {c for sort in self._sorts.values() for c in sort.constants if isinstance(c, str)}

    def of_slot(self, subject: Subject, clause: Clause, slot: int) -> Sort:
        return self._sorts[subject, clause.number, slot]

    def of_column(self, subject: Subject, relation: int, column: int) -> Sort:
        return self._sorts[self._column(subject, relation, column)]

    def of_fact(self, key: Key) -> list[Sort]:
        return [self._sorts["fact", key, column] for column in range(key[1])]

    def of_term(self, key: Key) -> list[Sort]:
        return [self._sorts["term", key, column] for column in range(key[1])]

    def sequence_of(self, key: Key, column: int) -> int | None:
        """Says which length cuts an axis short, if one does so in every program."""
        if key not in self.arrays or (self.is_index(key) and column == key[1] - 1):
            return None
        found = {subject.plan.arrays[subject.arrays[key]].sequences[column] for subject in self.subjects}
        return found.pop() if len(found) == 1 else None

    def is_index(self, key: Key) -> bool:
        """Whether it is an array of integers, whose facts have the entry last."""
        return key in self.arrays and self.subjects[0].plan.arrays[self.subjects[0].arrays[key]].is_index

    def entries(self, given: Input, key: Key) -> dict[tuple[Any, ...], Fact]:
        """Gives an array's facts by their places. Of an index array's facts for one place, only the last counts."""
        facts = (fact for fact in given.facts if (fact.relation, len(fact.arguments)) == key)
        return {fact.arguments[: key[1] - self.is_index(key)]: fact for fact in facts}

    def is_mask(self, key: Key) -> bool:
        """Whether it is an array that no rule multiplies by."""
        factors = {s.key_of.get(p.relation) for s in self.subjects for c in s.clauses.values() for p in c.factors}
        return key in self.arrays and key not in factors

    def renamed(self, given: Input, rename: Callable[[Sort, int | str], Value]) -> Input:
        """Changes every word, label and number. Of facts that become one, the last gives the weight."""

        def value(sort: Sort, old: Value | Word) -> Value | Word:
            if isinstance(old, Word):
                return Word(str(rename(self.words, old.text)))
            return inner(sort, old)

        def inner(sort: Sort, old: Value) -> Value:
            if not isinstance(old, Term):
                return rename(sort, old)
            return Term(old.functor, tuple(map(inner, self.of_term((old.functor, len(old.arguments))), old.arguments)))

        def fact(old: Fact) -> Fact:
            key = old.relation, len(old.arguments)
            sorts = [self.categories] * key[1] if old.relation in (REWRITES, START) else self.of_fact(key)
            return Fact(old.relation, tuple(map(value, sorts, old.arguments)))

        words = tuple([str(rename(self.words, word)) for word in given.words])
        return Input(given.lengths, words, {fact(old): weight for old, weight in given.facts.items()})

    def values_in(self, given: Input) -> dict[Sort, list[int | str]]:
        """Lists what each sort holds in an input, in order of first use."""
        found: dict[Sort, dict[int | str, None]] = defaultdict(dict)

        def note(sort: Sort, value: int | str) -> Value:
            found[sort][value] = None
            return value

        self.renamed(given, note)
        return {sort: list(values) for sort, values in found.items()}

    def shapes(self, given: Input) -> dict[Key, tuple[int, ...]]:
        """Gives each array the least shape that holds the input's entries and that the rules accept."""
        values = self.values_in(given) if self.arrays else {}

        def size(key: Key, column: int, sort: Sort) -> int:
            if (sequence := self.sequence_of(key, column)) is not None:
                return given.lengths[sequence] + 1
            return 1 + max([sort.is_position * max(given.lengths), *map(int, values.get(sort, ()))])

        axes = {key: self.of_fact(key)[: key[1] - self.is_index(key)] for key in self.arrays}
        return {key: tuple(size(key, *axis) for axis in enumerate(sorts)) for key, sorts in axes.items()}

    def _column(self, subject: Subject, number: int, column: int) -> Hashable:
        relation = subject.plan.relations[number]
        if (relation.name, relation.arity) == (WORD_FUNCTOR, 1) and PRODUCTION in subject.grammar_relations:
            return Kind.WORD
        if relation.is_functor:
            return "term", (relation.name, relation.arity), column
        if number in subject.key_of:
            return "fact", subject.key_of[number], column
        if relation.is_input and column not in relation.positions:
            return INPUTS[relation.name][column]
        return subject, "relation", number, column

    def _ties(self, subject: Subject) -> Iterator[tuple[Hashable, Hashable]]:
        for clause in subject.clauses.values():
            slots = [(subject, clause.number, slot) for slot in range(len(clause.slots))]
            for pattern in clause.head, *clause.body, *clause.negations, *(s.pattern for s in clause.structures):
                number = subject.relation_of(pattern)
                yield from ((slots[s], self._column(subject, number, c)) for c, s in enumerate(pattern.slots))
            yield from ((slots[t.slots[0]], slots[t.slots[1]]) for t in clause.tests if only_matches(t))

    def _describe(self, subject: Subject) -> None:
        for key in subject.arrays:
            for sort in self.of_fact(key):
                sort.is_number = True
        for clause in subject.clauses.values():
            counted = {slot for test in clause.tests if not only_matches(test) for slot in test.slots}
            for number, slot in enumerate(clause.slots):
                sort = self.of_slot(subject, clause, number)
                sort.is_position |= slot.is_position
                sort.is_counted |= slot.is_position or number in counted
                sort.is_number |= sort.is_counted
                if slot.constant is not None:
                    self._add(subject, sort, slot.constant)
            for structure in clause.structures:
                self._add(
                    subject, self.of_slot(subject, clause, structure.slot), WrittenTerm(structure.pattern.relation, ())
                )
        for fact in subject.plan.facts:
            for column, argument in enumerate(fact.arguments):
                self._add(subject, self.of_column(subject, fact.relation, column), argument)

    def _add(self, subject: Subject, sort: Sort, constant: int | Text | WrittenTerm) -> None:
        if isinstance(constant, WrittenTerm):
            functor = subject.plan.relations[constant.functor]
            sort.functors = list(dict.fromkeys([*sort.functors, (functor.name, functor.arity)]))
            for column, argument in enumerate(constant.arguments):
                self._add(subject, self.of_column(subject, constant.functor, column), argument)
        elif (value := constant if isinstance(constant, int) else constant.text) not in sort.constants:
            sort.constants.append(value)
            sort.is_number |= isinstance(value, int)

    def _require_one_kind(self) -> None:
        for node, sort in self._sorts.items():
            has_symbols = sort in (self.words, self.categories) or any(isinstance(c, str) for c in sort.constants)
            if (
                sort.is_number
                and (has_symbols or sort.functors)
                and isinstance(node, tuple)
                and isinstance(node[0], str)
            ):
                names = " and ".join(subject.name for subject in self.subjects)
                raise DeduceError(
                    f"{names} cannot take the same input: argument {node[2] + 1} of {node[1][0]} holds numbers in one "
                    "and symbols in the other"
                )


def _sum_of_constants(clause: Clause, test: Test) -> int:
    constants = (clause.slots[slot].constant for slot in test.slots)
    return 0 if only_matches(test) else sum(abs(constant) for constant in constants if isinstance(constant, int))


def _require_same_inputs(subjects: Sequence[Subject]) -> None:
    def directive(subject: Subject, key: Key) -> str:
        if key not in subject.arrays:
            return "facts"
        return "index" if subject.plan.arrays[subject.arrays[key]].is_index else "array"

    def declared(subject: Subject) -> str:
        lines = sorted(
            f"%{directive(subject, key)} {key[0]}/{key[1] - (directive(subject, key) == 'index')}"
            for key in subject.supplied
        )
        return ", ".join(lines) or "no facts or arrays"

    first, last = subjects[0], subjects[-1]
    if declared(first) != declared(last):
        cause = f"the first declares {declared(first)}, and the second {declared(last)}"
    elif {first.sequences, last.sequences} == {1, 2}:
        cause = "one reads two sequences, through final(N, M), and the other reads one"
    else:
        return
    raise DeduceError(f"{first.name} and {last.name} cannot take the same input: {cause}")
