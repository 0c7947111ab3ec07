"""Writes one LLVM function in terms of integers, vectors of doubles, variables, loops and branches.

The function obeys the time limit and Ctrl-C with no help from its writer or its caller. It runs without the GIL, and
its loops count their turns. Once they have taken enough, it *looks up*: it takes the GIL back, runs Python's signal
handlers and calls `clock.check`. If either raises an exception, the function ends there and its call raises that.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from llvmlite import ir

from deduce.machine.processor import lanes

_FLOAT, _INTEGER, _BYTE, _POINTER = ir.DoubleType(), ir.IntType(64), ir.IntType(8), ir.PointerType()
_LANE = ir.IntType(32)
WORD = 8  # the bytes in a double or an integer
LANES = lanes()  # the doubles in a vector
ENTRY = "kernel"
INTERRUPTED = -(1 << 62)
TURNS_BETWEEN_LOOKS = 1 << 24  # a few hundredths of a second

# What the function uses of Python's C API, and the name of the Python function that it calls when it looks up.
PYTHON_API = {
    "PyEval_SaveThread": ir.FunctionType(_POINTER, []),
    "PyEval_RestoreThread": ir.FunctionType(ir.VoidType(), [_POINTER]),
    "PyErr_CheckSignals": ir.FunctionType(ir.IntType(32), []),
    "PyObject_CallNoArgs": ir.FunctionType(_POINTER, [_POINTER]),
    "Py_DecRef": ir.FunctionType(ir.VoidType(), [_POINTER]),
}
CLOCK_CHECK = "deduce_clock_check"


class _Compared:
    """Each comparison writes code, and gives the truth values that the code will have."""

    def compare(self, operator: str, other: Any) -> Self:
        raise NotImplementedError

    def __lt__(self, other: Any) -> Self:
        return self.compare("<", other)

    def __le__(self, other: Any) -> Self:
        return self.compare("<=", other)

    def __gt__(self, other: Any) -> Self:
        return self.compare(">", other)

    def __ge__(self, other: Any) -> Self:
        return self.compare(">=", other)

    def __eq__(self, other: Any) -> Self:  # type: ignore[override]
        return self.compare("==", other)

    def __ne__(self, other: Any) -> Self:  # type: ignore[override]
        return self.compare("!=", other)

    __hash__ = object.__hash__


class Integer(_Compared):
    def __init__(self, code: "Code", value: Any) -> None:
        self.code, self.value = code, value

    def _apply(self, operation: str, other: "Integer | int") -> "Integer":
        return Integer(self.code, getattr(self.code.builder, operation)(self.value, self.code.integer(other).value))

    def __add__(self, other: "Integer | int") -> "Integer":
        return self if isinstance(other, int) and not other else self._apply("add", other)

    def __sub__(self, other: "Integer | int") -> "Integer":
        return self._apply("sub", other)

    def __mul__(self, other: "Integer | int") -> "Integer":
        return self if isinstance(other, int) and other == 1 else self._apply("mul", other)

    def __floordiv__(self, other: int) -> "Integer":
        return self._apply("udiv", other)

    def __mod__(self, other: "Integer | int") -> "Integer":
        return self._apply("urem", other)

    def __xor__(self, other: "Integer | int") -> "Integer":
        return self._apply("xor", other)

    def __rshift__(self, other: "Integer | int") -> "Integer":
        return self._apply("lshr", other)

    def __lshift__(self, other: "Integer | int") -> "Integer":
        return self._apply("shl", other)

    def __and__(self, other: "Integer | int") -> "Integer":
        return self._apply("and_", other)

    def __or__(self, other: "Integer | int") -> "Integer":
        return self._apply("or_", other)

    def __invert__(self) -> "Integer":
        return Integer(self.code, self.code.builder.not_(self.value))

    def lowest_bit(self) -> "Integer":
        """Gives the place of the lowest bit that is set, or 64."""
        return Integer(self.code, self.code.builder.cttz(self.value, ir.IntType(1)(0)))

    def bit_length(self) -> "Integer":
        return self.code.integer(64) - Integer(self.code, self.code.builder.ctlz(self.value, ir.IntType(1)(0)))

    def low_bits(self) -> "Integer":
        """Gives an integer with this many of its lowest bits set, or all 64."""
        return (self < 64).choose((self.code.integer(1) << (self % 64)) - 1, -1)

    def count_bits(self) -> "Integer":
        return Integer(self.code, self.code.builder.ctpop(self.value))

    def widened(self) -> "Integer":
        """Turns a truth value, or any other short integer, into a whole one."""
        return Integer(self.code, self.code.builder.zext(self.value, _INTEGER))

    def compare(self, operator: str, other: "Integer | int") -> "Integer":
        """Gives a truth value, which is an integer of one bit."""
        return _Truth(self.code, self.code.builder.icmp_signed(operator, self.value, self.code.integer(other).value))

    def choose(self, yes: "Integer | int", no: "Integer | int") -> "Integer":
        code = self.code
        return Integer(code, code.builder.select(self.value, code.integer(yes).value, code.integer(no).value))

    def least(self, other: "Integer | int") -> "Integer":
        return (self < other).choose(self, other)

    def greatest(self, other: "Integer | int") -> "Integer":
        return (self > other).choose(self, other)

    def as_float(self) -> "Vector":
        return self.code.gathered([self.code.builder.sitofp(self.value, _FLOAT)])


class _Truth(Integer):
    def __bool__(self) -> bool:
        raise TypeError("this is known only when the code runs; use Code.when")


class Vector(_Compared):
    """Doubles, or truth values, one in each lane. A vector of one lane stands for the same value in all."""

    def __init__(self, code: "Code", value: Any) -> None:
        self.code, self.value = code, value

    @property
    def width(self) -> int:
        return int(self.value.type.count)

    def widened(self, width: int) -> "Vector":
        """Repeats its lanes."""
        return self if self.width >= width else self.picked(lane % self.width for lane in range(width))

    def _together(self, *others: "Vector | float") -> list[Any]:
        width = max(self.width, *(other.width for other in others if isinstance(other, Vector)), 1)
        vectors = [x if isinstance(x, Vector) else self.code.constant(x, width) for x in (self, *others)]
        return [vector.widened(width).value for vector in vectors]

    def _apply(self, operation: str, other: "Vector | float") -> "Vector":
        return Vector(self.code, getattr(self.code.builder, operation)(*self._together(other)))

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._apply("fadd", other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._apply("fsub", other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._apply("fmul", other)

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return self._apply("fdiv", other)

    def __and__(self, other: "Vector") -> "Vector":
        return self._apply("and_", other)

    def __or__(self, other: "Vector") -> "Vector":
        return self._apply("or_", other)

    def __invert__(self) -> "Vector":
        true = ir.Constant(self.value.type, [1] * self.width)
        return Vector(self.code, self.code.builder.xor(self.value, true))

    def compare(self, operator: str, other: "Vector | float") -> "Vector":
        """Is false where either side is NaN."""
        return Vector(self.code, self.code.builder.fcmp_ordered(operator, *self._together(other)))

    def choose(self, yes: "Vector | float", no: "Vector | float") -> "Vector":
        return Vector(self.code, self.code.builder.select(*self._together(yes, no)))

    def at_least(self, floor: "Vector | float") -> "Vector":
        """Gives the floor in place of NaN, as the processor's own maximum does."""
        return (self > floor).choose(self, floor)

    def at_most(self, ceiling: "Vector | float") -> "Vector":
        return (self < ceiling).choose(self, ceiling)

    def times_plus(self, factor: "Vector | float", addend: "Vector | float") -> "Vector":
        return self.call("fmuladd", factor, addend)

    def plus_on_multipliers(self, other: "Vector") -> "Vector":
        """Gives the exact sum, as a product with one and an addition. That leaves the adders free to take maxima."""
        with self.code.at_entry():
            one = self.code.constant(1, max(self.width, other.width)).call("arithmetic.fence")
        return self.times_plus(one, other)

    def call(self, intrinsic: str, *others: "Vector | float") -> "Vector":
        operands, module = self._together(*others), self.code.module
        kind = operands[0].type
        name = f"llvm.{intrinsic}.v{kind.count}f64"
        function = module.globals.get(name) or ir.Function(module, ir.FunctionType(kind, [kind] * len(operands)), name)
        return Vector(self.code, self.code.builder.call(function, operands))

    def with_bits(self, *steps: tuple[str, int]) -> "Vector":
        """Applies integer operations, each with a constant, to the bits of the doubles."""
        builder, kind = self.code.builder, ir.VectorType(_INTEGER, self.width)
        bits = builder.bitcast(self.value, kind)
        for operation, constant in steps:
            bits = getattr(builder, operation)(bits, ir.Constant(kind, [constant] * self.width))
        return Vector(self.code, builder.bitcast(bits, self.value.type))

    def picked(self, chosen: Iterable[int], other: "Vector | None" = None) -> "Vector":
        """Gives some lanes of this vector, or of it and then the other."""
        numbers = list(chosen)
        mask = ir.Constant(ir.VectorType(_LANE, len(numbers)), numbers)
        return Vector(self.code, self.code.builder.shuffle_vector(self.value, (other or self).value, mask))

    def any(self) -> Integer:
        bits = self.code.builder.bitcast(self.value, ir.IntType(self.width))
        return Integer(self.code, self.code.builder.icmp_unsigned("!=", bits, bits.type(0)))

    def bits(self) -> Integer:
        """Gives a bit for each lane that is true."""
        return Integer(self.code, self.code.builder.bitcast(self.value, ir.IntType(self.width))).widened()

    def scalar(self, lane: int = 0) -> Any:
        return self.code.builder.extract_element(self.value, _LANE(min(lane, self.width - 1)))

    def lane(self, lane: int) -> "Vector":
        return self.code.gathered([self.scalar(lane)])

    def as_integer(self) -> Integer:
        return Integer(self.code, self.code.builder.fptosi(self.scalar(), _INTEGER))


