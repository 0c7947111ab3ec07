"""The packed forest of one sentence, and all that can be read from it."""

import json
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from deduce.errors import DeduceError, Unanswerable
from deduce.forest import counts, export
from deduce.forest.decoding import gains_of
from deduce.forest.derivations import derivations_of
from deduce.forest.entropy import entropy, purpose_for_entropy
from deduce.forest.marginals import Marginals, marginals_of
from deduce.forest.mark_counts import arc_counts, tag_counts
from deduce.forest.reader import Reader
from deduce.forest.recall import has_constituents, max_recall_tree
from deduce.forest.result import Derivation, ItemWeights
from deduce.grammar.model import Grammar, Rule
from deduce.model.annotation import Arc, Tag
from deduce.model.tree import Tree
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.search.policy import Purpose
from deduce.semirings import INSIDE, VITERBI, Semiring
from deduce.support.lazy import lazy
from deduce.support.limits import Limits

if TYPE_CHECKING:
    from deduce.grammar.language.operators import Choice
    from deduce.grammar.language.syntax import WrittenRule

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_NO_POSTERIOR = "the parses have no posterior, since their total weight is infinite"


def _within_limits(question: F) -> F:
    """A forest is read after the call that made it has returned, so it must put the parser's limits in force itself."""

    @wraps(question)
    def ask(forest: "Forest", *arguments: Any, **keywords: Any) -> Any:
        with forest._limits.applied():
            return question(forest, *arguments, **keywords)

    return cast(F, ask)


