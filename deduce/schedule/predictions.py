"""Proves that side conditions on the sentence only save work, as Earley's predictions do.

On a lattice, one path can meet a side condition for an item that lies on another. That is harmless only if each proof
of the goal meets all its side conditions by itself. This is shown over labels, from the goal down: a point of a rule
is sure of what the item that starts there predicts, and the rule's last point of all that its head was sure of.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, reduce
from operator import or_

from deduce.provers.common.system import System
from deduce.rules.chains import Chain, Chains, Head, NotAChain
from deduce.rules.clauses import Item
from deduce.rules.inputs import POSITION
from deduce.rules.paths import clauses_of_goal
from deduce.schedule.labels import Instance, of_chains
from deduce.support.graphs import components

Grounding = list[tuple[Chain, list[Instance]]]


def rules_that_filter(system: System) -> list[str]:
    """The names of the rules whose side conditions on the sentence may take parses away."""
    plan = system.plan
    doubtful = [
        clause.name
        for clause in clauses_of_goal(plan)
        if any(p.relation != POSITION and not plan.relations[p.relation].static for p in clause.conditions)
    ]
    if not doubtful:
        return []
    try:
        grounding = of_chains(system)
    except NotAChain:
        return doubtful
    if not Chains.of(plan).ignores_unknown_words:  # the grounding has only the known ones
        return doubtful
    return sorted(set(_unmet(grounding, (plan.goal,))), key=doubtful.index)


def _unmet(grounding: Grounding, goal: Item) -> Iterator[str]:
    """What a label is sure of only shrinks, so a condition that fails once has failed."""
    predictions = _Predictions(grounding)
    proofs: dict[Item, list[tuple[Chain, Instance]]] = defaultdict(list)
    for chain, instances in grounding:
        for instance in instances:
            proofs[instance.head].append((chain, instance))
    sure_of, pending = {goal: 0}, {goal: None}
    while pending:
        head, _ = pending.popitem()
        for chain, instance in proofs[head]:
            labels = dict(zip(chain.atoms, instance.labels, strict=True))
            sure = predictions.at_points(chain, labels, sure_of[head])
            ends = [*chain.pins, *((atom, place + 1) for place, atom in enumerate(chain.spans))]
            for atom, point in ends:
                label = labels[atom]
                if atom >= len(chain.clause.factors):
                    if not sure[point] & predictions.bits.get(label, 0):
                        yield chain.clause.name
                elif (left := sure_of.get(label, -1) & sure[point]) != sure_of.get(label):
                    sure_of[label], pending[label] = left, None


class _Predictions:
    """What the rules of side conditions prove at a point. Each such item is a bit, and a set of them an integer."""

    def __init__(self, grounding: Grounding) -> None:
        self.bits: dict[Item, int] = {}
        heads: dict[Hashable, list[Item]] = defaultdict(list)
        self._across: dict[Item, list[tuple[Item | None, Item]]] = defaultdict(list)
        for chain, instances in grounding:
            for head, labels, _, _ in instances if _is_a_step(chain) else ():
                self.bits.setdefault(head, 1 << len(self.bits))
                if chain.spans:  # by a span: what it needs at its last point, and what it then proves at its first
                    self._across[labels[0]].append((labels[1] if chain.pins else None, head))
                else:
                    heads[labels[0] if labels else chain.clause.slots[chain.points[0]].constant].append(head)
        # All that follows at one point: from an item there, from its being position 0, or under None from nothing.
        self._following: dict[Hashable, int] = {}
        for group in components(list(heads), heads.__getitem__):
            found = (self._closure(head) for premise in group for head in heads[premise])
            self._following |= dict.fromkeys(group, reduce(or_, found, 0))
        self._before = cache(self._at_first_point)

    def at_points(self, chain: Chain, labels: dict[int, Item], at_last: int) -> list[int]:
        """What each point of a rule is sure of, given what its last point is sure of."""
        clause, following = chain.clause, self._following
        sure = [following.get(None, 0) | following.get(clause.slots[slot].constant, 0) for slot in chain.points]
        for atom, point in chain.pins:
            sure[point] |= following.get(labels[atom], 0) if atom < len(clause.factors) else 0
        sure[-1] |= at_last
        for place, atom in reversed(list(enumerate(chain.spans))):
            sure[place] |= self._before(labels[atom], sure[place + 1])
        return sure

    def _at_first_point(self, span: Item, at_last: int) -> int:
        heads = (head for need, head in self._across[span] if need is None or at_last & self.bits.get(need, 0))
        return reduce(or_, map(self._closure, heads), 0)

    def _closure(self, item: Item) -> int:
        return self.bits[item] | self._following.get(item, 0)


def _is_a_step(chain: Chain) -> bool:
    """Whether the rule passes a prediction on at one point, or across one span. Other rules are not relied on."""
    is_anywhere = all(chain.clause.slots[slot].constant is None for slot in chain.points)
    if not chain.is_boolean or chain.guards or len(chain.spans) > 1 or len(chain.pins) > 1:
        return False
    if chain.spans:
        return is_anywhere and chain.head is Head.AT_FIRST and all(point == 1 for _, point in chain.pins)
    return is_anywhere or not chain.pins
