"""A plan bound to a grammar."""

import math
from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from deduce.grammar.faults import start_advice
from deduce.grammar.model import Grammar
from deduce.model.symbols import Word
from deduce.model.weights import WIDE
from deduce.provers.common import static
from deduce.provers.common.binding import Lines, bound, reads_grammar
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.store import Store
from deduce.rules.clauses import Item, Text, WrittenTerm
from deduce.rules.inputs import WORD
from deduce.rules.plan import Plan, Stratum
from deduce.search.policy import Policy
from deduce.semirings import COUNTING, INSIDE, VITERBI, Semiring
from deduce.support.cache import digest
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ScoreRange(NamedTuple):
    """Each is 0 if that is further out."""

    least: float
    greatest: float
    greatest_finite: float

    @staticmethod
    def of(scores: list[float]) -> "ScoreRange":
        greatest = float(max(0.0, max(scores, default=0.0)))
        finite = greatest if greatest < math.inf else float(max([0.0, *(s for s in scores if s < math.inf)]))
        return ScoreRange(float(min(0.0, min(scores, default=0.0))), greatest, finite)


class System:
    """Holds all that is the same for every sentence, including what the rules prove from the grammar alone.

    The semiring says which of the written facts there are, and gives each a score. Any built-in semiring can then
    take its values from those scores. Large `tables` of facts become items only if something reads `facts`.
    """

    def __init__(
        self,
        plan: Plan,
        grammar: Grammar | None,
        start: str | None,
        limits: Policy,
        semiring: Semiring[Any] = VITERBI,
        compiled: static.Compiled | None = None,
    ) -> None:
        binding = bound(plan, grammar, start, semiring)
        self.plan = plan
        self.start = start
        self.semiring = semiring
        self.reads_grammar = reads_grammar(plan)
        self.reads_words = any(pattern.relation == WORD for clause in plan.dynamic.clauses for pattern in clause.body)
        self.start_advice = start_advice(grammar.outline) if grammar and start == grammar.start else None
        self.unscored_weight = binding.unscored_weight
        self.rule_numbers = binding.rule_numbers
        self.lines = binding.lines
        self.tables = binding.tables
        self.symbols = binding.codes.symbols
        self.terms = binding.codes.terms
        self.word_codes = {s.text: self.symbols.encode(s) for s in self.symbols.symbols if isinstance(s, Word)}
        self._codes = binding.codes
        self._numbers_its_facts = grammar is None
        self._values: dict[Semiring[Any], dict[Item, Any]] = {}
        self.constants = {
            clause.number: [0 if slot.constant is None else self.code(slot.constant) for slot in clause.slots]
            for clause in plan.static.clauses + plan.dynamic.clauses
        }
        self.digest = system_digest(plan, grammar, start, semiring)
        if semiring.scale is None:
            kept = [table.rows.tobytes().hex() for table in self.tables]  # their scores follow from the plan
            self.digest = digest(self.digest, repr(self.lines.facts), repr(self.lines.scores), *kept)
        self.static_limits = Policy(max_items=limits.max_items, max_memory=limits.max_memory)
        self.static, self._compiled = static.proved(self, limits, compiled)
        if self._compiled:  # its items come in another order, and so have other numbers
            self.digest = digest(self.digest, "compiled")
        for item, score in self.static.chart.scores.items():
            self.facts.add(item, score)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_values": {}}

    def code(self, constant: int | Text | WrittenTerm) -> int:
        return self._codes.of(constant)

    def stores(self, sentence: Sentence) -> list[Store]:
        """Where each relation's facts are."""
        return [self.facts if relation.static else sentence.facts for relation in self.plan.relations]

    # The facts.

    @property
    def is_in_columns(self) -> bool:
        """Whether it has tables whose facts need never be items."""
        return bool(self.tables) and not self.plan.static.clauses

    @property
    def size(self) -> int:
        """About how many facts there are."""
        return len(self.lines.facts) + sum(len(table.rows) for table in self.tables) + len(self.static.chart.scores)

    @lazy
    def all_lines(self) -> Lines:
        """Those of the tables too, though not their decimals."""
        if not self.tables:
            return self.lines
        facts, scores, numbers = list(self.lines.facts), list(self.lines.scores), list(self.lines.numbers)
        for table in self.tables:
            facts += table.facts()
            scores += table.scores.tolist()
            is_numbered = self._numbers_its_facts and not table.is_for_negation
            numbers += (table.first_number + table.rows).tolist() if is_numbered else [None] * len(table.rows)
        values = list(map(self.semiring.from_log, scores)) if self.semiring.scale else self.own_values()
        return Lines(facts, scores, values, numbers, self.lines.decimals)

    def own_values(self) -> list[Any]:
        """Gives the values of all the lines under a user's semiring."""
        return [*self.lines.values, *chain.from_iterable(table.own_values or () for table in self.tables)]

    @lazy
    def facts(self) -> Store:
        """The written facts, and then what the grammar alone proves. Each has the score of its best proof."""
        store, lines = Store(), self.all_lines
        for fact, score in zip(lines.facts, lines.scores, strict=True):
            store.add(fact, max(score, store.scores.get(fact, score)))
        return store

    @lazy
    def has_one_line_for_each_fact(self) -> bool:
        """Whether its lines and the rows of its tables are its facts, in order, so that `facts` need not be made."""
        return self.is_in_columns and not self.repeated

    def facts_of(self, relation: int) -> list[Item]:
        if not self.has_one_line_for_each_fact:
            return self.facts.items(relation)
        in_tables = (table.facts() for table in self.tables if table.relation == relation)
        return [*(fact for fact in self.lines.facts if fact[0] == relation), *chain.from_iterable(in_tables)]

    @lazy
    def fact_list(self) -> list[Item]:
        return list(self.facts.scores)

    def number_of(self, fact: Item) -> int:
        """Gives a fact's place in that list, from 1."""
        return self._numbers[fact]

    @lazy
    def _numbers(self) -> dict[Item, int]:
        return {fact: number for number, fact in enumerate(self.fact_list, 1)}

    @lazy
    def repeated(self) -> dict[Item, list[float]]:
        """The scores of each fact that is written more than once."""
        if self.is_in_columns:
            from deduce.provers.common.fact_tables import has_repeats

            may_repeat = has_repeats(self.lines.facts, self.tables)
        else:
            may_repeat = len(self.all_lines.facts) + len(self.static.chart.scores) > len(self.facts.scores)
        return self.scores_of_repeated() if may_repeat else {}

    def scores_of_repeated(self) -> dict[Item, list[float]]:
        lines, scores = self.all_lines, dict[Item, list[float]]()
        for fact, score in zip(lines.facts, lines.scores, strict=True):
            scores.setdefault(fact, []).append(score)
        return {fact: own for fact, own in scores.items() if len(own) > 1}

    @property
    def has_choices(self) -> bool:
        """Whether a fact may have several derivations: by being written twice, or by rules that need no sentence."""
        return bool(self.repeated) or any(not self.plan.relations[r].boolean for r in self.plan.static.derived)

    # Their weights.

    def values(self, semiring: Semiring[Any]) -> dict[Item, Any]:
        """The value of each fact, and of each item that the grammar alone proves, in the order of `facts`."""
        if semiring not in self._values:
            lines, values = self.all_lines, dict[Item, Any]()
            for fact, score, own in zip(lines.facts, lines.scores, lines.values, strict=True):
                value = own if semiring is self.semiring else semiring.from_log(score)
                values[fact] = semiring.plus(values[fact], value) if fact in values else value
            sums = self.proved_values(semiring, values.__getitem__)
            self._values[semiring] = values | {item: sums.get(item, semiring.one) for item in self.static.chart.scores}
        return self._values[semiring]

    def decimal_weights(self) -> dict[Item, Decimal]:
        """The weight of each written fact under inside, to more digits than its log holds."""
        lines, weights = self.all_lines, dict[Item, Decimal]()
        texts = iter(self.decimal_texts() if self.semiring.scale in (VITERBI.scale, None) else ())
        for fact, score in zip(lines.facts, lines.scores, strict=True):
            weight = Decimal(text) if (text := next(texts, None)) else WIDE.exp(Decimal(score))
            weights[fact] = WIDE.add(weights.get(fact, 0), weight)
        return weights

    def decimal_texts(self) -> list[str]:
        texts = self.lines.decimals.split()
        for table in self.tables:
            if table.is_for_negation:
                texts += ["1"] * len(table.rows)
            else:
                texts += map(str, map(table.source.decimals().__getitem__, table.rows.tolist()))
        return texts

    @lazy
    def score_range(self) -> ScoreRange:
        scores = list(self.lines.scores if self.is_in_columns else self.facts.scores.values())
        scores += [float(end(initial=0.0)) for table in self.tables for end in (table.scores.min, table.scores.max)]
        return ScoreRange.of(scores)

    @property
    def is_unweighted(self) -> bool:
        return self.score_range.least == self.score_range.greatest == 0

    @property
    def gains_weight(self) -> bool:
        return self.score_range.greatest > 0

    @property
    def greatest_gain(self) -> float:
        return self.score_range.greatest_finite

    @lazy
    def has_doubtful_sums(self) -> bool:
        """Whether floats could not sum, under inside, some cycle that the grammar alone proves."""
        return bool(self.weighted_by_grammar) and any(map(math.isnan, self.values(INSIDE).values()))

    def plain_scores(self) -> "NDArray[Any] | None":
        """Gives the values under Viterbi and under inside as one array, if it has them so."""
        return self.line_scores() if self.has_one_line_for_each_fact else None

    def line_scores(self) -> "NDArray[Any]":
        """Gives the score of each written line, and then of each row of the tables."""
        import numpy as np  # it is slow to import

        return np.concatenate([self.lines.scores, *(table.scores for table in self.tables)])

    @lazy
    def numbered_lines(self) -> "tuple[NDArray[Any], NDArray[Any]]":
        """The number of the rule that each line comes from, or -1; and each line's score."""
        import numpy as np  # it is slow to import

        lines = self.all_lines
        return np.array([-1 if number is None else number for number in lines.numbers], int), np.array(lines.scores)

    @lazy
    def rule_of_each_fact(self) -> "NDArray[Any]":
        """The number of the grammar's rule, or -1, in the order of `fact_list`."""
        import numpy as np

        return np.array([self.rule_numbers.get(fact, -1) for fact in self.fact_list], int)

    # What needs no sentence.

    @lazy
    def weighted_by_grammar(self) -> list[Item]:
        """The weighted items that the grammar alone proves."""
        return static.weighted_items(self.static, self.plan)

    def proved_values(self, semiring: Semiring[Any], of_fact: Callable[[Item], Any]) -> dict[Item, Any]:
        """Gives at least those of the weighted items that the grammar alone proves."""
        if self._compiled and self.weighted_by_grammar and semiring in (VITERBI, INSIDE, COUNTING):
            return self._compiled(self, semiring)
        return self.static.sums(self.weighted_by_grammar, semiring, of_fact)

    def with_static_rules_alone(self) -> "System":
        """Gives a system that proves, from an empty input, what this one proves once."""
        plan, alone = self.plan, object.__new__(System)
        relations = tuple(
            evolve(relation, static=False) if number in plan.static.derived else relation
            for number, relation in enumerate(plan.relations)
        )
        once, each_time = Stratum.of([], relations), Stratum.of(plan.static.clauses, relations)
        for name, value in vars(self).copy().items():
            if not isinstance(getattr(System, name, None), lazy):
                setattr(alone, name, value)
        alone.plan = evolve(plan, relations=relations, static=once, dynamic=each_time, trees=(), marks=(), query=None)
        alone.lines, alone._values, alone._compiled = self.lines, {}, None
        alone.static = static.unstarted(alone, Policy())
        return alone


def system_digest(plan: Plan, grammar: Grammar | None, start: str | None, semiring: Semiring[Any]) -> str:
    return digest(plan.digest, grammar.digest if grammar else "", start or "", semiring.scale or "")
