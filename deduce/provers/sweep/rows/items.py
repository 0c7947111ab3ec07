"""Reads many items at once from a finished run's arrays, or from others that are laid out like them."""

from collections.abc import Mapping

import numpy as np

from deduce.machine.code import LANES
from deduce.provers.sweep.rows.chunks import entries_at
from deduce.provers.sweep.rows.runs import RowRun
from deduce.provers.sweep.rows.tables import Array
from deduce.schedule.equations import Tensor


def values_at(run: RowRun, packed: Array, pool: Array, points: Array) -> Array:
    """Gives the numbers for some items, each packed as a label, a start and an end."""
    labels, starts, ends = packed >> 32, packed >> 16 & 0xFFFF, packed & 0xFFFF
    anchors, along = (ends, run.length - starts) if run.tables.rows.is_mirrored else (starts, ends)
    stored, is_wide = np.empty((len(packed), run.arithmetic.parts)), starts < ends
    origins = run.rows["origin"][anchors[is_wide], labels[is_wide]].astype(np.int64)
    stored[is_wide] = entries_at(pool, origins * LANES + along[is_wide])
    step = len(points) // (run.length + 1) * LANES
    stored[~is_wide] = entries_at(points, starts[~is_wide] * step + labels[~is_wide])
    return run.numbers(stored)


def packed_in(run: RowRun, wanted: Mapping[Tensor, Array]) -> Array:
    """Lists the wide and then the narrow items of some labels."""
    rows, labels = run.tables.rows, np.flatnonzero(wanted[run.tables.rows.wide])
    anchors, columns = np.nonzero((own := run.rows.take(labels, axis=1))["past"])
    own = own[anchors, columns]
    sizes = (own["past"] - own["first"]).astype(np.int64)
    row = np.repeat(np.arange(len(own)), sizes)
    along = np.arange(len(row)) + (own["first"] - (np.cumsum(sizes) - sizes))[row]
    is_there = _is_there(run, run.pool, own["origin"].astype(np.int64)[row] * LANES + along)
    row, along = row[is_there], along[is_there]
    starts, ends = (run.length - along, anchors[row]) if rows.is_mirrored else (anchors[row], along)
    narrow, positions, _ = narrow_items(run, wanted[rows.narrow], run.points)
    packed = labels[columns][row] << 32 | starts << 16 | ends, narrow << 32 | positions << 16 | positions
    return np.concatenate(packed)


def narrow_items(run: RowRun, wanted: Array, points: Array) -> tuple[Array, Array, Array]:
    """Lists the narrow entries of some labels: label, position and place."""
    labels, step = np.flatnonzero(wanted), len(points) // (run.length + 1) * LANES
    places = np.arange(run.length + 1)[:, None] * step + labels
    positions, columns = np.nonzero(_is_there(run, points, places))
    return labels[columns], positions, places[positions, columns]


def _is_there(run: RowRun, chunks: Array, places: Array) -> Array:
    marks: Array = chunks[places // LANES, -1, places % LANES] != run.arithmetic.absent_number
    return marks