class Forest:
    """Made by `Parser.forest`. Nothing is computed until it is asked for. With no parse, all is empty."""

    def __init__(
        self,
        read: Callable[[Semiring[Any], Purpose], Reader],
        grammar: Grammar | None,
        sentence: Sentence,
        system: System,
        limits: Limits,
    ) -> None:
        self._reader = read
        self._grammar = grammar
        self._sentence = sentence
        self._system = system
        self._limits, self._deadline = limits, limits.deadline

    def __iter__(self) -> Iterator[Tree]:
        """The trees from best to worst. Through a cycle there is no end to them."""
        self._require_trees()
        return (derivation.tree for derivation in self.derivations() if derivation.tree)

    def derivations(self) -> Iterator[Derivation]:
        """From best to worst, each made only when it is asked for."""
        if reader := self._finite(VITERBI, "there is no best parse, since a cycle gains weight"):
            yield from map(Derivation._make, derivations_of(reader).ranked())

    def kbest(self, count: int) -> list[Derivation]:
        return self._first(count, self.derivations())

    @_within_limits
    def marginals(self) -> Marginals:
        """The expected count of each label, start and end. A unary cycle can take one past 1.

        A node with more than two positions has them all in its key.
        """
        self._require_trees()
        return marginals_of(self._counted) if self._counted and self._counted.system.plan.trees else {}

    @_within_limits
    def arc_marginals(self) -> Mapping[Arc, float]:
        """The expected count of each arc that the rules' `%arc` lines give, by its head, dependent and label."""
        return arc_counts(self._counted) if self._counted else {}

    @_within_limits
    def tag_marginals(self) -> Mapping[Tag, float]:
        """The expected count of each tag that the rules' `%tag` lines give, by its label, start and end."""
        return tag_counts(self._counted) if self._counted else {}

    @_within_limits
    def fact_counts(self) -> Mapping[str, float]:
        """The expected count of each written fact and each entry of an array, by its text, where it is not zero."""
        return counts.fact_counts(self._counted) if self._counted else {}

    @_within_limits
    def rule_counts(self) -> "Mapping[Rule, float] | Mapping[WrittenRule, float]":
        """The expected count of each of the grammar's rules as written, where it is not zero."""
        if not self._counted or not self._grammar:
            return {}
        if self._grammar.expansion:
            return dict(self._grammar.expansion.counts(counts.rule_counts(self._counted))[0])
        return counts.counts_by_rule(self._counted, self._grammar.rules)

    @_within_limits
    def choice_counts(self) -> "dict[Choice, float]":
        """The expected count of each choice within the rules' groups, which training needs too."""
        expansion = self._grammar.expansion if self._grammar else None
        return expansion.counts(counts.rule_counts(self._counted))[1] if expansion and self._counted else {}

    @_within_limits
    def entropy(self) -> float:
        """Of the parses, in bits."""
        reader = self._finite(INSIDE, _NO_POSTERIOR, purpose_for_entropy(self._system, self._sentence))
        return entropy(reader) if reader else 0.0

    def max_recall(self) -> Tree | None:
        """The tree with the most expected correct nodes. If those are a grammar's, it need not derive the tree."""
        return self.max_recall_with_words()[0]

    @_within_limits
    def max_recall_with_words(self) -> tuple[Tree | None, list[str]]:
        """That tree, and its words in the order of the input."""
        self._require_trees()
        if not (reader := self._posterior):
            return None, []
        if has_constituents(reader):
            tree = max_recall_tree(reader, self.marginals())
            return tree, tree.leaves()
        return derivations_of(reader).most_gaining(gains_of(reader), self._deadline)

    def max_rule(self) -> Tree | None:
        """The tree with the greatest product of its rules' posteriors, summed over annotations and subcategories."""
        return self.max_rule_with_words()[0]

    @_within_limits
    def max_rule_with_words(self) -> tuple[Tree | None, list[str]]:
        """That tree, in the treebank's labels, and its words in the order of the input."""
        self._require_trees()
        if not (reader := self._posterior):
            return None, []
        tree, words = derivations_of(reader).max_rule(reader.naming.coarse_codes)
        return reader.naming.projection.tree(tree), words

    def sample(self, count: int, seed: int | None = None) -> list[Tree]:
        """Drawn from the posterior. With a seed, the draws depend only on it and the sentence's forest."""
        return self._first(count, self.samples(seed))

    def samples(self, seed: int | None = None) -> Iterator[Tree]:
        """Those draws, without end, each made only when it is asked for."""
        self._require_trees()
        chance = random.Random(None if seed is None else ascii((seed, self._sentence.text)))
        return derivations_of(self._posterior).samples(chance) if self._posterior else iter(())

    @property
    def exact(self) -> bool:
        """False if a beam or an early stop may have left out parses."""
        return all(self._read(semiring).is_whole for semiring in (INSIDE, VITERBI))

    @_within_limits
    def items(self) -> dict[str, ItemWeights]:
        """Every weighted item that was proved, by its text. One that is in no parse has no outside weight."""
        if not (reader := self._finite(INSIDE, _NO_POSTERIOR, Purpose.EVERY_ITEM)):
            return {}
        plan, chart = reader.system.plan, reader.chart
        nodes = [node for r in sorted(plan.dynamic.derived) if not plan.relations[r].boolean for node in chart.nodes(r)]
        weights = zip(nodes, chart.values(nodes), reader.outside.logs(nodes), strict=True)
        return {reader.text(chart.item(node)): ItemWeights(inside, outside) for node, inside, outside in weights}

    @_within_limits
    def to_data(self) -> dict[str, Any]:
        if not self._posterior:
            return export.empty_data(is_exact=self._read(INSIDE).is_whole)
        return export.as_data(self._posterior, self._deadline)

    def to_json(self) -> str:
        return json.dumps(self.to_data(), ensure_ascii=False, allow_nan=False)

    def to_dot(self) -> str:
        return export.as_dot(self.to_data())

    @lazy
    def _posterior(self) -> Reader | None:
        return self._finite(INSIDE, _NO_POSTERIOR)

    @lazy
    def _counted(self) -> Reader | None:
        """The same, for questions that need expected counts and perhaps no proofs."""
        return self._finite(INSIDE, _NO_POSTERIOR, Purpose.USES)

    def _read(self, semiring: Semiring[Any]) -> Reader:
        return self._reader(semiring, Purpose.GOAL)

    def _finite(self, semiring: Semiring[Any], otherwise: str, purpose: Purpose = Purpose.GOAL) -> Reader | None:
        reader = self._reader(semiring, purpose)
        if reader.chart.goal is None:
            return None
        if reader.chart.values([reader.chart.goal])[0] == math.inf:
            raise Unanswerable(otherwise)
        return reader

    @_within_limits
    def _first(self, count: int, many: Iterable[T]) -> list[T]:
        if type(count) is not int or count < 0:
            raise DeduceError(f"the number of trees must be a whole number, 0 or more, not {count!r}")
        taken = []
        for _, one in zip(range(count), many, strict=False):
            self._deadline.check()
            taken.append(one)
        return taken

    def _require_trees(self) -> None:
        if not self._system.plan.has_structure:
            raise DeduceError("these rules have no %tree line, nor %arc or %tag, so there are no trees or spans")
