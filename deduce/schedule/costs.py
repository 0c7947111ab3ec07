"""Counts the instances of equations, as products of lengths and sizes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from deduce.schedule.equations import LENGTHS, Equation, Role, Tensor, whole
from deduce.schedule.forms import Form, equalities, variables_in
from deduce.schedule.zones import Zone

# What planning assumes. A plan serves inputs of every size, so it cannot wait for the real ones.
_USUAL_RANGE, _USUAL_SIZE = 20, 30

Extent = int | str  # a number of values, or the name of the length or size that gives it


def extents(
    variables: Iterable[str], equation: Equation, zone: Zone, given: Iterable[str] = (), wide: float = _USUAL_RANGE
) -> list[Extent]:
    """Gives the number of values of each variable once those before it are known, leaving out those that have one.

    A band of positions that is `wide` counts as the input's length.
    """
    sizes, zeros = equation.sizes, equalities(equation.tests)
    # An array's axis that is not a position has its own size, even if the rules add it to one.
    axes = (zip(a.at, a.tensor.lengths, a.tensor.shape, strict=False) for a in equation.body)
    sizes = {name: size for axis in axes for index, length, size in axis if not length for name in index.names} | sizes
    known = variables_in(index for access in equation.body if access.tensor.role is Role.FINAL for index in access.at)
    known += given
    found: list[Extent] = []
    variables = list(variables)
    looked_up = [name for name, access in equation.lookups.items() if set(variables).issuperset(access.variables)]
    for name in sorted(variables, key=lambda name: name not in sizes):
        if name in known or name in looked_up:
            continue
        gaps = [Form.of(name) - other for other in (Form(), *map(Form.of, known))]
        band = min(zone.greatest(gap) - zone.least(gap) + 1 for gap in gaps)
        known.append(name)
        if band > 1 and not any(name in zero.names and set(zero.names) <= set(known) for zero in zeros):
            found.append(sizes.get(name) or (int(band) if band < wide else LENGTHS[0]))
    return found


def usual_count(factors: Sequence[Extent]) -> int:
    return math.prod(f if isinstance(f, int) else _USUAL_RANGE if f in LENGTHS else _USUAL_SIZE for f in factors)


def instances(equation: Equation, zone: Zone, wide: float = _USUAL_RANGE) -> list[Extent]:
    """Bounds an equation's instances. A list of facts counts by its entries, and a list of words by its cells."""
    sizes = equation.sizes
    listed = {name for access in equation.lists for name in access.variables if name in sizes}
    found = extents((name for name in equation.variables if name not in listed), equation, zone, wide=wide)
    keyed = {name for access in equation.lists if access.cell for name in access.variables}
    for access in equation.lists:
        if keyed.isdisjoint(access.variables) and not access.cell and access.at:
            found.append(entries_of(access.tensor))
        keyed.update(access.variables)
    return found


def close_bounds(equation: Equation, zone: Zone) -> list[list[Extent]]:
    """Bounds them in the ways that may be closer for a long input: by wide bands, and by the entries of each list."""
    bounds = [instances(equation, zone), instances(equation, zone, math.inf)]
    for access in (access for access in equation.lists if access.cell):
        others = extents(equation.variables, equation, zone, access.variables, math.inf)
        bounds.append([entries_of(access.tensor), *others])
    return list(map(list, dict.fromkeys(map(tuple, bounds))))


@lru_cache(1024)
def entries_of(tensor: Tensor) -> str:
    """Names the size that is the number of entries in a list."""
    return f"entries of {whole(tensor)}"


def count(factors: Sequence[Extent], sizes: Mapping[str, int]) -> float:
    """Estimates a number of instances. Positions mostly lie in order, which divides it by a factorial."""
    length, positions = max(sizes.get(name, 0) for name in LENGTHS) + 1, factors.count(LENGTHS[0])
    others = math.prod(f if isinstance(f, int) else sizes[f] for f in factors if f != LENGTHS[0])
    return float(others * math.comb(length + positions - 1, positions))
