"""Sets up pruning for a system, and then for each input."""

import math
from weakref import WeakKeyDictionary, WeakValueDictionary

from attrs import evolve

from deduce.estimates.tagging import Tagger
from deduce.machine.encoding import OF_SCORES, Encoding
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.pruned.chart import FactValues, Grown, PrunedChart
from deduce.provers.pruned.forest import BYTES_FOR_AN_ITEM
from deduce.provers.pruned.joins import Joins
from deduce.provers.pruned.tables import Form, Tables, tables_of
from deduce.rules.chains import NotAChain
from deduce.search.outlook import Outlook
from deduce.search.policy import TIE_MARGIN, Policy
from deduce.search.priorities import NATS_IN_A_BIT
from deduce.support.cache import remembered

_HANDICAP = 0.25  # nats for each word outside a span, as the boundary estimate has
_JOINT_WIDTH = 3.0  # nats more for two children than for one item, since both estimates may err
_FIRST_PASS_BITS = 9.5


class PrunedProver:
    """It serves one system, but does not keep that alive."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._facts = FactValues()
        self._spare: list[Joins] = []
        self._lent: set[Joins] = set()
        # While one chart of a sentence lasts, those for other semirings read the same forest.
        self._in_use: WeakValueDictionary[tuple[Sentence, float, bool], Grown] = WeakValueDictionary()

    def prove(self, system: System, sentence: Sentence, encoding: Encoding, policy: Policy) -> PrunedChart:
        key = sentence, policy.prune, policy.wants_only_best
        if (grown := self._in_use.get(key)) is None:
            grown = self._in_use[key] = self._grown(sentence, policy)
        return PrunedChart(system, sentence, encoding, self._tables, self._facts, grown)

    def sharpened(self, outlook: Outlook, system: System, sentence: Sentence, limits: Policy) -> Outlook:
        """Gives the items of the best parses that pruning finds their true outside scores there."""
        chart = self.prove(system, sentence, OF_SCORES, evolve(limits, prune=_FIRST_PASS_BITS))
        if chart.goal is None:
            return outlook
        (total,), reach = chart.values([chart.goal]), _FIRST_PASS_BITS * NATS_IN_A_BIT
        known = {item: outside - total for item, outside in chart.best_outsides(reach).items()}
        return evolve(outlook, known=known, penalty=2 * reach, of_goal=-total)

    def _grown(self, sentence: Sentence, policy: Policy) -> Grown:
        try:
            forest = self._spare.pop()
        except IndexError:
            forest = self._new_forest()
        forest.width = width = policy.prune * NATS_IN_A_BIT + self._tables.more_width
        forest.joint_width, forest.margin = width + _JOINT_WIDTH, TIE_MARGIN if policy.wants_only_best else math.inf
        forest._policy, forest.most_items = policy, policy.most_items(BYTES_FOR_AN_ITEM)
        forest.tagger.read(sentence)
        forest.tagger.tag(_HANDICAP, True)
        forest.fill()
        return Grown(forest, self._spare, self._lent)

    def _new_forest(self) -> Joins:
        tables = self._tables
        keys, firsts = tables.first_keys, tables.firsts
        return Joins(
            labels=tables.labels,
            rules=tables.rules,
            firsts=firsts,
            has_rules=tables.has_rules,
            contexts=tables.contexts,
            best_in_context=tables.contexts.max(axis=1),
            unary_keys=keys[Form.UNARY],
            lexical_keys=keys[Form.LEXICAL],
            goal_keys=keys[Form.GOAL],
            first_unary=firsts[keys[Form.UNARY]],
            first_lexical=firsts[keys[Form.LEXICAL]],
            first_goal=firsts[keys[Form.GOAL]],
            tagger=Tagger.of(tables.tag_model),
        )


_PRUNERS: WeakKeyDictionary[System, PrunedProver | None] = WeakKeyDictionary()


def pruner_of(system: System) -> PrunedProver | None:
    """Is None unless the system is a binary grammar with no empty rules and no side conditions."""
    if system not in _PRUNERS:
        try:
            _PRUNERS[system] = PrunedProver(remembered(("pruning", system.digest), lambda: tables_of(system)))
        except NotAChain:
            _PRUNERS[system] = None
    return _PRUNERS[system]
