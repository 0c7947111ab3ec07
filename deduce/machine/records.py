"""Data with named fields, which Python and machine code share, and the methods that cross between the two.

A `Struct` is declared like an attrs class. Its methods are plain, typed Python, and `deduce.machine.translation` turns
those that a *routine* calls into machine code. A `Record` is a struct that Python makes and owns. Three decorators
say how its methods are called:

    @routine    Python calls it, and it runs as machine code, without the GIL
    @virtual    machine code calls whichever subclass's it is, and so is compiled once for all of them
    @hook       machine code calls it, and it runs in Python. What it raises comes out of the routine
"""

import ctypes
import mmap
import os
import struct
from collections.abc import Callable, Iterator
from functools import cache
from types import MethodType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeVar, cast, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from deduce.machine.code import INTERRUPTED
from deduce.machine.compiler import Effort, Library, address_of, library_of
from deduce.support import clock, limits
from deduce.support.cache import remembered
from deduce.support.lazy import lazy

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Int32 = Annotated[int, "32 bits"]  # as it is stored. All arithmetic is on 64 bits, and wraps round
UInt32 = Annotated[int, "32 bits with no sign"]  # this and the next are for `views`, and not for routines
UInt16 = Annotated[int, "16 bits with no sign"]
Shared = Annotated[T, "by address"]  # a field that leads to a record. Any other struct lies inside its owner

CHECKS_BOUNDS = bool(os.environ.get("DEDUCE_CHECK_BOUNDS"))  # for finding a fault in a routine

# How the `struct` module and NumPy spell each kind of number.
FORMATS: dict[Any, str] = {int: "q", float: "d", bool: "?", Int32: "i", UInt32: "I", UInt16: "H"}
_C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool, None: None}
_WORD, _VEC = struct.Struct("q"), struct.Struct("3q")
_LEAST_BYTES, _WATCHED_BYTES, _HUGE_PAGE = 1 << 10, 1 << 18, 1 << 21

_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))
_memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_bytes_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)
_WRITABLE = 0x200  # PyBUF_WRITE


def shared_kind(kind: Any) -> Any:
    """Gives the class that a `Shared` field leads to, or None for any other field."""
    return get_args(kind)[0] if get_origin(kind) is Annotated and kind not in FORMATS else None


def size_of(kind: Any) -> int:
    if kind in FORMATS:
        return struct.calcsize(FORMATS[kind])
    return _WORD.size if shared_kind(kind) else int(kind.BYTES)


class Field:
    """Where a field lies in its struct. It also reads and sets that field for Python. This class serves a struct."""

    def __init__(self, owner: type, name: str, kind: Any, offset: int) -> None:
        self.owner, self.name, self.kind, self.offset = owner, name, kind, offset

    def __get__(self, instance: "Struct", _class: type) -> Any:
        part = object.__new__(self.kind)
        part._memory, part._offset, part._kept = instance._memory, instance._offset + self.offset, instance._kept
        return part

    def __set__(self, instance: "Struct", value: Any) -> None:
        _borrow(instance, instance._offset + self.offset, np.ascontiguousarray(value, self.kind.DTYPE))


class _NumberField(Field):
    def __init__(self, owner: type, name: str, kind: Any, offset: int) -> None:
        super().__init__(owner, name, kind, offset)
        self._number = struct.Struct(FORMATS[kind])

    def __get__(self, instance: "Struct", _class: type) -> Any:
        return self._number.unpack_from(instance._memory, instance._offset + self.offset)[0]

    def __set__(self, instance: "Struct", value: Any) -> None:
        self._number.pack_into(instance._memory, instance._offset + self.offset, value)


class _SharedField(Field):
    def __get__(self, instance: "Struct", _class: type) -> Any:
        return instance._kept[instance._offset + self.offset]

    def __set__(self, instance: "Struct", value: Any) -> None:
        _WORD.pack_into(instance._memory, instance._offset + self.offset, value.address)
        instance._kept[instance._offset + self.offset] = value


def _borrow(owner: "Struct", offset: int, array: NDArray[Any]) -> None:
    """Gives an array to the list at this offset, and frees any memory that the list had of its own."""
    address, _, room = _VEC.unpack_from(owner._memory, offset)
    _VEC.pack_into(owner._memory, offset, address_of(array), array.size, 0)
    owner._kept[offset] = array
    if room:
        _free(address)


