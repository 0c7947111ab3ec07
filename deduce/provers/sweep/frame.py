"""What a kernel is told: two blocks of integers.

The *fixed* block has what follows from the shapes of the inputs, and serves many calls. Its slots are named as the
kernel is written. The *call* block has what is new at each call, such as addresses.
"""

from collections.abc import Hashable
from enum import Enum, IntEnum, auto

Slot = tuple[Hashable, ...]


class Fixed(Enum):
    SIZE = "a size, by its name"
    ORIGIN = "where a table's entry at all zeros would be"
    STRIDE = "of a table, along an axis"
    STEP = "of an array of some kind, along an axis"
    LIST = "the address of one part of a list, in the order of a key"


class ListPart(IntEnum):
    ROWS = 0  # each entry's indexes, and then its number
    FIRSTS = auto()  # where the rows with each key begin, from the key 0
    WEIGHTS = auto()  # one for each row


class Kind(IntEnum):
    """The arrays that go with each input."""

    GIVEN = 0  # the user's own
    DIRECTION = auto()  # in which a derivative is taken
    USES = auto()  # of each entry, which the kernel writes


# The axis that comes before an array's own.
BATCH = -1


class Call(IntEnum):
    """The places in the call block. After them come the addresses of each kind of array, for each input."""

    MEMORY = 0  # the address of the tables
    INPUTS = auto()  # the address of a row for each input: its number in the batch, and two lengths
    COUNT = auto()  # of those rows
    RESULTS = auto()  # the address of a row for each number in the batch
    PARAMETER = auto()  # of the arithmetic
    SEED = auto()
    DRAWS = auto()  # how many proofs to follow for each input
    QUESTION = auto()  # for the sweep, the number of a table to list, counted from 1; or 0 to sweep
    GIVEN = auto()  # the address of the question's given values, or of the list of what draws use
    ROWS = auto()  # the address of the rows that answer it, or of the stack for a draw
    VALUES = auto()  # the address of those rows' weights; or of a log weight for each input's uses, if they have any
    ROOM = auto()  # how many rows there is room for
    BOUNDS = auto()  # the address of two doubles, for the listing of proofs
    FIRST = auto()  # the first row of inputs to sweep. What all inputs share is worked out only with row 0
    LANE = auto()  # how far past that is the input whose proofs are listed
    STATE = auto()  # the address of that of a sweep in rows


INPUT_ROW = 3
# A row of results has the parts of the goal's value, and then a flag.
MET_DOUBTFUL_CYCLE, RESULT_ROW = 3, 4


class Status(IntEnum):
    """What a kernel returns, unless that is a number of rows."""

    DONE = 0
    FLAGGED = -1  # done, but an entry was NaN or +inf, or a cycle was too near to weight one
    NO_ROOM = -2
    PAUSED = -3  # the same call will go on
