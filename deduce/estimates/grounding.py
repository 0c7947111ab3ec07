"""The weighted instances of a program's rules, as columns. Side conditions are dropped, which only adds proofs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from deduce.provers.common.system import System
from deduce.provers.compiled.columns import cells_of, fact_cells
from deduce.rules.chains import Chain, Chains, Head, NotAChain
from deduce.rules.clauses import Item, Pattern, Relation
from deduce.rules.inputs import FINAL, POSITION
from deduce.schedule.labels import of_chains
from deduce.support.grouping import distinct_rows

Array = Any


class Instances(NamedTuple):
    """Those of one clause. The children are its words and weighted items, in the order of their spans."""

    chain: Chain
    heads: Array
    children: Array  # [instance, k]
    facts: Array  # [instance, k]: their numbers, from 1
    scores: Array


class Grounding(NamedTuple):
    """Labels are known by their numbers. A word is a label too."""

    labels: list[Item]
    relations: Array  # by label
    goal: int
    clauses: list[Instances]  # those that have any


class _Listed(NamedTuple):
    chain: Chain
    labels: list[Array]  # of the heads and then of each child: [instance, place], padded with zeros
    facts: Array


_GROUNDINGS: WeakKeyDictionary[System, Grounding] = WeakKeyDictionary()


def grounding_of(system: System) -> Grounding:
    """Raises NotAChain unless the rules join spans end to end, and the goal covers the whole sentence."""
    if system not in _GROUNDINGS:
        _GROUNDINGS[system] = _grounded(system)
    return _GROUNDINGS[system]


def _grounded(system: System) -> Grounding:
    plan, chains = system.plan, Chains.of(system.plan)
    for chain in chains.chains:
        if chain.head is Head.NOWHERE:
            _require_whole_sentence(chain.mirrored() if chains.mirrored else chain)
    width = 1 + max(len(relation.labels) for relation in plan.relations if not relation.static)
    is_tabled = all(_sole_table(chain, plan.relations) for chain in chains.chains)
    listed = list(_from_facts(system, chains.chains, width) if is_tabled else _by_proving(system, width))
    cells = np.concatenate([cells_of([(plan.goal,)], width), *(column for own in listed for column in own.labels)])
    firsts, numbers = distinct_rows(*cells.T)
    labels = [tuple(row[: 1 + len(plan.relations[row[0]].labels)]) for row in cells[firsts].tolist()]
    scores, clauses, done = np.array([0.0, *system.facts.scores.values()]), [], 1
    for chain, columns, facts in listed:
        own = numbers[done : (done := done + len(columns) * len(facts))].reshape(len(columns), -1)
        clauses.append(Instances(chain, own[0], own[1:].T, facts, scores[facts].sum(axis=1)))
    return Grounding(labels, cells[firsts, 0], int(numbers[0]), clauses)


def _require_whole_sentence(chain: Chain) -> None:
    ends = [point for atom, point in chain.pins if chain.clause.body[atom].relation == FINAL]
    if chain.clause.slots[chain.points[0]].constant != 0 or len(chain.spans) not in ends:
        raise NotAChain(f"{chain.clause.name} does not span the input from 0 to its final position")


def _children(chain: Chain) -> list[int]:
    """Gives their places among the chain's atoms. The plan has put the factors in the order of their spans."""
    return [k for k in chain.factors if chain.clause.body[chain.atoms[k]].relation not in (POSITION, FINAL)]


def _patterns(chain: Chain) -> list[Pattern]:
    return [chain.clause.head, *(chain.clause.body[chain.atoms[k]] for k in _children(chain))]


def _sole_table(chain: Chain, relations: Sequence[Relation]) -> Pattern | None:
    """Finds the one factor whose facts are a clause's instances, since it has all the labels and nothing tests them."""
    clause = chain.clause
    tables = [pattern for pattern in clause.factors if relations[pattern.relation].static]
    if len(tables) != 1 or clause.conditions or clause.tests or clause.negations or clause.structures:
        return None
    slots = tables[0].slots
    labels = {pattern.slots[column] for pattern in _patterns(chain) for column in relations[pattern.relation].labels}
    are_free = len(set(slots)) == len(slots) and all(clause.slots[slot].constant is None for slot in slots)
    return tables[0] if are_free and labels.issubset(slots) else None


def _from_facts(system: System, chains: Sequence[Chain], width: int) -> Iterator[_Listed]:
    cells, relations = fact_cells(system), system.plan.relations
    for chain in chains:
        table = _sole_table(chain, relations)
        assert table
        facts, labels = np.flatnonzero(cells[:, 0] == table.relation), []
        for pattern in _patterns(chain):
            labels.append(own := np.zeros((len(facts), width), np.int32))
            own[:, 0] = pattern.relation
            for place, column in enumerate(relations[pattern.relation].labels, 1):
                own[:, place] = cells[facts, 1 + table.slots.index(pattern.slots[column])]
        if len(facts):
            yield _Listed(chain, labels, 1 + facts[:, None])


def _by_proving(system: System, width: int) -> Iterator[_Listed]:
    for chain, instances in of_chains(system):
        if instances and not chain.is_boolean:
            columns = [
                [one.head for one in instances],
                *([one.labels[k] for one in instances] for k in _children(chain)),
            ]
            facts = np.array([list(map(system.number_of, one.facts)) for one in instances], np.int64)
            yield _Listed(chain, [cells_of(column, width) for column in columns], facts)
