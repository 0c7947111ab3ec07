"""The parses for the page: each one's tree, flat and with the item behind each node, and the words that it reads."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from deduce.api.options import Options
from deduce.errors import LimitError
from deduce.explorer.cells import Cells
from deduce.explorer.data import Data, number, shown
from deduce.explorer.marks import Marks
from deduce.explorer.searches import Search
from deduce.explorer.sheets import Sheets
from deduce.forest.derivations import derivations_of
from deduce.forest.kbest import KBest, Steps
from deduce.forest.rankings import Step
from deduce.forest.reader import Reader
from deduce.forest.result import Result
from deduce.model.tree import PlacedWord, Tree
from deduce.provers.common.chart import Node
from deduce.provers.common.sentence import Sentence
from deduce.semirings.viterbi import ties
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
    finder: Search | None = None


def arcs_of(sentence: Sentence) -> list[Arc]:
    """In order of their starts, and in the user's own spelling. A token is one arc, however many patterns match it."""
    return list(dict.fromkeys(Arc(sentence.token(code, i, j), i, j, score) for code, i, j, score in sentence.arcs))


class Parses:
    """`data` has the parses in the page's order. `found` has the number there of each search's own, if it is there."""

    def __init__(self, reader: Reader, sheets: Sheets, cells: Cells, marks: Marks | None) -> None:
        self._reader = reader
        self._sheets = sheets
        self._cells = cells
        self._marks = marks
        self._arcs = arcs_of(reader.sentence)
        self.data: list[Data] = []
        self.found: dict[Search, int] = {}

    def collect(self, result: Result, options: Options, searches: Sequence[Search], notes: list[str]) -> None:
        room = _MOST_NODES
        try:
            for parse in self._parses(result, options, searches):
                if (room := room - _size(parse)) < 0:
                    kept = f"{len(self.data):,} are left out, to keep to {_MOST_NODES:,} nodes"
                    notes.append(f"Parses after the first {kept}.")
                    break
                self.found |= {s: len(self.data) for s in searches if s not in self.found and _is_found(parse, s)}
                self.data.append(self._parse_data(parse))
        except LimitError as error:
            notes.append(f"Parses are left out: {error}.")

    def _parses(self, result: Result, options: Options, searches: Sequence[Search]) -> Iterator[_Parse]:
        chart = self._reader.chart
        if options.decode != "best" and result.tree:
            yield _Parse(
                "most constituents right" if options.decode == "max-recall" else "likeliest rules", result.tree
            )
        if chart.goal is not None and chart.values([chart.goal])[0] < math.inf:
            ranked = islice(KBest(self._reader).with_steps(), options.kbest or _USUAL_PARSES)
            for rank, (weight, tree, steps) in enumerate(ranked, 1):
                yield _Parse(f"rank {rank}", tree, weight, steps)
        for search in searches:
            if search not in self.found and search.proof and self._reader.system.plan.has_structure:
                yield _Parse(f"found by {search.name}", derivations_of(search.reader).best().tree, finder=search)
        for count, sample in enumerate(result.samples or (), 1):
            yield _Parse(f"sample {count}", sample)

    def _parse_data(self, parse: _Parse) -> Data:
        reader, cells, marks, tree, steps = self._reader, self._cells, self._marks, parse.tree, parse.steps
        plan, path = reader.system.plan, self._path(parse)
        data: Data = {"title": shown(parse.title), "weight": parse.weight and number(parse.weight), "path": path}
        used = [node for node in _nodes_used(steps) if node in cells.weighed] if steps else []
        nodes = []
        if tree and tree.annotation and marks:
            data |= marks.of(tree.annotation)
        if tree and plan.trees and not (marks and plan.has_only_marked_nodes):
            nodes = _flat(tree, self._word_ends(tree, path))
            named = _link_to_items(nodes, steps, cells)
            used = named if reader.naming.is_in_order and not reader.sentence.arrays else used + named
        elif steps and not marks:
            nodes = self._proof(steps)
            data["isProof"] = True
        return data | {"nodes": nodes, "cells": sorted({cells.cell(node) for node in used})}

    def _path(self, parse: _Parse) -> list[int] | None:
        """Gives the numbers of the arcs that the parse reads, if they are known to be one path through the input."""
        sentence, tree, steps = self._reader.sentence, parse.tree, parse.steps
        if sentence.lattice is None or not steps:
            return _only_path(tree.leaves(), self._arcs, [end for end, _ in sentence.finals]) if tree else None
        reader = steps.reader
        read = {(reader.word(node), *reader.span(node)) for node in _nodes_used(steps) if reader.is_word(node)}
        return [index for index, arc in enumerate(self._arcs) if (arc.word, arc.start, arc.end) in read]

    def _word_ends(self, tree: Tree, path: list[int] | None) -> Sequence[int] | None:
        """An input that is only a length has no arcs, but its tree may have a leaf for each place."""
        if not self._arcs and len(tree.leaves()) == (length := self._reader.sentence.length):
            return range(1, length + 1)
        return None if path is None else [self._arcs[index].end for index in path]

    def _proof(self, steps: Steps) -> list[Data]:
        """Lists a derivation's own items as a tree, for rules that name no nodes. A repeated part is opened once."""
        reader, weighed = steps.reader, self._cells.weighed
        nodes: list[Data] = []
        pending, opened = [(steps.root, -1)], set[Step]()
        while pending:
            step, parent = pending.pop()
            if reader.is_word(node := step[0]):
                word = {"text": shown(reader.word(node)), "span": reader.span(node)}
                nodes.append(word | {"parent": parent, "isWord": True})
            elif node in weighed:
                text = "".join(self._sheets.short_text(self._reader, reader.chart.item(node)))
                nodes.append({"text": text, "parent": parent, "isWord": False, "item": self._cells.listed(node)})
                if step not in opened:
                    opened.add(step)
                    pending += [(child, len(nodes) - 1) for child in reversed(steps.children(step))]
        return nodes


