"""The derivation with the greatest product of its rules' posteriors. `deduce.forest.max_rule` is the definition.

Most items are too unlikely to be in it, so their proofs are never opened. No rule is likelier than its head, which
gives a cost that is too low for each group that is still closed. If the cheapest derivation has no such group even
so, it is the cheapest of all. Otherwise the groups in and near it are opened, and the search is made again.
"""

import math

from deduce.machine.records import Int32, Shared, Struct, Vec, poll, routine
from deduce.model.symbols import FIRST_SYMBOL, FIRST_TERM
from deduce.readers.components import COMPONENT, DONE, FINISHED, Walk
from deduce.readers.derivations import Deriver
from deduce.readers.items import Items

# A proof that is less likely is passed over. Among N proofs, some derivation has none that is below 1 / N.
LEAST_POSTERIOR = 1e-13
_UNITS = 1e9  # in a nat. Costs are whole numbers, so that sums tie in the same way for every prover
_ROUNDING = 1000  # units, by which a rule may seem likelier than its head
_NO_PROOF = 1 << 61
_LIKELY = 1e-2  # a group with this posterior is opened before the first search
_FIRST_MARGIN = 3 * int(_UNITS)  # how much dearer a derivation may be, and count as near. It grows with each search
_MANY = 4  # once one group in this many is open, the rest are opened too
_CLAUSE, FIRST_CHILD = range(2)  # the places in a rule


def cost_of(posterior: float) -> int:
    """No rule is free, so no turn of a cycle is."""
    return 1 + int(0.5 - _UNITS * math.log(min(1.0, posterior)))


class Head(Struct):
    """A derived item that is in some proof."""

    uses: float
    outside: float  # as a log, over the total
    node: Int32
    next: Int32  # 1 + the place of another in its group, or 0


class _Group(Struct):
    """The items that count as one."""

    posterior: float
    margin: int  # what is left of it on the way here
    search: Int32  # the last one that it was near to
    node: Int32  # any of them
    closed: Int32  # 1 + the place of its first head, until its rules have been listed
    first: Int32  # of its rules
    past: Int32
    rule: Int32  # which ends its cheapest derivation


