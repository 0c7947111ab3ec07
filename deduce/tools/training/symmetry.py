"""Finds hidden labels that start alike. If swapping two changes no weight, their counts are equal for ever."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Set
from decimal import Decimal

from deduce.errors import printable

Entry = tuple[Hashable, ...]  # a fact's relation and arguments, or a rule's category and body

_MOST_NAMED = 5
_ITSELF, _ANOTHER = object(), object()
_log = logging.getLogger("deduce")


def alike(weights: Mapping[Entry, Decimal], hidden: Set[Hashable]) -> list[Hashable]:
    """Returns some hidden labels of which any two can be swapped, or none."""
    uses: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry, weight in weights.items():
        for label in dict.fromkeys(part for part in entry if weight and part in hidden):
            uses[label].append(entry)

    def outline(label: Hashable) -> Hashable:
        """Labels that can be swapped have the same outline, so few pairs need be tried."""
        masked = (tuple(_ITSELF if p == label else _ANOTHER if p in hidden else p for p in e) for e in uses[label])
        return frozenset(Counter(zip(masked, map(weights.get, uses[label]), strict=True)).items())

    def can_swap(one: Hashable, other: Hashable) -> bool:
        swap = {one: other, other: one}
        return all(weights.get(tuple(swap.get(part, part) for part in entry)) == weights[entry] for entry in uses[one])

    candidates = defaultdict(list)
    for label in uses:
        candidates[outline(label)].append(label)
    for first, *others in candidates.values():
        if twins := [other for other in others if can_swap(first, other)]:
            return [first, *twins]
    return []


def note_alike(names: list[str], cure: str) -> None:
    if names:
        *others, last = (
            names if len(names) <= _MOST_NAMED else [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
        )
        cause = f"{', '.join(others)} and {last} start with the same weights, so EM can never tell them apart"
        _log.warning("%s", printable(f"note: {cause}; {cure}"))
