"""Strongly connected components, without recursion. (SciPy's would triple a small job's start-up time.)"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    seen = set(roots)
    pending = list(seen)
    while pending:
        for node in successors(pending.pop()):
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen


def in_preorder(root: Node, successors: Callable[[Node], Sequence[Node]]) -> Iterator[Node]:
    """Yields each node once, where a walk from left to right first meets it."""
    seen, pending = set[Node](), [root]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            pending += reversed(successors(node))


def components(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """Tarjan's algorithm. Each component comes after all that it reaches; `successors` is asked once a node."""
    depth: dict[Node, int] = {}
    finished: set[Node] = set()
    stack: list[Node] = []
    path: list[tuple[Node, Iterator[Node]]] = []
    lowest: list[int] = []

    def enter(node: Node) -> None:
        depth[node] = len(stack)
        lowest.append(len(stack))
        stack.append(node)
        path.append((node, iter(successors(node))))

    for root in roots:
        if root not in depth:
            enter(root)
        while path:
            node, remaining = path[-1]
            for successor in remaining:
                if successor not in depth:
                    enter(successor)
                    break
                if successor not in finished:
                    lowest[-1] = min(lowest[-1], depth[successor])
            else:
                path.pop()
                low = lowest.pop()
                if low < depth[node]:
                    lowest[-1] = min(lowest[-1], low)
                    continue
                component = stack[low:]
                del stack[low:]
                finished.update(component)
                yield component
