"""The semirings as machine code computes them. A *value* is a few vectors, with one input in each lane.

Absent is not zero: each arithmetic has its own mark for an item with no proof, and a product with it is absent even if
the other factor is infinite.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from deduce.machine.code import WORD, Code, Integer, Variable, Vector
from deduce.semirings.inside import NEAREST_CYCLE
from deduce.semirings.viterbi import TIE

Floats = NDArray[np.float64]
Value = tuple[Vector, ...]
# Writes the loops over a sum's terms, and hands each term to its argument. It may be called more than once.
Terms = Callable[[Callable[[Value], None]], None]

# The operations of a user's compiled semiring, and its mark for no proof.
ONE, PLUS, TIMES, STAR = range(4)
ABSENT = -1.7976931348620e308

_LN2 = math.log(2)
_LN2_HIGH = float.fromhex("0x1.62e42feep-1")  # its low bits are zero, so that its multiples are exact
_LN2_LOW = 1.9082149292705877e-10
_EXP_DEGREE = 12  # Taylor's series is then within 2e-16 for arguments up to half of ln 2
_BIAS, _MANTISSA_BITS = 1023, 52


class Products(Enum):
    """How an arithmetic multiplies dense operands in blocks."""

    NONE = "it does not"
    PLAIN = "as they are, so an operand needs a copy only to put its labels in another order"
    SCALED = "from copies in which each cell's labels share one exponent"


class Arithmetic(ABC):
    parts = 1  # the vectors in a value
    parts_of_a_fact = 1  # the floats in a fact's number, from which its value is made
    is_idempotent = False  # so that a sum is the same whatever the order of its terms, and however often each comes
    absent_number = -math.inf
    has_lanes = True  # or else it takes one value at a time
    products = Products.NONE
    reads_logs = True  # so an array's -inf is no fact, and its NaN or +inf is a fault

    def __init__(self, code: Code, parameter: Callable[[], Integer]) -> None:
        """Some arithmetics have a parameter, such as a modulus."""
        self.code, self._parameter = code, parameter

    @staticmethod
    def stored(numbers: Floats) -> Floats:
        """Does in NumPy what `of_fact` does. Each value's parts lie along a new last axis."""
        return numbers[..., None]

    @staticmethod
    def numbers(stored: Floats) -> Floats:
        """The reverse of `stored`."""
        return stored[..., 0].copy()

    @classmethod
    def nothing(cls) -> Floats:
        """Gives the parts of the absent value."""
        return cls.stored(np.full(cls.parts_of_a_fact, cls.absent_number)).reshape(cls.parts)

    @abstractmethod
    def absent(self, width: int = 1) -> Value: ...

    @abstractmethod
    def one(self) -> Value: ...

    @abstractmethod
    def is_present(self, value: Value) -> Vector: ...

    @abstractmethod
    def times(self, a: Value, b: Value) -> Value: ...

    @abstractmethod
    def plus(self, term: Value, total: Value) -> Value:
        """Adds a product to a sum. The result may need settling."""

    def sum(self, width: int, terms: Terms) -> Value:
        return self._folded(self.absent(width), terms, self.plus)

    @abstractmethod
    def star(self, value: Value) -> Value: ...

    def is_in_doubt(self, loop: Value) -> Vector | None:
        """Gives the lanes in which a cycle is so near to weight one that rounding would show in its star."""
        return None

    def of_fact(self, number: Vector) -> Value:
        return (number,)

    def of_entry(self, number: Vector, direction: Callable[[], Vector]) -> Value:
        """Converts an array's entry. The direction is that in which a derivative is taken."""
        return self.of_fact(number)

    def only(self, mask: Vector, value: Value) -> Value:
        return (mask.choose(value[0], self.absent()[0]),)

    def loaded(self, value: Value) -> Value:
        """Prepares a stored sum that will be added to and stored again."""
        # The fence keeps LLVM from making a masked store of a maximum, which is very slow on AMD processors.
        return tuple(part.call("arithmetic.fence") for part in value)

    def settled(self, value: Value) -> Value:
        """Makes a product fit to be stored."""
        return value

    def _folded(self, start: Value, terms: Terms, step: Callable[[Value, Value], Value]) -> Value:
        total = Variable(self.code, start)
        terms(lambda term: total.set(step(term, total.get())))
        return total.get()


