"""Which of the labels of one span lie over which, in the likely parses."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import repeat

import numpy as np

from deduce.forest.counts import used_items
from deduce.forest.marginals import placed
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.support.grouping import distinct_rows

Span = tuple[int, int]

_LEAST_SHARE = 1e-3  # of a node's weight, for a proof to be followed


class Nesting:
    """Where several items have one label and span, the likeliest stands for them all."""

    def __init__(self, reader: Reader, spans: set[Span]) -> None:
        self._reader, self._steps = reader, cache(partial(_steps_down, reader))
        self._nodes: dict[tuple[str, Span], Node] = {}
        self._posteriors: dict[Node, float] = {}
        for posterior, _, node, name, span in sorted(_likeliest_nodes_over(spans, reader)):
            self._nodes[name, span], self._posteriors[node] = node, posterior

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


def _likeliest_nodes_over(spans: set[Span], reader: Reader) -> Iterator[tuple[float, Item, Node, str, Span]]:
    """Yields a posterior, an item, a node, a name and a span, once for each name and span in each relation."""
    plan, is_wanted = reader.system.plan, np.zeros((reader.sentence.length + 1,) * 2, bool)
    is_wanted[tuple(zip(*spans, strict=True))] = True
    for relation in {pattern.relation for pattern in plan.trees}:
        nodes, columns, counts = used_items(reader, relation, is_wanted)
        starts, ends = np.sort([columns[column] for column in plan.relations[relation].positions], axis=0)
        names, counts = dict[str, int](), counts.round(12)
        numbers = np.broadcast_to(placed(reader, relation, columns, names).names, len(nodes))
        order = np.lexsort((*columns[::-1], counts))
        order = order[(is_wanted[starts, ends] & (numbers >= 0))[order]]
        # The likeliest comes last in that order, and so stands for the items with its name and span.
        chosen = order[distinct_rows(numbers[order], starts[order], ends[order])[0]]
        yield from zip(
            counts[chosen].tolist(),
            zip(repeat(relation), *(column[chosen].tolist() for column in columns)),
            nodes[chosen].tolist(),
            map(list(names).__getitem__, numbers[chosen].tolist()),
            zip(starts[chosen].tolist(), ends[chosen].tolist(), strict=True),
            strict=True,
        )


def _steps_down(reader: Reader, node: Node) -> list[tuple[Node, float]]:
    """The children with the node's own span, each with its proof's share of the node's weight."""
    span = reader.span(node)
    logs, proof, _ = reader.chart.proofs(node)
    shares = np.exp(np.asarray(logs, float) - np.logaddexp.reduce(logs, initial=-np.inf))
    likely = np.flatnonzero(shares >= _LEAST_SHARE).tolist()
    return [(c, float(shares[k])) for k in likely for c in proof(k).children if reader.span(c) == span]
