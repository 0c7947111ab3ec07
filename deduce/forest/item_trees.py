"""Trees that a derivation's items alone decide: those of arcs and tags, and of spans over an input with no words."""

from array import array
from collections.abc import Iterable, Sequence
from operator import itemgetter

from deduce.forest.marks import MarkReader
from deduce.forest.reader import Reader
from deduce.model.annotation import ROOT, Annotation
from deduce.model.flat_tree import CLOSE, LEAF, FlatTree, Leaves, Marks
from deduce.model.tree import Making, PlacedWord, Tree
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL
from deduce.rules.plan import Plan
from deduce.rules.syntax import GOAL
from deduce.support.lazy import lazy


def shown_in(plan: Plan) -> set[int]:
    """Gives the relations that have a `%tree`, `%arc` or `%tag` line."""
    return {line.relation for line in plan.trees} | {mark.relation for mark in plan.marks}


def nests_by_spans(system: System) -> bool:
    """Says whether the rules read no words, and their nodes are stretches of one sequence with no gaps."""
    relations = system.plan.relations
    may_have_gaps = any(len(relations[line.relation].positions) > 3 for line in system.plan.trees)
    return not system.reads_words and relations[FINAL].arity == 1 and not may_have_gaps


def items_decide_trees(reader: Reader) -> bool:
    if not reader.system.plan.trees:
        return reader.sentence.lattice is None
    return reader.sentence.arrays is not None and nests_by_spans(reader.system)


class ItemTrees:
    """It reads the reader's chart only for the parts of terms."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._plan = reader, reader.system.plan

    def tree(self, items: Iterable[Item]) -> Tree:
        """Each item must come before its parts. One may be padded with zeros."""
        distinct = list(dict.fromkeys(items))
        annotation = self._marks.annotation(distinct, self._leaves.words, None) if self._plan.marks else None
        if annotation is not None and not self._plan.trees:
            return annotated_tree(annotation, self._labels)
        tree = _over_words(self._spans(distinct), self._leaves, self._labels)
        object.__setattr__(tree, "annotation", annotation)
        return tree

    @lazy
    def _marks(self) -> MarkReader:
        return MarkReader(self._reader)

    @lazy
    def _leaves(self) -> Leaves:
        return Leaves(words_of(self._reader.sentence))

    @lazy
    def _labels(self) -> Marks:
        return Marks()

    def _spans(self, items: list[Item]) -> list[tuple[int, int, str]]:
        """Lists the nodes, the outer first. In one span, facts lie under the items that are proved."""
        found, name_of, whole = [], self._reader.name, (0, self._reader.sentence.length)
        for number in {line.relation for line in self._plan.trees}:
            relation, is_derived = self._plan.relations[number], number in self._plan.dynamic.derived
            label_of = itemgetter(0, *(1 + column for column in relation.labels)) if relation.labels else None
            places = [1 + column for column in relation.positions]
            positions_of = itemgetter(*places, places[0]) if places else None
            for order, item in enumerate(items):
                if item[0] == number and (name := name_of(label_of(item) if label_of else item[:1])) is not None:
                    positions = positions_of(item) if positions_of else whole
                    found.append((min(positions), -max(positions), (-1, order) if is_derived else item, name))
        return [(start, -minus_end, name) for start, minus_end, _, name in sorted(found)]


def words_of(sentence: Sentence) -> list[str]:
    """Numbers stand for the words of an input that is only a length."""
    assert isinstance(sentence.source, Sequence)
    return list(sentence.source) or list(map(str, range(1, sentence.length + 1)))


def _over_words(spans: Iterable[tuple[int, int, str]], leaves: Leaves, marks: Marks) -> Tree:
    """Nests nodes by their spans, with each word under the last that covers it. Outer nodes must come first."""
    sequence, ends, taken, roots, length = array("i"), list[int](), 0, 0, len(leaves.words)
    for start, end, name in (*spans, (length, None, None)):
        while ends and (end is None or ends[-1] < end or ends[-1] <= start):
            if (last := min(ends.pop(), length)) > taken:
                sequence.extend([LEAF] * (last - taken))
                taken = last
            sequence.append(CLOSE)
        if (last := min(start, length)) > taken:
            sequence.extend([LEAF] * (last - taken))
            taken, roots = last, roots if ends else 2
        if end is not None and name is not None:
            roots += not ends
            sequence.append(marks.of(name, name))
            ends.append(end)
    return FlatTree.of(sequence.tobytes(), marks, leaves, _by_no_rule, None if roots == 1 else GOAL)


def _by_no_rule(number: int) -> Making:
    return Making()


def annotated_tree(annotation: Annotation, marks: Marks) -> Tree:
    """Gives each word that has a head or a tag a node, over itself and its dependents."""
    words, count = annotation.words, len(annotation.words)
    heads = annotation.heads or [None] * count
    labels, tags = (own or [None] * count for own in (annotation.arc_labels, annotation.tags))
    dependents = _dependents(heads)
    openings = [0]  # by a word's number: the mark of its node, or 0 if it has none
    for head, label, tag, below in zip(heads, labels, tags, dependents[1:], strict=True):
        name = f"{label}:{tag}" if label and tag else label or tag or ("dep" if head else "root")
        openings.append(marks.of(name, name) if head is not None or tag or below else 0)

    sequence, order = array("i"), list[int]()
    pending = dependents[ROOT][::-1]  # a word's number for its node, minus that for the word itself, and 0 for an end
    while pending:
        if not (number := pending.pop()):
            sequence.append(CLOSE)
        elif number < 0 or not openings[number]:
            sequence.append(LEAF)
            order.append(abs(number) - 1)
        else:
            sequence.append(openings[number])
            pending.append(0)
            pending += (
                sorted([-number, *dependents[number]], key=abs, reverse=True) if dependents[number] else [-number]
            )

    has_gaps = order != list(range(count))
    leaves = Leaves([PlacedWord(words[k], k) for k in order] if has_gaps else list(map(str, words)))
    has_one_root = len(dependents[ROOT]) == 1 and openings[dependents[ROOT][0]]
    tree = FlatTree.of(sequence.tobytes(), marks, leaves, _by_no_rule, None if has_one_root else GOAL)
    object.__setattr__(tree, "annotation", annotation)
    return tree


def _dependents(heads: Sequence[int | None]) -> list[list[int]]:
    """Lists those of the root and of each word. A cycle of arcs has no brackets, so then all are the root's."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for number, head in enumerate(heads, 1):
        dependents[head or ROOT].append(number)
    reached = list(dependents[ROOT])
    for number in reached:
        reached += dependents[number]
    return dependents if len(reached) == len(heads) else [list(range(1, len(heads) + 1)), *([] for _ in heads)]
