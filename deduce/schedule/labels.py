"""Does the grammar's share of each join once, leaving only positions and words for each input.

A *label* is an item without its positions. Proving the program with its positions erased finds every label that any
input could have, and every *instance*: a way to fill a rule with labels.
"""

import copy
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from attrs import evolve, frozen

from deduce.errors import LimitError
from deduce.provers.common.store import Store
from deduce.provers.common.system import System
from deduce.provers.common.terms import Terms
from deduce.provers.reference.deduction import Deduction, OverBudget
from deduce.provers.reference.matching import instance
from deduce.rules.chains import Chain, Chains, NotAChain
from deduce.rules.clauses import Clause, Item, Pattern, Relation, Test, slots_in
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.rules.joins import Join
from deduce.rules.plan import Plan, Stratum
from deduce.schedule.axes import patterns_of
from deduce.schedule.equations import NoSweep
from deduce.search.policy import Policy
from deduce.search.priorities import Ranking
from deduce.support.graphs import components, reachable

# Listing is given up once it is plainly more than linear in the grammar, as with lexicalised items.
_STEPS, _STEPS_FOR_A_FACT = 500_000, 100


class Instance(NamedTuple):
    head: Item
    labels: tuple[Item, ...]  # of the labelled items in the body
    carried: tuple[int, ...]  # the codes that the input must match, such as a word's
    facts: tuple[Item, ...]  # those among the factors


@frozen
class Erasure:
    """How one clause divides into what is done once and what is left for each input."""

    clause: Clause
    erased: Clause  # its factors are the labelled items, then the clause's own facts, then all else that it needs
    labelled: tuple[int, ...]  # places in the clause's body
    left: tuple[int, ...]  # so are these
    negations: tuple[Pattern, ...]  # that are left
    tests: tuple[Test, ...]
    carried: tuple[int, ...]  # slots
    facts: int


@frozen
class Labels:
    erasures: tuple[Erasure, ...]
    instances: tuple[list[Instance], ...]  # for each
    terms: Terms
    needs_known_words: bool  # the labels hold words, and they are only those of the grammar


def labelled_relations(plan: Plan) -> set[int]:
    """Gives all that are derived, but for those that have no labels and are only tables of the input."""
    clauses = plan.dynamic.clauses

    def needs(relation: int) -> list[int]:
        used = (p.relation for c in clauses if c.head.relation == relation for p in (*c.body, *c.negations))
        return [other for other in used if other in derived]

    derived, labelled = plan.dynamic.derived, {plan.goal}
    for group in components(sorted(derived), needs):
        if plan.relations[group[0]].labels or not {*labelled, *group}.isdisjoint(needs(group[0])):
            labelled.update(group)
    return labelled


def with_witnesses_apart(system: System) -> System:
    """Gives a relation of its own to each side condition on the input that has a label or an item's position to itself.

    An instance is then one way to prove its head, however many witnesses the condition has.
    """
    plan, apart = system.plan, copy.copy(system)
    relations, clauses, apart.constants = list(plan.relations), [], dict(system.constants)
    labelled = labelled_relations(plan)
    for clause in plan.dynamic.clauses:
        for own in () if relations[clause.head.relation].boolean else list(witness_groups(clause)):
            conditions = tuple(pattern for pattern in clause.conditions if not own.isdisjoint(pattern.slots))
            negations = tuple(pattern for pattern in clause.negations if not own.isdisjoint(pattern.slots))
            tests = tuple(test for test in clause.tests if not own.isdisjoint(test.slots))
            kinds = {(p.relation in labelled, _is_fact(p, relations)) for p in (*conditions, *negations)}
            if (True, False) not in kinds and len(kinds) < 2:
                continue
            used = slots_in(*conditions, *negations, *tests) - own
            shared = sorted(s for s in used if clause.slots[s].constant is None and not clause.slots[s].is_wildcard)
            # The ends of a labelled item lie inside the input, so `position` can bind those that no condition does.
            ends = slots_in(*(p for p in (clause.head, *clause.factors) if p.relation in labelled))
            unbound = [s for s in shared if s in ends - slots_in(*conditions) and clause.slots[s].is_position]
            conditions += tuple(Pattern(POSITION, (slot,)) for slot in unbound)
            if clause.structures or not slots_in(*conditions).issuperset(shared):
                raise NoSweep(f"{clause.name} has a side condition that cannot be tested apart from its factors")
            head, number = Pattern(len(relations), tuple(shared)), max(apart.constants) + 1
            positions = tuple(column for column, slot in enumerate(shared) if clause.slots[slot].is_position)
            relations.append(Relation(f"%{clause.name}.if{number}", len(shared), positions, boolean=True))
            apart.constants[number] = system.constants[clause.number]
            clauses.append(Clause(number, clause.name, clause.slots, head, (), conditions, negations, tests))
            clause = evolve(
                clause,
                conditions=(*(p for p in clause.conditions if p not in conditions), head),
                negations=tuple(p for p in clause.negations if p not in negations),
                tests=tuple(test for test in clause.tests if test not in tests),
            )
        clauses.append(clause)
    if len(relations) == len(plan.relations):
        return system
    apart.plan = evolve(plan, relations=tuple(relations), dynamic=Stratum.of(clauses, relations))
    return apart


