"""A lattice's graph as it was written, and the same graph trimmed and put in order."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from deduce.errors import DeduceError, Diagnostic, Place, SourceError
from deduce.lattice.groups import Flags, Floats, Ints, Selection, grouped, numbering
from deduce.support.graphs import components

# Sums of scores must stay far inside the range in which a weight can be shown.
LARGEST_SCORE = 1e12
EMPTY = -1  # in place of a word's number

Finals = tuple[tuple[int, float], ...]


class Arc(NamedTuple):
    """An empty arc has no word. A score is the natural log of a weight."""

    start: int
    end: int
    word: str | None
    score: float


@frozen(eq=False)
class Arcs:
    """Arcs in columns. `words` are indexes in `vocabulary`, which is sorted and has only the words in use."""

    vocabulary: list[str]
    words: Ints
    starts: Ints
    ends: Ints
    scores: Floats

    @staticmethod
    def of(spellings: Sequence[str | None], labels: Ints, starts: Ints, ends: Ints, scores: Floats) -> "Arcs":
        """Each arc's label is the index of its word, or of None, among the spellings."""
        vocabulary, words = sorted_vocabulary(spellings, labels)
        return Arcs(vocabulary, words, starts.astype(np.int32), ends.astype(np.int32), scores + 0.0)  # no -0.0

    @staticmethod
    def from_rows(arcs: Sequence[Arc]) -> "Arcs":
        starts, ends = np.array([arc.start for arc in arcs], int), np.array([arc.end for arc in arcs], int)
        scores = np.array([arc.score for arc in arcs], float)
        return Arcs.of([arc.word for arc in arcs], np.arange(len(arcs)), starts, ends, scores)

    def __iter__(self) -> Iterator[Arc]:
        words = map([*self.vocabulary, None].__getitem__, self.words.tolist())
        return map(Arc, self.starts.tolist(), self.ends.tolist(), words, self.scores.tolist())

    def __getitem__(self, rows: Selection) -> "Arcs":
        return Arcs.of(
            [*self.vocabulary, None], self.words[rows], self.starts[rows], self.ends[rows], self.scores[rows]
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arcs) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[str | bytes, ...]:
        return *self.vocabulary, *(column.tobytes() for column in (self.words, self.starts, self.ends, self.scores))


def sorted_vocabulary(spellings: Sequence[str | None], labels: Ints) -> tuple[list[str], Ints]:
    """Sorts the words that some indexes pick among the spellings. Returns them, and the index of each word picked."""
    is_used = np.zeros(len(spellings), bool)
    is_used[labels] = True
    vocabulary = sorted({word: None for word, used in zip(spellings, is_used.tolist(), strict=True) if used and word})
    number: dict[str | None, int] = {word: index for index, word in enumerate(vocabulary)}
    return vocabulary, np.array([number.get(word, EMPTY) for word in spellings], np.int32)[labels]


@frozen
class WrittenArcs:
    """Arcs as they were written, between states that are numbered in any order.

    `names` has the user's name for each state. `place_of` finds an arc, for a message.
    """

    columns: Arcs
    names: list[str]
    place_of: Callable[[int], Place | None]

    @property
    def states(self) -> int:
        return len(self.names)


@frozen
class WrittenGraph:
    """`place` is where the start state is given. `notes` tell how doubtful text was read."""

    start: int
    arcs: WrittenArcs
    finals: Mapping[int, float]
    place: Place | None = None
    notes: Sequence[str] = ()


