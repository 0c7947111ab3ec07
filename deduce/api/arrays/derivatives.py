"""The rules for differentiating an answer, which serve PyTorch and JAX alike.

An answer is a function of some *variables*, which are arrays. Each of its derivatives is one of four *steps*, and the
derivative of a step is made of steps again. Beside the variables a step takes arrays in which it is *linear*: weights,
which are shaped like the answer's values, and then directions, which are shaped like the variables.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from deduce.api.arrays.answers import Answer, Gradient
from deduce.api.arrays.batch import PerArray
from deduce.api.arrays.shapes import Array

Variable = tuple[int, str]  # the number of an answer's side, and the name of one of its arrays


class Step(IntEnum):
    VALUES = 0
    PULLBACK = 1  # from weights to the gradient of the values' weighted sum
    PUSHFORWARD = 2  # from directions to the derivative of the values
    BEND = 3  # from weights and directions to the derivative of that gradient

    @property
    def gives_gradient(self) -> bool:
        """Whether its results are shaped like the variables, and not like the values."""
        return self in (Step.PULLBACK, Step.BEND)


class Operation(ABC):
    """One answer in one library, which records the steps for its own differentiation."""

    def __init__(self, kind: type[Answer]) -> None:
        self._kind = kind

    @abstractmethod
    def recorded(self, step: Step, variables: Sequence[Any], linear: Sequence[Any]) -> Sequence[Any]:
        """Takes a step, whose gradient the library is to get from `passed_back`."""

    @abstractmethod
    def final(self, arrays: Sequence[Any]) -> Sequence[Any]:
        """Gives the same arrays, such that a gradient in them is an error if it is ever asked for."""

    def applied(self, step: Step, variables: Sequence[Any], linear: Sequence[Any] = ()) -> Sequence[Any]:
        if step is Step.BEND:
            weights = len(linear) - len(variables)
            linear = [*self.final(linear[:weights]), *linear[weights:]]
        return self.recorded(step, variables if self._has_gradient(step) else self.final(variables), linear)

    def passed_back(
        self, step: Step, variables: Sequence[Any], linear: Sequence[Any], gradients: Sequence[Any]
    ) -> list[Any]:
        """From the gradients in a step's results to those in its variables and its linear arrays, or None."""
        to_variables: Sequence[Any] = [None] * len(variables)
        if step is Step.VALUES:
            return list(self.applied(Step.PULLBACK, variables, gradients))
        if step is Step.BEND:
            weights = linear[: len(linear) - len(variables)]
            return [*to_variables, *[None] * len(weights), *self.applied(step, variables, [*weights, *gradients])]
        is_pullback = step is Step.PULLBACK
        if self._has_gradient(step):
            both = [*linear, *gradients] if is_pullback else [*gradients, *linear]
            to_variables = self.applied(Step.BEND, variables, both)
        return [*to_variables, *self.applied(Step.PUSHFORWARD if is_pullback else Step.PULLBACK, variables, gradients)]

    def _has_gradient(self, step: Step) -> bool:
        """Says whether a step has one in the variables."""
        return step is Step.VALUES or (self._kind.HAS_CURVATURE and step is not Step.BEND)


def taken(answer: Answer, step: Step, variables: Sequence[Variable], linear: Sequence[Array]) -> list[Array]:
    """Takes a step in NumPy. What comes in and what goes out has the user's batch axes."""
    batch = answer.sides[0].batch
    if step is Step.VALUES:
        return answer.in_batch_shape(answer.values())
    count = {Step.PULLBACK: len(linear), Step.PUSHFORWARD: 0, Step.BEND: len(linear) - len(variables)}[step]
    weights = [np.asarray(own, float).reshape(math.prod(batch), *own.shape[len(batch) :]) for own in linear[:count]]
    if step is Step.PULLBACK:
        return _in_variables(answer, variables, answer.pullback(weights, sorted({side for side, _ in variables})))
    directions: dict[int, PerArray] = {side: [None] * len(answer.sides[side].shapes.names) for side, _ in variables}
    for (side, name), own in zip(variables, linear[count:], strict=True):
        inputs = answer.sides[side]
        directions[side][inputs.shapes.names.index(name)] = inputs.direction_in(name, np.asarray(own, float))
    if step is Step.BEND:
        return _in_variables(answer, variables, answer.bend(weights, directions[0]))
    return answer.in_batch_shape(answer.pushforward(directions))


def _in_variables(answer: Answer, variables: Sequence[Variable], gradient: Gradient) -> list[Array]:
    sums = []
    for side, name in variables:
        inputs = answer.sides[side]
        place = inputs.shapes.names.index(name)
        parts = [inputs.gradient_in(name, np.asarray(own[place])) for number, own in gradient if number == side]
        sums.append(np.asarray(sum(parts[1:], parts[0])) if parts else np.zeros(inputs.given_shape(name)))
    return sums
