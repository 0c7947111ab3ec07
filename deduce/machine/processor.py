"""The processor that code is compiled for."""

import os
from functools import cache

import llvmlite.binding as llvm

from deduce.errors import DeduceError


@cache
def processor() -> tuple[str, str]:
    """Gives its name and its features, as LLVM spells them."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def lanes() -> int:
    """Gives the doubles in a vector: 2 where an x86 has only SSE, and otherwise 4, unless DEDUCE_LANES says."""
    if (asked := os.environ.get("DEDUCE_LANES")) not in (None, "", "2", "4", "8"):
        raise DeduceError(f"DEDUCE_LANES must be 2, 4 or 8, not {asked!r}")
    return int(asked or (2 if "-avx" in processor()[1].split(",") else 4))
