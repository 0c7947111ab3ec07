"""Takes arrays from the user's library, and gives answers back in it. This module serves NumPy."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from deduce.api.arrays.batch import PerArray
from deduce.api.arrays.posterior import Posterior
from deduce.api.arrays.shapes import Array, as_array, snapshot

# From the gradient of an answer to that of each array, with a batch axis even where the array has none.
Pullback = Callable[[Array], PerArray]


class Library:
    """Each method that makes an answer gives it in doubles. `returned` then gives it the user's type."""

    def __init__(self, given: Mapping[str, Any], copy: bool) -> None:
        self.arrays = {name: a if type(a) is np.ndarray else as_array(name, a) for name, a in given.items()}
        if copy:
            self.arrays = {name: snapshot(array) for name, array in self.arrays.items()}

    def as_given(self) -> dict[str, Any]:
        """Gives arrays like the user's, from which the same library can be made again."""
        return self.arrays

    def in_order(self, names: Sequence[str]) -> list[Array]:
        """Gives the arrays in the order in which the rules declare them, and learns that order."""
        return list(map(self.arrays.__getitem__, names))

    def check(self) -> None:
        """Refuses to go on if an array that was not copied is known to have changed."""

    def seed(self) -> int:
        return int(np.random.randint(2**31))

    @property
    def takes_gradients(self) -> bool:
        return False

    def expect_gradient(self, posterior: Posterior) -> None:
        """Takes the gradient now if it will be wanted, since its kernel gives the totals too."""

    def totals(self, posterior: Posterior) -> Any:
        return posterior.ask(lambda batch: batch.totals())

    def marginals(self, posterior: Posterior) -> Sequence[Any]:
        return posterior.normalised(lambda batch: batch.marginals())

    def values(self, values: Array, pullback: Pullback, other: "tuple[Library, Pullback] | None" = None) -> Any:
        """Makes an answer that has a gradient in these arrays, and maybe in those of another distribution."""
        return values

    def log_ratio(self, part: Posterior, whole: Posterior) -> Any:
        is_possible = part.totals > -np.inf
        return np.where(is_possible, part.totals - np.where(is_possible, whole.totals, 0), -np.inf)

    def returned(self, answer: Any, index: Any) -> Any:
        return answer[index]


def library_of(given: Mapping[str, Any], copy: bool) -> Library:
    torch = sys.modules.get("torch")
    # A trace may also follow tensors of lengths, which go with any arrays.
    if torch is None or not (any(isinstance(a, torch.Tensor) for a in given.values()) or torch.jit.is_tracing()):
        return Library(given, copy)
    from deduce.api.arrays.tensors import Torch

    return Torch(given, copy)


def plain(name: str, given: Any) -> Array:
    """Gives the numbers in an array of any library, which may still share its memory."""
    return library_of({name: given}, copy=False).arrays[name]
