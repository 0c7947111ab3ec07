"""From a derivation to all that it shows: a tree that has each word once and keeps its gaps, with arcs and tags."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Generic, TypeVar

from attrs import evolve

from deduce.forest.marks import MarkReader, words_of
from deduce.forest.reader import Reader
from deduce.forest.trees import TreeBuilder
from deduce.model.annotation import ROOT, Annotation
from deduce.model.flat_tree import CLOSE, LEAF, FlatTree, Leaves, Marks
from deduce.model.tree import Making, PlacedWord, Tree
from deduce.provers.common.chart import Node
from deduce.provers.common.system import System
from deduce.rules.inputs import FINAL
from deduce.rules.syntax import GOAL
from deduce.support.graphs import components, reachable

Step = TypeVar("Step", bound=Hashable)


class StructureBuilder(Generic[Step]):
    """Takes what a TreeBuilder takes, and adds nothing to its work where the rules only bracket the words."""

    def __init__(
        self,
        reader: Reader,
        children_of: Callable[[Step], Sequence[Step]],
        node_of: Callable[[Step], Node] | None = None,
        token_of: Callable[[Step], str] | None = None,
    ) -> None:
        self._reader, self._plan = reader, reader.system.plan
        # No function here holds this object, so that the chart's memory is free as soon as this is.
        node: Callable[[Step], Node] = node_of or (lambda step: step)
        token: Callable[[Step], str] = token_of or (lambda step: reader.word(node(step)))
        if self._plan.marks:  # the derivation is walked twice, and a sample's steps are drawn as they are asked for
            children_of = cache(children_of)
            token_of = token = cache(token)

        def placed(step: Step) -> str:
            return PlacedWord(token(step), reader.span(node(step))[0])

        self._children_of, self._node_of, self._token_of = children_of, node, token
        self._trees = TreeBuilder(reader, children_of, node_of, token_of if reader.naming.is_in_order else placed)

    def tree(self, root: Step) -> Tree:
        if not self._plan.trees:
            return annotated_tree(self._annotation(root))
        if nests_by_spans(self._reader.system) and self._reader.sentence.arrays:
            tree = over_words(self._spans(root), words_of(self._reader.sentence), Marks())
            return evolve(tree, annotation=self._annotation(root)) if self._plan.marks else tree
        tree = self._trees.tree(root)
        if not self._reader.naming.is_in_order:
            may_have_gaps = any(len(self._plan.relations[line.relation].positions) > 2 for line in self._plan.trees)
            tree = _with_each_word_once(tree, may_have_gaps, is_lattice=self._reader.sentence.lattice is not None)
        return evolve(tree, annotation=self._annotation(root)) if self._plan.marks else tree

    def _spans(self, root: Step) -> list[tuple[int, int, str]]:
        """Lists the derivation's nodes as `over_words` takes them. In one span, facts lie under items."""
        reader, found = self._reader, []
        for place, (step,) in enumerate(components([root], self._children_of)):
            node = self._node_of(step)
            if (name := reader.name(reader.chart.label(node))) is not None:
                (start, end), item = reader.span(node), reader.chart.item(node)
                depth = (-1, -place) if item[0] in self._plan.dynamic.derived else item
                found.append((start, -end, depth, name))
        return [(start, -minus_end, name) for start, minus_end, _, name in sorted(found)]

    def _annotation(self, root: Step) -> Annotation:
        steps = list(reachable([root], self._children_of))
        return MarkReader(self._reader).annotation(list(map(self._node_of, steps)), lambda k: self._token_of(steps[k]))


def nests_by_spans(system: System) -> bool:
    """Says whether the rules read no words, and their nodes are stretches of one sequence with no gaps."""
    relations = system.plan.relations
    may_have_gaps = any(len(relations[line.relation].positions) > 3 for line in system.plan.trees)
    return not system.reads_words and relations[FINAL].arity == 1 and not may_have_gaps


