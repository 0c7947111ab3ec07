"""Builds the schedule in rows: puts the labels in order, and numbers the edges of cycles and the terms of points."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from attrs import evolve

from deduce.rules.clauses import Item
from deduce.schedule.domains import Domains
from deduce.schedule.elimination import elimination_of
from deduce.schedule.equations import LENGTHS, Equation, NoSweep, Role, Tensor, Use, axis_name
from deduce.schedule.forms import Form
from deduce.schedule.row_kinds import Divider, Kind
from deduce.schedule.rows import LOOPS, NARROW_LABELS, TERMS, WIDE_LABELS, Integers, Piece, Rows
from deduce.support.graphs import components

# With fewer, even pieces that have no instances are kept, so that all small grammars can share one kernel.
_FEW_INSTANCES = 1000
_ANCHORED_AT_START, _ANCHORED_AT_END = 2, 1  # the axis that a row runs along


def in_rows(clauses: Sequence[Piece], labels: Sequence[Item], domains: Domains) -> tuple[Rows, Domains]:
    """Orders clauses whose labelled items have a label's number and then one or two positions. Raises NoSweep."""
    count, causes = sum(len(piece.instances.codes) for piece in clauses), []
    keepings = [True] if not count else [True, False] if count < _FEW_INSTANCES else [False]
    for keeps_all, row_axis in product(keepings, (_ANCHORED_AT_START, _ANCHORED_AT_END)):
        try:
            return _built(clauses, labels, domains, row_axis, keeps_all=keeps_all)
        except NoSweep as cause:
            causes.append(cause)
    raise causes[-2]  # that of the last try from the start, which is how most rules are written


def _built(
    clauses: Sequence[Piece], labels: Sequence[Item], given: Domains, row_axis: int, *, keeps_all: bool
) -> tuple[Rows, Domains]:
    wide = Tensor("item", (WIDE_LABELS, None, None), Role.RELATION, row_axis=row_axis)
    narrow = Tensor("point", (NARROW_LABELS, None), Role.RELATION)
    domains = _with_rows(given, wide, narrow)
    kinds = Divider(wide, narrow, domains, len(labels), keeps_all=keeps_all).by_kind(clauses)

    groups = _in_groups(_by_depth(kinds, wide), _edges_of(kinds[Kind.EDGE], wide))
    orders = {wide: list(chain(*groups.labels)), narrow: _heads_of(kinds[Kind.POINT])}
    numbers = {tensor: _inverse(order, len(labels)) for tensor, order in orders.items()}
    kinds = {kind: [_renumbered(piece, numbers) for piece in pieces] for kind, pieces in kinds.items()}
    cycles = _cycles_apart(kinds[Kind.EDGE], groups.labels, wide, keeps_all=keeps_all)
    kinds[Kind.EDGE], kinds[Kind.LOOP] = cycles.edges, cycles.loops
    kinds[Kind.POINT], terms = _with_terms_numbered(kinds[Kind.POINT], narrow)

    def equations(kind: Kind) -> tuple[Equation, ...]:
        return tuple(piece.equation for piece in kinds[kind])

    rows = Rows(
        wide,
        narrow,
        labels={tensor: [labels[number] for number in order] for tensor, order in orders.items()},
        seeds=equations(Kind.SEED),
        edges=equations(Kind.EDGE),
        loops=equations(Kind.LOOP),
        extensions=equations(Kind.EXTENSION),
        points=equations(Kind.POINT),
        goals=equations(Kind.GOAL),
        lists={piece.equation.body[0].tensor: piece.instances for piece in chain(*kinds.values())},
        with_edges=groups.with_edges,
        cycles=cycles.of_labels,
        loop_ends=cycles.ends,
        cycle_entries=groups.entries,
        terms=terms,
        read_at_anchor=_read_at_anchor(kinds, wide, narrow),
    )
    return rows, evolve(domains, cells={**domains.cells, **dict.fromkeys(rows.lists, ())})


def _with_rows(domains: Domains, wide: Tensor, narrow: Tensor) -> Domains:
    start, end, length = Form.of(axis_name(1)), Form.of(axis_name(2)), Form.of(LENGTHS[0])
    cells = {wide: (start, end - start - 1, length - end), narrow: (start, length - start)}
    sizes = (Form.of(size) - 1 for size in (WIDE_LABELS, NARROW_LABELS, TERMS, LOOPS))
    return evolve(domains, given=(*domains.given, *sizes), cells={**domains.cells, **cells})


# The order of the labels.


def _distinct(columns: Iterable[Integers]) -> Integers:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *columns]))


def _heads_of(pieces: Iterable[Piece]) -> list[int]:
    return list(_distinct(piece.instances.codes[:, 0] for piece in pieces).tolist())


def _edges_of(pieces: Iterable[Piece], wide: Tensor) -> Integers:
    """Gives the labels of each instance's trigger and head."""
    pairs = (piece.instances.codes[:, [*piece.at_anchor(wide), 0]] for piece in pieces)
    return np.concatenate([np.zeros((0, 2), np.int64), *pairs])


def _by_depth(kinds: Mapping[Kind, list[Piece]], wide: Tensor) -> list[int]:
    """Lists the wide labels breadth first from the seeds' heads, by way of triggers.

    The labels that are most often in use then lie together in memory, and so do the heads of one trigger.
    """
    triggered, heads = [*kinds[Kind.EDGE], *kinds[Kind.EXTENSION]], defaultdict[int, set[int]](set)
    for trigger, head in _edges_of(triggered, wide).tolist():
        heads[trigger].add(head)
    order = _heads_of(kinds[Kind.SEED])
    seen = set(order)
    for trigger in order:
        order += (new := sorted(heads[trigger] - seen))
        seen.update(new)
    return order + [label for label in _heads_of(triggered) if label not in seen]


