"""Which words may stand just before and just after an item with each label, in any proof of the goal.

This is one word of lookahead, and one of lookbehind, for any rules whose items lie end to end. An item that has other
neighbours is in no proof, so the agenda may leave it out. Lists then take linear time, whichever way they recur.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from deduce.estimates.grounding import grounding_of
from deduce.provers.common.system import System
from deduce.rules.chains import Chains, NotAChain
from deduce.rules.clauses import Item
from deduce.rules.inputs import WORD
from deduce.schedule.predictions import rules_that_filter
from deduce.support import clock
from deduce.support.graphs import components

EDGE = 1  # the bit for the start of the input, and for its end


class Neighbours(NamedTuple):
    """A set of words is an integer, with a bit for each."""

    bits: dict[int, int]  # by a word's code: the place of its own
    sets: dict[Item, tuple[int, int]]  # by the label of a weighted item: the words before it, and those after


class Rule(NamedTuple):
    head: Item
    children: tuple[Item, ...]


def neighbours_of(system: System) -> Neighbours | None:
    """Is None unless the goal covers the input, and no item outside its proofs can have a say in them."""
    try:
        if not Chains.of(system.plan).ignores_unknown_words or rules_that_filter(system):
            return None
        rules = _rules_of(system)
    except NotAChain:
        return None
    bits = {code: place for place, code in enumerate(system.word_codes.values(), EDGE.bit_length())}
    goal, empty = (system.plan.goal,), _may_be_empty(rules)
    after = _following(rules, goal, bits, empty)
    before = _following([rule._replace(children=rule.children[::-1]) for rule in rules], goal, bits, empty)
    return Neighbours(bits, {rule.head: (before[rule.head], after[rule.head]) for rule in rules if rule.head != goal})


def _rules_of(system: System) -> list[Rule]:
    labels, _, _, clauses = grounding_of(system)
    pairs = (pair for own in clauses for pair in zip(own.heads.tolist(), own.children.tolist(), strict=True))
    return [Rule(labels[head], tuple([labels[child] for child in children])) for head, children in pairs]


def _may_be_empty(rules: list[Rule]) -> set[Item]:
    waiting, users = [len(rule.children) for rule in rules], defaultdict(list)
    for number, rule in enumerate(rules):
        for child in rule.children:
            users[child].append(number)
    empty, pending = set(), [rule.head for rule in rules if not rule.children]
    while pending:
        if (label := pending.pop()) not in empty:
            empty.add(label)
            for number in users[label]:
                waiting[number] -= 1
                if not waiting[number]:
                    pending.append(rules[number].head)
    return empty


def _following(rules: list[Rule], goal: Item, bits: Mapping[int, int], empty: set[Item]) -> dict[Item, int]:
    """Gives what is known as FOLLOW, from the first words of each label."""
    starts: dict[Item, list[Item]] = defaultdict(list)
    for head, children in rules:
        for child in children:
            starts[head].append(child)
            if child not in empty:
                break
    firsts = _gathered({(WORD, code): 1 << place for code, place in bits.items()}, starts)
    direct, parents = defaultdict(int, {goal: EDGE}), defaultdict(list)
    for head, children in rules:
        later, is_last = 0, True
        for child in reversed(children):
            direct[child] |= later
            if is_last:
                parents[child].append(head)
            later = firsts[child] | later if child in empty else firsts[child]
            is_last &= child in empty
    return _gathered(direct, parents)


def _gathered(own: Mapping[Item, int], sources: dict[Item, list[Item]]) -> dict[Item, int]:
    """Gives each label its own set, with those of all that it can reach."""
    sets: dict[Item, int] = defaultdict(int, own)
    for group in components(list(sources), lambda label: sources.get(label, ())):
        clock.check()
        union = reduce(or_, (sets[other] for label in group for other in (label, *sources.get(label, ()))))
        sets.update(dict.fromkeys(group, union))
    return sets
