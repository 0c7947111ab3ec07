"""The memory of a sweep in rows, which Python lends and the kernel uses. docs/architecture.md has a picture.

Values lie in *chunks*, each with one value for every lane: first all the lanes of one part, then those of the next.
Along a row, positions are counted in the direction that leads away from the anchor.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deduce.machine.arithmetic import Arithmetic
from deduce.machine.code import LANES
from deduce.machine.records import Struct, UInt16, UInt32, Vec

Array = NDArray[Any]
Chunks = Vec[float]

FIRST_UNIT, FIXED_CHUNKS = 1, 1 + LANES  # the pool starts with an empty chunk, and with one for each single lane
LONGEST_INPUT = 2**16 - 2
PAGE = 64  # positions along a row, so that their flags make one word
CHUNKS_IN_A_PAGE = PAGE // LANES
BLOCK = 64  # labels are scanned this many at a time
BUCKETS = 1 << 13


class Step(IntEnum):
    """What a call asks of the kernel, in the place of a question's number."""

    COLUMNS = -1  # the wide items of each anchor from `anchor` to `last_anchor`
    POINT = -2  # the narrow items of `anchor`, but for their terms
    GOAL = -3
    SEARCH = -4
    POSTERIORS = -5  # of the wide items whose labels have names


class Row(Struct):
    """Where the items of one label and anchor are. With none, its first and its past position are 0."""

    origin: UInt32  # the number that its chunk at position 0 would have in the pool
    first: UInt16
    past: UInt16


class LiveBlock(Struct):
    block: int
    labels: int  # a bit for each


class WorkArea(Struct):
    """The items of the anchor at hand."""

    values: Chunks  # [page, label, chunk]
    flags: Vec[int]  # [page, label]: a bit for each position that has an item
    block_flags: Vec[int]  # [page, block]: at least the flags of all its labels
    in_column: Vec[int]  # by block: the labels that have an item in any span
    opened: Vec[UInt32]  # the labels that have a row
    live: Vec[LiveBlock]  # the blocks that have items in the span at hand
    alive: Vec[UInt32]  # the labels of those items
    constants: Chunks  # by narrow label: the sum of its proofs that have no factor at the same point
    coefficients: Chunks  # by term


class Move(Struct):
    """Adds one page of a row, times a weight, to the work area. The parts of the weight follow it."""

    flags: int  # the positions that it fills
    target: UInt32  # its first chunk in the work area
    source: UInt32  # and in the pool
    page: UInt32
    more: UInt32  # chunks after the first


class TracedMove(Move):
    """One that a backward pass, or factors at the head's far end, can use."""

    instance: UInt32
    chunk: UInt32  # its first along the row


class ListedBlock(Struct):
    """Each has a bit for every label of a block."""

    listed: int
    with_moves: int


class Listing(Struct):
    """Where a trigger's moves are, in words."""

    first: UInt32
    past: UInt32


class Line(Struct):
    """Says to replay one move."""

    move: UInt32  # its place, in words
    trigger: UInt32  # the chunk of the value that it is multiplied by


class Moves(Struct):
    words: Vec[int]  # the moves themselves
    used: int
    room: int
    is_source: Vec[bool]  # by label: whether its rows may be added to others
    blocks: Vec[ListedBlock]  # [position, extension, block]
    listings: Vec[Listing]  # [position, extension, label]
    reaches: Vec[int]  # by position: how far any of its moves go
    triggers: Vec[UInt32]  # some labels of the span at hand
    script: Vec[Line]  # all their moves
    far_factors: Chunks  # by the head's end
    far_flags: Vec[int]  # by page


class CycleOfLabel(Struct):
    first: int  # label
    size: int
    first_edge: int
    past_edge: int
    memory: (
        int  # its first chunk among the matrices. It has its diagonal, its unknowns, a spare row and its edges twice
    )
    # The label's row of the eliminated matrix. Its chunks before the diagonal come first, and then those after it.
    first_lower: int
    first_upper: int
    past_upper: int


class Edge(Struct):
    head: int  # counted from its cycle's first label
    place: int  # of its entry among the matrices


