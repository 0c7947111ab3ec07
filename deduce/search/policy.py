"""How one run searches, and where it stops."""

import math
from collections.abc import Callable
from enum import IntEnum

from attrs import frozen

from deduce.errors import LimitError
from deduce.search.outlook import Outlook
from deduce.support.clock import Deadline
from deduce.support.limits import MAX_ITEMS, MAX_MEMORY

# Bits. A run that stops at the goal first pops what is this close to it: far more than a tie, at no real cost.
TIE_MARGIN = 1e-6
_NO_DEADLINE = Deadline()

# From an item's relation, label, start, end and cost, and the sentence's length. The least pops first.
OwnPriority = Callable[[str, str, int, int, float, int], float]


class Order(IntEnum):
    """What an entry's priority is. Beams compare costs under the first three, and priorities under the rest."""

    FIFO = 0
    LIFO = 1
    WIDTH = 2
    COST = 3  # with the outlook's estimate, if there is one
    PER_WORD = 4
    OWN = 5


class Purpose(IntEnum):
    """What a chart is made for. It can answer anything else too, unless it has left out items."""

    EVERY_ITEM = 0
    GOAL = 1  # this and the rest may leave out items that are in no proof of the goal or of the query
    USES = 2  # the expected counts of facts and of arrays' entries
    ENTROPY = 3


@frozen(kw_only=True)
class Policy:
    order: Order = Order.COST
    any_order: bool = True  # so a sweep may run
    purpose: Purpose = Purpose.EVERY_ITEM
    outlook: Outlook | None = None
    own_priority: OwnPriority | None = None

    beam: int = 0  # 0 for none
    beam_delta: float = math.inf
    span_beam: float = math.inf
    span_outlook: Outlook | None = None
    prune: float = math.inf  # bits. It is finite only where the pruned prover is to run
    wants_only_best: bool = False  # so that prover keeps no proof that is worse than another of the same item

    overparse: float = math.inf  # stop at this many times the pops that the goal took
    first_is_best: bool = False

    max_items: int = MAX_ITEMS
    max_memory: int = MAX_MEMORY
    deadline: Deadline = _NO_DEADLINE
    events: int = 0  # how many to record
    records_losers: bool = True

    @property
    def has_beam(self) -> bool:
        return self.beam > 0 or min(self.beam_delta, self.span_beam, self.prune) < math.inf

    @property
    def is_plain_best_first(self) -> bool:
        """Whether it is an exact search that stops at the goal, with no beam and nobody watching."""
        return self.first_is_best and self.overparse == 1 and not self.has_beam and not self.events

    def most_items(self, bytes_each: int) -> int:
        return min(self.max_items, (self.max_memory << 20) // bytes_each)

    def past_limit(self, items: int, rule: str | None = None) -> LimitError:
        """For a run that stopped with this many items, the last of them from this rule."""
        culprit = f", the last from {rule}" if rule else ""
        if items >= self.max_items:
            return LimitError(f"stopped at the limit of {self.max_items:,} items{culprit}; --max-items raises it")
        limit = f"{self.max_memory:,} MB with {items:,} items{culprit}"
        return LimitError(f"stopped at the limit of {limit}; --max-memory raises it")
