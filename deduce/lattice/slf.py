"""The reader of HTK's Standard Lattice Format, as HTK and SRILM write it: what the header, nodes and links mean."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import evolve

from deduce.lattice.columns import Column
from deduce.lattice.fields import Passage
from deduce.lattice.graph import Arcs, WrittenArcs, WrittenGraph, cycle_error
from deduce.lattice.groups import Ints, grouped, numbering
from deduce.lattice.reading import EMPTY_LABELS, Reading
from deduce.lattice.slf_records import ABSENT, Records, read_records, unescaped
from deduce.lattice.slf_scores import Scales, by_posteriors

_PRONUNCIATION = re.compile(r"(?<=.)\(\d+\)$")  # Sphinx's mark for a word's second or later one


class _States:
    """The states that the nodes, the links and the header name. Those that I= lists come first, in their order."""

    def __init__(self, records: Records) -> None:
        header, links = records.header, records.links
        self._nodes = records.nodes
        for name, what in (("S", "start"), ("E", "end")):
            if odd := links["J"].first(links.find(name) == ABSENT):
                raise odd.error(f"this link has no {what} node", f"add {name}=")
        uses = [records.nodes["I"], links["S"], links["E"], header["start"], header["end"]]
        written = sum(uses[1:], uses[0])
        self.names, states = written.digits("a node's number").distinct
        if records.nodes and (odd := written.first(states >= len(records.nodes))):
            node = self.names.text(len(records.nodes))
            raise odd.error(f"there is no node {node}", f"define it with I={node}")
        parts = np.split(states, np.cumsum([len(use) for use in uses[:-1]]))
        self.listed, self.starts, self.ends, self.named_start, self.named_end = parts

    def find(self, states: Ints, name: str) -> Ints:
        """Gives the index of the field of this name on each state's node, or ABSENT."""
        return self._nodes.find(name)[states] if self._nodes else np.full(len(states), ABSENT)

    def outermost(self, named: Ints, near: Ints, far: Ints) -> Ints:
        """The state that the header names, or else those that are the near end of a link and the far end of none."""
        if len(named):
            return named
        found = near[numbering(far, len(self.names))[near] < 0] if len(near) else self.listed
        return found[np.sort(grouped(found).leaders)]


def read_slf(passage: Passage, reading: Reading) -> WrittenGraph:
    records, first = read_records(passage), passage.first_content()
    header, scales = records.header, Scales(records, reading)
    _check_numbers(records.nodes["I"], "node")
    _check_numbers(records.links["J"], "link")
    _check_header(records)
    if not records.nodes and not records.links:
        raise first.error("the lattice has no nodes or links")
    states, links = _States(records), records.links["J"]
    columns = _links(records, states, scales, reading)
    arcs = WrittenArcs(columns, list(states.names), lambda arc: links.field(arc).place)
    starts = states.outermost(states.named_start, states.starts, states.ends).tolist()
    ends = states.outermost(states.named_end, states.ends, states.starts).tolist()
    if not starts or not ends:
        raise cycle_error(arcs, np.arange(len(links)), passage.file)  # nothing else can cause this
    if len(starts) > 1:
        one, other = map(states.names.text, starts[:2])
        message = f"no link enters node {one} or node {other}, so either could be the start"
        raise first.error(message, "name one with start= in the header")
    notes = []
    if len(ends) > 1:
        notes.append(first.note(f"no link leaves {len(ends)} nodes, so each is read as final; end= names just one"))
    place = header["start"].field(0).place if "start" in header else first.place
    graph = WrittenGraph(starts[0], arcs, dict.fromkeys(ends, 0.0), place, notes)
    return _with_first_node(graph, records, partial(states.find, np.array(starts)), scales, reading)