class Address:
    def __init__(self, code: "Code", value: Any) -> None:
        self.code, self.value = code, value

    def __add__(self, offset: Integer | int) -> "Address":
        """The offset is in bytes."""
        if isinstance(offset, int) and not offset:
            return self
        pointer = self.code.builder.gep(self.value, [self.code.integer(offset).value], source_etype=_BYTE)
        return Address(self.code, pointer)

    @property
    def number(self) -> Integer:
        return Integer(self.code, self.code.builder.ptrtoint(self.value, _INTEGER))

    def vector(self, width: int = 1) -> Vector:
        return Vector(self.code, self.code.builder.load(self.value, typ=ir.VectorType(_FLOAT, width), align=1))

    def singles(self, width: int = 1) -> Vector:
        """Reads floats of 32 bits."""
        stored = self.code.builder.load(self.value, typ=ir.VectorType(ir.FloatType(), width), align=1)
        return Vector(self.code, self.code.builder.fpext(stored, ir.VectorType(_FLOAT, width)))

    def unsigned(self, size: int) -> Integer:
        """Reads an unsigned integer of this many bytes."""
        return Integer(self.code, self.code.builder.load(self.value, typ=ir.IntType(8 * size))).widened()

    def store_unsigned(self, size: int, value: Integer | int) -> None:
        builder = self.code.builder
        builder.store(builder.trunc(self.code.integer(value).value, ir.IntType(8 * size)), self.value)

    def store_series(self, first: Integer, step: int, count: int) -> None:
        """Stores some integers at once, each a step above the last."""
        builder, firsts = self.code.builder, self.code.gathered([first.value]).widened(count).value
        builder.store(builder.add(firsts, ir.Constant(firsts.type, [step * k for k in range(count)])), self.value, 1)

    def having(self, bit: Integer) -> Integer:
        """Reads 64 integers and up to 7 bytes more, and gives a bit for each integer that has this bit set."""
        builder, kind = self.code.builder, ir.VectorType(_BYTE, 64)
        words = builder.load((self + bit // 8).value, typ=ir.VectorType(_INTEGER, 64), align=1)
        wanted = self.code.gathered([builder.trunc((self.code.integer(1) << bit % 8).value, _BYTE)]).widened(64)
        masked = builder.and_(builder.trunc(words, kind), wanted.value)
        return Integer(self.code, builder.bitcast(builder.icmp_unsigned("==", masked, wanted.value), _INTEGER))

    def integer(self, index: Integer | int = 0) -> Integer:
        return Integer(self.code, self.code.builder.load((self + index * WORD).value, typ=_INTEGER))

    def store(self, value: Vector | Integer | int) -> None:
        stored = value if isinstance(value, Vector) else self.code.integer(value)
        self.code.builder.store(stored.value, self.value, align=1)

    def prefetch(self) -> None:
        module, name = self.code.module, "llvm.prefetch.p0"
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _LANE, _LANE, _LANE])
        to_read, nearest, data = map(_LANE, (0, 3, 1))
        function = module.globals.get(name) or ir.Function(module, kind, name)
        self.code.builder.call(function, [self.value, to_read, nearest, data])

    def clear(self, size: Integer) -> None:
        module, kinds = self.code.module, [_POINTER, _BYTE, _INTEGER, ir.IntType(1)]
        name = "llvm.memset.p0.i64"
        memset = module.globals.get(name) or ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), name)
        self.code.builder.call(memset, [self.value, _BYTE(0), size.value, kinds[3](0)])