def over_words(spans: Iterable[tuple[int, int, str]], words: Sequence[str], marks: Marks) -> Tree:
    """Nests nodes by their spans, with each word under the last that covers it. Outer nodes must come first."""
    sequence, ends, taken, roots, length = array("i"), list[int](), 0, 0, len(words)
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
    return FlatTree.of(sequence.tobytes(), marks, Leaves(list(words)), _by_no_rule, None if roots == 1 else GOAL)


def _by_no_rule(number: int) -> Making:
    return Making()


def _with_each_word_once(tree: Tree, may_have_gaps: bool, *, is_lattice: bool) -> Tree:
    """Keeps a word that the proof reads twice where it lies deepest, and words' positions only if branches cross."""
    deepest: dict[int, tuple[int, int]] = {}  # by position: the depth, and minus the place in the walk
    depth = 0
    for place, node in enumerate(tree.walk()):
        depth += -1 if node is None else isinstance(node, Tree)
        if isinstance(node, PlacedWord):
            deepest[node.position] = max((depth, -place), deepest.get(node.position, (0, 0)))
    kept = dict(sorted((-minus, position) for position, (_, minus) in deepest.items()))
    has_gaps = may_have_gaps and any(one > following for one, following in pairwise(kept.values()))
    numbers = {position: number if is_lattice else position for number, position in enumerate(sorted(deepest))}
    open_nodes: list[Tree] = []
    children: list[list[Tree | str]] = [[]]
    for place, node in enumerate(tree.walk()):
        if isinstance(node, Tree):
            open_nodes.append(node)
            children.append([])
        elif node is None:
            old = open_nodes.pop()
            closed = Tree(old.label, tuple(children.pop()), None, old.origin)
            children[-1].append(closed)
        elif not isinstance(node, PlacedWord):
            children[-1].append(node)
        elif place in kept:
            children[-1].append(PlacedWord(node, numbers[node.position]) if has_gaps else str(node))
    root = children[0][0]
    assert isinstance(root, Tree)
    return root


def annotated_tree(annotation: Annotation) -> Tree:
    """Gives each word that has a head or a tag a node, over itself and its dependents."""
    words, count = annotation.words, len(annotation.words)
    heads, labels, tags = (own or [None] * count for own in (annotation.heads, annotation.arc_labels, annotation.tags))
    dependents: list[list[int]] = [[] for _ in range(count + 1)]
    for number, head in enumerate(heads, 1):
        dependents[int(head or ROOT)].append(number)
    downwards = list(dependents[ROOT])
    for number in downwards:
        downwards += dependents[number]
    if len(downwards) < count:  # a cycle of arcs has no brackets
        dependents = [downwards := list(range(1, count + 1)), *([] for _ in words)]
    has_gaps, nodes = _has_gaps(dependents, downwards), dict[int, Tree | str]()
    for number in reversed(downwards):
        k, below = number - 1, dependents[number]
        nodes[number] = PlacedWord(words[k], k) if has_gaps else str(words[k])
        if heads[k] is not None or tags[k] or below:
            label = ":".join([str(part) for part in (labels[k], tags[k]) if part]) or ("dep" if heads[k] else "root")
            nodes[number] = Tree(label, tuple(map(nodes.__getitem__, sorted([number, *below]))))
    top = tuple(map(nodes.__getitem__, dependents[ROOT]))
    root = top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(GOAL, top)
    return Tree(root.label, root.children, annotation)


def _has_gaps(dependents: list[list[int]], downwards: list[int]) -> bool:
    """Says whether some word, with all those below it, is not one stretch of the input."""
    firsts, lasts, sizes = list(range(len(dependents))), list(range(len(dependents))), [1] * len(dependents)
    for number in reversed(downwards):
        for below in dependents[number]:
            firsts[number], lasts[number] = min(firsts[number], firsts[below]), max(lasts[number], lasts[below])
            sizes[number] += sizes[below]
        if lasts[number] - firsts[number] >= sizes[number]:
            return True
    return False
