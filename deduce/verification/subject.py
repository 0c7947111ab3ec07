"""A rule file under test, and what it takes from outside."""

import shlex
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve

from deduce.rules.clauses import Clause, Pattern
from deduce.rules.inputs import FINAL, POSITION, SECOND_POSITION, SENTENCE_INPUTS, WORD
from deduce.rules.plan import Plan, Stratum
from deduce.rules.rule_file import Rules
from deduce.support.files import PathName

if TYPE_CHECKING:
    from deduce.schedule.bounds import Bounds

Key = tuple[str, int]  # the name of a relation or a functor, and its arity


class Subject:
    """`supplied` numbers each declared relation and array. One that the goal does not need has no number."""

    def __init__(self, rules: PathName | Rules, query: str | None = None, *, takes_facts: bool = True) -> None:
        read = Rules.of(rules)
        self.name, self.query, text = read.file, query, read.text
        self.flags = "".join(f" --param {shlex.quote('='.join(pair))}" for pair in read.params)
        self.plan = Plan.load(read, (), query)
        program = read.program()
        names = {(a.relation, len(a.arguments)): a.relation for a in program.declared if takes_facts}
        # A prover reads facts only from a relation that no rule defines, so any other is fed from a new one.
        derived = {(r.head.relation, len(r.head.arguments)) for r in program.rules if not r.is_fact}
        for name, arity in sorted(derived.intersection(names)):
            names[name, arity] = f"{name}_as_given"
            arguments = f"({', '.join(f'X{column}' for column in range(arity))})" * bool(arity)
            text += f"\n%facts {name}_as_given{arguments}\n{name}_as_given: {name}{arguments} += "
            text += f"{name}_as_given{arguments}.\n"
        self.plan = plan = Plan.load(evolve(read, text=text), (), query)
        self.clauses = {clause.number: clause for clause in plan.static.clauses + plan.dynamic.clauses}
        self.stratum = Stratum.of(list(self.clauses.values()), plan.relations)
        numbers = {(r.name, r.arity): number for number, r in enumerate(plan.relations) if not r.is_functor}
        self.arrays = {(array.name, plan.relations[number].arity): number for number, array in plan.arrays.items()}
        self.supplied = {key: numbers.get((name, key[1])) for key, name in names.items()} | self.arrays
        self.key_of = {number: key for key, number in self.supplied.items() if number is not None}
        self.functors = {(r.name, r.arity): number for number, r in enumerate(plan.relations) if r.is_functor}
        self.bounds: dict[Hashable, Bounds] = {}  # by the facts for which they were found

    @cached_property
    def read(self) -> set[int]:
        """The relations in the bodies of its rules."""
        patterns = (pattern for clause in self.clauses.values() for pattern in (*clause.body, *clause.negations))
        return {self.relation_of(pattern) for pattern in patterns}

    @cached_property
    def grammar_relations(self) -> set[str]:
        relations = [self.plan.relations[number] for number in self.read]
        return {relation.name for relation in relations if relation.is_input} - SENTENCE_INPUTS.keys()

    @cached_property
    def sequences(self) -> int:
        """How many lengths its input has: none, where it reads only facts."""
        relations = self.plan.relations
        if relations[FINAL].arity == 2:
            return 2
        return int(any(n in (WORD, POSITION, FINAL) or relations[n].name == SECOND_POSITION for n in self.read))

    @cached_property
    def has_default(self) -> bool:
        """Whether some rule is for the case in which a declared relation has no facts at all."""
        return any(
            self.relation_of(pattern) in self.key_of and all(clause.slots[slot].is_wildcard for slot in pattern.slots)
            for clause in self.clauses.values()
            for pattern in clause.negations
        )

    @cached_property
    def tree_lines(self) -> set[tuple[object, ...]]:
        """Two files show the same nodes in their trees if these are equal."""
        return {
            (relation.name, relation.arity, tree.label, *[(c, getattr(v, "text", v)) for c, v in tree.required])
            for tree in self.plan.trees
            for relation in [self.plan.relations[tree.relation]]
        }

    def relation_of(self, pattern: Pattern) -> int:
        """Sees through the copy of a relation that `not` reads."""
        original = self.plan.relations[pattern.relation].written_of
        return pattern.relation if original is None else original

    def written_clauses(self) -> Iterator[Clause]:
        """Leaves out the parts that the planner splits off."""
        parts = {part for fold in self.plan.folds for part in fold.parts}
        return (clause for number, clause in self.clauses.items() if number not in parts)
