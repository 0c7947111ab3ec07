"""The best derivation. Ties are broken by content, so that every prover gives the same."""

from collections import defaultdict
from collections.abc import Sequence

from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node, Proof
from deduce.support.graphs import components


class Best:
    """The chosen proof of each node with a finite value. Following them never goes round a cycle."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        # Where large scores cancel, rounding can put a cycle of weight one alone in first place.
        self._may_gain = reader.system.gains_weight or reader.sentence.gains_weight
        self._admitted: dict[Node, list[Proof]] = {}
        self._chosen: dict[Node, Proof | None] = {}

    def children(self, node: Node) -> Sequence[Node]:
        return proof.children if (proof := self.proof(node)) else ()

    def proof(self, node: Node) -> Proof | None:
        """None for an input fact."""
        if len(proofs := self._tied(node)) < 2 and not self._may_gain:
            return proofs[0] if proofs else None
        if node not in self._chosen and proofs and not self._may_lead_back(node):
            self._chosen[node] = self._first(proofs)
        while node not in self._chosen:
            for component in components([node], self._may_lead_back):
                if (stuck := self._choose(component)) and self._admit_next_best(stuck):
                    break
                self._chosen |= dict.fromkeys(stuck)
        return self._chosen[node]

    def _tied(self, node: Node) -> Sequence[Proof]:
        """Gives the best proofs, and any others that have been admitted."""
        if node not in self._admitted:
            self._admitted[node] = list(self._reader.chart.best_proofs(node))
        return self._admitted[node]

    def _admit_next_best(self, nodes: set[Node]) -> bool:
        """Lets one more proof of one of the nodes count as tied: that which loses least. False if there is none."""
        others = []
        for node in nodes if self._may_gain else ():
            logs, proof, _ = self._reader.chart.proofs(node)
            best = max(logs, default=0.0)
            others += [(best - log, node, p) for k, log in enumerate(logs) if (p := proof(k)) not in self._tied(node)]
        if others:
            _, node, least = min(others, key=lambda other: (other[0], self._reader.content(other[2])))
            self._admitted[node].append(least)
        return bool(others)

    def _may_lead_back(self, node: Node) -> list[Node]:
        """The children in the node's tied proofs. Where rules are chains, a cycle keeps to one span."""
        children = [child for proof in self._tied(node) for child in proof.children if child not in self._chosen]
        if not children or not self._reader.naming.is_in_order:
            return children
        span = self._reader.span(node)
        return [child for child in children if self._reader.span(child) == span]

    def _choose(self, component: list[Node]) -> set[Node]:
        """Gives each member the first proof that leaves the component soonest, and returns those that cannot leave.

        A cycle of weight one ties with leaving it.
        """
        waiting, users = set(component), defaultdict(list)
        for member in component:
            for proof in self._tied(member):
                for child in waiting.intersection(proof.children):
                    users[child].append(member)
        level = set(component)
        while level:
            ready = {node: [p for p in self._tied(node) if waiting.isdisjoint(p.children)] for node in level}
            chosen = {node: self._first(proofs) for node, proofs in ready.items() if proofs}
            self._chosen |= chosen
            waiting -= chosen.keys()
            level = {user for member in chosen for user in users[member] if user in waiting}
        return waiting

    def _first(self, proofs: Sequence[Proof]) -> Proof:
        """A sole proof's content is not needed, and with deep terms it is slow to write."""
        return min(proofs, key=self._reader.content) if len(proofs) > 1 else proofs[0]
