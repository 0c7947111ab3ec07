"""The parses for the page: each one's tree, flat and with the item behind each node, and the words that it reads."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from deduce.api.options import Options
from deduce.errors import LimitError
from deduce.explorer.cells import Cells
from deduce.explorer.data import Data, number, shown
from deduce.explorer.marks import Marks
from deduce.forest.kbest import KBest, Steps
from deduce.forest.reader import Reader
from deduce.forest.result import Result
from deduce.model.tree import PlacedWord, Tree
from deduce.provers.common.chart import Node
from deduce.provers.common.sentence import Sentence
from deduce.support.graphs import reachable

_USUAL_PARSES, _MOST_NODES = 10, 12_000


class Arc(NamedTuple):
    word: str
    start: int
    end: int
    score: float


class _Parse(NamedTuple):
    """Only one of the k best has a weight and steps."""

    title: str
    tree: Tree | None
    weight: float | None = None
    steps: Steps | None = None


def arcs_of(sentence: Sentence) -> list[Arc]:
    """In order of their starts, and in the user's own spelling. A token is one arc, however many patterns match it."""
    return list(dict.fromkeys(Arc(sentence.token(code, i, j), i, j, score) for code, i, j, score in sentence.arcs))


def parses_data(
    reader: Reader, result: Result, options: Options, cells: Cells, marks: Marks | None, notes: list[str]
) -> list[Data]:
    parses: list[Data] = []
    plan = reader.system.plan
    draws_trees = plan.trees and not (marks and plan.has_only_marked_nodes)
    room, arcs = _MOST_NODES, arcs_of(reader.sentence)
    try:
        for title, tree, weight, steps in _parses(reader, result, options):
            used = _items_used(steps, cells) if steps else []
            room -= sum(node is not None for node in islice(tree.walk(), 2 * _MOST_NODES + 2)) if tree else len(used)
            if room < 0:
                notes.append(f"Parses after the first {len(parses):,} are left out, to keep to {_MOST_NODES:,} nodes.")
                break
            parse: Data = {"title": title, "weight": weight and number(weight), "path": None, "nodes": []}
            path = _path(tree.leaves(), arcs, dict(reader.sentence.finals)) if tree else None
            if tree and tree.annotation and marks:
                parse |= marks.of(tree.annotation)
            if tree and draws_trees:
                nodes = _flat(tree, None if path is None else [arcs[index] for index in path])
                parse |= {"path": path, "nodes": nodes}
                named = _link_to_items(nodes, steps, cells)
                used = named if reader.naming.is_in_order and not reader.sentence.arrays else used + named
            parses.append(parse | {"cells": sorted({cells.cell(node) for node in used})})
    except LimitError as error:
        notes.append(f"Parses are left out: {error}.")
    return parses


def _parses(reader: Reader, result: Result, options: Options) -> Iterator[_Parse]:
    if options.decode != "best" and result.tree:
        yield _Parse("most constituents right", result.tree)
    if reader.chart.goal is not None and reader.chart.values([reader.chart.goal])[0] < math.inf:
        ranked = islice(KBest(reader).with_steps(), options.kbest or _USUAL_PARSES)
        for rank, (weight, tree, steps) in enumerate(ranked, 1):
            yield _Parse(f"rank {rank}", tree, weight, steps)
    for count, sample in enumerate(result.samples or (), 1):
        yield _Parse(f"sample {count}", sample)


def _items_used(steps: Steps, cells: Cells) -> list[Node]:
    used = {node for node, _ in reachable([steps.root], steps.children)}
    return [node for node in cells.weighed if node in used]


def _link_to_items(nodes: list[Data], steps: Steps | None, cells: Cells) -> list[Node]:
    """Gives each of a tree's nodes the number of its item, and returns those items."""
    inner = [node for node in nodes if not node["isWord"]]
    if steps:
        items: list[Node | None] = list(_constituents(steps))
        items[:0] = [steps.root[0]] * (len(inner) - len(items))  # a root that joins several trees stands for the goal
    else:
        items = [cells.likeliest(node["text"], *node["span"]) if "span" in node else None for node in inner]
    linked = [(node, item) for node, item in zip(inner, items, strict=False) if item in cells.weighed]
    for node, item in linked:
        node["item"] = cells.listed(item)
    return [item for _, item in linked]


def _constituents(steps: Steps) -> Iterator[Node]:
    """Lists the items that show in the derivation's tree, in the order of `Tree.walk`."""
    reader = steps.reader

    def nearest(tops: list[tuple[Node, int]]) -> list[tuple[Node, int]]:
        found = []
        while tops:
            step = tops.pop()
            if reader.name(reader.chart.label(step[0])) is None:
                tops += reversed(steps.children(step))
            else:
                found.append(step)
        return found if reader.naming.is_in_order else sorted(found, key=lambda step: reader.span(step[0]))

    pending = nearest([steps.root])[::-1]
    while pending:
        yield (step := pending.pop())[0]
        pending += reversed(nearest(list(reversed(steps.children(step)))))


def _path(words: list[str], arcs: list[Arc], finals: dict[int, float]) -> list[int] | None:
    """The numbers of the best arcs that spell the words. A user's rules may build trees over other words."""
    best: dict[int, dict[int, tuple[float, list[int]]]] = {0: {0: (0.0, [])}}  # by position, then by words read
    for index, arc in enumerate(arcs):
        for read, (score, path) in best.get(arc.start, {}).items():
            if words[read : read + 1] == [arc.word]:
                ways, way = best.setdefault(arc.end, {}), (score + arc.score, [*path, index])
                ways[read + 1] = max(way, ways.get(read + 1, way))
    whole = ((best.get(end, {}).get(len(words)), score) for end, score in finals.items())
    ends = [(found[0] + score, found[1]) for found, score in whole if found]
    return max(ends)[1] if ends else None


def _flat(tree: Tree, path: list[Arc] | None) -> list[Data]:
    """Lists the nodes, parents first. They have spans only if the tree's words are a path through the input."""
    nodes: list[Data] = []
    parents, position, ends = [-1], 0, (arc.end for arc in path or ())
    for node in tree.walk():
        if node is None:
            nodes[parents.pop()]["span"].append(position)
        elif isinstance(node, str):
            span = [position, position := next(ends, 0)]
            place = {"position": node.position} if isinstance(node, PlacedWord) else {}
            nodes.append({"text": shown(node), "parent": parents[-1], "isWord": True, "span": span} | place)
        else:
            nodes.append({"text": shown(node.label), "parent": parents[-1], "isWord": False, "span": [position]})
            parents.append(len(nodes) - 1)
    for flat in nodes if path is None or any("position" in node for node in nodes) else ():
        del flat["span"]
    return nodes
