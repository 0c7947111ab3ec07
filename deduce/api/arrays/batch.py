"""A batch of inputs, and the questions that either schedule can answer about it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from deduce.api.arrays.broadcasts import refuse_large_broadcasts
from deduce.api.arrays.faults import refuse_bad_entries
from deduce.api.arrays.program import Program
from deduce.api.arrays.shapes import Array, Lengths, Shapes

# For each of the plan's arrays, something shaped like a batch of it. A mask has None.
PerArray = list[Array | None]


class Batch(ABC):
    """The arrays hold doubles or booleans, in the plan's order. Every answer has a batch axis."""

    def __init__(
        self, program: Program, shapes: Shapes, arrays: Sequence[Array], lengths: Lengths, *, is_sound: bool = False
    ) -> None:
        """`is_sound` says that no NaN or +inf is in a proof, so that none need be looked for."""
        self.program, self.shapes, self.arrays = program, shapes, arrays
        self.lengths, self._is_sound = lengths, is_sound

    def with_arrays(self, arrays: Sequence[Array], *, is_sound: bool = True) -> Self:
        signature = tuple((name, a.shape, a.dtype) for name, a in zip(self.shapes.names, arrays, strict=True))
        return type(self)(self.program, self.program.shapes(signature), arrays, self.lengths, is_sound=is_sound)

    def check_entries(self) -> None:
        """Comes before any work on whole arrays, so it also refuses those that would not fit in memory."""
        refuse_large_broadcasts(self.shapes, self.arrays, self.program.options.max_memory)
        if not self._is_sound:
            refuse_bad_entries(
                self.program.plan,
                self.arrays,
                lambda arrays: self.with_arrays(arrays).best(),
                lambda arrays: self.with_arrays(arrays).counts()[1],
            )
            self._is_sound = True

    @property
    @abstractmethod
    def schedule(self) -> str: ...

    @abstractmethod
    def totals(self) -> Array:
        """Gives the log of each input's total weight."""

    @abstractmethod
    def best(self) -> Array: ...

    @abstractmethod
    def counts(self) -> tuple[Array, Array]:
        """Gives the numbers of proofs, and their logs, which cannot overflow."""

    @abstractmethod
    def marginals(self) -> tuple[Array, PerArray]:
        """Gives the totals, and their gradient."""

    @abstractmethod
    def entropies(self) -> tuple[Array, Array]:
        """Gives the totals and the entropies."""

    @abstractmethod
    def entropy_gradient(self) -> PerArray: ...

    @abstractmethod
    def curvature(self, directions: PerArray) -> PerArray:
        """Gives the derivative of the marginals as the arrays move in these directions."""

    @abstractmethod
    def argmax(self) -> tuple[Array, PerArray]:
        """Gives the best scores, and the uses in one proof that has each."""

    @abstractmethod
    def samples(self, count: int, seed: int) -> tuple[Array, PerArray]:
        """Gives the totals, and the uses in each draw, with the draws as a first axis."""

    @abstractmethod
    def kbest(self, count: int) -> tuple[Array, PerArray]:
        """Gives scores and uses, each with the rank as a first axis."""
