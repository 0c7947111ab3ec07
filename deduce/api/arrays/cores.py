"""What answers a Distribution's questions: its numbers where those are known, and otherwise a transform's stand-ins."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deduce.api.arrays.answers import ANSWERS, ranked
from deduce.api.arrays.inputs import Inputs
from deduce.api.arrays.libraries import Library, library_of, outside_any_graph, plain, tracer_of
from deduce.api.arrays.parsed import GrammarProgram
from deduce.api.arrays.program import Program
from deduce.api.arrays.requests import LENGTHS
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.structures import Proofs, Structure
from deduce.errors import DeduceError

_NO_GOLD: Mapping[str, Any] = {}


class Known:
    def __init__(self, program: Program, arrays: Mapping[str, Any], lengths: Any, copy: bool) -> None:
        self.library = library_of(arrays, copy)
        self.inputs = Inputs(program, self.library.arrays, lengths)
        self.inputs.posterior.batch.is_single = self.library.is_single

    @property
    def weighted(self) -> list[str]:
        """The names of the arrays that are not masks."""
        return [self.inputs.shapes.names[place] for place in self.inputs.weighted]

    @property
    def lengths(self) -> Any:
        return None if isinstance(self.inputs.program, GrammarProgram) else self.inputs.given_lengths

    def known(self, what: str) -> "Known":
        return self

    def traced(self, tracer: Any) -> "Traced":
        if self.library.takes_gradients:
            raise DeduceError(f"under {tracer.NAME}, a Distribution with gradients must be made inside the function")
        return Traced.of(tracer, self.inputs.program, self.library.as_given(), self.lengths, copy=False)

    @outside_any_graph
    def ask(
        self, question: str, *details: Any, other: "Core | None" = None, gold: Mapping[str, Any] = _NO_GOLD
    ) -> Sequence[Any]:
        """`ANSWERS` has the questions. Gold may hold `...` for an array of a structure that has not been read."""
        if isinstance(other, Traced) and other.tracer.has_numbers():
            other = other.known("another Distribution")
        if isinstance(other, Traced) or (gold and tracer_of(gold.values())):
            tracer = other.tracer if isinstance(other, Traced) else tracer_of(gold.values())
            return self.traced(tracer).ask(question, *details, other=other, gold=gold)
        sides, libraries, kind = [self.inputs], [self.library], ANSWERS[question]
        if other:
            sides.append(other.inputs)
            libraries.append(other.library)
        taker = None
        for library in libraries:
            library.check()
            if library.takes_gradients and kind.HAS_GRADIENT:
                taker = taker or library
        if gold:
            gold = {name: array if array is ... else _marks(name, array) for name, array in gold.items()}
        answer = kind(sides, details, gold, needs_gradient=taker is not None)
        if taker:
            return taker.differentiable(answer, libraries)
        form = libraries[-1 if type(self.library) is Library else 0].form
        return list(map(form.integers if kind.IS_INTEGER else form.floats, answer.in_batch_shape(answer.values())))

    def seed(self) -> int:
        return self.library.seed()

    @outside_any_graph
    def structures(self, count: int, seed: int | None) -> list[Any]:
        self.library.check()
        self.inputs.posterior.batch.require_room_for(count, are_dense=False, are_listed=True)
        found = ranked(self.inputs.posterior, count, seed)
        return Structure.all_of(self.inputs.posterior.batch, found, self.library.form)

    def last_axis_first(self, values: Any) -> Any:
        return self.library.last_axis_first(values)


class Traced:
    """`tracer` is the module for the transform's library. PyTorch's compiler follows this code, so it is kept plain.

    Under that compiler, the program is only a number.
    """

    def __init__(
        self, tracer: Any, program: Any, names: Sequence[str], arrays: Mapping[str, Any], lengths: Any, copy: bool
    ) -> None:
        self.tracer, self.program, self._lengths = tracer, program, lengths
        self.operands = {name: tracer.operand(array, copy) for name, array in arrays.items()}
        self.weighted = [name for name in names if name in arrays and tracer.is_float(self.operands[name])]
        self._known: Known | None = None
        if lengths is not None:
            self.operands[LENGTHS] = tracer.operand(lengths, copy)

    @staticmethod
    def of(tracer: Any, program: Program, arrays: Mapping[str, Any], lengths: Any, copy: bool) -> "Traced":
        return Traced(tracer, program, [array.name for array in program.plan.arrays.values()], arrays, lengths, copy)

    def known(self, what: str) -> Known:
        """A compiled function may leave its graph for this, or may have returned."""
        if not self.tracer.is_compiling() and not self.tracer.has_numbers():
            raise DeduceError(f"{what} is not supported under {self.tracer.NAME}; ask for it outside the transform")
        return self._with_numbers()

    @outside_any_graph
    def _with_numbers(self) -> Known:
        if self._known is None:
            arrays = {name: array for name, array in self.operands.items() if name != LENGTHS}
            self._known = Known(self.tracer.kept_program(self.program), arrays, self.operands.get(LENGTHS), copy=False)
        return self._known

    def traced(self, tracer: Any) -> "Traced":
        return self

    def ask(
        self, question: str, *details: Any, other: "Core | None" = None, gold: Mapping[str, Any] = _NO_GOLD
    ) -> Sequence[Any]:
        tracer = self.tracer
        # A compiled graph cannot hold a Distribution or a structure that was made outside it.
        if isinstance(self.program, int) and (isinstance(other, Known) or any(isinstance(d, Proofs) for d in details)):
            return self.known(question).ask(question, *details, other=other, gold=gold)
        sides = [self] if other is None else [self, other.traced(tracer)]
        if any(array is ... for array in gold.values()):
            gold = details[1].filled(gold)
        lengths = None
        if question in ("by_word", "inside", "posteriors"):  # whose shapes depend on them
            if tracer.is_plain(self._lengths) or self._lengths is None:
                lengths = self._lengths
            elif tracer.is_compiling() or tracer.has_numbers():
                return self.known(question).ask(question, *details)
        marks = {name: tracer.operand(array) for name, array in gold.items()}
        return tracer.answer(question, details, [(s.program, s.operands) for s in sides], marks, lengths)  # type: ignore[no-any-return]

    def seed(self) -> int:
        return self.known("a sample with no seed").seed()

    def structures(self, count: int, seed: int | None) -> list[Any]:
        arrays, size = self.ask("structures", count, seed) if count and self.weighted else (), len(self.weighted)
        structures = []
        for rank in range(count):
            structure = TracedStructure(zip(self.weighted, arrays[rank * size : (rank + 1) * size], strict=True))
            structure.core, structure.source = self, (count, seed, rank)
            structures.append(structure)
        return structures

    def last_axis_first(self, values: Any) -> Any:
        return self.tracer.last_axis_first(values)


Core = Known | Traced


class TracedStructure(dict[str, Any]):
    """A structure under a transform. `source` says how its core finds it again: a count, a seed and a rank."""

    core: Traced
    source: tuple[int, int | None, int]

    def _known(self, what: str) -> Any:
        count, seed, rank = self.source
        return self.core.known(f"a structure's {what}").structures(count, seed)[rank]

    @property
    def trees(self) -> Any:
        return self._known("trees").trees

    @property
    def heads(self) -> Any:
        return self._known("heads").heads

    @property
    def tags(self) -> Any:
        return self._known("tags").tags

    def indices(self, name: str) -> Any:
        return self._known("indices").indices(name)


def _marks(name: str, given: Any) -> Array:
    """A whole number that a masked array hides marks nothing."""
    is_masked = isinstance(given, np.ma.MaskedArray) and given.dtype.kind in "iu"
    return plain(name, given.filled(0) if is_masked else given)
