"""The probability of a given tree: the product of its rules' weights, summed over any hidden subcategories."""

import math
from collections.abc import Container, Iterable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

from attrs import frozen

from deduce.errors import DeduceError, require_type
from deduce.grammar.model import Grammar, refuse_negative_weights
from deduce.model.symbols import rule_text
from deduce.model.tree import Production, Tree, printed
from deduce.model.weights import from_log, log_of
from deduce.support.lazy import lazy
from deduce.treebank.adapter import Adapter
from deduce.treebank.annotation import annotated, label_of, parent_of, rare_words_of, unsplit
from deduce.treebank.crossing import crosses
from deduce.treebank.transforms import TOP, relabelled, stripped, under_top

if TYPE_CHECKING:
    from deduce.tools.training.subcategories import Floats, SplitGrammar

NO_SUBCATEGORIES = "every choice of subcategories needs a rule that the grammar lacks, or that has weight 0"


@frozen
class Score:
    """A weight. Where it is 0, `reason` says why, and `missing` holds the rules that the grammar lacks."""

    log_value: float
    reason: str | None = None
    missing: tuple[Production, ...] = ()

    @property
    def value(self) -> float | Decimal:
        return from_log(self.log_value)

    @staticmethod
    def product(scores: Iterable["Score"]) -> "Score":
        logs = [score.log_value for score in scores]
        zeros = logs.count(-math.inf)
        return Score(math.fsum(logs), f"it is 0 for {zeros} of {len(logs)} trees" if zeros else None)


class Scorer:
    """`Scorer(grammar).score(tree)`. Trees are as a parser returns them: in the user's own labels and words.

    With `fragments`, a tree may have any root, and a node with no children is still to be expanded.
    """

    def __init__(
        self,
        grammar: Grammar,
        *,
        start: str | None = None,
        normalize: bool = False,
        unk: str | None = None,
        fragments: bool = False,
    ) -> None:
        require_type(grammar, Grammar, "a Grammar, as from Grammar.load")
        grammar = grammar if start is None else grammar.starting_at(start)
        self._grammar = grammar.normalized() if normalize else grammar
        self._start, self._written = grammar.outline.start, None
        if grammar.expansion or grammar.patterns or grammar.guesses:
            from deduce.grammar.language.scoring import WrittenScorer

            self._written = WrittenScorer(self._grammar, fragments=fragments)
        self._fragments = fragments
        self._adapter = Adapter(grammar, unk)
        self._recipe = self._adapter.recipe
        if fragments and self._recipe.annotates:
            raise DeduceError(
                "fragments cannot be scored with an annotated grammar, whose rules depend on their context"
            )
        refuse_negative_weights(self._grammar.rules)
        self._weights: dict[Production, Decimal] = {}
        self._rules: Container[Production] = self._weights
        self.split: SplitGrammar | None = None
        if self._recipe.split_merge is None:
            self._weights |= {(rule.category, rule.body): rule.weight for rule in self._grammar.rules}
        else:
            from deduce.tools.training import subcategories  # NumPy is slow to import

            self.split = subcategories.SplitGrammar(self._grammar.rules, self._start)
            self._rules, self._start = self.split.rows.productions.numbers, unsplit(self._start)
        labels = {label for category in grammar.outline.categories if (label := self._adapter.label(category))}
        self._labels, self._words = _by_printed_form(labels), _by_printed_form(grammar.words)

    def score(self, tree: Tree | None) -> Score:
        if isinstance(found := self.matched(tree), Score):
            return found
        if self.split is None:
            return Score(math.fsum(count * log_of(self._weights[rule]) for rule, count in self.uses(found)))
        from deduce.tools.training.given_trees import GivenTrees, nodes_of

        given = GivenTrees(nodes_of([found])[0], self.split.rows.productions, self.split.start)
        total = float(given.under(self.split.rows, self._logs).log_partition)
        return Score(total, NO_SUBCATEGORIES if total == -math.inf else None)

    def matched(self, tree: Tree | None) -> Tree | Score:
        """Gives the tree in the grammar's words and categories, with no subcategories; or else its score."""
        require_type(tree, Tree | None, "a Tree, as from Tree.from_string")
        if tree is None:
            return Score(-math.inf, "the sentence has no parse")
        if crosses(tree):
            return Score(-math.inf, "the tree's branches cross, and no context-free rule builds a phrase with a gap")
        kept = stripped(tree, keep_open=self._fragments) if self._recipe.strip else tree
        if kept is None:
            return Score(-math.inf, "the tree has nothing but traces")
        tree = self._in_the_grammars_terms(self._rooted(kept))
        if self._name(tree) != self._start and not self._fragments:
            return Score(-math.inf, f"the root is {tree.label}, not the start symbol {self._start}; see --start")
        grammar = self._grammar
        if self._written and (grammar.expansion or grammar.patterns or not all(map(grammar.knows, tree.leaves()))):
            return Score(*self._written.weigh(tree, [self._words.get(leaf, leaf) for leaf in kept.leaves()]))
        uses = self.uses(tree)
        if missing := tuple(rule for rule, _ in uses if rule not in self._rules):
            others = f" (and {len(missing) - 1} more)" * (len(missing) > 1)
            return Score(-math.inf, f"the grammar lacks {_shown(missing[0])}{others}", missing)
        if zero := next((rule for rule, _ in uses if self._weights.get(rule) == 0), None):
            return Score(-math.inf, f"the rule {_shown(zero)} has weight 0")
        return tree

    def uses(self, matched: Tree) -> list[tuple[Production, int]]:
        counts = matched.rule_counts(fragment=self._fragments)
        return [(rule, count) for written, count in counts.items() for rule in self._rules_for(written)]

    @lazy
    def _logs(self) -> "Floats":
        assert self.split
        return self.split.logs(self._grammar.rules)

    def _name(self, node: Tree) -> str:
        return self._written.category(node.label).name if self._written else node.label

    def _rooted(self, tree: Tree) -> Tree:
        """Adds the TOP that induction adds. A Penn tree's nameless outer bracket is the start symbol, or nothing."""
        if self._grammar.recipe is not None and self._start == TOP and not self._fragments:
            return under_top(tree)
        if tree.label:
            return tree
        match tree.children:
            case (Tree() as only,) if self._name(only) == self._start or self._start not in (TOP, "ROOT"):
                return only
        return Tree(self._start, tree.children)

    def _in_the_grammars_terms(self, tree: Tree) -> Tree:
        tokens = (self._grammar.spelling(self._words.get(word, word)) for word in tree.leaves())
        words = (self._adapter.word(token, position == 0) for position, token in enumerate(tokens))
        tree = relabelled(tree, lambda label: self._labels.get(label, label), words)
        # Any start symbol but TOP stood under some node in the treebank, whether or not it records the label.
        return annotated(tree, self._recipe, None if self._start == TOP else parent_of(self._start) or "")

    def _rules_for(self, rule: Production) -> Iterator[Production]:
        """A smoothed grammar reaches a rare word in two steps."""
        category, body = rule
        if self._recipe.smooth and not self.split and rule not in self._weights and (tag := label_of(category)):
            shared = rare_words_of(tag)
            if (shared, body) in self._weights:
                yield category, (shared,)
                category = shared
        yield category, body


def _by_printed_form(names: set[str] | frozenset[str]) -> dict[str, str]:
    """Undoes the printing of brackets and spaces, except where the printed form is a name too."""
    return {printed(name): name for name in sorted(names) if not name.isalnum() and printed(name) not in names}


def _shown(rule: Production) -> str:
    return rule_text(rule[0], rule[1] or ["ε"])
