"""Estimates a grammar from trees by relative frequency, of the rules as they are or over hidden subcategories."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from itertools import chain
from typing import Any

from deduce.errors import DeduceError
from deduce.grammar.model import Grammar, Rule
from deduce.model.symbols import content_order
from deduce.model.tree import Production, Tree
from deduce.treebank.annotation import annotated
from deduce.treebank.crossing import crosses
from deduce.treebank.reader import Trees, entries
from deduce.treebank.recipe import Recipe
from deduce.treebank.smoothing import smoothed
from deduce.treebank.transforms import ROOTS, TOP, relabelled, stripped, under_top
from deduce.treebank.word_classes import classes_of

_LEAST_CLASS = 20  # a class with fewer occurrences says too little about its tags, so a wider one is used


def induce(
    trees: Trees, *, preset: str | None = None, on_step: Callable[[int], None] = lambda _: None, **options: Any
) -> Grammar:
    """`induce(read_treebank("wsj/"), preset="parsing")`. The keywords are the flags of `deduce induce`.

    Under `split_merge`, `on_step` is called after each pass over the trees, with the number of passes in all.
    """
    recipe = Recipe.of(preset, **options)
    prepared = _prepared(trees, recipe)
    if recipe.unknown:
        prepared = _with_classes(list(prepared), recipe.unknown)
    if (first := next(prepared, None)) is None:
        raise DeduceError("there are no trees to count" + ", once traces are stripped" * recipe.strip)
    ready = (annotated(tree, recipe) for tree in chain([first], prepared))
    counts: Mapping[Production, float]
    if recipe.split_merge is None:
        seen = Counter(node.top_rule() for tree in ready for node in tree.walk() if isinstance(node, Tree))
        counts = smoothed(seen) if recipe.smooth else seen
    else:
        from deduce.tools.training.split_merge import split_and_merge  # it needs NumPy and the engine

        counts = split_and_merge(ready, recipe.split_merge, recipe.seed or 0, smooth=recipe.smooth, on_step=on_step)
    return Grammar(_relative_frequencies(counts), TOP, str(recipe))


def _prepared(trees: Trees, recipe: Recipe) -> Iterator[Tree]:
    for entry in entries(trees):
        if entry.tree is None or (entry.tree.label in ROOTS and not entry.tree.children):  # (ROOT) is a failed parse
            continue
        if crosses(entry.tree):
            cause = "this tree's branches cross, and no context-free rule builds a phrase with a gap"
            raise DeduceError(f"{entry.where}: {cause}; attach the crossing phrases higher, or leave the tree out")
        if tree := stripped(entry.tree) if recipe.strip else entry.tree:
            yield under_top(tree)


def _with_classes(trees: list[Tree], rare: int) -> Iterator[Tree]:
    sentences = [tree.leaves() for tree in trees]
    seen = Counter(word for words in sentences for word in words)
    choices = [
        [classes_of(word, position == 0) if seen[word] <= rare else [word] for position, word in enumerate(words)]
        for words in sentences
    ]
    sizes = Counter(name for sentence in choices for names in sentence for name in names)
    for tree, sentence in zip(trees, choices, strict=True):
        words = (next((name for name in names if sizes[name] >= _LEAST_CLASS), names[-1]) for names in sentence)
        yield relabelled(tree, str, words)


def _relative_frequencies(counts: Mapping[Production, float]) -> tuple[Rule, ...]:
    """TOP comes first, and each category's likeliest rule first. The order of the trees makes no difference."""
    ordered = sorted(
        counts.items(), key=lambda item: (item[0][0] != TOP, item[0][0], -item[1], [*map(content_order, item[0][1])])
    )
    totals: dict[str, float] = defaultdict(float)
    for (category, _), count in ordered:
        totals[category] += count
    return tuple(Rule(category, body, Decimal(repr(count / totals[category]))) for (category, body), count in ordered)
