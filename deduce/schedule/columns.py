"""The schedule for input that comes word by word: each placement's instances, over labels in an order of finishing.

Here a label is either wide or narrow, and its *kind* is its relation with that width. Words, `position` and `final`
have labels too. Labels are numbered from 1, so that within a cell none is proved from a later one, but inside a cycle.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
from attrs import frozen

from deduce.provers.common.system import System
from deduce.provers.common.terms import Terms
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.schedule.equations import NoSweep
from deduce.schedule.labels import Labels, listed, with_witnesses_apart
from deduce.schedule.placements import Atom, Gap, Placement, closing_relations, placements_of
from deduce.schedule.rows import Integers
from deduce.support import clock
from deduce.support.graphs import components, reachable

_FEW_INSTANCES = 100


def kind_of(atom: Atom) -> int:
    return 2 * atom.relation + atom.is_narrow


class Placed(NamedTuple):
    placement: Placement
    labels: Integers  # [instance]: its head's, and then its body's
    facts: Integers  # [instance]: the numbers of the system's facts among its factors
    inner: tuple[int, ...] = ()  # the places in the body of the items that are finished along with the head's cell

    @property
    def driver(self) -> int | None:
        """The place of the item whose instances are gone through, if none is inner. It is the one that has fewest."""
        most = [np.bincount(labels).max() for labels in self.labels.T[1:]]
        return None if self.inner else most.index(min(most))

    def only(self, chosen: Integers) -> "Placed":
        return self._replace(labels=self.labels[chosen], facts=self.facts[chosen])


@frozen(eq=False)
class Columns:
    placed: Sequence[Placed]
    labels: Sequence[Item]  # by number
    kinds: Integers  # by number
    cycles: Sequence[tuple[int, int]]  # the first label of each, and the one past its last
    past_peers: Sequence[int]  # by number: none of the labels from it up to that one is proved from another, or all are
    terms: Terms
    closing: Collection[int]
    # The relations that no later column reads, so that they are proved only when they are asked for. With each
    # are those of them that it needs, in order, and then itself.
    deferred: dict[int, list[int]]
    read_points: Integers  # the narrow labels that wide items read at their own end


def in_columns(system: System) -> Columns:
    """Raises NoSweep."""
    apart = with_witnesses_apart(system)
    plan, closing = apart.plan, closing_relations(apart.plan)
    with clock.paused():  # these are the grammar's tables, and take a time in proportion to it
        found = listed(apart, {*plan.dynamic.derived, WORD, POSITION, FINAL})
    placements = [list(placements_of(erasure, plan, closing)) for erasure in found.erasures]
    placed, labels = _with_instances(placements, found, system)
    placed = _usable(placed, labels)
    deferred = _deferred([own.placement for own in placed], plan.dynamic.derived)
    placed = [own if own.placement.head.relation in deferred else _with_inner(own) for own in placed]
    placed = _with_words_apart(placed, labels)
    order, cycles, past_peers = _in_order(placed, 2 * len(labels))
    numbers = np.zeros(2 * len(labels), np.int32)
    numbers[order] = np.arange(1, len(order) + 1)
    placed = [own._replace(labels=numbers[own.labels]) for own in placed]
    ordered = [(), *(labels[old // 2] for old in order)]
    kinds = np.array([-1, *(2 * labels[old // 2][0] + old % 2 for old in order)])
    read_points = _read_points([own for own in placed if own.placement.head.relation not in deferred])
    return Columns(placed, ordered, kinds, cycles, past_peers, found.terms, closing, deferred, read_points)


def _with_instances(
    placements: Sequence[Sequence[Placement]], found: Labels, system: System
) -> tuple[list[Placed], list[Item]]:
    """For now, a label's number is twice its place in the list, and 1 more if it is narrow."""
    places: dict[Item, int] = {(POSITION,): 0}
    placed = []
    for own, erasure, instances in zip(placements, found.erasures, found.instances, strict=True):
        rows = [[places.setdefault(label, len(places)) for label in (one.head, *one.labels)] for one in instances]
        labels = np.array(rows, np.int32).reshape(len(rows), 1 + len(erasure.labelled))
        facts = np.array([list(map(system.number_of, one.facts)) for one in instances], np.int32)
        for placement in own:
            padded = np.pad(labels, ((0, 0), (0, len(placement.body) - len(erasure.labelled))))
            is_narrow = [atom.is_narrow for atom in (placement.head, *placement.body)]
            placed.append(Placed(placement, 2 * padded + is_narrow, facts.reshape(len(rows), erasure.facts)))
    return placed, list(places)


def _usable(placed: Sequence[Placed], labels: Sequence[Item]) -> list[Placed]:
    """Keeps the instances whose items can all be as wide or as narrow as their placement says."""
    can_be = np.array([(label[0] == WORD, label[0] in (POSITION, FINAL)) for label in labels]).ravel()
    count = None
    while count != (count := can_be.sum()):
        clock.check()
        for own in placed:
            can_be[own.labels[can_be[own.labels[:, 1:]].all(axis=1), 0]] = True
    chosen = ((own, can_be[own.labels[:, 1:]].all(axis=1)) for own in placed)
    return [own.only(rows) for own, rows in chosen if rows.any()]


