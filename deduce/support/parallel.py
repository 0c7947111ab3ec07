"""Maps a function over a stream on several threads, in order. Native provers release the GIL."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import takewhile
from typing import TypeVar

from deduce.support import clock

A = TypeVar("A")
B = TypeVar("B")

_WAITING_FOR_A_WORKER = 16
_SECONDS_BETWEEN_LOOKS = 0.02


def as_they_come(source: Iterable[A], room: int, most: int) -> Generator[list[A], None, None]:
    """Reads a source on another thread, up to `room` ahead, and gives what has come, in lists of 1 to `most`.

    An error in reading is raised only after all that came before it has been given.
    """
    arrived: queue.Queue[tuple[A] | Exception | None] = queue.Queue(room)
    is_closed = threading.Event()

    def read() -> None:
        try:
            for one in source:
                if is_closed.is_set():
                    return
                arrived.put((one,))
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            taken = [arrived.get()]
            taken += [arrived.get() for _ in range(min(arrived.qsize(), most - 1))]
            if batch := [one[0] for one in taken if isinstance(one, tuple)]:
                yield batch
            if isinstance(taken[-1], Exception):
                raise taken[-1]
            if taken[-1] is None:
                return
    finally:
        is_closed.set()
        while not arrived.empty():  # frees the reader if it is waiting for room
            arrived.get()


def in_order(inputs: Iterable[A], submit: Callable[[A], "Future[B]"], window: int) -> Iterator[B]:
    """Each result is given as soon as those before it have been, while input is read at most `window` ahead."""
    is_closed = threading.Event()
    wanted = takewhile(lambda _: not is_closed.is_set(), inputs)
    with closing(as_they_come(map(submit, wanted), window, 1)) as futures:
        try:
            for (future,) in futures:
                yield future.result()
        finally:
            is_closed.set()


def on_threads(function: Callable[[A, threading.Event], B], inputs: Iterable[A], jobs: int) -> Iterator[B]:
    """The function's event is set when its result is no longer wanted."""
    cancelled, pool = threading.Event(), ThreadPoolExecutor(jobs)
    try:
        yield from in_order(inputs, lambda one: pool.submit(function, one, cancelled), _WAITING_FOR_A_WORKER * jobs)
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def all_on_threads(function: Callable[[A], B], inputs: Iterable[A], jobs: int) -> list[B]:
    """Stops at the caller's deadline or at Ctrl-C. Even then, no thread is left to touch the caller's memory."""
    cancelled = threading.Event()

    def run(one: A) -> B:
        with clock.running_to(clock.Deadline(cancelled=cancelled)):
            clock.check()
            return function(one)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            runs = [pool.submit(run, one) for one in inputs]
            while wait(runs, _SECONDS_BETWEEN_LOOKS).not_done:
                clock.check()
        finally:
            cancelled.set()
    return [finished.result() for finished in runs]
