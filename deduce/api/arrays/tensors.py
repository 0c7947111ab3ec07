"""PyTorch's tensors in and out, with gradients. Nothing imports this until it is given a tensor."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from typing import Any

import numpy as np
import torch
from attrs import frozen

from deduce.api.arrays.answers import Answer, no_derivative
from deduce.api.arrays.derivatives import Operation, Step, Variable, taken
from deduce.api.arrays.libraries import Form, Library
from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError

_NUMPY_HAS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float32, torch.float64)


@frozen
class Tensors(Form):
    device: torch.device
    kind: torch.dtype

    @staticmethod
    def like(tensors: Iterable[torch.Tensor]) -> "Tensors":
        tensors = list(tensors)
        floats = [tensor for tensor in tensors if tensor.is_floating_point()]
        kind = reduce(torch.promote_types, (t.dtype for t in floats if t.dtype.itemsize > 4), torch.float32)
        return Tensors((floats or tensors)[0].device, kind)

    def floats(self, array: Array) -> Any:
        return self._tensor(np.asarray(array), self.kind)

    def integers(self, array: Array) -> Any:
        return self._tensor(array, torch.int64)

    def _tensor(self, array: Array, kind: torch.dtype) -> torch.Tensor:
        """An answer is kept, so one that is first read under inference mode must serve outside it too."""
        with torch.inference_mode(False) if torch.is_inference_mode_enabled() else nullcontext():
            return torch.from_numpy(array).to(self.device, kind)


class Torch(Library):
    def __init__(self, given: Mapping[str, Any], copy: bool) -> None:
        refuse_tracing()
        tensors = {name: array for name, array in given.items() if isinstance(array, torch.Tensor)}
        super().__init__({name: numbers(name, a) if name in tensors else a for name, a in given.items()}, copy)
        self.form, self._modes = Tensors.like(tensors.values()), _modes()
        self.is_single = self.form.kind == torch.float32
        self._versions = {name: (t, t._version) for name, t in tensors.items() if not copy and not t.is_inference()}
        self._kinds = {name: (tensor.device, tensor.dtype) for name, tensor in tensors.items()}
        variables = {name: tensor for name, tensor in tensors.items() if tensor.requires_grad and self._modes[1]}
        self.variables = dict(zip(variables, _StandIn.apply(*variables.values()), strict=True)) if variables else {}

    def as_given(self) -> dict[str, Any]:
        return self.arrays | {
            n: torch.tensor(self.arrays[n], device="cpu").to(*kind) for n, kind in self._kinds.items()
        }

    def check(self) -> None:
        refuse_tracing()
        for name, (tensor, version) in self._versions.items():
            if tensor._version != version:
                raise DeduceError(
                    f"the tensor {name} was changed in place after the Distribution was made with copy=False; "
                    "make a new Distribution, or leave that option out"
                )

    def seed(self) -> int:
        return int(torch.randint(2**31, (), device="cpu"))

    @property
    def takes_gradients(self) -> bool:
        return bool(self.variables)

    def differentiable(self, answer: Answer, sides: Sequence[Library]) -> Sequence[Any]:
        if torch._C._are_functorch_transforms_active():
            raise DeduceError("under torch.func, a Distribution with gradients must be made inside the function")
        own = [(side, library) for side, library in enumerate(sides) if isinstance(library, Torch)]
        variables = {(side, name): t for side, library in own for name, t in library.variables.items()}
        with self._as_at_first():
            return _AtHand(answer, list(variables), sides, self.form).applied(Step.VALUES, list(variables.values()))

    def last_axis_first(self, values: Any) -> Any:
        with self._as_at_first():
            return values.movedim(-1, 0)

    @contextmanager
    def _as_at_first(self) -> Iterator[None]:
        if self._modes == _modes():  # setting them takes as long as a small sweep
            yield
            return
        with torch.inference_mode(self._modes[0]), torch.set_grad_enabled(self._modes[1]):
            yield


def _modes() -> tuple[bool, bool]:
    return torch.is_inference_mode_enabled(), torch.is_grad_enabled()


def refuse_tracing() -> None:
    """A tracer records only PyTorch's own operations, so it would keep the answers for its example as constants."""
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if torch.jit.is_tracing() or (proxies and proxies.get_proxy_mode()):
        raise not_traced()


