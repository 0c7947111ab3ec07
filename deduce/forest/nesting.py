"""Which of the labels of one span lie over which, in the likely parses."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import compress

import numpy as np

from deduce.forest.counts import arguments_of, node_counts
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node

Span = tuple[int, int]

_LEAST_SHARE = 1e-3  # of a node's weight, for a proof to be followed


class Nesting:
    """Where several items have one label and span, the likeliest stands for them all."""

    def __init__(self, reader: Reader, spans: set[Span]) -> None:
        self._reader, self._steps = reader, cache(partial(_steps_down, reader))
        relations = {pattern.relation for pattern in reader.system.plan.trees}
        nodes = [node for relation in relations for node in _named_nodes_over(spans, relation, reader)]
        self._posteriors = {node: round(count, 12) for node, count in node_counts(reader, nodes).items()}
        ranked = sorted(self._posteriors, key=lambda node: (self._posteriors[node], reader.chart.item(node)))
        self._nodes = {(self._name(node), reader.span(node)): node for node in ranked}

    def is_lowest(self, name: str, span: Span) -> bool:
        """Whether it has no other label of the span under it, more often than not."""
        return round(sum(self._under(name, span, nearest=True).values()), 9) <= 0.5

    def upwards(self, names: list[str], span: Span) -> list[str]:
        """In order of how many of the others each is more often over than under."""
        if len(names) < 2:
            return names
        posterior = {name: self._posteriors[self._nodes[name, span]] for name in names}
        under = {name: self._under(name, span, nearest=False) for name in names}
        over = {(a, b): round(posterior[a] * under[a][b], 9) for a in names for b in names}
        wins = {a: sum(over[a, b] > over[b, a] for b in names) for a in names}
        return sorted(names, key=lambda name: (wins[name], not self.is_lowest(name, span), posterior[name]))

    def _under(self, name: str, span: Span, *, nearest: bool) -> dict[str | None, float]:
        """How likely each other label is to lie under this one. No item is followed twice, so cycles count once."""
        top = self._nodes[name, span]
        found: dict[str | None, float] = defaultdict(float)
        level, seen = {top: 1.0}, {top}
        while level:
            below: dict[Node, float] = defaultdict(float)
            for node, chance in level.items():
                for child, share in self._steps(node):
                    is_other = (label := self._name(child)) not in (None, name)
                    found[label] += chance * share * is_other
                    if child not in seen and not (nearest and is_other):
                        below[child] += chance * share
            level, seen = below, seen | below.keys()
        return found

    def _name(self, node: Node) -> str | None:
        return self._reader.name(self._reader.chart.label(node))


def _named_nodes_over(spans: set[Span], relation: int, reader: Reader) -> Iterator[Node]:
    nodes = list(reader.chart.nodes(relation, reader.name))
    columns = arguments_of(reader, nodes, relation)
    positions = np.array([columns[column] for column in reader.system.plan.relations[relation].positions])
    own_spans = zip(positions.min(axis=0).tolist(), positions.max(axis=0).tolist(), strict=True)
    return compress(nodes, map(spans.__contains__, own_spans))


def _steps_down(reader: Reader, node: Node) -> list[tuple[Node, float]]:
    """The children with the node's own span, each with its proof's share of the node's weight."""
    span = reader.span(node)
    logs, proof, _ = reader.chart.proofs(node)
    shares = np.exp(np.asarray(logs, float) - np.logaddexp.reduce(logs, initial=-np.inf))
    likely = np.flatnonzero(shares >= _LEAST_SHARE).tolist()
    return [(c, float(shares[k])) for k in likely for c in proof(k).children if reader.span(c) == span]
