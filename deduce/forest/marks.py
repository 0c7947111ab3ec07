"""The arcs and tags that a chart's items stand for, by the rules' `%arc` and `%tag` lines."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from deduce.errors import DeduceError
from deduce.forest.reader import Reader
from deduce.model.annotation import ROOT, Annotation, Arc, Tag
from deduce.provers.common.chart import Node
from deduce.provers.common.sentence import Sentence
from deduce.rules.clauses import Item


class MarkReader:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._marks = reader, reader.system.plan.marks
        self.relations = {mark.relation for mark in self._marks}
        self._plain = cache(reader.plain)
        self._required = [[(1 + c, reader.system.code(value)) for c, value in mark.required] for mark in self._marks]

    def of(self, node: Node) -> Iterator[Arc | Tag]:
        """What a node stands for, if anything. In a lattice, a tag lies between two states."""
        item = self._reader.chart.item(node)
        for mark, required in zip(self._marks, self._required, strict=True):
            if mark.relation == item[0] and (not required or all(item[place] == code for place, code in required)):
                label = ":".join([self._plain(item[1 + column]) for column in mark.label])
                first = item[1 + mark.first.column] + mark.first.is_start if mark.first else ROOT
                last = item[1 + mark.last.column] + mark.last.is_start
                yield (
                    Arc(first, last, label or None) if mark.is_arc else Tag(label or self._name(item), first - 1, last)
                )

    def _name(self, item: Item) -> str:
        return self._reader.system.plan.relations[item[0]].name.removesuffix("?")

    def annotation(self, nodes: Sequence[Node], token_of: Callable[[int], str]) -> Annotation:
        """For the nodes of one derivation. `token_of` gives the token of a word among them, by its index."""
        reader, sentence = self._reader, self._reader.sentence
        if sentence.lattice is not None:
            path = sorted((reader.span(node), k) for k, node in enumerate(nodes) if reader.is_word(node))
            words = [token_of(k) for _, k in path]
            places = {0: 0} | {state: n + side for n, (span, _) in enumerate(path) for side, state in enumerate(span)}
        else:
            words = words_of(sentence)
            places = {position: position for position in range(len(words) + 1)}
        arcs, tags = set[Arc](), set[Tag]()
        for node in nodes:
            for found in self.of(node):
                if isinstance(found, Arc) and found.head in places and places.get(found.dependent):
                    arcs.add(Arc(places[found.head], places[found.dependent], found.label))
                elif isinstance(found, Tag) and found.start in places and found.start <= found.end in places:
                    tags.add(Tag(found.label, places[found.start], places[found.end]))
                else:
                    raise DeduceError(_misplaced(reader.text(reader.chart.item(node)), found, len(words)))
        kinds = {mark.is_arc for mark in self._marks}
        return Annotation(
            tuple(words),
            tuple(sorted(arcs, key=arc_order)) if True in kinds else None,
            tuple(sorted(tags, key=tag_order)) if False in kinds else None,
        )


def words_of(sentence: Sentence) -> list[str]:
    """Numbers stand for the words of an input that is only a length."""
    assert isinstance(sentence.source, Sequence)
    return list(sentence.source) or [str(number + 1) for number in range(sentence.length)]


def arc_order(arc: Arc) -> tuple[int, int, str]:
    return arc.dependent, arc.head, arc.label or ""


def tag_order(tag: Tag) -> tuple[int, int, str]:
    return tag.start, tag.end, tag.label


def _misplaced(item: str, found: Arc | Tag, length: int) -> str:
    if isinstance(found, Arc):
        what = f"an arc from {found.head} to {found.dependent}, but the words are 1 to {length}"
        hint = "Head and Dependent name a word by its end, and HeadStart and DependentStart by its start"
        return f"by its %arc line, {item} is {what}; {hint}"
    what = f"a tag from position {found.start} to {found.end}, but the words lie from 0 to {length}"
    return f"by its %tag line, {item} is {what}; check which argument is its Start or its End"
