"""The derivation whose tree has the most expected correct nodes.

This is max-recall for rules whose nodes are not a grammar's constituents. Arcs, edits or tags that are each likely
need not fit together, so the choice is made among the proofs of the goal.
"""

from collections.abc import Sequence
from functools import cache

from deduce.errors import Unanswerable
from deduce.forest.marginals import marginals_of, placed_nodes
from deduce.forest.mark_counts import expected_right
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node, Proof
from deduce.support.clock import Deadline
from deduce.support.graphs import components

_UNITS = 10**9  # gains are whole numbers, so that sums tie in the same way for every prover


def max_recall_children(reader: Reader, gains: dict[Node, int], deadline: Deadline) -> dict[Node, Sequence[Node]]:
    """The children of each node in the chosen proofs. Of two that tie, the heavier is taken."""

    @cache
    def proofs(node: Node) -> list[Proof]:
        deadline.check()
        logs, proof, _ = reader.chart.proofs(node)
        ranked = [(-round(float(log), 9), proof(number)) for number, log in enumerate(logs)]
        return [found for _, found in sorted(ranked, key=lambda pair: (pair[0], reader.content(pair[1])))]

    totals: dict[Node, int] = {}
    chosen: dict[Node, Sequence[Node]] = {}

    def improve(node: Node) -> bool:
        before = totals.get(node, -1)
        for children in [proof.children for proof in proofs(node)] or [()]:
            if all(child in totals for child in children):
                total = gains.get(node, 0) + sum(totals[child] for child in children)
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


def gains_of(reader: Reader) -> dict[Node, int]:
    """Says how much each node is expected to get right. With no tree nodes, it is the arcs and tags that count."""
    if reader.system.plan.trees:
        marginals = marginals_of(reader)
        gains = {node: marginals[key] for node, (key, _) in placed_nodes(reader).items()}
    else:
        gains = expected_right(reader)
    return {node: round(gain * _UNITS) for node, gain in gains.items()}
