"""Places a nest's tables in one stretch of memory.

A table has its cells outermost and its labels innermost. An entry is its value's parts one after another, each with a
double for every lane. An axis that keeps near an earlier one, as in J - I <= 8, takes only the room of its band.
A table that is read along its diagonals keeps each of them together, if that takes about the same room.
One with a window keeps only its last few ranks, and writes each over the oldest.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from deduce.machine.code import LANES
from deduce.provers.sweep.loops.nest import Table
from deduce.schedule.equations import Tensor, axis_name
from deduce.schedule.forms import Form, variables_in
from deduce.schedule.zones import Zone

PANEL = -1  # names the stride from one panel to the next
LINE = 64  # bytes in a line of the cache
# Cells at a multiple of this many bytes apart would crowd into a few sets of the cache, so they are moved a little.
_CROWDING, _SKEW = 512, 5 * LINE
_MOST_EXTRA_DIAGONALS = 2


class _Span(NamedTuple):
    """One way to store an axis: less an earlier axis or not, between the greatest first and the least last."""

    anchor: int | None
    firsts: tuple[Form, ...]
    lasts: tuple[Form, ...]


class Shape:
    """What is known of a table's layout before any sizes are."""

    def __init__(self, tensor: Tensor, table: Table, parts: int, lanes: int, block: int, *, by_diagonals: bool) -> None:
        self.width = 1 if table.is_shared else lanes
        self.entry_bytes = 8 * self.width * (1 if table.is_packed else parts + table.has_integers)
        self._spans: dict[int, list[_Span]] = {}
        zone = Zone(table.cell)
        sizes = list(dict.fromkeys(name for test in table.cell for name in test.names if name[0].islower()))
        # At one rank, the other axes settle the last that the rank names.
        settled = {max(a for a in tensor.ordered if rank.coefficient(axis_name(a))) for rank in table.ranks}
        self.window = table.window
        settled.update(table.window[:1] if table.window else ())
        for axis in (axis for axis in tensor.ordered if axis not in settled):
            name = axis_name(axis)
            bounds = zone.bounds(name, sizes)
            ends = (tuple(test.solve(name) for test in bounds if test.coefficient(name) == sign) for sign in (1, -1))
            spans = [_Span(None, *ends)]
            for anchor in self._spans:
                gap = Form.of(name) - axis_name(anchor)
                firsts, lasts = tuple(-form for form in _limits(-gap, zone)), _limits(gap, zone)
                if firsts and lasts:
                    spans.append(_Span(anchor, firsts, lasts))
            if not any(span.firsts == span.lasts for span in spans):
                self._spans[axis] = spans
        diagonals = _by_diagonals(self._spans, zone) if by_diagonals and not (tensor.labels or table.window) else None
        self._spans, self.is_diagonal = diagonals or self._spans, bool(diagonals)
        for axis in tensor.labels:
            self._spans[axis] = [_Span(None, (Form(),), (Form.of(tensor.sizes[axis] or 0) - 1,))]
        self.axes = list(self._spans)  # those that the place of an entry depends on
        self.panel = block * table.has_panels  # the entries along the last label that lie together, if not all do
        self._labels = tensor.labels

    def is_next(self, steps: Sequence[int]) -> bool:
        """Says whether these steps along the axes lead from an entry to the one stored after it."""
        if self.window and steps[self.window[0]]:
            return False
        return bool(self.axes) and all(steps[axis] == (self.is_diagonal or axis == self.axes[-1]) for axis in self.axes)

    def placed(self, start: int, sizes: Mapping[str, int]) -> tuple[int, dict[int, int], int]:
        """Gives the place of the entry whose indexes are all 0, each axis's stride, and where the table ends."""
        origin, stride, strides = start, self.entry_bytes, dict.fromkeys(self.axes, 0)
        for axis in reversed(self.axes):
            choices = []
            for anchor, firsts, lasts in self._spans[axis]:
                first = max(form.value(sizes) for form in firsts)
                choices.append((max(0, min(form.value(sizes) for form in lasts) - first + 1), first, anchor))
            extent, first, anchor = min(choices, key=lambda choice: choice[0])
            if [axis] == self._labels[-1:]:
                panels = -(-extent // (self.panel or 1))
                extent = self.panel or extent + -extent % (LANES // self.width)
            if axis not in self._labels and stride % _CROWDING == 0:
                stride += _SKEW
            origin -= first * stride
            strides[axis] += stride
            if anchor is not None:
                strides[anchor] -= stride
            stride *= extent
            if self.panel and axis == self._labels[0]:
                strides[PANEL] = stride
                stride *= panels
        if self.window:
            strides[self.window[0]] = stride = stride + _SKEW * (stride % _CROWDING == 0)
            stride *= self.window[1]
        return origin, strides, start + stride + -stride % LINE


def _limits(gap: Form, zone: Zone) -> tuple[Form, ...]:
    """Bounds the difference of two axes from above, by a constant or by a size."""
    by_sizes = tuple(test + gap for test in zone.others if not variables_in([test + gap]))
    return by_sizes + ((Form.of(int(greatest)),) if (greatest := zone.greatest(gap)) < math.inf else ())


def _by_diagonals(spans: Mapping[int, list[_Span]], zone: Zone) -> dict[int, list[_Span]] | None:
    """Stores each axis less the first, which goes innermost. Is None if that would take much more room."""
    if len(spans) < 2:
        return None
    (anchor, (inner, *_)), *others = spans.items()
    gaps = {}
    for axis, (own, *_) in others:
        least, greatest = zone.least(gap := Form.of(axis_name(axis)) - axis_name(anchor)), zone.greatest(gap)
        if any(first.terms for first in (*own.firsts, *inner.firsts)):
            return None
        own_first, inner_first = (max(first.constant for first in span.firsts) for span in (own, inner))
        if own_first - inner_first - least > _MOST_EXTRA_DIAGONALS:
            return None
        lasts = [last - first for last in own.lasts for first in inner.firsts]
        lasts += [Form.of(int(greatest))] if greatest < math.inf else []
        gaps[axis] = [_Span(anchor, (Form.of(int(least)),), tuple(lasts))]
    return gaps | {anchor: [inner]}
