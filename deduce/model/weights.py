"""Weights as users write and read them: decimals of any size, and their natural logs."""

import math
import re
import sys
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, DecimalException
from typing import NamedTuple

from deduce.errors import LimitError, Place

WIDE = Context(prec=34, Emin=MIN_EMIN, Emax=MAX_EMAX)
ONE = Decimal(1)
MAX_EXPONENT = 9999
NEAR_OVERFLOW = 1e300  # a log that has overflowed was summed from some that were at least this great

_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\d+,\d+(?:[eE][-+]?\d+)?")
_LOG_OF_LEAST_FLOAT = math.log(sys.float_info.min)
_GREATEST_LOG = 1e13 * math.log(10)  # rounding changes such a log by 0.004, so one digit of its weight is left


class Weight(NamedTuple):
    """A number in a rule file, as written. Only a semiring can say what it means."""

    number: Decimal
    place: Place


def read_weight(text: str) -> Decimal:
    """Reads a weight that must not be negative, such as a probability. Raises ValueError with the cause."""
    if (weight := read_signed_weight(text)) < 0:
        raise ValueError(f"the weight {text.strip()} is negative")
    return weight


def read_signed_weight(text: str) -> Decimal:
    """Reads `0.5`, `-5e-1`, `1/2`, `0,5` or `50%`. Raises ValueError with the cause."""
    written = text.strip()
    above, slash, below = written.removesuffix("%").partition("/")
    try:
        weight = WIDE.divide(_number(above), _number(below)) if slash else _number(above)
    except DecimalException:
        cause = "divides by zero" if slash and re.fullmatch(r"[0.\s]+", below) else "is not a number"
        raise ValueError(f"the weight {written!r} {cause}") from None
    if not weight.is_finite():
        raise ValueError(f"the weight {written!r} is not a finite number")
    if weight and abs(weight.adjusted()) > MAX_EXPONENT:
        raise ValueError(f"the weight {written} is outside 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}")
    return WIDE.scaleb(weight, -2) if written.endswith("%") else weight


def read_log_weight(text: str) -> Decimal:
    """Reads a natural log, or `-inf`, and returns the weight that has it. Raises ValueError with the cause."""
    if text.strip().lower().replace("−", "-") in ("-inf", "-infinity"):
        return Decimal(0)
    if abs(log := read_signed_weight(text)) > MAX_EXPONENT * math.log(10):
        raise ValueError(f"the weight whose log is {text.strip()} is outside 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}")
    return WIDE.exp(log)


def negative_weight(weight: Decimal) -> str:
    """Says why a weight is refused where it is read as a probability or a count."""
    takers = "of the built-in semirings, only min-plus and max-plus take that"
    return f"the weight {weight} is negative; {takers}; for a grammar of natural logs, say --dialect log"


def _number(text: str) -> Decimal:
    text = text.strip().replace("−", "-")
    if "," in text:
        if not _DECIMAL_COMMA.fullmatch(text.removeprefix("-")):
            raise ValueError(f"the comma in the weight {text!r} is ambiguous")
        text = text.replace(",", ".")
    return Decimal(text, WIDE)


def short_text(weight: Decimal) -> str:
    """Writes a weight to six digits."""
    return f"{float(weight):g}" if abs(weight.adjusted()) < 300 else f"{weight:.6g}"


def log_of(weight: Decimal) -> float:
    """The natural log of a positive weight."""
    rough = float(weight)
    if 0.5 < rough < 2:
        # The sum over a cycle of weight w is 1 / (1 - w), so the digits of 1 - w must survive.
        return math.log1p(float(WIDE.subtract(weight, ONE)))
    return math.log(rough) if 1e-300 < rough < 1e300 else float(WIDE.ln(weight))


def out_of_range() -> LimitError:
    return LimitError("a weight is past the range of 10 to the power ±10,000,000,000,000")


def from_log(log_weight: float) -> float | Decimal:
    """The weight with this log, to as many digits as the log holds. Past a float's range, a Decimal.

    Raises LimitError if the log holds none.
    """
    if math.isinf(log_weight):
        return math.exp(log_weight)
    if abs(log_weight) > _GREATEST_LOG:
        raise out_of_range()
    digits = max(1, 15 - len(str(int(abs(log_weight))).lstrip("0")))
    if abs(log_weight) < -_LOG_OF_LEAST_FLOAT:
        return float(f"{math.exp(log_weight):.{digits}g}")
    context = Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)
    return context.normalize(context.exp(Decimal(log_weight)))
