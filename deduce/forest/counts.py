"""Expectations under the posterior: how often each fact and each of the grammar's rules is used."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.semirings import INSIDE
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs

if TYPE_CHECKING:
    from numpy.typing import NDArray


def all_fact_counts(reader: Reader) -> dict[Item, float]:
    """Counts the facts, and what the rules proved from the grammar alone, which passes its count down."""
    static, values = reader.system.static, reader.system.values(INSIDE)
    counts = dict(reader.outside.fact_counts())
    pending = [item for item, count in counts.items() if item in static.chart.scores and count]
    if not pending:
        return counts
    uses: dict[Item, list[tuple[float, list[Item]]]] = {item: [(math.log(counts[item]), [])] for item in pending}
    while pending:
        item = pending.pop()
        for _, factors in static.proofs(item):
            share = sum(values[factor] for factor in factors) - values[item]
            for factor in factors:
                if factor not in uses and factor in static.chart.scores:
                    pending.append(factor)
                uses.setdefault(factor, []).append((share, [item]))
    for item, log in sum_proofs(list(uses), uses.__getitem__, ROUGH_INSIDE).items():
        counts[item] = math.exp(log) + (0.0 if item in static.chart.scores else counts.get(item, 0.0))
    return counts


def rule_counts(reader: Reader) -> dict[int, float]:
    """By the rule's number in the grammar."""
    totals: dict[int, float] = {}
    for fact, count in all_fact_counts(reader).items():
        if count and (number := reader.system.rule_numbers.get(fact)) is not None:
            totals[number] = totals.get(number, 0.0) + count
    return totals


def node_counts(reader: Reader, nodes: Sequence[Node]) -> dict[Node, float]:
    """Counts those of the nodes that are in a proof of the goal."""
    chart = reader.chart
    used = {node: log for node, log in zip(nodes, reader.outside.logs(nodes), strict=True) if log > -math.inf}
    total, insides = chart.values([chart.goal])[0], chart.values(list(used))
    return {node: math.exp(used[node] + inside - total) for node, inside in zip(used, insides, strict=True)}


def uses_of(reader: Reader, relation: int) -> "tuple[list[NDArray[Any]], NDArray[Any]]":
    """Does that for all of a relation's items, and gives a column for each argument and one of the counts."""
    import numpy as np  # it is slow to import

    chart, arity = reader.chart, reader.system.plan.relations[relation].arity
    if chart.compiled is not None:
        return cast(Any, reader.outside).uses_of(relation)  # type: ignore[no-any-return]
    counts = node_counts(reader, list(chart.nodes(relation)))
    items = np.array(list(map(chart.item, counts)), int).reshape(-1, 1 + arity)
    return list(items.T[1:]), np.array(list(counts.values()), float)


def fact_counts(reader: Reader) -> dict[str, float]:
    """Counts the facts that files write and the entries of arrays, by their text."""
    plan, chart = reader.system.plan, reader.chart
    counts = {fact: n for fact, n in all_fact_counts(reader).items() if fact[0] in plan.relations_of_facts}
    if entries := [node for relation in plan.arrays for node in chart.nodes(relation)]:
        counts |= {chart.item(node): count for node, count in node_counts(reader, entries).items()}
    return {reader.text(fact): counts[fact] for fact in sorted(counts) if counts[fact]}