class Best(Arithmetic):
    """The greatest score. Absent plus infinite is NaN, which every maximum passes over."""

    products, is_idempotent = Products.PLAIN, True

    def absent(self, width: int = 1) -> Value:
        return (self.code.constant(-math.inf, width),)

    def one(self) -> Value:
        return (self.code.constant(0),)

    def is_present(self, value: Value) -> Vector:
        return value[0] > -math.inf

    def times(self, a: Value, b: Value) -> Value:
        return (a[0] + b[0],)

    def plus(self, term: Value, total: Value) -> Value:
        return (term[0].at_least(total[0]),)

    def settled(self, value: Value) -> Value:
        return (value[0].at_least(-math.inf),)

    def star(self, value: Value) -> Value:
        return ((value[0] > TIE).choose(math.inf, 0),)

    def is_in_doubt(self, loop: Value) -> Vector:
        return (loop[0] > TIE) & (loop[0] < NEAREST_CYCLE)


class Total(Arithmetic):
    """The total weight, as a mantissa near 1 and a power of two. Both are doubles, so there is no range to leave.

    An exponent of -inf or NaN is absent, and one of +inf is a sum that diverges. The mantissa is always finite.
    """

    parts, products = 2, Products.SCALED

    @staticmethod
    def stored(numbers: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):  # a mask may be the least double
            exponents = np.rint(numbers / _LN2)
            rests = np.fmin(np.fmax(numbers - exponents * _LN2_HIGH - exponents * _LN2_LOW, -0.5), 0.5)
        return np.stack([np.exp(rests), exponents], axis=-1)

    @staticmethod
    def numbers(stored: Floats) -> Floats:
        mantissas = np.maximum(stored[..., 0], 1e-300)  # one may be 0 beside an infinite exponent
        return np.log(mantissas) + stored[..., 1] * _LN2

    def absent(self, width: int = 1) -> Value:
        return self.code.constant(1, width), self.code.constant(-math.inf, width)

    def one(self) -> Value:
        return self.code.constant(1), self.code.constant(0)

    def is_present(self, value: Value) -> Vector:
        return value[1] > -math.inf

    def only(self, mask: Vector, value: Value) -> Value:
        return value[0], mask.choose(value[1], -math.inf), *value[2:]

    def of_fact(self, number: Vector) -> Value:
        return self._exp(number)[:2]

    def times(self, a: Value, b: Value) -> Value:
        return a[0] * b[0], a[1] + b[1]

    def plus(self, term: Value, total: Value) -> Value:
        top, sums = term[1].at_least(total[1]), (self.code.constant(-0.0),) * (self.parts - 1)
        for value in total, term:
            sums = self._added(value, (value[1] - top).at_least(-_BIAS), sums)
        return sums[0], top, *sums[1:]

    def sum(self, width: int, terms: Terms) -> Value:
        """Takes two passes: one finds the greatest exponent, and the other adds the terms at that scale."""
        (top,) = self._folded(self.absent(width)[1:2], terms, lambda term, top: (term[1].at_least(top[0]),))
        zeros = (self.code.constant(0, width),) * (self.parts - 1)
        sums = self._folded(zeros, terms, lambda term, sums: self._added(term, (term[1] - top).at_least(-_BIAS), sums))
        return self.normalised((sums[0], top, *sums[1:]))

    def _added(self, term: Value, shift: Vector, sums: Value) -> Value:
        return (term[0].times_plus(power_of_two(shift), sums[0]),)

    def settled(self, value: Value) -> Value:
        return self.normalised((value[0], value[1].at_least(-math.inf), *value[2:]))

    def normalised(self, value: Value) -> Value:
        mantissa, shift = _split(value[0])
        return mantissa, value[1] + shift

    def star(self, value: Value) -> Value:
        """Is infinite for a loop that is in doubt, so that all which depends on it can be found."""
        loop = self.real(value)
        converges = loop + self._nearest() <= 1
        total = self.code.constant(1) / converges.choose(self.code.constant(1) - loop, 1)
        return total, converges.choose(0, math.inf)

    def is_in_doubt(self, loop: Value) -> Vector:
        """Unless the parameter is 0, so is a weight that is one as far as floats can tell."""
        gap = (self.real(loop) - 1).call("fabs")
        return (gap + self._parameter().as_float() > 0) & (gap < self._nearest())

    def _nearest(self) -> Vector:
        """The parameter says how many times the usual rounding the weights may have."""
        return (self._parameter().greatest(1).as_float() * NEAREST_CYCLE).at_most(0.5)

    def inverse(self, value: Value) -> Value:
        """Is absent for a value that is absent or infinite."""
        is_finite = self.is_present(value) & (value[1] < math.inf)
        return self.code.constant(1) / value[0], is_finite.choose(value[1] * -1, -math.inf)

    def real(self, value: Value) -> Vector:
        return value[0] * power_of_two(value[1].at_least(-_BIAS).at_most(_BIAS))

    def tally(self, value: Value) -> Vector:
        """Gives what the backward pass adds up for an input, from a share of the total."""
        return self.real(value)

    def _exp(self, log: Vector) -> tuple[Vector, Vector, Vector]:
        """Gives a mantissa, an exponent, and the mantissa's log."""
        exponent = (log * (1 / _LN2)).call("rint")
        rest = exponent.times_plus(-_LN2_LOW, exponent.times_plus(-_LN2_HIGH, log)).at_least(-0.5).at_most(0.5)
        # The even and the odd terms are summed apart, which halves the chain of multiplications.
        square, halves = rest * rest, []
        for degrees in range(_EXP_DEGREE, -1, -2), range(_EXP_DEGREE - 1, 0, -2):
            halves.append(self.code.constant(1 / math.factorial(degrees[0])))
            for degree in degrees[1:]:
                halves[-1] = halves[-1].times_plus(square, 1 / math.factorial(degree))
        return halves[1].times_plus(rest, halves[0]), exponent, rest


