"""An arithmetic as routines use it. They hold values by address, and so are compiled once for all arithmetics."""

from enum import IntEnum
from functools import cache, partial

from deduce.machine.arithmetic import Arithmetic, Value
from deduce.machine.code import WORD, Address, Code, Integer
from deduce.machine.compiler import Library, library_of
from deduce.machine.records import Struct, Vec, call_for_int
from deduce.support import clock


class _Operation(IntEnum):
    CLEAR = 0
    SET_ONE = 1
    MULTIPLY = 2
    ADD_PRODUCTS = 3
    STAR = 4
    IS_PRESENT = 5
    SET_NUMBER = 6


class Operations(Struct):
    """Each argument is the address of a value, or of the first of `count` values. All results are settled."""

    function: int
    parameter: int
    parts: int

    def use(self, arithmetic: type[Arithmetic], parameter: int) -> None:
        """Python calls this first."""
        self.function, self.parameter, self.parts = _library(arithmetic).address(), parameter, arithmetic.parts

    def at(self, values: Vec[float], index: int) -> int:
        return values.address + index * self.parts * WORD

    def clear(self, target: int, count: int) -> None:
        self._apply(_Operation.CLEAR, target, 0, 0, count)

    def set_one(self, target: int) -> None:
        self._apply(_Operation.SET_ONE, target, 0, 0, 1)

    def set_number(self, target: int, number: int) -> None:
        """Sets a value from a float, as a fact's is."""
        self._apply(_Operation.SET_NUMBER, target, number, 0, 1)

    def multiply(self, target: int, first: int, second: int) -> None:
        self._apply(_Operation.MULTIPLY, target, first, second, 1)

    def add_products(self, targets: int, factor: int, others: int, count: int) -> None:
        """Adds to each target the factor times its own other."""
        self._apply(_Operation.ADD_PRODUCTS, targets, factor, others, count)

    def take_star(self, loop: int) -> bool:
        """Replaces a loop with the sum of its powers. Says whether floats leave that in doubt."""
        return self._apply(_Operation.STAR, loop, loop, 0, 1) != 0

    def is_present(self, value: int) -> bool:
        return self._apply(_Operation.IS_PRESENT, 0, value, 0, 1) != 0

    def _apply(self, operation: int, target: int, first: int, second: int, count: int) -> int:
        return call_for_int(self.function, 0, operation, target, first, second, count, self.parameter)


@cache
def _library(kind: type[Arithmetic]) -> Library:
    with clock.paused():
        code = Code(6, is_inner=True)
        with code.counted_as(0):  # its callers poll
            _write(kind(code, lambda: code.arguments[-1].number))
        return library_of(str(code.module))


def load_value(arithmetic: Arithmetic, place: Address) -> Value:
    return tuple((place + part * WORD).vector() for part in range(arithmetic.parts))


def store_value(arithmetic: Arithmetic, place: Address, value: Value) -> None:
    for number, part in enumerate(arithmetic.settled(value)):
        (place + number * WORD).store(part)


def _write(arithmetic: Arithmetic) -> None:
    code, size = arithmetic.code, arithmetic.parts * WORD
    operation, target, first, second, count, _ = code.arguments
    load, store = partial(load_value, arithmetic), partial(store_value, arithmetic)

    def is_asked(wanted: _Operation) -> Integer:
        return operation.number == wanted

    with code.when(is_asked(_Operation.ADD_PRODUCTS)):
        factor = load(first)
        with code.loop(0, count.number - 1) as place:
            product = arithmetic.times(factor, load(second + place * size))
            store(target + place * size, arithmetic.plus(product, load(target + place * size)))
    with code.when(is_asked(_Operation.MULTIPLY)):
        store(target, arithmetic.times(load(first), load(second)))
    with code.when(is_asked(_Operation.CLEAR)), code.loop(0, count.number - 1) as place:
        store(target + place * size, arithmetic.absent())
    with code.when(is_asked(_Operation.SET_ONE)):
        store(target, arithmetic.one())
    with code.when(is_asked(_Operation.SET_NUMBER)):
        store(target, arithmetic.of_fact(first.vector(arithmetic.parts_of_a_fact)))
    with code.when(is_asked(_Operation.IS_PRESENT)):
        code.leave(arithmetic.is_present(load(first)).any().widened())
    with code.when(is_asked(_Operation.STAR)):
        loop = load(first)
        is_in_doubt = arithmetic.is_in_doubt(loop)
        store(target, arithmetic.star(loop))
        code.leave(0 if is_in_doubt is None else is_in_doubt.any().widened())
    code.leave(0)
