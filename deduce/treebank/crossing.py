"""Trees whose branches cross. Each word is written after its position, as in `(VP (V 0=wake) (P 2=up))`."""

import re
from collections import Counter
from itertools import pairwise

from deduce.errors import in_quotes
from deduce.model.tree import PlacedWord, Tree
from deduce.treebank.formats import NotInFormat
from deduce.treebank.transforms import Children, rebuilt, relabelled

_PLACED = re.compile(r"([0-9]{1,9})=(.+)")


def with_positions(tree: Tree, *, only_as_printed: bool) -> Tree:
    """Reads the positions of a tree's words, if it has them. They are kept only if its branches cross.

    `only_as_printed` takes just what `str(tree)` writes. Any other word such as `0=x` is then a word like the rest.
    """
    leaves = tree.leaves()
    words = [PlacedWord(found[2], int(found[1])) for found in map(_PLACED.fullmatch, leaves) if found]
    if only_as_printed:
        is_printed = len({word.position for word in words}) == len(leaves) and not _are_in_order(words)
        return relabelled(tree, str, words) if is_printed else tree
    if 2 * len(words) <= len(leaves) or (len(leaves) == 1 and words[0].position > 0):
        return tree
    if bare := next((leaf for leaf in leaves if not _PLACED.fullmatch(leaf)), None):
        raise NotInFormat(f"{in_quotes(bare)} has no position, though most words of its tree have one")
    ((position, count),) = Counter(word.position for word in words).most_common(1)
    if count > 1:
        raise NotInFormat(f"{count} words of this tree have the position {position}")
    tree = _with_children_in_order(relabelled(tree, str, words))
    words = [word for word in tree.walk() if isinstance(word, PlacedWord)]
    return relabelled(tree, str, map(str, words)) if _are_in_order(words) else tree


def crosses(tree: Tree) -> bool:
    """Tells whether the tree's words have positions. All have, or none."""
    return isinstance(next((step for step in tree.walk() if isinstance(step, str)), None), PlacedWord)


def sentence_of(tree: Tree) -> list[str]:
    """Gives the tree's words in the order of their sentence."""
    words = tree.leaves()
    return [word for _, word in sorted(zip(places_of(words), words, strict=True))]


def places_of(leaves: list[str]) -> list[int]:
    """Gives each leaf's index in the sentence. A position that no leaf has does not count."""
    positions = [word.position if isinstance(word, PlacedWord) else place for place, word in enumerate(leaves)]
    indexes = {position: index for index, position in enumerate(sorted(positions))}
    return [indexes[position] for position in positions]


def _are_in_order(words: list[PlacedWord]) -> bool:
    return all(word.position < following.position for word, following in pairwise(words))


def _with_children_in_order(tree: Tree) -> Tree:
    """Sorts each node's children by their first words. One with no word stays after its sibling."""
    firsts: list[int | None] = []  # of the finished nodes that wait for their parents

    def sort(node: Tree, children: Children) -> Children:
        own = [child.position if isinstance(child, PlacedWord) else firsts.pop() for child in reversed(children)]
        keys = [-1]
        for first in reversed(own):
            keys.append(keys[-1] if first is None else first)
        firsts.append(min((first for first in own if first is not None), default=None))
        ordered = sorted(zip(keys[1:], children, strict=True), key=lambda pair: pair[0])
        return [Tree(node.label, tuple(child for _, child in ordered))]

    (root,) = rebuilt(tree, sort)
    assert isinstance(root, Tree)
    return root
