"""Checks and copies the arguments of `Facts.from_columns`. They mean what a file would that had a line for each row."""

import hashlib
import math
import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Integral, Rational, Real
from typing import Any, NamedTuple

from deduce.errors import DeduceError, Place, require_type
from deduce.model.symbols import LARGEST_NUMBER
from deduce.model.weights import read_signed_weight
from deduce.rules.facts import fact_line, item_text, quoted
from deduce.rules.plain import NAME, places_in
from deduce.rules.syntax import Excerpt
from deduce.rules.tables import LEAST_FLOAT, Constants, Places, Reading, Table, Value, encoded, fits_a_float, values_at
from deduce.support.cache import digest
from deduce.support.files import composed

_GREATEST_EXACT = 2**53  # a float holds every integer up to this one
_UNWRITABLE = re.compile("[\n\r\x00\ud800-\udfff]")


class _Weights(NamedTuple):
    floats: "array[float]"
    are_integers: bool = False
    texts: Sequence[str] | None = None  # only where the floats do not say all
    unfit: Sequence[int] = ()  # the rows whose weights a float would spoil

    def text(self, row: int) -> str:
        if self.texts is not None:
            return self.texts[row]
        return repr(int(self.floats[row]) if self.are_integers else self.floats[row])


class Columns:
    """Facts that were given as columns. A row's place is its line in `text`."""

    def __init__(self, name: str, columns: Sequence[Any], weights: Any) -> None:
        self._name = _checked_name(name)
        self.file = f"<columns of {self._name}>"
        if not columns:
            raise DeduceError(f"the facts of {name} need a column for each argument, and none was given")
        given = {f"column {number} of {name}": column for number, column in enumerate(columns, 1)}
        pairs = [_column(_sequence(column, what), what) for what, column in given.items()]
        self._columns = tuple(column for column, _ in pairs)
        self._constants = tuple(constants for _, constants in pairs)
        self._length = len(self._columns[0])
        for what, column in zip(given, self._columns, strict=True):
            self._require_length(column, what)
        self._weights = None
        if weights is not None:
            what = f"the column of weights of {name}"
            self._weights = _weights(_sequence(weights, what), what)
            self._require_length(self._weights.floats, what)

    def _require_length(self, column: Sequence[Any], what: str) -> None:
        if len(column) != self._length:
            raise DeduceError(f"{what} has length {len(column):,}, but column 1 has length {self._length:,}")

    @cached_property
    def digest(self) -> str:
        numbers = hashlib.sha256()
        for column in self._columns:
            numbers.update(column)
        spelling = None
        if self._weights:
            numbers.update(self._weights.floats)
            spelling = self._weights.are_integers, self._weights.texts
        return digest(self._name, numbers.hexdigest(), repr(self._constants), repr(spelling))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Columns) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def text(self) -> str:
        return "".join([self._line(row) + "\n" for row in range(self._length)])

    def _line(self, row: int) -> str:
        arguments = map(quoted, values_at(row, self._columns, self._constants))
        return fact_line(item_text(self._name, list(arguments)), self.weight_text(row))

    def places(self, row: int) -> Places:
        return places_in(Place(self.file, row + 1, line_text=self._line(row)))

    def weight_text(self, row: int) -> str | None:
        return self._weights.text(row) if self._weights else None

    def reading(self) -> Reading:
        floats = self._weights.floats if self._weights else None
        table = Table(self._name, self._length, self._columns, self._constants, floats, self)
        unfit = self._weights.unfit if self._weights else ()
        rest = Excerpt(self.file, facts=tuple(map(table.fact, unfit)))
        if unfit:
            table = _without(table, unfit)
        return Reading((table,) if table.length else (), rest)


class _SomeRows:
    """The origin of a table that has only some of the rows of another."""

    def __init__(self, whole: Table, rows: Sequence[int]) -> None:
        self._origin = whole.origin
        self._rows = rows

    @property
    def digest(self) -> str:
        return self._origin.digest

    def places(self, row: int) -> Places:
        return self._origin.places(self._rows[row])

    def weight_text(self, row: int) -> str | None:
        return self._origin.weight_text(self._rows[row])


def _without(table: Table, rows: Iterable[int]) -> Table:
    is_kept = [True] * table.length
    for row in rows:
        is_kept[row] = False
    pairs = [
        encoded(list(compress(column if own is None else map(own.__getitem__, column), is_kept)))
        for column, own in zip(table.columns, table.constants, strict=True)
    ]
    columns, constants = tuple(column for column, _ in pairs), tuple(own for _, own in pairs)
    kept = array("q", compress(range(table.length), is_kept))
    weights = array("d", compress(table.weights or (), is_kept))
    return Table(table.name, len(kept), columns, constants, weights, _SomeRows(table, kept))


def _checked_name(name: str) -> str:
    require_type(name, str, "the name of a relation, before its columns")
    if not re.fullmatch(NAME, name := composed(name)):
        rule = "one opens with a letter that is not a capital, and has only letters, digits and _"
        raise DeduceError(f"{name!r} is not the name of a relation; {rule}")
    return name


