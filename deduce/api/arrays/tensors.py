"""PyTorch's tensors in and out, with gradients. Nothing imports this until it is given a tensor."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
import torch

from deduce.api.arrays.libraries import Library, Pullback
from deduce.api.arrays.posterior import Posterior
from deduce.api.arrays.shapes import Array
from deduce.errors import DeduceError

_NUMPY_HAS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.complex128)


class Torch(Library):
    """Gradients are taken of copies on the CPU in doubles, which PyTorch itself links to the user's tensors."""

    def __init__(self, given: Mapping[str, Any], copy: bool) -> None:
        _refuse_tracing()
        tensors = {name: array for name, array in given.items() if isinstance(array, torch.Tensor)}
        self._modes = _modes()
        self._versions = {name: (t, t._version) for name, t in tensors.items() if not copy and not t.is_inference()}
        self._kinds = {name: (tensor.device, tensor.dtype) for name, tensor in tensors.items()}
        floats = [tensor for tensor in tensors.values() if tensor.is_floating_point()]
        self._device = (floats or list(tensors.values()))[0].device
        self._type = reduce(torch.promote_types, (t.dtype for t in floats if t.dtype.itemsize > 4), torch.float32)
        self._doubles = {name: _on_cpu(name, tensor) for name, tensor in tensors.items()}
        # A tensor that had to be moved or converted is a copy already.
        converted = {name: _numbers(name, t) for name, t in self._doubles.items() if t is not tensors[name]}
        others = {
            name: _numbers(name, a) if name in tensors else a for name, a in given.items() if name not in converted
        }
        super().__init__(others, copy)
        self.arrays |= converted
        self.inputs: list[torch.Tensor | None] = []

    def as_given(self) -> dict[str, Any]:
        tensors = {name: _tensor(self.arrays[name]).to(*kind) for name, kind in self._kinds.items()}
        return self.arrays | tensors

    def in_order(self, names: Sequence[str]) -> list[Array]:
        self.inputs = [self._doubles.get(name) for name in names]
        return super().in_order(names)

    def check(self) -> None:
        _refuse_tracing()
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
        return self._modes[1] and any(tensor is not None and tensor.requires_grad for tensor in self.inputs)

    def expect_gradient(self, posterior: Posterior) -> None:
        if self.takes_gradients:
            _ = posterior.gradient

    def totals(self, posterior: Posterior) -> Any:
        self.expect_gradient(posterior)
        with self._as_at_first():
            return _Totals.apply(self, posterior, *self.inputs)

    def marginals(self, posterior: Posterior) -> Sequence[Any]:
        with self._as_at_first():
            return [uses if uses is None else uses.clone() for uses in _Marginals.apply(self, posterior, *self.inputs)]

    def values(self, values: Array, pullback: Pullback, other: tuple[Library, Pullback] | None = None) -> Any:
        sources = [(self, pullback)]
        if other and isinstance(other[0], Torch):
            sources.append((other[0], other[1]))
        with self._as_at_first():
            return _Values.apply(values, sources, *(tensor for library, _ in sources for tensor in library.inputs))

    def log_ratio(self, part: Posterior, whole: Posterior) -> Any:
        with self._as_at_first():
            some, everything = self.totals(part), self.totals(whole)
            if part.totals.min(initial=0) > -np.inf:
                return some - everything
            return torch.where(some > -torch.inf, some - everything, -torch.inf)

    def returned(self, answer: Any, index: Any) -> Any:
        with self._as_at_first():
            return torch.as_tensor(answer, device="cpu")[index].to(self._device, self._type)

    @contextmanager
    def _as_at_first(self) -> Iterator[None]:
        if self._modes == _modes():  # setting them takes as long as a small sweep
            yield
            return
        with torch.inference_mode(self._modes[0]), torch.set_grad_enabled(self._modes[1]):
            yield


def _modes() -> tuple[bool, bool]:
    return torch.is_inference_mode_enabled(), torch.is_grad_enabled()


def _refuse_tracing() -> None:
    """A tracer records only PyTorch's own operations, so it would keep the answers for its example as constants."""
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if torch.jit.is_tracing() or (proxies and proxies.get_proxy_mode()):
        raise DeduceError(
            "a Distribution cannot be traced or exported, since the trace would give its example's answers for every "
            "input; trace only the network that gives the scores"
        )


def _tensor(array: Array) -> torch.Tensor:
    """Copies an array. PyTorch's default device may not be the CPU, so each new tensor here names it."""
    return torch.tensor(array, device="cpu")


def _numbers(name: str, tensor: torch.Tensor) -> Array:
    try:
        return np.asarray(tensor.numpy(force=True))
    except RuntimeError:
        raise DeduceError(
            f"the tensor {name} has no numbers of its own, as under torch.func's vmap and grad; "
            "give a batch as a first axis, and take gradients with torch.autograd"
        ) from None


