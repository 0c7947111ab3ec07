"""The arcs and tags that some items stand for, by the rules' `%arc` and `%tag` lines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

from deduce.errors import DeduceError
from deduce.forest.reader import Reader
from deduce.model.annotation import ROOT, Annotation, Arc, Tag
from deduce.rules.clauses import Item, Mark, WordColumn


class MarkReader:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._marks = reader, reader.system.plan.marks
        self.relations = {mark.relation for mark in self._marks}
        self._plain = cache(reader.plain)

    def of(self, item: Item) -> list[Arc | Tag]:
        """Says what an item stands for, if anything. In a lattice, a tag lies between two states."""
        return [found for mark in self._marks for found in self._found(mark, self._taken(mark, [item]))]

    def annotation(self, items: Sequence[Item], words: Sequence[str], places: Mapping[int, int] | None) -> Annotation:
        """Takes one derivation's items. For a lattice, `places` gives each state of its path a position."""
        arcs, tags = set[Any](), set[Any]()
        for mark in self._marks:
            taken = self._taken(mark, items)
            found = self._found(mark, taken)
            placed = found if places is None else [_placed(one, places) for one in found]
            if (odd := next(_outside(placed, mark.is_arc, len(words)), None)) is not None:
                raise DeduceError(_misplaced(self._reader.text(taken[odd]), found[odd], len(words)))
            (arcs if mark.is_arc else tags).update(placed)
        kinds = {mark.is_arc for mark in self._marks}
        return Annotation(
            tuple(words),
            tuple(sorted_arcs(arcs)) if True in kinds else None,
            tuple(sorted_tags(tags)) if False in kinds else None,
        )

    def _taken(self, mark: Mark, items: Sequence[Item]) -> list[Item]:
        taken = [item for item in items if item[0] == mark.relation]
        for column, constant in mark.required:
            code = self._reader.system.code(constant)
            taken = [item for item in taken if item[1 + column] == code]
        return taken

    def _found(self, mark: Mark, items: list[Item]) -> list[Any]:
        firsts = _word_ends(mark.first, items) if mark.first else [ROOT] * len(items)
        parts = [map(self._plain, map(itemgetter(1 + column), items)) for column in mark.label]
        labels = map(":".join, zip(*parts, strict=True)) if parts else [""] * len(items)
        triples = zip(firsts, _word_ends(mark.last, items), labels, strict=True)
        if mark.is_arc:
            return [Arc(first, last, label or None) for first, last, label in triples]
        name = self._reader.system.plan.relations[mark.relation].name.removesuffix("?")
        return [Tag(label or name, first - 1, last) for first, last, label in triples]


def sorted_arcs(arcs: Iterable[Arc]) -> list[Arc]:
    return sorted(arcs, key=lambda arc: (arc.dependent, arc.head, arc.label or ""))


def sorted_tags(tags: Iterable[Tag]) -> list[Tag]:
    return sorted(tags, key=attrgetter("start", "end", "label"))


def _word_ends(word: WordColumn, items: list[Item]) -> list[int]:
    place, to_end = 1 + word.column, int(word.is_start)
    return [item[place] + to_end for item in items]


def _placed(found: Arc | Tag, places: Mapping[int, int]) -> Arc | Tag:
    """Gives -1 for a state that is off the path."""
    if isinstance(found, Arc):
        return Arc(places.get(found.head, -1), places.get(found.dependent, -1), found.label)
    return Tag(found.label, places.get(found.start, -1), places.get(found.end, -1))


def _outside(found: list[Any], are_arcs: bool, length: int) -> Iterator[int]:
    """Yields the index of each that does not lie on the words."""
    if are_arcs:
        return (k for k, (head, word, _) in enumerate(found) if not (0 <= head <= length and 0 < word <= length))
    return (k for k, (_, start, end) in enumerate(found) if not 0 <= start <= end <= length)


def _misplaced(item: str, found: Arc | Tag, length: int) -> str:
    if isinstance(found, Arc):
        what = f"an arc from {found.head} to {found.dependent}, but the words are 1 to {length}"
        hint = "Head and Dependent name a word by its end, and HeadStart and DependentStart by its start"
        return f"by its %arc line, {item} is {what}; {hint}"
    what = f"a tag from position {found.start} to {found.end}, but the words lie from 0 to {length}"
    return f"by its %tag line, {item} is {what}; check which argument is its Start or its End"
