"""How often each node is expected to be used, from any chart under inside. `prover.outside` is the definition.

A node is used as often as each of its users is, times the share of that user's proofs that it is in.
"""

import math

from deduce.machine.cycles import Equations
from deduce.machine.records import Int32, Shared, Struct, Vec, routine
from deduce.readers.components import COMPONENT, DONE, FINISHED, Walk
from deduce.readers.listing import Lister
from deduce.semirings.inside import log_add

_FAINT = -600.0  # the log of a number of uses that is kept as a log, since a float would soon lose it
_LN2 = math.log(2)


class Uses(Struct):
    plain: float
    log_of_faint: float

    def log(self) -> float:
        return log_add(math.log(self.plain), self.log_of_faint)


class Outside(Equations):
    """Its equations are over totals."""

    WORK, DOES_MOST_WORK = "finding outside weights", True

    lister: Shared[Lister]
    of_nodes: Vec[Uses]
    of_facts: Vec[Uses]
    logs: Vec[float]  # the answer, by node
    entropy: float  # of the choices among proofs, in nats

    walk: Walk
    order: Vec[Int32]  # each component's nodes, after a 0, from the leaves up
    is_cycle: Vec[bool]  # by component
    members: Vec[Int32]  # by node: 1 more than its number in the cycle at hand
    shares: Vec[float]  # of the proofs that were last listed
    number: Vec[float]

    @routine
    def pass_down(self, goal: int, facts: int) -> None:
        self._put_in_order(goal)
        self.members.pad(self.lister.items.count + 1)
        self.number.pad(1)
        for _ in range(self.lister.items.count + 1):
            self.of_nodes.append(Uses(log_of_faint=-math.inf))
        for _ in range(facts + 1):
            self.of_facts.append(Uses(log_of_faint=-math.inf))
        self.of_nodes[goal].plain = 1.0
        past = len(self.order)
        while past:
            first = past
            while self.order[first - 1]:
                first -= 1
            if self.is_cycle.pop():
                self._solve_cycle(first, past)
            for place in range(first, past):
                self._pass_on(self.order[place])
            for place in range(first, past):
                self.members[self.order[place]] = 0
            past = first - 1
        for uses in self.of_nodes:
            self.logs.append(uses.log())

    def _put_in_order(self, goal: int) -> None:
        lister, walk = self.lister, self.walk
        walk.start(goal)
        while (node := walk.advance()) != FINISHED:
            if node == COMPONENT:
                self._note_component()
                walk.leave()
            elif lister.has_proofs(node):
                lister.list_any(node, math.inf)
                for number in range(len(lister.logs)):
                    lister.open_proof(number)
                    for child in lister.children:
                        if child > 0 and walk.mark(child) != DONE:
                            walk.edges.append(child)
                walk.enter(node)
            else:
                walk.set_mark(node, DONE)

    def _note_component(self) -> None:
        walk = self.walk
        self.order.append(0)
        for depth in range(walk.current, len(walk.frames)):
            self.order.append(walk.frames[depth].vertex)
        frame, is_cycle = walk.frames[walk.current], walk.current + 1 < len(walk.frames)
        for edge in range(frame.first, frame.past):
            is_cycle |= walk.edges[edge] == frame.vertex
        self.is_cycle.append(is_cycle)

    def _list_shares(self, node: int) -> float:
        """Lists a node's proofs, with their logs made into those of their shares. Gives the entropy of the choice."""
        logs, best = self.lister.logs, 0
        self.lister.list_any(node, math.inf)
        self.shares.stretch(len(logs))
        for number in range(len(logs)):
            best = number if logs[number] > logs[best] else best
        # The best proof is left out of these sums, so that a small entropy keeps its digits.
        top, rest, losses = logs[best] if logs else 0.0, 0.0, 0.0
        for number in range(len(logs)):
            self.shares[number] = weight = math.exp(logs[number] - top)
            if number != best and weight:
                rest, losses = rest + weight, losses + weight * (top - logs[number])
        log_of_sum = math.log1p(rest)
        for number in range(len(logs)):
            logs[number] = logs[number] - top - log_of_sum
            self.shares[number] /= 1 + rest
        return log_of_sum + losses / (1 + rest)

    def _pass_on(self, node: int) -> None:
        """Passes a node's uses on to the children that are outside its cycle."""
        lister, log = self.lister, self.of_nodes[node].log()
        count = math.exp(log)
        if entropy := self._list_shares(node):
            self.entropy += count * entropy
        for number in range(len(lister.logs)):
            lister.open_proof(number)
            faint = log + lister.logs[number]
            for child in lister.children:
                if child < 0 or not self.members[child]:
                    uses = self.of_nodes[child] if child > 0 else self.of_facts[-child]
                    if faint > _FAINT and self.shares[number]:
                        uses.plain += count * self.shares[number]
                    else:
                        uses.log_of_faint = log_add(uses.log_of_faint, faint)

    def _solve_cycle(self, first: int, past: int) -> None:
        lister, operations = self.lister, self.operations
        self.begin(past - first)
        for unknown in range(self.size):
            self.members[self.order[first + unknown]] = 1 + unknown
            self._set(operations.at(self.constants, unknown), self.of_nodes[self.order[first + unknown]].log())
        for user in range(self.size):
            self._list_shares(self.order[first + user])
            for number in range(len(lister.logs)):
                lister.open_proof(number)
                for child in lister.children:
                    if child > 0 and self.members[child]:
                        self.factors.append(user)
                        self._set(self.add_term(self.members[child] - 1), lister.logs[number])
        self.solve()
        for unknown in range(self.size):
            log = math.log(self.constants[2 * unknown]) + self.constants[2 * unknown + 1] * _LN2
            self.of_nodes[self.order[first + unknown]] = Uses(log_of_faint=log)

    def _set(self, value: int, log: float) -> None:
        self.number[0] = log
        self.operations.set_number(value, self.number.address)
