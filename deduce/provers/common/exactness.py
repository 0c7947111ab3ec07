"""Decides a result's `exact`: whether all that it reports is what an unpruned, unlimited search would give."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from attrs import define, field

from deduce.provers.common.chart import Chart
from deduce.semirings import BOOLEAN, VITERBI, Semiring


class Certainty(IntEnum):
    """What a chart is sure to have right. Each level includes those before it."""

    NOTHING = 0
    THAT_IT_PARSES = 1
    THE_BEST_PARSE = 2
    EVERY_ITEM = 3


def certainty_of(chart: Chart, *, first_is_best: bool = False, negates_items: bool = False) -> Certainty:
    """`first_is_best` says that the search's order finds the best parse before any other.

    Where the rules negate items, one that was pruned may have let in a proof that is none.
    """
    if not chart.stats.pruned and chart.ran_to_the_end:
        return Certainty.EVERY_ITEM
    if chart.goal is None or (negates_items and chart.stats.pruned):
        return Certainty.NOTHING
    return Certainty.THE_BEST_PARSE if first_is_best and not chart.stats.pruned else Certainty.THAT_IT_PARSES


@define(kw_only=True)
class Grounds:
    """What is known of the work behind one result. It starts as knowing nothing."""

    semiring: Semiring[Any]
    has_query: bool
    search: Certainty = Certainty.NOTHING  # of the chart that gave the value, the best tree and the query's answers
    forests: Iterable[Chart] = field(factory=list)  # those that gave k-best lists, marginals and the like
    cannot_parse: bool = False  # it was shown, apart from that search, that there is no parse
    is_cut_short: bool = False  # by a limit

    @property
    def is_exact(self) -> bool:
        if self.is_cut_short or (self.has_query and self.search < Certainty.EVERY_ITEM):
            return False
        if self.cannot_parse:
            return True
        enough = {BOOLEAN: Certainty.THAT_IT_PARSES, VITERBI: Certainty.THE_BEST_PARSE}
        is_value_right = self.search >= enough.get(self.semiring, Certainty.EVERY_ITEM)
        return is_value_right and all(certainty_of(chart) is Certainty.EVERY_ITEM for chart in self.forests)
