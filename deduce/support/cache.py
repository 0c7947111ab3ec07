"""Keeps what is slow to compute on disk, under a hash of all that went into it. It may be deleted at any time."""

import contextlib
import gc
import hashlib
import os
import pickle
import re
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from deduce.support import clock

T = TypeVar("T")

_MOST_BYTES = 2 << 30
_CHECKSUM_BYTES = 4
_ENTRY_OR_DRAFT = re.compile(r".+-[0-9a-f]{32}\.pickle(?:\.[0-9a-f]{16})?")
_not_storing: list[None] = []  # one entry for each open `not_storing`
_rooms: dict[tuple[Path, int], int] = {}


@cache
def _code_digest() -> str:
    """Changes whenever deduce or Python does. File times are enough, and much quicker than the contents."""
    package = os.path.dirname(os.path.dirname(__file__))
    files = sorted((entry.path, entry.stat()) for entry in _sources_in(package))
    return digest(sys.version, *(f"{name} {status.st_size} {status.st_mtime_ns}" for name, status in files))


def _sources_in(folder: str) -> Iterator[os.DirEntry[str]]:
    """`Path.rglob` would take several times as long, at every start."""
    for entry in list(os.scandir(folder)):
        if entry.name.endswith((".py", ".lark")):
            yield entry
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources_in(entry.path)


def digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def folder() -> Path:
    import platformdirs

    return Path(os.environ.get("DEDUCE_CACHE") or platformdirs.user_cache_dir("deduce"))


def store(path: Path, content: bytes) -> None:
    """Puts a whole file in place, or nothing. A cache that cannot be written only costs time."""
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600), "wb") as file:
                file.write(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def remembered(key: tuple[str, ...], compute: Callable[[], T], worth_keeping: float = 0.1) -> T:
    """Returns what `compute` returns, which is stored only if it took more than `worth_keeping` seconds.

    Any change to deduce's code makes it compute again.
    """
    key = (*key, _code_digest())
    # The entry may have been made with other versions of the libraries.
    with clock.paused(), uncollected(), contextlib.suppress(Exception):
        if (content := recall(key)) is not None:
            return cast(T, pickle.loads(content))
    began = time.perf_counter()
    with clock.paused(), uncollected():
        value = compute()
    if time.perf_counter() - began > worth_keeping and not _not_storing:
        keep(key, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    return value


def recall(key: tuple[str, ...]) -> bytes | None:
    """Returns the bytes that were kept under this key, if they are whole and no other user could have written them."""
    path = _path_of(key)
    try:
        with open(path, "rb", buffering=0, opener=_without_waiting) as file:
            if not _is_ours(os.fstat(file.fileno())):
                return None
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if checksum != _checksum(path, content):
        return None
    with contextlib.suppress(OSError):  # a read-only cache still serves
        os.utime(path)
    return content


def keep(key: tuple[str, ...], content: bytes) -> None:
    """Stores bytes under a key, whose first part names their kind. The key must hold all that went into them."""
    if len(content) < _MOST_BYTES:
        path = _path_of(key)
        store(path, _checksum(path, content) + content)
        # Listing a large cache is slow, so a process does it again only when it has used up its share of the room.
        place = path.parent, _MOST_BYTES
        if (room := _rooms.get(place, 0) - len(content)) <= 0:
            room = min(_MOST_BYTES - _trim(), _MOST_BYTES // 32) // 2
        _rooms[place] = room


@contextlib.contextmanager
def not_storing() -> Iterator[None]:
    """Meanwhile `remembered` stores nothing, on any thread. For a grammar that will be used only once."""
    _not_storing.append(None)
    try:
        yield
    finally:
        _not_storing.pop()


def _user() -> int | None:
    return os.getuid() if hasattr(os, "getuid") else None


def _path_of(key: tuple[str, ...]) -> Path:
    """Users who share a folder get different names, since none would load the others' entries."""
    return folder() / f"{key[0]}-{digest(str(_user()), *key)}.pickle"


def _without_waiting(name: str, flags: int) -> int:
    """A pipe in an entry's place would otherwise hold up the run for ever."""
    return os.open(name, flags | getattr(os, "O_NONBLOCK", 0))


def _is_ours(status: os.stat_result) -> bool:
    """Loading an entry runs code, so it must be a plain file that only this user can write."""
    is_private = status.st_uid == _user() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISREG(status.st_mode) and (is_private or _user() is None)


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name too, so that one entry cannot stand in for another."""
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(_CHECKSUM_BYTES)


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """While a large table is built, the collector would scan the growing heap again and again, for nothing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _trim() -> int:
    """Deletes the entries that were used longest ago, once all take too much room, and gives the bytes that all took.

    Other files are left alone.
    """
    entries = []
    with contextlib.suppress(OSError), os.scandir(folder()) as paths:
        for path in paths:
            with contextlib.suppress(OSError):  # another run may be trimming too
                if _ENTRY_OR_DRAFT.fullmatch(path.name) and _is_ours(status := path.stat()):
                    entries.append((status.st_mtime_ns, status.st_size, path.path))
    total = 0
    for _, size, name in sorted(entries, reverse=True):
        total += size
        if total > _MOST_BYTES:
            with contextlib.suppress(OSError):
                os.unlink(name)
    return total