class Variable:
    """Holds some vectors, or some integers, from one turn of a loop to the next."""

    def __init__(self, code: "Code", initial: Sequence[Vector] | Sequence[Integer]) -> None:
        self._code = code
        self._initial: Sequence[Any] = initial
        with code.at_entry():
            self._places = [code.builder.alloca(part.value.type) for part in initial]
        self.set(initial)

    def get(self) -> tuple[Any, ...]:
        pairs = zip(self._initial, self._places, strict=True)
        return tuple(
            type(part)(self._code, self._code.builder.load(place, typ=part.value.type)) for part, place in pairs
        )

    def set(self, parts: Sequence[Any]) -> None:
        for part, initial, place in zip(parts, self._initial, self._places, strict=True):
            self._code.builder.store(
                (part.widened(initial.width) if isinstance(initial, Vector) else part).value, place
            )


class Counter:
    """A variable that holds one integer."""

    def __init__(self, code: "Code", initial: Integer | int = 0) -> None:
        self._code, self._variable = code, Variable(code, [code.integer(initial)])

    @property
    def now(self) -> Integer:
        value: Integer = self._variable.get()[0]
        return value

    def set(self, value: Integer | int) -> None:
        self._variable.set([self._code.integer(value)])

    def take(self, step: Integer | int = 1) -> Integer:
        """Gives its value, and then moves it on."""
        self.set((value := self.now) + step)
        return value


