"""Takes arrays from the user's library, and gives answers back in it. This module serves NumPy."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from deduce.api.arrays.shapes import Array, as_array, snapshot

if TYPE_CHECKING:
    from deduce.api.arrays.answers import Answer

F = TypeVar("F", bound=Callable[..., Any])


class Form:
    """Gives NumPy's arrays the type that the user's answers have."""

    def floats(self, array: Array) -> Any:
        return array if array.ndim else array[()]

    def integers(self, array: Array) -> Any:
        return array


class Library:
    form = Form()
    is_single = False  # its answers are float32

    def __init__(self, given: Mapping[str, Any], copy: bool) -> None:
        self.arrays = {}
        for name, own in given.items():
            array = own if type(own) is np.ndarray else as_array(name, own)
            self.arrays[name] = snapshot(array) if copy else array

    def as_given(self) -> dict[str, Any]:
        """Gives arrays like the user's, from which the same library can be made again."""
        return self.arrays

    def check(self) -> None:
        """Refuses to go on if an array that was not copied is known to have changed."""

    def seed(self) -> int:
        return int(np.random.randint(2**31))

    @property
    def takes_gradients(self) -> bool:
        return False

    def differentiable(self, answer: "Answer", sides: "Sequence[Library]") -> Sequence[Any]:
        """Gives an answer's values with their gradients, if this library or that of another side takes them."""
        raise NotImplementedError

    def last_axis_first(self, values: Any) -> Any:
        return np.moveaxis(values, -1, 0)


def library_of(given: Mapping[str, Any], copy: bool) -> Library:
    torch = sys.modules.get("torch")
    # A trace may also follow tensors of lengths, which go with any arrays.
    if torch and (any(isinstance(a, torch.Tensor) for a in given.values()) or torch.jit.is_tracing()):
        from deduce.api.arrays.tensors import Torch

        return Torch(given, copy)
    jax = sys.modules.get("jax")
    if jax and any(isinstance(a, jax.Array) for a in given.values()):
        from deduce.api.arrays.jax_arrays import Jax

        return Jax(given, copy)
    return Library(given, copy)


def tracer_of(given: Iterable[Any]) -> Any:
    """Gives the module that serves a transform, if one hides the numbers of some of these arrays."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    is_transformed = torch is not None and (
        torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()
    )
    if torch is not None and is_transformed and any(isinstance(a, torch.Tensor) for a in given):
        from deduce.api.arrays import torch_operator

        return torch_operator
    if jax is not None and any(isinstance(a, jax.core.Tracer) for a in given):
        from deduce.api.arrays import jax_arrays

        return jax_arrays
    return None


def outside_any_graph(function: F) -> F:
    """Keeps PyTorch's compiler from following a function, and so the sweeps below it, once it has left its graph."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if "torch._dynamo" not in sys.modules:
            return function(*arguments, **keywords)
        from deduce.api.arrays import torch_operator

        return torch_operator.outside_graph(function, *arguments, **keywords)

    return cast(F, call)


def plain(name: str, given: Any) -> Array:
    """Gives the numbers in an array of any library, which may still share its memory."""
    return library_of({name: given}, copy=False).arrays[name]
