"""A routine gives what the same Python would, and what a hook raises comes out of it."""

import math
import tracemalloc

import numpy as np
import pytest

from deduce.errors import LimitError
from deduce.machine.records import Int32, Record, Shared, Struct, Vec, hook, poll, routine, virtual
from deduce.support import clock
from deduce.support.limits import Limits

LARGE = 0x9E3779B97F4A7C15


def mixture(a: int, b: int, x: float) -> float:
    total = 0.0
    for k in range(a, b):
        if k % 3 == 0 or not 2 < k <= 40:
            continue
        if k > 30 and k // 7 == 5:
            break
        total += x / k if k & 1 else min(k, x, 9) - abs(a - b)
    for k in range(b, a, -2):
        total, x = max(total, x) + (k ^ ~a) + (-k >> 1 | 1 << 3), -total / 8
    while (x := x / 2) > 1:
        total *= math.log1p(abs(x)) + math.exp(-x) + int(x)
    return total + (a < b) + math.isnan(x)


class Pair(Struct):
    count: Int32
    is_odd: bool
    half: float


class Shape(Record):
    @virtual
    def area(self, side: int) -> int:
        raise NotImplementedError


class Square(Shape):
    def area(self, side: int) -> int:
        return side * side


class Refusing(Shape):
    def area(self, side: int) -> int:
        self.refuse(side)
        return 1

    @hook
    def refuse(self, side: int) -> None:
        raise ValueError(side)


class Trial(Record):
    shape: Shared[Shape]
    numbers: Vec[Int32]
    pairs: Vec[Pair]
    steps: int

    @routine
    def mix(self, a: int, b: int, x: float) -> float:
        return mixture(a, b, x)

    @routine
    def wrap(self, factor: int) -> int:
        return LARGE * factor

    @routine
    def count_down(self) -> None:
        for number in self.numbers:
            self.pairs.append(Pair(count=number, is_odd=number & 1 == 1, half=number / 2))
            if number > 0:
                self.numbers.append(number - 1)

    @routine
    def add_areas(self, sides: int) -> None:
        for side in range(sides):
            self.steps += self.shape.area(side)

    @routine
    def spin(self) -> None:
        while True:
            poll(1)

    @routine
    def fill(self, size: int) -> None:
        self.numbers.pad(size)


@pytest.mark.parametrize("arguments", [(0, 50, 2.5), (4, 9, -3.0), (7, 2, 100.0), (1, 20, 1e3)])
def test_a_routine_gives_what_python_does(arguments):
    assert Trial().mix(*arguments) == pytest.approx(mixture(*arguments), rel=1e-14)


def test_integers_wrap_round():
    assert Trial().wrap(3) % 2**64 == LARGE * 3 % 2**64


def test_a_borrowed_list_is_copied_as_it_grows():
    given = np.array([5000], np.int32)
    (trial := Trial(numbers=given)).count_down()
    assert trial.pairs.tolist() == [(n, n % 2 == 1, n / 2) for n in range(5000, -1, -1)]
    assert given.tolist() == [5000]


def test_a_virtual_method_is_the_subclasses():
    (trial := Trial(shape=Square())).add_areas(4)
    assert trial.steps == 14


def test_what_a_hook_raises_ends_the_routine():
    trial = Trial(shape=Refusing())
    with pytest.raises(ValueError, match="0"):
        trial.add_areas(4)
    assert trial.steps == 0


def test_a_routine_obeys_the_limits():
    with clock.running_to(clock.Deadline(0.01)), pytest.raises(LimitError, match="time limit"):
        Trial().spin()
    with Limits(max_memory=1).applied(), pytest.raises(LimitError, match="1 MB"):
        Trial().fill(10**6)


def test_a_record_frees_its_lists():
    Trial().fill(1)
    tracemalloc.start()
    try:
        (trial := Trial()).fill(10**6)
        held = tracemalloc.get_traced_memory()[0]
        del trial
        assert held - tracemalloc.get_traced_memory()[0] >= 4 * 10**6
    finally:
        tracemalloc.stop()
