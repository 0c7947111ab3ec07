"""What the parts of the page's data share."""

import json
import math
from typing import Any

from deduce.errors import printable

Data = dict[str, Any]

_LONGEST_TEXT = 240


def as_json(data: object) -> str:
    """With no `<` in it, nothing can end the script element that holds it."""
    return json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def size_of(data: object) -> int:
    return len(as_json(data).encode())


def number(value: float, places: int = 8) -> float | str:
    """JSON has no infinity, so that is spelt as JavaScript's `Number` reads it.

    The page rounds again, so a number must have either the places that are shown or many more.
    """
    return round(float(value), places) + 0.0 if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"


def share(value: float) -> float:
    """Rounds a posterior, and leaves a tiny one above zero."""
    return float(f"{value:.8g}")


def shown(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")
