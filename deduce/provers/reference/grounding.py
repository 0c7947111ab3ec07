"""Does the grammar's share of each join once, leaving only positions for each sentence.

A *label* is an item without its positions. Proving the program with its positions erased finds every
label that any sentence could have, and every *instance*: a way to fill a rule with labels.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from attrs import evolve, frozen

from deduce.errors import LimitError
from deduce.provers.common.store import Store
from deduce.provers.common.system import System
from deduce.provers.common.terms import Terms
from deduce.provers.reference.deduction import Deduction, OverBudget
from deduce.rules.chains import Chain, Chains, NotAChain
from deduce.rules.clauses import Clause, Item, Pattern, Relation
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.rules.plan import Stratum
from deduce.search.policy import Policy
from deduce.search.priorities import Ranking

# Grounding is given up once it is plainly more than linear in the grammar, as with lexicalised items.
_STEPS, _STEPS_FOR_A_FACT = 500_000, 100


class Instance(NamedTuple):
    head: Item
    labels: tuple[Item, ...]  # of the chain's atoms
    factors: tuple[Item, ...]  # the clause's, without their positions


@frozen
class Grounding:
    chains: Chains
    words: list[Item]
    instances: list[list[Instance]]  # for each chain
    terms: Terms


_GROUNDINGS: WeakKeyDictionary[System, Grounding] = WeakKeyDictionary()


def grounding_of(system: System) -> Grounding:
    """Raises NotAChain if the rules are not chains, or their labels are too many."""
    if system not in _GROUNDINGS:
        _GROUNDINGS[system] = _ground(system, Chains.of(system.plan))
    return _GROUNDINGS[system]


def _ground(system: System, chains: Chains) -> Grounding:
    relations = system.plan.relations
    inputs = Store()
    for code in system.word_codes.values():
        inputs.add((WORD, code), 0.0)
    inputs.add((POSITION,), 0.0)
    inputs.add((FINAL,), 0.0)
    # To the join planner these are all tables of facts, however the sentence's own are indexed.
    derived = system.plan.dynamic.derived
    erased = [
        Relation("start" if r.name == "start" else "", len(r.labels), static=number not in derived)
        for number, r in enumerate(relations)
    ]
    stratum = Stratum.of([_erase(chain, relations) for chain in chains.chains], erased)
    stores = [system.facts if relation.static else inputs for relation in relations]
    terms = Terms(system.terms)
    deduction = Deduction(
        stratum, erased, stores, system.constants, terms, Policy(), Ranking(Policy(), erased, system.symbols, 0)
    )
    try:
        deduction.run(budget=_STEPS + _STEPS_FOR_A_FACT * len(system.facts.scores))
    except (OverBudget, LimitError):
        raise NotAChain("its items have too many labels to list") from None

    by_number = {chain.clause.number: chain for chain in chains.chains}
    instances: dict[int, dict[Instance, None]] = {number: {} for number in by_number}
    for head in sorted(deduction.chart.scores):
        for number, body in deduction.proofs(head):
            chain = by_number[number]
            # Facts in a side condition are left out, so that however many there are they count once.
            labels, factors = tuple([body[atom] for atom in chain.atoms]), body[: len(chain.clause.factors)]
            instances[number][Instance(head, labels, factors)] = None
    return Grounding(chains, inputs.items(WORD), [list(found) for found in instances.values()], terms)


def _erase(chain: Chain, relations: Sequence[Relation]) -> Clause:
    def erased(pattern: Pattern) -> Pattern:
        return Pattern(pattern.relation, tuple(pattern.slots[c] for c in relations[pattern.relation].labels))

    clause = chain.clause
    return evolve(
        clause,
        head=erased(clause.head),
        factors=tuple(map(erased, clause.body)),
        conditions=(),
        tests=tuple(test for test in clause.tests if test not in chain.guards),
    )
