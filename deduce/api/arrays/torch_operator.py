"""A Distribution under `torch.func` and `torch.compile`: one custom operator, which takes any step of any answer."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from deduce.api.arrays.derivatives import Step
from deduce.api.arrays.program import Program, program_of
from deduce.api.arrays.requests import Request, request_for
from deduce.api.arrays.tensors import Tensors, TorchOperation, no_forward_mode, not_traced, numbers, results_of
from deduce.rules.rule_file import Rules

NAME = "torch.func or torch.compile(fullgraph=True)"
is_compiling = torch.compiler.is_compiling

# A compiled graph holds only numbers and tensors, so it names programs and requests by their places here.
_KEPT: list[Any] = []


@cache
def _place_of(kept: Program | Request) -> int:
    _KEPT.append(kept)
    return len(_KEPT) - 1


def compiled_program(rules: Any, options: Mapping[str, Any]) -> tuple[int, tuple[str, ...]]:
    """Gives the place of a program, and the names of its arrays. The compiler runs this once, and does not trace it."""
    if getattr(torch.compiler, "is_exporting", bool)():
        raise not_traced()
    # Asking for an id makes the compiler check that later calls have the same rules.
    source, identity = (rules, id(rules)) if isinstance(rules, Rules) else (str(rules), 0)
    return _compiled_program(source, identity, dict(options))  # type: ignore[no-any-return]


@torch.compiler.assume_constant_result
def _compiled_program(rules: Any, _identity: int, options: dict[str, Any]) -> tuple[int, tuple[str, ...]]:
    program = program_of(rules, options)
    return _place_of(program), tuple(array.name for array in program.plan.arrays.values())


def kept_program(program: Program | int) -> Program:
    return _KEPT[program] if isinstance(program, int) else program


def _call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


# It calls what needs the tensors' numbers. Under `fullgraph=True` the compiler refuses it, with any reason that it has.
_REASON = (
    "a Distribution's trees, indices, grammar or facts, and shapes that depend on a tensor of lengths, need numbers"
)
_TAKES_REASON = "reason" in inspect.signature(torch.compiler.disable).parameters
outside_graph = torch.compiler.disable(_call, **{"reason": _REASON} if _TAKES_REASON else {})


def has_numbers() -> bool:
    return not torch._C._are_functorch_transforms_active()


def operand(given: Any, copy: bool = False) -> Any:
    if isinstance(given, torch.Tensor):
        return given.clone() if copy else given
    if isinstance(given, np.ndarray) and not is_compiling():
        given = np.array(given)  # it may be broadcast, or only to be read
    return torch.as_tensor(given, device="cpu").clone()


def is_plain(lengths: Any) -> bool:
    return isinstance(lengths, (int, list, tuple)) or (isinstance(lengths, np.ndarray) and not is_compiling())


def is_float(tensor: Any) -> bool:
    return bool(tensor.is_floating_point())


def last_axis_first(tensor: Any) -> Any:
    return tensor.movedim(-1, 0)


def answer(
    question: str,
    details: tuple[Any, ...],
    sides: Sequence[tuple[Any, Mapping[str, Any]]],
    gold: Mapping[str, Any],
    lengths: Any,
) -> Sequence[Any]:
    groups = [*(arrays for _, arrays in sides), gold]
    names, tensors = tuple(tuple(group) for group in groups), [t for group in groups for t in group.values()]
    return _answer(question, details, tuple(program for program, _ in sides), names, lengths, *tensors)  # type: ignore[no-any-return]


@torch.compiler.allow_in_graph
def _answer(
    question: str, details: tuple[Any, ...], programs: Sequence[Any], names: Sequence[Any], lengths: Any, *tensors: Any
) -> Any:
    """The compiler's front end does not look inside this. Its back end runs it on tensors that have only shapes."""
    left = iter(tensors)
    *groups, gold = ({name: next(left) for name in own} for own in names)
    sides = list(zip(map(kept_program, programs), groups, strict=True))
    request, operands = request_for(question, details, sides, gold, lengths, list(map(is_float, tensors)))
    form = Tensors.like(groups[0].values())
    variables = request.variables
    constants = [None if place in variables else tensor.detach() for place, tensor in enumerate(operands)]
    operation = _Traced(request, form, isinstance(programs[0], int), constants)
    return tuple(operation.applied(Step.VALUES, [operands[place] for place in variables]))


