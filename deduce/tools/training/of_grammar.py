"""What training changes in a grammar: the weights of each category's rules."""

import math
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from attrs import evolve

from deduce.api.intake import Input
from deduce.api.options import Options
from deduce.api.parser import Parser
from deduce.grammar.model import Grammar, Rule
from deduce.model.weights import log_of
from deduce.rules.plan import Plan
from deduce.support.files import shipped
from deduce.tools.training.fitting import fitted
from deduce.tools.training.symmetry import Entry, alike, note_alike


class GrammarModel:
    def __init__(self, grammar: Grammar, options: Mapping[str, Any], corpus: list[Input]) -> None:
        chosen = Options.of(dict(options))
        Plan.load(chosen.rules, chosen.facts, params=chosen.params)  # unlike the grammars, the plan is worth storing
        self._grammar, self._options, self._corpus, self._start = grammar, dict(options), corpus, chosen.start
        self._first: Parser | None = None  # of those that differ only in their weights
        if not grammar.expansion and not chosen.facts and chosen.rules in shipped(".rules"):  # these name no category
            weights: dict[Entry, Decimal] = {(rule.category, *rule.body): rule.weight for rule in grammar.rules}
            hidden = grammar.categories.keys() - {chosen.start or grammar.start}
            note_alike(list(map(str, alike(weights, hidden))), "make their rules' weights differ a little")

    def parser(self, *, is_shipped: bool) -> Parser:
        grammar = self._grammar
        if self._first and _differs_only_in_weights(self._first, grammar):
            logs = [log_of(rule.weight) if rule.weight else -math.inf for rule in grammar.rules]
            return self._first.reweighted(logs, grammar)
        if self._first and self._first.engines.name == "native":  # it is loaded, so Python would save nothing
            self._options["engine"] = "native"
        self._first = Parser(grammar, semiring="inside", rule_counts=True, **self._options)
        assert self._first.grammar is not None
        self._grammar, self._options["normalize"] = self._first.grammar, False
        return self._first

    def inputs(self) -> list[Input]:
        return self._corpus

    def fit(self, counts: Mapping[Any, float], smoothing: float | None) -> None:
        self._grammar = reweighted(self._grammar.starting_at(self._start or self._grammar.start), counts, smoothing)

    def state(self) -> dict[str, Any]:
        return {"grammar": self._grammar}


def _differs_only_in_weights(parser: Parser, grammar: Grammar) -> bool:
    """Says whether a parser for this grammar would have the same facts, and start in the same engine."""

    def outline(one: Grammar) -> list[tuple[Any, ...]]:
        return [(rule.category, rule.body, not rule.weight) for rule in one.rules]

    assert parser.grammar is not None
    if parser.options.normalize or grammar.expansion or parser.engines.name != "native":
        return False
    return outline(parser.grammar) == outline(grammar)


def reweighted(grammar: Grammar, counts: Mapping[Any, float], smoothing: float | None) -> Grammar:
    fit = partial(fitted, smoothing=smoothing)
    if grammar.expansion:
        from deduce.grammar.language import expansion, weighting

        written = weighting.fitted(grammar.expansion.written, counts, fit)
        return expansion.expanded(written, Grammar((), None, grammar.recipe))
    weights: dict[Rule, Decimal] = {}
    for rules in grammar.categories.values():
        weights |= zip(rules, fit([r.weight for r in rules], [counts.get(r, 0.0) for r in rules]), strict=True)
    return Grammar(tuple(evolve(rule, weight=weights[rule]) for rule in grammar.rules), grammar.start, grammar.recipe)
