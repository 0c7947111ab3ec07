"""The derivation whose tree has the most expected correct nodes.

This is max-recall for rules whose nodes are not a grammar's constituents. Arcs, edits or tags that are each likely
need not fit together, so the choice is made among the proofs of the goal.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from deduce.errors import Unanswerable
from deduce.forest.counts import Column, Used, used_items
from deduce.forest.marginals import placed, tree_relations
from deduce.forest.mark_counts import marked_keys
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node, Proof
from deduce.support.clock import Deadline
from deduce.support.graphs import components
from deduce.support.grouping import distinct_rows

_UNITS = 10**9  # gains are whole numbers, so that sums tie in the same way for every prover


class Gains(NamedTuple):
    """A node that several lines mark comes once for each."""

    nodes: Column
    amounts: Column


def max_recall_children(reader: Reader, gains: Gains, deadline: Deadline) -> dict[Node, Sequence[Node]]:
    """The children of each node in the chosen proofs. Of two that tie, the heavier is taken."""

    @cache
    def proofs(node: Node) -> list[Proof]:
        deadline.check()
        logs, proof, _ = reader.chart.proofs(node)
        ranked = [(-round(float(log), 9), proof(number)) for number, log in enumerate(logs)]
        return [found for _, found in sorted(ranked, key=lambda pair: (pair[0], reader.content(pair[1])))]

    own: Counter[Node] = Counter()
    for node, amount in zip(gains.nodes.tolist(), gains.amounts.tolist(), strict=True):
        own[node] += amount
    totals: dict[Node, int] = {}
    chosen: dict[Node, Sequence[Node]] = {}

    def improve(node: Node) -> bool:
        before = totals.get(node, -1)
        for children in [proof.children for proof in proofs(node)] or [()]:
            if all(child in totals for child in children):
                total = own[node] + sum(totals[child] for child in children)
                if total > totals.get(node, -1):
                    totals[node], chosen[node] = total, children
        return totals.get(node, -1) > before

    for component in components([reader.chart.goal], lambda n: [c for proof in proofs(n) for c in proof.children]):
        members = (
            sorted(component, key=lambda node: reader.text(reader.chart.item(node))) if component[1:] else component
        )
        for _ in range(len(members) + 1):
            deadline.check()
            if not sum(map(improve, members)):
                break
        else:
            raise Unanswerable("max-recall has no best tree, since each turn of a cycle in the parses adds a node")
    return chosen


def gains_of(reader: Reader) -> Gains:
    """Says how much each node is expected to get right. With no tree nodes, it is the arcs and tags that count."""
    plan, names = reader.system.plan, dict[str, int]()
    parts: list[tuple[Used, list[Column]]] = []  # with columns that tell the keys apart. The first is -1 for no key
    for relation in tree_relations(plan):
        numbers, positions = placed(reader, relation, (used := used_items(reader, relation)).columns, names)
        parts.append((used, [numbers, np.array(len(positions)), *positions]))
    for mark in () if plan.trees else plan.marks:
        parts.append((used := used_items(reader, mark.relation), marked_keys(reader, mark, used, names)))
    if not parts:
        return Gains(np.zeros(0, int), np.zeros(0, int))

    nodes, counts = np.concatenate([used.nodes for used, _ in parts]), np.concatenate([u.counts for u, _ in parts])
    keys, first = np.zeros((max(len(columns) for _, columns in parts), len(nodes)), int), 0
    for used, columns in parts:
        for key, column in zip(keys, columns, strict=False):
            key[first : first + len(used.nodes)] = column
        first += len(used.nodes)
    _, groups = distinct_rows(*keys)
    marginals = np.where(keys[0] < 0, 0, np.bincount(groups, counts)[groups])
    return Gains(nodes, np.rint(marginals * _UNITS).astype(np.int64))