def _on_cpu(name: str, tensor: torch.Tensor) -> torch.Tensor:
    if tensor.layout != torch.strided or tensor.is_meta or tensor.is_nested:
        raise DeduceError(f"the tensor {name} must be an ordinary dense one")
    kind = tensor.dtype if tensor.dtype in _NUMPY_HAS else torch.complex128 if tensor.is_complex() else torch.float64
    return tensor.cpu().to(kind)


def _fitted(gradient: Any, tensor: torch.Tensor | None) -> torch.Tensor | None:
    """Sums a gradient over the batch if its tensor is shared by the batch."""
    if gradient is None or tensor is None or not tensor.requires_grad:
        return None
    gradient = torch.as_tensor(gradient, device="cpu")
    gradient = gradient.sum(0) if gradient.dim() > tensor.dim() else gradient
    return gradient[(*map(slice, tensor.shape), ...)]


class _Totals(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, library: Torch, posterior: Posterior, *inputs: Any) -> torch.Tensor:
        context.library, context.posterior = library, posterior
        return _tensor(posterior.totals)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        library, posterior = context.library, context.posterior
        weights = torch.where(torch.from_numpy(posterior.totals > -np.inf), gradients[0], 0)
        if torch.is_grad_enabled():
            marginals = _Marginals.apply(library, posterior, *library.inputs)
        else:  # there will be no second derivative, so they need no place in a graph
            marginals = _marginals(library, posterior)
        pairs = zip(marginals, library.inputs, strict=True)
        return None, None, *(_fitted(_weighted(weights, uses, tensor), tensor) for uses, tensor in pairs)


def _weighted(weights: torch.Tensor, uses: torch.Tensor | None, tensor: torch.Tensor | None) -> torch.Tensor | None:
    if uses is None or tensor is None or not tensor.requires_grad:
        return None
    if uses.dim() > tensor.dim():
        return torch.tensordot(weights, uses, 1)
    return weights.reshape(-1, *[1] * (uses.dim() - 1)) * uses


def _marginals(library: Torch, posterior: Posterior) -> tuple[torch.Tensor | None, ...]:
    library.check()
    return tuple(uses if uses is None else torch.from_numpy(uses) for uses in posterior.marginals)


class _Marginals(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, library: Torch, posterior: Posterior, *inputs: Any) -> Any:
        context.library, context.posterior = library, posterior
        context.set_materialize_grads(False)
        return _marginals(library, posterior)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor | None) -> Any:
        inputs = context.library.inputs
        # The second derivatives are symmetric, so a gradient passes back as a direction passes forward.
        slopes = _Curvature.apply(context.library, context.posterior, *gradients)
        return None, None, *_last(list(map(_fitted, slopes, inputs)), inputs)


class _Curvature(torch.autograd.Function):
    """Gives the derivative of the marginals along some directions. It is linear in them, and is its own transpose."""

    @staticmethod
    def forward(context: Any, library: Torch, posterior: Posterior, *directions: torch.Tensor | None) -> Any:
        library.check()
        context.library, context.posterior = library, posterior
        context.set_materialize_grads(False)
        slopes = posterior.curvature([way if way is None else way.numpy(force=True) for way in directions])
        return tuple(slope if slope is None else torch.from_numpy(slope) for slope in slopes)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor | None) -> Any:
        slopes = None, None, *_Curvature.apply(context.library, context.posterior, *gradients)
        return tuple(slope if wanted else None for slope, wanted in zip(slopes, context.needs_input_grad, strict=True))


class _Values(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Array, sources: Sequence[tuple[Torch, Pullback]], *inputs: Any) -> torch.Tensor:
        context.sources, context.is_finite = sources, np.isfinite(values)
        return _tensor(values)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        weights, passed = np.where(context.is_finite, gradients[0].numpy(force=True), 0), list[Any]()
        for library, pullback in context.sources:
            library.check()
            is_wanted = any(tensor is not None and tensor.requires_grad for tensor in library.inputs)
            passed += map(_fitted, pullback(weights), library.inputs) if is_wanted else [None] * len(library.inputs)
        inputs = [tensor for library, _ in context.sources for tensor in library.inputs]
        return None, None, *_last(passed, [*gradients, *inputs])


def _last(gradients: list[torch.Tensor | None], sources: Sequence[torch.Tensor | None]) -> list[torch.Tensor | None]:
    """Makes it an error to differentiate the gradients in these sources, where `once_differentiable` may give 0."""
    if not torch.is_grad_enabled():
        return gradients
    zero = _Refusal.apply(*sources)
    return [gradient if gradient is None else gradient + zero for gradient in gradients]


class _Refusal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *sources: Any) -> torch.Tensor:
        return torch.zeros((), dtype=torch.float64, device="cpu")

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        raise DeduceError(
            "this gradient cannot be differentiated again: log_partition and log_prob have two derivatives, "
            "and the other answers have one"
        )