class _Traced(TorchOperation):
    """`constants` has the operands, with None for each variable."""

    def __init__(self, request: Request, form: Tensors, is_compiled: bool, constants: Sequence[Any]) -> None:
        super().__init__(request.kind)
        self._call, self._constants = _Call(request, form, is_compiled), constants

    def recorded(self, step: Step, variables: Sequence[Any], linear: Sequence[Any]) -> Sequence[Any]:
        left = iter(variables)
        operands = [next(left) if tensor is None else tensor for tensor in self._constants]
        return _Step.apply(self._call, step, *operands, *linear)  # type: ignore[no-any-return]


class _Call:
    """All of a call but its tensors. PyTorch would take a tuple apart to look for some."""

    def __init__(self, request: Request, form: Tensors, is_compiled: bool) -> None:
        self.request, self.form, self.is_compiled = request, form, is_compiled


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, step: Step, *tensors: torch.Tensor) -> Any:
        if call.is_compiled:
            return tuple(_operator(list(tensors), _place_of(call.request), int(step), call.form.device, call.form.kind))
        return _results(call.request, step, tensors, call.form)

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        context.call, context.step, *tensors = inputs
        context.save_for_backward(*tensors)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        call, tensors = context.call, context.saved_tensors
        places, count = call.request.variables, len(call.request.operands)
        constants = [None if place in places else tensor for place, tensor in enumerate(tensors[:count])]
        operation = _Traced(call.request, call.form, call.is_compiled, constants)
        passed = operation.passed_back(context.step, [tensors[place] for place in places], tensors[count:], gradients)
        by_place = dict(zip([*places, *range(count, len(tensors))], passed, strict=True))
        return None, None, *map(by_place.get, range(len(tensors)))

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], call: _Call, step: Step, *tensors: torch.Tensor) -> Any:
        moved = [t[None] if axis is None else t.movedim(axis, 0) for t, axis in zip(tensors, axes[2:], strict=True)]
        for place in call.request.needing_full_size(step, len(moved)):
            moved[place] = moved[place].expand(info.batch_size, *moved[place].shape[1:])
        results = _Step.apply(call, step, *moved)
        return results, (0,) * len(results)

    @staticmethod
    def jvp(context: Any, *directions: Any) -> Any:
        raise no_forward_mode()


def _results(request: Request, step: Step, tensors: Sequence[torch.Tensor], form: Tensors) -> tuple[Any, ...]:
    names = [own.name for own in request.operands] + ["of gradients"] * len(tensors)
    arrays = request.results(step, list(map(numbers, names, tensors)))
    return results_of(step, arrays, [tensors[place] for place in request.variables], form)


@torch.library.custom_op("deduce::step", mutates_args=())
def _operator(
    tensors: list[torch.Tensor], request: int, step: int, device: torch.device, kind: torch.dtype
) -> list[torch.Tensor]:
    return [result.contiguous() for result in _results(_KEPT[request], Step(step), tensors, Tensors(device, kind))]


@_operator.register_fake
def _shapes(
    tensors: list[torch.Tensor], request: int, step: int, device: torch.device, kind: torch.dtype
) -> list[torch.Tensor]:
    own: Request = _KEPT[request]
    if Step(step).gives_gradient:
        return [tensors[place].new_empty(tensors[place].shape) for place in own.variables]
    kind = torch.int64 if own.kind.IS_INTEGER else kind
    return [torch.empty(shape, dtype=kind, device=device) for shape in own.shapes(Step(step), tensors)]
