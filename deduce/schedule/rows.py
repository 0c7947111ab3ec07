"""The schedule for items with many sparse labels, such as a treebank grammar's, whose tables are *rows*.

All such relations become two tensors over listed labels: the *wide* items, which have a start before their end, and the
*narrow* ones, which lie at one point. The sweep finishes all the wide items that share one end, their *anchor*, from
short to long, and then moves the anchor on. A row holds one label's items at one anchor, and is made on first use.

Each proof of a wide item has at most one wide item at the same anchor, its *trigger*. With none it is a *seed*. It is
an *edge* if the trigger has the head's own span, and an *extension* if the trigger is shorter.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from deduce.rules.clauses import Item
from deduce.schedule.equations import Access, Equation, Tensor, unused
from deduce.schedule.forms import Form

Integers = Any
WIDE_LABELS, NARROW_LABELS, TERMS, LOOPS = "wide labels", "narrow labels", "narrow terms", "edges in cycles"
WITH_EDGES = "labels with edges"


@frozen(eq=False)
class Instances:
    """The entries of one equation's list: its head's label, those of its body's items, and then any other columns."""

    codes: Integers
    facts: Integers  # the grammar's facts among each one's factors, counted from 1, and padded with 0


@frozen(eq=False)
class Piece:
    """Some of a clause's instances. The first item of its body is their list, and the labelled items come next."""

    equation: Equation
    instances: Instances
    items: int
    is_boolean: bool

    @property
    def labelled(self) -> tuple[Access, ...]:
        return (self.equation.head, *self.equation.body[1 : 1 + self.items])

    def at_anchor(self, tensor: Tensor) -> list[int]:
        """Gives the columns of the body's items of one tensor that lie at the head's anchor."""
        head, *items = self.labelled
        return [k for k, item in enumerate(items, 1) if item.tensor is tensor and anchor_of(item) == anchor_of(head)]

    def only(self, chosen: Integers) -> "Piece":
        return evolve(self, instances=Instances(self.instances.codes[chosen], self.instances.facts[chosen]))

    def numbered(self, serials: Integers, size: str) -> "Piece":
        """Gives each instance a further column."""
        listed, *others = self.equation.body
        name = Form.of(unused("Serial", self.equation.variables))
        listed = Access(evolve(listed.tensor, sizes=(*listed.tensor.sizes, size)), (*listed.at, name), listed.use)
        instances = evolve(self.instances, codes=np.column_stack([self.instances.codes, serials]))
        return evolve(self, equation=evolve(self.equation, body=(listed, *others)), instances=instances)


@frozen(eq=False)
class Rows:
    """Wide labels are numbered so that an edge never leads back, except inside a cycle."""

    wide: Tensor
    narrow: Tensor
    labels: Mapping[Tensor, Sequence[Item]]
    seeds: tuple[Equation, ...]
    edges: tuple[Equation, ...]
    loops: tuple[Equation, ...]  # the edges that stay in a cycle, each with its number among them as a last column
    extensions: tuple[Equation, ...]
    points: tuple[Equation, ...]  # of narrow items; one with factors at its own point has its number as a last column
    goals: tuple[Equation, ...]
    lists: Mapping[Tensor, Instances]
    with_edges: int  # the labels from this one on have none
    cycles: Integers  # by wide label: its cycle's first label and size, and the numbers of its first and past edge
    loop_ends: Integers  # by an edge's number: its source and its head
    cycle_entries: Integers  # each source and other head that an eliminated cycle may join
    terms: Sequence[tuple[int, Sequence[int]]]  # by number: a narrow head, and its factors at the same point
    read_at_anchor: Integers  # the narrow labels that wide items read at their own anchor

    @property
    def kinds(self) -> tuple[tuple[Equation, ...], ...]:
        return self.seeds, self.edges, self.loops, self.extensions, self.points, self.goals

    @property
    def equations(self) -> tuple[Equation, ...]:
        return tuple(equation for kind in self.kinds for equation in kind)

    def used(self, equations: Sequence[Equation]) -> list[Equation]:
        """Keeps those that have instances."""
        return [equation for equation in equations if len(self.lists[equation.body[0].tensor].codes)]

    @property
    def is_mirrored(self) -> bool:
        """Whether spans are anchored at their ends, so that the sweep goes from left to right."""
        return self.wide.row_axis == 1

    @property
    def sizes(self) -> dict[str, int]:
        counts = len(self.labels[self.wide]), len(self.labels[self.narrow]), len(self.terms), len(self.loop_ends)
        sizes = zip((WIDE_LABELS, NARROW_LABELS, TERMS, LOOPS), counts, strict=True)
        return {name: max(1, count) for name, count in sizes} | {WITH_EDGES: self.with_edges}

    def at_anchor(self, equation: Equation, tensor: Tensor) -> list[Access]:
        """Lists the body's items of one tensor that lie at the head's own anchor."""
        return [a for a in equation.body if a.tensor is tensor and anchor_of(a) == anchor_of(equation.head)]

    @property
    def has_feedback(self) -> bool:
        """Whether wide items can prove a narrow one at their own anchor, as a prediction is proved."""
        return any(self.at_anchor(equation, self.wide) for equation in self.used(self.points))


def anchor_of(access: Access) -> Form:
    return access.at[1 if access.tensor.row_axis is None else 3 - access.tensor.row_axis]


def end_of(access: Access) -> Form:
    """Gives the index along a row."""
    return access.at[access.tensor.row_axis or 1]
