"""A question as a pure function of arrays, which is what a transform such as `vmap` or `jit` can work with.

Its *operands* are each side's arrays and lengths, and then any gold. Each has all the axes of its batch, if only with
the size 1, so a transform maps the function by putting one more axis in front of them all.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from deduce.api.arrays.answers import ANSWERS, Answer, Outline
from deduce.api.arrays.batch_axes import Axes, axes_of_lengths, batch_of, leading_axes
from deduce.api.arrays.derivatives import Step, Variable, taken
from deduce.api.arrays.inputs import Inputs
from deduce.api.arrays.parsed import GrammarProgram
from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array, check_names, whole_numbers
from deduce.errors import DeduceError
from deduce.rules.inputs import FINAL

LENGTHS = "%lengths"  # the name of that operand


@frozen
class Operand:
    side: int | None  # None for gold
    name: str
    own_axes: int
    is_float: bool


@frozen
class Request:
    question: str
    details: tuple[Any, ...]
    programs: tuple[Program, ...]
    operands: tuple[Operand, ...]
    longest: tuple[int, ...] | None

    @property
    def kind(self) -> type[Answer]:
        return ANSWERS[self.question]

    @property
    def variables(self) -> list[int]:
        """The places of the operands that the answer has a gradient in. Gold has none, nor has what it came from."""
        sides = (0, 1) if self.question == "divergence" else (0,) if self.kind.HAS_GRADIENT else ()
        return [place for place, own in enumerate(self.operands) if own.is_float and own.side in sides]

    def batch(self, arrays: Sequence[Any]) -> Axes:
        """Takes the operands, and then a step's linear arrays if it has any."""
        leading = {}
        for own, array in zip(self.operands, arrays, strict=False):
            owner = {0: "", 1: "the other's ", None: "gold's "}[own.side]
            leading[owner + own.name.lstrip("%")] = tuple(array.shape[: len(array.shape) - own.own_axes])
        sentences = self.programs[0].sentences if isinstance(self.programs[0], GrammarProgram) else None
        return batch_of(leading, () if sentences is None else (len(sentences),))

    def shapes(self, step: Step, arrays: Sequence[Any]) -> list[tuple[int, ...]]:
        """Gives those of a step's results."""
        if step.gives_gradient:
            return [tuple(arrays[place].shape) for place in self.variables]
        ours = {o.name: (o, tuple(a.shape)) for o, a in zip(self.operands, arrays, strict=False) if o.side == 0}
        declared = [ours[array.name] for array in self.programs[0].plan.arrays.values()]
        own = [shape[len(shape) - operand.own_axes :] for operand, shape in declared]
        weighted = [place for place, (operand, _) in enumerate(declared) if operand.is_float]
        outline, batch = Outline(self.programs[0], own, weighted, self.longest), self.batch(arrays)
        return [(*batch, *shape) for shape in self.kind.shapes(outline, *self.details)]

    def results(self, step: Step, arrays: Sequence[Array]) -> list[Array]:
        batch, count = self.batch(arrays), len(self.operands)
        given: dict[int | None, dict[str, Array]] = {side: {} for side in (None, *range(len(self.programs)))}
        for own, array in zip(self.operands, arrays, strict=False):
            shape = (*batch, *array.shape[len(batch) :])
            given[own.side][own.name] = np.broadcast_to(array, shape) if own.side is None else array
        sides = []
        for side, program in enumerate(self.programs):
            lengths = given[side].pop(LENGTHS, None)
            sides.append(Inputs(program, given[side], lengths, batch))
            sides[-1].posterior.batch.is_single = all(array.dtype != np.float64 for array in given[side].values())
        answer = self.kind(sides, self.details, given[None], needs_gradient=step is not Step.VALUES)
        names: list[Variable] = [
            (self.operands[place].side or 0, self.operands[place].name) for place in self.variables
        ]
        return taken(answer, step, names, arrays[count:])

    def needing_full_size(self, step: Step, count: int) -> list[int]:
        """Gives the places, among this many arrays, of those that cannot be shared along a mapped axis.

        Each mapped call has its own weights, directions and gradients, and the last two are shaped like the variables.
        """
        return [] if step is Step.VALUES else [*self.variables, *range(len(self.operands), count)]


def request_for(
    question: str,
    details: tuple[Any, ...],
    sides: Sequence[tuple[Program, Mapping[str, Any]]],
    gold: Mapping[str, Any],
    lengths: Any,
    floats: Sequence[bool],
) -> tuple[Request, list[Any]]:
    """Takes a library's arrays, among which are a side's lengths, and which hold floats. Gives the operands too.

    `lengths` are the first side's as plain numbers, if the answer's shape depends on them and they are known.
    """
    operands: list[tuple[int | None, str, int]] = []
    axes = 0
    for side, (program, arrays) in enumerate(sides):
        shapes = {name: tuple(array.shape) for name, array in arrays.items() if name != LENGTHS}
        check_names(program.plan, shapes)
        leading = leading_axes(program.plan, shapes)
        of_lengths = axes_of_lengths(program.plan, arrays[LENGTHS].shape) if LENGTHS in arrays else ()
        axes = max(axes, len(batch_of(leading, of_lengths)), isinstance(program, GrammarProgram))
        leading[LENGTHS] = of_lengths
        operands += [(side, name, len(array.shape) - len(leading[name])) for name, array in arrays.items()]
    own_axes = {name: count for side, name, count in operands if side == 0}
    for name in gold:
        if details[0] != "words" and name not in own_axes:
            raise DeduceError(f"gold has {name!r}, which is not one of the rules' arrays")
        operands.append((None, name, 1 if details[0] == "words" else own_axes[name]))
    shaped, given = [], [*(array for _, arrays in sides for array in arrays.values()), *gold.values()]
    for (_, name, count), array in zip(operands, given, strict=True):
        if len(array.shape) not in (count, count + axes):
            raise DeduceError(f"{name} has shape {tuple(array.shape)}, but needs {count} axes, or {count + axes} here")
        shaped.append(array[(None,) * axes] if axes and len(array.shape) == count else array)
    described = tuple(Operand(*own, is_float) for own, is_float in zip(operands, floats, strict=True))
    table = None if lengths is None else whole_numbers(lengths).reshape(-1, sides[0][0].plan.relations[FINAL].arity)
    longest = None if table is None else tuple(table.max(axis=0, initial=0).tolist())
    return Request(question, details, tuple(program for program, _ in sides), described, longest), shaped
