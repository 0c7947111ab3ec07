"""Finds where a sentence leaves the grammar's language, by parsing it again with prefixes.rules."""

from collections.abc import Sequence
from importlib.resources import files

from attrs import evolve

from deduce.api.engines import Engines
from deduce.api.intake import intake_for
from deduce.api.options import Options
from deduce.forest.result import Stuck
from deduce.grammar.model import Grammar
from deduce.grammar.patterns import Pattern
from deduce.model.symbols import Word
from deduce.provers.common.system import System
from deduce.rules.plan import Plan
from deduce.search.policy import Policy
from deduce.semirings import BOOLEAN
from deduce.support.limits import Limits

# A longer sentence's chart is mostly empty. The sweep would give it up, and say so in a note.
_LONGEST_SWEPT = 300


def prefix_plan() -> Plan:
    text = files("deduce.api").joinpath("prefixes.rules").read_text(encoding="utf-8")
    return Plan.from_string(text, "prefixes.rules", query="upcoming(X, J)")


class StuckFinder:
    """Its system is that of `prefix_plan`."""

    def __init__(self, system: System, grammar: Grammar, options: Options) -> None:
        self._system, self._intake = system, intake_for(system, grammar, options)
        self._engines = Engines(system, options.engine)

    def stuck(self, tokens: Sequence[str], limits: Limits) -> Stuck | None:
        """Gives None for a sentence of the grammar."""
        found = self._after(tokens, limits)
        if found.at < len(tokens):
            return self._after(tokens[: found.at], limits)._replace(word=tokens[found.at])
        return None if found.may_end else found

    def _after(self, tokens: Sequence[str], limits: Limits) -> Stuck:
        """Says how many of the tokens a sentence can begin with. The rest of the answer holds only if that is all."""
        policy = Policy(max_items=limits.max_items, max_memory=limits.max_memory, deadline=limits.deadline)
        sentence = self._intake.sentence(tokens)
        chart = self._engines.prove(sentence, BOOLEAN, evolve(policy, any_order=len(tokens) <= _LONGEST_SWEPT))
        assert self._system.plan.query is not None
        items = [chart.item(node) for node in chart.nodes(self._system.plan.query)]
        symbols = (self._system.symbols.decode(code) for _, code, position in items if position == len(tokens))
        words = sorted((symbol for symbol in symbols if isinstance(symbol, Word)), key=lambda word: word.text)
        patterns = [word for word in words if isinstance(word, Pattern) and not word.is_guess]
        expected: list[str | Pattern] = [*(word.text for word in words if not isinstance(word, Pattern)), *patterns]
        return Stuck(max((item[-1] for item in items), default=0), None, expected, may_end=chart.goal is not None)