def in_order(graph: WrittenGraph, name: str) -> tuple[Arcs, Finals, tuple[str, ...]]:
    """Keeps the states that lie on complete paths, and numbers them from 0 so that every arc goes forward.

    Returns their arcs, those that are final, and the user's name for each.
    """
    written, arcs = graph.arcs, graph.arcs.columns
    finals = {state: score for state, score in graph.finals.items() if score > -math.inf}
    possible = (arcs.scores > -math.inf).nonzero()[0]
    rows, order = possible, _forward_order(written, possible)
    if order is None or _has_loose_ends(written, rows, graph.start, list(finals)):
        is_useful = _reached([graph.start], arcs.starts[rows], arcs.ends[rows], written.states)
        is_useful &= _reached(finals, arcs.ends[rows], arcs.starts[rows], written.states)
        if not is_useful.any():
            cause = f"no path leads from the start state {written.names[graph.start]} to a final state"
            hint = "an arc of probability 0 counts as no arc" if len(possible) < len(arcs.scores) else ""
            raise _refusal(name, graph.place, cause if finals else "the lattice has no final state", hint)
        rows = rows[is_useful[arcs.starts[rows]] & is_useful[arcs.ends[rows]]]
        if (order := _forward_order(written, rows)) is None:
            raise cycle_error(written, rows, name)
    kept = order if len(rows) else np.array([graph.start])
    number = numbering(kept, written.states)
    arcs = evolve(arcs, starts=number[arcs.starts], ends=number[arcs.ends])
    numbered = zip(number[list(finals)].tolist(), finals.values(), strict=True)
    return (
        arcs[rows[grouped(arcs.starts[rows], arcs.ends[rows]).order]],
        tuple(sorted((state, score) for state, score in numbered if state >= 0)),
        tuple(map(written.names.__getitem__, kept.tolist())),
    )


def cycle_error(written: WrittenArcs, rows: Ints, name: str) -> DeduceError:
    """Names one of these arcs that lies on a cycle. There must be one."""
    starts, ends = written.columns.starts[rows], written.columns.ends[rows]
    after = _successors(starts, ends, written.states)
    component = np.zeros(written.states, int)
    for number, states in enumerate(components(range(written.states), after.__getitem__)):
        component[states] = number
    # The last, because the arc that closes a cycle is usually written after the others.
    last = (component[starts] == component[ends]).nonzero()[0][-1]
    start, end = written.names[starts[last]], written.names[ends[last]]
    cause = f"the lattice is cyclic: the arc from state {start} to state {end} lies on a cycle"
    return _refusal(name, written.place_of(rows[last]), cause, "remove an arc of the cycle, or unroll it")


def _forward_order(written: WrittenArcs, rows: Ints) -> Ints | None:
    """The states of these arcs, each before all that it leads to, or None if there is a cycle."""
    starts, ends = written.columns.starts[rows], written.columns.ends[rows]
    roots = starts[np.sort(grouped(starts).leaders)].tolist()
    order = _depth_first(roots, _successors(starts, ends, written.states))[::-1]
    number = numbering(order, written.states)
    return order if (number[starts] < number[ends]).all() else None


def _has_loose_ends(written: WrittenArcs, rows: Ints, start: int, finals: list[int]) -> bool:
    """Tells whether some state is on no complete path, where these arcs have no cycle."""
    is_entered, is_left = np.zeros((2, written.states), bool)
    is_entered[written.columns.ends[rows]] = is_entered[start] = True
    is_left[written.columns.starts[rows]] = is_left[finals] = True
    return not (is_entered & is_left).all()


def _reached(roots: Iterable[int], starts: Ints, ends: Ints, states: int) -> Flags:
    is_reached = np.zeros(states, bool)
    is_reached[_depth_first(roots, _successors(starts, ends, states))] = True
    return is_reached


def _successors(starts: Ints, ends: Ints, states: int) -> list[tuple[int, ...]]:
    following = tuple(ends[starts.argsort(kind="stable")].tolist())
    stops = np.bincount(starts, minlength=states).cumsum().tolist()
    return [following[first:stop] for first, stop in pairwise([0, *stops])]


def _depth_first(roots: Iterable[int], after: Sequence[Sequence[int]]) -> Ints:
    """Lists the states that the roots reach, in the order in which a depth-first search finishes them."""
    is_new = [True] * len(after)
    finished: list[int] = []
    path: list[int] = []
    waiting: list[Iterator[int]] = []  # the successors still to be tried, on leaving each state of the path
    successors = iter(roots)
    while True:
        for state in successors:
            if is_new[state]:
                is_new[state] = False
                path.append(state)
                waiting.append(successors)
                successors = iter(after[state])
                break
        else:
            if not path:
                return np.array(finished, np.intp)
            finished.append(path.pop())
            successors = waiting.pop()


def _refusal(name: str, place: Place | None, cause: str, hint: str) -> DeduceError:
    if place:
        return SourceError(Diagnostic(place, cause, hint))
    return DeduceError(f"{name}: {cause}; {hint}" if hint else f"{name}: {cause}")
