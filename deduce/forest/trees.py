"""From a derivation to its tree."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from deduce.forest.reader import Reader
from deduce.model.tree import MAX_TREE_STEPS, Tree, too_many_steps
from deduce.provers.common.chart import Node
from deduce.rules.inputs import WORD
from deduce.rules.syntax import GOAL

T = TypeVar("T")
Step = TypeVar("Step", bound=Hashable)

_CLOSE = object()  # waits below a node's children


class TreeBuilder(Generic[Step]):
    """A step is one derivation of one node. Trees share the parts that come from the same step."""

    def __init__(
        self,
        reader: Reader,
        children_of: Callable[[Step], Sequence[Step]],
        node_of: Callable[[Step], Node] | None = None,
        token_of: Callable[[Step], str] | None = None,
    ) -> None:
        """Without `node_of`, steps are nodes. Without `token_of`, a word shows the best token that it stands for."""
        self._token_of = token_of
        self._reader, self._children_of, self._node_of = reader, children_of, node_of
        self._built: dict[Step, tuple[Tree | str, str | int, int]] = {}  # each with its symbol and its size
        self._names: dict[Node, tuple[str | None, str | None]] = {}  # its plain category, and its name in a tree

    def tree(self, root: Step) -> Tree:
        """Its root is `goal` unless one node covers all."""
        reader, built, names, node_of = self._reader, self._built, self._names, self._node_of
        label_of, in_order, labeller = reader.chart.label, reader.naming.is_in_order, reader.naming.labeller
        name_of = reader.category if labeller else reader.name
        token_of, children_of, making = self._token_of, self._children_of, reader.naming.rule_book.making
        # Finished children wait on one list, and the symbols of their parents' rules on another. The two differ where
        # a category leaves no node. An open node has its step, where its own begin on each list, and the size.
        done: list[Any] = []
        symbols: list[Any] = []
        open_nodes: list[tuple[Step, Node, int, int, int]] = []
        pending: list[Any] = [root]
        size = 0
        child: Tree | str | None
        symbol: Any
        while pending:
            if (step := pending.pop()) is _CLOSE:
                step, node, first, first_symbol, size_before = open_nodes.pop()
                (symbol, name), child = names[node], None
                if name is not None:
                    body = symbols[first_symbol:] if in_order else _by_span(symbols[first_symbol:])
                    children = tuple(done[first:]) if in_order else _by_span(done[first:])
                    child = Tree(name, children, None, (making, (symbol, *body)))
                    built[step] = child, symbol, size - size_before
                    del done[first:]
                del symbols[first_symbol:]
            elif step in built:
                child, symbol, steps = built[step]
                size += steps
            else:
                node = node_of(step) if node_of else step
                if node not in names and (label := label_of(node))[0] == WORD:
                    child, symbol = token_of(step) if token_of else reader.word(node), label[1]
                    built[step] = child, symbol, 0
                else:
                    if node not in names:
                        names[node] = reader.category(label), name_of(label)
                    if names[node][0] is not None:
                        open_nodes.append((step, node, len(done), len(symbols), size))
                        pending.append(_CLOSE)
                    pending += children_of(step)[::-1]
                    if (size := size + 1) > MAX_TREE_STEPS:
                        break
                    continue
            span = None if in_order else reader.span(node_of(step) if node_of else step)
            symbols.append(symbol if in_order else (span, symbol))
            if child is not None:
                done.append(child if in_order else (span, child))
        if size > MAX_TREE_STEPS:
            raise too_many_steps()
        top = tuple(done) if in_order else _by_span(done)
        tree = top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(GOAL, top)
        return labeller.tree(tree) if labeller else tree


def words_in_order(reader: Reader, nodes: Iterable[Node]) -> list[str]:
    """The words among a derivation's nodes, in the input's order. A tree whose branches cross has another."""
    words = filter(reader.is_word, set(nodes))
    return [reader.word(node) for node in sorted(words, key=reader.span)]


def _by_span(children: list[tuple[tuple[int, int], T]]) -> tuple[T, ...]:
    """Factors come in the order of their rule's chain. This places those of rules that have no one chain."""
    return tuple(child for _, child in sorted(children, key=lambda pair: pair[0]))
