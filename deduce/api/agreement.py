"""Finds out whether a sentence failed only on its features, by parsing it again without them."""

import contextlib
from itertools import islice

from deduce.api.engines import Engines
from deduce.api.intake import Intake
from deduce.api.job import Job
from deduce.api.options import LIMITS, Options
from deduce.api.policies import Policies
from deduce.errors import LimitError
from deduce.forest.reader import Naming
from deduce.grammar.language.clashes import backbone, likeliest_clash
from deduce.grammar.language.matching import Leaf
from deduce.grammar.language.syntax import WrittenGrammar
from deduce.model.tree import Tree
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.plan import Plan
from deduce.search.policy import Policy
from deduce.support import clock
from deduce.support.limits import Limits

_MOST_TREES = 20


class ClashFinder:
    def __init__(self, written: WrittenGrammar, chosen: Options) -> None:
        self._written, self._grammar = written, backbone(written)
        limits = {name: getattr(chosen, name) for name in LIMITS}
        options = Options(engine="python" if chosen.engine == "python" else "auto", **limits)
        policy = Policy(max_items=options.max_items, max_memory=options.max_memory)
        system = System(Plan.load(options.rules, params=options.params), self._grammar, self._grammar.start, policy)
        self._intake = Intake(system, self._grammar, chosen.unk)
        self._engines, self._policies = Engines(system, options.engine), Policies(system, options)
        self._naming = Naming(system, self._intake.label, self._grammar)

    def clash(self, failed: Sentence, limits: Limits) -> str | None:
        """Says which feature clashed, or gives None if the words have no tree even without features."""
        with clock.paused(), contextlib.suppress(LimitError, MemoryError):
            sentence = self._intake.sentence(failed.source)
            job = Job(self._engines, self._policies, self._naming, self._grammar, sentence, limits)
            trees = map(self._with_leaves, islice(job.forest(), _MOST_TREES))
            return likeliest_clash(self._written, trees, self._grammar.knows)
        return None

    def _with_leaves(self, tree: Tree) -> tuple[Tree, list[Leaf]]:
        return tree, [Leaf(token, self._intake.word(token, not place)) for place, token in enumerate(tree.leaves())]
