"""Turns LLVM's text into functions for this processor, and keeps the machine code in the cache."""

import ctypes
import threading
from collections.abc import Callable
from enum import Enum
from functools import cache, lru_cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from deduce.machine.code import CLOCK_CHECK, ENTRY, PYTHON_API
from deduce.machine.processor import processor
from deduce.support import clock
from deduce.support.cache import digest, keep, recall

# The function releases the GIL itself. With this prototype, ctypes raises any exception that it leaves set.
_SIGNATURE = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, ctypes.c_char_p)
_lock = threading.Lock()
_read_pointer, _OBJECT_HEADER = ctypes.c_size_t.from_address, object.__basicsize__


def address_of(array: object) -> int:
    """Reads the first field of NumPy's array object. `array.ctypes` takes as long as a small sweep."""
    return _read_pointer(id(array) + _OBJECT_HEADER).value


@cache
def _link_to_python() -> None:
    for name in *PYTHON_API, "PyObject_CallMethod", "PyMem_RawRealloc":
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    llvm.add_symbol(CLOCK_CHECK, id(clock.check))


def _target(level: int = 2) -> Any:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(*processor(), opt=level, jit=True)


class Effort(Enum):
    """How much LLVM works on the text before it writes machine code."""

    LEAST = "a quarter of the time, for code that does little beside a prover's work"
    LOOPS = "one round of simplifying each function, which is all that a sweep gains by"
    FULL = "LLVM's usual passes"


class Library:
    """Some functions in memory. Their code is freed with this."""

    def __init__(self, machine_code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(machine_code))
        self._engine.finalize_object()
        self._addresses: dict[str, int] = {}

    def address(self, function: str = ENTRY) -> int:
        if function not in self._addresses:
            with clock.paused(), _lock:
                self._addresses[function] = self._engine.get_function_address(function)
        return self._addresses[function]


def library_of(text: str, effort: Effort = Effort.FULL) -> Library:
    """All threads get the same one, since they may keep the addresses in it."""
    with clock.paused(), _lock:
        return _library(text, effort)


@lru_cache(256)
def _library(text: str, effort: Effort) -> Library:
    key = "machine", digest(llvmlite.__version__, *processor(), text, effort.name)
    if (machine_code := recall(key)) is None:
        keep(key, machine_code := _machine_code(text, effort))
    _link_to_python()
    return Library(machine_code)


def compiled(text: str, effort: Effort = Effort.FULL) -> Callable[[bytes, bytes], int]:
    """Gives the function that a `Code` has written, which holds on to its machine code."""
    library = library_of(text, effort)
    function: Any = _SIGNATURE(library.address())
    function.library = library
    return function  # type: ignore[no-any-return]


def _machine_code(text: str, effort: Effort) -> bytes:
    target = _target(1 if effort is Effort.LEAST else 2)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    # The loops come with their vectors and blocks, and LLVM would only spend time on making others.
    tuning = llvm.create_pipeline_tuning_options(speed_level=1 if effort is Effort.LOOPS else 2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
    passes = llvm.create_pass_builder(target, tuning)
    if effort is Effort.LOOPS:
        for function in (function for function in module.functions if not function.is_declaration):
            passes.getFunctionPassManager().run(function, passes)
    else:
        (_few_passes() if effort is Effort.LEAST else passes.getModulePassManager()).run(module, passes)
    return bytes(target.emit_object(module))


def _few_passes() -> Any:
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    return passes
