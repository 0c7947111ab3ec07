"""Makes an input backwards: draws a proof from a skeleton, and supplies just the words and facts that it needs.

Labels are unified down the proof, and each one that is still unknown gets a new name. So the input is the most
general one for that proof: two labels are alike only where the rules make them so.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deduce.rules.clauses import Clause, Item, Pattern, Text, WrittenTerm
from deduce.rules.inputs import WORD
from deduce.verification.closure import Step
from deduce.verification.inputs.model import Fact, Input, Term, Value
from deduce.verification.inputs.skeleton import Skeleton, Use
from deduce.verification.inputs.sorts import Sort, only_matches
from deduce.verification.inputs.unification import Bindings, Compound, Partial, Unknown
from deduce.verification.inputs.values import Namer, fits, weight

_ANY_WORD: Item = (WORD,)
_Ban = tuple[int, list[Partial | None]]  # what a `not` forbids: a relation, and its arguments or None for any
_TRIES_FOR_A_POSITION, _MOST_STEPS_TRIED, _MOST_CONDITIONS = 60, 40, 200


class _Need(NamedTuple):
    """An item that is still to be proved. One need at a time `leads` to the use that the proof must have."""

    item: Item
    arguments: tuple[Partial, ...]
    depth: int = 0
    leads: bool = False


class _Proof(NamedTuple):
    """A proof under way. Its side conditions wait until all else is proved."""

    needs: tuple[_Need, ...]
    conditions: tuple[_Need, ...] = ()
    facts: tuple[_Need, ...] = ()
    bans: Sequence[_Ban] = ()


class Planting:
    """One try at a proof that has the `target` in it.

    Unless it `is_general`, the target may lie under a side condition, and some facts under `not` may be supplied too.
    """

    def __init__(self, skeleton: Skeleton, target: Use, chance: random.Random, *, is_general: bool) -> None:
        self._skeleton, self._erased, self._subject = skeleton, skeleton.erased, skeleton.erased.subject
        self._target, self._distances = target, skeleton.distances(target[0])
        self._chance, self._is_general, self._bindings = chance, is_general, Bindings()
        self._defies = not is_general and chance.random() < 0.5
        self._words = [self._bindings.unknown() for _ in range(skeleton.lengths[0])]
        # Below this depth only steps that make progress are taken, so a cycle is left in the end.
        self._free_depth = chance.randint(1, 3 * max(skeleton.lengths) + 6)

    def input(self) -> Input | None:
        """Is None if no labels were found that fit."""
        root = self._chance.choice([item for item in self._skeleton.roots if item in self._distances])
        arguments = tuple(self._bindings.unknown() for _ in range(self._subject.plan.relations[root[0]].arity))
        proof = self._finished(_Proof((_Need(root, arguments, leads=True),)))
        if proof is None:
            return None
        facts = proof.facts
        for need in proof.conditions[:_MOST_CONDITIONS]:
            # A condition that can hold with no two labels made alike must not make them so.
            for rigid in self._bindings.made, 0:
                self._bindings.rigid = rigid
                if met := self._finished(_Proof((need,)), is_condition=True):
                    facts += met.facts
                    break
        return self._named(facts)

    def _finished(self, proof: _Proof, is_condition: bool = False) -> _Proof | None:
        mark, choices = self._bindings.mark, [iter([proof])]
        for _ in range(_TRIES_FOR_A_POSITION * (sum(self._skeleton.lengths) + 2)):
            if (found := next(choices[-1], None)) is None:
                choices.pop()
                if not choices:
                    break
            elif not found.needs:
                return found
            else:
                choices.append(self._advanced(found, is_condition))
        self._bindings.undo(mark)
        return None

    def _advanced(self, proof: _Proof, is_condition: bool) -> Iterator[_Proof]:
        """Yields each way to meet the first need, with the bindings as that way leaves them."""
        need, rest, bindings = proof.needs[0], proof._replace(needs=proof.needs[1:]), self._bindings
        mark, relation = bindings.mark, need.item[0]
        if relation in self._subject.stratum.derived:
            for step, leader in self._steps(need, is_condition):
                bindings.undo(mark)
                if applied := self._applied(need, step, leader, rest, is_condition):
                    yield applied
        elif relation in self._subject.key_of:
            if self._fits_index(need, rest.facts) and not self._is_banned([need], rest.bans):
                yield rest._replace(facts=(*rest.facts, need))
        elif (options := self._given(need.item)) is None:
            yield rest
        else:
            for option in self._chance.sample(options, len(options)):
                bindings.undo(mark)
                if all(map(bindings.unify, need.arguments, option)):
                    yield rest

    def _fits_index(self, need: _Need, facts: Sequence[_Need]) -> bool:
        """An index array has one entry at each place, so this unifies a new fact with any that is there."""
        if not self._erased.sorts.is_index(self._subject.key_of[need.item[0]]):
            return True
        resolved, place = self._bindings.resolved, list(map(self._bindings.resolved, need.arguments[:-1]))
        others = (f for f in facts if f.item[0] == need.item[0] and list(map(resolved, f.arguments[:-1])) == place)
        return all(self._bindings.unify(other.arguments[-1], need.arguments[-1]) for other in others)

    def _given(self, item: Item) -> list[tuple[Partial, ...]] | None:
        """Lists the words or the file's own facts that an item may be. Any other input has only numbers."""
        if item[0] == WORD:
            return [(word,) for word in (self._words if item == _ANY_WORD else [self._words[item[1]]])]
        return [tuple(map(self._constant, fact.arguments)) for fact in self._erased.written.get(item, ())] or None

    def _steps(self, need: _Need, is_condition: bool) -> Iterator[tuple[Step, int | None]]:
        """Yields steps in a random order, each with the place of the child that leads on to the target."""
        steps, age, distances = self._skeleton.steps[need.item], self._skeleton.age, self._distances
        is_free = need.depth < self._free_depth
        if need.leads and need.item == self._target[0]:
            yield self._target[1], None
            return
        tried = 0
        for step in self._chance.sample(steps, len(steps)):
            if need.leads:
                bound = len(distances) if is_free else distances[need.item]
                children = step[1][: len(self._subject.clauses[step[0]].factors)] if self._is_general else step[1]
                places = [place for place, child in enumerate(children) if distances.get(child, bound) < bound]
                if not places:
                    continue
                yield step, self._chance.choice(places)
            elif (is_free and not is_condition) or all(age.get(child, -1) < age[need.item] for child in step[1]):
                yield step, None
            else:
                continue
            if (tried := tried + 1) == _MOST_STEPS_TRIED:
                return

    def _applied(self, need: _Need, step: Step, leader: int | None, rest: _Proof, is_condition: bool) -> _Proof | None:
        clause, bindings = self._subject.clauses[step[0]], self._bindings
        atoms = dict(zip(self._erased.atoms[clause.number], step[1], strict=False))
        slots = self._slots(clause, [(clause.head, need.item), *((clause.body[a], atoms[a]) for a in atoms)])

        def arguments(pattern: Pattern) -> tuple[Partial, ...]:
            return tuple([slots[slot] for slot in pattern.slots])

        relations = self._subject.plan.relations
        pairs = list(zip(arguments(clause.head), need.arguments, strict=True))
        pairs += [
            (slots[s.slot], Compound(relations[s.pattern.relation].name, arguments(s.pattern)))
            for s in clause.structures
        ]
        pairs += [(slots[t.slots[0]], slots[t.slots[1]]) for t in clause.tests if only_matches(t) and t.operator == "="]
        if not all(bindings.unify(*pair) for pair in pairs):
            return None
        leading = None if leader is None else self._erased.atoms[clause.number][leader]
        now, later = list[_Need](), list[_Need]()
        for atom, pattern in enumerate(clause.body):
            child = _Need(atoms.get(atom, _ANY_WORD), arguments(pattern), need.depth + 1, atom == leading)
            has_choices = atom not in atoms or pattern.relation in self._subject.stratum.derived
            waits = atom >= len(clause.factors) and has_choices and not child.leads and not is_condition
            (later if waits else now).append(child)
        now.sort(key=lambda child: (child.item[0] in self._subject.stratum.derived, not child.leads))
        bans = list(rest.bans)
        for pattern in clause.negations:
            if (relation := self._subject.relation_of(pattern)) not in self._subject.key_of:
                continue
            if self._defies and self._chance.random() < 0.3:
                now.append(_Need((relation,), arguments(pattern)))
            else:
                bans.append((relation, [None if clause.slots[s].is_wildcard else slots[s] for s in pattern.slots]))
        if self._is_banned(rest.facts, bans[len(rest.bans) :]):
            return None
        return _Proof((*now, *rest.needs), (*rest.conditions, *later), rest.facts, bans)

    def _is_banned(self, facts: Sequence[_Need], bans: Sequence[_Ban]) -> bool:
        resolved = self._bindings.resolved
        return any(
            all(b is None or resolved(b) == resolved(a) for a, b in zip(fact.arguments, banned, strict=True))
            for relation, banned in bans
            for fact in facts
            if fact.item[0] == relation
        )

    def _slots(self, clause: Clause, items: list[tuple[Pattern, Item]]) -> list[Partial]:
        slots = [self._bindings.unknown() if s.constant is None else self._constant(s.constant) for s in clause.slots]
        for pattern, item in items:
            for slot, number in zip(self._erased.pattern(pattern).slots, item[1:], strict=True):
                slots[slot] = number
        return slots

    def _constant(self, constant: int | Text | WrittenTerm) -> Partial:
        if isinstance(constant, WrittenTerm):
            functor = self._subject.plan.relations[constant.functor].name
            return Compound(functor, tuple(map(self._constant, constant.arguments)))
        return constant if isinstance(constant, int) else constant.text

    def _named(self, needs: tuple[_Need, ...]) -> Input | None:
        sorts, bindings, lengths = self._erased.sorts, self._bindings, self._skeleton.lengths
        namer, bindings.rigid = Namer(sorts), 0

        def value(sort: Sort, partial: Partial) -> Value:
            if isinstance(found := bindings.resolved(partial), Unknown):
                bindings.unify(
                    found, new := self._chance.randint(0, min(lengths)) if sort.is_counted else namer.fresh(sort)
                )
                return new
            if isinstance(found, Compound):
                inside = sorts.of_term((found.functor, len(found.arguments)))
                return Term(found.functor, tuple(map(value, inside, found.arguments)))
            return found

        words = tuple(value(sorts.words, word) for word in self._words if sorts.has_words)
        facts = {}
        for need in needs:
            key = self._subject.key_of[need.item[0]]
            arguments = tuple(map(value, sorts.of_fact(key), need.arguments))
            if all(fits(sorts, key, argument) for argument in arguments):
                facts[Fact(key[0], arguments)] = weight(self._chance)
        return Input(lengths, tuple(map(str, words)), facts) if all(isinstance(w, str) for w in words) else None
