"""The derivation with the greatest product of its rules' posteriors (Petrov and Klein 2007).

A *rule* here is one step of a proof, with its positions and without its facts. Items that differ only in their
annotations count as one, so their rules' posteriors are summed, and the grammar need not derive the result.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from deduce.forest.reader import Reader
from deduce.model.symbols import FIRST_SYMBOL, FIRST_TERM
from deduce.provers.common.chart import Node
from deduce.readers.max_rule import LEAST_POSTERIOR, cost_of
from deduce.rules.clauses import Item
from deduce.support import clock
from deduce.support.graphs import reachable

_Rule = tuple[Item, int, tuple[Item, ...]]  # a head, a clause's number and the children


def max_rule_children(reader: Reader, codes: Sequence[int]) -> dict[Node, Sequence[Node]]:
    """Gives the children in the chosen proofs, with one node for all that count as one. `codes` is by symbol."""
    chart, derived = reader.chart, reader.system.plan.dynamic.derived
    nodes: dict[Item, Node] = {}

    def coarse(node: Node) -> Item:
        item = tuple(codes[c - FIRST_SYMBOL] if 0 <= c - FIRST_SYMBOL < len(codes) else c for c in chart.item(node))
        nodes.setdefault(item, node)
        return item

    posteriors: dict[_Rule, float] = defaultdict(float)
    total = chart.values([chart.goal])[0]

    def add_rules(node: Node) -> list[Node]:
        clock.check()
        if chart.item(node)[0] not in derived:
            return []
        (logs, proof, _), (outside,), below = chart.proofs(node), reader.outside.logs([node]), list[Node]()
        for number, log in enumerate(logs):
            if (posterior := math.exp(outside + log - total)) > LEAST_POSTERIOR:
                clause, children = proof(number)
                posteriors[coarse(node), clause, tuple(map(coarse, children))] += posterior
                below += children
        return below

    reachable([chart.goal], add_rules)
    chosen = _cheapest(reader, posteriors)
    return {node: [nodes[child] for child in chosen[item][2]] if item in chosen else () for item, node in nodes.items()}


def _cheapest(reader: Reader, posteriors: dict[_Rule, float]) -> dict[Item, _Rule]:
    """Of two rules that give the same cost, it takes the first by content."""

    def content(rule: _Rule) -> tuple[object, ...]:
        return rule[1], [[(c, "") if c < FIRST_TERM else (FIRST_TERM, reader.written(c)) for c in i] for i in rule[2]]

    derived = reader.system.plan.dynamic.derived
    rules, costs, chosen = sorted(posteriors, key=content), dict[Item, float](), dict[Item, _Rule]()

    def total(rule: _Rule) -> float:
        return cost_of(posteriors[rule]) + sum(costs.get(child, math.inf) for child in rule[2] if child[0] in derived)

    has_changed = True
    while has_changed:
        has_changed = False
        for rule in rules:
            clock.check()
            if (cost := total(rule)) < costs.get(rule[0], math.inf):
                costs[rule[0]], has_changed = cost, True
    for rule in rules:
        if total(rule) == costs.get(rule[0]):
            chosen.setdefault(rule[0], rule)
    return chosen