class Slope(Total):
    """A total with its derivative as the arrays move in one direction. The derivative shares the total's exponent."""

    parts, products = 3, Products.NONE
    drift = 0.0  # how much of the derivative, over the total, each unit of the exponent stands for

    def absent(self, width: int = 1) -> Value:
        return *super().absent(width), self.code.constant(0, width)

    def one(self) -> Value:
        return *super().one(), self.code.constant(0)

    def of_fact(self, number: Vector) -> Value:
        return *super().of_fact(number), self.code.constant(0)

    def of_entry(self, number: Vector, direction: Callable[[], Vector]) -> Value:
        mantissa, exponent, _ = self._exp(number)
        return mantissa, exponent, mantissa * direction()

    def times(self, a: Value, b: Value) -> Value:
        return *super().times(a, b), a[0].times_plus(b[2], a[2] * b[0])

    def _added(self, term: Value, shift: Vector, sums: Value) -> Value:
        slope = self._moved(term, shift).times_plus(power_of_two(shift), sums[1])
        return *super()._added(term, shift, sums), slope

    def normalised(self, value: Value) -> Value:
        mantissa, shift = _split(value[0])
        return mantissa, value[1] + shift, self._moved(value, shift * -1) * power_of_two(shift * -1)

    def star(self, value: Value) -> Value:
        total, exponent = super().star(value)
        return total, exponent, (exponent == 0).choose(self.tally(value) * total * total, 0)

    def inverse(self, value: Value) -> Value:
        mantissa, exponent = super().inverse(value)
        return mantissa, exponent, value[2] * mantissa * mantissa * -1

    def tally(self, value: Value) -> Vector:
        exponent = value[1].at_least(-_BIAS).at_most(_BIAS)
        return self._moved(value, exponent) * power_of_two(exponent)

    def _moved(self, value: Value, shift: Vector) -> Vector:
        """Gives the derivative once this much of the exponent has been multiplied out."""
        return (value[0] * shift).times_plus(self.drift, value[2]) if self.drift else value[2]


class Entropy(Slope):
    """A total with its derivative as all log weights grow in proportion, which is the total times their mean.

    The mean is kept less the log of the value's own power of two. So it stays near the entropy in size, and no digits
    are lost to weights that are huge or tiny.
    """

    drift = _LN2

    @staticmethod
    def nats(stored: Floats) -> Floats:
        """Gives the entropy of the proofs behind each value, or 0 if it is absent."""
        nats = np.log(stored[:, 0]) - stored[:, 2] / stored[:, 0]
        return np.where(stored[:, 1] > -np.inf, np.maximum(nats, 0), 0)

    def of_fact(self, number: Vector) -> Value:
        mantissa, exponent, log = self._exp(number)
        return mantissa, exponent, mantissa * log

    def of_entry(self, number: Vector, direction: Callable[[], Vector]) -> Value:
        return self.of_fact(number)