def witness_groups(clause: Clause) -> Iterator[set[int]]:
    """Yields the variables that only side conditions have, in groups that share a condition or a test."""
    settled = slots_in(clause.head, *clause.factors)
    settled = reachable(settled, lambda slot: [x for s in clause.structures if s.slot == slot for x in s.pattern.slots])
    own = {slot for slot in slots_in(*clause.conditions) - settled if clause.slots[slot].constant is None}
    parts = [*(pattern.slots for pattern in (*clause.conditions, *clause.negations)), *(t.slots for t in clause.tests)]
    return map(set, components(sorted(own), lambda slot: [x for p in parts if slot in p for x in p if x in own]))


class _InstanceSearch(Deduction):
    """Notes each proof as it is found. No label has a score, so all are popped as boolean items are."""

    found: dict[int, tuple[Erasure, set[Instance]]]  # by the clause's number

    def _push_heads(self, join: Join, trigger: Item = ()) -> None:
        erasure, found = self.found[join.clause.number]
        # Facts in a side condition are left out, so that however many there are they count once.
        items = len(erasure.labelled)
        kept = join.clause.factors[: items + erasure.facts]
        for values in self.matcher.solutions(join, trigger):
            head, body = instance(join.clause.head, values), tuple([instance(factor, values) for factor in kept])
            found.add(Instance(head, body[:items], tuple(map(values.__getitem__, erasure.carried)), body[items:]))
            if self.agenda.discover(head):
                self._booleans.append(head)


def listed(system: System, labelled: Collection[int]) -> Labels:
    """Raises NoSweep."""
    plan = system.plan
    erasures = [_erasure(c, plan.relations, labelled) for c in plan.dynamic.clauses if c.head.relation in labelled]
    inputs = Store()
    for label in *((WORD, code) for code in system.word_codes.values()), (POSITION,), (FINAL,):
        inputs.add(label, 0.0)
    # To the join planner these are all tables of facts, however the input's own are indexed.
    derived = plan.dynamic.derived.intersection(labelled)
    relations = [
        Relation(r.name, len(r.labels), static=number not in derived, is_input=r.is_input and r.name == "start")
        for number, r in enumerate(plan.relations)
    ]
    stratum, terms = Stratum.of([erasure.erased for erasure in erasures], relations), Terms(system.terms)
    stores = [system.facts if relation.static else inputs for relation in plan.relations]
    ranking = Ranking(Policy(), relations, system.symbols, 0)
    search = _InstanceSearch(stratum, relations, stores, system.constants, terms, Policy(), ranking)
    search.found = {erasure.clause.number: (erasure, set()) for erasure in erasures}
    try:
        search.run(budget=_STEPS + _STEPS_FOR_A_FACT * len(system.facts.scores))
    except (OverBudget, LimitError):
        raise NoSweep("its items have too many labels to list") from None
    needs_words = any(pattern.relation == WORD for erasure in erasures for pattern in erasure.erased.factors)
    return Labels(tuple(erasures), tuple(sorted(found) for _, found in search.found.values()), terms, needs_words)


_OF_CHAINS: WeakKeyDictionary[System, list[tuple[Chain, list[Instance]]]] = WeakKeyDictionary()