class _Groups(NamedTuple):
    """The wide labels, in groups that no edge leads back to. Those that have edges come first."""

    labels: list[list[int]]
    with_edges: int
    entries: Integers  # as `Rows.cycle_entries`


def _in_groups(labels: Sequence[int], edges: Integers) -> _Groups:
    sources: dict[int, list[int]] = {}
    for source, head in edges.tolist():
        sources.setdefault(head, []).append(source)
    with_edges = set(edges[:, 0].tolist())
    groups = sorted(components(labels, lambda head: sources.get(head, ())), key=lambda own: own[0] not in with_edges)
    entries, first = [np.zeros((0, 2), np.int32)], 0
    for group in groups:
        if len(group) > 1:
            members = set(group)
            found = elimination_of(group, ((s, head) for head in group for s in sources[head] if s in members))
            group[:] = found.order
            entries.append(first + found.entries)
        first += len(group)
    return _Groups(groups, len(with_edges), np.concatenate(entries))


def _inverse(order: Sequence[int], size: int) -> Integers:
    places = np.zeros(size, np.int64)
    places[order] = np.arange(len(order))
    return places


def _renumbered(piece: Piece, numbers: Mapping[Tensor, Integers]) -> Piece:
    """Gives the labels their numbers within their tensors, and the piece a list of its own."""
    (instances, *others), codes = piece.equation.body, piece.instances.codes.copy()
    sizes = list(instances.tensor.sizes)
    for column, item in enumerate(piece.labelled):
        codes[:, column] = numbers[item.tensor][codes[:, column]] if item.at else 0
        sizes[column] = item.tensor.sizes[0] if item.at else WIDE_LABELS
    instances = evolve(instances, tensor=evolve(instances.tensor, sizes=tuple(sizes)))
    equation = evolve(piece.equation, body=(instances, *others))
    return evolve(piece, equation=equation, instances=evolve(piece.instances, codes=codes))


# Cycles, over one span and at one point.


class _Cycles(NamedTuple):
    edges: list[Piece]  # that leave their cycles
    loops: list[Piece]
    of_labels: Integers  # this and the next are as `Rows` has them
    ends: Integers


def _cycles_apart(edges: Sequence[Piece], groups: Sequence[Sequence[int]], wide: Tensor, *, keeps_all: bool) -> _Cycles:
    group_sizes = np.array([len(group) for group in groups], np.int64)
    firsts, sizes = np.repeat(np.cumsum(group_sizes) - group_sizes, group_sizes), np.repeat(group_sizes, group_sizes)
    leaving, loops = [], []
    for piece in edges:
        sources, heads = _edges_of([piece], wide).T
        stays = firsts[sources] == firsts[heads]
        if keeps_all or not stays.all():
            leaving.append(piece.only(~stays))
        if keeps_all or stays.any():
            loops.append(piece.only(stays))
        (trigger,) = piece.at_anchor(wide)
        if stays.any() and not piece.is_boolean and piece.labelled[trigger].use is not Use.FACTOR:
            raise NoSweep(f"{piece.equation.name} has a side condition that depends on its own head")

    ends = _edges_of(loops, wide)
    order = np.argsort(ends[:, 0], kind="stable")  # a cycle's edges then have neighbouring numbers
    serials = np.split(np.argsort(order), np.cumsum([len(piece.instances.codes) for piece in loops]))
    ends = ends[order]
    first_edges, past_edges = np.searchsorted(ends[:, 0], firsts), np.searchsorted(ends[:, 0], firsts + sizes)
    return _Cycles(
        leaving,
        [piece.numbered(own, LOOPS) for piece, own in zip(loops, serials, strict=False)],
        np.column_stack([firsts, np.where(past_edges > first_edges, sizes, 0), first_edges, past_edges]),
        ends,
    )


def _with_terms_numbered(points: Sequence[Piece], narrow: Tensor) -> tuple[list[Piece], list[tuple[int, list[int]]]]:
    """A term is an instance that has factors at its head's own point."""
    numbered, terms = [], list[tuple[int, list[int]]]()
    for piece in points:
        factors = [column for column in piece.at_anchor(narrow) if piece.labelled[column].use is Use.FACTOR]
        if factors and not piece.is_boolean:
            piece = piece.numbered(len(terms) + np.arange(len(piece.instances.codes)), TERMS)
            terms += [(head, own) for head, *own in piece.instances.codes[:, [0, *factors]].tolist()]
        numbered.append(piece)
    return numbered, terms


def _read_at_anchor(kinds: Mapping[Kind, list[Piece]], wide: Tensor, narrow: Tensor) -> Integers:
    """Gives the narrow labels that wide items read at their own anchor. Raises NoSweep if those may weigh them too."""
    of_wide = [piece for piece in chain(*kinds.values()) if piece.equation.head.tensor is wide]
    read = _distinct(piece.instances.codes[:, column] for piece in of_wide for column in piece.at_anchor(narrow))
    for piece in kinds[Kind.POINT]:
        is_weighed = any(piece.labelled[column].use is Use.FACTOR for column in piece.at_anchor(wide))
        if is_weighed and len(read) and len(piece.instances.codes):
            raise NoSweep(f"{piece.equation.name} weighs a point by spans that may be weighed by that point")
    return read