class Code:
    """The function takes some pointers, and returns an integer.

    Python calls it with two, unless it `is_inner`. A routine calls that kind, without the GIL, and gives it the state
    of the thread as a first argument. It returns INTERRUPTED if it has met an exception.
    """

    def __init__(self, arguments: int = 2, *, is_inner: bool = False) -> None:
        self.module, self._is_inner = ir.Module(), is_inner
        function = ir.Function(self.module, ir.FunctionType(_INTEGER, [_POINTER] * (is_inner + arguments)), ENTRY)
        set.add(function.attributes, '"no-builtins"')  # or a short loop that copies would become a call
        self._entry, start = function.append_basic_block(), function.append_basic_block()
        self._python = {name: ir.Function(self.module, kind, name) for name, kind in PYTHON_API.items()}
        self._look_up = _look_up(self.module, self._python)
        self._interrupted = function.append_basic_block()
        self.builder = ir.IRBuilder(self._interrupted)
        if is_inner:
            self.builder.call(self._python["PyEval_SaveThread"], [])
        self.builder.ret(_INTEGER(INTERRUPTED))
        self.builder = ir.IRBuilder(self._entry)
        self._thread = function.args[0] if is_inner else self.builder.call(self._python["PyEval_SaveThread"], [])
        self._turns_left = self.builder.alloca(_INTEGER)  # until the next look
        self.builder.store(_INTEGER(TURNS_BETWEEN_LOOKS), self._turns_left)
        self.builder.branch(start)
        self.builder.position_at_end(start)
        self.arguments = [Address(self, argument) for argument in function.args[-arguments:]]
        self._loops_written = 0
        self._loops_count = True
        self._loops_look = True

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        with self.builder.goto_block(self._entry):
            yield

    def integer(self, value: Integer | int) -> Integer:
        return value if isinstance(value, Integer) else Integer(self, _INTEGER(int(value)))

    def constant(self, value: float, width: int = 1) -> Vector:
        return Vector(self, ir.Constant(ir.VectorType(_FLOAT, width), [float(value)] * width))

    def gathered(self, scalars: Sequence[Any]) -> Vector:
        vector = ir.Constant(ir.VectorType(scalars[0].type, len(scalars)), ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, _LANE(lane))
        return Vector(self, vector)

    def address(self, number: Integer) -> Address:
        return Address(self, self.builder.inttoptr(number.value, _POINTER))

    def buffer(self, doubles: int) -> Address:
        with self.at_entry():
            place = self.builder.alloca(_FLOAT, doubles)
            place.align = 64
            return self.address(Integer(self, self.builder.ptrtoint(place, _INTEGER)))

    def call(self, address: Integer, *arguments: Integer | Address | int) -> None:
        """Calls a C function that returns nothing."""
        values = [x.value if isinstance(x, Address) else self.integer(x).value for x in arguments]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        self.builder.call(self.builder.inttoptr(address.value, kind.as_pointer()), values)

    @contextmanager
    def when(self, condition: Integer, *, likely: bool | None = None) -> Iterator[None]:
        with self.builder.if_then(condition.value, likely):
            yield

    def either(self, condition: Integer, *, likely: bool | None = None) -> Any:
        return self.builder.if_else(condition.value, likely)

    @contextmanager
    def loop(self, first: Integer | int, last: Integer | int, step: int = 1) -> Iterator[Integer]:
        """Counts from the first to the last, both included.

        Its turns are all counted before the first, and it looks up only if it has a loop inside it. So an innermost
        loop, whose turns are no more than the entries along some table, holds nothing but its own work.
        """
        builder, first, last = self.builder, self.integer(first), self.integer(last)
        operator = "<=" if step > 0 else ">="
        before, body, after = (builder.append_basic_block() for _ in range(3))
        builder.cbranch(first.compare(operator, last).value, before, after)
        builder.position_at_end(before)
        if self._loops_count:
            self._count_turns(last - first if step > 0 else first - last)
        builder.branch(body)
        builder.position_at_end(body)
        counter = builder.phi(_INTEGER)
        counter.add_incoming(first.value, before)
        self._loops_written = written = self._loops_written + 1
        yield Integer(self, counter)
        if self._loops_written > written:
            self._poll()
        following = Integer(self, builder.add(counter, _INTEGER(step), flags=["nsw"]))
        counter.add_incoming(following.value, builder.block)
        builder.cbranch(following.compare(operator, last).value, body, after)
        builder.position_at_end(after)

    @contextmanager
    def as_long_as(self, condition: Callable[[], Integer]) -> Iterator[None]:
        builder = self.builder
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch(condition().value, body, after)
        builder.position_at_end(body)
        self._loops_written += 1
        yield
        self._poll()
        builder.branch(test)
        builder.position_at_end(after)

    @contextmanager
    def until(self, condition: Callable[[], Integer]) -> Iterator[None]:
        """Runs the body at least once."""
        builder = self.builder
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        self._loops_written += 1
        yield
        self._poll()
        builder.cbranch(condition().value, after, body)
        builder.position_at_end(after)

    @contextmanager
    def while_positive(self, variable: Variable) -> Iterator[Integer]:
        with self.as_long_as(lambda: variable.get()[0] > 0):
            yield variable.get()[0]

    @contextmanager
    def each_bit(self, bits: Counter) -> Iterator[Integer]:
        """Clears the bits from the lowest up, and gives the place of each. The body may set others."""
        with self.as_long_as(lambda: bits.now != 0):
            bits.set((waiting := bits.now) & (waiting - 1))
            yield waiting.lowest_bit()

    @contextmanager
    def counted_as(self, turns: Integer | int) -> Iterator[None]:
        """Charges this many turns for the code inside, whose loops are too tight to count their own or to look up."""
        self._count_turns(turns)
        outer, self._loops_count = self._loops_count, False
        yield
        self._loops_count = outer

    @contextmanager
    def without_looking(self) -> Iterator[None]:
        """The loops inside only count their turns. Looking up is a call, for which LLVM would spill their sums."""
        outer, self._loops_look = self._loops_look, False
        yield
        self._loops_look = outer

    def leave(self, result: Integer | int) -> None:
        if not self._is_inner:
            self.builder.call(self._python["PyEval_RestoreThread"], [self._thread])
        self.builder.ret(self.integer(result).value)

    def _count_turns(self, turns: Integer | int) -> Integer:
        """Gives the turns that are left until the next look."""
        left = Integer(self, self.builder.load(self._turns_left, typ=_INTEGER)) - turns
        self.builder.store(left.value, self._turns_left)
        return left

    def _poll(self) -> None:
        """Counts one turn, and looks up if it is time to."""
        if not (self._loops_count and self._loops_look):
            return
        builder = self.builder
        look, after = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch((self._count_turns(1) < 0).value, look, after).set_weights([1, TURNS_BETWEEN_LOOKS])
        builder.position_at_end(look)
        builder.store(_INTEGER(TURNS_BETWEEN_LOOKS), self._turns_left)
        builder.cbranch(builder.call(self._look_up, [self._thread]), after, self._interrupted)
        builder.position_at_end(after)


def _look_up(module: Any, python: Mapping[str, Any]) -> Any:
    """Writes a function that says whether to go on. If not, it keeps the GIL, and Python's error indicator is set."""
    truth = ir.IntType(1)
    function = ir.Function(module, ir.FunctionType(truth, [_POINTER]), "look_up")
    function.linkage = "internal"
    function.attributes.add("cold")
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.call(python["PyEval_RestoreThread"], function.args)
    status = builder.call(python["PyErr_CheckSignals"], [])
    with builder.if_then(builder.icmp_signed("!=", status, status.type(0))):
        builder.ret(truth(0))
    result = builder.call(python["PyObject_CallNoArgs"], [ir.GlobalVariable(module, _BYTE, CLOCK_CHECK)])
    with builder.if_then(builder.icmp_unsigned("==", result, _POINTER(None))):
        builder.ret(truth(0))
    builder.call(python["Py_DecRef"], [result])
    builder.call(python["PyEval_SaveThread"], [])
    builder.ret(truth(1))
    return function