def _deferred(placements: Sequence[Placement], derived: Collection[int]) -> dict[int, list[int]]:
    needs: dict[int, set[int]] = defaultdict(set)
    kept = set[int]()
    for placement in placements:
        needs[placement.head.relation].update(atom.relation for atom in placement.body)
        kept.update(atom.relation for atom in placement.body if atom.end != placement.head.end)
    groups = list(components(sorted(derived), lambda relation: sorted(needs[relation])))
    kept.update(group[0] for group in groups if len(group) > 1 or group[0] in needs[group[0]])
    kept = reachable(kept, needs.__getitem__)
    order = [relation for relation, *_ in groups if relation in derived and relation not in kept]
    return {last: [own for own in order if own in reachable([last], needs.__getitem__)] for last in order}


def _with_inner(own: Placed) -> Placed:
    name, head, body, origin, _ = own.placement
    inner = tuple(place for place, atom in enumerate(body) if (atom.start, atom.end) == (head.start, head.end))
    starts = [atom.start for atom in body if atom.end == head.end and not atom.is_narrow]
    if not head.is_narrow and (not starts or min(starts) < head.start):
        raise NoSweep(f"no order of spans finishes all the items of {name} before its head")
    if inner and not set(range(head.end)) <= {head.start, origin}:
        raise NoSweep(f"{name} has an item with its head's span, and a further position")
    return own._replace(inner=inner)


def _with_words_apart(placed: Sequence[Placed], labels: Sequence[Item]) -> list[Placed]:
    """Sets apart the instances whose last item can only be one word long, as a tag is. No longer span tries them."""
    is_long, count = np.zeros(2 * len(labels), bool), None
    while count != (count := is_long.sum()):
        for own in placed:
            is_long[own.labels[is_long[own.labels[:, [1 + k for k in own.inner]]].all(axis=1), 0]] = True
    divided = []
    for own in placed:
        head, body, gaps = own.placement.head, own.placement.body, own.placement.gaps
        last = next((k for k, atom in enumerate(body) if head.start < atom.start < atom.end == head.end), None)
        if last is None or len(own.labels) < _FEW_INSTANCES or own.driver == last:
            divided.append(own)
            continue
        short = own.placement._replace(gaps=(*gaps, Gap(body[last].start, body[last].end, -1)))
        chosen = is_long[own.labels[:, 1 + last]]
        divided += [own.only(chosen), own.only(~chosen)._replace(placement=short)]
    return [own for own in divided if len(own.labels)]


def _in_order(placed: Sequence[Placed], count: int) -> tuple[list[int], list[tuple[int, int]], list[int]]:
    sources: dict[int, list[int]] = defaultdict(list)
    for own in placed:
        for place in own.inner:
            for head, source in own.labels[:, [0, 1 + place]].tolist():
                sources[head].append(source)
    labels = sorted(set(chain.from_iterable(own.labels.ravel().tolist() for own in placed)))
    groups, depths = list(components(labels, lambda head: sources.get(head, ()))), dict[int, int]()
    for group in groups:
        below = (depths.get(source, 0) for head in group for source in sources.get(head, ()))
        depths |= dict.fromkeys(group, 1 + max(below, default=0))
    # Labels that have equally many instances lie together, so that the processor can foresee the loops over those.
    firsts = np.array([group[0] for group in groups], int)
    busiest = sorted(placed, key=lambda own: 0 if own.inner else -own.placement.head.end)
    counts = [np.bincount(body, minlength=count)[firsts] for own in reversed(busiest) for body in own.labels.T[1:]]
    groups = [groups[place] for place in np.lexsort([*counts, [depths[group[0]] for group in groups]])]
    order, cycles, past_peers = list[int](), [], [0]

    def peers(group: list[int]) -> int:
        is_cycle = len(group) > 1 or group[0] in sources.get(group[0], ())
        return -1 - group[0] if is_cycle else depths[group[0]]

    for key, together in groupby(groups, peers):
        first = 1 + len(order)
        order += chain.from_iterable(together)
        past_peers += [1 + len(order)] * (1 + len(order) - first)
        if key < 0:
            cycles.append((first, 1 + len(order)))
    return order, cycles, past_peers


def _read_points(placed: Sequence[Placed]) -> Integers:
    """A column is proved again until these stay the same. So wide items may let them be, but must not weigh them."""
    read, read_kinds = [np.zeros(0, np.int32)], {}
    weighs: dict[int | None, set[int]] = defaultdict(set)  # the narrow kinds that each does; under None, any wide one
    for (name, head, body, _, _), labels, _, _ in placed:
        for place, atom in enumerate(body, 1):
            if atom.end == head.end and atom.is_narrow and not head.is_narrow:
                read.append(labels[:, place])
                read_kinds[kind_of(atom)] = name
            elif atom.end == head.end and atom.is_factor and head.is_narrow:
                weighs[kind_of(atom) if atom.is_narrow else None].add(kind_of(head))
    for kind in reachable(weighs[None], weighs.__getitem__) & read_kinds.keys():
        raise NoSweep(f"{read_kinds[kind]} reads a point that the spans which end there may weigh")
    return np.unique(np.concatenate(read))
