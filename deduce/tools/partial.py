"""The best partial analyses of a prefix, from partial.rules."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from deduce.api.parser import Parser
from deduce.api.tagged import parted
from deduce.forest.reader import Naming
from deduce.grammar.rule_book import RuleBook, Symbols
from deduce.grammar.totals import children, productive_rules, tree_totals
from deduce.model.tree import Making, Tree
from deduce.model.weights import log_of
from deduce.support.lazy import lazy
from deduce.support.limits import Limits
from deduce.tools.own_rules import own_rules

_OPEN, _UNREAD = " open:", " unread:"  # how the labels of those relations' nodes begin


class _MarkedRules(RuleBook):
    """Finds the rule of a node some of whose children have marks."""

    def __init__(self, book: RuleBook, word_codes: Mapping[str, int]) -> None:
        self._book, self._codes = book, word_codes

    def making(self, symbols: Symbols) -> Making:
        return self._book.making(tuple(self._unmarked(own) if isinstance(own, str) else own for own in symbols))

    def _unmarked(self, label: str) -> str | int:
        return self._codes[label.removeprefix(_UNREAD)] if label.startswith(_UNREAD) else label.removeprefix(_OPEN)


class PartialAnalyses:
    """An analysis weighs as much as all the trees that complete it, so those of a prefix add up to its probability."""

    def __init__(self, model: Parser) -> None:
        parser = model.with_rules(rules=own_rules("partial.rules"), semiring="viterbi", query=None)
        self._model = model
        assert parser.grammar is not None and parser.system.start is not None
        self._start, self._usual, self._labeller = parser.system.start, parser.naming, parser.grammar.labeller
        # Under these weights the trees of each category sum to 1, so that an open node needs no weight of its own.
        productive = productive_rules(parser.grammar.rules)
        totals = tree_totals([self._start], productive) if self._start in productive else {}
        logs = [
            log_of(rule.weight) + sum(totals.get(child, 0) for child in children(rule)) - totals.get(rule.category, 0)
            if rule.weight
            else -math.inf
            for rule in parser.grammar.rules
        ]
        self._parser, self._total = parser.reweighted(logs), totals.get(self._start)
        self._plain = Naming(self._parser.system, lambda label: label)
        self._plain.rule_book = _MarkedRules(self._usual.rule_book, parser.system.word_codes)

    def best(self, words: Sequence[str], count: int, limits: Limits) -> list[tuple[float, Tree]]:
        if self._total is None:
            return []
        if not words:
            return [(self._total, self._shown(Tree(self._start)))]
        job = self._parser.job(words, deadline=limits.deadline)
        job.naming = self._plain
        with job.limits.applied():
            found = islice(job.forest().derivations(), count)
            return [(self._total + log, self._shown(self._unmarked(tree))) for log, tree in found if tree]

    def best_parse(self, words: Sequence[str], limits: Limits) -> Tree | None:
        job = self._whole.job(words, deadline=limits.deadline)
        with job.limits.applied():
            return next(job.forest().derivations()).tree

    @lazy
    def _whole(self) -> Parser:
        return self._model.with_rules(rules="earley-fast", semiring="viterbi", query=None)

    def _unmarked(self, tree: Tree) -> Tree:
        def node(part: Tree, below: list[Tree | str]) -> list[Tree | str]:
            if part.label.startswith(_UNREAD):
                word = part.label.removeprefix(_UNREAD)
                return [(parted(word)[0] if self._parser.options.tagged else word).rstrip()]
            if part.label.startswith(_OPEN):
                return [Tree(part.label.removeprefix(_OPEN))]
            return [Tree(part.label, tuple(below), None, part.origin)]

        return _rebuilt(tree, node)

    def _shown(self, tree: Tree) -> Tree:
        """Gives a tree of plain categories the labels that a parse would have."""

        def node(part: Tree, below: list[Tree | str]) -> list[Tree | str]:
            label = self._usual.rename(part.label)
            return below if label is None else [Tree(label, tuple(below), None, part.origin)]

        return self._labeller.tree(tree) if self._labeller else _rebuilt(tree, node)


def _rebuilt(tree: Tree, node: Callable[[Tree, list[Tree | str]], list[Tree | str]]) -> Tree:
    """Puts in the place of each node what a function makes of it and its new children."""
    open_nodes: list[tuple[Tree, list[Tree | str]]] = [(tree, [])]
    for part in tree.walk():
        if isinstance(part, Tree):
            open_nodes.append((part, []))
        elif part is None:
            made = node(*open_nodes.pop())
            open_nodes[-1][1].extend(made)
        else:
            open_nodes[-1][1].append(part)
    top = open_nodes[0][1]
    return top[0] if len(top) == 1 and isinstance(top[0], Tree) else Tree(tree.label, tuple(top))
