"""What the readers of single derivations share: the order of tied proofs, and a derivation as an array of steps."""

from collections.abc import Callable

from deduce.machine.records import Int32, Record, Shared, Struct, Vec, hook, poll, routine
from deduce.model.flat_tree import CLOSE, LEAF
from deduce.model.symbols import FIRST_TERM
from deduce.model.tree import MAX_TREE_STEPS, too_many_steps
from deduce.readers.items import Items
from deduce.readers.listing import Lister
from deduce.rules.inputs import WORD


class Step(Struct):
    """A derivation is its steps in preorder. Those below a step follow it, up to `past`."""

    node: Int32
    clause: Int32
    past: Int32


class Proved(Struct):
    """A word or a category of a derivation, as `Makings` reads it."""

    symbol: Int32
    step: Int32
    past: Int32


class Labels(Items):
    """The labels that trees have met. One lasts for many sentences, so that Python names each label only once."""

    marks: Vec[Int32]  # by node: its mark in `Marks`, 0 if it is no category, or -1 until it is named


class Deriver(Record):
    """A subclass fills `steps`. It has its own numbers, which are never 0, for the *parts* of a derivation.

    self.begin_steps(root)
    while part := self.next_part():
        self.add_step(its node, its clause, and the parts below it)
    """

    lister: Shared[Lister]
    keeps_facts: bool  # the system's, among a step's children
    steps: Vec[Step]
    inner_steps: int  # those that are no words
    pending: Vec[Int32]  # parts. Under those of one step lie a 0 and the step's place, so that its end can be noted
    is_before: bool  # what a hook has found

    labels: Shared[Labels]
    marks: Vec[Int32]  # a tree, as `FlatTree` has it
    leaves: Vec[Int32]  # the steps of its words
    leaf_starts: Vec[Int32]
    proved: Vec[Proved]
    open_until: Vec[Int32]
    labels_of_nodes: Vec[Int32]

    # Python sets these.
    _text_of_term: Callable[[int], str]
    _mark_of_label: Callable[[int], int]

    def begin_steps(self, root: int) -> None:
        self.steps.clear()
        self.inner_steps = 0
        self.pending.clear()
        self.pending.append(root)

    def next_part(self) -> int:
        """Gives the part whose step comes next, or 0 once all are written."""
        while self.pending:
            if part := self.pending.pop():
                return part
            self.steps[self.pending.pop()].past = len(self.steps)
        return 0

    def add_step(self, node: int, clause: int, parts: Vec[Int32], first: int, past: int) -> None:
        """The parts below it are those of a list, from `first` to below `past`."""
        if first < past:
            self.pending.append(len(self.steps))
            self.pending.append(0)
        for place in range(past - 1, first - 1, -1):
            self.pending.append(parts[place])
        self.steps.append(Step(node=node, clause=clause, past=len(self.steps) + 1))
        self.inner_steps += node > 0 and self.lister.cell(node, 0) != WORD
        if self.inner_steps > MAX_TREE_STEPS:
            self.refuse_size()
        poll(4)

    @hook
    def refuse_size(self) -> None:
        raise too_many_steps()

    def compare_nodes(self, one: int, other: int) -> int:
        """Gives -1, 0 or 1, by the content of two items, and so the same for every prover."""
        lister = self.lister
        for place in range(lister.items.width if one != other else 0):
            ours, theirs = lister.cell(one, place), lister.cell(other, place)
            if ours != theirs and min(ours, theirs) > FIRST_TERM:
                self.compare_terms(ours, theirs)
                return -1 if self.is_before else 1
            if ours != theirs:
                return -1 if ours < theirs else 1
        return 0

    @hook
    def compare_terms(self, one: int, other: int) -> None:
        self.is_before = self._text_of_term(one) < self._text_of_term(other)

    @routine
    def write_tree(self) -> bool:
        """Writes the tree that the steps show, if they are in the input's order. Says whether it has one root."""
        lister, roots = self.lister, 0
        self.marks.clear()
        self.leaves.clear()
        self.leaf_starts.clear()
        self.proved.clear()
        self.open_until.clear()
        for place in range(len(self.steps)):
            self._close_before(place)
            step = self.steps[place]
            if step.node < 0:
                continue
            is_at_top, relation = not self.open_until, lister.items.cell(step.node, 0)
            if relation == WORD:
                roots += 2 * is_at_top
                self.marks.append(LEAF)
                self.leaves.append(place)
                self.leaf_starts.append(lister.start_of(step.node))
                self.proved.append(Proved(symbol=lister.items.cell(step.node, 1), step=place, past=step.past))
            elif lister.shapes[relation].may_be_shown and (mark := self._mark(step.node)):
                self.proved.append(Proved(symbol=mark, step=place, past=step.past))
                if mark > 0:
                    roots += is_at_top
                    self.marks.append(mark)
                    self.open_until.append(step.past)
        self._close_before(len(self.steps))
        return roots == 1

    def _close_before(self, place: int) -> None:
        while self.open_until and self.open_until.last() <= place:
            self.open_until.pop()
            self.marks.append(CLOSE)

    def _mark(self, node: int) -> int:
        if node >= len(self.labels_of_nodes):
            self.labels_of_nodes.pad(self.lister.items.count + 1)
        if not self.labels_of_nodes[node]:
            self.labels_of_nodes[node] = self._named_label(node)
        return self.labels.marks[self.labels_of_nodes[node]]

    def _named_label(self, node: int) -> int:
        items, labels = self.lister.items, self.labels
        row, positions = labels.draft(), self.lister.shapes[items.cell(node, 0)].positions
        for place in range(items.width):
            labels.cells[row + place] = 0 if positions >> place & 1 else items.cell(node, place)
        label = labels.enter_draft()
        if label >= len(labels.marks) or labels.marks[label] == -1:
            while label >= len(labels.marks):
                labels.marks.append(-1)
            self.name_label(label, node)
        return label

    @hook
    def name_label(self, label: int, node: int) -> None:
        self.labels.marks.view()[label] = self._mark_of_label(node)
