"""The time spent on a sentence. It stands still during work that is done once, such as compiling."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from deduce.errors import LimitError


class _Local(threading.local):
    seconds_paused = 0.0
    deadline: "Deadline | None" = None


_local = _Local()
_paused_threads: list[int] = []  # one entry for each open `paused`
_change = threading.Condition()


def _wait_for_other_threads() -> None:
    """A child has only the thread that forked, so a lock that another held would stay held there for ever."""
    _change.acquire()
    _change.wait_for(lambda: set(_paused_threads) <= {threading.get_ident()})


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_other_threads, after_in_parent=_change.release, after_in_child=_change.release)


def now() -> float:
    return time.perf_counter() - _local.seconds_paused


@contextmanager
def paused() -> Iterator[None]:
    """For work that is done once. A fork waits until it is over, so take any lock that guards it inside this."""
    stopped_at = now()
    with _change:
        _paused_threads.append(threading.get_ident())
    try:
        with running_to(None):
            yield
    finally:
        _local.seconds_paused = time.perf_counter() - stopped_at
        with _change:
            _paused_threads.remove(threading.get_ident())
            _change.notify_all()


class running_to:
    """Makes this the deadline that `check` looks at, on this thread. A generator would be slower to enter."""

    def __init__(self, deadline: "Deadline | None") -> None:
        self._deadline = deadline

    def __enter__(self) -> None:
        self._outer, _local.deadline = _local.deadline, self._deadline

    def __exit__(self, *_: object) -> None:
        _local.deadline = self._outer


def check() -> None:
    """Raises LimitError past the deadline. Every loop that an input can make long calls it, as machine code does."""
    if (deadline := _local.deadline) is not None:
        deadline.check()


class Deadline:
    """Provers check it often. Another thread can bring it on at once, through `cancelled`."""

    def __init__(self, seconds: float | None = None, cancelled: threading.Event | None = None) -> None:
        self._seconds, self._cancelled = seconds, cancelled
        self._at = math.inf if seconds is None else now() + seconds

    def anew(self, at_least: float = 0) -> "Deadline":
        """Gives the same allowance again, from now."""
        return Deadline(None if self._seconds is None else max(self._seconds, at_least), self._cancelled)

    def stopped(self) -> "Deadline":
        """Gives the time that is left, for `resumed`. It can no longer be cancelled, since its batch may have ended."""
        stopped = Deadline(self._seconds)
        stopped._at = self._at - now()
        return stopped

    def resumed(self) -> "Deadline":
        """Starts the clock of a stopped deadline again, on this thread."""
        resumed = Deadline(self._seconds)
        resumed._at = self._at + now()
        return resumed

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled is not None and self._cancelled.is_set()

    def check(self) -> None:
        if self.is_cancelled:
            raise LimitError("cancelled")
        if self._seconds is not None and now() > self._at:
            raise LimitError(f"stopped at the time limit of {self._seconds:g} s; --timeout raises it")
