"""The expected count of each tree node, by its label and its place in the input."""

from collections.abc import Mapping
from typing import Any, cast

from deduce.forest.counts import node_counts
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.rules.paths import stretches_of

# A label, then a start and an end; or, for a node that is no plain span, all its positions.
Marginals = Mapping[tuple[Any, ...], float]


def marginals_of(reader: Reader) -> Marginals:
    if reader.naming.is_in_order:  # every node is a span, and the prover may have them all in arrays
        return cast(Marginals, reader.outside.marginals(reader.name))
    totals: dict[tuple[Any, ...], float] = {}
    for key, posterior in placed_nodes(reader).values():
        totals[key] = totals.get(key, 0.0) + posterior
    return totals


def placed_nodes(reader: Reader) -> dict[Node, tuple[tuple[Any, ...], float]]:
    """The key among the marginals, and the expected count, of each tree node that is in a proof of the goal."""
    chart, plan = reader.chart, reader.system.plan
    stretches = stretches_of(plan)
    placed = {}
    for relation in sorted({pattern.relation for pattern in plan.trees} & plan.dynamic.derived):
        columns = plan.relations[relation].positions
        if stretches.get(relation) != [columns]:  # no span, so it has no start to put first
            columns = tuple(sorted(columns))
        for node, count in node_counts(reader, list(chart.nodes(relation, reader.name))).items():
            positions = [chart.item(node)[1 + column] for column in columns] if len(columns) > 1 else reader.span(node)
            placed[node] = (reader.name(chart.label(node)), *positions), count
    return placed
