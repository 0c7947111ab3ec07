"""Narrows tensors to bands whose width is an array's size, as J - I <= size is where `duration(J - I - 1)` is a factor.

A domain has only differences, and such a test has three names. But once the size is a number it is a difference again.
"""

import math
from collections.abc import Sequence
from itertools import permutations, product

from attrs import evolve

from deduce.schedule.domains import Domains
from deduce.schedule.equations import Access, Equation, Role, Tensor, Use, axis_name
from deduce.schedule.forms import Form
from deduce.schedule.zones import Zone

_SOME_SIZE = 1000


def within_bands(equations: Sequence[Equation], domains: Domains, *, drops_items: bool) -> Domains:
    """If it `drops_items`, a relation loses those that no rule reads. The parts of rules always do."""
    is_uneven = any(not test.is_difference for equation in equations for test in equation.tests)
    arrays = [tensor for tensor in domains.cells if tensor.role is Role.ARRAY and is_uneven]
    sizes = list(
        dict.fromkeys(size for a in arrays for size, label in zip(a.shape, a.sizes, strict=False) if not label)
    )
    tensors = [tensor for tensor in domains.cells if tensor.role in (Role.RELATION, Role.PART)] if sizes else []
    waiting = [
        (tensor, gap, size)
        for tensor in tensors
        for first, last in permutations(map(axis_name, tensor.ordered), 2)
        for gap, size in product([Form.of(last) - first], sizes)
        if Zone(domains.cells[tensor]).greatest(gap) == math.inf
    ]
    while True:
        for tensor, gap, size in waiting:
            band = _supplied(tensor, gap, size, equations, domains)
            if band is None and (drops_items or tensor.role is Role.PART):
                band = _demanded(tensor, gap, size, equations, domains)
            if band is not None:
                domains = evolve(domains, cells={**domains.cells, tensor: (*domains.cells[tensor], band)})
                waiting.remove((tensor, gap, size))
                break
        else:
            return domains


# An entry that must lie in the band, its equation, and the entries that may be taken to lie there, by induction.
_Claim = tuple[Access, Equation, Sequence[Access]]


def _supplied(tensor: Tensor, gap: Form, size: str, equations: Sequence[Equation], domains: Domains) -> Form | None:
    own = (equation for equation in equations if equation.head.tensor is tensor)
    claims = [(e.head, e, [a for a in e.body if a.tensor is tensor and a.use is not Use.ABSENT]) for e in own]
    return _band(claims, gap, size, domains)


def _demanded(tensor: Tensor, gap: Form, size: str, equations: Sequence[Equation], domains: Domains) -> Form | None:
    claims = [
        (a, e, [e.head] if e.head.tensor is tensor else []) for e in equations for a in e.body if a.tensor is tensor
    ]
    return _band(claims, gap, size, domains)


def _band(claims: Sequence[_Claim], gap: Form, size: str, domains: Domains) -> Form | None:
    """Gives a test, gap <= size + some constant, that all the claims pass."""
    firsts = [
        _excess(entry.placed(gap), domains.tests(equation), size) for entry, equation, given in claims if not given
    ]
    if not math.isfinite(excess := max(firsts, default=math.inf)):
        return None
    added = Form(tuple(term for term in gap.terms if term[1] > 0))
    if all(_excess(entry.placed(added), domains.tests(equation), size) < math.inf for entry, equation, _ in claims):
        return None  # the size bounds the axis itself, so a band would save nothing
    band = Form.of(size) + int(excess) - gap
    for entry, equation, given in claims:
        tests = [*domains.tests(equation), *(access.placed(band) for access in given)]
        if given and _excess(entry.placed(gap), tests, size) > excess:
            return None
    return band


def _excess(gap: Form, tests: Sequence[Form], size: str) -> float:
    """Bounds the gap less the size. A gap's greatest value is concave in the size, so a tangent bounds it for all."""
    values = _SOME_SIZE, _SOME_SIZE + 1
    zones = [Zone(test.replace({size: Form.of(value)}) for test in tests) for value in values]
    first, second = (zone.greatest(gap) if gap.terms else gap.constant for zone in zones)
    if any(zone.is_empty for zone in zones) or second - first not in (0, 1):
        return math.inf
    return first - _SOME_SIZE if second > first else first - 1  # no size is less than 1
