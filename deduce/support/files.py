"""Finds files, turns their bytes into text, and writes them without loss."""

import codecs
import gzip
import os
import re
import stat
import sys
import unicodedata
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from os import PathLike
from pathlib import Path

from deduce.errors import DeduceError, Diagnostic, Place, SourceError, did_you_mean, printable, require_type
from deduce.support.ledger import identity_of, will_read, will_write

PathName = str | PathLike[str]
STANDARD_INPUT = 0
ENCODING_HINT = "save the file as UTF-8, or name its encoding with --encoding"

_PACKAGE = Path(__file__).parent.parent
# A wheel has grammars/ and specs/ inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
_FOLDERS = {
    ".pcfg": "grammars",
    ".rules": "specs",
    ".facts": "specs",
    ".toml": "specs",
    ".fst": "grammars",
    ".slf": "grammars",
}
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_MOST_LINKS = 40
_STRAIGHT_QUOTES = str.maketrans("‘’‚“”„", "'''\"\"\"")
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_supplied: ContextVar[Mapping[Path, str] | None] = ContextVar("supplied", default=None)


@contextmanager
def supplied(texts: Mapping[str, str]) -> Iterator[None]:
    """Lets these texts stand in for the files of these names, on this thread. They come from another machine."""
    token = _supplied.set({Path(name): text for name, text in texts.items()})
    try:
        yield
    finally:
        _supplied.reset(token)


def shipped(suffix: str) -> dict[str, Path]:
    """The shipped files of one kind, by bare name."""
    return {path.stem: path for path in sorted((_SHIPPED / _FOLDERS[suffix]).glob("*" + suffix))}


def require_path(name: object) -> None:
    require_type(name, str | PathLike, "a file's name or path")


def locate(name: PathName, suffix: str) -> Path:
    """Returns the file that a user means.

    A shipped file's bare name always means it, whatever is in this folder. `./name`, or a Path, never does.
    """
    require_path(name)
    path, ours = Path(name), shipped(suffix)
    if name in ours:
        note_if_hidden(path, ours[str(name)])
        return ours[str(name)]
    try:
        if path in (_supplied.get() or ()) or (path.exists() and not path.is_dir()):
            return path
    except OSError as error:
        raise DeduceError(f"cannot read {name}: {error.strerror}") from None
    bare = path.name.removesuffix(suffix)
    if bare in ours and name in (bare + suffix, f"{_FOLDERS[suffix]}/{bare}", f"{_FOLDERS[suffix]}/{bare}{suffix}"):
        return ours[bare]
    cause = "it is a folder" if path.is_dir() else "no such file"
    hint = f"for the shipped one, write {bare}" if bare in ours else did_you_mean(bare, ours)
    if suffix == ".pcfg" and bare not in ours and bare in shipped(".rules"):
        hint = f"{bare} is a shipped rule file, for --rules or deduce run"
    raise DeduceError(f"cannot read {name}: {cause}; {hint or 'the shipped ones are ' + ', '.join(ours)}")


def note_if_hidden(own: Path, ours: Path) -> None:
    """Says so, once, if a shipped file was read where the user has a file of the same bare name."""
    if identity_of(own) not in (None, identity_of(ours)):
        _note_hidden(own.absolute(), ours.name)


@cache
def _note_hidden(own: Path, shipped_name: str) -> None:
    import logging  # few runs need it

    message = "note: %s is read as the shipped %s; for your file %s, write ./%s"
    logging.getLogger("deduce").warning(message, own.name, shipped_name, printable(str(own)), own.name)


def read_lines(path: PathName | int, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file or of standard input, as they arrive.

    Bytes that are not text are kept as surrogates, so that they do no harm in a comment.
    `require_text` refuses them everywhere else.
    """
    name = name_of(path)
    will_read(path, name)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with (
            gzip.open(path, "rt", encoding=codec, errors="surrogateescape")
            if not isinstance(path, int) and _is_gzipped(path)
            else open(path, encoding=codec, errors="surrogateescape", closefd=path != STANDARD_INPUT)
        ) as file:
            yield from file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DeduceError(f"cannot read {name}: it is named .gz, but is not a whole gzip file") from None
    except OSError as error:
        raise DeduceError(f"cannot read {name}: {error.strerror}") from None
    except LookupError:
        raise DeduceError(f"unknown encoding {encoding!r}; try utf-8, utf-16, latin-1 or cp1252") from None
    except UnicodeError:
        raise DeduceError(f"cannot read {name}: it is not {encoding} text") from None


def name_of(path: PathName | int) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def _is_gzipped(path: PathName) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read_text(path: PathName, encoding: str = "utf-8") -> str:
    if path != STANDARD_INPUT:  # type: ignore[comparison-overlap]
        require_path(path)
        if (texts := _supplied.get()) and Path(path) in texts:
            return texts[Path(path)]
    return "".join(read_lines(path, encoding))


def require_writable(path: PathName) -> None:
    """Refuses an output that `write_text` would refuse, so that a command can do so before its work."""
    require_path(path)
    will_write(path)
    target = os.path.realpath(path)
    if os.path.isdir(target):
        cause = "it is a folder"
    elif is_stream(path):
        return
    elif not os.path.isdir(os.path.dirname(target)):
        cause = f"there is no folder {os.path.dirname(target if os.path.islink(path) else path)}"
    # A rename would replace it all the same, and root may write anything.
    elif os.path.exists(target) and not (os.access(target, os.W_OK) and os.stat(target).st_mode & _WRITABLE):
        cause = "it is write-protected"
    elif not os.access(os.path.dirname(target), os.W_OK):
        cause = "its folder is write-protected"
    else:
        return
    raise DeduceError(f"cannot write {path}: {cause}")


def is_stream(path: PathName) -> bool:
    """Tells a device, a pipe or an open descriptor, which is added to, from a file, which is replaced."""
    return _descriptor_named(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def _descriptor_named(path: PathName) -> int | None:
    """Follows links one at a time, since the last, from /dev/fd/1, leads on to the file that the shell opened."""
    link, descriptors = os.path.abspath(path), os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(link)
        if name.isdecimal() and os.path.realpath(folder) == descriptors:
            return int(name)
        if not os.path.islink(link):
            break
        link = os.path.join(folder, os.readlink(link))
    return None


def write_text(path: PathName, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: PathName, content: bytes) -> None:
    """Replaces a file, only once the new one is complete, or adds to a stream."""
    require_writable(path)
    content = gzip.compress(content, mtime=0) if _is_gzipped(path) else content
    try:
        if is_stream(path):
            descriptor = _descriptor_named(path)
            if sys.stdout:
                sys.stdout.flush()
            with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream:
                stream.write(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise DeduceError(f"cannot write {path}: {error.strerror}") from None


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".deduce-{os.urandom(8).hex()}.draft")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def composed(text: str) -> str:
    """One spelling for each accented letter, so that words match however they were typed."""
    return unicodedata.normalize("NFC", text)


def tidied(text: str) -> str:
    """The text of a grammar or of rules as its reader sees it, whatever system saved it."""
    return composed(text.removeprefix("\ufeff")).replace("\r\n", "\n").replace("\r", "\n")


def straightened(text: str) -> str:
    return text.translate(_STRAIGHT_QUOTES)


def require_text(text: str, place: Place, hint: str) -> None:
    """Refuse the text at a place if it holds bytes that could not be decoded."""
    if found := _NOT_TEXT.search(text):
        at = Place(place.file, place.line, place.column + found.start(), 1, place.line_text)
        raise SourceError(Diagnostic(at, f"byte {ord(found[0]) & 0xFF:#04x} is not valid text", hint))