def of_chains(system: System) -> list[tuple[Chain, list[Instance]]]:
    """Lists instances that have a label for each of a chain's atoms, the input's too. Raises NotAChain."""
    if system not in _OF_CHAINS:
        chains, found = Chains.of(system.plan).chains, []
        try:
            labels = listed(system, {*system.plan.dynamic.derived, WORD, POSITION, FINAL})
        except NoSweep as cause:
            raise NotAChain(str(cause)) from None
        for chain, erasure, instances in zip(chains, labels.erasures, labels.instances, strict=True):
            order = list(map(erasure.labelled.index, chain.atoms))
            found.append((chain, [one._replace(labels=tuple([one.labels[k] for k in order])) for one in instances]))
        _OF_CHAINS[system] = found
    return _OF_CHAINS[system]


def _is_fact(pattern: Pattern, relations: Sequence[Relation]) -> bool:
    """Says whether a pattern is joined once for the grammar."""
    return relations[pattern.relation].static and not relations[pattern.relation].positions


def _erasure(clause: Clause, relations: Sequence[Relation], labelled: Collection[int]) -> Erasure:
    def erased(pattern: Pattern) -> Pattern:
        return Pattern(pattern.relation, tuple(pattern.slots[c] for c in relations[pattern.relation].labels))

    in_terms = {slot for structure in clause.structures for slot in (structure.slot, *structure.pattern.slots)}
    if any(clause.slots[slot].is_position for slot in in_terms):
        raise NoSweep(f"{clause.name} has a position inside a term")
    body, variables = clause.body, {k for k, slot in enumerate(clause.slots) if slot.constant is None}
    items = [place for place, pattern in enumerate(body) if pattern.relation in labelled]
    facts = [place for place, pattern in enumerate(body) if _is_fact(pattern, relations)]
    left = [place for place in range(len(body)) if place not in items + facts]
    factors = [erased(body[place]) for place in items + facts]
    negations = [pattern for pattern in clause.negations if _is_fact(pattern, relations)]
    once = (slots_in(erased(clause.head), *factors, *negations) | in_terms) & variables
    tests = [test for test in clause.tests if variables.intersection(test.slots) <= once]
    # A word that no fact names may be any of the grammar's.
    bound = slots_in(*factors) | {slot for slot in once if clause.slots[slot].is_wildcard}
    factors += [erased(body[k]) for k in left if body[k].relation == WORD and body[k].slots[0] in once - bound]
    whole = evolve(clause, head=erased(clause.head), factors=tuple(factors), conditions=())
    whole = evolve(whole, negations=tuple(negations), tests=tuple(tests))
    if not _all_bound(whole, once):
        raise NoSweep(f"{clause.name} takes a label from an array, a position or a fact with positions")
    other_negations = tuple(pattern for pattern in clause.negations if pattern not in negations)
    other_tests = tuple(test for test in clause.tests if test not in tests)
    carried = sorted(once & slots_in(*(body[place] for place in left), *other_negations, *other_tests))
    if not relations[clause.head.relation].boolean and any(
        not own.isdisjoint(carried) for own in witness_groups(clause)
    ):
        # There would be an instance, and so a proof, for each witness.
        raise NoSweep(f"{clause.name} has a side condition that cannot be tested apart from its factors")
    if not slots_in(whole.head, *whole.factors).issuperset(carried):
        raise NoSweep(f"{clause.name} matches the input against a part of a term")
    weighted = sum(place < len(clause.factors) for place in facts)
    return Erasure(clause, whole, tuple(items), tuple(left), other_negations, other_tests, tuple(carried), weighted)


def _all_bound(clause: Clause, variables: set[int]) -> bool:
    bound = slots_in(*clause.factors) | {
        k for k, s in enumerate(clause.slots) if s.constant is not None or s.is_wildcard
    }
    for _ in range(len(clause.slots)):
        for structure in clause.structures:
            if structure.slot in bound or bound.issuperset(structure.pattern.slots):
                bound |= {structure.slot, *structure.pattern.slots}
        for test in clause.tests:
            if test.operator == "=" and len(set(test.slots) - bound) == 1:
                bound.update(test.slots)
    return bound >= variables


def joins_spans(plan: Plan) -> bool:
    """Says whether some rule joins two labelled items that each have a start and an end."""

    def is_span(pattern: Pattern) -> bool:
        relation = plan.relations[pattern.relation]
        return pattern.relation in plan.dynamic.derived and len(relation.positions) == 2 and bool(relation.labels)

    return any(sum(map(is_span, patterns_of(clause)[1:])) > 1 for clause in plan.dynamic.clauses)
