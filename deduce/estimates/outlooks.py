"""The estimates for one system, by name. Their tables are made on first use, and kept on disk."""

from deduce.errors import DeduceError
from deduce.estimates.astar import AStar
from deduce.estimates.boundary import Boundary
from deduce.estimates.grounding import grounding_of
from deduce.estimates.skeleton import best_scores, skeleton_of, total_scores
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.chains import Chains, NotAChain
from deduce.search.outlook import Outlook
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

    def is_rough(self, sentence: Sentence) -> bool:
        """Whether the tags beside a span say too little: of a label's subcategory, or of the path through a lattice."""
        return self._boundary.is_dense or sentence.lattice is not None

    @lazy
    def _ignores_unknown_words(self) -> bool:
        return Chains.of(self._system.plan).ignores_unknown_words

    @lazy
    def _boundary(self) -> Boundary:
        return boundary_of(self._system)

    @lazy
    def _astar(self) -> AStar | None:
        if self._system.gains_weight:
            return None

        def make() -> AStar:
            grounding = grounding_of(self._system)
            return AStar(*(skeleton_of(grounding, plus, for_a_bound=True) for plus in (best_scores, total_scores)))

        return remembered(("astar", self._system.digest), make)


def boundary_of(system: System) -> Boundary:
    """Raises NotAChain."""
    return remembered(("boundary", system.digest), lambda: Boundary(skeleton_of(grounding_of(system), total_scores)))
