"""The limits in force on a thread, for work that is too deep to be handed them: sums, cycles, lattices and trees."""

import threading

from attrs import frozen

from deduce.errors import LimitError
from deduce.support import clock

MAX_ITEMS, MAX_MEMORY, MAX_WORDS = 100_000_000, 4096, 50_000  # the memory is in megabytes
_NO_DEADLINE = clock.Deadline()


@frozen
class Limits:
    """Each check raises LimitError. `what` names the work, as in "solving a cycle"."""

    deadline: clock.Deadline = _NO_DEADLINE
    max_items: int = MAX_ITEMS
    max_memory: int = MAX_MEMORY
    max_words: int = MAX_WORDS

    def applied(self) -> "_Applied":
        """Puts them in force on this thread, for a `with` block."""
        return _Applied(self)

    def check_words(self, words: int) -> None:
        if words > self.max_words:
            raise LimitError(f"its {words:,} words are past the limit of {self.max_words:,}; --max-words raises it")

    def check_items(self, items: int, what: str) -> None:
        if items > self.max_items:
            raise LimitError(f"stopped at the limit of {self.max_items:,} items while {what}; --max-items raises it")

    def check_bytes(self, size: float, what: str) -> None:
        if size > self.max_memory << 20:
            raise LimitError(f"stopped at the limit of {self.max_memory:,} MB while {what}; --max-memory raises it")


class _Applied(clock.running_to):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits.deadline)
        self._limits = limits

    def __enter__(self) -> None:
        super().__enter__()
        self._outer_limits, _local.limits = _local.limits, self._limits

    def __exit__(self, *_: object) -> None:
        _local.limits = self._outer_limits
        super().__exit__()


class _Local(threading.local):
    limits = Limits()


_local = _Local()


def in_force() -> Limits:
    return _local.limits
