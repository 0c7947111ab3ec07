"""The innermost loop, which adds up proofs. It is a kernel, so that its arithmetic needs no calls."""

from functools import cache

from deduce.machine.arithmetic import Arithmetic
from deduce.machine.code import WORD, Address, Code, Counter, Integer, Variable
from deduce.machine.compiler import Library, library_of
from deduce.machine.operations import load_value, store_value
from deduce.machine.records import Int32, Struct
from deduce.machine.views import Many, View
from deduce.provers.incremental.tables import DRIVER, Instance
from deduce.support import clock


class Bases(Struct):
    """The addresses of a cell's lists, which never move; and the arithmetic's parameter."""

    values: int
    weights: int
    found: int
    marks: int
    rests: int
    parameter: int


@cache
def firing_kernel(kind: type[Arithmetic]) -> Library:
    """For each of some keys, it adds the proof of each of its instances to the head, if all the items are there.

    It takes the bases; an index's firsts and entries; the keys and their count; and the address of the first key's
    value, with the bytes to the next one's. That value stands at the place DRIVER.
    """
    with clock.paused():
        code = Code(7, is_inner=True)
        start, firsts, entries, keys, count, value, stride = code.arguments
        bases = View(Bases, start)
        arithmetic = kind(code, lambda: bases.parameter)
        firing = _Firing(arithmetic, bases)
        with code.without_looking(), code.counted_as(0), code.loop(0, count.number - 1) as item:  # its caller polls
            key = Many(Int32, keys)[item]
            firing.found[DRIVER] = value.number + item * stride.number
            with code.loop(Many(Int32, firsts)[key], Many(Int32, firsts)[key + 1] - 1) as entry:
                firing.write(Many(Instance, entries)[entry])
        code.leave(0)
        return library_of(str(code.module))


class _Firing:
    def __init__(self, arithmetic: Arithmetic, bases: View) -> None:
        self._arithmetic, self._code = arithmetic, arithmetic.code
        self._values, self._weights = self._code.address(bases.values), self._code.address(bases.weights)
        self.found = Many(int, self._code.address(bases.found))
        self._marks = Many(int, self._code.address(bases.marks))
        self._rests = Many(Int32, self._code.address(bases.rests))

    def write(self, instance: View) -> None:
        code, arithmetic = self._code, self._arithmetic
        with (
            code.when((second := self.found[instance.second]) != 0),
            code.when((first := self.found[instance.first]) != 0),
        ):
            factors = [load_value(arithmetic, code.address(address)) for address in (first, second)]
            weight = load_value(arithmetic, self._at(self._weights, instance.weight))
            product = Variable(code, arithmetic.times(arithmetic.times(weight, factors[0]), factors[1]))
            is_whole = Counter(code, 1)
            with code.when(instance.rest != 0, likely=False):
                self._multiply_rest(instance, product, is_whole)
            with code.when(is_whole.now != 0):
                head = instance.head
                target = self._at(self._values, head)
                store_value(arithmetic, target, arithmetic.plus(product.get(), load_value(arithmetic, target)))
                self._marks[head >> 6] |= code.integer(1) << (head & 63)

    def _multiply_rest(self, instance: View, product: Variable, is_whole: Counter) -> None:
        code, arithmetic, rest = self._code, self._arithmetic, Counter(self._code, instance.rest)
        with code.as_long_as(lambda: self._rests[rest.now] != 0):
            with code.either((other := self.found[self._rests[rest.take()]]) != 0) as (then, otherwise):
                with then:
                    product.set(arithmetic.times(product.get(), load_value(arithmetic, code.address(other))))
                with otherwise:
                    is_whole.set(0)

    def _at(self, values: Address, number: Integer) -> Address:
        return values + number * (self._arithmetic.parts * WORD)