def _check_header(records: Records) -> None:
    header = records.header
    if "dir" in header and not header["dir"].text(0).lower().startswith("f"):
        raise header["dir"].field(0).error("only forward lattices are supported")
    if "S" in header:
        message = "S= in the header names a sub-lattice, which is not supported"
        raise header["S"].field(0).error(message, "a link needs J=")
    for name, what, found in (("N", "nodes", records.nodes), ("L", "links", records.links)):
        # Nodes need not be listed at all.
        if name in header and (found or name == "L") and header[name].digits(f"{name}=").text(0) != str(len(found)):
            message = f"the header promises {header[name].text(0)} {what}, but the file has {len(found)}"
            raise header[name].field(0).error(message, "correct the number, if the file was not cut short")


def _check_numbers(numbers: Column, what: str) -> None:
    if repeat := grouped(numbers.digits(f"a {what}'s number").distinct.numbers).first_repeat():
        earlier, later = map(numbers.field, repeat)
        raise later.error(f"{what} {later.text} was already defined on line {earlier.line}")


def _labels(values: Column, fields: Ints, reading: Reading) -> tuple[list[str], Ints]:
    """Spells the words or sentence markers in some fields. Returns the spellings, and the index of each field's.

    A null word is spelt with no letters, and so is one that is absent.
    """
    written, numbers = values[fields[fields != ABSENT]].distinct
    labels = [""]
    for row, label in enumerate(written):
        if "\\" in label or not label.isprintable():
            label = unescaped(written.field(row).checked(), reading)
        if label.casefold() in EMPTY_LABELS:
            label = ""
        labels.append(label if reading.fillers is None else _PRONUNCIATION.sub("", label))
    indexes = np.zeros(len(fields), int)
    indexes[fields != ABSENT] = numbers + 1
    return labels, indexes


def _links(records: Records, states: _States, scales: Scales, reading: Reading) -> Arcs:
    """What is written on a node belongs to each link that enters it."""
    links, on_end = records.links, partial(states.find, states.ends)

    def find(name: str) -> Ints:
        own = links.find(name)
        return np.where(own == ABSENT, on_end(name), own)

    labels, indexes = _labels(records.values, np.concatenate([links.find("W"), on_end("W")]), reading)
    on_link, on_node = np.split(indexes, 2)
    words = list(map(reading.word_of, labels))
    is_word = np.array([word is not None for word in words])
    for link in (is_word[on_link] & is_word[on_node] & (on_link != on_node)).nonzero()[0].tolist():
        if (own := labels[on_link[link]]) != (other := labels[on_node[link]]):
            message = f"this link has the word {own!r}, but its end node has {other!r}"
            raise records.values.field(links.find("W")[link]).error(message, "put words on links or on nodes")
    is_null = np.array([not label for label in labels])
    chosen = np.where(is_word[on_node] | is_null[on_link], on_node, on_link)
    penalties = np.array([scales.penalty(label) for label in labels])[chosen]
    arcs = Arcs.of(words, chosen, states.starts, states.ends, links["J"].bounded(scales.scores(find, penalties)))
    has_posteriors = "p" in links or "p" in records.nodes
    if has_posteriors and not any(scales.has_likelihood(part.find) for part in (records.nodes, links)):
        return evolve(arcs, scores=by_posteriors(records, arcs, on_end("p")))
    return arcs


def _with_first_node(
    graph: WrittenGraph, records: Records, find: Callable[[str], Ints], scales: Scales, reading: Reading
) -> WrittenGraph:
    """No link enters the start node to carry its word and likelihoods, so they need an arc from a state before it."""
    labels, (label,) = _labels(records.values, find("W"), reading)
    word = reading.word_of(labels[label])
    if word is None and not scales.has_likelihood(find):
        return graph
    written, arcs, node = graph.arcs, graph.arcs.columns, records.values[find("I")]
    before = written.states
    columns = Arcs.of(
        [*arcs.vocabulary, word, None],
        np.append(arcs.words, len(arcs.vocabulary)),
        np.append(arcs.starts, before),
        np.append(arcs.ends, graph.start),
        np.append(arcs.scores, node.bounded(scales.scores(find, np.zeros(1)))),
    )
    longer = WrittenArcs(
        columns,
        [*written.names, written.names[graph.start]],
        lambda arc: written.place_of(arc) if arc < len(arcs.scores) else node.field(0).place,
    )
    return evolve(graph, start=before, arcs=longer)