class Residue(Arithmetic):
    """A count modulo the parameter, in one lane. It runs from 1 to the modulus, so that 0 is still absent."""

    has_lanes, absent_number = False, 0.0

    def absent(self, width: int = 1) -> Value:
        return (self.code.constant(0),)

    def one(self) -> Value:
        return (self.code.constant(1),)

    def is_present(self, value: Value) -> Vector:
        return value[0] > 0

    def of_entry(self, number: Vector, direction: Callable[[], Vector]) -> Value:
        return ((number > -math.inf).choose(1, 0),)

    def times(self, a: Value, b: Value) -> Value:
        product = (a[0].as_integer() * b[0].as_integer() - 1) % self._parameter() + 1
        return self.only(self.is_present(a) & self.is_present(b), (product.as_float(),))

    def plus(self, term: Value, total: Value) -> Value:
        both, modulus = term[0] + total[0], self._parameter().as_float()
        return ((both > modulus).choose(both - modulus, both),)

    def star(self, value: Value) -> Value:
        return self.one()  # residues are taken only of a finite count, whose proofs use no loop


class Own(Arithmetic):
    """A user's semiring over floats or tuples of them, in one lane. It is compiled apart, and the parameter is the
    address of a C function of an operation, a place for the result, and two operands.

    A number is a row of as many floats as a value has.
    """

    has_lanes = reads_logs = False
    absent_number = ABSENT

    @staticmethod
    def stored(numbers: Floats) -> Floats:
        return numbers

    @staticmethod
    def numbers(stored: Floats) -> Floats:
        return stored.copy()

    def absent(self, width: int = 1) -> Value:
        return (self.code.constant(ABSENT),) * self.parts

    def one(self) -> Value:
        return self._call(ONE, self.absent(), self.absent())

    def is_present(self, value: Value) -> Vector:
        return ~(value[0] == ABSENT)

    def of_fact(self, number: Vector) -> Value:
        return tuple(number.lane(part) for part in range(self.parts))

    def only(self, mask: Vector, value: Value) -> Value:
        return tuple(mask.choose(part, ABSENT) for part in value)

    def times(self, a: Value, b: Value) -> Value:
        product = Variable(self.code, self.absent())
        with self.code.when((self.is_present(a) & self.is_present(b)).any()):
            product.set(self._call(TIMES, a, b))
        return product.get()

    def plus(self, term: Value, total: Value) -> Value:
        both = Variable(self.code, total)
        with self.code.when(self.is_present(term).any()):
            both.set(self._call(PLUS, total, term))
        return both.get()

    def star(self, value: Value) -> Value:
        return self._call(STAR, value, self.absent())

    def _call(self, operation: int, a: Value, b: Value) -> Value:
        result, *operands = (self.code.buffer(self.parts) for _ in range(3))
        for place, value in zip(operands, (a, b), strict=True):
            for number, part in enumerate(value):
                (place + number * WORD).store(part)
        self.code.call(self._parameter(), operation, result, *operands)
        return tuple((result + part * WORD).vector() for part in range(self.parts))


@cache
def own_arithmetic(parts: int) -> type[Own]:
    return type(f"Own{parts}", (Own,), {"parts": parts, "parts_of_a_fact": parts})


def power_of_two(exponent: Vector) -> Vector:
    """Takes whole numbers from -1023, which gives 0, to 1023. Adding 2**52 moves them into the low bits."""
    return (exponent + (2.0**_MANTISSA_BITS + _BIAS)).with_bits(("shl", _MANTISSA_BITS))


def _split(number: Vector) -> tuple[Vector, Vector]:
    """Gives a mantissa from 1 to 2, and an exponent. For 0 they are 1 and -1023."""
    mantissa = number.with_bits(("and_", (1 << _MANTISSA_BITS) - 1), ("or_", _BIAS << _MANTISSA_BITS))
    shifted = number.with_bits(("lshr", _MANTISSA_BITS), ("or_", (_BIAS + _MANTISSA_BITS) << _MANTISSA_BITS))
    return mantissa, shifted - (2.0**_MANTISSA_BITS + _BIAS)