def _size(parse: _Parse) -> int:
    if parse.tree:
        return sum(node is not None for node in islice(parse.tree.walk(), 2 * _MOST_NODES + 2))
    return len(_nodes_used(parse.steps)) if parse.steps else 0


def _nodes_used(steps: Steps) -> set[Node]:
    return {node for node, _ in reachable([steps.root], steps.children)}


def _is_found(parse: _Parse, search: Search) -> bool:
    """Says whether this is the search's best parse. Its weight alone would not tell it from those that tie."""
    if parse.weight is None or not parse.steps:
        return parse.finder is search
    if not search.best or not search.proof or not ties(*sorted([parse.weight, search.best.weight])):
        return False
    reader = parse.steps.reader
    return search.proof <= {reader.text(reader.chart.item(node)) for node in _nodes_used(parse.steps)}


def _link_to_items(nodes: list[Data], steps: Steps | None, cells: Cells) -> list[Node]:
    """Gives each of a tree's nodes the number of its item, and returns those items."""
    inner = [node for node in nodes if not node["isWord"]]
    items: list[Node | None]
    if steps and not steps.reader.system.reads_words and "span" in nodes[0]:
        # With no words to order them, nodes may nest by their spans and not as they do in the proof.
        reader, unlinked = steps.reader, defaultdict[tuple[str, int, int], list[Node]](list)
        for used in sorted(_nodes_used(steps) & cells.weighed.keys(), key=reader.chart.item):
            if name := reader.name(reader.chart.label(used)):
                unlinked[shown(name), *reader.span(used)].append(used)
        items = [own.pop(0) if (own := unlinked[node["text"], *node["span"]]) else None for node in inner]
    elif steps:
        items = list(_constituents(steps))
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


def _only_path(words: list[str], arcs: list[Arc], finals: list[int]) -> list[int] | None:
    """Gives the numbers of the arcs that spell the words, or None if no path does or several do."""
    paths: dict[int, dict[int, list[int] | None]] = {0: {0: []}}  # by position, then by words read
    for index, arc in enumerate(arcs):
        for read, path in paths.get(arc.start, {}).items():
            if words[read : read + 1] == [arc.word]:
                onward = paths.setdefault(arc.end, {})
                onward[read + 1] = None if path is None or read + 1 in onward else [*path, index]
    whole = [paths[end][len(words)] for end in finals if len(words) in paths.get(end, {})]
    return whole[0] if len(whole) == 1 else None


def _flat(tree: Tree, word_ends: Sequence[int] | None) -> list[Data]:
    """Lists the nodes, parents first. They have spans only if the tree's words are a path through the input."""
    nodes: list[Data] = []
    parents, position, ends = [-1], 0, iter(word_ends or ())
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
    for flat in nodes if word_ends is None or any("position" in node for node in nodes) else ():
        del flat["span"]
    return nodes
