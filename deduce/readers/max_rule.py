"""The derivation with the greatest product of its rules' posteriors. `deduce.forest.max_rule` is the definition."""

import math

from deduce.machine.records import Int32, Shared, Struct, Vec, poll, routine
from deduce.model.symbols import FIRST_SYMBOL, FIRST_TERM
from deduce.readers.derivations import Deriver
from deduce.readers.items import Items

# A proof that is less likely is passed over. Among N proofs, some derivation has none that is below 1 / N.
LEAST_POSTERIOR = 1e-13
_UNITS = 1e9  # in a nat. Costs are whole numbers, so that sums tie in the same way for every prover
_NO_PROOF = 1 << 61
_HEAD, _CLAUSE, FIRST_CHILD = range(3)  # the places in a rule


def cost_of(posterior: float) -> int:
    """No rule is free, so no turn of a cycle is."""
    return 1 + int(0.5 - _UNITS * math.log(min(1.0, posterior)))


class _Group(Struct):
    """The items that count as one."""

    cost: int  # of its cheapest derivation
    rule: Int32  # which ends that
    node: Int32  # any of them


class MaxRule(Deriver):
    """For a chart under inside, whose goal has a finite value."""

    WORK, DOES_MOST_WORK = "finding the max-rule tree", True

    codes: Vec[Int32]  # by symbol: the one that stands for it
    heads: Vec[Int32]  # the derived nodes. Few passes are needed if children mostly come first, or mostly last
    outsides: Vec[float]  # theirs, as logs, over the total
    coarse: Shared[Items]
    groups: Vec[_Group]  # by coarse item
    group_of: Vec[Int32]  # by node
    rules: Shared[Items]  # the head and the children of each are groups
    posteriors: Vec[float]  # by rule
    costs: Vec[int]

    @routine
    def derive(self, root: int) -> None:
        for place in range(len(self.heads)):
            self._add_rules(self.heads[place], self.outsides[place])
        for posterior in self.posteriors:
            self.costs.append(cost_of(posterior) if posterior else _NO_PROOF)
        has_changed = True
        while has_changed:
            has_changed = False
            for rule in range(1, self.rules.count + 1):
                has_changed |= self._improve(rule)
            for rule in range(self.rules.count if has_changed else 0, 0, -1):
                self._improve(rule)
            poll(self.rules.count)
        self._write_steps(self._group(root))

    def _add_rules(self, head: int, outside: float) -> None:
        lister, rules = self.lister, self.rules
        lister.list_any(head, math.inf)
        for number in range(len(lister.logs)):
            if outside + lister.logs[number] > math.log(LEAST_POSTERIOR):
                lister.open_proof(number)
                row = rules.draft()
                rules.cells[row + _HEAD], rules.cells[row + _CLAUSE] = self._group(head), lister.clause
                place = row + FIRST_CHILD
                for child in lister.children:
                    if child > 0:
                        rules.cells[place] = self._group(child)
                        place += 1
                rule = rules.enter_draft()
                self.posteriors.pad(rule + 1)
                self.posteriors[rule] += math.exp(outside + lister.logs[number])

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
                self.groups[group] = _Group(cost=_NO_PROOF * self.lister.has_proofs(node), node=node)
        return self.group_of[node]

    def _improve(self, rule: int) -> bool:
        """Says whether the rule has lowered its head's cost."""
        head, cost = self.groups[self.rules.cell(rule, _HEAD)], self.costs[rule]
        for place in range(FIRST_CHILD, self.rules.width):
            cost = min(cost + self.groups[self.rules.cell(rule, place)].cost, _NO_PROOF)
        is_lower = cost < head.cost
        if is_lower or (cost == head.cost < _NO_PROOF and self._comes_before(rule, head.rule)):
            head.cost, head.rule = cost, rule
        return is_lower

    def _comes_before(self, rule: int, other: int) -> bool:
        rules, coarse = self.rules, self.coarse
        if rules.cell(rule, _CLAUSE) != rules.cell(other, _CLAUSE):
            return rules.cell(rule, _CLAUSE) < rules.cell(other, _CLAUSE)
        for child in range(FIRST_CHILD, rules.width if rule != other else 0):
            for place in range(coarse.width):
                ours, theirs = coarse.cell(rules.cell(rule, child), place), coarse.cell(rules.cell(other, child), place)
                if ours != theirs and min(ours, theirs) > FIRST_TERM:
                    self.compare_terms(ours, theirs)
                    return self.is_before
                if ours != theirs:
                    return ours < theirs
        return False

    def _write_steps(self, root: int) -> None:
        rules = self.rules
        self.begin_steps(root)
        while group := self.next_part():
            rule = self.groups[group].rule
            first = past = rule * rules.width + FIRST_CHILD
            while rule and past < (rule + 1) * rules.width and rules.cells[past]:
                past += 1
            self.add_step(self.groups[group].node, rules.cell(rule, _CLAUSE) if rule else 0, rules.cells, first, past)
