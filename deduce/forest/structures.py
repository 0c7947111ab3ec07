"""From a derivation to all that it shows: a tree that has each word once and keeps its gaps, with arcs and tags."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import pairwise
from typing import Generic, TypeVar

from attrs import evolve

from deduce.forest.item_trees import ItemTrees, annotated_tree, items_decide_trees, words_of
from deduce.forest.marks import MarkReader
from deduce.forest.reader import Reader
from deduce.forest.trees import TreeBuilder
from deduce.model.annotation import Annotation
from deduce.model.flat_tree import Marks
from deduce.model.tree import PlacedWord, Tree
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.rules.inputs import WORD
from deduce.rules.plan import Plan
from deduce.support.graphs import in_preorder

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
        self._item_trees = ItemTrees(reader)
        self._trees = TreeBuilder(reader, children_of, node_of, token_of if reader.naming.is_in_order else placed)

    def tree(self, root: Step) -> Tree:
        if items_decide_trees(self._reader):
            return self._item_trees.tree(map(self._item_of, in_preorder(root, self._children_of)))
        if not self._plan.trees:
            return annotated_tree(self._annotation(root), Marks())
        tree = self._trees.tree(root)
        if not self._reader.naming.is_in_order:
            tree = _with_each_word_once(tree, self._plan, is_lattice=self._reader.sentence.lattice is not None)
        return evolve(tree, annotation=self._annotation(root)) if self._plan.marks else tree

    def _item_of(self, step: Step) -> Item:
        return self._reader.chart.item(self._node_of(step))

    def _annotation(self, root: Step) -> Annotation:
        reader, steps = self._reader, list(in_preorder(root, self._children_of))
        items = list(map(self._item_of, steps))
        if reader.sentence.lattice is None:
            return MarkReader(reader).annotation(items, words_of(reader.sentence), None)
        path = sorted((item[2:], k) for k, item in enumerate(items) if item[0] == WORD)
        places = {0: 0} | {state: n + side for n, (span, _) in enumerate(path) for side, state in enumerate(span)}
        return MarkReader(reader).annotation(items, [self._token_of(steps[k]) for _, k in path], places)


def may_have_gaps(plan: Plan) -> bool:
    return any(len(plan.relations[line.relation].positions) > 2 for line in plan.trees)


def _with_each_word_once(tree: Tree, plan: Plan, *, is_lattice: bool) -> Tree:
    """Keeps a word that the proof reads twice where it lies deepest, and words' positions only if branches cross."""
    deepest: dict[int, tuple[int, int]] = {}  # by position: the depth, and minus the place in the walk
    depth = 0
    for place, node in enumerate(tree.walk()):
        depth += -1 if node is None else isinstance(node, Tree)
        if isinstance(node, PlacedWord):
            deepest[node.position] = max((depth, -place), deepest.get(node.position, (0, 0)))
    kept = dict(sorted((-minus, position) for position, (_, minus) in deepest.items()))
    has_gaps = may_have_gaps(plan) and any(one > following for one, following in pairwise(kept.values()))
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