class Struct:
    """Its fields are numbers, structs and `Shared` records, and all start as zero."""

    FIELDS: ClassVar[dict[str, Field]] = {}
    BYTES: ClassVar[int] = 0
    _memory: Any
    _offset: int
    _kept: dict[int, Any]  # by offset: the arrays and records whose addresses the memory holds

    def __init_subclass__(cls) -> None:
        kinds = {name: kind for name, kind in cls.__annotations__.items() if name[0] != "_" and name.islower()}
        for name, method in vars(cls).items():
            if getattr(method, "is_virtual", False):
                kinds[slot_of(name)] = int
        cls.FIELDS, end = dict(cls.FIELDS), cls.BYTES
        for name, kind in kinds.items():
            end += -end % min(size_of(kind), _WORD.size)
            field = _NumberField if kind in FORMATS else _SharedField if shared_kind(kind) else Field
            cls.FIELDS[name] = field(cls, name, kind, end)
            setattr(cls, name, cls.FIELDS[name])
            end += size_of(kind)
        cls.BYTES = end + -end % max((min(size_of(f.kind), _WORD.size) for f in cls.FIELDS.values()), default=1)

    def __init__(self, **fields: Any) -> None:
        """In a routine, this makes a struct that lasts until the same call is made again or its function returns."""
        self._memory, self._offset, self._kept = _buffer_type(self.BYTES)(), 0, {}
        for name, value in fields.items():
            self.FIELDS[name].__set__(self, value)

    @property
    def place(self) -> int:
        """Its address, which is good for as long as it lasts."""
        return ctypes.addressof(self._memory) + self._offset

    def __copy__(self) -> Self:
        """For one whose lists are all borrowed. The copy shares them."""
        other = object.__new__(type(self))
        other._memory, other._offset = type(self._memory).from_buffer_copy(self._memory), self._offset
        other._kept = self._kept.copy()
        return other


