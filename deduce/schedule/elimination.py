"""Finds an order in which to eliminate a cycle's labels, and the entries that Gaussian elimination then has."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deduce.schedule.equations import NoSweep

LARGEST_DENSE = 1024  # labels that all reach one another directly, once the sparse ones are eliminated
_MOST_WORK = 5_000_000  # in looking for those that are sparse
_DENSE_SHARE = 0.25  # of the remaining matrix, which a pivot may change and still count as sparse


class Elimination(NamedTuple):
    order: list[int]
    entries: NDArray[np.int32]  # each off the diagonal, by the places of its source and its head in that order


def elimination_of(labels: Sequence[int], edges: Iterable[tuple[int, int]]) -> Elimination:
    """Takes the label that changes the fewest entries next (Markowitz 1957). Raises NoSweep if too many are dense."""
    heads: dict[int, set[int]] = {label: set() for label in labels}
    sources: dict[int, set[int]] = {label: set() for label in labels}
    for source, head in edges:
        if source != head:
            heads[source].add(head)
            sources[head].add(source)

    def cost(label: int) -> int:
        return len(heads[label]) * len(sources[label])

    order, pairs, work = list[int](), list[tuple[int, int]](), 0
    heapq.heapify(waiting := [(cost(label), label) for label in labels])
    while waiting:
        known_cost, pivot = heapq.heappop(waiting)
        if pivot not in heads or known_cost != cost(pivot):
            continue
        if known_cost > _DENSE_SHARE * len(heads) ** 2 or (work := work + known_cost) > _MOST_WORK:
            break
        own_heads, own_sources = heads.pop(pivot), sources.pop(pivot)
        order.append(pivot)
        pairs += [*((pivot, head) for head in own_heads), *((source, pivot) for source in own_sources)]
        for source in own_sources:
            heads[source] |= own_heads
            heads[source] -= {pivot, source}
        for head in own_heads:
            sources[head] |= own_sources
            sources[head] -= {pivot, head}
        for label in own_heads | own_sources:
            heapq.heappush(waiting, (cost(label), label))
    if len(heads) > LARGEST_DENSE:
        raise NoSweep(f"{len(labels):,} labels form one dense cycle over a single span")

    dense = len(order) + np.argwhere(~np.eye(len(heads), dtype=bool))
    places = {label: place for place, label in enumerate([*order, *heads])}
    sparse = np.array([(places[source], places[head]) for source, head in pairs], int).reshape(-1, 2)
    return Elimination(list(places), np.concatenate([sparse, dense]).astype(np.int32))
