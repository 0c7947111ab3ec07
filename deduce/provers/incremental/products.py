"""Runs a list of products in one call, since a call for each would take longer than its arithmetic."""

from functools import cache

from deduce.machine.arithmetic import Arithmetic
from deduce.machine.code import WORD, Code
from deduce.machine.compiler import Library, library_of
from deduce.machine.operations import load_value, store_value
from deduce.machine.records import Struct, Vec, call_for_int, poll, rare
from deduce.support import clock

_MOST_WAITING = 256


class Product(Struct):
    """The target gains the product of the other three. Each is the address of a value."""

    target: int
    weight: int
    first: int
    second: int


class Products(Struct):
    """They run in order, so one may read the target of an earlier one. No target may be read otherwise until `run`."""

    function: int
    parameter: int
    waiting: Vec[Product]
    count: int

    def use(self, arithmetic: type[Arithmetic], parameter: int) -> None:
        """Python calls this first."""
        self.function, self.parameter = _library(arithmetic).address(), parameter

    def make_room(self) -> None:
        self.waiting.stretch(_MOST_WAITING)

    def add(self, target: int, weight: int, first: int, second: int) -> bool:
        """Says whether both items are there, and adds nothing if not. It has no branch on that, which is a toss-up."""
        is_whole = (first != 0) & (second != 0)
        self.waiting[self.count] = Product(target=target, weight=weight, first=first, second=second)
        self.count += is_whole
        if self.count == _MOST_WAITING:
            self.run()
        return is_whole

    @rare
    def run(self) -> None:
        call_for_int(self.function, 0, self.waiting.address, self.count, self.parameter)
        poll(self.count)
        self.count = 0


@cache
def _library(kind: type[Arithmetic]) -> Library:
    with clock.paused():
        code = Code(3, is_inner=True)
        products, count, parameter = code.arguments
        arithmetic = kind(code, lambda: parameter.number)
        with code.counted_as(0), code.loop(0, count.number - 1) as number:  # its caller polls
            product = products + number * Product.BYTES
            target, *factors = (code.address(product.integer(place)) for place in range(Product.BYTES // WORD))
            weight, first, second = (load_value(arithmetic, factor) for factor in factors)
            term = arithmetic.times(arithmetic.times(weight, first), second)
            store_value(arithmetic, target, arithmetic.plus(term, load_value(arithmetic, target)))
        code.leave(0)
        return library_of(str(code.module))
