"""The reader of lattices that are given as Python data."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from deduce.errors import DeduceError
from deduce.lattice.graph import Arcs, WrittenArcs, WrittenGraph
from deduce.lattice.groups import Ints
from deduce.model.weights import log_of, read_weight
from deduce.support.files import composed

Probability = float | Decimal | Fraction
ArcData = tuple[Hashable, Hashable, str | None] | tuple[Hashable, Hashable, str | None, Probability]
FinalsData = Mapping[Any, Probability] | Iterable[Hashable]
Value = TypeVar("Value")


def read_data(arcs: Iterable[ArcData], finals: FinalsData | None, start: Hashable, name: str) -> WrittenGraph:
    if not isinstance(arcs, Iterable):
        raise DeduceError(f"{name}: the arcs must be a list of (from, to, word, probability)")

    def where(row: int) -> str:
        return f"{name}: arc {row + 1}"

    rows: list[Any] = list(arcs)
    for row, arc in enumerate(rows):
        if not isinstance(arc, (tuple, list)) or len(arc) not in (3, 4):
            raise DeduceError(f"{where(row)}: expected (from, to, word, probability), not {arc!r}")
        if arc[2] is not None and not (isinstance(arc[2], str) and arc[2]):
            raise DeduceError(f"{where(row)}: expected a word, or None for an empty arc, not {arc[2]!r}")
    states: dict[Hashable, int] = {}
    starts, ends = (
        _numbered([arc[0] for arc in rows], states, where),
        _numbered([arc[1] for arc in rows], states, where),
    )
    scores = _scores([arc[3] if len(arc) == 4 else 1 for arc in rows], where)
    words: dict[str | None, int] = {}
    labels = _numbered([arc[2] for arc in rows], words, where)
    if start is None and not rows:
        raise DeduceError(f"{name}: a lattice with no arcs needs start=")
    first = int(starts[0] if start is None else _numbered([start], states, lambda _: f"{name}: start")[0])
    if finals is None:
        # With no such state there is a cycle, and making every state final lets it be named.
        entered = {first, *ends.tolist()}
        final_scores = dict.fromkeys(entered.difference(starts.tolist()) or entered, 0.0)
    else:
        final_scores = _final_scores(finals, states, name)
    columns = Arcs.of([word and composed(word) for word in words], labels, starts, ends, np.array(scores, float))
    return WrittenGraph(first, WrittenArcs(columns, list(map(str, states)), lambda _: None), final_scores)


def _final_scores(finals: FinalsData, states: dict[Hashable, int], name: str) -> dict[int, float]:
    if isinstance(finals, str) or not isinstance(finals, Iterable):
        raise DeduceError(f"{name}: finals= must be a list of states, or a dict from states to probabilities")
    listed = list(finals)
    numbers = _numbered(listed, states, lambda _: f"{name}: finals").tolist()
    probabilities = list(finals.values()) if isinstance(finals, Mapping) else [1] * len(listed)
    return dict(zip(numbers, _scores(probabilities, lambda row: f"{name}: final state {listed[row]}"), strict=True))


def _numbered(values: Sequence[Value], numbers: dict[Value, int], where: Callable[[int], str]) -> Ints:
    """Gives each value its number, and enters those that have none yet."""
    found: list[int] = []
    try:
        for value in values:
            found.append(numbers.setdefault(value, len(numbers)))
    except TypeError:
        raise DeduceError(f"{where(len(found))}: a state must be hashable, and {value!r} is not") from None
    return np.array(found, int)


def _scores(probabilities: Sequence[object], where: Callable[[int], str]) -> list[float]:
    """Reads each different probability once, as it would be written."""
    texts = list(map(str, probabilities))
    scores = dict.fromkeys(texts, -math.inf)
    for text in scores:
        try:
            if weight := read_weight(text):
                scores[text] = log_of(weight)
        except ValueError as error:
            raise DeduceError(f"{where(texts.index(text))}: {error}") from None
    return [scores[text] for text in texts]
