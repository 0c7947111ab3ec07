"""JAX's arrays in and out, and a Distribution under its transforms. Nothing imports this until it is given one."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from attrs import frozen

from deduce.api.arrays.answers import no_derivative
from deduce.api.arrays.cores import TracedStructure
from deduce.api.arrays.derivatives import Operation, Step
from deduce.api.arrays.libraries import Form, Library
from deduce.api.arrays.program import Program
from deduce.api.arrays.requests import Request, request_for
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.structures import Structure

NAME = "jit, grad or vmap"

for _kind in Structure, TracedStructure:  # to JAX, each is the plain dict of its arrays
    jax.tree_util.register_pytree_node(
        _kind, lambda own: (list(own.values()), tuple(own)), lambda names, arrays: dict(zip(names, arrays, strict=True))
    )


@frozen
class JaxArrays(Form):
    kind: np.dtype[Any]

    @staticmethod
    def like(arrays: Iterable[Any]) -> "JaxArrays":
        has_doubles = any(isinstance(array, jax.Array) and array.dtype == np.float64 for array in arrays)
        return JaxArrays(jax.dtypes.canonicalize_dtype(np.float64 if has_doubles else np.float32))

    def floats(self, array: Array) -> Any:
        return jnp.asarray(_converted(array, self.kind))

    def integers(self, array: Array) -> Any:
        return jnp.asarray(array)


class Jax(Library):
    """Outside a transform JAX takes no gradients."""

    def __init__(self, given: Mapping[str, Any], copy: bool) -> None:
        self._given = {name: array for name, array in given.items() if isinstance(array, jax.Array)}
        super().__init__({name: _numbers(a) if name in self._given else a for name, a in given.items()}, copy)
        self.form = JaxArrays.like(self._given.values())

    def as_given(self) -> dict[str, Any]:
        return self.arrays | self._given

    def last_axis_first(self, values: Any) -> Any:
        return last_axis_first(values)


def has_numbers() -> bool:
    return False


def is_compiling() -> bool:
    return False


def operand(given: Any, copy: bool = False) -> Any:
    return given if isinstance(given, jax.Array) else jnp.array(given)


def is_plain(lengths: Any) -> bool:
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree_util.tree_leaves(lengths))


def is_float(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.floating))


def last_axis_first(array: Any) -> Any:
    return jnp.moveaxis(array, -1, 0)


def answer(
    question: str,
    details: tuple[Any, ...],
    sides: Sequence[tuple[Program, Mapping[str, Any]]],
    gold: Mapping[str, Any],
    lengths: Any,
) -> Sequence[Any]:
    floats = [is_float(array) for group in (*(arrays for _, arrays in sides), gold) for array in group.values()]
    request, operands = request_for(question, details, sides, gold, lengths, floats)
    places = request.variables
    constants = [None if place in places else jax.lax.stop_gradient(array) for place, array in enumerate(operands)]
    operation = _Traced(request, JaxArrays.like(sides[0][1].values()), constants)
    return operation.applied(Step.VALUES, [operands[place] for place in places])


class _Traced(Operation):
    """`constants` has the operands, with None for each variable."""

    def __init__(self, request: Request, form: JaxArrays, constants: Sequence[Any]) -> None:
        super().__init__(request.kind)
        self._request, self._form, self._constants = request, form, list(constants)

    def recorded(self, step: Step, variables: Sequence[Any], linear: Sequence[Any]) -> Sequence[Any]:
        take = _step if variables else _results
        return take(self._request, self._form, step, self._constants, list(variables), list(linear))

    def final(self, arrays: Sequence[Any]) -> Sequence[Any]:
        return _final(list(arrays))  # type: ignore[no-any-return]


def _results(
    request: Request, form: JaxArrays, step: Step, constants: list[Any], variables: list[Any], linear: list[Any]
) -> list[Any]:
    left = iter(variables)
    arrays = [*(next(left) if array is None else array for array in constants), *linear]
    shapes, of_values = request.shapes(step, arrays), jnp.result_type(int) if request.kind.IS_INTEGER else form.kind
    kinds = [array.dtype for array in variables] if step.gives_gradient else [of_values] * len(shapes)
    on_host = partial(_on_host, request, step, kinds, arrays[0].ndim)
    if not any(isinstance(array, jax.core.Tracer) for array in arrays):  # so that an error keeps its own type
        return list(map(jnp.asarray, on_host(*arrays)))
    outlines = list(map(jax.ShapeDtypeStruct, shapes, kinds))
    return jax.pure_callback(on_host, outlines, *arrays, vmap_method="expand_dims")  # type: ignore[no-any-return]


def _on_host(request: Request, step: Step, kinds: Sequence[Any], unmapped_axes: int, *given: Any) -> list[Array]:
    """Each `vmap` has put an axis in front of every array, whose size is 1 if that array is not mapped."""
    arrays = list(map(_numbers, given))
    for axis in range(arrays[0].ndim - unmapped_axes):
        (size,) = np.broadcast_shapes(*(array.shape[axis] for array in arrays))
        for place in request.needing_full_size(step, len(arrays)):
            shape = arrays[place].shape
            arrays[place] = np.broadcast_to(arrays[place], (*shape[:axis], size, *shape[axis + 1 :]))
    return list(map(_converted, request.results(step, arrays), kinds))


def _forward(request: Request, form: JaxArrays, step: Step, *arrays: list[Any]) -> Any:
    return _step(request, form, step, *arrays), arrays


def _backward(request: Request, form: JaxArrays, step: Step, arrays: Any, gradients: list[Any]) -> Any:
    constants, variables, linear = arrays
    passed = _Traced(request, form, constants).passed_back(step, variables, linear, gradients)
    passed = [jnp.zeros_like(a) if own is None else own for own, a in zip(passed, variables + linear, strict=True)]
    return None, passed[: len(variables)], passed[len(variables) :]


def _refuse(*_: Any) -> Any:
    raise no_derivative()


_step = jax.custom_vjp(_results, nondiff_argnums=(0, 1, 2))
_step.defvjp(_forward, _backward)
_final = jax.custom_vjp(lambda arrays: arrays)
_final.defvjp(lambda arrays: (arrays, None), _refuse)


def _numbers(array: Any) -> Array:
    """NumPy has no floats of 16 bits but its own."""
    numbers = np.asarray(array)
    return numbers.astype(np.float32) if is_float(numbers) and numbers.dtype.kind != "f" else numbers


def _converted(array: Array, kind: Any) -> Array:
    with np.errstate(over="ignore"):  # a count may be past the range of float32
        return np.asarray(array, kind)
