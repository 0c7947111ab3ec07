"""Searches for the page, as frames on one clock. A frame is the agenda after a pop and the pushes that it caused."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from sortedcontainers import SortedList

from deduce.estimates.sides import FLOOR
from deduce.explorer.data import Data, number, shown, size_of
from deduce.explorer.searches import Arrival, Search
from deduce.explorer.sheets import Sheets
from deduce.provers.common.chart import Action, Event
from deduce.rules.clauses import Item
from deduce.search.priorities import NATS_IN_A_BIT

_MOST_BYTES = 1_200_000  # of one search's frames
_MOST_SINGLE_POPS, _MOST_DROPS = 4_000, 30_000
_LISTED = 6
_POPPED, _WAITING, _DROPPED = range(3)

# The priority, the cost, and the order of discovery: the provers' own order.
_Place = tuple[float, float, int, Item]


def timeline_data(searches: Sequence[Search], sheets: Sheets, notes: list[str]) -> Data:
    detail = _MOST_SINGLE_POPS
    while True:
        times = _times(searches, detail)
        films = [_Film(search, sheets).data(times) for search in searches]
        if detail < 50 or max(map(size_of, films)) <= _MOST_BYTES:
            break
        detail //= 2
    if len(times) <= times[-1]:
        notes.append(f"The agenda has {len(times):,} steps for {times[-1]:,} pops. Its counts include every pop.")
    runs = []
    for search, film in zip(searches, films, strict=True):
        if search.is_cut:
            notes.append(f"The {search.name} agenda stops at pop {len(search.pops):,}, where its record was full.")
        runs.append(film | _outline(search) | {"drops": _drops_data(search, sheets, notes)})
    return {"times": times, "runs": runs}


def _times(searches: Sequence[Search], detail: int) -> list[int]:
    """Chooses the pops at which the clock stops. A long search has stops for both a linear scale and a log scale."""
    last = max(len(search.pops) for search in searches)
    if last <= detail:
        return list(range(last + 1))
    singles, steps = max(1, detail // 20), max(1, detail // 40)
    even = (round(last * k / steps) for k in range(steps))
    growing = (round(singles * (last / singles) ** (k / steps)) for k in range(steps))
    arrivals = (arrival.pop for s in searches for arrival in (s.first, s.best) if arrival and arrival.pop)
    return sorted({*range(singles), *even, *growing, *arrivals, *(len(search.pops) for search in searches)})


def _outline(search: Search) -> Data:
    def moment(arrival: Arrival | None) -> Data | None:
        return arrival and {"pop": arrival.pop, "weight": number(arrival.weight)}

    return {
        "name": shown(search.name),
        "unit": search.priority_unit,
        "pops": len(search.pops),
        "dropped": search.reader.chart.stats.pruned,
        "first": moment(search.first),
        "best": moment(search.best),
        "widening": search.widening,
        "isCut": search.is_cut,
    }


def _drops_data(search: Search, sheets: Sheets, notes: list[str]) -> Data:
    drops, entries = search.drops, _Entries(search, sheets)
    if len(drops) > _MOST_DROPS:
        notes.append(
            f"The page names the first {_MOST_DROPS:,} of the {len(drops):,} entries that {search.name} dropped."
        )
    kept = [[pop, entries.number(event)] for pop, event in drops[:_MOST_DROPS]]
    return {"list": kept, **entries.data()}


class _Entries:
    """A table of agenda entries. Each is what it is (a number in `names`), where, its cell, cost and priority."""

    def __init__(self, search: Search, sheets: Sheets) -> None:
        self._search, self._sheets = search, sheets
        self._numbers: dict[tuple[Item, float, float], int] = {}

    def number(self, event: Event) -> int:
        return self._numbers.setdefault((event.item, event.score, event.priority), len(self._numbers))

    def data(self) -> Data:
        names: dict[str, int] = {}
        return {"entries": [self._entry(*key, names) for key in self._numbers], "names": list(names)}

    def _entry(self, item: Item, score: float, priority: float, names: dict[str, int]) -> list[Any]:
        reader, cost = self._search.reader, score / -NATS_IN_A_BIT
        if self._search.policy.outlook and priority - cost > -FLOOR / 2:  # the estimate's "impossible"
            priority = math.inf
        (what, where), cell = self._sheets.short_text(reader, item), self._sheets.cell(reader, item)
        return [names.setdefault(what, len(names)), where, cell, number(cost, 1), number(priority, 1)]


class _Film:
    def __init__(self, search: Search, sheets: Sheets) -> None:
        self._events, self._entries = search.events, _Entries(search, sheets)
        self._cell = cache(lambda item: sheets.cell(search.reader, item))
        self._queue: SortedList[_Place] = SortedList()
        self._waiting: dict[Item, tuple[_Place, Event]] = {}
        self._discovered: dict[Item, int] = {}
        self._popped: deque[Event] = deque(maxlen=_LISTED)
        self._changes: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0])

    def data(self, times: Sequence[int]) -> Data:
        """There is a frame for each of the times, until the search ends."""
        return {"frames": list(self._frames(set(times))), **self._entries.data()}

    def _frames(self, times: set[int]) -> Iterator[Data]:
        pops = 0
        for event in self._events:
            if event.action is Action.POP:
                if pops in times:
                    yield self._frame()
                pops += 1
            self._apply(event)
        yield self._frame()

    def _apply(self, event: Event) -> None:
        item, change = event.item, self._changes[self._cell(event.item)]
        order = self._discovered.setdefault(item, len(self._discovered))
        is_refused = event.action is Action.PRUNE and event.clause  # which leaves an earlier entry where it is
        if not is_refused and (old := self._waiting.pop(item, None)):
            self._queue.remove(old[0])
            change[_WAITING] -= 1
        if event.action is Action.PUSH:
            place = event.priority, -event.score, -order if event.priority == -math.inf else order, item
            self._waiting[item] = place, event
            self._queue.add(place)
            change[_WAITING] += 1
        elif event.action is Action.POP:
            self._popped.appendleft(event)
            change[_POPPED] += 1
        else:
            change[_DROPPED] += 1

    def _frame(self) -> Data:
        """`changes` has, for each cell that changed, its number and the growth of its three counts."""
        changes = [n for cell, change in self._changes.items() if any(change) for n in (cell, *change)]
        self._changes.clear()
        waiting = [self._waiting[place[-1]][1] for place in islice(self._queue, _LISTED)]
        popped, waits = (list(map(self._entries.number, events)) for events in (self._popped, waiting))
        return {"changes": changes, "popped": popped, "waiting": waits}
