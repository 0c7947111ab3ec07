"""Packages that deduce uses if they are installed."""

import importlib
from typing import Any

from deduce.errors import DeduceError


def _require(module: str, purpose: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise DeduceError(f"{purpose}; install it with: pip install {package}") from None


def require_nltk() -> Any:
    return _require("nltk", "this conversion needs NLTK", "nltk")


def require_logic() -> Any:
    return _require("nltk.sem.logic", "a semantic expression needs NLTK", "nltk")


def require_matplotlib() -> Any:
    return _require("matplotlib", "a plot needs matplotlib", "matplotlib")


def require_dask() -> Any:
    return _require("distributed", "a cluster needs Dask", '"dask[distributed]"')
