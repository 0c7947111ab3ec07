"""A line on the terminal that shows what a command is doing, once it has been at work for a second.

One thread draws it for the whole command. It names the step from the threads' stacks, so the library reports nothing
and pays nothing. Whatever is printed erases the line first.
"""

import contextlib
import io
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Self, TextIO

from deduce.errors import DeduceError

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_DELAY, _BETWEEN_FRAMES = 1.0, 0.1  # seconds
_BAR_WIDTH = 30
# The first of these packages or modules that is on a stack names the step.
_STEPS = {
    "deduce.verification": "verifying",
    "numba": "compiling",
    "llvmlite": "compiling",
    "deduce.machine.code": "compiling",
    "deduce.machine.compiler": "compiling",
    "deduce.schedule": "scheduling",
    "deduce.estimates": "making estimates",
    "deduce.grammar": "preparing the grammar",
    "deduce.rules": "reading rules and facts",
}
_WAITING = ("deduce.support.files", "deduce.support.parallel")  # for input, if a thread has gone no deeper

_counted: list["Progress"] = []  # the last is shown


class Progress:
    """Within its `with` block, the line counts what has been done. `total` is called only if the line appears."""

    def __init__(self, description: str, total: Callable[[], int | None]) -> None:
        self.description = description
        self.done = 0
        self.advanced_at = time.monotonic()
        self._find_total = total
        self._total: int | None = None
        self._has_asked = False

    def __enter__(self) -> Self:
        _counted.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _counted.pop()

    def advance(self, total: int | None = None) -> None:
        """`total` is for a caller that learns it only after the line may have appeared."""
        self.done += 1
        self.advanced_at = time.monotonic()
        self._total = total or self._total

    def total(self) -> int | None:
        if not self._has_asked:
            self._has_asked = True
            with contextlib.suppress(DeduceError):  # the command reports a bad file when it gets there
                self._total = self._find_total() or self._total
        return self._total


@contextlib.contextmanager
def shown_on_a_terminal() -> Iterator[None]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    line, streams = _Line(sys.stderr), (sys.stdout, sys.stderr)
    sys.stderr = _Erasing(sys.stderr, line)
    if sys.stdout is not None and not stat.S_ISREG(os.fstat(1).st_mode):  # a pipe may lead to the terminal too
        sys.stdout = _Erasing(sys.stdout, line)
    threading.Thread(target=line.keep_drawing, daemon=True).start()
    try:
        yield
    finally:
        line.close()
        sys.stdout, sys.stderr = streams


class _Line:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._live: Live | None = None
        self._lock = threading.RLock()
        self._is_closed = False
        self._is_at_margin = True  # the line must not be drawn over half a line of output
        self._busy_since = self._written_at = time.monotonic()

    def keep_drawing(self) -> None:
        while not self._is_closed:
            time.sleep(_BETWEEN_FRAMES)
            counted, stacks = next(reversed(_counted.copy()), None), _working_stacks()
            if not stacks and (counted is None or os.isatty(0)):
                self._busy_since = time.monotonic()
            picture = self._picture(counted, stacks) if self._is_due(counted) else None
            with self._lock:
                if picture is None or not self._is_due(counted):
                    self._erase()
                else:
                    self._draw(picture)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._erase()

    def write(self, stream: TextIO, text: str, *, is_terminal: bool) -> None:
        with self._lock:
            if is_terminal or not _counted:  # a count stays up while its results go down a pipe
                self._erase()
            stream.write(text)
            stream.flush()  # under the lock, so that nothing is drawn over a pager that has stopped reading
            if is_terminal and text:
                self._is_at_margin = text.endswith("\n")
            self._written_at = time.monotonic()

    def _is_due(self, counted: Progress | None) -> bool:
        """With nothing to count, output is sign enough of progress."""
        since = self._busy_since if counted else max(self._busy_since, self._written_at)
        return self._is_at_margin and not self._is_closed and time.monotonic() - since >= _DELAY

    def _picture(self, counted: Progress | None, stacks: list[list[str]]) -> "RenderableType":
        from rich.progress_bar import ProgressBar  # a short run need not pay for these imports
        from rich.table import Table

        minutes, seconds = divmod(int(time.monotonic() - self._busy_since), 60)
        row, elapsed = Table.grid(padding=(0, 1)), f"{minutes}:{seconds:02}"
        if counted is None:
            row.add_row(_step(stacks) or "working", ProgressBar(None, width=_BAR_WIDTH), elapsed)
            return row
        is_held_up, total = time.monotonic() - counted.advanced_at >= _DELAY, counted.total()
        step = _step(stacks) if is_held_up else None
        bar, count = ProgressBar(total, counted.done, width=_BAR_WIDTH), f"{counted.done}/{total or '?'}"
        row.add_row(step or counted.description, bar, count, elapsed)
        return row

    def _draw(self, picture: "RenderableType") -> None:
        from rich.console import Console
        from rich.live import Live

        if self._live is None:
            console = Console(file=self._terminal)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
        if self._live.console.is_interactive:
            self._live.start()
            self._live.update(picture, refresh=True)

    def _erase(self) -> None:
        if self._live:
            self._live.stop()


class _Erasing(io.TextIOBase):
    """Stands in for a stream whose text would otherwise land on the line."""

    def __init__(self, stream: TextIO, line: _Line) -> None:
        self._stream = stream
        self._line = line
        self._is_terminal = stream.isatty()

    def write(self, text: str) -> int:
        self._line.write(self._stream, text, is_terminal=self._is_terminal)
        return len(text)

    def flush(self) -> None:
        self.write("")  # it erases the line, since what follows may be written straight to the descriptor

    def isatty(self) -> bool:
        return self._is_terminal

    def fileno(self) -> int:
        return self._stream.fileno()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding


def _working_stacks() -> list[list[str]]:
    """Lists the modules on the stack of each other thread that is at work for deduce, from the innermost."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    stacks = []
    for frame in frames.values():
        modules = list(_modules(frame))
        innermost = next((module for module in modules if module.startswith("deduce.")), None)
        if innermost is not None and innermost not in _WAITING:
            stacks.append(modules)
    return stacks


def _modules(frame: FrameType | None) -> Iterator[str]:
    while frame is not None:
        yield str(frame.f_globals.get("__name__"))
        frame = frame.f_back


def _step(stacks: list[list[str]]) -> str | None:
    modules = {module + "." for stack in stacks for module in stack}
    return next((step for name, step in _STEPS.items() if any(m.startswith(name + ".") for m in modules)), None)