class Cycles(Struct):
    has_label: Vec[bool]
    of_label: Vec[CycleOfLabel]
    edges: Vec[Edge]
    matrices: Chunks  # the chunks of all the rows that have any entry, and then each cycle's own memory
    columns: Vec[UInt32]  # for each of those chunks, the one of its cycle's unknowns that it lies under
    doubts: int  # how many loops were too near to weight one


class LabelEstimate(Struct):
    first: int  # of its scores
    offset: float  # to add to them, or infinite if the label has no estimate


class Side(Struct):
    """[position, k]: the likeliest contexts on one side of a span. A score of -inf ends a position's list."""

    contexts: Vec[int]
    scores: Vec[float]
    width: int


class Outlook(Struct):
    labels: Vec[LabelEstimate]
    scores: Vec[float]
    context_step: int  # among those
    left: Side
    right: Side
    margin: float  # the beam's width, or how far a search goes past its goal


class Candidate(Struct):
    """A label in the span that a beam is pruning."""

    estimate: float
    source: UInt32  # 1 more than the label that its best proof uses in this span, or 0
    is_waiting: bool
    is_kept: bool


class Beam(Struct):
    candidates: Vec[Candidate]  # by label
    queue: Vec[UInt32]  # a ring
    queue_mask: int
    kept_rows: Vec[Row]  # of an earlier pass
    kept_pool: Chunks


class Offer(Struct):
    item: int  # its cell
    score: float


class Entry(Struct):
    priority: float  # in nats
    score: float
    item: int
    older: int  # the number of the next in its bucket


class Agenda(Struct):
    offered: Chunks  # beside the pool, the best score that each item has been offered
    mirror_rows: Vec[Row]
    offers: Vec[Offer]  # from the last item that was popped
    entries: Vec[Entry]  # from 1
    entries_used: int
    room: int  # for offers, and for entries
    buckets: Vec[int]  # the newest entry of each
    bucket: int  # the one that is in the heap
    heap: Vec[Entry]  # from 1
    in_heap: int
    pushes: int
    pops: int


class Outside(Struct):
    pool: Chunks
    points: Chunks
    wants_uses: bool  # of each instance
    names: Vec[int]  # by label: the number of its name, or -1
    keys: Vec[int]  # of the posteriors: the flat index of [name, start, end]
    posteriors: Vec[float]


class State(Struct):
    anchor: int
    last_anchor: int
    items: int
    pruned: int
    effort: int  # spent on memory that may hold no item
    pause_at: int  # that many items and effort

    rows: Vec[Row]  # [anchor, label]
    pool: Chunks
    pool_used: int
    pool_room: int
    row_flags: Vec[int]  # beside the pool, if the input has one page: each row's flags, at its first chunk
    points: Chunks  # [position, label]

    work: WorkArea
    moves: Moves
    cycles: Cycles
    outlook: Outlook
    beam: Beam
    agenda: Agenda
    outside: Outside


# NumPy sees chunks as [chunk, part, lane].


def chunks_of(count: Any) -> Any:
    """Takes a number, an array of them or an `Integer`."""
    return (count + (LANES - 1)) // LANES


@cache
def empty_chunk(arithmetic: type[Arithmetic]) -> Array:
    return arithmetic.nothing()[:, np.newaxis].repeat(LANES, axis=1)


@cache
def fixed_chunks(arithmetic: type[Arithmetic]) -> Array:
    """Gives an empty chunk, and for an arithmetic with lanes, one with the value one in each lane."""
    chunks = np.array([empty_chunk(arithmetic)] * FIXED_CHUNKS)
    for lane in range(LANES if arithmetic.has_lanes else 0):
        chunks[FIRST_UNIT + lane, :, lane] = arithmetic.stored(np.zeros(1))
    return chunks


def point_of(points: Array, position: int, length: int) -> Array:
    size = len(points) // (length + 1)
    return points[position * size : (position + 1) * size]


def entries_at(chunks: Array, indexes: Array) -> Array:
    return chunks[indexes // LANES, :, indexes % LANES]


def store_at(chunks: Array, indexes: Sequence[int] | Array, stored: Array) -> None:
    places = np.asarray(indexes, np.int64)
    chunks[places // LANES, :, places % LANES] = stored
