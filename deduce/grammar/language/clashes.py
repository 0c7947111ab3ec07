"""Tells a sentence that fails only on its features which one clashed, and in which rule."""

from collections.abc import Callable, Iterable
from decimal import Decimal

from attrs import evolve

from deduce.grammar.language.expansion import expanded
from deduce.grammar.language.matching import Constituent, Leaf, Matcher, above, constituents
from deduce.grammar.language.syntax import SLASH, TYPE, Category, Group, Item, Option, WrittenGrammar, WrittenRule
from deduce.grammar.language.unification import value_text
from deduce.grammar.model import Grammar
from deduce.model.tree import Tree

_FEATURE_NAMES = {SLASH: "slash", TYPE: "category"}
_MOST_WORDS = 8


def backbone(written: WrittenGrammar) -> Grammar:
    """Makes the grammar with no features. It still tells slashed categories apart, and its best trees are small."""

    def bare(item: Item) -> Item:
        if isinstance(item, Group):
            return evolve(item, options=tuple(Option(tuple(map(bare, option.body)), None) for option in item.options))
        return _bare(item) if isinstance(item, Category) else item

    assert written.start is not None
    rules = (WrittenRule(_bare(rule.head), tuple(map(bare, rule.body)), Decimal("0.5")) for rule in written.rules)
    return expanded(WrittenGrammar(tuple(dict.fromkeys(rules)), _bare(written.start), True, False), Grammar(()))


def _bare(category: Category) -> Category:
    return Category(category.name + " /" * category.is_slashed)


def likeliest_clash(
    written: WrittenGrammar, trees: Iterable[tuple[Tree, list[Leaf]]], knows: Callable[[str], bool]
) -> str | None:
    """Describes the first clash in the tree that has fewest. The trees are the backbone's."""
    matcher = Matcher(written, knows)
    names = {_bare(rule.head).name: rule.head.name for rule in written.rules}
    found = (_clashes(constituents(tree, names, leaves), matcher, written) for tree, leaves in trees)
    fewest = min((clashes for clashes in found if clashes is not None), key=len, default=None)
    return fewest[0] if fewest else None


def _clashes(nodes: list[Constituent], matcher: Matcher, written: WrittenGrammar) -> list[str] | None:
    assert written.start is not None
    top, start = above(nodes[-1], written.start)
    clashes = []
    for node in [*nodes, top]:
        rules = [start] if node is top else matcher.rules_for(node)
        matcher.match(node, rules)
        if not node.ends:
            matcher.match(node, rules, is_lenient=True)
            if not node.ends:
                return None
            clashes.append(described(node))
    return clashes


def described(node: Constituent) -> str:
    """Says what clashed at a node that only a lenient match could read."""
    found = node.first_clash()
    assert found is not None
    (rule, _, done, _, _), move = found
    child = node.children[done]
    assert move.clash is not None and isinstance(child, Constituent)
    feature = ".".join(_FEATURE_NAMES.get(step, step) for step in move.clash.path)
    where = f"{rule.text} ({rule.place.file}:{rule.place.line})" if rule.place else rule.text
    words = child.tree.leaves()
    if len(words) > _MOST_WORDS:
        words[_MOST_WORDS // 2 : -_MOST_WORDS // 2] = ["…"]
    return (
        f"the feature {feature} clashes {f'in {where}' if node.name else f'with the start symbol {move.wanted}'}: "
        f"[{' '.join([child.name, *words])}] has {value_text(move.clash.found)}, "
        f"where {value_text(move.clash.wanted)} is needed"
    )