@cache
def _buffer_type(size: int) -> Any:
    return ctypes.c_int64 * -(-size // _WORD.size)


@cache
def dtype_of(kind: Any) -> np.dtype[Any]:
    if kind in FORMATS:
        return np.dtype(FORMATS[kind])
    fields = {name: (dtype_of(field.kind), field.offset) for name, field in kind.FIELDS.items()}
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": kind.BYTES})


def primitive(function: F) -> F:
    """Marks a function that the translator writes itself."""
    cast(Any, function).is_primitive = True
    return function


def external(function: F) -> F:
    """Marks a function that stands for the one with its name in Python's C API, or in C's library."""
    cast(Any, function).is_external = True
    return function


def rare(function: F) -> F:
    """Marks a function that is seldom called, and so is not worth a copy in each caller."""
    cast(Any, function).is_rare = True
    return function


class Vec(Struct, Generic[T]):
    """A list of numbers or of flat structs. Indexes are from 0, and are checked only under CHECKS_BOUNDS.

    An element that is a struct is read as its place, which is stale once the list has grown.
    """

    ELEMENT: ClassVar[Any]
    EACH: ClassVar[int]  # the bytes of an element
    DTYPE: ClassVar[np.dtype[Any]]

    address: int
    size: int
    room: int  # 0 while the memory is borrowed

    def __class_getitem__(cls, element: Any) -> Any:
        return cls if isinstance(element, TypeVar) else _vec_of(element)

    def append(self, value: T) -> None:
        if self.size >= self.room:
            _grow(self, self.size + 1, self.EACH)
        self.size += 1
        self[self.size - 1] = value

    def pop(self) -> T:
        last = self[self.size - 1]
        self.size -= 1
        return last

    def last(self) -> T:
        return self[self.size - 1]

    def clear(self) -> None:
        self.size = 0

    def cut(self, size: int) -> None:
        self.size = size

    def stretch(self, size: int) -> None:
        """Gives it this size, and leaves any new elements unset."""
        if size > self.room and size > self.size:
            _grow(self, size, self.EACH)
        self.size = size

    def pad(self, size: int) -> None:
        """Adds zeros until it has at least this size."""
        before = self.size
        if size > before:
            self.stretch(size)
            memset(self.address + before * self.EACH, 0, (size - before) * self.EACH)

    def release(self) -> None:
        """Empties it, and gives its memory back."""
        self.size = 0
        if self.room:
            self.address, self.room = PyMem_RawRealloc(self.address, self.EACH), 1

    def __len__(self) -> int:
        return self.size

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...

        def __setitem__(self, index: int, value: T) -> None: ...

        def __iter__(self) -> Iterator[T]: ...

    # The rest is for Python.

    def borrow(self, values: Any) -> None:
        """Reads and writes an array in place, until it has to grow. Setting a field that is a Vec does this."""
        _borrow(self, self._offset, np.ascontiguousarray(values, self.DTYPE))

    @property
    def borrowed(self) -> NDArray[Any]:
        """The array that it last borrowed, in that array's own shape."""
        array: NDArray[Any] = self._kept[self._offset]
        return array

    def view(self) -> NDArray[Any]:
        """Gives the elements in place. They must not be read after another routine has run, or the owner has gone."""
        address, size, _ = _VEC.unpack_from(self._memory, self._offset)
        memory = _memory_at(address, size * self.EACH, _WRITABLE) if size else bytearray()
        return np.frombuffer(memory, self.DTYPE)

    def part(self, first: int, count: int) -> tuple[Any, ...]:
        """Gives a few numbers, more quickly than a view would."""
        memory = _memory_at(self.address + first * self.EACH, count * self.EACH, _WRITABLE)
        return tuple(memory.cast(FORMATS[self.ELEMENT]))

    def tobytes(self) -> bytes:
        address, size, _ = _VEC.unpack_from(self._memory, self._offset)
        return _bytes_at(address, size * self.EACH)  # type: ignore[no-any-return]

    def array(self) -> NDArray[Any]:
        return self.view().copy()

    def tolist(self) -> list[Any]:
        return cast(list[Any], self.view().tolist())


@cache
def _vec_of(element: Any) -> type:
    return type("Vec", (Vec,), {"ELEMENT": element, "EACH": size_of(element), "DTYPE": dtype_of(element)})


@rare
def _grow(vec: Vec[T], size: int, each: int) -> None:
    # Room that is never used costs nothing, whereas each move of a list of middling size takes fresh pages.
    growth = 8 if _WATCHED_BYTES // 8 <= vec.room * each < 2 * _HUGE_PAGE else 2
    room = max(size, growth * vec.room, _LEAST_BYTES // each)
    if room * each > _WATCHED_BYTES:
        running().will_take((size - vec.room) * each)
    address = PyMem_RawRealloc(vec.address if vec.room else 0, room * each)
    if not address:
        running().run_out_of_memory()
    if room * each >= _HUGE_PAGE:
        running().ask_for_huge_pages(address, room * each)
    if not vec.room:
        memmove(address, vec.address, vec.size * each)
    vec.address, vec.room = address, room


def hook(method: F) -> F:
    """Its arguments are integers, and it returns nothing."""
    cast(Any, method).is_hook = True
    return method


def virtual(method: F) -> F:
    """Only the base class marks it."""
    cast(Any, method).is_virtual = True
    return method


def slot_of(method: str) -> str:
    """Names the field that has the address of a virtual method."""
    return f"address of {method}"


class _Routine:
    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __set_name__(self, owner: "type[Record]", name: str) -> None:
        self._owner = owner

    def __get__(self, instance: "Record | None", _class: type) -> Any:
        return self if instance is None else MethodType(self._entry, instance)

    @lazy
    def _entry(self) -> Callable[..., Any]:
        kinds = dict(self.method.__annotations__)
        result = _C_TYPES[kinds.pop("return")]
        prototype = ctypes.PYFUNCTYPE(result, ctypes.c_void_p, *map(_C_TYPES.__getitem__, kinds.values()))
        return prototype(self._owner.library().address(f"routine.{self.method.__name__}"))


def routine(method: F) -> F:
    """Its arguments and its result are numbers."""
    return cast(F, _Routine(method))


class Record(Struct):
    """It frees its lists when it goes. A class's routines and virtual methods are compiled together, on first use."""

    WORK: ClassVar[str] = "reading the chart"  # for the message at the limit on memory
    DOES_MOST_WORK: ClassVar[bool] = False  # of the jobs that use it, and so is worth a thorough compile
    SOURCE: ClassVar[str] = ""  # the text of a class that was generated

    python_object: int

    def __init__(self, **fields: Any) -> None:
        super().__init__(**self._virtual_methods(), **fields)
        self._take_place()

    def _take_place(self) -> None:
        self.python_object = id(self)
        self.address = self._as_parameter_ = self.place  # ctypes passes the second in the record's place

    def __copy__(self) -> Self:
        other = super().__copy__()
        other._take_place()
        return other

    def __del__(self, free: Callable[[int], None] = _free) -> None:
        for offset, _ in self._lists:
            address, _, room = _VEC.unpack_from(self._memory, offset)
            if room:
                free(address)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._lists = list(_lists_in(cls, 0))

    _lists: ClassVar[list[tuple[int, int]]] = []  # the offset of each, and the size of its elements

    @classmethod
    @cache
    def library(cls) -> Library:
        routines = {name: own.method for name, own in vars(cls).items() if isinstance(own, _Routine)}

        def write() -> str:
            from deduce.machine.translation import translated  # a warm cache needs none of it

            return translated(cls, routines, _overrides(cls))

        key = "routines", cls.__module__, cls.__qualname__, cls.SOURCE, str(CHECKS_BOUNDS)
        with clock.paused():
            return library_of(
                remembered(key, write, worth_keeping=0), Effort.FULL if cls.DOES_MOST_WORK else Effort.LEAST
            )

    @classmethod
    @cache
    def _virtual_methods(cls) -> dict[str, int]:
        """Gives the address of each virtual method that a subclass defines."""
        owners = [owner for owner in reversed(cls.__mro__) if issubclass(owner, Record)]
        return {slot_of(name): own.library().address(f"virtual.{name}") for own in owners for name in _overrides(own)}

    @property
    def bytes_taken(self) -> int:
        """Counts what its lists hold, and those of the records that it shares."""
        own = sum(_VEC.unpack_from(self._memory, offset)[1] * each for offset, each in self._lists)
        return own + sum(other.bytes_taken for other in self._kept.values() if isinstance(other, Record))

    @hook
    def will_take(self, more: int) -> None:
        limits.in_force().check_bytes(self.bytes_taken + more, self.WORK)

    @hook
    def ask_for_huge_pages(self, address: int, size: int) -> None:
        """NumPy does the same. With small pages, a large hash table spends a third of its time on finding them."""
        if advice := getattr(mmap, "MADV_HUGEPAGE", None):
            skipped = address % mmap.PAGESIZE
            ctypes.pythonapi.madvise(ctypes.c_void_p(address - skipped), ctypes.c_size_t(size + skipped), advice)

    @hook
    def run_out_of_memory(self) -> None:
        raise MemoryError

    @hook
    def look_at_clock(self) -> None:
        """Python also handles any Ctrl-C as it enters this."""
        clock.check()

    @hook
    def leave_bounds(self, index: int, size: int) -> None:
        raise IndexError(f"index {index} in a list of {size}")


def _lists_in(kind: Any, offset: int) -> Iterator[tuple[int, int]]:
    if isinstance(kind, type) and issubclass(kind, Vec):
        yield offset, kind.EACH
    elif isinstance(kind, type) and issubclass(kind, Struct):
        for field in kind.FIELDS.values():
            yield from _lists_in(field.kind, offset + field.offset)


def _overrides(kind: type[Record]) -> dict[str, Callable[..., Any]]:
    methods = vars(kind).items()
    return {name: own for name, own in methods if slot_of(name) in kind.FIELDS and not hasattr(own, "is_virtual")}


class Call(Struct):
    """What one call of a routine hands, unseen, to every function below it."""

    record: Shared[Record]
    thread: int  # Python's state, while the GIL is released
    has_failed: bool
    work_left: int


_WORK_BETWEEN_LOOKS = 1 << 20


def poll(work: int) -> None:
    """Counts some steps of a loop that an input can make long, so that the time limit and Ctrl-C can end it."""
    call = this_call()
    call.work_left -= work
    if call.work_left < -_WORK_BETWEEN_LOOKS:
        call.work_left = 0
        call.record.look_at_clock()


def running() -> Record:
    return this_call().record


def call_kernel(address: int, first: int, second: int) -> int:
    """Calls an inner function that `Code` has written, with two addresses."""
    call = this_call()
    result = call_for_int(address, call.thread, first, second)
    if result == INTERRUPTED:
        call.has_failed = True
        fail()
    return result


@primitive
def fail() -> None:
    raise NotImplementedError


@primitive
def this_call() -> Call:
    raise NotImplementedError


@primitive
def prefetch(address: int) -> None:
    raise NotImplementedError


@primitive
def call_for_int(address: int, *arguments: float) -> int:
    """Calls a C function whose arguments are 64-bit integers and doubles."""
    raise NotImplementedError


@primitive
def call_for_float(address: int, *arguments: float) -> float:
    raise NotImplementedError


@external
def PyMem_RawRealloc(address: int, size: int) -> int:
    raise NotImplementedError


@external
def memmove(target: int, source: int, size: int) -> int:
    raise NotImplementedError


@external
def memset(target: int, byte: int, size: int) -> int:
    raise NotImplementedError
