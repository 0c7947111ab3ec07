"""A lattice as the provers need it: no empty arcs, and one arc for each word between two positions.

Each run of empty arcs is joined to the word or the ending after it, so every path is still counted once. What is
multiplied and summed does not depend on the semiring, so it is found once, as a circuit.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from deduce.lattice.graph import EMPTY, Arcs, Finals
from deduce.lattice.groups import Floats, Ints, Selection, changes, grouped, numbering, spread
from deduce.lattice.sums import ONE, Circuit, SumOfRuns, sum_of_runs
from deduce.semirings import VITERBI, Semiring
from deduce.support import clock, limits

_WORK = "removing the lattice's empty arcs"
_BYTES_FOR_AN_ARC, _BYTES_FOR_A_TERM = 700, 64


class FinalFact(NamedTuple):
    position: int
    score: float
    value: Any


@frozen(eq=False)
class LatticeFacts:
    """Positions run from 0, the start, to `length`. Each is on a complete path, and every arc goes forward.

    A row of the columns stands for one or more stretches of path: its score is the best one's, and its value their sum.
    Rows are sorted by start, end and word, with no two alike in those three. Those columns are int32, and `words` are
    indexes in `vocabulary`, which is sorted and has only those in use.
    `values` is an array under Viterbi, inside and the tropical semirings. `has_choices` tells whether some arc or
    final stands for several stretches of path. Callers share the columns and the vocabulary, and must not change them.
    """

    length: int
    vocabulary: list[str]
    words: Ints
    starts: Ints
    ends: Ints
    scores: Floats
    values: Floats | list[Any]
    finals: list[FinalFact]
    has_choices: bool


class _Exits(NamedTuple):
    """Arcs whose weights are slots of a circuit. A final state has one, with a word of its own, to a last state."""

    words: Ints
    starts: Ints
    ends: Ints
    slots: Ints

    def rows(self, chosen: Selection) -> "_Exits":
        return _Exits(*(column[chosen] for column in self))


class _Size(NamedTuple):
    """What removing the empty arcs has come to. `joined` counts the ways from a position to a word."""

    length: int
    given: int
    joined: int
    terms: int

    def check(self) -> None:
        clock.check()
        allowed = limits.in_force()
        allowed.check_words(self.length)
        # A run of n words that may each be skipped makes n²/2 arcs.
        allowed.check_items(self.joined - self.given, _WORK)
        allowed.check_bytes(max(self.joined * _BYTES_FOR_AN_ARC, self.terms * _BYTES_FOR_A_TERM), _WORK)


class FactPlan:
    """All of a lattice's facts that does not depend on the semiring. `states` has the state at each position."""

    def __init__(self, arcs: Arcs, finals: Finals) -> None:
        self._vocabulary = arcs.vocabulary
        self._circuit = Circuit(np.append(arcs.scores, [score for _, score in finals]))
        ending, last = len(arcs.vocabulary), finals[-1][0] + 1 if finals else 1
        exits = _Exits(
            np.append(arcs.words, np.full(len(finals), ending)),
            np.append(arcs.starts, np.array([state for state, _ in finals], int)),
            np.append(arcs.ends, np.full(len(finals), last)),
            self._circuit.inputs,
        )
        closure = _Closure(_stepped_over(exits, last + 1, self._circuit), last + 1, self._circuit)
        joined = closure.joined()
        is_ending = joined.words == ending
        self._size = closure.size
        self.states = closure.positions[:-1]
        self._finals = joined.rows(is_ending)
        rows = joined.rows(~is_ending)
        self._slots = rows.slots
        self._columns = [_shared(column.astype(np.int32)) for column in (rows.words, rows.starts, rows.ends)]
        self._floats: dict[SumOfRuns, tuple[Floats, list[float]]] = {}

    def facts(self, semiring: Semiring[Any]) -> LatticeFacts:
        self._size.check()  # the limits in force may be lower than those under which it was made
        scores, final_scores = self._values(VITERBI)
        values, final_values = self._values(semiring)
        finals = list(map(FinalFact, self._finals.starts.tolist(), final_scores, final_values))
        words, starts, ends = self._columns
        has_choices = self._circuit.has_sums
        return LatticeFacts(
            self._size.length, self._vocabulary, words, starts, ends, scores, values, finals, has_choices
        )

    def values_on_demand(self, semiring: Semiring[Any]) -> Callable[[int], Any]:
        """Gives the function from a fact's row to its value. The finals' rows follow those of the arcs."""
        slots, value_in = np.append(self._slots, self._finals.slots), self._circuit.on_demand(semiring)
        return lambda row: value_in(slots.item(row))

    def _values(self, semiring: Semiring[Any]) -> tuple[Any, list[Any]]:
        """The values of the arcs and of the finals. Those that are floats are kept."""
        plus = sum_of_runs(semiring)
        if plus in self._floats:
            return self._floats[plus]
        values = self._circuit.values(semiring)
        of_arcs, of_finals = values[self._slots], values[self._finals.slots].tolist()
        if plus is None:
            return of_arcs.tolist(), of_finals
        return self._floats.setdefault(plus, (_shared(of_arcs), of_finals))


