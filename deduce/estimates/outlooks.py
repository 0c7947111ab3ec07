"""The estimates for one system, by name. Their tables are made on first use, and kept on disk."""

from deduce.errors import DeduceError
from deduce.estimates.astar import AStar
from deduce.estimates.boundary import Boundary
from deduce.estimates.skeleton import Plus, Skeleton, skeleton_of
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.chains import Chains, NotAChain
from deduce.search.outlook import Outlook
from deduce.semirings.inside import log_add
from deduce.support.cache import remembered
from deduce.support.lazy import lazy


class Outlooks:
    def __init__(self, system: System) -> None:
        self._system = system

    def require(self, name: str) -> None:
        """Makes the estimate's tables, or says why it cannot apply."""
        if cause := self.obstacle:
            raise DeduceError(f"the {name} priority estimates from a context-free grammar, but {cause}")
        _ = self._astar if name == "astar" else self._boundary

    @lazy
    def obstacle(self) -> str | None:
        if not self._system.reads_grammar:
            return "these rules read no grammar"
        if any(clause.structures for clause in self._system.plan.dynamic.clauses):
            return "these rules build nested terms"
        try:
            _ = self._boundary
        except NotAChain as cause:
            return str(cause)
        return None

    def outlook(self, name: str, sentence: Sentence) -> Outlook | None:
        """None where the tables would not hold, which leaves the order by cost."""
        if sentence.has_unknown_words and not self._ignores_unknown_words:
            return None
        if name == "astar":
            return self._astar.outlook(sentence) if self._astar else None
        return self._boundary.left_side(sentence) if name == "left-outside" else self._boundary.both_sides(sentence)

    @lazy
    def _ignores_unknown_words(self) -> bool:
        return Chains.of(self._system.plan).ignores_unknown_words

    @lazy
    def _boundary(self) -> Boundary:
        return remembered(("boundary", self._system.digest), lambda: Boundary(self._skeleton(log_add)))

    @lazy
    def _astar(self) -> AStar | None:
        if self._system.gains_weight:
            return None
        return remembered(("astar", self._system.digest), lambda: AStar(self._skeleton(max), self._skeleton(log_add)))

    def _skeleton(self, plus: Plus) -> Skeleton:
        return skeleton_of(self._system, plus)