def _sequence(given: Any, what: str) -> Any:
    """Gives a NumPy array of numbers with one axis, or else a list."""
    if not hasattr(given, "__array__"):
        if not isinstance(given, Iterable) or isinstance(given, str | bytes | set | frozenset | Mapping):
            kind = "None" if given is None else type(given).__name__
            raise DeduceError(f"{what} must be an array or a list, not {kind}")
        return list(given)
    import numpy as np  # whoever made the array has imported it

    try:
        given = np.asanyarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DeduceError(f"{what} cannot be read as a NumPy array: {error}") from None
    if given.ndim != 1:
        raise DeduceError(f"{what} must have one axis, but its shape is {given.shape}")
    if hasattr(given, "mask") and given.mask.any():
        raise DeduceError(f"{what} has a masked entry at index {given.mask.argmax():,}; leave that row out")
    if given.dtype.kind in "mM":
        raise DeduceError(f"{what} has dates or times; give them as integers or strings")
    return np.asarray(given) if given.dtype.kind in "iuf" and len(given) else given.tolist()


def _copied(given: Any, code: str) -> "array[Any]":
    """Copies a NumPy array and changes its type, in one pass."""
    import numpy as np

    copy = array(code, [0]) * len(given)
    np.frombuffer(copy, code)[:] = given
    return copy


def _column(given: Any, what: str) -> "tuple[array[int], Constants]":
    """The first cases only take what is plainly right. All else is looked at an entry at a time."""
    if not isinstance(given, list):
        if given.dtype.kind != "f" and int(given.min()) >= -LARGEST_NUMBER and int(given.max()) <= LARGEST_NUMBER:
            return _copied(given, "i"), None
        given = given.tolist()
    types = set(map(type, given))
    if given and all(map(_is_integer, types)) and min(given) >= -LARGEST_NUMBER and max(given) <= LARGEST_NUMBER:
        return encoded(given)
    if types == {str}:
        column, constants = encoded(given)
        joined = " ".join(map(str, constants or ()))
        if composed(joined) == joined and not _UNWRITABLE.search(joined):
            return column, constants
    return encoded([_argument(value, what, row) for row, value in enumerate(given)])


def _is_integer(kind: type) -> bool:
    return kind is not bool and issubclass(kind, Integral)


def _argument(value: Any, what: str, row: int) -> Value:
    if isinstance(value, str):
        if not _UNWRITABLE.search(value):
            return composed(str.__str__(value))
        cause = "a string in a fact must be text, on one line"
    elif _is_integer(type(value)):
        if abs(number := int(value)) <= LARGEST_NUMBER:
            return number
        cause = f"integers must lie within ±{LARGEST_NUMBER:,}; give larger ones as strings"
    else:
        cause = "an argument must be an integer or a string"
        if isinstance(value, float) and math.isfinite(value):
            cause += "; convert whole numbers to int, and give weights as weights="
    raise _refusal(value, what, row, cause)


def _weights(given: Any, what: str) -> _Weights:
    """The first cases only take what is plainly right. All else is written out, and read as a file's weights are."""
    if not isinstance(given, list):
        if given.dtype.kind != "f":
            if int(given.min()) >= -_GREATEST_EXACT and int(given.max()) <= _GREATEST_EXACT:
                return _Weights(_copied(given, "d"), are_integers=True)
        elif given.itemsize <= 8 and math.isfinite(least := float(given.min())) and math.isfinite(given.max()):
            floats = _copied(given, "d")
            return _Weights(floats, unfit=() if least >= LEAST_FLOAT else _subnormal_rows(floats))
        given = given.tolist()
    others = {kind for kind in set(map(type, given)) if not issubclass(kind, float)}
    if not others or (all(map(_is_integer, others)) and all(-_GREATEST_EXACT <= w <= _GREATEST_EXACT for w in given)):
        floats = array("d", given)
        if all(map(math.isfinite, floats)):
            unfit = [row for row, weight in enumerate(floats) if -LEAST_FLOAT < weight < LEAST_FLOAT and weight]
            return _Weights(floats, are_integers=not any(isinstance(w, float) for w in given), unfit=unfit)
    texts, decimals = zip(*[_weight(value, what, row) for row, value in enumerate(given)], strict=True)
    unfit = [row for row, weight in enumerate(decimals) if not fits_a_float(weight)]
    return _Weights(array("d", map(float, decimals)), texts=texts, unfit=unfit)


def _subnormal_rows(floats: "array[float]") -> list[int]:
    import numpy as np

    weights = np.frombuffer(floats)
    return list(np.flatnonzero((weights > -LEAST_FLOAT) & (weights < LEAST_FLOAT) & (weights != 0)).tolist())


def _weight(value: Any, what: str, row: int) -> tuple[str, Decimal]:
    """Gives a weight as a file would have it, and what that means."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise _refusal(value, what, row, "a weight must be a number")
    try:
        text = str(value) if isinstance(value, Rational | Decimal) else repr(float(value))
        return text, read_signed_weight(text)
    except ValueError as error:
        raise _refusal(value, what, row, f"{error}; for no fact, leave the row out") from None


def _refusal(value: Any, what: str, row: int, cause: str) -> DeduceError:
    shown = f"{Decimal(value):.3e}" if isinstance(value, int) and abs(value) > 10**30 else repr(value)[:60]
    return DeduceError(f"{what} has {shown} at index {row:,}: {cause}")