def _shared(column: Any) -> Any:
    column.flags.writeable = False
    return column


def _stepped_over(exits: _Exits, states: int, circuit: Circuit) -> _Exits:
    """Steps over each state whose only way on is an empty arc. That saves a position, and walking a chain twice."""
    is_only = (exits.words == EMPTY) & (np.bincount(exits.starts)[exits.starts] == 1)
    onward = np.full(states, -1)
    onward[exits.starts[is_only]] = is_only.nonzero()[0]
    ends, slots = exits.ends.copy(), exits.slots.copy()
    # The arcs of a chain step on too, so each round halves it.
    while len(rows := (onward[ends] >= 0).nonzero()[0]):
        clock.check()
        following = onward[ends[rows]]
        slots[rows], ends[rows] = circuit.add(slots[rows], slots[following]), ends[following]
    return exits._replace(ends=ends, slots=slots).rows(~is_only | (exits.starts == 0))


class _Closure:
    """For each state, the positions from which empty arcs lead to it, each with a slot for the sum of the ways.

    The positions are the start, and each state at which a word ends. A state's slots lie together.
    """

    def __init__(self, exits: _Exits, states: int, circuit: Circuit) -> None:
        self._circuit = circuit
        self._empty, self._spoken = exits.rows(exits.words == EMPTY), exits.rows(exits.words != EMPTY)
        is_position = np.bincount(self._spoken.ends, minlength=states) > 0
        is_position[[0, -1]] = True  # the last state is numbered like a position, but no fact has it
        self.positions = is_position.nonzero()[0]
        self._position = numbering(self.positions, states)
        self._first_slot, self._slots = np.zeros((2, states), int)
        self._origin = np.zeros(0, int)  # the position, by slot
        self._words_leaving = np.bincount(self._spoken.starts[self._spoken.ends < states - 1], minlength=states)
        joined = int(self._words_leaving[is_position].sum())
        self.size = _Size(int(is_position.sum()) - 2, len(exits.words), joined, circuit.terms)

    def joined(self) -> _Exits:
        """The words and endings between positions, sorted, with the empty arcs before them taken in."""
        for level in self._levels():
            self._enter(level)
        arcs = self._spoken
        rows, origins, before = self._ways_to(arcs.starts)
        words, ends = arcs.words[rows], self._position[arcs.ends[rows]]
        groups = grouped(origins, ends, words)
        leaders = groups.leaders
        slots = self._circuit.add(before, arcs.slots[rows], groups)
        return _Exits(words[leaders], origins[leaders], ends[leaders], slots)

    def _levels(self) -> Iterator[_Exits]:
        """Groups the empty arcs by the longest run of them that reaches their end, so that sums are whole when used."""
        depth = [0] * len(self._position)
        for start, end in zip(self._empty.starts.tolist(), self._empty.ends.tolist(), strict=True):
            if depth[end] <= depth[start]:
                depth[end] = depth[start] + 1
        order, firsts = grouped(np.array(depth)[self._empty.ends])
        return map(self._empty.rows, np.split(order, firsts)[1:])

    def _enter(self, arcs: _Exits) -> None:
        """Sums the ways into some states, given all the empty arcs that enter them."""
        rows, origins, before = self._ways_to(arcs.starts)
        groups = grouped(arcs.ends[rows], origins)
        leaders = groups.leaders
        slots, states = self._circuit.add(before, arcs.slots[rows], groups), arcs.ends[rows[leaders]]
        if len(self._origin) < self._circuit.slots:
            self._origin = np.append(self._origin, np.zeros(self._circuit.slots, int))
        self._origin[slots] = origins[leaders]
        firsts = changes(states)
        self._first_slot[states[firsts]] = slots[firsts]
        np.add.at(self._slots, states, 1)
        self.size = self.size._replace(joined=self.size.joined + int(self._words_leaving[states].sum()))

    def _ways_to(self, states: Ints) -> tuple[Ints, Ints, Ints]:
        """Lists each position that is one of these states or leads to one: the state's index, the position, a slot."""
        own, counts = (self._position[states] >= 0).nonzero()[0], self._slots[states]
        self.size = self.size._replace(terms=self._circuit.terms + len(own) + int(counts.sum()))
        self.size.check()
        rows, slots = spread(self._first_slot[states], counts)
        origins = np.concatenate([self._position[states[own]], self._origin[slots]])
        return np.concatenate([own, rows]), origins, np.concatenate([np.full(len(own), ONE), slots])