class MaxRule(Deriver):
    """For a chart under inside, whose goal has a finite value."""

    WORK, DOES_MOST_WORK = "finding the max-rule tree", True

    codes: Vec[Int32]  # by symbol: the one that stands for it
    heads: Vec[Head]
    coarse: Shared[Items]
    groups: Vec[_Group]  # by coarse item
    group_of: Vec[Int32]  # by node
    costs: Vec[int]  # by group: of its cheapest derivation
    distinct: Shared[Items]  # the rules of the group that is being opened
    posteriors: Vec[float]  # theirs
    rules: Vec[Int32]  # [rule, place]. The children are groups
    rule_costs: Vec[int]
    opened: int
    near: Vec[Int32]
    walk: Walk

    @routine
    def derive(self, root: int) -> None:
        self._form_groups()
        top, search, margin = self._group(root), 0, _FIRST_MARGIN
        with_heads = self.coarse.count
        self._open_all(_LIKELY)
        while True:
            if _MANY * self.opened > with_heads:
                self._open_all(0.0)
            self._find_costs(top)
            if self._write_steps(top):
                return
            search += 1
            self._open_near(top, search, margin)
            margin = min(margin + margin // 4, _NO_PROOF)

    def _form_groups(self) -> None:
        for place in range(len(self.heads)):
            head = self.heads[place]
            number = self._group(head.node)
            group = self.groups[number]
            group.posterior += head.uses
            head.next, group.closed = group.closed, place + 1
            self.costs[number] = max(0, cost_of(group.posterior) - _ROUNDING)
            poll(4)

    def _group(self, node: int) -> int:
        if node >= len(self.group_of):
            self.group_of.pad(self.lister.items.count + 1)
        if not self.group_of[node]:
            row = self.coarse.draft()
            for place in range(self.coarse.width):
                code = self.lister.items.cell(node, place)
                is_symbol = 0 <= code - FIRST_SYMBOL < len(self.codes)
                self.coarse.cells[row + place] = self.codes[code - FIRST_SYMBOL] if is_symbol else code
            self.group_of[node] = group = self.coarse.enter_draft()
            if group >= len(self.groups):
                self.groups.pad(group + 1)
                self.groups[group].node = node
                self.costs.pad(group + 1)
                self.costs[group] = _NO_PROOF * self.lister.has_proofs(node)
        return self.group_of[node]

    def _open(self, number: int) -> None:
        distinct, head = self.distinct, self.groups[number].closed
        distinct.forget()
        self.posteriors.clear()
        while head:
            self._add_proofs(self.heads[head - 1])
            head = self.heads[head - 1].next
        self.opened += 1
        if not distinct.count:
            self.costs[number] = _NO_PROOF
        group = self.groups[number]
        group.closed = 0
        group.first = len(self.rule_costs)
        group.past = group.first + distinct.count
        for rule in range(1, distinct.count + 1):
            self.rule_costs.append(cost_of(self.posteriors[rule]))
            for place in range(distinct.width):
                self.rules.append(distinct.cell(rule, place))

    def _add_proofs(self, head: Head) -> None:
        lister, distinct = self.lister, self.distinct
        lister.list_any(head.node, math.inf)
        for number in range(len(lister.logs)):
            if (log := head.outside + lister.logs[number]) > math.log(LEAST_POSTERIOR):
                lister.open_proof(number)
                row = distinct.draft()
                distinct.cells[row + _CLAUSE], place = lister.clause, row + FIRST_CHILD
                for child in lister.children:
                    if child > 0:
                        distinct.cells[place] = self._group(child)
                        place += 1
                rule = distinct.enter_draft()
                self.posteriors.pad(rule + 1)
                self.posteriors[rule] += math.exp(log)

    def _open_all(self, least_posterior: float) -> None:
        for number in range(1, len(self.groups)):
            if self.groups[number].closed and self.groups[number].posterior > least_posterior:
                self._open(number)

    def _open_near(self, top: int, search: int, margin: int) -> None:
        """Opens the closed groups of the cheapest derivation, and most of those in any within the margin of it."""
        self.near.clear()
        self._reach(top, search, margin)
        done, width = 0, self.distinct.width
        while done < len(self.near):
            number = self.near[done]
            done += 1
            if self.groups[number].closed:
                self._open(number)
            group = self.groups[number]
            most = min(self.costs[number] + group.margin, _NO_PROOF - 1)
            for rule in range(group.first, group.past):
                if (left := most - self._cost_by(rule)) >= 0:
                    for place in range(FIRST_CHILD, width):
                        self._reach(self.rules[rule * width + place], search, left)
            poll(4 + group.past - group.first)

    def _reach(self, number: int, search: int, margin: int) -> None:
        group = self.groups[number]
        if group.search != search:
            group.search, group.margin = search, 0
            self.near.append(number)
        group.margin = max(group.margin, margin)

    def _find_costs(self, top: int) -> None:
        walk = self.walk
        walk.marks.clear()
        walk.start(top)
        while (number := walk.advance()) != FINISHED:
            if number == COMPONENT:
                self._settle_component()
                walk.leave()
            elif self.groups[number].first == self.groups[number].past:
                walk.set_mark(number, DONE)
            else:
                self._enter(number)

    def _enter(self, number: int) -> None:
        group, width = self.groups[number], self.distinct.width
        self.costs[number] = _NO_PROOF
        for row in range(group.first * width, group.past * width, width):
            for place in range(row + FIRST_CHILD, row + width):
                if self.groups[child := self.rules[place]].past and self.walk.mark(child) != DONE:
                    self.walk.edges.append(child)
        self.walk.enter(number)

    def _settle_component(self) -> None:
        walk, has_changed = self.walk, True
        while has_changed:
            has_changed = False
            for place in range(len(walk.frames) - 1, walk.current - 1, -1):
                has_changed |= self._improve(walk.frames[place].vertex)
            has_changed &= len(walk.frames) - walk.current > 1

    def _cost_by(self, rule: int) -> int:
        cost, width = self.rule_costs[rule], self.distinct.width
        for place in range(FIRST_CHILD, width):
            cost = min(cost + self.costs[self.rules[rule * width + place]], _NO_PROOF)
        return cost

    def _improve(self, number: int) -> bool:
        """Says whether one of the group's rules has lowered its cost."""
        group, before = self.groups[number], self.costs[number]
        for rule in range(group.first, group.past):
            cost, least = self._cost_by(rule), self.costs[number]
            if cost < least or (cost == least < _NO_PROOF and self._comes_before(rule, group.rule)):
                self.costs[number], group.rule = cost, rule
        poll(1 + group.past - group.first)
        return self.costs[number] < before

    def _comes_before(self, rule: int, other: int) -> bool:
        rules, coarse, width = self.rules, self.coarse, self.distinct.width
        if rules[rule * width + _CLAUSE] != rules[other * width + _CLAUSE]:
            return rules[rule * width + _CLAUSE] < rules[other * width + _CLAUSE]
        for child in range(FIRST_CHILD, width if rule != other else 0):
            for place in range(coarse.width):
                ours = coarse.cell(rules[rule * width + child], place)
                theirs = coarse.cell(rules[other * width + child], place)
                if ours != theirs and min(ours, theirs) > FIRST_TERM:
                    self.compare_terms(ours, theirs)
                    return self.is_before
                if ours != theirs:
                    return ours < theirs
        return False

    def _write_steps(self, top: int) -> bool:
        """Says whether it has, which it cannot if the cheapest derivation has a closed group."""
        width = self.distinct.width
        self.begin_steps(top)
        while number := self.next_part():
            group = self.groups[number]
            if group.closed:
                return False
            has_rule = group.first < group.past and self.costs[number] < _NO_PROOF
            row = group.rule * width
            first = past = row + FIRST_CHILD
            while has_rule and past < row + width and self.rules[past]:
                past += 1
            self.add_step(group.node, self.rules[row + _CLAUSE] if has_rule else 0, self.rules, first, past)
        return True
