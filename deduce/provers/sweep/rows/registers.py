"""The state of a sweep in rows, which Python and the kernel share as one block of integers.

Values lie in *chunks*, each with one value for every lane: first all the lanes of one part, then those of the next.
Along a row, positions are counted in the direction that leads away from the anchor.
"""

from enum import IntEnum, auto

from deduce.machine.code import LANES

# A row is the number that its chunk at position 0 would have in the pool, in 4 bytes, and then in 2 each the first
# position with an item and that past the last. The pool starts with an empty chunk and with one for each single lane.
ROW_BYTES, FIRST_UNIT, FIXED_CHUNKS = 8, 1, 1 + LANES
LONGEST_INPUT = 2**16 - 2
PAGE = 64  # positions along a row, so that their flags make one word
CHUNKS_IN_A_PAGE = PAGE // LANES
BLOCK = 64  # labels are scanned this many at a time
BUCKETS = 1 << 13


class Step(IntEnum):
    """What a call asks of the kernel, in the place of a question's number."""

    COLUMNS = -1  # the wide items of each anchor from ANCHOR to LAST_ANCHOR
    POINT = -2  # the narrow items of ANCHOR, but for their terms
    GOAL = -3
    SEARCH = -4
    POSTERIORS = -5  # of the wide items whose labels have names


class Register(IntEnum):
    ANCHOR = 0
    LAST_ANCHOR = auto()
    ITEMS = auto()
    PRUNED = auto()
    EFFORT = auto()  # spent on memory that may hold no item
    PAUSE_AT = auto()  # that many items and effort
    WANTS_USES = auto()
    # The chart.
    ROWS = auto()  # [anchor, label]
    POOL = auto()
    ROW_FLAGS = auto()  # beside the pool, if the input has one page: each row's flags, at its first chunk
    POOL_USED = auto()
    POOL_ROOM = auto()
    POINTS = auto()  # [position, label]
    OUTSIDE_POOL = auto()
    OUTSIDE_POINTS = auto()
    NAMES = auto()  # by label: the number of its name, or -1
    KEYS = auto()  # of the posteriors: the flat index of [name, start, end]
    POSTERIORS = auto()
    SURVIVOR_ROWS = auto()
    SURVIVOR_POOL = auto()
    # The anchor at hand.
    WORK = auto()  # [page, label, chunk]
    FLAGS = auto()  # [page, label]: a bit for each position that has an item
    BLOCK_FLAGS = auto()  # [page, block]: at least the flags of all its labels
    LIVE = auto()  # the blocks of labels that have items in the span at hand
    IN_COLUMN = auto()  # by block: the labels that have an item in any span
    ALIVE = auto()  # the labels of the span at hand
    BUSY = auto()  # those of them with moves
    OPENED = auto()  # those with a row
    FAR_FACTORS = auto()
    FAR_FLAGS = auto()  # by page
    CONSTANTS = auto()  # by narrow label: the sum of its proofs that have no factor at the same point
    COEFFICIENTS = auto()  # by term
    # Moves.
    IS_SOURCE = auto()  # by label, a byte: whether its rows may be added to others
    LISTED = auto()  # [position, extension, block]: the labels whose moves are listed, and then those that have any
    LISTINGS = auto()  # [position, extension, label]: its first move, and that past its last
    SCRIPT = auto()  # the moves of the span at hand, each with its trigger's label in its upper half
    REACHES = auto()  # by position: how far any of its moves go
    MOVES = auto()
    MOVES_USED = auto()
    MOVES_ROOM = auto()
    # Cycles.
    IN_CYCLE = auto()  # by label, a byte
    CYCLES = auto()
    LOOP_ENDS = auto()
    MATRICES = auto()
    DOUBTS = auto()  # how many loops were too near to weight one
    # Estimates.
    COLUMNS = auto()  # by label: the offset of its scores, and a score to add, which is infinite if it has no estimate
    SCORES = auto()
    CONTEXT_STEP = auto()  # in bytes
    LEFT_CONTEXTS = auto()
    LEFT_SCORES = auto()
    LEFT_WIDTH = auto()
    RIGHT_CONTEXTS = auto()
    RIGHT_SCORES = auto()
    RIGHT_WIDTH = auto()
    # The beam.
    MARGIN = auto()  # a double: the beam's width, or how far a search goes past its goal
    CANDIDATES = auto()
    QUEUE = auto()
    QUEUE_MASK = auto()
    # The agenda.
    OFFERED = auto()  # beside the pool, the best score that each item has been offered
    MIRROR_ROWS = auto()
    OFFERS = auto()
    ENTRIES = auto()
    HEAP = auto()
    ENTRIES_USED = auto()
    ENTRIES_ROOM = auto()
    BUCKETS = auto()
    BUCKET = auto()
    IN_HEAP = auto()
    PUSHES = auto()
    POPS = auto()