def not_traced() -> DeduceError:
    return DeduceError(
        "a Distribution cannot be traced or exported by torch.jit.trace, make_fx or torch.export; "
        "use torch.compile, or trace only the network that gives the scores"
    )


def no_forward_mode() -> DeduceError:
    return DeduceError(
        "a Distribution has no forward-mode derivatives, which jvp, jacfwd and torch.func.hessian need; "
        "use vjp, jacrev, or jacrev of jacrev"
    )


def numbers(name: str, tensor: torch.Tensor) -> Array:
    if tensor.layout != torch.strided or tensor.is_meta or tensor.is_nested:
        raise DeduceError(f"the tensor {name} must be an ordinary dense one")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise no_forward_mode()
    if tensor.dtype not in _NUMPY_HAS:
        tensor = tensor.detach().cpu().to(torch.complex128 if tensor.is_complex() else torch.float32)
    try:
        return np.asarray(tensor.numpy(force=True))
    except RuntimeError:
        raise DeduceError(
            f"the tensor {name} has no numbers of its own, as under torch.func; only a Distribution takes such tensors"
        ) from None


def results_of(step: Step, arrays: Sequence[Array], variables: Sequence[torch.Tensor], form: Form) -> tuple[Any, ...]:
    if step.gives_gradient:
        return tuple(torch.from_numpy(a).to(t.device, t.dtype) for a, t in zip(arrays, variables, strict=True))
    return tuple(form.integers(array) if array.dtype.kind == "i" else form.floats(array) for array in arrays)


class TorchOperation(Operation):
    def final(self, arrays: Sequence[Any]) -> Sequence[Any]:
        return _Final.apply(*arrays) if torch.is_grad_enabled() else arrays


class _AtHand(TorchOperation):
    """An answer whose numbers are known, so that its steps share their work."""

    def __init__(self, answer: Answer, names: Sequence[Variable], sides: Sequence[Library], form: Form) -> None:
        super().__init__(type(answer))
        self._answer, self.names, self._sides, self._form = answer, names, sides, form

    def recorded(self, step: Step, variables: Sequence[Any], linear: Sequence[Any]) -> Sequence[Any]:
        if not torch.is_grad_enabled():
            return self.results(step, variables, linear)
        return _Step.apply(self, step, *variables, *linear)  # type: ignore[no-any-return]

    def results(self, step: Step, variables: Sequence[Any], linear: Sequence[Any]) -> tuple[Any, ...]:
        for library in self._sides:
            library.check()
        arrays = taken(self._answer, step, self.names, [numbers("of gradients", tensor) for tensor in linear])
        return results_of(step, arrays, variables, self._form)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, operation: _AtHand, step: Step, *tensors: torch.Tensor) -> Any:
        count = len(operation.names)
        context.operation, context.step, context.tensors = operation, step, (tensors[:count], tensors[count:])
        return operation.results(step, *context.tensors)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        return None, None, *context.operation.passed_back(context.step, *context.tensors, gradients)


class _StandIn(torch.autograd.Function):
    """Gives tensors with no numbers that pass their gradients to these as they are now, however these change later."""

    @staticmethod
    def forward(context: Any, *tensors: torch.Tensor) -> Any:
        context.set_materialize_grads(False)
        return tuple(tensor.new_empty_strided(tensor.shape, [0] * tensor.dim()) for tensor in tensors)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor | None) -> Any:
        return gradients


class _Final(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(*tensors: torch.Tensor) -> Any:
        return tuple(tensor.view_as(tensor) for tensor in tensors)

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        raise no_derivative()
