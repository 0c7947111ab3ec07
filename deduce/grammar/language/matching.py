"""Matches a given tree against the written rules: every way in which each node can be read, from the words upwards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from deduce.errors import LimitError
from deduce.grammar.language.operators import ways_of
from deduce.grammar.language.syntax import Category, Group, Item, WrittenGrammar, WrittenRule
from deduce.grammar.language.unification import (
    NO_FEATURES,
    Clash,
    Frozen,
    built,
    frozen,
    frozen_cell,
    thawed,
    thawed_bindings,
    unify,
)
from deduce.grammar.patterns import Pattern
from deduce.model.symbols import Word
from deduce.model.tree import Tree

MOST_POINTS = 200_000  # for one node


class Point(NamedTuple):
    """A rule that has matched a node's first `done` children, and has `rest` to go."""

    rule: WrittenRule
    rest: tuple[Item, ...]
    done: int
    bindings: Frozen
    clashes: int = 0  # how many were passed over


class Move(NamedTuple):
    """One way to a point: from the rule's beginning, by a choice in a group, or over a child."""

    before: Point | None
    weight: Decimal | None = None
    wanted: Category | None = None
    features: Frozen = NO_FEATURES  # of the child
    clash: Clash | None = None


class Leaf(NamedTuple):
    token: str  # which patterns match
    word: str  # the grammar's word for it, which may be a stand-in


class Constituent:
    """A node of the tree. `ends` has the features that it can have, each with the finished rules that give them."""

    def __init__(self, tree: Tree, name: str, children: "list[Constituent | Leaf]") -> None:
        self.tree, self.name, self.children = tree, name, children
        self.moves: dict[Point, list[Move]] = {}
        self.ends: dict[Frozen, list[Point]] = {}

    def first_clash(self) -> tuple[Point, Move] | None:
        """Gives the clash of the reading that has fewest, and of those the latest, with the point before it."""
        finished = [point for points in self.ends.values() for point in points]
        fewest = min(point.clashes for point in finished)
        found = []
        for point in (point for point in finished if point.clashes == fewest > 0):
            while point.clashes:
                move = self.moves[point][0]
                assert move.before is not None
                point = move.before
            found.append((point, move))
        return max(found, key=lambda pair: pair[0].done, default=None)


class Matcher:
    def __init__(self, written: WrittenGrammar, knows: Callable[[str], bool]) -> None:
        self._knows = knows
        self._is_weighted = written.is_weighted
        self._rules: dict[tuple[str, str | None], list[WrittenRule]] = defaultdict(list)  # by name and first word
        for rule in written.rules:
            first = rule.body[0] if rule.body else None
            self._rules[rule.head.name, first.text if type(first) is Word else None].append(rule)

    def rules_for(self, node: Constituent) -> list[WrittenRule]:
        first = node.children[0] if node.children else None
        lexical = self._rules.get((node.name, first.word), []) if isinstance(first, Leaf) else []
        return lexical + self._rules.get((node.name, None), [])

    def match(self, node: Constituent, rules: list[WrittenRule], *, is_lenient: bool = False) -> None:
        """Fills in the node's moves and ends. A lenient match passes over clashes, and counts them."""
        node.moves = {Point(rule, rule.body, 0, NO_FEATURES): [Move(None, rule.weight)] for rule in rules}
        queue = list(node.moves)
        for point in queue:
            if not point.rest and point.done == len(node.children):
                features = frozen_cell(built(point.rule.head.bundle, thawed_bindings(point.bindings)))
                node.ends.setdefault(features, []).append(point)
            for after, move in self._moves(point, node) if point.rest else ():
                if is_lenient or not move.clash:
                    if after not in node.moves:
                        queue.append(after)
                    node.moves.setdefault(after, []).append(move)
            if len(queue) > MOST_POINTS + 10 * (len(rules) + len(node.children)):
                raise LimitError(f"a node {node.name} has more than the limit of {MOST_POINTS:,} partial readings")

    def _takes(self, terminal: Word, leaf: Leaf) -> bool:
        if not isinstance(terminal, Pattern):
            return terminal.text == leaf.word
        return terminal.matches(leaf.token) and not (terminal.is_guess and self._knows(leaf.word))

    def _moves(self, point: Point, node: Constituent) -> Iterator[tuple[Point, Move]]:
        item, rest = point.rest[0], point.rest[1:]
        child = node.children[point.done] if point.done < len(node.children) else None
        if isinstance(item, Group):
            for _, weight, body, then in ways_of(item, self._is_weighted):
                yield point._replace(rest=(*body, then, *rest) if then else body + rest), Move(point, weight)
            return
        after = point._replace(rest=rest, done=point.done + 1)
        if isinstance(item, Word):
            if isinstance(child, Leaf) and self._takes(item, child):
                yield after, Move(point)
        elif isinstance(child, Constituent) and child.name == item.name:
            for features in child.ends:
                bindings = thawed_bindings(point.bindings)
                if clash := unify(built(item.bundle, bindings), thawed(features)):
                    yield after._replace(clashes=point.clashes + 1), Move(point, None, item, features, clash)
                else:
                    yield after._replace(bindings=frozen(bindings)), Move(point, None, item, features)


def constituents(tree: Tree, names: dict[str, str], leaves: Iterable[Leaf]) -> list[Constituent]:
    """Lists a tree's nodes, each after its children. `names` has the name of each label."""
    finished: list[Constituent] = []
    open_nodes: list[Constituent] = []
    remaining = iter(leaves)
    for part in tree.walk():
        if isinstance(part, Tree):
            node = Constituent(part, names.get(part.label, part.label), [])
            if open_nodes:
                open_nodes[-1].children.append(node)
            open_nodes.append(node)
        elif part is None:
            finished.append(open_nodes.pop())
        else:
            open_nodes[-1].children.append(next(remaining))
    return finished


def above(root: Constituent, start: Category) -> tuple[Constituent, WrittenRule]:
    """Makes a node over the root, and a rule for it that asks for the start symbol."""
    return Constituent(Tree("", (root.tree,)), "", [root]), WrittenRule(Category(""), (start,), Decimal(1))
